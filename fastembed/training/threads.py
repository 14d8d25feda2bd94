"""Two ways for a session's threads to work: Hogwild, or rounds that repeat exactly."""

import threading
from collections.abc import Callable, Generator, Iterable
from itertools import chain, islice
from typing import TypeVar, cast

import numpy as np

from fastembed._base.arrays import row_ranges
from fastembed._base.threads import ordered_map
from fastembed.training._rounds import merge_rows
from fastembed.training.merging import Copies, rules_for
from fastembed.training.task import Batch, CopyingWorker, Data, Weights, Worker
from fastembed.training.tuning import Tuning, batches_in_a_round, early_round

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


def rounds(
    weights: Weights[Data],
    tuning: Tuning,
    work: Callable[[Worker[Data], tuple[int, Batch[Data]]], Result],
    jobs: Iterable[tuple[int, Batch[Data]]],
    threads: int,
    epoch: int,
    pauses: Callable[[], bool],
) -> Generator[Result, None, None]:
    """Each thread trains its own copies of the rows that it needs. Yields results after each merge.

    `pauses` is asked only between rounds, so that when a save falls does not change the result.
    """
    shared, stop, jobs = weights.matrices(), np.zeros(1, np.intc), iter(jobs)
    longest = batches_in_a_round(sum(x.size for x in shared), weights.batches_per_merge, threads)
    copies = [list(map(Copies.room_for, shared)) for _ in range(threads)]
    workers = [cast(CopyingWorker[Data], weights.worker(tuning, stop)) for _ in copies]
    for worker, own in zip(workers, copies, strict=True):
        worker.write_to(own)

    def take(share: tuple[Worker[Data], list[tuple[int, Batch[Data]]]]) -> list[Result]:
        return [work(share[0], job) for job in share[1]]

    for first in jobs:
        start, end = first[1].progress
        done = first[0] + epoch / max(end - start, 1e-9)
        size = min(int(early_round(done)), longest)
        taken = [first, *islice(jobs, (size - size % threads or size) - 1)]
        shares = [(worker, taken[at::threads]) for at, worker in enumerate(workers[: len(taken)])]
        with ordered_map(take, shares, threads, threads, lambda: stop.fill(1)) as results:
            found = [result for each in results for result in each]
        stop.fill(0)
        _merge([list(each) for each in zip(*copies[: len(shares)], strict=True)], threads)
        yield from found
        if pauses():
            return


def _merge(matrices: list[list[Copies]], threads: int) -> None:
    """Merge each matrix's copies into it, and clear them."""
    commonest = [np.concatenate([x.commonest_changes() for x in copies]) for copies in matrices]
    spans = []
    for copies, rule in zip(matrices, rules_for(matrices, commonest), strict=True):
        # The first rows have a copy from every worker, so the spans are shorter with more of them.
        ranges = row_ranges(len(shared := copies[0].shared), shared.shape[1] * len(copies) // 2)
        spans += [(shared, copies, rule, *span) for span in ranges]
    with ordered_map(lambda span: merge_rows(*span), spans, threads, 4 * threads) as merged:
        list(merged)
    for each in chain(*matrices):
        each.clear()
