# A tile's positions, as pieces that each lie within one sentence; and how a piece's windows become
# hidden vectors and take their steps back (CBOW, PV-DM).

from libc.string cimport memcpy

from fastembed._native.rows cimport claim_row, lock_of
from fastembed._native.simd cimport FE_BLOCK, FE_TILE, FeTile, FeWindows
from fastembed._native.step cimport DOCUMENTS, MEAN, Thread, add_to_input
from fastembed._native.text cimport Sentence, Text, draw_reach, join_window, open_document


cdef struct Piece:
    Py_ssize_t begin
    Py_ssize_t end
    const Sentence* sentence
    int first  # its place among the positions of all the pieces
    int reach  # which all its windows share


cdef struct Pieces:
    Piece each[FE_TILE * FE_BLOCK]
    int count
    int positions


cdef inline const Sentence* add_pieces(
    Pieces* pieces, const Sentence* sentence, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """Cut a run at its sentences, searching on from one that is not past it. Returns its last."""
    cdef Py_ssize_t stop
    while begin < end:
        while sentence.end <= begin:
            sentence += 1
        stop = min(sentence.end, end)
        pieces.each[pieces.count] = Piece(begin, stop, sentence, pieces.positions, 0)
        pieces.count += 1
        pieces.positions += <int>(stop - begin)
        begin = stop
    return sentence


cdef inline float lock_at(Thread* thread, const Text* text, Py_ssize_t at) noexcept nogil:
    return lock_of(thread.inputs, text.words[at]) if thread.locks_steps else 1


cdef inline void list_window(
    Thread* thread, Text* text, float** rows, Py_ssize_t before, Py_ssize_t count, Py_ssize_t total
) noexcept nogil:
    """Put so many rows in the window's list, with rows of zeros before and after them."""
    cdef Py_ssize_t i
    for i in range(total):
        text.window_rows[i] = thread.zeros
    memcpy(text.window_rows + before, rows, count * sizeof(float*))


cdef inline void pool_windows(
    Thread* thread, Text* text, FeTile* tile, Piece* piece
) noexcept nogil:
    """Set a piece's hidden vectors, as `step_pooled` would."""
    cdef Py_ssize_t reach = min(draw_reach(thread), piece.sentence.end - piece.sentence.begin - 1)
    cdef Py_ssize_t begin = max(piece.sentence.begin, piece.begin - reach)
    cdef Py_ssize_t end = min(piece.sentence.end, piece.end + reach)
    cdef Py_ssize_t at, before = begin - piece.begin + reach, tags = 0
    cdef int i, size = <int>(piece.end - piece.begin), width = thread.block.width
    cdef float totals[FE_TILE]
    cdef float scales[FE_TILE]
    cdef float* weights = text.window_ones
    cdef float* start = thread.zeros
    cdef bint is_mean = thread.composer == MEAN
    piece.reach = <int>reach
    list_window(thread, text, text.inputs + begin, before, end - begin, size + 2 * reach)
    if thread.mode == DOCUMENTS:
        open_document(thread, &text.tags, piece.sentence.number)
        start, tags = text.tags.inputs[0], text.tags.count
        if tags != 1:
            start = tile.steps[0]
            thread.block.level.sum_rows(start, text.tags.inputs, NULL, <int>tags, width, 1)
    for i in range(size):
        totals[i] = <int>tags + min(<int>(piece.begin - begin) + i, piece.reach) + min(
            <int>(end - piece.begin) - i - 1, piece.reach)
    if text.sizes:  # a bag's mean counts once for each of its rows
        weights = text.window_weights
        for at in range(size + 2 * reach):
            weights[at] = text.sizes[begin + at - before] if 0 <= at - before < end - begin else 0
        for i in range(size):
            totals[i] = -weights[i + reach]
            for at in range(i, i + 2 * reach + 1):
                totals[i] += weights[at]
    for i in range(size):
        tile.pairs[piece.first + i], scales[i] = min(totals[i], 1), 1 / max(totals[i], 1)
        tile.scales[piece.first + i] = 1 if is_mean else scales[i]
    cdef const float* hidden_scales = &scales[0] if is_mean else text.window_ones
    cdef FeWindows windows = FeWindows(tile.hidden + piece.first, text.window_rows, hidden_scales,
                                       weights, start, size, piece.reach, False)
    thread.block.level.sum_windows(&windows, width)


cdef inline void return_steps(
    Thread* thread, Text* text, FeTile* tile, const Piece* piece
) noexcept nogil:
    """Give each row the steps of the piece's windows that hold it. Since all reach equally far,
    those are the positions in its own window."""
    cdef Py_ssize_t i, begin = max(piece.sentence.begin, piece.begin - piece.reach)
    cdef int count = <int>(min(piece.sentence.end, piece.end + piece.reach) - begin)
    cdef int size = <int>(piece.end - piece.begin), width = thread.block.width
    cdef float** steps = tile.steps + piece.first
    cdef float* locks = text.window_weights if thread.locks_steps else text.window_ones
    for i in range(count if thread.locks_steps else 0):
        locks[i] = lock_at(thread, text, begin + i)
    list_window(thread, text, steps, piece.begin - begin + piece.reach, size,
                count + 2 * piece.reach)
    cdef FeWindows windows = FeWindows(text.inputs + begin, text.window_rows, locks,
                                       text.window_ones, thread.zeros, count, piece.reach, True)
    thread.block.level.sum_windows(&windows, width)
    if thread.mode == DOCUMENTS:
        open_document(thread, &text.tags, piece.sentence.number)
        thread.block.level.sum_rows(tile.hidden[0], steps, NULL, size, width, 1)
        for i in range(text.tags.count):
            add_to_input(thread, text.tags.ids[i], tile.hidden[0])


cdef inline void join_windows(
    Thread* thread, Text* text, FeTile* tile, const Piece* piece, bint is_returning
) noexcept nogil:
    """Put each window's rows end to end, after the tags'; or return their parts of the step."""
    cdef Py_ssize_t at, j, width = thread.inputs[0].width
    cdef int first = piece.first
    open_document(thread, &text.tags, piece.sentence.number)
    for at in range(piece.begin, piece.end):
        if not is_returning:  # the tile fetches only rows as wide as its hidden vectors
            claim_row(text.inputs[min(at + thread.window + FE_BLOCK, text.length)], width)
        for j in range(join_window(thread, text, at, piece.sentence)):
            if is_returning:
                add_to_input(thread, text.tags.ids[j], tile.steps[first] + j * width)
            else:
                memcpy(tile.hidden[first] + j * width, text.tags.inputs[j], width * sizeof(float))
        tile.pairs[first] = tile.scales[first] = 1
        first += 1
