"""Corpora that are split already: token lists, documents and matrices of integers."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged, row_slices
from fastembed._base.progress import word_progress
from fastembed.corpus._sentences import SentenceEncoder
from fastembed.corpus.base import Corpus, Holding, Pieces, items_of
from fastembed.corpus.encoded import PIECE_WORDS, Blocks, Encoded, as_array, joined, stream_blocks
from fastembed.corpus.fingerprint import fingerprint_of
from fastembed.corpus.tags import TagCollector
from fastembed.corpus.vocabulary import EmptyCorpusError
from fastembed.text._encode import WordTable


@dataclass(eq=False)
class Sentences(Corpus):
    """Token lists, or documents. They are read once, unless `is_repeatable`."""

    source: Iterable[Any]
    is_tagged: bool = False
    is_repeatable: bool = False
    has_fixed_order: bool = True
    needs_context: bool = True  # see `stream_blocks`

    def __iter__(self) -> Iterator[Any]:
        is_spent = self.encoded is not None and isinstance(self.source, Iterator)
        return items_of(self.next_pass()) if is_spent else iter(self.source)

    def is_streamed(self, holding: Holding) -> bool:
        return self.is_repeatable and not holding.caches

    def pieces(self, words: WordTable, workers: int) -> Pieces:
        encoder, known = SentenceEncoder(self.source), array("i")
        for ids, offsets in stream_blocks(encoder, words=PIECE_WORDS):
            known.frombytes(words.encode(encoder.keys[len(known) :]).tobytes())
            yield Ragged(as_array(known)[ids], offsets)

    def encode(self, holding: Holding) -> Encoded:
        tags = TagCollector()
        encoder = SentenceEncoder(tags.words_of(self.source) if self.is_tagged else self.source)
        with word_progress("Reading") as advance:
            blocks = stream_blocks(encoder, advance, needs_context=self.needs_context)
            sentences = joined(((x, ends[1:]) for x, ends in blocks), holding.budget, holding.packs)
        encoded = Encoded(encoder.keys, encoder.counts(), *sentences)
        return replace(encoded, tags=tags.take()) if self.is_tagged else encoded

    def emptiness(self) -> EmptyCorpusError:
        if isinstance(self.source, Iterator):
            return EmptyCorpusError(
                "the corpus iterator is empty or already spent; make a new one, or pass a list"
            )
        if self.encoded is None:
            return EmptyCorpusError(
                "the corpus was empty on this pass; if it can be read only once, "
                "pass cache_corpus=True"
            )
        return super().emptiness()


class Matrix(Sentences):
    """A sentence in each row. The keys are the matrix's values, as ints."""

    source: np.ndarray

    def __iter__(self) -> Iterator[Any]:
        return (row for rows in row_slices(self.source) for row in self.source[rows].tolist())

    def encode(self, holding: Holding) -> Encoded:
        table, matrix = WordTable(), self.source

        def blocks() -> Blocks:
            for rows in row_slices(matrix):
                values = np.ascontiguousarray(matrix[rows], np.int64)
                table.encode_integers(values.reshape(-1), ids := np.empty(values.size, np.int32))
                yield ids, np.arange(1, len(values) + 1, dtype=np.int64) * values.shape[1]

        sentences = joined(blocks(), holding.budget, holding.packs)
        return Encoded(table.integers().astype(matrix.dtype).tolist(), table.counts(), *sentences)


class Changing(Corpus):
    """An iterable that may give other texts in each pass, as one that draws random walks does.

    It is read anew for each epoch, unless its second pass is just like its first, or is empty.
    """

    has_fixed_order, may_change = False, True

    def __init__(self, first: Corpus, reopen: Callable[[], Corpus]) -> None:
        self._first, self._reopen, self._has_changed = first, reopen, False
        self.splitter, self.is_tagged = first.splitter, first.is_tagged

    def __iter__(self) -> Iterator[Any]:
        return iter(self._first if self.encoded is None else self._reopen())

    def encode(self, holding: Holding) -> Encoded:
        self.may_change = not holding.caches
        return self._first.encode(holding)

    def next_pass(self) -> Encoded:
        first = super().next_pass()
        if not self.may_change or self.holding is None:
            return first
        new = self._reopen().encode(self.holding)
        if not self._has_changed:
            self._has_changed = self.may_change = len(new.ids) > 0 and not _are_same(first, new)
        return new if self._has_changed else first


def _are_same(first: Encoded, second: Encoded) -> bool:
    """Ids number the keys by first appearance, so they show nearly any change of order too."""
    if len(first.ids) != len(second.ids) or fingerprint_of(first) != fingerprint_of(second):
        return False
    return all(
        np.array_equal(a[0], b[0]) for a, b in zip(first.runs(), second.runs(), strict=False)
    )
