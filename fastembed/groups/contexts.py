"""Turning the words around a word's uses into vectors.

Two kinds of vector are made, and both are linear in the context's word vectors.

- The **à la carte** vector (Khodak et al. 2018) lies in the space of the word vectors. Its map is
  fitted so that each word's mean context gives that word's own vector.
- The **signature** is what the test compares. It keeps the word before and the word after apart
  from the rest of the window, in the directions that best tell one word's uses from another's.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastembed._base.arrays import row_ranges
from fastembed.groups.uses import Uses

_COMMON_SHARE = 1e-3  # of the text; a commoner word counts for less in a context
_SIGNATURE_SIZE = 64
_SAMPLED_WORDS, _SAMPLED_USES = 1000, 32  # from which the signature's directions are found
_FITTED_WORDS, _FITTED_USES = 10_000, 200  # to which the à la carte map is fitted
_MAP_RIDGE, _SIGNATURE_RIDGE = 1e-3, 0.2  # as shares of the mean variance


class Cells(NamedTuple):
    """A row for each word in each document that has it, word after word."""

    firsts: np.ndarray  # each word's first row, and then the number of rows
    documents: np.ndarray
    counts: np.ndarray
    sums: np.ndarray  # of the vectors of those uses


@dataclass(frozen=True, eq=False)
class Contexts:
    """A use's vector is the sum of a row of `table` for each word in its window."""

    uses: Uses
    rows: np.ndarray  # of each id, and of the blank; without a vector, it is a row of zeros
    table: np.ndarray
    shifts: np.ndarray  # added to the row, for each place in the window

    def cells(self, ids: np.ndarray) -> Cells:
        slots, ends = self.uses.slots_of(ids), np.cumsum(self.uses.counts[ids])
        documents = self.uses.documents[slots]
        is_first = np.diff(documents, prepend=-1) != 0
        is_first[ends[:-1]] = True
        bounds = np.append(np.flatnonzero(is_first), len(slots))
        firsts = np.searchsorted(bounds, np.append([0], ends))
        return Cells(firsts, documents[is_first], np.diff(bounds), self.sums(slots, bounds))

    def sums(self, slots: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Return the summed vectors of the uses ``slots[bounds[i]:bounds[i + 1]]``, for each i."""
        from scipy.sparse import csr_array

        steps = _steps(self.uses.window)
        totals = np.zeros((len(bounds) - 1, self.table.shape[1]), np.float32)
        for start, stop in row_ranges(len(slots), len(steps)):
            around = self.uses.text[self.uses.places[slots[start:stop], None] + steps]
            rows = (self.rows[around] + self.shifts).reshape(-1)
            low, high = np.searchsorted(bounds, start, "right") - 1, np.searchsorted(bounds, stop)
            ends = len(steps) * (np.clip(bounds[low : high + 1], start, stop) - start)
            parts = np.ones(len(rows), np.float32), rows, ends.astype(np.int32)
            totals[low:high] += csr_array(parts, (high - low, len(self.table))) @ self.table
        return totals


def a_la_carte(uses: Uses, known: np.ndarray, vectors: np.ndarray) -> Contexts:
    """`known` lists the ids that have `vectors`, commonest first."""
    counts = uses.counts[known]
    weights = _COMMON_SHARE / (_COMMON_SHARE + counts / uses.counts.sum())
    rows, table = _table(uses, known, vectors, weights)
    plain = Contexts(uses, rows, table, np.zeros(2 * uses.window, np.int32))
    fitted = known[:_FITTED_WORDS]
    taken = np.minimum(uses.counts[fitted], _FITTED_USES)
    means = (
        plain.sums(_sample(uses, fitted, taken), np.append(0, np.cumsum(taken))) / taken[:, None]
    )
    weighted = means.T * np.log1p(uses.counts[fitted])
    matrix = np.linalg.solve(
        _ridged(weighted @ means, _MAP_RIDGE), weighted @ vectors[: len(fitted)]
    )
    return Contexts(uses, rows, table @ matrix.astype(np.float32), plain.shifts)


def signatures(uses: Uses, known: np.ndarray, vectors: np.ndarray) -> Contexts:
    """Find the directions by linear discriminant analysis, in which the words are the classes."""
    rows, table = _table(uses, known, vectors, np.ones(len(known)))
    steps = _steps(uses.window)
    parts = np.select([steps == -1, steps == 1], [0, 1], 2).astype(np.int32)
    common = known[: max(np.count_nonzero(uses.counts[known] >= _SAMPLED_USES), 100)]
    words = common[:: len(common) // _SAMPLED_WORDS + 1]
    slots = _sample(uses, words, np.full(len(words), _SAMPLED_USES))
    around = rows[uses.text[uses.places[slots, None] + steps]]
    blank = np.zeros((len(slots), table.shape[1]), np.float32)
    joined = [sum((table[x] for x in around.T[parts == part]), blank) for part in range(3)]
    found = np.hstack(joined).reshape(len(words), _SAMPLED_USES, -1)
    means = found.mean(axis=1)
    within = (found - means[:, None]).reshape(len(slots), -1)
    means -= means.mean(axis=0)
    noise = _ridged(within.T @ within / len(slots), _SIGNATURE_RIDGE)
    whitening = np.linalg.inv(np.linalg.cholesky(noise)).T
    ratios, directions = np.linalg.eigh(whitening.T @ (means.T @ means / len(means)) @ whitening)
    directions = whitening @ directions
    # A direction counts as far as the words' means differ along it beyond their sampling error.
    gains = np.maximum(ratios[-_SIGNATURE_SIZE:] - 1 / _SAMPLED_USES, 1e-4) ** 0.25
    matrices = np.split((directions[:, -_SIGNATURE_SIZE:] * gains).astype(np.float32), 3)
    return Contexts(uses, rows, np.vstack([table @ x for x in matrices]), parts * len(table))


def _steps(window: int) -> np.ndarray:
    return np.delete(np.arange(-window, window + 1), window)


def _table(
    uses: Uses, known: np.ndarray, vectors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Centre the rows on the text's mean, so that a window that is cut short has no bias."""
    rows = np.full(len(uses.keys) + 1, len(known), np.int32)
    rows[known] = np.arange(len(known))
    table = np.zeros((len(known) + 1, vectors.shape[1]), np.float32)
    table[:-1] = (vectors - np.average(vectors, 0, weights * uses.counts[known])) * weights[:, None]
    return rows, table


def _sample(uses: Uses, ids: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Return so many slots for each word, spread evenly over its uses."""
    nth = np.arange(taken.sum()) - np.repeat(np.cumsum(taken) - taken, taken)
    firsts, counts, wanted = (
        np.repeat(x, taken) for x in (uses.firsts[ids], uses.counts[ids], taken)
    )
    return np.asarray(firsts + nth * counts // wanted)


def _ridged(moments: np.ndarray, share: float) -> np.ndarray:
    ridge = share * (float(np.trace(moments)) / len(moments) or 1)
    return moments.astype(float) + ridge * np.eye(len(moments))
