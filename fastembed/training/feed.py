"""Feeding a corpus to the trainer, chunk by chunk."""

import logging
import time
import warnings
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any, Protocol

import numpy as np

from fastembed._arrays import Ragged, release_pages, row_slices
from fastembed.text._sentences import SentenceEncoder
from fastembed.text.corpus import Corpus, chunk_bounds, stream_blocks
from fastembed.text.documents import TagCollector, Tags
from fastembed.text.source import Source

logger = logging.getLogger(__name__)

_RESIDENT_CHUNKS = 32  # of a mapped corpus
_SLOW_PASS_SECONDS = 1.0
_SLOW_READING_SHARE = 0.8
# Labelled files are often small, and should still keep every worker busy.
_LINE_CHUNKS = 64
_LINE_CHUNK_WORDS = 2**13, 2**18


@dataclass(frozen=True, eq=False)
class Chunk:
    """The words ``ids[start:stop]``, and the shares of the epoch done before and after them."""

    ids: np.ndarray
    offsets: np.ndarray
    selection: np.ndarray  # for each id: its row, and its chance out of 2**31 of being kept
    start: int
    stop: int
    progress: tuple[float, float]
    tags: Ragged | None = None  # for each sentence, the rows of its documents' vectors

    @property
    def words(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class LineChunk:
    """The lines that `order` numbers."""

    lines: Ragged
    labels: Ragged
    order: np.ndarray
    words: int
    progress: tuple[float, float]


class Feed(Protocol):
    """Its chunks each have `words` and `progress`; the rest is for the plan's workers."""

    words: int | None  # in one epoch, if known

    def chunks(self, seed: int) -> Iterator[Any]: ...


def open_feed(
    source: Source,
    rows: dict[Any, int],
    keep_chances: np.ndarray,
    total_words: int | None,
    total_examples: int | None,
    tag_rows: "TagRows | None" = None,
) -> Feed:
    """Feed the keys that have rows. The totals are needed only where the size is unknown."""
    if source.word_count == 0:
        raise source.emptiness()
    selection = selection_table(keep_chances)
    if (corpus := source.encoded_for(rows)) is None:
        return _StreamFeed(
            source, rows, selection, source.word_count or total_words, total_examples, tag_rows
        )
    found = rows_of_keys(corpus, rows, len(keep_chances))
    if (found == len(keep_chances)).all():
        warnings.warn(
            "no word of the corpus is in the vocabulary, so nothing is trained; "
            "call build_vocab with update=True first",
            stacklevel=4,
        )
    return EncodedFeed(
        corpus, selection[found], tag_rows(corpus.tags) if tag_rows and corpus.tags else None
    )


def rows_of_keys(corpus: Corpus, rows: dict[Any, int], unknown: int) -> np.ndarray:
    return np.fromiter(map(rows.get, corpus.keys, repeat(unknown)), np.int64, len(corpus.keys))


def selection_table(keep_chances: np.ndarray) -> np.ndarray:
    """Return `Chunk.selection` for each row, and last for the words that have none."""
    selection = np.zeros((len(keep_chances) + 1, 2), np.uint32)
    selection[:-1, 0] = np.arange(len(keep_chances))
    selection[:-1, 1] = np.round(keep_chances * 2**31)
    return selection


def checked_ids(ids: np.ndarray, selection: np.ndarray) -> np.ndarray:
    if len(ids) and not 0 <= ids.min() <= ids.max() < len(selection):
        raise ValueError("wv.key_to_index points outside wv.vectors; use add_vectors to add keys")
    return ids


def batch_chunks(
    sentences: Iterable[Any],
    rows: dict[Any, int],
    selection: np.ndarray,
    tag_rows: "TagRows | None" = None,
) -> Iterator[Chunk]:
    """Encode a few sentences, or with `tag_rows` documents, that are trained at one rate."""
    collector, rows = TagCollector(), rows if type(rows) is dict else dict(rows)
    words = collector.words_of(sentences) if tag_rows else sentences
    for ids, offsets in stream_blocks(SentenceEncoder(words, rows, len(selection) - 1)):
        checked_ids(ids, selection)
        tags = tag_rows(collector.take()) if tag_rows else None
        for start, stop in chunk_bounds(offsets):
            yield Chunk(ids, offsets, selection, start, stop, (0, 1), tags)


class TagRows:
    """Finds the rows of documents' tags. Each must have `required` tags, unless that is None."""

    def __init__(self, vectors: Any, required: int | None) -> None:
        self._vectors, self._required, self._has_warned = vectors, required, False

    def check_counts(self, tags: Tags, before: int = 0) -> None:
        lengths = tags.lists.lengths
        if self._required is not None and len(wrong := np.flatnonzero(lengths != self._required)):
            raise ValueError(
                f"document {before + wrong[0] + 1} has {lengths[wrong[0]]} tags, but dm_concat "
                f"needs dm_tag_count={self._required} on each; give all the same number"
            )

    def __call__(self, tags: Tags, before: int = 0) -> Ragged:
        self.check_counts(tags, before)
        found = map(self._vectors.find_row, tags.keys)
        rows = np.fromiter((-1 if row is None else row for row in found), np.int32, len(tags.keys))
        if rows.min(initial=0) < 0 and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the tag {tags.keys[int(rows.argmin())]!r} has no vector, so it is not trained; "
                "call build_vocab with update=True first",
                stacklevel=2,
            )
        rows = rows[tags.lists.values]
        return Ragged(rows, tags.lists.offsets).filtered(rows >= 0)


class LineFeed:
    """Labelled lines in a new order for each epoch, since files are often sorted by label."""

    def __init__(self, lines: Ragged, labels: Ragged) -> None:
        self._lines, self._labels = lines, labels
        self.words: int | None = len(lines.values)

    def chunks(self, seed: int) -> Iterator[LineChunk]:
        lengths, words = self._lines.lengths, len(self._lines.values)
        order = np.random.default_rng(seed).permutation(len(lengths)).astype(np.int32)
        shuffled = Ragged.of_lengths(order, lengths[order]).offsets
        size = np.clip(words // _LINE_CHUNKS, *_LINE_CHUNK_WORDS)
        cuts = np.searchsorted(shuffled, np.linspace(0, words, max(words // size, 1) + 1))
        for first, last in pairwise(np.unique(cuts).tolist()):
            start, stop = int(shuffled[first]), int(shuffled[last])
            progress = start / words, stop / words
            yield LineChunk(self._lines, self._labels, order[first:last], stop - start, progress)


class EncodedFeed:
    def __init__(self, corpus: Corpus, selection: np.ndarray, tags: Ragged | None = None) -> None:
        self._corpus, self._selection, self._tags = corpus, selection, tags
        self.words: int | None = len(corpus.ids)

    def checksum(self) -> int:
        tags = self._tags or ()
        return checksum_of(self._corpus.ids, self._corpus.offsets, self._selection[:, 0], *tags)

    def chunks(self, seed: int) -> Iterator[Chunk]:
        ids, offsets = self._corpus.ids, self._corpus.offsets
        for number, (start, stop) in enumerate(chunk_bounds(offsets)):
            if number % _RESIDENT_CHUNKS == 0:
                release_pages(ids)
                release_pages(offsets)
            progress = start / len(ids), stop / len(ids)
            yield Chunk(ids, offsets, self._selection, start, stop, progress, self._tags)


def checksum_of(*arrays: Any) -> int:
    checksum = 0
    for array in arrays:
        for rows in row_slices(array):
            checksum = zlib.crc32(np.ascontiguousarray(array[rows]).data, checksum)
            release_pages(array)
    return checksum


class _StreamFeed:
    """Reads an iterable again for each epoch, while the workers train on what came before."""

    def __init__(
        self,
        source: Source,
        rows: dict[Any, int],
        selection: np.ndarray,
        words: int | None,
        sentences: int | None,
        tag_rows: TagRows | None,
    ) -> None:
        self._source, self._selection, self._tag_rows = source, selection, tag_rows
        self._rows = rows if type(rows) is dict else dict(rows)
        self.words, self._sentences = words, sentences
        self._has_warned = False

    def chunks(self, seed: int) -> Iterator[Chunk]:
        began, waited = time.perf_counter(), 0.0
        token_lists, collector = self._source.open_pass()
        encoder = SentenceEncoder(token_lists, self._rows, len(self._selection) - 1)
        words = sentences = 0
        for ids, offsets in stream_blocks(encoder):
            checked_ids(ids, self._selection)
            tags = (
                self._tag_rows(collector.take(), sentences)
                if self._tag_rows and collector
                else None
            )
            for start, stop in chunk_bounds(offsets):
                before, after = (
                    self._progress(words + at, sentences + (len(offsets) - 1) * at / len(ids))
                    for at in (start, stop)
                )
                paused = time.perf_counter()
                yield Chunk(ids, offsets, self._selection, start, stop, (before, after), tags)
                waited += time.perf_counter() - paused
            words, sentences = words + len(ids), encoder.sentence_count
        if not words:
            raise self._source.emptiness()
        self._check_size(words, sentences)
        self._check_speed(time.perf_counter() - began, waited)

    def _progress(self, words: int, sentences: float) -> float:
        return min(words / self.words if self.words else sentences / (self._sentences or 1), 1)

    def _check_size(self, words: int, sentences: int) -> None:
        unit, found, stated = "words", words, self.words
        if not stated:
            unit, found, stated = "sentences", sentences, self._sentences or 0
        if abs(found - stated) > 0.1 * stated:
            logger.warning(
                "the corpus gave %d %s, but the learning rate was scheduled for %d",
                *(found, unit, stated),
            )

    def _check_speed(self, seconds: float, waited: float) -> None:
        share = 1 - waited / max(seconds, _SLOW_PASS_SECONDS)
        if seconds > _SLOW_PASS_SECONDS and share > _SLOW_READING_SHARE and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the corpus iterable is the bottleneck: reading it took {share:.0%} of an epoch; "
                "if it gives the same sentences each time, pass cache_corpus=True to read it once",
                stacklevel=2,
            )
