"""The classifier under scikit-learn's conventions."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed._base import checks
from fastembed._base.arrays import Ragged
from fastembed._base.docstrings import borrowing
from fastembed._base.progress import progress_shown
from fastembed._sklearn import ClassifierMixin, TextEstimator
from fastembed.classifier import compression, planning
from fastembed.classifier.evidence import Evidence, Weighted
from fastembed.classifier.examples import Examples, examples_of
from fastembed.classifier.meter import Meter
from fastembed.classifier.network import EXTRA, Network
from fastembed.classifier.reading import HeldOut, all_lines, as_text
from fastembed.classifier.report import ClassifierReport, report_of
from fastembed.classifier.settings import RUNNING, Shared
from fastembed.classifier.training import History, trained
from fastembed.corpus.open import Samples
from fastembed.fasttext._model import _FastText
from fastembed.fasttext._samples import (
    NO_LABEL,
    Targets,
    classes_among,
    labels_in,
    metric_of,
    miscount,
    named_labels,
    names_of,
    numbered_weights,
    runs_of,
    setting_aside,
    stratified_sample,
    targets_in,
)
from fastembed.fasttext.FastText import train_supervised
from fastembed.files.streams import File
from fastembed.formats import native
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.formats.fields import Field, Keys, Part
from fastembed.formats.native import Contents
from fastembed.text.splitter import loaded_tokenize, saved_tokenize

_FITTING = "preset", "early_stopping", "validation_fraction", "n_iter_no_change", "scoring"
_PRESET = "epoch", "lr", "loss", "wordNgrams", "minn", "maxn", "dim", "bucket"
_UNSAVED = *RUNNING, "temp_dir", "pretrainedVectors"  # paths are private, and of one machine


class _Arguments(Field):
    """The estimator's parameters. One that a file lacks keeps its default."""

    def save(self, owner: Any, contents: Contents) -> None:
        saved = {k: v for k, v in owner.get_params(deep=False).items() if k not in _UNSAVED}
        saved["tokenize"] = saved_tokenize(owner.tokenize)
        if isinstance(owner.class_weight, Mapping):  # JSON has only strings for keys
            saved["class_weight"] = list(owner.class_weight.items())
        contents.settings[self.name] = saved

    def load(self, owner: Any, contents: Contents) -> None:
        defaults, saved = vars(TextClassifier()), _migrated(contents.settings[self.name])
        vars(owner).update({name: saved.get(name, default) for name, default in defaults.items()})
        owner.tokenize = loaded_tokenize(owner.tokenize)
        if isinstance(owner.class_weight, list):
            owner.class_weight = dict(owner.class_weight)


def _migrated(saved: dict[str, Any]) -> dict[str, Any]:
    """Until `threshold` came, there was no default preset, and a default value meant "unset"."""
    if "threshold" in saved:
        return saved
    unset = [x for x in _PRESET[:-2] if saved.get("preset") and saved.get(x) == getattr(Shared, x)]
    return {"preset": None} | saved | dict.fromkeys(unset)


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


@borrowing(train_supervised)
@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifier(ClassifierMixin, TextEstimator, Shared):
    """fastText's classifier as a scikit-learn estimator.

    Texts are strings, a table, or the lines or records at a `pathlib.Path`. Labels may be of any
    one sortable type, and a text may have several. The arguments up to `separators` are those of
    `train_supervised`.

    Parameters
    ----------
    lr, dim, epoch, minn, maxn, wordNgrams, loss, bucket : optional
        Those that you leave out are chosen by the preset, or without one are fastText's defaults.
    <minCount neg>
    thread : int, default -1
        The number of threads. -1 uses all cores.
    verbose : int, default 0
        Above 0, a progress bar is shown.
    <lrUpdateRate pretrainedVectors seed lowercase separators>
    checkpoint, checkpoint_minutes, deterministic, callbacks : default None, None, False and ()
        These work as they do for `Word2Vec`.
    preset : {"good", None}, default "good"
        Choose the settings that you left out from the data, and calibrate the probabilities.
    threshold : float, optional
        With several labels for a text, the probability from which `predict` gives one. By default
        the preset takes what gives the best micro-F1 on held-out texts; without it, it is 0.5.
    class_weight : "balanced" or dict, optional
        A weight for each class, or 1 if it is left out. "balanced" makes all classes count equally.
    early_stopping : bool, default False
        Stop after `n_iter_no_change` epochs without a better validation score.
    validation_fraction : float, default 0.1
        The share of each class that early stopping sets aside, unless `fit` is given `X_val`.
    n_iter_no_change : int, default 3
        The epochs that early stopping waits. Raise it if the score is noisy, as it is on few texts.
    scoring : {"accuracy", "f1_macro"}, optional
        The validation score. By default it is "f1_macro" with `class_weight`, or else "accuracy".
    memory_limit, temp_dir : default 2 GiB and the system's temporary folder
        The bytes that the encoded texts may take in memory, and the folder for the rest.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted: the columns of `predict_proba`.
    threshold_ : float
        The threshold that training found, which counts only with several labels for a text.
    loss_curve_, validation_scores_ : list of float
        The mean training loss and the validation score of each epoch of the latest call.
    best_epoch_ : int or None
        With validation, the epoch whose weights were kept, counting from 1.

    Examples
    --------
    >>> texts, labels = ["a fine film", "a dull film"] * 50, ["good", "bad"] * 50
    >>> TextClassifier().fit(texts, labels).predict(["so dull"]).tolist()
    ['bad']
    """

    _file_kind = "TextClassifier"
    _saved_fields = (
        _Arguments("arguments"),
        *(Field(x, loaded_as=list, default=()) for x in ("loss_curve_", "validation_scores_")),
        Field("best_epoch_", default=None),
        Field("threshold_", default=0.5),
        Field("_form", "form", default="single"),
        _Classes("classes_", "classes"),
        _NetworkPart("_network", "network", kind=Network),
    )

    lr: Any = None
    dim: Any = None
    epoch: Any = None
    minn: Any = None
    maxn: Any = None
    wordNgrams: Any = None
    loss: Any = None
    bucket: Any = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_minutes: float | None = None
    callbacks: Sequence[Any] = ()
    preset: str | None = "good"
    threshold: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 3
    scoring: str | None = None

    def fit(
        self,
        X: Samples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Samples | None = None,
        y_val: ArrayLike | None = None,
    ) -> "TextClassifier":
        """Train a new classifier.

        Parameters
        ----------
        X : iterable of str, or path
            The texts. They are read once, so a generator will do.
        y : array-like
            The label of each text. For several, give a list of labels for each text, or a matrix
            of 0 and 1 with a column for each label.
        sample_weight : array-like, optional
            The weight of each text. Only the ratios between the weights matter.
        X_val, y_val : optional
            Texts and labels to score after each epoch. The epoch that scores best is kept.

        Returns
        -------
        TextClassifier
            This classifier.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("give X_val and y_val together")
        history, examples = self._learn(X, targets_in(y), sample_weight, None, None, (X_val, y_val))
        planning.warn_if_undertrained(history, self._network.settings, examples)
        return self

    def partial_fit(
        self,
        X: Samples,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> "TextClassifier":
        """Train for `epoch` more passes over these texts, which may bring new words and classes.

        Parameters
        ----------
        X : iterable of str, or path
            The texts. Each call copies the weights, so give thousands of texts at a time.
        y : array-like
            The true label of each text.
        classes : array-like, optional
            Classes to add to `classes_` now, although no text has them yet.
        sample_weight : array-like, optional
            The weight of each text. Only the ratios between the weights matter.

        Returns
        -------
        TextClassifier
            This classifier.
        """
        if self.checkpoint is not None:
            raise ValueError("a checkpoint resumes one call of fit; with partial_fit, use save")
        old = self._network if self.__sklearn_is_fitted__() else None
        self._learn(X, targets_in(y), sample_weight, classes, old, (None, None))
        return self

    def _learn(
        self,
        X: Samples,
        targets: Targets,
        sample_weight: ArrayLike | None,
        more_classes: ArrayLike | None,
        old: Network | None,
        validation_set: tuple[Any, Any],
    ) -> tuple[History, Examples]:
        given = self.get_params(deep=False)
        running, fitting = ({x: given.pop(x) for x in names} for names in (RUNNING, _FITTING))
        self._threshold(given.pop("threshold"), 0.5)
        known = (old and self.classes_, more_classes, targets.columns)
        classes = classes_among(*(labels_in(x) for x in (*known, targets.labels) if x is not None))
        given["class_weight"] = numbered_weights(given["class_weight"], classes)
        given = {k: v for k, v in given.items() if k not in _PRESET or v is not None}
        has_several = targets.form != "single"
        if has_several and given.setdefault("loss", "ova") not in ("ova", "one-vs-all"):
            raise ValueError("texts with several labels need loss='ova'; leave loss out")
        if old is not None:
            if has_several != (vars(self)["_form"] != "single"):
                raise ValueError("give y in the same form as before: one label each, or several")
            given["pretrainedVectors"] = ""
            old = old.with_labels(names_of(np.searchsorted(classes, self.classes_)[self._columns]))
        plan = planning.Plan.of(given, fitting["preset"], old)
        settings, numbers = plan.settings, np.searchsorted(classes, targets.labels)
        settings.label = ""  # so that no word is taken for a label
        runs = runs_of(X, [each or [NO_LABEL] for each in targets.grouped(names_of(numbers))])
        if validation_set[0] is not None:
            held_out = list(runs_of(validation_set[0], named_labels(classes, validation_set[1])[0]))
        elif checks.flag("early_stopping", fitting["early_stopping"]):
            strata = targets.lengths if has_several else numbers
            is_held = stratified_sample(strata, fitting["validation_fraction"], settings.seed)
            runs = setting_aside(runs, is_held, held_out := [])
        else:
            held_out = None

        def shown_as(network: Network, history: History) -> "TextClassifier":
            self._hold(network.without_label(NO_LABEL) if has_several else network, classes)
            self.loss_curve_, self.best_epoch_ = history.epoch_losses, history.best_epoch
            self.validation_scores_, self.threshold_ = history.validation_scores, history.threshold
            self._form: str = targets.form
            return self

        with progress_shown(settings.verbose > 0):
            examples = examples_of(runs, settings, sample_weight)
            if held_out is not None:
                patience = fitting["n_iter_no_change"] if fitting["early_stopping"] else None
                how = settings, metric_of(fitting["scoring"]), patience
                running["validation"] = planning.validation_on(HeldOut(held_out, "X_val"), *how)
            names = names_of(np.arange(len(classes)))
            try:
                network, history = plan.train(examples, names, shown_as=shown_as, **running)
            except planning.MissingLabelsError as error:
                lacking = classes[list(map(int, error.args[1]))].tolist()
                raise planning.MissingLabelsError("X", lacking) from None
        shown_as(network, history)
        return history, examples

    @staticmethod
    def _threshold(given: float | None, found: float) -> float:
        return found if given is None else checks.number("threshold", given, 0, 1)

    def predict(self, X: Samples) -> Any:
        """Return an array of the likeliest class of each text.

        If the texts had several labels, return those that reach the threshold, in the form that `y`
        had: a list for each text, or a matrix.

        Parameters
        ----------
        X : iterable of str, or path
            The texts.
        """
        network = self._fitted()
        lines = all_lines(X, network.settings)
        found = self._predicted(lines, *self._limits())[0]
        places = self._columns[found.values]
        if self._form == "single":
            return self.classes_[places]
        if self._form == "lists":
            return Ragged(self.classes_[places], found.offsets).split()
        matrix = np.zeros((len(lines), len(self.classes_)), int)
        matrix[np.repeat(np.arange(len(lines)), found.lengths), places] = 1
        return matrix

    def _limits(self) -> tuple[int, float]:
        is_single = self._form == "single"
        return (1, -1) if is_single else (-1, self._threshold(self.threshold, self.threshold_))

    def _predicted(
        self, lines: list[bytes], k: int, least: float
    ) -> tuple[Ragged, np.ndarray, Ragged]:
        """As the network predicts, but an unknown text gets the commonest class, or else none."""
        found, chances, stated = self._network.predict(lines, k, least)
        is_known = np.repeat(self._evidence.knows(lines), found.lengths)
        if self._form != "single":
            return found.filtered(is_known), chances[is_known], stated
        found.values[~is_known] = self._network.lexicon.label_counts.argmax()
        return found, chances, stated

    def predict_proba(self, X: Samples) -> np.ndarray:
        """Return a row for each text, with a column for each of `classes_`.

        A row sums to 1, unless texts have several labels. A text with no word or n-gram that the
        classifier knows gets each class's share of the training texts.

        Parameters
        ----------
        X : iterable of str, or path
            The texts.
        """
        network = self._fitted()
        lines, lexicon = all_lines(X, network.settings), network.lexicon
        table = network.probabilities(lines).astype(float)
        counts = lexicon.label_counts
        if self._form == "single":
            table += EXTRA  # so that no row is all zeros
            table /= table.sum(axis=1, keepdims=True)
            texts = counts.sum()
        else:
            texts = max(lexicon.word_counts[network.word_id(END_OF_LINE)], counts.max())
        table[~self._evidence.knows(lines)] = counts / texts
        return table[:, np.argsort(self._columns)]

    def explain(self, text: str, label: Any = None, topn: int | None = 10) -> Weighted:
        """Return the words and phrases of a text that count most for a class, or against it.

        Parameters
        ----------
        text : str
            The text.
        label : optional
            The class. By default it is the likeliest one.
        topn : int or None, default 10
            The most pairs to return. None returns all.

        Returns
        -------
        list of (str, float)
            Each word with its share of the class's score, which is negative if it counts against
            the class. All the shares add up to the score. The end of the text, "</s>", has one too.
        """
        line = as_text(text)
        label = self.classes_[self.predict_proba([text]).argmax()] if label is None else label
        place = self._place(label)
        return self._evidence.in_text(line, place, topn)

    def top_words(self, label: Any, topn: int | None = 10) -> Weighted:
        """Return the words that speak most for a class, each with what it adds to the score.

        Parameters
        ----------
        label
            One of `classes_`.
        topn : int or None, default 10
            The most pairs to return. None returns all.
        """
        place = self._place(label)
        return self._evidence.for_label(place, topn)

    def _place(self, label: Any) -> int:
        self._check_fitted()
        if label not in (classes := self.classes_.tolist()):
            raise ValueError(f"there is no class {label!r}; choose from {classes!r:.300}")
        return self._columns.tolist().index(classes.index(label))

    def report(self, X: Samples, y: ArrayLike) -> ClassifierReport:
        """Return each class's precision, recall, F1 and support, and the commonest confusions.

        Parameters
        ----------
        X : iterable of str, or path
            The texts.
        y : array-like
            The true labels, as for `fit`.

        Returns
        -------
        ClassifierReport
            Print it for a table.
        """
        network, (names, classes) = self._fitted(), named_labels(self.classes_, y)
        meter = Meter(network, runs_of(X, names), "X", *self._limits(), self._predicted)
        return report_of(meter, [classes[int(label)] for label in meter.labels])

    def to_fasttext(self) -> _FastText:
        """Return this classifier with fastText's API, where the class x is "__label__x"."""
        return _FastText(_network=self._fitted().named(self.classes_.tolist()))

    def save_model(self, path: File) -> None:
        """Write the classifier as a .bin file, which the original fastText opens too.

        Parameters
        ----------
        path : path or file
            Where to write it. In the file, the class x is the label ``__label__x``.
        """
        self.to_fasttext().save_model(path)

    def quantize(
        self,
        X: Samples | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        cutoff: int = 0,
        dsub: int = 2,
        qnorm: bool = False,
        qout: bool = False,
    ) -> _FastText:
        """Return a compressed copy with fastText's API, whose `save_model` writes a .ftz file.

        Parameters
        ----------
        X, y, sample_weight : optional
            The training data, to train again on what is left after a cutoff.
        cutoff : int, default 0
            Keep only this many of the words and n-grams, those of largest norm. 0 keeps all.
        dsub : int, default 2
            Code this many values in each byte.
        qnorm, qout : bool, default False
            Code the rows' lengths apart; quantise the output matrix too.

        Returns
        -------
        _FastText
            The copy, as `to_fasttext` describes it. This classifier stays as it is.
        """
        if (X is None) != (y is None):
            raise ValueError("give X and y together")

        def retrained(pruned: Network) -> Network:
            settings = pruned.settings
            runs = runs_of(X, [x or [NO_LABEL] for x in named_labels(self.classes_, y)[0]])
            with progress_shown(settings.verbose > 0):
                return trained(pruned, examples_of(runs, settings, sample_weight))[0]

        options = cutoff, None if X is None else retrained, dsub, qnorm, qout
        network = compression.compressed(self._fitted(), *options)
        return _FastText(_network=network.named(self.classes_.tolist()))

    def score(self, X: Samples, y: ArrayLike, sample_weight: Any = None) -> float:
        """Return the share of texts whose label, or whole set of labels, is predicted exactly.

        Parameters
        ----------
        X : iterable of str, or path
            The texts.
        y : array-like
            The true label of each text.
        sample_weight : array-like, optional
            The weight of each text in the result.
        """
        if len(predicted := self.predict(X)) != len(true := named_labels(self.classes_, y)[0]):
            raise miscount(len(predicted), len(true))
        found: Any = predicted
        if self._form == "single":
            found = [[each] for each in predicted.tolist()]
        elif self._form == "indicator":
            found = [np.flatnonzero(row).tolist() for row in predicted]
        names = dict(
            zip(self.classes_.tolist(), names_of(np.arange(len(self.classes_))), strict=True)
        )
        is_right = [
            {names[x] for x in ours} == {*theirs} for ours, theirs in zip(found, true, strict=True)
        ]
        return float(np.average(is_right, weights=sample_weight))

    def _is_users(self, name: str) -> bool:
        return name not in self.__dataclass_fields__ and super()._is_users(name)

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
        self._evidence = Evidence(self._network)

    def _fitted(self) -> Network:
        self._check_fitted()
        self._network = self._network.with_threads(self.thread)
        return self._network

    # A pickle holds the native file, so that later releases can open it.

    def __getstate__(self) -> dict[str, Any]:
        state = {
            k: v for k, v in vars(self).items() if k not in ("_network", "_columns", "_evidence")
        }
        if self.__sklearn_is_fitted__():
            state = {name: x for name, x in state.items() if name not in _UNSAVED}
            native.save(file := io.BytesIO(), self._network.contents())
            state["_network"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        fitted = {"threshold_": 0.5, "_form": "single"} if "_network" in state else {}
        self.__dict__.update(vars(TextClassifier()) | fitted | _migrated(state))
        if "_network" in state:
            network = Network._from_contents(native.load(io.BytesIO(state["_network"])))
            self._hold(network, self.classes_)

    def _finish_loading(self) -> None:
        self._hold(self._network, self.classes_)
