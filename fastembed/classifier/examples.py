"""Training texts as numbers: the words, labels and weight of each, under a memory limit."""

import logging
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastembed._base.arrays import Ragged, extended_with
from fastembed._base.spool import Spool
from fastembed.classifier.reading import (
    Labelled,
    LineSplitter,
    check_is_no_table,
    no_labelled_line,
    read_labelled,
)
from fastembed.classifier.settings import Settings
from fastembed.corpus.split import SplitTexts
from fastembed.corpus.texts import Texts
from fastembed.files.lines import blocks_of
from fastembed.files.records import Fields
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.text._encode import WordTable, renumber
from fastembed.text.splitter import FASTTEXT
from fastembed.text.subwords import to_bytes

logger = logging.getLogger(__name__)


class Block(NamedTuple):
    """Some examples. Their words and labels are numbered as in `Examples`."""

    words: Ragged
    labels: Ragged
    weights: np.ndarray


class Counts:
    """Tokens in order of first appearance, and how often each occurs."""

    def __init__(self) -> None:
        self.tokens: list[bytes] = []
        self.counts = np.zeros(0, np.int64)
        self._numbers = np.zeros(0, np.int32)

    def add(self, lists: Ragged, names: list[bytes]) -> Ragged:
        """Count lists of places in `names`, which only grows. Return them as places in `tokens`."""
        values = np.array(lists.values, np.int32)
        used, counts = renumber(values, len(names))
        numbers = self._numbers = extended_with(self._numbers, len(names), -1)
        new = used[numbers[used] < 0]
        numbers[new] = len(self.tokens) + np.arange(len(new))
        self.tokens += [names[place] for place in new.tolist()]
        self.counts = extended_with(self.counts, len(self.tokens), 0)
        self.counts[numbers[used]] += counts
        return Ragged(numbers[used][values], lists.offsets)

    def as_dict(self) -> dict[bytes, int]:
        return dict(zip(self.tokens, self.counts.tolist(), strict=True))

    def rows_among(self, entries: list[bytes]) -> np.ndarray:
        """Return each token's place among the entries, or -1; and last, that of </s>."""
        places = dict(zip(entries, range(len(entries)), strict=True))
        return np.array([places.get(token, -1) for token in (*self.tokens, END_OF_LINE)], np.int32)


class Examples:
    """The words, the labels and the weight of each line."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.words, self.labels = name, Counts(), Counts()
        self._spool = Spool(1, settings.budget.eighths(2), settings.budget.folder)
        self._sizes: list[list[int]] = []  # of each block's arrays

    def __len__(self) -> int:
        return sum(sizes[0] for sizes in self._sizes)

    def append(self, block: Block) -> None:
        lengths = (lists.lengths.astype(np.int32) for lists in block[:2])
        arrays = [block.weights, *lengths, block.words.values, block.labels.values]
        self._sizes.append(list(map(len, arrays)))
        for each in arrays:
            self._spool.append(each)

    def chosen(self, is_kept: np.ndarray, settings: Settings) -> "Examples":
        """Return some of the lines, with counts of their own."""
        some, start = Examples(self.name, settings), 0
        for words, labels, weights in self.blocks():
            if (kept := is_kept[start : (start := start + len(weights))]).any():
                words = some.words.add(words.chosen(kept), self.words.tokens)
                labels = some.labels.add(labels.chosen(kept), self.labels.tokens)
                some.append(Block(words, labels, weights[kept]))
        return some

    def blocks(self) -> Iterator[Block]:
        start = 0
        for sizes in self._sizes:
            values = self._spool[start : (start := start + sum(sizes))].reshape(-1)
            weights, *lengths, words, labels = np.split(values, np.cumsum(sizes[:-1]))
            lists = Ragged.of_lengths(words, lengths[0]), Ragged.of_lengths(labels, lengths[1])
            yield Block(*lists, weights.view(np.float32))


class _Feed(Texts):
    """Texts that are rewritten by the model's rule. Their labels and weights wait for them."""

    def __init__(self, name: str, runs: Iterable[Labelled], settings: Settings) -> None:
        self.name, self.fields, self.label_names = name, Fields(), list[bytes]()
        self._runs, self._split = (
            runs,
            settings.splitter and LineSplitter(settings.splitter, settings.label),
        )
        self._waiting: deque[tuple[list[bytes], float]] = deque()
        self._places: dict[bytes, int] = {}

    def take(self, count: int) -> tuple[Ragged, np.ndarray]:
        """Return the next lines' labels, as places in `label_names`, and their weights."""
        rows, places = [self._waiting.popleft() for _ in range(count)], self._places
        values = [places.setdefault(x, len(places)) for labels, _ in rows for x in labels]
        self.label_names = list(places)
        labels = Ragged.of_lengths(np.array(values, np.int32), np.array([len(x) for x, _ in rows]))
        return labels, np.array([weight for _, weight in rows], np.float32)

    def blocks(self) -> Iterator[str]:
        for run in self._runs:
            self._waiting.extend(zip(run.labels or (), run.weights or (), strict=True))
            lines = map(self._split, run.lines) if self._split else run.lines
            yield from blocks_of(line.decode("utf-8", "surrogateescape") for line in lines)


def read_examples(
    texts: Texts,
    settings: Settings,
    known_labels: Collection[bytes] = (),
    sample_weight: ArrayLike | None = None,
) -> Examples:
    """Read training texts. For a classifier, leave out those that have no label."""
    runs = read_labelled(texts, settings.label, known_labels)
    if texts.fields.label is not None:
        return examples_of(runs, settings, sample_weight, texts.name)
    texts = _Feed(texts.name, runs, settings) if settings.splitter else texts
    examples = _collect(texts, None, settings, known_labels, sample_weight)
    if settings.model == "supervised":
        check_is_no_table(
            texts.name, examples.labels.as_dict(), len(examples), to_bytes(settings.label)
        )
    return examples


def examples_of(
    runs: Iterable[Labelled], settings: Settings, sample_weight: ArrayLike | None, name: str = "X"
) -> Examples:
    """Take texts whose labels are given apart."""
    return _collect(feed := _Feed(name, runs, settings), feed, settings, (), sample_weight)


def _collect(
    texts: Texts,
    apart: _Feed | None,
    settings: Settings,
    known_labels: Collection[bytes],
    sample_weight: ArrayLike | None,
) -> Examples:
    """The labels come from `apart`, or else from among the words."""
    name, corpus = texts.name, SplitTexts(texts, FASTTEXT, keeps_empty=apart is not None)
    examples, table, prefix = Examples(name, settings), WordTable(), to_bytes(settings.label)
    given_weights = None if sample_weight is None else _checked_weights(sample_weight)
    tokens: list[bytes] = []
    is_label, read, unlabelled = np.zeros(0, bool), 0, 0
    with closing(corpus.pieces(table, settings.thread)) as pieces:
        for lines in pieces:
            tokens += (new := [to_bytes(table[id]) for id in range(len(tokens), len(table))])
            marks = [(bool(prefix) and x.startswith(prefix)) or x in known_labels for x in new]
            is_label, count = np.append(is_label, np.array(marks, bool)), len(lines.lengths)
            words = lines.filtered(~(are_labels := is_label[lines.values]))
            if apart is not None:
                (labels, weights), label_names = apart.take(count), apart.label_names
            else:
                labels, label_names = lines.filtered(are_labels), tokens
                weights = np.ones(count, np.float32)
            if given_weights is not None:  # too few are reported below, with the whole count
                weights *= extended_with(given_weights[read : read + count], count, 1)
            is_kept = (labels.lengths > 0) | (settings.model != "supervised")
            read, unlabelled = read + count, unlabelled + count - int(is_kept.sum())
            if not (is_kept := is_kept & (weights > 0)).all():
                words, labels = words.chosen(is_kept), labels.chosen(is_kept)
            lists = examples.words.add(words, tokens), examples.labels.add(labels, label_names)
            if is_kept.any():
                examples.append(Block(*lists, weights[is_kept]))
    if given_weights is not None and len(given_weights) != read:
        raise ValueError(
            f"{name} has {read:,} texts, and there are {len(given_weights):,} sample weights; "
            "give one for each, not counting blank lines"
        )
    if not read:
        raise ValueError(f"{name} is empty: it has no words to train on")
    if unlabelled == read:
        raise no_labelled_line(name, f"{settings.label}good")
    if not len(examples):
        raise ValueError(f"every labelled text of {name} has a weight of zero; raise some")
    if unlabelled:
        logger.warning("%s: skipping %d lines with no label", name, unlabelled)
    return examples


def _checked_weights(given: ArrayLike) -> np.ndarray:
    """Only their ratios matter, so they are scaled to suit float32."""
    weights = np.asarray(given, float)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("the sample weights must be a list of finite numbers, each 0 or more")
    return np.asarray(weights / (weights.max(initial=0) or 1), np.float32)
