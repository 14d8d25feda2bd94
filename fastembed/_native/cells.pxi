# GloVe's loop. Its step is in cells.h.

from libc.math cimport log
from libc.stdint cimport int32_t, uint32_t

from fastembed._native.simd cimport (
    FE_CELLS, FeCell, FeFactor, FeFit, FeLevel, FeRowState, active_level,
)

import numpy as np


cdef FeFactor view_factor(factor) except *:
    return FeFactor(<float*>address(factor.rows), <FeRowState*>address(factor.states))


cdef int count_diagonal(const FeCell* cells, int count, Py_ssize_t limit) except -1 nogil:
    """This pass also checks the cells' rows and columns."""
    cdef uint32_t highest = 0
    cdef int i, found = 0
    for i in range(count):
        highest = max(highest, max(<uint32_t>cells[i].word, <uint32_t>cells[i].context))
        found += cells[i].word == cells[i].context
    check_rows(<int32_t*>&highest, 1, limit)
    return found


cdef class CellWorker:
    cdef object weights
    cdef const int[::1] stop

    def __init__(self, weights, stop):
        self.weights, self.stop = weights, stop

    def train(self, batch, seed, number, float rate, last_rate):
        weights = self.weights
        cdef const FeLevel* level = active_level()
        cdef int count, rows, width
        rows, width = weights.words.rows.shape
        cdef FeFactor words = view_factor(weights.words), contexts = view_factor(weights.contexts)
        cdef float log_x_max = log(weights.x_max)
        cdef FeFit fit = FeFit(words, contexts, width, 0, rate, log_x_max, weights.exponent)
        pieces = list(batch.data.read())
        cdef const Py_ssize_t[:, ::1] spans = np.array(
            [(<Py_ssize_t>address(found), len(found), side) for found, side in pieces], np.intp
        ).reshape(-1, 3)
        cdef const FeCell* cells
        cdef Py_ssize_t i, left, trained = 0
        cdef double loss, total = 0
        cdef bint diverged = False
        with nogil:
            for i in range(spans.shape[0]):
                cells, left = <const FeCell*>spans[i, 0], spans[i, 1]
                fit.skips_diagonal = spans[i, 2]  # in a mirror image, the factors change places
                fit.words = contexts if spans[i, 2] else words
                fit.contexts = words if spans[i, 2] else contexts
                while left and not (self.stop[0] or diverged):
                    count = <int>min(left, <Py_ssize_t>FE_CELLS)
                    trained += count - fit.skips_diagonal * count_diagonal(cells, count, rows)
                    loss = level.fit_cells(&fit, cells, count)
                    # A target is a float's logarithm, so a healthy error is under 100. NaN fails.
                    diverged = not loss < 1e6 * count
                    total += loss
                    cells, left = cells + count, left - count
        return trained, total, diverged
