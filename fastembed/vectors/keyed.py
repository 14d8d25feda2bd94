"""`KeyedVectors`: queries, evaluation and word2vec files on top of the store."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastembed import _checks
from fastembed._files import File, name_of, open_to_write
from fastembed.formats import word2vec
from fastembed.formats.tables import read_counts
from fastembed.vectors import evaluation, search
from fastembed.vectors.store import VectorStore

logger = logging.getLogger(__name__)

Neighbours = list[tuple[Any, float]]
Vectors = TypeVar("Vectors", bound="KeyedVectors")


class KeyedVectors(VectorStore):
    """Vectors that are looked up by key, with gensim's interface.

    Every query reads the rows as they are now. The cosine with a zero vector is 0.

    Parameters
    ----------
    vector_size
        The number of values in a vector.
    count
        Rows to reserve for `add_vector`.
    dtype
        float16, float32 or float64.

    Examples
    --------
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["cat", "kitten", "car"], [[1, 0], [4, 3], [0, 1]])
    >>> [(key, round(cosine, 2)) for key, cosine in wv.most_similar("cat")]
    [('kitten', 0.8), ('car', 0.0)]
    """

    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return the weighted mean of keys and vectors. `pre_normalize` applies to keys only."""
        items = list(keys)
        if not items:
            raise ValueError("cannot compute a mean with no input; give at least one key")
        shares = np.ones(len(items)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(items),) or not np.isfinite(shares).all():
            raise ValueError(f"weights must be {len(items)} finite numbers, one for each key")
        mean, total = np.zeros(self._inputs.shape[1], search.working_type(self._inputs)), 0.0
        for item, share in zip(items, shares.tolist(), strict=True):
            if isinstance(item, np.ndarray) or not ignore_missing or item in self:
                mean += share * self._vector_of(item, pre_normalize).astype(mean.dtype)
                total += abs(share)
        mean /= total or 1
        return search.unit(mean) if post_normalize else mean

    def similarity(self, w1: Any, w2: Any) -> np.floating:
        """Return the cosine of two keys."""
        return np.dot(self.get_vector(w1, norm=True), self.get_vector(w2, norm=True))

    def distance(self, w1: Any, w2: Any) -> np.floating:
        """Return 1 minus the cosine of two keys."""
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: list[Any], ws2: list[Any]) -> np.floating:
        """Return the cosine of the means of two lists of keys, skipping unknown ones."""
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("cannot compare an empty list; give each at least one key")
        first, second = (self.get_mean_vector(keys, None, False, True) for keys in (ws1, ws2))
        return np.dot(first, second)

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
        start, matrix = self._clip(clip_start, clip_end, restrict_vocab)
        scores = search.cosines(matrix, query)
        if topn is None:
            return scores
        return self._named(search.best(scores, topn, {row - start for row in given}), start)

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
        _, matrix = self._clip(0, None, restrict_vocab)
        found = search.nearest_to_each(matrix, np.array(vectors), topn, given)
        return [self._named(hits) for hits in found]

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
        sides = self._as_list(positive), self._as_list(negative)
        if not sides[0]:
            raise ValueError("cannot compute similarity with no input; give a positive key")
        _, matrix = self._clip(0, None, restrict_vocab)
        above, below = (
            [search.cosines(matrix, search.unit(self._vector_of(item, False))) for item in side]
            for side in sides
        )
        scores = search.cosmul(above, below)
        if topn is None:
            return scores
        return self._named(search.best(scores, topn, self._rows_of(sides[0] + sides[1])))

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

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """Return the key furthest from the mean of them all, skipping unknown ones."""
        words = list(words)
        known = [word for word in words if word in self]
        if not known:
            raise ValueError(f"none of {words} is in the vocabulary; give at least one known key")
        if len(known) < len(words):
            logger.warning("skipping unknown keys: %s", [w for w in words if w not in self])
        vectors = search.unit(self[known])
        return known[int(np.argmin(vectors @ vectors.mean(axis=0)))]

    def evaluate_word_pairs(
        self,
        pairs: File,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Correlate cosines with a file of 'word word rating' rows.

        Returns SciPy's Pearson and Spearman results, and the percentage of pairs with a word
        outside the first `restrict_vocab`. Those are skipped, or score 0 with `dummy4unknown`.
        Rows that `delimiter` does not fit may use tabs, commas, semicolons or spaces.
        """
        _checks.codec(encoding, "strict")
        vectors, lookup = self._test_vocabulary(restrict_vocab, case_insensitive)
        return evaluation.score_pairs(vectors, lookup, pairs, delimiter, encoding, dummy4unknown)

    def evaluate_word_analogies(
        self,
        analogies: File,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Answer a file of 'a b c d' rows, in sections that start with ': name'.

        Returns the accuracy, and a dict of "section", "correct" and "incorrect" for each section
        and for the total. Questions with a word outside the first `restrict_vocab` are skipped,
        or wrong with `dummy4unknown`. `similarity_function` may be "most_similar_cosmul".
        """
        vectors, lookup = self._test_vocabulary(restrict_vocab, case_insensitive)
        return evaluation.score_analogies(
            vectors, lookup, analogies, dummy4unknown, similarity_function
        )

    @classmethod
    def load_word2vec_format(
        cls: type[Vectors],
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> Vectors:
        """Read the first `limit` rows of a word2vec file, or of GloVe text with `no_header`.

        The "count" attribute comes from `fvocab`, a file of 'word count' rows. Without one it
        is only the rank from the end, as in gensim.
        """
        _checks.codec(encoding, unicode_errors)
        limit = _checks.optional_integer("limit", limit, 0) or None  # gensim takes 0 as no limit
        dtype = _checks.float_type("datatype", datatype)
        if binary and no_header:
            raise NotImplementedError("a binary file always has a header; leave out no_header")
        counted = None if fvocab is None else read_counts(fvocab, encoding, unicode_errors)
        keys, vectors = word2vec.read(
            fname, binary, not no_header, encoding, unicode_errors, limit, dtype
        )
        counts = np.arange(len(keys), 0, -1, dtype=np.int64)
        if fvocab is not None and counted is not None:
            counts[:] = [counted.get(key, 0) for key in keys]
            if missing := [key for key in keys if key not in counted]:
                message = "%s has no count for %d keys, such as %r; they get 0"
                logger.warning(message, name_of(fvocab), len(missing), missing[0])
        loaded = cls(vectors.shape[1], dtype=dtype)
        loaded._replace_all(keys, vectors, count=counts)
        return loaded

    def save_word2vec_format(
        self,
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write a word2vec file atomically, by falling `sort_attr` if the keys have it.

        `fvocab` gets 'word count' rows. ``write_header=False`` gives GloVe text. `prefix` goes
        before each key. To join several sets, state `total_vec` and `append` to the first.
        """
        self._check_consistent()
        order = np.arange(self._filled_rows())
        if sort_attr in self.expandos:
            values = self.expandos[sort_attr][order]
            order = order[::-1][np.argsort(values[::-1], kind="stable")][::-1]
        elif fvocab is not None or sort_attr not in ("count", None):
            raise ValueError(f"the keys have no attribute {sort_attr!r}; set it with set_vecattr")
        keys = word2vec.encode_keys([self.index_to_key[i] for i in order.tolist()], prefix, binary)
        total_vec = _checks.optional_integer("total_vec", total_vec, 0)
        header_rows = (len(keys) if total_vec is None else total_vec) if write_header else None
        with ExitStack() as files:
            if fvocab is not None:
                counts = self.expandos[sort_attr][order].tolist()
                rows = (
                    key + f" {count}\n".encode() for key, count in zip(keys, counts, strict=True)
                )
                files.enter_context(open_to_write(fvocab, append)).write(b"".join(rows))
            stream = files.enter_context(open_to_write(fname, append))
            word2vec.write(stream, keys, self.vectors, order, binary, header_rows)

    def _as_list(self, items: Any) -> list[Any]:
        if items is None:
            return []
        is_vector = isinstance(items, np.ndarray) and items.ndim == 1 and items.dtype.kind in "fiu"
        return [items] if is_vector or self._is_one_key(items) else list(items)

    def _vector_of(self, item: Any, normalize_key: bool) -> np.ndarray:
        if not isinstance(item, np.ndarray):
            return self.get_vector(item, norm=normalize_key)
        if item.shape != self._inputs.shape[1:] or not np.isfinite(item).all():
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

    def _clip(self, start: int, end: int | None, first: int | None) -> tuple[int, np.ndarray]:
        self._warn_of_caveat()
        if _checks.optional_integer("restrict_vocab", first, 0):
            start, end = 0, int(first or 0)
        start, end, _ = slice(start, end or None).indices(self._filled_rows())
        return start, self.vectors[start:end]

    def _named(self, hits: search.Hits, start: int = 0) -> Neighbours:
        return [(self._key_at(start + row), score) for row, score in zip(*hits, strict=True)]

    def _test_vocabulary(
        self, first: int | None, ignore_case: bool
    ) -> tuple[np.ndarray, evaluation.Lookup]:
        _, vectors = self._clip(0, None, first)
        return vectors, evaluation.Lookup(self.index_to_key[: len(vectors)], ignore_case)
