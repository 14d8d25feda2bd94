# Inputs made of several rows: a word with its n-grams, or with one of its senses.

from libc.stdint cimport int32_t, int64_t, uint32_t

from fastembed._native.rows cimport Rows, add_locked, count_uses, prefetch_row, row_address

cdef enum:
    BATCH = 16  # rows in one call of a vector routine
    MOST_AHEAD = 1024  # rows fetched for the next input; more would evict the current one's


cdef struct Bags:
    Rows* matrices  # of words, then of n-grams or senses
    const int64_t* offsets
    const uint32_t* parts  # 2 * row + which matrix


cdef struct Parts:
    const uint32_t* values
    Py_ssize_t count


cdef inline Parts parts_of(const Bags* bags, int32_t bag) noexcept nogil:
    return Parts(bags.parts + bags.offsets[bag], bags.offsets[bag + 1] - bags.offsets[bag])


cdef inline float* part_address(const Bags* bags, uint32_t part) noexcept nogil:
    return row_address(bags.matrices + (part & 1), part >> 1)


cdef inline void fetch_parts(const Bags* bags, Parts* ahead, Py_ssize_t count) noexcept nogil:
    """Prefetch the first `count` rows, and take them off the list."""
    cdef Py_ssize_t i
    count = min(count, ahead.count)
    for i in range(count):
        prefetch_row(part_address(bags, ahead.values[i]), bags.matrices.width)
    ahead.values += count
    ahead.count -= count


# These two fetch rows from `ahead` as they go, so that waiting for memory overlaps with arithmetic.

cdef inline void average_parts(
    const Bags* bags, Parts parts, float* mean, Parts* ahead
) noexcept nogil:
    cdef float* rows[BATCH + 1]
    cdef Py_ssize_t at, start, stop = 0, held = 0
    while stop < parts.count:
        start, stop = stop, min(stop + BATCH, parts.count)
        for at in range(start, stop):
            rows[held + at - start] = part_address(bags, parts.values[at])
        fetch_parts(bags, ahead, BATCH // 2)
        bags.matrices.level.sum_rows(
            mean, rows, NULL, <int>(held + stop - start), <int>bags.matrices.width,
            <float>1 / parts.count if stop == parts.count else 1)
        rows[0], held = mean, 1


cdef inline void add_to_parts(
    Bags* bags, Parts parts, const float* step, int32_t uses, Parts* ahead
) noexcept nogil:
    cdef float* rows[BATCH]
    cdef Py_ssize_t at, start, stop = 0
    cdef uint32_t part
    while stop < parts.count:
        start, stop = stop, min(stop + BATCH, parts.count)
        for at in range(start, stop):
            part = parts.values[at]
            count_uses(bags.matrices + (part & 1), part >> 1, uses)
            rows[at - start] = part_address(bags, part)
        fetch_parts(bags, ahead, BATCH // 2)
        if bags.matrices[0].locks or bags.matrices[1].locks:
            for at in range(start, stop):
                add_locked(bags.matrices + (parts.values[at] & 1), parts.values[at] >> 1, step)
        else:
            bags.matrices.level.add_to_rows(
                rows, <int>(stop - start), step, <int>bags.matrices.width, 1)
