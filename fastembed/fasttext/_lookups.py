"""The part of fastText's model object that looks up words, labels and their vectors."""

from functools import cached_property
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import Ragged, aligned_empty
from fastembed.classifier.network import Network
from fastembed.classifier.reading import as_text
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.text._ngrams import character_ngram_texts, token_hash
from fastembed.text.splitter import fasttext_tokens
from fastembed.vectors import search

EOS, BOW, EOW = END_OF_LINE.decode(), "<", ">"


class Lookups:
    _network: Network

    @cached_property
    def words(self) -> list[str]:
        """The list of words, by falling count."""
        return list(self.get_words())

    @cached_property
    def labels(self) -> list[str]:
        """The list of labels, or for an unsupervised model its words."""
        return list(self.get_labels())

    def __getitem__(self, word: str) -> np.ndarray:
        return self.get_word_vector(word)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.get_word_id(word) >= 0

    def get_dimension(self) -> int:
        """Return the number of values in a vector."""
        return self._network.settings.dim

    def is_quantized(self) -> bool:
        """Return whether the model is compressed, as by `quantize`."""
        return self._network.is_quantized

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """Return the list of words, by falling count.

        Parameters
        ----------
        include_freq : bool, default False
            Return a pair of that list and an array of the counts.
        on_unicode_error : str, default "strict"
            How to decode a result that is not UTF-8, as for `bytes.decode`.
        """
        words = decoded_tokens(self._network.lexicon.words, on_unicode_error)
        return (words, np.array(self._network.lexicon.word_counts)) if include_freq else words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """Return the list of labels, or for an unsupervised model its words.

        Parameters
        ----------
        include_freq : bool, default False
            Return a pair of that list and an array of the counts.
        on_unicode_error : str, default "strict"
            How to decode a result that is not UTF-8, as for `bytes.decode`.
        """
        if not self._network.is_supervised:
            return self.get_words(include_freq, on_unicode_error)
        labels = decoded_tokens(self._network.lexicon.labels, on_unicode_error)
        return (labels, np.array(self._network.lexicon.label_counts)) if include_freq else labels

    def get_word_id(self, word: str) -> int:
        """Return the number of a word's row in the input matrix, or -1 if it is unknown.

        Parameters
        ----------
        word : str
            The word to look up.
        """
        return self._network.word_id(as_text(word))

    def get_label_id(self, label: str) -> int:
        """Return a label's place in `labels`, or -1 if it is unknown.

        Parameters
        ----------
        label : str
            The label, with its prefix.
        """
        network = self._network
        return max(network.dictionary.find(as_text(label)) - len(network.lexicon.words), -1)

    def get_subword_id(self, subword: str) -> int:
        """Return the row of the input matrix that an n-gram hashes to, before any pruning.

        Parameters
        ----------
        subword : str
            The character n-gram, with ``<`` or ``>`` if it is at a word's start or end.
        """
        network = self._network
        if not network.buckets.count:
            raise ValueError("the model has no n-grams; train it with maxn above 0")
        return len(network.lexicon.words) + token_hash(as_text(subword)) % network.buckets.count

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Any]:
        """Return the parts that make up a word's vector, and their rows.

        Parameters
        ----------
        word : str
            Any word.
        on_unicode_error : str, default "strict"
            How to decode a result that is not UTF-8, as for `bytes.decode`.

        Returns
        -------
        subwords : list of str
            The word itself, if it is known, and then its character n-grams.
        rows : ndarray of int
            The row of each in the input matrix.
        """
        network, token = self._network, as_text(word)
        given, own = network.settings, network.word_id(token)
        texts = character_ngram_texts(token, given.minn, given.maxn, network.buckets.count)
        rows = network.buckets.file_rows(network.ngrams([token]).values >> 1).tolist()
        pairs = [(token, own)] if own >= 0 else []
        pairs += [(t, len(network.words) + r) for t, r in zip(texts, rows, strict=True) if r >= 0]
        rows_array = np.array([row for _, row in pairs], np.int64)
        return decoded_tokens([text for text, _ in pairs], on_unicode_error), rows_array

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> tuple[Any, Any]:
        """Split a text into its words and its labels, as the model reads them.

        Parameters
        ----------
        text : str or list of str
            One text, or several.
        on_unicode_error : str, default "strict"
            This is accepted for fastText's sake, and has no effect.

        Returns
        -------
        words, labels : list
            The words, ending with "</s>", and those labels that the model knows. For several texts,
            each is a list of such lists.
        """
        if not isinstance(text, str):
            lines = [self.get_line(each) for each in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        line, split = as_text(text), self._network.splitter
        tokens = [
            *decoded_tokens(fasttext_tokens(split(line) if split else line), "surrogateescape"),
            EOS,
        ]
        labels = [token for token in tokens if self.get_label_id(token) >= 0]
        prefix = self._network.settings.label
        return [each for each in tokens if not (each.startswith(prefix) or each in labels)], labels

    def get_word_vector(self, word: str) -> np.ndarray:
        """Return the mean of a word's own row, if it has one, and the rows of its n-grams.

        Parameters
        ----------
        word : str
            Any word. One that has neither a row nor n-grams gets zeros.
        """
        return self._network.word_vectors([as_text(word)])[0]

    def get_sentence_vector(self, text: str) -> np.ndarray:
        """Return one vector for a whole text.

        For a classifier it is the hidden layer: the mean of the rows of the text's words and
        n-grams. For an unsupervised model it is the mean of the words' unit vectors.

        Parameters
        ----------
        text : str
            The text, as one string.
        """
        network = self._network
        if network.is_supervised:
            return network.means(network.encode([as_text(text)])[0])[0]
        vectors = search.unit(network.word_vectors(fasttext_tokens(as_text(text))))
        return vectors.sum(axis=0) / max(int(vectors.any(axis=1).sum()), 1)

    def get_input_vector(self, ind: int) -> np.ndarray:
        """Return a copy of one row of the input matrix.

        Parameters
        ----------
        ind : int
            The row's number, as `get_word_id` or `get_subwords` gives it.
        """
        network = self._network
        words, buckets = len(network.words), network.buckets
        stored = buckets.stored if buckets.is_pruned else None
        rows = words + (buckets.count if stored is None else len(stored))
        row = checks.integer("ind", ind, 0, rows - 1)
        bucket = row - words if stored is None or row < words else int(stored[row - words])
        feature = 2 * row if row < words else 2 * bucket + 1
        return network.means(Ragged.singles(np.array([feature], np.uint32)))[0]

    def get_input_matrix(self) -> np.ndarray:
        """Return a copy of the input matrix, with a row for each word and then for each bucket."""
        network = self._unquantized("has no plain input matrix")
        matrix = aligned_empty((len(network.words) + network.buckets.count, self.get_dimension()))
        start = 0
        for block in network.input_blocks():
            matrix[start : start + len(block)] = block
            start += len(block)
        return matrix

    def get_output_matrix(self) -> np.ndarray:
        """Return a copy of the output matrix, with a row for each label, or if none, each word."""
        return np.array(self._unquantized("has no plain output matrix").outputs)

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Return the (cosine, word) pairs that are nearest to a word, best first.

        Parameters
        ----------
        word : str
            Any word, which is left out of the result.
        k : int, default 10
            The number of words to return.
        on_unicode_error : str, default "strict"
            How to decode a result that is not UTF-8, as for `bytes.decode`.
        """
        return self._nearest([word], [1], k, on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Return the (cosine, word) pairs that are nearest to A - B + C, best first.

        Parameters
        ----------
        wordA, wordB, wordC : str
            The words, such as "berlin", "germany" and "france". They are left out of the result.
        k : int, default 10
            The number of words to return.
        on_unicode_error : str, default "strict"
            How to decode a result that is not UTF-8, as for `bytes.decode`.
        """
        return self._nearest([wordA, wordB, wordC], [1, -1, 1], k, on_unicode_error)

    def _nearest(
        self, words: list[str], signs: list[int], k: int, errors: str
    ) -> list[tuple[float, str]]:
        network, tokens = self._network, list(map(as_text, words))
        query = search.unit(np.array(signs) @ search.unit(network.word_vectors(tokens)))
        scores = search.cosines(network.vocabulary_vectors, query)
        given = set(map(network.word_id, tokens))
        rows, cosines = search.best(scores, checks.integer("k", k, 0), given)
        found = decoded_tokens([network.lexicon.words[row] for row in rows], errors)
        return list(zip(cosines, found, strict=True))

    def _unquantized(self, consequence: str) -> Network:
        if self._network.is_quantized:
            raise ValueError(f"a quantised model {consequence}; load the .bin that it came from")
        return self._network


def decoded_tokens(tokens: list[bytes], errors: str) -> list[str]:
    try:
        return [token.decode("utf-8", errors) for token in tokens]
    except UnicodeDecodeError as error:
        error.reason += f" in {error.object!r}; pass on_unicode_error='replace' or 'ignore'"
        raise
