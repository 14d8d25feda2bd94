"""Cosine search. Norms are never cached, because users write to the rows."""

import math
import threading
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise, takewhile
from typing import Any

import numpy as np

from fastembed._base.arrays import aligned_empty, row_slices
from fastembed._base.threads import ordered_map, thread_count
from fastembed._native.simd import dots_and_squares
from fastembed.vectors._best import PANEL, keep_best
from fastembed.vectors._scan import scan
from fastembed.vectors.coarse import Bytes

_BATCH_SCORES = 2**24
_BATCH_QUERIES = 2048
_SLICES_PER_THREAD = 3  # fewer do not pay for starting it
_THREAD_BYTES = 2**23  # likewise
_LONGEST_SCAN = 2**28  # bytes between looks for Ctrl-C
_LARGEST_HEAP = 512  # for more hits, it is faster to partition all scores
_SAMPLE_STEP = 32
_SPARE_HITS = 4
_ROUNDING = 1e-4  # far more than a matrix product and a single query can differ by

Hits = tuple[list[int], list[float]]


def working_type(array: np.ndarray) -> type[np.floating]:
    return np.float64 if array.dtype == np.float64 else np.float32


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return a vector, or each row, at unit length. Zeros stay zeros."""
    vectors = np.asarray(vectors, working_type(vectors))
    if vectors.ndim == 1 and 0 < (square := np.einsum("i,i", vectors, vectors)) < math.inf:
        return np.asarray(vectors / math.sqrt(square))  # the same, in fewer calls
    return _divide(vectors, np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None])


def lengths(matrix: np.ndarray) -> np.ndarray:
    found = np.zeros(len(matrix), working_type(matrix))
    for rows in row_slices(matrix):
        block = np.asarray(matrix[rows], found.dtype)
        found[rows] = np.sqrt(np.einsum("ij,ij->i", block, block))
    return found


def cosines(matrix: np.ndarray, unit_query: np.ndarray) -> np.ndarray:
    """Return the cosine of each row with a query of unit length, reading the matrix once."""
    dtype = working_type(matrix)
    query = np.ascontiguousarray(unit_query, dtype)
    found, slices = np.empty(len(matrix), dtype), list(row_slices(matrix))
    threads = max(min(thread_count(-1), len(slices) // _SLICES_PER_THREAD), 1)

    def measure(first: int) -> None:
        for rows in slices[first::threads]:
            block = np.ascontiguousarray(matrix[rows], dtype)
            dots, squares = np.zeros((2, len(block)), dtype)
            if dtype == np.float32:
                dots_and_squares(block, query, dots, squares)
            else:
                dots = np.einsum("ij,j->i", block, query)
                squares = np.einsum("ij,ij->i", block, block)
            found[rows] = _divide(dots, np.sqrt(squares))

    if threads == 1:
        measure(0)
    else:
        with ordered_map(measure, range(threads), threads, threads) as results:
            list(results)
    return found


def batched_cosines(matrix: np.ndarray, unit_queries: np.ndarray) -> Iterator[np.ndarray]:
    """Yield `cosines` for each query, to within rounding, from a few matrix products."""
    dtype = working_type(matrix)
    scales = _divide(np.ones(1, dtype), lengths(matrix))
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


def can_scan(matrix: Any, count: int) -> bool:
    """Whether `nearest` takes this matrix, and so many hits, with the excluded ones."""
    is_plain = isinstance(matrix, np.ndarray) and matrix.dtype == np.float32 and matrix.size > 0
    return is_plain and matrix.flags.c_contiguous and count <= _LARGEST_HEAP


def nearest(
    matrix: np.ndarray,
    unit_query: np.ndarray,
    count: int,
    excluded: Collection[int],
    rows: range,
    copy: Bytes | None,
) -> Hits:
    """Return exactly what `best` finds among these rows' `cosines`, without keeping them all."""
    query, size = np.ascontiguousarray(unit_query, np.float32), count + len(excluded)
    needed = len(rows) * matrix.shape[1] * (1 if copy else 4)

    def search(span: tuple[int, int]) -> list[tuple[float, int]]:
        return scan(matrix, query, *span, size, copy)[0]

    if needed < 2 * _THREAD_BYTES:
        found = search((rows.start, rows.start + len(rows)))
    else:
        threads = min(thread_count(-1), needed // _THREAD_BYTES)
        parts = threads * -(-needed // (threads * _LONGEST_SCAN))
        cuts = (rows.start + len(rows) * part // parts for part in range(parts + 1))
        with ordered_map(search, pairwise(cuts), threads, parts) as results:
            found = list(chain.from_iterable(results))
    kept = [hit for hit in sorted(found) if hit[1] not in excluded][:count]
    return [row for _, row in kept], [-negated for negated, _ in kept]


def nearest_to_each(
    matrix: np.ndarray, unit_queries: np.ndarray, count: int, excluded: Sequence[Collection[int]]
) -> Iterator[Hits]:
    """Yield exactly ``best(cosines(matrix, query), ...)`` for each query, but sooner."""
    size = min(count + max(map(len, excluded), default=0) + _SPARE_HITS, len(matrix))
    for place, scores, candidates in top_rows(matrix, unit_queries, size):
        found = zip(unit_queries[place], scores, candidates, excluded[place], strict=True)
        for query, estimates, rows, skipped in found:
            rows = np.sort(rows[_contenders(estimates, count + len(skipped), _ROUNDING)])
            if len(rows) == size < len(matrix):  # so many tie that some may have been dropped
                yield best(cosines(matrix, query), count, skipped)
            else:
                yield _rank(rows, cosines(matrix[rows], query), count, skipped)


def top_rows(
    matrix: np.ndarray, queries: np.ndarray, count: int, chosen: np.ndarray | None = None
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield a slice of the unit queries, or of those `chosen`, with their best cosines and rows.

    The best come first; among near ties the order follows rounding.
    """
    count, total = min(count, len(matrix)), len(queries if chosen is None else chosen)
    step = max(min(_BATCH_QUERIES, _BATCH_SCORES // 4 // max(count, 1)), 1)
    for place in (slice(start, start + step) for start in range(0, total, step)):
        batch = queries[place if chosen is None else chosen[place]]
        scores, rows = _estimate_best(matrix, batch, count)
        order = np.argsort(-scores, axis=1)
        yield place, np.take_along_axis(scores, order, 1), np.take_along_axis(rows, order, 1)


def top_rows_of_all(
    matrix: np.ndarray, queries: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    scores = np.empty((len(queries), min(count, len(matrix))), np.float32)
    rows = np.empty(scores.shape, np.int64)
    for place, *found in top_rows(matrix, queries, count):
        scores[place], rows[place] = found
    return scores, rows


def _estimate_best(matrix: np.ndarray, queries: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    """Return each query's highest cosines, in no order, and their rows. Threads share queries."""
    heaps = np.full((len(queries), size), -np.inf, np.float32)
    rows, stop = np.zeros(heaps.shape, np.int64), threading.Event()
    count, threads, width = -(-len(queries) // PANEL), thread_count(-1), matrix.shape[1]
    padded = np.pad(queries, [(0, count * PANEL - len(queries)), (0, 0)])
    panels = aligned_empty((count, width, PANEL))
    panels[:] = padded.reshape(count, PANEL, width).transpose(0, 2, 1)
    step = -(-count // threads)

    def search(first: int) -> None:
        own = slice(first * PANEL, (first + step) * PANEL)
        for place in takewhile(lambda _: not stop.is_set(), row_slices(matrix)):
            found = _with_scales(matrix[place])
            keep_best(*found, place.start, panels[first : first + step], heaps[own], rows[own])

    with ordered_map(search, range(0, count, step), threads, threads, stop.set) as results:
        list(results)
    return heaps, rows


def _with_scales(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return finite float32 rows in the same directions, and what makes each a unit vector."""
    squares = np.ones(len(block), np.float32)
    if block.dtype == np.float32 and block.flags.c_contiguous:
        dots_and_squares(block, block[0], np.empty_like(squares), squares)
        if np.isfinite(squares).all():
            return block, _divide(np.ones(1, np.float32), np.sqrt(squares))
    return np.ascontiguousarray(unit(block), np.float32), np.ones_like(squares)


def _contenders(scores: np.ndarray, count: int, slack: float) -> np.ndarray:
    if count >= len(scores):
        return np.arange(len(scores))
    rows = None
    if len(scores) > _SAMPLE_STEP**2 * count:  # a sample's floor leaves few to partition
        rows = np.flatnonzero(
            scores >= np.partition(scores[::_SAMPLE_STEP], -count)[-count] - slack
        )
        scores = scores[rows]
    found = np.flatnonzero(scores >= np.partition(scores, -count)[-count] - slack)
    return found if rows is None else rows[found]


def _rank(rows: np.ndarray, scores: np.ndarray, count: int, excluded: Collection[int]) -> Hits:
    order = np.argsort(-scores, kind="stable")[: count + len(excluded)]
    order = order[[row not in excluded for row in rows[order].tolist()]][:count]
    return rows[order].tolist(), scores[order].tolist()


def _divide(values: np.ndarray, norms: np.ndarray) -> np.ndarray:
    result = np.zeros(np.broadcast_shapes(values.shape, norms.shape), values.dtype)
    return np.divide(values, norms, out=result, where=(norms > 0) & (norms < np.inf))
