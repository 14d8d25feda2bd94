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
    """Return a text without its stop words, with single spaces between the other words.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    stopwords : collection of str, optional
        The words to remove, matched with their case. By default they are `STOPWORDS`, which are
        English and in lower case.

    Examples
    --------
    >>> remove_stopwords("The cat is on the mat")
    'The cat mat'
    """
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Collection[str] | None = None
) -> list[str]:
    """Return a list of the tokens that are not stop words.

    Parameters
    ----------
    tokens : iterable of str
        The words to filter.
    stopwords : collection of str, optional
        The words to remove, matched with their case. By default they are `STOPWORDS`, which are
        English and in lower case.
    """
    unwanted = STOPWORDS if stopwords is None else stopwords
    return [token for token in tokens if token not in unwanted]


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    """Return a list of the tokens that are long enough.

    Parameters
    ----------
    tokens : iterable of str
        The words to filter.
    minsize : int, default 3
        The fewest characters that a word must have to stay.
    """
    return [token for token in tokens if has_length(token, minsize)]


def lower_to_unicode(text: Text, encoding: str = "utf8", errors: str = "strict") -> str:
    """Return a text as a string in lower case.

    Parameters
    ----------
    text : str or bytes
        The text.
    encoding, errors : str, default "utf8" and "strict"
        How to decode bytes, as for `bytes.decode`.
    """
    return to_unicode(text, encoding, errors).lower()


def split_on_space(s: Text) -> list[str]:
    """Return a text's words, split at spaces only and not at tabs.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    """
    return list(filter(None, to_unicode(s).strip().split(" ")))


def strip_tags(s: Text) -> str:
    """Return a text without whatever is in angle brackets, such as HTML tags.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.

    Examples
    --------
    >>> strip_tags("<b>1</b> < 2")
    '1 < 2'
    """
    # Without the cut, each "<" that is never closed would be followed to the end.
    tagged, bracket, rest = to_unicode(s).rpartition(">")
    return re.sub("<[^>]+>", "", tagged + bracket) + rest


def strip_punctuation(s: Text) -> str:
    """Return a text with a space in place of each run of ASCII punctuation.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    """
    return re.sub(f"[{re.escape(string.punctuation)}]+", " ", to_unicode(s))


def strip_multiple_whitespaces(s: Text) -> str:
    """Return a text with one space in place of each run of whitespace.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    """
    return re.sub(r"\s+", " ", to_unicode(s))


def strip_numeric(s: Text) -> str:
    """Return a text without the digits 0 to 9.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    """
    return re.sub("[0-9]", "", to_unicode(s))


def strip_non_alphanum(s: Text) -> str:
    """Return a text with a space in place of each character that is not part of a word.

    Words are made of letters, digits and underscores, with their combining marks.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    """
    word = word_pattern(r"\w").pattern
    return re.sub(f"({word})|(?s:.)", lambda found: found[1] or " ", to_unicode(s))


def strip_short(s: Text, minsize: int = 3) -> str:
    """Return a text without its short words, with single spaces between the other words.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    minsize : int, default 3
        The fewest characters that a word must have to stay.
    """
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def split_alphanum(s: Text) -> str:
    """Return a text with a space wherever a digit meets a lower-case ASCII letter.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    """
    return re.sub("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])", " ", to_unicode(s))


def preprocess_string(s: Text, filters: Iterable[Callable[[str], str]] | None = None) -> list[str]:
    """Return a text's words, after passing it through some filters and splitting at whitespace.

    Parameters
    ----------
    s : str or bytes
        The text. Bytes are decoded as UTF-8.
    filters : iterable of callable, default None
        Functions from a string to a string, which are applied in turn. You must give them: gensim's
        default filters stem words, which fastembed does not do.
    """
    if filters is None:
        raise NotImplementedError(
            "gensim's default filters stem words, which fastembed does not do; give a list of "
            "filters, or import this function from gensim"
        )
    text = to_unicode(s)
    for each in filters:
        text = each(text)
    return text.split()
