# The classifier's loop: the mean of a line's rows predicts its labels.
#
# A line is a record of int32 values, which `fastembed.tasks.lines.records_of` describes.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free, realloc

from fastembed._native.bags cimport Parts, part_address, parts_of
from fastembed._native.rng cimport draw, scale_down
from fastembed._native.rows cimport count_uses, fe_prefetch
from fastembed._native.step cimport Thread, check_scores, finish_steps, queue_hidden

cdef enum:  # a record's header
    BAG_COUNT, PART_COUNT, LABEL_COUNT, WORD_COUNT, WEIGHT, HEADER_SIZE

cdef enum:
    ROWS_IN_A_CALL = 24
    LEAST_LEAD = 64  # rows of a line that are requested before its turn
    MOST_LEAD = 384  # more would evict the rows of the line in hand


cdef struct Limits:
    Py_ssize_t bags
    Py_ssize_t labels


cdef struct RowList:  # the rows of one line
    Limits limits
    float** rows  # the first place is spare, for a running sum
    Py_ssize_t count
    Py_ssize_t room
    Py_ssize_t fetched
    Py_ssize_t stride  # one use of a row in so many counts towards its merge
    Py_ssize_t uncounted  # uses before the next that counts


cdef inline void list_parts(Thread* thread, Parts parts, RowList* listed) noexcept nogil:
    cdef float** rows = listed.rows + 1 + listed.count
    cdef Py_ssize_t i
    listed.count += parts.count
    for i in range(parts.count):
        rows[i] = part_address(&thread.bags, parts.values[i])
    if thread.inputs[0].hot:
        i = listed.uncounted
        while i < parts.count:
            count_uses(thread.inputs + (parts.values[i] & 1), parts.values[i] >> 1, 1)
            i += listed.stride
        listed.uncounted = i - parts.count


cdef int check_line(const Thread* thread, const int32_t* line, Limits limits) except -1 nogil:
    cdef const int32_t* parts = line + HEADER_SIZE + line[BAG_COUNT]
    cdef int32_t word = -1, ngram = -1, row, is_ngram
    cdef Py_ssize_t i
    for i in range(line[PART_COUNT]):  # with masks, so that compilers vectorise it
        row, is_ngram = <int32_t>(<uint32_t>parts[i] >> 1), -(parts[i] & 1)
        word, ngram = max(word, row | is_ngram), max(ngram, row | ~is_ngram)
    check_rows(&word, word >= 0, thread.inputs[0].count)
    check_rows(&ngram, ngram >= 0, thread.inputs[1].count)
    check_rows(line + HEADER_SIZE, line[BAG_COUNT], limits.bags)
    return check_rows(parts + line[PART_COUNT], line[LABEL_COUNT], limits.labels)


cdef int list_rows(Thread* thread, const int32_t* line, RowList* listed) except -1 nogil:
    cdef const int32_t* bags = line + HEADER_SIZE
    cdef Py_ssize_t i, total = 1 + line[PART_COUNT]
    cdef void* grown
    check_line(thread, line, listed.limits)
    for i in range(line[BAG_COUNT]):
        total += parts_of(&thread.bags, bags[i]).count
    if total > listed.room:
        grown = realloc(listed.rows, total * sizeof(float*))
        if not grown:
            raise MemoryError("a line has more features than fit in memory; split it")
        listed.rows, listed.room = <float**>grown, total
    listed.count = listed.fetched = 0
    for i in range(line[BAG_COUNT]):
        list_parts(thread, parts_of(&thread.bags, bags[i]), listed)
    list_parts(thread, Parts(<const uint32_t*>bags + line[BAG_COUNT], line[PART_COUNT]), listed)
    return 0


# The loop waits for memory, so both passes request rows as they go. A line's first rows are
# requested while the line before it takes its step, and the rest while it is averaged.

cdef inline void average_line(Thread* thread, RowList* line, float* mean) noexcept nogil:
    cdef Py_ssize_t size, ahead, at = 0
    cdef float* displaced
    while at < line.count:
        size = min(ROWS_IN_A_CALL, line.count - at)
        ahead = size if line.fetched < at + LEAST_LEAD else size // 2
        ahead = min(ahead, line.count - line.fetched)
        displaced, line.rows[at] = line.rows[at], mean
        thread.block.level.sum_and_fetch(
            mean, line.rows + at + (at == 0), <int>size + (at > 0), thread.block.width,
            <float>1 / line.count if at + size == line.count else 1,
            line.rows + 1 + line.fetched, <int>ahead)
        line.rows[at] = displaced
        line.fetched += ahead
        at += size


cdef inline void add_to_line(
    Thread* thread, const RowList* line, const float* step, RowList* following
) noexcept nogil:
    cdef Py_ssize_t size, ahead, at = 0
    cdef Py_ssize_t lead = min(max(following.count // 2, LEAST_LEAD), MOST_LEAD, following.count)
    while at < line.count:
        size = min(ROWS_IN_A_CALL, line.count - at)
        ahead = min(lead * (at + size) // line.count - following.fetched, size)
        thread.block.level.add_and_fetch(
            line.rows + 1 + at, <int>size, step, thread.block.width, <float>1 / line.count,
            following.rows + 1 + following.fetched, <int>ahead)
        following.fetched += ahead
        at += size


cdef inline void train_line(
    Thread* thread, const int32_t* line, RowList* rows, RowList* following
) noexcept nogil:
    """The mean of a line's rows predicts its labels, and they share the step."""
    cdef const int32_t* labels = line + HEADER_SIZE + line[BAG_COUNT] + line[PART_COUNT]
    cdef Py_ssize_t label_count = line[LABEL_COUNT]
    if not (rows.count and label_count):
        return
    if thread.every.is_softmax or not thread.every.is_on:
        labels += scale_down(draw(&thread.random), <uint32_t>label_count)
        label_count = 1
    average_line(thread, rows, thread.hidden[0])
    queue_hidden(thread, labels, label_count)
    finish_steps(thread)
    add_to_line(thread, rows, thread.steps[0], following)
    check_scores(thread)


cdef Py_ssize_t train_lines(
    Thread* thread, const int32_t* records, const int64_t* starts, const float* weights,
    Py_ssize_t count, RowList* lists, double rate, double rate_step, Py_ssize_t step_length,
) except -1 nogil:
    """The two `lists` take turns at holding this line and the next. Returns the number of words."""
    cdef Py_ssize_t i, at, done = 0, next_step = 0
    cdef double rate_now = rate
    cdef RowList* current = lists
    cdef RowList* following = lists + 1
    list_rows(thread, records + starts[0], following)
    for i in range(count):
        if thread.stop[0] or thread.diverged:
            break
        if done >= next_step:
            rate_now, next_step = rate + rate_step * i, done + step_length
        thread.block.rate = <float>(rate_now * weights[i])
        current, following = following, current
        following.count = following.fetched = 0
        if i + 1 < count:
            list_rows(thread, records + starts[i + 1], following)
        for at in range(3):
            fe_prefetch(records + starts[min(i + 2, count - 1)] + at * FE_MAX_LANES)
        train_line(thread, records + starts[i], current, following)
        done += records[starts[i] + WORD_COUNT]
    return done


cdef class LineWorker(BlockWorker):
    cdef RowList lists[2]

    def __init__(self, weights, tuning, stop):
        BlockWorker.__init__(self, weights, tuning, stop)
        self.view(self.thread.inputs, weights.words, tuning, None)
        self.view(self.thread.inputs + 1, weights.ngrams, tuning, None)
        self.lists[0].stride = self.lists[1].stride = tuning.uses_for_a_line
        self.lists[0].limits = Limits(len(weights.bags), weights.loss.targets)
        self.lists[1].limits = self.lists[0].limits
        self.view_bags(weights.bags)
        self.make_block(weights.words.shape[1], 1, 1)
        self.view_losses([weights.loss], tuning)

    def __dealloc__(self):
        free(self.lists[0].rows)
        free(self.lists[1].rows)

    cdef take(self, batch, double first_rate, double last_rate):
        cdef const int32_t[::1] records = batch.data.records
        cdef const int64_t[::1] starts = batch.data.starts
        cdef const float[::1] weights = batch.data.weights
        cdef Py_ssize_t done, count = starts.shape[0]
        with nogil:
            done = train_lines(
                &self.thread, &records[0], &starts[0], &weights[0], count, self.lists, first_rate,
                (last_rate - first_rate) / count, self.batch_words)
        return done


def record_starts(const int32_t[::1] records):
    """Return where each record of a run of them begins."""
    starts = np.empty(records.shape[0] // HEADER_SIZE, np.int64)  # its unused pages stay untouched
    cdef int64_t[::1] start = starts
    cdef Py_ssize_t at = 0, count = 0
    cdef const int32_t* line
    with nogil:
        while at < records.shape[0]:
            line, start[count] = &records[at], at
            at += HEADER_SIZE + <Py_ssize_t>line[BAG_COUNT] + line[PART_COUNT] + line[LABEL_COUNT]
            count += 1
    return starts[:count].copy()


def joined_lists(list sections):
    """Join the first list of each `Ragged`, then the second, and so on. Values have four bytes."""
    offsets = sum([each.offsets - each.offsets[0] for each in sections])
    joined = np.empty(offsets[len(offsets) - 1], np.int32)
    cdef int32_t[::1] to = joined
    cdef int64_t[::1] places = offsets[:len(offsets) - 1].copy()
    cdef const int32_t[::1] values
    cdef const int64_t[::1] ends
    cdef Py_ssize_t i, k
    for each in sections:
        values, ends = each.values.view(np.int32), each.offsets
        with nogil:
            for i in range(places.shape[0]):
                for k in range(ends[i + 1] - ends[i]):
                    to[places[i] + k] = values[ends[i] + k]
                places[i] += ends[i + 1] - ends[i]
    return joined, offsets
