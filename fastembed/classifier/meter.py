"""Precision and recall of a classifier on labelled texts."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.classifier.network import Network
from fastembed.classifier.reading import Labelled, check_is_no_table, no_labelled_line
from fastembed.text.splitter import fasttext_tokens
from fastembed.text.subwords import to_bytes

_MISSED = -1.0  # the score of a true label that was not predicted
_PAIR = 2**31  # two numbers below this are held as one


class Meter:
    """A label that the model does not know counts as missed. Texts with no label are left out.

    `labels` has the model's labels, and then those that only the texts have. `confusions` counts
    each true label with the wrong one that came first in its place.
    """

    def __init__(
        self,
        network: Network,
        runs: Iterable[Labelled],
        name: str,
        k: int,
        threshold: float,
        predict: Callable[..., tuple[Ragged, np.ndarray, Ragged]] | None = None,
    ) -> None:
        """An estimator gives its own `predict`. Then a text with no label counts too."""
        known, prefix = network.lexicon.labels, to_bytes(network.settings.label)
        if not all(label.startswith(prefix) for label in known):
            prefix = b""  # a file need not hold the prefix that its model was trained with
        self._places = {label: place for place, label in enumerate(known)}
        self.lines, confused, records, is_table = 0, Counter[int](), [], False
        stated = [np.zeros(0, np.int64)]
        for lines, labels, _ in runs:
            found, chances, held = (predict or network.predict)(lines, k, threshold)
            if is_table := labels is not None:
                true = self._pairs((at, x) for at, each in enumerate(labels or ()) for x in each)
            else:
                unseen = _unseen_labels(network, lines, held.lengths, prefix)
                true = np.append(_pairs(held), self._pairs(unseen))
            has_label = np.bincount(true // _PAIR, minlength=len(lines)) >= (predict is None)
            self.lines += int(has_label.sum())
            counted = np.repeat(has_label, found.lengths)
            predicted, scores = _pairs(found)[counted], np.minimum(chances[counted], 1)
            records.append((predicted % _PAIR, scores, np.isin(predicted, true)))
            records.append(_misses(true[~np.isin(true, predicted)] % _PAIR))
            stated.append(true % _PAIR)
            confused.update(_confusions(predicted, true, len(lines)).tolist())
        self.labels, size = list(self._places), len(self._places)
        self._stated = np.bincount(np.concatenate(stated), minlength=size)
        if not self._stated[: None if prefix or is_table else len(known)].any():
            raise no_labelled_line(name, known[0].decode(errors="replace"))
        if not is_table:
            counts = zip(self.labels[len(known) :], self._stated[len(known) :], strict=True)
            check_is_no_table(name, dict(counts), self.lines, prefix)
        self.confusions = Counter({divmod(pair, _PAIR): n for pair, n in confused.items()})
        self._labels, self._scores, self._is_true = map(np.concatenate, zip(*records, strict=True))
        is_predicted = self._scores != _MISSED
        self._predicted = np.bincount(self._labels[is_predicted], minlength=size)
        self._right = np.bincount(self._labels[is_predicted & self._is_true], minlength=size)

    def _pairs(self, labels: Iterable[tuple[int, bytes]]) -> np.ndarray:
        """Return one number for each (line, label), giving places to the labels that are new."""
        places = self._places
        return np.array([at * _PAIR + places.setdefault(x, len(places)) for at, x in labels], int)

    def counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return how often each label was rightly predicted, predicted at all, and true."""
        return self._right, self._predicted, self._stated

    def macro_f1(self) -> float:
        """Return the mean F1 of the labels that were predicted or true."""
        uses = self._predicted + self._stated
        return float(np.mean(2 * self._right[uses > 0] / uses[uses > 0]))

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
        return np.append((right / (ends + 1))[useful], [1]), np.append(recall[useful], [0])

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


def _pairs(labels: Ragged) -> np.ndarray:
    """Return one number for each (line, label)."""
    lengths = labels.lengths
    return np.repeat(np.arange(len(lengths)), lengths) * _PAIR + labels.values


def _confusions(predicted: np.ndarray, true: np.ndarray, lines: int) -> np.ndarray:
    """Return one number for each (true label, wrong first prediction) of a line."""
    firsts = predicted[np.diff(predicted // _PAIR, prepend=-1) > 0]
    firsts, wrong = firsts[~np.isin(firsts, true)], np.full(lines, -1)
    wrong[firsts // _PAIR] = firsts % _PAIR
    instead = wrong[true // _PAIR]
    return np.asarray((true % _PAIR * _PAIR + instead)[instead >= 0])


def parse_metric(name: str, text: str) -> Callable[[Meter], float]:
    if text == "macroF1":
        return Meter.macro_f1
    pattern = r"(?:f1|(precisionAtRecall|recallAtPrecision):(\d+(?:\.\d*)?))(?::(.+))?"
    if not (parts := re.fullmatch(pattern, str(text))):
        raise ValueError(
            f"{name} is macroF1, or else f1, precisionAtRecall:PERCENT or "
            f"recallAtPrecision:PERCENT with :LABEL after it for one label, not {text!r}"
        )
    kind, percent, label = parts.groups()
    if kind is None:
        return lambda meter: meter.scores(label)["f1score"]
    method = Meter.precision_at_recall if kind == "precisionAtRecall" else Meter.recall_at_precision
    return lambda meter: method(meter, float(percent) / 100, label)
