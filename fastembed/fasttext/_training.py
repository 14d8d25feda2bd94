"""Turning examples and fastText's settings into a plan for the trainer."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastembed._arrays import Ragged, aligned_zeros, random_rows, trainable
from fastembed._files import File, name_of
from fastembed.fasttext._examples import Examples, Lists, check_exists
from fastembed.fasttext._network import Network
from fastembed.fasttext._settings import Settings
from fastembed.formats import word2vec
from fastembed.formats.fasttext import END_OF_LINE, Lexicon, flip_nodes
from fastembed.text.corpus import Corpus
from fastembed.text.subwords import ngram_overlap, to_bytes, word_ngrams
from fastembed.training import trainer
from fastembed.training.feed import EncodedFeed, Feed, LineFeed, selection_table
from fastembed.training.plan import EveryOutput, HierarchicalSoftmax, NegativeSampling, Plan
from fastembed.training.tables import Tree, keep_chances, noise_table
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.quantization import decoded

_NOISE_EXPONENT = 0.5


def untrained(examples: Examples, settings: Settings) -> Network:
    """Choose the words and labels, and give them their first weights."""
    counts = dict(zip(examples.words.tokens, examples.words.counts.tolist(), strict=True))
    counts[END_OF_LINE] = counts.get(END_OF_LINE, 0) + len(examples)
    tokens = sum(counts.values()) + int(examples.labels.counts.sum())
    counts = {word: count for word, count in counts.items() if count >= settings.minCount}
    known_words, known_rows = _read_pretrained(settings.pretrainedVectors, settings.dim)
    for word in known_words:
        counts[word] = counts.get(word, 0) + 1
    words, word_counts = _by_falling_count(list(counts), np.array([*counts.values()], np.int64), 0)
    labels = examples.labels
    chosen_labels = _by_falling_count(labels.tokens, labels.counts, settings.minCountLabel)
    lexicon = Lexicon(words, word_counts, *chosen_labels, tokens)
    _check_lexicon(lexicon, examples, settings)
    inputs = random_rows(len(words), settings.dim, [settings.seed])
    rows = dict(zip(words, range(len(words)), strict=True)) if known_words else {}
    inputs[[rows[word] for word in known_words]] = known_rows
    targets = len(lexicon.labels if settings.model == "supervised" else words)
    buckets = Buckets.untouched(settings.bucket, settings.dim, settings.seed)
    return Network(settings, lexicon, inputs, buckets, aligned_zeros((targets, settings.dim)))


def trained(network: Network, examples: Examples, deadline: float = math.inf) -> Network:
    """Train, taking over the network's arrays. Raises TimeoutError after a monotonic `deadline`."""
    settings, lexicon = network.settings, network.lexicon
    if network.is_supervised:
        buckets, parts, feed = _feed_lines(network, examples)
        composer, counts = "line", lexicon.label_counts
    else:
        buckets, parts, feed = _feed_windows(network, examples.words)
        composer, counts = "each" if settings.model == "skipgram" else "mean", lexicon.word_counts
    is_tree, outputs = settings.loss == "hs", decoded(network.outputs)
    outputs = trainable(flip_nodes(outputs) if is_tree else outputs)
    parts |= {"composer": composer, **_loss(settings, outputs, counts)}
    inputs = trainable(decoded(network.words))
    plan = Plan(inputs, window=settings.ws, batch_words=settings.lrUpdateRate, **parts)
    schedule = trainer.Schedule(settings.seed, 0, settings.epoch, (settings.lr, 0), "lr")
    timed = _TimedFeed(feed, deadline)
    trainer.train(lambda: plan, timed, schedule, settings.thread, lambda report: None, (), None)
    outputs = flip_nodes(outputs) if is_tree else outputs
    return replace(network, words=inputs, buckets=buckets, outputs=outputs)


class _TimedFeed:
    def __init__(self, feed: Feed, deadline: float) -> None:
        self._feed, self._deadline, self.words = feed, deadline, feed.words

    def chunks(self, seed: int) -> Iterator[Any]:
        for chunk in self._feed.chunks(seed):
            if time.monotonic() > self._deadline:
                raise TimeoutError("the time for training is up")
            yield chunk


def _feed_lines(network: Network, examples: Examples) -> tuple[Buckets, dict[str, Any], Feed]:
    """Each distinct token is a bag. So are each line's word n-grams, with its </s>."""
    words, lines, lexicon = examples.words, len(examples), network.lexicon
    of_lines = word_ngrams(
        words.numbers, words.tokens, network.settings.wordNgrams, network.buckets.count
    )
    ngrams = Ragged.joined([network.ngrams(words.tokens), of_lines])
    buckets, parts = network.buckets.for_training(ngrams, np.append(words.counts, np.ones(lines)))
    rows = np.pad(words.rows_among(lexicon.words), (0, lines - 1), "edge")
    labels = examples.labels.rows_among(lexicon.labels)[examples.labels.numbers.values]
    feed = LineFeed(
        words.numbers.prefixed(len(words.tokens) + np.arange(lines)),
        Ragged(labels, examples.labels.numbers.offsets).filtered(labels >= 0),
    )
    bags = parts.prefixed(2 * rows, where=rows >= 0)
    return buckets, {"bags": bags, "ngrams": buckets.rows}, feed


def _feed_windows(network: Network, words: Lists) -> tuple[Buckets, dict[str, Any], Feed]:
    lexicon, (ids, offsets) = network.lexicon, words.numbers
    ended = np.insert(ids, offsets[1:], len(words.tokens)), offsets + np.arange(len(offsets))
    selection = selection_table(keep_chances(lexicon.word_counts, network.settings.t))
    corpus = Corpus([*words.tokens, END_OF_LINE], np.append(words.counts, len(offsets) - 1), *ended)
    feed = EncodedFeed(corpus, selection[words.rows_among(lexicon.words)])
    ngrams = network.ngrams(lexicon.words)
    if not len(ngrams.values):
        return network.buckets, {}, feed
    buckets, parts = network.buckets.for_training(ngrams, lexicon.word_counts)
    bags = parts.prefixed(2 * np.arange(len(lexicon.words)))
    overlap = ngram_overlap(ngrams, lexicon.word_counts)
    return buckets, {"bags": bags, "ngrams": buckets.rows, "overlap": overlap}, feed


def _loss(settings: Settings, outputs: np.ndarray, counts: np.ndarray) -> dict[str, Any]:
    if settings.loss == "hs":
        return {"hierarchical": HierarchicalSoftmax(outputs, Tree.fasttext(counts).paths())}
    if settings.loss == "ns":
        noise = noise_table(counts, _NOISE_EXPONENT)
        return {"negative": NegativeSampling(outputs, noise, settings.neg, len(counts) > 1)}
    return {"every": EveryOutput(outputs, settings.loss == "softmax")}


def _by_falling_count(
    tokens: list[bytes], counts: np.ndarray, least: int
) -> tuple[list[bytes], np.ndarray]:
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
    return [tokens[number] for number in order.tolist()], counts[order]


def _check_lexicon(lexicon: Lexicon, examples: Examples, settings: Settings) -> None:
    is_supervised, name = settings.model == "supervised", examples.name
    if not examples.words.tokens:
        raise ValueError(f"{name} has no words besides its labels; put a text after each label")
    if lexicon.words in ([], [END_OF_LINE]) and not (is_supervised and settings.bucket):
        raise ValueError(
            f"the vocabulary is empty: no word of {name} occurs {settings.minCount} times or more; "
            "lower minCount"
        )
    if is_supervised and not lexicon.labels:
        raise ValueError(
            f"no label of {name} occurs {settings.minCountLabel} times or more; lower minCountLabel"
        )
    if is_supervised and settings.loss == "ns" and len(lexicon.labels) == 1:
        raise ValueError(
            f"{name} has a single label, so negative sampling has no other to draw; "
            "add examples of another label"
        )


def _read_pretrained(file: File, width: int) -> tuple[list[bytes], np.ndarray]:
    if not file:
        return [], np.empty((0, width), np.float32)
    keys, rows = word2vec.read(
        check_exists(file), False, True, "utf-8", "surrogateescape", None, np.float32
    )
    if rows.shape[1] != width:
        raise ValueError(
            f"the pretrained vectors in {name_of(file)} have dimension {rows.shape[1]}, "
            f"but dim is {width}; set dim={rows.shape[1]}"
        )
    return list(map(to_bytes, keys)), rows
