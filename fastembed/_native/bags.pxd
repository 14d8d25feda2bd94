# Inputs made of several rows: a word with its n-grams, or a line with all of its features.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport realloc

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


cdef struct PartList:
    uint32_t* values
    Py_ssize_t count
    Py_ssize_t room


cdef inline Parts parts_of(const Bags* bags, int32_t bag) noexcept nogil:
    return Parts(bags.parts + bags.offsets[bag], bags.offsets[bag + 1] - bags.offsets[bag])


cdef inline int list_parts(
    const Bags* bags, const int32_t* chosen, Py_ssize_t count, PartList* listed
) except -1 nogil:
    cdef Py_ssize_t i, k, total = 0
    cdef Parts parts
    cdef void* grown
    for i in range(count):
        total += parts_of(bags, chosen[i]).count
    if total > listed.room:
        grown = realloc(listed.values, total * sizeof(uint32_t))
        if not grown:
            raise MemoryError("a line has more features than fit in memory; split it")
        listed.values, listed.room = <uint32_t*>grown, total
    listed.count = 0
    for i in range(count):
        parts = parts_of(bags, chosen[i])
        if parts.count == 1:
            listed.values[listed.count] = parts.values[0]
        else:
            for k in range(parts.count):
                listed.values[listed.count + k] = parts.values[k]
        listed.count += parts.count
    return 0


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
