"""Ranking texts by Okapi BM25, with Lucene's inverse document frequency."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.terms import numbered
from fastembed.counts.sparse import SparseVectors
from fastembed.counts.terms import STOP_WORDS_FIELD, count_terms
from fastembed.formats.fields import Field, Keys, Part
from fastembed.formats.saveable import Saveable
from fastembed.text.stop_words import stop_word_set


class BM25(Saveable):
    """A term that is n times in a text scores idf * n / (n + k1 * (1 - b + b * relative length)).

    It keeps counts and not weights, so adding texts gives what indexing them all at once would.
    """

    _file_kind = "BM25"
    _saved_fields = (
        *map(Field, ("k1", "b")),
        STOP_WORDS_FIELD,
        Keys("terms", loaded_as=lambda terms: {term: at for at, term in enumerate(terms)}),
        Part("_postings", "postings", kind=SparseVectors),
    )
    _postings: SparseVectors  # a row for each term, with its count in each text

    def __init__(
        self, k1: float = 1.5, b: float = 0.75, stop_words: str | Collection[Any] | None = None
    ) -> None:
        self.k1, self.b = checks.number("k1", k1, 0), checks.number("b", b, 0, 1)
        self.stop_words = stop_word_set(stop_words)
        self.terms: dict[Any, int] = {}

    def __len__(self) -> int:
        return len(self._dampings)

    def add(self, texts: Encoded) -> None:
        from scipy.sparse import hstack

        terms, unwanted = dict(self.terms), stop_word_set(self.stop_words)
        columns = numbered((None if key in unwanted else key for key in texts.keys), terms)
        if not terms:
            raise ValueError("there is no term to index: the texts have only stop words or marks")
        counts = count_terms(texts, columns, len(terms)).astype(np.float32).T.tocsr()
        if self.terms:
            (old := self._postings.matrix.copy()).resize((len(terms), len(self)))
            counts = hstack([old, counts], format="csr")
        self.terms, self._postings = terms, SparseVectors(counts)
        self._finish_loading()

    def scores(self, query: Iterable[Any]) -> np.ndarray:
        """Return the score of every text."""
        matrix, scores = self._postings.matrix, np.zeros(len(self), np.float32)
        for row, times in Counter(self.terms[x] for x in query if x in self.terms).items():
            cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
            texts, counts = matrix.indices[cells], matrix.data[cells]
            idf = np.log1p((len(self) - len(texts) + 0.5) / (len(texts) + 0.5))
            scores[texts] += float(times * idf) * counts / (counts + self._dampings[texts])
        return scores

    def _finish_loading(self) -> None:
        if self._postings.matrix.shape[0] != len(self.terms):
            raise ValueError("its counts do not fit its terms")
        lengths = np.asarray(self._postings.matrix.sum(axis=0), np.float32)
        self._dampings = self.k1 * (1 - self.b + self.b * lengths / lengths.mean())
