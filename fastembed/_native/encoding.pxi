# Encoding texts as the queries of choices.pxi are made: the sum of their rows, at unit length.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport strcmp

from fastembed._native.repeats cimport merge_repeats, slots_for
from fastembed._native.simd cimport FeLevel, active_level

import numpy as np

cdef object empty = np.empty, FLOAT = np.dtype(np.float32)


cdef class TextSums:
    """Room for a text of up to `longest` words. A row outside the matrix is skipped.

    It reads the matrix's buffer itself, since a memoryview takes as long as encoding a short text.
    """

    cdef const FeLevel* level
    cdef Py_buffer matrix
    cdef float** summed
    cdef float* weights
    cdef int32_t* rows
    cdef Py_ssize_t longest, count
    cdef int width
    cdef bint is_sublinear

    def __cinit__(self, matrix, Py_ssize_t longest, bint is_sublinear):
        PyObject_GetBuffer(matrix, &self.matrix, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
        if self.matrix.ndim != 2 or strcmp(self.matrix.format, "f"):
            raise ValueError("the vectors must be a matrix of float32; convert them with astype")
        self.level, self.width = active_level(), <int>self.matrix.shape[1]
        self.longest, self.is_sublinear = longest, is_sublinear
        self.summed = <float**>malloc(longest * (sizeof(float*) + 8) + 4 * slots_for(longest))
        if not self.summed:
            raise MemoryError(f"cannot hold a text of {longest:,} words")
        self.weights = <float*>(self.summed + longest)
        self.rows = <int32_t*>(self.weights + longest)

    def __dealloc__(self):
        free(self.summed)
        PyBuffer_Release(&self.matrix)

    cdef inline void add(self, int32_t row) noexcept nogil:
        self.rows[self.count] = row
        self.count += 0 <= row < self.matrix.shape[0]

    cdef void finish(self, float* vector) noexcept nogil:
        cdef Py_ssize_t i, count = merge_repeats(
            self.rows, self.weights, self.count, self.is_sublinear, self.rows + self.longest)
        for i in range(count):
            self.summed[i] = <float*>self.matrix.buf + <Py_ssize_t>self.rows[i] * self.width
        self.level.sum_rows(vector, self.summed, self.weights, <int>count, self.width, 1)
        scale_to_unit(self.level, vector, self.width)
        self.count = 0


def encode_words(matrix, list words, dict index, missing, bint is_sublinear):
    """Return one text's vector. `missing`, unless it is None, finds the rows that `index` lacks."""
    cdef TextSums sums = TextSums.__new__(TextSums, matrix, len(words), is_sublinear)
    for word in words[:sums.longest]:
        if (row := index.get(word)) is not None:
            sums.add(row)
        elif missing is not None:
            sums.add(missing(word))
    sums.finish(<float*>address(vector := empty(sums.width, FLOAT)))
    return vector


def encode_bags(
    matrix, const int32_t[::1] rows, const int64_t[::1] offsets, bint is_sublinear,
    float[:, ::1] vectors,
):
    """Write the vector of each list of rows, without the GIL."""
    cdef Py_ssize_t text, i, longest = 0
    for text in range(offsets.shape[0] - 1):
        if not 0 <= offsets[text] <= offsets[text + 1] <= rows.shape[0]:
            raise ValueError("the offsets do not fit the rows")
        longest = max(longest, offsets[text + 1] - offsets[text])
    cdef TextSums sums = TextSums(matrix, longest, is_sublinear)
    if vectors.shape[1] != sums.width or offsets.shape[0] != vectors.shape[0] + 1:
        raise ValueError("the arrays' shapes do not fit each other")
    with nogil:
        for text in range(vectors.shape[0]):
            for i in range(offsets[text], offsets[text + 1]):
                sums.add(rows[i])
            sums.finish(&vectors[text, 0])
