"""Precision and recall of a classifier on labelled lines."""

import math
from collections.abc import Iterable

import numpy as np

from fastembed._arrays import Ragged
from fastembed.fasttext._network import Network
from fastembed.text.subwords import to_bytes

_MISSED = -1.0  # the score of a true label that was not predicted


class Meter:
    """Lines with no label that the model knows are left out, as in fastText."""

    def __init__(
        self, network: Network, blocks: Iterable[list[bytes]], name: str, k: int, threshold: float
    ) -> None:
        self._network, self.lines = network, 0
        size = len(network.lexicon.labels)
        self._stated = np.zeros(size, np.int64)
        records = []
        for lines in blocks:
            found, chances, stated = network.predict(lines, k, threshold)
            has_label = stated.lengths > 0
            self.lines += int(has_label.sum())
            self._stated += np.bincount(stated.values, minlength=size)
            counted = np.repeat(has_label, found.lengths)
            predicted, true = _pairs(found, size)[counted], _pairs(stated, size)
            missed = true[~np.isin(true, predicted)]
            scores = np.minimum(chances[counted], 1)
            records.append((predicted % size, scores, np.isin(predicted, true)))
            records.append((missed % size, np.full(len(missed), _MISSED), missed >= 0))
        if not self.lines:
            raise ValueError(
                f"{name} has no labelled line, or none with a label that the model knows; a line "
                f"looks like '{network.lexicon.labels[0].decode(errors='replace')} some text'"
            )
        self._labels, self._scores, self._is_true = map(np.concatenate, zip(*records, strict=True))
        is_predicted = self._scores != _MISSED
        self._predicted = np.bincount(self._labels[is_predicted], minlength=size)
        self._right = np.bincount(self._labels[is_predicted & self._is_true], minlength=size)

    def scores(self, label: str | bytes | None = None) -> dict[str, float]:
        """Return precision, recall and f1score; NaN where nothing was predicted or stated."""
        place = self._place(label)
        right, predicted, stated = (
            int(counts[place].sum()) for counts in (self._right, self._predicted, self._stated)
        )
        return {
            "precision": right / predicted if predicted else math.nan,
            "recall": right / stated if stated else math.nan,
            "f1score": 2 * right / (predicted + stated) if predicted + stated else math.nan,
        }

    def score_vs_true(self, label: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictions' scores, rising, and 1 for each true one. A miss scores -1."""
        chosen = self._labels == self._place(label) if label else slice(None)
        scores, is_true = self._scores[chosen], self._is_true[chosen]
        order = np.lexsort((is_true, scores))
        return scores[order], is_true[order].astype(float)

    def precision_recall_curve(self, label: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return both at each falling threshold until recall is full, and last (1, 0)."""
        scores, is_true = (values[::-1] for values in self.score_vs_true(label))
        ends = np.flatnonzero((np.diff(scores, append=-2) != 0) & (scores != _MISSED))
        if not len(ends):
            return np.zeros(0), np.zeros(0)
        right, stated = np.cumsum(is_true)[ends], self._stated[self._place(label)].sum()
        useful = slice(np.searchsorted(right, stated) + 1)
        recall = right / stated if stated else np.full(len(right), np.nan)
        return np.append((right / (ends + 1))[useful], 1), np.append(recall[useful], 0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nanmax(recalls[precisions >= precision], initial=0))

    def _place(self, label: str | bytes | None) -> int | slice:
        if not label:
            return slice(None)
        place = self._network.dictionary.find(to_bytes(label)) - len(self._network.lexicon.words)
        if place < 0:
            raise ValueError(f"the model has no label {label!r}; give it with its prefix")
        return place


def _pairs(labels: Ragged, size: int) -> np.ndarray:
    """Return one number for each (line, label)."""
    lengths = labels.lengths
    return np.repeat(np.arange(len(lengths)), lengths) * size + labels.values
