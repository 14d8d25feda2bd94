"""Texts as scikit-learn's users give them, one for each row of a result."""

import io
import os
from collections.abc import Collection, Iterable
from typing import Any

from fastembed._estimator import column_of
from fastembed._threads import thread_count
from fastembed.text.corpus import Corpus, encode_files, encode_sentences, iterates_as
from fastembed.text.documents import TaggedLineDocument
from fastembed.text.readers import LineSentence, punctuation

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


def encode_texts(texts: Any, lowercase: bool, tokenize: bool) -> Corpus:
    """Encode strings, lists of tokens, a reader, or the lines of the file at a path object."""
    if iterates_as(texts, LineSentence) or iterates_as(texts, TaggedLineDocument):
        return encode_files(texts, thread_count(-1))
    if not isinstance(texts, os.PathLike):
        is_table = getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1
        texts = list(column_of(texts) if is_table or isinstance(texts, str | bytes) else texts)
        if not any(isinstance(text, str) for text in texts):
            return encode_sentences(getattr(text, "words", text) for text in texts)
        texts = _as_file(texts)
    separators = punctuation() if tokenize else None
    reader = LineSentence(texts, None, separators=separators, lowercase=lowercase, keep_empty=True)
    return encode_files(reader, thread_count(-1))


def _as_file(texts: list[Any]) -> io.StringIO:
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise TypeError(
                f"text {number} is a {type(text).__name__}, but others are strings; "
                "give all as strings, or all as lists of tokens"
            )
    lines = (" " + text.replace("\n", " ").replace("\0", " ") + "\n" for text in texts)
    return io.StringIO("".join(lines))
