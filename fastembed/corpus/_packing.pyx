"""Packing runs of ids into two bytes each.

A run holds the low halves of its ids. Then, for each id that needs more, it has that id with its
place in the run for a low half. A run that this would not shrink is left as it is.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memcpy, memset

import numpy as np


def pack(const int32_t[::1] ids):
    """Pack a run of 1 to 65,536 ids into int32 values."""
    cdef Py_ssize_t at, count = ids.shape[0], size = (count + 1) // 2
    packed = np.empty(size + count, np.int32)
    cdef int32_t[::1] values = packed
    cdef uint16_t* halves = <uint16_t*>&values[0]
    memset(halves + 2 * size - 1, 0, 2)
    for at in range(count):
        halves[at] = <uint16_t>ids[at]
    for at in range(count):
        values[size] = ids[at] & ~0xFFFF | <int32_t>at
        size += ids[at] > 0xFFFF
    return packed[:size] if size < count else np.asarray(ids)


def unpack(const int32_t[::1] packed, const int64_t[::1] firsts, const int64_t[::1] places):
    """Return the ids of consecutive runs, whose bounds are `firsts` in ids and `places` packed."""
    cdef Py_ssize_t run, at, count, size, runs = firsts.shape[0] - 1
    unpacked = np.empty(firsts[runs] - firsts[0], np.int32)
    cdef int32_t[::1] view = unpacked
    cdef int32_t* ids
    cdef const int32_t* values
    with nogil:
        for run in range(runs):
            ids, values = &view[firsts[run] - firsts[0]], &packed[places[run] - places[0]]
            count, size = firsts[run + 1] - firsts[run], places[run + 1] - places[run]
            if size == count:
                memcpy(ids, values, count * sizeof(int32_t))
                continue
            for at in range(count):
                ids[at] = (<const uint16_t*>values)[at]
            for at in range((count + 1) // 2, size):
                ids[values[at] & 0xFFFF] |= values[at] & ~0xFFFF
    return unpacked
