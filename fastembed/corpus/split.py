"""Raw texts, split into words on several threads."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import Ragged
from fastembed._base.progress import word_progress
from fastembed._base.threads import ordered_map
from fastembed.corpus._sentences import BoundedCounter
from fastembed.corpus.base import SPARE_KEYS, Corpus, Holding, Pieces, items_of
from fastembed.corpus.encoded import PIECE_WORDS, Blocks, Encoded, as_array, joined
from fastembed.corpus.tags import TaggedDocument, listed_tags, numbered_tags, tag_lists
from fastembed.corpus.texts import Texts
from fastembed.corpus.vocabulary import WordCounts
from fastembed.files.lines import blocks_of, whole_lines
from fastembed.text._encode import WordTable
from fastembed.text.splitter import Splitter

Split = tuple[WordTable, np.ndarray, np.ndarray]  # a block's words, ids and sentence ends

_MOST_KNOWN = 2**16 - 1  # words whose table stays in cache
_MOST_READERS = 4  # one thread decodes and merges their blocks, and cannot keep more of them busy


@dataclass(eq=False)
class SplitTexts(Corpus):
    raw: Texts
    splitter: Splitter
    keeps_empty: bool = False  # so that sentence i is text i
    is_tagged: bool = False
    longest: int | None = None  # a text of more words is several sentences
    names: list[str] | None = None  # the documents' tags, unless a column or their order gives them
    is_rereadable: bool = False
    is_bulk = True

    def __post_init__(self) -> None:
        self.name, self._tags, self._are_untyped = self.raw.name, list[Any](), True
        if marks := self.raw.marks():
            self.marks = marks, self.splitter, self.keeps_empty, self.is_tagged, self.longest

    @property
    def texts(self) -> Texts:
        return self.raw

    def __iter__(self) -> Iterator[Any]:
        if self.encoded is not None:
            return items_of(self.encoded)
        return self._documents() if self.is_tagged else self._sentences()

    def named_texts(self) -> tuple[list[list[Any]], list[str]]:
        texts = [text for run in self._noting_tags() for text in run]
        return self._tag_lists(len(texts)), texts

    def _tag_lists(self, total: int) -> list[list[Any]]:
        """Return the tags of the documents that the latest pass gave."""
        if self.raw.fields.tag is None:
            return [[name] for name in self.names or range(total)]
        return tag_lists(self._tags, self._are_untyped)

    def _noting_tags(self) -> Iterator[list[str]]:
        self._tags, self._are_untyped = [], True
        for texts, records in self.raw.runs():
            if self.raw.fields.tag is not None:
                self._tags += records.ids("tag")[: len(texts)]
                self._are_untyped &= records.is_untyped
            yield texts

    def pieces(self, words: WordTable, workers: int) -> Pieces:
        held: list[np.ndarray] = []
        offsets, size = array("q", [0]), 0
        with closing(self._blocks(words, workers)) as blocks:
            for ids, ends in blocks:
                held.append(ids)
                offsets.frombytes((ends + size).tobytes())
                size += len(ids)
                if len(offsets) > 1 and size > PIECE_WORDS:
                    ids, end = np.concatenate(held), offsets[-1]
                    yield Ragged(ids[:end], as_array(offsets))
                    held, offsets, size = [ids[end:].copy()], array("q", [0]), size - end
        if len(offsets) > 1:
            yield Ragged(np.concatenate(held), as_array(offsets))

    def encode(self, holding: Holding, words: WordTable | None = None) -> Encoded:
        words, tags = WordTable() if words is None else words, None
        ids, offsets = joined(self._blocks(words, holding.workers), holding.budget, holding.packs)
        if self.is_tagged and self.raw.fields.tag is None and not self.names:
            tags = numbered_tags(np.diff(offsets))
        elif self.is_tagged:
            tags = listed_tags(self._tag_lists(len(offsets) - 1), np.diff(offsets))
        keys = words.listed() if holding.packs else words
        return Encoded(keys, words.counts(), ids, offsets, tags)

    def is_streamed(self, holding: Holding) -> bool:
        """Under a bound, files are read twice: to count without ids, and then to encode."""
        return holding.bound is not None and self.is_rereadable and not self.is_tagged

    def encoded_for(self, keys: Iterable[Any]) -> Encoded | None:
        if self.encoded is not None or self.holding is None:
            return self.encoded
        words = WordTable()
        words.encode([key for key in keys if isinstance(key, str)])
        words.close(words.add("\n"))  # every other word becomes a line feed, which no word is
        return self.encode(self.holding, words)

    def _count_a_pass(self, bound: int | None) -> WordCounts:
        assert self.holding is not None
        bound = bound or checks.MAX_INT32
        words, counter, total, sentences = WordTable(), BoundedCounter(bound), 0, 0
        for table, ids, ends in self._scanned(self.holding.workers):
            words.absorb(table, ids)
            # A block that ends no line counts as a sentence, so that a huge line is bounded too.
            counter.add(ids, np.append([0], ends if len(ends) else [len(ids)]), len(words))
            total, sentences = total + len(ids), sentences + len(ends)
            if len(words) > 2 * bound + SPARE_KEYS:
                words = words.chosen(counter.compact())
        bounded = counter.counts[: len(words)]
        return WordCounts(words, words.counts(), sentences, bounded, None, total)

    def _sentences(self) -> Iterator[list[str]]:
        unended: list[str] = []
        for table, ids, ends in self._cut(map(self.splitter.scan, self._prepared())):
            words, start = np.array(list(table), object)[ids].tolist(), 0
            for end in ends.tolist():
                yield unended + words[start:end] if unended else words[start:end]
                unended, start = [], end
            unended += words[start:]

    def _documents(self) -> Iterator[TaggedDocument]:
        if self.raw.fields.tag is None:
            names = ([name] for name in self.names or count())
            yield from map(TaggedDocument, self._sentences(), names)
            return
        for texts, records in self.raw.runs():
            tags = tag_lists(records.ids("tag"), records.is_untyped)
            yield from map(TaggedDocument, map(self.splitter.split, texts), tags)

    def _blocks(self, words: WordTable, workers: int) -> Blocks:
        """The threads look up the first words in a copy, so only rare ones are left to merge."""
        known = [WordTable()]
        for table, ids, ends in self._scanned(workers, known):
            words.absorb(table, ids)
            yield ids, ends
            if len(known[0]) < min(2 * len(known[0]) + 1, _MOST_KNOWN) <= len(words):
                known[0] = words.chosen(np.arange(min(len(words), _MOST_KNOWN), dtype=np.int32))

    def _scanned(self, workers: int, known: Any = (None,)) -> Iterator[Split]:
        """``known[0]`` is the table of that name for `Splitter.scan`."""
        workers, scan = min(workers, _MOST_READERS), self.splitter.scan
        with (
            word_progress("Reading") as advance,
            ordered_map(
                lambda x: scan(x, known[0]), self._prepared(), workers, workers + 1
            ) as made,
        ):
            yield from self._cut(made, advance)

    def _prepared(self) -> Iterator[bytes]:
        """Yield the texts as UTF-8, in blocks that end between words."""
        splitter, partial_word, blocks = self.splitter, b"", self.raw.blocks()
        if self.raw.fields.tag is not None:
            blocks = (block for texts in self._noting_tags() for block in blocks_of(texts))
        for text in whole_lines(blocks, self.name) if splitter.needs_lines else blocks:
            data = partial_word + splitter.prepared(text)
            first_word_end, cut = splitter.cutter.edges(data)
            if first_word_end > checks.MAX_TOKEN_BYTES:
                raise ValueError(
                    f"{self.name} has a word of over {checks.MAX_TOKEN_BYTES:,} bytes, "
                    f"starting {data[:20]!r}; tokenize the text, or give its separators"
                )
            partial_word = data[cut:]
            yield data[:cut]

    def _cut(self, blocks: Iterator[Split], advance: Callable[[int], Any] = int) -> Iterator[Split]:
        """Turn the ends of lines into those of sentences."""
        unended = 0  # the words of a sentence that began in earlier blocks
        for table, ids, line_ends in blocks:
            advance(len(ids))
            lengths = np.diff(stops := np.append(line_ends, [len(ids)]), prepend=-unended)
            ends = line_ends if self.keeps_empty else line_ends[lengths[:-1] > 0]
            unended = int(lengths[-1])
            if self.longest is not None and (lengths > self.longest).any():
                cuts = np.maximum(lengths - 1, 0) // self.longest
                line = np.repeat(np.arange(len(cuts)), cuts)
                nth = np.arange(len(line)) - (np.cumsum(cuts) - cuts)[line] + 1
                ends = np.sort(np.append(ends, (stops - lengths)[line] + nth * self.longest))
                unended -= int(cuts[-1]) * self.longest
            yield table, ids, ends
