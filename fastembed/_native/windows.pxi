# The window worker: each word of a batch is predicted from the words around it.
#
# Negative sampling goes to the tiles of runs.pxd. The loop here takes one position at a time, for
# the other losses, for inference, and where the tuning rules allow no tiles.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastembed._native.bags cimport parts_of
from fastembed._native.cache cimport (
    Cache, Entry, Held, empty_cache, hold, index_bags, input_rows, merge_mean, want_bags,
    want_parts,
)
from fastembed._native.loss cimport fill_pool, prefetch_path
from fastembed._native.noise cimport Sharing
from fastembed._native.rng cimport draw, scale_down, scramble
from fastembed._native.rows cimport (
    Rows, Wanted, count_uses, fe_prefetch, prefetch_row, prefetch_wanted, row_address,
)
from fastembed._native.senses cimport Senses, choose_senses
from fastembed._native.simd cimport (
    FE_BLOCK, FE_MAX_HIDDEN, FE_MAX_LANES, FE_TILE, FE_TILE_COLUMNS,
)
from fastembed._native.step cimport (
    CONCATENATE, DOCUMENTS, MEAN, SENSES, SKIP_GRAM, SUBWORDS, SUM, WORDS, Pace, Thread,
    check_scores, finish_steps, has_bags, keep_pace, step_concatenated, step_pooled, step_skip_gram,
)
from fastembed._native.text cimport (
    AHEAD, PADDING, Selection, Sentence, Tags, Text, draw_reach, find_rows, join_window,
    open_document, subsample, swap,
)
from fastembed._native.tiles cimport Tiles
from fastembed._native.runs cimport train_documents, train_words

import numpy as np

cdef enum:
    CHECK_EVERY = 64  # positions between looks at the scores
    CACHED_VALUES = 1 << 18  # of bags' means, and as many again for their last merges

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
        prefetch_path(&thread.hierarchical, text.words[at + 2], text.words[at + AHEAD],
                      thread.block.is_frozen)


cdef inline void train_position(
    Thread* thread, Text* text, Cache* cache, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t tags = text.tags.count, reach = draw_reach(thread)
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
    # A word is context about as often as it has context.
    count_uses(input_rows(thread, cache), centre, 1)


cdef inline void train_concatenated_position(
    Thread* thread, Text* text, Py_ssize_t at, const Sentence* sentence
) noexcept nogil:
    cdef Tags* tags = &text.tags
    cdef Py_ssize_t count = join_window(thread, text, at, sentence)
    step_concatenated(thread, tags.inputs, tags.ids, count,
                      tags.count if thread.block.is_frozen else count, text.words[at])
    count_uses(thread.inputs, text.words[at], 1)


cdef inline void hold_window(
    Thread* thread, Text* text, Cache* cache, Held* held, Py_ssize_t at, const Sentence* sentence
) noexcept nogil:
    cdef Wanted wanted
    cdef Py_ssize_t end = held.end
    hold(thread, cache, text, held, max(sentence.begin, at - thread.window),
         min(sentence.end, at + thread.window + 1))
    wanted.count = 0
    want_bags(thread, cache, text, held, held.end - end, &wanted)
    prefetch_wanted(&wanted, thread.inputs[0].width)


cdef void train_windows(Thread* thread, Text* text, Cache* cache, Pace pace) noexcept nogil:
    cdef Py_ssize_t number, at
    cdef const Sentence* sentence
    cdef Held held = Held(0, 0)
    if has_bags(thread):
        index_bags(thread, cache, text)
    for number in range(text.sentence_count):
        sentence = text.sentences + number
        if thread.mode == DOCUMENTS:
            open_document(thread, &text.tags, sentence.number)
        for at in range(max(sentence.begin, text.first), min(sentence.end, text.last)):
            if thread.stop[0] or thread.diverged:
                break
            keep_pace(thread, &pace, at - text.first)
            if at % CHECK_EVERY == 0:
                check_scores(thread)
            if has_bags(thread):
                hold_window(thread, text, cache, &held, at, sentence)
            prefetch_ahead(thread, text, at)
            if thread.composer == CONCATENATE:
                train_concatenated_position(thread, text, at, sentence)
            else:
                train_position(thread, text, cache, at, sentence.begin, sentence.end)
    finish_steps(thread)
    if has_bags(thread):
        empty_cache(thread, cache)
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
        find_rows(thread.inputs, text, text.inputs, AHEAD)
        train_windows(thread, text, NULL, Pace(first_rate + rate_step * epoch, 0, text.last, 0))


cdef class WindowWorker(BlockWorker):
    cdef Text text
    cdef list held_for_text
    cdef Py_ssize_t widest_window  # in the text
    cdef Senses senses
    cdef Cache cache
    cdef Tiles tiles
    cdef object weights

    def __init__(self, weights, tuning, stop):
        BlockWorker.__init__(self, weights, tuning, stop)
        cdef Thread* thread = &self.thread
        self.weights, extra = weights, weights.extra
        thread.composer, thread.mode = COMPOSERS[weights.window.composer], INPUTS[weights.inputs]
        thread.window, thread.shrink_windows = weights.window.size, weights.window.shrinks
        thread.block.is_frozen = weights.is_frozen
        # A cached mean is its word's private row already.
        self.view(thread.inputs, weights.words.matrix, None if has_bags(thread) else tuning,
                  weights.words.locks)
        if has_bags(thread):
            self.view(thread.inputs + 1, extra.rows.matrix, tuning, extra.rows.locks)
            self.view_bags(extra.bags)
            self.cache.merge_interval = tuning.cached_uses
            thread.inputs[1].allowance = ALLOWANCE  # many words' delayed changes meet in its rows
            if (shared := weights.shared_means(tuning)) is not None:
                self.held.append(shared)
                self.view(&self.cache.shared, shared[0], tuning, None)
                self.cache.shared_bases = <float*>address(shared[1])
            self.cache.fresh = <float*>self.scratch(thread.inputs[0].stride, "f4")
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
        self.make_block(weights.hidden_width, thread.queue_size,
                        FE_MAX_HIDDEN if thread.composer == SKIP_GRAM else thread.queue_size)
        self.view_losses(weights.losses, tuning)
        if tuning.tile_size and thread.negative.is_on:
            self.make_tiles(tuning)

    cdef make_tiles(self, tuning):
        cdef Tiles* tiles = &self.tiles
        cdef Py_ssize_t i, stride = self.thread.hidden_stride
        tiles.size, tiles.most_columns = tuning.tile_size, tuning.tile_columns
        tiles.document_run = max(tuning.document_run, 1)
        tiles.most_sharers = max(tuning.sharers, 1)
        tiles.sharing = Sharing(tuning.least_weight, tuning.most_weight, tuning.full_gain)
        if not (tiles.size in range(FE_BLOCK, FE_TILE + 1, FE_BLOCK)
                and tiles.most_columns in range(FE_BLOCK, FE_TILE_COLUMNS + 1, FE_BLOCK)):
            raise ValueError(f"a tile cannot have the shape of {tuning}")
        tiles.tile.redraws = self.thread.negative.redraws
        tiles.noise_levels = <const float*>address(self.weights.sampling.noise.levels)
        tiles.tile.usual_noise = <float*>self.scratch(2 * stride, "f4")
        tiles.tile.excess_noise = tiles.tile.usual_noise + stride
        cdef float* rows = <float*>self.scratch(2 * tiles.size * stride, "f4")
        for i in range(tiles.size):
            tiles.tile.hidden[i] = rows + i * stride
            tiles.tile.steps[i] = rows + (tiles.size + i) * stride
        for i in range(2 * FE_TILE_COLUMNS):
            tiles.ones[i] = 1
        if self.thread.composer == SKIP_GRAM and self.thread.window:
            self.held.append(band := self.weights.window.band)
            tiles.margins, tiles.margin_count = <int32_t*>address(band.margins), len(band.margins)
            tiles.weights = <float*>address(band.weights) + <Py_ssize_t>len(band.weights) // 2
            tiles.totals = <double*>address(band.totals) + <Py_ssize_t>len(band.totals) // 2
        self.thread.negative.is_on = False  # for the window loop, which takes any other loss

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
        cdef Py_ssize_t margin = min(thread.window, ids.shape[0]), centres
        cdef Pace pace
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
            check_rows(text.words, text.length, thread.inputs[0].count)
            find_rows(thread.inputs, text, text.inputs, PADDING)
            if thread.mode == SENSES:
                memcpy(text.bags, text.words, (text.length + AHEAD) * sizeof(int32_t))
            if chooses:
                choose_senses(thread, &self.senses, text)
            centres = text.last - text.first
            pace = Pace(first_rate, (last_rate - first_rate) / max(centres, 1),
                        max(centres * self.batch_words // (stop - start), 1), 0)
            if thread.negative.is_on or thread.hierarchical.is_on or thread.every.is_on:
                train_windows(thread, text, &self.cache, pace)
            if self.tiles.size:
                find_rows(&thread.negative.rows, text, text.outputs, PADDING)
                if thread.window > 0 if thread.composer == SKIP_GRAM else thread.mode != DOCUMENTS:
                    train_words(thread, text, &self.cache, &self.tiles, pace)
                if thread.mode == DOCUMENTS:
                    train_documents(thread, text, &self.tiles, pace)
        return centres

    def merge_means(self, float[:, :, ::1] means, Py_ssize_t start, Py_ssize_t stop):
        """Merge these bags' shared means, which come with their values at the last merge."""
        cdef Thread* thread = &self.thread
        cdef Wanted wanted
        cdef int32_t bag
        wanted.count = 0
        with nogil:
            for bag in range(start, stop):
                want_parts(thread, parts_of(&thread.bags, min(bag + 1, stop - 1)), &wanted)
                prefetch_wanted(&wanted, thread.inputs[0].width)
                merge_mean(thread, &self.cache, parts_of(&thread.bags, bag), &means[0, bag, 0],
                           &means[1, bag, 0])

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
        thread.inputs[1].shared = <float*>self.text_scratch(width * sizeof(float))
        memset(thread.block.totals.squared_scores, 0, FE_MAX_LANES * sizeof(float))
        thread.diverged = False
        if not thread.negative.is_filled:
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
        cdef Py_ssize_t room = words + AHEAD + 1, padded = words + 2 * PADDING
        memset(text, 0, sizeof(Text))
        self.held_for_text = []
        self.widest_window = 2 * self.thread.window
        if self.thread.composer != CONCATENATE:
            self.widest_window = min(self.widest_window, words)
        text.words = <int32_t*>self.text_scratch(padded * sizeof(int32_t))
        text.words = <int32_t*>memset(text.words, 0, PADDING * sizeof(int32_t)) + PADDING
        text.bags = text.words
        if self.thread.mode == SENSES:
            text.bags = <int32_t*>self.text_scratch(room * sizeof(int32_t))
        text.inputs = <float**>self.text_scratch(padded * sizeof(float*)) + PADDING
        text.sentences = <Sentence*>self.text_scratch(room * sizeof(Sentence))
        if self.tiles.size:
            text.outputs = <float**>self.text_scratch(padded * sizeof(float*)) + PADDING
        if self.tiles.size and self.thread.composer in (MEAN, SUM):
            self.make_window_lists(4 * min(self.thread.window, words) + FE_TILE)
        if has_bags(&self.thread):
            text.sizes = <float*>self.text_scratch(room * sizeof(float))
            self.make_cache(room)
        return text

    cdef make_window_lists(self, Py_ssize_t room):
        self.text.window_rows = <float**>self.text_scratch(room * sizeof(float*))
        self.held_for_text.append(numbers := np.ones((2, room), np.float32))
        self.text.window_weights = <float*>address(numbers)
        self.text.window_ones = self.text.window_weights + room

    cdef make_cache(self, Py_ssize_t room):
        cdef Cache* cache = &self.cache
        cdef Py_ssize_t i, stride = self.thread.inputs[0].stride
        cache.reserved = self.widest_window + 1 + self.tiles.size
        cache.free_count = min(room, 2 * cache.reserved + CACHED_VALUES // stride)
        if cache.free_count == room:
            cache.reserved = 0
        cache.table_bits = int(room).bit_length()
        cache.table = <int32_t*>self.text_scratch(sizeof(int32_t) << cache.table_bits)
        cache.entries = <Entry*>self.text_scratch(room * sizeof(Entry))
        cache.entry_at = <Entry**>self.text_scratch(room * sizeof(Entry*))
        cache.free = <float**>self.text_scratch(cache.free_count * sizeof(float*))
        cdef float* means = <float*>self.text_scratch(2 * cache.free_count * stride * sizeof(float))
        for i in range(cache.free_count):
            cache.free[i] = means + 2 * i * stride

    cdef add_tags(self, rows, offsets, Py_ssize_t most):
        cdef Tags* tags = &self.text.tags
        self.held_for_text += [rows, offsets]
        tags.rows, tags.offsets = <const int32_t*>address(rows), <const int64_t*>address(offsets)
        tags.inputs = <float**>self.text_scratch((most + self.widest_window) * sizeof(float*))
        tags.ids = <int32_t*>self.text_scratch((most + self.widest_window) * sizeof(int32_t))

    cdef void* text_scratch(self, Py_ssize_t size) except NULL:
        """Return memory that starts on a cache line, and lasts until the next text."""
        memory = np.empty(size + 64, np.uint8)
        self.held_for_text.append(memory)
        return on_cache_line(address(memory))
