"""Scores for phrases, and the names that they are saved under."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

Scorer = Callable[..., float]

ARGUMENTS = (
    *("worda_count", "wordb_count", "bigram_count"),
    *("len_vocab", "min_count", "corpus_word_count"),
)


def original_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: float,
    corpus_word_count: int,
) -> float:
    """Return the phrase score of Mikolov et al. 2013, scaled by the size of the vocabulary.

    It is ``(bigram_count - min_count) * len_vocab / (worda_count * wordb_count)``, or minus
    infinity if a word's count is 0.

    Parameters
    ----------
    worda_count, wordb_count : int
        How often the first word and the last word occur.
    bigram_count : int
        How often they occur as a pair.
    len_vocab : int
        The number of distinct words and pairs.
    min_count : float
        The discount on the pair's count, which keeps rare pairs from scoring well.
    corpus_word_count : int
        This score does not use it.
    """
    chance = float(worda_count * wordb_count)
    return (bigram_count - min_count) / chance * len_vocab if chance else -math.inf


def npmi_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: float,
    corpus_word_count: int,
) -> float:
    """Return a pair's normalised pointwise mutual information (Bouma 2009), from -1 to 1.

    It is 0 for words that meet only by chance, and 1 for words that never occur apart.

    Parameters
    ----------
    worda_count, wordb_count : int
        How often the first word and the last word occur.
    bigram_count : int
        How often they occur as a pair.
    len_vocab : int
        This score does not use it.
    min_count : float
        A pair that occurs less often scores minus infinity.
    corpus_word_count : int
        The number of words in the corpus.
    """
    if bigram_count < min_count or not worda_count * wordb_count * bigram_count:
        return -math.inf
    first, second, pair = (n / corpus_word_count for n in (worda_count, wordb_count, bigram_count))
    return math.log(pair / (first * second)) / -math.log(pair) if pair < 1 else 1.0


BUILT_IN: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}
_given: dict[str, Scorer | None] = {}  # None where two different ones have had the name


def estimates(
    scorer: Scorer, pairs: np.ndarray, sides: np.ndarray, size: int, min_count: float, total: int
) -> np.ndarray:
    """Return an upper bound for each pair's score, so that few need the scorer itself."""
    with np.errstate(all="ignore"):
        chance = np.prod(sides, axis=0, dtype=float)
        if scorer is original_scorer:
            return (pairs - min_count) / chance * size
        if scorer is npmi_scorer:
            return np.log(pairs * float(total) / chance) / -np.log(pairs / total) + 1e-9
    return np.full(len(pairs), np.inf)


def choose(scoring: Any) -> Scorer:
    """Return the scorer that a user means, and remember it for `find`."""
    if isinstance(scoring, str) and scoring in BUILT_IN:
        return BUILT_IN[scoring]
    if not callable(scoring):
        raise ValueError(f"scoring must be 'default', 'npmi' or a function, not {scoring!r}")
    try:
        inspect.signature(scoring).bind(**dict.fromkeys(ARGUMENTS))
    except TypeError as error:
        raise ValueError(f"a scorer takes the arguments {', '.join(ARGUMENTS)}: {error}") from None
    if _given.setdefault(name := name_of(scoring), scoring) is not scoring:
        _given[name] = None
    return scoring


def name_of(scorer: Scorer) -> str:
    for name, built_in in BUILT_IN.items():
        if scorer is built_in:
            return name
    return f"{getattr(scorer, '__module__', '')}.{getattr(scorer, '__qualname__', '<unnamed>')}"


def find(name: str) -> Scorer | None:
    """Look a saved name up, without importing anything. A lambda's name identifies nothing."""
    return None if name.endswith(">") else BUILT_IN.get(name) or _given.get(name)
