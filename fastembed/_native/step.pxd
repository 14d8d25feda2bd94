# One SGD step: input rows are composed into hidden vectors, the losses update the output rows,
# and the gradient returns to the inputs. An input's id is its word's row, or ~row for a tag.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from fastembed._native.bags cimport Bags
from fastembed._native.loss cimport (
    Block, EveryOutput, HierarchicalSoftmax, NegativeSampling, every_output, hierarchical_softmax,
    negative_sampling,
)
from fastembed._native.rows cimport Rows, add_locked
from fastembed._native.simd cimport FE_MAX_HIDDEN, FE_MAX_LANES, FeLevel


cdef struct Thread:
    Rows inputs[2]  # words, and n-grams or tags
    Bags bags
    NegativeSampling negative
    HierarchicalSoftmax hierarchical
    EveryOutput every
    Block block
    uint64_t random
    bint locks_steps  # rather than rows, which in the ring are only copies
    float* hidden
    float* steps[FE_MAX_HIDDEN]
    Py_ssize_t hidden_stride
    Py_ssize_t block_rows  # the most that share one set of negatives
    Py_ssize_t window
    Py_ssize_t ring_patience  # positions between the ring's fresh starts; 0 for none
    Py_ssize_t joined_tags  # 0 unless the inputs are joined end to end
    int32_t padding  # the word that then fills a short window
    bint shrink_windows
    bint skip_gram
    bint mean
    bint diverged
    const int* stop


cdef inline void apply_losses(
    Thread* thread, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    """Only one-vs-all takes more than the first target."""
    if thread.hierarchical.path_offsets:
        hierarchical_softmax(&thread.hierarchical, &thread.block, targets[0])
    if thread.negative.negatives:
        negative_sampling(&thread.negative, &thread.block, targets[0], &thread.random)
    if thread.every.count:
        every_output(&thread.every, &thread.block, targets, count)


cdef inline void add_to_input(Thread* thread, int32_t id, const float* step) noexcept nogil:
    add_locked(thread.inputs + (id < 0), ~id if id < 0 else id, step)


cdef inline void step_hidden(
    Thread* thread, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    """thread.hidden predicts the targets, and its step is left in thread.steps[0]."""
    memset(thread.steps[0], 0, thread.hidden_stride * sizeof(float))
    thread.block.m = 1
    thread.block.hidden = &thread.hidden
    thread.block.steps = thread.steps
    apply_losses(thread, targets, count)


cdef inline void step_each(
    Thread* thread, float** rows, const int32_t* ids, Py_ssize_t count, int32_t target
) noexcept nogil:
    """Each row predicts the target (skip-gram, PV-DBOW)."""
    cdef int i, m
    cdef Py_ssize_t most = thread.block_rows
    while count and not thread.stop[0]:
        m = <int>(count if count <= most else min(count // 2, most))
        thread.block.m = m
        thread.block.hidden = thread.block.steps = rows
        if thread.locks_steps:
            thread.block.steps = thread.steps
            memset(thread.steps[0], 0, m * thread.hidden_stride * sizeof(float))
        apply_losses(thread, &target, 1)
        if thread.locks_steps:
            for i in range(m):
                add_to_input(thread, ids[i], thread.steps[i])
        rows += m
        ids += m
        count -= m


cdef inline void step_together(
    Thread* thread, float** rows, const int32_t* ids, const float* sizes, Py_ssize_t count,
    Py_ssize_t learners, int32_t target,
) noexcept nogil:
    """The rows' mean or sum predicts the target (CBOW, PV-DM). A bag's mean counts `sizes` times.

    As in gensim, the first `learners` rows each take the mean's whole step, or an equal share of
    the sum's.
    """
    cdef const FeLevel* level = thread.inputs[0].level
    cdef int width = <int>thread.inputs[0].width
    cdef float total = 0 if sizes else count
    cdef float* step = thread.steps[0]
    cdef Py_ssize_t i
    for i in range(count if sizes else 0):
        total += sizes[i]
    cdef float share = <float>1 / total
    level.sum_rows(thread.hidden, rows, sizes, <int>count, width, share if thread.mean else 1)
    step_hidden(thread, &target, 1)
    if thread.locks_steps:
        level.sum_rows(step, thread.steps, NULL, 1, width, 1 if thread.mean else share)
        for i in range(learners):
            add_to_input(thread, ids[i], step)
    else:
        level.add_to_rows(rows, <int>learners, step, width, 1 if thread.mean else share)


cdef inline void step_joined(
    Thread* thread, float** rows, const int32_t* ids, Py_ssize_t count, Py_ssize_t learners,
    int32_t target,
) noexcept nogil:
    """The rows, end to end, predict the target. The first `learners` take their parts' steps."""
    cdef Py_ssize_t i, width = thread.inputs[0].width
    for i in range(count):
        memcpy(thread.hidden + i * width, rows[i], width * sizeof(float))
    step_hidden(thread, &target, 1)
    for i in range(learners):
        add_to_input(thread, ids[i], thread.steps[0] + i * width)


cdef inline void check_scores(Thread* thread) noexcept nogil:
    """Healthy scores stay within about 50; those of a diverging run grow without bound."""
    cdef int lane
    for lane in range(FE_MAX_LANES):
        thread.diverged |= not thread.block.totals.energy[lane] < 1e10  # true of NaN too
        thread.block.totals.energy[lane] = 0
