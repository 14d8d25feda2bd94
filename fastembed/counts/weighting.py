"""Positive pointwise mutual information."""

from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.counts.cooccurrences import Cooccurrences
from fastembed.counts.sparse import SparseVectors, cell_name, each_block, row_sums


def ppmi(counts: Any, smoothing: float = 0.75, shift: float = 1) -> SparseVectors:
    """Weigh counts by positive pointwise mutual information: how far they exceed chance.

    A cell becomes max(0, ln(p(word, context) / (p(word) p(context))) - ln(shift)).

    Parameters
    ----------
    counts : Cooccurrences, SparseVectors or matrix
        Words by contexts. It is left unchanged.
    smoothing : float, default 0.75
        p(context) follows its count to this power. Below 1, rare contexts weigh less.
    shift : float, default 1
        Above 1, weak pairs are dropped, as by that many negative samples. Keep 1 before `svd`.

    Returns
    -------
    SparseVectors
        The weights, with the same keys and contexts.

    Examples
    --------
    >>> ppmi([[3, 1], [1, 3]]).matrix.toarray().round(3).tolist()
    [[0.405, 0.0], [0.0, 0.405]]
    """
    check_settings(smoothing, shift)
    vectors = as_vectors(counts, copy=True)
    matrix = vectors.matrix
    for at in np.flatnonzero(matrix.data < 0)[:1]:
        raise ValueError(f"the counts have {cell_name(matrix, at)}; a count must not be negative")
    matrix.eliminate_zeros()
    if not matrix.nnz:
        raise ValueError("the matrix is empty: it has no count above 0 to weigh")
    contexts = np.zeros(matrix.shape[1])
    for start in range(0, matrix.nnz, step := max(2**20, len(contexts))):
        cells = slice(start, start + step)
        contexts += np.bincount(matrix.indices[cells], matrix.data[cells], len(contexts))
    chances = np.where(contexts > 0, (contexts / contexts.max()) ** smoothing, 0)
    chances *= shift / chances.sum()

    def weigh(rows: slice, cells: slice) -> None:
        offsets = matrix.indptr[rows.start : rows.stop + 1]
        words = np.repeat(row_sums(matrix.data[cells], offsets), np.diff(offsets))
        ratios = matrix.data[cells] / (words * chances[matrix.indices[cells]])
        matrix.data[cells] = np.log(np.maximum(ratios, 1))

    each_block(weigh, matrix)
    matrix.eliminate_zeros()
    return vectors


def check_settings(smoothing: Any, shift: Any) -> None:
    checks.number("smoothing", smoothing, 0, 1)
    if checks.number("shift", shift) <= 0:
        raise ValueError(f"shift must be above 0, not {shift}; 1 shifts nothing")


def as_vectors(counts: Any, copy: bool) -> SparseVectors:
    if isinstance(counts, Cooccurrences):
        vectors = SparseVectors(counts.to_sparse(), counts.index_to_key, counts.index_to_key)
        vectors._word_counts = counts.word_counts
        return vectors
    if isinstance(counts, SparseVectors):
        vectors = SparseVectors(counts.matrix, counts.index_to_key, counts.contexts)
        vectors._word_counts = counts._word_counts
    else:
        vectors = SparseVectors(counts)
    vectors.matrix = vectors.matrix.copy() if copy else vectors.matrix
    return vectors
