"""Vectors for texts, as a scikit-learn transformer."""

import numpy as np

from fastembed._estimator import TextTransformer
from fastembed.analysis.means import WEIGHTINGS, WordMeans

__all__ = ["WEIGHTINGS", "Pooler"]


class Pooler(TextTransformer, WordMeans):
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
        For strings: lower-case them; split at everything but letters and digits, not only spaces.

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

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array([f"pooler{column}" for column in range(self.wv.vector_size)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def __sklearn_clone__(self) -> "Pooler":
        """Clones share the word vectors, which are large and never written to."""
        return type(self)(**self.get_params())
