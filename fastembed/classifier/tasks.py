"""From examples and a network to the task that trains it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.classifier.examples import Block, Examples
from fastembed.classifier.network import Network
from fastembed.classifier.settings import Settings
from fastembed.corpus.encoded import Blocks, Encoded, joined
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.tasks.inputs import Bags, Rows, Subwords, subword_bags
from fastembed.tasks.lines import LineStore, LineTask, LineWeights, records_of
from fastembed.tasks.losses import EveryOutput, HierarchicalSoftmax, Loss, NegativeSampling
from fastembed.tasks.sentences import EncodedSentences, selection_table
from fastembed.tasks.windows import Window, WindowTask, WindowWeights
from fastembed.text.subwords import to_bytes, token_hashes, word_ngrams
from fastembed.training.tables import Noise, Tree, keep_chances
from fastembed.vectors.buckets import Buckets, GrowingBuckets

_NOISE_EXPONENT = 0.5

Matrices = Callable[[], tuple[np.ndarray, np.ndarray, np.ndarray]]  # words, n-grams and outputs


def line_task(network: Network, examples: Examples, matrices: Matrices) -> tuple[LineTask, Buckets]:
    """Hash every line once. With character n-grams, each distinct token is a bag."""
    settings, lexicon, words = network.settings, network.lexicon, examples.words
    growing, store = GrowingBuckets(network.buckets), LineStore(settings.budget)
    word_rows, label_rows = (
        words.rows_among(lexicon.words),
        examples.labels.rows_among(lexicon.labels),
    )
    tokens, uses = [*words.tokens, END_OF_LINE], np.append(words.counts, [len(examples)])
    ngrams = growing.rows_of(network.ngrams(tokens), uses)
    bags = Bags(ngrams.prefixed(2 * word_rows, where=word_rows >= 0))
    hashes = token_hashes(words.tokens) if settings.wordNgrams > 1 else None
    class_weights = class_weights_of(settings, examples)
    mean_weight = sum(line_weights_of(x, class_weights).sum() for x in examples.blocks()) / len(
        examples
    )
    if not mean_weight:
        raise ValueError("every label has a class weight of zero; raise some")
    for block in examples.blocks():
        count = len(block.weights)
        ids = block.words.prefixed(np.full(count, len(words.tokens)))
        lengths, parts = ids.lengths, []
        if not len(ngrams.values):
            parts.append(_known(ids, 2 * word_rows))
            ids = Ragged.of_lengths(ids.values[:0], np.zeros(count, np.int64))
        if hashes is not None:
            found = word_ngrams(block.words, hashes, settings.wordNgrams, network.buckets.count)
            parts.append(growing.rows_of(found, np.ones(count)))
        labels, weights = _known(block.labels, label_rows), line_weights_of(block, class_weights)
        store.append(records_of(ids, parts, labels, lengths, weights / mean_weight))
    buckets, loss = growing.finished(settings.thread), _loss(settings, lexicon.label_counts)

    def line_weights() -> LineWeights:
        inputs, ngram_rows, outputs = matrices()
        options = True, settings.lrUpdateRate, store.words / store.lines
        return LineWeights(inputs, ngram_rows, bags, replace(loss, outputs=outputs), *options)

    return LineTask(store, line_weights), buckets


def _known(lists: Ragged, rows: np.ndarray) -> Ragged:
    found = rows[lists.values]
    return Ragged(found, lists.offsets).filtered(found >= 0)


def class_weights_of(settings: Settings, examples: Examples) -> np.ndarray | None:
    """As in scikit-learn, "balanced" evens out the labels' total sample weights."""
    if settings.class_weight is None:
        return None
    labels = examples.labels
    if settings.class_weight == "balanced":
        totals = np.zeros(len(labels.tokens))
        for _, lists, weights in examples.blocks():
            totals += np.bincount(lists.values, np.repeat(weights, lists.lengths), len(totals))
        return 1 / totals
    given = {to_bytes(settings.with_prefix(k)): v for k, v in settings.class_weight.items()}
    return np.array([given.get(label, 1.0) for label in labels.tokens])


def line_weights_of(block: Block, class_weights: np.ndarray | None) -> np.ndarray:
    """A line with several labels has the mean of their weights."""
    if class_weights is None:
        return block.weights.astype(float)
    sums = np.add.reduceat(class_weights[block.labels.values], block.labels.offsets[:-1])
    return np.asarray(block.weights * sums / block.labels.lengths)


def window_task(
    network: Network, examples: Examples, matrices: Matrices, wants_loss: bool
) -> tuple[WindowTask, Buckets]:
    settings, lexicon, words = network.settings, network.lexicon, examples.words

    def ended_lines() -> Blocks:
        for (ids, offsets), _, _ in examples.blocks():
            ends = offsets[1:] + np.arange(1, len(offsets))
            yield np.insert(ids, offsets[1:], len(words.tokens)), ends

    sentences = joined(ended_lines(), settings.budget, packs=True)
    counts = np.append(words.counts, [len(examples)])
    corpus = Encoded([*words.tokens, END_OF_LINE], counts, *sentences)
    sample = settings.t * (settings.t < 1)
    selection = selection_table(keep_chances(lexicon.word_counts, sample))
    ngrams, loss = network.ngrams(lexicon.words), _loss(settings, lexicon.word_counts, sample)
    buckets, bags = subword_bags(network.buckets, ngrams, lexicon.word_counts)
    window = Window("skip-gram" if settings.model == "skipgram" else "mean", settings.ws)

    def weights() -> WindowWeights:
        inputs, ngram_rows, outputs = matrices()
        subwords = Subwords(Rows(ngram_rows), bags) if len(ngrams.values) else None
        options = window, wants_loss, settings.lrUpdateRate
        return WindowWeights(Rows(inputs), subwords, (replace(loss, outputs=outputs),), *options)

    selected = EncodedSentences(corpus, selection[words.rows_among(lexicon.words)])
    return WindowTask(selected, weights), buckets


def _loss(settings: Settings, counts: np.ndarray, sample: float = 0) -> Loss:
    """Its outputs are filled in for each epoch, since a checkpoint replaces them."""
    outputs = np.empty((0, 0), np.float32)
    if settings.loss == "hs":
        return HierarchicalSoftmax(outputs, Tree.fasttext(counts).paths())
    if settings.loss == "ns":
        noise = Noise.of(counts, _NOISE_EXPONENT, sample)
        return NegativeSampling(outputs, noise, settings.neg, redraws=len(counts) > 1)
    return EveryOutput(outputs, settings.loss == "softmax")
