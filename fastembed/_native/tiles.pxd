# The fast loop for negative sampling. A tile is up to 16 positions whose hidden vectors meet one
# set of negatives, each with its own target, so that most of the work is a small matrix product.
#
# A tile takes a run of neighbouring positions from each of several stretches of the batch. Long
# runs find their rows in the cache. Many stretches keep the hidden vectors unlike each other, so
# that their pushes on a shared negative do not add up.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from fastembed._native.bags cimport Parts, add_to_parts, average_parts, parts_of
from fastembed._native.loss cimport (
    Block, NegativeSampling, draw_noise, negative_sampling, share_noise, step_queue,
)
from fastembed._native.rng cimport draw, scale_down
from fastembed._native.rows cimport (
    Rows, fe_prefetch, merge_private_rows, prefetch_row, row_address, use_row,
)
from fastembed._native.simd cimport FE_GROUP, FE_MAX_HIDDEN, FeWindow
from fastembed._native.step cimport DOCUMENTS, MEAN, Thread, check_scores, has_bags
from fastembed._native.text cimport Text

cdef enum:
    BORROWED_POSITIONS = 32  # that pass before borrowed rows are returned
    PAIRS_IN_A_USE = 6  # an output row's uses count windows, which hold about so many pairs


cdef struct Place:  # a position, and the sentence that holds it
    Py_ssize_t at
    Py_ssize_t begin
    Py_ssize_t end
    float* tag  # the row of that sentence's one tag, or NULL


cdef struct Stretch:
    Place next
    Py_ssize_t sentence
    Py_ssize_t stop


cdef struct Tile:
    Place places[FE_MAX_HIDDEN]
    int size
    int run_ends[FE_MAX_HIDDEN]
    int runs
    float** negatives
    uint32_t* noise  # the rows of the next set, which are being fetched
    float* wanted[2 * FE_MAX_HIDDEN + 1]  # by the next tile, and then a row that is in the cache
    int wanted_count
    int fetched
    FeWindow* windows  # scratch for sum_windows, as are the sums
    float* sums


cdef inline Py_ssize_t draw_reach(Thread* thread) noexcept nogil:
    if thread.shrink_windows and thread.window:
        return 1 + scale_down(draw(&thread.random), <uint32_t>thread.window)
    return thread.window


cdef inline float* tag_of(Thread* thread, const Text* text, Py_ssize_t sentence) noexcept nogil:
    """Return the row of a sentence's one tag, or NULL."""
    if thread.mode != DOCUMENTS:
        return NULL
    cdef Py_ssize_t number = text.sentences[sentence].number
    if text.tags.offsets[number] == text.tags.offsets[number + 1]:
        return NULL
    return row_address(thread.inputs + 1, text.tags.rows[text.tags.offsets[number]])


cdef inline void step_tile(Thread* thread, Tile* tile, float** targets) noexcept nogil:
    """The block's hidden vectors predict their targets, while the next negatives arrive."""
    cdef NegativeSampling* loss = &thread.negative
    cdef Block* block = &thread.block
    cdef int j, uses = 1 + block.m // PAIRS_IN_A_USE if thread.composer != MEAN else 1
    cdef float* ahead[2 * FE_MAX_HIDDEN]
    cdef int listed = min(loss.negatives, 2 * block.m)
    for j in range(loss.negatives):
        use_row(&loss.rows, tile.noise[j], uses)
        tile.negatives[j] = row_address(&loss.rows, tile.noise[j])
        tile.noise[j] = draw_noise(loss, &thread.random)
        if j < listed:
            ahead[j] = row_address(&loss.rows, tile.noise[j])
        else:
            prefetch_row(row_address(&loss.rows, tile.noise[j]), block.width)
    for j in range(listed, 2 * block.m):
        ahead[j] = tile.wanted[tile.fetched]
        tile.fetched += tile.fetched < tile.wanted_count
    loss.sets_drawn += 1
    block.tally.tile_steps += block.m
    share_noise(loss, block, targets, tile.negatives, ahead, &thread.random)


cdef inline void borrow_around(
    Rows* rows, const Text* text, const Tile* tile, Py_ssize_t reach
) noexcept nogil:
    cdef Py_ssize_t at, done = 0
    cdef const Place* place
    cdef int i
    for i in range(tile.size if rows.borrowed else 0):
        place = tile.places + i
        for at in range(max(place.begin, place.at - reach, done),
                        min(place.end, place.at + reach + 1)):
            use_row(rows, text.words[at], 0)
            done = at


cdef inline void train_skip_grams(Thread* thread, Text* text, Tile* tile) noexcept nogil:
    """Each position's input predicts the words of its window, one after another.

    A bag is averaged into a slot that trains like any row. Its change then goes to all its rows.
    """
    cdef Rows* outputs = &thread.negative.rows
    cdef Block* block = &thread.block
    cdef Py_ssize_t firsts[FE_MAX_HIDDEN]
    cdef Py_ssize_t counts[FE_MAX_HIDDEN]
    cdef float* inputs[FE_MAX_HIDDEN]
    cdef float* hidden[FE_MAX_HIDDEN]
    cdef float* targets[FE_MAX_HIDDEN]
    cdef Py_ssize_t at, pair, most = 0, reach = draw_reach(thread)
    cdef Parts bags[FE_MAX_HIDDEN]
    cdef Parts ahead
    cdef int i, m
    borrow_around(outputs, text, tile, reach)
    for i in range(tile.size):
        at = tile.places[i].at
        firsts[i] = max(tile.places[i].begin, at - reach)
        counts[i] = min(tile.places[i].end, at + reach + 1) - firsts[i] - 1
        most = max(most, counts[i])
        use_row(outputs, text.words[at], 1)
        if has_bags(thread):
            inputs[i] = thread.hidden[i]
            bags[i] = parts_of(&thread.bags, text.bags[at])
            ahead = parts_of(&thread.bags, text.bags[tile.places[min(i + 1, tile.size - 1)].at])
            average_parts(&thread.bags, bags[i], inputs[i], &ahead)
            memcpy(thread.steps[i], inputs[i], block.width * sizeof(float))
        else:
            inputs[i] = text.inputs[at]
            use_row(thread.inputs, text.words[at], <int32_t>counts[i])
    block.hidden = block.steps = &hidden[0]
    for pair in range(most):
        if thread.stop[0]:
            break
        m = 0
        for i in range(tile.size):  # without a branch, which could not be predicted
            at = firsts[i] + min(pair, counts[i])
            at += at >= tile.places[i].at
            hidden[m], targets[m] = inputs[i], row_address(outputs, text.words[at])
            m += pair < counts[i]
        block.m = m
        step_tile(thread, tile, targets)
    for i in range(tile.size if has_bags(thread) else 0):
        block.level.add_to_rows(inputs + i, 1, thread.steps[i], block.width, -1)
        add_to_parts(&thread.bags, bags[i], inputs[i], <int32_t>counts[i], &ahead)


cdef inline void train_tags(Thread* thread, Text* text, Tile* tile) noexcept nogil:
    """Each document's vector predicts a word (PV-DBOW). One that comes twice steps alone the
    second time, since it would learn negatives that it met again and again."""
    cdef NegativeSampling* loss = &thread.negative
    cdef Block* block = &thread.block
    cdef float* hidden[FE_MAX_HIDDEN]
    cdef float* targets[FE_MAX_HIDDEN]
    cdef int32_t word
    cdef int i, j, m = 0
    cdef bint is_repeated
    for i in range(tile.size):
        hidden[m], word, is_repeated = tile.places[i].tag, text.words[tile.places[i].at], False
        for j in range(m):
            is_repeated |= hidden[j] == hidden[m]
        if is_repeated:
            block.m, block.hidden, block.steps, block.start = 1, hidden + m, hidden + m, hidden[m]
            negative_sampling(loss, block, word, &thread.random)
            step_queue(block)
        elif hidden[m]:
            use_row(&loss.rows, word, 1)
            targets[m] = row_address(&loss.rows, word)
            m += 1
    block.m, block.hidden, block.steps = m, &hidden[0], &hidden[0]
    step_tile(thread, tile, targets)


cdef inline void average_run(
    Thread* thread, Text* text, Tile* tile, int first, int last, Py_ssize_t reach
) noexcept nogil:
    """Set the hidden vectors of one run. A position with nothing to average gets a scale of 0."""
    cdef Py_ssize_t begin, end, start = max(tile.places[first].begin, tile.places[first].at - reach)
    cdef const Place* place
    cdef float* tag
    cdef int i, count
    for i in range(first, last):
        place = tile.places + i
        begin, end = max(place.begin, place.at - reach), min(place.end, place.at + reach + 1)
        count = <int>(end - begin - (place.tag == NULL))
        tag = place.tag if place.tag else thread.zeros
        tile.windows[i] = FeWindow(
            thread.hidden[i], text.inputs[place.at], tag, <int>(begin - start), <int>(end - start),
            <float>(count > 0) / max(count, 1))
        use_row(thread.inputs, text.words[place.at], <int32_t>(end - begin - 1))
    thread.block.level.sum_windows(tile.windows + first, last - first, text.inputs + start,
                                   tile.windows[last - 1].end, thread.block.width, tile.sums)


cdef inline void return_steps(
    Thread* thread, Text* text, Tile* tile, int first, int last, Py_ssize_t reach, float** steps
) noexcept nogil:
    """Give each row the steps of the run's windows that hold it. Since all reach equally far,
    those are the positions in its own window."""
    cdef const Place* places = tile.places + first
    cdef const Place* place
    cdef int i, count = 0, size = last - first
    cdef Py_ssize_t at, start = places[0].at
    cdef float* tag
    cdef float* own
    for at in range(max(places[0].begin, start - reach),
                    min(places[size - 1].end, start + size + reach)):
        i = <int>min(max(at - start, 0), size - 1)
        place = places + i
        own = steps[first + i] if at == place.at else thread.zeros
        tile.windows[count] = FeWindow(
            text.inputs[at], own, text.inputs[at],
            <int>(max(place.begin, at - reach, start) - start),
            <int>(min(place.end, at + reach + 1, start + size) - start), 1)
        count += 1
    i = 0 if thread.mode == DOCUMENTS else size
    while i < size:
        tag, at = places[i].tag, min(places[i].end - start, size)
        tile.windows[count] = FeWindow(tag, thread.zeros, tag, i, <int>at, 1)
        count += tag != NULL
        i = <int>at
    thread.block.level.sum_windows(tile.windows, count, steps + first, size, thread.block.width,
                                   tile.sums)


cdef inline void train_means(Thread* thread, Text* text, Tile* tile) noexcept nogil:
    """The mean of each window predicts its centre (CBOW, PV-DM), as in `step_pooled`."""
    cdef Rows* outputs = &thread.negative.rows
    cdef Block* block = &thread.block
    cdef Py_ssize_t reaches[FE_MAX_HIDDEN]
    cdef float* hidden[FE_MAX_HIDDEN]
    cdef float* steps[FE_MAX_HIDDEN]
    cdef float* targets[FE_MAX_HIDDEN]
    cdef float* found[FE_MAX_HIDDEN]
    cdef int i, run, first = 0, m = 0
    # After a single group of outputs, a step can replace its hidden vector, which spares the cache.
    cdef bint is_one_group = thread.negative.negatives < FE_GROUP and not thread.negative.redraws
    cdef float** room = &thread.hidden[0] if is_one_group else &thread.steps[0]
    borrow_around(thread.inputs, text, tile, thread.window)
    for run in range(tile.runs):
        reaches[run] = draw_reach(thread)
        average_run(thread, text, tile, first, tile.run_ends[run], reaches[run])
        first = tile.run_ends[run]
    for i in range(tile.size):
        steps[i] = thread.zeros
        if tile.windows[i].scale:
            use_row(outputs, text.words[tile.places[i].at], 1)
            targets[m] = row_address(outputs, text.words[tile.places[i].at])
            hidden[m], steps[i], found[m] = thread.hidden[i], room[i], room[i]
            m += 1
    block.m, block.hidden, block.steps = m, &hidden[0], &found[0]
    step_tile(thread, tile, targets)
    first = 0
    for run in range(tile.runs):
        return_steps(thread, text, tile, first, tile.run_ends[run], reaches[run], steps)
        first = tile.run_ends[run]


cdef inline void want_next_rows(Thread* thread, const Text* text, Tile* tile) noexcept nogil:
    """List the rows that come into reach when each run moves on."""
    cdef const Rows* outputs = &thread.negative.rows
    cdef Py_ssize_t at, last = text.last - 1
    cdef Py_ssize_t inputs_lead = thread.window if thread.composer == MEAN else 0
    cdef Py_ssize_t outputs_lead = thread.window - inputs_lead
    cdef int i, count = 0
    for i in range(tile.fetched, tile.wanted_count):  # the last tile had no time for these
        prefetch_row(tile.wanted[i], outputs.width)
    for i in range(tile.size):
        at = tile.places[i].at + thread.run
        fe_prefetch(text.inputs + at + 4 * thread.run + 16)
        fe_prefetch(text.words + at + 4 * thread.run + 32)
        tile.wanted[count] = row_address(outputs, text.words[min(at + outputs_lead, last)])
        tile.wanted[count + 1] = text.inputs[min(at + inputs_lead, last)]
        count += 2 if thread.window and not has_bags(thread) else 1
    tile.wanted[count], tile.wanted_count, tile.fetched = thread.zeros, count, 0


cdef inline void take_run(Thread* thread, Text* text, Tile* tile, Stretch* stretch) noexcept nogil:
    cdef Place* next = &stretch.next
    cdef Py_ssize_t at, stop = min(next.at + thread.run, stretch.stop)
    if next.at >= stop:
        return
    for at in range(next.at, stop):
        while at >= next.end:
            stretch.sentence += 1
            next.begin, next.end = next.end, text.sentences[stretch.sentence].end
            next.tag = tag_of(thread, text, stretch.sentence)
        tile.places[tile.size] = Place(at, next.begin, next.end, next.tag)
        tile.size += 1
    next.at = stop
    tile.run_ends[tile.runs] = tile.size
    tile.runs += 1


cdef inline void train_tiles(
    Thread* thread, Text* text, Tile* tile, double rate, double rate_step, Py_ssize_t step_length
) noexcept nogil:
    """Each document has at most one tag."""
    cdef Stretch stretches[FE_MAX_HIDDEN]
    cdef Py_ssize_t length = (text.last - text.first + thread.stretches - 1) // thread.stretches
    cdef Py_ssize_t done = 0, next_step = 0, next_return = BORROWED_POSITIONS
    cdef int i
    tile.wanted_count = tile.fetched = 0
    for i in range(thread.stretches):
        stretches[i] = Stretch(Place(text.first + i * length, 0, 0, NULL), -1,
                               min(text.first + (i + 1) * length, text.last))
    for i in range(thread.negative.negatives):
        tile.noise[i] = draw_noise(&thread.negative, &thread.random)
    while done < text.last - text.first and not (thread.stop[0] or thread.diverged):
        if done >= next_step:
            thread.block.rate = <float>(rate + rate_step * done)
            next_step += step_length
        tile.size = tile.runs = 0
        for i in range(thread.stretches):
            take_run(thread, text, tile, stretches + i)
        want_next_rows(thread, text, tile)
        if thread.composer == MEAN:
            train_means(thread, text, tile)
        elif thread.window:
            train_skip_grams(thread, text, tile)
        else:
            train_tags(thread, text, tile)
        check_scores(thread)
        done += tile.size
        if thread.negative.rows.borrowed and done >= next_return:
            merge_private_rows(&thread.negative.rows)
            merge_private_rows(thread.inputs)
            next_return = done + BORROWED_POSITIONS
