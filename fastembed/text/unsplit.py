"""Telling sentences that were never split from tokens that have several words, such as products."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_SAMPLE = 1000
_SENTENCE_WORDS = 4
_SENTENCE_ENDS = (".", "!", "?")


def check_split(keys: Sequence[Any], counts: np.ndarray, longest: int) -> None:
    """Refuse a corpus whose tokens are whole sentences. `longest` is the most tokens in a list.

    Real tokens have neighbours, come again, and do not end as sentences do.
    """
    sample = range(0, len(keys), len(keys) // _SAMPLE + 1)
    words = {id: keys[id].split() for id in sample if isinstance(keys[id], str | bytes)}
    fewest = 2 if longest == 1 else _SENTENCE_WORDS
    texts = [id for id in words if len(words[id]) >= fewest]
    if 3 * len(texts) <= len(sample):  # a table's row may hold an id and a label beside its text
        return
    single = np.count_nonzero(counts[texts] == 1)
    ended = sum(
        isinstance(keys[id], str) and words[id][-1].endswith(_SENTENCE_ENDS) for id in texts
    )
    if longest == 1 or single > 0.9 * len(texts) or ended > 0.5 * len(texts):
        raise ValueError(
            f"the corpus's tokens look like whole sentences, such as {keys[texts[0]]!r:.60}; "
            "split each into words, as in [text.split() for text in texts], or if they are "
            "meant as tokens, join the words of each with '_'"
        )
