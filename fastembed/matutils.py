"""The helpers of `gensim.matutils` that programs use on embeddings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed import _checks

__all__ = ["argsort", "unitvec"]

_ORDERS = {"l2": 2, "l1": 1, "unique": 0}


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Scale an array, a SciPy sparse vector or a list of (id, weight) pairs to a length of 1.

    `norm` is "l2", "l1", or "unique" for the number of values that are not 0. With `return_norm`
    the old length comes too. A vector of zeros comes back as it is, with a length of 1.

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
    """Return the positions of the `topn` smallest values in order, or with `reverse` the largest.

    >>> argsort([0.1, 0.9, 0.5], 2, reverse=True).tolist()
    [1, 2]
    """
    values = np.asarray(x, float) * (-1 if reverse else 1)
    count = len(values) if topn is None else max(_checks.integer("topn", topn), 0)
    if count >= len(values):
        return np.argsort(values)
    first = np.argpartition(values, count)[:count]
    return first[np.argsort(values[first])]
