"""The part of `KeyedVectors` that compares things."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastembed import _checks
from fastembed.vectors import search
from fastembed.vectors.coarse import CoarseCopy
from fastembed.vectors.store import VectorStore

logger = logging.getLogger(__name__)

Neighbours = list[tuple[Any, float]]
_MOST_TRANSPORT_STEPS = 10**8


class VectorQueries(VectorStore):
    INTERNAL: ClassVar[tuple[str, ...]] = ("searched_rows", "name_hits", "as_list")

    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return the weighted mean of keys and vectors. `pre_normalize` applies to keys only."""
        items = _checks.tokens(self.as_words(keys))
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
        """Return the cosine of two keys."""
        return self._cosine(self[[w1, w2]])

    def _cosine(self, pair: Any) -> np.floating:
        first, second = search.unit(np.asarray(pair, np.float64))
        return search.working_type(self._like_rows)(first @ second)  # so a key's own is exactly 1

    def distance(self, w1: Any, w2: Any) -> np.floating:
        """Return 1 minus the cosine of two keys."""
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: list[Any], ws2: list[Any]) -> np.floating:
        """Return the cosine of the means of two lists of keys, skipping unknown ones."""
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
        """Return the (key, cosine) pairs nearest to a sum of unit vectors (3CosAdd).

        Parameters
        ----------
        positive, negative
            A key or a vector, or a list of keys, vectors and (key, weight) pairs. The keys are
            left out of the result.
        topn
            How many to return. None gives an array of every row's cosine instead.
        clip_start, clip_end, restrict_vocab
            Search only these rows, or only the first `restrict_vocab`.
        indexer
            An object whose ``most_similar(vector, topn)`` searches instead.
        """
        topn = _checks.optional_integer("topn", topn)
        if topn is not None and topn < 1:
            return []
        query, given = self._query(positive, negative)
        if indexer is not None and topn is not None:
            return indexer.most_similar(query, topn)
        rows = self._searched_range(clip_start, clip_end, restrict_vocab)
        barred = given.union(self.gap_rows().tolist())
        if topn is None or not search.can_scan(self._rows, topn + len(barred)):
            scores = search.cosines(self._rows[rows.start : rows.stop], query)
            return scores if topn is None else self._best(scores, topn, given, rows.start)
        self._coarse = self._coarse or CoarseCopy()
        copy = self._coarse.for_search(vars(self), len(rows) / len(self._rows))
        return self.name_hits(search.nearest(self._rows, query, topn, barred, rows, copy))

    def most_similar_batch(
        self, queries: Iterable[Any], topn: int = 10, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """Return ``[most_similar(query, ...) for query in queries]``, using every core."""
        if isinstance(queries, str | bytes):
            raise TypeError("queries must be a list; for one key, use most_similar")
        topn = _checks.integer("topn", topn)
        parsed = [self._query(query, None) for query in queries]
        if topn < 1 or not parsed:
            return [[] for _ in parsed]
        vectors, given = zip(*parsed, strict=True)
        _, matrix = self.searched_rows(0, None, restrict_vocab)
        if len(self.gap_rows()):
            return [self._best(search.cosines(matrix, query), topn, own) for query, own in parsed]
        found = search.nearest_to_each(matrix, np.array(vectors), topn, given)
        return [self.name_hits(hits) for hits in found]

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Like `most_similar`, but multiply the cosines (3CosMul), so that none dominates."""
        topn = _checks.optional_integer("topn", topn)
        if topn is not None and topn < 1:
            return []
        sides = self.as_list(positive), self.as_list(negative)
        if not sides[0]:
            raise ValueError("cannot compute similarity with no input; give a positive key")
        _, matrix = self.searched_rows(0, None, restrict_vocab)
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
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def most_similar_to_given(self, key1: Any, keys_list: Iterable[Any]) -> Any:
        """Return the listed key that is nearest to `key1`."""
        if not (keys := list(keys_list)):
            raise ValueError("cannot choose from an empty list; give at least one key")
        return keys[int(self.distances(key1, keys).argmin())]

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> np.ndarray:
        """Return the cosine of a vector with each row of a matrix."""
        query, matrix = np.asarray(vector_1), np.asarray(vectors_all)
        if matrix.ndim != 2 or query.shape != matrix.shape[1:]:
            raise ValueError(f"a vector of shape {query.shape} does not fit rows of {matrix.shape}")
        return search.cosines(matrix, search.unit(query))

    def distances(self, word_or_vector: Any, other_words: Iterable[Any] = ()) -> np.ndarray:
        """Return 1 minus the cosine with each of some keys, or else with every row."""
        self.check_trained()
        is_key = self.is_one_key(word_or_vector)
        query = self._vector_of(word_or_vector if is_key else np.asarray(word_or_vector), False)
        others = list(other_words)
        return 1 - self.cosine_similarities(query, self[others] if others else self.vectors)

    def closer_than(self, key1: Any, key2: Any) -> list[Any]:
        """Return the other keys that are nearer to `key1` than `key2` is, in the rows' order."""
        distances = self.distances(key1)[: self.filled_rows()]
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        barred = np.append(self.gap_rows(), self.get_index(key1))
        return [self.key_at(row) for row in np.setdiff1d(rows, barred).tolist()]

    def words_closer_than(self, word1: Any, word2: Any) -> list[Any]:
        """gensim's older name for `closer_than`."""
        return self.closer_than(word1, word2)

    def rank(self, key1: Any, key2: Any) -> int:
        """Return the place of `key2` among the neighbours of `key1`, from 1."""
        return 1 + len(self.closer_than(key1, key2))

    def relative_cosine_similarity(self, wa: Any, wb: Any, topn: int = 10) -> float:
        """Return two keys' cosine as a share of the sum of the first's `topn` highest."""
        if not (total := sum(cosine for _, cosine in self.similar_by_key(wa, topn))):
            raise ValueError(f"{wa!r} has no neighbours to compare with; raise topn")
        return float(self.similarity(wa, wb)) / total

    def rank_by_centrality(self, words: Iterable[Any], use_norm: bool = True) -> list[Any]:
        """Return (score, key) for each known key, from the nearest to their mean."""
        words = _checks.tokens(words)
        known = [word for word in words if word in self]
        if not known:
            raise ValueError(f"none of {words} is in the vocabulary; give at least one known key")
        if len(known) < len(words):
            logger.warning("skipping unknown keys: %s", [w for w in words if w not in self])
        vectors = search.unit(self[known]) if use_norm else self[known]
        scores = vectors @ search.unit(vectors.mean(axis=0))
        return [(scores[at], known[at]) for at in np.argsort(scores, kind="stable")[::-1]]

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """Return the key furthest from the mean of them all, skipping unknown ones."""
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Any], document2: Iterable[Any], norm: bool = True
    ) -> float:
        """Return the Word Mover's Distance of two lists of keys (Kusner et al. 2015), by POT.

        Unknown keys are skipped, and the distance is infinite if a list has no other.
        """
        transport = _checks.optional_module("ot", "wmd")
        from scipy.spatial.distance import cdist

        documents = (_checks.tokens(self.as_words(each)) for each in (document1, document2))
        bags = [Counter(self.as_trained(key) for key in keys if key in self) for keys in documents]
        if not all(bags):
            logger.warning("a document has no word in the vocabulary, so its distance is infinite")
            return float("inf")
        points = (search.unit(self[list(bag)]) if norm else self[list(bag)] for bag in bags)
        shares = (np.array(list(bag.values())) / bag.total() for bag in bags)
        return float(transport.emd2(*shares, cdist(*points), numItermax=_MOST_TRANSPORT_STEPS))

    def as_list(self, items: Any) -> list[Any]:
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
        return [items] if self.is_one_key(items) else list(items)

    def _best(self, scores: np.ndarray, topn: int, given: set[int], start: int = 0) -> Neighbours:
        barred = given.union(self.gap_rows().tolist())
        return self.name_hits(search.best(scores, topn, {row - start for row in barred}), start)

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
            for item in self.as_list(side):
                is_plain = isinstance(item, np.ndarray) or self.is_one_key(item)
                if not is_plain and len(item) != 2:
                    raise KeyError(f"Key {item!r} not present; give a vector as a NumPy array")
                # As in gensim, a stated weight carries its own sign.
                items.append(item if is_plain else item[0])
                weights.append(sign if is_plain else item[1])
        return self.get_mean_vector(items, weights, True, True, False), self._rows_of(items)

    def searched_rows(
        self, start: int, end: int | None, first: int | None
    ) -> tuple[int, np.ndarray]:
        """Return the first row that a query searches, and all that it does, only to be read."""
        rows = self._searched_range(start, end, first)
        return rows.start, self._rows[rows.start : rows.stop]

    def _searched_range(self, start: int, end: int | None, first: int | None) -> range:
        self.check_trained()
        if _checks.optional_integer("restrict_vocab", first, 0):
            start, end = 0, int(first or 0)
        return range(min(self.filled_rows(), len(self._rows)))[start : end or None]

    def name_hits(self, hits: search.Hits, start: int = 0) -> Neighbours:
        """Return (key, score) pairs for rows that are counted from `start`."""
        return [(self.key_at(start + row), score) for row, score in zip(*hits, strict=True)]
