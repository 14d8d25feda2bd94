# The queries and answers of choices.pxi. tasks/choices.py describes each kind, and checks its data.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastembed._native.repeats cimport merge_repeats, slots_for
from fastembed._native.rng cimport Alias, draw, pick_noise, scale_down


cdef struct Lists:
    const int32_t* values
    const int64_t* offsets


cdef Lists view_lists(ragged) except *:
    return Lists(<const int32_t*>address(ragged.values), <const int64_t*>address(ragged.offsets))


cdef inline Ids list_at(Lists lists, Py_ssize_t at) noexcept nogil:
    return Ids(lists.values + lists.offsets[at], lists.offsets[at + 1] - lists.offsets[at])


cdef inline Ids near(Ids ids, Py_ssize_t place, Py_ssize_t most) noexcept nogil:
    """Return a stretch around a place, so that the work does not grow with the list."""
    most = min(most, ids.count)
    return Ids(ids.values + max(min(place - most // 2, ids.count - most), 0), most)


cdef inline bint happens(uint64_t* random, float chance) noexcept nogil:
    return <float><int32_t>(draw(random) >> 40) < chance * (1 << 24)


cdef class TextWorker(ChoiceWorker):
    cdef Lists texts
    cdef Py_ssize_t reach
    cdef bint is_sublinear
    cdef int32_t* slots

    def __init__(self, weights, stop):
        examples = weights.examples
        self.texts, self.is_sublinear = view_lists(examples.texts), examples.is_sublinear
        self.reach = examples.reach
        super().__init__(weights, stop, len(examples.texts.offsets), self.reach + 1)
        self.slots = <int32_t*>self.room(slots_for(self.reach), sizeof(int32_t))

    cdef void add_words(self, const int32_t* words, Py_ssize_t count, float chance) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            self.rows[self.entries] = words[i]
            self.entries += happens(&self.random, chance)

    cdef void close_text(self, Py_ssize_t bag) noexcept nogil:
        cdef Py_ssize_t first = self.bag_start
        self.entries = first + merge_repeats(self.rows + first, self.weights + first,
                                             self.entries - first, self.is_sublinear, self.slots)
        self.close_bag(bag)


cdef class SpanWorker(TextWorker):
    cdef Py_ssize_t shortest, longest
    cdef float rest_share, span_share

    def __init__(self, weights, stop):
        super().__init__(weights, stop)
        self.shortest, self.longest = weights.examples.lengths
        self.rest_share, self.span_share = weights.examples.shares

    cdef void fill_example(self, Py_ssize_t at, const int32_t* example) noexcept nogil:
        cdef Ids text = list_at(self.texts, example[0])
        cdef Py_ssize_t most = min(self.longest, text.count // 2)
        cdef Py_ssize_t least = min(self.shortest, (most + 1) // 2)
        cdef Py_ssize_t length = least + scale_down(draw(&self.random), most - least + 1)
        cdef Py_ssize_t start = scale_down(draw(&self.random), text.count - length + 1)
        cdef const int32_t* span = text.values + start
        self.add_words(span, length, 1)
        self.close_text(self.first_query + at)
        text = near(text, start, self.reach)
        start = span - text.values
        self.add_words(text.values, start, self.rest_share)
        self.add_words(span, length, self.span_share)
        self.add_words(span + length, text.count - start - length, self.rest_share)
        self.close_text(at)
        self.ids[at], self.spared[at] = example[0], Ids(NULL, 0)


cdef class PairWorker(TextWorker):
    cdef const int32_t* groups
    cdef Lists rights
    cdef float share

    def __init__(self, weights, stop):
        super().__init__(weights, stop)
        self.groups = <const int32_t*>address(weights.examples.groups)
        self.rights, self.share = view_lists(weights.examples.rights), weights.examples.share

    cdef Ids some_of(self, Ids ids) noexcept nogil:
        return near(ids, scale_down(draw(&self.random), ids.count), self.reach)

    cdef void fill_text(self, Py_ssize_t bag, Py_ssize_t number) noexcept nogil:
        cdef Ids text = self.some_of(list_at(self.texts, number))
        self.add_words(text.values, text.count, self.share)
        if self.entries == self.bag_start:
            self.add_words(text.values, text.count, 1)
        self.close_text(bag)

    cdef void fill_example(self, Py_ssize_t at, const int32_t* example) noexcept nogil:
        self.fill_text(self.first_query + at, example[0])
        self.fill_text(at, example[1])
        self.ids[at] = self.groups[example[1]]
        self.spared[at] = self.some_of(list_at(self.rights, example[0]))


cdef class ItemWorker(ChoiceWorker):
    cdef Lists baskets, query_parts, answer_parts
    cdef const Alias* noise
    cdef const float* priors
    cdef const float* rival_offsets
    cdef const float* recency
    cdef const float* own_shares
    cdef Py_ssize_t items, reach, window
    cdef float share

    def __init__(self, weights, stop):
        examples = weights.examples
        self.baskets, self.reach = view_lists(examples.baskets), examples.reach
        self.query_parts = view_lists(examples.query_parts)
        self.answer_parts = view_lists(examples.answer_parts)
        self.noise, self.items = <const Alias*>address(examples.noise), len(examples.priors)
        self.priors, self.share = <const float*>address(examples.priors), examples.share
        self.rival_offsets = <const float*>address(examples.rival_offsets)
        self.own_shares = <const float*>address(examples.own_shares)
        if examples.recency is not None:
            self.recency = <const float*>address(examples.recency)
            self.window = len(examples.recency)
        super().__init__(weights, stop, self.items, examples.longest_bag, examples.drawn)

    cdef void add_item(self, Lists parts, int32_t item, float weight) noexcept nogil:
        """Its own rows are the first two, which it may go without."""
        cdef Ids rows = list_at(parts, item)
        cdef Py_ssize_t i
        for i in range(0 if happens(&self.random, self.own_shares[item]) else 2, rows.count):
            self.rows[self.entries], self.weights[self.entries] = rows.values[i], weight
            self.entries += 1

    cdef void fill_candidate(self, Py_ssize_t at, int32_t item) noexcept nogil:
        self.add_item(self.answer_parts, item, 1)
        self.close_bag(at)
        self.ids[at], self.offsets[at] = item, self.rival_offsets[item]

    cdef void fill_drawn(self, Py_ssize_t at) noexcept nogil:
        self.fill_candidate(at, pick_noise(draw(&self.random), self.noise, <uint32_t>self.items))

    cdef void fill_example(self, Py_ssize_t at, const int32_t* example) noexcept nogil:
        cdef Ids basket = list_at(self.baskets, example[0])
        cdef Py_ssize_t i, place = example[1]
        cdef const int32_t* answer = basket.values + place
        if self.window:
            basket = near(Ids(basket.values, place), place, self.reach)
            for i in range(min(self.window, basket.count)):
                if not i or happens(&self.random, self.share):
                    self.add_item(self.query_parts, (answer - 1 - i)[0], self.recency[i])
        else:
            basket = near(basket, place, self.reach)
            for i in range(basket.count):
                if basket.values + i != answer and happens(&self.random, self.share):
                    self.add_item(self.query_parts, basket.values[i], 1)
            if self.entries == self.bag_start:
                self.add_item(self.query_parts, (answer - 1 if place else answer + 1)[0], 1)
        self.close_bag(self.first_query + at)
        self.fill_candidate(at, answer[0])
        self.spared[at], self.own_offsets[at] = basket, self.priors[answer[0]]
