"""Finding and averaging the rows of features: stored, quantised, or implied by a seed.

An index is a table of (bucket, row) slots, -1 where empty, whose length is a power of two.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastembed._native.rng cimport draw, scramble
from fastembed._native.rows cimport fe_prefetch, prefetch_row
from fastembed._native.simd cimport FE_CENTROIDS, FE_POINTS, FeLevel, active_level

import numpy as np

cdef enum:
    AHEAD = 16  # features between the prefetch of a slot and its use


cdef inline Slot* home(const Index* index, int32_t bucket) noexcept nogil:
    return index.slots + ((<uint64_t>bucket * 0x9E3779B97F4A7C15ULL >> 32) & index.mask)


cdef inline Slot* slot_of(const Index* index, int32_t bucket) noexcept nogil:
    cdef Slot* slot = home(index, bucket)
    while slot.bucket != bucket and slot.bucket >= 0:
        slot = index.slots if slot == index.slots + index.mask else slot + 1
    return slot


cdef Index view_index(int32_t[:, ::1] table):
    return Index(<Slot*>&table[0, 0], table.shape[0] - 1)


def look_up(table, const int32_t[::1] buckets, int32_t next_row=-1):
    """Return each bucket's row, or -1, and the buckets that were added.

    Given `next_row`, missing buckets get rows from there on. The table must have room for them.
    """
    cdef Index index = view_index(table)
    cdef Py_ssize_t i, count = buckets.shape[0], new_count = 0
    rows, added = np.empty((2, count), np.int32)
    cdef int32_t[::1] row = rows, new = added
    cdef Slot* slot
    with nogil:
        for i in range(count):
            fe_prefetch(home(&index, buckets[min(i + AHEAD, count - 1)]))
            slot = slot_of(&index, buckets[i])
            if slot.bucket < 0 and next_row >= 0:
                slot[0] = Slot(buckets[i], <int32_t>(next_row + new_count))
                new[new_count] = buckets[i]
                new_count += 1
            row[i] = slot.row
    return rows, added[:new_count]


cdef inline void seed_row(float* row, int width, uint64_t seed, int32_t bucket) noexcept nogil:
    """Uniform on +-1/width. Saved files depend on these very values."""
    cdef uint64_t bits, state = scramble(seed + scramble(<uint64_t>bucket))
    cdef float scale = <float>1 / (32768 * <float>width)
    cdef int k, at = 0
    while at + 4 <= width:
        bits = draw(&state)
        for k in range(4):
            row[at + k] = <int16_t>(bits >> 16 * k) * scale
        at += 4
    bits = draw(&state)
    for k in range(width - at):
        row[at + k] = <int16_t>(bits >> 16 * k) * scale


def seed_rows(float[:, ::1] rows, uint64_t seed, const int32_t[::1] buckets):
    """Write the values that the buckets have before any training."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(min(rows.shape[0], buckets.shape[0])):
            seed_row(&rows[i, 0], <int>rows.shape[1], seed, buckets[i])


cdef inline void decode_row(
    float* row, int width, const Matrix* matrix, Py_ssize_t number
) noexcept nogil:
    cdef Py_ssize_t k, size, step = matrix.piece_width, at = 0
    cdef const uint8_t* code = matrix.codes + number * ((width + step - 1) // step)
    cdef float norm = matrix.norms[matrix.norm_codes[number]] if matrix.norm_codes else 1
    cdef const float* centroid
    while at + 2 <= width and step == 2:  # the default, and twice as fast this way
        centroid = matrix.centroids + at * FE_CENTROIDS + 2 * code[0]
        row[at], row[at + 1] = norm * centroid[0], norm * centroid[1]
        at += 2
        code += 1
    while at < width:
        size = min(step, width - at)
        centroid = matrix.centroids + at * FE_CENTROIDS + code[0] * size
        for k in range(size):
            row[at + k] = norm * centroid[k]
        at += size
        code += 1


cdef void* address(array) except? NULL:
    return <void*><size_t>array.ctypes.data


cdef class FeatureRows:
    """Rows for words and n-grams, each a contiguous float32 matrix or `Quantized`.

    With an `index`, a bucket that it lacks takes its value from `seed`, or is dropped if that is
    None. The caller vouches that every feature is within its matrix or index.
    """

    def __init__(self, words, ngrams, index, seed):
        self.held = words, ngrams, index
        self.level, self.width = active_level(), words.shape[1]
        self.is_seeded, self.seed = seed is not None, seed or 0
        if index is not None:
            self.index = view_index(index)
        cdef Matrix* view = self.matrices
        for matrix in (words, ngrams):
            if isinstance(matrix, np.ndarray):
                view.values = <float*>address(matrix)
            else:
                view.codes = <uint8_t*>address(matrix.codes)
                view.centroids = <float*>address(matrix.centroids)
                view.piece_width = matrix.piece_width
                if matrix.norm_codes is not None:
                    view.norm_codes = <uint8_t*>address(matrix.norm_codes)
                    view.norms = <float*>address(matrix.norms)
            view += 1

    def means(self, features):
        """Return the mean row of each list of features, or zeros if it has none."""
        cdef const uint32_t[::1] values = features.values
        cdef const int64_t[::1] offsets = features.offsets
        means = np.empty((offsets.shape[0] - 1, self.width), np.float32)
        cdef float[:, ::1] mean = means, scratch = np.empty((BATCH, self.width), np.float32)
        cdef const uint32_t* first = &values[0] if values.shape[0] else NULL
        cdef Py_ssize_t i
        with nogil:
            for i in range(mean.shape[0]):
                self.average(&mean[i, 0], first + offsets[i], offsets[i + 1] - offsets[i],
                             &scratch[0, 0])
        return means

    cdef void average(
        self, float* mean, const uint32_t* features, Py_ssize_t count, float* scratch
    ) noexcept nogil:
        cdef float* rows[BATCH]
        cdef const Matrix* matrix
        cdef Py_ssize_t i, row, total = 0
        cdef int held = 0, width = self.width
        for i in range(count):
            matrix, row = self.matrices + (features[i] & 1), features[i] >> 1
            if self.index.slots and features[i] & 1:
                fe_prefetch(home(&self.index, features[min(i + AHEAD, count - 1)] >> 1))
                row = slot_of(&self.index, features[i] >> 1).row
            rows[held] = scratch + held * width
            if row < 0 and not self.is_seeded:
                continue
            if row < 0:
                seed_row(rows[held], width, self.seed, features[i] >> 1)
            elif matrix.values:
                rows[held] = matrix.values + row * width
                prefetch_row(rows[held], width)
            else:
                decode_row(rows[held], width, matrix, row)
            total += 1
            held += 1
            if held == BATCH:
                self.level.sum_rows(mean, rows, NULL, held, width, 1)
                rows[0], held = mean, 1
        self.level.sum_rows(mean, rows, NULL, held, width, 1)
        for i in range(width):  # dividing, as gensim does, gives its vectors to the last bit
            mean[i] /= <float>max(total, 1)


def nearest_centroids(const float[:, :] points, const float[:, ::1] centroids):
    """Return the number of the nearest of 256 centroids for each point."""
    cdef const FeLevel* level = active_level()
    cdef Py_ssize_t start = 0, p, k, count = points.shape[0], width = points.shape[1]
    if centroids.shape[0] != FE_CENTROIDS or centroids.shape[1] != width or not width:
        raise ValueError("the centroids do not fit the points")
    codes = np.empty(count + FE_POINTS, np.uint8)
    cdef uint8_t[::1] code = codes
    cdef float[:, ::1] block = np.zeros((width, FE_POINTS), np.float32)
    with nogil:
        while start < count:
            for p in range(min(FE_POINTS, count - start)):
                for k in range(width):
                    block[k, p] = points[start + p, k]
            level.nearest_centroids(&code[start], &block[0, 0], &centroids[0, 0], <int>width)
            start += FE_POINTS
    return codes[:count]
