"""Predicting a line's labels from the mean of its words and n-grams: the classifier."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastembed._arrays import Ragged
from fastembed._kernels import LineWorker
from fastembed.tasks.inputs import Bags
from fastembed.tasks.losses import Loss
from fastembed.training.task import Batch, Fingerprint, checksum
from fastembed.training.tuning import Tuning, for_lines

# Labelled files are often small, and should still keep every worker busy.
_BATCHES = 64
_BATCH_WORDS = 2**13, 2**18


class Lines(NamedTuple):
    """The lines that `order` numbers. Each is a list of bags, and has a list of labels."""

    bags: Ragged
    labels: Ragged
    order: np.ndarray


@dataclass(frozen=True, eq=False)
class LineWeights:
    words: np.ndarray
    ngrams: np.ndarray
    bags: Bags
    loss: Loss
    compute_loss: bool = False
    batch_words: int = 100  # words between changes of the rate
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
        return for_lines(self.words.shape[1], threads)

    def worker(self, tuning: Tuning, stop: np.ndarray) -> LineWorker:
        return LineWorker(self, tuning, stop)


@dataclass(frozen=True, eq=False)
class LineTask:
    lines: Ragged
    labels: Ragged
    bags: Bags
    weights: Callable[[], LineWeights]
    commit: Callable[[], None] = lambda: None
    is_local = True

    @property
    def size(self) -> int:
        return len(self.lines.values)

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.size, checksum(*self.lines, *self.labels, *self.bags.parts))

    def batches(self, seed: int) -> Iterator[Batch[Lines]]:
        """Each epoch has a new order, since files are often sorted by label."""
        lengths, words = self.lines.lengths, self.size
        order = np.random.default_rng(seed).permutation(len(lengths)).astype(np.int32)
        shuffled = Ragged.of_lengths(order, lengths[order]).offsets
        size = np.clip(words // _BATCHES, *_BATCH_WORDS)
        cuts = np.searchsorted(shuffled, np.linspace(0, words, max(words // size, 1) + 1))
        for first, last in pairwise(np.unique(cuts).tolist()):
            start, stop = int(shuffled[first]), int(shuffled[last])
            lines = Lines(self.lines, self.labels, order[first:last])
            yield Batch(lines, stop - start, (start / words, stop / words))
