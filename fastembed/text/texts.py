"""Texts as scikit-learn's users give them, one for each row of a result."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, filterfalse
from typing import Any

import numpy as np

from fastembed._threads import thread_count
from fastembed.text.corpus import Corpus, encode_files, encode_sentences, iterates_as
from fastembed.text.documents import TaggedLineDocument
from fastembed.text.readers import LineSentence
from fastembed.text.records import blocks_of
from fastembed.text.splitting import UsersTokenizer, punctuation

Texts = Iterable[Any] | os.PathLike[str]

_STOP_WORDS = """
    a about after all also am an and any are as at be because been before being between both but by
    can could did do does during each for from had has have he her here him his how i if in into is
    it its just may me might more most must my of on or other our out over she should so some such
    than that the their them then there these they this those through to too under up us very was we
    were what when where which while who whom whose why will with would you your
"""
ENGLISH_STOP_WORDS = frozenset(_STOP_WORDS.split())


def stop_word_set(stop_words: str | Collection[Any] | None) -> frozenset[Any]:
    if not isinstance(stop_words, str):
        return frozenset(() if stop_words is None else stop_words)
    if stop_words != "english":
        raise ValueError(f"stop_words must be 'english' or a list of words, not {stop_words!r}")
    return ENGLISH_STOP_WORDS


def column_of(texts: Any) -> Any:
    """Return texts as something to iterate over, also if they come as a table's one column."""
    if isinstance(texts, str | bytes):
        raise ValueError("X must be a list of texts, not one text; put it in brackets")
    if getattr(texts, "ndim", 1) != 2:
        return texts
    if texts.shape[1] != 1:
        raise ValueError(f"expected one column of texts, not a table of shape {texts.shape}")
    return np.asarray(texts)[:, 0]


def encode_texts(
    texts: Any,
    lowercase: bool,
    tokenize: bool,
    separators: str | None = None,
    tokenizer: UsersTokenizer | None = None,
) -> Corpus:
    """Encode strings, lists of tokens, a reader, or the texts at a path object."""
    if iterates_as(texts, LineSentence) or iterates_as(texts, TaggedLineDocument):
        return encode_files(texts, thread_count(-1))
    kind: Any = partial(LineSentence, max_sentence_length=None)
    if not isinstance(texts, os.PathLike):
        is_table = getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1
        if hasattr(texts, "columns") and not is_table:
            column_of(texts)  # refuses it: iterating would give the columns' names
        texts = list(column_of(texts) if is_table or isinstance(texts, str | bytes) else texts)
        if not any(isinstance(text, str) for text in texts):
            return encode_sentences((getattr(x, "words", x) for x in texts), needs_context=False)
        kind = Strings
    separators = punctuation() if tokenize else separators
    how = {"separators": separators, "lowercase": lowercase, "tokenizer": tokenizer}
    return encode_files(kind(texts, keep_empty=True, **how), thread_count(-1))


def is_missing(value: Any) -> bool:
    """Whether this is how a data frame marks an empty cell."""
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


@dataclass(frozen=True, eq=False)
class _Given:
    texts: Iterable[Any]
    name = "the corpus"


class Strings(LineSentence):
    """Strings in place of a file, each of them one line."""

    def __init__(self, texts: Iterable[Any], **options: Any) -> None:
        source: Any = _Given(texts)
        LineSentence.__init__(self, source, None, **options)

    def _files(self) -> list[Any]:
        return [self.source]

    def _text(self, file: Any) -> Iterator[str]:
        return blocks_of(map(_as_line, file.texts, count(1)))


class TaggedStrings(Strings, TaggedLineDocument):
    """A document for each string, with its entry in `tags`, or else its number."""

    def __init__(self, texts: Iterable[Any], tags: list[Any] | None, **options: Any) -> None:
        super().__init__(texts, keep_empty=True, **options)
        self._tags = tags

    def _tags_of(self, number: int) -> list[Any]:
        tags = number if self._tags is None else self._tags[number]
        return list(tags) if isinstance(tags, list | tuple | np.ndarray) else [tags]


def strings_as_reader(corpus: Any, how: dict[str, Any]) -> Any:
    """Return a reader if the corpus is a list or a column of strings, or else the corpus itself."""
    if isinstance(corpus, list | tuple) or getattr(corpus, "ndim", 0) == 1:
        if isinstance(next(filterfalse(is_missing, corpus), None), str):
            return Strings(with_empty_for_missing(corpus), **how)
    return corpus


def with_empty_for_missing(texts: Iterable[Any]) -> Iterator[Any]:
    return (x if isinstance(x, str) or not is_missing(x) else "" for x in texts)


def _as_line(text: Any, number: int) -> str:
    if not isinstance(text, str):
        raise TypeError(
            f"text {number} is a {type(text).__name__}, but others are strings; "
            "give all as strings, or all as lists of tokens"
        )
    return text.replace("\n", "\r").replace("\0", "\r")
