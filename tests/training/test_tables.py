import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastembed.training.tables import Tree, keep_chances, noise_table

COUNTS = st.lists(st.integers(1, 10**6), min_size=1, max_size=60).map(np.array)


@given(COUNTS, st.floats(-2, 2))
def test_noise_follows_the_counts(counts, exponent):
    below, other = noise_table(counts, exponent).T
    chances = below / 2**32
    np.add.at(chances, other, 1 - below / 2**32)
    weights = counts.astype(float) ** exponent
    assert_allclose(chances / len(counts), weights / weights.sum(), atol=1e-8)


def codes(tree):
    paths = tree.paths()
    return [tuple(path[::-1]) for path in np.split(paths.links, paths.offsets[1:-1])]


@given(COUNTS)
def test_huffman_tree_is_optimal(counts):
    heap, least = sorted(counts.tolist()), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        least += merged
    found = codes(Tree.huffman(counts))
    assert len(set(found)) == len(counts)
    assert counts @ [len(code) for code in found] == least


@given(COUNTS)
def test_grafting_keeps_old_paths_and_a_full_tree(counts):
    old = Tree.huffman(counts[: (len(counts) + 1) // 2])
    new = codes(old.grafted(counts))
    assert all(
        after[: len(before)] == before for before, after in zip(codes(old), new, strict=False)
    )
    assert len(set(new)) == len(counts)
    assert sum(2.0 ** -len(code) for code in new) == 1


def test_a_tree_with_a_cycle_is_refused():
    with pytest.raises(ValueError, match="malformed"):
        Tree(np.array([0, 2, 3], np.int32), np.array([-1, 2], np.int32))


def test_subsampling_formula():
    assert_allclose(keep_chances(np.array([900, 99, 1]), 0.009), [0.11, 0.3924, 1], atol=1e-4)
    assert keep_chances(np.array([900, 1]), 0).tolist() == [1, 1]
