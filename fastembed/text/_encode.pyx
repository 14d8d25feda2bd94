"""Turning UTF-8 text and integer arrays into ids, without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy

from fastembed._native.rng cimport scramble
from fastembed._native.simd cimport fe_prefetch

import numpy as np

cdef enum:  # what a byte can begin
    LETTER
    SEPARATOR
    NEWLINE
    MAYBE_SEPARATOR  # a character of several bytes

cdef enum:
    CODE_BYTES = 8
    AHEAD = 8


cdef inline uint64_t hash_long_word(const uint8_t* word, Py_ssize_t length) noexcept nogil:
    cdef uint64_t code = 0, piece
    cdef Py_ssize_t at = 0
    while at < length:
        memcpy(&piece, word + min(at, length - CODE_BYTES), CODE_BYTES)
        code = scramble(code + piece)
        at += CODE_BYTES
    return code


cdef inline uint64_t code_of(const uint8_t* word, Py_ssize_t length) noexcept nogil:
    cdef uint64_t code = 0
    cdef Py_ssize_t at
    if length > CODE_BYTES:
        return hash_long_word(word, length)
    for at in range(length):
        code = code << 8 | word[at]
    return code


cdef void* resized(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if not memory:
        with gil:
            raise MemoryError("out of memory while counting distinct words")
    return memory


cdef class WordTable:
    """Distinct words, numbered in order of first appearance, with their counts.

    As a sequence it makes each str on demand: most words never pass min_count.
    """

    def __cinit__(self):
        self.unknown = -1
        self.grow(2**10)

    def __dealloc__(self):
        free(self.slots)
        free(self.entries)
        free(self.letters)

    cdef int grow(self, Py_ssize_t capacity) except -1 nogil:
        """Make room for `capacity` words, in twice as many slots."""
        cdef size_t at, mask = 2 * capacity - 1
        cdef Py_ssize_t id
        self.entries = <Entry*>resized(self.entries, capacity * sizeof(Entry))
        cdef Slot* slots = <Slot*>calloc(2 * capacity, sizeof(Slot))
        if not slots or capacity > INT32_MAX:
            free(slots)
            with gil:
                raise MemoryError(f"cannot count more than {self.size:,} distinct words")
        for id in range(self.size):
            at = scramble(self.entries[id].code) & mask
            while slots[at].size:
                at = (at + 1) & mask
            slots[at] = Slot(
                self.entries[id].code, <uint32_t>self.entries[id].length + 1, <int32_t>id)
        free(self.slots)
        self.slots, self.capacity = slots, capacity
        return 0

    cdef int32_t insert(
        self, Slot* slot, uint64_t code, const uint8_t* word, Py_ssize_t length, int64_t count
    ) except -1 nogil:
        if self.letters_used + length >= self.letters_room:
            self.letters = <uint8_t*>resized(self.letters, 2 * (self.letters_used + length) + 1)
            self.letters_room = 2 * (self.letters_used + length) + 1
        memcpy(self.letters + self.letters_used, word, length)
        self.entries[self.size] = Entry(code, self.letters_used, length, count)
        slot[0] = Slot(code, <uint32_t>length + 1, <int32_t>self.size)
        self.letters_used += length
        self.size += 1
        if self.size == self.capacity:
            self.grow(2 * self.capacity)
        return <int32_t>(self.size - 1)

    cdef int32_t intern(self, const uint8_t* word, Py_ssize_t length) except -1 nogil:
        """Return a word's id, adding it if it is new, without counting it."""
        return count_word(self, code_of(word, length), word, length, 0)

    def add(self, str word):
        cdef bytes data = word.encode("utf-8", "surrogatepass")
        return self.intern(data, len(data))

    def encode(self, list words):
        """Return the ids of strings, adding those that are new."""
        for word in words:
            if not isinstance(word, str):
                raise TypeError(
                    f"phrases are made of strings, but a token is {word!r:.40}; convert it with str"
                )
        return np.array([self.add(str(word)) for word in words], np.int32)

    def find(self, str word):
        """Return a string's id, or -1."""
        cdef bytes data = word.encode("utf-8", "surrogatepass")
        cdef Slot* slot = slot_of(self, code_of(data, len(data)), data, len(data))
        return slot.id if slot.size else -1

    def close(self, int32_t unknown):
        """Add no more words: count each new one as the word with this id."""
        self.unknown = unknown

    def chosen(self, const int32_t[::1] ids):
        """Return a table of just these words, with their counts."""
        cdef WordTable table = WordTable()
        cdef Entry entry
        cdef Py_ssize_t i
        with nogil:
            for i in range(ids.shape[0]):
                entry = self.entries[ids[i]]
                count_word(table, entry.code, self.letters + entry.start, entry.length, entry.count)
        return table

    def packed(self):
        """Return all the words' bytes, and their lengths."""
        letters = self.letters[:self.letters_used] if self.size else b""
        lengths = [self.entries[id].length for id in range(self.size)]
        return np.frombuffer(letters, np.uint8), np.array(lengths, np.int32)

    def unpack(self, letters, lengths):
        """Fill an empty table with what `packed` gave."""
        cdef bytes data = letters.tobytes()
        cdef const uint8_t* word = data
        cdef Py_ssize_t id, length
        if lengths.min(initial=0) < 0 or lengths.sum(dtype=np.int64) != len(data):
            raise ValueError("its words' lengths do not fit their letters")
        for id, length in enumerate(lengths.tolist()):
            if self.intern(word, length) != id:
                raise ValueError("it has a word twice")
            word += length

    def __len__(self):
        return self.size

    def __getitem__(self, Py_ssize_t id):
        if not 0 <= id < self.size:
            raise IndexError(id)
        cdef Entry entry = self.entries[id]
        return PyUnicode_DecodeUTF8(<char*>self.letters + entry.start, entry.length,
                                    "surrogatepass")

    def counts(self):
        counts = np.empty(self.size, np.int64)
        cdef int64_t[::1] view = counts
        cdef Py_ssize_t id
        for id in range(self.size):
            view[id] = self.entries[id].count
        return counts

    def absorb(self, WordTable other, int32_t[::1] ids):
        """Add another table's words and counts; rewrite `ids` from its numbering to this one."""
        cdef int32_t[::1] renumbered = np.empty(other.size, np.int32)
        cdef Entry entry
        cdef Py_ssize_t i
        with nogil:
            for i in range(other.size):
                fetch_word(self, other.entries, i, other.size - 1)
                entry = other.entries[i]
                renumbered[i] = count_word(
                    self, entry.code, other.letters + entry.start, entry.length, entry.count)
            for i in range(ids.shape[0]):
                ids[i] = renumbered[ids[i]]

    def encode_integers(self, const int64_t[::1] values, int32_t[::1] ids):
        """Count integers as if they were words, and write their ids."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(min(values.shape[0], ids.shape[0])):
                ids[i] = count_word(self, values[i], <const uint8_t*>&values[i], CODE_BYTES, 1)

    def integers(self):
        """Return the distinct values given to `encode_integers`."""
        return np.frombuffer(self.letters[:self.letters_used] if self.size else b"", np.int64)


cdef inline Slot* slot_of(
    WordTable table, uint64_t code, const uint8_t* word, Py_ssize_t length
) noexcept nogil:
    """Return the word's slot, or the empty one where it belongs."""
    cdef size_t mask = 2 * table.capacity - 1, at = scramble(code) & mask
    cdef Slot* slot = table.slots + at
    while slot.size and not (slot.code == code and slot.size == length + 1 and (
        length <= CODE_BYTES
        or memcmp(table.letters + table.entries[slot.id].start, word, length) == 0
    )):
        at = (at + 1) & mask
        slot = table.slots + at
    return slot


cdef inline void fetch_word(
    WordTable table, const Entry* coming, Py_ssize_t at, Py_ssize_t last
) noexcept nogil:
    """Fetch the slot of a word well after `at`, and the entry of one whose slot has come."""
    cdef size_t mask = 2 * table.capacity - 1
    cdef Slot* slot = table.slots + (scramble(coming[min(at + AHEAD, last)].code) & mask)
    fe_prefetch(table.entries + slot.id)
    fe_prefetch(table.slots + (scramble(coming[min(at + 2 * AHEAD, last)].code) & mask))


cdef inline int32_t count_word(
    WordTable table, uint64_t code, const uint8_t* word, Py_ssize_t length, int64_t count
) except -1 nogil:
    cdef Slot* slot = slot_of(table, code, word, length)
    if not slot.size:
        if table.unknown < 0:
            return table.insert(slot, code, word, length, count)
        table.entries[table.unknown].count += count
        return table.unknown
    table.entries[slot.id].count += count
    return slot.id


def renumber(int32_t[::1] ids, Py_ssize_t size):
    """Number ids below `size` by first appearance, in place; return the old ids and counts."""
    cdef int32_t[::1] new = np.full(size, -1, np.int32)
    old_ids, tally = np.empty(size, np.int32), np.zeros(size, np.int64)
    cdef int32_t[::1] old = old_ids
    cdef int64_t[::1] counts = tally
    cdef int32_t seen = 0
    cdef Py_ssize_t at
    with nogil:
        for at in range(ids.shape[0]):
            if new[ids[at]] < 0:
                new[ids[at]], old[seen] = seen, ids[at]
                seen += 1
            ids[at] = new[ids[at]]
            counts[ids[at]] += 1
            if at & 0xFFFFFF == 0xFFFFFF:
                with gil:
                    PyErr_CheckSignals()
    return old_ids[:seen], tally[:seen]


cdef class Tokenizer:
    """Splits valid UTF-8 at newlines and at the given characters."""

    cdef uint8_t kinds[256]
    cdef const uint8_t[::1] is_separator  # by code point

    def __init__(self, str separators):
        points = np.frombuffer(separators.encode("utf-32-le", "surrogatepass"), "<u4")
        is_separator = np.zeros(0x110000, np.uint8)
        is_separator[points] = 1
        self.is_separator = is_separator
        for byte in set(separators.encode("utf-8", "surrogatepass")):
            if byte < 0x80:
                self.kinds[byte] = SEPARATOR
            elif byte >= 0xC0:
                self.kinds[byte] = MAYBE_SEPARATOR
        self.kinds[ord("\n")] = NEWLINE

    def edges(self, bytes data):
        """Return where the first separator starts and the last one ends, or (length, 0)."""
        cdef const uint8_t* text = data
        cdef Py_ssize_t first = 0, size = len(data), last = size - 1
        while first < size and not separator_length(self, text + first):
            first += 1
        if first == size:
            return size, 0
        while not separator_length(self, text + last):
            last -= 1
        return first, last + separator_length(self, text + last)

    def split(self, bytes data):
        """Return the words' table, their ids, and how many words precede each newline."""
        cdef const uint8_t* word
        cdef const uint8_t* at = data
        cdef const uint8_t* end = at + len(data)
        cdef WordTable table = WordTable()
        ids = np.empty(len(data) // 2 + 1, np.int32)
        line_ends = np.empty(data.count(b"\n"), np.int32)
        cdef int32_t[::1] id_view = ids, end_view = line_ends
        cdef int32_t words = 0, lines = 0
        cdef uint64_t code
        with nogil:
            while at < end:
                word, code = at, 0
                while at < end and not separator_length(self, at):
                    code = code << 8 | at[0]
                    at += 1
                if at > word:
                    if at - word > CODE_BYTES:
                        code = hash_long_word(word, at - word)
                    id_view[words] = count_word(table, code, word, at - word, 1)
                    words += 1
                if at < end:
                    if self.kinds[at[0]] == NEWLINE:
                        end_view[lines] = words
                        lines += 1
                    at += separator_length(self, at)
        return table, ids[:words], line_ends[:lines].astype(np.int64)


cdef inline int separator_length(Tokenizer tokenizer, const uint8_t* at) noexcept nogil:
    """Return the length of the separator that starts here, or 0."""
    cdef uint8_t kind = tokenizer.kinds[at[0]]
    if kind != MAYBE_SEPARATOR:
        return kind != LETTER
    cdef int i, length = 2 if at[0] < 0xE0 else 3 if at[0] < 0xF0 else 4
    cdef uint32_t point = at[0] & (0x7F >> length)
    for i in range(1, length):
        point = point << 6 | (at[i] & 0x3F)
    return length if tokenizer.is_separator[point] else 0
