"""Two ways for a session's threads to work: Hogwild, or rounds that repeat exactly."""

import threading
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from typing import TypeVar

import numpy as np

from fastembed._arrays import aligned_copy, row_ranges
from fastembed._checks import check_fits
from fastembed._threads import ordered_map
from fastembed.training._rounds import merge_copies
from fastembed.training.task import Data, Weights, Worker
from fastembed.training.tuning import Tuning, batches_in_a_round

State = TypeVar("State")
Job = TypeVar("Job")
Result = TypeVar("Result")


def hogwild(
    new_worker: Callable[[np.ndarray], State],
    work: Callable[[State, Job], Result],
    jobs: Iterable[Job],
    threads: int,
) -> Generator[Result, None, None]:
    """All threads write to the same weights, without locks. Yields the results in order.

    Each thread calls `new_worker` once, with a flag that is set when the generator is closed.
    """
    stop, local = np.zeros(1, np.intc), threading.local()

    def take(job: Job) -> Result:
        if not hasattr(local, "worker"):
            local.worker = new_worker(stop)
        return work(local.worker, job)

    with ordered_map(take, jobs, threads, 4 * threads, lambda: stop.fill(1)) as results:
        yield from results


def round_size(weights: Weights[Data], threads: int) -> int:
    values = sum(matrix.size for matrix in weights.matrices())
    return batches_in_a_round(values, weights.batches_per_merge, threads)


def rounds(
    weights: Weights[Data],
    tuning: Tuning,
    work: Callable[[Worker[Data], Job], Result],
    jobs: Iterable[Job],
    threads: int,
) -> Generator[Result, None, None]:
    """Each thread trains its own copy of the weights. Yields results after each merge."""
    shared, stop, jobs = weights.matrices(), np.zeros(1, np.intc), iter(jobs)
    needed = (threads + 1) * sum(matrix.nbytes for matrix in shared)
    check_fits(needed, f"a copy of the model for each of {threads} workers", "lower workers")
    copies = [list(map(aligned_copy, shared)) for _ in range(threads)]
    workers = [weights.with_matrices(each).worker(tuning, stop) for each in copies]
    spans = [(at, *span) for at, matrix in enumerate(shared) for span in row_ranges(*matrix.shape)]

    def take(share: tuple[Worker[Data], list[Job]]) -> list[Result]:
        return [work(share[0], job) for job in share[1]]

    def merge(span: tuple[int, int, int]) -> None:
        merge_copies(shared[span[0]], [each[span[0]] for each in copies], *span[1:])

    while taken := list(islice(jobs, round_size(weights, threads))):
        shares = [(worker, taken[at::threads]) for at, worker in enumerate(workers)]
        with ordered_map(take, shares, threads, threads, lambda: stop.fill(1)) as results:
            found = [result for each in results for result in each]
        stop.fill(0)
        with ordered_map(merge, spans, threads, 4 * threads) as merged:
            list(merged)
        yield from found
