from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastembed._native.simd cimport FeLevel


cdef struct Hashing:
    int min_n
    int max_n
    int word_ngrams
    uint32_t buckets


cdef struct Slot:
    uint32_t code
    int32_t entry  # -1 in an empty slot
    int64_t letters  # a short entry's, packed and negative; or else where they start in the text


cdef struct Token:
    const uint8_t* start
    Py_ssize_t length
    uint64_t tail  # its last eight bytes
    uint32_t code
    bint is_copyable  # it is ASCII and short, and `Spelling` may read past its end


cdef class Numbers:
    cdef uint32_t* values
    cdef Py_ssize_t size, room

    cdef as_array(self)


cdef class Dictionary:
    cdef Hashing hashing
    cdef const FeLevel* level
    cdef bint spells  # whether the n-grams of short ASCII words are hashed together
    cdef Py_ssize_t word_count, prefix_length
    cdef bytes letters, prefix
    cdef const char* text
    cdef const char* prefix_text
    cdef object memory
    cdef Slot* slots
    cdef size_t mask

    cdef Slot* slot(self, Token token) noexcept nogil
    cdef int encode_line(
        self, const uint8_t* text, Py_ssize_t length, Numbers features, Numbers labels,
        Numbers codes,
    ) except -1 nogil
