"""Training a classifier of few labels in the span of its output rows.

Every step on an input row is a combination of output rows, and a score depends only on the input's
part within their span. So SGD can run unchanged on coordinates in a basis of that span, which are
far shorter than the rows. One thing is delayed until the rows are next written back: the step of
the outputs along the inputs' other parts. That step is slight once the outputs have outgrown those
parts, and only then is the subspace used.
"""

import numpy as np

from fastembed._base.arrays import aligned_copy, aligned_empty, fill_rows
from fastembed.tasks.lines import LineWeights

_LEAST_SAVING = 4  # the rows' width over the subspace's
_LEAST_GROWTH = 8  # the outputs' weakest direction over the inputs' other parts
_SAMPLED_ROWS = 256
_CACHED_VALUES = 2**16


class Subspace:
    """`weights` are the coordinates, which `write_back` turns into rows again."""

    def __init__(self, whole: LineWeights, basis: np.ndarray, least: float, threads: int) -> None:
        self._whole, self._basis, self._least, self._threads = whole, basis, least, threads
        self.weights = whole.with_matrices(list(map(self._coordinates, whole.matrices())))
        self._starts = list(map(aligned_copy, self.weights.matrices()))

    @classmethod
    def of(cls, whole: LineWeights, threads: int) -> "Subspace | None":
        """Return None if the labels are many, or the outputs have yet to find their directions."""
        outputs, words = whole.loss.outputs, whole.words
        width = -(-len(outputs) // 4) * 4
        if len(outputs) < 2 or _LEAST_SAVING * width > outputs.shape[1]:
            return None
        padded = np.pad(outputs, ((0, width - len(outputs)), (0, 0)))
        _, sizes, basis = np.linalg.svd(padded, full_matrices=False)
        sample = np.concatenate([words[:_SAMPLED_ROWS], words[:: len(words) // _SAMPLED_ROWS + 1]])
        other_parts = sample - sample @ basis.T @ basis
        least = _LEAST_GROWTH * float(np.sqrt(np.mean(other_parts**2) * words.shape[1] + 1e-12))
        # The last direction is missing with a softmax, whose rows sum to zero, and with a tree.
        return cls(whole, basis, least, threads) if sizes[len(outputs) - 2] > least else None

    def write_back(self) -> None:
        """Give the rows their changes, and the outputs their delayed step."""
        (words, outputs, ngrams), basis = self._whole.matrices(), self._basis
        now, before = self.weights.matrices(), self._starts
        pull = self._add(words, now[0], before[0]) + self._add(ngrams, now[2], before[2])
        # A row's coordinates moved by its summed errors times the outputs'. The delayed step is the
        # sum over rows of those errors times the row's other part.
        left, sizes, right = np.linalg.svd((now[1] + before[1]) / 2, full_matrices=False)
        inverse = left * ((sizes > self._least) / np.maximum(sizes, self._least)) @ right
        outputs[:] = now[1] @ basis + inverse @ (pull - pull @ basis.T @ basis)

    def _coordinates(self, matrix: np.ndarray) -> np.ndarray:
        found, axes = aligned_empty((len(matrix), len(self._basis))), self._basis.T.copy()

        def fill(rows: slice) -> None:
            for part in _parts(rows, matrix):
                np.matmul(matrix[part], axes, out=found[part])

        fill_rows(matrix, fill, self._threads)
        return found

    def _add(self, matrix: np.ndarray, now: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Add the coordinates' changes to the rows. Return the rows' sum, weighted by each."""
        totals = [np.zeros(self._basis.shape, np.float32)]

        def add(rows: slice) -> None:
            total = np.zeros(self._basis.shape, np.float32)
            for part in _parts(rows, matrix):
                change = now[part] - before[part]
                total += change.T @ matrix[part]
                matrix[part] += change @ self._basis
            totals.append(total)

        fill_rows(matrix, add, self._threads)
        return np.asarray(np.sum(totals, axis=0))


def _parts(rows: slice, matrix: np.ndarray) -> list[slice]:
    """Parts that stay in the cache, and are too small for BLAS to start threads of its own."""
    step = _CACHED_VALUES // matrix.shape[1] + 1
    return [slice(at, min(at + step, rows.stop)) for at in range(rows.start, rows.stop, step)]
