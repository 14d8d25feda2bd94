"""The composed vectors of common words, which racing threads train in place of their n-grams."""

import threading
from collections.abc import Callable

import numpy as np

from fastembed._base.arrays import aligned_zeros, row_ranges
from fastembed._kernels import WindowWorker
from fastembed.training.tuning import shared_means

_ROWS_IN_A_BAG = 32  # roughly; it only sets how often Ctrl-C gets a chance


class SharedMeans:
    """Holds the means from the first worker's start until `settle`. See _native/cache.pxd."""

    def __init__(self, epoch_words: int | None) -> None:
        self._epoch_words, self._lock = epoch_words or 0, threading.Lock()
        self._open: tuple[np.ndarray, WindowWorker] | None = None

    def open(self, words: np.ndarray, new_worker: Callable[[], WindowWorker]) -> np.ndarray | None:
        """Return the means and their values at the last merge, or None if none would pay."""
        with self._lock:
            if not self._open and (count := shared_means(len(words), self._epoch_words)):
                means, worker = aligned_zeros((2, count, words.shape[1])), new_worker()
                _merge(means, worker)  # with no change to pass on, this only composes them
                self._open = means, worker
            return self._open[0] if self._open else None

    def settle(self) -> None:
        """Pass every change on to the words' and n-grams' rows, and forget the means."""
        if self._open:
            _merge(*self._open)
        self._open = None


def _merge(means: np.ndarray, worker: WindowWorker) -> None:
    for bags in row_ranges(means.shape[1], _ROWS_IN_A_BAG * means.shape[2]):
        worker.merge_means(means, *bags)
