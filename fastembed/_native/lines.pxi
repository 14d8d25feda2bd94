# The classifier's loop: the mean of a line's rows predicts its labels.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free

from fastembed._native.bags cimport (
    MOST_AHEAD, PartList, Parts, add_to_parts, average_parts, fetch_parts, list_parts,
)
from fastembed._native.rng cimport draw, scale_down
from fastembed._native.step cimport Thread, check_scores, finish_steps, queue_hidden


cdef struct Lines:  # line i is the bags ids[offsets[i]:offsets[i + 1]], and likewise its labels
    const int32_t* ids
    const int64_t* offsets
    const int32_t* labels
    const int64_t* label_offsets
    Py_ssize_t bag_count
    Py_ssize_t label_count


cdef inline int list_line(
    Thread* thread, const Lines* lines, int32_t line, PartList* listed
) except -1 nogil:
    cdef Py_ssize_t count = lines.offsets[line + 1] - lines.offsets[line]
    check_rows(lines.ids + lines.offsets[line], count, lines.bag_count)
    check_rows(lines.labels + lines.label_offsets[line],
               lines.label_offsets[line + 1] - lines.label_offsets[line], lines.label_count)
    return list_parts(&thread.bags, lines.ids + lines.offsets[line], count, listed)


cdef inline void train_line(
    Thread* thread, const Lines* lines, int32_t line, Parts parts, Parts* ahead
) noexcept nogil:
    """The mean of a line's rows predicts its labels, and they share the step."""
    cdef const int32_t* labels = lines.labels + lines.label_offsets[line]
    cdef Py_ssize_t label_count = lines.label_offsets[line + 1] - lines.label_offsets[line]
    if not (parts.count and label_count):
        return
    if thread.every.is_softmax or not thread.every.is_on:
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


cdef class LineWorker(BlockWorker):
    cdef PartList parts[2]
    cdef Py_ssize_t bag_count, label_count

    def __init__(self, weights, tuning, stop):
        BlockWorker.__init__(self, weights, tuning, stop)
        self.bag_count, self.label_count = len(weights.bags), weights.loss.targets
        self.view(self.thread.inputs, weights.words, tuning, None)
        self.view(self.thread.inputs + 1, weights.ngrams, tuning, None)
        self.view_bags(weights.bags)
        self.make_block(weights.words.shape[1], 1, 1)
        self.view_losses([weights.loss], tuning)

    def __dealloc__(self):
        free(self.parts[0].values)
        free(self.parts[1].values)

    cdef take(self, batch, double first_rate, double last_rate):
        bags, labels, _ = batch.data
        cdef const int32_t[::1] order = batch.data.order
        cdef Py_ssize_t done, count = order.shape[0]
        cdef Lines lines = Lines(
            <const int32_t*>address(bags.values), <const int64_t*>address(bags.offsets),
            <const int32_t*>address(labels.values), <const int64_t*>address(labels.offsets),
            self.bag_count, self.label_count)
        with nogil:
            done = train_lines(&self.thread, &lines, self.parts, &order[0], count, first_rate,
                               (last_rate - first_rate) / count, self.batch_words)
        return done
