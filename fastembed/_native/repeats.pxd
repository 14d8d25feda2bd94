# Merging the repeats among a text's rows, for training and for encoding alike.

from libc.math cimport logf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset


cdef inline Py_ssize_t slots_for(Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t size = 16
    while size < 2 * count:
        size *= 2
    return size


cdef inline Py_ssize_t merge_repeats(
    int32_t* rows, float* weights, Py_ssize_t count, bint is_sublinear, int32_t* slots
) noexcept nogil:
    """Keep each row once, weighted by its n uses or by 1 + ln n, and return how many are left.

    `slots` has room for `slots_for(count)`, and holds a hash table of places counted from 1.
    """
    cdef Py_ssize_t i, at, kept = 0, mask = slots_for(count) - 1
    memset(slots, 0, (mask + 1) * sizeof(int32_t))
    for i in range(count):
        at = (<uint32_t>rows[i] * 0x9E3779B97F4A7C15ULL >> 32) & mask
        while slots[at] and rows[slots[at] - 1] != rows[i]:
            at = (at + 1) & mask
        if slots[at]:
            weights[slots[at] - 1] += 1
        else:
            rows[kept], weights[kept] = rows[i], 1
            kept += 1
            slots[at] = <int32_t>kept
    for i in range(kept if is_sublinear else 0):
        if weights[i] > 1:
            weights[i] = 1 + logf(weights[i])
    return kept
