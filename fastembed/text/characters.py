"""What each character means to the splitter, and how a word is spelt once it is split."""

import re
import unicodedata

from fastembed.text._boundaries import Kind

_MARKS = {"_": Kind.UNDERSCORE, ".": Kind.POINT, ",": Kind.COMMA, ":": Kind.COLON}
_MARKS |= dict.fromkeys("#@", Kind.TAG) | dict.fromkeys("'\u2019", Kind.APOSTROPHE)
# The zero-width non-joiner and joiner are part of the spelling in Persian and Indic scripts.
_MARKS |= dict.fromkeys("\u200c\u200d", Kind.JOINER) | {"\u200b": Kind.GAP}
_EMOJI_SELECTORS = "\ufe0e\ufe0f"  # marks by category, but they follow symbols
_PICTURES = (
    (re.compile("[\U0001f1e6-\U0001f1ff]"), Kind.HALF_FLAG),
    (re.compile(f"[{_EMOJI_SELECTORS}\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"), Kind.MODIFIER),
    (re.compile("[\u231a-\u23ff\u2600-\u27bf\u2b00-\u2b55\U0001f000-\U0001faff]"), Kind.EMOJI),
)
# Ligatures, and letters in another width or font. All of NFKC would also make 2 of a square's sign.
_STYLED = re.compile("[\ufb00-\ufdef\ufe80-\ufefc\uff10-\uffdc\U0001d400-\U0001d7ff]+")


def kind_in_words(character: str) -> Kind:
    if kind := _MARKS.get(character):
        return kind
    for pattern, kind in _PICTURES:
        if pattern.match(character):
            return kind
    category = unicodedata.category(character)
    if category[0] in "LMN":
        return Kind.DIGIT if category == "Nd" else Kind.LETTER
    return Kind.INVISIBLE if category == "Cf" else Kind.GAP


def kind_in_letters(character: str) -> Kind:
    """The plainer rule knows only what is part of a word, and what is not."""
    is_letter = unicodedata.category(character)[0] in "LMN" and character not in _EMOJI_SELECTORS
    return Kind.LETTER if is_letter or _MARKS.get(character) == Kind.JOINER else Kind.GAP


def respelt(words: str, lowercase: bool) -> str:
    """Give words that look the same the same characters."""
    words = _STYLED.sub(lambda x: unicodedata.normalize("NFKC", x[0]).replace(" ", ""), words)
    if lowercase:  # Turkish capital I would keep its dot as a second one
        words = words.lower().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", words)
