"""Telling sentences that were never split from tokens that have several words, such as products."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_SAMPLE = 1000
_SENTENCE_WORDS = 4
_SENTENCE_ENDS = (".", "!", "?")
_FEWEST_SINGLES = 10  # in a shorter corpus, real tokens need not come again


def refuse_table(corpus: Any) -> None:
    """Iterating over a data frame, or a dict of columns, would give only the columns' names."""
    has_columns = hasattr(corpus, "columns") or hasattr(corpus, "column_names")
    if (has_columns and hasattr(corpus, "shape")) or (
        isinstance(corpus, dict) and isinstance(next(iter(corpus), None), str)
    ):
        raise TypeError(
            f"the sentences must be token lists, not a whole {type(corpus).__name__}; split one "
            "column, as in [text.split() for text in table['text']], or give its rows of items"
        )


def check_split(keys: Sequence[Any], counts: np.ndarray, longest: int) -> None:
    """Refuse a corpus whose tokens are whole sentences. `longest` is the most tokens in a list.

    Real tokens have neighbours. Long ones come again, or are capitalised as names are.
    """
    sample = range(0, len(keys), len(keys) // _SAMPLE + 1)
    words = {id: _words_of(keys[id]) for id in sample}
    texts = [id for id in sample if (len(words[id]) > 1 if longest == 1 else _is_prose(words[id]))]
    if 3 * len(texts) <= len(sample):  # a table's row may hold an id and a label beside its text
        return
    singles = np.count_nonzero(counts[texts] == 1)
    ended = sum(words[id][-1].endswith(_SENTENCE_ENDS) for id in texts)
    if longest == 1 or singles >= max(0.9 * len(texts), _FEWEST_SINGLES) or 2 * ended > len(texts):
        raise ValueError(
            f"the corpus's tokens look like whole sentences, such as {keys[texts[0]]!r:.60}; "
            "split each into words, as in [text.split() for text in texts], or if they are "
            "meant as tokens, join the words of each with '_'"
        )


def _words_of(key: Any) -> list[str]:
    text = key.decode(errors="replace") if isinstance(key, bytes) else key
    return text.split() if isinstance(text, str) else []


def _is_prose(words: list[str]) -> bool:
    small = sum(word[0].isalpha() and not word[0].isupper() for word in words)
    return len(words) >= _SENTENCE_WORDS and 2 * small > len(words)
