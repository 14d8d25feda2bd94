# Cached means of bags. A mean trains like any row. Its change goes to the bag's rows only after
# several uses, when it also takes what other bags have done to those rows.
#
# Racing threads share the means of the common words, for a whole run (tasks/means.py). Any other
# mean is a thread's own, and lasts from its word's first use in a batch to the last.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from fastembed._native.bags cimport Parts, part_address, parts_of
from fastembed._native.rng cimport draw, scale_down
from fastembed._native.rows cimport (
    Rows, Wanted, add_locked, count_uses, fe_prefetch, row_address, want,
)
from fastembed._native.step cimport SKIP_GRAM, SUBWORDS, Thread
from fastembed._native.text cimport Text

cdef enum:
    PARTS_IN_A_CALL = 64
    USES_IN_A_MERGE = 8  # that count towards the merge of an n-gram's private row
    RARER_MERGES = 4  # for a shared mean that is also private, and so seldom changes


cdef struct Entry:  # for each of the thread's own means, and for each merge of a shared one
    Parts parts
    float* mean  # NULL if it is not cached now
    float* base  # the mean as it was at its last merge
    int32_t bag
    int32_t uses_left
    int32_t unmerged  # uses
    int32_t holders  # positions in reach, which point to the mean
    int32_t merge_interval  # in uses; 0 for a shared mean


cdef struct Cache:
    Rows shared  # the first bags' means, if it has any rows
    float* shared_bases
    Entry* entries
    Py_ssize_t count
    Entry** entry_at  # for each position; NULL if there is nothing to do
    int32_t* table  # a hash table of entries, with more places than there are positions
    int table_bits
    float** free  # a stack of places for means
    Py_ssize_t free_count
    Py_ssize_t reserved  # places that are left for the positions in reach
    float* fresh  # scratch for a mean
    int32_t merge_interval  # in uses


cdef struct Held:  # the positions whose means are in use
    Py_ssize_t begin
    Py_ssize_t end


cdef inline Rows* input_rows(Thread* thread, Cache* cache) noexcept nogil:
    """Return the matrix whose first rows the commonest words train."""
    return &cache.shared if cache and cache.shared.count else &thread.inputs[0]


cdef inline Entry* new_entry(Thread* thread, Cache* cache, int32_t bag) noexcept nogil:
    cache.entries[cache.count] = Entry(parts_of(&thread.bags, bag), NULL, NULL, bag, 0, 0, 0, 0)
    cache.count += 1
    return cache.entries + cache.count - 1


cdef inline bint is_crowded(const Thread* thread, int32_t bag) noexcept nogil:
    return thread.bags.crowded and thread.bags.crowded[bag]


cdef inline Entry* own_entry(Thread* thread, Cache* cache, int32_t bag) noexcept nogil:
    cdef uint32_t place = (<uint32_t>bag * <uint32_t>0x9E3779B1U) >> (32 - cache.table_bits)
    while cache.table[place] >= 0:
        if cache.entries[cache.table[place]].bag == bag:
            return cache.entries + cache.table[place]
        place = (place + 1) & ((1 << cache.table_bits) - 1)
    cache.table[place] = <int32_t>cache.count
    cdef Entry* entry = new_entry(thread, cache, bag)
    entry.merge_interval = 1 if is_crowded(thread, bag) else cache.merge_interval
    return entry


cdef inline void index_bags(Thread* thread, Cache* cache, Text* text) noexcept nogil:
    """Give positions their entries. A sample of the shared means' uses is chosen to merge them."""
    cdef Rows shared = cache.shared
    cdef Py_ssize_t at, turn = 0
    cdef Entry* entry
    cdef int32_t bag
    memset(cache.table, -1, sizeof(int32_t) << cache.table_bits)
    cache.count, cache.entry_at[text.length] = 0, NULL
    for at in range(text.length):
        fe_prefetch(thread.bags.offsets + text.bags[min(at + 64, text.length)])
        bag, cache.entry_at[at] = text.bags[at], NULL
        if bag < shared.count and not is_crowded(thread, bag):
            text.inputs[at] = row_address(&shared, bag)
            thread.block.tally.shared_means += 1
        else:
            cache.entry_at[at] = own_entry(thread, cache, bag)
            cache.entry_at[at].uses_left += 1
        if thread.composer != SKIP_GRAM:
            text.sizes[at] = parts_of(&thread.bags, bag).count if thread.mode == SUBWORDS else 1
    at = scale_down(draw(&thread.random), cache.merge_interval) if shared.count else text.length
    while at < text.length:
        bag, turn = text.bags[at], turn + 1
        if not cache.entry_at[at] and (bag >= shared.hot or turn % RARER_MERGES == 0):
            entry = cache.entry_at[at] = new_entry(thread, cache, bag)
            entry.mean = shared.shared + bag * shared.width
            entry.base, entry.uses_left = cache.shared_bases + bag * shared.width, 1
        at += 1 + scale_down(draw(&thread.random), 2 * cache.merge_interval - 1)


cdef inline void average_parts(
    Thread* thread, Parts parts, float* mean, float** rows
) noexcept nogil:
    """Leaves the last call's rows in the list, after its first place."""
    cdef Py_ssize_t at, start, stop = 0
    rows[0] = mean
    while stop < parts.count:
        start, stop = stop, min(stop + PARTS_IN_A_CALL, parts.count)
        for at in range(start, stop):
            rows[1 + at - start] = part_address(&thread.bags, parts.values[at])
        thread.block.level.sum_rows(
            mean, rows + (start == 0), NULL, <int>(stop - start) + (start > 0),
            <int>thread.inputs[0].width, <float>1 / parts.count if stop == parts.count else 1)


cdef inline void merge_mean(
    Thread* thread, Cache* cache, Parts parts, float* mean, float* base
) noexcept nogil:
    """Each of the bag's rows takes the mean's whole change, and the mean takes theirs."""
    cdef Rows* matrices = thread.inputs
    cdef float* rows[1 + PARTS_IN_A_CALL]
    cdef Py_ssize_t at
    cdef int width = <int>matrices.width
    average_parts(thread, parts, cache.fresh, rows)
    matrices.level.merge_row(cache.fresh, mean, base, matrices.added, width, matrices[1].allowance)
    if parts.count > PARTS_IN_A_CALL or matrices[0].locks or matrices[1].locks:
        for at in range(parts.count):
            add_locked(matrices + (parts.values[at] & 1), parts.values[at] >> 1, matrices.added)
    else:
        matrices.level.add_to_rows(rows + 1, <int>parts.count, matrices.added, width, 1)
    for at in range(1, parts.count if matrices[1].hot else 0):  # the word's row is never private
        count_uses(matrices + 1, parts.values[at] >> 1, USES_IN_A_MERGE)


cdef inline void drop_mean(Thread* thread, Cache* cache, Entry* entry) noexcept nogil:
    merge_mean(thread, cache, entry.parts, entry.mean, entry.base)
    if entry.merge_interval:
        cache.free[cache.free_count] = entry.mean
        cache.free_count += 1
    entry.mean, entry.unmerged = NULL, 0


cdef inline void hold(
    Thread* thread, Cache* cache, Text* text, Held* held, Py_ssize_t begin, Py_ssize_t end
) noexcept nogil:
    """Move on to these positions, and point their inputs to their bags' means."""
    cdef float* rows[1 + PARTS_IN_A_CALL]
    cdef Py_ssize_t at, stride = thread.inputs[0].stride, composed = 0
    cdef Entry* entry
    for at in range(held.begin, min(begin, held.end)):
        entry = cache.entry_at[at]
        if not entry:
            continue
        entry.holders -= 1
        entry.uses_left -= 1
        entry.unmerged += 1
        if not entry.holders and (not entry.uses_left or entry.merge_interval == 1
                                  or cache.free_count < cache.reserved):
            drop_mean(thread, cache, entry)
        elif entry.unmerged >= entry.merge_interval:
            merge_mean(thread, cache, entry.parts, entry.mean, entry.base)
            entry.unmerged = 0
    for at in range(max(begin, held.end), end):
        entry = cache.entry_at[at]
        if not entry:
            continue
        if not entry.mean:
            cache.free_count -= 1
            entry.mean = cache.free[cache.free_count]
            average_parts(thread, entry.parts, entry.mean, rows)
            entry.base = <float*>memcpy(entry.mean + stride, entry.mean, stride * sizeof(float))
            composed += 1
        entry.holders += 1
        if entry.merge_interval:
            text.inputs[at] = entry.mean
    thread.block.tally.cached_uses += end - max(begin, held.end) - composed
    held[0] = Held(begin, end)


cdef inline void want_parts(Thread* thread, Parts parts, Wanted* wanted) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(parts.count):
        want(wanted, part_address(&thread.bags, parts.values[at]))


cdef inline void want_bags(
    Thread* thread, const Cache* cache, const Text* text, const Held* held, Py_ssize_t move,
    Wanted* wanted,
) noexcept nogil:
    """List the rows that `hold` will need when the positions move on so far."""
    cdef Py_ssize_t at, last = text.length
    cdef const Entry* entry
    for at in range(held.end, min(held.end + move, last)):
        entry = cache.entry_at[at]
        want(wanted, entry.mean if entry and entry.mean else text.inputs[at])
        if not entry:
            continue
        if not entry.mean or entry.uses_left == 1 or entry.unmerged + 1 == entry.merge_interval:
            want(wanted, entry.base if entry.mean else thread.zeros)
            want_parts(thread, entry.parts, wanted)
        if entry + 8 < cache.entries + cache.count:  # most are used in the order of their making
            fe_prefetch(entry + 16)
            fe_prefetch(entry[8].parts.values)
            fe_prefetch(entry[8].parts.values + entry[8].parts.count // 2)
            fe_prefetch(entry[8].parts.values + entry[8].parts.count - 1)


cdef inline void empty_cache(Thread* thread, Cache* cache) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(cache.count):
        if cache.entries[i].mean:
            drop_mean(thread, cache, cache.entries + i)
