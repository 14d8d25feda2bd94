"""Turning UTF-8 text and integer arrays into ids, without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from fastembed._native.simd cimport fe_prefetch

import numpy as np

from fastembed._base.arrays import returnable_zeros

cdef enum:  # what a byte can begin
    LETTER
    SEPARATOR
    NEWLINE
    MAYBE_SEPARATOR  # a character of several bytes

cdef enum:
    AHEAD = 8
    STRETCH = 512  # bytes whose words' cache misses overlap

cdef const int32_t[::1] NO_COUNTS = np.zeros(0, np.int32)


cdef inline Key key_of(const uint8_t* word, Py_ssize_t length) noexcept nogil:
    cdef uint8_t padded[SHORT_BYTES + 1]
    if length > SHORT_BYTES:
        return key_within(word, length, 0)
    memset(padded, 0, sizeof(padded))
    memcpy(padded + SHORT_BYTES + 1 - length, word, length)
    return key_within(padded + SHORT_BYTES + 1 - length, length, 0)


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
        self.unknown, self.known_counts = -1, NO_COUNTS
        self.grow(2**10)

    def __dealloc__(self):
        free(self.entries)
        free(self.letters)

    cdef int grow(self, Py_ssize_t capacity) except -1 nogil:
        """Make room for `capacity` words, in twice as many slots."""
        cdef size_t at, mask = 2 * capacity - 1
        cdef Py_ssize_t id
        cdef Key key
        self.entries = <Entry*>resized(self.entries, capacity * sizeof(Entry))
        with gil:
            if capacity > INT32_MAX:
                raise MemoryError(f"cannot count more than {self.size:,} distinct words")
            self.memory = returnable_zeros(2 * capacity * sizeof(Slot))
            self.slots, self.capacity = <Slot*><size_t>self.memory.ctypes.data, capacity
        for id in range(self.size):
            fetch_slot(self, self.entries[min(id + AHEAD, self.size - 1)].key)
            key = self.entries[id].key
            at = home_of(key) & mask
            while self.slots[at].tag:
                at = (at + 1) & mask
            self.slots[at] = Slot(key.code, key.tag, <int32_t>id)
        return 0

    cdef int32_t insert(
        self, Slot* slot, Key key, const uint8_t* word, int64_t count
    ) except -1 nogil:
        cdef Py_ssize_t needed = self.letters_used + key.length
        if needed >= self.letters_room:
            self.letters = <uint8_t*>resized(self.letters, 2 * needed + 1)
            self.letters_room = 2 * needed + 1
        memcpy(self.letters + self.letters_used, word, key.length)
        self.entries[self.size] = Entry(key, self.letters_used, count)
        slot[0] = Slot(key.code, key.tag, <int32_t>self.size)
        self.letters_used = needed
        self.size += 1
        if self.size == self.capacity:
            self.grow(2 * self.capacity)
        return <int32_t>(self.size - 1)

    cdef int32_t intern(self, const uint8_t* word, Py_ssize_t length) except -1 nogil:
        """Return a word's id, adding it if it is new, without counting it."""
        if length > INT32_MAX:
            with gil:
                raise ValueError(f"a word has {length:,} bytes; split the text into words")
        return count_word(self, key_of(word, length), word, 0)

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
        cdef Key key = key_of(data, len(data))
        cdef Slot* slot = slot_of(self, key, home_of(key), data)
        return slot.id if slot.tag else -1

    def close(self, int32_t unknown):
        """Add no more words: count each new one as the word with this id."""
        self.unknown = unknown

    def chosen(self, const int32_t[::1] ids):
        """Return a table of just these words, with their counts."""
        cdef WordTable table = WordTable()
        cdef Entry entry
        cdef Py_ssize_t i
        table.grow(max(table.capacity, 1 << len(ids).bit_length()))
        with nogil:
            for i in range(ids.shape[0]):
                entry = self.entries[ids[i]]
                count_word(table, entry.key, self.letters + entry.start, entry.count)
        return table

    def packed(self):
        """Return all the words' bytes, and their lengths."""
        letters = self.letters[:self.letters_used] if self.size else b""
        lengths = np.empty(self.size, np.int32)
        cdef int32_t[::1] view = lengths
        cdef Py_ssize_t id
        for id in range(self.size):
            view[id] = self.entries[id].key.length
        return np.frombuffer(letters, np.uint8), lengths

    def listed(self):
        """Return just the words, which take a fifth of the memory."""
        letters, lengths = self.packed()
        return WordList(letters.base, np.append(0, lengths.cumsum(dtype=np.int64)))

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
        return PyUnicode_DecodeUTF8(<char*>self.letters + entry.start, entry.key.length,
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
        cdef Py_ssize_t i, known = other.known_counts.shape[0]
        cdef int32_t[::1] renumbered = np.arange(known + other.size, dtype=np.int32)
        cdef Entry entry
        with nogil:
            for i in range(known):
                self.entries[i].count += other.known_counts[i]
            for i in range(other.size):
                fetch_word(self, other.entries, i, other.size - 1)
                entry = other.entries[i]
                renumbered[known + i] = count_word(
                    self, entry.key, other.letters + entry.start, entry.count)
            for i in range(ids.shape[0]):
                ids[i] = renumbered[ids[i]]

    def respell(self, spell):
        """Rewrite the words that are not ASCII, which `spell` gets as the lines of one string.

        Some may then be the same, so the table is only fit to be listed or absorbed.
        """
        cdef list ids = [], words = []
        cdef Py_ssize_t id, at
        cdef Entry* entry
        cdef bytes word
        for id in range(self.size):
            entry = self.entries + id
            for at in range(entry.start, entry.start + entry.key.length):
                if self.letters[at] >= 0x80:
                    ids.append(id)
                    words.append(self.letters[entry.start:entry.start + entry.key.length])
                    break
        text = b"\n".join(words)
        if (spelt := spell(text.decode()).encode()) == text:
            return
        self.letters_room = self.letters_used + len(spelt) + 1
        self.letters = <uint8_t*>resized(self.letters, self.letters_room)
        for id, word in zip(ids, spelt.split(b"\n")):
            self.entries[id].key = key_of(word, len(word))
            self.entries[id].start = self.letters_used
            memcpy(self.letters + self.letters_used, <char*>word, len(word))
            self.letters_used += len(word)

    def encode_integers(self, const int64_t[::1] values, int32_t[::1] ids):
        """Count integers as if they were words, and write their ids."""
        cdef const uint8_t* word
        cdef Py_ssize_t i
        with nogil:
            for i in range(min(values.shape[0], ids.shape[0])):
                word = <const uint8_t*>&values[i]
                ids[i] = count_word(self, key_of(word, sizeof(int64_t)), word, 1)

    def integers(self):
        """Return the distinct values given to `encode_integers`."""
        return np.frombuffer(self.letters[:self.letters_used] if self.size else b"", np.int64)


cdef class WordList:
    """A sequence of words that makes each str on demand."""

    cdef bytes letters
    cdef const int64_t[::1] starts

    def __init__(self, letters, starts):
        self.letters, self.starts = letters, starts

    def __len__(self):
        return self.starts.shape[0] - 1

    def __getitem__(self, Py_ssize_t id):
        if not 0 <= id < self.starts.shape[0] - 1:
            raise IndexError(id)
        return PyUnicode_DecodeUTF8(<char*>self.letters + self.starts[id],
                                    self.starts[id + 1] - self.starts[id], "surrogatepass")


cdef inline void fetch_word(
    WordTable table, const Entry* coming, Py_ssize_t at, Py_ssize_t last
) noexcept nogil:
    """Fetch the slot of a word well after `at`, and the entry of one whose slot has come."""
    cdef size_t home = home_of(coming[min(at + AHEAD, last)].key)
    fe_prefetch(table.entries + table.slots[home & 2 * table.capacity - 1].id)
    fetch_slot(table, coming[min(at + 2 * AHEAD, last)].key)


cdef inline int32_t count_word(
    WordTable table, Key key, const uint8_t* word, int64_t count
) except -1 nogil:
    cdef Slot* slot = slot_of(table, key, home_of(key), word)
    if not slot.tag:
        if table.unknown < 0:
            return table.insert(slot, key, word, count)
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

    def split(self, bytes data, WordTable known=None):
        """Return the words' table, their ids, and how many words precede each newline.

        `known`, which is only read, holds the first words of the table that will `absorb` this
        one. They keep their ids and are only counted; the ids of other words come after theirs.
        """
        known = WordTable() if known is None else known
        cdef Scan scan = Scan(data, len(data), 0, 0, 0, 0, NULL)
        cdef WordTable table = WordTable()
        cdef Py_ssize_t i, count, lines = 0
        with nogil:
            for i in range(scan.size):
                lines += scan.text[i] == c"\n"
        ids, line_ends = np.empty(len(data) // 2 + 1, np.int32), np.empty(lines + 1, np.int64)
        cdef int32_t[::1] id_view = ids, tally = np.zeros(known.size + 1, np.int32)
        cdef int64_t[::1] end_view = line_ends
        cdef Py_ssize_t edges[STRETCH + 3]
        cdef Key keys[STRETCH]
        cdef size_t homes[STRETCH]
        cdef int32_t* found
        cdef Slot* slot
        scan.line_ends, table.known_counts = &end_view[0], tally[:known.size]
        with nogil:
            while scan.at < scan.size:
                found = &id_view[scan.words]
                count = find_words(self, &scan, edges)
                for i in range(count):
                    keys[i] = key_within(
                        scan.text + edges[2 * i], edges[2 * i + 1] - edges[2 * i], 0)
                    homes[i] = fetch_slot(known, keys[i])
                for i in range(count):
                    slot = slot_of(known, keys[i], homes[i], scan.text + edges[2 * i])
                    if slot.tag:
                        found[i] = slot.id
                    else:
                        found[i] = <int32_t>known.size + count_word(
                            table, keys[i], scan.text + edges[2 * i], 1)
                edges[0] = edges[2 * count]
            for i in range(scan.words):  # apart, since a mispredicted search would wait for these
                tally[min(id_view[i], known.size)] += 1
        return table, ids[:scan.words], line_ends[:lines]


cdef struct Scan:
    const uint8_t* text
    Py_ssize_t size
    Py_ssize_t at
    Py_ssize_t in_word  # 1 if one is unfinished
    Py_ssize_t words  # that are finished
    Py_ssize_t lines
    int64_t* line_ends


cdef Py_ssize_t find_words(Tokenizer tokenizer, Scan* scan, Py_ssize_t* edges) noexcept nogil:
    """Scan a stretch, writing each word's start and end; return how many words it finished.

    The start of an unfinished word comes last, and must be in edges[0] for the next stretch.
    """
    cdef const uint8_t* text = scan.text
    cdef Py_ssize_t at = scan.at, stop = min(scan.at + STRETCH, scan.size)
    cdef size_t count = scan.in_word, was_gap = 1 - scan.in_word, is_gap, length
    while at < stop:
        edges[count] = at  # kept only if it is an edge: a branch would be mispredicted at each
        is_gap, length = tokenizer.kinds[text[at]], 1
        if is_gap == NEWLINE:
            is_gap = 1
            scan.line_ends[scan.lines] = scan.words + (count + 1) // 2
            scan.lines += 1
        elif is_gap == MAYBE_SEPARATOR:
            length = separator_length(tokenizer, text + at)
            is_gap = length > 0
            length += 1 - is_gap
        count += is_gap ^ was_gap
        was_gap = is_gap
        at += length
    edges[count] = at
    if at >= scan.size:
        count += count % 2
    scan.at, scan.in_word = at, count % 2
    scan.words += count // 2
    return count // 2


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
