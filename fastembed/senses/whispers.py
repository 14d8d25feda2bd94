"""Clustering a graph without choosing the number of clusters."""

from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.senses._whispers import whisper


def chinese_whispers(graph: Any, rounds: int = 20, seed: int = 0) -> np.ndarray:
    """Cluster a graph's nodes, each of which keeps taking its neighbours' strongest label.

    Parameters
    ----------
    graph : array or sparse matrix of shape (nodes, nodes)
        The edges' weights, none negative. An edge counts both ways, with the greater of its two
        weights. Self-loops are ignored.
    rounds : int, default 20
        The most passes over the nodes. It stops sooner once no label changes.
    seed : int, default 0
        Seeds the order of the nodes.

    Returns
    -------
    ndarray of shape (nodes,)
        Each node's cluster, numbered from 0 by falling size.

    Examples
    --------
    >>> chinese_whispers([[0, 0, 0], [0, 0, 1], [0, 0, 0]]).tolist()
    [1, 0, 0]
    """
    from scipy import sparse

    rounds, seed = checks.integer("rounds", rounds, 1), checks.integer("seed", seed, 0)
    matrix = sparse.csr_array(graph if sparse.issparse(graph) else np.asarray(graph), dtype="f4")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"the graph must be a square matrix, not of shape {matrix.shape}")
    matrix.check_format()
    if not ((matrix.data >= 0) & (matrix.data < np.inf)).all():
        raise ValueError("the graph's weights must be finite and not negative; remove the others")
    upper = sparse.triu(matrix.maximum(matrix.T), 1)
    (matrix := sparse.csr_array(upper + upper.T)).eliminate_zeros()
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    labels, generator = np.arange(matrix.shape[0], dtype=np.int32), np.random.default_rng(seed)
    for _ in range(rounds if matrix.nnz else 0):
        if not whisper(*arrays, labels, int(generator.integers(2**63))):
            break
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[clusters]
