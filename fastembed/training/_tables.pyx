"""The sequential parts of building noise tables and Huffman trees."""

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t

import numpy as np


def alias_table(weights):
    """Return Walker's table for drawing i in proportion to weights[i]: rows of (below, other)."""
    cdef Py_ssize_t size = len(weights), small_count, large_count, small, large
    shares = weights * (size / weights.sum())
    table = np.column_stack([np.full(size, UINT32_MAX), np.arange(size)]).astype(np.uint32)
    smalls, larges = np.flatnonzero(shares < 1), np.flatnonzero(shares >= 1)
    small_count, large_count = len(smalls), len(larges)
    cdef double[::1] share = shares
    cdef uint32_t[:, ::1] entries = table
    cdef Py_ssize_t[::1] small_stack = smalls, large_stack = larges
    while small_count and large_count:
        small, large = small_stack[small_count - 1], large_stack[large_count - 1]
        entries[small, 0] = <uint32_t>(max(share[small], 0) * UINT32_MAX)
        entries[small, 1] = <uint32_t>large
        share[large] -= 1 - share[small]
        if share[large] < 1:
            small_stack[small_count - 1] = large
            large_count -= 1
        else:
            small_count -= 1
    return table


def huffman_links(const double[::1] rising_counts, bint leaf_wins_ties):
    """Return a link, 2 * parent + branch, for each leaf and then each inner node.

    Inner nodes are numbered from the root down by weight, so the busiest come first.
    """
    cdef Py_ssize_t leaves = rising_counts.shape[0], nodes = leaves - 1
    cdef Py_ssize_t node, branch, next_leaf = 0, next_node = nodes - 1
    links = np.full(leaves + nodes, -1, np.int32)
    cdef int32_t[::1] link = links
    cdef double[::1] weight = np.zeros(nodes)
    for node in range(nodes - 1, -1, -1):
        for branch in range(2):
            if next_leaf < leaves and (
                next_node == node
                or rising_counts[next_leaf] < weight[next_node]
                or rising_counts[next_leaf] == weight[next_node] and leaf_wins_ties
            ):
                weight[node] += rising_counts[next_leaf]
                link[next_leaf] = <int32_t>(2 * node + branch)
                next_leaf += 1
            else:
                weight[node] += weight[next_node]
                link[leaves + next_node] = <int32_t>(2 * node + branch)
                next_node -= 1
    return links


def leaf_depths(const int32_t[::1] leaf_links, const int32_t[::1] node_links):
    """Return each leaf's path length. Every node must come after its parent."""
    cdef int64_t[::1] below = np.zeros(node_links.shape[0] + 1, np.int64)  # [0] is above the root
    depths = np.empty(leaf_links.shape[0], np.int64)
    cdef int64_t[::1] depth = depths
    cdef Py_ssize_t i
    for i in range(node_links.shape[0]):
        below[i + 1] = below[(node_links[i] >> 1) + 1] + 1
    for i in range(leaf_links.shape[0]):
        depth[i] = below[(leaf_links[i] >> 1) + 1]
    return depths


def write_paths(const int32_t[::1] leaf_links, const int32_t[::1] node_links, int32_t[::1] paths):
    """Write each leaf's links up to the root, one path after another."""
    cdef Py_ssize_t leaf, at = 0
    cdef int32_t link
    for leaf in range(leaf_links.shape[0]):
        link = leaf_links[leaf]
        while link >= 0:
            paths[at] = link
            at += 1
            link = node_links[link >> 1]
