"""One step of every loss against NumPy and finite differences; every level against portable C."""

import copy
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from steps import PLAIN, take_windows

from fastembed import simd_level
from fastembed._base.arrays import Ragged
from fastembed._native.simd import dots_and_squares, supported_levels
from fastembed.tasks.inputs import Rows
from fastembed.tasks.losses import HierarchicalSoftmax, NegativeSampling
from fastembed.tasks.windows import Window, WindowWeights
from fastembed.training.tables import Noise, Tree
from fastembed.training.tuning import Tuning

WORDS = 300
WIDTHS = [1, 17, 100, 300]
COMPOSERS = ["skip-gram", "mean", "sum"]
LOSSES = {"negative": (5, False), "hierarchical": (0, True), "both": (13, True)}
SHORTCUTS = Tuning(private_rows=50, merge_interval=4, negative_sets=4, queued_positions=4)


def make_weights(
    width, composer, negatives, hierarchical, window=2, counts=None, shrinks=False, locks=None
):
    random = np.random.default_rng(width)
    inputs, *outputs = random.normal(0, 0.7 * width**-0.25, (3, WORDS, width)).astype(np.float32)
    counts, losses = np.arange(WORDS, 0, -1) if counts is None else counts, []
    if negatives:
        losses.append(NegativeSampling(outputs[0], Noise.of(counts, 1), negatives))
    if hierarchical:
        losses.append(HierarchicalSoftmax(outputs[1], Tree.huffman(counts).paths()))
    window = Window(composer, window, shrinks)
    return WindowWeights(Rows(inputs, locks), None, tuple(losses), window, compute_loss=True)


def train(weights, ids, rate, centres=None, offsets=None, tuning=PLAIN):
    offsets = np.array([0, len(ids)] if offsets is None else offsets, np.int64)
    return take_windows(weights, Ragged(np.array(ids, np.int32), offsets), rate, centres, tuning)


class OneStep:
    """Trains on one centre word, and states in float64 NumPy what should have happened."""

    rate = 2e-4

    def __init__(self, weights, context, centre):
        self.weights, self.context = weights, context
        self.before = [matrix.astype(float) for matrix in weights.matrices()]
        half = len(context) // 2
        ids = [*context[:half], centre, *context[half:]]
        _, self.reported_loss, _ = train(weights, ids, self.rate, (half, half + 1))
        pairs = zip(self.before, weights.matrices(), strict=True)
        self.gradients = [(old - new) / self.rate for old, new in pairs]
        self.targets = []  # for each output matrix: rows and their signs
        if isinstance(weights.losses[0], NegativeSampling):
            probe = copy.deepcopy(weights)  # the same draws, with weights that make each one show
            probe.words.matrix[:], probe.losses[0].outputs[:] = 1, 0
            train(probe, ids, self.rate, (half, half + 1))
            noise = np.flatnonzero(probe.losses[0].outputs[:, 0] < 0)
            assert len(noise) == weights.losses[0].negatives  # this seed draws none twice
            self.targets.append(([centre, *noise], np.array([1] + [-1] * len(noise))))
        if isinstance(weights.losses[-1], HierarchicalSoftmax):
            paths = weights.losses[-1].paths
            links = paths.links[paths.offsets[centre] : paths.offsets[centre + 1]]
            self.targets.append((links >> 1, 1 - 2 * (links & 1)))
        # As in gensim, CBOW's inputs do not take the true gradient but a multiple of it.
        scale = {"skip-gram": 1, "mean": len(context), "sum": 1 / len(context)}[
            weights.window.composer
        ]
        self.gradients[0] /= scale
        self.tolerance = 0.01 * max(1, 1 / scale)

    def mixing(self):
        """The matrix that turns context rows into hidden vectors."""
        count = len(self.context)
        share = 1 / count if self.weights.window.composer == "mean" else 1
        return (
            np.eye(count)
            if self.weights.window.composer == "skip-gram"
            else np.full((1, count), share)
        )

    def loss(self):
        hidden = self.mixing() @ self.before[0][self.context]
        return sum(
            np.logaddexp(0, -signs * (hidden @ outputs[rows].T)).sum()
            for outputs, (rows, signs) in zip(self.before[1:], self.targets, strict=True)
        )

    def exact_gradients(self):
        hidden = self.mixing() @ self.before[0][self.context]
        gradients = [np.zeros_like(matrix) for matrix in self.before]
        for which, (rows, signs) in enumerate(self.targets, 1):
            outputs = self.before[which][rows]
            slopes = -signs / (1 + np.exp(signs * (hidden @ outputs.T)))
            gradients[which][rows] = slopes.T @ hidden
            np.add.at(gradients[0], self.context, self.mixing().T @ slopes @ outputs)
        return gradients


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("composer", COMPOSERS)
@pytest.mark.parametrize("width", WIDTHS)
def test_step_matches_numpy(level, width, composer, loss):
    step = OneStep(make_weights(width, composer, *LOSSES[loss]), [3, 40, 41, 3], 9)
    assert step.reported_loss == pytest.approx(step.loss(), rel=2e-3)
    for found, exact in zip(step.gradients, step.exact_gradients(), strict=True):
        assert np.abs(exact).max() > 5 * step.tolerance
        assert_allclose(found, exact, atol=step.tolerance, rtol=0.01)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("composer", COMPOSERS)
def test_step_matches_finite_differences(composer, loss):
    step = OneStep(make_weights(5, composer, *LOSSES[loss]), [3, 40, 41], 9)
    for matrix, found in zip(step.before, step.gradients, strict=True):
        slopes = np.zeros_like(matrix)
        for place in np.ndindex(matrix.shape):
            matrix[place] += 1e-5
            above = step.loss()
            matrix[place] -= 2e-5
            slopes[place] = (above - step.loss()) / 2e-5
            matrix[place] += 1e-5
        assert np.abs(slopes).max() > 5 * step.tolerance
        assert_allclose(found, slopes, atol=step.tolerance, rtol=0.01)


@given(st.integers(1, 70), st.integers(1, 40), st.integers(1, 13), st.sampled_from(COMPOSERS[:2]))
def test_any_shape_of_block_matches_numpy(level, width, count, negatives, composer):
    is_split = (
        composer == "skip-gram" and count > 16
    )  # into blocks, which each draw their own noise
    weights = make_weights(width, composer, 0 if is_split else negatives, is_split, window=20)
    step = OneStep(weights, list(range(100, 100 + count)), 9)
    for found, exact in zip(step.gradients, step.exact_gradients(), strict=True):
        assert_allclose(found, exact, atol=0.03, rtol=0.02)


@pytest.mark.parametrize(("width", "composer", "loss"), list(product(WIDTHS, COMPOSERS, LOSSES)))
def test_levels_match_portable_c(monkeypatch, width, composer, loss):
    results = {}
    for name in supported_levels():
        monkeypatch.setenv("FASTEMBED_SIMD", name)
        weights = make_weights(width, composer, *LOSSES[loss], window=10, shrinks=True)
        ids = np.random.default_rng(0).integers(WORDS, size=200)
        _, total, _ = train(weights, ids, 0.002, tuning=SHORTCUTS)
        results[name] = total, weights.matrices()
    for total, matrices in results.values():
        assert total == pytest.approx(results["portable"][0], rel=1e-5)
        assert_allclose(matrices, results["portable"][1], atol=2e-5)


@pytest.mark.parametrize("width", WIDTHS)
def test_dots_and_squares_match_numpy(level, width):
    matrix = np.random.default_rng(0).normal(size=(9, width)).astype(np.float32)
    dots, squares = np.zeros((2, 9), np.float32)
    dots_and_squares(matrix, matrix[0], dots, squares)
    assert_allclose(dots, matrix @ matrix[0], atol=1e-4)
    assert_allclose(squares, (matrix**2).sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize(("block_rows", "sets"), [(16, 1), (2, 2), (1, 4)])
def test_each_block_of_a_window_has_its_own_noise(block_rows, sets):
    weights = make_weights(4, "skip-gram", 3, False, counts=np.ones(WORDS))
    weights.words.matrix[:], weights.losses[0].outputs[:] = 1, 0
    train(weights, [1, 2, 9, 3, 4], 1e-4, (2, 3), tuning=Tuning(block_rows=block_rows))
    steps = weights.losses[0].outputs[:, 0] / 0.5e-4
    assert (steps < 0).sum() == 3 * sets
    assert (steps[9], steps[steps < 0].sum()) == pytest.approx((4, -4 * 3), rel=0.01)


def test_a_negative_drawn_twice_counts_twice_and_the_target_never():
    counts = np.where(np.arange(WORDS) == 50, 1e15, 1)
    changes = {}
    for negatives, centre in ((1, 9), (3, 9), (3, 50)):
        weights = make_weights(17, "skip-gram", negatives, False, counts=counts)
        before = weights.losses[0].outputs[50].copy()
        train(weights, [1, centre], 0.01, (1, 2))
        changes[negatives, centre] = weights.losses[0].outputs[50] - before
    assert_allclose(changes[3, 9], 3 * changes[1, 9], atol=1e-6)
    assert changes[3, 50] @ weights.words.matrix[1] > 0


@pytest.mark.parametrize("composer", COMPOSERS)
def test_private_rows_alone_change_nothing(composer):
    ids = np.random.default_rng(0).integers(WORDS, size=500)
    both = [make_weights(20, composer, 5, True) for _ in range(2)]
    train(both[0], ids, 0.01)
    train(both[1], ids, 0.01, tuning=Tuning(private_rows=100, merge_interval=8))
    assert_allclose(both[0].matrices(), both[1].matrices(), atol=1e-5)


@pytest.mark.parametrize("batch", [3, 8])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("composer", COMPOSERS)
def test_positions_that_wait_take_the_same_small_steps(level, composer, loss, batch):
    ids, changes = np.random.default_rng(0).integers(WORDS, size=50), []
    for tuning in (Tuning(block_rows=1), Tuning(block_rows=1, queued_positions=batch)):
        weights = make_weights(20, composer, *LOSSES[loss])
        before = np.array(weights.matrices())
        train(weights, ids, 1e-4, offsets=[0, 7, 9, 50], tuning=tuning)
        changes.append((np.array(weights.matrices()) - before) / 1e-4)
    assert np.abs(changes[0]).max(axis=(1, 2)).min() > 0.5
    assert_allclose(*changes, atol=0.03, rtol=0.02)


@pytest.mark.parametrize("batch", [4, 8])
@pytest.mark.parametrize("width", WIDTHS)
def test_positions_that_share_noise_step_as_if_each_drew_it(level, width, batch):
    # Both negatives are always word 50, which is also some positions' target.
    counts = np.where(np.arange(WORDS) == 50, 1e15, 1)
    ids, changes, losses = [*range(40, 60), 50, 50, *range(20)], [], []
    for tuning in (Tuning(), Tuning(tile_size=batch)):
        weights = make_weights(width, "mean", 2, False, counts=counts)
        before = np.array(weights.matrices())
        losses.append(train(weights, ids, 1e-4, offsets=[0, 7, 9, 42], tuning=tuning)[1])
        changes.append((np.array(weights.matrices()) - before) / 1e-4)
    assert np.abs(changes[0]).max(axis=(1, 2)).min() > 0.5
    assert_allclose(*changes, atol=0.05, rtol=0.02)
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


@pytest.mark.parametrize(("tile_size", "rows"), [(8, 4), (0, 12)])
def test_every_position_of_a_batch_meets_all_its_negatives(tile_size, rows):
    weights = make_weights(4, "mean", 3, False, counts=np.ones(WORDS))
    weights.words.matrix[:], weights.losses[0].outputs[:] = 1, 0
    train(weights, [1, 2, 3, 4], 1e-4, tuning=Tuning(queued_positions=4, tile_size=tile_size))
    steps = weights.losses[0].outputs[:, 0] / 0.5e-4
    assert (steps < 0).sum() == rows
    assert [*steps[1:5], steps[steps < 0].sum()] == pytest.approx([1, 1, 1, 1, -4 * 3], rel=0.01)


@pytest.mark.parametrize("composer", COMPOSERS)
def test_locks_scale_the_input_steps(composer):
    locks = np.ones(WORDS, np.float32)
    locks[[1, 2]] = 0, 0.5
    free, locked = (make_weights(17, composer, 5, False, locks=each) for each in (None, locks))
    before = free.words.matrix.copy()
    for weights in (free, locked):
        train(weights, [1, 2, 9, 3], 0.1, (2, 3))
    assert_array_equal(locked.words.matrix[1], before[1])
    assert_allclose(
        locked.words.matrix - before, locks[:, None] * (free.words.matrix - before), atol=1e-6
    )


def test_windows_stop_at_sentences_but_not_at_batches():
    weights = make_weights(8, "skip-gram", 5, False, window=3)
    before = weights.words.matrix.copy()
    train(weights, range(12), 0.1, (3, 4), offsets=[0, 2, 2, 12])
    assert np.flatnonzero((weights.words.matrix != before).any(axis=1)).tolist() == [2, 4, 5, 6]


def test_shrunk_windows_reach_uniformly():
    losses = []
    for shrink in (False, True):  # with zero weights, each pair loses ln 2 for each node
        weights = make_weights(4, "skip-gram", 0, True, 5, np.ones(WORDS), shrinks=shrink)
        weights.words.matrix[:] = 0
        losses.append(train(weights, [0] * 20_000, 0)[1])
    assert losses[1] / losses[0] == pytest.approx(3 / 5, abs=0.01)


def test_unknown_level_is_named(monkeypatch):
    monkeypatch.setenv("FASTEMBED_SIMD", "mmx")
    with pytest.raises(ValueError, match=r"FASTEMBED_SIMD=mmx.*portable"):
        simd_level()
