"""A fastText model's weights, and what they answer."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np

from fastembed._base.arrays import Ragged, row_slices
from fastembed._base.threads import ordered_map, thread_count
from fastembed.classifier._rank import DAMAGE, Ranker, best_for_text
from fastembed.classifier.reading import LineSplitter
from fastembed.classifier.settings import UNSUPERVISED, Settings, changed
from fastembed.files.folders import existing
from fastembed.files.streams import File, is_device, is_path, open_to_read_bytes, read_up_to
from fastembed.formats import fasttext as files
from fastembed.formats import native
from fastembed.formats.fasttext import Lexicon, Matrix, Quantized
from fastembed.formats.keys import PackedKeys, pack_keys
from fastembed.formats.native import Contents
from fastembed.text._ngrams import Dictionary
from fastembed.text.subwords import character_ngrams, to_bytes
from fastembed.training.tables import Tree
from fastembed.vectors._features import MOST_PROJECTED, FeatureRows, ProjectedRows
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.quantization import decoded

_BATCH_COST = 2**18  # in bytes of text, each of which costs about as much as ranking four labels
_PROJECTED_SHARE = 16  # each process has its own products, so they must be a small part of a model
_MOST_PRODUCTS = 2**26
EXTRA = 1e-5  # what `predict` adds to each probability, as fastText does

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Network:
    """Its arrays change only in training, before it has answered anything."""

    settings: Settings
    lexicon: Lexicon
    words: Matrix
    buckets: Buckets
    outputs: Matrix  # in fastText's order

    @classmethod
    def load(cls, path: File, maps: bool = False) -> "Network":
        """Read a .bin or .ftz file, or what `TextClassifier.save` wrote."""
        if is_path(existing(path)) and _holds_estimator(path):
            contents = native.load(path)
            with native.reporting_damage(path):
                classes = PackedKeys("classes", contents.arrays).unpack()
                return cls._from_contents(contents.part("network")).named(classes)
        file = files.read(path, maps)
        defaults: dict[str, Any] = {} if file.header.model == "supervised" else UNSUPERVISED
        buckets = Buckets(file.header.bucket, file.ngrams, file.kept_buckets)
        with native.reporting_damage(path):
            settings = Settings(**defaults | asdict(file.header)).with_notes(file.notes)
        return cls(settings, file.lexicon, file.words, buckets, file.outputs)

    def save(self, path: File) -> None:
        inputs = [self.words, self.buckets.rows] if self.is_quantized else self.input_blocks()
        kept = self.buckets.stored if self.buckets.is_pruned else None
        files.write(
            path,
            self.settings.header,
            self.lexicon,
            inputs,
            kept,
            self.outputs,
            self.settings.notes(),
        )

    def __getstate__(self) -> dict[str, Any]:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"settings": replace(self.settings, pretrainedVectors="", temp_dir=None)}

    def with_threads(self, threads: int) -> "Network":
        if thread_count(threads) == self.settings.thread:
            return self
        return replace(self, settings=changed(self.settings, {"thread": threads}))

    def without_prefix(self) -> "Network":
        """Return the same network, taking no unknown token for a label."""
        return replace(self, settings=replace(self.settings, label=""))

    def with_labels(self, labels: list[bytes]) -> "Network":
        return replace(self, lexicon=replace(self.lexicon, labels=labels))

    def without_label(self, label: bytes) -> "Network":
        """Only for "ova", in which the labels do not depend on each other."""
        lexicon = self.lexicon
        kept = [at for at, each in enumerate(lexicon.labels) if each != label]
        labels, counts = [lexicon.labels[at] for at in kept], lexicon.label_counts[kept]
        lexicon = replace(lexicon, labels=labels, label_counts=counts)
        return replace(self, lexicon=lexicon, outputs=decoded(self.outputs)[kept])

    def named(self, classes: list[Any]) -> "Network":
        """Return an estimator's network with its classes' names in place of their numbers."""
        prefix = to_bytes(Settings.label)
        names = [prefix + to_bytes(each).removeprefix(prefix) for each in classes]
        if len(set(names) - set(self.lexicon.words)) < len(names):
            raise ValueError(
                f"with {Settings.label} before it, a class is the same as another class or as a "
                "word of the texts; rename it, or remove the labels from the texts"
            )
        named = self.with_labels([names[int(label)] for label in self.lexicon.labels])
        weights = self.settings.class_weight
        if isinstance(weights, dict):
            weights = {str(classes[int(label)]): weight for label, weight in weights.items()}
        return replace(
            named, settings=replace(self.settings, label=Settings.label, class_weight=weights)
        )

    @property
    def is_supervised(self) -> bool:
        return self.settings.model == "supervised"

    @property
    def is_quantized(self) -> bool:
        return isinstance(self.words, Quantized)

    @cached_property
    def dictionary(self) -> Dictionary:
        given, lexicon = self.settings, self.lexicon
        hashing = given.minn, given.maxn, given.wordNgrams, given.bucket
        return Dictionary(lexicon.words, lexicon.labels, to_bytes(given.label), *hashing)

    @cached_property
    def splitter(self) -> LineSplitter | None:
        rule = self.settings.splitter
        return LineSplitter(rule, self.settings.label) if rule else None

    @cached_property
    def rows(self) -> FeatureRows:
        return self.buckets.beside(self.words)

    @cached_property
    def vocabulary_vectors(self) -> np.ndarray:
        vectors = np.empty(self.words.shape, np.float32)
        for place in row_slices(vectors):
            vectors[place] = self.word_vectors(self.lexicon.words[place])
        return vectors

    @cached_property
    def _scorer(self) -> tuple[FeatureRows, Ranker]:
        """The rows to average for a text, and what ranks the labels by their mean."""
        if not self.is_supervised:
            raise ValueError("only a supervised model predicts labels; use train_supervised")
        rows, outputs, tree = self.rows, np.array(decoded(self.outputs), order="C"), None
        if self.settings.loss == "hs":
            outputs, tree = files.flip_nodes(outputs), Tree.fasttext(self.lexicon.label_counts)
        labels, sizes = len(outputs), (len(self.words), self.buckets.count)
        is_few = labels <= min(MOST_PROJECTED, self.settings.dim // _PROJECTED_SHARE)
        is_plain = not (self.is_quantized or self.buckets.is_pruned)
        if is_few and is_plain and labels * sum(sizes) <= _MOST_PRODUCTS:
            rows, outputs = ProjectedRows(rows, *sizes, outputs), np.eye(labels, dtype=np.float32)
        return rows, Ranker(outputs, self.settings.loss, tree)

    def input_blocks(self) -> Iterator[np.ndarray]:
        """Yield fastText's input matrix: the words' rows, then every bucket's."""
        words = decoded(self.words)
        blocks = (words[place] for place in row_slices(words)) if len(words) else [words]
        return chain(blocks, self.buckets.blocks())

    def word_id(self, word: bytes) -> int:
        entry = self.dictionary.find(word)
        return entry if entry < len(self.lexicon.words) else -1

    def ngrams(self, words: list[bytes]) -> Ragged:
        return character_ngrams(words, self.settings.minn, self.settings.maxn, self.buckets.count)

    def word_features(self, words: list[bytes]) -> Ragged:
        ids = np.fromiter(map(self.word_id, words), np.int32, len(words))
        return self.ngrams(words).prefixed(2 * ids, where=ids >= 0)

    def word_vectors(self, words: list[bytes]) -> np.ndarray:
        return self.means(self.word_features(words))

    def means(self, features: Ragged) -> np.ndarray:
        return _finite(self.rows.means(features))

    def encode(self, lines: list[bytes]) -> tuple[Ragged, Ragged]:
        """Return each line's features, and the labels that it holds."""
        return self.dictionary.encode(list(map(self.splitter, lines)) if self.splitter else lines)

    def predictor(self, names: list[str]) -> Callable[[bytes, int, float], tuple[Any, np.ndarray]]:
        """Return a function from one text, k and a threshold to labels' names and probabilities."""
        predict = partial(best_for_text, self.dictionary, *self._scorer, names)
        if (split := self.splitter) is None:
            return predict
        return lambda text, k, threshold: predict(split(text), k, threshold)

    def predict(
        self, lines: list[bytes], k: int, threshold: float
    ) -> tuple[Ragged, np.ndarray, Ragged]:
        """Return each line's likeliest labels, all their probabilities, and the labels it has."""
        (rows, ranker), labels = self._scorer, len(self.lexicon.labels)
        k = labels if k == -1 else min(k, labels)

        def predict_batch(batch: slice) -> tuple[Ragged, np.ndarray, Ragged]:
            features, stated = self.encode(lines[batch])
            return *ranker.best(_finite(rows.means(features)), k, threshold), stated

        found, chances, stated = zip(*self._in_batches(predict_batch, lines), strict=True)
        return Ragged.joined(found), np.concatenate(chances), Ragged.joined(stated)

    def probabilities(self, lines: list[bytes]) -> np.ndarray:
        """Return a row for each line, with a column for each label."""
        rows, ranker = self._scorer
        table = np.empty((len(lines), len(self.lexicon.labels)), np.float32)

        def fill(batch: slice) -> None:
            table[batch] = ranker.probabilities(_finite(rows.means(self.encode(lines[batch])[0])))

        self._in_batches(fill, lines)
        return table

    def _in_batches(self, work: Callable[[slice], Result], lines: list[bytes]) -> list[Result]:
        sizes = np.fromiter(map(len, lines), np.int64, len(lines))
        costs = np.cumsum(sizes + 16 + len(self.lexicon.labels) // 4) // _BATCH_COST
        cuts = [0, *(np.flatnonzero(np.diff(costs)) + 1).tolist(), len(lines)]
        batches, threads = [slice(*span) for span in pairwise(cuts)], self.settings.thread
        if len(batches) == 1 or threads == 1:
            return list(map(work, batches))
        self.dictionary  # noqa: B018  (made once, before the threads need it)
        with ordered_map(work, batches, threads, 4 * threads) as results:
            return list(results)

    def contents(self) -> Contents:
        """For the native file, which unlike a .bin leaves out untouched buckets."""
        lexicon = self.lexicon
        settings = asdict(self.settings.header)
        arrays = pack_keys("words", lexicon.words) | pack_keys("labels", lexicon.labels)
        arrays |= {"words.counts": lexicon.word_counts, "labels.counts": lexicon.label_counts}
        arrays |= {"inputs": decoded(self.words), "outputs": decoded(self.outputs)}
        contents = Contents("Network", {"header": settings, "tokens": lexicon.tokens}, arrays)
        contents.settings["notes"] = self.settings.notes() | {"lr": self.settings.lr}
        contents.include("ngrams", self.buckets._to_contents())
        return contents

    @classmethod
    def _from_contents(cls, contents: Contents) -> "Network":
        arrays, settings = contents.arrays, changed(Settings(), contents.settings["header"])
        settings = settings.with_notes(contents.settings.get("notes", {}))
        words, labels = (PackedKeys(name, arrays).unpack() for name in ("words", "labels"))
        counts = arrays["words.counts"], arrays["labels.counts"]
        buckets = Buckets._from_contents(contents.part("ngrams"))
        inputs, outputs = (np.asarray(arrays[name], np.float32) for name in ("inputs", "outputs"))
        shapes = [each.shape for each in (inputs, outputs, *counts)]
        sizes = [(len(words),), (len(labels),)]
        if shapes != [(*size, settings.dim) for size in sizes] + sizes or not labels:
            raise ValueError("its words, labels and weights differ in number")
        fits = (buckets.count, *buckets.rows.shape[1:]) == (settings.bucket, settings.dim)
        if not fits or {*map(type, words + labels)} != {bytes}:
            raise ValueError("its buckets or words do not fit its settings")
        lexicon = Lexicon(words, counts[0], labels, counts[1], contents.settings["tokens"])
        return cls(settings, lexicon, inputs, buckets, outputs)


def _finite(means: np.ndarray) -> np.ndarray:
    if not np.isfinite(means).all():  # a large file is not checked as it opens
        raise ValueError(DAMAGE)
    return means


def _holds_estimator(path: File) -> bool:
    if is_device(path):  # a pipe can be opened only once
        return False
    with open_to_read_bytes(path) as stream:
        is_native = native.is_native(read_up_to(stream, 9))
    return is_native and native.read_kind(path) == "TextClassifier"
