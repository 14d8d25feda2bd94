"""The test of whether a word's contexts differ between groups, by shuffling whole documents."""

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_ranges

_LIKENESS = 0.3  # the correlation assumed between two uses of a word in one document


def shuffles(groups: np.ndarray, count: int, seed: int | None) -> np.ndarray:
    """Return a column of each document's true group, and `count` columns of shuffled ones."""
    checks.check_fits(2 * len(groups) * count, "the shuffled groups", "lower permutations")
    random, chosen = np.random.default_rng(seed), np.flatnonzero(groups >= 0)
    labels = np.repeat(groups.astype(np.int8)[None], count + 1, axis=0)
    for row in labels[1:]:
        row[chosen] = random.permutation(groups[chosen])
    return np.ascontiguousarray(labels.T)


def spreads(
    documents: np.ndarray, counts: np.ndarray, sums: np.ndarray, labels: np.ndarray, groups: int
) -> np.ndarray:
    """Return the variance between the groups' mean vectors of a word, for each column of labels.

    With two groups that is their squared distance times n₁n₂ / (n₁ + n₂). Uses in one document
    resemble each other, so together they weigh less than their number.
    """
    weights = (counts / (1 + _LIKENESS * (counts - 1))).astype(np.float32)
    rows = np.empty((len(counts), sums.shape[1] + 1), np.float32)
    np.multiply(sums, (weights / counts).astype(np.float32)[:, None], out=rows[:, :-1])
    rows[:, -1] = weights
    whole = rows.sum(axis=0, dtype=float).astype(np.float32)
    rows[:, :-1] -= np.outer(weights, whole[:-1] / whole[-1])
    totals = np.zeros((groups, labels.shape[1], rows.shape[1]), np.float32)
    for start, stop in row_ranges(len(rows), labels.shape[1]):
        block = labels[documents[start:stop]]
        for group in range(groups - 1):
            totals[group] += (block == group).astype(np.float32).T @ rows[start:stop]
    totals[-1] = -totals[:-1].sum(axis=0)  # the centred rows add up to zero
    totals[-1, :, -1] += whole[-1]
    centred, sizes = totals[..., :-1], totals[..., -1]
    is_present = sizes > 0.5  # no weight is below 1
    squares = np.einsum("gpd,gpd->gp", centred, centred) * is_present / np.maximum(sizes, 0.5)
    return np.asarray(squares.sum(axis=0) / np.maximum(is_present.sum(axis=0) - 1, 1))


def standard_scores(found: np.ndarray) -> np.ndarray:
    """Put each word's row of `spreads` on one scale. A cube root makes them nearly normal."""
    roots = np.cbrt(found)
    deviations = roots.std(axis=1, keepdims=True)
    varies = deviations > 1e-4 * roots.max(initial=0)  # else the word has one context throughout
    return np.asarray(
        (roots - roots.mean(axis=1, keepdims=True)) / np.where(varies, deviations, np.inf)
    )


def adjusted_p_values(scores: np.ndarray) -> np.ndarray:
    """Return each word's p-value, adjusted for the false discovery rate by Benjamini and Hochberg.

    A word's true score is set against the shuffled scores of all words. A few hundred shuffles
    then resolve the small p-values that thousands of tests need.
    """
    shuffled, order = np.sort(scores[:, 1:], axis=None), np.argsort(-scores[:, 0], kind="stable")
    as_high = len(shuffled) - np.searchsorted(shuffled, scores[order, 0] - 1e-4)  # ties round apart
    scaled = (as_high + 1) / (len(shuffled) + 1) * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(np.minimum(scaled, 1)[::-1])[::-1]
    return adjusted
