"""Hogwild SGD: the step, and the loop that feeds it windows of a chunk."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memmove, memset

from fastembed._native.loss cimport (
    Block, HierarchicalSoftmax, NegativeSampling, fill_pool, hierarchical_softmax,
    negative_sampling, prefetch_path,
)
from fastembed._native.rng cimport Alias, draw, scale_down, scramble
from fastembed._native.rows cimport (
    Rows, copy_hot_rows, count_uses, merge_hot_rows, prefetch_row, row_address,
)
from fastembed._native.simd cimport FE_MAX_HIDDEN, FE_MAX_LANES, FeLevel, active_level

import numpy as np

from fastembed._arrays import aligned_zeros

cdef enum:
    AHEAD = 10  # positions between a row's prefetch and its turn as the centre
    CHECK_EVERY = 64  # positions between looks at the scores


cdef struct Selection:  # for one corpus id
    uint32_t row
    uint32_t keep  # the chance of surviving subsampling, out of 2**31


cdef struct Text:  # a chunk after subsampling
    int32_t* words
    float** inputs  # each word's input row
    Py_ssize_t* sentence_ends
    Py_ssize_t sentences
    Py_ssize_t first  # the centres; words outside them are context from the chunks beside
    Py_ssize_t last


cdef struct Thread:
    Rows inputs
    NegativeSampling negative
    HierarchicalSoftmax hierarchical
    Block block
    uint64_t random
    const float* locks  # scale each input row's steps; NULL if all are 1
    Py_ssize_t lock_stride
    float* hidden
    float* steps[FE_MAX_HIDDEN]
    Py_ssize_t window
    bint shrink_windows
    bint skip_gram
    bint mean
    bint diverged
    const int* stop


cdef inline void apply_losses(Thread* thread, int32_t target) noexcept nogil:
    if thread.hierarchical.path_offsets:
        hierarchical_softmax(&thread.hierarchical, &thread.block, target)
    if thread.negative.negatives:
        negative_sampling(&thread.negative, &thread.block, target, &thread.random)


cdef inline void add_locked(
    Thread* thread, float** row, int32_t word, const float* step
) noexcept nogil:
    cdef float scale = thread.locks[word * thread.lock_stride]
    if scale != 0:
        thread.inputs.level.add_to_rows(row, 1, step, <int>thread.inputs.width, scale)


cdef inline void step_each(
    Thread* thread, float** rows, const int32_t* words, Py_ssize_t count, int32_t target
) noexcept nogil:
    """Each row predicts the target (skip-gram)."""
    cdef int i, m
    while count and not thread.stop[0]:
        m = <int>(count if count <= FE_MAX_HIDDEN else min(count // 2, FE_MAX_HIDDEN))
        thread.block.m = m
        thread.block.hidden = thread.block.steps = rows
        if thread.locks:
            thread.block.steps = thread.steps
            memset(thread.steps[0], 0, m * thread.inputs.stride * sizeof(float))
        apply_losses(thread, target)
        if thread.locks:
            for i in range(m):
                add_locked(thread, rows + i, words[i], thread.steps[i])
        rows += m
        words += m
        count -= m


cdef inline void step_together(
    Thread* thread, float** rows, const int32_t* words, Py_ssize_t count, int32_t target
) noexcept nogil:
    """The rows' mean or sum predicts the target (CBOW).

    As in gensim, each row takes the mean's whole step, or an equal share of the sum's.
    """
    cdef const FeLevel* level = thread.inputs.level
    cdef int width = <int>thread.inputs.width
    cdef float share = <float>1 / count
    cdef float* step = thread.steps[0]
    cdef Py_ssize_t i
    level.sum_rows(thread.hidden, rows, <int>count, width, share if thread.mean else 1)
    memset(step, 0, thread.inputs.stride * sizeof(float))
    thread.block.m = 1
    thread.block.hidden = &thread.hidden
    thread.block.steps = thread.steps
    apply_losses(thread, target)
    if thread.locks:
        level.sum_rows(step, thread.steps, 1, width, 1 if thread.mean else share)
        for i in range(count):
            add_locked(thread, rows + i, words[i], step)
    else:
        level.add_to_rows(rows, <int>count, step, width, 1 if thread.mean else share)


cdef inline void prefetch_ahead(Thread* thread, const Text* text, Py_ssize_t at) noexcept nogil:
    prefetch_row(text.inputs[at + AHEAD], thread.inputs.width)
    if thread.negative.negatives:
        prefetch_row(row_address(&thread.negative.rows, text.words[at + 2]), thread.inputs.width)
    if thread.hierarchical.path_offsets:
        prefetch_path(&thread.hierarchical, text.words[at + 2], text.words[at + AHEAD])


cdef inline void train_position(
    Thread* thread, Text* text, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t reach = thread.window
    if thread.shrink_windows:
        reach = 1 + scale_down(draw(&thread.random), <uint32_t>thread.window)
    begin = max(begin, at - reach)
    cdef Py_ssize_t count = min(end, at + reach + 1) - begin - 1
    if count == 0:
        return
    cdef int32_t centre = text.words[at]
    cdef float* centre_row = text.inputs[at]
    # With its first word in the centre's place, the context is one run that needs no copy.
    text.words[at] = text.words[begin]
    text.inputs[at] = text.inputs[begin]
    if thread.skip_gram:
        step_each(thread, text.inputs + begin + 1, text.words + begin + 1, count, centre)
    else:
        step_together(thread, text.inputs + begin + 1, text.words + begin + 1, count, centre)
    text.words[at] = centre
    text.inputs[at] = centre_row
    if thread.inputs.hot:  # on average, a word is context as often as it has context
        count_uses(&thread.inputs, centre, <int32_t>count)


cdef inline void check_scores(Thread* thread) noexcept nogil:
    """Healthy scores stay within about 50; those of a diverging run grow without bound."""
    cdef int lane
    for lane in range(FE_MAX_LANES):
        thread.diverged |= not thread.block.totals.energy[lane] < 1e10  # true of NaN too
        thread.block.totals.energy[lane] = 0


cdef void train_windows(
    Thread* thread, Text* text, double rate, double rate_step, Py_ssize_t step_length
) noexcept nogil:
    cdef Py_ssize_t sentence, at, end, begin = 0, next_step = text.first
    for sentence in range(text.sentences):
        end = text.sentence_ends[sentence]
        for at in range(max(begin, text.first), min(end, text.last)):
            if at == next_step:
                thread.block.rate = <float>(rate + rate_step * (at - text.first))
                next_step += step_length
            if at % CHECK_EVERY == 0:
                check_scores(thread)
            if thread.stop[0] or thread.diverged:
                return
            prefetch_ahead(thread, text, at)
            train_position(thread, text, at, begin, end)
        begin = end
    check_scores(thread)


cdef inline Py_ssize_t keep_word(
    Thread* thread, Selection selection, int32_t* slot
) noexcept nogil:
    slot[0] = selection.row
    return (draw(&thread.random) >> 33) < selection.keep


cdef void subsample(
    Thread* thread, Text* text, const int32_t* ids, const int64_t* offsets,
    const Selection* selection, int64_t start, int64_t stop, Py_ssize_t margin,
) noexcept nogil:
    """Fill `text` from ids[start:stop]. offsets[0] begins the sentence that holds `start`.

    Where the chunk cuts a sentence, up to `margin` words beyond the cut come too, as context.
    """
    cdef Py_ssize_t kept = margin
    cdef int64_t at = start, end
    while at > offsets[0] and kept:
        at -= 1
        kept -= keep_word(thread, selection[ids[at]], text.words + kept - 1)
    memmove(text.words, text.words + kept, (margin - kept) * sizeof(int32_t))
    kept = text.first = margin - kept
    text.sentences = 0
    at = start
    while at < stop:
        offsets += 1
        end = min(offsets[0], stop)
        if at == end:
            continue
        while at < end:
            kept += keep_word(thread, selection[ids[at]], text.words + kept)
            at += 1
        text.sentence_ends[text.sentences] = kept
        text.sentences += 1
    text.last = kept
    while at < offsets[0] and kept < text.last + margin and text.last > text.first:
        kept += keep_word(thread, selection[ids[at]], text.words + kept)
        at += 1
    text.sentence_ends[text.sentences - 1] = kept
    memset(text.words + kept, 0, AHEAD * sizeof(int32_t))
    for at in range(kept + AHEAD):
        text.inputs[at] = row_address(&thread.inputs, text.words[at])


cdef void* address(array) except NULL:
    return <void*><size_t>array.ctypes.data


cdef class Worker:
    """One thread's state for a plan, which has checked its own arrays.

    Training ends early once `stop[0]` is set.
    """

    cdef Thread thread
    cdef Rows* matrices[3]
    cdef list held  # everything that `thread` points into
    cdef Py_ssize_t batch_words

    def __init__(self, plan, sharing, stop):
        cdef Thread* thread = &self.thread
        cdef int i
        self.held = [plan, stop]
        self.batch_words = plan.batch_words
        self.matrices[0] = &thread.inputs
        self.matrices[1] = &thread.negative.rows
        self.matrices[2] = &thread.hierarchical.rows
        thread.stop = <const int*>address(stop)
        thread.window = plan.window
        thread.shrink_windows = plan.shrink_windows
        thread.skip_gram = plan.composer == "each"
        thread.mean = plan.composer == "mean"
        thread.block.totals.wants_loss = plan.compute_loss
        self.view(&thread.inputs, plan.inputs, sharing)
        if plan.locks is not None:
            thread.locks = <const float*>address(plan.locks)
            thread.lock_stride = len(plan.locks) > 1
        thread.hidden = <float*>self.scratch((1 + FE_MAX_HIDDEN) * thread.inputs.stride, "f4")
        for i in range(FE_MAX_HIDDEN):
            thread.steps[i] = thread.hidden + (1 + i) * thread.inputs.stride
        most_outputs = 1
        if (loss := plan.negative) is not None:
            self.view(&thread.negative.rows, loss.outputs, sharing)
            thread.negative.noise = <const Alias*>address(loss.noise)
            thread.negative.words = len(loss.noise)
            thread.negative.negatives = loss.negatives
            thread.negative.sets = sharing.negative_sets
            thread.negative.reuse = sharing.negative_reuse
            thread.negative.pool = <int32_t*>self.scratch(
                sharing.negative_sets * loss.negatives, "i4")
            most_outputs += loss.negatives
        if (loss := plan.hierarchical) is not None:
            self.view(&thread.hierarchical.rows, loss.outputs, sharing)
            thread.hierarchical.path_offsets = <const int64_t*>address(loss.paths.offsets)
            thread.hierarchical.paths = <const int32_t*>address(loss.paths.links)
            most_outputs += loss.paths.longest
        thread.block.outputs = <float**>self.scratch(most_outputs, np.intp)
        thread.block.signs = <float*>self.scratch(most_outputs, "f4")

    cdef void* scratch(self, size, dtype) except NULL:
        self.held.append(aligned_zeros((size,), dtype))
        return address(self.held[len(self.held) - 1])

    cdef view(self, Rows* rows, matrix, sharing):
        rows.level = active_level()
        rows.shared = <float*>address(matrix)
        rows.width = matrix.shape[1]
        rows.stride = (rows.width + FE_MAX_LANES - 1) // FE_MAX_LANES * FE_MAX_LANES
        rows.hot = min(sharing.hot_rows, len(matrix))
        rows.patience = sharing.uses_between_merges
        rows.mine = <float*>self.scratch(2 * rows.hot * rows.stride, "f4")
        rows.base = rows.mine + rows.hot * rows.stride
        rows.uses = <int32_t*>self.scratch(rows.hot + 1, "i4")
        copy_hot_rows(rows)

    def train(self, chunk, uint64_t seed, uint64_t number, double first_rate, double last_rate):
        """Train on chunk `number` of an epoch; return (words trained, loss, has diverged)."""
        cdef Thread* thread = &self.thread
        cdef const int32_t[::1] ids = chunk.ids
        cdef const int64_t[::1] offsets = chunk.offsets
        cdef const uint32_t[:, ::1] selection = chunk.selection
        cdef int64_t start = chunk.start, stop = chunk.stop
        if not 0 <= start < stop <= ids.shape[0]:
            raise ValueError("the chunk is empty or outside its corpus")
        cdef Py_ssize_t sentence = np.searchsorted(chunk.offsets, start, "right") - 1
        cdef Py_ssize_t margin = min(thread.window, ids.shape[0]), centres, i
        cdef Py_ssize_t room = min(stop - start + 2 * margin, ids.shape[0]) + AHEAD + 1
        words, inputs = np.empty(room, np.int32), np.empty(room, np.intp)
        sentence_ends = np.empty(stop - start, np.intp)
        cdef Text text
        text.words = <int32_t*>address(words)
        text.inputs = <float**>address(inputs)
        text.sentence_ends = <Py_ssize_t*>address(sentence_ends)
        with nogil:
            thread.random = scramble(seed + scramble(number))
            thread.block.totals.loss = 0
            subsample(thread, &text, &ids[0], &offsets[sentence],
                      <const Selection*>&selection[0, 0], start, stop, margin)
            fill_pool(&thread.negative, &thread.random)
            centres = text.last - text.first
            train_windows(thread, &text, first_rate, (last_rate - first_rate) / max(centres, 1),
                          max(centres * self.batch_words // (stop - start), 1))
            for i in range(3):
                merge_hot_rows(self.matrices[i])
        return centres, thread.block.totals.loss, thread.diverged
