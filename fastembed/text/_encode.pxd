from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef struct Slot:
    uint64_t code  # a short word's bytes, or a longer word's hash
    uint32_t size  # the word's length plus one; 0 in an empty slot
    int32_t id


cdef struct Entry:
    uint64_t code
    int64_t start
    int64_t length
    int64_t count


cdef void* resized(void* memory, size_t size) except NULL nogil


cdef class WordTable:
    cdef Slot* slots
    cdef Entry* entries
    cdef uint8_t* letters
    cdef Py_ssize_t size, capacity, letters_used, letters_room
    cdef int32_t unknown  # the id of every new word, or -1 while the table still grows

    cdef int grow(self, Py_ssize_t capacity) except -1 nogil
    cdef int32_t insert(
        self, Slot* slot, uint64_t code, const uint8_t* word, Py_ssize_t length, int64_t count
    ) except -1 nogil
    cdef int32_t intern(self, const uint8_t* word, Py_ssize_t length) except -1 nogil
