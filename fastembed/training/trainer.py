"""The one trainer. It owns threads, the learning rate, callbacks and interruption."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Protocol

import numpy as np

from fastembed._arrays import first_non_finite_row
from fastembed._progress import word_progress
from fastembed._threads import ordered_map
from fastembed.training.feed import Feed

logger = logging.getLogger(__name__)


class DivergenceError(RuntimeError):
    """The weights grew without bound."""


class Trainable(Protocol):
    """What the trainer needs of a plan."""

    @property
    def inputs(self) -> np.ndarray: ...

    def matrices(self) -> list[np.ndarray]: ...

    def worker(self, threads: int, rate: float, stop: np.ndarray) -> Any: ...


@dataclass(frozen=True)
class Schedule:
    """Fixes every chunk's rate and random numbers, whichever thread takes it and whenever."""

    seed: int
    call: int  # how many training calls the model has had before
    epochs: int
    rates: tuple[float, float]  # at the start and at the end
    rate_name: str = "alpha"  # what the user calls the first
    unit: str = "words"  # and what an epoch is made of

    def rate(self, epoch: int, progress: float) -> float:
        start, end = self.rates
        return start + (end - start) * (epoch + progress) / self.epochs

    def epoch_seed(self, epoch: int) -> int:
        sequence = np.random.SeedSequence(self.seed, spawn_key=(self.call, epoch))
        return int(sequence.generate_state(1, np.uint64)[0])


@dataclass
class Report:
    raw_words: int = 0
    trained_words: int = 0  # known, and kept by subsampling
    loss: float = 0.0
    seconds: float = 0.0


def train(
    make_plan: Callable[[], Trainable],
    feed: Feed,
    schedule: Schedule,
    workers: int,
    record: Callable[[Report], None],
    callbacks: Sequence[Any],
    model: object,
) -> None:
    """Run all epochs, passing each one's report to `record`; `model` is only for the callbacks.

    The plan is made anew for each epoch, because a callback may replace the model's arrays.
    """

    def notify(event: str) -> None:
        for callback in callbacks:
            if hasattr(callback, event):
                getattr(callback, event)(model)

    notify("on_train_begin")
    total = feed.words and feed.words * schedule.epochs
    with word_progress("Training", total, " " + schedule.unit) as advance:
        for epoch in range(schedule.epochs):
            notify("on_epoch_begin")
            report = _train_epoch(make_plan(), feed, schedule, epoch, workers, advance)
            record(report)
            logger.info(
                "epoch %d of %d: %d %s (%d trained) in %.1f s",
                *(epoch + 1, schedule.epochs, report.raw_words, schedule.unit),
                *(report.trained_words, report.seconds),
            )
            notify("on_epoch_end")
    notify("on_train_end")


def _train_epoch(
    plan: Trainable,
    feed: Feed,
    schedule: Schedule,
    epoch: int,
    workers: int,
    advance: Callable[[int], object],
) -> Report:
    began, report = time.perf_counter(), Report()
    seed, stop, local = schedule.epoch_seed(epoch), np.zeros(1, np.intc), threading.local()
    chunks = feed.chunks(seed)
    first_chunks = list(islice(chunks, 2))
    # A lone chunk is trained the same way whatever `workers` is, so it repeats exactly.
    threads = workers if len(first_chunks) > 1 else 1
    top_rate = max(schedule.rates)

    def train_chunk(numbered: tuple[int, Any]) -> tuple[int, int, float]:
        number, chunk = numbered
        if not hasattr(local, "worker"):
            local.worker = plan.worker(threads, top_rate, stop)
        rates = (schedule.rate(epoch, progress) for progress in chunk.progress)
        trained_words, loss, diverged = local.worker.train(chunk, seed, number, *rates)
        if diverged:
            stop.fill(1)
            raise _divergence(schedule, epoch)
        return chunk.words, trained_words, loss

    jobs = enumerate(chain(first_chunks, chunks))
    with ordered_map(train_chunk, jobs, threads, 4 * threads, lambda: stop.fill(1)) as results:
        for raw_words, trained_words, loss in results:
            report.raw_words += raw_words
            report.trained_words += trained_words
            report.loss += loss
            advance(raw_words)
    # The kernels watch the scores, which the very last steps have not yet shown up in. A few
    # sentences on a large model are spared this pass over all its weights.
    if epoch == schedule.epochs - 1 and len(plan.inputs) <= max(100 * report.raw_words, 10_000):
        if any(first_non_finite_row(matrix) is not None for matrix in plan.matrices()):
            raise _divergence(schedule, epoch)
    report.seconds = time.perf_counter() - began
    return report


def _divergence(schedule: Schedule, epoch: int) -> DivergenceError:
    name = schedule.rate_name
    return DivergenceError(
        f"training diverged in epoch {epoch + 1} at learning rate {name}={max(schedule.rates):g}; "
        f"lower {name}, and start again from a new or saved model"
    )
