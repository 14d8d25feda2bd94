"""The model object of fastText's Python API."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed._base import checks
from fastembed._base.arrays import Ragged, first_non_finite_row
from fastembed._base.progress import progress_shown
from fastembed.classifier import compression
from fastembed.classifier.evidence import Evidence, Weighted
from fastembed.classifier.examples import read_examples
from fastembed.classifier.meter import Meter
from fastembed.classifier.network import Network
from fastembed.classifier.reading import all_lines, as_text, open_texts, read_labelled
from fastembed.classifier.report import ClassifierReport, report_of
from fastembed.classifier.settings import TRAINING, Settings, changed, respelled
from fastembed.classifier.training import trained
from fastembed.fasttext._lookups import EOS, Lookups, decoded_tokens
from fastembed.files.streams import File
from fastembed.text.splitter import fasttext_tokens
from fastembed.text.subwords import to_bytes
from fastembed.vectors.buckets import Buckets

_TEXT = str, bytes


class loss_name(str, Enum):
    hs = "hs"
    ns = "ns"
    softmax = "softmax"
    ova = "ova"


class model_name(str, Enum):
    cbow = "cbow"
    skipgram = "skipgram"
    supervised = "supervised"


def tokenize(text: str) -> list[str]:
    """Return a text's tokens, split at ASCII whitespace and NUL as training splits them.

    Parameters
    ----------
    text : str
        The text. Each newline in it becomes the token "</s>".
    """
    return decoded_tokens(
        fasttext_tokens(to_bytes(text.replace("\n", f" {EOS} "))), "surrogateescape"
    )


class _FastText(Lookups):
    """A model with fastText's API, as the training functions and `load_model` return it.

    Its settings, such as `dim` and `epoch`, are attributes. Words are held as bytes, so the methods
    that return words take `on_unicode_error`, for any that are not UTF-8.

    Parameters
    ----------
    model_path : path or file, default None
        The model to load, which you must give. `load_model` is the usual way to do so.
    args : object, optional
        Settings to copy, as `set_args` does.

    Examples
    --------
    >>> import io
    >>> from fastembed.fasttext import train_supervised
    >>> lines = io.StringIO("__label__good a fine film\\n__label__bad a dull film\\n" * 50)
    >>> model = train_supervised(lines, epoch=25, thread=1, verbose=0)
    >>> model.predict("so dull")[0]
    ('__label__bad',)
    """

    def __init__(
        self, model_path: File | None = None, args: Any = None, *, _network: Network | None = None
    ) -> None:
        if _network is None and model_path is None:
            raise TypeError("give a model's path, or call train_supervised or train_unsupervised")
        self._hold(_network or Network.load(model_path or ""))
        self.set_args(args)

    def set_args(self, args: Any = None) -> None:
        """Copy some settings to this object's attributes.

        As in fastText, the weights and the saved file stay as they are.

        Parameters
        ----------
        args : object, optional
            The settings, such as ``model.f.getArgs()``. With None, nothing changes.
        """
        if args:
            vars(self).update((name, getattr(args, name)) for name in TRAINING if name != "seed")

    def _hold(self, network: Network) -> None:
        self._network = network
        self._label_names: dict[str, np.ndarray] = {}
        self._predictors: dict[str, Callable[[bytes, int, float], tuple[Any, np.ndarray]]] = {}
        for name in ("words", "labels"):
            vars(self).pop(name, None)
        vars(self).update((name, getattr(self.f.getArgs(), name)) for name in TRAINING)

    def __repr__(self) -> str:
        network = self._network
        labels = f"{len(network.lexicon.labels):,} labels, " * network.is_supervised
        return (
            f"<fastText {network.settings.model} model: {len(network.lexicon.words):,} words, "
            f"{labels}dim={network.settings.dim}{', quantised' * network.is_quantized}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictors": {}, "pretrainedVectors": ""}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _predictors={})

    @property
    def f(self) -> "_Binding":
        """A stand-in for fastText's compiled model, which offers `getArgs` and `predict`."""
        return _Binding(self)

    def set_matrices(self, input_matrix: ArrayLike, output_matrix: ArrayLike) -> None:
        """Replace both matrices with copies of these.

        Parameters
        ----------
        input_matrix, output_matrix : array-like
            They need as many rows as `get_input_matrix` and `get_output_matrix` give, and the same
            width as each other, which becomes the model's `dim`.
        """
        self._take_matrices(np.array(input_matrix, np.float32), np.array(output_matrix, np.float32))

    def _take_matrices(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        network = self._unquantized("cannot take new matrices")
        words, count, width = len(network.words), network.buckets.count, inputs.shape[-1]
        shapes = (words + count, width), (len(network.outputs), width)
        if (inputs.shape, outputs.shape) != shapes:
            raise ValueError(f"the shapes must be {shapes}, not {(inputs.shape, outputs.shape)}")
        if any(first_non_finite_row(matrix) is not None for matrix in (inputs, outputs)):
            raise ValueError("the matrices hold a NaN or an infinity; correct them first")
        settings, buckets = (
            changed(network.settings, {"dim": width}),
            Buckets(count, inputs[words:]),
        )
        self._hold(Network(settings, network.lexicon, inputs[:words], buckets, outputs))

    def predict(
        self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[Any, Any]:
        """Predict the likeliest labels of a text, or of each of many.

        Parameters
        ----------
        text : str or iterable of str
            One text, or several, which are shared among `thread` threads. A newline is a space.
        k : int, default 1
            The most labels to return for a text. -1 returns all.
        threshold : float, default 0.0
            Leave out the labels of lower probability.
        on_unicode_error : str, default "strict"
            How to decode a result that is not UTF-8, as for `bytes.decode`.

        Returns
        -------
        labels, probabilities : tuple and ndarray, or two lists
            One text gives a tuple of labels, best first, and an array of their probabilities.
            Several texts give a list of labels for each, and an array for each.
        """
        if isinstance(text, _TEXT) or not (hasattr(text, "__iter__") or hasattr(text, "__len__")):
            return self._predict_one(text, k, threshold, on_unicode_error)
        lines = all_lines(text, self._network.settings)
        found, chances, _ = self._running().predict(lines, *_limits(k, threshold))
        spans = pairwise(found.offsets.tolist())
        labels = Ragged(self._names(on_unicode_error)[found.values], found.offsets).split()
        return labels, [chances[start:stop] for start, stop in spans]

    def _predict_one(self, text: Any, k: int, threshold: float, errors: str) -> tuple[Any, Any]:
        # The full checks would take as long as a short text does, so usual values skip them.
        if not (type(k) is int and -2 < k < 2**31 and k and type(threshold) is float):
            k, threshold = _limits(k, threshold)
        elif not 0 <= threshold <= 1:
            _limits(k, threshold)
        if (predict := self._predictors.get(errors)) is None:
            predict = self._network.predictor(self._names(errors).tolist())
            self._predictors[errors] = predict
        return predict(as_text(text), k, threshold)

    def _names(self, errors: str) -> np.ndarray:
        if errors not in self._label_names:
            names = decoded_tokens(self._network.lexicon.labels, errors)
            self._label_names[errors] = np.array(names, object)
        return self._label_names[errors]

    def predict_proba(self, texts: Any) -> np.ndarray:
        """Return the probability of every label for many texts, using `thread` threads.

        Parameters
        ----------
        texts : iterable of str
            The texts, as in a list or a pandas column.

        Returns
        -------
        ndarray of float32
            A row for each text, and a column for each of `labels`. Unlike those of `predict`, these
            probabilities have no extra 0.00001. With "softmax" or "hs", a row sums to 1.
        """
        return self._running().probabilities(all_lines(texts, self._network.settings))

    def explain(self, text: str, label: str | None = None, topn: int | None = 10) -> Weighted:
        """Return the words and phrases of a text that count most for a label, or against it.

        Parameters
        ----------
        text : str
            The text.
        label : str, optional
            The label, with or without its prefix. By default it is the predicted one.
        topn : int or None, default 10
            The most pairs to return. None returns all.

        Returns
        -------
        list of (str, float)
            Each word with its share of the label's score, which is negative if it counts against
            the label. All the shares add up to the score. The end of the text, "</s>", has one too.
        """
        line = as_text(text)
        best = int(self._network.predict([line], 1, -1)[0].values[0])
        return Evidence(self._network).in_text(
            line, best if label is None else self._place(label), topn
        )

    def top_words(self, label: str, topn: int | None = 10) -> Weighted:
        """Return the words that speak most for a label, each with what it adds to the score.

        Parameters
        ----------
        label : str
            The label, with or without its prefix.
        topn : int or None, default 10
            The most pairs to return. None returns all.
        """
        return Evidence(self._network).for_label(self._place(label), topn)

    def _place(self, label: str) -> int:
        self._network.predict([], 1, 0)  # which refuses word vectors
        labels = self._network.lexicon.labels
        for name in str(label), self._network.settings.with_prefix(str(label)):
            if to_bytes(name) in labels:
                return labels.index(to_bytes(name))
        known = decoded_tokens(labels, "replace")
        raise ValueError(f"the model has no label {label!r}; choose from {known!r:.300}")

    def test(
        self, path: File, k: int = 1, threshold: float = 0.0, **fields: str | None
    ) -> tuple[int, float, float]:
        """Return the number of labelled lines in a file, and the precision and recall at k.

        Precision is the share of predicted labels that are true, and recall is the share of true
        labels that are predicted. A label that the model does not know counts as missed.

        Parameters
        ----------
        path : path, file or table
            Labelled lines, or a table.
        k, threshold : default 1 and 0.0
            The most labels to predict for a line, and their least probability, as for `predict`.
        **fields
            `textField` and `labelField` name a table's columns, as for `report`.
        """
        meter = self._meter(path, k, threshold, **fields)
        return meter.lines, meter.scores()["precision"], meter.scores()["recall"]

    def test_label(
        self, path: File, k: int = 1, threshold: float = 0.0, **fields: str | None
    ) -> dict[str, dict[str, float]]:
        """Return a dict from each label to a dict of its "precision", "recall" and "f1score".

        It includes the file's labels that the model does not know. A share of nothing is NaN.

        Parameters
        ----------
        path : path, file or table
            Labelled lines, or a table.
        k, threshold : default 1 and 0.0
            The most labels to predict for a line, and their least probability, as for `predict`.
        **fields
            `textField` and `labelField` name a table's columns, as for `report`.
        """
        meter = self._meter(path, k, threshold, **fields)
        return {
            label: meter.scores(label) for label in decoded_tokens(meter.labels, "surrogateescape")
        }

    def report(
        self, path: File, k: int = 1, threshold: float = 0.0, **fields: str | None
    ) -> ClassifierReport:
        """Return each label's precision, recall, F1 and support, and the commonest confusions.

        Parameters
        ----------
        path : path, file or table
            Labelled lines, or a table.
        k, threshold : default 1 and 0.0
            As for `predict`.
        **fields
            `textField` and `labelField` name a table's columns. By default they are those that the
            model was trained on.

        Returns
        -------
        ClassifierReport
            Print it for a table.
        """
        meter = self._meter(path, k, threshold, **fields)
        return report_of(meter, decoded_tokens(meter.labels, "surrogateescape"))

    def get_meter(self, path: File, k: int = -1, **fields: str | None) -> Meter:
        """Return an object that gives precision-recall curves for a file.

        Its methods include `precision_recall_curve`, `precision_at_recall`, `recall_at_precision`
        and `score_vs_true`, each for one label or for all.

        Parameters
        ----------
        path : path, file or table
            Labelled lines, or a table.
        k : int, default -1
            The most labels to predict for a line. -1 predicts all.
        **fields
            `textField` and `labelField` name a table's columns, as for `report`.
        """
        return self._meter(path, k, 0, **fields)

    def _meter(self, path: File, k: int, threshold: float, **fields: str | None) -> Meter:
        self._network.predict([], 1, 0)  # refuses an unsupervised model before the file is read
        settings, labels = self._network.settings, self._network.lexicon.labels
        named = {name.removesuffix("_field"): x for name, x in respelled(fields).items()}
        texts = open_texts(path, usual=settings.columns, **named)
        runs = read_labelled(texts, settings.label, labels)
        return Meter(self._running(), runs, texts.name, *_limits(k, threshold))

    def save_model(self, path: File) -> None:
        """Write fastText's own format, atomically: a .ftz once quantised, and a .bin before.

        Parameters
        ----------
        path : path or file
            Where to write the model.
        """
        self._network.save(path)

    def quantize(
        self,
        input: File | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
        *,
        sampleWeight: ArrayLike | None = None,
    ) -> None:
        """Compress a classifier in place, by product quantisation and an optional cutoff.

        Parameters
        ----------
        input : path or file, optional
            The training file, which `retrain` needs.
        qout : bool, default False
            Quantise the output matrix too. It matters only with very many labels.
        cutoff : int, default 0
            Keep only this many of the words and n-grams, those of largest norm. 0 keeps all.
        retrain : bool, default False
            After a cutoff, train what is left again on `input`, to win back accuracy.
        epoch, lr, thread, verbose : float, optional
            Settings for that training, as for `train_supervised`. By default, the model's own.
        dsub : int, default 2
            Code this many values in each byte. More gives a smaller and less accurate model.
        qnorm : bool, default False
            Code the rows' lengths apart from their directions.
        sampleWeight : array-like, optional
            Each line's weight for retraining. The model remembers its class weights and its weight
            field, but not these.
        """
        network = self._unquantized("cannot be quantised again")
        if not network.is_supervised:
            raise ValueError("only a supervised model can be quantised; see util.reduce_model")
        if retrain and (input is None or (isinstance(input, str) and not input)):
            raise ValueError("retrain needs the training file; give it as input")
        changes = {"epoch": epoch, "lr": lr, "thread": thread, "verbose": verbose}
        # fastText takes 0 for "as the model has it". Here verbose=0 still hides the progress bar.
        given = {n: x for n, x in changes.items() if x or (n == "verbose" and x is not None)}
        network = replace(network, settings=changed(network.settings, given))

        def retrained(pruned: Network) -> Network:
            labels, settings = set(pruned.lexicon.labels), pruned.settings
            texts = open_texts(input, usual=replace(settings.columns, weight=settings.weight_field))
            with progress_shown(settings.verbose > 0):
                examples = read_examples(texts, settings, labels, sampleWeight)
                if labels.isdisjoint(examples.labels.tokens):
                    raise ValueError(f"{examples.name} has none of the model's labels")
                return trained(pruned, examples)[0]

        options = cutoff, retrained if retrain else None, dsub, qnorm, qout
        self._hold(compression.compressed(network, *options))

    def _running(self) -> Network:
        """Return the network, with any number of threads that a program has set."""
        self._network = self._network.with_threads(vars(self)["thread"])
        return self._network


class _Binding:
    """The parts of fastText's compiled `model.f` that scripts reach for."""

    def __init__(self, model: _FastText) -> None:
        self._model = model

    def getArgs(self) -> Settings:
        settings = self._model._network.settings
        return replace(settings, loss=loss_name(settings.loss), model=model_name(settings.model))

    def predict(
        self, text: str, k: int, threshold: float, on_unicode_error: str
    ) -> list[tuple[float, str]]:
        labels, chances = self._model._predict_one(text, k, threshold, on_unicode_error)
        return list(zip(chances.tolist(), labels, strict=True))


def _limits(k: Any, threshold: Any) -> tuple[int, float]:
    return checks.label_count("k", k), checks.number("threshold", threshold)
