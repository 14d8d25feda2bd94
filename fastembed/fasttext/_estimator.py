"""The classifier under scikit-learn's conventions."""

import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed._progress import progress_shown
from fastembed._sklearn import ClassifierMixin, TextEstimator
from fastembed.fasttext._examples import examples_of, read_lines
from fastembed.fasttext._model import as_text
from fastembed.fasttext._network import Network
from fastembed.fasttext._settings import RUNNING, SUPERVISED, for_training
from fastembed.fasttext._training import trained, untrained
from fastembed.formats import native
from fastembed.formats.fields import Field, Group, Keys, Part
from fastembed.formats.native import Contents
from fastembed.text.texts import Texts, column_of

_SAVED_ARGUMENTS = "lr dim epoch minCount minn maxn neg wordNgrams loss bucket thread lrUpdateRate"


class _Classes(Keys):
    """Labels keep their NumPy type."""

    def write(self, contents: Contents, key: str, value: Any) -> None:
        super().write(contents, key, value.tolist())
        contents.settings["class_dtype"] = value.dtype.str

    def read(self, contents: Contents, key: str) -> Any:
        dtype = np.dtype(contents.settings["class_dtype"])
        return np.array(super().read(contents, key), dtype if dtype.kind in "biufO" else None)


class _NetworkPart(Part):
    def write(self, contents: Contents, key: str, value: Any) -> None:
        contents.include(key, value.contents())


class TextClassifier(ClassifierMixin, TextEstimator):
    """fastText's classifier for texts in memory, each with one label.

    It works in scikit-learn's pipelines and searches. The arguments and defaults are those of
    `train_supervised`; ``thread=-1`` uses all cores. Texts are strings, or the lines or records at
    a `pathlib.Path`.

    Attributes
    ----------
    classes_
        The labels, sorted: the columns of `predict_proba`.

    Examples
    --------
    >>> texts, labels = ["a fine film", "a dull film"] * 50, ["good", "bad"] * 50
    >>> TextClassifier(epoch=25).fit(texts, labels).predict(["so dull"]).tolist()
    ['bad']
    """

    file_kind = "TextClassifier"
    saved_fields = (
        Group("arguments", *map(Field, (*_SAVED_ARGUMENTS.split(), "verbose", "seed"))),
        Group("arguments", Field("pretrainedVectors", saved_as=lambda path: os.fspath(path or ""))),
        Group("arguments", Field("deterministic", default=False)),
        _Classes("classes_", "classes"),
        _NetworkPart("_network", "network", kind=Network),
    )
    _own_attributes = frozenset(RUNNING)
    thread: int
    deterministic: bool

    def __init__(
        self,
        *,
        lr: float = 0.1,
        dim: int = 100,
        epoch: int = 5,
        minCount: int = 1,
        minn: int = 0,
        maxn: int = 0,
        neg: int = 5,
        wordNgrams: int = 1,
        loss: str = "softmax",
        bucket: int = 2_000_000,
        thread: int = -1,
        lrUpdateRate: int = 100,
        verbose: int = 0,
        pretrainedVectors: str | os.PathLike[str] = "",
        seed: int = 0,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_minutes: float | None = None,
        deterministic: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def fit(self, X: Texts, y: ArrayLike) -> "TextClassifier":
        """Train on texts and their labels, which may be of any one sortable type."""
        given, texts = self.get_params(deep=False), _texts(X)
        running = {name: given.pop(name) for name in RUNNING}
        settings = for_training(SUPERVISED | given)
        classes, targets = _classes(y, len(texts))
        # No token can hold a space, so no word of a text is ever taken for a label.
        names = [b" %d" % number for number in range(len(classes))]

        def shown_as(network: Network, losses: list[float]) -> "TextClassifier":
            self._hold(network, classes)
            return self

        with progress_shown(settings.verbose > 0):
            examples = examples_of(texts, names, targets, settings.thread)
            network = trained(untrained(examples, settings), examples, shown_as=shown_as, **running)
        return shown_as(network, [])

    def predict(self, X: Texts) -> np.ndarray:
        found, _, _ = self._fitted().predict(_texts(X), 1, -1)
        return self.classes_[self._columns[found.values]]

    def predict_proba(self, X: Texts) -> np.ndarray:
        """Return a row for each text, which sums to 1, with a column for each of `classes_`."""
        found, chances, _ = self._fitted().predict(texts := _texts(X), -1, -1)
        table = np.zeros((len(texts), len(self.classes_)))
        table[np.repeat(np.arange(len(texts)), found.lengths), self._columns[found.values]] = (
            chances
        )
        return table / table.sum(axis=1, keepdims=True)

    def score(self, X: Texts, y: ArrayLike, sample_weight: Any = None) -> float:
        """Return the accuracy. Unlike scikit-learn's own, this takes labels such as 0.5."""
        predicted = self.predict(X)
        classes, targets = _classes(y, len(predicted))
        return float(np.average(predicted == classes[targets], weights=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return "_network" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = self.thread != 1 and not self.deterministic
        return tags

    def _hold(self, network: Network, classes: np.ndarray) -> None:
        self._columns = np.array([int(name) for name in network.lexicon.labels])
        if sorted(self._columns.tolist()) != list(range(len(classes))):
            raise ValueError("its labels do not fit its classes")
        self._network, self.classes_ = network.without_prefix(), classes

    def _fitted(self) -> Network:
        self._check_fitted()
        self._network = self._network.with_threads(self.thread)
        return self._network

    # A pickle holds the native file, so that later releases can open it.

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if k not in ("_network", "_columns")}
        if self.__sklearn_is_fitted__():
            native.save(file := io.BytesIO(), self._network.contents())
            state["_network"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(TextClassifier()) | state)
        if "_network" in state:
            network = Network.from_contents(native.load(io.BytesIO(state["_network"])))
            self._hold(network, self.classes_)

    def _finish_loading(self) -> None:
        # Arguments that a file does not hold get their defaults.
        self.__dict__.update(vars(TextClassifier()) | vars(self))
        self._hold(self._network, self.classes_)


def _texts(texts: Any) -> list[bytes]:
    if isinstance(texts, os.PathLike):
        return [line for block in read_lines(texts) for line in block]
    return list(map(as_text, column_of(texts)))


def _classes(y: Any, texts: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct labels, and each text's place among them."""
    if isinstance(y, list | tuple) and any(isinstance(each, list | tuple | set) for each in y):
        raise ValueError("y must have one label for each text; for several, use train_supervised")
    labels = np.asarray(y)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.shape != (texts,) or not texts:
        raise ValueError(
            f"X has {texts:,} texts and y has shape {labels.shape}; "
            "give at least one text, and one label for each"
        )
    if any(label is None or label != label for label in set(labels.tolist())):
        raise ValueError("y has a missing label; drop those rows")
    return np.unique(labels, return_inverse=True)
