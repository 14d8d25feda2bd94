"""TF-IDF, as a scikit-learn transformer."""

import numpy as np

from fastembed._sklearn import TextEstimator, TransformerMixin
from fastembed.counts.term_weights import TermWeights


class Tfidf(TransformerMixin, TextEstimator, TermWeights):
    """Turns texts into sparse rows of weighted term counts, as a scikit-learn transformer.

    A term weighs more the more often the text has it (tf), and the fewer other texts do (idf). The
    default weights are scikit-learn's.

    Parameters
    ----------
    tf : {"raw", "binary", "log", "augmented"}, default "raw"
        What a count n becomes: n; 1; 1 + ln n; or (1 + n / the text's largest n) / 2. "log" keeps
        one repeated word from ruling a long text.
    idf : {"smooth", "plain", "log2", None}, default "smooth"
        The weight of a term that is in d of N texts: 1 + ln((1 + N) / (1 + d)); 1 + ln(N / d);
        log2(N / d), which is gensim's; or 1.
    norm : {"l2", "l1", None}, default "l2"
        Scale each row to a length of 1. With "l2", the product of two rows is their cosine.
    min_df, max_df : int or float, default 1 and 1.0
        Keep the terms that are in at least and at most so many texts. A float is a share of the
        texts. ``min_df=2`` drops most typing errors.
    stop_words : collection or "english", optional
        Words to leave out.
    lowercase, tokenize : bool, default False
        Whether to lower-case strings, and to split them at punctuation as well as at spaces. Set
        both for raw text.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column.
    idf_ : ndarray
        Each column's weight.

    Examples
    --------
    >>> tfidf = Tfidf().fit(["a cat", "a dog"])
    >>> tfidf.transform(["a cat sat"]).toarray().round(2).tolist()
    [[0.58, 0.81, 0.0]]
    """

    _file_kind = "Tfidf"

    # `set_output` wraps only the methods that a class itself defines.
    transform = TermWeights.transform
    fit_transform = TermWeights.fit_transform

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """List the terms in the order of their columns.

        Parameters
        ----------
        input_features : None, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        ndarray of objects
            The terms.
        """
        self._check_fitted()
        return np.fromiter(self.vocabulary_, object, len(self.vocabulary_))
