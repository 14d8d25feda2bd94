"""Scoring any document vectors: by triplets from topics, and by rated pairs of sentences."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed._base import checks
from fastembed.formats.tables import read_sentence_pairs

__all__ = ["make_triplets", "pair_correlation", "read_sentence_pairs", "triplet_accuracy"]

_BATCH = 4096


def make_triplets(labels: Iterable[Any], count: int = 10_000, seed: int = 0) -> np.ndarray:
    """Draw triplets of documents (A, B, C), in which A and B share a label and C has another.

    Parameters
    ----------
    labels : iterable
        Each document's label, such as its topic. Documents whose label is None are left out.
    count : int, default 10000
        How many to draw. The default gives accuracies to within about one point.
    seed : int, default 0
        The seed of the random numbers.

    Returns
    -------
    ndarray of shape (count, 3)
        The documents' numbers, for `triplet_accuracy`.
    """
    topics: dict[Any, int] = {None: -1}
    topic = np.array([topics.setdefault(label, len(topics) - 1) for label in labels], np.int64)
    order = np.argsort(topic, kind="stable")[np.count_nonzero(topic < 0) :]
    sizes = np.bincount(topic[order])
    if len(sizes) < 2 or sizes.max() < 2:
        raise ValueError("triplets need two labels, and two documents that share one; give more")
    random = np.random.default_rng(seed)
    anchors = np.flatnonzero(sizes[topic[order]] > 1)
    a = random.choice(anchors, checks.integer("count", count, 1, checks.MAX_INT32))
    size, start = sizes[topic[order[a]]], (np.cumsum(sizes) - sizes)[topic[order[a]]]
    b = start + (a - start + random.integers(1, size)) % size
    c = (start + random.integers(size, len(order))) % len(order)
    return order[np.column_stack([a, b, c])]


def triplet_accuracy(vectors: Any, triplets: ArrayLike) -> float:
    """Score document vectors by how often A's cosine is higher with B than with C.

    Parameters
    ----------
    vectors : array or sparse matrix
        A row for each document.
    triplets : array of shape (n, 3)
        Rows of document numbers, as from `make_triplets`.

    Returns
    -------
    float
        The share of the triplets that are right, where chance gives 0.5. A tie counts as half.
    """
    vectors, rows = _matrix(vectors), np.asarray(triplets)
    if rows.ndim != 2 or rows.shape[1] != 3 or rows.dtype.kind not in "iu" or not len(rows):
        raise ValueError("triplets must be rows of three document numbers; see make_triplets")
    if not 0 <= rows.min() <= rows.max() < vectors.shape[0]:
        raise ValueError(
            f"a triplet is outside the {vectors.shape[0]:,} vectors; give one for each label"
        )
    margins = []
    for start in range(0, len(rows), _BATCH):
        a, b, c = (vectors[column] for column in rows[start : start + _BATCH].T)
        margins.append(_cosines(a, b) - _cosines(a, c))
    return float(np.sign(np.concatenate(margins)).mean() + 1) / 2


def pair_correlation(first: Any, second: Any, ratings: ArrayLike) -> tuple[float, float]:
    """Score text vectors by how well their cosines follow people's ratings of pairs.

    Parameters
    ----------
    first, second : array or sparse matrix
        Row i of each is one text of pair i.
    ratings : array
        How similar each pair was rated, as from `read_sentence_pairs`.

    Returns
    -------
    (float, float)
        Pearson's and Spearman's correlation.
    """
    from scipy.stats import pearsonr, spearmanr

    first, second, scores = _matrix(first), _matrix(second), np.asarray(ratings, float)
    if (
        first.shape != second.shape
        or scores.shape != first.shape[:1]
        or not np.isfinite(scores).all()
    ):
        raise ValueError(
            f"the vectors have shapes {first.shape} and {second.shape}, and the ratings "
            f"{scores.shape}; give two rows and one finite rating for each pair"
        )
    cosines = _cosines(first, second)
    if min(len(np.unique(cosines)), len(np.unique(scores))) < 2:
        raise ValueError("the cosines or the ratings are all equal; check that the words are known")
    return float(pearsonr(cosines, scores)[0]), float(spearmanr(cosines, scores)[0])


def _matrix(vectors: Any) -> Any:
    from scipy import sparse

    matrix = sparse.csr_array(vectors) if sparse.issparse(vectors) else np.asarray(vectors)
    if matrix.ndim != 2:
        raise ValueError(
            "the vectors must be a matrix with a row for each text, such as dv.vectors"
        )
    return matrix


def _cosines(first: Any, second: Any) -> np.ndarray:
    first, second = first.astype(float), second.astype(float)
    dots, *squares = (
        (a * b).sum(axis=1) for a, b in ((first, second), (first, first), (second, second))
    )
    if not np.isfinite(norms := np.sqrt(squares[0] * squares[1])).all():
        raise ValueError("a vector holds a NaN or an infinity; correct or remove it")
    return np.divide(dots, norms, out=np.zeros(len(dots)), where=norms > 0)
