"""fastText's hashing: character n-grams, word n-grams, and all the features of a line.

A feature is 2 * id for a word of the vocabulary, or 2 * bucket + 1 for an n-gram.
"""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy, memset

from fastembed._native.simd cimport FeLevel, active_level, fe_prefetch

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.text.splitter import FASTTEXT_SEPARATORS

cdef uint32_t FNV_START = 2166136261
cdef const uint8_t* END_OF_LINE = b"</s>"
cdef bytes SEPARATOR_FLAGS = bytes([chr(byte) in FASTTEXT_SEPARATORS for byte in range(256)])
cdef const uint8_t* IS_SEPARATOR = SEPARATOR_FLAGS
cdef bytes COUNTDOWN_BYTES = bytes(range(WORD_ROOM, 0, -1)) + bytes(WORD_ROOM)
cdef const uint8_t* COUNTDOWN = COUNTDOWN_BYTES


cdef enum:
    TOKENS_AHEAD = 16
    WORD_ROOM = 32  # bytes that are copied for each word of `Spelling`, whatever its length
    SPELLING_ROOM = 512
    SHORT_NGRAM = 16


cdef struct Spelling:  # of words in brackets, whose n-grams are then hashed all at once
    uint8_t letters[SPELLING_ROOM + 2 * WORD_ROOM]
    uint8_t left[SPELLING_ROOM + 2 * WORD_ROOM]  # how many of the word's letters, from here on
    int size


cdef class Numbers:
    """A list of 32-bit numbers that grows without the GIL."""

    def __dealloc__(self):
        free(self.values)

    cdef as_array(self):
        array = np.empty(self.size, np.uint32)
        cdef uint32_t[::1] view = array
        if self.size:
            memcpy(&view[0], self.values, self.size * sizeof(uint32_t))
        return array


cdef int grow(Numbers numbers, Py_ssize_t more) except -1 nogil:
    cdef Py_ssize_t room = 2 * numbers.room + max(more, 256)
    cdef void* grown = realloc(numbers.values, room * sizeof(uint32_t))
    if not grown:
        with gil:
            raise MemoryError("out of memory while hashing n-grams")
    numbers.values, numbers.room = <uint32_t*>grown, room
    return 0


cdef inline int push(Numbers numbers, uint32_t value) except -1 nogil:
    if numbers.size == numbers.room:
        grow(numbers, 1)
    numbers.values[numbers.size] = value
    numbers.size += 1
    return 0


cdef inline uint32_t mix(uint32_t code, uint8_t byte) noexcept nogil:
    """One step of FNV-1a, but with the byte sign-extended, as fastText has it."""
    return (code ^ <uint32_t><int8_t>byte) * 16777619u


cdef inline uint32_t hash_token(const uint8_t* token, Py_ssize_t length) noexcept nogil:
    cdef uint32_t code = FNV_START
    cdef Py_ssize_t i
    for i in range(length):
        code = mix(code, token[i])
    return code


cdef Token token_of(const uint8_t* start, Py_ssize_t length) noexcept nogil:
    cdef Token token = Token(start, length, 0, hash_token(start, length), False)
    cdef Py_ssize_t i
    for i in range(length):
        token.tail = token.tail << 8 | start[i]
    return token


cdef inline int64_t packed_letters(Token token) noexcept nogil:
    """Most words fit in their slot with their length, so a search need not read their text."""
    return <int64_t>(token.tail | <uint64_t>(0x80 + token.length) << 56)


cdef Token LAST_TOKEN = token_of(END_OF_LINE, 4)


cdef inline bint continues(const uint8_t* word, Py_ssize_t at, Py_ssize_t length) noexcept nogil:
    return 0 <= at < length and word[at] & 0xC0 == 0x80


cdef int push_character_ngrams(
    Numbers features, const Hashing* hashing, const uint8_t* word, Py_ssize_t length,
    Numbers spans,
) except -1 nogil:
    """Hash the n-grams of "<word>", whose brackets are at -1 and `length`."""
    cdef Py_ssize_t start, at
    cdef uint32_t code
    cdef int n
    if not (hashing.buckets and hashing.max_n) or length == 4 and not memcmp(word, END_OF_LINE, 4):
        return 0
    for start in range(-1, length):
        if continues(word, start, length):
            continue
        code, at, n = FNV_START, start, 0
        while at <= length and n < hashing.max_n:
            code = mix(code, 60 if at < 0 else 62 if at == length else word[at])
            at += 1
            while continues(word, at, length):
                code = mix(code, word[at])
                at += 1
            n += 1
            if n >= hashing.min_n and not (n == 1 and start < 0):
                push(features, 2 * (code % hashing.buckets) + 1)
                if spans is not None:
                    push(spans, <uint32_t>(start + 1))
                    push(spans, <uint32_t>(at + 1))
    return 0


cdef inline void spell(Spelling* spelling, Token token) noexcept nogil:
    cdef uint8_t* letters = spelling.letters + spelling.size
    memcpy(letters + 1, token.start, WORD_ROOM)
    letters[0], letters[token.length + 1] = 60, 62
    memcpy(spelling.left + spelling.size, COUNTDOWN + WORD_ROOM - token.length - 2, WORD_ROOM)
    spelling.size += <int>token.length + 2


cdef int push_spelled_ngrams(
    Numbers features, const Hashing* hashing, const FeLevel* level, Spelling* spelling
) except -1 nogil:
    cdef uint32_t codes[SPELLING_ROOM + WORD_ROOM]
    cdef uint32_t found[SPELLING_ROOM + WORD_ROOM]
    cdef uint32_t group[8]
    cdef Py_ssize_t i, k, size = features.size, count = spelling.size
    cdef int n, padded = (spelling.size + WORD_ROOM - 1) // WORD_ROOM * WORD_ROOM
    if features.room <= size + count * hashing.max_n:
        grow(features, count * hashing.max_n + 1)
    cdef uint32_t* values = features.values
    memset(spelling.left + count, 0, WORD_ROOM)
    for i in range(padded):
        codes[i] = FNV_START
    for n in range(1, hashing.max_n + 1):
        level.extend_ngrams(
            found, codes, spelling.letters, spelling.left, padded, n, hashing.buckets)
        for i in range(padded // 8 if n >= hashing.min_n else 0):
            for k in range(8):  # first, so that no load waits for the place of a store
                group[k] = found[8 * i + k]
            for k in range(8):
                values[size] = group[k]
                size += group[k] & 1
    features.size, spelling.size = size, 0
    return 0


cdef int push_word_ngrams(
    Numbers features, const Hashing* hashing, const uint32_t* codes, Py_ssize_t count
) except -1 nogil:
    cdef Py_ssize_t first, last
    cdef uint64_t code
    for first in range(count if hashing.buckets else 0):
        code = <uint64_t><int32_t>codes[first]
        for last in range(first + 1, min(first + hashing.word_ngrams, count)):
            code = code * 116049371 + <uint64_t><int32_t>codes[last]
            push(features, 2 * <uint32_t>(code % hashing.buckets) + 1)
    return 0


def token_hash(bytes token):
    return hash_token(token, len(token))


def character_ngrams(list words, int min_n, int max_n, uint32_t buckets):
    """Return the n-gram features of each word, given as bytes."""
    cdef Hashing hashing = Hashing(min_n, max_n, 1, buckets)
    cdef Numbers features = Numbers()
    offsets = np.zeros(len(words) + 1, np.int64)
    cdef int64_t[::1] ends = offsets[1:]
    cdef Py_ssize_t i
    cdef bytes word
    for i, word in enumerate(words):
        push_character_ngrams(features, &hashing, word, len(word), None)
        ends[i] = features.size
    return Ragged(features.as_array(), offsets)


def character_ngram_texts(bytes word, int min_n, int max_n, uint32_t buckets):
    """Return the bytes of each n-gram that `character_ngrams` hashes."""
    cdef Hashing hashing = Hashing(min_n, max_n, 1, buckets)
    cdef Numbers spans = Numbers()
    push_character_ngrams(Numbers(), &hashing, word, len(word), spans)
    bracketed = b"<" + word + b">"
    return [bracketed[start:end] for start, end in spans.as_array().reshape(-1, 2).tolist()]


def word_ngrams(
    const int32_t[::1] ids, const int64_t[::1] offsets, const uint32_t[::1] hashes, int longest,
    uint32_t buckets,
):
    """Return the word n-gram features of each line of ids, to which </s> is added."""
    cdef Hashing hashing = Hashing(0, 0, longest, buckets)
    cdef Numbers features = Numbers(), codes = Numbers()
    line_offsets = np.zeros(offsets.shape[0], np.int64)
    cdef int64_t[::1] ends = line_offsets[1:]
    cdef Py_ssize_t line, at
    with nogil:
        for line in range(offsets.shape[0] - 1):
            codes.size = 0
            for at in range(offsets[line], offsets[line + 1]):
                push(codes, hashes[ids[at]])
            push(codes, hash_token(END_OF_LINE, 4))
            push_word_ngrams(features, &hashing, codes.values, codes.size)
            ends[line] = features.size
    return Ragged(features.as_array(), line_offsets)


cdef class Dictionary:
    """Finds words and labels by their bytes, and turns lines of text into features."""

    def __init__(
        self, list words, list labels, bytes prefix, int min_n, int max_n, int word_ngrams,
        uint32_t buckets,
    ):
        self.hashing = Hashing(min_n, max_n, word_ngrams, buckets)
        self.level = active_level()
        self.spells = buckets and 2 <= min_n <= max_n <= SHORT_NGRAM
        self.word_count, self.prefix = len(words), prefix
        self.prefix_text, self.prefix_length = self.prefix, len(prefix)
        self.letters = b"\0".join(words + labels)
        self.text = self.letters
        bits = (len(words) + len(labels)).bit_length()
        self.mask = (2 << bits + (bits <= 14)) - 1  # while it stays in cache, sparser is faster
        self.memory = np.full((self.mask + 1, 2), -1, np.int64)
        self.slots = <Slot*><size_t>self.memory.ctypes.data
        cdef Py_ssize_t entry, start = 0
        cdef bytes letters
        cdef Token token
        for entry, letters in enumerate(words + labels):
            token = token_of(letters, len(letters))
            self.slot(token)[0] = Slot(
                token.code, <int32_t>entry, packed_letters(token) if token.length < 8 else start)
            start += token.length + 1

    cdef Slot* slot(self, Token token) noexcept nogil:
        cdef size_t at = (token.code ^ token.code >> 16) & self.mask
        cdef Slot* slot = self.slots + at
        while slot.entry >= 0:
            if slot.code == token.code and (
                slot.letters == packed_letters(token) if token.length < 8
                else slot.letters >= 0
                and is_entry(self.text + slot.letters, token.start, token.length)
            ):
                break
            at = (at + 1) & self.mask
            slot = self.slots + at
        return slot

    def find(self, bytes token):
        """Return a token's place among the words and then the labels, or -1."""
        return self.slot(token_of(token, len(token))).entry

    def have_words(self, list lines):
        """Return whether each line, given as bytes, has a word of the vocabulary."""
        found = np.zeros(len(lines), np.uint8)
        cdef uint8_t[::1] has_word = found
        cdef Py_ssize_t at
        cdef bytes line
        cdef const uint8_t* text
        cdef const uint8_t* start
        cdef const uint8_t* end
        for at, line in enumerate(lines):
            text = line
            end = text + len(line)
            while text < end and not has_word[at]:
                start = text
                while not IS_SEPARATOR[text[0]]:
                    text += 1
                has_word[at] = 0 <= self.slot(token_of(start, text - start)).entry < self.word_count
                text += 1
        return found.view(bool)

    def encode(self, list lines):
        """Return the features and the known labels of each line, given as bytes."""
        cdef Py_ssize_t line, count = len(lines)
        offsets = np.zeros((3, count + 1), np.int64)
        cdef int64_t[:, ::1] ends = offsets
        for line in range(count):
            ends[2, line + 1] = ends[2, line] + len(<bytes?>lines[line]) + 1
        cdef bytes joined = b" ".join(lines)
        cdef const uint8_t* text = joined
        cdef Numbers features = Numbers(), labels = Numbers(), codes = Numbers()
        with nogil:
            for line in range(count):
                self.encode_line(text + ends[2, line], ends[2, line + 1] - ends[2, line] - 1,
                                 features, labels, codes)
                ends[0, line + 1], ends[1, line + 1] = features.size, labels.size
        return (Ragged(features.as_array(), offsets[0]),
                Ragged(labels.as_array().view(np.int32), offsets[1]))

    cdef int encode_line(
        self, const uint8_t* text, Py_ssize_t length, Numbers features, Numbers labels,
        Numbers codes,
    ) except -1 nogil:
        """Add to the features and the labels. A separator, such as NUL, must follow the text."""
        cdef const uint8_t* end = text + length
        cdef Token tokens[TOKENS_AHEAD]
        cdef Token* token
        cdef int i, count
        cdef uint32_t code
        cdef uint64_t tail
        cdef uint8_t bits
        cdef Spelling spelling
        codes.size = spelling.size = 0
        while text < end:
            # Several tokens are hashed first, so that their slots are fetched at the same time.
            count = 0
            while text < end and count < TOKENS_AHEAD:
                token, code, tail, bits = tokens + count, FNV_START, 0, 0
                token.start = text
                while not IS_SEPARATOR[text[0]]:
                    code, tail, bits = mix(code, text[0]), tail << 8 | text[0], bits | text[0]
                    text += 1
                token.length, token.code, token.tail = text - token.start, code, tail
                token.is_copyable = (bits < 128) & (token.length <= WORD_ROOM - 2) & (
                    end - token.start >= WORD_ROOM)
                fe_prefetch(self.slots + ((code ^ code >> 16) & self.mask))
                count += token.length > 0
                text += 1
            for i in range(count):
                push_token(self, tokens[i], features, labels, codes, &spelling)
        push_token(self, LAST_TOKEN, features, labels, codes, &spelling)
        if spelling.size:
            push_spelled_ngrams(features, &self.hashing, self.level, &spelling)
        return push_word_ngrams(features, &self.hashing, codes.values, codes.size)


cdef inline int push_token(
    Dictionary dictionary, Token token, Numbers features, Numbers labels, Numbers codes,
    Spelling* spelling,
) except -1 nogil:
    cdef int32_t entry = dictionary.slot(token).entry
    if entry >= dictionary.word_count:
        return push(labels, <uint32_t>(entry - dictionary.word_count))
    if entry >= 0:
        push(features, 2 * <uint32_t>entry)
    elif 0 < dictionary.prefix_length <= token.length and not memcmp(
        token.start, dictionary.prefix_text, dictionary.prefix_length
    ):
        return 0
    if dictionary.spells and token.is_copyable and token.code != LAST_TOKEN.code:
        spell(spelling, token)
        if spelling.size > SPELLING_ROOM - WORD_ROOM:
            push_spelled_ngrams(features, &dictionary.hashing, dictionary.level, spelling)
    elif dictionary.hashing.max_n:
        push_character_ngrams(features, &dictionary.hashing, token.start, token.length, None)
    return push(codes, token.code)


cdef inline bint is_entry(
    const char* entry, const uint8_t* token, Py_ssize_t length
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(length):
        if <uint8_t>entry[i] != token[i] or not entry[i]:
            return False
    return not entry[length]
