"""Hashing sentences by their words, whatever ids those have."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastembed._native.rng cimport scramble

import numpy as np


def sentence_hashes(const int32_t[::1] ids, const int64_t[::1] offsets, const uint32_t[::1] keys):
    """Return a hash for each sentence, given one for each key. An empty sentence has 0."""
    hashes = np.empty(offsets.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] found = hashes
    cdef uint64_t total
    cdef Py_ssize_t sentence, at
    with nogil:
        for sentence in range(found.shape[0]):
            total = 0
            for at in range(offsets[sentence], offsets[sentence + 1]):
                total = total * 0x9E3779B97F4A7C15ULL + keys[ids[at]] + 1
            found[sentence] = scramble(total)
    return hashes
