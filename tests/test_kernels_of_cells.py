"""GloVe's step against NumPy and finite differences, at every level."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from steps import take_batch

from fastembed.tasks.cooccurrences import BIAS, LOCK, Cells, CellWeights, Factor, new_states

WORDS = 12
BLOCK = 4


def make_weights(width):
    random = np.random.default_rng(width)
    factors = []
    for _ in range(2):
        states = new_states(np.zeros((WORDS, 1)))
        states[:, :LOCK] += random.random((WORDS, LOCK))
        rows = random.normal(0, 0.7 * width**-0.25, (WORDS, width)).astype(np.float32)
        factors.append(Factor(rows, states))
    return CellWeights(*factors, x_max=10, exponent=0.75)


def train(weights, cells, rate):
    packed = np.array([cell[:2] for cell in cells], np.int32)
    packed = np.column_stack([packed, np.float32([cell[2] for cell in cells]).view(np.int32)])
    return take_batch(weights, Cells(packed, [slice(None)], None), rate)[1]


def cell_loss(matrices, word, context, count):
    x, x_states, y, y_states = matrices
    error = x[word] @ y[context] + x_states[word, BIAS] + y_states[context, BIAS] - np.log(count)
    return min(1, count / 10) ** 0.75 * error**2 / 2


def reference(weights, cells, rate):
    """A block's products and AdaGrad sums are read before any of its cells steps."""
    x, x_states, y, y_states = matrices = [each.astype(float) for each in weights.matrices()]
    whole, loss = len(cells) // BLOCK * BLOCK, 0
    blocks = [cells[at : at + BLOCK] for at in range(0, whole, BLOCK)]
    for block in blocks + [[cell] for cell in cells[whole:]]:
        old_x, old_x_states, old_y, old_y_states = copy.deepcopy(matrices)
        for i, j, count in block:
            error = old_x[i] @ old_y[j] + x_states[i, BIAS] + y_states[j, BIAS] - np.log(count)
            slope = min(1, count / 10) ** 0.75 * error
            loss += slope * error / 2
            for row, state, old, other, old_other in (
                (x[i], x_states[i], old_x_states[i], y[j].copy(), old_y[j]),
                (y[j], y_states[j], old_y_states[j], x[i].copy(), old_x[i]),
            ):
                row -= rate * slope * other / np.sqrt(old[2]) * state[LOCK]
                state[0] -= rate * slope / np.sqrt(old[1])
                state[1] += (rate * slope) ** 2
                state[2] += np.mean((rate * slope * old_other) ** 2)
    return loss, matrices


def check(width, cells):
    weights = make_weights(width)
    loss, expected = reference(weights, cells, 0.05)
    assert train(weights, cells, 0.05) == pytest.approx(loss, rel=1e-4, abs=1e-6)
    for found, exact in zip(weights.matrices(), expected, strict=True):
        assert_allclose(found, exact, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_steps_match_numpy(level, width):
    random = np.random.default_rng(0)
    check(width, [(*random.integers(WORDS, size=2), 40 ** random.random()) for _ in range(31)])


IDS = st.integers(0, WORDS - 1)


@given(
    st.integers(1, 70), st.lists(st.tuples(IDS, IDS, st.floats(0.1, 99)), min_size=1, max_size=9)
)
def test_any_cells_match_numpy(level, width, cells):
    check(width, cells)


@pytest.mark.parametrize("width", [1, 17, 100])
@pytest.mark.parametrize("count", [3, 30])
def test_step_matches_finite_differences(level, width, count):
    weights, cell, rate = make_weights(width), (2, 5, count), 0.05
    for factor in (weights.words, weights.contexts):
        factor.states[:, BIAS + 1 :] = 1
    before = [each.astype(float) for each in weights.matrices()]
    train(weights, [cell], rate)
    for which, (matrix, after) in enumerate(zip(before, weights.matrices(), strict=True)):
        row, is_bias = cell[which // 2], which % 2
        for column in range(1 if is_bias else width):
            matrix[row, column] += 1e-5
            above = cell_loss(before, *cell)
            matrix[row, column] -= 2e-5
            slope = (above - cell_loss(before, *cell)) / 2e-5
            matrix[row, column] += 1e-5
            step = (matrix[row, column] - after[row, column]) / rate
            assert slope != 0
            assert step == pytest.approx(slope, rel=1e-3, abs=1e-5)


def test_a_locked_row_stays():
    weights = make_weights(17)
    weights.words.states[2, LOCK] = 0
    before = copy.deepcopy(weights)
    train(weights, [(2, 5, 30)], 0.05)
    assert_array_equal(weights.words.rows, before.words.rows)
    assert (weights.contexts.rows[5] != before.contexts.rows[5]).all()
