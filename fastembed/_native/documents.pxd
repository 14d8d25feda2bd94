# PV-DBOW on several stretches of a batch at once. A document's vector would learn noise that it met
# again and again, but those of different documents can share it, as the words of a window do.

from libc.stdint cimport int32_t

from fastembed._native.loss cimport (
    Block, NegativeSampling, draw_set, negative_sampling, share_noise, step_queue,
)
from fastembed._native.rows cimport fe_prefetch, prefetch_row, row_address
from fastembed._native.simd cimport FE_MAX_HIDDEN
from fastembed._native.step cimport Thread, check_scores
from fastembed._native.text cimport AHEAD, Text, open_document


cdef inline int put_distinct_first(float** rows, int32_t* targets, int m) noexcept nogil:
    """Returns how many rows are distinct."""
    cdef int i, j, distinct = 0
    cdef bint is_new
    for i in range(m):
        is_new = True
        for j in range(distinct):
            is_new &= rows[j] != rows[i]
        if is_new:
            rows[distinct], rows[i] = rows[i], rows[distinct]
            targets[distinct], targets[i] = targets[i], targets[distinct]
            distinct += 1
    return distinct


cdef inline void step_interleaved(
    Thread* thread, float** rows, int32_t* targets, int m, int turn
) noexcept nogil:
    """Distinct rows meet a set of negatives that was drawn for them. The rest step alone."""
    cdef NegativeSampling* loss = &thread.negative
    cdef Block* block = &thread.block
    cdef int i, done = 0
    block.m = put_distinct_first(rows, targets, m)
    block.hidden, block.steps, block.start = rows, rows, NULL
    if block.m > 1:
        if share_noise(loss, block, targets, loss.pool + turn * (1 + loss.negatives) + 1):
            done = block.m
            block.tally.interleaved_steps += done
        draw_set(loss, turn, &thread.random)
    for i in range(done, m):
        block.m, block.hidden, block.steps, block.start = 1, rows + i, rows + i, rows[i]
        negative_sampling(loss, block, targets[i], &thread.random)
        if (m - 1 - i) % thread.queue_size == 0:
            step_queue(block)


cdef inline void train_interleaved(
    Thread* thread, Text* text, double rate, double rate_step, Py_ssize_t step_length
) noexcept nogil:
    """Each document has at most one tag, whose row takes the place of its words' inputs."""
    cdef Py_ssize_t sentence, at, i, begin = 0, next_step = 0
    for sentence in range(text.sentence_count):
        open_document(thread, &text.tags, text.sentences[sentence].number)
        for at in range(begin, text.sentences[sentence].end):
            text.inputs[at] = text.tags.inputs[0] if text.tags.count else NULL
        begin = text.sentences[sentence].end
    cdef Py_ssize_t length = (text.last + thread.interleaved - 1) // thread.interleaved
    cdef const NegativeSampling* loss = &thread.negative
    cdef float* rows[FE_MAX_HIDDEN]
    cdef int32_t targets[FE_MAX_HIDDEN]
    cdef int m
    for i in range(length):
        if i * thread.interleaved >= next_step:
            thread.block.rate = <float>(rate + rate_step * i * thread.interleaved)
            next_step += step_length
        if i % 8 == 0:
            check_scores(thread)
        if thread.stop[0] or thread.diverged:
            return
        m, at = 0, i
        while at < text.last:
            fe_prefetch(text.inputs + at + 2 * AHEAD)
            fe_prefetch(text.words + at + 2 * AHEAD)
            prefetch_row(row_address(&loss.rows, text.words[at + 1]), loss.rows.width)
            rows[m], targets[m] = text.inputs[at], text.words[at]
            m += rows[m] != NULL
            at += length
        step_interleaved(thread, rows, targets, m, i & (loss.sets > 1))
    check_scores(thread)
