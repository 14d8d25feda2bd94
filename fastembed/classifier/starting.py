"""The network that training starts from: its words and labels, and their first weights."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fastembed._base.arrays import aligned_copy, aligned_zeros, random_rows
from fastembed.classifier.examples import Examples
from fastembed.classifier.network import Network
from fastembed.classifier.settings import Settings
from fastembed.formats.fasttext import END_OF_LINE, Lexicon, flip_nodes
from fastembed.text.subwords import to_bytes
from fastembed.training.tables import Tree
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.loading import pretrained_vectors
from fastembed.vectors.quantization import decoded
from fastembed.vectors.subword import FastTextKeyedVectors


def untrained(
    examples: Examples,
    settings: Settings,
    old: Network | None = None,
    more_labels: Collection[bytes] = (),
) -> Network:
    """Choose the words and labels. Those of an `old` classifier stay, with copies of its rows."""
    if old is None:
        known_words, known_rows, buckets = _pretrained(settings)
        ones, none = np.ones(len(known_words), np.int64), np.zeros(0, np.int64)
        known = Lexicon(known_words, ones, [], none, 0)
    else:
        settings = replace(settings, bucket=old.buckets.count)
        known, known_rows = old.lexicon, decoded(old.words)
        buckets = replace(old.buckets, rows=aligned_copy(decoded(old.buckets.rows)))
    counts, label_counts = examples.words.as_dict(), examples.labels.as_dict()
    counts[END_OF_LINE] = counts.get(END_OF_LINE, 0) + len(examples)
    tokens = known.tokens + sum(counts.values()) + sum(label_counts.values())
    label_counts |= {label: 1 for label in more_labels if label not in label_counts}
    words = _by_falling_count(counts, settings.minCount, known.words, known.word_counts)
    labels = _by_falling_count(
        label_counts, settings.minCountLabel, known.labels, known.label_counts
    )
    if settings.loss == "hs" and len(labels[0]) == len(known.labels):
        labels = known.labels, known.label_counts  # other counts would imply another tree
    lexicon = Lexicon(*words, *labels, tokens)
    _check_lexicon(lexicon, examples, settings)
    inputs = random_rows(len(lexicon.words), settings.dim, [settings.seed])
    inputs[_places(known.words, lexicon.words)] = known_rows
    targets = len(lexicon.labels if settings.model == "supervised" else lexicon.words)
    outputs = aligned_zeros((targets, settings.dim))
    if old is not None:
        _carry_outputs(old, lexicon, outputs)
    return Network(settings, lexicon, inputs, buckets, outputs)


def _carry_outputs(old: Network, lexicon: Lexicon, outputs: np.ndarray) -> None:
    places, rows = _places(old.lexicon.labels, lexicon.labels), decoded(old.outputs)
    if old.settings.loss != "hs" or len(places) == len(outputs):
        outputs[places] = rows
        return
    outputs[places] = Tree.fasttext(old.lexicon.label_counts).leaf_rows(flip_nodes(rows))
    tree = Tree.fasttext(lexicon.label_counts)
    outputs[:] = flip_nodes(tree.node_rows(outputs, lexicon.label_counts))


def _places(tokens: list[bytes], entries: list[bytes]) -> list[int]:
    places = dict(zip(entries, range(len(entries)), strict=True)) if tokens else {}
    return [places[token] for token in tokens]


def _by_falling_count(
    counts: dict[bytes, int], least: int, known: list[bytes], known_counts: np.ndarray
) -> tuple[list[bytes], np.ndarray]:
    """Return the known tokens and the others that are common enough, and their whole counts."""
    stays = set(known)
    kept = Counter({token: n for token, n in counts.items() if n >= least or token in stays})
    kept.update(dict(zip(known, known_counts.tolist(), strict=True)))
    tokens, totals = list(kept), np.array([*kept.values()], np.int64)
    order = np.argsort(-totals, kind="stable")
    return [tokens[number] for number in order.tolist()], totals[order]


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


def _pretrained(settings: Settings) -> tuple[list[bytes], np.ndarray, Buckets]:
    """Return the words to start from, their rows, and the rows of the n-grams."""
    buckets = Buckets.untouched(settings.bucket, settings.dim, settings.seed)
    if not settings.pretrainedVectors:
        return [], np.empty((0, settings.dim), np.float32), buckets
    wv = pretrained_vectors(settings.pretrainedVectors, errors="surrogateescape")
    if wv.vector_size != settings.dim:
        raise ValueError(
            f"the pretrained vectors have dimension {wv.vector_size}, "
            f"but dim is {settings.dim}; set dim={wv.vector_size}"
        )
    words, hashing = (
        list(map(to_bytes, wv.index_to_key)),
        (settings.minn, settings.maxn, settings.bucket),
    )
    if isinstance(wv, FastTextKeyedVectors) and hashing == (wv.min_n, wv.max_n, wv.bucket):
        rows = aligned_copy(decoded(wv._buckets.rows))
        return words, wv.vectors_vocab, replace(wv._buckets, rows=rows)
    return words, wv.vectors, buckets
