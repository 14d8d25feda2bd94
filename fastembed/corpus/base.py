"""A corpus that has been opened. Every model asks it the same things, whatever it came from."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed._base.progress import word_progress
from fastembed._base.spool import Budget
from fastembed.corpus._sentences import BoundedCounter, SentenceEncoder
from fastembed.corpus.encoded import Encoded, joined, stream_blocks
from fastembed.corpus.fingerprint import Fingerprinter, fingerprint_of
from fastembed.corpus.tags import TagCollector, TaggedDocument, numbered_tags
from fastembed.corpus.texts import Texts
from fastembed.corpus.vocabulary import EmptyCorpusError, WordCounts
from fastembed.files.records import Fields
from fastembed.text._encode import WordTable, renumber
from fastembed.text.splitter import Splitter

Pieces = Generator[Ragged, None, None]

SPARE_KEYS = 2**19  # beyond twice max_vocab_size, before forgotten words are really removed
_FEW_WORDS = 1000


@dataclass(frozen=True)
class Holding:
    """How a corpus is read into ids, and whether those are kept."""

    workers: int
    budget: Budget = field(default_factory=Budget)
    caches: bool = False  # even an iterable that could be read again is read once
    bound: int | None = None  # max_vocab_size
    packs: bool = True  # which halves the ids, and leaves them only fit to be read


class Corpus:
    """Nothing is read until `read` or a pass. Iterating gives token lists, or tagged documents."""

    name = "the corpus"
    splitter: Splitter | None = None  # by which it was split, if that is known
    is_tagged = False  # its sentences are documents
    is_bulk = False  # it comes from text, with no need of an object for each word
    has_fixed_order = True
    may_change = False  # each epoch has its own pass; see `next_pass`
    marks: Any = None  # equal for two corpora only if they are sure to hold the same
    remote: Any = None  # if it lies on other machines, what trains on it; see `distributed`

    # `read` sets these. Without `encoded`, each pass reads the source.
    holding: Holding | None = None
    encoded: Encoded | None = None
    word_count: int | None = None
    _counted: int | None = None  # the fingerprint that counting took

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def pieces(self, words: WordTable, workers: int) -> Pieces:
        """Yield runs of sentences of strings, as ids in `words`, which grows."""
        raise NotImplementedError

    def encode(self, holding: Holding) -> Encoded:
        """Read all of it, in one pass."""
        with closing(self.pieces(words := WordTable(), holding.workers)) as pieces:
            ids, offsets = joined(((x, ends[1:]) for x, ends in pieces), holding.budget, False)
        used, counts = renumber(np.asarray(ids), len(words))
        tags = numbered_tags(np.diff(offsets)) if self.is_tagged else None
        return Encoded([words[id] for id in used.tolist()], counts, ids, offsets, tags)

    @property
    def texts(self) -> Texts:
        """The raw texts, for work that needs more than their words."""
        raise TypeError(
            f"{self.name} is split into words already, but this needs raw texts; "
            "each must be a string, not lists of words"
        )

    def named_texts(self) -> tuple[list[list[Any]], list[str]]:
        """Return each document's tags, and its text as it was written."""
        texts = [text for run in self.texts.runs() for text in run.texts]
        return [[number] for number in range(len(texts))], texts

    def is_streamed(self, holding: Holding) -> bool:
        """Whether it is read for each pass, instead of being held as ids."""
        return False

    def read(self, holding: Holding) -> "Corpus":
        """Encode it, unless it is streamed or that is done."""
        if self.holding is None:
            if not self.is_streamed(holding):
                self.encoded = self.encode(holding)
                self.word_count = len(self.encoded.ids)
            self.holding = holding
        return self

    def counts(self, bound: int | None) -> WordCounts:
        """Count the keys, as gensim does under this max_vocab_size."""
        if (held := self.encoded) is None:
            counted = self._count_a_pass(bound)
            self.word_count, self._counted = counted.words, counted.fingerprint
            return counted
        bounded = None
        if bound is not None:
            counter = BoundedCounter(bound)
            for run in held.runs():
                counter.add(*run, len(held.keys))
            bounded = counter.counts[: len(held.keys)]
        return WordCounts(held.keys, held.counts, len(held.offsets) - 1, bounded, held.tags)

    def encoded_for(self, keys: Iterable[Any]) -> Encoded | None:
        """Return the ids to train a vocabulary on, or None if each epoch must stream them."""
        return self.encoded

    def next_pass(self) -> Encoded:
        """Return the ids for an epoch. Only a corpus that `may_change` reads anything."""
        assert self.encoded is not None
        return self.encoded

    def fingerprint(self) -> int | None:
        """This takes a pass over a stream, unless that has been counted."""
        if self.encoded is not None:
            return fingerprint_of(self.encoded)
        # Training reports an iterable that fails, and the model must still be saved after that.
        with suppress(Exception):
            return self._counted or Corpus._count_a_pass(self, _FEW_WORDS).fingerprint
        return None

    def emptiness(self) -> EmptyCorpusError:
        """Return the error for a pass that gave no word."""
        return EmptyCorpusError(f"{self.name} is empty: it has no words to train on")

    def _count_a_pass(self, bound: int | None) -> WordCounts:
        collector, sums = TagCollector(), Fingerprinter(self.is_tagged)
        encoder = SentenceEncoder(collector.words_of(self) if self.is_tagged else self)
        counter, total = None if bound is None else BoundedCounter(bound), 0
        with word_progress("Counting") as advance:
            for ids, offsets in stream_blocks(encoder, advance):
                total += len(ids)
                sums.add(ids, offsets, encoder.keys[len(sums.key_hashes) :])
                if counter and bound:
                    counter.add(ids, offsets, len(encoder.keys))
                    if len(encoder.keys) > 2 * bound + SPARE_KEYS:
                        encoder.keep_only(kept := counter.compact().tolist())
                        sums.keep_only(kept)
        bounded = counter.counts[: len(encoder.keys)] if counter else None
        tags = collector.take() if self.is_tagged else None
        counted = encoder.keys, encoder.counts(), encoder.sentence_count
        return WordCounts(*counted, bounded, tags, total, sums.total(tags))


class HeldIds(Corpus):
    """Ids that were encoded earlier. As documents, its sentences are numbered."""

    def __init__(self, ids: Encoded, splitter: Splitter | None, is_tagged: bool = False) -> None:
        self._ids, self.splitter, self.is_tagged = ids, splitter, is_tagged
        self.marks = ids, is_tagged

    def __iter__(self) -> Iterator[Any]:
        return items_of(self.encode(Holding(1)))

    def pieces(self, words: WordTable, workers: int) -> Pieces:
        known = words.encode(list(self._ids.keys))
        return (Ragged(known[ids], offsets) for ids, offsets in self._ids.runs())

    def encode(self, holding: Holding) -> Encoded:
        ids = self._ids
        return replace(ids, tags=numbered_tags(np.diff(ids.offsets))) if self.is_tagged else ids


class Reader:
    """One of our public objects that stands for a corpus, such as `LineSentence`."""

    def _open(self, fields: Fields, is_tagged: bool) -> Corpus | None:
        """Return None to be read as any iterable is, as a subclass with its own __iter__ must."""
        raise NotImplementedError


def items_of(encoded: Encoded) -> Iterator[Any]:
    """Yield the token lists, or the documents if they have tags."""
    if (tags := encoded.tags) is None:
        return encoded.decoded()
    lists = ([tags.keys[at] for at in places] for places in tags.lists.split())
    return map(TaggedDocument, encoded.decoded(), lists)
