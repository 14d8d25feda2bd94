# The window loop: each word of a batch is predicted from the words around it.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastembed._native.loss cimport fill_pool, prefetch_path
from fastembed._native.rng cimport draw, scale_down, scramble
from fastembed._native.rows cimport Rows, count_uses, fe_prefetch, prefetch_row, row_address
from fastembed._native.senses cimport Senses, choose_senses
from fastembed._native.simd cimport FE_MAX_HIDDEN, FE_MAX_LANES, FE_STRIP, FeWindow
from fastembed._native.step cimport (
    CONCATENATE, DOCUMENTS, MEAN, SENSES, SKIP_GRAM, SUBWORDS, SUM, WORDS, Thread, check_scores,
    finish_steps, has_bags, step_concatenated, step_pooled, step_skip_gram,
)
from fastembed._native.text cimport (
    AHEAD, Selection, Sentence, Tags, Text, leave_ring, move_ring, open_document, subsample, swap,
)
from fastembed._native.tiles cimport Tile, train_tiles

import numpy as np

from fastembed._arrays import aligned_zeros

cdef enum:
    CHECK_EVERY = 64  # positions between looks at the scores

COMPOSERS = {"skip-gram": SKIP_GRAM, "mean": MEAN, "sum": SUM, "concatenate": CONCATENATE}
INPUTS = {"words": WORDS, "subwords": SUBWORDS, "senses": SENSES, "documents": DOCUMENTS}


cdef inline void prefetch_ahead(Thread* thread, const Text* text, Py_ssize_t at) noexcept nogil:
    cdef const Rows* outputs = &thread.negative.rows
    fe_prefetch(text.inputs + at + 8 * AHEAD)
    fe_prefetch(text.words + at + 8 * AHEAD)
    if thread.window and not has_bags(thread):
        prefetch_row(text.inputs[at + AHEAD], thread.inputs[0].width)
    if thread.negative.is_on:
        prefetch_row(row_address(outputs, text.words[at + 2]), outputs.width)
    if thread.hierarchical.is_on:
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
    if thread.composer == SKIP_GRAM:
        step_skip_gram(thread, rows, ids, tags + count, centre)
    else:
        step_pooled(thread, rows, ids, text.sizes + first if has_bags(thread) else NULL,
                    tags + count, tags if thread.block.is_frozen else tags + count, centre)
    text.inputs[first - 1], text.words[first - 1] = centres_input, centre
    swap(text, at, first - 1)
    if not has_bags(thread):  # on average, a word is context as often as it has context
        count_uses(thread.inputs, centre, <int32_t>count)


cdef inline void train_concatenated_position(
    Thread* thread, Text* text, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    cdef Tags* tags = &text.tags
    cdef Py_ssize_t other, count = tags.count
    for other in range(at - thread.window, at + thread.window + 1):
        if other != at:
            tags.ids[count] = text.words[other] if begin <= other < end else thread.padding
            tags.inputs[count] = row_address(thread.inputs, tags.ids[count])
            count_uses(thread.inputs, tags.ids[count], 1)
            count += 1
    step_concatenated(thread, tags.inputs, tags.ids, count,
                      tags.count if thread.block.is_frozen else count, text.words[at])


cdef void train_windows(
    Thread* thread, Text* text, double rate, double rate_step, Py_ssize_t step_length
) noexcept nogil:
    cdef Py_ssize_t sentence, at, end, begin = 0, next_step = text.first
    for sentence in range(text.sentence_count):
        end = text.sentences[sentence].end
        if thread.mode == DOCUMENTS:
            open_document(thread, &text.tags, text.sentences[sentence].number)
        for at in range(max(begin, text.first), min(end, text.last)):
            if at == next_step:
                finish_steps(thread)
                thread.block.rate = <float>(rate + rate_step * (at - text.first))
                next_step += step_length
            if at % CHECK_EVERY == 0:
                check_scores(thread)
            if has_bags(thread):
                move_ring(thread, text, at, max(begin, at - thread.window),
                          min(end, at + thread.window + 1))
            if thread.stop[0] or thread.diverged:
                finish_steps(thread)
                return
            prefetch_ahead(thread, text, at)
            if thread.composer == CONCATENATE:
                train_concatenated_position(thread, text, at, begin, end)
            else:
                train_position(thread, text, at, begin, end)
        begin = end
    finish_steps(thread)
    leave_ring(thread, text, begin)
    check_scores(thread)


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
    thread.negative.turn = scale_down(draw(&thread.random), thread.negative.sets)
    for epoch in range(epochs):
        if ends[0] == ends[1] or thread.stop[0] or thread.diverged:
            break
        subsample(thread, text, ids, ends, selection, ends[0], ends[1], 0)
        train_windows(thread, text, first_rate + rate_step * epoch, 0, text.last)


cdef class WindowWorker(BlockWorker):
    cdef Text text
    cdef list held_for_text
    cdef Py_ssize_t widest_window  # in the text
    cdef Senses senses
    cdef Tile tile
    cdef object weights

    def __init__(self, weights, tuning, stop):
        BlockWorker.__init__(self, weights, tuning, stop)
        cdef Thread* thread = &self.thread
        self.weights, extra = weights, weights.extra
        thread.composer, thread.mode = COMPOSERS[weights.window.composer], INPUTS[weights.inputs]
        thread.window, thread.shrink_windows = weights.window.size, weights.window.shrinks
        thread.block.is_frozen = weights.is_frozen
        thread.run = min(tuning.tile_run, FE_MAX_HIDDEN)
        thread.stretches = min(tuning.tile_stretches, FE_MAX_HIDDEN // thread.run)
        # A bag's rows are written once for each position anyway, so borrowing would save nothing.
        for_inputs = None if tuning.borrows_rows and has_bags(thread) else tuning
        self.view(thread.inputs, weights.words.matrix, for_inputs, weights.words.locks)
        if has_bags(thread):
            self.view(thread.inputs + 1, extra.rows.matrix, for_inputs, extra.rows.locks)
            self.view_bags(extra.bags)
            thread.refresh_interval = tuning.subword_refresh
        if thread.mode == SENSES:
            self.senses = Senses(
                <const int32_t*>address(extra.firsts), <const float*>address(extra.weights), NULL,
                <float*>address(extra.centres), <int64_t*>address(extra.uses), extra.most,
                thread.inputs[0].count, extra.threshold, <float*>self.scratch(2 * extra.most, "f4"))
        if thread.mode == DOCUMENTS:
            self.view(thread.inputs + 1, extra.rows.matrix, None, extra.rows.locks)
            thread.joined_tags, thread.padding = extra.joined_tags, extra.padding
        if not has_bags(thread):
            thread.locks_steps = thread.inputs[0].locks != NULL or thread.inputs[1].locks != NULL
        cdef int slots = max(thread.queue_size, thread.stretches * thread.run)
        self.make_block(weights.hidden_width, slots,
                        FE_MAX_HIDDEN if thread.composer == SKIP_GRAM else slots)
        self.view_losses(weights.losses, tuning)
        if thread.stretches * thread.run > 1:
            negatives = thread.negative.negatives
            self.tile.negatives = <float**>self.scratch(negatives, np.intp)
            self.tile.noise = <uint32_t*>self.scratch(negatives, "u4")

    cdef take(self, batch, double first_rate, double last_rate):
        cdef Thread* thread = &self.thread
        span = batch.data
        cdef const int32_t[::1] ids = span.ids
        cdef const int64_t[::1] offsets = span.offsets
        cdef const uint32_t[:, ::1] selection = span.selection
        cdef int64_t start = span.start, stop = span.stop
        if not 0 <= start < stop <= ids.shape[0]:
            raise ValueError("the batch is empty or outside its corpus")
        cdef Py_ssize_t first = np.searchsorted(span.offsets, start, "right") - 1
        cdef Py_ssize_t margin = min(thread.window, ids.shape[0]), kept, centres, step_length
        cdef double rate_step
        cdef Text* text = self.new_text(min(stop - start + 2 * margin, ids.shape[0]))
        cdef Py_ssize_t most_tags = 0
        if thread.mode == DOCUMENTS:
            tag_offsets = span.tags.offsets[first : np.searchsorted(span.offsets, stop) + 1]
            most_tags = (tag_counts := np.diff(tag_offsets)).max()
            if thread.composer == CONCATENATE and (tag_counts != thread.joined_tags).any():
                raise ValueError("dm_tag_count no longer fits the documents; keep it as it was")
            self.add_tags(span.tags.values, tag_offsets, most_tags)
            check_rows(text.tags.rows + text.tags.offsets[0], np.ptp(tag_offsets),
                       thread.inputs[1].count)
        cdef bint chooses = thread.mode == SENSES and batch.progress[1] > self.weights.extra.start
        if chooses:
            typical = self.weights.extra.typical(self.weights.words.matrix)
            self.senses.typical = <const float*>address(typical)
        with nogil:
            subsample(thread, text, &ids[0], &offsets[first], <const Selection*>&selection[0, 0],
                      start, stop, margin)
            kept = text.sentences[text.sentence_count - 1].end
            check_rows(text.words, kept, thread.inputs[0].count)
            if thread.mode == SENSES:
                memcpy(text.bags, text.words, (kept + AHEAD) * sizeof(int32_t))
            if chooses:
                choose_senses(thread, &self.senses, text)
            centres = text.last - text.first
            rate_step = (last_rate - first_rate) / max(centres, 1)
            step_length = max(centres * self.batch_words // (stop - start), 1)
            if self.tile.noise and (thread.mode != DOCUMENTS or (
                most_tags == 1 and thread.stretches <= text.sentence_count
            )):
                train_tiles(thread, text, &self.tile, first_rate, rate_step, step_length)
            else:
                train_windows(thread, text, first_rate, rate_step, step_length)
        return centres

    def infer(self, documents, const uint32_t[:, ::1] selection, uint64_t seed, Py_ssize_t epochs,
              double first_rate, double last_rate):
        """Return a new vector for each list of ids, and whether any has diverged."""
        cdef Thread* thread = &self.thread
        cdef const int32_t* ids = <const int32_t*>address(documents.values)
        cdef const int64_t[::1] offsets = documents.offsets
        cdef Py_ssize_t i, tags = 1
        if thread.composer == CONCATENATE:  # the one vector takes every place
            tags = thread.joined_tags
        cdef Py_ssize_t width = thread.inputs[1].width
        check_rows(ids, offsets[offsets.shape[0] - 1], thread.inputs[0].count)
        vectors = np.empty((offsets.shape[0] - 1, width), np.float32)
        cdef float* rows = <float*>address(vectors)
        cdef Text* text = self.new_text(offsets[offsets.shape[0] - 1])
        self.add_tags(np.zeros(tags, np.int32), np.array([0, tags], np.int64), tags)
        # Each step waits for this row, and longer if it straddles cache lines.
        cdef size_t start = <size_t>self.text_scratch((width + FE_MAX_LANES) * sizeof(float))
        thread.inputs[1].shared = <float*>((start + 63) // 64 * 64)
        memset(thread.block.totals.squared_scores, 0, FE_MAX_LANES * sizeof(float))
        thread.diverged = False
        if not thread.negative.sets_drawn:
            thread.random = seed
            fill_pool(&thread.negative, &thread.random)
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
        if self.thread.composer != CONCATENATE:
            self.widest_window = min(self.widest_window, words)
        text.words = <int32_t*>self.text_scratch(room * sizeof(int32_t))
        text.bags = text.words
        if self.thread.mode == SENSES:
            text.bags = <int32_t*>self.text_scratch(room * sizeof(int32_t))
        text.inputs = <float**>self.text_scratch(room * sizeof(float*))
        text.sentences = <Sentence*>self.text_scratch(room * sizeof(Sentence))
        if has_bags(&self.thread):
            text.sizes = <float*>self.text_scratch(room * sizeof(float))
            text.ring.size = self.widest_window + 1
            slots = aligned_zeros((text.ring.size, 2, self.thread.inputs[0].stride))
            self.held_for_text.append(slots)
            text.ring.slots = <float*>address(slots)
        cdef Py_ssize_t spanned = self.widest_window + FE_MAX_HIDDEN  # by a run's windows
        if self.tile.noise and self.thread.composer == MEAN:
            sums = aligned_zeros((spanned + 1, FE_STRIP, FE_MAX_LANES))
            self.held_for_text.append(sums)
            self.tile.sums = <float*>address(sums)
            self.tile.windows = <FeWindow*>self.text_scratch(2 * spanned * sizeof(FeWindow))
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
