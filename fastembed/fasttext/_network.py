"""A fastText model's weights, and what they answer."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from fastembed._arrays import Ragged, row_slices
from fastembed._files import File
from fastembed._threads import ordered_map, thread_count
from fastembed.fasttext._examples import check_exists
from fastembed.fasttext._rank import Ranker
from fastembed.fasttext._settings import SUPERVISED, Settings, changed
from fastembed.formats import fasttext as files
from fastembed.formats.fasttext import Header, Lexicon, Matrix, Quantized
from fastembed.formats.keys import PackedKeys, pack_keys
from fastembed.formats.native import Contents
from fastembed.text._ngrams import Dictionary
from fastembed.text.subwords import character_ngrams, to_bytes
from fastembed.training.tables import Tree
from fastembed.vectors._features import FeatureRows
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.quantization import decoded

_BATCH_COST = 2**18  # in bytes of text, each of which costs about as much as ranking four labels


@dataclass(frozen=True, eq=False)
class Network:
    """Its arrays change only in training, before it has answered anything."""

    settings: Settings
    lexicon: Lexicon
    words: Matrix
    buckets: Buckets
    outputs: Matrix  # in fastText's order

    @classmethod
    def load(cls, path: File) -> "Network":
        file = files.read(check_exists(path))
        defaults: dict[str, Any] = SUPERVISED if file.header.model == "supervised" else {}
        buckets = Buckets(file.header.bucket, file.ngrams, file.kept_buckets)
        settings = Settings(**defaults | asdict(file.header))
        return cls(settings, file.lexicon, file.words, buckets, file.outputs)

    def save(self, path: File) -> None:
        inputs = [self.words, self.buckets.rows] if self.is_quantized else self.input_blocks()
        kept = self.buckets.stored if self.buckets.is_pruned else None
        files.write(path, self.settings, self.lexicon, inputs, kept, self.outputs)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def with_threads(self, threads: int) -> "Network":
        if thread_count(threads) == self.settings.thread:
            return self
        return replace(self, settings=changed(self.settings, {"thread": threads}))

    def without_prefix(self) -> "Network":
        """Return the same network, taking no unknown token for a label."""
        return replace(self, settings=replace(self.settings, label=""))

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
    def rows(self) -> FeatureRows:
        return self.buckets.beside(self.words)

    @cached_property
    def vocabulary_vectors(self) -> np.ndarray:
        vectors = np.empty(self.words.shape, np.float32)
        for place in row_slices(vectors):
            vectors[place] = self.word_vectors(self.lexicon.words[place])
        return vectors

    @cached_property
    def _ranker(self) -> Ranker:
        if not self.is_supervised:
            raise ValueError("only a supervised model predicts labels; use train_supervised")
        outputs = np.ascontiguousarray(decoded(self.outputs))
        if self.settings.loss != "hs":
            return Ranker(outputs, self.settings.loss, None)
        return Ranker(files.flip_nodes(outputs), "hs", Tree.fasttext(self.lexicon.label_counts))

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

    def word_vectors(self, words: list[bytes]) -> np.ndarray:
        ids = np.fromiter(map(self.word_id, words), np.int32, len(words))
        return self.means(self.ngrams(words).prefixed(2 * ids, where=ids >= 0))

    def means(self, features: Ragged) -> np.ndarray:
        means = self.rows.means(features)
        if not np.isfinite(means).all():  # a mapped file is not checked as it opens
            raise ValueError("the model is damaged: it holds a NaN or infinity; use another copy")
        return means

    def predict(
        self, lines: list[bytes], k: int, threshold: float
    ) -> tuple[Ragged, np.ndarray, Ragged]:
        """Return each line's likeliest labels, all their probabilities, and the labels it has."""
        ranker, dictionary, labels = self._ranker, self.dictionary, len(self.lexicon.labels)
        k = labels if k == -1 else min(k, labels)

        def predict_batch(batch: list[bytes]) -> tuple[Ragged, np.ndarray, Ragged]:
            features, stated = dictionary.encode(batch)
            return *ranker.best(self.means(features), k, threshold), stated

        if len(lines) < 2:
            return predict_batch(lines)
        self.rows  # noqa: B018  (made once, before the threads need it)
        costs = np.cumsum(np.fromiter(map(len, lines), np.int64) + 16 + labels // 4) // _BATCH_COST
        cuts = [0, *(np.flatnonzero(np.diff(costs)) + 1).tolist(), len(lines)]
        batches = [lines[start:stop] for start, stop in pairwise(cuts)]
        if len(batches) == 1:
            return predict_batch(lines)
        threads = self.settings.thread
        with ordered_map(predict_batch, batches, threads, 4 * threads) as results:
            found, chances, stated = zip(*results, strict=True)
        return Ragged.joined(found), np.concatenate(chances), Ragged.joined(stated)

    def contents(self) -> Contents:
        """For the native file, which unlike a .bin leaves out untouched buckets."""
        lexicon = self.lexicon
        settings = {each.name: getattr(self.settings, each.name) for each in fields(Header)}
        arrays = pack_keys("words", lexicon.words) | pack_keys("labels", lexicon.labels)
        arrays |= {"words.counts": lexicon.word_counts, "labels.counts": lexicon.label_counts}
        arrays |= {"inputs": decoded(self.words), "outputs": decoded(self.outputs)}
        contents = Contents("Network", {"header": settings, "tokens": lexicon.tokens}, arrays)
        contents.include("ngrams", self.buckets.to_contents())
        return contents

    @classmethod
    def from_contents(cls, contents: Contents) -> "Network":
        arrays, settings = contents.arrays, changed(Settings(), contents.settings["header"])
        words, labels = (PackedKeys(name, arrays).unpack() for name in ("words", "labels"))
        counts = arrays["words.counts"], arrays["labels.counts"]
        buckets = Buckets.from_contents(contents.part("ngrams"))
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
