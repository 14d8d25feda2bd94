"""Product quantisation (Jégou et al. 2011), in the form that fastText's files hold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed._base.threads import ordered_map
from fastembed.formats.fasttext import CENTROIDS, Matrix, Quantized
from fastembed.vectors._features import FeatureRows, nearest_centroids
from fastembed.vectors.search import unit

SAMPLE_ROWS = 256 * CENTROIDS
_ROUNDS = 25


def quantize(
    blocks: Iterable[np.ndarray], sample: np.ndarray, piece_width: int, norms: bool, threads: int
) -> Quantized:
    """Code blocks of rows by centroids that fit `sample`. With `norms`, lengths are coded apart."""
    pieces = [slice(start, start + piece_width) for start in range(0, sample.shape[1], piece_width)]

    def columns(rows: np.ndarray) -> list[np.ndarray]:
        lengths = [np.linalg.norm(rows, axis=1, keepdims=True)] if norms else []
        rows = unit(rows) if norms else rows
        return [rows[:, piece] for piece in pieces] + lengths

    def code(rows: np.ndarray) -> np.ndarray:
        return np.column_stack(list(map(nearest_centroids, columns(rows), centroids)))

    with ordered_map(_k_means, columns(sample), threads, 2 * threads) as results:
        centroids = list(results)
    with ordered_map(code, blocks, threads, 2 * threads) as results:
        codes = np.concatenate(list(results))
    flat = np.concatenate([each.ravel() for each in centroids[: len(pieces)]])
    matrix = Quantized(np.ascontiguousarray(codes[:, : len(pieces)]), flat, piece_width)
    if not norms:
        return matrix
    return replace(matrix, norm_codes=codes[:, -1].copy(), norms=centroids[-1].ravel())


def decoded(matrix: Matrix) -> np.ndarray:
    if not isinstance(matrix, Quantized):
        return matrix
    every_row = Ragged.singles(2 * np.arange(len(matrix), dtype=np.uint32))
    return FeatureRows(matrix, matrix, None, None).means(every_row)


def _k_means(points: np.ndarray) -> np.ndarray:
    random, points = np.random.default_rng(0), np.asfortranarray(points)
    centroids = np.ascontiguousarray(points[np.resize(random.permutation(len(points)), CENTROIDS)])
    for _ in range(_ROUNDS if len(points) > CENTROIDS else 0):
        codes = nearest_centroids(points, centroids).astype(np.intp)
        sizes = np.bincount(codes, minlength=CENTROIDS)
        for k, column in enumerate(points.T):
            centroids[:, k] = np.bincount(codes, column, CENTROIDS) / np.maximum(sizes, 1)
        centroids[sizes == 0] = random.choice(points, np.count_nonzero(sizes == 0))
    return centroids
