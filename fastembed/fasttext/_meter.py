"""Precision and recall of a classifier on labelled lines."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from fastembed._arrays import Ragged
from fastembed.fasttext._examples import check_is_no_table
from fastembed.fasttext._network import Network
from fastembed.text.splitting import fasttext_tokens
from fastembed.text.subwords import to_bytes

_MISSED = -1.0  # the score of a true label that was not predicted


class Meter:
    """A label that the model does not know counts as missed. Lines with no label are left out.

    `labels` has the model's labels, and then those that only the lines have.
    """

    def __init__(
        self, network: Network, blocks: Iterable[list[bytes]], name: str, k: int, threshold: float
    ) -> None:
        known, prefix = network.lexicon.labels, to_bytes(network.settings.label)
        if not all(label.startswith(prefix) for label in known):
            prefix = b""  # a file does not hold the prefix that its model was trained with
        self.lines, size = 0, len(known)
        self._stated = np.zeros(size, np.int64)
        unseen: Counter[bytes] = Counter()
        records = []
        for lines in blocks:
            found, chances, stated = network.predict(lines, k, threshold)
            has_label = stated.lengths > 0
            for at, label in _unseen_labels(network, lines, stated.lengths, prefix):
                has_label[at] = True
                unseen[label] += 1
            self.lines += int(has_label.sum())
            self._stated += np.bincount(stated.values, minlength=size)
            counted = np.repeat(has_label, found.lengths)
            predicted, true = _pairs(found, size)[counted], _pairs(stated, size)
            scores = np.minimum(chances[counted], 1)
            records.append((predicted % size, scores, np.isin(predicted, true)))
            records.append(_misses(true[~np.isin(true, predicted)] % size))
        if not (self._stated.any() or (prefix and unseen)):
            raise ValueError(
                f"{name} has no labelled line; a line looks like "
                f"'{known[0].decode(errors='replace')} some text'"
            )
        check_is_no_table(name, unseen, self.lines, prefix)
        self.labels = [*known, *unseen]
        self._places = {label: place for place, label in enumerate(self.labels)}
        self._stated = np.append(self._stated, np.array([*unseen.values()], np.int64))
        records.append(_misses(np.repeat(np.arange(size, len(self.labels)), self._stated[size:])))
        self._labels, self._scores, self._is_true = map(np.concatenate, zip(*records, strict=True))
        is_predicted, size = self._scores != _MISSED, len(self.labels)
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
        if (place := self._places.get(to_bytes(label))) is None:
            raise ValueError(f"the model has no label {label!r}; give it with its prefix")
        return place


def _unseen_labels(
    network: Network, lines: list[bytes], known_counts: np.ndarray, prefix: bytes
) -> Iterator[tuple[int, bytes]]:
    """Yield each label that the model lacks, after the number of its line.

    With no prefix to go by, that is the first token of a line that has no known label.
    """
    if not prefix:
        for at in np.flatnonzero(known_counts == 0).tolist():
            yield from ((at, token) for token in fasttext_tokens(lines[at])[:1])
        return
    prefixes = np.fromiter((line.count(prefix) for line in lines), np.int64, len(lines))
    for at in np.flatnonzero(prefixes > known_counts).tolist():
        labels = (token for token in fasttext_tokens(lines[at]) if token.startswith(prefix))
        yield from ((at, label) for label in labels if network.dictionary.find(label) < 0)


def _misses(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return labels, np.full(len(labels), _MISSED), np.ones(len(labels), bool)


def _pairs(labels: Ragged, size: int) -> np.ndarray:
    """Return one number for each (line, label)."""
    lengths = labels.lengths
    return np.repeat(np.arange(len(lengths)), lengths) * size + labels.values
