"""Cosine search. Norms are never cached, because users write to the rows."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from fastembed._arrays import row_slices
from fastembed._native.simd import dots_and_squares

_BATCH_SCORES = 2**24
_ROUNDING = 1e-4  # far more than a matrix product and a single query can differ by

Hits = tuple[list[int], list[float]]


def working_type(array: np.ndarray) -> type[np.floating]:
    return np.float64 if array.dtype == np.float64 else np.float32


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return a vector, or each row, at unit length. Zeros stay zeros."""
    vectors = np.asarray(vectors, working_type(vectors))
    return _divide(vectors, np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None])


def cosines(matrix: np.ndarray, unit_query: np.ndarray) -> np.ndarray:
    """Return the cosine of each row with a query of unit length, reading the matrix once."""
    dtype = working_type(matrix)
    query = np.ascontiguousarray(unit_query, dtype)
    dots, squares = np.zeros((2, len(matrix)), dtype)
    for rows in row_slices(matrix):
        block = np.ascontiguousarray(matrix[rows], dtype)
        if dtype == np.float32:
            dots_and_squares(block, query, dots[rows], squares[rows])
        else:
            dots[rows] = np.einsum("ij,j->i", block, query)
            squares[rows] = np.einsum("ij,ij->i", block, block)
    return _divide(dots, np.sqrt(squares))


def batched_cosines(matrix: np.ndarray, unit_queries: np.ndarray) -> Iterator[np.ndarray]:
    """Yield `cosines` for each query, to within rounding, from a few matrix products."""
    dtype = working_type(matrix)
    scales = np.zeros(len(matrix), dtype)
    for rows in row_slices(matrix):
        block = np.asarray(matrix[rows], dtype)
        scales[rows] = _divide(np.ones(1, dtype), np.sqrt(np.einsum("ij,ij->i", block, block)))
    step = max(_BATCH_SCORES // max(len(matrix), 1), 16)
    for start in range(0, len(unit_queries), step):
        queries = np.asarray(unit_queries[start : start + step], dtype)
        scores = np.empty((len(queries), len(matrix)), dtype)
        for rows in row_slices(matrix):
            np.matmul(queries, np.asarray(matrix[rows], dtype).T, out=scores[:, rows])
        scores *= scales
        scores[:, scales == 0] = 0
        yield from scores


def cosmul(positive: Sequence[np.ndarray], negative: Sequence[np.ndarray]) -> np.ndarray:
    """Combine cosines by 3CosMul (Levy and Goldberg 2014, equation 4)."""
    above, below = (np.prod([(1 + c) / 2 for c in side], axis=0) for side in (positive, negative))
    return np.asarray(above / (below + 1e-6), positive[0].dtype)


def best(scores: np.ndarray, count: int, excluded: Collection[int]) -> Hits:
    """Return the highest rows and their scores; of equal ones, the earlier comes first."""
    rows = _contenders(scores, count + len(excluded), 0)
    return _rank(rows, scores[rows], count, excluded)


def nearest_to_each(
    matrix: np.ndarray, unit_queries: np.ndarray, count: int, excluded: Sequence[Collection[int]]
) -> Iterator[Hits]:
    """Yield exactly ``best(cosines(matrix, query), ...)`` for each query, but sooner."""
    estimates = batched_cosines(matrix, unit_queries)
    for query, estimate, skipped in zip(unit_queries, estimates, excluded, strict=True):
        rows = _contenders(estimate, count + len(skipped), _ROUNDING)
        yield _rank(rows, cosines(matrix[rows], query), count, skipped)


def _contenders(scores: np.ndarray, count: int, slack: float) -> np.ndarray:
    if count >= len(scores):
        return np.arange(len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count] - slack)


def _rank(rows: np.ndarray, scores: np.ndarray, count: int, excluded: Collection[int]) -> Hits:
    order = np.argsort(-scores, kind="stable")[: count + len(excluded)]
    order = order[[row not in excluded for row in rows[order].tolist()]][:count]
    return rows[order].tolist(), scores[order].tolist()


def _divide(values: np.ndarray, norms: np.ndarray) -> np.ndarray:
    result = np.zeros(np.broadcast_shapes(values.shape, norms.shape), values.dtype)
    return np.divide(values, norms, out=result, where=(norms > 0) & (norms < np.inf))
