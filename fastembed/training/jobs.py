"""The slower route for subclasses that override gensim's `_do_train_job`.

The trainer's chunks are then batches of sentences, and its workers call that method.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed.training.plan import Plan


@dataclass(frozen=True, eq=False)
class Job:
    sentences: list[Any]
    words: int
    progress: tuple[float, float]


@dataclass(eq=False)
class JobFeed:
    """Paces the rate by sentences if their number is given, as gensim does."""

    corpus: Iterable[Any]
    batch_words: int
    sentences: int | None
    words: int | None

    def chunks(self, seed: int) -> Iterator[Job]:
        batch: list[Any] = []
        size = done = 0
        for sentence in self.corpus:
            length = len(getattr(sentence, "words", sentence))
            if batch and size + length > self.batch_words:
                yield self._job(batch, size, done)
                batch, size, done = [], 0, done + (len(batch) if self.sentences else size)
            batch.append(sentence)
            size += length
        if batch:
            yield self._job(batch, size, done)

    def _job(self, batch: list[Any], size: int, done: int) -> Job:
        progress = min(done / (self.sentences or self.words or 1), 1)
        return Job(batch, size, (progress, progress))


@dataclass(eq=False)
class JobWorker:
    """A thread's state, which the override passes on as `inits`."""

    kernels: Any
    do_job: Callable[[list[Any], float, Any], tuple[int, int]]
    seed: int = 0
    number: int = 0
    calls: int = 0
    loss: float = 0.0
    has_diverged: bool = False

    def train(
        self, job: Job, seed: int, number: int, first_rate: float, last_rate: float
    ) -> tuple[int, float, bool]:
        self.seed, self.number, self.calls, self.loss = seed, number, 0, 0.0
        trained, _ = self.do_job(job.sentences, first_rate, self)
        return trained, self.loss, self.has_diverged

    def train_chunks(self, chunks: Iterable[Any], rate: float) -> tuple[int, int]:
        """Return the number of words trained on, and the number read."""
        trained = read = 0
        for chunk in chunks:
            self.calls += 1
            words, loss, diverged = self.kernels.train(
                chunk, self.seed, self.number << 24 | self.calls, rate, rate
            )
            trained, read = trained + words, read + chunk.words
            self.loss, self.has_diverged = self.loss + loss, self.has_diverged or diverged
        return trained, read


@dataclass(frozen=True, eq=False)
class JobPlan:
    plan: Plan
    do_job: Callable[[list[Any], float, Any], tuple[int, int]]

    @property
    def inputs(self) -> np.ndarray:
        return self.plan.inputs

    def matrices(self) -> list[np.ndarray]:
        return self.plan.matrices()

    def worker(self, threads: int, rate: float, stop: np.ndarray) -> JobWorker:
        return JobWorker(self.plan.worker(threads, rate, stop), self.do_job)
