# A batch as the window loop sees it: subsampled, with the address of each word's input.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memmove, memset

from fastembed._native.rng cimport draw, scale_down
from fastembed._native.rows cimport Rows, row_address
from fastembed._native.simd cimport fe_prefetch
from fastembed._native.step cimport Thread

cdef enum:
    AHEAD = 10  # positions between a row's prefetch and its turn as the centre
    PADDING = 96  # positions that can be read before and after the text; they hold word 0


cdef struct Selection:  # for one corpus id
    uint32_t row
    uint32_t keep  # the chance of surviving subsampling, out of 2**31


cdef struct Tags:  # sentence i has rows[offsets[i]:offsets[i + 1]]
    const int32_t* rows
    const int64_t* offsets
    Py_ssize_t count  # of the current document
    float** inputs  # its tags', followed by the current window's
    int32_t* ids


cdef struct Sentence:
    Py_ssize_t begin
    Py_ssize_t end
    Py_ssize_t number  # empty ones are left out


cdef struct Text:
    int32_t* words
    int32_t* bags  # the words again, unless their senses have bags of their own
    float** inputs  # each word's input row, or its bag's cached mean
    float** outputs  # its row in negative sampling; only for tiles
    float* sizes  # the number of rows in each word's bag; NULL without bags
    float** window_rows  # scratch for a piece's windows, as are the weights; the third is all 1
    float* window_weights
    float* window_ones
    Sentence* sentences
    Py_ssize_t sentence_count
    Py_ssize_t length
    Py_ssize_t first  # the centres; words outside them are context from the batches beside
    Py_ssize_t last
    Tags tags


cdef inline Py_ssize_t keep_word(
    Thread* thread, Selection selection, int32_t* slot
) noexcept nogil:
    slot[0] = selection.row
    return (draw(&thread.random) >> 33) < selection.keep


cdef inline void subsample(
    Thread* thread, Text* text, const int32_t* ids, const int64_t* offsets,
    const Selection* selection, int64_t start, int64_t stop, Py_ssize_t margin,
) noexcept nogil:
    """Fill `text` from ids[start:stop]. offsets[0] begins the sentence that holds `start`.

    Where the batch cuts a sentence, up to `margin` words beyond the cut come too, as context.
    """
    cdef Py_ssize_t kept = margin, number = 0, begin = 0
    cdef int64_t at = start, end
    while at > offsets[0] and kept:
        at -= 1
        kept -= keep_word(thread, selection[ids[at]], text.words + kept - 1)
    memmove(text.words, text.words + kept, (margin - kept) * sizeof(int32_t))
    kept = text.first = margin - kept
    text.sentence_count = 0
    at = start
    while at < stop:
        number += 1
        end = min(offsets[number], stop)
        if at == end:
            continue
        while at < end:
            fe_prefetch(selection + ids[min(at + 48, stop - 1)])
            kept += keep_word(thread, selection[ids[at]], text.words + kept)
            at += 1
        text.sentences[text.sentence_count] = Sentence(begin, kept, number - 1)
        text.sentence_count += 1
        begin = kept
    text.last = kept
    while at < offsets[number] and kept < text.last + margin and text.last > text.first:
        kept += keep_word(thread, selection[ids[at]], text.words + kept)
        at += 1
    text.sentences[text.sentence_count - 1].end = text.length = kept
    memset(text.words + kept, 0, PADDING * sizeof(int32_t))


cdef inline void find_rows(
    const Rows* matrix, const Text* text, float** rows, Py_ssize_t padding
) noexcept nogil:
    cdef Rows view = matrix[0]  # which no store to the list can change
    cdef Py_ssize_t at
    for at in range(-padding, text.length + padding):
        rows[at] = row_address(&view, text.words[at])


cdef inline void swap(Text* text, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    text.words[i], text.words[j] = text.words[j], text.words[i]
    text.inputs[i], text.inputs[j] = text.inputs[j], text.inputs[i]
    if text.sizes:
        text.sizes[i], text.sizes[j] = text.sizes[j], text.sizes[i]


cdef inline void open_document(Thread* thread, Tags* tags, Py_ssize_t number) noexcept nogil:
    cdef const int32_t* rows = tags.rows + tags.offsets[number]
    cdef Py_ssize_t i
    tags.count = tags.offsets[number + 1] - tags.offsets[number]
    for i in range(tags.count):
        tags.inputs[i], tags.ids[i] = row_address(thread.inputs + 1, rows[i]), ~rows[i]


cdef inline Py_ssize_t draw_reach(Thread* thread) noexcept nogil:
    if thread.shrink_windows and thread.window:
        return 1 + scale_down(draw(&thread.random), <uint32_t>thread.window)
    return thread.window


cdef inline Py_ssize_t join_window(
    Thread* thread, Text* text, Py_ssize_t at, const Sentence* sentence
) noexcept nogil:
    """List a whole, padded window after the open document's tags. Returns the list's length."""
    cdef Tags* tags = &text.tags
    cdef Py_ssize_t other, count = tags.count
    cdef bint is_inside
    for other in range(at - thread.window, at + thread.window + 1):
        if other != at:
            is_inside = sentence.begin <= other < sentence.end
            tags.ids[count] = text.words[other] if is_inside else thread.padding
            tags.inputs[count] = row_address(thread.inputs, tags.ids[count])
            count += 1
    return count
