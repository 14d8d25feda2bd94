"""Allocating and walking large arrays."""

import math
import mmap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastembed._base.threads import ordered_map, thread_count

_CACHE_LINE = 64
_HUGE_PAGE = 2**21
_SLICE_VALUES = 2**20


class Ragged(NamedTuple):
    """Lists of numbers: list i is ``values[offsets[i]:offsets[i + 1]]``. Offsets are int64."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of_lengths(cls, values: np.ndarray, lengths: np.ndarray) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def of_lists(cls, lists: Sequence[Sequence[int]]) -> "Ragged":
        values = np.fromiter(chain.from_iterable(lists), np.int32)
        return cls.of_lengths(values, np.fromiter(map(len, lists), np.int64))

    @classmethod
    def singles(cls, values: np.ndarray) -> "Ragged":
        return cls(values, np.arange(len(values) + 1, dtype=np.int64))

    @classmethod
    def joined(cls, pieces: Sequence["Ragged"]) -> "Ragged":
        if len(pieces) == 1:
            return pieces[0]
        values = np.concatenate([piece.values for piece in pieces])
        return cls.of_lengths(values, np.concatenate([piece.lengths for piece in pieces]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def places_from_end(self) -> np.ndarray:
        """Return how many values follow each in its list."""
        return np.repeat(self.offsets[1:], self.lengths) - 1 - np.arange(len(self.values))

    def as_matrix(self, width: int, weights: np.ndarray | None = None) -> Any:
        """Return a sparse matrix with a row for each list, whose values are its columns."""
        from scipy.sparse import csr_array

        cells = np.ones(len(self.values)) if weights is None else weights
        return csr_array((cells.astype(np.float32), *self), shape=(len(self.offsets) - 1, width))

    def filtered(self, kept: np.ndarray) -> "Ragged":
        """Return the same lists with only the values that a mask keeps."""
        if kept.all():
            return self
        is_few = 2 * np.count_nonzero(kept) < len(kept)  # search the shorter list of places
        before = np.searchsorted(np.flatnonzero(kept if is_few else ~kept), self.offsets)
        return Ragged(self.values[kept], before if is_few else self.offsets - before)

    def chosen(self, kept: np.ndarray) -> "Ragged":
        """Return only the lists that a mask keeps."""
        return self.of_lengths(self.values[np.repeat(kept, self.lengths)], self.lengths[kept])

    def prefixed(self, firsts: np.ndarray, where: np.ndarray | None = None) -> "Ragged":
        """Return the lists with one more value at the start of each, or of those in a mask."""
        where = np.ones(len(firsts), bool) if where is None else where
        values = np.insert(self.values, self.offsets[:-1][where], firsts[where])
        return self.of_lengths(values, self.lengths + where)

    def split(self) -> list[list[Any]]:
        values = self.values.tolist()
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return an ordinary C-contiguous array that starts on a cache line."""
    return _aligned(shape, dtype, partial(np.empty, dtype=np.uint8))


def _aligned(
    shape: tuple[int, ...], dtype: DTypeLike, allocate: Callable[[int], np.ndarray]
) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    # From two of them up, NumPy asks for huge pages. The room around the array is never touched.
    boundary = _HUGE_PAGE if size >= _HUGE_PAGE // 2 else _CACHE_LINE
    memory = allocate(size + 2 * boundary)
    skip = -memory.ctypes.data % boundary
    return memory[skip : skip + size].view(dtype).reshape(shape)


def fill_rows(array: np.ndarray, fill: Callable[[slice], object], threads: int) -> np.ndarray:
    """Call `fill` with each of the array's `row_slices`, on several threads if there are many."""
    if array.size <= _SLICE_VALUES or (threads := thread_count(threads)) == 1:
        for rows in row_slices(array):
            fill(rows)
    else:
        with ordered_map(fill, row_slices(array), threads, 2 * threads) as results:
            list(results)
    return array


def aligned_zeros(
    shape: tuple[int, ...], dtype: DTypeLike = np.float32, threads: int = 1
) -> np.ndarray:
    array = _aligned(shape, dtype, returnable_zeros)
    if array.nbytes < _HUGE_PAGE // 2:
        return array
    # A huge page that is read before it is written would be split into small ones.
    return fill_rows(array, lambda rows: array[rows].fill(0), threads)


def returnable_zeros(size: int) -> np.ndarray:
    """Return zero bytes that go back to the system when they are freed, if they are many.

    Once malloc has freed a large block, it keeps twice as much spare for each thread.
    """
    if size < _HUGE_PAGE // 2:
        return np.zeros(size, np.uint8)
    try:
        memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except (OSError, OverflowError) as error:
        raise MemoryError(f"cannot allocate {size / 1e9:,.1f} GB") from error
    with suppress(AttributeError, OSError):  # only Linux has them, and not every Linux
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.uint8)


def random_rows(
    count: int, width: int, seed: list[int], threads: int = 1, bound: float | None = None
) -> np.ndarray:
    """Return rows uniform on +-bound, or on +-1/width, the same for any number of threads."""
    vectors = aligned_empty((count, width))
    values = vectors.reshape(-1)

    def fill(place: slice) -> None:
        bits = np.random.PCG64(seed).advance(place.start // 2)  # a draw gives two values
        drawn = np.random.Generator(bits).random(dtype=np.float32, out=values[place])
        drawn -= 0.5
        drawn /= width / 2 if bound is None else 0.5 / bound

    fill_rows(values, fill, threads)
    return vectors


def extended(matrix: np.ndarray, rows: int) -> np.ndarray:
    """Return the matrix itself if it has that many rows, or else a copy with zero rows added."""
    if len(matrix) >= rows:
        return matrix
    longer = aligned_zeros((rows, *matrix.shape[1:]))
    longer[: len(matrix)] = matrix
    return longer


def extended_with(values: np.ndarray, length: int, filler: int) -> np.ndarray:
    return np.pad(values, (0, length - len(values)), constant_values=filler)


def trainable(matrix: np.ndarray) -> np.ndarray:
    """Return the matrix itself if a kernel can write to it, or else a float32 copy."""
    if isinstance(matrix, np.ndarray) and matrix.dtype == np.float32 and matrix.flags.carray:
        return matrix
    return aligned_copy(np.asarray(matrix))


def aligned_copy(matrix: np.ndarray) -> np.ndarray:
    """Return a float32 copy that starts on a cache line."""
    copy = aligned_empty(matrix.shape)
    for rows in row_slices(matrix):
        copy[rows] = matrix[rows]
    return copy


def is_mapped(array: Any) -> bool:
    return isinstance(array, np.memmap) and array.mode in ("r", "r+")


def release_pages(array: Any) -> None:
    """Take a mapped file's pages out of this process's memory; they return when they are read."""
    if is_mapped(array) and hasattr(mmap, "MADV_DONTNEED"):
        array._mmap.madvise(mmap.MADV_DONTNEED)


def row_ranges(rows: int, width: int) -> Iterator[tuple[int, int]]:
    """Cover the rows in ranges that keep temporaries small, and Ctrl-C prompt."""
    step = max(1, _SLICE_VALUES // max(1, width))
    return ((start, min(start + step, rows)) for start in range(0, rows, step))


def row_slices(array: np.ndarray) -> Iterator[slice]:
    return (slice(*each) for each in row_ranges(len(array), math.prod(array.shape[1:])))


def spans_of(offsets: np.ndarray, size: int) -> list[tuple[int, int]]:
    """Cut lists with these offsets into runs of about `size` values; a list counts as one too."""
    sizes = offsets + np.arange(len(offsets))
    cuts = np.searchsorted(sizes, np.arange(0, sizes[-1], size))
    return list(pairwise(np.unique(np.append(cuts, [len(sizes) - 1])).tolist()))


def sorted_distinct(numbers: np.ndarray) -> np.ndarray:
    """As `np.unique`, whose hash table is many times slower than sorting when most differ."""
    numbers, is_first = np.sort(numbers), np.ones(len(numbers), bool)
    is_first[1:] = numbers[1:] != numbers[:-1]
    return numbers[is_first]


def first_non_finite_row(matrix: np.ndarray) -> int | None:
    """Return the number of the first row that holds a NaN or an infinity."""
    for rows in row_slices(matrix):
        finite = np.isfinite(matrix[rows])
        if not finite.all():
            return rows.start + int(finite.all(axis=1).argmin())
    return None
