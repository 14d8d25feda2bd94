"""A corpus as batches of ids, each with the table that gives the ids their rows in a model."""

import logging
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple, cast

import numpy as np

from fastembed._base.arrays import Ragged, release_pages
from fastembed.corpus._sentences import SentenceEncoder
from fastembed.corpus.base import Corpus
from fastembed.corpus.encoded import Encoded, batch_bounds, stream_blocks
from fastembed.corpus.fingerprint import fingerprint_of
from fastembed.corpus.packed import PackedIds
from fastembed.corpus.tags import TagCollector, Tags
from fastembed.training.task import Batch, Fingerprint, checksum

logger = logging.getLogger(__name__)

_RESIDENT_BATCHES = 32  # of a mapped corpus
_CONTEXT_WORDS = 2**16  # that are unpacked on each side of a batch which cuts a sentence
_SLOW_PASS_SECONDS = 1.0
_SLOW_READING_SHARE = 0.8

TagRows = Callable[[Tags, int], Ragged]  # also takes the number of documents before these


class Span(NamedTuple):
    """The words ``ids[start:stop]``. Windows may reach beyond them, within their sentences."""

    ids: np.ndarray
    offsets: np.ndarray
    selection: np.ndarray  # for each id: its row, and its chance out of 2**31 of being kept
    start: int
    stop: int
    tags: Ragged | None = None  # for each sentence, the rows of its documents' vectors


@dataclass(frozen=True, eq=False)
class Lookup:
    """How a model's words and tags find their rows."""

    rows: dict[Any, int]
    selection: np.ndarray  # as in `Span`, for each row and last for the words that have none
    tag_rows: TagRows | None = None

    @classmethod
    def of(
        cls, rows: dict[Any, int], keep_chances: np.ndarray, tag_rows: TagRows | None = None
    ) -> "Lookup":
        return cls(
            rows if type(rows) is dict else dict(rows), selection_table(keep_chances), tag_rows
        )

    @property
    def unknown(self) -> int:
        return len(self.selection) - 1

    def selection_for(self, corpus: Encoded) -> np.ndarray:
        """Look up the commonest keys first: once they have taken every row, the rest have none."""
        counts, found = corpus.counts, np.full(len(corpus.counts), self.unknown)
        rare = len(counts) - len(self.rows)
        is_common = counts >= (np.partition(counts, rare)[rare] if 0 < rare < len(counts) else 0)
        for ids in map(np.flatnonzero, (is_common, ~is_common)):
            if np.count_nonzero(found != self.unknown) < len(self.rows):
                keys = map(corpus.keys.__getitem__, ids.tolist())
                found[ids] = np.fromiter(map(self.rows.get, keys, repeat(self.unknown)), np.int64)
        return self.selection.take(self._checked(found), axis=0)

    def blocks(self, sentences: Iterable[Any], **size: Any) -> Iterator[Ragged]:
        """Encode sentences as rows, about a batch at a time."""
        for ids, offsets in stream_blocks(
            SentenceEncoder(sentences, self.rows, self.unknown), **size
        ):
            yield Ragged(self._checked(ids), offsets)

    def spans(self, sentences: Iterable[Any]) -> Iterator[tuple[Span, int]]:
        """Yield each span of the sentences or documents, with the sentences before its block."""
        collector, done = TagCollector(), 0
        for ids, offsets in self.blocks(
            collector.words_of(sentences) if self.tag_rows else sentences
        ):
            tags = self.tag_rows(collector.take(), done) if self.tag_rows else None
            for start, stop in batch_bounds(offsets):
                yield Span(ids, offsets, self.selection, start, stop, tags), done
            done += len(offsets) - 1

    def _checked(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) and not 0 <= rows.min() <= rows.max() <= self.unknown:
            raise ValueError(
                "wv.key_to_index points outside wv.vectors; use add_vectors to add keys"
            )
        return rows


def selection_table(keep_chances: np.ndarray) -> np.ndarray:
    selection = np.zeros((len(keep_chances) + 1, 2), np.uint32)
    selection[:-1, 0] = np.arange(len(keep_chances))
    selection[:-1, 1] = np.round(keep_chances * 2**31)
    return selection


class _LazyBatch(Batch[Span]):
    """Makes its span in the thread that trains on it, so that waiting batches take no memory."""

    def __init__(self, make: Callable[[], Span], size: int, progress: tuple[float, float]) -> None:
        vars(self).update(_make=make, size=size, progress=progress)

    @property
    def data(self) -> Span:
        return cast(Span, vars(self)["_make"]())


@dataclass(frozen=True, eq=False)
class EncodedSentences:
    corpus: Encoded
    selection: np.ndarray
    tags: Ragged | None = None
    has_fixed_order: bool = True

    @property
    def words(self) -> int:
        return len(self.corpus.ids)

    def fingerprint(self) -> Fingerprint:
        arrays = self.corpus.ids, self.corpus.offsets, self.selection[:, 0], *(self.tags or ())
        ordered = checksum(*arrays) if self.has_fixed_order else None
        return Fingerprint(self.words, ordered, fingerprint_of(self.corpus))

    def batches(self) -> Iterator[Batch[Span]]:
        ids, offsets = self.corpus.ids, self.corpus.offsets
        for number, (start, stop) in enumerate(batch_bounds(offsets)):
            if number % _RESIDENT_BATCHES == 0:
                release_pages(ids)
                release_pages(offsets)
            yield self.batch(start, stop)

    def batch(self, start: int, stop: int) -> Batch[Span]:
        progress = start / self.words, stop / self.words
        return _LazyBatch(partial(self._span, start, stop), stop - start, progress)

    def _span(self, start: int, stop: int) -> Span:
        ids, offsets, tags = self.corpus.ids, self.corpus.offsets, self.tags
        if not isinstance(ids, PackedIds):
            return Span(ids, offsets, self.selection, start, stop, tags)
        sentences = slice(offsets.searchsorted(start, "right") - 1, offsets.searchsorted(stop) + 1)
        first = max(int(offsets[sentences.start]), start - _CONTEXT_WORDS)
        last = min(int(offsets[sentences.stop - 1]), stop + _CONTEXT_WORDS)
        offsets = offsets[sentences] - first
        offsets[0], offsets[-1] = 0, last - first
        tags = None if tags is None else Ragged(tags.values, tags.offsets[sentences])
        return Span(ids[first:last], offsets, self.selection, start - first, stop - first, tags)


@dataclass(eq=False)
class StreamedSentences:
    """Reads an iterable again for each epoch, while the workers train on what came before."""

    source: Corpus
    lookup: Lookup
    words: int | None
    sentences: int | None  # which pace the rate if the number of words is unknown
    _measured: int | None = None  # the words of an earlier pass, if the stated size was wrong
    _has_warned: bool = False

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.words, None, self.source.fingerprint())

    def batches(self) -> Iterator[Batch[Span]]:
        began, waited, words, sentences = time.perf_counter(), 0.0, 0, 0.0
        for span, before in self.lookup.spans(self.source):
            size, start = span.stop - span.start, self._progress(words, sentences)
            words += size
            sentences = before + (len(span.offsets) - 1) * span.stop / len(span.ids)
            paused = time.perf_counter()
            yield Batch(span, size, (start, self._progress(words, sentences)))
            waited += time.perf_counter() - paused
        if not words:
            raise self.source.emptiness()
        self._check_size(words, int(sentences))
        self._check_speed(time.perf_counter() - began, waited)

    def _progress(self, words: int, sentences: float) -> float:
        total = self._measured or self.words
        return min(words / total if total else sentences / (self.sentences or 1), 1)

    def _check_size(self, words: int, sentences: int) -> None:
        unit, found, stated = "words", words, self.words
        if not stated:
            unit, found, stated = "sentences", sentences, self.sentences or 0
        if abs(found - stated) > 0.1 * stated:
            logger.warning(
                "the corpus gave %d %s, not the %d that were stated; later epochs will use its own",
                *(found, unit, stated),
            )
            self._measured = words

    def _check_speed(self, seconds: float, waited: float) -> None:
        share = 1 - waited / max(seconds, _SLOW_PASS_SECONDS)
        if seconds > _SLOW_PASS_SECONDS and share > _SLOW_READING_SHARE and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the corpus iterable is the bottleneck: reading it took {share:.0%} of an epoch; "
                "if it gives the same sentences each time, pass cache_corpus=True to read it once",
                stacklevel=2,
            )


@dataclass(frozen=True, eq=False)
class ChangingSentences:
    """Encodes each epoch's own pass, and then trains on that."""

    source: Corpus
    lookup: Lookup
    words: int | None

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.words, None, self.source.fingerprint())

    def batches(self) -> Iterator[Batch[Span]]:
        if not len((encoded := self.source.next_pass()).ids):
            raise self.source.emptiness()
        return _with_rows(encoded, self.lookup, False).batches()


Sentences = EncodedSentences | StreamedSentences | ChangingSentences


def open_sentences(
    source: Corpus, lookup: Lookup, words: int | None = None, sentences: int | None = None
) -> Sentences:
    """The numbers of words or sentences are needed only where the corpus has not been counted."""
    if source.word_count == 0:
        raise source.emptiness()
    if source.may_change:
        return ChangingSentences(source, lookup, source.word_count)
    if (encoded := source.encoded_for(lookup.rows)) is None:
        return StreamedSentences(source, lookup, source.word_count or words, sentences)
    return _with_rows(encoded, lookup, source.has_fixed_order)


def _with_rows(corpus: Encoded, lookup: Lookup, has_fixed_order: bool) -> EncodedSentences:
    selection = lookup.selection_for(corpus)
    if not selection[:, 1].any():
        warnings.warn(
            "no word of the corpus is in the vocabulary, so nothing is trained; "
            "call build_vocab with update=True first",
            stacklevel=5,
        )
    tags = lookup.tag_rows(corpus.tags, 0) if lookup.tag_rows and corpus.tags else None
    return EncodedSentences(corpus, selection, tags, has_fixed_order)
