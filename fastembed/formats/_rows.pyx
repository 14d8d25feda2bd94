"""Parsing and printing the rows of word2vec files, and the entries of fastText's."""

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, floor, log10
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcpy, strlen

import numpy as np

cdef enum:
    EXACT_POWERS = 23  # 10**0 to 10**22 are exact as doubles
    NUMBER_ROOM = 32

cdef double[EXACT_POWERS] POWERS = [float(10**n) for n in range(EXACT_POWERS)]


cdef inline bint is_digit(char c) noexcept:
    return b"0" <= c <= b"9"


cdef inline bint is_gap(char c) noexcept:
    return c == b" " or c == b"\t"


cdef int parse_number(const char* start, const char* end, double* value) except -1:
    """Read a decimal number that fills the range; return whether there is one."""
    cdef const char* at = start + (start[0] == b"-" or start[0] == b"+")
    cdef uint64_t digits = 0
    cdef Py_ssize_t count = 0, exponent = 0, stated = 0
    cdef bint has_point = False, is_small
    while at < end and (is_digit(at[0]) or at[0] == b"." and not has_point):
        if at[0] == b".":
            has_point = True
        else:
            digits = 10 * digits + (at[0] - 48)
            count += 1
            exponent -= has_point
        at += 1
    if count == 0:
        return False
    if at + 1 < end and (at[0] == b"e" or at[0] == b"E"):
        is_small = at[1] == b"-"
        at += 1 + (is_small or at[1] == b"+")
        if at == end:
            return False
        while at < end and is_digit(at[0]):
            stated = min(10 * stated + (at[0] - 48), 1000000)
            at += 1
        exponent += -stated if is_small else stated
    if at < end:
        return False
    if count > 19 or digits >> 53 or not -EXACT_POWERS < exponent < EXACT_POWERS:
        value[0] = PyOS_string_to_double(start[:end - start], NULL, NULL)
        return True
    # Both operands are exact, so the result is correctly rounded.
    value[0] = digits / POWERS[-exponent] if exponent < 0 else digits * POWERS[exponent]
    if start[0] == b"-":
        value[0] = -value[0]
    return True


def is_number(bytes field):
    cdef const char* start = field
    cdef double value
    return bool(field and parse_number(start, start + len(field), &value))


cdef const char* parse_row(
    const char* start, const char* end, double* values, Py_ssize_t width
) except? NULL:
    """Read `width` numbers from the right; return the key's end, or NULL if the row is bad.

    The key is all that comes before one space or tab, so it may be empty or end in more of them.
    """
    cdef const char* field = end
    while width:
        while field > start and is_gap((field - 1)[0]):
            field -= 1
        end = field
        while field > start and not is_gap((field - 1)[0]):
            field -= 1
        width -= 1
        if field == start or not parse_number(field, end, values + width):
            return NULL
    return field - 1


def parse_text(bytes text, Py_ssize_t width, Py_ssize_t most):
    """Parse up to `most` rows of lines, stopping before a malformed one.

    Returns the keys' bytes, their float64 rows, and the number of bytes used.
    """
    cdef const char* first = text
    cdef const char* at = first
    cdef const char* last = first + len(text)
    cdef const char* start
    cdef const char* end
    cdef const char* line_end
    cdef list keys = []
    rows = np.empty((len(text) // (2 * width) + 1, width))
    cdef double[:, ::1] values = rows
    while at < last and len(keys) < most:
        line_end = <const char*>memchr(at, 10, last - at)
        start, end = at, line_end if line_end else last
        while end > start and (is_gap((end - 1)[0]) or (end - 1)[0] == b"\r"):
            end -= 1
        if start < end:
            end = parse_row(start, end, &values[len(keys), 0], width)
            if not end:
                break
            keys.append(start[:end - start])
        at = line_end + 1 if line_end else last
    return keys, rows[:len(keys)], at - first


def parse_binary(bytes data, Py_ssize_t width, Py_ssize_t most):
    """Parse up to `most` whole rows; return the keys' bytes, their rows, and the bytes used."""
    cdef const char* first = data
    cdef const char* at = first
    cdef const char* last = first + len(data)
    cdef const char* space
    cdef Py_ssize_t size = 4 * width
    cdef list keys = []
    rows = np.empty((len(data) // size + 1, size), np.uint8)
    cdef uint8_t[:, ::1] values = rows
    while len(keys) < most:
        space = <const char*>memchr(at, 32, last - at)
        if not space or last - space <= size:
            break
        while at[0] == b"\n":
            at += 1
        memcpy(&values[len(keys), 0], space + 1, size)
        keys.append(at[:space - at])
        at = space + 1 + size
    return keys, rows[:len(keys)].view("<f4"), at - first


def parse_entries(bytes data, Py_ssize_t most):
    """Parse up to `most` whole entries of a fastText dictionary: a word, a NUL and nine bytes.

    Returns the words, all those nine bytes, and the number of bytes used.
    """
    cdef const char* first = data
    cdef const char* at = first
    cdef const char* last = first + len(data)
    cdef const char* end
    cdef list words = [], details = []
    while len(words) < most:
        end = <const char*>memchr(at, 0, last - at)
        if not end or last - end < 10:
            break
        words.append(at[:end - at])
        details.append(end[1:10])
        at = end + 10
    return words, b"".join(details), at - first


cdef char* print_decimal(char* out, uint64_t digits, int places) noexcept:
    cdef char backward[NUMBER_ROOM]
    cdef int count = 0
    while places > 1 and digits % 10 == 0:
        digits //= 10
        places -= 1
    while digits or count <= places:
        backward[count] = 48 + digits % 10
        digits //= 10
        count += 1
    while count:
        if count == places:
            out[0] = b"."
            out += 1
        count -= 1
        out[0] = backward[count]
        out += 1
    return out


cdef char* print_number(char* out, double value, bint is_single) except NULL:
    """Write a short form that reads back as the same float32 or float64."""
    cdef double size = fabs(value)
    cdef uint64_t digits
    cdef int places, fewest
    if is_single and 1e-9 < size < 1e5:
        fewest = 5 - <int>floor(log10(size))
        for places in range(fewest, fewest + 4):
            digits = <uint64_t>(size * POWERS[places] + 0.5)
            if <float>(digits / POWERS[places]) == <float>size:
                out[0] = b"-"
                return print_decimal(out + (value < 0), digits, places)
    cdef char* text = PyOS_double_to_string(
        value, b"g" if is_single else b"r", 9 if is_single else 0, 0, NULL)
    cdef size_t length = strlen(text)
    memcpy(out, text, length)
    PyMem_Free(text)
    return out + length


def print_text(list keys, const double[:, ::1] rows, bint is_single, char gap):
    """Return a line for each key, given as bytes, with `gap` and then its row."""
    cdef Py_ssize_t row, column
    cdef bytes key
    buffer = bytearray(sum(map(len, keys)) + len(keys) * (rows.shape[1] * NUMBER_ROOM + 1))
    cdef char* first = buffer
    cdef char* out = first
    for row in range(min(len(keys), rows.shape[0])):
        key = keys[row]
        memcpy(out, <const char*>key, len(key))
        out += len(key)
        for column in range(rows.shape[1]):
            out[0] = 32 if column else gap
            out = print_number(out + 1, rows[row, column], is_single)
        out[0] = b"\n"
        out += 1
    return first[:out - first]


def print_binary(list keys, rows):
    """Return each key, given as bytes, followed by a space and its row as float32."""
    cdef bytes data = rows.astype("<f4", copy=False).tobytes()
    cdef Py_ssize_t row, size = 4 * rows.shape[1]
    return b"".join([keys[row] + b" " + data[row * size:(row + 1) * size]
                     for row in range(len(keys))])
