"""Weighted means of word vectors."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_slices
from fastembed._base.threads import ordered_map, thread_count
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.open import Samples, encode_rows
from fastembed.counts.terms import (
    IDF,
    STOP_WORDS_FIELD,
    count_terms,
    occurrences,
    text_counts,
    text_spans,
)
from fastembed.formats.fields import Array, Field, Group, Part, Table
from fastembed.formats.saveable import Saveable
from fastembed.text.splitter import Tokenize, loaded_tokenize, saved_tokenize
from fastembed.text.stop_words import stop_word_set
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.search import unit

Fitted = TypeVar("Fitted", bound="WordMeans")

WEIGHTINGS = ("mean", "tfidf", "sif")
_COMMON_USES = 5
_ARGUMENTS = ("weighting", "a", "components", "normalize_words")


def _choice_field(name: str, saved: Callable[[Any], Any], loaded: Callable[[Any], Any]) -> Field:
    """No is saved as 0, because in the first release's files false is no choice."""
    return Field(
        name,
        saved_as=lambda choice: None if choice is None else saved(choice) or 0,
        loaded_as=lambda x: None if x is None or x is False else loaded(x) or False,
    )


class WordMeans(Saveable):
    """The work and the files of `Pooler`, which documents the arguments.

    It stands apart so that the command line pools texts without scikit-learn.
    """

    _file_kind = "Pooler"
    _saved_fields = (
        Part("wv", kind=KeyedVectors),
        Group("arguments", *map(Field, _ARGUMENTS), _choice_field("lowercase", int, bool)),
        Group("arguments", _choice_field("tokenize", saved_tokenize, loaded_tokenize)),
        STOP_WORDS_FIELD,
        Table(
            "word_counts",
            values_key="word_counts.values",
            default=None,
            taken_from=lambda pooler: pooler._counts_to_keep(),
        ),
        Table("weights_", "weights", values_key="weights.values"),
        Field("unseen_weight_", "unseen_weight", loaded_as=partial(checks.number, "its weight")),
        Array("components_", "components"),
    )

    def __init__(
        self,
        wv: KeyedVectors,
        weighting: str = "mean",
        *,
        stop_words: str | Collection[Any] | None = None,
        a: float = 1e-3,
        components: int = 1,
        word_counts: Mapping[Any, float] | None = None,
        normalize_words: bool = False,
        lowercase: bool | None = None,
        tokenize: Tokenize | None = None,
    ) -> None:
        self.wv, self.weighting, self.stop_words = wv, weighting, stop_words
        self.a, self.components, self.word_counts = a, components, word_counts
        self.normalize_words, self.lowercase, self.tokenize = normalize_words, lowercase, tokenize

    def fit(self: Fitted, X: Samples, y: object = None) -> Fitted:
        """Learn the words' weights, and for "sif" the directions to remove.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
        y : None, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted pooler.
        """
        self._fit(self._encode(X))
        return self

    def transform(self, X: Samples) -> np.ndarray:
        """Pool each text's word vectors. Only the weighting "mean" needs no fitting first.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.

        Returns
        -------
        ndarray of shape (texts, size)
            A float32 row for each text.
        """
        self._check_fitted()
        return self._transform(self._encode(X))

    def fit_transform(self, X: Samples, y: object = None) -> np.ndarray:
        """Fit on the texts and pool them, reading them only once.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
        y : None, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        ndarray of shape (texts, size)
            A float32 row for each text.
        """
        self._fit(corpus := self._encode(X))
        return self._transform(corpus)

    def _is_fitted(self) -> bool:
        return self.weighting in ("mean", vars(self).get("_fitted_weighting"))

    def _check_fitted(self) -> None:
        if not self._is_fitted():
            raise ValueError(f"the weighting {self.weighting!r} is not fitted; call fit first")

    def _encode(self, texts: Any) -> Encoded:
        if not isinstance(self.wv, KeyedVectors):
            raise TypeError(
                f"wv must be KeyedVectors, such as model.wv, not {type(self.wv).__name__}"
            )
        if self.weighting not in WEIGHTINGS:
            raise ValueError(f"weighting must be one of {WEIGHTINGS}, not {self.weighting!r}")
        splitter = self.wv._splitter_for_texts().given(self.lowercase, self.tokenize)
        return encode_rows(texts, splitter)

    def _fit(self, corpus: Encoded) -> None:
        texts, weights, unseen = len(corpus.offsets) - 1, {}, 1.0
        if self.weighting != "mean" and not len(corpus.ids):
            raise ValueError("there is no word to fit the weights on; give some texts")
        if self.weighting == "tfidf":
            unseen = 1 + float(np.log(1 + texts))
            columns = np.arange(len(corpus.counts), dtype=np.int32)
            having = text_counts(count_terms(corpus, columns, len(columns)))
            weights = dict(zip(corpus.keys, IDF["smooth"](texts, having).tolist(), strict=True))
            weights = self._needed(weights, corpus)
        components = np.zeros((0, self.wv.vector_size), np.float32)
        if self.weighting == "sif":
            weights = self._needed(self._sif_weights(corpus), corpus)
            wanted = checks.integer("components", self.components, 0, self.wv.vector_size)
            components = _strongest_directions(self._pool(corpus, weights, unseen), wanted)
        self.weights_, self.unseen_weight_, self.components_ = weights, unseen, components
        self._fitted_weighting = self.weighting

    def _needed(
        self, values: Mapping[Any, float], corpus: Encoded | None = None
    ) -> dict[Any, float]:
        """Leave out what may be private: words with no vector, and rare ones with only subwords."""
        wv, counts = self.wv, self.word_counts
        if corpus is not None and (counts is None or self.weighting != "sif"):
            counts = dict(zip(corpus.keys, corpus.counts.tolist(), strict=True))

        def is_needed(key: Any) -> bool:
            if wv._find_row(_uncased(wv, key)) is not None:
                return True
            return wv._has_vector(key) and (counts or {})[key] >= _COMMON_USES

        return {key: value for key, value in values.items() if is_needed(key)}

    def _counts_to_keep(self) -> dict[Any, float] | None:
        """Only the total of the other words matters, and it stands under the empty word."""
        if self.word_counts is None:
            return None
        kept = self._needed(self.word_counts)
        rest = sum(count for key, count in self.word_counts.items() if key not in kept)
        return kept | {"": kept.get("", 0) + rest} if len(kept) < len(self.word_counts) else kept

    def _sif_weights(self, corpus: Encoded) -> dict[Any, float]:
        if checks.number("a", self.a) <= 0:
            raise ValueError(f"a must be above 0, not {self.a}; 0.001 is usual")
        keys, counts = list(corpus.keys), corpus.counts.astype(float)
        if self.word_counts is not None:
            keys, counts = list(self.word_counts), np.array([*self.word_counts.values()], float)
            if not (counts >= 0).all() or not 0 < counts.sum() < np.inf:
                raise ValueError("word_counts must be finite counts, and not all 0")
        return dict(zip(keys, (self.a / (self.a + counts / counts.sum())).tolist(), strict=True))

    def _transform(self, corpus: Encoded) -> np.ndarray:
        if self.weighting == "mean":
            return self._pool(corpus, {}, 1)
        vectors = self._pool(corpus, self.weights_, self.unseen_weight_)
        for rows in row_slices(vectors):
            vectors[rows] -= vectors[rows] @ self.components_.T @ self.components_
        return vectors

    def _pool(self, corpus: Encoded, weight_of: dict[Any, float], unseen: float) -> np.ndarray:
        keys, stop_words, wv = list(corpus.keys), stop_word_set(self.stop_words), self.wv
        is_guessed = wv._splitter is None and self.lowercase is None
        rows = [_uncased(wv, key) for key in keys] if is_guessed else keys
        is_used = np.array([key not in stop_words and wv._has_vector(key) for key in rows], bool)
        words = np.zeros((len(keys), wv.vector_size + 1), np.float32)
        used = wv[[key for key, use in zip(rows, is_used.tolist(), strict=True) if use]]
        weights = np.fromiter(map(weight_of.get, keys, repeat(unseen)), np.float32, len(keys))
        words[is_used, :-1] = unit(used) if self.normalize_words else used
        words *= weights[:, None]
        # The last column sums to the divisor.
        words[:, -1] = is_used * (weights if self.weighting == "tfidf" else 1)
        columns = np.arange(len(keys), dtype=np.int32)

        def pool(span: tuple[int, int]) -> np.ndarray:
            sums = occurrences(corpus, span, columns, len(keys), np.float32) @ words
            return np.asarray(
                sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], 1), np.float32
            )

        with ordered_map(pool, text_spans(corpus), thread_count(-1), thread_count(-1)) as results:
            return np.concatenate([words[:0, :-1], *results])

    def _check_before_saving(self) -> None:
        self._check_fitted()
        if not hasattr(self, "weights_"):  # "mean" works unfitted, but its file has every field.
            self.fit([])

    def _finish_loading(self) -> None:
        self._fitted_weighting = self.weighting
        if self.components_.shape[1:] != (self.wv.vector_size,):
            raise ValueError("its components do not fit its vectors")


def _uncased(wv: KeyedVectors, key: Any) -> Any:
    """Vectors that keep capitals may have a sentence's first word only in lower case."""
    return key.lower() if isinstance(key, str) and not wv._has_vector(key) else key


def _strongest_directions(vectors: np.ndarray, count: int) -> np.ndarray:
    """Return the first right singular vectors of the uncentred matrix, as far as it has any."""
    blocks = (vectors[rows].astype(float) for rows in row_slices(vectors))
    values, directions = np.linalg.eigh(sum(block.T @ block for block in blocks))
    count = min(count, int(np.count_nonzero(values > 1e-10 * values[-1])))
    return np.ascontiguousarray(directions.T[::-1][:count], np.float32)
