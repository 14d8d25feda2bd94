# The losses. Each picks the output rows for a target, and takes one step on a block: m hidden
# vectors against all of those rows. The logistic step itself is in routines.h.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastembed._native.rng cimport Alias, draw, pick_noise, scale_down
from fastembed._native.rows cimport (
    Rows, claim_row, count_uses, fe_prefetch, prefetch_row, row_address,
)
from fastembed._native.simd cimport (
    FE_GROUP, FE_QUEUE, FE_STRIDE, FeGroup, FeLevel, FeQueue, FeTotals,
)


cdef enum:
    DRAWS_AHEAD = 16
    SETS_AHEAD = 6  # in a pool that is never drawn again, and is too large for the cache


cdef struct Tally:  # of the steps that took each shortcut
    int64_t queued_steps
    int64_t tile_steps
    int64_t tile_negatives  # that those steps met
    int64_t block_steps
    int64_t cached_uses
    int64_t shared_means  # uses of those


cdef struct Block:
    Tally tally
    const FeLevel* level
    int width
    float** hidden
    float** steps  # where each hidden vector's step is added
    int m
    float rate
    bint is_frozen  # the outputs do not change
    float** outputs  # scratch, as are the signs
    float* signs
    FeTotals totals
    FeQueue queue
    float* start  # what a step is added to at first, if the hidden vector has a target of its own


# Sets of negatives are drawn some turns before their use, so that their rows have time to arrive.
# With frozen outputs they are drawn only once.
cdef struct NegativeSampling:
    bint is_on
    bint is_filled
    Rows rows
    const Alias* noise
    int negatives
    float** pool  # each set is a place for the target's row, and then the negatives'
    float* signs  # of a set that does not hold its target twice
    uint64_t draws[DRAWS_AHEAD]  # whose places in the table are being fetched
    unsigned next_draw
    int sets
    int turn
    bint redraws  # noise that hits the target is drawn again, rather than skipped


cdef struct HierarchicalSoftmax:
    bint is_on
    Rows rows
    const int64_t* path_offsets
    const int32_t* paths  # 2 * node + the branch taken there


cdef struct EveryOutput:  # softmax, or one-vs-all
    bint is_on
    Rows rows
    bint is_softmax
    float** outputs
    float* scores
    float* signs  # -1 between steps


cdef inline uint32_t draw_noise(NegativeSampling* loss, uint64_t* random) noexcept nogil:
    cdef uint64_t* oldest = loss.draws + loss.next_draw % DRAWS_AHEAD
    cdef uint32_t row = pick_noise(oldest[0], loss.noise, <uint32_t>loss.rows.count)
    oldest[0] = draw(random)
    fe_prefetch(loss.noise + scale_down(oldest[0], <uint32_t>loss.rows.count))
    loss.next_draw += 1
    return row


cdef inline float* draw_negative(NegativeSampling* loss, uint64_t* random) noexcept nogil:
    cdef uint32_t row = draw_noise(loss, random)
    count_uses(&loss.rows, row, 1)
    return row_address(&loss.rows, row)


cdef inline void draw_set(NegativeSampling* loss, int index, uint64_t* random) noexcept nogil:
    cdef float** rows = loss.pool + index * (1 + loss.negatives)
    cdef Py_ssize_t j
    for j in range(1, 1 + loss.negatives):
        rows[j] = draw_negative(loss, random)
        prefetch_row(rows[j], loss.rows.width)


cdef inline void fill_pool(NegativeSampling* loss, uint64_t* random) noexcept nogil:
    cdef int index
    loss.turn, loss.next_draw, loss.is_filled = 0, 0, True
    for index in range(DRAWS_AHEAD):
        loss.draws[index] = draw(random)
    for index in range(loss.sets):
        draw_set(loss, index, random)


cdef inline void step_queue(Block* block) noexcept nogil:
    if block.queue.count:
        block.level.logistic_queue(&block.queue, block.width, block.rate, block.is_frozen,
                                   &block.totals)
        block.queue.count = 0


cdef inline void step_block(
    Block* block, float** outputs, const float* signs, int n
) noexcept nogil:
    """A single hidden vector only joins the queue. Both lists have room for a group past their
    ends, and the signs there are 0."""
    cdef FeGroup* group
    if block.m > 1:
        block.tally.block_steps += block.m
        block.level.logistic_block(block.hidden, block.steps, block.m, outputs, signs, n,
                                   block.width, block.rate, &block.totals)
        return
    while n > 0:
        if block.queue.count == FE_QUEUE:
            step_queue(block)
        group = block.queue.groups + block.queue.count
        group.hidden, group.start, group.step = block.hidden[0], block.start, block.steps[0]
        group.size = min(n, FE_GROUP)
        memcpy(group.outputs, outputs, FE_GROUP * sizeof(float*))
        memcpy(block.queue.signs + FE_STRIDE * block.queue.count, signs, FE_GROUP * sizeof(float))
        block.start = group.step
        block.queue.count += 1
        outputs, signs, n = outputs + FE_GROUP, signs + FE_GROUP, n - FE_GROUP


cdef inline float* avoid_target(
    NegativeSampling* loss, float** rows, float* signs, uint64_t* random
) noexcept nogil:
    """Skip the noise that is the target, or draw it again. Returns the signs."""
    cdef Py_ssize_t j
    memcpy(signs, loss.signs, (1 + loss.negatives + FE_GROUP) * sizeof(float))
    for j in range(1, 1 + loss.negatives):
        while loss.redraws and rows[j] == rows[0]:
            rows[j] = draw_negative(loss, random)
        if rows[j] == rows[0]:
            signs[j] = 0
    return signs


cdef inline float** current_set(const NegativeSampling* loss) noexcept nogil:
    return loss.pool + loss.turn * (1 + loss.negatives)


cdef inline void pass_turn(NegativeSampling* loss, bint is_frozen, uint64_t* random) noexcept nogil:
    cdef float** later
    cdef Py_ssize_t j
    if is_frozen:
        later = loss.pool + min(loss.turn + SETS_AHEAD, loss.sets - 1) * (1 + loss.negatives)
        for j in range(1, 1 + loss.negatives):
            prefetch_row(later[j], loss.rows.width)
    else:
        draw_set(loss, loss.turn, random)
    loss.turn += 1
    if loss.turn == loss.sets:
        loss.turn = 0


cdef inline bint is_noise(const NegativeSampling* loss, const float* row) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(1, 1 + loss.negatives):
        if current_set(loss)[j] == row:
            return True
    return False


cdef inline void negative_sampling(
    NegativeSampling* loss, Block* block, int32_t target, uint64_t* random
) noexcept nogil:
    """Minimise -ln sigmoid(h . target) - sum of ln sigmoid(-h . noise)."""
    cdef float** rows = current_set(loss)
    cdef float* signs = loss.signs
    rows[0] = row_address(&loss.rows, target)
    if is_noise(loss, rows[0]):
        signs = avoid_target(loss, rows, block.signs, random)
    step_block(block, rows, signs, 1 + loss.negatives)
    count_uses(&loss.rows, target, 1)
    pass_turn(loss, block.is_frozen, random)


cdef inline void hierarchical_softmax(
    HierarchicalSoftmax* loss, Block* block, int32_t target
) noexcept nogil:
    """Minimise the sum over the target's path of -ln sigmoid(+-h . node); + is branch 0."""
    cdef const int32_t* path = loss.paths + loss.path_offsets[target]
    cdef int j, depth = <int>(loss.path_offsets[target + 1] - loss.path_offsets[target])
    for j in range(depth):
        block.outputs[j] = row_address(&loss.rows, path[j] >> 1)
        block.signs[j] = 1 - 2 * (path[j] & 1)
    memset(block.signs + depth, 0, FE_GROUP * sizeof(float))
    step_block(block, block.outputs, block.signs, depth)
    if loss.rows.hot:
        for j in range(depth):
            count_uses(&loss.rows, path[j] >> 1, 1)


cdef inline void every_output(
    EveryOutput* loss, Block* block, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    """Minimise -ln softmax(h . outputs)[targets[0]], or else a logistic loss on each output."""
    cdef const FeLevel* level = block.level
    cdef int width = block.width, outputs = <int>loss.rows.count
    cdef Py_ssize_t i
    if loss.is_softmax:
        for i in range(block.m):
            level.softmax_step(block.hidden[i], block.steps[i], loss.outputs, outputs,
                               targets[0], width, block.rate, loss.scores, &block.totals)
    else:
        for i in range(count):
            loss.signs[targets[i]] = 1
        level.logistic_block(block.hidden, block.steps, block.m, loss.outputs, loss.signs,
                             outputs, width, block.rate, &block.totals)
    for i in range(count):
        loss.signs[targets[i]] = -1
        # Once a row has settled, it is pushed away as much as it is pulled as a target.
        count_uses(&loss.rows, targets[i], 1)


cdef inline void prefetch_path(
    const HierarchicalSoftmax* loss, int32_t target, int32_t later_target, bint is_frozen
) noexcept nogil:
    """Fetch one path's nodes, and the list of nodes that a later call will need."""
    cdef const int32_t* node = loss.paths + loss.path_offsets[target]
    cdef const int32_t* end = loss.paths + loss.path_offsets[target + 1]
    fe_prefetch(loss.paths + loss.path_offsets[later_target])
    # Paths run from the leaf up; the top of the tree is in cache already.
    while node < end and node[0] >= 2 * 128:
        if is_frozen:
            prefetch_row(row_address(&loss.rows, node[0] >> 1), loss.rows.width)
        else:
            claim_row(row_address(&loss.rows, node[0] >> 1), loss.rows.width)
        node += 1
