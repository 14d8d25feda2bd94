"""Deciding how to read whatever a user passes as a corpus."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fastembed._arrays import Ragged
from fastembed._files import is_local, is_path, local_path, name_of
from fastembed._progress import word_progress
from fastembed.text._sentences import BoundedCounter, SentenceEncoder
from fastembed.text.corpus import (
    Corpus,
    DerivedCorpus,
    encode_derived,
    encode_files,
    encode_integers,
    encode_sentences,
    iterates_as,
    origin_of,
    stream_blocks,
)
from fastembed.text.documents import TagCollector, TaggedDocument, TaggedLineDocument
from fastembed.text.readers import LineSentence
from fastembed.text.vocabulary import Census, EmptyCorpusError


class Source:
    """A user's corpus. `encoded` is None if it is an iterable to read again for each pass."""

    def __init__(self, sentences: Iterable[Any], workers: int, cache: bool) -> None:
        self.sentences = sentences
        self.is_pinned = False  # while set, nothing can have changed the sentences
        self._cache = cache
        self._fingerprint = _fingerprint(sentences)
        self.encoded = self._encode(workers)
        self.word_count = None if self.encoded is None else len(self.encoded.ids)
        if self.word_count == 0 and not isinstance(sentences, list | tuple):
            raise self.emptiness()

    @staticmethod
    def reader(file: Any, **text_options: Any) -> Iterable[Any]:
        return LineSentence(file, None, **text_options)

    def _encode(self, workers: int) -> Corpus | None:
        return _encode(self.sentences, workers, self._cache)

    def open_pass(self) -> tuple[Iterable[Any], TagCollector | None]:
        """Return the token lists of one pass, and what collects their tags, if they have any."""
        return self.sentences, None

    def still_holds(self, sentences: Iterable[Any]) -> bool:
        """Whether this can stand for `sentences`, which then need not be encoded again."""
        if self._fingerprint is not None:
            return self._fingerprint == _fingerprint(sentences)
        return sentences is self.sentences and self.is_reusable

    @property
    def is_reusable(self) -> bool:
        if self.is_pinned or self._fingerprint is not None:
            return True
        if _is_container(origin := origin_of(self.sentences)):
            return False  # a list may be edited or shuffled between calls
        if origin is not self.sentences and not isinstance(origin, Iterator):
            return self._cache or self.encoded is None  # and phrases may be edited
        return isinstance(origin, Iterator) or self._cache or self.encoded is None

    def census(self, max_vocab_size: int | None) -> Census:
        """Count the keys, which takes a pass unless the corpus is encoded."""
        bounded = None if max_vocab_size is None else BoundedCounter(max_vocab_size)
        if (corpus := self.encoded) is not None:
            keys, counts, sentences = corpus.keys, corpus.counts, len(corpus.offsets) - 1
            tags = corpus.tags
            if bounded:
                bounded.add(corpus.ids, corpus.offsets, len(keys))
        else:
            words, collector = self.open_pass()
            encoder = SentenceEncoder(words)
            with word_progress("Counting") as advance:
                for ids, offsets in stream_blocks(encoder, advance):
                    if bounded:
                        bounded.add(ids, offsets, len(encoder.keys))
            keys, counts, sentences = encoder.keys, encoder.counts(), encoder.sentence_count
            self.word_count = int(counts.sum())
            tags = collector.take() if collector else None
        return Census(
            keys, counts, sentences, bounded.counts[: len(keys)] if bounded else None, tags
        )

    def decoded(self) -> list[Any]:
        """Return the sentences of a corpus that is encoded."""
        corpus = self.encoded
        assert corpus is not None
        keys = list(corpus.keys)
        texts = [[keys[id] for id in ids] for ids in Ragged(corpus.ids, corpus.offsets).split()]
        if (tags := corpus.tags) is None:
            return texts
        tag_lists = ([tags.keys[at] for at in places] for places in tags.lists.split())
        return list(map(TaggedDocument, texts, tag_lists))

    def emptiness(self) -> EmptyCorpusError:
        """Return the error for a pass that gave no word."""
        if isinstance(self.sentences, LineSentence):
            place = name_of(self.sentences.source)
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

    def _encode(self, workers: int) -> Corpus | None:
        documents: Any = self.sentences
        if iterates_as(documents, TaggedLineDocument):
            corpus = encode_files(documents, workers)
            return replace(corpus, tags=documents._all_tags(np.diff(corpus.offsets)))
        if not (self._cache or _is_read_once(documents)):
            return None
        words, collector = self.open_pass()
        return replace(encode_sentences(words), tags=collector.take())

    def open_pass(self) -> tuple[Iterable[Any], TagCollector]:
        return (collector := TagCollector()).words_of(self.sentences), collector


def choose_sentences(
    sentences: Any, corpus_file: Any, reader: Callable[[Any], Iterable[Any]]
) -> Iterable[Any]:
    """Return the one corpus that was given, a file becoming its reader."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either an iterable of sentences or corpus_file, and not both")
    if corpus_file is not None:
        if not is_path(corpus_file):
            raise TypeError(
                f"corpus_file must be a path, not {type(corpus_file).__name__}; "
                "pass an iterable, or LineSentence(open_file), as the sentences"
            )
        return reader(corpus_file)
    if is_path(sentences) or isinstance(sentences, bytes):
        raise TypeError(
            "the sentences must be an iterable of token lists, not a string or path; "
            "give a file as corpus_file"
        )
    if not (isinstance(sentences, Iterable) or hasattr(sentences, "__getitem__")):
        raise TypeError(
            f"the sentences must be an iterable of token lists, not {type(sentences).__name__}"
        )
    return sentences


def _encode(sentences: Any, workers: int, cache: bool) -> Corpus | None:
    if iterates_as(sentences, LineSentence):
        return encode_files(sentences, workers)
    if isinstance(sentences, np.ndarray) and sentences.dtype.kind in "iu":
        if sentences.ndim != 2:
            raise TypeError(
                f"an integer corpus has a sentence in each row, but this has shape "
                f"{sentences.shape}; use reshape(1, -1) for one long sentence"
            )
        return encode_integers(np.asarray(sentences))
    if isinstance(sentences, np.ndarray) and sentences.dtype.kind in "fc":
        raise TypeError(f"a corpus holds strings or integers, not {sentences.dtype}; use astype")
    if isinstance(sentences, DerivedCorpus):
        origin = origin_of(sentences)
        is_once = cache or _is_read_once(origin) or iterates_as(origin, LineSentence)
        return encode_derived(sentences, workers) if is_once else None
    return encode_sentences(sentences) if cache or _is_read_once(sentences) else None


def _is_read_once(sentences: Any) -> bool:
    return _is_container(sentences) or isinstance(sentences, Iterator)


def _is_container(sentences: Any) -> bool:
    return any(iterates_as(sentences, kind) for kind in (list, tuple, np.ndarray))


def _fingerprint(sentences: Any) -> list[Any] | None:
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
