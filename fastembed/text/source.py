"""Deciding how to read whatever a user passes as a corpus."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from fastembed._files import is_local, is_path, local_path, name_of
from fastembed._progress import word_progress
from fastembed.text._sentences import BoundedCounter, SentenceEncoder
from fastembed.text.corpus import (
    Corpus,
    encode_files,
    encode_integers,
    encode_sentences,
    stream_blocks,
)
from fastembed.text.readers import LineSentence
from fastembed.text.vocabulary import Census, EmptyCorpusError


class Source:
    """A user's corpus. `encoded` is None if it is an iterable to read again for each pass."""

    def __init__(self, sentences: Iterable[Any], workers: int, cache: bool) -> None:
        self.sentences = sentences
        self.is_pinned = False  # while set, nothing can have changed the sentences
        self._cache = cache
        self._fingerprint = _fingerprint(sentences)
        self.encoded = _encode(sentences, workers, cache)
        self.word_count = None if self.encoded is None else len(self.encoded.ids)
        if self.word_count == 0 and not isinstance(sentences, list | tuple):
            raise self.emptiness()

    def still_holds(self, sentences: Iterable[Any]) -> bool:
        """Whether this can stand for `sentences`, which then need not be encoded again."""
        if self._fingerprint is not None:
            return self._fingerprint == _fingerprint(sentences)
        return sentences is self.sentences and self.is_reusable

    @property
    def is_reusable(self) -> bool:
        if self.is_pinned or self._fingerprint is not None:
            return True
        if _is_container(self.sentences):
            return False  # a list may be edited or shuffled between calls
        return isinstance(self.sentences, Iterator) or self._cache or self.encoded is None

    def census(self, max_vocab_size: int | None) -> Census:
        """Count the keys, which takes a pass unless the corpus is encoded."""
        bounded = None if max_vocab_size is None else BoundedCounter(max_vocab_size)
        if (corpus := self.encoded) is not None:
            keys, counts, sentences = corpus.keys, corpus.counts, len(corpus.offsets) - 1
            if bounded:
                bounded.add(corpus.ids, corpus.offsets, len(keys))
        else:
            encoder = SentenceEncoder(self.sentences)
            with word_progress("Counting") as advance:
                for ids, offsets in stream_blocks(encoder, advance):
                    if bounded:
                        bounded.add(ids, offsets, len(encoder.keys))
            keys, counts, sentences = encoder.keys, encoder.counts(), encoder.sentence_count
            self.word_count = int(counts.sum())
        return Census(keys, counts, sentences, bounded.counts[: len(keys)] if bounded else None)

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


def choose_sentences(sentences: Any, corpus_file: Any, **text_options: Any) -> Iterable[Any]:
    """Return the one corpus that was given, a file becoming its reader."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either an iterable of sentences or corpus_file, and not both")
    if corpus_file is not None:
        if not is_path(corpus_file):
            raise TypeError(
                f"corpus_file must be a path, not {type(corpus_file).__name__}; "
                "pass an iterable, or LineSentence(open_file), as the sentences"
            )
        return LineSentence(corpus_file, None, **text_options)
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
    if _iterates_as(sentences, LineSentence):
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
    if cache or _is_container(sentences) or isinstance(sentences, Iterator):
        return encode_sentences(sentences)
    return None


def _iterates_as(sentences: Any, kind: Any) -> bool:
    """A subclass with its own __iter__ may give other sentences, so it must be asked."""
    return isinstance(sentences, kind) and type(sentences).__iter__ is kind.__iter__


def _is_container(sentences: Any) -> bool:
    return any(_iterates_as(sentences, kind) for kind in (list, tuple, np.ndarray))


def _fingerprint(sentences: Any) -> list[Any] | None:
    """Return something that changes when a reader's settings or local files do."""
    if not _iterates_as(sentences, LineSentence):
        return None
    marks: list[Any] = [type(sentences), dict(vars(sentences))]
    for file in sentences._files():
        if is_local(file) and os.path.isfile(local_path(file)):
            with suppress(OSError):
                status = os.stat(local_path(file))
                marks.append((status.st_ino, status.st_size, status.st_mtime_ns))
        elif not is_path(file) and getattr(file, "seekable", bool)():
            return None  # an open file that can be read again
    return marks
