"""Merging the changes that several workers made to their own copies of a matrix."""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from fastembed._native.simd cimport FeLevel, active_level

import numpy as np

BOLDNESS = 1.5  # below 2, so that an overshoot dies away; at 1, learning is slower


def merge_copies(float[:, ::1] shared, list copies, Py_ssize_t start, Py_ssize_t stop):
    """Add the copies' changes to these rows of `shared`, and then make the copies equal to it.

    Independent changes should add up. But workers that saw the same error each corrected all of
    it, and their sum would overshoot. So the sum is scaled by BOLDNESS * (sum of |d|^2) /
    |sum of d|^2, at most 1: it stays whole where the changes are orthogonal, and becomes BOLDNESS
    times their mean where they are equal.
    """
    cdef const FeLevel* level = active_level()
    cdef Py_ssize_t row, i, count = len(copies)
    cdef int width = <int>shared.shape[1]
    cdef float[:, ::1] copy, scratch = np.empty((count + 1, width), np.float32)
    cdef float[::1] squares = np.empty(count + 1, np.float32)
    cdef float* pair[2]
    cdef float signs[2]
    cdef float apart, boldness = BOLDNESS
    signs[0], signs[1] = 1, -1
    cdef float** starts = <float**>malloc(2 * count * sizeof(float*))
    cdef float** changes = starts + count
    if not starts:
        raise MemoryError
    try:
        for i, copy in enumerate(copies):
            starts[i], changes[i] = &copy[0, 0], &scratch[i, 0]
        with nogil:
            for row in range(start, stop):
                pair[1] = &shared[row, 0]
                for i in range(count):
                    pair[0] = starts[i] + row * width
                    level.sum_rows(changes[i], pair, signs, 2, width, 1)
                level.sum_rows(&scratch[count, 0], changes, NULL, <int>count, width, 1)
                level.dots_and_squares(changes[0], count + 1, width, changes[0], &squares[0],
                                       &squares[0])
                apart = 0
                for i in range(count):
                    apart += boldness * squares[i]
                if apart == 0:
                    continue
                level.add_to_rows(pair + 1, 1, &scratch[count, 0], width,
                                  apart / squares[count] if apart < squares[count] else 1)
                for i in range(count):
                    memcpy(starts[i] + row * width, pair[1], width * sizeof(float))
    finally:
        free(starts)
