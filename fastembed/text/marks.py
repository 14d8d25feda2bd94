"""Combining marks, which Python's ``\\w`` omits although many scripts spell words with them."""

import re
import unicodedata
from functools import cache
from itertools import chain

_JOINERS = "\u200c\u200d"  # The zero-width non-joiner and joiner.
_MARK_PLANES = range(0x20000), range(0xE0000, 0xE1000)  # Unicode has no marks elsewhere.

# The blocks whose marks are accents or optional pointing: Latin, Greek, Cyrillic, Hebrew, Arabic
# and Syriac. In other scripts, such as Devanagari, Thai and kana, a mark is part of the spelling.
_ACCENT_BLOCKS = (
    *((0x0300, 0x074F), (0x0890, 0x08FF), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF)),
    *((0x20D0, 0x20FF), (0x2DE0, 0x2DFF), (0xA640, 0xA69F), (0xFB1D, 0xFE2F)),
)


@cache
def _marks() -> str:
    characters = map(chr, chain(*_MARK_PLANES))
    return "".join(each for each in characters if unicodedata.category(each)[0] == "M")


@cache
def word_pattern(letter: str) -> re.Pattern[str]:
    """Return a pattern for runs of a character class, with their marks and joiners.

    A joiner belongs to a word if it is inside it, or if it follows a mark, as in Malayalam.
    """
    mark, joiner = f"[{_marks()}]", f"[{_JOINERS}]"
    attached = f"{mark}{joiner}?|{joiner}+(?={letter}|{mark})"
    # The look-ahead spares the end of most words a search through the long class of marks.
    return re.compile(rf"{letter}+(?:(?=[^\0-\u02ff])(?:{attached}){letter}*)*")


def without_accents(text: str) -> str:
    parts = unicodedata.normalize("NFD", text)
    accents = dict.fromkeys(ord(each) for each in set(parts) if _is_accent(each))
    return unicodedata.normalize("NFC", parts.translate(accents))


def _is_accent(character: str) -> bool:
    return unicodedata.category(character) == "Mn" and any(
        first <= ord(character) <= last for first, last in _ACCENT_BLOCKS
    )


def has_length(word: str, least: int, most: float = float("inf")) -> bool:
    """Whether a word is within the limits. Marks count towards the least, but not the most.

    A word of one letter and a vowel sign is a whole word, and one of eight letters with as many
    signs is not overlong. An accented letter counts once, however it is encoded.
    """
    if word.isascii():
        return least <= len(word) <= most
    word = unicodedata.normalize("NFC", word)
    letters = (x for x in word if unicodedata.category(x)[0] != "M" and x not in _JOINERS)
    return least <= len(word) and (len(word) <= most or len(list(letters)) <= most)
