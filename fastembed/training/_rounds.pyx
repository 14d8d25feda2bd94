"""The loops that merge workers' copies of rows. The rule is explained in merging.py."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy

from fastembed._native.rows cimport prefetch_row
from fastembed._native.simd cimport FE_MAX_LANES, FeLevel, active_level

import numpy as np

cdef enum:
    PARTS = 3  # of a change: along the first axis, along the other axes, and across them all
    AXES = 8
    POWER_STEPS = 8
    AHEAD = 4  # rows between a prefetch and their merge

MOST_AXES = AXES


cdef struct Frame:
    const FeLevel* level
    float* axes[AXES]
    int count
    int width
    float along[AXES + FE_MAX_LANES]  # the coordinates of the change that was last measured


cdef Frame frame_of(float[:, ::1] axes) except *:
    cdef Frame frame
    cdef int i
    frame.level, frame.count, frame.width = active_level(), min(axes.shape[0], AXES), axes.shape[1]
    for i in range(frame.count):
        frame.axes[i] = &axes[i, 0]
    return frame


cdef inline float square(const FeLevel* level, float* row, int width) noexcept nogil:
    cdef float dot, found
    level.dots_and_squares(row, 1, width, row, &dot, &found)
    return found


cdef inline void add_squares(Frame* frame, float* change, float* squares) noexcept nogil:
    """Add the squared length of each part of a change."""
    cdef float across = square(frame.level, change, frame.width)
    cdef int i
    frame.level.score_rows(frame.along, change, frame.axes, frame.count, frame.width)
    for i in range(frame.count):
        squares[i > 0] += frame.along[i] * frame.along[i]
        across -= frame.along[i] * frame.along[i]
    squares[2] += max(across, 0)


cdef inline void subtract(
    const FeLevel* level, float* difference, float* row, float* other, int width
) noexcept nogil:
    cdef float* pair[2]
    cdef float signs[2]
    pair[0], pair[1], signs[0], signs[1] = row, other, 1, -1
    level.sum_rows(difference, pair, signs, 2, width, 1)


cdef inline void normalize(const FeLevel* level, float* row, int width, float least) noexcept nogil:
    """A row whose squared length is at most `least` becomes zero."""
    cdef float found = square(level, row, width)
    level.sum_rows(row, &row, NULL, 1, width, <float>(1 / sqrt(found)) if found > least else 0)


def steepest_axes(float[:, ::1] sample, int count):
    """Return the orthonormal directions that these changes lie along most, by power iteration.

    Any beyond the sample's rank are zero. The sample is scaled to unit rows. LAPACK would not
    promise the same bytes on every machine.
    """
    cdef int i, j, size = <int>sample.shape[0]
    axes = np.zeros((count if size else 0, sample.shape[1]), np.float32)
    cdef Frame frame = frame_of(axes)
    cdef const FeLevel* level = frame.level
    cdef float[::1] dots = np.empty(size + FE_MAX_LANES, np.float32)
    cdef size_t[::1] addresses = np.empty(size + 1, np.uintp)
    cdef float** rows = <float**>&addresses[0]
    cdef float* axis
    cdef float before
    with nogil:
        for i in range(size):
            rows[i] = &sample[i, 0]
            normalize(level, rows[i], frame.width, 1e-30)
        for i in range(frame.count):
            axis = frame.axes[i]
            for j in range(frame.width):  # any start will do that owes nothing to the sample
                axis[j] = (j * j + 7 * i * j + i) % 17 - 8.5
            for _ in range(POWER_STEPS):
                level.score_rows(&dots[0], axis, rows, size, frame.width)
                level.sum_rows(axis, rows, &dots[0], size, frame.width, 1)
                before = square(level, axis, frame.width)
                for _ in range(2):  # the second pass removes the first one's rounding errors
                    level.score_rows(frame.along, axis, frame.axes, i, frame.width)
                    for j in range(i):
                        level.add_to_rows(&axis, 1, frame.axes[j], frame.width, -frame.along[j])
                normalize(level, axis, frame.width, max(1e-10 * before, 1e-30))
    return axes


def mean_squares(float[:, ::1] changes, float[:, ::1] axes):
    """Return the mean squared length of each part of these changes."""
    cdef Frame frame = frame_of(axes)
    cdef Py_ssize_t i
    cdef float[::1] squares = np.zeros(PARTS, np.float32)
    for i in range(changes.shape[0]):
        add_squares(&frame, &changes[i, 0], &squares[0])
    return np.asarray(squares) / max(changes.shape[0], 1)


cdef struct Rule:
    Frame frame
    float allowance[PARTS]
    float step


cdef inline void merge_row(Rule* rule, float* row, float** changes, int count) noexcept nogil:
    """Add the damped sum of the changes, after which there is room for that sum."""
    cdef Frame* frame = &rule.frame
    cdef float* total = changes[count]
    cdef float together[PARTS]
    cdef float apart[PARTS]
    cdef float scales[PARTS]
    cdef float along[AXES]
    cdef float bound
    cdef bint is_small = True
    cdef int i
    for i in range(PARTS):
        together[i], apart[i] = 0, 0
    frame.level.sum_rows(total, changes, NULL, count, frame.width, 1)
    add_squares(frame, total, together)
    memcpy(along, frame.along, sizeof(along))
    for i in range(PARTS):
        is_small &= rule.step * together[i] <= rule.allowance[i]
    for i in range(0 if is_small else count):
        add_squares(frame, changes[i], apart)
    for i in range(PARTS):
        bound = apart[i] + rule.allowance[i]
        scales[i] = bound / together[i] if bound < rule.step * together[i] else rule.step
    frame.level.add_to_rows(&row, 1, total, frame.width, scales[2])
    for i in range(frame.count):
        if scales[i > 0] != scales[2]:
            frame.level.add_to_rows(&row, 1, frame.axes[i], frame.width,
                                    along[i] * (scales[i > 0] - scales[2]))


def merge_rows(float[:, ::1] shared, list copies, rule, Py_ssize_t start, Py_ssize_t stop):
    """Merge the copies of these rows into `shared`."""
    cdef Rule ours = Rule(frame_of(rule.axes), rule.allowance, rule.step)
    cdef int i, count, workers = len(copies), width = <int>shared.shape[1]
    cdef const float[:, ::1] values
    cdef float[:, ::1] scratch = np.empty((workers + 1, width), np.float32)
    cdef int32_t[::1] its_places
    cdef size_t[:, ::1] addresses = np.empty((4, workers + 1), np.uintp)
    cdef int32_t** places = <int32_t**>&addresses[0, 0]
    cdef float** starts = <float**>&addresses[1, 0]
    cdef float** found = <float**>&addresses[2, 0]
    cdef float** changes = <float**>&addresses[3, 0]
    cdef Py_ssize_t row, later
    cdef float* target
    for i in range(workers if start < stop else 0):
        its_places, values = copies[i].places, copies[i].values
        places[i], starts[i] = &its_places[0], <float*>&values[0, 0] if values.shape[0] else NULL
    for i in range(workers + 1):
        changes[i] = &scratch[i, 0]
    with nogil:
        for row in range(start, stop):
            count, later = 0, min(row + AHEAD, stop - 1)
            for i in range(workers):
                if places[i][later]:
                    prefetch_row(starts[i] + <Py_ssize_t>(places[i][later] - 1) * width, width)
                if places[i][row]:
                    found[count] = starts[i] + <Py_ssize_t>(places[i][row] - 1) * width
                    count += 1
            target = &shared[row, 0]
            for i in range(count):
                subtract(ours.frame.level, changes[i], found[i], target, width)
            if count == 1:  # nothing can agree, so nothing is damped
                ours.frame.level.add_to_rows(&target, 1, changes[0], width, ours.step)
            elif count:
                merge_row(&ours, target, changes, count)


def changed_rows(const float[:, :] matrix, const float[:, :] base):
    """Return the numbers of the rows that differ, and their values. Each row must be contiguous."""
    rows = np.empty(matrix.shape[0], np.int32)
    values = np.empty((matrix.shape[0], matrix.shape[1]), np.float32)
    cdef int32_t[::1] numbers = rows
    cdef float[:, ::1] kept = values
    cdef Py_ssize_t row, count = 0, size = matrix.shape[1] * sizeof(float)
    with nogil:
        for row in range(matrix.shape[0]):
            if memcmp(&matrix[row, 0], &base[row, 0], size):
                numbers[count] = <int32_t>row
                memcpy(&kept[count, 0], &matrix[row, 0], size)
                count += 1
    return rows[:count], values[:count]


def rebase(
    float[:, :] matrix, float[:, :] base, const int32_t[::1] rows, const float[:, ::1] values
):
    """Give these rows of `base` new values, and move those of `matrix` by as much."""
    cdef const FeLevel* level = active_level()
    cdef int width = <int>matrix.shape[1]
    cdef Py_ssize_t i
    cdef float* row
    with nogil:
        for i in range(rows.shape[0]):
            row = &matrix[rows[i], 0]
            level.add_to_rows(&row, 1, &base[rows[i], 0], width, -1)  # an equal row leaves 0
            level.add_to_rows(&row, 1, &values[i, 0], width, 1)
            memcpy(&base[rows[i], 0], &values[i, 0], width * sizeof(float))
