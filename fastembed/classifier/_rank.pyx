"""The likeliest labels for hidden vectors, with the probabilities that fastText reports."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport expf, isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastembed._native.heap cimport Heap, admits, offer, sort_best_first
from fastembed._native.simd cimport FE_MAX_LANES, FeLevel, active_level
from fastembed.text._ngrams cimport Dictionary, Numbers
from fastembed.vectors._features cimport FeatureRows

import numpy as np

from fastembed._base.arrays import Ragged

cdef float EXTRA = 1e-5  # fastText adds this to every probability, before taking its logarithm
cdef Py_ssize_t LONG_TEXT = 1024  # bytes; other threads may run while such a text is read
cdef object new_array = np.empty

DAMAGE = "the model is damaged: it holds a NaN or infinity; use another copy"


cdef inline float stepped_sigmoid(float score) noexcept nogil:
    """fastText reads it from a table with 512 steps between -8 and 8."""
    if not -8 <= score <= 8:
        return score > 0
    return <float>1 / (1 + expf(8 - <int>((score + <float>8) * 32) / <float>32))


cdef class Ranker:
    """Ranks by the output rows of a loss; for "hs", those are the inner nodes of `tree`."""

    cdef const FeLevel* level
    cdef object held
    cdef float** outputs
    cdef int count, width
    cdef bint is_softmax, is_tree
    cdef int32_t[::1] children  # by link: an inner node, or ~label

    def __init__(self, outputs, str loss, tree):
        self.level = active_level()
        self.count, self.width = outputs.shape
        addresses = outputs.ctypes.data + np.arange(self.count, dtype=np.intp) * 4 * self.width
        self.held = outputs, addresses
        self.outputs = <float**><size_t>addresses.ctypes.data
        self.is_softmax, self.is_tree = loss == "softmax", loss == "hs"
        if self.is_tree:
            children = np.empty(2 * self.count - 1, np.int32)  # the last is above the root
            children[tree.leaf_links] = ~np.arange(self.count)
            children[tree.node_links] = np.arange(self.count - 1)
            self.children = children

    def best(self, float[:, ::1] hidden, Py_ssize_t k, float threshold):
        """Return up to k labels for each hidden vector, best first, and their probabilities."""
        if hidden.shape[1] != self.width or not 1 <= k <= self.count:
            raise ValueError("the hidden vectors or k do not fit the outputs")
        cdef Py_ssize_t i, lines = hidden.shape[0]
        labels, chances = np.empty(lines * k, np.int64), np.empty(lines * k, np.float32)
        offsets = np.zeros(lines + 1, np.int64)
        cdef int64_t[::1] label = labels, ends = offsets
        cdef float[::1] chance = chances, scores = np.empty(self.count + FE_MAX_LANES, np.float32)
        cdef Heap heap
        with nogil:
            for i in range(lines):
                heap = Heap(&chance[ends[i]], &label[ends[i]], 0, k, breaks_ties=True)
                self.rank(&heap, &hidden[i, 0], threshold, &scores[0])
                ends[i + 1] = ends[i] + heap.size
        return Ragged(labels[:ends[lines]].astype(np.int32), offsets), chances[:ends[lines]]

    def probabilities(self, float[:, ::1] hidden):
        """Return every label's probability for each hidden vector, without fastText's extra."""
        if hidden.shape[1] != self.width:
            raise ValueError("the hidden vectors do not fit the outputs")
        table = np.empty((hidden.shape[0], self.count), np.float32)
        cdef float[:, ::1] chances = table
        cdef float[::1] scores = np.empty(self.count + FE_MAX_LANES, np.float32)
        cdef Py_ssize_t i
        with nogil:
            for i in range(hidden.shape[0]):
                self.level.score_rows(&scores[0], &hidden[i, 0], self.outputs, self.count,
                                      self.width)
                if self.is_tree:
                    self.spread(&chances[i, 0], self.children[2 * self.count - 2], 1, &scores[0])
                else:
                    self.squash(&chances[i, 0], &scores[0])
        return table

    cdef void spread(
        self, float* chances, int32_t node, float chance, const float* scores
    ) noexcept nogil:
        if node < 0:
            chances[~node] = chance
            return
        self.spread(chances, self.children[2 * node], chance / (1 + expf(-scores[node])), scores)
        self.spread(chances, self.children[2 * node + 1], chance / (1 + expf(scores[node])), scores)

    cdef void squash(self, float* chances, const float* scores) noexcept nogil:
        cdef Py_ssize_t j
        cdef float top = scores[0], total = 0
        for j in range(self.count):
            top = max(top, scores[j])
        for j in range(self.count):
            chances[j] = expf(scores[j] - top) if self.is_softmax else stepped_sigmoid(scores[j])
            total += chances[j]
        for j in range(self.count if self.is_softmax else 0):
            chances[j] /= total

    cdef void rank(self, Heap* heap, float* hidden, float threshold, float* scores) noexcept nogil:
        if self.is_tree:
            self.descend(heap, hidden, self.children[2 * self.count - 2], 1, threshold + EXTRA,
                         scores)
            sort_best_first(heap)
        else:
            self.scan(heap, hidden, threshold, scores)

    cdef void scan(self, Heap* heap, float* hidden, float threshold, float* scores) noexcept nogil:
        cdef Py_ssize_t j
        cdef float chance, top, total = 0
        self.level.score_rows(scores, hidden, self.outputs, self.count, self.width)
        for j in range(self.count):
            offer(heap, scores[j], j)
        sort_best_first(heap)
        top = heap.scores[0]
        for j in range(self.count if self.is_softmax else 0):
            total += expf(scores[j] - top)
        for j in range(heap.size):
            if self.is_softmax:
                chance = expf(heap.scores[j] - top) / total
            else:
                chance = stepped_sigmoid(heap.scores[j])
            if chance < threshold:
                heap.size = j
                return
            heap.scores[j] = chance + EXTRA

    cdef void descend(
        self, Heap* heap, float* hidden, int32_t node, float chance, float least, float* scores
    ) noexcept nogil:
        if chance < least or not admits(heap, chance):
            return
        if node < 0:
            offer(heap, chance, ~node)
            return
        self.level.score_rows(scores, hidden, self.outputs + node, 1, self.width)
        cdef float likelier = <float>1 / (1 + expf(-abs(scores[0])))
        cdef int32_t link = 2 * node + (scores[0] < 0)
        self.descend(heap, hidden, self.children[link], chance * (likelier + EXTRA), least, scores)
        self.descend(heap, hidden, self.children[link ^ 1], chance * (1 - likelier + EXTRA), least,
                     scores)


def best_for_text(
    Dictionary dictionary not None, FeatureRows rows not None, Ranker ranker not None,
    list names not None, bytes text not None, Py_ssize_t k, float threshold,
):
    """Return the `names` of one text's likeliest labels, and their probabilities as float64.

    Pipelines ask for a text at a time, so this makes no array but the one that it returns.
    """
    if rows.width != ranker.width or len(names) != ranker.count:
        raise ValueError("the rows or the names do not fit the outputs")
    cdef Numbers features = Numbers.__new__(Numbers), codes = Numbers.__new__(Numbers)
    cdef Numbers labels = Numbers.__new__(Numbers)
    cdef const uint8_t* letters = text
    cdef Py_ssize_t i, length = len(text), width = rows.width, count = ranker.count
    k = k if 0 < k < count else count
    cdef int64_t* ids = <int64_t*>PyMem_Malloc(
        sizeof(int64_t) * k
        + sizeof(float) * (width + rows.scratch_size + count + FE_MAX_LANES + k))
    if not ids:
        raise MemoryError
    cdef float* hidden = <float*>(ids + k)
    cdef float* scores = hidden + width + rows.scratch_size
    cdef Heap heap = Heap(scores + count + FE_MAX_LANES, ids, 0, k, breaks_ties=True)
    cdef Py_buffer view
    try:
        if length < LONG_TEXT:
            dictionary.encode_line(letters, length, features, labels, codes)
            rows.average(hidden, features.values, features.size, hidden + width)
        else:
            with nogil:
                dictionary.encode_line(letters, length, features, labels, codes)
                rows.average(hidden, features.values, features.size, hidden + width)
        for i in range(width):
            if not isfinite(hidden[i]):
                raise ValueError(DAMAGE)
        ranker.rank(&heap, hidden, threshold, scores)
        chances = new_array(heap.size)
        PyObject_GetBuffer(chances, &view, PyBUF_WRITABLE)
        for i in range(heap.size):
            (<double*>view.buf)[i] = heap.scores[i]
        PyBuffer_Release(&view)
        return tuple([names[ids[i]] for i in range(heap.size)]), chances
    finally:
        PyMem_Free(ids)
