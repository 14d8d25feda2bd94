"""Allocating and walking large arrays."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

_CACHE_LINE = 64
_SLICE_VALUES = 2**20


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return an ordinary C-contiguous array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)  # NumPy asks for huge pages
    skip = -memory.ctypes.data % _CACHE_LINE
    array = memory[skip : skip + size].view(dtype).reshape(shape)
    for rows in row_slices(array):
        array[rows] = 0
    return array


def extended(matrix: np.ndarray, rows: int) -> np.ndarray:
    """Return the matrix itself if it has that many rows, or else a copy with zero rows added."""
    if len(matrix) >= rows:
        return matrix
    longer = aligned_zeros((rows, *matrix.shape[1:]))
    longer[: len(matrix)] = matrix
    return longer


def trainable(matrix: np.ndarray) -> np.ndarray:
    """Return the matrix itself if a kernel can write to it, or else a float32 copy."""
    if isinstance(matrix, np.ndarray) and matrix.dtype == np.float32 and matrix.flags.carray:
        return matrix
    copy = aligned_zeros(np.shape(matrix))
    copy[:] = matrix
    return copy


def row_slices(array: np.ndarray) -> Iterator[slice]:
    """Cover the rows in slices that keep temporaries small, and Ctrl-C prompt."""
    step = max(1, _SLICE_VALUES // max(1, math.prod(array.shape[1:])))
    return (slice(start, start + step) for start in range(0, len(array), step))


def first_non_finite_row(matrix: np.ndarray) -> int | None:
    """Return the number of the first row that holds a NaN or an infinity."""
    for rows in row_slices(matrix):
        finite = np.isfinite(matrix[rows])
        if not finite.all():
            return rows.start + int(finite.all(axis=1).argmin())
    return None
