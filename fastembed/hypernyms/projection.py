"""Learning the maps that take a word's vector to its hypernym's (Fu et al. 2014)."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastembed import _checks
from fastembed.formats.fields import Array, Part
from fastembed.formats.links import as_links
from fastembed.formats.saveable import Saveable
from fastembed.vectors import search
from fastembed.vectors.coverage import COVERAGE_FIELD, known_rows, known_tuples, row_of, vectors_of
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours


class Projection(Saveable):
    """Predicts hypernyms from word vectors, also for words that no training pair holds.

    Parameters
    ----------
    wv
        `KeyedVectors`, or a model that has them.
    pairs
        (hyponym, hypernym) rows, in a list or a file.
    clusters
        Group the pairs by their offsets, and learn a matrix for each group.
    negative, synonyms
        The weight of a penalty for a word that, projected twice, is still like itself, or like its
        synonym if you give such rows (Ustalov et al. 2017). They use 0.1.
    ridge
        Pulls the matrices toward the identity, since a hypernym is near its word. At 1, that weighs
        as much as the pairs do.

    Attributes
    ----------
    centre, matrices
        The mean unit vector, and (clusters, size, size). With the centre taken from a unit vector,
        and unit length restored, x projects to ``x @ matrices[i]``.
    coverage
        Of the pairs.
    """

    file_kind = "Projection"
    saved_fields = Part("wv", kind=KeyedVectors), Array("centre"), Array("matrices"), COVERAGE_FIELD

    def __init__(
        self,
        wv: Any,
        pairs: Any,
        clusters: int = 1,
        negative: float = 0.0,
        synonyms: Any = None,
        ridge: float = 0.1,
        seed: int = 1,
    ) -> None:
        self.wv, clusters = vectors_of(wv), _checks.integer("clusters", clusters, 1)
        negative, ridge = _checks.number("negative", negative, 0), _checks.number("ridge", ridge, 0)
        if synonyms is not None and not negative:
            raise ValueError("synonyms serve only the penalty; give negative=0.1 too")
        links = as_links(pairs, "hyponym hypernym")
        rows, self.coverage = known_tuples([self.wv] * 2, links, "training pairs", max(clusters, 2))
        alike = rows[:, [0, 0]]
        if synonyms is not None:
            alike = known_tuples([self.wv] * 2, as_links(synonyms, "word synonym"), "synonyms")[0]
            alike = np.vstack([alike, alike[:, ::-1]])
        self.centre = search.unit(self.wv.vectors).mean(axis=0)
        x, y = self._points(rows)
        groups = _k_means(y - x, clusters, _checks.integer("seed", seed, 0))
        matrices = []
        for chosen in (groups == group for group in np.unique(groups)):
            words, others = self._points(alike[np.isin(alike[:, 0], rows[chosen, 0])])
            pull = ridge * chosen.sum() / x.shape[1]
            matrices.append(_fit(x[chosen], y[chosen], words, others, negative, pull))
        self.matrices = np.array(matrices, np.float32)

    def predict(self, word: Any, topn: int = 10, restrict_vocab: int | None = None) -> Neighbours:
        """Return the words nearest to any of a word's projections, with that cosine."""
        if row_of(self.wv, word) is None:
            raise KeyError(f"{word!r} is not in the vocabulary")
        return self.predict_batch([word], topn, restrict_vocab)[word]

    def predict_batch(
        self, words: Iterable[Any], topn: int = 10, restrict_vocab: int | None = None
    ) -> dict[Any, Neighbours]:
        """Return `predict` for each of the words that has a vector."""
        words, topn = list(words), _checks.integer("topn", topn, 1)
        own = known_rows(self.wv, words, "words")[0].tolist()
        known = [word for word in dict.fromkeys(words) if row_of(self.wv, word) is not None]
        candidates = search.unit(self.wv.searched_rows(0, None, restrict_vocab)[1]) - self.centre
        found = [
            search.top_rows_of_all(candidates, each, topn + 1) for each in self._projected(own)
        ]
        scores, rows = (np.hstack(part) for part in zip(*found, strict=True))
        predictions = {}
        for word, itself, cosines, hits in zip(known, own, scores, rows, strict=True):
            best: dict[Any, float] = {}
            for at in np.argsort(-cosines, kind="stable"):
                if hits[at] != itself:
                    best.setdefault(self.wv.key_at(hits[at]), float(cosines[at]))
            predictions[word] = list(best.items())[:topn]
        return predictions

    def score(self, pairs: Any) -> np.ndarray:
        """Return each hypernym's best cosine with its word's projections, or -1 if unknown."""
        links = as_links(pairs, "hyponym hypernym")
        found = [(row_of(self.wv, x), row_of(self.wv, y)) for x, y, _ in links]
        is_known, scores = [None not in rows for rows in found], np.full(len(found), -1.0)
        rows = np.array([rows for rows in found if None not in rows], np.intp).reshape(-1, 2)
        projected, targets = self._projected(rows[:, 0]), self._points(rows[:, 1:])[0]
        scores[is_known] = np.einsum("kij,ij->ki", projected, targets).max(axis=0)
        return scores

    def _points(self, rows: np.ndarray) -> np.ndarray:
        return search.unit(search.unit(self.wv.vectors[rows.T].astype(float)) - self.centre)

    def _projected(self, rows: Any) -> np.ndarray:
        return search.unit(self._points(np.asarray(rows)) @ self.matrices)

    def _finish_loading(self) -> None:
        shapes = self.matrices.shape[1:] + self.centre.shape
        if shapes != (self.wv.vector_size,) * 3 or not len(self.matrices):
            raise ValueError("its matrices do not fit its vectors")


def _k_means(offsets: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    from scipy.cluster.vq import kmeans2

    starts = np.random.default_rng(seed).choice(offsets, clusters, replace=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an empty cluster simply gets no matrix
        return np.asarray(kmeans2(offsets, starts, 20 if clusters > 1 else 1, minit="matrix")[1])


def objective(
    flat: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    words: np.ndarray,
    alike: np.ndarray,
    negative: float,
    ridge: float,
) -> tuple[float, np.ndarray]:
    """Return the sum of |xP - y|^2 + ridge |P - I|^2 + negative (word PP . z)^2, and gradient."""
    matrix = flat.reshape(x.shape[1], -1)
    errors, once, back = x @ matrix - y, words @ matrix, alike @ matrix.T
    likeness = np.einsum("ij,ij->i", once, back)[:, None]
    change = matrix - np.eye(len(matrix))
    loss = (errors**2).sum() + ridge * (change**2).sum() + negative * (likeness**2).sum()
    push = (likeness * words).T @ back + (likeness * once).T @ alike
    return float(loss), 2 * (x.T @ errors + ridge * change + negative * push).reshape(-1)


def _fit(
    x: np.ndarray,
    y: np.ndarray,
    words: np.ndarray,
    alike: np.ndarray,
    negative: float,
    ridge: float,
) -> np.ndarray:
    from scipy.optimize import minimize

    pull = ridge * np.eye(x.shape[1])
    matrix = np.linalg.lstsq(x.T @ x + pull, x.T @ y + pull, None)[0]
    if not negative:
        return np.asarray(matrix)
    data = x, y, words, alike, negative, ridge
    found = minimize(
        objective, matrix.reshape(-1), data, "L-BFGS-B", True, options={"maxiter": 100}
    )
    return np.asarray(found.x.reshape(matrix.shape))
