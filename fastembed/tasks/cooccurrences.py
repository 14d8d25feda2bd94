"""Fitting two factors to the cells of a co-occurrence matrix: GloVe."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastembed._kernels import CellWorker
from fastembed.training.task import Batch, Fingerprint
from fastembed.training.tuning import Tuning

BIAS, BIAS_SQUARES, SQUARES, LOCK = range(4)  # the columns of a factor's states
_BATCH_CELLS = 2**16


class Factor(NamedTuple):
    rows: np.ndarray
    states: np.ndarray


def new_states(rows: np.ndarray) -> np.ndarray:
    """A step moves a product by the other row's squared length, so long rows start slower."""
    states = np.tile(np.array([0, 1, 1, 1], np.float32), (len(rows), 1))
    squares = np.einsum("ij,ij->i", rows, rows).astype(float)
    usual = squares @ squares / (squares.sum() or 1)  # not thinned by rows that start near zero
    states[:, SQUARES] = np.clip(np.maximum(squares, usual) / 2, 1, 1e15) ** 2
    return states


class Tiles(NamedTuple):
    """A sparse matrix in runs that each touch few rows: tile i is cells[offsets[i]:offsets[i + 1]].

    A cell is three int32 values: its row, its column, and the bits of its float32 count. `cells`
    need only give slices, so it may be on disk.
    """

    cells: Any
    offsets: np.ndarray


def counts_of(cells: np.ndarray) -> np.ndarray:
    return cells.view(np.float32)[:, 2]


class Cells(NamedTuple):
    """Some runs of a matrix's cells. The worker reads them, since they may be on disk."""

    cells: Any
    spans: list[slice]
    rows: np.ndarray | None  # the model's row for each of the matrix's, or -1; None if the same

    def read(self) -> np.ndarray:
        cells = np.concatenate([self.cells[span] for span in self.spans])
        if self.rows is None:
            return cells
        cells[:, :2] = self.rows[cells[:, :2]]
        return np.asarray(cells[(cells[:, 0] >= 0) & (cells[:, 1] >= 0)])


@dataclass(frozen=True, eq=False)
class CellWeights:
    """Fit ln(count), weighing each cell by min(1, count / x_max) ** exponent."""

    words: Factor
    contexts: Factor
    x_max: float
    exponent: float
    batches_per_merge = 8  # its batches are quick

    def __post_init__(self) -> None:
        """The kernel trusts what is checked here."""
        shapes = [self.words.rows.shape, (len(self.words.rows), LOCK + 1)] * 2
        if not all(
            matrix.shape == shape and matrix.dtype == np.float32 and matrix.flags.carray
            for matrix, shape in zip(self.matrices(), shapes, strict=True)
        ):
            raise ValueError(
                "the model's vectors and biases do not describe the same words; "
                "change the vocabulary through build_vocab(update=True)"
            )

    def matrices(self) -> list[np.ndarray]:
        return [*self.words, *self.contexts]

    def with_matrices(self, matrices: list[np.ndarray]) -> "CellWeights":
        return replace(self, words=Factor(*matrices[:2]), contexts=Factor(*matrices[2:]))

    def tuning(self, threads: int, rate: float) -> Tuning:
        return Tuning()

    def worker(self, tuning: Tuning, stop: np.ndarray) -> CellWorker:
        return CellWorker(self, stop)


@dataclass(frozen=True, eq=False)
class CellTask:
    tiles: Tiles
    rows: np.ndarray | None  # as in `Cells`
    fingerprint: Callable[[], Fingerprint]
    weights: Callable[[], CellWeights]
    commit: Callable[[], None]
    is_local = True

    @property
    def size(self) -> int:
        return len(self.tiles.cells)

    def batches(self, seed: int) -> Iterator[Batch[Cells]]:
        """Each epoch has the tiles in a new order. A large one is divided between workers."""
        total = self.size
        offsets = np.union1d(self.tiles.offsets, np.arange(0, total, 4 * _BATCH_CELLS))
        order = np.random.default_rng(seed).permutation(len(offsets) - 1)
        starts, stops = offsets[order], offsets[order + 1]
        done = np.append(0, np.cumsum(stops - starts))
        cuts = np.searchsorted(done, np.linspace(0, total, max(total // _BATCH_CELLS, 1) + 1))
        for first, last in pairwise(np.unique(cuts).tolist()):
            spans = list(map(slice, starts[first:last].tolist(), stops[first:last].tolist()))
            before, after = int(done[first]), int(done[last])
            cells = Cells(self.tiles.cells, spans, self.rows)
            yield Batch(cells, after - before, (before / total, after / total))
