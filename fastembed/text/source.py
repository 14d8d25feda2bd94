"""Deciding how to read whatever a user passes as a corpus."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fastembed._files import is_device, is_local, is_path, local_path, name_of
from fastembed._spool import Budget
from fastembed.text._sentences import BoundedCounter
from fastembed.text.bounded import count_files, count_sentences, encode_known
from fastembed.text.corpus import (
    Corpus,
    encode_any,
    encode_files,
    encode_sentences,
    iterates_as,
    origin_of,
)
from fastembed.text.documents import TagCollector, TaggedDocument, TaggedLineDocument, numbered_tags
from fastembed.text.encoded import EncodedCorpus, open_if_encoded
from fastembed.text.fingerprint import fingerprint_of
from fastembed.text.readers import LineSentence
from fastembed.text.unsplit import refuse_table
from fastembed.text.vocabulary import EmptyCorpusError, WordCounts

_FEW_WORDS = 1000


class Source:
    """A user's corpus. `encoded` is None if it is an iterable to read again for each pass."""

    _counted: int | None = None  # the fingerprint that counting took

    def __init__(
        self, sentences: Iterable[Any], workers: int, cache: bool, budget: Budget, bound: int | None
    ) -> None:
        self.sentences = sentences
        self.is_pinned = False  # while set, nothing can have changed the sentences
        self._cache, self._workers, self._budget = cache, workers, budget
        self._marks = _file_marks(sentences)
        # Under a bound, files are read twice: to count without ids, and then to encode.
        self._twice: Any = sentences if bound and _can_read_twice(sentences) else None
        self.encoded = None if self._twice else self._encode()
        self.word_count = None if self.encoded is None else len(self.encoded.ids)
        if self.word_count == 0 and not isinstance(sentences, list | tuple):
            raise self.emptiness()

    @staticmethod
    def reader(file: Any, **text_options: Any) -> Iterable[Any]:
        return LineSentence(file, None, **text_options)

    def _encode(self) -> Corpus | None:
        if isinstance(self.sentences, EncodedCorpus):
            return self.sentences._corpus
        origin = origin_of(self.sentences)
        if self._cache or _is_read_once(origin) or iterates_as(origin, LineSentence):
            return encode_any(self.sentences, self._workers, self._budget, packs=True)
        return None

    def open_pass(self) -> tuple[Iterable[Any], TagCollector | None]:
        """Return the token lists of one pass, and what collects their tags, if they have any."""
        return self.sentences, None

    def still_holds(self, sentences: Iterable[Any]) -> bool:
        """Whether this can stand for `sentences`, which then need not be encoded again."""
        if self._marks is not None:
            return self._marks == _file_marks(sentences)
        return sentences is self.sentences and self.is_reusable

    @property
    def is_reusable(self) -> bool:
        if self.is_pinned or self._marks is not None or isinstance(self.sentences, EncodedCorpus):
            return True
        if _is_container(origin := origin_of(self.sentences)):
            return False  # a list may be edited or shuffled between calls
        if origin is not self.sentences and not isinstance(origin, Iterator):
            return self._cache or self.encoded is None  # and phrases may be edited
        return isinstance(origin, Iterator) or self._cache or self.encoded is None

    def count(self, max_vocab_size: int | None) -> WordCounts:
        """Count the keys, which takes a pass unless the corpus is encoded."""
        if (corpus := self.encoded) is not None:
            bounded = None
            if max_vocab_size is not None:
                counter = BoundedCounter(max_vocab_size)
                for run in corpus.runs():
                    counter.add(*run, len(corpus.keys))
                bounded = counter.counts[: len(corpus.keys)]
            return WordCounts(
                corpus.keys, corpus.counts, len(corpus.offsets) - 1, bounded, corpus.tags
            )
        if self._twice and max_vocab_size is not None:
            counted = count_files(self._twice, max_vocab_size, self._workers)
        else:
            counted = count_sentences(*self.open_pass(), max_vocab_size)
        self.word_count, self._counted = counted.words, counted.fingerprint
        return counted

    @property
    def has_fixed_order(self) -> bool:
        """Lists and files have. A generator or another iterable may shuffle its sentences."""
        origin = origin_of(self.sentences)
        return _is_container(origin) or isinstance(origin, LineSentence | EncodedCorpus)

    def fingerprint(self) -> int | None:
        """This takes a pass over an iterable, unless that has been counted."""
        if self.encoded is not None:
            return fingerprint_of(self.encoded)
        # Training reports an iterable that fails, and the model must still be saved after that.
        with suppress(Exception):
            return self._counted or count_sentences(*self.open_pass(), _FEW_WORDS).fingerprint
        return None

    def encoded_for(self, keys: Iterable[Any]) -> Corpus | None:
        """Return the ids to train a vocabulary on, unless each pass must read the corpus."""
        if self._twice is None:
            return self.encoded
        return encode_known(self._twice, list(keys), self._workers, self._budget)

    def decoded(self) -> list[Any]:
        """Return the sentences of a corpus that is encoded."""
        corpus = self.encoded
        assert corpus is not None
        texts = list(corpus.decoded())
        if (tags := corpus.tags) is None:
            return texts
        tag_lists = ([tags.keys[at] for at in places] for places in tags.lists.split())
        return list(map(TaggedDocument, texts, tag_lists))

    def emptiness(self) -> EmptyCorpusError:
        """Return the error for a pass that gave no word."""
        if isinstance(self.sentences, LineSentence):
            place = ", ".join(map(name_of, self.sentences._files()[:3])) or name_of(
                self.sentences.source
            )
            return EmptyCorpusError(f"{place} is empty: it has no words to train on")
        if isinstance(self.sentences, Iterator):
            return EmptyCorpusError(
                "the corpus iterator is empty or already spent; make a new one, or pass a list"
            )
        if self.encoded is None:
            return EmptyCorpusError(
                "the corpus was empty on this pass; if it can be read only once, "
                "pass cache_corpus=True"
            )
        return EmptyCorpusError("the corpus is empty: it has no words to train on")


class DocumentSource(Source):
    """A corpus of tagged documents."""

    @staticmethod
    def reader(file: Any, **text_options: Any) -> Iterable[Any]:
        return TaggedLineDocument(file, **text_options)

    def _encode(self) -> Corpus | None:
        documents: Any = self.sentences
        if isinstance(documents, EncodedCorpus):
            return replace(
                documents._corpus, tags=numbered_tags(np.diff(documents._corpus.offsets))
            )
        if iterates_as(documents, TaggedLineDocument):
            corpus = encode_files(documents, self._workers, self._budget, packs=True)
            return replace(corpus, tags=documents._all_tags(np.diff(corpus.offsets)))
        if not (self._cache or _is_read_once(documents)):
            return None
        words, collector = self.open_pass()
        return replace(encode_sentences(words, self._budget, packs=True), tags=collector.take())

    def open_pass(self) -> tuple[Iterable[Any], TagCollector]:
        return (collector := TagCollector()).words_of(self.sentences), collector


def choose_sentences(
    sentences: Any, corpus_file: Any, reader: Callable[[Any], Iterable[Any]]
) -> Iterable[Any]:
    """Return the one corpus that was given, a file becoming its reader."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either an iterable of sentences or corpus_file, and not both")
    if corpus_file is not None:
        is_list = isinstance(corpus_file, list | tuple) and len(corpus_file) > 0
        if not all(map(is_path, corpus_file if is_list else [corpus_file])):
            raise TypeError(
                f"corpus_file must be a path or a list of paths, not {type(corpus_file).__name__}; "
                "pass an iterable, or LineSentence(open_file), as the sentences"
            )
        encoded = open_if_encoded(corpus_file)
        return reader(corpus_file) if encoded is None else encoded
    if is_path(sentences) or isinstance(sentences, bytes):
        raise TypeError(
            "the sentences must be an iterable of token lists, not a string or path; "
            "give a file as corpus_file"
        )
    refuse_table(sentences)
    if not (isinstance(sentences, Iterable) or hasattr(sentences, "__getitem__")):
        raise TypeError(
            f"the sentences must be an iterable of token lists, not {type(sentences).__name__}"
        )
    return sentences


def _can_read_twice(sentences: Any) -> bool:
    if not (iterates_as(sentences, LineSentence) and sentences._newline_ends_sentence):
        return False
    return all(is_path(file) and not is_device(file) for file in sentences._files())


def _is_read_once(sentences: Any) -> bool:
    return _is_container(sentences) or isinstance(sentences, Iterator)


def _is_container(sentences: Any) -> bool:
    return any(iterates_as(sentences, kind) for kind in (list, tuple, np.ndarray))


def _file_marks(sentences: Any) -> list[Any] | None:
    """Return something that changes when a reader's settings or local files do."""
    if not (iterates_as(sentences, LineSentence) or iterates_as(sentences, TaggedLineDocument)):
        return None
    marks: list[Any] = [type(sentences), {k: v for k, v in vars(sentences).items() if k[0] != "_"}]
    for file in sentences._files():
        if is_local(file) and os.path.isfile(local_path(file)):
            with suppress(OSError):
                status = os.stat(local_path(file))
                marks.append((status.st_ino, status.st_size, status.st_mtime_ns))
        elif not is_path(file) and getattr(file, "seekable", bool)():
            return None  # an open file that can be read again
    return marks
