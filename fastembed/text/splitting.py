"""The characters at which a text is split into words."""

import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

# What str.split() splits at.
WHITESPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)
FASTTEXT_SEPARATORS = " \t\n\v\f\r\0"
# The zero-width non-joiner and joiner are part of the spelling in Persian and Indic scripts.
_JOINERS = "\u200c\u200d"
_EMOJI_SELECTORS = "\ufe0e\ufe0f"  # marks by category, but they follow symbols
_FASTTEXT_TOKEN = re.compile(f"[^{FASTTEXT_SEPARATORS}]+".encode())


def punctuation_in(characters: Iterable[str]) -> str:
    """Return those that are no part of a word: all but letters, digits, marks and joiners."""
    category = unicodedata.category
    found = "".join(x for x in characters if category(x)[0] not in "LMN" or x in _EMOJI_SELECTORS)
    return re.sub(f"[{_JOINERS}]", "", found)


@cache
def punctuation() -> str:
    """Return all the punctuation there is, except NUL, which betrays a binary file."""
    return punctuation_in(map(chr, range(1, sys.maxunicode + 1)))


def fasttext_tokens(text: bytes) -> list[bytes]:
    return _FASTTEXT_TOKEN.findall(text)
