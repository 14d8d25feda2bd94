"""The rule by which a text is split into words, and the characters at which it is."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

Rule = dict[str, Any]  # see `KeyedVectors.text_splitting`
UsersTokenizer = Callable[[str], Iterable[str]]

# What str.split() splits at.
WHITESPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)
FASTTEXT_SEPARATORS = " \t\n\v\f\r\0"
# The zero-width non-joiner and joiner are part of the spelling in Persian and Indic scripts.
_JOINERS = "\u200c\u200d"
_EMOJI_SELECTORS = "\ufe0e\ufe0f"  # marks by category, but they follow symbols
_JOINER = re.compile("(.)\u200d")
_PLANES_WITH_WORDS = range(1, 0x40000), range(0xE0000, 0xE1000)  # the rest is unassigned or private
_FASTTEXT_TOKEN = re.compile(f"[^{FASTTEXT_SEPARATORS}]+".encode())


def punctuation_in(characters: Iterable[str]) -> str:
    """Return those that are no part of a word: all but letters, digits, marks and joiners."""
    category = unicodedata.category
    found = "".join(x for x in characters if category(x)[0] not in "LMN" or x in _EMOJI_SELECTORS)
    return re.sub(f"[{_JOINERS}]", "", found)


@cache
def punctuation() -> str:
    """Return all the punctuation there is, except NUL, which betrays a binary file."""
    low, high = _PLANES_WITH_WORDS
    rest = np.r_[low.stop : high.start, high.stop : sys.maxunicode + 1].astype("<u4")
    return punctuation_in(map(chr, [*low, *high])) + rest.tobytes().decode("utf-32-le")


def reader_arguments(rule: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments under which `LineSentence` follows a rule."""
    separators = punctuation() if rule.get("tokenize") else rule.get("separators")
    return {"separators": separators, "lowercase": bool(rule.get("lowercase"))}


def words_of(text: str, rule: Mapping[str, Any]) -> list[str]:
    """Split one short text as a reader would, without the tables that make a reader fast."""
    text = text.replace("\n", "\r").replace("\0", "\r")
    if rule.get("tokenize") or rule.get("separators") is not None:
        own = punctuation_in({*text}) if rule.get("tokenize") else rule["separators"]
        separators = own + "\r"
        text = without_loose_joiners(text, separators.__contains__) if own else text
    else:
        separators = WHITESPACE
    text = text.lower() if rule.get("lowercase") else text
    return list(filter(None, text.translate(dict.fromkeys(map(ord, separators), 13)).split("\r")))


def without_loose_joiners(text: str, is_separator: Callable[[str], bool]) -> str:
    """Drop each zero-width joiner that follows a separator, as inside an emoji: it is no word."""
    return _JOINER.sub(lambda found: found[1] if is_separator(found[1]) else found[0], text)


def tokenized(text: str, tokenizer: UsersTokenizer) -> str:
    """Return the words that a user's function finds in a text, with CR between them."""
    words = tokenizer(text.replace("\r", "\n").replace("\0", "\n")) if text.strip() else []
    if isinstance(words, Iterable) and not isinstance(words, str | bytes):
        words = list(words)
        if all(isinstance(word, str) for word in words):
            return "\r".join(filter(None, map(str.strip, words))).replace("\n", "\r")
    raise TypeError(f"the tokenizer must return a list of strings, not {words!r:.60}")


def fasttext_tokens(text: bytes) -> list[bytes]:
    return _FASTTEXT_TOKEN.findall(text)
