# A batch as the window loop sees it: subsampled, with the address of each word's input.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memmove, memset

from fastembed._native.bags cimport (
    MOST_AHEAD, Parts, add_to_parts, average_parts, fetch_parts, parts_of,
)
from fastembed._native.rng cimport draw
from fastembed._native.rows cimport Rows, fe_prefetch, row_address
from fastembed._native.step cimport SUBWORDS, Thread

cdef enum:
    AHEAD = 10  # positions between a row's prefetch and its turn as the centre


cdef struct Selection:  # for one corpus id
    uint32_t row
    uint32_t keep  # the chance of surviving subsampling, out of 2**31


# A word's bag is averaged once, as it enters the window, into a slot that then trains like any
# row. As it leaves, the slot's change goes to all of the bag's rows.
cdef struct Ring:
    float* slots  # each is the mean, and then the mean as it entered
    Py_ssize_t size
    Py_ssize_t next_slot
    Py_ssize_t begin  # the positions that it holds
    Py_ssize_t end
    Parts ahead  # of a word that is about to enter


cdef struct Tags:  # sentence i has rows[offsets[i]:offsets[i + 1]]
    const int32_t* rows
    const int64_t* offsets
    Py_ssize_t count  # of the current document
    float** inputs  # its tags', followed by the current window's
    int32_t* ids


cdef struct Sentence:
    Py_ssize_t end
    Py_ssize_t number  # empty ones are left out


cdef struct Text:
    int32_t* words
    int32_t* bags  # the words again, unless their senses have bags of their own
    float** inputs  # each word's input row, or its place in the ring
    float* sizes  # the number of rows in each word's bag; NULL without bags
    Sentence* sentences
    Py_ssize_t sentence_count
    Py_ssize_t first  # the centres; words outside them are context from the batches beside
    Py_ssize_t last
    Ring ring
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
    cdef Py_ssize_t kept = margin, number = 0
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
            kept += keep_word(thread, selection[ids[at]], text.words + kept)
            at += 1
        text.sentences[text.sentence_count] = Sentence(kept, number - 1)
        text.sentence_count += 1
    text.last = kept
    while at < offsets[number] and kept < text.last + margin and text.last > text.first:
        kept += keep_word(thread, selection[ids[at]], text.words + kept)
        at += 1
    text.sentences[text.sentence_count - 1].end = kept
    memset(text.words + kept, 0, AHEAD * sizeof(int32_t))
    for at in range(kept + AHEAD):
        text.inputs[at] = row_address(thread.inputs, text.words[at])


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


cdef inline void leave_ring(Thread* thread, Text* text, Py_ssize_t until) noexcept nogil:
    cdef Rows* rows = thread.inputs
    cdef Ring* ring = &text.ring
    cdef float* mean
    while ring.begin < min(until, ring.end):
        mean = text.inputs[ring.begin]
        rows.level.add_to_rows(&mean, 1, mean + rows.stride, <int>rows.width, -1)
        add_to_parts(&thread.bags, parts_of(&thread.bags, text.bags[ring.begin]), mean,
                     <int32_t>min(thread.window + 1, rows.merge_interval), &ring.ahead)
        ring.begin += 1


cdef inline void move_ring(
    Thread* thread, Text* text, Py_ssize_t at, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """Make the ring hold the positions from `begin` to `end`."""
    cdef Ring* ring = &text.ring
    cdef Py_ssize_t stride = thread.inputs[0].stride
    cdef float* mean
    cdef Parts parts
    cdef bint restarts = thread.refresh_interval and at % thread.refresh_interval == 0
    thread.block.tally.subword_refreshes += restarts
    leave_ring(thread, text, end if restarts else begin)
    if ring.begin == ring.end:
        ring.begin, ring.end, ring.next_slot = begin, begin, 0
    while ring.end < end and not thread.stop[0]:
        fe_prefetch(thread.bags.offsets + text.bags[ring.end + AHEAD - 1])
        fe_prefetch(thread.bags.parts + thread.bags.offsets[text.bags[ring.end + AHEAD // 2]])
        fetch_parts(&thread.bags, &ring.ahead, MOST_AHEAD)
        ring.ahead = parts_of(&thread.bags, text.bags[ring.end + 2])
        parts = parts_of(&thread.bags, text.bags[ring.end])
        mean = text.inputs[ring.end] = ring.slots + 2 * stride * ring.next_slot
        text.sizes[ring.end] = parts.count if thread.mode == SUBWORDS else 1
        average_parts(&thread.bags, parts, mean, &ring.ahead)
        memcpy(mean + stride, mean, stride * sizeof(float))
        ring.next_slot = 0 if ring.next_slot + 1 == ring.size else ring.next_slot + 1
        ring.end += 1
