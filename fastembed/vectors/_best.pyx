"""Many queries' highest cosines, from products that never leave the cache."""

from libc.stdint cimport int64_t

from fastembed._native.heap cimport Heap, offer
from fastembed._native.simd cimport FE_PANEL, FeLevel, active_level

cdef enum:
    BLOCK = 48  # rows that meet every panel of queries in turn; a multiple of the routine's six

PANEL = FE_PANEL


def keep_best(
    const float[:, ::1] matrix, const float[::1] scales, int64_t first_row,
    const float[:, :, ::1] panels, float[:, ::1] heaps, int64_t[:, ::1] rows,
):
    """Offer each scaled row's product with query q to heaps[q], whose first value is its least.

    Query q is ``panels[q // PANEL, :, q % PANEL]``.
    """
    cdef const FeLevel* level = active_level()
    cdef float scores[BLOCK][FE_PANEL]
    cdef float tops[FE_PANEL]
    cdef Py_ssize_t block, start, count, panel, lane, query, at, size = heaps.shape[1]
    cdef Heap heap
    with nogil:
        for block in range((matrix.shape[0] + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            count = min(matrix.shape[0] - start, <Py_ssize_t>BLOCK)
            for panel in range(panels.shape[0]):
                level.score_panel(scores[0], tops, &matrix[start, 0], &scales[start], <int>count,
                                  <int>matrix.shape[1], &panels[panel, 0, 0])
                for lane in range(min(heaps.shape[0] - panel * FE_PANEL, <Py_ssize_t>FE_PANEL)):
                    query = panel * FE_PANEL + lane
                    heap = Heap(&heaps[query, 0], &rows[query, 0], size, size, breaks_ties=False)
                    for at in range(count if tops[lane] > heap.scores[0] else 0):
                        offer(&heap, scores[at][lane], first_row + start + at)
