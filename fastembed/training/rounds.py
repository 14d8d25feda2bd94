"""Two ways for threads to train on numbered chunks: racing, or in rounds that repeat exactly."""

import threading
from collections.abc import Callable, Generator, Iterator
from itertools import islice
from typing import Any

import numpy as np

from fastembed._arrays import aligned_copy, row_ranges
from fastembed._checks import check_fits
from fastembed._threads import ordered_map
from fastembed.training._rounds import merge_copies

Job = tuple[int, Any]  # a chunk's number in its epoch, and the chunk
Result = tuple[int, int, float]  # words read, words trained on, and the loss
TrainChunk = Callable[[Any, Job], Result]  # takes a plan's worker

# Merging reads every weight, so a round has a chunk for this many of them. More workers share
# those chunks, since quality falls with the total that is trained between merges.
_WEIGHTS_PER_CHUNK = 2**21
_MOST_CHUNKS = 128


def race(
    plan: Any, jobs: Iterator[Job], threads: int, rate: float, train: TrainChunk
) -> Generator[list[Result], None, None]:
    """Hogwild: yield each chunk's result in order, while later chunks are under way."""
    stop, local = np.zeros(1, np.intc), threading.local()

    def work(job: Job) -> list[Result]:
        if not hasattr(local, "worker"):
            local.worker = plan.worker(threads, rate, stop)
        return [train(local.worker, job)]

    with ordered_map(work, jobs, threads, 4 * threads, lambda: stop.fill(1)) as results:
        yield from results


def round_size(plan: Any, threads: int) -> int:
    weights = sum(matrix.size for matrix in plan.matrices())
    chunks = plan.chunks_per_merge * min(max(weights // _WEIGHTS_PER_CHUNK, 2), _MOST_CHUNKS)
    return threads * max(chunks // threads, 1)


def rounds(
    plan: Any, jobs: Iterator[Job], threads: int, rate: float, train: TrainChunk
) -> Generator[list[Result], None, None]:
    """Each thread trains its own copy of the weights; yield a round's results once it is merged."""
    shared, stop = plan.matrices(), np.zeros(1, np.intc)
    needed = (threads + 1) * sum(matrix.nbytes for matrix in shared)
    check_fits(needed, f"a copy of the model for each of {threads} workers", "lower workers")
    copies = [list(map(aligned_copy, shared)) for _ in range(threads)]
    workers = [plan.with_matrices(each).worker(1, rate, stop) for each in copies]
    spans = [(at, *span) for at, matrix in enumerate(shared) for span in row_ranges(*matrix.shape)]

    def work(turn: tuple[Any, list[Job]]) -> list[Result]:
        return [train(turn[0], job) for job in turn[1]]

    def merge(span: tuple[int, int, int]) -> None:
        merge_copies(shared[span[0]], [each[span[0]] for each in copies], *span[1:])

    while batch := list(islice(jobs, round_size(plan, threads))):
        turns = [(worker, batch[at::threads]) for at, worker in enumerate(workers)]
        with ordered_map(work, turns, threads, threads, lambda: stop.fill(1)) as results:
            found = [result for each in results for result in each]
        stop.fill(0)
        with ordered_map(merge, spans, threads, 4 * threads) as merged:
            list(merged)
        yield found
