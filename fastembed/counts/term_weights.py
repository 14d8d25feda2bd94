"""Weighing the terms of texts by TF-IDF."""

import numbers
from collections.abc import Callable, Collection
from itertools import compress, repeat
from typing import Any, TypeVar

import numpy as np

from fastembed._base import checks
from fastembed.corpus.open import Samples, encode_rows
from fastembed.counts.sparse import each_block, row_sums
from fastembed.counts.terms import IDF, STOP_WORDS_FIELD, count_all_terms, count_terms, text_counts
from fastembed.formats.fields import Array, Field, Group, Keys
from fastembed.formats.saveable import Saveable
from fastembed.text.splitter import Splitter, Tokenize, loaded_tokenize, saved_tokenize
from fastembed.text.stop_words import stop_word_set

Fitted = TypeVar("Fitted", bound="TermWeights")

_CHOICES = {"tf": ("raw", "binary", "log", "augmented"), "idf": (*IDF,), "norm": ("l2", "l1", None)}


class TermWeights(Saveable):
    """The work and the fields of `Tfidf`, which documents the arguments.

    It stands apart so that texts can be searched without scikit-learn.
    """

    _file_kind = "TermWeights"
    _saved_fields = (
        Group("arguments", *map(Field, (*_CHOICES, "min_df", "max_df", "lowercase"))),
        Group("arguments", Field("tokenize", saved_as=saved_tokenize, loaded_as=loaded_tokenize)),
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
        tokenize: Tokenize = False,
    ) -> None:
        self.tf, self.idf, self.norm, self.min_df, self.max_df = tf, idf, norm, min_df, max_df
        self.stop_words, self.lowercase, self.tokenize = stop_words, lowercase, tokenize

    def fit(self: Fitted, X: Samples, y: object = None) -> Fitted:
        """Learn the terms and their weights.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
        y : None, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Samples, y: object = None) -> Any:
        """Fit on the texts and weigh them, reading them only once.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
        y : None, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        scipy.sparse.csr_array of shape (texts, terms)
            The weights, in float64.
        """
        return self._weigh(self._fit(X))

    def transform(self, X: Samples) -> Any:
        """Weigh the terms of each text. Terms that were not fitted are left out.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.

        Returns
        -------
        scipy.sparse.csr_array of shape (texts, terms)
            The weights, in float64.
        """
        self._check_fitted()
        self._check_choices()
        corpus = encode_rows(X, self._splitter)
        columns = np.fromiter(map(self.vocabulary_.get, corpus.keys, repeat(-1)), np.int32)
        return self._weigh(count_terms(corpus, columns, len(self.idf_)))

    @property
    def _splitter(self) -> Splitter:
        return Splitter(bool(self.lowercase), self.tokenize)

    def _check_fitted(self) -> None:
        if not hasattr(self, "idf_"):
            raise ValueError("the weights are not fitted; call fit first")

    def _check_choices(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")

    def _fit(self, texts: Samples) -> Any:
        self._check_choices()
        least, most = (_text_limit(name, getattr(self, name)) for name in ("min_df", "max_df"))
        unwanted = stop_word_set(self.stop_words)
        terms, counts = count_all_terms(encode_rows(texts, self._splitter), unwanted)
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
        count = checks.integer(name, value, 0)
        return lambda texts: count
    share = checks.number(f"{name}, as a share of the texts,", value, 0, 1)
    return lambda texts: share * texts
