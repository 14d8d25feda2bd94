"""Turning Python sentences into ids, and counting ids within a bound."""

from cpython cimport array
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM
from cpython.long cimport PyLong_AsSsize_t
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastembed._native.simd cimport fe_prefetch
from fastembed.text._encode cimport Key, Slot, WordTable, fetch_slot, key_within, slot_of

import array
import logging
from collections.abc import Mapping

import numpy as np

logger = logging.getLogger(__name__)

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT(object)

cdef enum:
    BATCH = 128  # tokens whose cache misses overlap
    AHEAD = 24
    SENTENCES_AHEAD = 3
    LONGEST_PLAIN = 1024
    LONG_PASS = 65_536  # tokens, after which a table of a vocabulary's words repays its making
    MOST_REMEMBERED = 262_143  # of those words


cdef inline bint is_plain(token) noexcept:
    """Whether it equals another such token only if their letters have the same bytes."""
    return (type(token) is str and PyUnicode_IS_COMPACT(token)
            and PyUnicode_GET_LENGTH(token) <= LONGEST_PLAIN)


cdef inline void fetch_token(list tokens, Py_ssize_t at) noexcept:
    if at < len(tokens):
        fe_prefetch(PyList_GET_ITEM(tokens, at))
        fe_prefetch(<char*>PyList_GET_ITEM(tokens, at) + 56)  # about where a string's letters end


cdef inline void fetch_start(sentence) noexcept:
    cdef Py_ssize_t at
    for at in range(min(len(<list>sentence), AHEAD) if type(sentence) is list else 0):
        fetch_token(<list>sentence, at)


cdef inline void fetch_sentences(list sentences, Py_ssize_t at) noexcept:
    """Each fetch needs the one that was begun some turns before: a list, its items, the tokens."""
    cdef PyObject* later = PyList_GET_ITEM(sentences, at + 2 * SENTENCES_AHEAD)
    fe_prefetch(PyList_GET_ITEM(sentences, at + 3 * SENTENCES_AHEAD))
    cdef int line
    if type(<object>later) is list:
        for line in range(4):
            fe_prefetch(<char*>PySequence_Fast_ITEMS(<object>later) + 64 * line)
    fetch_start(<object>PyList_GET_ITEM(sentences, at + SENTENCES_AHEAD))


def has_spaces(token):
    return isinstance(token, (str, bytes)) and len(token.split(None, 1)) > 1


cdef class SentenceEncoder:
    """Encodes the sentences of one pass over an iterable.

    Given a `vocabulary`, ids are its values, and every other key gets the id `unknown`. Without
    one, keys are numbered in order of first appearance.
    """

    cdef object sentences
    cdef list listed  # the same sentences if they are a list, in which we can look ahead
    cdef dict index  # None while the table has every key
    cdef WordTable table  # plain tokens, found in one cache line where a dict reads several
    cdef array.array numbers  # the ids of the table's words
    cdef Py_ssize_t unknown
    cdef bint has_warned
    cdef bint has_words  # unless every sentence so far was one token with spaces
    cdef object lone_text
    cdef array.array tally
    cdef Py_ssize_t word_count
    cdef list batch
    cdef Py_ssize_t batch_sentences[BATCH]
    cdef readonly list keys
    cdef readonly Py_ssize_t sentence_count

    def __init__(self, sentences, vocabulary=None, Py_ssize_t unknown=-1):
        self.sentences = iter(sentences)
        self.listed = sentences if type(sentences) is list else []
        self.index, self.unknown = vocabulary, unknown
        self.table = WordTable() if vocabulary is None else None
        self.tally, self.numbers = array.array("q"), array.array("i")
        self.keys, self.batch = [], [None] * BATCH

    def counts(self):
        return np.array(self.tally, np.int64)

    def keep_only(self, list ids):
        """Forget all other keys, and number these anew."""
        self.keys = [self.keys[id] for id in ids]
        self.tally = array.array("q", [self.tally[id] for id in ids])
        self.index = dict(zip(self.keys, range(len(ids))))
        self.table, self.numbers = WordTable(), array.array("i")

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
            if self.sentence_count + 3 * SENTENCES_AHEAD < len(self.listed):
                fetch_sentences(self.listed, self.sentence_count)
            else:
                fetch_start(tokens)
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
        cdef Key keys[BATCH]
        cdef size_t homes[BATCH]
        cdef const uint8_t* letters[BATCH]
        cdef int32_t places[BATCH]  # in the table, or -1 if the id is found already
        cdef Slot* slot
        cdef PyObject* token
        cdef int kind
        self.word_count += count
        if self.table is None and self.word_count >= LONG_PASS:
            self.table = WordTable()
        cdef WordTable table = self.table
        array.resize_smart(ids, start + count)
        cdef int* found = ids.data.as_ints + start
        for i in range(count):
            token, letters[i] = PyList_GET_ITEM(self.batch, i), NULL
            if table is not None and is_plain(<object>token):
                letters[i] = <const uint8_t*>PyUnicode_DATA(<object>token)
                kind = PyUnicode_KIND(<object>token)  # the bytes in each letter
                keys[i] = key_within(letters[i], kind * PyUnicode_GET_LENGTH(<object>token), kind)
                homes[i] = fetch_slot(table, keys[i])
        for i in range(count):
            slot = slot_of(table, keys[i], homes[i], letters[i]) if letters[i] else NULL
            if slot and slot.tag:
                found[i] = places[i] = slot.id
                continue
            places[i] = -1
            if slot and self.index is None:
                found[i] = <int>self.add_key(self.batch[i])
            else:
                found[i] = <int>self.id_of(self.batch[i], self.batch_sentences[i])
            if slot and (self.unknown < 0 or table.size < MOST_REMEMBERED):
                array.resize_smart(self.numbers, table.size + 1)
                self.numbers.data.as_ints[table.size] = found[i]
                table.insert(slot, keys[i], letters[i], 0)
        for i in range(0 if self.index is None else count):  # with no index, places are ids
            if places[i] >= 0:
                found[i] = self.numbers.data.as_ints[places[i]]
        PyErr_CheckSignals()

    cdef Py_ssize_t id_of(self, token, Py_ssize_t sentence) except? -1:
        cdef PyObject* found
        if self.index is None:
            self.index = dict(zip(self.keys, range(len(self.keys))))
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
        if type(key) is not str and isinstance(key, (np.integer, np.character)):
            key = key.item()
        if self.index is not None:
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
        if type(sentence) is tuple:
            return list(sentence)
        if not hasattr(sentence, "__len__"):
            raise TypeError(
                f"sentence {self.sentence_count} is a {type(sentence).__name__}; "
                "each must be a list of tokens, as in [['a', 'cat'], ['a', 'dog']]"
            )
        if isinstance(sentence, Mapping):
            raise TypeError(
                f"sentence {self.sentence_count} is a record, not a list of tokens; split its "
                "text, or give the records to fastembed.train"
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
