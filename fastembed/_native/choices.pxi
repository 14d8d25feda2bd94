# Queries that pick their answers among the candidates that a batch shares; see candidates.h.
#
# A query and a candidate are each a weighted bag of rows, whose sum v is scaled to u = v / |v|. A
# pull p on u is the pull (p - u (u . p)) / |v| on v. Each row then takes one AdaGrad step, on the
# sum of the pulls of all its bags. A subclass in examples.pxi says what the bags hold.

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from fastembed._native.rng cimport scramble
from fastembed._native.simd cimport FE_BLOCK, FE_QUERIES, FeChoice, FeLevel, active_level

import numpy as np

cdef float LEFT_OUT = -1e30  # the offset of a candidate that is no rival


cdef struct RowState:
    float squares  # AdaGrad's sum
    float pace  # scales the row's steps


cdef struct Link:
    int32_t bag
    int32_t earlier  # the previous entry of the same row, counted from 1


cdef struct Ids:
    const int32_t* values
    Py_ssize_t count


cdef inline float dot(
    const FeLevel* level, const float* x, const float* y, int width
) noexcept nogil:
    cdef float product, square
    level.dots_and_squares(x, 1, width, y, &product, &square)
    return product


cdef inline float scale_to_unit(const FeLevel* level, float* vector, int width) noexcept nogil:
    """Return what it was multiplied by. Zeros stay zeros."""
    cdef float square = dot(level, vector, vector, width)
    cdef float inverse = 0 if square < 1e-30 else 1 / sqrtf(square)
    level.sum_rows(vector, &vector, NULL, 1, width, inverse)
    return inverse


cdef class ChoiceWorker:
    """One thread's state. The candidates' bags are numbered from 0, and the queries' follow."""

    cdef const FeLevel* level
    cdef const int* stop
    cdef list held
    cdef uint64_t random
    cdef float* matrix
    cdef RowState* states
    cdef int width, drawn
    cdef Py_ssize_t most_examples, first_query
    cdef FeChoice choice
    # For each bag:
    cdef float** vectors
    cdef float** pulls
    cdef float* inverse_lengths
    # For each entry of a bag:
    cdef Py_ssize_t entries, bag_start
    cdef int32_t* rows
    cdef float* weights
    cdef Link* links
    cdef int32_t* last_entry  # of each row, counted from 1
    # For each candidate:
    cdef int32_t* ids
    cdef float* offsets
    cdef int32_t* same_id  # the previous candidate with its id, counted from 1
    cdef int32_t* last_candidate  # of each id, likewise
    # For each query:
    cdef Ids* spared  # the ids that are no rivals of its answer
    cdef float* own_offsets
    # For one sum:
    cdef float** summed
    cdef float* shares
    cdef float* step

    def __init__(self, weights, stop, Py_ssize_t ids, Py_ssize_t longest_bag, int drawn=0):
        cdef Py_ssize_t bag, candidates = whole_lines(weights.batch_size + drawn)
        cdef Py_ssize_t bags = candidates + whole_lines(weights.batch_size)
        self.held, self.level, self.drawn = [weights, stop], active_level(), drawn
        self.stop, self.width = <const int*>address(stop), weights.rows.shape[1]
        self.matrix, self.states = <float*>address(weights.rows), <RowState*>address(weights.states)
        self.most_examples, self.first_query = weights.batch_size, candidates
        # An odd number of lines keeps the vectors out of each other's places in the cache.
        cdef Py_ssize_t stride = whole_lines(self.width) | FE_MAX_LANES
        self.step = <float*>self.room((2 * bags + 1) * stride, sizeof(float))
        self.vectors = <float**>self.room(2 * bags, sizeof(float*))
        for bag in range(2 * bags):
            self.vectors[bag] = self.step + (1 + bag) * stride
        self.pulls = self.vectors + bags
        self.inverse_lengths = <float*>self.room(bags, sizeof(float))
        self.rows = <int32_t*>self.room(bags * longest_bag, sizeof(int32_t))
        self.weights = <float*>self.room(bags * longest_bag, sizeof(float))
        self.links = <Link*>self.room(bags * longest_bag, sizeof(Link))
        self.last_entry = <int32_t*>self.room(len(weights.rows), sizeof(int32_t))
        self.ids = <int32_t*>self.room(candidates, sizeof(int32_t))
        self.offsets = <float*>self.room(candidates, sizeof(float))
        self.same_id = <int32_t*>self.room(candidates, sizeof(int32_t))
        self.last_candidate = <int32_t*>self.room(ids, sizeof(int32_t))
        self.spared = <Ids*>self.room(candidates, sizeof(Ids))
        self.own_offsets = <float*>self.room(candidates, sizeof(float))
        self.summed = <float**>self.room(bags + longest_bag, sizeof(float*))
        self.shares = <float*>self.room(bags + longest_bag, sizeof(float))
        self.choice.offsets = <float*>self.room(FE_QUERIES * candidates, sizeof(float))
        self.choice.scores = <float*>self.room(
            2 * FE_QUERIES * (candidates + FE_QUERIES), sizeof(float))
        self.choice.candidates, self.choice.candidate_pulls = self.vectors, self.pulls
        self.choice.scale = weights.scale

    cdef void* room(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        """Return zeros that start on a cache line, and take memory only where they are written."""
        self.held.append(memory := np.zeros(count * size + 64, np.uint8))
        return on_cache_line(address(memory))

    cdef void fill_example(self, Py_ssize_t at, const int32_t* example) noexcept nogil:
        """Fill candidate `at` and its query, and set `ids` and `spared` for them."""

    cdef void fill_drawn(self, Py_ssize_t at) noexcept nogil:
        """Fill a candidate that answers no query, and set its id."""

    cdef void close_bag(self, Py_ssize_t bag) noexcept nogil:
        """The entries since the last bag's are this one's."""
        cdef Py_ssize_t i, first = self.bag_start
        for i in range(first, self.entries):
            self.summed[i - first] = self.matrix + <Py_ssize_t>self.rows[i] * self.width
            self.links[i] = Link(<int32_t>bag, self.last_entry[self.rows[i]])
            self.last_entry[self.rows[i]] = <int32_t>i + 1
        self.level.sum_rows(self.vectors[bag], self.summed, self.weights + first,
                            <int>(self.entries - first), self.width, 1)
        self.inverse_lengths[bag] = scale_to_unit(self.level, self.vectors[bag], self.width)
        memset(self.pulls[bag], 0, self.width * sizeof(float))
        self.bag_start = self.entries

    cdef void fill(self, const int32_t* examples, Py_ssize_t size) noexcept nogil:
        """Empty bags make up the whole blocks that the routines need."""
        cdef Py_ssize_t at, real = size + self.drawn
        self.entries = self.bag_start = 0
        self.choice.count = <int>((real + FE_MAX_LANES - 1) & -FE_MAX_LANES)
        for at in range(real):
            self.offsets[at] = self.own_offsets[at] = 0
            if at < size:
                self.fill_example(at, examples + 2 * at)
            else:
                self.fill_drawn(at)
            self.same_id[at] = self.last_candidate[self.ids[at]]
            self.last_candidate[self.ids[at]] = <int32_t>at + 1
        for at in range(real, self.choice.count):
            self.offsets[at] = LEFT_OUT
            self.close_bag(at)
        for at in range(size, (size + FE_BLOCK - 1) & -FE_BLOCK):
            self.close_bag(self.first_query + at)

    cdef void set_offsets(self, float* offsets, Py_ssize_t query, bint is_real) noexcept nogil:
        cdef Py_ssize_t i
        if not is_real:  # without rivals, it has no loss
            for i in range(self.choice.count):
                offsets[i] = 0 if i == query else LEFT_OUT
            return
        memcpy(offsets, self.offsets, self.choice.count * sizeof(float))
        self.spare(offsets, self.ids[query])
        for i in range(self.spared[query].count):
            self.spare(offsets, self.spared[query].values[i])
        offsets[query] = self.own_offsets[query]

    cdef inline void spare(self, float* offsets, int32_t id) noexcept nogil:
        cdef int32_t candidate = self.last_candidate[id]
        while candidate and offsets[candidate - 1] != LEFT_OUT:
            offsets[candidate - 1] = LEFT_OUT
            candidate = self.same_id[candidate - 1]

    cdef double find_pulls(self, Py_ssize_t size) noexcept nogil:
        cdef FeChoice* choice = &self.choice
        cdef Py_ssize_t i, first = 0
        cdef double loss = 0
        while first < size and not self.stop[0]:
            choice.first = <int>first
            choice.size = min(<int>FE_QUERIES, <int>(size - first + FE_BLOCK - 1) & -FE_BLOCK)
            choice.queries = self.vectors + self.first_query + first
            choice.query_pulls = self.pulls + self.first_query + first
            for i in range(choice.size):
                self.set_offsets(choice.offsets + i * choice.count, first + i, first + i < size)
            loss += self.level.shared_softmax(choice, self.width)
            first += FE_QUERIES
        for i in range(size + self.drawn):
            self.last_candidate[self.ids[i]] = 0
            self.pull_on_sum(i)
        for i in range(size):
            self.pull_on_sum(self.first_query + i)
        return loss

    cdef inline void pull_on_sum(self, Py_ssize_t bag) noexcept nogil:
        self.summed[0], self.summed[1] = self.pulls[bag], self.vectors[bag]
        self.shares[0] = 1
        self.shares[1] = -dot(self.level, self.vectors[bag], self.pulls[bag], self.width)
        self.level.sum_rows(self.pulls[bag], self.summed, self.shares, 2, self.width,
                            self.inverse_lengths[bag])

    cdef void step_rows(self, float rate) noexcept nogil:
        cdef Py_ssize_t i, entry
        cdef int count
        cdef float* row
        cdef float squares
        cdef RowState* state
        for i in range(self.entries):
            entry, count = self.last_entry[self.rows[i]], 0
            if not entry:
                continue
            self.last_entry[self.rows[i]] = 0
            while entry:
                # A row may come twice in a bag, and the lists have room for each bag only once.
                if not (count and self.summed[count - 1] == self.pulls[self.links[entry - 1].bag]):
                    self.summed[count] = self.pulls[self.links[entry - 1].bag]
                    self.shares[count] = 0
                    count += 1
                self.shares[count - 1] += self.weights[entry - 1]
                entry = self.links[entry - 1].earlier
            row = self.matrix + <Py_ssize_t>self.rows[i] * self.width
            state = self.states + self.rows[i]
            self.level.sum_rows(self.step, self.summed, self.shares, count, self.width, 1)
            squares = state.squares + dot(self.level, self.step, self.step, self.width)
            state.squares = squares
            self.level.add_to_rows(
                &row, 1, self.step, self.width, rate * state.pace / sqrtf(squares))

    def train(self, batch, uint64_t seed, uint64_t number, double first_rate, double last_rate):
        cdef const int32_t[:, ::1] examples = batch.data
        cdef Py_ssize_t size = examples.shape[0]
        cdef double loss
        if not 0 < size <= self.most_examples or examples.shape[1] != 2:
            raise ValueError("the batch does not fit the worker")
        self.random = scramble(seed + scramble(number))
        with nogil:
            self.fill(&examples[0, 0], size)
            loss = self.find_pulls(size)
            self.step_rows(0 if self.stop[0] else (first_rate + last_rate) / 2)
        return size, loss, not loss < 1e300

    def bags(self):
        """Return the last batch's entries as (bag, row, weight), so that a test can repeat it.

        Query i is bag -1 - i. The second list has each candidate's id.
        """
        entries = [(self.links[i].bag, self.rows[i], self.weights[i]) for i in range(self.entries)]
        return (
            [(x if x < self.first_query else self.first_query - 1 - x, *y) for x, *y in entries],
            [self.ids[i] for i in range(self.choice.count) if self.offsets[i] != LEFT_OUT],
        )
