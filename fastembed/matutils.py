"""The helpers of `gensim.matutils` that programs use on embeddings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed._base import checks

__all__ = ["argsort", "unitvec"]

_ORDERS = {"l2": 2, "l1": 1, "unique": 0}


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Return a vector scaled to a length of 1.

    A vector of zeros keeps its values, and its length is given as 1.

    Parameters
    ----------
    vec : ndarray, sparse matrix or list of (id, weight)
        The vector, which is not changed.
    norm : {"l2", "l1", "unique"}, default "l2"
        The length is Euclidean, the sum of absolute values, or the number of values that are not 0.
    return_norm : bool, default False
        Return a pair of the scaled vector and its old length.

    Examples
    --------
    >>> unitvec(np.array([3, 4])).tolist()
    [0.6, 0.8]
    """
    from scipy.sparse import issparse

    if norm not in _ORDERS:
        raise ValueError(f"norm must be one of {tuple(_ORDERS)}, not {norm!r}")
    if issparse(vec):
        vec = vec.tocsr()
        length = _length(vec.data, norm)
        scaled = vec / length
    elif isinstance(vec, np.ndarray):
        length = _length(vec, norm)
        scaled = vec / length
    else:
        pairs = list(vec)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise ValueError("a list must hold (id, weight) pairs; give numbers as a NumPy array")
        length = _length([weight for _, weight in pairs], norm)
        scaled = [(id, weight / length) for id, weight in pairs]
    return (scaled, length) if return_norm else scaled


def _length(values: ArrayLike, norm: str) -> float:
    return float(np.linalg.norm(np.asarray(values, float).ravel(), _ORDERS[norm])) or 1.0


def argsort(x: ArrayLike, topn: int | None = None, reverse: bool = False) -> np.ndarray:
    """Return the positions of the smallest or the largest values, in order.

    Parameters
    ----------
    x : array-like
        The values, in one dimension.
    topn : int, optional
        The number of positions to return. By default, all of them.
    reverse : bool, default False
        Start from the largest value instead of the smallest.

    Examples
    --------
    >>> argsort([0.1, 0.9, 0.5], 2, reverse=True).tolist()
    [1, 2]
    """
    values = np.asarray(x, float) * (-1 if reverse else 1)
    count = len(values) if topn is None else max(checks.integer("topn", topn), 0)
    if count >= len(values):
        return np.argsort(values)
    first = np.argpartition(values, count)[:count]
    return first[np.argsort(values[first])]
