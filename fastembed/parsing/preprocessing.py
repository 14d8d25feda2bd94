"""Filters from text to text, under gensim's names. Each also takes UTF-8 bytes."""

import re
import string
from collections.abc import Callable, Iterable

from fastembed.text.marks import has_length, word_pattern
from fastembed.utils import to_unicode

Text = str | bytes


def strip_tags(s: Text) -> str:
    """Remove whatever is in angle brackets.

    >>> strip_tags("<b>1</b> < 2")
    '1 < 2'
    """
    # Without the cut, each "<" that is never closed would be followed to the end.
    tagged, bracket, rest = to_unicode(s).rpartition(">")
    return re.sub("<[^>]+>", "", tagged + bracket) + rest


def strip_punctuation(s: Text) -> str:
    """Put a space for each run of ASCII punctuation."""
    return re.sub(f"[{re.escape(string.punctuation)}]+", " ", to_unicode(s))


def strip_multiple_whitespaces(s: Text) -> str:
    return re.sub(r"\s+", " ", to_unicode(s))


def strip_numeric(s: Text) -> str:
    return re.sub("[0-9]", "", to_unicode(s))


def strip_non_alphanum(s: Text) -> str:
    """Put a space for each character that is not part of a word, as a combining mark is."""
    word = word_pattern(r"\w").pattern
    return re.sub(f"({word})|(?s:.)", lambda found: found[1] or " ", to_unicode(s))


def strip_short(s: Text, minsize: int = 3) -> str:
    return " ".join(word for word in to_unicode(s).split() if has_length(word, minsize))


def split_alphanum(s: Text) -> str:
    """Put a space wherever a digit meets a lower-case ASCII letter."""
    return re.sub("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])", " ", to_unicode(s))


def preprocess_string(s: Text, filters: Iterable[Callable[[str], str]] | None = None) -> list[str]:
    """Apply the filters in turn, and split the result at whitespace."""
    if filters is None:
        raise NotImplementedError(
            "gensim's default filters stem words and drop its stop words, which fastembed does "
            "not do; give a list of filters"
        )
    text = to_unicode(s)
    for each in filters:
        text = each(text)
    return text.split()
