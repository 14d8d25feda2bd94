"""What a session needs to know about the thing that it trains.

A task has two halves. Its data comes as batches. Its weights make the workers that learn from
those batches, and can be sent to another machine without the data.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from fastembed._base.arrays import release_pages, row_slices
from fastembed.training.merging import Copies
from fastembed.training.tuning import Tuning

Data = TypeVar("Data")
Outcome = tuple[int, float, bool]  # how much was trained on, its loss, and whether it diverged


@dataclass(frozen=True, eq=False)
class Batch(Generic[Data]):
    """The work that one thread takes at a time."""

    data: Data
    size: int  # in the task's unit
    progress: tuple[float, float]  # the share of the epoch that is done before it, and after it


class Fingerprint(NamedTuple):
    """Tells a resumed run whether it has the same data. A part that is unknown is None."""

    size: int | None
    ordered: int | None = None  # changes with the data's order too
    unordered: int | None = None
    cells: int | None = None  # of counts; older checkpoints have another layout's, as `ordered`


class Worker(Protocol[Data]):
    """One thread's state."""

    def train(
        self, batch: Batch[Data], seed: int, number: int, first_rate: float, last_rate: float
    ) -> Outcome:
        """Train on batch `number` of an epoch, with random numbers that follow from both."""


class CopyingWorker(Worker[Data], Protocol[Data]):
    """The worker of weights that can be merged."""

    def write_to(self, copies: list[Copies]) -> None:
        """From now on leave the matrices as they are, and train copies of their rows."""


class Weights(Protocol[Data]):
    @property
    def batches_per_merge(self) -> int:
        """Scales how long copies may train apart. It is 0 if they cannot be merged at all."""

    def matrices(self) -> list[np.ndarray]:
        """Return the arrays that training changes, with the input vectors first."""

    def tuning(self, threads: int, rate: float) -> Tuning:
        """Choose the shortcuts that are safe for so many threads at up to this rate."""

    def worker(self, tuning: Tuning, stop: np.ndarray) -> Worker[Data]:
        """Return a worker, which leaves its batch unfinished once ``stop[0]`` is set."""


class Task(Protocol[Data]):
    @property
    def size(self) -> int | None:
        """The size of an epoch, if that is known."""

    @property
    def is_local(self) -> bool:
        """False if other machines do the work, so that one thread is enough to direct them."""

    @property
    def commits_each_epoch(self) -> bool:
        """False if `commit` is slow, and can wait until something will look at the weights."""

    def fingerprint(self) -> Fingerprint: ...

    def batches(self, seed: int) -> Iterator[Batch[Data]]:
        """Yield one epoch. The batches must not depend on the number of threads."""

    def weights(self) -> Weights[Data]:
        """Return the weights as they are now, since a callback may have replaced them."""

    def commit(self) -> None:
        """Make the model's public arrays current, for a callback, a checkpoint or the caller."""


def checksum(*arrays: Any) -> int:
    total = 0
    for array in arrays:
        for rows in row_slices(array):
            total = zlib.crc32(np.ascontiguousarray(array[rows]).data, total)
            release_pages(array)
    return total
