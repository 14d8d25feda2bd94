"""Dense vectors from sparse ones, by truncated singular value decomposition."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import spans_of
from fastembed._base.threads import thread_count
from fastembed.counts.weighting import as_vectors
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.search import unit

_BLOCK_CELLS = 2**21
_TOLERANCE = 1e-3  # SciPy squares it


def svd(
    vectors: Any,
    vector_size: int = 100,
    power: float = 0.5,
    *,
    normalize: bool = True,
    seed: int = 1,
    workers: int = -1,
) -> KeyedVectors:
    """Reduce sparse vectors to dense ones: the rows of U S**power, for the largest values S.

    Parameters
    ----------
    vectors : SparseVectors or matrix
        Such as `ppmi` returns. A plain matrix has its rows' numbers as keys.
    vector_size : int, default 100
        The length of each vector, at most the number of rows and of columns.
    power : float, default 0.5
        1 keeps dot products best, but 0.5 gives better word vectors (Levy et al. 2015).
    normalize : bool, default True
        Scale each row to unit length.
    seed, workers : int, default 1 and -1
        The seed of the solver's random start, and its threads. -1 uses all cores.

    Returns
    -------
    KeyedVectors
        A dense vector for each key.

    Examples
    --------
    >>> svd([[3, 0], [0, 2]], 1, power=1, normalize=False).vectors.tolist()
    [[3.0], [0.0]]
    """
    check_settings(vector_size, power, seed)
    normalize = checks.flag("normalize", normalize)
    vectors = as_vectors(vectors, copy=False)
    left, values, _ = decompose(vectors.matrix, int(vector_size), int(seed), workers)
    rows = np.asarray(left * powers(values, power), np.float32)
    counts = {} if vectors._word_counts is None else {"count": np.array(vectors._word_counts)}
    return named_rows(vectors.index_to_key, unit(rows) if normalize else rows, **counts)


def check_settings(vector_size: Any, power: Any, seed: Any) -> None:
    checks.integer("vector_size", vector_size, 1, checks.MAX_VECTOR_SIZE)
    checks.number("power", power, 0, 2)
    checks.integer("seed", seed, 0)


def named_rows(keys: list[Any], rows: np.ndarray, **attributes: np.ndarray) -> KeyedVectors:
    vectors = KeyedVectors(rows.shape[1])
    vectors._replace_all(list(keys), np.ascontiguousarray(rows, np.float32), **attributes)
    return vectors


def powers(values: np.ndarray, power: float) -> np.ndarray:
    """Beyond a matrix's rank the directions are arbitrary, so they get no weight."""
    is_real = values > 1e-5 * values[0]
    return np.where(is_real, values, 1) ** power * is_real


def decompose(
    matrix: Any, rank: int, seed: int, workers: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return U, S and V of a CSR matrix, from the largest value down, with fixed signs."""
    from scipy.sparse.linalg import svds

    threads = thread_count(checks.workers("workers", workers))
    if not (scale := float(max(matrix.data.max(initial=0), -matrix.data.min(initial=0)))):
        raise ValueError("the matrix is empty: every cell is 0; give more text, or lower shift")
    if rank > (most := min(matrix.shape)):
        raise ValueError(
            f"vector_size is {rank:,}, but a matrix of {matrix.shape[0]:,} by {matrix.shape[1]:,} "
            f"has a rank of at most {most:,}; lower it"
        )
    if 2 * rank >= most:  # the result is then about as large as the dense matrix
        left, values, right = np.linalg.svd(matrix.toarray() / scale, full_matrices=False)
    else:
        start = np.random.default_rng(seed).normal(size=most).astype(matrix.dtype)
        with ThreadPoolExecutor(threads, thread_name_prefix="fastembed") as pool:
            left, values, right = svds(
                _operator(matrix, scale, pool), rank, tol=_TOLERANCE, v0=start
            )
    order = np.argsort(-values, kind="stable")[:rank]
    left, right = left[:, order], right[order].T
    signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(rank)])
    # Rounding would give an empty row a direction, which unit length would then magnify.
    left[np.diff(matrix.indptr) == 0] = 0
    return left * signs + 0.0, scale * values[order].astype(float), right * signs


def _operator(matrix: Any, scale: float, pool: ThreadPoolExecutor) -> Any:
    """SciPy multiplies on one thread, so give each thread blocks of rows."""
    from scipy.sparse.linalg import LinearOperator

    size = max(_BLOCK_CELLS, 16 * matrix.shape[1])  # each block's transpose gives a whole vector
    spans = [slice(*span) for span in spans_of(matrix.indptr, size)]
    blocks = [(rows, matrix[rows]) for rows in spans]
    for _, block in blocks:
        block.data /= scale

    def times(x: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(x, matrix.dtype)
        return np.concatenate(list(pool.map(lambda each: each[1] @ x, blocks)))

    def transpose_times(x: np.ndarray) -> Any:
        x = np.ascontiguousarray(x, matrix.dtype)
        return sum(pool.map(lambda each: each[1].T @ x[each[0]], blocks))

    return LinearOperator(
        matrix.shape, times, transpose_times, times, matrix.dtype, transpose_times
    )
