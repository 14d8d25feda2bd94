"""From scikit-learn's X and y to the texts and labels that the classifier reads."""

from collections.abc import Iterator, Mapping
from itertools import compress, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from fastembed._base import checks
from fastembed.classifier.planning import check_weighted_classes
from fastembed.classifier.reading import Labelled, read_lines
from fastembed.classifier.settings import Settings
from fastembed.files.cells import is_missing, whole_number

_LISTS = list, tuple, set, frozenset, np.ndarray
NO_LABEL = b" none"  # what a text without labels is trained on; the model does not keep it


class Targets(NamedTuple):
    """The labels of some texts, in one flat array."""

    labels: np.ndarray
    lengths: np.ndarray  # the number that each text has
    form: Literal["single", "lists", "indicator"]
    columns: np.ndarray | None = None  # of an indicator matrix

    def grouped(self, names: list[Any]) -> list[list[Any]]:
        """Return a list for each text, given a name for each of `labels`."""
        if self.form == "single":
            return [[name] for name in names]
        return [
            names[start:stop] for start, stop in pairwise([0, *np.cumsum(self.lengths).tolist()])
        ]


def targets_in(y: Any) -> Targets:
    """Take a label for each text, a list of labels for each, or a matrix of 0 and 1."""
    y = y.toarray() if hasattr(y, "toarray") else y
    rows: Any = y if isinstance(y, list | tuple) else np.atleast_1d(np.asarray(y))
    may_hold_lists = not isinstance(rows, np.ndarray) or (rows.ndim, rows.dtype) == (1, object)
    are_lists = [isinstance(each, _LISTS) for each in rows] if may_hold_lists else []
    is_matrix = isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] > 1
    if any(are_lists):
        if not all(are_lists):
            raise ValueError(
                "y mixes lists of labels with single labels; give a list for each text"
            )
        is_matrix = len({*map(len, rows)}) == 1 and len(rows[0]) > 1
        is_matrix = is_matrix and all(x in (0, 1) for row in rows for x in row)
        if not is_matrix or isinstance(rows[0], set | frozenset):
            lists = [list(dict.fromkeys(each)) for each in rows]
            labels = labels_in([label for each in lists for label in each])
            return Targets(labels, np.array([*map(len, lists)]), "lists")
    if not is_matrix:
        return Targets(labels := labels_in(y), np.ones(len(labels), int), "single")
    matrix = np.array([*rows])
    if not np.isin(matrix, (0, 1)).all():
        raise ValueError(
            f"y has shape {matrix.shape}; give one label for each text, a list of labels for each, "
            "or a matrix of 0 and 1 with a column for each label"
        )
    columns = np.arange(matrix.shape[1])
    return Targets(np.nonzero(matrix)[1], np.count_nonzero(matrix, 1), "indicator", columns)


def labels_in(y: Any) -> np.ndarray:
    labels = np.asarray(y)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.ndim != 1 or not len(labels):
        raise ValueError(
            f"y has shape {labels.shape}; give at least one text, and one label for each"
        )
    if any(map(is_missing, set(labels.tolist()))):
        raise ValueError("y has a missing label; drop those rows")
    return labels


def classes_among(*labels: np.ndarray) -> np.ndarray:
    if len({isinstance(each[0], str) for each in labels}) > 1:  # NumPy would make all strings
        raise ValueError("the classes mix strings and numbers; give the same type in every call")
    return np.unique(np.concatenate(labels))


def names_of(numbers: np.ndarray) -> list[bytes]:
    """No token can hold a space, so no word of a text is ever taken for one of these labels."""
    names = np.array([b" %d" % number for number in range(numbers.max(initial=0) + 1)], object)
    return list(names[numbers])


def named_labels(classes: np.ndarray, y: Any) -> tuple[list[list[bytes]], list[Any]]:
    """Return the names of each text's labels, and the classes followed by any new labels."""
    places, targets = {each: place for place, each in enumerate(classes.tolist())}, targets_in(y)
    numbered = {whole_number(each): each for each in places} | {None: None}
    labels = targets.labels.tolist()
    spelling = {x: x if x in places else numbered.get(whole_number(x)) for x in set(labels)}
    spelt = (x if spelling[x] is None else spelling[x] for x in labels)
    numbers = [places.setdefault(label, len(places)) for label in spelt]
    return targets.grouped(names_of(np.array(numbers, int))), list(places)


def numbered_weights(class_weight: Any, classes: np.ndarray) -> Any:
    if not isinstance(class_weight, Mapping):
        return class_weight
    places = {each: place for place, each in enumerate(classes.tolist())}
    check_weighted_classes({each: each for each in class_weight}, places)
    return {f" {places[each]}": x for each, x in class_weight.items() if each in places}


def runs_of(X: Any, labels: list[list[bytes]]) -> Iterator[Labelled]:
    count = 0
    for lines in read_lines(X, Settings()):
        if (count := count + len(lines)) <= len(labels):
            yield Labelled(lines, labels[count - len(lines) : count], [1.0] * len(lines))
    if count != len(labels):
        raise miscount(count, len(labels))


def miscount(texts: int, labels: int) -> ValueError:
    return ValueError(f"X has {texts:,} texts and y has {labels:,} labels; give one label for each")


def stratified_sample(targets: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Choose that share of each class at random, and leave every class some texts."""
    fraction = checks.number("validation_fraction", fraction, 0, 1)
    order = np.lexsort((np.random.default_rng(seed).random(len(targets)), targets))
    counts, is_held = np.bincount(targets), np.empty(len(targets), bool)
    ranks = np.arange(len(targets)) - np.repeat(np.cumsum(counts) - counts, counts)
    is_held[order] = ranks < np.repeat(np.minimum(np.round(fraction * counts), counts - 1), counts)
    if not is_held.any():
        raise ValueError("validation_fraction sets no text aside; raise it, or give X_val to fit")
    return is_held


def setting_aside(
    runs: Iterator[Labelled], is_held: np.ndarray, held: list[Labelled]
) -> Iterator[Labelled]:
    """Copy some texts to `held`, and give them a weight of zero, which leaves them untrained."""
    start = 0
    for lines, labels, _ in runs:
        marks = is_held[start : (start := start + len(lines))]
        held.append(Labelled(list(compress(lines, marks)), list(compress(labels or (), marks))))
        yield Labelled(lines, labels, (1.0 - marks).tolist())


def metric_of(scoring: Any) -> str | None:
    metrics = {None: None, "accuracy": "f1", "f1_macro": "macroF1"}
    if scoring not in metrics:
        raise ValueError(f"scoring must be 'accuracy', 'f1_macro' or None, not {scoring!r}")
    return metrics[scoring]
