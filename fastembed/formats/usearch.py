"""Checking a saved usearch graph, whose sizes and links usearch follows without a look.

The layout is little-endian: the vectors' count and size, the vectors, `_HEADER`, each node's level,
and the nodes. A node is its key, its level, and a list of links for each level from 0 up to that.
A list is its length and then a fixed number of places.
"""

import struct

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastembed._base.arrays import first_non_finite_row, row_ranges

_SHAPE = struct.Struct("<II")
_HEADER = struct.Struct("<7s6x4s3Q?22x5Q")
_KINDS = bytes([ord("i"), 11, 14, 15])  # inner product, float32, 64-bit keys and 32-bit links
_NODE_HEAD = np.dtype([("key", "<u8"), ("level", "<i2")])
MAX_CONNECTIVITY = 1024


def check_graph(graph: np.ndarray, count: int) -> None:
    """Refuse bytes unless they are a sound graph of the keys 0 to `count` - 1."""
    _require(graph.dtype == np.uint8 and graph.ndim == 1 and len(graph) >= _SHAPE.size, "size")
    rows, row_bytes = _SHAPE.unpack_from(graph.data)
    vectors_end = _SHAPE.size + rows * row_bytes
    levels_start = vectors_end + _HEADER.size
    nodes_start = levels_start + 2 * rows
    _require(rows == count > 0 and nodes_start <= len(graph), "size")
    magic, kinds, present, deleted, width, has_repeats, *shape = _HEADER.unpack_from(
        graph.data, vectors_end
    )
    nodes, upper_links, base_links, top_level, entry = shape
    _require(
        (magic, kinds, deleted, has_repeats) == (b"usearch", _KINDS, 0, False)
        and present == nodes == count
        and row_bytes == 4 * width > 0
        and 2 <= upper_links <= base_links <= 2 * MAX_CONNECTIVITY,
        "header",
    )
    vectors = graph[_SHAPE.size : vectors_end].view("<f4").reshape(count, width)
    _require(first_non_finite_row(vectors) is None, "vectors")

    levels = graph[levels_start:nodes_start].view("<i2").astype(np.int64)
    _require(levels.min() >= 0 and entry < count and levels[entry] == top_level, "levels")
    sizes = _NODE_HEAD.itemsize + 4 * (1 + base_links) + 4 * (1 + upper_links) * levels
    _require(nodes_start + sizes.sum() == len(graph), "size")
    starts = nodes_start + np.cumsum(sizes) - sizes
    heads = sliding_window_view(graph, _NODE_HEAD.itemsize)[starts].view(_NODE_HEAD)[:, 0]
    _require(np.array_equal(heads["level"], levels), "levels")
    _require(np.array_equal(np.sort(heads["key"]), np.arange(count)), "keys")

    starts, own_levels = starts + _NODE_HEAD.itemsize, levels
    for level in range(levels.max() + 1):
        starts, own_levels = starts[own_levels >= level], own_levels[own_levels >= level]
        places = upper_links if level else base_links
        windows = sliding_window_view(graph, 4 * (1 + places))
        for first, last in row_ranges(len(starts), places):
            lists = windows[starts[first:last]].view("<u4")
            links = lists[:, 1:][np.arange(places) < lists[:, :1]]
            _require(lists[:, 0].max() <= places and (links < count).all(), "links")
            _require((levels[links] >= level).all(), "links")
        starts = starts + 4 * (1 + places)


def _require(is_sound: bool | np.bool_, part: str) -> None:
    if not is_sound:
        raise ValueError(f"its graph fails the check of its {part}")
