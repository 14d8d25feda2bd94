"""Telling sentences that were never split from tokens that have several words, such as products."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

_SAMPLE = 1000
_SENTENCE_WORDS = 4
_SENTENCE_ENDS = (".", "!", "?")
FEWEST_SINGLES = 10  # in a shorter corpus, real tokens need not come again
# Longer than nearly any word: Chinese characters and kana, or Thai, Lao, Burmese and Khmer letters.
_CLAUSE = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff]{5}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{15}"
)
_USE_TOKENIZER = "for text without spaces, give a tokenizer in Python, or put spaces in first"


def check_split(keys: Sequence[Any], counts: np.ndarray, longest: int) -> None:
    """Refuse a corpus whose tokens are whole sentences. `longest` is the most tokens in a list.

    Real tokens have neighbours. Long ones come again, or are capitalised as names are.
    """
    sample = range(0, len(keys), len(keys) // _SAMPLE + 1)
    words = {id: found for id in sample if len(found := _words_of(keys[id])) > 1}
    texts = [id for id in words if longest == 1 or _is_prose(words[id])]
    if 3 * len(texts) <= len(sample):  # a table's row may hold an id and a label beside its text
        return
    singles = np.count_nonzero(counts[texts] == 1)
    ended = sum(words[id][-1].endswith(_SENTENCE_ENDS) for id in texts)
    if longest == 1 or singles >= max(0.9 * len(texts), FEWEST_SINGLES) or 2 * ended > len(texts):
        raise ValueError(
            f"the corpus's tokens look like whole sentences, such as {keys[texts[0]]!r:.60}; "
            "split each into words, as in [text.split() for text in texts], or if they are "
            "meant as tokens, join the words of each with '_'"
        )


def check_pairs(
    keys: Any, offsets: np.ndarray, holds_baskets: bool = False, fewest: int = 1
) -> None:
    """Refuse a corpus in which no line has two tokens, unless it has under `fewest` in all."""
    if fewest <= offsets[-1] < len(offsets) and np.diff(offsets).max() < 2:
        if holds_baskets:
            raise ValueError(
                "no basket has two different items, so there is no pair to learn from; "
                "check which column is the basket, or what separates the items"
            )
        raise ValueError(
            f"every line of the corpus is a single token, such as {keys[0]!r:.40}, so there "
            f"is no pair to learn from; put a sentence on each line, or {_USE_TOKENIZER}"
        )


def check_spaced(keys: Any, ids: Any) -> None:
    """Refuse raw text whose tokens are whole clauses, in a script that has no spaces."""
    starts = range(0, len(ids), len(ids) // 10 + _SAMPLE // 10)
    tokens = [keys[id] for at in starts for id in ids[at : at + _SAMPLE // 10].tolist()]
    clauses = list(filter(_CLAUSE.search, tokens))
    if 2 * len(clauses) > len(tokens) >= FEWEST_SINGLES:
        raise ValueError(
            f"the tokens are whole clauses, such as {clauses[0]!r:.40}; {_USE_TOKENIZER}"
        )


def _words_of(key: Any) -> list[str]:
    text = key.decode(errors="replace") if isinstance(key, bytes) else key
    return text.split() if isinstance(text, str) else []


def _is_prose(words: list[str]) -> bool:
    small = sum(word[0].isalpha() and not word[0].isupper() for word in words)
    return len(words) >= _SENTENCE_WORDS and 2 * small > len(words)
