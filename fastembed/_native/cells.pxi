# GloVe's loop. Its step is in cells.h.

from libc.math cimport log
from libc.stdint cimport int32_t, uint32_t

from fastembed._native.rows cimport Copies, place_of_copy
from fastembed._native.simd cimport (
    FE_CELLS, FeCell, FeFactor, FeFit, FeLevel, FeRowState, active_level,
)

import numpy as np


cdef struct Side:  # the words or the contexts
    FeFactor shared
    FeFactor trained  # the same, or else the copies
    Copies rows
    Copies states


cdef view_side(Side* side, factor, copies):
    side.shared = FeFactor(<float*>address(factor.rows), <FeRowState*>address(factor.states))
    side.trained = side.shared
    if copies:
        side.rows, side.states = view_copies(copies[0]), view_copies(copies[1])
        side.trained = FeFactor(side.rows.values, <FeRowState*>side.states.values)


cdef inline int32_t copy_with_state(const Side* side, int width, int32_t row) noexcept nogil:
    """A row and its state are always copied together, so they have the same place."""
    cdef Py_ssize_t state_width = sizeof(FeRowState) // sizeof(float)
    place_of_copy(&side.states, <float*>side.shared.states, state_width, row)
    return <int32_t>place_of_copy(&side.rows, side.shared.rows, width, row)


cdef double fit_copies(
    const FeLevel* level, FeFit fit, const Side* words, const Side* contexts, const FeCell* cells,
    int count,
) noexcept nogil:
    """Fit cells that name the copies' places, among which the diagonal no longer shows."""
    cdef FeCell placed[FE_CELLS]
    cdef int i, kept = 0
    for i in range(count):
        placed[kept] = FeCell(copy_with_state(words, fit.width, cells[i].word),
                              copy_with_state(contexts, fit.width, cells[i].context),
                              cells[i].count)
        kept += not (fit.skips_diagonal and cells[i].word == cells[i].context)
    fit.skips_diagonal = False
    return level.fit_cells(&fit, placed, kept) if kept else 0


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
    cdef list copies

    def __init__(self, weights, stop):
        self.weights, self.stop, self.copies = weights, stop, []

    def write_to(self, copies):
        self.copies = copies

    def train(self, batch, seed, number, float rate, last_rate):
        weights = self.weights
        cdef const FeLevel* level = active_level()
        cdef int count, rows, width
        rows, width = weights.words.rows.shape
        cdef Side[2] sides
        view_side(&sides[0], weights.words, self.copies[:2])
        view_side(&sides[1], weights.contexts, self.copies[2:])
        cdef bint has_copies = len(self.copies)
        cdef const Side* words
        cdef const Side* contexts
        cdef float log_x_max = log(weights.x_max)
        cdef FeFit fit = FeFit(sides[0].trained, sides[1].trained, width, 0, rate, log_x_max,
                               weights.exponent)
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
                words, contexts = &sides[spans[i, 2]], &sides[1 - spans[i, 2]]
                fit.words, fit.contexts = words.trained, contexts.trained
                while left and not (self.stop[0] or diverged):
                    count = <int>min(left, <Py_ssize_t>FE_CELLS)
                    trained += count - fit.skips_diagonal * count_diagonal(cells, count, rows)
                    if has_copies:
                        loss = fit_copies(level, fit, words, contexts, cells, count)
                    else:
                        loss = level.fit_cells(&fit, cells, count)
                    # A target is a float's logarithm, so a healthy error is under 100. NaN fails.
                    diverged = not loss < 1e6 * count
                    total += loss
                    cells, left = cells + count, left - count
        return trained, total, diverged
