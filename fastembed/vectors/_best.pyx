"""Many queries' highest cosines, from products that never leave the cache."""

from libc.stdint cimport int64_t

from fastembed._native.simd cimport FE_PANEL, FeLevel, active_level

cdef enum:
    BLOCK = 48  # rows that meet every panel of queries in turn; a multiple of the routine's six

PANEL = FE_PANEL


cdef inline void replace_least(
    float* heap, int64_t* rows, Py_ssize_t size, float score, int64_t row
) noexcept nogil:
    cdef Py_ssize_t child, at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at], rows[at] = heap[child], rows[child]
        at = child
    heap[at], rows[at] = score, row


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
    cdef Py_ssize_t block, start, count, panel, lane, query, at
    with nogil:
        for block in range((matrix.shape[0] + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            count = min(matrix.shape[0] - start, <Py_ssize_t>BLOCK)
            for panel in range(panels.shape[0]):
                level.score_panel(scores[0], tops, &matrix[start, 0], &scales[start], <int>count,
                                  <int>matrix.shape[1], &panels[panel, 0, 0])
                for lane in range(min(heaps.shape[0] - panel * FE_PANEL, <Py_ssize_t>FE_PANEL)):
                    query = panel * FE_PANEL + lane
                    for at in range(count if tops[lane] > heaps[query, 0] else 0):
                        if scores[at][lane] > heaps[query, 0]:
                            replace_least(&heaps[query, 0], &rows[query, 0], heaps.shape[1],
                                          scores[at][lane], first_row + start + at)
