"""Counting the words near each word, and sorting the counts into tiles.

Words are dealt into groups by remainder. A stripe is all cells whose row is in one group.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport FLT_MAX
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastembed._native.rng cimport draw, scale_down
from fastembed._native.simd cimport FeCell, fe_prefetch

import mmap

import numpy as np

cdef enum:
    AHEAD = 16  # occurrences between a window's prefetch and its turn
    LONGEST_RUN = 40  # cells of one column in a row: some whole blocks of the kernel
    SLICE = 1 << 20  # words between looks for Ctrl-C


cdef struct Record:  # in double precision, since more is yet to be added to it
    int32_t word
    int32_t context
    double count


cdef struct Tally:  # one word's contexts so far
    double* sums
    int32_t* touched
    Py_ssize_t size


def index_words(const int32_t[::1] text, Py_ssize_t words, Py_ssize_t groups):
    """Return each group's positions, word by word, and each word's number of them.

    A negative id ends a sentence. Each group's array is a map of its own, which unlike the heap
    goes back to the system when it is freed, and so makes room for the cells.
    """
    cdef int64_t[::1] counts = np.zeros(words, np.int64)
    cdef Py_ssize_t at
    for at in range(text.shape[0]):
        if text[at] >= 0:
            counts[text[at]] += 1
        if at % SLICE == 0:
            PyErr_CheckSignals()
    addresses, positions = np.empty(words, np.intp), []
    for at in range(groups):
        own = np.asarray(counts)[at::groups]
        memory = mmap.mmap(-1, 4 * int(own.sum() + 1), access=mmap.ACCESS_COPY)
        positions.append(np.frombuffer(memory, np.int32, own.sum()))
        addresses[at::groups] = positions[at].ctypes.data + 4 * (own.cumsum() - own)
    cdef Py_ssize_t[::1] cursors = addresses
    for at in range(text.shape[0]):
        if at + AHEAD < text.shape[0] and text[at + AHEAD] >= 0:
            fe_prefetch(<int32_t*>cursors[text[at + AHEAD]])
        if text[at] >= 0:
            (<int32_t*>cursors[text[at]])[0] = <int32_t>at
            cursors[text[at]] += sizeof(int32_t)
        if at % SLICE == 0:
            PyErr_CheckSignals()
    return positions, np.asarray(counts)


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
    const int64_t[::1] counts, Py_ssize_t group, Py_ssize_t groups, const double[::1] weights,
    bint symmetric, Py_ssize_t most_cells, const int[::1] stop,
):
    """Return a group's records. Pairs that lie wholly before `first_new` are counted already.

    If the counts are symmetric, those above the diagonal are left out.
    Going word by word makes the sums one dense row that stays in cache, with no hash table.
    `text` must begin and end with a sentence's end.
    """
    cdef Py_ssize_t words = counts.shape[0], window = weights.shape[0]
    cdef Py_ssize_t i, at, word = group, size = 0, first = 0
    cdef double[::1] sums = np.zeros(words)
    cdef int32_t[::1] touched = np.empty(words + 1, np.int32)
    cdef int32_t[:, ::1] found = np.empty((most_cells + 1, 4), np.int32)
    cdef Record* records = <Record*>&found[0, 0]
    cdef Tally tally = Tally(&sums[0], &touched[0], 0)
    with nogil:
        while word < words:
            for i in range(first, first + counts[word]):
                if stop[0]:
                    break
                at = positions[min(i + AHEAD, positions.shape[0] - 1)]
                fe_prefetch(&text[max(at - 8, 0)])
                fe_prefetch(&text[min(at + 8, text.shape[0] - 1)])
                at = positions[i]
                walk(&tally, &text[at], 1, max(first_new - at, 1), &weights[0], window)
                if symmetric and at >= first_new:
                    walk(&tally, &text[at], -1, 1, &weights[0], window)
            for i in range(tally.size):
                records[size] = Record(<int32_t>word, touched[i], sums[touched[i]])
                size += (touched[i] <= word) | (not symmetric)
                sums[touched[i]] = 0
            tally.size = 0
            first += counts[word]
            word += groups
    return np.asarray(found)[:size]


cdef inline uint32_t place(const Record* record, uint32_t groups) noexcept nogil:
    """A row's place in its group; or, with no groups, a column's among all."""
    return <uint32_t>record.word // groups if groups else <uint32_t>record.context


cdef inline void sort_records(
    const Record* records, Record* result, Py_ssize_t size, int64_t* ends, Py_ssize_t places,
    uint32_t groups,
) noexcept nogil:
    """A stable counting sort by `place`. `ends` holds `places` + 1 zeros."""
    cdef Py_ssize_t i
    cdef int64_t* slot
    for i in range(size):
        ends[place(records + i, groups) + 1] += 1
    for i in range(places):
        ends[i + 1] += ends[i]
    for i in range(size):
        slot = ends + place(records + i, groups)
        result[slot[0]] = records[i]
        slot[0] += 1


cdef Py_ssize_t fill_column(
    const Record* record, const Record* end, FeCell* cells, uint64_t* random
) noexcept nogil:
    """Sum the records of each cell, and shuffle the cells; return their number."""
    cdef Py_ssize_t other, size = 0
    cdef Record total
    while record < end:
        total = record[0]
        record += 1
        while record < end and record.word == total.word:
            total.count += record.count
            record += 1
        other = scale_down(draw(random), <uint32_t>(size + 1))
        cells[size] = cells[other]
        cells[other] = FeCell(total.word, total.context, <float>min(total.count, FLT_MAX))
        size += 1
    return size


def tile_stripe(int32_t[:, ::1] stripe, Py_ssize_t words, uint32_t groups, uint64_t seed):
    """Return a stripe's cells, in shuffled runs that each have one column.

    The result does not depend on the order of the records, which are overwritten.
    """
    cdef Py_ssize_t i, at, other, length, size = stripe.shape[0], done = 0, begin = 0, runs = 0
    if not size:
        return np.empty((0, 3), np.int32)
    # Among few words, a long run would be much of its column, and its bias would absorb the run.
    cdef Py_ssize_t longest = min(groups, LONGEST_RUN)
    cdef int32_t[::1] scratch = np.empty(4 * size, np.int32)
    cdef int64_t[::1] row_ends = np.zeros(words // groups + 2, np.int64)
    cdef int64_t[::1] ends = np.zeros(words + 1, np.int64)
    cdef int64_t[:, ::1] spans = np.empty((min(size, words) + size // longest, 2), np.int64)
    cdef Record* records = <Record*>&stripe[0, 0]
    cdef FeCell* cells = <FeCell*>&scratch[0]
    with nogil:
        sort_records(records, <Record*>cells, size, &row_ends[0], row_ends.shape[0] - 1, groups)
        sort_records(<Record*>cells, records, size, &ends[0], words, 0)
        for i in range(words):
            at = done
            done += fill_column(records + begin, records + ends[i], cells + done, &seed)
            begin = ends[i]
            while at < done:
                other = scale_down(draw(&seed), <uint32_t>(runs + 1))
                spans[runs, 0], spans[runs, 1] = spans[other, 0], spans[other, 1]
                spans[other, 0], spans[other, 1] = at, min(done - at, longest)
                at += longest
                runs += 1
        at = 0
        for i in range(runs):
            length = spans[i, 1]
            memcpy(<FeCell*>records + at, cells + spans[i, 0], length * sizeof(FeCell))
            at += length
    return np.asarray(stripe).reshape(-1)[: 3 * done].reshape(done, 3)
