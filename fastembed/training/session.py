"""The session, which runs any task. It owns the threads, callbacks, checkpoints and Ctrl-C."""

import logging
import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any, Generic

import numpy as np

from fastembed._base.arrays import first_non_finite_row
from fastembed._base.progress import word_progress
from fastembed.training.callbacks import notify, watch_epochs
from fastembed.training.checkpoints import Checkpoints
from fastembed.training.run import Run
from fastembed.training.task import Batch, Data, Task, Weights, Worker
from fastembed.training.threads import hogwild, rounds
from fastembed.training.tuning import Tuning

logger = logging.getLogger(__name__)


class DivergenceError(RuntimeError):
    """The weights grew without bound."""


@dataclass
class Report:
    read: int = 0
    trained: int = 0  # for words: those that are known, and kept by subsampling
    loss: float = 0.0
    seconds: float = 0.0


@dataclass(eq=False)
class Session(Generic[Data]):
    task: Task[Data]
    run: Run  # which the session keeps current
    record: Callable[[Report], None]  # takes each epoch's report
    model: Callable[[], object]  # gives what the callbacks see
    callbacks: Sequence[Any] = ()
    checkpoints: Checkpoints | None = None
    is_deterministic: bool = False
    deadline: float = math.inf  # on the monotonic clock; after it, TimeoutError is raised
    brief_size: int = 0  # a lone batch of up to this size needs no thread to keep Ctrl-C prompt
    stops_early: Callable[[], bool] = lambda: False  # asked before each epoch
    committed: Callable[[], None] = lambda: None
    total: Report = field(default_factory=Report)
    _tuning: Tuning | None = None
    _matrices: Sequence[np.ndarray] = ()  # that were last trained
    _is_committed: bool = True
    _can_save: bool = True
    _is_brief: bool = False
    _start_time: float = 0.0

    def train(self) -> Report:
        """Run the epochs that are left. However they end, the model keeps what it has learned."""
        run, size, self._start_time = self.run, self.task.size, time.monotonic()
        is_timed = run.schedule.finish_time is not None
        left = None if is_timed else size and size * (run.schedule.epochs - run.epoch)
        try:
            notify(self.callbacks, "on_train_begin", self.model)
            with word_progress("Training", left, " " + run.schedule.unit) as advance:
                while not (run.is_finished or self.stops_early()):
                    self._train_epoch(advance)
        except KeyboardInterrupt as interrupt:
            if self.checkpoints and self._can_save:
                self._save(self.checkpoints)
                interrupt.args = ("stopped after saving a checkpoint; run it again to resume",)
            raise
        finally:
            self._commit()
            if is_timed:  # so that a resumed run has an end
                epochs = run.epoch + (not run.is_finished)
                run.schedule = replace(run.schedule, epochs=epochs, finish_time=None)
        notify(self.callbacks, "on_train_end", self.model)
        return self.total

    def _train_epoch(self, advance: Callable[[int], object]) -> None:
        run, checkpoints = self.run, self.checkpoints
        if run.schedule.finish_time:  # another epoch may follow
            run.schedule = replace(run.schedule, epochs=run.epoch + 2)
        if not run.batch:
            notify(self.callbacks, "on_epoch_begin", self.model)
        began, report = time.perf_counter(), Report()
        batches = self.task.batches(run.schedule.epoch_seed(run.epoch))
        opening = list(islice(batches, 2))
        # A single batch is trained the same way whatever `workers` is, so it repeats exactly.
        threads = run.threads if len(opening) > 1 else 1
        self._is_brief = len(opening) == 1 and opening[0].size <= self.brief_size
        jobs = islice(enumerate(chain(opening, batches)), run.batch, None)
        while self._train_until_pause(jobs, threads, report, advance) and checkpoints:
            self._save(checkpoints)
        report.loss, report.seconds = run.loss, time.perf_counter() - began
        run.epoch, run.batch, run.loss = run.epoch + 1, 0, 0.0
        self.total.read += report.read
        self.total.trained += report.trained
        if self.task.commits_each_epoch or watch_epochs(self.callbacks):
            self._commit()
        self.record(report)
        logger.info(
            "epoch %d of %d: %d %s (%d trained) in %.1f s",
            *(run.epoch, run.schedule.epochs, report.read, run.schedule.unit),
            *(report.trained, report.seconds),
        )
        notify(self.callbacks, "on_epoch_end", self.model)
        if checkpoints and (checkpoints.seconds is None or checkpoints.is_due() or run.is_finished):
            self._save(checkpoints)

    def _train_until_pause(
        self,
        jobs: Iterator[tuple[int, Batch[Data]]],
        threads: int,
        report: Report,
        advance: Callable[[int], object],
    ) -> bool:
        """Train until the epoch ends, or else return True when a checkpoint falls due."""
        run, checkpoints, weights = self.run, self.checkpoints, self.task.weights()
        self._matrices, self._is_committed = weights.matrices(), False
        threads = 1 if self.is_deterministic and not weights.batches_per_merge else threads
        in_rounds = self.is_deterministic and threads > 1
        tuning = self._tuned(weights, 1 if in_rounds else threads)
        work = partial(self._train_batch, run.schedule.epoch_seed(run.epoch))
        is_paused = False

        def pauses() -> bool:
            nonlocal is_paused
            return (is_paused := checkpoints is not None and checkpoints.is_due())

        def until_pause() -> Iterator[tuple[int, Batch[Data]]]:
            for job in jobs:
                if time.monotonic() > self.deadline:
                    raise TimeoutError("the time for training is up")
                yield job
                if self._share_of_time() == 1:
                    self._end_with_this_epoch(job[1].progress[1])
                    return
                if not in_rounds and pauses():
                    return

        if in_rounds:
            results = rounds(weights, tuning, work, until_pause(), threads, run.epoch, pauses)
        elif self._is_brief and self.task.is_local:
            stop = np.zeros(1, np.intc)
            results = (work(weights.worker(tuning, stop), job) for job in until_pause())
        else:
            results = hogwild(partial(weights.worker, tuning), work, until_pause(), threads)
        # A run that repeats exactly must not be saved with a batch half done, so Ctrl-C waits.
        is_exact = self.task.is_local and (in_rounds or threads == 1)
        shield = checkpoints.deferring_interrupts() if checkpoints and is_exact else nullcontext()
        with shield, closing(results):
            self._can_save = not is_exact
            for read, trained, loss in results:
                report.read, report.trained = report.read + read, report.trained + trained
                run.batch, run.loss = run.batch + 1, run.loss + loss
                advance(read)
            self._can_save = True
        if checkpoints and checkpoints.is_interrupted:
            raise KeyboardInterrupt
        # The kernels watch the scores, which the very last steps have not yet shown up in. A few
        # sentences on a large model are spared this pass over all its weights.
        is_last = not is_paused and run.epoch + 1 == run.schedule.epochs
        if is_last and len(self._matrices[0]) <= max(100 * report.read, 10_000):
            self._commit()
            self._check_finite()
        return is_paused

    def _share_of_time(self) -> float | None:
        if (finish_time := self.run.schedule.finish_time) is None:
            return None
        spent, allowed = time.monotonic() - self._start_time, finish_time - self._start_time
        return spent / allowed if spent < allowed else 1

    def _end_with_this_epoch(self, progress: float) -> None:
        run = self.run
        if not run.epoch and progress < 1:
            warnings.warn(
                f"the time_budget ran out after {progress:.0%} of the first epoch, so the rest of "
                "the corpus was never trained on; raise it",
                stacklevel=1,
            )
        run.schedule = replace(run.schedule, epochs=run.epoch + 1)

    def _tuned(self, weights: Weights[Data], threads: int) -> Tuning:
        tuning = weights.tuning(threads, max(self.run.schedule.rates))
        if tuning != self._tuning:
            logger.info("training with %s", tuning)
        self._tuning = tuning
        return tuning

    def _train_batch(
        self, seed: int, worker: Worker[Data], job: tuple[int, Batch[Data]]
    ) -> tuple[int, int, float]:
        (number, batch), run = job, self.run
        schedule = run.schedule
        if (share := self._share_of_time()) is None:
            rates = [schedule.rate(run.epoch, progress) for progress in batch.progress]
        else:
            rates = [schedule.rate(0, share * schedule.epochs)] * 2
        trained, loss, has_diverged = worker.train(batch, seed, number, *rates)
        if has_diverged:
            raise self._divergence()
        return batch.size, trained, loss

    def _commit(self) -> None:
        """Only once for each pause, so as not to undo what a callback has written since."""
        if not self._is_committed:
            self.task.commit()
            self.committed()
        self._is_committed = True

    def _save(self, checkpoints: Checkpoints) -> None:
        self._can_save = False  # a Ctrl-C during this save should not start another
        self._commit()
        self._check_finite()
        try:
            checkpoints.take()
        except OSError as error:
            if not self.run.is_finished:
                raise
            warnings.warn(
                f"training is done, but its last checkpoint failed: {error}", stacklevel=1
            )
        self._can_save = True

    def _check_finite(self) -> None:
        if any(first_non_finite_row(matrix) is not None for matrix in self._matrices):
            raise self._divergence()

    def _divergence(self) -> DivergenceError:
        schedule, name = self.run.schedule, self.run.schedule.rate_name
        return DivergenceError(
            f"training diverged in epoch {min(self.run.epoch + 1, schedule.epochs)} at learning "
            f"rate {name}={max(schedule.rates):g}; lower {name}, and start again from a new or "
            "saved model"
        )
