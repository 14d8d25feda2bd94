# The k highest scores so far, as a binary heap with the worst of them first.

from libc.stdint cimport int64_t


cdef struct Heap:
    float* scores
    int64_t* ids
    Py_ssize_t size
    Py_ssize_t room
    bint breaks_ties  # for the lower id; it costs a few percent of a large heap's speed


cdef inline bint admits(const Heap* heap, float score) noexcept nogil:
    return heap.size < heap.room or score > heap.scores[0]


cdef inline void offer(Heap* heap, float score, int64_t id) noexcept nogil:
    if heap.size < heap.room:
        heap.size += 1
        rise(heap, heap.size - 1, score, id)
    elif score > heap.scores[0]:
        sink(heap, heap.size, score, id)


cdef inline void sort_best_first(Heap* heap) noexcept nogil:
    cdef Py_ssize_t last
    for last in range(heap.size - 1, 0, -1):
        score, id = heap.scores[0], heap.ids[0]
        sink(heap, last, heap.scores[last], heap.ids[last])
        heap.scores[last], heap.ids[last] = score, id


cdef inline bint is_worse(
    const Heap* heap, Py_ssize_t at, float score, int64_t id
) noexcept nogil:
    if heap.breaks_ties and heap.scores[at] == score:
        return heap.ids[at] > id
    return heap.scores[at] < score


cdef inline void rise(Heap* heap, Py_ssize_t at, float score, int64_t id) noexcept nogil:
    """Put an entry in the empty place `at`, or as far above it as it belongs."""
    while at and not is_worse(heap, (at - 1) // 2, score, id):
        heap.scores[at], heap.ids[at] = heap.scores[(at - 1) // 2], heap.ids[(at - 1) // 2]
        at = (at - 1) // 2
    heap.scores[at], heap.ids[at] = score, id


cdef inline void sink(Heap* heap, Py_ssize_t size, float score, int64_t id) noexcept nogil:
    """Replace the worst of the first `size` entries."""
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and is_worse(heap, child + 1, heap.scores[child], heap.ids[child])
        if not is_worse(heap, child, score, id):
            break
        heap.scores[at], heap.ids[at] = heap.scores[child], heap.ids[child]
        at, child = child, 2 * child + 1
    heap.scores[at], heap.ids[at] = score, id
