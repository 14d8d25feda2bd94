# Negative sampling in tiles. The hidden vectors of a tile all meet one set of negatives, so each
# such product is computed once and counts several times. The arithmetic is in tile.h.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from fastembed._native.loss cimport NegativeSampling, draw_noise
from fastembed._native.noise cimport Sharing, Slopes, bearable_weight, follow_slopes
from fastembed._native.rows cimport Wanted, count_uses, fe_prefetch, row_address, want
from fastembed._native.simd cimport FE_BLOCK, FE_TILE, FE_TILE_COLUMNS, FE_TILE_NEGATIVES, FeTile
from fastembed._native.step cimport Thread, check_scores

cdef enum:
    NOISE_AHEAD = 256  # a power of two, and at least twice FE_TILE_NEGATIVES


cdef struct Tiles:
    FeTile tile
    int size  # hidden vectors; 0 if there are no tiles
    int most_columns
    int document_run
    int most_sharers
    Sharing sharing
    const float* noise_levels
    uint32_t noise_ids[NOISE_AHEAD]  # a ring of negatives that are drawn and being fetched
    float* noise[NOISE_AHEAD]
    unsigned noise_taken
    unsigned noise_drawn
    Slopes slopes
    Wanted wanted
    const int32_t* margins  # these three are those of `fastembed.tasks.bands.Band`
    const float* weights  # from distance 0, as are the totals
    const double* totals
    Py_ssize_t margin_count
    float ones[2 * FE_TILE_COLUMNS]  # the weights of own targets, which are listed here
    float* targets[FE_TILE * FE_BLOCK + FE_TILE_COLUMNS]
    int32_t target_ids[FE_TILE * FE_BLOCK + FE_TILE_COLUMNS]


cdef inline void start_tiles(Thread* thread, Tiles* tiles) noexcept nogil:
    """Nothing carries over from the last batch, so that any thread may take this one."""
    cdef int i
    tiles.wanted.count = tiles.noise_taken = tiles.noise_drawn = 0
    tiles.slopes, tiles.tile.usual_slope, tiles.tile.pace = Slopes(0, 0, -0.5, 0, 0, 1), 0, 1
    for i in range(tiles.size * FE_BLOCK):  # a tile that is not full still steps these, by nothing
        tiles.targets[i] = tiles.tile.steps[0]
    memset(tiles.tile.usual_noise, 0, thread.block.width * sizeof(float))


cdef inline void take_noise(Thread* thread, Tiles* tiles) noexcept nogil:
    cdef NegativeSampling* loss = &thread.negative
    cdef FeTile* tile = &tiles.tile
    cdef unsigned place, taken = tiles.noise_taken, drawn = tiles.noise_drawn
    cdef int i, count = tile.negatives
    while drawn - taken < <unsigned>(2 * count):
        place, drawn = drawn % NOISE_AHEAD, drawn + 1
        tiles.noise_ids[place] = draw_noise(loss, &thread.random)
        tiles.noise[place] = row_address(&loss.rows, tiles.noise_ids[place])
        fe_prefetch(tiles.noise_levels + tiles.noise_ids[place])
        want(&tiles.wanted, tiles.noise[place])
    for i in range(count):
        place = (taken + i) % NOISE_AHEAD
        tile.noise[i], tile.noise_ids[i] = tiles.noise[place], <int32_t>tiles.noise_ids[place]
        tile.noise_levels[i] = min(tiles.noise_levels[tiles.noise_ids[place]], loss.negatives)
        count_uses(&loss.rows, tiles.noise_ids[place], 1)
    tiles.noise_taken, tiles.noise_drawn = taken + count, drawn


cdef inline void step_tile(Thread* thread, Tiles* tiles, int sharers) noexcept nogil:
    """Give the tile as many negatives as its busiest input row needs, and take its step. So many
    hidden vectors may pass their steps to that row."""
    cdef FeTile* tile = &tiles.tile
    cdef float most = 0, weight = bearable_weight(&tiles.sharing, &tiles.slopes)
    cdef int i
    for i in range(tile.size):
        most = max(most, tile.pairs[i])
    most = min(most * sharers * thread.negative.negatives / weight, FE_TILE_NEGATIVES)
    tile.negatives = FE_BLOCK * max(<int>(most / FE_BLOCK + <float>0.5), 1)
    tile.noise_weight = <float>thread.negative.negatives / tile.negatives
    take_noise(thread, tiles)
    tile.ahead, tile.ahead_count = tiles.wanted.rows, tiles.wanted.count
    thread.block.level.logistic_tile(tile, thread.block.width, thread.block.rate,
                                     &thread.block.totals)
    thread.block.tally.tile_steps += tile.size
    thread.block.tally.tile_negatives += tile.size * tile.negatives
    tiles.wanted.count = 0
    follow_slopes(&tiles.slopes, tile, thread.block.rate)
    if tiles.slopes.steps % 4 == 0:
        check_scores(thread)


cdef inline void step_own_targets(
    Thread* thread, Tiles* tiles, float** inputs, int m, int columns, int sharers
) noexcept nogil:
    """Step m hidden vectors, each of which has its own targets in its first `pairs` columns."""
    cdef FeTile* tile = &tiles.tile
    cdef int i
    tile.size = (m + FE_BLOCK - 1) // FE_BLOCK * FE_BLOCK
    tile.is_band, tile.columns, tile.weights = False, columns, tiles.ones
    tile.inputs, tile.targets, tile.target_ids = inputs, &tiles.targets[0], &tiles.target_ids[0]
    for i in range(m, tile.size):
        tile.pairs[i] = 0
        if inputs:
            inputs[i] = tile.steps[i]  # a spare row
    for i in range(tile.size):
        tile.begins[i], tile.ends[i] = 0, <int>tile.pairs[i]
    if m:
        step_tile(thread, tiles, sharers)
