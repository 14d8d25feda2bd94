"""Finding where the tokens of raw text begin and end, without the GIL."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, strchr, strstr

import numpy as np

cpdef enum Kind:  # of a character
    UNSEEN
    LETTER
    DIGIT
    GAP
    INVISIBLE  # dropped, without ending a word
    JOINER  # part of a word, but never its start
    UNDERSCORE
    APOSTROPHE
    POINT
    COMMA
    COLON
    TAG
    EMOJI
    HALF_FLAG
    MODIFIER  # of an emoji, such as a skin tone

cdef enum:
    ZERO_WIDTH_JOINER = 0x200D
    SHORT_TEXT = 8192  # bytes, which take less time than winning the GIL back
    LOOK_BACK = 32  # bytes, which keeps the time linear however long a word is

# French and Italian words that lose their last vowel before another word.
cdef const char* ELIDED = (b" c d j l m n s t qu jusqu lorsqu puisqu quoiqu"
                           b" all coll dall dell nell quell quest sull un ")


cdef struct Copy:
    const uint8_t* first
    const uint8_t* source  # which ends with a NUL
    uint8_t* target  # which follows a space


cdef class Boundaries:
    """Rewrites UTF-8 with spaces between its tokens. `kind_of` is asked once for each character."""

    cdef object kind_of
    cdef uint8_t[::1] kinds  # by code point
    cdef uint8_t cased[256]
    cdef uint8_t plain[256]  # what a byte becomes whatever is around it, or else 0

    def __init__(self, kind_of, bint lowers_ascii):
        self.kind_of, self.kinds = kind_of, np.zeros(0x110000, np.uint8)
        for byte in range(256):
            self.cased[byte] = bytes([byte]).lower()[0] if lowers_ascii else byte
        for byte in range(1, 128):
            if (kind := kind_of(chr(byte))) <= GAP:
                self.plain[byte] = self.cased[byte] if kind != GAP or byte == 10 else 32

    def spaced(self, bytes text):
        cdef bytes room = PyBytes_FromStringAndSize(NULL, 2 * len(text) + 2)
        cdef uint8_t* start = <uint8_t*><char*>room + 1
        cdef Copy copy = Copy(text, text, start)
        cdef const uint8_t* end = copy.source + len(text)
        (start - 1)[0] = c" "
        if len(text) < SHORT_TEXT:
            self.copy_all(&copy, end)
        else:
            with nogil:
                self.copy_all(&copy, end)
        return start[:copy.target - start]

    cdef int copy_all(self, Copy* copy, const uint8_t* end) except -1 nogil:
        cdef const uint8_t* plain = self.plain
        cdef const uint8_t* source
        cdef uint8_t* target
        while True:
            source, target = copy.source, copy.target
            while plain[source[0]]:
                target[0] = plain[source[0]]
                source, target = source + 1, target + 1
            copy.source, copy.target = source, target
            if source >= end:
                return 0
            self.step(copy)

    cdef inline int kind_at(self, const uint8_t* at) except -1 nogil:
        cdef uint32_t point = point_at(at)
        if self.kinds[point] == UNSEEN:
            with gil:
                self.kinds[point] = self.kind_of(chr(point))
        return self.kinds[point]

    cdef inline void keep(self, Copy* copy, const uint8_t* until) noexcept nogil:
        while copy.source < until:
            copy.target[0] = self.cased[copy.source[0]]
            copy.source, copy.target = copy.source + 1, copy.target + 1

    cdef int step(self, Copy* copy) except -1 nogil:
        """Take one character, or a whole token that it shows to be a URL or an emoji."""
        cdef int kind = self.kind_at(copy.source)
        cdef const uint8_t* following = after(copy.source)
        if kind <= DIGIT:
            self.keep(copy, following)
            return 0
        cdef const uint8_t* word = copy.target
        while before(word) > c" " and copy.target - word < LOOK_BACK:
            word -= 1
        cdef Py_ssize_t length = copy.target - word
        cdef bint is_tag = length and (word[0] == c"#" or word[0] == c"@"), stays = False
        cdef bint follows_digit = c"0" <= before(copy.target) <= c"9"
        cdef uint8_t instead = c" "
        if kind == JOINER:
            stays = length
        elif kind == UNDERSCORE:
            while following[0] == c"_":
                following += 1
            stays = is_tag or length and self.kind_at(following) <= DIGIT
        elif kind == APOSTROPHE:
            if length and self.kind_at(following) == LETTER:
                instead = c" " if is_elided(word, length, following[0]) else c"'"
        elif kind == POINT and is_www(word, length) and self.kind_at(following) <= DIGIT:
            following, stays = self.url_end(following), True
        elif kind == POINT:
            stays = follows_digit and self.kind_at(following) == DIGIT
        elif kind == COMMA:  # between thousands, and not between the numbers of a list
            stays = follows_digit and count_digits(following) == 3
        elif kind == COLON and length and following[0] == c"/" and following[1] == c"/":
            following, stays = self.url_end(following), True
        elif kind == TAG and (is_tag or not length):  # "&#39;" is HTML
            stays = following[0] == c"_" or self.kind_at(following) <= DIGIT
            stays &= copy.source == copy.first or before(copy.source) != c"&"
            put(copy, c" ")
        elif kind == EMOJI or kind == HALF_FLAG:
            put(copy, c" ")
            self.keep(copy, following := self.emoji_end(following, kind))
        if stays:
            self.keep(copy, following)
        elif kind != INVISIBLE and kind != MODIFIER:
            put(copy, instead)
        copy.source = following
        return 0

    cdef const uint8_t* url_end(self, const uint8_t* at) except NULL nogil:
        """A URL runs to a space or a quote, without the punctuation of its sentence."""
        cdef const uint8_t* end = at
        cdef int brackets = 0
        while at[0] > c" " and not strchr('"<>', at[0]):
            brackets += (at[0] == c"(" or at[0] == c"[") - (at[0] == c")" or at[0] == c"]")
            if brackets < 0 or at[0] >= 0x80 and self.kind_at(at) > DIGIT:
                break
            end = end if strchr(".,;:!?'*", at[0]) else after(at)
            at = after(at)
        return end

    cdef const uint8_t* emoji_end(self, const uint8_t* at, int kind) except NULL nogil:
        if kind == HALF_FLAG:
            return after(at) if self.kind_at(at) == HALF_FLAG else at
        while True:
            if point_at(at) == ZERO_WIDTH_JOINER and self.kind_at(after(at)) == EMOJI:
                at = after(at)
            elif self.kind_at(at) != MODIFIER:
                return at
            at = after(at)


cdef inline void put(Copy* copy, uint8_t byte) noexcept nogil:
    copy.target[0] = byte
    copy.target += 1


cdef inline uint8_t before(const uint8_t* at) noexcept nogil:
    return (at - 1)[0]


cdef inline const uint8_t* after(const uint8_t* at) noexcept nogil:
    return at + (1 if at[0] < 0x80 else 2 if at[0] < 0xE0 else 3 if at[0] < 0xF0 else 4)


cdef inline uint32_t point_at(const uint8_t* at) noexcept nogil:
    cdef Py_ssize_t i, length = after(at) - at
    cdef uint32_t point = at[0] & (0x7F >> length if length > 1 else 0x7F)
    for i in range(1, length):
        point = point << 6 | (at[i] & 0x3F)
    return point


cdef inline int count_digits(const uint8_t* at) noexcept nogil:
    cdef int count = 0
    while count < 4 and c"0" <= at[count] <= c"9":
        count += 1
    return count


cdef inline bint is_www(const uint8_t* word, Py_ssize_t length) noexcept nogil:
    return length == 3 and not (memcmp(word, b"www", 3) and memcmp(word, b"WWW", 3))


cdef bint is_elided(const uint8_t* word, Py_ssize_t length, uint8_t following) noexcept nogil:
    """Whether an apostrophe parts two words, as in "l'eau", and unlike in "won't"."""
    cdef char spaced[LOOK_BACK + 3]
    cdef Py_ssize_t i
    if following < 0x80 and not strchr("aeiouyh", following | 0x20):
        return False
    for i in range(length):
        spaced[i + 1] = word[i] | 0x20
    spaced[0], spaced[length + 1], spaced[length + 2] = c" ", c" ", 0
    return strstr(ELIDED, spaced) != NULL
