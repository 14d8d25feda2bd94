"""Latent semantic analysis."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastembed._sklearn import (
    ClassNamePrefixFeaturesOutMixin,
    TextEstimator,
    TransformerMixin,
    clone,
)
from fastembed.corpus.open import Samples
from fastembed.counts.reduction import check_settings, decompose, named_rows, powers
from fastembed.counts.sparse import checked_keys
from fastembed.counts.tfidf import Tfidf
from fastembed.formats.fields import Array, Field, Group, Part
from fastembed.vectors.keyed import KeyedVectors


class LSA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TextEstimator):
    """Latent semantic analysis: dense word and text vectors from the SVD of a TF-IDF matrix.

    With that matrix truncated to U S V', texts get U S**power and words get V S**power.

    Parameters
    ----------
    vector_size : int, default 100
        The length of each vector, at most the number of texts and of terms. Fewer values give broad
        topics; searching needs 300 or more.
    power : float, default 1.0
        1 keeps the texts' cosines best, and 0.5 gives the smaller topics more weight.
    tfidf : Tfidf, optional
        Its settings say how to split and weigh the texts. The default is ``Tfidf()``.
    seed, workers : int, default 1 and -1
        The seed of the solver's random start, and its threads. -1 uses all cores.

    Attributes
    ----------
    wv, dv : KeyedVectors
        The vectors of the terms, and of the fitted texts.
    tfidf_, singular_values_ : Tfidf and ndarray
        The fitted weights, and S.

    Examples
    --------
    >>> lsa = LSA(2).fit(["cat pet", "dog pet", "car road"], keys=["cats", "dogs", "cars"])
    >>> lsa.dv.most_similar(lsa.transform(["road"])[0])[0][0]
    'cars'
    """

    _file_kind = "LSA"
    _saved_fields = (
        Group("arguments", *map(Field, ("vector_size", "power", "seed", "workers"))),
        Array("singular_values_", "singular_values", dtype=float),
        *(Part(name, kind=KeyedVectors) for name in ("wv", "dv")),
        Part("tfidf_", "tfidf", kind=Tfidf),
    )
    _own_attributes = frozenset({"tfidf"})

    def __init__(
        self,
        vector_size: int = 100,
        power: float = 1.0,
        *,
        tfidf: Tfidf | None = None,
        seed: int = 1,
        workers: int = -1,
    ) -> None:
        self.vector_size, self.power, self.tfidf = vector_size, power, tfidf
        self.seed, self.workers = seed, workers

    def fit(self, X: Samples, y: object = None, keys: Iterable[Any] | None = None) -> "LSA":
        """Learn the vectors of the terms and of these texts.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
        y : None, optional
            Accepted for scikit-learn's pipelines.
        keys : iterable, optional
            A different name for each text, for `dv`. By default the texts are numbered from 0.

        Returns
        -------
        self
            The fitted transformer.
        """
        check_settings(self.vector_size, self.power, self.seed)
        if not isinstance(self.tfidf, Tfidf | None):
            raise TypeError(f"tfidf must be a Tfidf or None, not {type(self.tfidf).__name__}")
        # Its rows must stay sparse, even if scikit-learn is set to give DataFrames.
        tfidf = clone(self.tfidf or Tfidf()).set_output(transform="default")
        matrix = tfidf.fit_transform(X).astype(np.float32)
        keys = checked_keys("keys", keys, matrix.shape[0])
        _, values, right = decompose(matrix, int(self.vector_size), int(self.seed), self.workers)
        self.tfidf_, self.singular_values_ = tfidf, values
        self.wv = named_rows(list(tfidf.vocabulary_), right * powers(values, self.power))
        if tfidf.lowercase or tfidf.tokenize:
            self.wv._splitter = tfidf._splitter
        self.dv = named_rows(keys, self._project(matrix))
        return self

    def fit_transform(
        self, X: Samples, y: object = None, keys: Iterable[Any] | None = None
    ) -> np.ndarray:
        """Fit on the texts, and return their vectors.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
        y : None, optional
            Accepted for scikit-learn's pipelines.
        keys : iterable, optional
            A different name for each text, for `dv`. By default the texts are numbered from 0.

        Returns
        -------
        ndarray of shape (texts, vector_size)
            A copy of `dv.vectors`.
        """
        return np.array(self.fit(X, y, keys).dv.vectors)

    def transform(self, X: Samples) -> np.ndarray:
        """Map new texts into the space of `dv`.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.

        Returns
        -------
        ndarray of shape (texts, vector_size)
            A float32 row for each text, which is zeros if none of its terms is known.
        """
        self._check_fitted()
        return self._project(self.tfidf_.transform(X).astype(np.float32))

    def _project(self, matrix: Any) -> np.ndarray:
        rows = matrix @ self.wv.vectors[: matrix.shape[1]]
        return np.asarray(rows * powers(self.singular_values_, -1).astype(np.float32), np.float32)

    @property
    def _n_features_out(self) -> int:
        return len(self.singular_values_)

    def _finish_loading(self) -> None:
        self.tfidf = clone(self.tfidf_)
        self.tfidf_.set_output(transform="default")
        if self.singular_values_.shape != (self.wv.vector_size,):
            raise ValueError("its singular values do not fit its vectors")
