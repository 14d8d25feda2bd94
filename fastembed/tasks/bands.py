"""Skip-gram's windows as a tile sees them: blocks of four positions, and the words around them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

_BLOCK = 4
_PADDING = 40  # a tile reads whole registers, past the farthest pair


class Band(NamedTuple):
    """Each block meets its own words, and a margin of words on each side of it.

    That is a rectangle, so the products are dense. Whether two words meet then depends on where
    their block starts, which is random, and on the margin that is drawn. Each pair is weighted so
    that on average it counts exactly as often as in word2vec.
    """

    margins: np.ndarray  # equally likely, and ascending
    weights: np.ndarray  # by distance, which is 0 in the middle
    totals: np.ndarray  # of the weights before each

    @classmethod
    @lru_cache(maxsize=8)
    def of(cls, window: int, shrinks: bool) -> "Band":
        reaches = np.arange(1, window + 1) if shrinks else np.array([window + 1])
        margins = np.maximum((reaches - 1) // 2 * 2, 2)
        if shrinks:  # the farthest pairs are so rare that a block's two ends are enough for them
            margins = np.minimum(margins, max((window - 2) // 2 * 2, 2))
        distances = np.arange(1, window + 1)
        wanted = 1 - (distances - 1) / window * shrinks
        # From the n-th place of a block, a margin reaches n words further than from its edge.
        short = [np.searchsorted(margins, distances - place) for place in range(_BLOCK)]
        side = np.pad(wanted / (1 - np.mean(short, axis=0) / len(margins)), (0, _PADDING))
        weights = np.concatenate([side[::-1], [0], side])
        return cls(margins.astype("i4"), weights.astype("f4"), weights.cumsum() - weights)
