"""Chinese Whispers (Biemann 2006): in random order, each node takes its neighbours' best label."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from fastembed._native.rng cimport draw, scale_down, scramble

import numpy as np


cdef struct Graph:
    Py_ssize_t nodes
    const int64_t* offsets
    const int32_t* others
    const float* weights  # all above 0


cdef bint run_round(
    Graph graph, int32_t* labels, int32_t* order, float* votes, uint64_t* random
) noexcept nogil:
    """`votes` is zero before and after. Returns whether a label changed."""
    cdef Py_ssize_t at, other, edge
    cdef int32_t node, best, label
    cdef float most, own, total
    cdef bint changed = False
    for at in range(graph.nodes):
        other = scale_down(draw(random), <int32_t>at + 1)
        order[at] = order[other]
        order[other] = <int32_t>at
    for at in range(graph.nodes):
        node = order[at]
        best, own, total = labels[node], 0, 0
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            own += graph.weights[edge] * (labels[graph.others[edge]] == best)
            total += graph.weights[edge]
        if 2 * own >= total:  # as it is for most nodes after a round or two
            continue
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            votes[labels[graph.others[edge]]] += graph.weights[edge]
        most = votes[best]
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            label = labels[graph.others[edge]]
            if votes[label] > most:
                best, most = label, votes[label]
            votes[label] = 0
        changed |= best != labels[node]
        labels[node] = best
    return changed


def whisper(
    const int64_t[::1] offsets, const int32_t[::1] others, const float[::1] weights,
    int32_t[::1] labels, uint64_t seed,
):
    """Run one round on a checked graph that has an edge; return whether a label changed."""
    cdef int32_t[::1] order = np.zeros(labels.shape[0], np.int32)
    cdef float[::1] votes = np.zeros(labels.shape[0], np.float32)
    cdef Graph graph = Graph(labels.shape[0], &offsets[0], &others[0], &weights[0])
    cdef bint changed
    with nogil:
        changed = run_round(graph, &labels[0], &order[0], &votes[0], &seed)
    return changed


def cluster_egos(
    const int32_t[:, ::1] neighbours, const float[:, ::1] cosines, const int32_t[::1] lists,
    const int32_t[::1] egos, const int32_t[:, ::1] networks, int rounds, uint64_t seed,
):
    """Label the words of each ego's network, linking each to its neighbours that are there too.

    Word w's neighbours are row ``lists[w]`` of `neighbours`.
    """
    cdef Py_ssize_t ego, i, j, edge, size = networks.shape[1]
    found = np.empty((egos.shape[0], size), np.int32)
    cdef int32_t[:, ::1] labels = found
    # A word outside the network has the spare place `size`, which spares a branch.
    cdef int32_t[::1] places = np.full(lists.shape[0], size, np.int32)
    cdef float[:, ::1] dense = np.empty((size + 1, size + 1), np.float32)
    cdef int64_t[::1] offsets = np.zeros(size + 1, np.int64)
    cdef int32_t[::1] others = np.empty(size * size + 1, np.int32)
    cdef int32_t[::1] order = np.zeros(size, np.int32)
    cdef float[::1] weights = np.empty(size * size + 1, np.float32)
    cdef float[::1] votes = np.zeros(size, np.float32)
    cdef Graph graph = Graph(size, &offsets[0], &others[0], &weights[0])
    cdef const int32_t* members
    cdef uint64_t random
    with nogil:
        for ego in range(egos.shape[0]):
            members = &networks[ego, 0]
            for i in range(size):
                places[members[i]] = labels[ego, i] = <int32_t>i
            memset(&dense[0, 0], 0, (size + 1) * (size + 1) * sizeof(float))
            for i in range(size):
                edge = lists[members[i]]
                for j in range(neighbours.shape[1]):
                    dense[i, places[neighbours[edge, j]]] = cosines[edge, j]
            edge = 0
            for i in range(size):
                places[members[i]] = <int32_t>size
                for j in range(size):
                    others[edge], weights[edge] = <int32_t>j, max(dense[i, j], dense[j, i])
                    edge += weights[edge] > 0
                offsets[i + 1] = edge
            random = scramble(seed + scramble(egos[ego]))
            for _ in range(rounds):
                if not run_round(graph, &labels[ego, 0], &order[0], &votes[0], &random):
                    break
    return found
