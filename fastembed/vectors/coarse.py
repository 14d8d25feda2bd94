"""A copy of the vectors in bytes, which spares a search three quarters of its reading.

Nothing reports a write to an array. So a copy is made only while its store holds the one reference
to the array's memory, and the store drops the copy before it hands out another.
"""

import threading
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fastembed._base.arrays import fill_rows
from fastembed.vectors._references import is_private
from fastembed.vectors._scan import BYTE_ROWS, encode

_LEAST_VALUES = 2**19  # fewer are in a core's own cache anyway
_FIRST_WAIT = 16  # searches, which together take several times as long as making a copy
_lock = threading.RLock()


class Bytes(NamedTuple):
    blocks: np.ndarray
    steps: np.ndarray


class CoarseCopy:
    """Decides when a copy is worth making, and keeps it until the rows may change."""

    def __init__(self) -> None:
        self._searches, self._wait = 0.0, _FIRST_WAIT
        self._made: list[Bytes] | None = None  # empty while it is being made
        self._matrix: np.ndarray | None = None
        self._is_frozen = False

    def for_search(self, store: dict[str, Any], share: float) -> Bytes | None:
        """Return the copy of ``store["vectors"]``, if any, for a search of this share of it."""
        self._searches += share
        if (made := self._made) is not None:
            if self._matrix is store.get("vectors"):
                return made[0] if made else None
            self.drop()
        if self._searches <= self._wait or np.size(store.get("vectors", ())) < _LEAST_VALUES:
            return None
        with _lock:
            store["_spare"].pop(None, None)  # room to grow, which refers to the same memory
            if self._made is not None or not is_private(store, "vectors"):
                return None
            matrix = self._matrix = store["vectors"]
            self._searches, self._is_frozen = 0, _freeze(matrix)
            made = self._made = []
        try:
            made.append(to_bytes(matrix))
        except MemoryError:  # the search does not need it
            return None
        except BaseException:
            self.drop()
            raise
        return made[0]

    def drop(self) -> None:
        """Call this while holding the new reference, so that no other thread makes a copy next."""
        with _lock:
            if self._matrix is not None:
                self._matrix.setflags(write=self._is_frozen or None)
                # Wait longer for the next copy if this one did not repay its making.
                self._wait = 2 * self._wait if self._searches < _FIRST_WAIT else _FIRST_WAIT
            self._searches, self._made, self._matrix = 0, None, None


def _freeze(matrix: np.ndarray) -> bool:
    """Make a write that goes around the store fail, if NumPy will let this be undone."""
    if matrix.flags.writeable:
        with suppress(ValueError):
            matrix.setflags(write=True)
            matrix.setflags(write=False)
            return True
    return False


def to_bytes(matrix: np.ndarray) -> Bytes:
    count, quarter = -(-len(matrix) // BYTE_ROWS), -(-matrix.shape[1] // 4)
    blocks = np.zeros((count, quarter, BYTE_ROWS), np.int32)
    steps = np.empty(len(matrix), np.float32)

    def fill(some: slice) -> None:
        rows = slice(some.start * BYTE_ROWS, some.stop * BYTE_ROWS)
        encode(matrix[rows], blocks[some], steps[rows])

    fill_rows(blocks, fill, -1)
    return Bytes(blocks, steps)
