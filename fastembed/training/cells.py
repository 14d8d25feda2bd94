"""GloVe's plan and feed: two factors, and the cells of the matrix that they fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastembed._kernels import fit_cells
from fastembed.training.feed import checksum_of

BIAS, BIAS_SQUARES, SQUARES, LOCK = range(4)  # the columns of a factor's states
_CHUNK_CELLS = 2**16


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


@dataclass(frozen=True, eq=False)
class CellChunk:
    cells: Any
    spans: list[slice]
    rows: np.ndarray | None  # the model's row for each of the matrix's, or -1; None if the same
    words: int  # the trainer's name for the amount of work
    progress: tuple[float, float]

    def read(self) -> np.ndarray:
        cells = np.concatenate([self.cells[span] for span in self.spans])
        if self.rows is None:
            return cells
        cells[:, :2] = self.rows[cells[:, :2]]
        return np.asarray(cells[(cells[:, 0] >= 0) & (cells[:, 1] >= 0)])


class CellFeed:
    """The tiles in a new order for each epoch."""

    def __init__(self, tiles: Tiles, rows: np.ndarray | None) -> None:
        # A large tile is divided, to share it between workers.
        cuts = np.arange(0, len(tiles.cells), 4 * _CHUNK_CELLS)
        self._cells, self._offsets, self._rows = tiles.cells, np.union1d(tiles.offsets, cuts), rows
        self.words: int | None = len(tiles.cells)

    def checksum(self) -> int:
        return checksum_of(self._cells)

    def chunks(self, seed: int) -> Iterator[CellChunk]:
        order = np.random.default_rng(seed).permutation(len(self._offsets) - 1)
        starts, stops, total = self._offsets[order], self._offsets[order + 1], len(self._cells)
        done = np.append(0, np.cumsum(stops - starts))
        cuts = np.searchsorted(done, np.linspace(0, total, max(total // _CHUNK_CELLS, 1) + 1))
        for first, last in pairwise(np.unique(cuts).tolist()):
            spans = list(map(slice, starts[first:last].tolist(), stops[first:last].tolist()))
            before, after = int(done[first]), int(done[last])
            progress = before / total, after / total
            yield CellChunk(self._cells, spans, self._rows, after - before, progress)


@dataclass(frozen=True, eq=False)
class CellPlan:
    """Fit ln(count), weighing each cell by min(1, count / x_max) ** exponent."""

    words: Factor
    contexts: Factor
    x_max: float
    exponent: float
    chunks_per_merge = 8  # its chunks are quick

    def __post_init__(self) -> None:
        shapes = [self.inputs.shape, (len(self.inputs), LOCK + 1)] * 2
        if not all(
            matrix.shape == shape and matrix.dtype == np.float32 and matrix.flags.carray
            for matrix, shape in zip(self.matrices(), shapes, strict=True)
        ):
            raise ValueError(
                "the model's vectors and biases do not describe the same words; "
                "change the vocabulary through build_vocab(update=True)"
            )

    @property
    def inputs(self) -> np.ndarray:
        return self.words.rows

    def matrices(self) -> list[np.ndarray]:
        return [*self.words, *self.contexts]

    def with_matrices(self, matrices: list[np.ndarray]) -> "CellPlan":
        return replace(self, words=Factor(*matrices[:2]), contexts=Factor(*matrices[2:]))

    def worker(self, threads: int, rate: float, stop: np.ndarray) -> "_CellWorker":
        return _CellWorker(self, stop)


@dataclass(frozen=True, eq=False)
class _CellWorker:
    plan: CellPlan
    stop: np.ndarray

    def train(
        self, chunk: CellChunk, seed: int, number: int, first_rate: float, last_rate: float
    ) -> tuple[int, float, bool]:
        plan, cells = self.plan, chunk.read()
        targets = np.log(np.ascontiguousarray(counts_of(cells)))
        weights = np.minimum(targets - np.float32(np.log(plan.x_max)), 0)
        weights *= np.float32(plan.exponent)
        np.exp(weights, out=weights)
        found = fit_cells(plan.words, plan.contexts, cells, targets, weights, first_rate, self.stop)
        return len(cells), *found
