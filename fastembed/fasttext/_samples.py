"""From scikit-learn's X and y to the texts and labels that the classifier reads."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.classifier.reading import Labelled, read_lines
from fastembed.classifier.settings import Settings
from fastembed.files.cells import is_missing, whole_number


def labels_in(y: Any) -> np.ndarray:
    if isinstance(y, list | tuple) and any(isinstance(each, list | tuple | set) for each in y):
        raise ValueError("y must have one label for each text; for several, use train_supervised")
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
    names = np.array([b" %d" % number for number in range(numbers.max() + 1)], object)
    return list(names[numbers])


def named_labels(classes: np.ndarray, y: Any) -> tuple[list[bytes], list[Any]]:
    """Return the names of some labels, and the classes followed by those labels that are new."""
    places = {each: place for place, each in enumerate(classes.tolist())}
    numbered = {whole_number(each): each for each in places} | {None: None}
    labels = labels_in(y).tolist()
    spelling = {x: x if x in places else numbered.get(whole_number(x)) for x in set(labels)}
    spelt = (x if spelling[x] is None else spelling[x] for x in labels)
    numbers = [places.setdefault(label, len(places)) for label in spelt]
    return names_of(np.array(numbers)), list(places)


def numbered_weights(class_weight: Any, classes: np.ndarray) -> Any:
    if not isinstance(class_weight, Mapping):
        return class_weight
    places = {each: place for place, each in enumerate(classes.tolist())}
    for each in class_weight.keys() - places.keys():
        raise ValueError(f"{each!r} has a class weight, but no text has that label; correct it")
    return {f" {places[each]}": weight for each, weight in class_weight.items()}


def runs_of(X: Any, names: list[bytes]) -> Iterator[Labelled]:
    count = 0
    for lines in read_lines(X, Settings()):
        if (count := count + len(lines)) <= len(names):
            labels = [[name] for name in names[count - len(lines) : count]]
            yield Labelled(lines, labels, [1.0] * len(lines))
    if count != len(names):
        raise miscount(count, len(names))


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
