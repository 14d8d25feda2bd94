# One thread's view of a shared weight matrix.
#
# Threads that all write the most frequent rows spend their time passing cache lines around. So
# each keeps the first `hot` rows to itself, and adds its change to the shared row now and then.
#
# Meanwhile others may have corrected the same error, and the sum of their changes would overshoot.
# So a held-back change c is cut as far as the shared row has moved the same way, by d. Its share is
# 1 - c . d / (c . c + allowance), within 0 and 1. The allowance lets small changes add up in full.
#
# A thread that must repeat exactly never writes the shared matrix. It copies each row as it first
# needs it, and its copies are merged between rounds (training/merging.py).

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fastembed._native.simd cimport FE_MAX_LANES, FeLevel, fe_prefetch, fe_prefetch_to_write

cdef enum:
    COMMONEST = 128  # rows whose writes are counted, for the tests of contention
    SPARE_COUNTERS = 64
    MOST_WANTED = 512  # rows that are fetched for the next step; more would evict this one's


cdef struct Copies:
    int32_t* places  # for each shared row: 1 + the place of its copy, or 0 if it has none
    int32_t* rows
    float* values
    int32_t* count


cdef struct Wanted:  # rows to prefetch
    float* rows[MOST_WANTED]
    int count


cdef struct Rows:
    const FeLevel* level
    float* shared
    Py_ssize_t count
    Py_ssize_t width
    Py_ssize_t hot
    Py_ssize_t stride  # between private rows, which start on cache lines
    float* mine
    float* base  # the private rows as they were at their last merge
    int32_t* uses  # since that merge
    int32_t merge_interval  # in uses
    int64_t merges  # that have fallen due
    Py_ssize_t due  # the row to merge next, whose copies are being fetched
    int64_t common_writes  # to the shared copies of the commonest rows, by merges
    float allowance  # 0 if changes are never cut
    float* added  # by the last merge
    const float* locks  # scale each row's steps; NULL if all are 1
    Py_ssize_t lock_stride
    Copies copies  # its pointers are NULL if the thread writes the shared rows


cdef inline Py_ssize_t place_of_copy(
    const Copies* copies, const float* shared, Py_ssize_t width, Py_ssize_t row
) noexcept nogil:
    if not copies.places[row]:
        memcpy(copies.values + copies.count[0] * width, shared + row * width, width * sizeof(float))
        copies.rows[copies.count[0]] = <int32_t>row
        copies.count[0] += 1
        copies.places[row] = copies.count[0]
    return copies.places[row] - 1


cdef inline float* copy_address(const Rows* rows, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t place = place_of_copy(&rows.copies, rows.shared, rows.width, row)
    return rows.copies.values + place * rows.width


cdef inline float* row_address(const Rows* rows, Py_ssize_t row) noexcept nogil:
    if rows.copies.places:
        return copy_address(rows, row)
    # Selects, not a branch: whether a word is hot cannot be predicted.
    cdef size_t hot = -<size_t>(row < rows.hot)
    cdef size_t start = (<size_t>rows.mine & hot) | (<size_t>rows.shared & ~hot)
    return <float*>start + row * ((rows.stride & hot) | (rows.width & ~hot))


cdef inline void prefetch_row(const float* row, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t at = 0
    while at < width:
        fe_prefetch(row + at)
        at += FE_MAX_LANES
    fe_prefetch(row + width - 1)


cdef inline void claim_row(float* row, Py_ssize_t width) noexcept nogil:
    """Prefetch a row that is about to be written."""
    cdef Py_ssize_t at = 0
    while at < width:
        fe_prefetch_to_write(row + at)
        at += FE_MAX_LANES
    fe_prefetch_to_write(row + width - 1)


cdef inline void want(Wanted* wanted, float* row) noexcept nogil:
    wanted.rows[wanted.count] = row
    wanted.count += wanted.count < MOST_WANTED - 1


cdef inline void prefetch_wanted(Wanted* wanted, Py_ssize_t width) noexcept nogil:
    cdef int i
    for i in range(wanted.count):
        claim_row(wanted.rows[i], width)
    wanted.count = 0


cdef inline float lock_of(const Rows* rows, Py_ssize_t row) noexcept nogil:
    return rows.locks[row * rows.lock_stride] if rows.locks else 1


cdef inline void add_locked(const Rows* rows, Py_ssize_t row, const float* step) noexcept nogil:
    cdef float scale = lock_of(rows, row)
    cdef float* address = row_address(rows, row)
    if scale != 0:
        rows.level.add_to_rows(&address, 1, step, <int>rows.width, scale)


cdef inline void merge(Rows* rows, Py_ssize_t row) noexcept nogil:
    rows.level.merge_row(
        rows.shared + row * rows.width, rows.mine + row * rows.stride,
        rows.base + row * rows.stride, rows.added, <int>rows.width, rows.allowance)
    rows.uses[row] = 0
    rows.common_writes += row < COMMONEST


cdef inline void merge_soon(Rows* rows, Py_ssize_t row) noexcept nogil:
    """Merge a row once another falls due or it is used again. By then its copies are in cache."""
    claim_row(rows.shared + row * rows.width, rows.width)
    prefetch_row(rows.base + row * rows.stride, rows.width)
    if rows.uses[rows.due] >= rows.merge_interval:
        merge(rows, rows.due)
        rows.merges += 1
    rows.due = row


cdef inline void count_uses(Rows* rows, Py_ssize_t row, int32_t uses) noexcept nogil:
    # Cold rows add nothing to a spare counter. With only one, each would wait for the last.
    cdef Py_ssize_t hot = -<Py_ssize_t>(row < rows.hot)
    cdef Py_ssize_t slot = (row & hot) | ((rows.hot + (row & (SPARE_COUNTERS - 1))) & ~hot)
    rows.uses[slot] += uses & <int32_t>hot
    if rows.uses[slot] >= rows.merge_interval:
        merge_soon(rows, row)


cdef inline void copy_private_row(Rows* rows, Py_ssize_t row) noexcept nogil:
    cdef float* mine = rows.mine + row * rows.stride
    memcpy(mine, rows.shared + row * rows.width, rows.width * sizeof(float))
    memcpy(rows.base + row * rows.stride, mine, rows.width * sizeof(float))


cdef inline void merge_private_rows(Rows* rows) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(rows.hot):
        claim_row(rows.shared + min(row + 8, rows.hot - 1) * rows.width, rows.width)
        merge(rows, row)
