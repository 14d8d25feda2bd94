# GloVe's loop. Its step is in cells.h.

from libc.stdint cimport int32_t, uint32_t

from fastembed._native.simd cimport FeCell, FeFactor, FeLevel, FeRowState, active_level

import numpy as np

cdef enum:
    CELL_RUN = 1024  # cells between looks at the loss


cdef FeFactor view_factor(factor) except *:
    return FeFactor(<float*>address(factor.rows), <FeRowState*>address(factor.states))


cdef int check_cells(const FeCell* cells, int count, Py_ssize_t limit) except -1 nogil:
    cdef uint32_t highest = 0
    cdef int i
    for i in range(count):
        highest = max(highest, max(<uint32_t>cells[i].word, <uint32_t>cells[i].context))
    return check_rows(<int32_t*>&highest, 1, limit)


cdef class CellWorker:
    cdef object weights
    cdef const int[::1] stop

    def __init__(self, weights, stop):
        self.weights, self.stop = weights, stop

    def train(self, batch, seed, number, float rate, last_rate):
        found = batch.data.read()
        logs = np.log(np.ascontiguousarray(found.view(np.float32)[:, 2]))
        powers = np.minimum(logs - np.float32(np.log(self.weights.x_max)), 0)
        powers *= np.float32(self.weights.exponent)
        cdef const int32_t[:, ::1] cells = found
        cdef const float[::1] targets = logs, shares = np.exp(powers, out=powers)
        cdef const FeLevel* level = active_level()
        cdef FeFactor words = view_factor(self.weights.words)
        cdef FeFactor contexts = view_factor(self.weights.contexts)
        cdef int count, rows, width
        rows, width = self.weights.words.rows.shape
        cdef Py_ssize_t at = 0
        cdef double loss, total = 0
        cdef bint diverged = False
        with nogil:
            while at < cells.shape[0] and not (self.stop[0] or diverged):
                count = <int>min(cells.shape[0] - at, CELL_RUN)
                check_cells(<const FeCell*>&cells[at, 0], count, rows)
                loss = level.fit_cells(words, contexts, <const FeCell*>&cells[at, 0], &targets[at],
                                       &shares[at], count, width, rate)
                # A target is a float's logarithm, so a healthy error is under 100. NaN fails too.
                diverged = not loss < 1e6 * count
                total += loss
                at += count
        return cells.shape[0], total, diverged
