"""Predicting a line's labels from the mean of its words and n-grams: the classifier."""

import zlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastembed._base.arrays import Ragged, row_ranges
from fastembed._base.spool import Budget, Spool
from fastembed._kernels import LineWorker, joined_lists, record_starts
from fastembed.tasks.inputs import Bags
from fastembed.tasks.losses import Loss
from fastembed.training.task import Batch, Fingerprint
from fastembed.training.tuning import Tuning, for_lines

# Labelled files are often small, and should still keep every worker busy.
_BATCHES = 64
_BATCH_WORDS = 2**13, 2**18
_WORD_COUNT, _WEIGHT = 3, 4  # places in a record
_HEAVIEST_STEP = 2  # a line of greater weight is visited several times, since one step overshoots
_PIECES_IN_A_BUFFER = 1024
_PIECE_VALUES = 2**8, 2**14


class Lines(NamedTuple):
    """The lines whose records begin at `starts`, and what the rate is multiplied by for each."""

    records: np.ndarray
    starts: np.ndarray
    weights: np.ndarray


def records_of(
    bags: Ragged, parts: Sequence[Ragged], labels: Ragged, words: np.ndarray, weights: np.ndarray
) -> Ragged:
    """Pack lines for the kernel.

    A record has the numbers of its bags, parts, labels and words; the bits of its float32 weight;
    and then those bags, parts and labels. `Bags` explains the first two.
    """
    part_counts = sum((each.lengths for each in parts), np.zeros_like(words))
    sizes = bags.lengths, part_counts, labels.lengths, words
    headers = np.column_stack([*sizes, weights.astype(np.float32).view(np.int32)]).astype(np.int32)
    header_lists = Ragged(headers.reshape(-1), headers.shape[1] * np.arange(len(headers) + 1))
    return Ragged(*joined_lists([header_lists, bags, *parts, labels]))


class LineStore:
    """Lines' records, in memory while they fit the budget, and on disk after that."""

    def __init__(self, budget: Budget) -> None:
        self.words = self.lines = 0  # of an epoch, in which a heavy line comes several times
        self._spool = Spool(1, budget.eighths(3), budget.folder)
        self._buffer_values = budget.eighths(1) // 8  # two buffers may be in use at once
        self._piece_values = np.clip(self._buffer_values // _PIECES_IN_A_BUFFER, *_PIECE_VALUES)
        self._cuts, self._last_piece = array("q"), -1

    def append(self, records: Ragged) -> None:
        starts = records.offsets[:-1]
        visits = _visits(records.values[starts + _WEIGHT].view(np.float32))
        self.words += int(visits @ records.values[starts + _WORD_COUNT])
        self.lines += int(visits.sum())
        pieces = (starts := starts + len(self._spool)) // self._piece_values
        self._cuts.frombytes(starts[np.diff(pieces, prepend=self._last_piece) > 0].tobytes())
        self._last_piece = pieces.max(initial=self._last_piece)
        self._spool.append(records.values)

    def checksum(self) -> int:
        """The budget is part of it when that decides the order of the lines."""
        total = self._buffer_values % 2**32 if self._spool.is_on_disk else 0
        for start, stop in row_ranges(len(self._spool), 1):
            total = zlib.crc32(self._spool[start:stop].data, total)
        return total

    def shuffled(self, random: np.random.Generator) -> Iterator[Lines]:
        """Yield an epoch in a random order, since files are often sorted by label."""
        for records in self._buffers(random):
            starts = record_starts(records)
            visits = _visits(weights := records[starts + _WEIGHT].view(np.float32))
            order = random.permutation(np.repeat(np.arange(len(starts), dtype=np.int32), visits))
            yield Lines(records, starts[order], weights[order] / visits[order].astype(np.float32))

    def _buffers(self, random: np.random.Generator) -> Iterator[np.ndarray]:
        """From disk, each buffer is filled with pieces from all over the file (Xu et al. 2022)."""
        spool, cuts = self._spool, np.append(self._cuts, [len(self._spool)])
        if not spool.is_on_disk:
            yield spool.flat(np.int32)
            return
        count = min(-(-len(spool) // self._buffer_values), len(cuts) - 1)
        for pieces in np.array_split(random.permutation(len(cuts) - 1), count):
            pieces.sort()
            spans = zip(cuts[pieces].tolist(), cuts[pieces + 1].tolist(), strict=True)
            yield spool.gathered(list(spans)).reshape(-1)


def _visits(weights: np.ndarray) -> np.ndarray:
    return np.ceil(weights / _HEAVIEST_STEP).astype(np.int64)


@dataclass(frozen=True, eq=False)
class LineWeights:
    words: np.ndarray
    ngrams: np.ndarray
    bags: Bags
    loss: Loss
    compute_loss: bool = False
    batch_words: int = 100  # words between changes of the rate
    line_length: float = 1  # the mean number of words
    # With few labels, all copies change a row in one direction. Merging would damp that as an
    # overshoot, which divides the rate by the number of threads.
    batches_per_merge = 0

    def __post_init__(self) -> None:
        """The kernel trusts what is checked here."""
        if not (
            all(x.dtype == np.float32 and x.flags.carray for x in self.matrices())
            and self.words.shape[1:] == self.ngrams.shape[1:] == self.loss.outputs.shape[1:]
            and self.loss.targets == len(self.loss.outputs)
            and self.bags.fits(self.words, self.ngrams)
        ):
            raise ValueError("the classifier's weights do not fit its words and labels")

    def matrices(self) -> list[np.ndarray]:
        return [self.words, self.loss.outputs, self.ngrams]

    def with_matrices(self, matrices: list[np.ndarray]) -> "LineWeights":
        words, outputs, ngrams = matrices
        return replace(self, words=words, ngrams=ngrams, loss=replace(self.loss, outputs=outputs))

    def tuning(self, threads: int, rate: float) -> Tuning:
        return for_lines(self.words.shape[1], self.line_length, threads)

    def worker(self, tuning: Tuning, stop: np.ndarray) -> LineWorker:
        return LineWorker(self, tuning, stop)


@dataclass(frozen=True, eq=False)
class LineTask:
    store: LineStore
    weights: Callable[[], LineWeights]
    commit: Callable[[], None] = lambda: None
    is_local = True
    commits_each_epoch = True

    @property
    def size(self) -> int:
        return self.store.words

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.size, self.store.checksum())

    def batches(self, seed: int) -> Iterator[Batch[Lines]]:
        size, done = np.clip(self.size // _BATCHES, *_BATCH_WORDS), 0
        for records, starts, weights in self.store.shuffled(np.random.default_rng(seed)):
            offsets = Ragged.of_lengths(starts, records[starts + _WORD_COUNT]).offsets
            words = int(offsets[-1])
            cuts = np.searchsorted(offsets, np.linspace(0, words, max(words // size, 1) + 1))
            for first, last in pairwise(np.unique(cuts).tolist()):
                start, stop = done + int(offsets[first]), done + int(offsets[last])
                lines = Lines(records, starts[first:last], weights[first:last])
                yield Batch(lines, stop - start, (start / self.size, stop / self.size))
            done += words
