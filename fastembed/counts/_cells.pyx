"""Counting the words near each word, and sorting the counts into tiles.

Words are dealt into groups by remainder. A stripe is all cells whose row is in one group.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport FLT_MAX
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastembed._native.rng cimport draw, scale_down
from fastembed._native.simd cimport FeCell, fe_prefetch

import numpy as np

cdef enum:
    AHEAD = 8  # occurrences between a window's prefetch and its turn
    SLICE = 1 << 20  # words between looks for Ctrl-C


cdef struct Record:  # in double precision, since more is yet to be added to it
    int32_t word
    int32_t context
    double count


cdef struct Tally:  # one word's contexts so far
    double* sums
    int32_t* touched
    Py_ssize_t size


def index_words(const int32_t[::1] text, Py_ssize_t words):
    """Return the positions of each word, and their offsets. A negative id ends a sentence."""
    cdef int64_t[::1] ends = np.zeros(words + 2, np.int64)
    cdef int32_t[::1] positions = np.empty(text.shape[0], np.int32)
    cdef Py_ssize_t at
    for at in range(text.shape[0]):
        if text[at] >= 0:
            ends[text[at] + 2] += 1
        if at % SLICE == 0:
            PyErr_CheckSignals()
    np.cumsum(ends, out=np.asarray(ends))
    for at in range(text.shape[0]):
        if text[at] >= 0:
            positions[ends[text[at] + 1]] = <int32_t>at
            ends[text[at] + 1] += 1
        if at % SLICE == 0:
            PyErr_CheckSignals()
    return np.asarray(positions), np.asarray(ends)[: words + 1]


cdef inline void walk(
    Tally* tally, const int32_t* centre, Py_ssize_t direction, Py_ssize_t nearest,
    const double* weights, Py_ssize_t window,
) noexcept nogil:
    cdef Py_ssize_t distance, size = tally.size
    cdef int32_t context
    for distance in range(nearest, window + 1):
        context = centre[direction * distance]
        if context < 0:
            break
        tally.touched[size] = context  # kept only if it is new, which a branch would mispredict
        size += tally.sums[context] == 0
        tally.sums[context] += weights[distance - 1]
    tally.size = size


def count_stripe(
    const int32_t[::1] text, Py_ssize_t first_new, const int32_t[::1] positions,
    const int64_t[::1] offsets, Py_ssize_t group, Py_ssize_t groups, const double[::1] weights,
    bint symmetric, Py_ssize_t most_cells, const int[::1] stop,
):
    """Return a group's records. Pairs that lie wholly before `first_new` are counted already.

    Going word by word makes the sums one dense row that stays in cache, with no hash table.
    `text` must begin and end with a sentence's end.
    """
    cdef Py_ssize_t words = offsets.shape[0] - 1, window = weights.shape[0]
    cdef Py_ssize_t i, at, word = group, size = 0
    cdef double[::1] sums = np.zeros(words)
    cdef int32_t[::1] touched = np.empty(words + 1, np.int32)
    cdef int32_t[:, ::1] found = np.empty((most_cells + 1, 4), np.int32)
    cdef Record* records = <Record*>&found[0, 0]
    cdef Tally tally = Tally(&sums[0], &touched[0], 0)
    with nogil:
        while word < words:
            for i in range(offsets[word], offsets[word + 1]):
                if stop[0]:
                    break
                at = positions[min(i + AHEAD, offsets[word + 1] - 1)]
                fe_prefetch(&text[max(at - 8, 0)])
                fe_prefetch(&text[min(at + 8, text.shape[0] - 1)])
                at = positions[i]
                walk(&tally, &text[at], 1, max(first_new - at, 1), &weights[0], window)
                if symmetric and at >= first_new:
                    walk(&tally, &text[at], -1, 1, &weights[0], window)
            for i in range(tally.size):
                records[size + i] = Record(<int32_t>word, touched[i], sums[touched[i]])
                sums[touched[i]] = 0
            size += tally.size
            tally.size = 0
            word += groups
    return np.asarray(found)[:size]


cdef inline uint32_t place(const Record* record, uint32_t groups, uint32_t members) noexcept nogil:
    """A row's place in its group; or, given the size of a group, a column's among all groups."""
    if not members:
        return <uint32_t>record.word // groups
    return <uint32_t>record.context % groups * members + <uint32_t>record.context // groups


cdef inline void sort_records(
    const Record* records, Record* result, Py_ssize_t size, int64_t* ends, Py_ssize_t places,
    uint32_t groups, uint32_t members,
) noexcept nogil:
    """A stable counting sort by `place`. `ends` holds `places` + 1 zeros."""
    cdef Py_ssize_t i
    cdef int64_t* slot
    for i in range(size):
        ends[place(records + i, groups, members) + 1] += 1
    for i in range(places):
        ends[i + 1] += ends[i]
    for i in range(size):
        slot = ends + place(records + i, groups, members)
        result[slot[0]] = records[i]
        slot[0] += 1


cdef Py_ssize_t fill_tile(
    const Record* record, const Record* end, FeCell* cells, uint64_t* random
) noexcept nogil:
    """Sum each run of records for one cell, and shuffle the cells; return their number."""
    cdef Py_ssize_t other, size = 0
    cdef Record total
    while record < end:
        total = record[0]
        record += 1
        while record < end and record.word == total.word and record.context == total.context:
            total.count += record.count
            record += 1
        other = scale_down(draw(random), <uint32_t>(size + 1))
        cells[size] = cells[other]
        cells[other] = FeCell(total.word, total.context, <float>min(total.count, FLT_MAX))
        size += 1
    return size


def tile_stripe(int32_t[:, ::1] stripe, Py_ssize_t words, uint32_t groups, uint64_t seed):
    """Return a stripe's cells by their column's group, and each group's number of them.

    The result does not depend on the order of the records, which are overwritten.
    """
    cdef Py_ssize_t group, size = stripe.shape[0], done = 0, begin = 0, end
    cdef uint32_t members = <uint32_t>((words + groups - 1) // groups)
    cdef int64_t[::1] sizes = np.zeros(groups, np.int64)
    if not size:
        return np.empty((0, 3), np.int32), np.asarray(sizes)
    spare = np.empty(4 * size, np.int32)
    cdef int32_t[::1] scratch = spare
    cdef int64_t[::1] row_ends = np.zeros(members + 1, np.int64)
    cdef int64_t[::1] ends = np.zeros(<Py_ssize_t>groups * members + 1, np.int64)
    cdef Record* records = <Record*>&stripe[0, 0]
    with nogil:
        sort_records(records, <Record*>&scratch[0], size, &row_ends[0], members, groups, 0)
        sort_records(<Record*>&scratch[0], records, size, &ends[0], ends.shape[0] - 1, groups,
                     members)
        for group in range(groups):
            end = ends[(group + 1) * members - 1]
            sizes[group] = fill_tile(records + begin, records + end, <FeCell*>&scratch[0] + done,
                                     &seed)
            begin = end
            done += sizes[group]
    return spare[: 3 * done].reshape(done, 3), np.asarray(sizes)
