"""The one trainer. It owns threads, the learning rate, callbacks and interruption."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Protocol

import numpy as np

from fastembed._arrays import first_non_finite_row
from fastembed._progress import word_progress
from fastembed.training import rounds
from fastembed.training.checkpoints import Checkpoints, Position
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


@dataclass(frozen=True)
class Options:
    position: Position = field(default_factory=Position)
    checkpoints: Checkpoints | None = None
    deterministic: bool = False


def train(
    make_plan: Callable[[], Trainable],
    feed: Feed,
    schedule: Schedule,
    workers: int,
    record: Callable[[Report], None],
    callbacks: Sequence[Any],
    model: object,
    options: Options | None = None,
) -> None:
    """Run the epochs that are left, passing each one's report to `record`.

    `model` is only for the callbacks. The plan is made anew after each pause, because a callback
    may replace the model's arrays.
    """

    def notify(event: str) -> None:
        for callback in callbacks:
            if hasattr(callback, event):
                getattr(callback, event)(model)

    options = options or Options()
    position, checkpoints = options.position, options.checkpoints
    notify("on_train_begin")
    total = feed.words and feed.words * (schedule.epochs - position.epoch)
    with (
        word_progress("Training", total, " " + schedule.unit) as advance,
        checkpoints.listening() if checkpoints else nullcontext(),
    ):
        while position.epoch < schedule.epochs:
            if not position.chunk:
                notify("on_epoch_begin")
            report = _train_epoch(make_plan, feed, schedule, workers, options, advance)
            position.epoch, position.chunk, position.loss = position.epoch + 1, 0, 0.0
            record(report)
            logger.info(
                "epoch %d of %d: %d %s (%d trained) in %.1f s",
                *(position.epoch, schedule.epochs, report.raw_words, schedule.unit),
                *(report.trained_words, report.seconds),
            )
            notify("on_epoch_end")
            is_last = position.epoch == schedule.epochs
            if checkpoints and (checkpoints.seconds is None or checkpoints.is_due() or is_last):
                checkpoints.take()
    notify("on_train_end")


def _train_epoch(
    make_plan: Callable[[], Trainable],
    feed: Feed,
    schedule: Schedule,
    workers: int,
    options: Options,
    advance: Callable[[int], object],
) -> Report:
    position, checkpoints, plan = options.position, options.checkpoints, make_plan()
    began, report, epoch = time.perf_counter(), Report(), position.epoch
    chunks = feed.chunks(seed := schedule.epoch_seed(epoch))
    first_chunks = list(islice(chunks, 2))
    # A lone chunk is trained the same way whatever `workers` is, so it repeats exactly.
    can_share = not options.deterministic or bool(getattr(plan, "chunks_per_merge", 0))
    threads = workers if len(first_chunks) > 1 and can_share else 1
    in_rounds = options.deterministic and threads > 1
    jobs = islice(enumerate(chain(first_chunks, chunks)), position.chunk, None)

    is_paused = False

    def train_chunk(worker: Any, job: rounds.Job) -> rounds.Result:
        number, chunk = job
        rates = (schedule.rate(epoch, progress) for progress in chunk.progress)
        trained_words, loss, diverged = worker.train(chunk, seed, number, *rates)
        if diverged:
            raise _divergence(schedule, epoch)
        return chunk.words, trained_words, loss

    def until_checkpoint(step: int) -> Iterator[rounds.Job]:
        """End only between rounds, so that when a save falls does not change the result."""
        nonlocal is_paused
        for job in jobs:
            yield job
            if is_paused := bool((job[0] + 1) % step == 0 and checkpoints and checkpoints.is_due()):
                return

    while True:
        is_paused, run = False, rounds.rounds if in_rounds else rounds.race
        leg = until_checkpoint(rounds.round_size(plan, threads) if in_rounds else 1)
        with closing(run(plan, leg, threads, max(schedule.rates), train_chunk)) as results:
            for raw_words, trained_words, loss in chain.from_iterable(results):
                report.raw_words += raw_words
                report.trained_words += trained_words
                position.chunk, position.loss = position.chunk + 1, position.loss + loss
                advance(raw_words)
        # The kernels watch the scores, which the very last steps have not yet shown up in. A few
        # sentences on a large model are spared this pass over all its weights.
        is_large = len(plan.inputs) > max(100 * report.raw_words, 10_000)
        if checkpoints or (epoch == schedule.epochs - 1 and not is_large):
            if any(first_non_finite_row(matrix) is not None for matrix in plan.matrices()):
                raise _divergence(schedule, epoch)
        if not (is_paused and checkpoints):
            break
        checkpoints.take()
        plan = make_plan()
    report.loss, report.seconds = position.loss, time.perf_counter() - began
    return report


def _divergence(schedule: Schedule, epoch: int) -> DivergenceError:
    name = schedule.rate_name
    return DivergenceError(
        f"training diverged in epoch {epoch + 1} at learning rate {name}={max(schedule.rates):g}; "
        f"lower {name}, and start again from a new or saved model"
    )
