"""Linear maps from one space of vectors to another, or within one."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed._base import checks
from fastembed._base.arrays import row_slices
from fastembed.formats.fields import Array, Field, Part
from fastembed.formats.links import as_links
from fastembed.formats.saveable import Saveable
from fastembed.vectors import search
from fastembed.vectors.coverage import COVERAGE_FIELD, known_tuples, row_of, vectors_of
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.loading import known_counts
from fastembed.vectors.queries import Neighbours

METHODS = ("orthogonal", "linear", "affine")
METRICS = ("cosine", "csls")
_BAND_WORDS, _MOST_BANDS = 50, 40
_CSLS_NEIGHBOURS = 10
_CSLS_WORDS = 100_000  # of the other space, among which a word's crowding is measured


def fit_map(source: ArrayLike, target: ArrayLike, method: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the W and b that bring ``source @ W + b`` nearest to `target`, row by row."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, not {method!r}")
    x, y = np.asarray(source, float), np.asarray(target, float)
    if not (x.ndim == y.ndim == 2 and len(x) == len(y) and np.isfinite(x.sum() + y.sum())):
        raise ValueError("a map needs two finite matrices with a row for each pair")
    if method == "affine":
        solution = np.linalg.lstsq(np.column_stack([x, np.ones(len(x))]), y, None)[0]
        return solution[:-1], solution[-1]
    if method == "linear":
        return np.linalg.lstsq(x, y, None)[0], np.zeros(y.shape[1])
    left, _, right = np.linalg.svd(x.T @ y, full_matrices=False)
    return left @ right, np.zeros(y.shape[1])


class Alignment(Saveable):
    """A linear map from one space of vectors to another, learned from pairs of words.

    Use it to translate between languages, or to bring two models into one space.

    Parameters
    ----------
    source : KeyedVectors or model
        The vectors to map from.
    target : KeyedVectors or model, optional
        The vectors to map to. With no target, the map stays within the source's space, and a word
        is never its own translation.
    pairs : list of (str, str) or path, optional
        Rows of a source word and a target word. By default, the words that both spaces have. A word
        is looked up as it is, then in lower case.
    method : {"orthogonal", "linear", "affine"}, default "orthogonal"
        "orthogonal" (Procrustes) only rotates and reflects, so it keeps distances. "linear" is any
        matrix, fitted by least squares, and "affine" adds an offset; they need more pairs.
    normalize : bool, default True
        Scale vectors to unit length first.

    Attributes
    ----------
    matrix, offset : ndarray
        A vector ``x`` maps to ``x @ matrix + offset``.
    coverage : Coverage
        The numbers of pairs that were `used` and `listed`, and the words that were `missing`.

    Examples
    --------
    >>> english, french = KeyedVectors(2), KeyedVectors(2)
    >>> english.add_vectors(["cat", "dog", "pet"], [[1, 0], [0, 1], [1, 1]])
    >>> french.add_vectors(["chat", "chien", "animal"], [[0, 1], [1, 0], [1, 1]])
    >>> alignment = Alignment(english, french, [("cat", "chat"), ("dog", "chien")])
    >>> alignment.translate("pet")["pet"][0][0]
    'animal'
    """

    _file_kind = "Alignment"
    _saved_fields = (
        *(Field("method"), Field("normalize", loaded_as=bool), Array("matrix"), Array("offset")),
        *(COVERAGE_FIELD, Part("source", kind=KeyedVectors)),
        Part("_other_space", "target", kind=KeyedVectors, default=None),
    )
    _own_attributes = frozenset({"target"})
    _crowding: tuple[np.ndarray, np.ndarray] | None = None  # a matrix, and the targets' under it

    def __init__(
        self,
        source: Any,
        target: Any = None,
        pairs: Any = None,
        method: str = "orthogonal",
        normalize: bool = True,
    ) -> None:
        self.source = vectors_of(source)
        self.target = self.source if target is None else vectors_of(target)
        self.method, self.normalize = method, checks.flag("normalize", normalize)
        if pairs is None and self.target is self.source:
            raise ValueError("a map within one space needs pairs, such as [('cat', 'cats'), ...]")
        links = self._shared() if pairs is None else as_links(pairs, "source target")
        rows, self.coverage = known_tuples((self.source, self.target), links, "seed pairs", 2)
        self._fit(*rows.T)

    def transform(self, vectors: ArrayLike) -> np.ndarray:
        """Return source vectors mapped into the target's space.

        Parameters
        ----------
        vectors : array-like
            One vector, or a matrix with one in each row. With `normalize` they are scaled first.
        """
        given = np.asarray(vectors)
        if given.shape[-1:] != self.matrix.shape[:1]:
            raise ValueError(f"expected vectors of {len(self.matrix)} values, not {given.shape}")
        rows = self._scaled(given)
        return rows @ self.matrix.astype(rows.dtype) + self.offset.astype(rows.dtype)

    def mapped(self) -> KeyedVectors:
        """Return a copy of the source's vectors in the target's space."""
        source = self.source
        rows = np.empty((len(source), self.matrix.shape[1]), np.float32)
        for place in row_slices(rows):
            rows[place] = self.transform(source.vectors[place])
        return source._derive(source.index_to_key, rows, **source.expandos)

    def translate(
        self, words: Iterable[Any], topn: int = 5, metric: str = "cosine"
    ) -> dict[Any, Neighbours]:
        """Return a dict from each source word to its nearest (target word, score) pairs.

        Parameters
        ----------
        words : str or iterable of str
            The words to translate.
        topn : int, default 5
            The number of translations for each word, best first.
        metric : {"cosine", "csls"}, default "cosine"
            How to rank the target words. "csls" (cross-domain similarity local scaling) discounts
            those that are near to many words. It is slower, and usually more accurate.
        """
        words = [words] if isinstance(words, str | bytes) else list(words)
        topn = checks.integer("topn", topn, 1)
        keys = [
            word if (row := row_of(self.source, word)) is None else self.source._key_at(row)
            for word in words
        ]
        queries = search.unit(self.transform(self.source[keys]))
        scores, rows = self._nearest(queries, topn + 1, metric)
        found = map(self.target._name_hits, zip(rows.tolist(), scores.tolist(), strict=True))
        return {
            word: [hit for hit in hits if self.source is not self.target or hit[0] != key][:topn]
            for word, key, hits in zip(words, keys, found, strict=True)
        }

    def evaluate(
        self, pairs: Any, ks: Iterable[int] = (1, 5), metric: str = "cosine"
    ) -> dict[str, float]:
        """Measure how often the translations agree with a dictionary.

        Parameters
        ----------
        pairs : list of (str, str) or path
            Rows of a source word and a right answer; a word may have several. Use other pairs than
            the map was learned from.
        ks : iterable of int, default (1, 5)
            The numbers of translations among which to look for a right answer.
        metric : {"cosine", "csls"}, default "cosine"
            How to rank the target words. "csls" (cross-domain similarity local scaling) discounts
            those that are near to many words. It is slower, and usually more accurate.

        Returns
        -------
        dict of str to float
            For each k, a key such as ``"P@5"`` gives the share of source words with a right answer
            in the first k. "coverage" is the share of the source words that were tested, because
            they and one of their answers have vectors.
        """
        links, ks = as_links(pairs, "source target"), [checks.integer("k", k, 1) for k in ks]
        answers = defaultdict(set)
        for source, target in known_tuples((self.source, self.target), links, "test pairs")[0]:
            answers[self.source._key_at(source)].add(self.target._key_at(target))
        found = self.translate(answers, max(ks), metric).items()
        scores = {
            f"P@{k}": float(
                np.mean([bool(answers[w] & dict(hits[:k]).keys()) for w, hits in found])
            )
            for k in ks
        }
        return scores | {"coverage": len(answers) / len({link[0] for link in links})}

    def refine(self, rounds: int = 5, size: int = 10_000) -> "Alignment":
        """Improve the map in place, by fitting it again to the pairs that it finds itself.

        Those are the words of the two spaces that are each other's nearest by CSLS; see
        `translate`. It helps most when few pairs were given.

        Parameters
        ----------
        rounds : int, default 5
            The number of times to find pairs and fit the map.
        size : int, default 10000
            Pairs are sought among the first so many words of each space.

        Returns
        -------
        Alignment
            This alignment.
        """
        if self.source is self.target:
            raise ValueError("refining needs two spaces; within one, every word finds itself")
        size = checks.integer("size", size, 2)
        targets = search.unit(self.target.vectors[:size])
        for _ in range(checks.integer("rounds", rounds, 0)):
            sources = search.unit(self.transform(self.source.vectors[:size]))
            there, back = (
                _nearest_by_csls(y, _crowding(y, x), x, 1)[1][:, 0]
                for x, y in ((sources, targets), (targets, sources))
            )
            mutual = np.flatnonzero(back[there] == np.arange(len(there)))
            self._fit(mutual, there[mutual])
        return self

    def moved(self, topn: int = 10, restrict_vocab: int | None = 10_000) -> Neighbours:
        """Return the (word, distance) pairs of the shared words that differ most between spaces.

        The distance is 1 minus the cosine of a word's mapped source vector and its target vector.
        Rare words differ by chance, so if both spaces have counts, a word is ranked by how far its
        distance exceeds that of words with like counts. This is no test; see `fastembed.compare`.

        Parameters
        ----------
        topn : int, default 10
            The number of words to return.
        restrict_vocab : int or None, default 10000
            Only the first so many words of each space count, since rare words differ by chance.
        """
        limit = checks.optional_integer("restrict_vocab", restrict_vocab, 1) or np.inf
        rows = known_tuples((self.source, self.target), self._shared(), "shared words")[0]
        sources, targets = rows[rows.max(axis=1) < limit].T
        before = search.unit(self.transform(self.source.vectors[sources]))
        gaps = 1 - np.einsum("ij,ij->i", before, search.unit(self.target.vectors[targets]))
        scores, counts = gaps, (known_counts(self.source), known_counts(self.target))
        if counts[0] is not None and counts[1] is not None:
            noise = 1 / np.maximum(counts[0][sources], 1) + 1 / np.maximum(counts[1][targets], 1)
            scores = _beyond_noise(gaps, noise)
        places = search.best(scores, checks.integer("topn", topn, 1), ())[0]
        return self.source._name_hits((sources[places].tolist(), gaps[places].tolist()))

    def _shared(self) -> list[Any]:
        return [
            (key, key) for key in self.source.index_to_key if self.target._find_row(key) is not None
        ]

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return search.unit(rows) if self.normalize else np.asarray(rows, search.working_type(rows))

    def _fit(self, sources: np.ndarray, targets: np.ndarray) -> None:
        x = self._scaled(self.source.vectors[sources])
        y = self._scaled(self.target.vectors[targets])
        self.matrix, self.offset = fit_map(x, y, self.method)

    def _nearest(self, queries: np.ndarray, count: int, metric: str) -> tuple[np.ndarray, ...]:
        if metric not in METRICS:
            raise ValueError(f"metric must be one of {METRICS}, not {metric!r}")
        if metric == "cosine":
            return search.top_rows_of_all(self.target.vectors, queries, count)
        targets = search.unit(self.target.vectors)
        if self._crowding is None or self._crowding[0] is not self.matrix:
            sources = self.transform(self.source.vectors[:_CSLS_WORDS])
            self._crowding = self.matrix, _crowding(targets, sources)
        scores, rows = _nearest_by_csls(targets, self._crowding[1], queries, count)
        return scores - _crowding(queries, targets[:_CSLS_WORDS])[:, None], rows

    @property
    def _other_space(self) -> KeyedVectors | None:
        return None if self.target is self.source else self.target

    @_other_space.setter
    def _other_space(self, target: KeyedVectors | None) -> None:
        self.target = self.source if target is None else target

    def _finish_loading(self) -> None:
        shape = self.source.vector_size, self.target.vector_size
        if (self.matrix.shape, self.offset.shape) != (shape, shape[1:]):
            raise ValueError("its map does not fit its vectors")


def _beyond_noise(gaps: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return each gap's standard score among the words that have about as much noise."""
    if (bands := min(len(gaps) // _BAND_WORDS, _MOST_BANDS)) < 2:
        return gaps
    levels, members = np.log(noise), np.array_split(np.argsort(noise, kind="stable"), bands)
    middles = [np.median(levels[band]) for band in members]
    # Medians, since the words that did move must not count as noise.
    excess = gaps - np.interp(levels, middles, [np.median(gaps[band]) for band in members])
    spreads = np.interp(levels, middles, [np.median(np.abs(excess[band])) for band in members])
    return np.asarray(excess / np.maximum(spreads, 1e-6), gaps.dtype)


def _crowding(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return each unit point's mean cosine with its nearest in the other space."""
    return np.asarray(search.top_rows_of_all(others, points, _CSLS_NEIGHBOURS)[0].mean(axis=1))


def _nearest_by_csls(
    targets: np.ndarray, crowding: np.ndarray, queries: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rank by 2 cos - crowding as a cosine: one more column subtracts, and one evens lengths."""
    lengths = np.einsum("ij,ij->i", targets, targets) + crowding**2 / 4
    padded = np.column_stack([targets, -crowding / 2, np.sqrt(2 - lengths)])
    asked = np.column_stack([queries, np.ones(len(queries)), np.zeros(len(queries))])
    scores, rows = search.top_rows_of_all(padded, asked, count)
    return 2 * np.sqrt(2) * scores, rows
