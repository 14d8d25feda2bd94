# The losses. Each picks the output rows for a target, and takes one step on a block: m hidden
# vectors against all of those rows. The logistic step itself is in routines.h.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastembed._native.rng cimport Alias, draw, pick_noise
from fastembed._native.rows cimport Rows, count_uses, fe_prefetch, prefetch_row, row_address
from fastembed._native.simd cimport FeLevel, FeTotals


cdef struct Block:
    float** hidden
    float** steps  # where each hidden vector's step is added
    int m
    float rate
    bint is_frozen  # the outputs do not change
    float** outputs  # scratch, as are the signs
    float* signs
    FeTotals totals


# Sets of negatives take turns, and each serves `reuse` blocks before it is drawn again. Its rows
# stay in cache, yet neighbouring positions get different noise.
cdef struct NegativeSampling:
    Rows rows
    const Alias* noise
    uint32_t words
    int negatives  # 0 when this loss is off
    int32_t* pool
    int sets
    int reuse
    int turn
    int round
    bint redraws  # noise that hits the target is drawn again, rather than skipped


cdef struct HierarchicalSoftmax:
    Rows rows
    const int64_t* path_offsets  # NULL when this loss is off
    const int32_t* paths  # 2 * node + the branch taken there


cdef struct EveryOutput:  # softmax, or one-vs-all
    Rows rows
    int count  # 0 when this loss is off
    bint is_softmax
    float** outputs
    float* scores
    float* signs  # -1 between steps


cdef inline void draw_set(NegativeSampling* loss, int index, uint64_t* random) noexcept nogil:
    cdef int32_t* negatives = loss.pool + index * loss.negatives
    cdef int j
    for j in range(loss.negatives):
        negatives[j] = pick_noise(draw(random), loss.noise, loss.words)
    for j in range(loss.negatives):
        prefetch_row(row_address(&loss.rows, negatives[j]), loss.rows.width)


cdef inline void fill_pool(NegativeSampling* loss, uint64_t* random) noexcept nogil:
    cdef int index
    loss.turn = loss.round = 0
    for index in range(loss.sets):
        draw_set(loss, index, random)


cdef inline void step_block(const Rows* rows, Block* block, int n) noexcept nogil:
    if block.is_frozen:
        rows.level.frozen_block(block.hidden, block.steps, block.m, block.outputs, block.signs, n,
                                <int>rows.width, block.rate, &block.totals)
    else:
        rows.level.logistic_block(block.hidden, block.steps, block.m, block.outputs, block.signs, n,
                                  <int>rows.width, block.rate, &block.totals)


cdef inline void negative_sampling(
    NegativeSampling* loss, Block* block, int32_t target, uint64_t* random
) noexcept nogil:
    """Minimise -ln sigmoid(h . target) - sum of ln sigmoid(-h . noise)."""
    cdef int32_t* negatives = loss.pool + loss.turn * loss.negatives
    cdef int j
    if loss.redraws:
        for j in range(loss.negatives):
            while negatives[j] == target:
                negatives[j] = pick_noise(draw(random), loss.noise, loss.words)
    block.outputs[0] = row_address(&loss.rows, target)
    block.signs[0] = 1
    for j in range(loss.negatives):
        block.outputs[1 + j] = row_address(&loss.rows, negatives[j])
        block.signs[1 + j] = 0 if negatives[j] == target else -1
    step_block(&loss.rows, block, 1 + loss.negatives)
    if loss.rows.hot:
        count_uses(&loss.rows, target, 1)
        for j in range(loss.negatives):
            count_uses(&loss.rows, negatives[j], 1)
    if (loss.turn + loss.round) & (loss.reuse - 1) == 0:  # staggered, to spread the cache misses
        draw_set(loss, loss.turn, random)
    loss.turn += 1
    if loss.turn == loss.sets:
        loss.turn = 0
        loss.round += 1


cdef inline void hierarchical_softmax(
    HierarchicalSoftmax* loss, Block* block, int32_t target
) noexcept nogil:
    """Minimise the sum over the target's path of -ln sigmoid(+-h . node); + is branch 0."""
    cdef const int32_t* path = loss.paths + loss.path_offsets[target]
    cdef int j, depth = <int>(loss.path_offsets[target + 1] - loss.path_offsets[target])
    for j in range(depth):
        block.outputs[j] = row_address(&loss.rows, path[j] >> 1)
        block.signs[j] = 1 - 2 * (path[j] & 1)
    step_block(&loss.rows, block, depth)
    if loss.rows.hot:
        for j in range(depth):
            count_uses(&loss.rows, path[j] >> 1, 1)


cdef inline void every_output(
    EveryOutput* loss, Block* block, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    """Minimise -ln softmax(h . outputs)[targets[0]], or else a logistic loss on each output."""
    cdef const FeLevel* level = loss.rows.level
    cdef int width = <int>loss.rows.width
    cdef Py_ssize_t i
    if loss.is_softmax:
        for i in range(block.m):
            level.softmax_step(block.hidden[i], block.steps[i], loss.outputs, loss.count,
                               targets[0], width, block.rate, loss.scores, &block.totals)
    else:
        for i in range(count):
            loss.signs[targets[i]] = 1
        level.logistic_block(block.hidden, block.steps, block.m, loss.outputs, loss.signs,
                             loss.count, width, block.rate, &block.totals)
    for i in range(count):
        loss.signs[targets[i]] = -1
        # Once a row has settled, it is pushed away as much as it is pulled as a target.
        count_uses(&loss.rows, targets[i], 1)


cdef inline void prefetch_path(
    const HierarchicalSoftmax* loss, int32_t target, int32_t later_target
) noexcept nogil:
    """Fetch one path's nodes, and the list of nodes that a later call will need."""
    cdef const int32_t* node = loss.paths + loss.path_offsets[target]
    cdef const int32_t* end = loss.paths + loss.path_offsets[target + 1]
    fe_prefetch(loss.paths + loss.path_offsets[later_target])
    # Paths run from the leaf up; the top of the tree is in cache already.
    while node < end and node[0] >= 2 * 128:
        prefetch_row(row_address(&loss.rows, node[0] >> 1), loss.rows.width)
        node += 1
