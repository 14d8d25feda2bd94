"""A corpus's ids in little more than half the memory."""

from array import array
from bisect import bisect_left, bisect_right

import numpy as np

from fastembed._base.spool import Spool
from fastembed.corpus._packing import pack, unpack

_RUN_IDS = 2**14


class PackedIds:
    """Append int32 ids, and then read slices of them, from any thread.

    Ids number words by first appearance, so in text nearly all of them fit in two bytes.
    """

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._firsts, self._places = array("q", [0]), array("q", [0])  # see `unpack`

    def __len__(self) -> int:
        return self._firsts[-1]

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def nbytes(self) -> int:
        """What they take in memory, which is nothing once they are on disk."""
        return 0 if self._spool.is_on_disk else self._spool.nbytes

    def append(self, ids: np.ndarray) -> None:
        for start in range(0, len(ids), _RUN_IDS):
            self._spool.append(pack(run := ids[start : start + _RUN_IDS]))
            self._firsts.append(len(self) + len(run))
            self._places.append(len(self._spool))

    def __getitem__(self, words: slice) -> np.ndarray:
        start, stop, _ = words.indices(len(self))
        if start >= stop:
            return np.zeros(0, np.int32)
        runs = slice(bisect_right(self._firsts, start) - 1, bisect_left(self._firsts, stop) + 1)
        firsts, places = self._firsts[runs], self._places[runs]
        ids = unpack(self._spool[places[0] : places[-1]].reshape(-1), firsts, places)
        return ids[start - firsts[0] : stop - firsts[0]]
