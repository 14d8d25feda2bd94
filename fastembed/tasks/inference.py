"""Training vectors for new documents against a frozen model."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed._base.progress import word_progress
from fastembed._kernels import WindowWorker
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.training.session import DivergenceError
from fastembed.training.threads import hogwild

_JOB_STEPS = 2**17  # words times epochs; less than this runs in the caller's thread


class Inference:
    """Holds the tables and a worker, so that one short document costs little."""

    def __init__(self, weights: WindowWeights, lookup: Lookup, seed: int) -> None:
        self._weights, self._lookup, self._local = weights, lookup, threading.local()
        self._seed = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])

    def run(
        self, documents: Iterable[Any], rates: tuple[float, float], epochs: int, threads: int
    ) -> np.ndarray:
        jobs = self._lookup.blocks(_words_of(documents), words=max(_JOB_STEPS // epochs, 1) + 1)
        first, infer = next(jobs), partial(self._infer, rates, epochs)
        if len(first.values) * epochs < _JOB_STEPS:  # so there is no other
            if not hasattr(self._local, "worker"):
                self._local.worker = self._worker(max(rates), np.zeros(1, np.intc))
            return infer(self._local.worker, first)
        results = hogwild(partial(self._worker, max(rates)), infer, chain([first], jobs), threads)
        blocks = []
        with word_progress("Inferring", None, " documents") as advance, closing(results):
            for vectors in results:
                blocks.append(vectors)
                advance(len(vectors))
        return np.concatenate(blocks)

    def _worker(self, rate: float, stop: np.ndarray) -> WindowWorker:
        return self._weights.worker(self._weights.tuning(1, rate), stop)

    def _infer(
        self, rates: tuple[float, float], epochs: int, worker: WindowWorker, job: Ragged
    ) -> np.ndarray:
        known = job.filtered(job.values < self._lookup.unknown)
        vectors, diverged = worker.infer(known, self._lookup.selection, self._seed, epochs, *rates)
        if diverged or not np.isfinite(vectors).all():
            raise DivergenceError(
                f"inference diverged at learning rate alpha={max(rates):g}; lower alpha"
            )
        return vectors


def _words_of(documents: Iterable[Any]) -> Iterator[Any]:
    for number, document in enumerate(documents, 1):
        words = getattr(document, "words", document)
        if isinstance(words, str | bytes):
            raise TypeError(
                f"document {number} is a string; each must be a list of words, "
                "as in [['a', 'cat'], ['a', 'dog']]"
            )
        yield words
