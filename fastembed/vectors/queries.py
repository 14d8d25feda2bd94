"""The part of `KeyedVectors` that compares things."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed._base import checks
from fastembed.vectors import search
from fastembed.vectors.coarse import CoarseCopy
from fastembed.vectors.store import VectorStore

logger = logging.getLogger(__name__)

Neighbours = list[tuple[Any, float]]
_MOST_TRANSPORT_STEPS = 10**8


class VectorQueries(VectorStore):
    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return the weighted mean of some keys' vectors.

        Parameters
        ----------
        keys : list
            The keys, among which may be vectors as NumPy arrays. Vectors that `fastembed.train`
            made from raw text also take a string, and split it.
        weights : array-like, optional
            A weight for each key; by default 1. The sum is divided by that of their absolute
            values.
        pre_normalize : bool, default True
            Scale each key's vector to unit length first. Arrays that you give stay as they are.
        post_normalize : bool, default False
            Scale the mean to unit length.
        ignore_missing : bool, default True
            Skip unknown keys, instead of raising `KeyError`. If all are skipped, the mean is zeros.
        """
        items = checks.tokens(self._as_words(keys))
        if not items:
            raise ValueError("cannot compute a mean with no input; give at least one key")
        shares = np.ones(len(items)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(items),) or not np.isfinite(shares).all():
            raise ValueError(f"weights must be {len(items)} finite numbers, one for each key")
        mean, total = np.zeros(self._like_rows.shape[1], search.working_type(self._like_rows)), 0.0
        for item, share in zip(items, shares.tolist(), strict=True):
            if isinstance(item, np.ndarray) or not ignore_missing or item in self:
                mean += share * self._vector_of(item, pre_normalize).astype(mean.dtype)
                total += abs(share)
        mean /= total or 1
        return search.unit(mean) if post_normalize else mean

    def similarity(self, w1: Any, w2: Any) -> np.floating:
        """Return the cosine of two keys' vectors, from -1 to 1. Higher means more alike.

        Parameters
        ----------
        w1, w2 : str or int
            The two keys.
        """
        return self._cosine(self[[w1, w2]])

    def _cosine(self, pair: Any) -> np.floating:
        first, second = search.unit(np.asarray(pair, np.float64))
        return search.working_type(self._like_rows)(first @ second)  # so a key's own is exactly 1

    def distance(self, w1: Any, w2: Any) -> np.floating:
        """Return 1 minus the cosine of two keys' vectors, from 0 to 2.

        Parameters
        ----------
        w1, w2 : str or int
            The two keys.
        """
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: list[Any], ws2: list[Any]) -> np.floating:
        """Return the cosine between the mean vectors of two lists of keys.

        Parameters
        ----------
        ws1, ws2 : list
            The two lists, neither of which may be empty. Unknown keys are skipped.
        """
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("cannot compare an empty list; give each at least one key")
        return self._cosine([self.get_mean_vector(keys, None, False) for keys in (ws1, ws2)])

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """Return the (key, cosine) pairs that are nearest to a query, best first.

        The query is the sum of the positive keys' unit vectors, less the negative ones (3CosAdd).
        So ``most_similar(["king", "woman"], ["man"])`` asks what is to "woman" as "king" is to
        "man".

        Parameters
        ----------
        positive, negative : key, ndarray or list, optional
            A key or a vector, or a list of keys, vectors and (key, weight) pairs. A stated weight
            keeps its own sign on either side. The keys are left out of the result.
        topn : int or None, default 10
            The number of keys to return. None gives an array of every searched row's score instead.
        clip_start, clip_end : int, default 0 and None
            Search only the rows from `clip_start` up to, but not including, `clip_end`.
        restrict_vocab : int, optional
            Search only the first so many rows instead, which usually hold the commonest words.
        indexer : object, optional
            An index, such as a `UsearchIndexer`, whose ``most_similar(vector, topn)`` searches
            instead. It ignores the limits on rows, and does not leave out the query's keys.
        """
        topn = checks.optional_integer("topn", topn)
        if topn is not None and topn < 1:
            return []
        query, given = self._query(positive, negative)
        if indexer is not None and topn is not None:
            return indexer.most_similar(query, topn)
        rows = self._searched_range(clip_start, clip_end, restrict_vocab)
        barred = given.union(self._gap_rows().tolist())
        if topn is None or not search.can_scan(self._rows, topn + len(barred)):
            scores = search.cosines(self._rows[rows.start : rows.stop], query)
            return scores if topn is None else self._best(scores, topn, given, rows.start)
        self._coarse = self._coarse or CoarseCopy()
        copy = self._coarse.for_search(vars(self), len(rows) / len(self._rows))
        return self._name_hits(search.nearest(self._rows, query, topn, barred, rows, copy))

    def most_similar_batch(
        self, queries: Iterable[Any], topn: int = 10, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """Return a list of what `most_similar` gives for each of many queries, using every core.

        Parameters
        ----------
        queries : iterable
            The queries, each of which is like the argument `positive` of `most_similar`.
        topn : int, default 10
            The number of keys to return for each query.
        restrict_vocab : int, optional
            Search only the first so many rows, which usually hold the commonest words.
        """
        if isinstance(queries, str | bytes):
            raise TypeError("queries must be a list; for one key, use most_similar")
        topn = checks.integer("topn", topn)
        parsed = [self._query(query, None) for query in queries]
        if topn < 1 or not parsed:
            return [[] for _ in parsed]
        vectors, given = zip(*parsed, strict=True)
        _, matrix = self._searched_rows(0, None, restrict_vocab)
        if len(self._gap_rows()):
            return [self._best(search.cosines(matrix, query), topn, own) for query, own in parsed]
        found = search.nearest_to_each(matrix, np.array(vectors), topn, given)
        return [self._name_hits(hits) for hits in found]

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Return the (key, score) pairs that best fit a query by multiplying cosines (3CosMul).

        A key's cosines with the positive keys are multiplied, and divided by those with the
        negative keys, after each is shifted to lie from 0 to 1. So no single cosine dominates,
        which often answers analogies better than `most_similar` does.

        Parameters
        ----------
        positive, negative : key, ndarray or list, optional
            A key or a vector, or a list of them. At least one must be positive. The keys are left
            out of the result.
        topn : int or None, default 10
            The number of keys to return. None gives an array of every searched row's score instead.
        restrict_vocab : int, optional
            Search only the first so many rows, which usually hold the commonest words.
        """
        topn = checks.optional_integer("topn", topn)
        if topn is not None and topn < 1:
            return []
        sides = self._as_list(positive), self._as_list(negative)
        if not sides[0]:
            raise ValueError("cannot compute similarity with no input; give a positive key")
        _, matrix = self._searched_rows(0, None, restrict_vocab)
        above, below = (
            [search.cosines(matrix, search.unit(self._vector_of(item, True))) for item in side]
            for side in sides
        )
        scores = search.cosmul(above, below)
        if topn is None:
            return scores
        return self._best(scores, topn, self._rows_of(sides[0] + sides[1]))

    def similar_by_key(
        self, key: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return the (key, cosine) pairs that are nearest to one key, best first.

        Parameters
        ----------
        key : str or int
            The key, which is left out of the result.
        topn : int or None, default 10
            The number of keys to return. None gives an array of every searched row's score instead.
        restrict_vocab : int, optional
            Search only the first so many rows, which usually hold the commonest words.
        """
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return the (word, cosine) pairs that are nearest to one word, as `similar_by_key` does.

        Parameters
        ----------
        word : str
            The word, which is left out of the result.
        topn : int or None, default 10
            The number of keys to return. None gives an array of every searched row's score instead.
        restrict_vocab : int, optional
            Search only the first so many rows, which usually hold the commonest words.
        """
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return the (key, cosine) pairs that are nearest to a vector, best first.

        Parameters
        ----------
        vector : array-like of shape (vector_size,)
            The vector. No key is left out, so a key's own vector finds that key.
        topn : int or None, default 10
            The number of keys to return. None gives an array of every searched row's score instead.
        restrict_vocab : int, optional
            Search only the first so many rows, which usually hold the commonest words.
        """
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def most_similar_to_given(self, key1: Any, keys_list: Iterable[Any]) -> Any:
        """Return the one key of a list that is nearest to `key1`.

        Parameters
        ----------
        key1 : str or int
            The key to compare with.
        keys_list : iterable
            The keys to choose from.
        """
        if not (keys := list(keys_list)):
            raise ValueError("cannot choose from an empty list; give at least one key")
        return keys[int(self.distances(key1, keys).argmin())]

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> np.ndarray:
        """Return an array of the cosine of a vector with each row of a matrix.

        Parameters
        ----------
        vector_1 : array-like of shape (size,)
            The vector.
        vectors_all : array-like of shape (rows, size)
            The matrix.
        """
        query, matrix = np.asarray(vector_1), np.asarray(vectors_all)
        if matrix.ndim != 2 or query.shape != matrix.shape[1:]:
            raise ValueError(f"a vector of shape {query.shape} does not fit rows of {matrix.shape}")
        return search.cosines(matrix, search.unit(query))

    def distances(self, word_or_vector: Any, other_words: Iterable[Any] = ()) -> np.ndarray:
        """Return an array of 1 minus the cosine of a query with each of some keys.

        Parameters
        ----------
        word_or_vector : key or array-like
            The key or the vector to measure from.
        other_words : iterable, default ()
            The keys to measure to. If there are none, every row is measured.
        """
        self._check_trained()
        is_key = self._is_one_key(word_or_vector)
        query = self._vector_of(word_or_vector if is_key else np.asarray(word_or_vector), False)
        others = list(other_words)
        return 1 - self.cosine_similarities(query, self[others] if others else self.vectors)

    def closer_than(self, key1: Any, key2: Any) -> list[Any]:
        """Return the other keys that are nearer to `key1` than `key2` is, in the rows' order.

        Parameters
        ----------
        key1, key2 : str or int
            The key to measure from, and the key whose distance is the limit.
        """
        distances = self.distances(key1)[: self._filled_rows()]
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        barred = np.append(self._gap_rows(), [self.get_index(key1)])
        return [self._key_at(row) for row in np.setdiff1d(rows, barred).tolist()]

    def words_closer_than(self, word1: Any, word2: Any) -> list[Any]:
        """Return the words nearer to `word1` than `word2` is; gensim's older `closer_than`.

        Parameters
        ----------
        word1, word2 : str
            The word to measure from, and the word whose distance is the limit.
        """
        return self.closer_than(word1, word2)

    def rank(self, key1: Any, key2: Any) -> int:
        """Return the place of `key2` among the neighbours of `key1`, where the nearest is 1.

        Parameters
        ----------
        key1, key2 : str or int
            The key to measure from, and the key to find among its neighbours.
        """
        return 1 + len(self.closer_than(key1, key2))

    def relative_cosine_similarity(self, wa: Any, wb: Any, topn: int = 10) -> float:
        """Return two keys' cosine, divided by the sum of the first key's highest cosines.

        A result above ``1 / topn`` means that `wb` is nearer than those neighbours are on average.

        Parameters
        ----------
        wa, wb : str or int
            The key whose neighbours set the scale, and the key to compare with it.
        topn : int, default 10
            The number of neighbours whose cosines are summed.
        """
        if not (total := sum(cosine for _, cosine in self.similar_by_key(wa, topn))):
            raise ValueError(f"{wa!r} has no neighbours to compare with; raise topn")
        return float(self.similarity(wa, wb)) / total

    def rank_by_centrality(self, words: Iterable[Any], use_norm: bool = True) -> list[Any]:
        """Return a (score, key) pair for each of some keys, from the nearest to their mean.

        Parameters
        ----------
        words : iterable
            The keys. Unknown ones are skipped and logged.
        use_norm : bool, default True
            Use unit vectors, so that a score is a cosine with the mean. With False, longer vectors
            weigh more and score further from 0.
        """
        words = checks.tokens(words)
        known = [word for word in words if word in self]
        if not known:
            raise ValueError(f"none of {words} is in the vocabulary; give at least one known key")
        if len(known) < len(words):
            logger.warning("skipping unknown keys: %s", [w for w in words if w not in self])
        vectors = search.unit(self[known]) if use_norm else self[known]
        scores = vectors @ search.unit(vectors.mean(axis=0))
        return [(scores[at], known[at]) for at in np.argsort(scores, kind="stable")[::-1]]

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """Return the odd one out among some keys, which is the furthest from their mean.

        Parameters
        ----------
        words : iterable
            The keys. Unknown ones are skipped and logged.
        """
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Any], document2: Iterable[Any], norm: bool = True
    ) -> float:
        """Return the Word Mover's Distance between two documents (Kusner et al. 2015).

        It is the least mean distance over which one document's words can be moved onto the other's.
        It needs the POT package, from the extra ``wmd``.

        Parameters
        ----------
        document1, document2 : list of str
            The documents' words. Unknown ones are skipped, and the distance is infinite if a
            document has no known word.
        norm : bool, default True
            Measure the Euclidean distances between unit vectors, rather than the vectors as they
            are.
        """
        transport = checks.optional_module("ot", "wmd")
        from scipy.spatial.distance import cdist

        documents = (checks.tokens(self._as_words(each)) for each in (document1, document2))
        bags = [Counter(self._as_trained(key) for key in keys if key in self) for keys in documents]
        if not all(bags):
            logger.warning("a document has no word in the vocabulary, so its distance is infinite")
            return float("inf")
        points = (search.unit(self[list(bag)]) if norm else self[list(bag)] for bag in bags)
        shares = (np.array(list(bag.values())) / bag.total() for bag in bags)
        return float(transport.emd2(*shares, cdist(*points), numItermax=_MOST_TRANSPORT_STEPS))

    def _as_list(self, items: Any) -> list[Any]:
        """Return one side of a query as a list of keys, vectors and weighted pairs."""
        if items is None:
            return []
        if isinstance(items, np.ndarray) and items.ndim == 1 and items.dtype.kind in "fiu":
            if items.dtype.kind == "f" or not self._has_number_keys():
                return [items]
            if len(items) == self.vector_size:
                raise ValueError(
                    f"an array of {len(items)} integers could be keys or a vector; give keys as "
                    "array.tolist(), or a vector as array.astype(float)"
                )
        return [items] if self._is_one_key(items) else list(items)

    def _best(self, scores: np.ndarray, topn: int, given: set[int], start: int = 0) -> Neighbours:
        barred = given.union(self._gap_rows().tolist())
        return self._name_hits(search.best(scores, topn, {row - start for row in barred}), start)

    def _vector_of(self, item: Any, normalize_key: bool) -> np.ndarray:
        if not isinstance(item, np.ndarray):
            return self.get_vector(item, norm=normalize_key)
        if item.shape != self._like_rows.shape[1:] or not np.isfinite(item).all():
            raise ValueError(
                f"a query vector must be {self.vectors.shape[1]} finite numbers; "
                f"this one has shape {item.shape}, or a NaN or infinity"
            )
        return item

    def _rows_of(self, items: list[Any]) -> set[int]:
        rows = {self.get_index(item, -1) for item in items if not isinstance(item, np.ndarray)}
        return rows - {-1}

    def _query(self, positive: Any, negative: Any) -> tuple[np.ndarray, set[int]]:
        """Return the unit vector to search for, and the rows that it was made from."""
        if negative is None and isinstance(positive, str):  # the usual call, in fewer steps
            return search.unit(self.get_vector(positive, norm=True)), self._rows_of([positive])
        items, weights = [], []
        for side, sign in ((positive, 1.0), (negative, -1.0)):
            for item in self._as_list(side):
                is_plain = isinstance(item, np.ndarray) or self._is_one_key(item)
                if not is_plain and len(item) != 2:
                    raise KeyError(f"Key {item!r} not present; give a vector as a NumPy array")
                # As in gensim, a stated weight carries its own sign.
                items.append(item if is_plain else item[0])
                weights.append(sign if is_plain else item[1])
        return self.get_mean_vector(items, weights, True, True, False), self._rows_of(items)

    def _searched_rows(
        self, start: int, end: int | None, first: int | None
    ) -> tuple[int, np.ndarray]:
        """Return the first row that a query searches, and all that it does, only to be read."""
        rows = self._searched_range(start, end, first)
        return rows.start, self._rows[rows.start : rows.stop]

    def _searched_range(self, start: int, end: int | None, first: int | None) -> range:
        self._check_trained()
        if checks.optional_integer("restrict_vocab", first, 0):
            start, end = 0, int(first or 0)
        return range(min(self._filled_rows(), len(self._rows)))[start : end or None]

    def _name_hits(self, hits: search.Hits, start: int = 0) -> Neighbours:
        """Return (key, score) pairs for rows that are counted from `start`."""
        return [(self._key_at(start + row), score) for row, score in zip(*hits, strict=True)]
