# Inputs made of several rows: a word with its n-grams, or with one of its senses.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from fastembed._native.rows cimport Rows, row_address


cdef struct Bags:
    Rows* matrices  # of words, then of n-grams or senses
    const int64_t* offsets
    const uint32_t* parts  # 2 * row + which matrix
    const uint8_t* crowded  # may be NULL


cdef struct Parts:
    const uint32_t* values
    Py_ssize_t count


cdef inline Parts parts_of(const Bags* bags, int32_t bag) noexcept nogil:
    return Parts(bags.parts + bags.offsets[bag], bags.offsets[bag + 1] - bags.offsets[bag])


cdef inline float* part_address(const Bags* bags, uint32_t part) noexcept nogil:
    return row_address(bags.matrices + (part & 1), part >> 1)
