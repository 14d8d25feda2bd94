"""Vectors for texts, as a scikit-learn transformer."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from fastembed._sklearn import ClassNamePrefixFeaturesOutMixin, TextEstimator, TransformerMixin
from fastembed.analysis.means import WordMeans
from fastembed.vectors.keyed import KeyedVectors


class Pooler(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TextEstimator, WordMeans):
    """Turns texts into weighted means of their words' vectors, as a scikit-learn transformer.

    Words without a vector are left out, and a text that has no other gets zeros. To compare
    sentences, start with ``stop_words="english", normalize_words=True``. To compare or search
    longer texts, start with "sif".

    Parameters
    ----------
    wv : KeyedVectors
        Any word vectors. Their quality matters more than any setting here.
    weighting : {"mean", "tfidf", "sif"}, default "mean"
        "mean" weighs all words alike, and needs no fitting. "tfidf" weighs a word by 1 + ln((1 +
        texts) / (1 + texts that have it)). "sif" (Arora et al. 2017) weighs it by a / (a + its
        frequency), and removes the directions that the fitted texts share.
    stop_words : collection or "english", optional
        Words to leave out. "english" stands for `ENGLISH_STOP_WORDS`.
    a : float, default 0.001
        For "sif", the frequency at which a word's weight is halved. 0.0001 to 0.01 is useful.
    components : int, default 1
        For "sif", how many shared directions to remove. Use 0 for few texts or a narrow subject.
    word_counts : dict, optional
        For "sif", each word's count in a large corpus. By default the fitted texts are counted,
        which takes their own subject's words for stop words.
    normalize_words : bool, default False
        Scale each word's vector to unit length first.
    lowercase, tokenize : bool, optional
        Whether to lower-case strings, and to split them at punctuation as well as at spaces. By
        default they are split as the vectors' training text was, or else as suits their keys.

    Attributes
    ----------
    weights_, unseen_weight_ : dict and float
        The weight of each fitted word that has a vector, and the weight of any other word.
    components_ : ndarray of shape (components, size)
        The directions that "sif" removes.

    Examples
    --------
    >>> from fastembed import KeyedVectors
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["cat", "car"], [[1, 0], [0, 1]])
    >>> Pooler(wv).transform(["cat car", "a cat", ""]).tolist()
    [[0.5, 0.5], [1.0, 0.0], [0.0, 0.0]]
    """

    # `set_output` wraps only the methods that a class itself defines.
    transform = WordMeans.transform
    fit_transform = WordMeans.fit_transform

    @property
    def _n_features_out(self) -> int:
        self._check_fitted()
        return self.wv.vector_size

    def __getstate__(self) -> dict[str, Any]:
        can_trim = isinstance(self.wv, KeyedVectors) and isinstance(self.word_counts, Mapping)
        return vars(self) | ({"word_counts": self._counts_to_keep()} if can_trim else {})

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.weighting != "mean"
        return tags

    def __sklearn_clone__(self) -> Any:
        """Clones share the word vectors, which are large and never written to."""
        without_vectors = copy(self).set_params(wv=None, word_counts=self.word_counts)
        return TextEstimator.__sklearn_clone__(without_vectors).set_params(wv=self.wv)
