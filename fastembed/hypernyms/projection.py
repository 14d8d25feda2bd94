"""Learning the maps that take a word's vector to its hypernym's (Fu et al. 2014)."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.formats.fields import Array, Field, Part
from fastembed.formats.links import as_links
from fastembed.formats.saveable import Saveable
from fastembed.vectors import search
from fastembed.vectors.coverage import COVERAGE_FIELD, known_rows, known_tuples, row_of, vectors_of
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

# These were chosen on WordNet's nouns, with words that the benchmark does not ask for.
_GATE_SHARPNESS = 15  # a cluster weighs exp(this * the word's cosine with its centre)
_VOTE_SHARPNESS = 20  # and a training word's vote, likewise
_CLUSTER_PULL = 20  # times `ridge`, toward the matrix of all pairs


class Projection(Saveable):
    """Predicts what a word is a kind of from its vector, having learnt from example pairs.

    A matrix takes the word's vector near to its hypernym's (Fu et al. 2014). A candidate's score is
    its cosine with that projection, plus the votes of similar training words.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    pairs : iterable of tuples, or path
        (hyponym, hypernym) rows: the narrower word, and then the broader. It takes some thousands.
    clusters : int, default 1
        Group the training words by their vectors, and learn a matrix for each group. A word is
        projected by those of the nearest groups. With ``votes=0``, try one for every 150
        pairs. With votes they gain little.
    negative : float, default 0.0
        The weight of a penalty for a word that, projected twice, is still like itself (Ustalov et
        al. 2017). They use 0.1. It is slow with many clusters.
    synonyms : iterable of tuples, or path, optional
        (word, synonym) rows. The penalty is then for being like a synonym.
    ridge : float, default 0.1
        Pulls the matrix toward the identity, and each cluster's toward that matrix. Raise it to 1
        for few pairs.
    seed : int, default 1
        The seed of the clusters' random start.
    votes : float, default 1.0
        The weight of the hypernyms that similar training words have. With 0, scores are plain
        cosines, and words that were no hypernym in training have an equal chance.

    Attributes
    ----------
    centre, matrices : ndarray
        The mean unit vector, and the matrices, of shape (clusters, size, size). They act on unit
        vectors from which the centre was taken, at unit length again.
    coverage : Coverage
        How many of the pairs had vectors.

    Examples
    --------
    >>> wv = KeyedVectors(3)
    >>> wv.add_vectors(["cat", "dog", "cow"], [[9, 1, 0], [9, 0, 1], [9, 1, 1]])
    >>> wv.add_vectors(["animal", "tree"], [[1, 9, 0], [0, 0, 9]])
    >>> Projection(wv, [("cat", "animal"), ("dog", "animal")]).predict("cow")[0][0]
    'animal'
    """

    _file_kind = "Projection"
    _saved_fields = (
        *(Part("wv", kind=KeyedVectors), Array("centre"), Array("matrices"), COVERAGE_FIELD),
        Array("_gates", "gates", ndim=2, default=None),
        Array("_pairs", "pairs", ndim=2, default=None),
        Field("_vote_weight", "vote_weight", loaded_as=float, default=0),
    )

    def __init__(
        self,
        wv: Any,
        pairs: Any,
        clusters: int = 1,
        negative: float = 0.0,
        synonyms: Any = None,
        ridge: float = 0.1,
        seed: int = 1,
        *,
        votes: float = 1.0,
    ) -> None:
        self.wv, clusters = vectors_of(wv), checks.integer("clusters", clusters, 1)
        negative, ridge = checks.number("negative", negative, 0), checks.number("ridge", ridge, 0)
        votes = checks.number("votes", votes, 0, 1000)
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
        groups = _k_means(x, clusters, checks.integer("seed", seed, 0))
        members = [groups == group for group in np.unique(groups)]

        def fit(chosen: Any, toward: np.ndarray, pull: float) -> np.ndarray:
            words, others = self._points(alike[np.isin(alike[:, 0], rows[chosen, 0])])
            return _fit(x[chosen], y[chosen], words, others, negative, pull, toward)

        matrices = [shared := fit(slice(None), np.eye(x.shape[1]), ridge * len(x) / x.shape[1])]
        if len(members) > 1:  # a cluster alone has too few pairs for a whole matrix
            matrices = [fit(chosen, shared, ridge * _CLUSTER_PULL) for chosen in members]
        self.matrices = np.array(matrices, np.float32)
        self._gates = search.unit(np.array([x[chosen].mean(axis=0) for chosen in members]))
        # Votes name only known hypernyms, so they count as far as hypernyms recur at all.
        recurring = float(np.mean(np.bincount(rows[:, 1])[rows[:, 1]] > 1))
        self._pairs, self._vote_weight = rows, votes * recurring

    def predict(self, word: Any, topn: int = 10, restrict_vocab: int | None = None) -> Neighbours:
        """Find a word's likeliest hypernyms.

        Parameters
        ----------
        word : key
            A word that has a vector. It need not be in the training pairs.
        topn : int, default 10
            How many hypernyms to return.
        restrict_vocab : int, optional
            Choose only among this many of the commonest words.

        Returns
        -------
        list of (key, float)
            Hypernyms with their scores, the highest first.
        """
        if row_of(self.wv, word) is None:
            raise KeyError(f"{word!r} is not in the vocabulary")
        return self.predict_batch([word], topn, restrict_vocab)[word]

    def predict_batch(
        self, words: Iterable[Any], topn: int = 10, restrict_vocab: int | None = None
    ) -> dict[Any, Neighbours]:
        """Find the likeliest hypernyms of many words, faster than one by one.

        Parameters
        ----------
        words : iterable of keys
            The words. Those without a vector are left out.
        topn : int, default 10
            How many hypernyms to return.
        restrict_vocab : int, optional
            Choose only among this many of the commonest words.

        Returns
        -------
        dict
            The result of `predict` for each word.
        """
        words, topn = list(words), checks.integer("topn", topn, 1)
        own = known_rows(self.wv, words, "words")[0].tolist()
        known = [word for word in dict.fromkeys(words) if row_of(self.wv, word) is not None]
        candidates = search.unit(self.wv._searched_rows(0, None, restrict_vocab)[1]) - self.centre
        cosines = search.batched_cosines(candidates, self._projected(own))
        predictions = {}
        for word, row, scores, votes in zip(known, own, cosines, self._votes(own), strict=True):
            hits = zip(*search.best(scores + votes[: len(scores)], topn, [row]), strict=True)
            predictions[word] = [(self.wv._key_at(hit), score) for hit, score in hits]
        return predictions

    def score(self, pairs: Any) -> np.ndarray:
        """Score each pair as `predict` would.

        Parameters
        ----------
        pairs : iterable of tuples, or path
            (hyponym, hypernym) rows: the narrower word, and then the broader.

        Returns
        -------
        ndarray
            A score for each pair. One with an unknown word gets -1, the lowest.
        """
        links = as_links(pairs, "hyponym hypernym")
        found = [(row_of(self.wv, x), row_of(self.wv, y)) for x, y, _ in links]
        is_known, scores = [None not in rows for rows in found], np.full(len(found), -1.0)
        rows = np.array([rows for rows in found if None not in rows], np.intp).reshape(-1, 2)
        projected, targets = self._projected(rows[:, 0]), self._points(rows[:, 1:])[0]
        votes = [each[y] for each, y in zip(self._votes(rows[:, 0]), rows[:, 1], strict=True)]
        scores[is_known] = np.einsum("ij,ij->i", projected, targets) + votes
        return scores

    def _points(self, rows: np.ndarray) -> np.ndarray:
        return search.unit(search.unit(self.wv.vectors[rows.T].astype(float)) - self.centre)

    def _projected(self, rows: Any) -> np.ndarray:
        """Blend the matrices by the word alone, since a new word's offset is not known."""
        points = self._points(np.asarray(rows, np.intp))
        weights = np.exp(_GATE_SHARPNESS * self._gates @ points.T)[:, :, None]
        parts = (w * (points @ matrix) for w, matrix in zip(weights, self.matrices, strict=True))
        return search.unit(sum(parts, np.zeros_like(points)))

    def _votes(self, rows: Any) -> Iterator[np.ndarray]:
        """Yield, for each word, what every key gains as a hypernym of similar training words."""
        if not self._vote_weight:
            yield from repeat(np.zeros(len(self.wv)), len(rows))
            return
        voters, voter_of = np.unique(self._pairs[:, 0], return_inverse=True)
        asked = self._points(np.asarray(rows, np.intp))
        for cosines in search.batched_cosines(self._points(voters), asked):
            weights = np.exp(_VOTE_SHARPNESS * cosines)
            shares = np.bincount(self._pairs[:, 1], weights[voter_of] / weights.sum(), len(self.wv))
            yield self._vote_weight * np.sqrt(shares)

    def _finish_loading(self) -> None:
        size, clusters = self.wv.vector_size, len(self.matrices)
        if self._gates is None:  # the matrices then count alike
            self._gates = np.zeros((clusters, size))
        shapes = self.matrices.shape, self._gates.shape, self.centre.shape
        if shapes != ((clusters, size, size), (clusters, size), (size,)) or not clusters:
            raise ValueError("its matrices do not fit its vectors")
        if self._vote_weight and not (
            (pairs := self._pairs) is not None
            and (pairs.dtype.kind, pairs.shape[1]) == ("i", 2)
            and 0 <= pairs.min() <= pairs.max() < len(self.wv)
        ):
            raise ValueError("its pairs do not fit its vectors")


def _k_means(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    from scipy.cluster.vq import kmeans2

    starts = np.random.default_rng(seed).choice(points, clusters, replace=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an empty cluster simply gets no matrix
        return np.asarray(kmeans2(points, starts, 20 if clusters > 1 else 1, minit="matrix")[1])


def objective(
    flat: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    words: np.ndarray,
    alike: np.ndarray,
    negative: float,
    ridge: float,
    toward: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Return |xP - y|^2 + ridge |P - toward|^2 + negative |words PP . alike|^2, and gradient."""
    matrix = flat.reshape(x.shape[1], -1)
    errors, once, back = x @ matrix - y, words @ matrix, alike @ matrix.T
    likeness = np.einsum("ij,ij->i", once, back)[:, None]
    change = matrix - toward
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
    toward: np.ndarray,
) -> np.ndarray:
    from scipy.optimize import minimize

    pull = ridge * np.eye(x.shape[1])
    matrix = np.linalg.lstsq(x.T @ x + pull, x.T @ y + ridge * toward, None)[0]
    if not negative:
        return np.asarray(matrix)
    data = x, y, words, alike, negative, ridge, toward
    found = minimize(
        objective, matrix.reshape(-1), data, "L-BFGS-B", True, options={"maxiter": 100}
    )
    return np.asarray(found.x.reshape(matrix.shape))
