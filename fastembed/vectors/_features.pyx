"""Finding and averaging the rows of features: stored, quantised, or implied by a seed.

An index is a table of (bucket, row) slots, -1 where empty, whose length is a power of two.
"""

from libc.float cimport FLT_MIN
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from fastembed._native.rng cimport draw, scramble
from fastembed._native.rows cimport fe_prefetch, prefetch_row
from fastembed._native.simd cimport FE_CENTROIDS, FE_MAX_LANES, FE_POINTS, FeLevel, active_level

import numpy as np

from fastembed._base.arrays import returnable_zeros

cdef enum:
    AHEAD = 16  # features between a prefetch and its use
    BATCH = 32  # rows in one sum
    RUN = 1024  # features whose rows are found together
    FEW_OUTPUTS = 8
    SHORT_TEXT = 128  # features

MOST_PROJECTED = FEW_OUTPUTS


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


cdef inline float decode_row(
    float* row, int width, const Matrix* matrix, Py_ssize_t number
) noexcept nogil:
    """Write a quantised row's centroids, and return the norm that they are to be multiplied by."""
    cdef Py_ssize_t k, size, step = matrix.piece_width, at = 0
    cdef const uint8_t* code = matrix.codes + number * matrix.pieces
    cdef const float* centroids = matrix.centroids
    cdef float norm = matrix.norms[matrix.norm_codes[number]] if matrix.norm_codes else 1
    while at + 4 <= width and step == 2:  # the default, and several times as fast this way
        memcpy(row + at, centroids + at * FE_CENTROIDS + 2 * code[0], 8)
        memcpy(row + at + 2, centroids + (at + 2) * FE_CENTROIDS + 2 * code[1], 8)
        at += 4
        code += 2
    while at < width:
        size = min(step, width - at)
        for k in range(size):
            row[at + k] = centroids[at * FE_CENTROIDS + code[0] * size + k]
        at += size
        code += 1
    return norm


cdef inline int find_rows(
    FeatureRows table, const uint32_t* features, int count, uint32_t* kept, int32_t* numbers
) noexcept nogil:
    """List the features that stay and their rows, -1 where the seed implies one. Returns how many.

    Whether a bucket was pruned cannot be predicted, so the filter never branches. Loads come before
    the stores whose places depend on them, since many servers let no load overtake such a store.
    """
    cdef Py_ssize_t i, k, size = 0
    cdef uint32_t group[8]
    cdef size_t stays[8]
    cdef uint32_t mask = table.filter_mask
    cdef const uint64_t* filter = table.filter
    cdef Index index = table.index
    cdef int32_t lowest = 0
    if filter:
        for i in range(count // 8):
            for k in range(8):
                group[k] = features[8 * i + k]
                stays[k] = (filter[(group[k] >> 1 & mask) >> 6] >> (group[k] >> 1 & 63)
                            | ~group[k]) & 1
            for k in range(8):
                kept[size] = group[k]
                size += stays[k]
        features, count = features + count // 8 * 8, count % 8
    memmove(kept + size, features, count * sizeof(uint32_t))
    count += <int>size
    for i in range(count if index.slots else 0):
        fe_prefetch(home(&index, kept[i] >> 1))
    for i in range(count):
        numbers[i] = kept[i] >> 1
        if index.slots and kept[i] & 1:
            numbers[i] = slot_of(&index, kept[i] >> 1).row
            lowest = min(lowest, numbers[i])
    if table.is_seeded or lowest == 0:
        return count
    size = 0
    for i in range(count):
        if numbers[i] >= 0:
            kept[size], numbers[size] = kept[i], numbers[i]
            size += 1
    return <int>size


cdef void* address(array) except? NULL:
    return <void*><size_t>array.ctypes.data


cdef class FeatureRows:
    """Rows for words and n-grams, both contiguous float32 matrices or both `Quantized`.

    With an `index`, a bucket that it lacks takes its value from `seed`, or is dropped if that is
    None. The caller vouches that every feature is within its matrix or index.
    """

    def __init__(self, words, ngrams, index, seed):
        self.held = [words, ngrams, index]
        self.level, self.width = active_level(), words.shape[1]
        self.scratch_size = BATCH * self.width
        self.is_seeded, self.seed = seed is not None, seed or 0
        if index is not None:
            self.index = view_index(index)
        if index is not None and seed is None:
            self.filter_mask = min(max(16 * len(index), 64), 2**28) - 1
            bits = index[index[:, 0] >= 0, 0] & self.filter_mask
            self.held.append(is_stored := np.zeros(self.filter_mask // 64 + 1, np.uint64))
            np.bitwise_or.at(is_stored, bits >> 6, np.uint64(1) << (bits & 63).astype(np.uint64))
            self.filter = <uint64_t*>address(is_stored)
        cdef Matrix* view = self.matrices
        for matrix in (words, ngrams):
            if isinstance(matrix, np.ndarray):
                view.values = <float*>address(matrix)
            else:
                view.codes = <uint8_t*>address(matrix.codes)
                view.centroids = <float*>address(matrix.centroids)
                view.piece_width, view.pieces = matrix.piece_width, matrix.codes.shape[1]
                if matrix.norm_codes is not None:
                    view.norm_codes = <uint8_t*>address(matrix.norm_codes)
                    view.norms = <float*>address(matrix.norms)
            view += 1

    def means(self, features):
        """Return the mean row of each list of features, or zeros if it has none."""
        cdef const uint32_t[::1] values = features.values
        cdef const int64_t[::1] offsets = features.offsets
        means = np.empty((offsets.shape[0] - 1, self.width), np.float32)
        cdef float[:, ::1] mean = means
        cdef float[::1] scratch = np.empty(self.scratch_size, np.float32)
        cdef const uint32_t* first = &values[0] if values.shape[0] else NULL
        cdef Py_ssize_t i
        with nogil:
            for i in range(mean.shape[0]):
                self.average(&mean[i, 0], first + offsets[i], offsets[i + 1] - offsets[i],
                             &scratch[0])
        return means

    cdef void average(
        self, float* mean, const uint32_t* features, Py_ssize_t count, float* scratch
    ) noexcept nogil:
        cdef uint32_t kept[RUN]
        cdef int32_t numbers[RUN]
        cdef Py_ssize_t at = 0, total = 0
        cdef int i, size, width = self.width
        memset(mean, 0, width * sizeof(float))
        while at < count:
            size = find_rows(self, features + at, <int>min(RUN, count - at), kept, numbers)
            if self.matrices[0].codes or self.matrices[1].codes:
                add_quantized(self, mean, kept, numbers, size, scratch)
            else:
                add_plain(self, mean, kept, numbers, size, scratch)
            at, total = at + RUN, total + size
        for i in range(width):  # dividing, as gensim does, gives its vectors to the last bit
            mean[i] /= <float>max(total, 1)


cdef inline void add_quantized(
    FeatureRows table, float* total, const uint32_t* features, const int32_t* numbers, int count,
    float* scratch,
) noexcept nogil:
    cdef float* rows[1 + BATCH]
    cdef float norms[1 + BATCH]
    cdef int i, size, at = 0, width = table.width
    rows[0], norms[0] = total, 1
    for i in range(count):
        fe_prefetch(table.matrices[features[i] & 1].codes
                    + numbers[i] * table.matrices[features[i] & 1].pieces)
    while at < count:
        size = min(BATCH, count - at)
        for i in range(size):
            rows[1 + i] = scratch + i * width
            norms[1 + i] = decode_row(
                rows[1 + i], width, table.matrices + (features[at + i] & 1), numbers[at + i])
        table.level.sum_rows(total, rows, norms, 1 + size, width, 1)
        at += size


cdef inline void add_plain(
    FeatureRows table, float* total, const uint32_t* features, const int32_t* numbers, int count,
    float* scratch,
) noexcept nogil:
    """Each sum requests the rows of the next."""
    cdef float* rows[1 + RUN]
    cdef int i, size, at = 0
    cdef Py_ssize_t width = table.width
    for i in range(count):
        if numbers[i] < 0:
            rows[1 + i] = scratch + i % BATCH * width
        else:
            rows[1 + i] = table.matrices[features[i] & 1].values + numbers[i] * width
    for i in range(min(count, BATCH)):  # one line of each first, so that page walks overlap
        fe_prefetch(rows[1 + i])
    for i in range(min(count, BATCH)):
        prefetch_row(rows[1 + i], width)
    while at < count:
        size = min(BATCH, count - at)
        for i in range(at, at + size * table.is_seeded):
            if numbers[i] < 0:
                seed_row(rows[1 + i], table.width, table.seed, features[i] >> 1)
        rows[at] = total
        table.level.sum_and_fetch(total, rows + at, 1 + size, table.width, 1, rows + 1 + at + size,
                                  min(BATCH, count - at - size))
        at += size


cdef class ProjectedRows(FeatureRows):
    """Plain rows times a few `outputs`, each worked out when it is first needed.

    A score is linear in the rows, so a classifier with few labels can average these products, and
    read a few bytes for each feature. Threads that race to fill in a product write the same value.
    """

    cdef FeatureRows rows
    cdef float* products[2]  # of words and of buckets; a zero stands for one not yet worked out
    cdef float* outputs[FEW_OUTPUTS]

    def __init__(self, FeatureRows rows not None, words, buckets, float[:, ::1] outputs):
        if rows.matrices[0].codes or rows.filter or not (
            outputs.shape[0] <= FEW_OUTPUTS and outputs.shape[1] == rows.width
        ):
            raise ValueError("only plain rows can be projected, on a few outputs of their width")
        self.rows, self.level, self.width = rows, rows.level, <int>outputs.shape[0]
        self.scratch_size = rows.width
        products = returnable_zeros(4 * self.width * (words + buckets + 1))
        self.held = outputs, products
        self.products[0] = <float*>address(products)
        self.products[1] = self.products[0] + self.width * <Py_ssize_t>words
        for i in range(self.width):
            self.outputs[i] = &outputs[i, 0]

    cdef void average(
        self, float* mean, const uint32_t* features, Py_ssize_t count, float* scratch
    ) noexcept nogil:
        cdef float* products[RUN]
        cdef uint32_t missing[RUN]
        cdef double totals[FEW_OUTPUTS]
        cdef double total
        cdef Py_ssize_t i, k, size, misses, at = 0, width = self.width
        memset(totals, 0, sizeof(totals))
        while at < count:
            size, misses = min(RUN, count - at), 0
            for i in range(size):
                products[i] = self.product_of(features[at + i])
                fe_prefetch(products[i])
            # A short text waits for one fetch after another, so its rows are requested in case.
            for i in range(size if count <= SHORT_TEXT and not self.rows.index.slots else 0):
                fe_prefetch(self.rows.matrices[features[i] & 1].values
                            + <size_t>(features[i] >> 1) * self.rows.width)
            for i in range(size):
                missing[misses] = features[at + i]
                misses += is_missing(products[i], width)
            self.fill(missing, <int>misses, scratch)
            for k in range(width):
                total = 0
                for i in range(size):
                    total += products[i][k]
                totals[k] += total
            at += size
        for k in range(width):
            mean[k] = <float>(totals[k] / max(count, 1))

    cdef inline float* product_of(self, uint32_t feature) noexcept nogil:
        return self.products[feature & 1] + (feature >> 1) * <Py_ssize_t>self.width

    cdef void fill(self, uint32_t* features, int count, float* scratch) noexcept nogil:
        cdef int32_t numbers[RUN]
        cdef float* rows[RUN]
        cdef float scores[FEW_OUTPUTS + FE_MAX_LANES]
        cdef int i, k, width = self.rows.width
        find_rows(self.rows, features, count, features, numbers)
        for i in range(count):
            rows[i] = scratch
            if numbers[i] >= 0:
                rows[i] = self.rows.matrices[features[i] & 1].values + <size_t>numbers[i] * width
        # One line of each row goes first, so that the walks through the page tables overlap.
        for i in range(min(count, 2 * AHEAD)):
            fe_prefetch(rows[i])
        for i in range(min(count, AHEAD // 4)):
            prefetch_row(rows[i], width)
        for i in range(count):
            fe_prefetch(rows[min(i + 2 * AHEAD, count - 1)])
            prefetch_row(rows[min(i + AHEAD // 4, count - 1)], width)
            if numbers[i] < 0:
                seed_row(scratch, width, self.rows.seed, features[i] >> 1)
            self.level.score_rows(scores, rows[i], self.outputs, self.width, width)
            for k in range(self.width):
                self.product_of(features[i])[k] = scores[k] if scores[k] != 0 else FLT_MIN


cdef inline bint is_missing(const float* product, Py_ssize_t width) noexcept nogil:
    cdef bint has_zero = False
    cdef Py_ssize_t k
    for k in range(width):
        has_zero |= product[k] == 0
    return has_zero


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
