# A thread's random numbers (SplitMix64), and noise drawn from an alias table.

from libc.stdint cimport uint32_t, uint64_t


cdef struct Alias:
    uint32_t below  # a draw under this keeps its own column
    uint32_t other


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline uint64_t draw(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return scramble(state[0])


cdef inline uint32_t scale_down(uint64_t random, uint32_t limit) noexcept nogil:
    """Map a draw's high half onto 0 .. limit - 1."""
    return <uint32_t>(((random >> 32) * limit) >> 32)


cdef inline uint32_t pick_noise(uint64_t random, const Alias* table, uint32_t size) noexcept nogil:
    cdef uint32_t column = scale_down(random, size)
    cdef Alias entry = table[column]
    # A mask, since a branch here would be a coin toss.
    cdef uint32_t keep = -<uint32_t>(<uint32_t>random < entry.below)
    return (column & keep) | (entry.other & ~keep)
