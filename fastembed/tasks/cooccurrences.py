"""Fitting two factors to the cells of a co-occurrence matrix: GloVe."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastembed._kernels import CellWorker
from fastembed.training.task import Batch, Fingerprint
from fastembed.training.tuning import Tuning

BIAS, BIAS_SQUARES, SQUARES, LOCK = range(4)  # the columns of a factor's states
_BATCH_CELLS = 2**16
# Each piece of a tile must fetch the tile's rows, so long ones are faster. But the vectors
# score a little higher if they first grow on well-mixed cells, so a first epoch has short ones.
_PIECE_CELLS, _FIRST_PIECE_CELLS = 2**14, 2**11
_LEAST_PIECES, _SHORTEST_PIECE = 1024, 512  # a small matrix's rows stay in cache anyway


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
    """A sparse matrix in tiles that each have few rows: tile i is cells[offsets[i]:offsets[i + 1]].

    A cell is three int32 values: its row, its column, and the bits of its float32 count. `cells`
    need only give slices, so it may be on disk. Neighbours with one column train fastest.

    A symmetric matrix may keep only its lower triangle. Since common words come first, a cell's
    column is then the commoner of its two words, and has many other cells in the tile.
    """

    cells: Any
    offsets: np.ndarray
    mirrored: int = 0  # cells above the diagonal that are left out; all of them, or none

    @property
    def size(self) -> int:
        return len(self.cells) + self.mirrored

    def unfolded(self, part: slice) -> np.ndarray:
        """Return some cells, and the mirror images that they stand for."""
        cells = np.asarray(self.cells[part])
        if not self.mirrored:
            return cells
        images = cells.compress(cells[:, 0] != cells[:, 1], axis=0)
        images[:, 0], images[:, 1] = images[:, 1].copy(), images[:, 0].copy()
        return np.concatenate([cells, images])


def off_diagonal(cells: np.ndarray) -> int:
    return int(np.count_nonzero(cells[:, 0] != cells[:, 1]))


def counts_of(cells: np.ndarray) -> np.ndarray:
    return cells.view(np.float32)[:, 2]


class Cells(NamedTuple):
    """Some runs of a matrix's cells. The worker reads them, since they may be on disk."""

    cells: Any
    pieces: list[tuple[slice, bool]]  # True for a run's mirror image, which omits the diagonal
    rows: np.ndarray | None  # the model's row for each of the matrix's, or -1; None if the same

    def read(self) -> Iterator[tuple[np.ndarray, bool]]:
        for span, is_mirrored in self.pieces:
            cells = self.cells[span]
            if self.rows is not None:
                cells = np.array(cells)
                cells[:, :2] = self.rows[cells[:, :2]]
                cells = cells[(cells[:, 0] >= 0) & (cells[:, 1] >= 0)]
            if len(cells):
                yield np.ascontiguousarray(cells, np.int32), is_mirrored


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
    is_first_epoch: Callable[[], bool]
    is_local = True
    commits_each_epoch = True

    @property
    def size(self) -> int:
        return self.tiles.size

    def batches(self, seed: int) -> Iterator[Batch[Cells]]:
        """Each epoch has the tiles' pieces, and their mirror images, in a new order."""
        stored, sides = len(self.tiles.cells), 2 if self.tiles.mirrored else 1
        longest = _FIRST_PIECE_CELLS if self.is_first_epoch() else _PIECE_CELLS
        piece = min(max(stored // _LEAST_PIECES, _SHORTEST_PIECE), longest, _BATCH_CELLS)
        offsets = np.union1d(self.tiles.offsets, np.arange(0, stored, piece))
        order = np.random.default_rng(seed).permutation(sides * (len(offsets) - 1))
        starts, stops = offsets[order // sides], offsets[order // sides + 1]
        done, total = np.append(0, np.cumsum(stops - starts)), sides * stored
        cuts = np.searchsorted(done, np.linspace(0, total, max(total // _BATCH_CELLS, 1) + 1))
        for first, last in pairwise(np.unique(cuts).tolist()):
            spans = map(slice, starts[first:last].tolist(), stops[first:last].tolist())
            pieces = list(zip(spans, (order[first:last] % sides == 1).tolist(), strict=True))
            # The diagonal has no images, so each batch takes its share of the true size.
            before, after = (int(done[at]) * self.size // total for at in (first, last))
            progress = before / self.size, after / self.size
            yield Batch(Cells(self.tiles.cells, pieces, self.rows), after - before, progress)
