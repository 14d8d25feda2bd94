"""The slower route for subclasses that override gensim's `_do_train_job`.

A batch is then a list of the user's sentences, and a worker passes it to that method.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._kernels import WindowWorker
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.training.task import Batch, Fingerprint, Outcome
from fastembed.training.tuning import Tuning

DoJob = Callable[[list[Any], float, Any], tuple[int, int]]


@dataclass(eq=False)
class JobWorker:
    """A thread's state, which the override passes on as `inits`."""

    kernel: WindowWorker
    lookup: Lookup
    do_job: DoJob
    seed: int = 0
    number: int = 0
    loss: float = 0.0
    has_diverged: bool = False

    def train(
        self, batch: Batch[list[Any]], seed: int, number: int, first_rate: float, last_rate: float
    ) -> Outcome:
        self.seed, self.number, self.loss = seed, number << 24, 0.0
        trained, _ = self.do_job(batch.data, first_rate, self)
        return trained, self.loss, self.has_diverged

    def train_sentences(self, sentences: Iterable[Any], rate: float) -> tuple[int, int]:
        """Return the number of words trained on, and the number read."""
        trained = read = 0
        for span, _ in self.lookup.spans(sentences):
            self.number += 1
            batch = Batch(span, span.stop - span.start, (0, 1))
            words, loss, diverged = self.kernel.train(batch, self.seed, self.number, rate, rate)
            trained, read = trained + words, read + batch.size
            self.loss, self.has_diverged = self.loss + loss, self.has_diverged or diverged
        return trained, read


@dataclass(frozen=True, eq=False)
class JobWeights:
    inner: WindowWeights
    lookup: Lookup
    do_job: DoJob
    batches_per_merge = 0  # the override may reach for the model's own arrays

    def matrices(self) -> list[np.ndarray]:
        return self.inner.matrices()

    def tuning(self, threads: int, rate: float) -> Tuning:
        return self.inner.tuning(threads, rate)

    def worker(self, tuning: Tuning, stop: np.ndarray) -> JobWorker:
        return JobWorker(self.inner.worker(tuning, stop), self.lookup, self.do_job)


@dataclass(frozen=True, eq=False)
class JobTask:
    """Paces the rate by sentences if their number is given, as gensim does."""

    corpus: Iterable[Any]
    batch_words: int
    size: int | None
    sentences: int | None
    fingerprint: Callable[[], Fingerprint]
    weights: Callable[[], JobWeights]
    commit: Callable[[], None] = lambda: None
    is_local = True
    commits_each_epoch = True

    def batches(self, seed: int) -> Iterator[Batch[list[Any]]]:
        job: list[Any] = []
        size = done = 0
        for sentence in self.corpus:
            length = len(getattr(sentence, "words", sentence))
            if job and size + length > self.batch_words:
                yield self._batch(job, size, done)
                job, size, done = [], 0, done + (len(job) if self.sentences else size)
            job.append(sentence)
            size += length
        if job:
            yield self._batch(job, size, done)

    def _batch(self, job: list[Any], size: int, done: int) -> Batch[list[Any]]:
        progress = min(done / (self.sentences or self.size or 1), 1)
        return Batch(job, size, (progress, progress))
