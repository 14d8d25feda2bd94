"""Training under fastText's API: from examples and settings to a task, and back to a network."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastembed import _settings
from fastembed._arrays import Ragged, aligned_zeros, random_rows, trainable
from fastembed._files import File, name_of
from fastembed.fasttext._examples import Examples, check_exists
from fastembed.fasttext._network import Network
from fastembed.fasttext._settings import Settings
from fastembed.formats import word2vec
from fastembed.formats.fasttext import END_OF_LINE, Lexicon, flip_nodes
from fastembed.formats.fields import Array, Field
from fastembed.tasks.inputs import Bags, Rows, Subwords, subword_bags
from fastembed.tasks.lines import LineTask, LineWeights
from fastembed.tasks.losses import EveryOutput, HierarchicalSoftmax, Loss, NegativeSampling
from fastembed.tasks.sentences import EncodedSentences, selection_table
from fastembed.tasks.windows import Window, WindowTask, WindowWeights
from fastembed.text.corpus import Corpus
from fastembed.text.subwords import to_bytes, word_ngrams
from fastembed.training.callbacks import checked_callbacks
from fastembed.training.model import Model, SavedSettings
from fastembed.training.run import Schedule
from fastembed.training.tables import Noise, Tree, keep_chances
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


def trained(
    network: Network,
    examples: Examples,
    deadline: float = math.inf,
    *,
    shown_as: Callable[[Network, list[float]], object] = lambda network, losses: network,
    callbacks: Sequence[Any] = (),
    **checkpointing: Any,
) -> Network:
    """Train, taking over the network's arrays. Raises TimeoutError after a monotonic `deadline`.

    `shown_as` makes the model that callbacks see, from the network and its epochs' losses.
    """
    model = _NetworkModel(network, examples, shown_as, checkpointing)
    return model.train(checked_callbacks(callbacks), deadline)


class _NetworkModel(Model):
    """A network in training. A checkpoint holds its matrices, and the examples give the rest."""

    file_kind = "fastText checkpoint"
    saved_fields = (
        *Model.saved_fields,
        SavedSettings(""),
        *map(Field, ("train_count", "epoch_losses", "_fixed")),
        *(Array(name, name[1:], ndim=2) for name in ("_words", "_ngrams", "_outputs")),
    )

    def __init__(
        self, network: Network, examples: Examples, shown_as: Any, checkpointing: dict[str, Any]
    ) -> None:
        settings = network.settings
        self._configure(vars(settings) | checkpointing | {"workers": settings.thread})
        self._network, self._shown_as, self._fixed = network, shown_as, _settings.fixed(settings)
        is_tree, outputs = settings.loss == "hs", decoded(network.outputs)
        self._outputs = trainable(flip_nodes(outputs) if is_tree else outputs)
        self._words = trainable(decoded(network.words))
        self._task = (self._line_task if network.is_supervised else self._window_task)(examples)
        self._ngrams = np.asarray(self._buckets.rows)

    def train(self, callbacks: Sequence[Any], deadline: float) -> Network:
        settings, self._wants_loss = self._network.settings, bool(callbacks)
        schedule = Schedule(settings.seed, 0, settings.epoch, (settings.lr, 0), "lr")
        self._train(lambda: self._task, schedule, callbacks, self._wants_loss, deadline)
        return self._current()

    def _current(self) -> Network:
        outputs = (
            flip_nodes(self._outputs) if self._network.settings.loss == "hs" else self._outputs
        )
        buckets = replace(self._buckets, rows=self._ngrams)
        return replace(self._network, words=self._words, buckets=buckets, outputs=outputs)

    def _shown(self) -> object:
        return self._shown_as(self._current(), self.epoch_losses)

    def _fixed_settings(self) -> dict[str, Any]:
        return self._fixed

    def _line_task(self, examples: Examples) -> LineTask:
        """Each distinct token is a bag. So are each line's word n-grams, with its </s>."""
        network, words, lines = self._network, examples.words, len(examples)
        settings, lexicon = network.settings, network.lexicon
        of_lines = word_ngrams(
            words.numbers, words.tokens, settings.wordNgrams, network.buckets.count
        )
        ngrams = Ragged.joined([network.ngrams(words.tokens), of_lines])
        uses = np.append(words.counts, np.ones(lines))
        self._buckets, parts = network.buckets.for_training(ngrams, uses)
        rows = np.pad(words.rows_among(lexicon.words), (0, lines - 1), "edge")
        labels = examples.labels.rows_among(lexicon.labels)[examples.labels.numbers.values]
        bags, loss = (
            Bags(parts.prefixed(2 * rows, where=rows >= 0)),
            self._loss(lexicon.label_counts),
        )

        def weights() -> LineWeights:
            options = replace(loss, outputs=self._outputs), self._wants_loss, settings.lrUpdateRate
            return LineWeights(self._words, self._ngrams, bags, *options)

        return LineTask(
            words.numbers.prefixed(len(words.tokens) + np.arange(lines)),
            Ragged(labels, examples.labels.numbers.offsets).filtered(labels >= 0),
            bags,
            weights,
        )

    def _window_task(self, examples: Examples) -> WindowTask:
        network, words, (ids, offsets) = self._network, examples.words, examples.words.numbers
        settings, lexicon = network.settings, network.lexicon
        ended = np.insert(ids, offsets[1:], len(words.tokens)), offsets + np.arange(len(offsets))
        corpus = Corpus(
            [*words.tokens, END_OF_LINE], np.append(words.counts, len(examples)), *ended
        )
        selection = selection_table(
            keep_chances(lexicon.word_counts, settings.t * (settings.t < 1))
        )
        ngrams, loss = network.ngrams(lexicon.words), self._loss(lexicon.word_counts)
        self._buckets, bags = subword_bags(network.buckets, ngrams, lexicon.word_counts)
        window = Window("skip-gram" if settings.model == "skipgram" else "mean", settings.ws)

        def weights() -> WindowWeights:
            subwords = Subwords(Rows(self._ngrams), bags) if len(ngrams.values) else None
            losses = (replace(loss, outputs=self._outputs),)
            options = window, self._wants_loss, settings.lrUpdateRate
            return WindowWeights(Rows(self._words), subwords, losses, *options)

        return WindowTask(
            EncodedSentences(corpus, selection[words.rows_among(lexicon.words)]), weights
        )

    def _loss(self, counts: np.ndarray) -> Loss:
        settings = self._network.settings
        if settings.loss == "hs":
            return HierarchicalSoftmax(self._outputs, Tree.fasttext(counts).paths())
        if settings.loss == "ns":
            noise = Noise.of(counts, _NOISE_EXPONENT)
            return NegativeSampling(self._outputs, noise, settings.neg, redraws=len(counts) > 1)
        return EveryOutput(self._outputs, settings.loss == "softmax")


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
