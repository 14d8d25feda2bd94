import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastembed.distributed.merging import merge

ROWS = np.arange(200, dtype=np.int32)


def test_agreement_on_the_steep_direction_does_not_shrink_the_others():
    changes = np.zeros((8, 200, 9), np.float32)
    changes[:, :, 0] = 10 * (-1) ** ROWS
    changes[range(8), :, range(1, 9)] = 1  # each worker learns something of its own
    matrix = np.ones((300, 9), np.float32)
    rows, values = merge(matrix, [(ROWS, each) for each in changes])
    assert_allclose(matrix[:200, 0], 1 + changes[0, :, 0], rtol=0.01)
    assert_allclose(matrix[:200, 1:], 2, atol=0.01)
    assert_array_equal(matrix[200:], 1)
    assert_array_equal(values, matrix[rows])


def test_equal_changes_do_not_overshoot_and_opposite_ones_cancel():
    changes = np.zeros((4, 200, 3), np.float32)
    changes[:, 1:, 0] = np.array([1, -1, 1, -1])[:, None]
    changes[:, 0] = 2, 1, 0
    merge(matrix := np.zeros((200, 3), np.float32), [(ROWS, each) for each in changes])
    assert_allclose(matrix[0], [2, 1.5, 0], atol=0.01)
    assert_allclose(matrix[1:], 0, atol=1e-6)


@pytest.mark.parametrize("width", [1, 20])
def test_a_row_that_one_worker_changed_takes_all_of_it(width):
    changes = np.random.default_rng(0).normal(size=(200, width)).astype(np.float32)
    parts = [(ROWS[part], changes[part]) for part in (slice(50), slice(0), slice(50, None))]
    merge(matrix := np.zeros((200, width), np.float32), parts)
    assert_allclose(matrix, changes, atol=1e-5)
    assert len(merge(matrix, parts[1:2])[0]) == 0
