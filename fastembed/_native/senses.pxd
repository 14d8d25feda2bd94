# Choosing each occurrence's sense: online k-means on the directions of its word's contexts.
# A sense is then a bag of two rows, the word's and its own, whose mean is cached like any bag's.
# A word's bags follow each other: one for each sense, and then one of the word's row alone.

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t

from fastembed._native.rng cimport draw
from fastembed._native.rows cimport prefetch_row
from fastembed._native.simd cimport FeLevel
from fastembed._native.step cimport Thread
from fastembed._native.text cimport AHEAD, Text

cdef enum:
    MEMORY = 512  # contexts that a centre averages; older ones come from vectors that have moved
    FETCHED_CENTRES = 3


cdef struct Senses:
    const int32_t* firsts  # each word's first sense, or -1
    const float* weights  # each word's, in a context
    const float* typical  # the mean context, which says nothing about a sense
    float* centres
    int64_t* uses  # a word's senses open in order, and the unused ones are not yet open
    int most  # senses of a word
    int32_t first_bag
    float threshold  # a context whose best cosine is lower opens a sense, if one is left
    float* scores  # scratch for 2 * most


cdef inline int nearest_sense(
    const Senses* senses, const FeLevel* level, Py_ssize_t first, float* context, int width,
    bint learns,
) noexcept nogil:
    cdef float* centres = senses.centres + first * width
    cdef float* rows[2]
    cdef float shares[2]
    cdef float cosine, square, best_cosine = -2
    cdef int sense, best = 0, opened = 0
    level.dots_and_squares(context, 1, width, context, &square, &square)
    if not square > 1e-20:
        return 0
    cdef float scale = 1 / sqrtf(square)
    while opened < senses.most and senses.uses[first + opened]:
        opened += 1
    level.dots_and_squares(centres, opened, width, context, senses.scores, senses.scores + opened)
    for sense in range(opened):
        cosine = scale * senses.scores[sense] / sqrtf(senses.scores[opened + sense] + <float>1e-20)
        if cosine > best_cosine:
            best, best_cosine = sense, cosine
    if learns:
        if best_cosine < senses.threshold and opened < senses.most:
            best = opened
        senses.uses[first + best] += 1
        shares[1] = <float>1 / min(senses.uses[first + best], <int64_t>MEMORY)
        shares[0] = 1 - shares[1]
        shares[1] *= scale
        rows[0], rows[1] = centres + best * width, context
        level.sum_rows(rows[0], rows, shares, 2, width, 1)
    return best


cdef inline int sense_at(
    Thread* thread, const Senses* senses, Text* text, Py_ssize_t at, Py_ssize_t begin,
    Py_ssize_t end,
) noexcept nogil:
    """text.sizes holds the positions' weights, and text.inputs their words' own rows."""
    cdef const FeLevel* level = thread.inputs[0].level
    cdef int width = <int>thread.inputs[0].width
    cdef float total = 0, own = text.sizes[at]
    cdef Py_ssize_t other
    text.sizes[at] = 0
    for other in range(begin, end):
        total += text.sizes[other]
    if total > 0:
        level.sum_rows(thread.hidden[0], text.inputs + begin, text.sizes + begin,
                       <int>(end - begin), width, 1 / total)
        level.add_to_rows(thread.hidden, 1, senses.typical, width, -1)
    text.sizes[at] = own
    if not total > 0:
        return 0
    return nearest_sense(senses, level, senses.firsts[text.words[at]], thread.hidden[0], width,
                         text.first <= at < text.last)


cdef inline void choose_senses(Thread* thread, const Senses* senses, Text* text) noexcept nogil:
    """Give each position of a word with senses the bag of one of them, or of the word alone.

    Half train the word alone. Otherwise its row would have no loss of its own, and would drift.
    """
    cdef int sense
    cdef Py_ssize_t sentence, at, first, end, begin = 0, width = thread.inputs[0].width
    for at in range(text.sentences[text.sentence_count - 1].end):
        text.sizes[at] = senses.weights[text.words[at]]
    for sentence in range(text.sentence_count):
        end = text.sentences[sentence].end
        for at in range(begin, end):
            if thread.stop[0]:
                return
            prefetch_row(text.inputs[at + AHEAD], width)
            first = max(senses.firsts[text.words[at + AHEAD // 2]], 0)
            prefetch_row(senses.centres + first * width, min(senses.most, FETCHED_CENTRES) * width)
            first = senses.firsts[text.words[at]]
            if first >= 0:
                sense = sense_at(thread, senses, text, at, max(begin, at - thread.window),
                                 min(end, at + thread.window + 1))
                if draw(&thread.random) & 1:
                    sense = senses.most
                text.bags[at] = senses.first_bag + <int32_t>(first + first // senses.most) + sense
        begin = end
