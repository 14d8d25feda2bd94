"""Training vectors for new documents against a frozen model."""

import threading
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from fastembed._arrays import Ragged
from fastembed._progress import word_progress
from fastembed._threads import ordered_map
from fastembed.text._sentences import SentenceEncoder
from fastembed.text.corpus import stream_blocks
from fastembed.training.feed import checked_ids, selection_table
from fastembed.training.plan import Plan
from fastembed.training.trainer import DivergenceError

_JOB_STEPS = 2**17  # words times epochs; less than this runs in the caller's thread


class Inference:
    """Holds the tables, so that one short document costs little."""

    def __init__(self, plan: Plan, keep_chances: np.ndarray, seed: int, held: object) -> None:
        self._plan, self._selection = plan, selection_table(keep_chances)
        self._seed = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
        self._held = held  # arrays whose ids the model compares, which must not be reused
        self._local, self._never = threading.local(), np.zeros(1, np.intc)

    def run(
        self,
        documents: Iterable[Any],
        rows: dict[Any, int],
        rates: tuple[float, float],
        epochs: int,
        threads: int,
    ) -> np.ndarray:
        encoder = SentenceEncoder(_words_of(documents), rows, len(self._selection) - 1)
        jobs = self._jobs(encoder, max(_JOB_STEPS // epochs, 1))
        first = next(jobs)
        if len(first.values) * epochs < _JOB_STEPS:  # so there is no other
            return self._infer(first, rates, epochs, self._local, self._never)
        local, stop, blocks = threading.local(), np.zeros(1, np.intc), []

        def infer(job: Ragged) -> tuple[np.ndarray, int]:
            return self._infer(job, rates, epochs, local, stop), len(job.values)

        with (
            word_progress("Inferring") as advance,
            ordered_map(
                infer, chain([first], jobs), threads, 4 * threads, lambda: stop.fill(1)
            ) as results,
        ):
            for vectors, words in results:
                blocks.append(vectors)
                advance(words)
        return np.concatenate(blocks)

    def _jobs(self, encoder: SentenceEncoder, words: int) -> Iterator[Ragged]:
        for ids, offsets in stream_blocks(encoder, words=words + 1):
            yield Ragged(checked_ids(ids, self._selection), offsets)

    def _infer(
        self, job: Ragged, rates: tuple[float, float], epochs: int, local: Any, stop: np.ndarray
    ) -> np.ndarray:
        if not hasattr(local, "worker"):
            local.worker = self._plan.worker(1, max(rates), stop)
        known = job.filtered(job.values < len(self._selection) - 1)
        vectors, diverged = local.worker.infer(known, self._selection, self._seed, epochs, *rates)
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
