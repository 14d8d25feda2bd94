"""Summing records of (row, column, count) into tiles, within a budget of memory."""

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.spool import Budget, Spool
from fastembed._base.threads import ordered_map, thread_count
from fastembed.counts._cells import tile_stripe
from fastembed.tasks.cooccurrences import Tiles, off_diagonal

RECORD = np.dtype([("row", np.int32), ("column", np.int32), ("count", np.float64)])

_GROUP_WORDS = 512  # a group's vectors fit in a core's own cache
_MOST_GROUPS = 1023
_LEAST_TILE = 1024  # cells, if there are as many as there could be
_STRIPE_BYTES = 48  # for each cell: its record, room to sort it, and a result that waits its turn
_LONGEST_BLOCK = 2**21


@dataclass(frozen=True)
class Resources(Budget):
    """Of the memory, 3/8 is for input, 2/8 for stripes in the making, and 3/8 for results."""

    threads: int = 1

    @classmethod
    def of(cls, workers: Any, memory_limit: Any, temp_dir: Any) -> "Resources":
        threads = thread_count(checks.workers("workers", workers))
        budget = Budget.checked(memory_limit, temp_dir)
        return cls(budget.memory, budget.folder, threads)

    @property
    def block_records(self) -> int:
        return min(self.eighths(3) // (4 * RECORD.itemsize), _LONGEST_BLOCK)


@dataclass(frozen=True)
class Stripes:
    """A way to get each group's records, as rows of four int32 values, and a bound on each."""

    read: Callable[[int], np.ndarray]
    most_cells: np.ndarray
    stop: Callable[[], None] = lambda: None


class Tiler:
    """Takes runs of records, each in stripes, and sums each stripe into a tile.

    The words fix the shape. If `is_half`, the records are a symmetric matrix's lower triangle.
    """

    def __init__(self, words: int, most_cells: int, resources: Resources, is_half: bool) -> None:
        groups = min(words // _GROUP_WORDS, math.isqrt(most_cells // _LEAST_TILE), _MOST_GROUPS)
        self.groups = groups | 1  # with an even stride, a group's rows would share few cache sets
        self._words, self._resources, self._is_half = words, resources, is_half
        self._records = Spool(4, resources.eighths(1), resources.folder)
        self._runs: list[np.ndarray] = []  # where each stripe starts and ends in the records

    def add_run(self, stripes: Stripes) -> None:
        offsets = [len(self._records)]
        with self._each_stripe(stripes.read, stripes) as results:
            for records in results:
                self._records.append(records)
                offsets.append(len(self._records))
        self._runs.append(np.array(offsets))

    def add_records(self, records: np.ndarray) -> None:
        groups = (records["row"] % self.groups).astype(np.uint16)
        ends = np.cumsum(np.bincount(groups, minlength=self.groups))
        self._runs.append(len(self._records) + np.append([0], ends))
        self._records.append(records[np.argsort(groups, kind="stable")].view((np.int32, 4)))

    def finish(self, last: Stripes | None = None) -> Tiles:
        """Sum the runs, and a last one that need not be stored."""
        runs = np.array(self._runs, np.int64).reshape(-1, self.groups + 1)
        most_cells = np.diff(runs).sum(axis=0) + (last.most_cells if last else 0)

        def read(group: int) -> np.ndarray:
            parts = [self._records[start:stop] for start, stop in runs[:, group : group + 2]]
            if last and not parts:
                return last.read(group)
            return np.concatenate(parts + ([last.read(group)] if last else []))

        def tile(group: int) -> tuple[np.ndarray, int]:
            stripe = tile_stripe(read(group), self._words, self.groups, group)
            return stripe, off_diagonal(stripe) if self._is_half else 0

        cells = Spool(3, self._resources.eighths(2 if self._runs else 3), self._resources.folder)
        offsets, mirrored = [0], 0
        stripes = Stripes(read, most_cells, last.stop) if last else Stripes(read, most_cells)
        try:
            with self._each_stripe(tile, stripes) as results:
                for stripe, images in results:
                    cells.append(stripe)
                    offsets.append(len(cells))
                    mirrored += images
        except BaseException:
            cells.close()
            raise
        return Tiles(cells.finished(), np.unique(offsets), mirrored)

    def close(self) -> None:
        self._records.close()

    def _each_stripe(self, function: Callable[[int], Any], stripes: Stripes) -> Any:
        fitting = self._resources.eighths(2) // (_STRIPE_BYTES * int(stripes.most_cells.max()) + 1)
        threads = max(min(self._resources.threads, fitting), 1)
        backlog = max(min(2 * threads, fitting) - 1, 0)
        return ordered_map(function, range(self.groups), threads, backlog, stripes.stop)


def tile_records(
    blocks: Iterable[np.ndarray],
    words: int,
    most_cells: int,
    resources: Resources,
    source: str,
    is_half: bool = False,
) -> Tiles:
    """Sum blocks of records that come from outside, and so need checking."""
    limits = np.finfo(np.float32)
    with closing(Tiler(words, most_cells, resources, is_half)) as tiler:
        for block in blocks:
            block = block[block["count"] != 0]
            is_wrong = ~((block["count"] >= limits.tiny) & (block["count"] <= limits.max))
            for row, column, count in block[is_wrong][:1].tolist():
                raise ValueError(
                    f"{source} has the count {count} in row {row}, column {column}; a count must "
                    "be finite, not negative, and within the range of float32"
                )
            if len(block):
                tiler.add_records(block)
        if not tiler._runs:
            raise ValueError(f"{source} is empty: it has no count above 0 to train on")
        return tiler.finish()
