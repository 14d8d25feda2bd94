"""Chooses the instruction set at run time."""

from libc.stdlib cimport getenv

import os


cdef extern from "levels.h":
    int fe_supported_levels(const FeLevel** levels)


cdef const FeLevel* levels[FE_MAX_LEVELS]
cdef int level_count = fe_supported_levels(levels)


cdef const FeLevel* active_level() except NULL:
    # Asking os.environ takes as long as encoding a short text.
    wanted = getenv("FASTEMBED_SIMD") != NULL and os.getenv("FASTEMBED_SIMD", "").strip().lower()
    if not wanted:
        return levels[0]
    names = supported_levels()
    if wanted not in names:
        raise ValueError(
            f"FASTEMBED_SIMD={wanted} is not a level that this CPU runs; "
            f"unset it or choose from {', '.join(names)}"
        )
    return levels[<int>names.index(wanted)]


def supported_levels():
    """Return the SIMD levels that this CPU runs, fastest first."""
    return [levels[i].name.decode() for i in range(level_count)]


def simd_level():
    """Return the SIMD level in use: the fastest, unless FASTEMBED_SIMD names another."""
    return active_level().name.decode()


def dots_and_squares(
    const float[:, ::1] matrix, const float[::1] query, float[::1] dots, float[::1] squares
):
    """Write each row's dot product with `query`, and with itself, in one pass."""
    cdef const FeLevel* level = active_level()
    cdef Py_ssize_t count = matrix.shape[0], width = matrix.shape[1]
    if query.shape[0] != width or dots.shape[0] != count or squares.shape[0] != count:
        raise ValueError("the arrays' shapes do not fit each other")
    if count and width:
        with nogil:
            level.dots_and_squares(
                &matrix[0, 0], count, <int>width, &query[0], &dots[0], &squares[0])
