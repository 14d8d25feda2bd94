# How many negatives a tile needs, and the control variate that lets it do with few.
#
# In text, a negative pushes on most hidden vectors with about the same slope, which follows from
# its word's frequency. That usual push makes up over half of the variance of their steps. So a tile
# takes its own set's usual push out, and puts the running mean of earlier sets' in its place. The
# two have the same expectation, so the expected gradient stays word2vec's.
#
# In data with separate clusters, most slopes are near zero and a few are large, so this gains
# nothing. So the gain is measured as training goes, and decides how far negatives are shared.

from libc.math cimport expf, logf

from fastembed._native.simd cimport FE_SAMPLED, FeTile

cdef enum:
    MEMORY = 48  # steps or samples that the running means cover
    SAMPLE_EVERY = 4  # steps, after the first few


cdef struct Slopes:  # running means over pairs of a hidden vector and a negative
    int steps
    int samples
    float log_usual  # of a slope over its negative's level; a plain mean would follow the few large
    float squares
    float residual_squares  # once the usual slope is taken out
    float gain  # the ratio of those two


cdef struct Sharing:  # how many times one negative may count; see training/tuning.py
    float least_weight
    float most_weight
    float full_gain  # from which on the second holds


cdef inline float least_gain() noexcept nogil:
    """Below this, the control variate would only add noise in directions that nothing corrects."""
    return 1.25


cdef inline float bearable_weight(const Sharing* sharing, const Slopes* slopes) noexcept nogil:
    cdef float trust = (slopes.gain - least_gain()) / (sharing.full_gain - least_gain())
    trust = min(max(trust, 0), 1)
    return sharing.least_weight + trust * (sharing.most_weight - sharing.least_weight)


cdef inline void follow_slopes(Slopes* slopes, FeTile* tile, float rate) noexcept nogil:
    """Learn from the step just taken, and set the next one's control variate."""
    cdef int k, count = min(tile.negatives, FE_SAMPLED)
    cdef float slope, pace, usual, logs = 0, squares = 0, residual_squares = 0
    cdef float scale = -tile.pairs[tile.size // 2] * rate / tile.negatives
    slopes.steps += 1
    tile.pace = <float>1 / min(slopes.steps + 1, MEMORY)
    if not scale < 0 or (slopes.steps % SAMPLE_EVERY and slopes.samples >= MEMORY // 4):
        return
    usual = expf(slopes.log_usual)
    for k in range(count):
        slope = tile.sampled_slopes[k] / scale
        logs += logf(min(max(slope / max(tile.noise_levels[k], <float>1e-6), <float>0.01), 10))
        squares += slope * slope
        slope -= usual * tile.noise_levels[k]
        residual_squares += slope * slope
    slopes.samples += 1
    pace = <float>1 / min(slopes.samples, MEMORY)
    slopes.log_usual += (logs / count - slopes.log_usual) * pace
    slopes.squares += (squares / count - slopes.squares) * pace
    slopes.residual_squares += (residual_squares / count - slopes.residual_squares) * pace
    if slopes.samples >= MEMORY // 8:
        slopes.gain = slopes.squares / (slopes.residual_squares + <float>1e-20)
    # In text, the geometric mean is about a fifth below the slope that takes out the most.
    tile.usual_slope = usual * min(max(4 * (slopes.gain - least_gain()), 0), <float>1.2)
