"""Hogwild SGD: the step, and the loops that feed it a chunk's windows or labelled lines."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from fastembed._native.bags cimport Bags, add_to_bags, average_bags, prefetch_bag
from fastembed._native.loss cimport (
    Block, EveryOutput, HierarchicalSoftmax, NegativeSampling, every_output, fill_pool,
    hierarchical_softmax, negative_sampling, prefetch_path,
)
from fastembed._native.rng cimport Alias, draw, scale_down, scramble
from fastembed._native.rows cimport (
    Rows, add_locked, copy_hot_rows, count_uses, fe_prefetch, merge_hot_rows, prefetch_row,
    row_address,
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
    float** inputs  # each word's input row, or its place in the ring
    float* sizes  # the number of rows in each word's bag; NULL without bags
    Py_ssize_t* sentence_ends
    Py_ssize_t sentences
    Py_ssize_t first  # the centres; words outside them are context from the chunks beside
    Py_ssize_t last


# A word's bag is averaged once, as it enters the window, into a slot that then trains like any
# row. As it leaves, the slot's change goes to all of the bag's rows.
cdef struct Ring:
    float* slots  # each is the mean, and then the mean as it entered
    Py_ssize_t size
    Py_ssize_t next_slot
    Py_ssize_t begin  # the positions that it holds
    Py_ssize_t end
    Py_ssize_t patience  # positions between fresh starts; 0 for none


cdef struct Lines:  # line i is the bags ids[offsets[i]:offsets[i + 1]], and likewise its labels
    const int32_t* ids
    const int64_t* offsets
    const int32_t* labels
    const int64_t* label_offsets


cdef struct Thread:
    Rows inputs[2]  # words, and n-grams
    Bags bags
    Ring ring
    NegativeSampling negative
    HierarchicalSoftmax hierarchical
    EveryOutput every
    Block block
    uint64_t random
    bint locks_steps  # rather than rows, which in the ring are only copies
    float* hidden
    float* steps[FE_MAX_HIDDEN]
    Py_ssize_t window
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


cdef inline void step_hidden(
    Thread* thread, const int32_t* targets, Py_ssize_t count
) noexcept nogil:
    """thread.hidden predicts the targets, and its step is left in thread.steps[0]."""
    memset(thread.steps[0], 0, thread.inputs[0].stride * sizeof(float))
    thread.block.m = 1
    thread.block.hidden = &thread.hidden
    thread.block.steps = thread.steps
    apply_losses(thread, targets, count)


cdef inline void step_each(
    Thread* thread, float** rows, const int32_t* words, Py_ssize_t count, int32_t target
) noexcept nogil:
    """Each row predicts the target (skip-gram)."""
    cdef int i, m
    while count and not thread.stop[0]:
        m = <int>(count if count <= FE_MAX_HIDDEN else min(count // 2, FE_MAX_HIDDEN))
        thread.block.m = m
        thread.block.hidden = thread.block.steps = rows
        if thread.locks_steps:
            thread.block.steps = thread.steps
            memset(thread.steps[0], 0, m * thread.inputs[0].stride * sizeof(float))
        apply_losses(thread, &target, 1)
        if thread.locks_steps:
            for i in range(m):
                add_locked(thread.inputs, words[i], thread.steps[i])
        rows += m
        words += m
        count -= m


cdef inline void step_together(
    Thread* thread, float** rows, const int32_t* words, const float* sizes, Py_ssize_t count,
    int32_t target,
) noexcept nogil:
    """The rows' mean or sum predicts the target (CBOW). A bag's mean stands for `sizes` rows.

    As in gensim, each row takes the mean's whole step, or an equal share of the sum's.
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
        for i in range(count):
            add_locked(thread.inputs, words[i], step)
    else:
        level.add_to_rows(rows, <int>count, step, width, 1 if thread.mean else share)


cdef inline void leave_ring(Thread* thread, Text* text, Py_ssize_t until) noexcept nogil:
    cdef Rows* rows = thread.inputs
    cdef Ring* ring = &thread.ring
    cdef float* mean
    while ring.begin < min(until, ring.end):
        mean = text.inputs[ring.begin]
        rows.level.add_to_rows(&mean, 1, mean + rows.stride, <int>rows.width, -1)
        add_to_bags(&thread.bags, text.words + ring.begin, 1, mean,
                    <int32_t>min(thread.window + 1, rows.patience))
        ring.begin += 1


cdef inline void move_ring(
    Thread* thread, Text* text, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """Make the ring hold the positions from `begin` to `end`."""
    cdef Ring* ring = &thread.ring
    cdef Py_ssize_t stride = thread.inputs[0].stride
    cdef float* mean
    leave_ring(thread, text, end if ring.patience and at % ring.patience == 0 else begin)
    if ring.begin == ring.end:
        ring.begin, ring.end, ring.next_slot = begin, begin, 0
    while ring.end < end and not thread.stop[0]:
        fe_prefetch(thread.bags.offsets + text.words[ring.end + AHEAD - 1])
        fe_prefetch(thread.bags.parts + thread.bags.offsets[text.words[ring.end + AHEAD // 2]])
        prefetch_bag(&thread.bags, text.words[ring.end + 2])
        mean = text.inputs[ring.end] = ring.slots + 2 * stride * ring.next_slot
        text.sizes[ring.end] = average_bags(&thread.bags, text.words + ring.end, 1, mean, False)
        memcpy(mean + stride, mean, stride * sizeof(float))
        ring.next_slot = 0 if ring.next_slot + 1 == ring.size else ring.next_slot + 1
        ring.end += 1


cdef inline void prefetch_ahead(Thread* thread, const Text* text, Py_ssize_t at) noexcept nogil:
    cdef Py_ssize_t width = thread.inputs[0].width
    if not text.sizes:
        prefetch_row(text.inputs[at + AHEAD], width)
    if thread.negative.negatives:
        prefetch_row(row_address(&thread.negative.rows, text.words[at + 2]), width)
    if thread.hierarchical.path_offsets:
        prefetch_path(&thread.hierarchical, text.words[at + 2], text.words[at + AHEAD])


cdef inline void swap(Text* text, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    text.words[i], text.words[j] = text.words[j], text.words[i]
    text.inputs[i], text.inputs[j] = text.inputs[j], text.inputs[i]
    if text.sizes:
        text.sizes[i], text.sizes[j] = text.sizes[j], text.sizes[i]


cdef inline void train_position(
    Thread* thread, Text* text, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t reach = thread.window
    if thread.shrink_windows:
        reach = 1 + scale_down(draw(&thread.random), <uint32_t>thread.window)
    cdef Py_ssize_t first = max(begin, at - reach) + 1, count = min(end, at + reach + 1) - first
    if count == 0:
        return
    cdef int32_t centre = text.words[at]
    # With its first word in the centre's place, the context is one run that needs no copy.
    swap(text, at, first - 1)
    if thread.skip_gram:
        step_each(thread, text.inputs + first, text.words + first, count, centre)
    else:
        step_together(thread, text.inputs + first, text.words + first,
                      text.sizes + first if text.sizes else NULL, count, centre)
    swap(text, at, first - 1)
    if not text.sizes:  # on average, a word is context as often as it has context
        count_uses(thread.inputs, centre, <int32_t>count)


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
            if text.sizes:
                move_ring(thread, text, at, max(begin, at - thread.window),
                          min(end, at + thread.window + 1))
            if thread.stop[0] or thread.diverged:
                return
            prefetch_ahead(thread, text, at)
            train_position(thread, text, at, begin, end)
        begin = end
    leave_ring(thread, text, begin)
    check_scores(thread)


cdef Py_ssize_t train_lines(
    Thread* thread, const Lines* lines, const int32_t* order, Py_ssize_t count, double rate,
    double rate_step, Py_ssize_t step_length,
) noexcept nogil:
    """The mean of a line's rows predicts its labels, and they share the step. Returns the bags."""
    cdef const FeLevel* level = thread.inputs[0].level
    cdef const int32_t* bags
    cdef const int32_t* labels
    cdef Py_ssize_t i, length, label_count, rows, done = 0, next_step = 0
    for i in range(count):
        if thread.stop[0] or thread.diverged:
            break
        if done >= next_step:
            thread.block.rate = <float>(rate + rate_step * i)
            next_step = done + step_length
        bags = lines.ids + lines.offsets[order[i]]
        length = lines.offsets[order[i] + 1] - lines.offsets[order[i]]
        labels = lines.labels + lines.label_offsets[order[i]]
        label_count = lines.label_offsets[order[i] + 1] - lines.label_offsets[order[i]]
        done += length
        rows = average_bags(&thread.bags, bags, length, thread.hidden, True)
        if not (rows and label_count):
            continue
        if thread.every.is_softmax or not thread.every.count:
            labels += scale_down(draw(&thread.random), <uint32_t>label_count)
            label_count = 1
        step_hidden(thread, labels, label_count)
        level.sum_rows(thread.steps[0], thread.steps, NULL, 1, <int>thread.inputs[0].width,
                       <float>1 / rows)
        add_to_bags(&thread.bags, bags, length, thread.steps[0], 1)
        check_scores(thread)
    return done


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
        text.inputs[at] = row_address(thread.inputs, text.words[at])


cdef void* address(array) except NULL:
    return <void*><size_t>array.ctypes.data


cdef class Worker:
    """One thread's state for a plan, which has checked its own arrays.

    Training ends early once `stop[0]` is set.
    """

    cdef Thread thread
    cdef Rows* matrices[5]
    cdef int matrix_count
    cdef list held  # everything that `thread` points into
    cdef Py_ssize_t batch_words
    cdef bint takes_lines

    def __init__(self, plan, sharing, stop):
        cdef Thread* thread = &self.thread
        cdef int i
        self.held = [plan, stop]
        self.batch_words = plan.batch_words
        self.takes_lines = plan.composer == "line"
        thread.stop = <const int*>address(stop)
        thread.window = plan.window
        thread.shrink_windows = plan.shrink_windows
        thread.skip_gram = plan.composer == "each"
        thread.mean = plan.composer == "mean"
        thread.block.totals.wants_loss = plan.compute_loss
        self.view(thread.inputs, plan.inputs, sharing, plan.locks)
        if plan.bags is not None:
            self.view(thread.inputs + 1, plan.ngrams, sharing, plan.ngram_locks)
            thread.bags = Bags(&thread.inputs[0], <const int64_t*>address(plan.bags.offsets),
                               <const uint32_t*>address(plan.bags.values))
            thread.ring.patience = sharing.ring_patience
        thread.locks_steps = plan.locks is not None and plan.bags is None
        thread.hidden = <float*>self.scratch((1 + FE_MAX_HIDDEN) * thread.inputs[0].stride, "f4")
        for i in range(FE_MAX_HIDDEN):
            thread.steps[i] = thread.hidden + (1 + i) * thread.inputs[0].stride
        self.view_losses(plan, sharing)

    cdef view_losses(self, plan, sharing):
        cdef Thread* thread = &self.thread
        cdef int i
        most_outputs = 1
        if (loss := plan.negative) is not None:
            self.view(&thread.negative.rows, loss.outputs, sharing, None)
            thread.negative.noise = <const Alias*>address(loss.noise)
            thread.negative.words = len(loss.noise)
            thread.negative.negatives = loss.negatives
            thread.negative.redraws = loss.redraws
            thread.negative.sets = sharing.negative_sets
            thread.negative.reuse = sharing.negative_reuse
            thread.negative.pool = <int32_t*>self.scratch(
                sharing.negative_sets * loss.negatives, "i4")
            most_outputs += loss.negatives
        if (loss := plan.hierarchical) is not None:
            self.view(&thread.hierarchical.rows, loss.outputs, sharing, None)
            thread.hierarchical.path_offsets = <const int64_t*>address(loss.paths.offsets)
            thread.hierarchical.paths = <const int32_t*>address(loss.paths.links)
            most_outputs += loss.paths.longest
        if (loss := plan.every) is not None:
            self.view(&thread.every.rows, loss.outputs, sharing, None)
            thread.every.count = len(loss.outputs)
            thread.every.is_softmax = loss.is_softmax
            thread.every.outputs = <float**>self.scratch(thread.every.count, np.intp)
            thread.every.scores = <float*>self.scratch(thread.every.count + FE_MAX_LANES, "f4")
            thread.every.signs = <float*>self.scratch(thread.every.count, "f4")
            for i in range(thread.every.count):
                thread.every.outputs[i] = row_address(&thread.every.rows, i)
                thread.every.signs[i] = -1
        thread.block.outputs = <float**>self.scratch(most_outputs, np.intp)
        thread.block.signs = <float*>self.scratch(most_outputs, "f4")

    cdef void* scratch(self, size, dtype) except NULL:
        self.held.append(aligned_zeros((max(size, 1),), dtype))
        return address(self.held[len(self.held) - 1])

    cdef view(self, Rows* rows, matrix, sharing, locks):
        self.matrices[self.matrix_count] = rows
        self.matrix_count += 1
        rows.level = active_level()
        rows.shared = <float*>address(matrix)
        rows.width = matrix.shape[1]
        rows.stride = (rows.width + FE_MAX_LANES - 1) // FE_MAX_LANES * FE_MAX_LANES
        rows.hot = min(sharing.hot_rows, len(matrix))
        rows.patience = sharing.uses_between_merges
        rows.mine = <float*>self.scratch(2 * rows.hot * rows.stride, "f4")
        rows.base = rows.mine + rows.hot * rows.stride
        rows.uses = <int32_t*>self.scratch(rows.hot + 1, "i4")
        if locks is not None:
            rows.locks = <const float*>address(locks)
            rows.lock_stride = len(locks) > 1
        copy_hot_rows(rows)

    def train(self, chunk, uint64_t seed, uint64_t number, double first_rate, double last_rate):
        """Train on chunk `number` of an epoch; return (words trained, loss, has diverged)."""
        cdef int i
        self.thread.random = scramble(seed + scramble(number))
        self.thread.block.totals.loss = 0
        fill_pool(&self.thread.negative, &self.thread.random)
        if self.takes_lines:
            trained = self.take_lines(chunk, first_rate, last_rate)
        else:
            trained = self.take_windows(chunk, first_rate, last_rate)
        with nogil:
            for i in range(self.matrix_count):
                merge_hot_rows(self.matrices[i])
        return trained, self.thread.block.totals.loss, self.thread.diverged

    cdef take_lines(self, chunk, double first_rate, double last_rate):
        cdef const int32_t[::1] order = chunk.order
        cdef Py_ssize_t done, count = order.shape[0]
        cdef Lines lines = Lines(
            <const int32_t*>address(chunk.lines.values),
            <const int64_t*>address(chunk.lines.offsets),
            <const int32_t*>address(chunk.labels.values),
            <const int64_t*>address(chunk.labels.offsets))
        with nogil:
            done = train_lines(&self.thread, &lines, &order[0], count, first_rate,
                               (last_rate - first_rate) / count, self.batch_words)
        return done

    cdef take_windows(self, chunk, double first_rate, double last_rate):
        cdef Thread* thread = &self.thread
        cdef const int32_t[::1] ids = chunk.ids
        cdef const int64_t[::1] offsets = chunk.offsets
        cdef const uint32_t[:, ::1] selection = chunk.selection
        cdef int64_t start = chunk.start, stop = chunk.stop
        if not 0 <= start < stop <= ids.shape[0]:
            raise ValueError("the chunk is empty or outside its corpus")
        cdef Py_ssize_t sentence = np.searchsorted(chunk.offsets, start, "right") - 1
        cdef Py_ssize_t margin = min(thread.window, ids.shape[0]), centres
        cdef Py_ssize_t room = min(stop - start + 2 * margin, ids.shape[0]) + AHEAD + 1
        words, inputs = np.empty(room, np.int32), np.empty(room, np.intp)
        sentence_ends = np.empty(stop - start, np.intp)
        cdef Text text
        text.words = <int32_t*>address(words)
        text.inputs = <float**>address(inputs)
        text.sentence_ends = <Py_ssize_t*>address(sentence_ends)
        text.sizes = NULL
        if thread.bags.offsets:
            thread.ring.size = min(2 * margin + 1, room)
            thread.ring.begin = thread.ring.end = 0
            slots = aligned_zeros((thread.ring.size, 2, thread.inputs[0].stride))
            sizes = np.empty(room, np.float32)
            thread.ring.slots, text.sizes = <float*>address(slots), <float*>address(sizes)
        with nogil:
            subsample(thread, &text, &ids[0], &offsets[sentence],
                      <const Selection*>&selection[0, 0], start, stop, margin)
            centres = text.last - text.first
            train_windows(thread, &text, first_rate, (last_rate - first_rate) / max(centres, 1),
                          max(centres * self.batch_words // (stop - start), 1))
        return centres
