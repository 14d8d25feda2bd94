"""From a language's words to the terms that are searched for: stems, without stop words."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from fastembed.text.stop_words import ENGLISH_STOP_WORDS

_STOP_WORDS = {"english": ENGLISH_STOP_WORDS}


def checked_language(name: str, language: Any) -> str | None:
    if language is not None and language not in (known := _snowball().algorithms()):
        raise ValueError(f"{name} must be one of {', '.join(known)}, not {language!r}")
    return None if language is None else str(language)


def term_of(word: Any, language: str | None) -> Any:
    """Return a word's Snowball stem, or None for a stop word. Without a language, it stays."""
    if language is None or not isinstance(word, str):
        return word
    if word.lower() in _STOP_WORDS.get(language, ()):
        return None
    try:
        return _stemmer(language).stemWord(word)
    except UnicodeError:  # bytes that could not be decoded
        return word


def terms_of(words: Iterable[Any], language: str | None) -> list[Any]:
    return list(words) if language is None else [term_of(word, language) for word in words]


def _snowball() -> Any:
    import Stemmer

    return Stemmer


@cache
def _stemmer(language: str) -> Any:
    return _snowball().Stemmer(language, 0)  # with no cache, since words come here once each
