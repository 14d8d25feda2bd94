"""Filters from text to text, under gensim's names. Each also takes UTF-8 bytes."""

import re
import string
from collections.abc import Callable, Collection, Iterable

from fastembed.parsing._stop_words import STOPWORDS
from fastembed.text.marks import has_length, word_pattern
from fastembed.utils import to_unicode

__all__ = [
    "STOPWORDS",
    "lower_to_unicode",
    "preprocess_string",
    "remove_short_tokens",
    "remove_stopword_tokens",
    "remove_stopwords",
    "split_alphanum",
    "split_on_space",
    "strip_multiple_whitespaces",
    "strip_non_alphanum",
    "strip_numeric",
    "strip_punctuation",
    "strip_short",
    "strip_tags",
]

Text = str | bytes


def remove_stopwords(s: Text, stopwords: Collection[str] | None = None) -> str:
    """Remove the words that are in `stopwords`, or else in `STOPWORDS`, which is in lower case.

    >>> remove_stopwords("The cat is on the mat")
    'The cat mat'
    """
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Collection[str] | None = None
) -> list[str]:
    unwanted = STOPWORDS if stopwords is None else stopwords
    return [token for token in tokens if token not in unwanted]


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    return [token for token in tokens if has_length(token, minsize)]


def lower_to_unicode(text: Text, encoding: str = "utf8", errors: str = "strict") -> str:
    return to_unicode(text, encoding, errors).lower()


def split_on_space(s: Text) -> list[str]:
    """Split at spaces only, and not at tabs."""
    return list(filter(None, to_unicode(s).strip().split(" ")))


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
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def split_alphanum(s: Text) -> str:
    """Put a space wherever a digit meets a lower-case ASCII letter."""
    return re.sub("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])", " ", to_unicode(s))


def preprocess_string(s: Text, filters: Iterable[Callable[[str], str]] | None = None) -> list[str]:
    """Apply the filters in turn, and split the result at whitespace."""
    if filters is None:
        raise NotImplementedError(
            "gensim's default filters stem words, which fastembed does not do; give a list of "
            "filters, or import this function from gensim"
        )
    text = to_unicode(s)
    for each in filters:
        text = each(text)
    return text.split()
