"""Counting pairs of words, and joining phrases, on ids.

A counted string is cut at its last delimiter, and its key is the two parts' ids: head << 32 | last.
So "a_b" then "c", and "a" then "b_c", are the same entry, as they are when strings are counted.
"""

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcmp, memcpy

from fastembed.text._encode cimport WordTable, resized

import numpy as np

from fastembed._base.arrays import Ragged

NO_HEAD = UINT32_MAX  # in the key of a string that has no delimiter


cdef struct Token:
    uint64_t key
    int32_t last  # the end of any pair that this ends; -1 until the token is first met
    int32_t middle_length  # of delimiter + token, the bytes that go to such a pair's head


cdef class PairEncoder:
    """Lists the keys that sentences add to the counts. It adds the strings it needs to `words`."""

    cdef WordTable words
    cdef bytes delimiter_bytes
    cdef const uint8_t* delimiter
    cdef Py_ssize_t gap
    cdef Token* tokens
    cdef Py_ssize_t token_room
    cdef uint8_t* text
    cdef Py_ssize_t text_room

    def __init__(self, WordTable words, bytes delimiter):
        self.words, self.delimiter_bytes = words, delimiter
        self.delimiter, self.gap = self.delimiter_bytes, len(delimiter)

    def __dealloc__(self):
        free(self.tokens)
        free(self.text)

    cdef Py_ssize_t write(self, Py_ssize_t at, int32_t id, bint delimited) except -1 nogil:
        """Put a word in `text`, after a delimiter if asked; return where it ends."""
        cdef Py_ssize_t length = self.words.entries[id].key.length
        if at + self.gap + length > self.text_room:
            self.text = <uint8_t*>resized(self.text, 2 * (at + self.gap + length))
            self.text_room = 2 * (at + self.gap + length)
        if delimited:
            memcpy(self.text + at, self.delimiter, self.gap)
            at += self.gap
        memcpy(self.text + at, self.words.letters + self.words.entries[id].start, length)
        return at + length

    cdef int meet(self, int32_t id) except -1 nogil:
        cdef Py_ssize_t end = self.write(0, id, True), cut = end - self.gap
        while memcmp(self.text + cut, self.delimiter, self.gap):
            cut -= 1
        cdef int32_t last = self.words.intern(self.text + cut + self.gap, end - cut - self.gap)
        cdef uint64_t key = <uint64_t>UINT32_MAX << 32 | <uint64_t>id
        if cut >= self.gap:
            key = <uint64_t>self.words.intern(self.text + self.gap, cut - self.gap) << 32 | last
        self.tokens[id] = Token(key, last, <int32_t>cut)
        return 0

    def keys(self, sentences, const uint8_t[::1] is_connector):
        """Return the keys of all pairs, and of the distinct words with their counts.

        Ids past the end of `is_connector` are not connectors.
        """
        cdef const int32_t[::1] ids = sentences.values
        cdef const int64_t[::1] offsets = sentences.offsets
        cdef Py_ssize_t sentence, at, start, k, end, size = 0, known = self.words.size
        if known > self.token_room:
            self.tokens = <Token*>resized(self.tokens, 2 * known * sizeof(Token))
            for k in range(self.token_room, 2 * known):
                self.tokens[k].last = -1
            self.token_room = 2 * known
        keys, tally = np.empty(ids.shape[0], np.uint64), np.zeros(known, np.int64)
        cdef uint64_t[::1] key = keys
        cdef int64_t[::1] counts = tally
        cdef int32_t id, head
        with nogil:
            for sentence in range(offsets.shape[0] - 1):
                start = -1
                for at in range(offsets[sentence], offsets[sentence + 1]):
                    id = ids[at]
                    if id < is_connector.shape[0] and is_connector[id]:
                        continue
                    if self.tokens[id].last < 0:
                        self.meet(id)
                    counts[id] += 1
                    if start >= 0:
                        head = ids[start]
                        if at > start + 1 or self.tokens[id].middle_length:
                            end = 0
                            for k in range(start, at):
                                end = self.write(end, ids[k], k > start)
                            self.write(end, id, True)
                            head = self.words.intern(
                                self.text, end + self.tokens[id].middle_length)
                        key[size] = <uint64_t>head << 32 | <uint64_t>self.tokens[id].last
                        size += 1
                    start = at
        seen = np.flatnonzero(tally)
        own_keys = np.empty(len(seen), np.uint64)
        cdef const Py_ssize_t[::1] seen_ids = seen
        key = own_keys
        for k in range(seen_ids.shape[0]):
            key[k] = self.tokens[seen_ids[k]].key
        return keys[:size], own_keys, tally[seen]


def holds_byte(WordTable words, const int64_t[::1] ids, uint8_t byte):
    """Return whether each of these words has the byte in it."""
    found = np.zeros(ids.shape[0], bool)
    cdef uint8_t[::1] view = found.view(np.uint8)
    cdef Py_ssize_t i
    for i in range(ids.shape[0]):
        view[i] = memchr(words.letters + words.entries[ids[i]].start, byte,
                         words.entries[ids[i]].key.length) != NULL
    return found


def count_runs(const uint64_t[::1] rising):
    """Return the distinct keys of a sorted array, and their counts."""
    cdef Py_ssize_t i, size = rising.shape[0] > 0, last = 0
    with nogil:
        for i in range(1, rising.shape[0]):
            size += rising[i] != rising[i - 1]
    keys, ends = np.empty(size, np.uint64), np.empty(size, np.int64)
    cdef uint64_t[::1] key = keys
    cdef int64_t[::1] end = ends
    with nogil:
        for i in range(rising.shape[0]):
            last += i > 0 and rising[i] != rising[i - 1]
            key[last], end[last] = rising[i], i + 1
        for i in range(size - 1, 0, -1):
            end[i] -= end[i - 1]
    return keys, ends


def merge_counts(first, second):
    """Add two pairs of sorted, distinct keys and their counts."""
    cdef const uint64_t[::1] left = first[0], right = second[0]
    cdef const int64_t[::1] left_counts = first[1], right_counts = second[1]
    cdef Py_ssize_t i = 0, j = 0, size = 0
    cdef bint takes_left, takes_right
    keys = np.empty(left.shape[0] + right.shape[0], np.uint64)
    counts = np.empty(len(keys), np.int64)
    cdef uint64_t[::1] key = keys
    cdef int64_t[::1] count = counts
    with nogil:
        while i < left.shape[0] and j < right.shape[0]:
            takes_left, takes_right = left[i] <= right[j], right[j] <= left[i]
            key[size] = min(left[i], right[j])
            count[size] = takes_left * left_counts[i] + takes_right * right_counts[j]
            i += takes_left
            j += takes_right
            size += 1
    rest = [part[i:] for part in first] if i < left.shape[0] else [part[j:] for part in second]
    end = size + len(rest[0])
    keys[size:end], counts[size:end] = rest
    return keys[:end], counts[:end]


cdef struct Edge:
    uint64_t key  # node << 32 | the next word; all ones in an empty slot
    int64_t target


cdef class Joiner:
    """Joins phrases in sentences of ids, greedily from the left.

    A word's id is also the node at which phrases that start with it begin. An edge leads, by a
    connector, to another node, or else to the id of the finished phrase.
    """

    cdef object memory
    cdef Edge* edges
    cdef size_t mask
    cdef const uint8_t[::1] is_connector

    def __init__(self, dict edges, is_connector):
        self.is_connector = is_connector
        self.mask = (4 << len(edges).bit_length()) - 1
        self.memory = np.full((self.mask + 1, 2), -1, np.int64)
        self.edges = <Edge*><size_t>self.memory.ctypes.data
        cdef uint64_t node, word
        for (node, word), target in edges.items():
            self.slot(node << 32 | word)[0] = Edge(node << 32 | word, target)

    cdef inline Edge* slot(self, uint64_t key) noexcept nogil:
        cdef size_t at = (key * 0x9E3779B97F4A7C15ULL >> 32) & self.mask
        while self.edges[at].key != key and self.edges[at].target >= 0:
            at = (at + 1) & self.mask
        return self.edges + at

    def join(self, sentences):
        cdef const int32_t[::1] ids = sentences.values
        cdef const int64_t[::1] offsets = sentences.offsets
        values, ends = np.empty(ids.shape[0], np.int32), np.zeros(offsets.shape[0], np.int64)
        cdef int32_t[::1] joined = values
        cdef int64_t[::1] end = ends
        cdef Py_ssize_t sentence, at, start = 0, size = 0
        cdef int64_t node
        cdef int32_t id
        with nogil:
            for sentence in range(offsets.shape[0] - 1):
                node = -1
                for at in range(offsets[sentence], offsets[sentence + 1]):
                    joined[size] = id = ids[at]
                    size += 1
                    if id >= self.is_connector.shape[0]:  # a word of no phrase
                        node = -1
                        continue
                    if node >= 0:
                        node = self.slot(<uint64_t>node << 32 | <uint64_t>id).target
                    if self.is_connector[id]:
                        continue
                    if node >= 0:
                        joined[start], size, node = <int32_t>node, start + 1, -1
                    else:
                        node, start = id, size - 1
                end[sentence + 1] = size
        return Ragged(values[:size], ends)


def join_tokens(list tokens, dict starts, frozenset connectors, list scores=None):
    """Do the same for one list of strings.

    `starts` is a tree of dicts, by word, whose leaves are (phrase, score). `scores` gets each
    result's score, or None.
    """
    cdef list joined = []
    cdef Py_ssize_t start = 0
    cdef object node = None
    for token in tokens:
        joined.append(token)
        if scores is not None:
            scores.append(None)
        if node is not None:
            node = (<dict>node).get(token)
        if type(node) is tuple:
            joined[start:] = [(<tuple>node)[0]]
            if scores is not None:
                scores[start:] = [(<tuple>node)[1]]
            node = None
        elif node is None and token not in connectors:
            node, start = starts.get(token), len(joined) - 1
    return joined


def as_lists(sentences, list words):
    """Yield each sentence of ids as a list of its words."""
    cdef const int32_t[::1] ids = sentences.values
    cdef const int64_t[::1] offsets = sentences.offsets
    cdef Py_ssize_t sentence, at
    for sentence in range(offsets.shape[0] - 1):
        yield [words[ids[at]] for at in range(offsets[sentence], offsets[sentence + 1])]
