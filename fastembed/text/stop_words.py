"""Words that say little about a text's subject."""

from collections.abc import Collection
from typing import Any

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
