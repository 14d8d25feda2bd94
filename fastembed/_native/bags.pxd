# Inputs made of several rows: a word with its n-grams, or a line with all of its features.

from libc.stdint cimport int32_t, int64_t, uint32_t

from fastembed._native.rows cimport Rows, add_locked, count_uses, prefetch_row, row_address

cdef enum:
    BATCH = 64  # rows in one call of a vector routine


cdef struct Bags:
    Rows* matrices  # of words, then of n-grams
    const int64_t* offsets  # NULL if each input is one row
    const uint32_t* parts  # 2 * row + which matrix


cdef inline float* part_address(const Bags* bags, uint32_t part) noexcept nogil:
    return row_address(bags.matrices + (part & 1), part >> 1)


cdef inline void prefetch_bag(const Bags* bags, int32_t bag) noexcept nogil:
    cdef int64_t at
    for at in range(bags.offsets[bag], min(bags.offsets[bag + 1], bags.offsets[bag] + BATCH)):
        prefetch_row(part_address(bags, bags.parts[at]), bags.matrices.width)


cdef inline Py_ssize_t average_bags(
    const Bags* bags, const int32_t* chosen, Py_ssize_t count, float* mean, bint prefetches
) noexcept nogil:
    """Write the mean of all the rows of the chosen bags, and return their number."""
    cdef float* rows[BATCH]
    cdef int held = 0, width = <int>bags.matrices.width
    cdef Py_ssize_t i, total = 0
    cdef int64_t at
    for i in range(count):
        total += bags.offsets[chosen[i] + 1] - bags.offsets[chosen[i]]
        for at in range(bags.offsets[chosen[i]], bags.offsets[chosen[i] + 1]):
            rows[held] = part_address(bags, bags.parts[at])
            if prefetches:
                prefetch_row(rows[held], width)
            held += 1
            if held == BATCH:
                bags.matrices.level.sum_rows(mean, rows, NULL, held, width, 1)
                rows[0], held = mean, 1
    bags.matrices.level.sum_rows(mean, rows, NULL, held, width, <float>1 / max(total, 1))
    return total


cdef inline void add_to_bags(
    Bags* bags, const int32_t* chosen, Py_ssize_t count, const float* step, int32_t uses
) noexcept nogil:
    cdef float* rows[BATCH]
    cdef int held = 0, width = <int>bags.matrices.width
    cdef bint has_locks = bags.matrices[0].locks or bags.matrices[1].locks
    cdef Py_ssize_t i
    cdef int64_t at
    cdef uint32_t part
    for i in range(count):
        for at in range(bags.offsets[chosen[i]], bags.offsets[chosen[i] + 1]):
            part = bags.parts[at]
            count_uses(bags.matrices + (part & 1), part >> 1, uses)
            if has_locks:
                add_locked(bags.matrices + (part & 1), part >> 1, step)
                continue
            rows[held] = part_address(bags, part)
            held += 1
            if held == BATCH:
                bags.matrices.level.add_to_rows(rows, held, step, width, 1)
                held = 0
    bags.matrices.level.add_to_rows(rows, held, step, width, 1)
