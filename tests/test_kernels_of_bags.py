"""Inputs made of several rows, softmax and one-vs-all, against NumPy and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastembed._arrays import Ragged
from fastembed._kernels import Worker
from fastembed.training.feed import Chunk, LineChunk, selection_table
from fastembed.training.plan import EveryOutput, NegativeSampling, Plan, Sharing
from fastembed.training.tables import noise_table
from fastembed.vectors._features import nearest_centroids

WORDS, NGRAMS, RATE = 13, 40, 1e-3
SHARING = Sharing(hot_rows=5, uses_between_merges=2)


def make_plan(width, composer, is_softmax, outputs=WORDS, window=2):
    random = np.random.default_rng(width)
    rows = [
        random.normal(0, width**-0.25, (n, width)).astype("f4") for n in (WORDS, NGRAMS, outputs)
    ]
    sizes = random.integers(30, size=WORDS)
    ngrams = Ragged.of_lengths(2 * random.integers(NGRAMS, size=sizes.sum(), dtype="u4") + 1, sizes)
    bags, loss = ngrams.prefixed(2 * np.arange(WORDS)), EveryOutput(rows[2], is_softmax)
    return Plan(
        rows[0], composer, window, False, every=loss, bags=bags, ngrams=rows[1], compute_loss=True
    )


def weights(plan):
    return np.vstack([plan.inputs, plan.ngrams]).astype(float), plan.every.outputs.astype(float)


def train(plan, ids, targets, centres=(0, 0), rate=RATE, sharing=SHARING):
    ids = Ragged.of_lengths(np.array(ids, np.int32), [len(ids)])
    if plan.composer == "line":
        labels = Ragged.of_lengths(np.array(targets, np.int32), [len(targets)])
        chunk = LineChunk(ids, labels, np.zeros(1, np.int32), 1, (0, 1))
    else:
        chunk = Chunk(*ids, selection_table(np.ones(WORDS)), *centres, (0, 1))
    return Worker(plan, sharing, np.zeros(1, np.intc)).train(chunk, 7, 0, rate, rate)[1]


class Reference:
    def __init__(self, plan, context, targets):
        uses = np.zeros((WORDS, WORDS + NGRAMS))
        for word, parts in enumerate(map(np.array, plan.bags.split())):
            np.add.at(uses[word], (parts >> 1) + WORDS * (parts & 1), 1)
        uses = uses[context] if plan.composer == "each" else uses[context].sum(0, keepdims=True)
        self.mixing = uses / uses.sum(axis=1, keepdims=True)
        # Only the classifier shares the step among the rows; in embeddings each takes it whole.
        self.spread = self.mixing if plan.composer == "line" else uses
        self.truth = np.isin(np.arange(len(plan.every.outputs)), targets)
        self.is_softmax = plan.every.is_softmax

    def loss(self, inputs, outputs):
        scores = self.mixing @ inputs @ outputs.T
        if self.is_softmax:
            return np.log(np.exp(scores).sum(axis=1)).sum() - scores[:, self.truth].sum()
        return np.logaddexp(0, np.where(self.truth, -scores, scores)).sum()

    def gradients(self, inputs, outputs):
        hidden = self.mixing @ inputs
        powers = np.exp(hidden @ outputs.T)
        slopes = (
            powers / (powers.sum(1, keepdims=True) if self.is_softmax else 1 + powers) - self.truth
        )
        return self.spread.T @ slopes @ outputs, slopes.T @ hidden


def step(plan, context, targets):
    before = weights(plan)
    ids = context if plan.composer == "line" else [*context[:2], *targets, *context[2:]]
    loss = train(plan, ids, targets, (2, 3))
    return before, loss, [(a - b) / RATE for a, b in zip(before, weights(plan), strict=True)]


@pytest.mark.parametrize("is_softmax", [True, False])
@pytest.mark.parametrize("composer", ["each", "mean", "line"])
@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_step_matches_numpy(level, width, composer, is_softmax):
    plan, context = make_plan(width, composer, is_softmax), [1, 8, 1, 12]
    targets = [3, 9] if composer == "line" and not is_softmax else [3]
    reference, (before, loss, found) = (
        Reference(plan, context, targets),
        step(plan, context, targets),
    )
    assert loss == pytest.approx(reference.loss(*before), rel=2e-3)
    for gradient, exact in zip(found, reference.gradients(*before), strict=True):
        assert np.abs(exact).max() > 0.02
        assert_allclose(gradient, exact, atol=0.002 + 0.01 * np.abs(exact).max())


@pytest.mark.parametrize("is_softmax", [True, False])
def test_the_classifiers_step_matches_finite_differences(is_softmax):
    plan = make_plan(5, "line", is_softmax)
    reference, (before, _, found) = Reference(plan, [1, 8], [3]), step(plan, [1, 8], [3])
    for matrix, gradient in zip(before, found, strict=True):
        slopes = np.zeros_like(matrix)
        for place in np.ndindex(matrix.shape):
            below = reference.loss(*before)
            matrix[place] += 1e-6
            slopes[place] = (reference.loss(*before) - below) / 1e-6
            matrix[place] -= 1e-6
        assert np.abs(slopes).max() > 0.02
        assert_allclose(gradient, slopes, atol=1e-3)


@given(st.integers(1, 270), st.integers(1, 50), st.integers(1, 30))
def test_any_shape_of_softmax_matches_numpy(level, width, outputs, length):
    plan, line = make_plan(width, "line", True, outputs), [i % WORDS for i in range(length)]
    reference, (before, _, found) = (
        Reference(plan, line, [outputs - 1]),
        step(plan, line, [outputs - 1]),
    )
    for gradient, exact in zip(found, reference.gradients(*before), strict=True):
        assert_allclose(gradient, exact, atol=0.005)


@pytest.mark.parametrize("patience", [0, 1, 3])
@pytest.mark.parametrize("composer", ["each", "mean"])
def test_the_ring_loses_no_step(composer, patience):
    ids = np.random.default_rng(0).integers(WORDS, size=40).tolist()
    plan = make_plan(6, composer, False, window=4)
    before = weights(plan)
    train(plan, ids, None, (0, 40), 1e-5, Sharing(ring_patience=patience))
    windows = ((ids[max(at - 4, 0) : at] + ids[at + 1 : at + 5], [ids[at]]) for at in range(40))
    exact = sum(Reference(plan, *window).gradients(*before)[0] for window in windows)
    assert_allclose((before[0] - weights(plan)[0]) / 1e-5, exact, atol=0.02 * np.abs(exact).max())


def test_the_classifier_draws_all_its_negatives_from_other_labels():
    plan, outputs = make_plan(4, "line", True), np.zeros((2, 4), np.float32)
    loss = NegativeSampling(outputs, noise_table(np.array([100, 1]), 1), 5, redraws=True)
    train(Plan(plan.inputs, "line", negative=loss, bags=plan.bags, ngrams=plan.ngrams), [1], [0])
    assert outputs[0].all()
    assert_allclose(outputs[1], -5 * outputs[0], rtol=1e-5)


@given(st.integers(0, 200), st.integers(1, 5))
def test_nearest_centroids_match_numpy(level, count, width):
    points, centroids = np.random.default_rng(count).normal(size=(2, 256, width)).astype("f4")
    distances = ((points[:count, None] - centroids) ** 2).sum(axis=2)
    found = distances[np.arange(count), nearest_centroids(points[:count], centroids)]
    assert_allclose(found, distances.min(axis=1), rtol=1e-4)
