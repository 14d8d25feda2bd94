"""TF-IDF."""

import numbers
from collections.abc import Callable, Collection
from itertools import compress, repeat
from typing import Any

import numpy as np

from fastembed import _checks
from fastembed._sklearn import TextEstimator, TransformerMixin
from fastembed.counts.sparse import each_block, row_sums
from fastembed.counts.terms import IDF, STOP_WORDS_FIELD, count_all_terms, count_terms, text_counts
from fastembed.formats.fields import Array, Field, Group, Keys
from fastembed.text.texts import Texts, encode_texts, stop_word_set

_CHOICES = {"tf": ("raw", "binary", "log", "augmented"), "idf": (*IDF,), "norm": ("l2", "l1", None)}


class Tfidf(TransformerMixin, TextEstimator):
    """Turns texts into sparse rows of weighted term counts, as a scikit-learn transformer.

    Texts are all strings, all lists of tokens, a reader such as `LineSentence`, or the
    `pathlib.Path` of a file with a text on each line. The default weights are scikit-learn's.

    Parameters
    ----------
    tf
        For a count n: "raw" n; "binary" 1; "log" 1 + ln n; "augmented" (1 + n / largest n) / 2.
    idf
        For a term in d of N texts: "smooth" 1 + ln((1 + N) / (1 + d)); "plain" 1 + ln(N / d);
        "log2" log2(N / d), which is gensim's; or None.
    norm
        Scale each row to a length of 1: "l2", "l1" or None.
    min_df, max_df
        Keep the terms that are in this many texts; a float is a share of them.
    stop_words
        Words to leave out, or "english".
    lowercase, tokenize
        For strings and paths: lower-case them; split at all but letters and digits.

    Attributes
    ----------
    vocabulary_, idf_
        A dict of each term's column, and each column's weight.

    Examples
    --------
    >>> tfidf = Tfidf().fit(["a cat", "a dog"])
    >>> tfidf.transform(["a cat sat"]).toarray().round(2).tolist()
    [[0.58, 0.81, 0.0]]
    """

    file_kind = "Tfidf"
    saved_fields = (
        Group("arguments", *map(Field, (*_CHOICES, "min_df", "max_df", "lowercase", "tokenize"))),
        STOP_WORDS_FIELD,
        Keys("vocabulary_", "terms", loaded_as=lambda terms: {t: i for i, t in enumerate(terms)}),
        Array("idf_", "idf", dtype=float),
    )

    def __init__(
        self,
        tf: str = "raw",
        idf: str | None = "smooth",
        norm: str | None = "l2",
        *,
        min_df: float = 1,
        max_df: float = 1.0,
        stop_words: str | Collection[Any] | None = None,
        lowercase: bool = False,
        tokenize: bool = False,
    ) -> None:
        self.tf, self.idf, self.norm, self.min_df, self.max_df = tf, idf, norm, min_df, max_df
        self.stop_words, self.lowercase, self.tokenize = stop_words, lowercase, tokenize

    def fit(self, X: Texts, y: object = None) -> "Tfidf":
        """Learn the terms and their weights."""
        self._fit(X)
        return self

    def fit_transform(self, X: Texts, y: object = None) -> Any:
        return self._weigh(self._fit(X))

    def transform(self, X: Texts) -> Any:
        """Return a float64 `scipy.sparse.csr_array` of texts by terms. New terms are left out."""
        self._check_fitted()
        self._check_choices()
        corpus = encode_texts(X, self.lowercase, self.tokenize)
        columns = np.fromiter(map(self.vocabulary_.get, corpus.keys, repeat(-1)), np.int32)
        return self._weigh(count_terms(corpus, columns, len(self.idf_)))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        self._check_fitted()
        return np.fromiter(self.vocabulary_, object, len(self.vocabulary_))

    def _check_choices(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")

    def _fit(self, texts: Texts) -> Any:
        self._check_choices()
        least, most = (_text_limit(name, getattr(self, name)) for name in ("min_df", "max_df"))
        unwanted = stop_word_set(self.stop_words)
        terms, counts = count_all_terms(
            encode_texts(texts, self.lowercase, self.tokenize), unwanted
        )
        if not terms:
            raise ValueError("there is no term to fit on: the texts are empty, or all stop words")
        total, having = counts.shape[0], text_counts(counts)
        is_kept = (having >= least(total)) & (having <= most(total))
        if not is_kept.any():
            raise ValueError("no term is between min_df and max_df; lower one, or raise the other")
        self.vocabulary_ = {term: i for i, term in enumerate(compress(terms, is_kept.tolist()))}
        self.idf_ = IDF[self.idf](total, having[is_kept])
        return counts if is_kept.all() else counts[:, np.flatnonzero(is_kept)]

    def _weigh(self, matrix: Any) -> Any:
        def weigh(rows: slice, cells: slice) -> None:
            values, offsets = matrix.data[cells], matrix.indptr[rows.start : rows.stop + 1]
            if self.tf == "binary":
                values[:] = 1
            elif self.tf == "log":
                values[:] = 1 + np.log(values)
            elif self.tf == "augmented":
                largest = np.repeat(row_sums(values, offsets, np.maximum), np.diff(offsets))
                values[:] = (1 + values / largest) / 2
            values *= self.idf_.take(matrix.indices[cells])
            if self.norm:
                power = 2 if self.norm == "l2" else 1
                norms = row_sums(values**power, offsets) ** (1 / power)
                values /= np.repeat(np.where(norms > 0, norms, 1), np.diff(offsets))

        each_block(weigh, matrix)
        if not self.idf_.all():
            matrix.eliminate_zeros()
        return matrix

    def _finish_loading(self) -> None:
        if self.idf_.shape != (len(self.vocabulary_),) or not np.isfinite(self.idf_).all():
            raise ValueError("its weights do not fit its terms")


def _text_limit(name: str, value: Any) -> Callable[[int], float]:
    """Return a function from the number of texts to the limit."""
    if isinstance(value, numbers.Integral):
        count = _checks.integer(name, value, 0)
        return lambda texts: count
    share = _checks.number(f"{name}, as a share of the texts,", value, 0, 1)
    return lambda texts: share * texts
