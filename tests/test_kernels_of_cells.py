"""GloVe's step against NumPy and finite differences, at every level."""

import copy
from itertools import groupby
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from steps import take_batch

from fastembed.tasks.cooccurrences import BIAS, LOCK, Cells, CellWeights, Factor, new_states

WORDS = 12
BLOCK = 5


def make_weights(width):
    random = np.random.default_rng(width)
    factors = []
    for _ in range(2):
        states = new_states(np.zeros((WORDS, 1)))
        states[:, :LOCK] += random.random((WORDS, LOCK))
        rows = random.normal(0, 0.7 * width**-0.25, (WORDS, width)).astype(np.float32)
        factors.append(Factor(rows, states))
    return CellWeights(*factors, x_max=10, exponent=0.75)


def train(weights, cells, rate, is_mirrored=False):
    packed = np.array([cell[:2] for cell in cells], np.int32)
    packed = np.column_stack([packed, np.float32([cell[2] for cell in cells]).view(np.int32)])
    return take_batch(weights, Cells(packed, [(slice(None), is_mirrored)], None), rate)[1]


def cell_loss(matrices, word, context, count):
    x, x_states, y, y_states = matrices
    error = x[word] @ y[context] + x_states[word, BIAS] + y_states[context, BIAS] - np.log(count)
    return min(1, count / 10) ** 0.75 * error**2 / 2


def blocks_of(cells):
    for _, run in groupby(cells, key=itemgetter(1)):
        run = list(run)
        yield from (run[at : at + BLOCK] for at in range(0, len(run), BLOCK))


def reference(weights, cells, rate):
    """A block is scored before any of its cells steps, and its context takes one step."""
    x, x_states, y, y_states = matrices = [each.astype(float) for each in weights.matrices()]
    loss = 0
    for block in blocks_of(cells):
        i, (j, *_), counts = map(np.array, zip(*block, strict=True))
        errors = x[i] @ y[j] + x_states[i, BIAS] + y_states[j, BIAS] - np.log(counts)
        slopes = np.minimum(1, counts / 10) ** 0.75 * errors
        loss += slopes @ errors / 2
        steps = [(x[k], x_states[k], [s], s * y[j]) for k, s in zip(i, slopes, strict=True)]
        for row, state, own, slope in [*steps, (y[j], y_states[j], slopes, slopes @ x[i])]:
            row -= rate * slope / np.sqrt(state[2]) * state[LOCK]
            state[0] -= rate * sum(own) / np.sqrt(state[1])
            state[1] += rate**2 * np.dot(own, own)
            state[2] += rate**2 * np.mean(slope**2)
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
    runs = [(i, j) for j in range(WORDS) for i in random.permutation(WORDS)[: j + 1]]
    check(width, [(i, j, 40 ** random.uniform(-1, 1)) for i, j in runs])


CELLS = st.tuples(st.integers(0, WORDS - 1), st.integers(0, 1), st.floats(0.1, 99))


@given(st.integers(1, 70), st.lists(CELLS, min_size=1, max_size=12, unique_by=itemgetter(0, 1)))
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


def test_mirror_images_are_the_cells_transposed_without_the_diagonal(level):
    found, expected = make_weights(17), make_weights(17)
    loss = train(found, [(3, 3, 9), (5, 2, 30), (7, 4, 0.5)], 0.05, is_mirrored=True)
    assert loss == pytest.approx(train(expected, [(2, 5, 30), (4, 7, 0.5)], 0.05), rel=1e-5)
    for ours, theirs in zip(found.matrices(), expected.matrices(), strict=True):
        assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("count", [1e-6, 0.7071, 1, 1.4142, 3e38])
def test_any_count_has_its_logarithm_and_weight(level, count):
    weights = make_weights(3)
    expected = cell_loss([each.astype(float) for each in weights.matrices()], 2, 5, count)
    assert train(weights, [(2, 5, count)], 1e-30) == pytest.approx(expected, rel=2e-5)


def test_a_locked_row_stays():
    weights = make_weights(17)
    weights.words.states[2, LOCK] = 0
    before = copy.deepcopy(weights)
    train(weights, [(2, 5, 30)], 0.05)
    assert_array_equal(weights.words.rows, before.words.rows)
    assert (weights.contexts.rows[5] != before.contexts.rows[5]).all()
