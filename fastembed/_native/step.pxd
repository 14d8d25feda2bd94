# One SGD step: input rows are composed into hidden vectors, the losses update the output rows,
# and the gradient returns to the inputs. An input's id is its word's row, or ~row for a tag.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from fastembed._native.bags cimport Bags
from fastembed._native.loss cimport (
    Block, EveryOutput, HierarchicalSoftmax, NegativeSampling, every_output, hierarchical_softmax,
    negative_sampling, step_queue,
)
from fastembed._native.rows cimport Rows, add_locked
from fastembed._native.simd cimport FE_MAX_HIDDEN, FE_MAX_LANES, FeLevel


cdef enum:
    MOST_WAITING = 8
    WAITING_ROWS = 32


cdef enum Composer:  # how a window's rows become hidden vectors
    SKIP_GRAM
    MEAN
    SUM
    CONCATENATE


cdef enum Mode:  # what the second matrix of inputs holds
    WORDS  # there is none
    SUBWORDS
    SENSES
    DOCUMENTS


cdef struct Waiting:  # a position whose step is in the queue
    float* rows[WAITING_ROWS]
    int count
    float scale


cdef struct Pace:  # of the learning rate within a batch
    double first_rate
    double change  # for each position
    Py_ssize_t interval  # positions between changes
    Py_ssize_t next_change


cdef struct Thread:
    Composer composer
    Mode mode
    Rows inputs[2]
    Bags bags
    NegativeSampling negative
    HierarchicalSoftmax hierarchical
    EveryOutput every
    Block block
    uint64_t random
    bint locks_steps  # rather than rows, whose cached means are only copies
    float* hidden[FE_MAX_HIDDEN]
    float* steps[FE_MAX_HIDDEN]
    float* zeros
    Waiting waiting[MOST_WAITING]
    int waiting_count
    int queue_size  # the most positions that wait
    Py_ssize_t hidden_stride
    Py_ssize_t block_rows  # the most that share one set of negatives
    Py_ssize_t window
    Py_ssize_t joined_tags  # for CONCATENATE
    int32_t padding  # the word that then fills a short window
    bint shrink_windows
    bint diverged
    const int* stop


cdef inline bint has_bags(const Thread* thread) noexcept nogil:
    return thread.mode == SUBWORDS or thread.mode == SENSES


cdef inline void apply_losses(
    Thread* thread, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    """Only one-vs-all takes more than the first target."""
    if thread.hierarchical.is_on:
        hierarchical_softmax(&thread.hierarchical, &thread.block, targets[0])
    if thread.negative.is_on:
        negative_sampling(&thread.negative, &thread.block, targets[0], &thread.random)
    if thread.every.is_on:
        every_output(&thread.every, &thread.block, targets, count)


cdef inline void add_to_input(Thread* thread, int32_t id, const float* step) noexcept nogil:
    add_locked(thread.inputs + (id < 0), ~id if id < 0 else id, step)


cdef inline Block* single_block(Thread* thread, int slot) noexcept nogil:
    cdef Block* block = &thread.block
    block.m, block.start = 1, thread.zeros
    block.hidden, block.steps = thread.hidden + slot, thread.steps + slot
    return block


cdef inline float* queue_hidden(
    Thread* thread, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    """The next hidden vector predicts the targets. Returns where the queue will leave its step."""
    cdef Block* block = single_block(thread, thread.waiting_count)
    if thread.every.is_on:
        block.start = <float*>memset(block.steps[0], 0, block.width * sizeof(float))
    apply_losses(thread, targets, count)
    if block.start == thread.zeros:  # a tree with one leaf has no node
        memset(block.steps[0], 0, block.width * sizeof(float))
    return block.steps[0]


cdef inline void finish_steps(Thread* thread) noexcept nogil:
    cdef const FeLevel* level = thread.block.level
    cdef Waiting* waiting
    cdef int i, width = <int>thread.inputs[0].width
    step_queue(&thread.block)
    thread.block.tally.queued_steps += thread.waiting_count * (thread.waiting_count > 1)
    for i in range(thread.waiting_count):
        waiting = thread.waiting + i
        if waiting.count:
            level.add_to_rows(waiting.rows, waiting.count, thread.steps[i], width, waiting.scale)
    thread.waiting_count = 0


cdef inline void keep_pace(Thread* thread, Pace* pace, Py_ssize_t done) noexcept nogil:
    if done >= pace.next_change:
        finish_steps(thread)
        thread.block.rate = <float>(pace.first_rate + pace.change * done)
        pace.next_change += pace.interval


cdef inline void wait_for_step(
    Thread* thread, float** rows, Py_ssize_t count, float scale
) noexcept nogil:
    cdef Waiting* waiting = thread.waiting + thread.waiting_count
    cdef Py_ssize_t i
    waiting.count, waiting.scale = <int>count, scale
    for i in range(count):
        waiting.rows[i] = rows[i]
    thread.waiting_count += 1
    if thread.waiting_count == thread.queue_size:
        finish_steps(thread)


cdef inline void step_skip_gram(
    Thread* thread, float** rows, const int32_t* ids, Py_ssize_t count, int32_t target
) noexcept nogil:
    """Each row predicts the target (skip-gram, PV-DBOW)."""
    cdef int i, m
    cdef Py_ssize_t most = 1 if thread.block.is_frozen else thread.block_rows
    while count and not thread.stop[0]:
        m = <int>(count if count <= most else min(count // 2, most))
        thread.block.m = m
        thread.block.hidden = thread.block.steps = rows
        if thread.locks_steps:
            thread.block.steps = thread.steps
            memset(thread.steps[0], 0, m * thread.hidden_stride * sizeof(float))
        thread.block.start = thread.block.steps[0]
        apply_losses(thread, &target, 1)
        if m == 1:
            wait_for_step(thread, NULL, 0, 0)
        if thread.locks_steps:
            for i in range(m):
                add_to_input(thread, ids[i], thread.steps[i])
        rows += m
        ids += m
        count -= m


cdef inline void step_pooled(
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
    cdef Py_ssize_t i
    for i in range(count if sizes else 0):
        total += sizes[i]
    cdef float share = <float>1 / total
    cdef bint is_mean = thread.composer == MEAN
    level.sum_rows(thread.hidden[thread.waiting_count], rows, sizes, <int>count, width,
                   share if is_mean else 1)
    cdef float* step = queue_hidden(thread, &target, 1)
    if learners <= WAITING_ROWS and not thread.locks_steps:
        wait_for_step(thread, rows, learners, 1 if is_mean else share)
        return
    finish_steps(thread)
    if thread.locks_steps:
        level.sum_rows(step, &step, NULL, 1, width, 1 if is_mean else share)
        for i in range(learners):
            add_to_input(thread, ids[i], step)
    else:
        level.add_to_rows(rows, <int>learners, step, width, 1 if is_mean else share)


cdef inline void step_concatenated(
    Thread* thread, float** rows, const int32_t* ids, Py_ssize_t count, Py_ssize_t learners,
    int32_t target,
) noexcept nogil:
    """The rows, end to end, predict the target. The first `learners` take their parts' steps."""
    cdef Py_ssize_t i, width = thread.inputs[0].width
    for i in range(count):
        memcpy(thread.hidden[thread.waiting_count] + i * width, rows[i], width * sizeof(float))
    queue_hidden(thread, &target, 1)
    finish_steps(thread)
    for i in range(learners):
        add_to_input(thread, ids[i], thread.steps[0] + i * width)


cdef inline void check_scores(Thread* thread) noexcept nogil:
    """Healthy scores stay within about 50; those of a diverging run grow without bound."""
    cdef int lane
    for lane in range(FE_MAX_LANES):
        thread.diverged |= not thread.block.totals.squared_scores[lane] < 1e10  # or NaN
        thread.block.totals.squared_scores[lane] = 0
