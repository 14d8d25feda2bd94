"""Turning Python sentences into ids, and counting ids within a bound."""

from cpython cimport array
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM
from cpython.long cimport PyLong_AsSsize_t
from cpython.ref cimport PyObject
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_1BYTE_KIND, PyUnicode_KIND
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastembed._native.simd cimport fe_prefetch

import array
import logging

import numpy as np

from fastembed._arrays import aligned_zeros

logger = logging.getLogger(__name__)

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT(object)

cdef enum:
    MEMO_BITS = 18
    MEMO_LETTERS = 11
    BATCH = 64  # tokens whose cache misses overlap
    AHEAD = 16
    SENTENCES_AHEAD = 4

cdef bytes MASKS = bytes(12) + b"\xff" * MEMO_LETTERS
cdef const uint8_t* LAST_BYTES = MASKS  # the twelve bytes from n keep the last n of twelve


# A short string and its id. Finding it here reads one cache line, where a dict reads several.
cdef struct Memo:
    uint64_t last  # eight letters
    uint32_t first  # the length plus one, and any earlier letters; 0 in an empty place
    int32_t id


cdef inline Memo* place_of(Memo* memos, token, Memo* key) noexcept:
    """Fill `key`, and return where it belongs; NULL if the token can have no memo."""
    if not (type(token) is str and PyUnicode_IS_COMPACT(token)):
        return NULL
    cdef Py_ssize_t length = len(<str>token)
    if length > MEMO_LETTERS or PyUnicode_KIND(token) != PyUnicode_1BYTE_KIND:
        return NULL
    # A loop over the letters would mispredict its end. They follow the object's own header, so
    # twelve bytes can always be read back from the last, and the header masked out.
    cdef const uint8_t* end = PyUnicode_1BYTE_DATA(token) + length
    cdef Memo mask
    memcpy(&key.first, end - 12, 4)
    memcpy(&key.last, end - 8, 8)
    memcpy(&mask.first, LAST_BYTES + length, 4)
    memcpy(&mask.last, LAST_BYTES + length + 4, 8)
    key.first = key.first & mask.first | <uint32_t>(length + 1) * 0x01010101u & ~mask.first
    key.last &= mask.last
    cdef uint64_t code = (key.last ^ key.last >> 32) + key.first
    return memos + (code * 0x9E3779B97F4A7C15ULL >> 64 - MEMO_BITS)


cdef inline void fetch_token(list tokens, Py_ssize_t at) noexcept:
    if at < len(tokens):
        fe_prefetch(PyList_GET_ITEM(tokens, at))
        fe_prefetch(<char*>PyList_GET_ITEM(tokens, at) + 56)  # about where a string's letters end


cdef inline void fetch_start(sentence) noexcept:
    cdef Py_ssize_t at
    for at in range(min(len(<list>sentence), AHEAD) if type(sentence) is list else 0):
        fetch_token(<list>sentence, at)


def has_spaces(token):
    return isinstance(token, (str, bytes)) and len(token.split(None, 1)) > 1


cdef class SentenceEncoder:
    """Encodes the sentences of one pass over an iterable.

    Given a `vocabulary`, ids are its values, and every other key gets the id `unknown`. Without
    one, keys are numbered in order of first appearance.
    """

    cdef object sentences
    cdef list listed  # the same sentences if they are a list, in which we can look ahead
    cdef dict index
    cdef Py_ssize_t unknown
    cdef bint has_warned
    cdef bint has_words  # unless every sentence so far was one token with spaces
    cdef object lone_text
    cdef array.array tally
    cdef object memo_memory
    cdef Memo* memos  # made once the pass proves long
    cdef Py_ssize_t word_count
    cdef list batch
    cdef Py_ssize_t batch_sentences[BATCH]
    cdef readonly list keys
    cdef readonly Py_ssize_t sentence_count

    def __init__(self, sentences, vocabulary=None, Py_ssize_t unknown=-1):
        self.sentences = iter(sentences)
        self.listed = sentences if type(sentences) is list else []
        self.index = {} if vocabulary is None else vocabulary
        self.unknown = unknown
        self.tally = array.array("q")
        self.keys, self.batch = [], [None] * BATCH

    def counts(self):
        return np.array(self.tally, np.int64)

    def keep_only(self, list ids):
        """Forget all other keys, and number these anew."""
        self.keys = [self.keys[id] for id in ids]
        self.tally = array.array("q", [self.tally[id] for id in ids])
        self.index = dict(zip(self.keys, range(len(ids))))
        self.memos = NULL

    def read(self, array.array ids, array.array ends, Py_ssize_t words):
        """Append whole sentences until `words` words have come; return whether more may follow.

        `ends` gets the length of `ids` after each sentence.
        """
        cdef Py_ssize_t at, waiting = 0, start = len(ids), goal = start + words
        cdef bint has_more = False
        cdef list tokens
        for sentence in self.sentences:
            self.sentence_count += 1
            tokens = sentence if type(sentence) is list else self.as_list(sentence)
            if not self.has_words and tokens:
                self.note_lone_text(tokens)
            at = self.sentence_count + SENTENCES_AHEAD
            fetch_start(self.listed[at] if at < len(self.listed) else tokens)
            for at, token in enumerate(tokens):
                fetch_token(tokens, at + AHEAD)
                self.batch[waiting], self.batch_sentences[waiting] = token, self.sentence_count
                waiting += 1
                if waiting == BATCH:
                    self.encode_batch(waiting, ids)
                    waiting = 0
            array.resize_smart(ends, len(ends) + 1)
            ends.data.as_longlongs[len(ends) - 1] = len(ids) + waiting
            has_more = len(ids) + waiting >= goal
            if has_more:
                break
            if not tokens:
                PyErr_CheckSignals()
        self.encode_batch(waiting, ids)
        if not (has_more or self.has_words or self.lone_text is None):
            self.refuse_lone_text()
        cdef long long* tally = self.tally.data.as_longlongs
        for at in range(start, len(ids) if self.unknown < 0 else 0):
            tally[ids.data.as_ints[at]] += 1
        return has_more

    cdef encode_batch(self, Py_ssize_t count, array.array ids):
        cdef Py_ssize_t i, start = len(ids)
        cdef Memo keys[BATCH]
        cdef Memo* places[BATCH]
        cdef Memo* memo
        self.word_count += count
        if not self.memos and self.word_count >> MEMO_BITS:
            self.memo_memory = aligned_zeros((sizeof(Memo) << MEMO_BITS,), np.uint8)
            self.memos = <Memo*><size_t>self.memo_memory.ctypes.data
        for i in range(count):
            places[i] = place_of(self.memos, self.batch[i], keys + i) if self.memos else NULL
            fe_prefetch(places[i])
        for i in range(count):
            memo = places[i]
            if memo and memo.last == keys[i].last and memo.first == keys[i].first:
                keys[i].id = memo.id
                continue
            keys[i].id = <int32_t>self.id_of(self.batch[i], self.batch_sentences[i])
            if memo:
                memo[0] = keys[i]
        array.resize_smart(ids, start + count)
        for i in range(count):
            ids.data.as_ints[start + i] = keys[i].id
        PyErr_CheckSignals()

    cdef Py_ssize_t id_of(self, token, Py_ssize_t sentence) except? -1:
        cdef PyObject* found
        try:
            found = PyDict_GetItemWithError(self.index, token)
        except TypeError as error:
            raise TypeError(
                f"sentence {sentence} holds a {type(token).__name__}, which cannot "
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

    cdef note_lone_text(self, list tokens):
        if self.unknown >= 0 and len(tokens) == 1 and has_spaces(tokens[0]):
            self.lone_text = tokens[0]
        else:
            self.has_words = True

    cdef refuse_lone_text(self):
        if not any(map(has_spaces, self.index)):
            raise ValueError(
                f"the token {self.lone_text!r:.60} is a whole text, and no word of the vocabulary "
                "has a space; split it into words, as with text.split()"
            )

    cdef list as_list(self, sentence):
        if isinstance(sentence, np.ndarray) and sentence.ndim:
            return sentence.tolist()
        if not hasattr(sentence, "__len__"):
            raise TypeError(
                f"sentence {self.sentence_count} is a {type(sentence).__name__}; "
                "each must be a list of tokens, as in [['a', 'cat'], ['a', 'dog']]"
            )
        if has_spaces(sentence):
            raise TypeError(
                f"sentence {self.sentence_count} is the string {sentence!r:.60}, not a list of "
                "tokens; split it, as in [text.split() for text in texts], or to train on its "
                "characters, give list(text)"
            )
        if isinstance(sentence, (str, bytes)) and sentence and not self.has_warned:
            self.has_warned = True
            logger.warning("sentence %d is a string, so its tokens are its characters",
                           self.sentence_count)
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
