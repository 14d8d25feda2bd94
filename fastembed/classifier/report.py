"""How well a classifier does on each label, and which labels it confuses."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastembed.classifier.meter import Meter
from fastembed.formats.keys import readable

_SHOWN_CONFUSIONS = 10


class Scores(NamedTuple):
    """A label's scores. A share of nothing is 0, and `support` counts the texts that have it."""

    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, repr=False)
class ClassifierReport:
    """A classifier's results on labelled texts. Print it for a table.

    Attributes
    ----------
    labels : dict
        The `Scores` of each label that was true or predicted: its `precision`, `recall`, `f1` and
        `support`, which counts the texts that have it. They are in order of falling support.
    micro, macro : Scores
        The scores over all predictions together, and the mean of the labels' scores.
    confusions : list of (true label, predicted label, count)
        The commonest come first. A text counts if its likeliest label is wrong.

    Examples
    --------
    >>> from fastembed import TextClassifier
    >>> texts, labels = ["a fine film", "a dull film"] * 50, ["good", "bad"] * 50
    >>> classifier = TextClassifier(epoch=25, thread=1).fit(texts, labels)
    >>> report = classifier.report(["so fine", "so dull"], ["good", "good"])
    >>> report.labels["good"].recall, report.confusions
    (0.5, [('good', 'bad', 1)])
    """

    labels: dict[Any, Scores]
    micro: Scores
    macro: Scores
    confusions: list[tuple[Any, Any, int]]

    def __repr__(self) -> str:
        rows = [(readable(label), scores) for label, scores in self.labels.items()]
        rows += [("micro average", self.micro), ("macro average", self.macro)]
        width = max(len(name) for name, _ in rows)
        lines = [f"{'':{width}}  precision  recall     f1  support"]
        lines += ["{:{w}}  {:9.3f}  {:6.3f}  {:5.3f}  {:7}".format(x, *y, w=width) for x, y in rows]
        lines += ["", "Commonest confusions (true -> predicted):"] if self.confusions else []
        for true, predicted, count in self.confusions[:_SHOWN_CONFUSIONS]:
            lines.append(f"{count:7}  {readable(true)} -> {readable(predicted)}")
        return "\n".join(lines)


def report_of(meter: Meter, names: list[Any]) -> ClassifierReport:
    """`names` has one for each of the meter's labels."""
    right, predicted, stated = meter.counts()
    used = [x for x in np.argsort(-stated, kind="stable").tolist() if stated[x] or predicted[x]]
    labels = {names[x]: _scores(right[x], predicted[x], stated[x]) for x in used}
    micro = _scores(right.sum(), predicted.sum(), stated.sum())
    precision, recall, f1, _ = np.mean([*labels.values()], axis=0).tolist()
    confusions = sorted(meter.confusions.items(), key=lambda each: (-each[1], each[0]))
    named = [(names[true], names[wrong], count) for (true, wrong), count in confusions]
    return ClassifierReport(labels, micro, Scores(precision, recall, f1, micro.support), named)


def _scores(right: int, predicted: int, stated: int) -> Scores:
    totals = predicted, stated, (predicted + stated) / 2
    precision, recall, f1 = (float(right / total) if total else 0.0 for total in totals)
    return Scores(precision, recall, f1, int(stated))
