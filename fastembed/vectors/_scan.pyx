"""One query's highest cosines, in one pass over the rows or over a coarse copy of them.

The copy holds a unit row u as bytes c + 128 and a step s, with each value of u within s / 2 of s c.
So q . u <= s (q . c + |q|_1 / 2), and a row whose bound is below the best so far is never read.
"""

from libc.math cimport INFINITY, NAN, fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from fastembed._native.heap cimport Heap, offer
from fastembed._native.simd cimport FE_BYTE_ROWS, FeLevel, active_level

import numpy as np

BYTE_ROWS = FE_BYTE_ROWS


def encode(const float[:, ::1] matrix, int32_t[:, :, ::1] blocks, float[::1] steps):
    """Write the rows' bytes, laid out as in bytes.h, and their steps."""
    cdef const FeLevel* level = active_level()
    cdef Py_ssize_t row, k, width = matrix.shape[1], quarter = blocks.shape[1]
    cdef float[::1] padded = np.zeros(4 * quarter, np.float32)
    cdef int32_t[::1] packed = np.zeros(quarter, np.int32)
    cdef float* values = &padded[0]
    cdef int32_t* fours = &packed[0]
    cdef float square, top, factor
    with nogil:
        for row in range(matrix.shape[0]):
            memcpy(values, &matrix[row, 0], width * sizeof(float))
            level.dots_and_squares(values, 1, <int>width, values, &top, &square)
            if not 1e-30 < square < 1e30:  # the bound may not hold; with NaN, the row is read
                steps[row] = NAN
                continue
            top = largest(&matrix[row, 0], width)
            steps[row], factor = top / sqrtf(square) / 127, 127 / top
            for k in range(quarter):
                fours[k] = <int32_t>(
                    byte(factor * values[k]) | byte(factor * values[quarter + k]) << 8
                    | byte(factor * values[2 * quarter + k]) << 16
                    | byte(factor * values[3 * quarter + k]) << 24)
            for k in range(quarter):
                blocks[row // FE_BYTE_ROWS, k, row % FE_BYTE_ROWS] = fours[k]


cdef inline uint32_t byte(float value) noexcept nogil:
    return <uint32_t><int32_t>(value + <float>128.5)


cdef inline float largest(const float* values, Py_ssize_t count) noexcept nogil:
    """The largest magnitude. Its bits order as it does, and compilers vectorise their maximum."""
    cdef int32_t bits, top = 0
    cdef float result
    cdef Py_ssize_t k
    for k in range(count):
        memcpy(&bits, values + k, sizeof(bits))
        top = max(top, bits & 0x7fffffff)
    memcpy(&result, &top, sizeof(top))
    return result


cdef inline float cosine(float dot, float square) noexcept nogil:
    """It is rounded just as in `search.cosines`."""
    return dot / sqrtf(square) if 0 < square < INFINITY else 0


def scan(
    const float[:, ::1] matrix, const float[::1] query, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t count, copy,
):
    """Return up to `count` pairs (-cosine, row) of the best rows, and how many rows were read."""
    cdef const FeLevel* level = active_level()
    cdef Py_ssize_t i, first, last, row, read = 0, width = matrix.shape[1]
    if not (0 <= start <= stop <= matrix.shape[0] and query.shape[0] == width > 0 and count > 0):
        raise ValueError("the query does not fit the vectors; give them the model's vector_size")
    cdef bytearray room = bytearray(count * (sizeof(int64_t) + sizeof(float)))
    cdef int64_t* rows = <int64_t*><char*>room
    cdef float* best = <float*>(rows + count)
    cdef Heap heap = Heap(best, rows, count, count, breaks_ties=True)
    cdef float dots[FE_BYTE_ROWS]
    cdef float squares[FE_BYTE_ROWS]
    cdef float dot, square, shift = 0, slack = 0
    cdef double floor, spread = 0, total = 0
    cdef const int32_t[:, :, ::1] blocks
    cdef const float[::1] steps, padded
    cdef bint has_copy = copy is not None
    if has_copy:
        blocks, steps = copy
        if steps.shape[0] != matrix.shape[0] or blocks.shape[1] != (width + 3) // 4:
            raise ValueError("the vectors were replaced during a search; search again")
        padded = np.concatenate([query, np.zeros(3, np.float32)])
        for i in range(width):
            spread, total = spread + fabsf(query[i]), total + query[i]
            slack += query[i] * query[i]
        # Both allow for more than rounding can do to sums of this length: of bytes, and of floats.
        shift = spread * (0.505 + width * 3e-5) - 128 * total
        slack = sqrtf(slack) * (width + 8) / 2e6
    with nogil:
        for i in range(count):
            best[i], rows[i] = -INFINITY, -1
        for i in range(start // FE_BYTE_ROWS, (stop + FE_BYTE_ROWS - 1) // FE_BYTE_ROWS):
            first, last = max(i * FE_BYTE_ROWS, start), min((i + 1) * FE_BYTE_ROWS, stop)
            if has_copy:
                level.byte_dots(dots, &blocks[i, 0, 0], <int>blocks.shape[1], &padded[0])
                for row in range(first, last):
                    if steps[row] * (dots[row - i * FE_BYTE_ROWS] + shift) + slack < best[0]:
                        continue
                    level.dots_and_squares(&matrix[row, 0], 1, <int>width, &query[0], &dot, &square)
                    offer(&heap, cosine(dot, square), row)
                    read += 1
            elif first < last:
                level.dots_and_squares(&matrix[first, 0], last - first, <int>width, &query[0], dots,
                                       squares)
                floor = best[0] * fabsf(best[0]) - 1e-5  # signed squares need no root
                for row in range(first, last):
                    dot, square = dots[row - first], squares[row - first]
                    if not (square > 0 and <double>dot * fabsf(dot) < floor * square):
                        offer(&heap, cosine(dot, square), row)
                read += last - first
    return [(-best[i], rows[i]) for i in range(count) if rows[i] >= 0], read
