"""Hogwild SGD: the loops that feed a chunk's windows, labelled lines or cells to their steps."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastembed._native.bags cimport (
    MOST_AHEAD, Bags, PartList, Parts, add_to_parts, average_parts, fetch_parts, list_parts,
)
from fastembed._native.loss cimport fill_pool, prefetch_path
from fastembed._native.rng cimport Alias, draw, scale_down, scramble
from fastembed._native.rows cimport (
    Rows, copy_hot_rows, count_uses, fe_prefetch, merge_hot_rows, prefetch_row, row_address,
)
from fastembed._native.senses cimport Senses, choose_senses
from fastembed._native.simd cimport (
    FE_GROUP, FE_MAX_HIDDEN, FE_MAX_LANES, FeCell, FeFactor, FeLevel, FeRowState, active_level,
)
from fastembed._native.step cimport (
    MOST_WAITING, Thread, check_scores, finish_steps, queue_hidden, step_each, step_joined,
    step_together,
)
from fastembed._native.strands cimport train_strands
from fastembed._native.text cimport (
    AHEAD, Selection, Sentence, Tags, Text, leave_ring, move_ring, open_document, subsample, swap,
)

import numpy as np

from fastembed._arrays import aligned_zeros

cdef enum:
    CHECK_EVERY = 64  # positions between looks at the scores
    CELL_BATCH = 1024  # cells between looks at the loss


cdef struct Lines:  # line i is the bags ids[offsets[i]:offsets[i + 1]], and likewise its labels
    const int32_t* ids
    const int64_t* offsets
    const int32_t* labels
    const int64_t* label_offsets


cdef inline void prefetch_ahead(Thread* thread, const Text* text, Py_ssize_t at) noexcept nogil:
    cdef const Rows* outputs = &thread.negative.rows
    fe_prefetch(text.inputs + at + 8 * AHEAD)
    fe_prefetch(text.words + at + 8 * AHEAD)
    if thread.window and not text.sizes:
        prefetch_row(text.inputs[at + AHEAD], thread.inputs[0].width)
    if thread.negative.negatives:
        prefetch_row(row_address(outputs, text.words[at + 2]), outputs.width)
    if thread.hierarchical.path_offsets:
        prefetch_path(&thread.hierarchical, text.words[at + 2], text.words[at + AHEAD])


cdef inline void train_position(
    Thread* thread, Text* text, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t tags = text.tags.count, reach = thread.window
    if thread.shrink_windows and reach:
        reach = 1 + scale_down(draw(&thread.random), <uint32_t>thread.window)
    cdef Py_ssize_t first = max(begin, at - reach) + 1, count = min(end, at + reach + 1) - first
    if tags + count == 0:
        return
    cdef int32_t centre = text.words[at]
    # With its first word in the centre's place, the context is one run that needs no copy.
    swap(text, at, first - 1)
    cdef float* centres_input = text.inputs[first - 1]
    cdef float** rows = text.inputs + first
    cdef int32_t* ids = text.words + first
    if tags == 1:  # it borrows the place that is left
        rows, ids = rows - 1, ids - 1
        rows[0], ids[0] = text.tags.inputs[0], text.tags.ids[0]
    elif tags:
        memcpy(text.tags.inputs + tags, rows, count * sizeof(float*))
        memcpy(text.tags.ids + tags, ids, count * sizeof(int32_t))
        rows, ids = text.tags.inputs, text.tags.ids
    if thread.skip_gram:
        step_each(thread, rows, ids, tags + count, centre)
    else:
        step_together(thread, rows, ids, text.sizes + first if text.sizes else NULL, tags + count,
                      tags if thread.block.is_frozen else tags + count, centre)
    text.inputs[first - 1], text.words[first - 1] = centres_input, centre
    swap(text, at, first - 1)
    if not text.sizes:  # on average, a word is context as often as it has context
        count_uses(thread.inputs, centre, <int32_t>count)


cdef inline void train_joined_position(
    Thread* thread, Text* text, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    cdef Tags* tags = &text.tags
    cdef Py_ssize_t other, count = tags.count
    if count != thread.joined_tags:  # one of the document's tags has no vector
        return
    for other in range(at - thread.window, at + thread.window + 1):
        if other != at:
            tags.ids[count] = text.words[other] if begin <= other < end else thread.padding
            tags.inputs[count] = row_address(thread.inputs, tags.ids[count])
            count_uses(thread.inputs, tags.ids[count], 1)
            count += 1
    step_joined(thread, tags.inputs, tags.ids, count,
                tags.count if thread.block.is_frozen else count, text.words[at])


cdef void train_windows(
    Thread* thread, Text* text, double rate, double rate_step, Py_ssize_t step_length
) noexcept nogil:
    cdef Py_ssize_t sentence, at, end, begin = 0, next_step = text.first
    for sentence in range(text.sentence_count):
        end = text.sentences[sentence].end
        if text.tags.offsets:
            open_document(thread, &text.tags, text.sentences[sentence].number)
        for at in range(max(begin, text.first), min(end, text.last)):
            if at == next_step:
                finish_steps(thread)
                thread.block.rate = <float>(rate + rate_step * (at - text.first))
                next_step += step_length
            if at % CHECK_EVERY == 0:
                check_scores(thread)
            if text.sizes:
                move_ring(thread, text, at, max(begin, at - thread.window),
                          min(end, at + thread.window + 1))
            if thread.stop[0] or thread.diverged:
                finish_steps(thread)
                return
            prefetch_ahead(thread, text, at)
            if thread.joined_tags:
                train_joined_position(thread, text, at, begin, end)
            else:
                train_position(thread, text, at, begin, end)
        begin = end
    finish_steps(thread)
    leave_ring(thread, text, begin)
    check_scores(thread)


cdef inline int list_line(
    Thread* thread, const Lines* lines, int32_t line, PartList* listed
) except -1 nogil:
    return list_parts(&thread.bags, lines.ids + lines.offsets[line],
                      lines.offsets[line + 1] - lines.offsets[line], listed)


cdef inline void train_line(
    Thread* thread, const Lines* lines, int32_t line, Parts parts, Parts* ahead
) noexcept nogil:
    """The mean of a line's rows predicts its labels, and they share the step."""
    cdef const int32_t* labels = lines.labels + lines.label_offsets[line]
    cdef Py_ssize_t label_count = lines.label_offsets[line + 1] - lines.label_offsets[line]
    if not (parts.count and label_count):
        return
    if thread.every.is_softmax or not thread.every.count:
        labels += scale_down(draw(&thread.random), <uint32_t>label_count)
        label_count = 1
    average_parts(&thread.bags, parts, thread.hidden[0], ahead)
    queue_hidden(thread, labels, label_count)
    finish_steps(thread)
    thread.inputs[0].level.sum_rows(thread.steps[0], thread.steps, NULL, 1,
                                    <int>thread.inputs[0].width, <float>1 / parts.count)
    add_to_parts(&thread.bags, parts, thread.steps[0], 1, ahead)
    check_scores(thread)


cdef Py_ssize_t train_lines(
    Thread* thread, const Lines* lines, PartList* lists, const int32_t* order, Py_ssize_t count,
    double rate, double rate_step, Py_ssize_t step_length,
) except -1 nogil:
    """The two `lists` take turns at holding this line and the next. Returns the number of bags."""
    cdef Py_ssize_t i, done = 0, next_step = 0
    cdef PartList* current = lists
    cdef PartList* following = lists + 1
    cdef Parts ahead
    list_line(thread, lines, order[0], following)
    for i in range(count):
        if thread.stop[0] or thread.diverged:
            break
        if done >= next_step:
            thread.block.rate = <float>(rate + rate_step * i)
            next_step = done + step_length
        current, following = following, current
        list_line(thread, lines, order[min(i + 1, count - 1)], following)
        ahead = Parts(following.values, min(following.count, MOST_AHEAD))
        train_line(thread, lines, order[i], Parts(current.values, current.count), &ahead)
        fetch_parts(&thread.bags, &ahead, MOST_AHEAD)
        done += lines.offsets[order[i] + 1] - lines.offsets[order[i]]
    return done


cdef void infer_document(
    Thread* thread, Text* text, const int32_t* ids, const int64_t* ends, const Selection* selection,
    Py_ssize_t epochs, double first_rate, double last_rate,
) noexcept nogil:
    """Start the tag's row, and train it on ids[ends[0]:ends[1]], from which its draws follow."""
    cdef Rows* tag = thread.inputs + 1
    cdef Py_ssize_t at, epoch
    cdef double rate_step = (last_rate - first_rate) / max(epochs - 1, 1)
    for at in range(ends[0], ends[1]):
        thread.random = scramble(thread.random + <uint64_t>ids[at] + 1)
    for at in range(tag.width):
        tag.shared[at] = <float>((<double>draw(&thread.random) / 2.0**64 - 0.5) / tag.width)
    fill_pool(&thread.negative, &thread.random)
    for epoch in range(epochs):
        if ends[0] == ends[1] or thread.stop[0] or thread.diverged:
            break
        subsample(thread, text, ids, ends, selection, ends[0], ends[1], 0)
        train_windows(thread, text, first_rate + rate_step * epoch, 0, text.last)


cdef void* address(array) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)  # which refuses one that is not contiguous
    PyBuffer_Release(&view)
    return view.buf


cdef Py_ssize_t whole_lines(Py_ssize_t floats) noexcept:
    return (floats + FE_MAX_LANES - 1) // FE_MAX_LANES * FE_MAX_LANES


cdef class Worker:
    """One thread's state for a plan, which has checked its own arrays.

    Training ends early once `stop[0]` is set.
    """

    cdef Thread thread
    cdef Rows* matrices[5]
    cdef int matrix_count
    cdef list held  # everything that `thread` points into
    cdef Text text
    cdef list held_for_text
    cdef Py_ssize_t widest_window  # in the text
    cdef Py_ssize_t batch_words
    cdef bint takes_lines
    cdef PartList line_parts[2]
    cdef Senses senses
    cdef object plan

    def __init__(self, plan, sharing, stop):
        cdef Thread* thread = &self.thread
        cdef int i
        self.plan, self.held = plan, [stop]
        self.batch_words = plan.batch_words
        self.takes_lines = plan.composer == "line"
        thread.stop = <const int*>address(stop)
        thread.block_rows = min(sharing.block_rows, FE_MAX_HIDDEN)
        thread.window = plan.window
        thread.shrink_windows = plan.shrink_windows
        thread.skip_gram = plan.composer == "each"
        thread.mean = plan.composer == "mean"
        thread.block.is_frozen = plan.is_frozen
        thread.block.totals.wants_loss = plan.compute_loss
        self.view(thread.inputs, plan.inputs, sharing, plan.locks)
        if plan.bags is not None:
            self.view(thread.inputs + 1, plan.ngrams, sharing, plan.ngram_locks)
            thread.bags = Bags(&thread.inputs[0], <const int64_t*>address(plan.bags.offsets),
                               <const uint32_t*>address(plan.bags.values))
            thread.ring_patience = sharing.ring_patience
        if (senses := plan.senses) is not None:
            self.senses = Senses(
                <const int32_t*>address(senses.firsts), <const float*>address(senses.weights), NULL,
                <float*>address(senses.centres), <int64_t*>address(senses.uses), senses.most,
                len(plan.inputs), senses.threshold, <float*>self.scratch(2 * senses.most, "f4"))
        if (documents := plan.documents) is not None:
            self.view(thread.inputs + 1, documents.vectors, None, documents.locks)
            thread.joined_tags = documents.joined_tags if plan.composer == "concatenate" else 0
            thread.padding = documents.padding
        if plan.bags is None:
            thread.locks_steps = thread.inputs[0].locks != NULL or thread.inputs[1].locks != NULL
        thread.hidden_stride = whole_lines(plan.hidden_width)
        thread.block.level, thread.block.width = active_level(), plan.hidden_width
        thread.strands = min(sharing.strands, FE_MAX_HIDDEN)
        thread.shares_noise = sharing.shares_noise
        thread.batch = min(sharing.batch, MOST_WAITING) if plan.can_wait else 1
        steps = FE_MAX_HIDDEN if thread.skip_gram else thread.batch
        thread.zeros = <float*>self.scratch((1 + thread.batch + steps) * thread.hidden_stride, "f4")
        for i in range(thread.batch):
            thread.hidden[i] = thread.zeros + (1 + i) * thread.hidden_stride
        for i in range(steps):
            thread.steps[i] = thread.zeros + (1 + thread.batch + i) * thread.hidden_stride
        self.view_losses(plan, sharing)

    def __dealloc__(self):
        free(self.line_parts[0].values)
        free(self.line_parts[1].values)

    cdef view_losses(self, plan, sharing):
        cdef Thread* thread = &self.thread
        cdef int i
        most_outputs = FE_GROUP  # the last group is copied whole
        if (loss := plan.negative) is not None:
            self.view(&thread.negative.rows, loss.outputs, sharing, None)
            thread.negative.noise = <const Alias*>address(loss.noise)
            thread.negative.words = len(loss.noise)
            thread.negative.negatives = loss.negatives
            thread.negative.redraws = loss.redraws
            thread.negative.sets = sharing.negative_sets
            thread.negative.reuse = sharing.negative_reuse
            most_outputs += 1 + loss.negatives
            thread.negative.pool = <float**>self.scratch(
                sharing.negative_sets * (1 + loss.negatives) + FE_GROUP, np.intp)
            thread.negative.signs = <float*>self.scratch(most_outputs, "f4")
            for i in range(1 + loss.negatives):
                thread.negative.signs[i] = -1 if i else 1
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
        rows.stride = whole_lines(rows.width)
        rows.hot = min(sharing.hot_rows, len(matrix)) if sharing else 0
        rows.patience = sharing.uses_between_merges if sharing else 1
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
            done = train_lines(&self.thread, &lines, self.line_parts, &order[0], count, first_rate,
                               (last_rate - first_rate) / count, self.batch_words)
        return done

    cdef take_windows(self, chunk, double first_rate, double last_rate):
        cdef const int32_t[::1] ids = chunk.ids
        cdef const int64_t[::1] offsets = chunk.offsets
        cdef const uint32_t[:, ::1] selection = chunk.selection
        cdef int64_t start = chunk.start, stop = chunk.stop
        if not 0 <= start < stop <= ids.shape[0]:
            raise ValueError("the chunk is empty or outside its corpus")
        cdef Py_ssize_t first = np.searchsorted(chunk.offsets, start, "right") - 1
        cdef Py_ssize_t margin = min(self.thread.window, ids.shape[0]), centres, step_length
        cdef double rate_step
        cdef Text* text = self.new_text(min(stop - start + 2 * margin, ids.shape[0]))
        cdef Py_ssize_t most_tags = 0
        if chunk.tags is not None:
            tag_offsets = chunk.tags.offsets[first : np.searchsorted(chunk.offsets, stop) + 1]
            most_tags = np.diff(tag_offsets).max()
            self.add_tags(chunk.tags.values, tag_offsets, most_tags)
        cdef bint has_senses = (
            self.senses.firsts != NULL and chunk.progress[1] > self.plan.senses.start)
        if has_senses:
            typical = self.plan.senses.typical(self.plan.inputs)
            self.senses.typical = <const float*>address(typical)
        with nogil:
            subsample(&self.thread, text, &ids[0], &offsets[first],
                      <const Selection*>&selection[0, 0], start, stop, margin)
            if text.bags != text.words:
                memcpy(text.bags, text.words,
                       (text.sentences[text.sentence_count - 1].end + AHEAD) * sizeof(int32_t))
            if has_senses:
                choose_senses(&self.thread, &self.senses, text)
            centres = text.last - text.first
            rate_step = (last_rate - first_rate) / max(centres, 1)
            step_length = max(centres * self.batch_words // (stop - start), 1)
            if most_tags == 1 and 1 < self.thread.strands <= text.sentence_count:
                train_strands(&self.thread, text, first_rate, rate_step, step_length)
            else:
                train_windows(&self.thread, text, first_rate, rate_step, step_length)
        return centres

    def infer(self, documents, const uint32_t[:, ::1] selection, uint64_t seed, Py_ssize_t epochs,
              double first_rate, double last_rate):
        """Return a new vector for each list of ids, and whether any has diverged."""
        cdef Thread* thread = &self.thread
        cdef const int32_t* ids = <const int32_t*>address(documents.values)
        cdef const int64_t[::1] offsets = documents.offsets
        cdef Py_ssize_t i, tags = max(thread.joined_tags, 1)  # the one vector takes every place
        cdef Py_ssize_t width = thread.inputs[1].width
        vectors = np.empty((offsets.shape[0] - 1, width), np.float32)
        cdef float* rows = <float*>address(vectors)
        cdef Text* text = self.new_text(offsets[offsets.shape[0] - 1])
        self.add_tags(np.zeros(tags, np.int32), np.array([0, tags], np.int64), tags)
        # Each step waits for this row, and longer if it straddles cache lines.
        cdef size_t start = <size_t>self.text_scratch((width + FE_MAX_LANES) * sizeof(float))
        thread.inputs[1].shared = <float*>((start + 63) // 64 * 64)
        memset(thread.block.totals.energy, 0, FE_MAX_LANES * sizeof(float))
        thread.diverged = False
        with nogil:
            for i in range(offsets.shape[0] - 1):
                thread.random = seed
                infer_document(thread, text, ids, &offsets[i], <const Selection*>&selection[0, 0],
                               epochs, first_rate, last_rate)
                memcpy(rows + i * width, thread.inputs[1].shared, width * sizeof(float))
        return vectors, thread.diverged

    cdef Text* new_text(self, Py_ssize_t words) except NULL:
        cdef Text* text = &self.text
        cdef Py_ssize_t room = words + AHEAD + 1
        memset(text, 0, sizeof(Text))
        self.held_for_text = []
        self.widest_window = 2 * self.thread.window
        if not self.thread.joined_tags:
            self.widest_window = min(self.widest_window, words)
        text.words = <int32_t*>self.text_scratch(room * sizeof(int32_t))
        text.bags = text.words
        if self.senses.firsts:
            text.bags = <int32_t*>self.text_scratch(room * sizeof(int32_t))
        text.inputs = <float**>self.text_scratch(room * sizeof(float*))
        text.sentences = <Sentence*>self.text_scratch(room * sizeof(Sentence))
        if self.thread.bags.offsets:
            text.sizes = <float*>self.text_scratch(room * sizeof(float))
            text.ring.size = self.widest_window + 1
            slots = aligned_zeros((text.ring.size, 2, self.thread.inputs[0].stride))
            self.held_for_text.append(slots)
            text.ring.slots = <float*>address(slots)
        return text

    cdef add_tags(self, rows, offsets, Py_ssize_t most):
        cdef Tags* tags = &self.text.tags
        self.held_for_text += [rows, offsets]
        tags.rows, tags.offsets = <const int32_t*>address(rows), <const int64_t*>address(offsets)
        tags.inputs = <float**>self.text_scratch((most + self.widest_window) * sizeof(float*))
        tags.ids = <int32_t*>self.text_scratch((most + self.widest_window) * sizeof(int32_t))

    cdef void* text_scratch(self, Py_ssize_t size) except NULL:
        memory = np.empty(size + 1, np.uint8)
        self.held_for_text.append(memory)
        return address(memory)


def fit_cells(
    words, contexts, const int32_t[:, ::1] cells, const float[::1] targets,
    const float[::1] weights, float rate, const int[::1] stop,
):
    """Take GloVe's step on each cell, until `stop[0]` is set; return (loss, has diverged).

    `words` and `contexts` are each a matrix and its rows' states, which the plan has checked.
    """
    cdef const FeLevel* level = active_level()
    cdef FeFactor left = FeFactor(<float*>address(words[0]), <FeRowState*>address(words[1]))
    cdef FeFactor right = FeFactor(<float*>address(contexts[0]), <FeRowState*>address(contexts[1]))
    cdef int count, width = words[0].shape[1]
    cdef Py_ssize_t at = 0
    cdef double loss, total = 0
    cdef bint diverged = False
    with nogil:
        while at < cells.shape[0] and not (stop[0] or diverged):
            count = <int>min(cells.shape[0] - at, CELL_BATCH)
            loss = level.fit_cells(left, right, <const FeCell*>&cells[at, 0], &targets[at],
                                   &weights[at], count, width, rate)
            # A target is a float's logarithm, so a healthy error is under 100. True of NaN too.
            diverged = not loss < 1e6 * count
            total += loss
            at += count
    return total, diverged
