"""Vectors for texts, as a scikit-learn transformer."""

from copy import copy
from typing import Any

from fastembed._sklearn import ClassNamePrefixFeaturesOutMixin, TextEstimator, TransformerMixin
from fastembed.analysis.means import WordMeans


class Pooler(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TextEstimator, WordMeans):
    """Turns texts into weighted means of their words' vectors, as a scikit-learn transformer.

    Texts are given as for `Tfidf`. Words without a vector are left out, and a text that has no
    other gets zeros.

    Parameters
    ----------
    wv
        Any word vectors. Those of `FastText` cover unknown words too.
    weighting
        "mean"; "tfidf", which weighs a word by 1 + ln((1 + texts) / (1 + texts that have it)); or
        "sif" (Arora et al. 2017), which weighs it by a / (a + its frequency), divides by the number
        of words, and removes the `components` strongest directions of the fitted texts.
    stop_words
        Words to leave out, or "english" for `ENGLISH_STOP_WORDS`.
    a, components, word_counts
        For "sif". Frequencies come from the fitted texts, unless you give a dict of counts.
    normalize_words
        Scale each word's vector to unit length first.
    lowercase, tokenize
        For strings and paths: lower-case them; split at all but letters and digits, not only at
        spaces. None follows `wv.text_splitting`, the rule that the vectors were trained with.

    Attributes
    ----------
    weights_, unseen_weight_
        A dict of each fitted word's weight, and the weight of any other word.
    components_
        The directions that "sif" removes, float32 (components, size).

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

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.weighting != "mean"
        return tags

    def __sklearn_clone__(self) -> Any:
        """Clones share the word vectors, which are large and never written to."""
        without_vectors = copy(self).set_params(wv=None)
        return TextEstimator.__sklearn_clone__(without_vectors).set_params(wv=self.wv)
