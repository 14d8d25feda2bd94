# What the workers share: turning arrays into pointers, and the state for the steps of step.pxd.

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastembed._native.bags cimport Bags
from fastembed._native.loss cimport EveryOutput, NegativeSampling, fill_pool
from fastembed._native.rng cimport Alias, scramble
from fastembed._native.rows cimport (
    SPARE_COUNTERS, Copies, Rows, copy_private_row, merge_private_rows, row_address,
)
from fastembed._native.simd cimport FE_GROUP, FE_MAX_HIDDEN, FE_MAX_LANES, active_level
from fastembed._native.step cimport MOST_WAITING, Thread

import numpy as np

from fastembed._base.arrays import aligned_zeros

cdef enum:
    SMALL_SCRATCH = 1 << 18  # bytes; making an array would take longer than clearing them

cdef float ALLOWANCE = 0.1  # of rows.pxd: about the squared change that a few uses make to a row


cdef void* address(array) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)  # which refuses one that is not contiguous
    PyBuffer_Release(&view)
    return view.buf


cdef void* on_cache_line(void* start) noexcept:
    return <void*>((<size_t>start + 63) // 64 * 64)


cdef Copies view_copies(copies) except *:
    return Copies(<int32_t*>address(copies.places), <int32_t*>address(copies.rows),
                  <float*>address(copies.values), <int32_t*>address(copies.count))


cdef Py_ssize_t whole_lines(Py_ssize_t floats) noexcept:
    return (floats + FE_MAX_LANES - 1) // FE_MAX_LANES * FE_MAX_LANES


cdef int check_rows(const int32_t* rows, Py_ssize_t count, Py_ssize_t limit) except -1 nogil:
    """Every row number of a batch passes here, since programs may cut a model's arrays."""
    cdef uint32_t highest = 0
    cdef Py_ssize_t i
    for i in range(count):
        highest = max(highest, <uint32_t>rows[i])
    if count and highest >= limit:
        raise ValueError(
            f"the corpus needs row {<int32_t>highest} of a matrix that has {limit}; when you cut a "
            "model's vectors, cut key_to_index to match, and do so between training calls")
    return 0


cdef class BlockWorker:
    """One thread's state for weights that have checked their own arrays."""

    cdef Thread thread
    cdef Rows* matrices[6]
    cdef int matrix_count
    cdef list held  # everything that `thread` points into
    cdef Py_ssize_t batch_words

    def __init__(self, weights, tuning, stop):
        cdef Thread* thread = &self.thread
        self.held, self.batch_words = [weights, stop], weights.batch_words
        thread.stop = <const int*>address(stop)
        thread.block.level = active_level()
        thread.block.totals.wants_loss = weights.compute_loss
        thread.block_rows = min(tuning.block_rows, FE_MAX_HIDDEN)
        thread.queue_size = min(tuning.queued_positions, MOST_WAITING)

    def train(self, batch, uint64_t seed, uint64_t number, double first_rate, double last_rate):
        cdef int i
        self.thread.random = scramble(seed + scramble(number))
        self.thread.block.totals.loss = 0
        fill_pool(&self.thread.negative, &self.thread.random)
        trained = self.take(batch, first_rate, last_rate)
        with nogil:
            for i in range(self.matrix_count):
                merge_private_rows(self.matrices[i])
        return trained, self.thread.block.totals.loss, self.thread.diverged

    def write_to(self, copies):
        self.held.append(copies)
        by_matrix = {<size_t>address(each.shared): each for each in copies}
        for i in range(self.matrix_count):
            self.matrices[i].copies = view_copies(by_matrix[<size_t>self.matrices[i].shared])

    def tally(self):
        """Count how often each shortcut has been taken, so that a test can tell that it ran."""
        return <dict>self.thread.block.tally | {
            "merges": sum([self.matrices[i].merges for i in range(self.matrix_count)]),
            "common_writes": sum(
                [self.matrices[i].common_writes for i in range(self.matrix_count)]),
        }

    cdef take(self, batch, double first_rate, double last_rate):
        raise NotImplementedError

    cdef make_block(self, Py_ssize_t width, int queued, int steps):
        cdef Thread* thread = &self.thread
        cdef int i
        thread.block.width, thread.hidden_stride = width, whole_lines(width)
        thread.zeros = <float*>self.scratch((1 + queued + steps) * thread.hidden_stride, "f4")
        for i in range(queued):
            thread.hidden[i] = thread.zeros + (1 + i) * thread.hidden_stride
        for i in range(steps):
            thread.steps[i] = thread.zeros + (1 + queued + i) * thread.hidden_stride

    cdef view_bags(self, bags):
        self.thread.bags = Bags(&self.thread.inputs[0], <const int64_t*>address(bags.parts.offsets),
                                <const uint32_t*>address(bags.parts.values), NULL)
        if bags.crowded is not None:
            self.thread.bags.crowded = <const uint8_t*>address(bags.crowded)

    cdef view_losses(self, losses, tuning):
        cdef Thread* thread = &self.thread
        most_outputs = FE_GROUP  # the last group is copied whole
        for loss in losses:
            if loss.kind == "negative sampling":
                self.view_negative_sampling(loss, tuning)
                most_outputs += 1 + loss.negatives
            elif loss.kind == "hierarchical softmax":
                thread.hierarchical.is_on = True
                self.view(&thread.hierarchical.rows, loss.outputs, tuning, None)
                thread.hierarchical.path_offsets = <const int64_t*>address(loss.paths.offsets)
                thread.hierarchical.paths = <const int32_t*>address(loss.paths.links)
                most_outputs += loss.paths.longest
            else:
                self.view_every_output(loss, tuning)
        thread.block.outputs = <float**>self.scratch(most_outputs, np.intp)
        thread.block.signs = <float*>self.scratch(most_outputs, "f4")

    cdef view_negative_sampling(self, loss, tuning):
        cdef NegativeSampling* negative = &self.thread.negative
        cdef int i, size = 1 + loss.negatives
        self.view(&negative.rows, loss.outputs, tuning, None)
        negative.is_on, negative.negatives, negative.redraws = True, loss.negatives, loss.redraws
        negative.noise = <const Alias*>address(loss.noise.table)
        negative.sets = tuning.negative_sets
        negative.pool = <float**>self.scratch(negative.sets * size + FE_GROUP, np.intp)
        negative.signs = <float*>self.scratch(size + FE_GROUP, "f4")
        for i in range(size):
            negative.signs[i] = -1 if i else 1

    cdef view_every_output(self, loss, tuning):
        cdef EveryOutput* every = &self.thread.every
        cdef int i, count = len(loss.outputs)
        self.view(&every.rows, loss.outputs, tuning, None)
        every.is_on, every.is_softmax = True, loss.is_softmax
        every.outputs = <float**>self.scratch(count, np.intp)
        every.scores = <float*>self.scratch(count + FE_MAX_LANES, "f4")
        every.signs = <float*>self.scratch(count, "f4")
        for i in range(count):
            every.outputs[i], every.signs[i] = row_address(&every.rows, i), -1

    cdef void* scratch(self, size, dtype) except NULL:
        """Return zeros that start on a cache line."""
        cdef Py_ssize_t length = max(size, 1) * np.dtype(dtype).itemsize
        cdef bint is_small = length < SMALL_SCRATCH
        memory = bytearray(length + 64) if is_small else aligned_zeros((length,), np.uint8)
        self.held.append(memory)
        return on_cache_line(address(memory))

    cdef view(self, Rows* rows, matrix, tuning, locks):
        cdef Py_ssize_t row
        self.matrices[self.matrix_count] = rows
        self.matrix_count += 1
        rows.level = active_level()
        rows.shared = <float*>address(matrix)
        rows.count, rows.width = matrix.shape
        rows.stride = whole_lines(rows.width)
        rows.hot = min(tuning.private_rows, len(matrix)) if tuning else 0
        rows.merge_interval = tuning.merge_interval if tuning else 1
        rows.mine = <float*>self.scratch((2 * rows.hot + 1) * rows.stride, "f4")
        rows.base = rows.mine + rows.hot * rows.stride
        rows.uses = <int32_t*>self.scratch(rows.hot + SPARE_COUNTERS, "i4")
        rows.allowance = ALLOWANCE if tuning and tuning.damps_merges else 0
        rows.added = rows.base + rows.hot * rows.stride
        if locks is not None:
            rows.locks = <const float*>address(locks)
            rows.lock_stride = len(locks) > 1
        for row in range(rows.hot):
            copy_private_row(rows, row)
