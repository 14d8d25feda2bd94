# The loops that fill tiles. Words take one run of neighbouring positions, whose windows share rows.
# A document's vector would then meet too few negatives, so documents take short runs from several
# stretches of the batch.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fastembed._native.cache cimport (
    Cache, Held, empty_cache, hold, index_bags, input_rows, want_bags,
)
from fastembed._native.pieces cimport (
    Piece, Pieces, add_pieces, join_windows, lock_at, pool_windows, return_steps,
)
from fastembed._native.rng cimport draw, scale_down
from fastembed._native.rows cimport Rows, count_uses, fe_prefetch, lock_of, row_address, want
from fastembed._native.simd cimport FE_BLOCK, FE_TILE, FeTile
from fastembed._native.step cimport (
    CONCATENATE, SKIP_GRAM, Pace, Thread, check_scores, has_bags, keep_pace,
)
from fastembed._native.text cimport Sentence, Text, open_document
from fastembed._native.tiles cimport Tiles, start_tiles, step_own_targets, step_tile

cdef enum:
    CACHED_ROWS = 128  # the commonest, which need no prefetch
    MOST_REPEATS = 6  # of a word in a run


cdef inline void train_skip_grams(
    Thread* thread, Text* text, Tiles* tiles, Pieces* pieces, Py_ssize_t start, int size
) noexcept nogil:
    """Each input from `start` on predicts the words around its block, weighted by distance."""
    cdef FeTile* tile = &tiles.tile
    cdef const Piece* piece
    cdef int begins[FE_TILE]  # of the sentences, counted from their blocks, as are the ends
    cdef int ends[FE_TILE]
    cdef int margin = tiles.margins[scale_down(draw(&thread.random), <uint32_t>tiles.margin_count)]
    cdef int i, columns, first = FE_BLOCK, last = 0
    cdef const double* totals
    for i in range(size):
        begins[i], ends[i], tile.scales[i] = 0, 0, lock_at(thread, text, start + i)
    for piece in pieces.each[:pieces.count]:
        for i in range(<int>(piece.begin - start), <int>(piece.end - start)):
            begins[i] = max(<int>(piece.sentence.begin - start) - (i & -FE_BLOCK), -margin)
            ends[i] = min(<int>(piece.sentence.end - start) - (i & -FE_BLOCK), FE_BLOCK + margin)
            first, last = min(first, begins[i]), max(last, ends[i])
    tile.size, tile.is_band, tile.inputs = size, True, text.inputs + start
    while first < last and not thread.stop[0]:  # a wide window takes several steps
        columns = (last - first + FE_BLOCK - 1) & -FE_BLOCK
        if columns > tiles.most_columns:  # the last two share what is left
            columns = min((columns // 2 + FE_BLOCK - 1) & -FE_BLOCK, tiles.most_columns)
        tile.columns, tile.weights = columns, tiles.weights + first
        tile.targets, tile.target_ids = text.outputs + start + first, text.words + start + first
        for i in range(size):
            tile.begins[i] = min(max(begins[i] - first, 0), columns)
            tile.ends[i] = min(max(ends[i] - first, 0), columns)
            totals = tiles.totals + first - (i & (FE_BLOCK - 1))
            tile.pairs[i] = <float>(totals[tile.ends[i]] - totals[tile.begins[i]])
        step_tile(thread, tiles, 1)
        first += columns


cdef inline void list_targets(
    Text* text, Tiles* tiles, int place, Py_ssize_t begin, Py_ssize_t count
) noexcept nogil:
    memcpy(tiles.targets + place, text.outputs + begin, count * sizeof(float*))
    memcpy(tiles.target_ids + place, text.words + begin, count * sizeof(int32_t))


cdef inline void train_centres(
    Thread* thread, Text* text, Tiles* tiles, Pieces* pieces
) noexcept nogil:
    """Each window makes one hidden vector, which predicts its centre (CBOW, PV-DM)."""
    cdef FeTile* tile = &tiles.tile
    cdef Piece* piece
    cdef Py_ssize_t sharers = 1
    for piece in pieces.each[:pieces.count]:
        sharers = max(sharers, piece.sentence.end - piece.sentence.begin - 1)
        list_targets(text, tiles, piece.first, piece.begin, piece.end - piece.begin)
        if thread.composer == CONCATENATE:
            join_windows(thread, text, tile, piece, False)
        else:
            pool_windows(thread, text, tile, piece)
    step_own_targets(thread, tiles, NULL, pieces.positions, 1,
                     <int>min(sharers, tiles.most_sharers))
    for piece in pieces.each[:pieces.count]:
        if thread.composer == CONCATENATE:
            join_windows(thread, text, tile, piece, True)
        else:
            return_steps(thread, text, tile, piece)


cdef inline void train_tags(
    Thread* thread, Text* text, Tiles* tiles, Pieces* pieces
) noexcept nogil:
    """Each tag predicts its piece's words (PV-DBOW). A tile holds a tag only once, since it would
    learn negatives that it met again and again."""
    cdef float* tags[FE_TILE]
    cdef Piece* piece
    cdef Py_ssize_t tag
    cdef int i, m = 0
    cdef bint is_repeated
    for piece in pieces.each[:pieces.count]:
        open_document(thread, &text.tags, piece.sentence.number)
        for tag in range(text.tags.count):
            is_repeated = False
            for i in range(m):
                is_repeated |= tags[i] == text.tags.inputs[tag]
            if is_repeated or m == tiles.size:
                step_own_targets(thread, tiles, tags, m, FE_BLOCK, 1)
                m = 0
            tags[m], tiles.tile.pairs[m] = text.tags.inputs[tag], piece.end - piece.begin
            tiles.tile.scales[m] = lock_of(thread.inputs + 1, ~text.tags.ids[tag])
            list_targets(text, tiles, m * FE_BLOCK, piece.begin, FE_BLOCK)
            m += 1
    step_own_targets(thread, tiles, tags, m, FE_BLOCK, 1)


cdef inline int run_length(const Tiles* tiles, const int32_t* words) noexcept nogil:
    """End a run before one word fills it, as padding would: all its steps would be the same one."""
    cdef uint8_t counts[256]
    cdef int i
    memset(counts, 0, sizeof(counts))
    for i in range(tiles.size):
        counts[words[i] & 255] += 1
        if counts[words[i] & 255] > MOST_REPEATS:
            return i & -FE_BLOCK
    return tiles.size


cdef inline void want_rows(
    Tiles* tiles, const Text* text, float** rows, Py_ssize_t begin, Py_ssize_t count
) noexcept nogil:
    """The list of wanted rows must have room."""
    cdef Py_ssize_t at, listed = tiles.wanted.count
    for at in range(begin + 2 * count, begin + 3 * count, 8):  # the lists themselves, for later
        fe_prefetch(rows + at)
        fe_prefetch(text.words + at)
    for at in range(min(begin, text.length), min(begin + count, text.length)):
        tiles.wanted.rows[listed] = rows[at]
        listed += text.words[at] >= CACHED_ROWS
    tiles.wanted.count = <int>listed


cdef inline void count_pieces(
    Thread* thread, Rows* inputs, const Text* text, Pieces* pieces
) noexcept nogil:
    """Count the uses of private rows by a sample, in which each position stands for many."""
    cdef int32_t stride = min(thread.negative.rows.merge_interval, FE_TILE)
    cdef int place = scale_down(draw(&thread.random), stride)
    cdef const Piece* piece = pieces.each
    while place < pieces.positions and thread.negative.rows.hot:
        while place >= piece.first + piece.end - piece.begin:
            piece += 1
        if inputs:
            count_uses(inputs, text.words[piece.begin + place - piece.first], stride)
        count_uses(&thread.negative.rows, text.words[piece.begin + place - piece.first], stride)
        place += stride


cdef inline void train_words(
    Thread* thread, Text* text, Cache* cache, Tiles* tiles, Pace pace
) noexcept nogil:
    cdef bint is_skip_gram = thread.composer == SKIP_GRAM
    cdef Py_ssize_t size, begin, end, reach = 0 if is_skip_gram else thread.window
    cdef Py_ssize_t margin = tiles.margins[tiles.margin_count - 1] if is_skip_gram else 0
    cdef const Sentence* sentence = text.sentences
    cdef Held held = Held(0, 0)
    cdef Pieces pieces
    # A band's weights count on each place in a block being as likely.
    cdef Py_ssize_t start = text.first - scale_down(draw(&thread.random), FE_BLOCK)
    start_tiles(thread, tiles)
    if has_bags(thread):
        index_bags(thread, cache, text)
    while max(start, text.first) < text.last and not (thread.stop[0] or thread.diverged):
        size = run_length(tiles, text.words + start)
        begin, end = max(start, text.first), min(start + size, text.last)
        keep_pace(thread, &pace, begin - text.first)
        tiles.wanted.count = pieces.count = pieces.positions = 0
        sentence = add_pieces(&pieces, sentence, begin, end)
        want_rows(tiles, text, text.outputs, end + margin, size)
        if has_bags(thread):
            hold(thread, cache, text, &held, max(pieces.each[0].sentence.begin, begin - reach),
                 min(sentence.end, end + reach))
            want_bags(thread, cache, text, &held, size, &tiles.wanted)
        else:
            want_rows(tiles, text, text.inputs, end + reach, size)
        count_pieces(thread, input_rows(thread, cache), text, &pieces)
        if is_skip_gram:
            train_skip_grams(thread, text, tiles, &pieces, start, <int>size)
        else:
            train_centres(thread, text, tiles, &pieces)
        start += size
    check_scores(thread)
    if has_bags(thread):
        empty_cache(thread, cache)


cdef inline void want_tag(
    Thread* thread, const Text* text, Tiles* tiles, const Sentence* sentence
) noexcept nogil:
    cdef Py_ssize_t first = text.tags.offsets[sentence.number]
    if first < text.tags.offsets[sentence.number + 1] and thread.composer != CONCATENATE:
        want(&tiles.wanted, row_address(thread.inputs + 1, text.tags.rows[first]))


cdef inline void train_documents(
    Thread* thread, Text* text, Tiles* tiles, Pace pace
) noexcept nogil:
    cdef bint is_dbow = thread.composer == SKIP_GRAM
    cdef int i, run = FE_BLOCK if is_dbow else min(tiles.document_run, tiles.size)
    cdef int stretches = tiles.size if is_dbow else tiles.size // run
    cdef Py_ssize_t begin, end, done = 0, length = (text.last - text.first - 1) // stretches + 1
    cdef const Sentence* sentences[FE_TILE]
    cdef Pieces pieces
    start_tiles(thread, tiles)
    for i in range(stretches):
        sentences[i] = text.sentences
    while done < length and not (thread.stop[0] or thread.diverged):
        keep_pace(thread, &pace, done * stretches)
        tiles.wanted.count = pieces.count = pieces.positions = 0
        for i in range(stretches):
            begin = text.first + i * length + done
            end = min(begin + min(run, length - done), text.last)
            sentences[i] = add_pieces(&pieces, sentences[i], begin, end)
            want_rows(tiles, text, text.outputs, end, run)
            if not is_dbow and thread.composer != CONCATENATE:
                want_rows(tiles, text, text.inputs, end + thread.window, run)
            if sentences[i].end < min(end + run, text.last):
                want_tag(thread, text, tiles, sentences[i] + 1)
        count_pieces(thread, NULL if is_dbow else &thread.inputs[0], text, &pieces)
        if is_dbow:
            train_tags(thread, text, tiles, &pieces)
        else:
            train_centres(thread, text, tiles, &pieces)
        done += run
    check_scores(thread)
