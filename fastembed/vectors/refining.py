"""Refining trained vectors by linear maps, which leave an ordinary model that can train on."""

import timeit

import numpy as np

from fastembed._base.arrays import aligned_empty, row_slices
from fastembed.training.tables import are_even

_FITTED_WORDS = 30_000  # the commonest; rarer words' vectors are mostly noise
_LEAST_VARIANCE = 1e-4  # as a share of the largest; below it, whitening would blow up rounding
_TIMED_ROWS = 8192
_TIME_MARGIN = 6  # whole matrices miss the cache, and fresh memory can triple the time


def maps(
    vectors: np.ndarray,
    contexts: np.ndarray | None,
    counts: np.ndarray,
    size: int,
    context_weight: float,
    whitening: float | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the map of the inputs, what each word then gains, and the map that undoes both."""
    if whitening is None:
        whitening = 0 if are_even(counts) else np.interp(len(counts), (10_000, 60_000), (0, 0.5))
    fitted = min(max(len(counts) // 3, 10 * vectors.shape[1]), _FITTED_WORDS)
    common = np.argsort(-counts, kind="stable")[:fitted]
    before = np.asarray(vectors[common], np.float32)
    if contexts is None:  # a tree's outputs belong to no word
        contexts, context_weight = vectors, 0
    centre = contexts[common].mean(axis=0)
    to_inputs = context_weight * _likeness(contexts[common] - centre, before - before.mean(axis=0))
    mixed = before + (contexts[common] - centre) @ to_inputs
    turn = _evening(mixed, size, float(whitening))
    additions = mapped(contexts, to_inputs @ turn)
    additions -= centre @ to_inputs @ turn
    return turn, additions, _least_squares(mixed @ turn, before)


def seconds_to_refine(words: np.ndarray, other_rows: int, size: int) -> float:
    """Estimate the time from that of mapping a sample of the rows, which is most of the work."""
    sample, matrix = words[:_TIMED_ROWS], np.eye(words.shape[1], size, dtype=np.float32)
    seconds = min(timeit.repeat(lambda: mapped(sample, matrix), number=1, repeat=2))
    rows = 5 * len(words) + other_rows + 10 * min(len(words) // 3, _FITTED_WORDS)
    return _TIME_MARGIN * seconds * rows / len(sample)


def mapped(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    result = aligned_empty((len(rows), matrix.shape[1]))
    for place in row_slices(rows):
        np.matmul(rows[place], matrix, out=result[place])
    return result


def add_mapped(totals: np.ndarray, rows: np.ndarray, matrix: np.ndarray) -> None:
    for place in row_slices(rows):
        totals[place] += rows[place] @ matrix


def _least_squares(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    inverse = np.linalg.pinv((rows.T @ rows).astype(float), 1e-6, hermitian=True)
    return np.asarray(inverse @ (rows.T @ targets), np.float32)


def _likeness(contexts: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return the map that makes the contexts most like the inputs, and as long."""
    matrix = _least_squares(contexts, inputs)
    return matrix * (np.linalg.norm(inputs) / (np.linalg.norm(contexts @ matrix) or 1))


def _evening(rows: np.ndarray, size: int, whitening: float) -> np.ndarray:
    """Return a map onto the rows' principal directions, each scaled towards the same spread.

    The mean is shrunk rather than removed, since it serves the model's scores as their bias.
    """
    moments, mean = (rows.T @ rows).astype(float) / len(rows), rows.mean(axis=0, dtype=float)
    variances, directions = (x[..., ::-1][..., :size] for x in np.linalg.eigh(moments))
    variances = np.maximum(variances, _LEAST_VARIANCE * variances[0])
    largest = np.linalg.eigvalsh(moments - np.outer(mean, mean))[-1]
    capped = np.minimum(variances, max(largest, variances[-1]))
    evened = capped ** (1 - whitening)
    evened *= capped.sum() / evened.sum()
    return np.asarray(directions * np.sqrt(evened / variances), np.float32)
