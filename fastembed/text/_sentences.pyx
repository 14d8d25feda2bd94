"""Turning Python sentences into ids, and counting ids within a bound."""

from cpython cimport array
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM
from cpython.long cimport PyLong_AsSsize_t
from cpython.ref cimport PyObject
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_1BYTE_KIND, PyUnicode_KIND
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastembed._native.simd cimport fe_prefetch

import array
import warnings

import numpy as np

cdef enum:
    MEMO_BITS = 16
    MEMO_LETTERS = 11
    AHEAD = 8


# A short string and its id. Finding it here reads one cache line, where a dict reads several.
cdef struct Memo:
    uint64_t head
    uint32_t tail  # the last letters, and the length plus one; 0 in an empty place
    int32_t id


cdef inline Memo* memo_for(Memo* memos, str word) noexcept:
    """Return the word's place, whose id is -1 if it held another word; NULL if it can have none."""
    cdef Py_ssize_t at, length = len(word)
    if length > MEMO_LETTERS or PyUnicode_KIND(word) != PyUnicode_1BYTE_KIND:
        return NULL
    cdef const uint8_t* letters = PyUnicode_1BYTE_DATA(word)
    cdef uint64_t head = 0
    cdef uint32_t tail = 0
    for at in range(length):
        tail, head = tail << 8 | <uint32_t>(head >> 56), head << 8 | letters[at]
    tail |= <uint32_t>(length + 1) << 24
    cdef Memo* memo = memos + ((head + tail) * 0x9E3779B97F4A7C15ULL >> 64 - MEMO_BITS)
    if memo.head != head or memo.tail != tail:
        memo[0] = Memo(head, tail, -1)
    return memo


cdef class SentenceEncoder:
    """Encodes the sentences of one pass over an iterable.

    Given a `vocabulary`, ids are its values, and every other key gets the id `unknown`. Without
    one, keys are numbered in order of first appearance.
    """

    cdef object sentences
    cdef dict index
    cdef Py_ssize_t unknown
    cdef bint has_warned
    cdef array.array tally
    cdef bytearray memos  # made once the pass proves long
    cdef Py_ssize_t word_count
    cdef readonly list keys
    cdef readonly Py_ssize_t sentence_count

    def __init__(self, sentences, vocabulary=None, Py_ssize_t unknown=-1):
        self.sentences = iter(sentences)
        self.index = {} if vocabulary is None else vocabulary
        self.unknown = unknown
        self.tally = array.array("q")
        self.keys = []

    def counts(self):
        return np.array(self.tally, np.int64)

    def keep_only(self, list ids):
        """Forget all other keys, and number these anew."""
        self.keys = [self.keys[id] for id in ids]
        self.tally = array.array("q", [self.tally[id] for id in ids])
        self.index = dict(zip(self.keys, range(len(ids))))
        self.memos = None

    def read(self, array.array ids, array.array ends, Py_ssize_t words):
        """Append whole sentences until `words` words have come; return whether more may follow.

        `ends` gets the length of `ids` after each sentence.
        """
        cdef Py_ssize_t size = len(ids), goal = size + words
        cdef list tokens
        for sentence in self.sentences:
            self.sentence_count += 1
            tokens = sentence if type(sentence) is list else self.as_list(sentence)
            self.encode(tokens, ids, size)
            size = len(ids)
            ends.append(size)
            if size >= goal:
                return True
            PyErr_CheckSignals()
        return False

    cdef encode(self, list tokens, array.array ids, Py_ssize_t start):
        cdef Py_ssize_t i, id, length = len(tokens)
        cdef Memo* memo
        self.word_count += length
        if self.memos is None and self.word_count >> MEMO_BITS:
            self.memos = bytearray(sizeof(Memo) << MEMO_BITS)
        cdef Memo* memos = NULL if self.memos is None else <Memo*><char*>self.memos
        array.resize_smart(ids, start + length)
        for i in range(length):
            if len(tokens) != length:
                raise RuntimeError(f"sentence {self.sentence_count} changed while it was read")
            fe_prefetch(PyList_GET_ITEM(tokens, min(i + AHEAD, length - 1)))
            token = tokens[i]
            memo = memo_for(memos, token) if memos and type(token) is str else NULL
            id = memo.id if memo and memo.id >= 0 else self.id_of(token)
            if memo:
                memo.id = <int32_t>id
            if self.unknown < 0:
                self.tally.data.as_longlongs[id] += 1
            ids.data.as_ints[start + i] = <int32_t>id
            if i & 0xFFFF == 0xFFFF:
                PyErr_CheckSignals()

    cdef Py_ssize_t id_of(self, token) except? -1:
        cdef PyObject* found
        try:
            found = PyDict_GetItemWithError(self.index, token)
        except TypeError as error:
            raise TypeError(
                f"sentence {self.sentence_count} holds a {type(token).__name__}, which cannot "
                "be a key; a corpus looks like [['a', 'cat'], ['a', 'dog']]"
            ) from error
        if found:
            return PyLong_AsSsize_t(<object>found)
        return self.unknown if self.unknown >= 0 else self.add_key(token)

    cdef Py_ssize_t add_key(self, key) except -1:
        if isinstance(key, (np.integer, np.character)):
            key = key.item()
        self.index[key] = len(self.keys)
        self.keys.append(key)
        self.tally.append(0)
        return len(self.keys) - 1

    cdef list as_list(self, sentence):
        if isinstance(sentence, np.ndarray) and sentence.ndim:
            return sentence.tolist()
        if not hasattr(sentence, "__len__"):
            raise TypeError(
                f"sentence {self.sentence_count} is a {type(sentence).__name__}; "
                "each must be a list of tokens, as in [['a', 'cat'], ['a', 'dog']]"
            )
        if isinstance(sentence, (str, bytes)) and sentence and not self.has_warned:
            self.has_warned = True
            warnings.warn(
                f"sentence {self.sentence_count} is a string, so its characters are trained as "
                "words; tokenize each sentence into a list first, as with text.split()"
            )
        return list(sentence)


cdef class BoundedCounter:
    """Counts as gensim does under max_vocab_size.

    Whenever a sentence leaves more than `bound` ids with a count, those below a floor are
    forgotten, and the floor rises by one.
    """

    cdef Py_ssize_t bound, live_count
    cdef int64_t floor
    cdef object live
    cdef readonly object counts

    def __init__(self, Py_ssize_t bound):
        self.bound, self.floor = bound, 1
        self.counts, self.live = np.zeros(0, np.int64), np.zeros(0, np.int32)

    def compact(self):
        """Number the ids that have a count from 0, in their order; return their old numbers."""
        kept = np.sort(self.live[:self.live_count])
        self.counts, self.live = self.counts[kept], np.arange(len(kept), dtype=np.int32)
        return kept

    def add(self, const int32_t[::1] ids, const int64_t[::1] offsets, Py_ssize_t key_count):
        """Count sentences whose ids are all below `key_count`, and the start of one after them."""
        if key_count > len(self.counts):
            self.counts = np.pad(self.counts, (0, key_count))
            self.live = np.pad(self.live, (0, key_count))
        cdef int64_t[::1] counts = self.counts
        cdef int32_t[::1] live = self.live
        cdef Py_ssize_t sentence, at, kept, last = offsets.shape[0] - 1
        for sentence in range(last + 1):
            PyErr_CheckSignals()
            for at in range(offsets[sentence],
                            offsets[sentence + 1] if sentence < last else ids.shape[0]):
                if counts[ids[at]] == 0:
                    live[self.live_count] = ids[at]
                    self.live_count += 1
                counts[ids[at]] += 1
            if self.live_count <= self.bound or sentence == last:
                continue
            kept = 0
            for at in range(self.live_count):
                if counts[live[at]] < self.floor:
                    counts[live[at]] = 0
                else:
                    live[kept] = live[at]
                    kept += 1
            self.live_count = kept
            self.floor += 1
