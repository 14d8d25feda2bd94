"""The model object of fastText's Python API."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed import _checks
from fastembed._arrays import Ragged, aligned_empty, first_non_finite_row
from fastembed._files import File
from fastembed._progress import progress_shown
from fastembed.fasttext import _compression
from fastembed.fasttext._examples import read_examples
from fastembed.fasttext._meter import Meter
from fastembed.fasttext._network import Network
from fastembed.fasttext._reading import Lines, as_text, read_labelled, settings_for
from fastembed.fasttext._report import ClassifierReport, report_of
from fastembed.fasttext._settings import TRAINING, Settings, changed, respelled
from fastembed.fasttext._training import trained
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.text._ngrams import character_ngram_texts, token_hash
from fastembed.text.splitting import fasttext_tokens
from fastembed.text.subwords import to_bytes
from fastembed.text.texts import column_of
from fastembed.vectors import search
from fastembed.vectors.buckets import Buckets

EOS, BOW, EOW = END_OF_LINE.decode(), "<", ">"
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
    """Split at ASCII whitespace and NUL, as training does. A newline becomes "</s>"."""
    return _decoded(fasttext_tokens(to_bytes(text.replace("\n", f" {EOS} "))), "surrogateescape")


class _FastText:
    """A trained or loaded model. Its settings, such as `dim` and `epoch`, are attributes.

    Words are bytes inside; `on_unicode_error` says how to return any that are not UTF-8.
    """

    def __init__(
        self, model_path: File | None = None, args: Any = None, *, _network: Network | None = None
    ) -> None:
        if _network is None and model_path is None:
            raise TypeError("give a model's path, or call train_supervised or train_unsupervised")
        self._hold(_network or Network.load(model_path or ""))
        self.set_args(args)

    def set_args(self, args: Any = None) -> None:
        """Copy the settings of `args`, such as `model.f.getArgs()`, to this object's attributes.

        As in fastText, the weights and the saved file stay as they are.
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

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictors": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _predictors={})

    @property
    def f(self) -> "_Binding":
        return _Binding(self)

    @cached_property
    def words(self) -> list[str]:
        return list(self.get_words())

    @cached_property
    def labels(self) -> list[str]:
        return list(self.get_labels())

    def __getitem__(self, word: str) -> np.ndarray:
        return self.get_word_vector(word)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.get_word_id(word) >= 0

    def get_dimension(self) -> int:
        return self._network.settings.dim

    def is_quantized(self) -> bool:
        return self._network.is_quantized

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """Return the words by falling count; with `include_freq`, their counts too."""
        words = _decoded(self._network.lexicon.words, on_unicode_error)
        return (words, np.array(self._network.lexicon.word_counts)) if include_freq else words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """Likewise the labels. Those of an unsupervised model are its words."""
        if not self._network.is_supervised:
            return self.get_words(include_freq, on_unicode_error)
        labels = _decoded(self._network.lexicon.labels, on_unicode_error)
        return (labels, np.array(self._network.lexicon.label_counts)) if include_freq else labels

    def get_word_id(self, word: str) -> int:
        """Return the word's row of the input matrix, or -1."""
        return self._network.word_id(as_text(word))

    def get_label_id(self, label: str) -> int:
        """Return the label's place in `labels`, or -1."""
        network = self._network
        return max(network.dictionary.find(as_text(label)) - len(network.lexicon.words), -1)

    def get_subword_id(self, subword: str) -> int:
        """Return the row that an n-gram hashes to, before any pruning."""
        network = self._network
        if not network.buckets.count:
            raise ValueError("the model has no n-grams; train it with maxn above 0")
        return len(network.lexicon.words) + token_hash(as_text(subword)) % network.buckets.count

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Any]:
        """Return the word, if it is known, and its n-grams; and their rows of the input matrix."""
        network, token = self._network, as_text(word)
        given, own = network.settings, network.word_id(token)
        texts = character_ngram_texts(token, given.minn, given.maxn, network.buckets.count)
        rows = network.buckets.file_rows(network.ngrams([token]).values >> 1).tolist()
        pairs = [(token, own)] if own >= 0 else []
        pairs += [(t, len(network.words) + r) for t, r in zip(texts, rows, strict=True) if r >= 0]
        rows_array = np.array([row for _, row in pairs], np.int64)
        return _decoded([text for text, _ in pairs], on_unicode_error), rows_array

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> tuple[Any, Any]:
        """Split a text, or each of a list, into its words with "</s>", and its known labels."""
        if not isinstance(text, str):
            lines = [self.get_line(each) for each in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        line, split = as_text(text), self._network.splitter
        tokens = [
            *_decoded(fasttext_tokens(split(line) if split else line), "surrogateescape"),
            EOS,
        ]
        labels = [token for token in tokens if self.get_label_id(token) >= 0]
        prefix = self._network.settings.label
        return [each for each in tokens if not (each.startswith(prefix) or each in labels)], labels

    def get_word_vector(self, word: str) -> np.ndarray:
        """Return the mean of the word's own row, if it has one, and its n-grams'; or zeros."""
        return self._network.word_vectors([as_text(word)])[0]

    def get_sentence_vector(self, text: str) -> np.ndarray:
        """Return a classifier's hidden layer, or else the mean of the words' unit vectors."""
        network = self._network
        if network.is_supervised:
            return network.means(network.encode([as_text(text)])[0])[0]
        vectors = search.unit(network.word_vectors(fasttext_tokens(as_text(text))))
        return vectors.sum(axis=0) / max(int(vectors.any(axis=1).sum()), 1)

    def get_input_vector(self, ind: int) -> np.ndarray:
        network = self._network
        words, buckets = len(network.words), network.buckets
        stored = buckets.stored if buckets.is_pruned else None
        rows = words + (buckets.count if stored is None else len(stored))
        row = _checks.integer("ind", ind, 0, rows - 1)
        bucket = row - words if stored is None or row < words else int(stored[row - words])
        feature = 2 * row if row < words else 2 * bucket + 1
        return network.means(Ragged.singles(np.array([feature], np.uint32)))[0]

    def get_input_matrix(self) -> np.ndarray:
        """Return a copy, with a row for each word and then for each bucket."""
        network = self._unquantized("has no plain input matrix")
        matrix = aligned_empty((len(network.words) + network.buckets.count, self.get_dimension()))
        start = 0
        for block in network.input_blocks():
            matrix[start : start + len(block)] = block
            start += len(block)
        return matrix

    def get_output_matrix(self) -> np.ndarray:
        """Return a copy, with a row for each label, or for each word if it is unsupervised."""
        return np.array(self._unquantized("has no plain output matrix").outputs)

    def set_matrices(self, input_matrix: ArrayLike, output_matrix: ArrayLike) -> None:
        """Replace both matrices with copies of these, which may have another width."""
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

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Return the (cosine, word) pairs nearest to any word."""
        return self._nearest([word], [1], k, on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Return those nearest to A - B + C, as in berlin - germany + france."""
        return self._nearest([wordA, wordB, wordC], [1, -1, 1], k, on_unicode_error)

    def _nearest(
        self, words: list[str], signs: list[int], k: int, errors: str
    ) -> list[tuple[float, str]]:
        network, tokens = self._network, list(map(as_text, words))
        query = search.unit(np.array(signs) @ search.unit(network.word_vectors(tokens)))
        scores = search.cosines(network.vocabulary_vectors, query)
        given = set(map(network.word_id, tokens))
        rows, cosines = search.best(scores, _checks.integer("k", k, 0), given)
        found = _decoded([network.lexicon.words[row] for row in rows], errors)
        return list(zip(cosines, found, strict=True))

    def predict(
        self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[Any, Any]:
        """Return up to k labels (all for -1) with at least that probability, and the probabilities.

        One text gives a tuple and an array. A list of texts gives a list of each, and is shared
        among `thread` threads. A newline in a text is a space.
        """
        if isinstance(text, _TEXT) or not hasattr(text, "__iter__"):
            return self._predict_one(text, k, threshold, on_unicode_error)
        lines = list(map(as_text, text))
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
            names = _decoded(self._network.lexicon.labels, errors)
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
        return self._running().probabilities(list(map(as_text, column_of(texts))))

    def test(
        self, path: File, k: int = 1, threshold: float = 0.0, **fields: str | None
    ) -> tuple[int, float, float]:
        """Return the number of labelled lines in a file, and precision and recall at k.

        A label that the model does not know counts as missed. The arguments are those of `report`.
        """
        meter = self._meter(path, k, threshold, **fields)
        return meter.lines, meter.scores()["precision"], meter.scores()["recall"]

    def test_label(
        self, path: File, k: int = 1, threshold: float = 0.0, **fields: str | None
    ) -> dict[str, dict[str, float]]:
        """Return each label's "precision", "recall" and "f1score", also for unseen labels."""
        meter = self._meter(path, k, threshold, **fields)
        return {label: meter.scores(label) for label in _decoded(meter.labels, "surrogateescape")}

    def report(
        self, path: File, k: int = 1, threshold: float = 0.0, **fields: str | None
    ) -> ClassifierReport:
        """Return each label's precision, recall, F1 and support, and the commonest confusions.

        Parameters
        ----------
        path : path or file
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
        return report_of(meter, _decoded(meter.labels, "surrogateescape"))

    def get_meter(self, path: File, k: int = -1, **fields: str | None) -> Meter:
        """Return an object that gives precision-recall curves for a file."""
        return self._meter(path, k, 0, **fields)

    def _meter(self, path: File, k: int, threshold: float, **fields: str | None) -> Meter:
        self._network.predict([], 1, 0)  # refuses an unsupervised model before the file is read
        settings = settings_for(path, self._network.settings, **respelled(fields))
        runs, name = read_labelled(path, settings), Lines(path, True).name
        return Meter(self._running(), runs, name, *_limits(k, threshold))

    def save_model(self, path: File) -> None:
        """Write fastText's own format, atomically: a .ftz once quantised, and a .bin before."""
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
        """Compress a classifier in place.

        Parameters
        ----------
        cutoff
            Keep only this many of the words and n-grams, those of largest norm. 0 keeps all.
        retrain, input, epoch, lr
            After a cutoff, train the rest again on this file.
        dsub
            Code this many values in each byte.
        qnorm, qout
            Code the rows' lengths apart; quantise the output matrix too.
        sampleWeight
            For retraining. The model remembers its class weights and weight field, but not these.
        """
        network = self._unquantized("cannot be quantised again")
        if not network.is_supervised:
            raise ValueError("only a supervised model can be quantised; see util.reduce_model")
        if retrain and not input:
            raise ValueError("retrain needs the training file; give it as input")
        changes = {"epoch": epoch, "lr": lr, "thread": thread, "verbose": verbose}
        # fastText takes 0 for "as the model has it". Here verbose=0 still hides the progress bar.
        given = {n: x for n, x in changes.items() if x or (n == "verbose" and x is not None)}
        network = replace(network, settings=changed(network.settings, given))

        def retrained(pruned: Network) -> Network:
            labels, settings = set(pruned.lexicon.labels), settings_for(input, pruned.settings)
            with progress_shown(settings.verbose > 0):
                examples = read_examples(input, settings, labels, sampleWeight)
                if labels.isdisjoint(examples.labels.tokens):
                    raise ValueError(f"{examples.name} has none of the model's labels")
                return trained(pruned, examples)[0]

        options = cutoff, retrained if retrain else None, dsub, qnorm, qout
        self._hold(_compression.compressed(network, *options))

    def _running(self) -> Network:
        """Return the network, with any number of threads that a program has set."""
        self._network = self._network.with_threads(vars(self)["thread"])
        return self._network

    def _unquantized(self, consequence: str) -> Network:
        if self._network.is_quantized:
            raise ValueError(f"a quantised model {consequence}; load the .bin that it came from")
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
    return _checks.label_count("k", k), _checks.number("threshold", threshold)


def _decoded(tokens: list[bytes], errors: str) -> list[str]:
    try:
        return [token.decode("utf-8", errors) for token in tokens]
    except UnicodeDecodeError as error:
        error.reason += f" in {error.object!r}; pass on_unicode_error='replace' or 'ignore'"
        raise
