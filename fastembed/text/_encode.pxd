from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastembed._native.rng cimport scramble
from fastembed._native.simd cimport fe_prefetch

cdef enum:
    SHORT_BYTES = 11  # a word of up to this many lies whole in its key


# A short word's length and bytes, or a longer word's hash. A word's bytes need be compared only
# if it is long, so most searches read one cache line.
cdef struct Key:
    uint64_t code
    uint32_t tag  # never 0
    int32_t length


cdef struct Slot:
    uint64_t code
    uint32_t tag  # 0 in an empty slot
    int32_t id


cdef struct Entry:
    Key key
    int64_t start
    int64_t count


cdef void* resized(void* memory, size_t size) except NULL nogil


cdef class WordTable:
    cdef Slot* slots
    cdef Entry* entries
    cdef uint8_t* letters
    cdef Py_ssize_t size, capacity, letters_used, letters_room
    cdef int32_t unknown  # the id of every new word, or -1 while the table still grows
    cdef object memory  # of the slots
    cdef const int32_t[::1] known_counts  # see `Tokenizer.split`

    cdef int grow(self, Py_ssize_t capacity) except -1 nogil
    cdef int32_t insert(
        self, Slot* slot, Key key, const uint8_t* word, int64_t count
    ) except -1 nogil
    cdef int32_t intern(self, const uint8_t* word, Py_ssize_t length) except -1 nogil


cdef inline Key key_within(const uint8_t* word, Py_ssize_t length, uint32_t kind) noexcept nogil:
    """Return the key of a word whose last twelve bytes can be read, even if it is shorter.

    That holds in a bytes or str object, whose header comes first. Kinds, below 8, never match.
    """
    cdef const char* masks = b"\0\0\0\0\0\0\0\0\0\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
    cdef Key key, mask
    cdef Py_ssize_t at = 0
    cdef uint64_t piece
    key.length = <int32_t>length
    memcpy(&key.code, word + length - 8, 8)
    if length > SHORT_BYTES:
        while at < length - 8:
            memcpy(&piece, word + at, 8)
            key.code = scramble(key.code) + piece
            at += 8
        key.tag = ~kind
        return key
    # A loop over the letters would mispredict its end.
    memcpy(&key.tag, word + length - 12, 4)
    memcpy(&mask.tag, masks + length, 4)
    memcpy(&mask.code, masks + length + 4, 8)
    key.code &= mask.code
    key.tag = key.tag & mask.tag | <uint32_t>(16 * kind + length + 1) * 0x01010101u & ~mask.tag
    return key


cdef inline size_t home_of(Key key) noexcept nogil:
    return scramble(key.code + key.tag * 0x9E3779B97F4A7C15ULL)


cdef inline size_t fetch_slot(WordTable table, Key key) noexcept nogil:
    """Start to fetch the slot where the search for a key begins, and return its `home_of`."""
    cdef size_t home = home_of(key)
    fe_prefetch(table.slots + (home & 2 * table.capacity - 1))
    return home


cdef inline Slot* slot_of(
    WordTable table, Key key, size_t home, const uint8_t* word
) noexcept nogil:
    """Return the word's slot, or the empty one where it belongs."""
    cdef Slot* slot
    while True:
        slot = table.slots + (home & 2 * table.capacity - 1)
        if slot.code == key.code and slot.tag == key.tag:
            if key.length <= SHORT_BYTES or (
                table.entries[slot.id].key.length == key.length
                and memcmp(table.letters + table.entries[slot.id].start, word, key.length) == 0
            ):
                return slot
        elif not slot.tag:
            return slot
        home += 1
