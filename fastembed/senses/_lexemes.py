"""AutoExtend's objective, in which every dimension is a problem of its own."""

import threading
from typing import Any

import numpy as np


class Lexemes:
    """Lexeme l joins word ``words[l]`` and synset ``synsets[l]``. Arrays have a column a dimension.

    The encoder E splits a word w among its lexemes, which sum to the synsets s. The decoder D
    splits a synset among its lexemes, which should sum to the words again. The loss is

        a * mean (sum of D s - w)^2 + b * mean (E w - D s)^2 + c * mean (s - related s)^2
    """

    def __init__(
        self, words: np.ndarray, synsets: np.ndarray, related: np.ndarray, weights: np.ndarray
    ) -> None:
        self._words, self._synsets = words, synsets
        self._to_words, self._to_synsets = _summing(words), _summing(synsets)
        size = self._to_synsets.shape[0]
        gaps = (_summing(related[:, 0], size) - _summing(related[:, 1], size)).T
        self._laplacian = (gaps.T @ gaps).tocsr()
        terms = np.maximum([self._to_words.shape[0], len(words), len(related)], 1)
        self._weights = (weights / terms).tolist()
        self._shares = [
            (1 / np.bincount(owners))[owners, None].astype(np.float32)
            for owners in (words, synsets)
        ]

    def start(self, width: int) -> np.ndarray:
        """Return E and D that split evenly."""
        return np.repeat(self._shares, width, axis=2)

    def vectors(self, inputs: np.ndarray, splits: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the synsets, and the lexemes as words and as synsets give them."""
        encoded = splits[0] * inputs[self._words]
        synsets = self._to_synsets @ encoded
        return synsets, encoded, splits[1] * synsets[self._synsets]

    def measure(self, inputs: np.ndarray, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each dimension's loss, and its gradient."""
        a, b, c = self._weights
        synsets, encoded, decoded = self.vectors(inputs, splits)
        missed, gaps = self._to_words @ decoded - inputs, encoded - decoded
        pulls = self._laplacian @ synsets
        loss = a * _dots(missed, missed) + b * _dots(gaps, gaps) + c * _dots(synsets, pulls)
        gaps *= 2 * b
        by_decoded = (2 * a * missed)[self._words] - gaps
        by_synsets = self._to_synsets @ (splits[1] * by_decoded) + 2 * c * pulls
        gradient = np.empty_like(splits)
        np.multiply(gaps + by_synsets[self._synsets], inputs[self._words], out=gradient[0])
        np.multiply(by_decoded, synsets[self._synsets], out=gradient[1])
        return loss, gradient

    def fit(
        self, inputs: np.ndarray, steps: int, stop: threading.Event
    ) -> tuple[np.ndarray, np.ndarray]:
        """Descend, keeping each split's sum at 1; return E and D, and the loss along the way."""
        splits = self.start(inputs.shape[1])
        loss, gradient = self._projected(inputs, splits)
        rates = 0.01 / np.maximum(np.abs(gradient).max(axis=(0, 1)), 1e-30)
        losses = [loss.sum()]
        while len(losses) <= steps and not stop.is_set():
            tried = splits - rates * gradient
            new_loss, new_gradient = self._projected(inputs, tried)
            worse = ~(new_loss < loss)
            for new, old in ((tried, splits), (new_gradient, gradient), (new_loss, loss)):
                new[..., worse] = old[..., worse]
            splits, gradient, loss = tried, new_gradient, new_loss
            rates *= np.where(worse, 1 / 3, 1.1).astype(rates.dtype)
            losses.append(loss.sum())
        return splits, np.array(losses)

    def _projected(self, inputs: np.ndarray, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss, gradient = self.measure(inputs, splits)
        gradient[0] -= (self._to_words @ gradient[0])[self._words] * self._shares[0]
        gradient[1] -= (self._to_synsets @ gradient[1])[self._synsets] * self._shares[1]
        return loss, gradient


def _summing(owners: np.ndarray, size: int | None = None) -> Any:
    """Return the matrix that adds row i to row ``owners[i]``."""
    from scipy import sparse

    entries = np.ones(len(owners), np.float32), (owners, np.arange(len(owners)))
    return sparse.csr_array(entries, (size or owners.max() + 1, len(owners)))


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->j", first, second, dtype=np.float64))
