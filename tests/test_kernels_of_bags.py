"""Inputs made of several rows, softmax and one-vs-all, against NumPy and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from steps import take_batch, take_windows

from fastembed._base.arrays import Ragged
from fastembed.tasks.inputs import Bags, Rows, Subwords
from fastembed.tasks.lines import Lines, LineWeights, records_of
from fastembed.tasks.losses import EveryOutput, NegativeSampling
from fastembed.tasks.windows import Window, WindowWeights
from fastembed.training.tables import Noise
from fastembed.training.tuning import Tuning
from fastembed.vectors._features import nearest_centroids

WORDS, NGRAMS, RATE = 13, 40, 4e-4
TUNING = Tuning(private_rows=5, merge_interval=2)


def make_weights(width, composer, is_softmax, outputs=WORDS, window=2):
    random = np.random.default_rng(width)
    rows = [
        random.normal(0, width**-0.25, (n, width)).astype("f4") for n in (WORDS, NGRAMS, outputs)
    ]
    sizes = random.integers(30, size=WORDS)
    ngrams = Ragged.of_lengths(2 * random.integers(NGRAMS, size=sizes.sum(), dtype="u4") + 1, sizes)
    bags, loss = Bags(ngrams.prefixed(2 * np.arange(WORDS))), EveryOutput(rows[2], is_softmax)
    if composer == "line":
        return LineWeights(rows[0], rows[1], bags, loss, compute_loss=True)
    subwords, window = Subwords(Rows(rows[1]), bags), Window(composer, window, False)
    return WindowWeights(Rows(rows[0]), subwords, (loss,), window, compute_loss=True)


def parts_of(model):
    if isinstance(model, LineWeights):
        return "line", model.bags, model.loss
    return model.window.composer, model.extra.bags, model.losses[0]


def weights(model):
    words, outputs, ngrams = model.matrices()
    return np.vstack([words, ngrams]).astype(float), outputs.astype(float)


def train(model, ids, targets, centres=(0, 0), rate=RATE, tuning=TUNING):
    ids = Ragged.of_lengths(np.array(ids, np.int32), [len(ids)])
    if isinstance(model, WindowWeights):
        return take_windows(model, ids, rate, centres, tuning)[1]
    labels = Ragged.of_lengths(np.array(targets, np.int32), [len(targets)])
    # The later half of the bags are given as their parts, so that both ways are checked.
    bags, parts = ids.values[: len(ids.values) // 2], model.bags.parts.split()
    rest = np.array([x for bag in ids.values[len(bags) :] for x in parts[bag]], np.uint32)
    bags, rest = (Ragged.of_lengths(values, [len(values)]) for values in (bags, rest))
    records, weights = records_of(bags, [rest], labels, ids.lengths, np.ones(1)), np.float32([2])
    lines = Lines(records.values, records.offsets[:1], weights)
    return take_batch(model, lines, rate / 2, tuning)[1]


class Reference:
    def __init__(self, model, context, targets):
        composer, bags, loss = parts_of(model)
        uses = np.zeros((WORDS, WORDS + NGRAMS))
        for word, parts in enumerate(map(np.array, bags.parts.split())):
            np.add.at(uses[word], (parts >> 1) + WORDS * (parts & 1), 1)
        uses = uses[context] if composer == "skip-gram" else uses[context].sum(0, keepdims=True)
        self.mixing = uses / uses.sum(axis=1, keepdims=True)
        # Only the classifier shares the step among the rows; in embeddings each takes it whole.
        self.spread = self.mixing if composer == "line" else uses
        self.truth = np.isin(np.arange(len(loss.outputs)), targets)
        self.is_softmax = loss.is_softmax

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


def step(model, context, targets):
    before = weights(model)
    ids = context if isinstance(model, LineWeights) else [*context[:2], *targets, *context[2:]]
    loss = train(model, ids, targets, (2, 3))
    return before, loss, [(a - b) / RATE for a, b in zip(before, weights(model), strict=True)]


@pytest.mark.parametrize("is_softmax", [True, False])
@pytest.mark.parametrize("composer", ["skip-gram", "mean", "line"])
@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_step_matches_numpy(level, width, composer, is_softmax):
    model, context = make_weights(width, composer, is_softmax), [1, 8, 1, 12]
    targets = [3, 9] if composer == "line" and not is_softmax else [3]
    reference, (before, loss, found) = (
        Reference(model, context, targets),
        step(model, context, targets),
    )
    assert loss == pytest.approx(reference.loss(*before), rel=2e-3)
    for gradient, exact in zip(found, reference.gradients(*before), strict=True):
        assert np.abs(exact).max() > 0.02
        assert_allclose(gradient, exact, atol=0.002 + 0.01 * np.abs(exact).max())


@pytest.mark.parametrize("is_softmax", [True, False])
def test_the_classifiers_step_matches_finite_differences(is_softmax):
    model = make_weights(5, "line", is_softmax)
    reference, (before, _, found) = Reference(model, [1, 8], [3]), step(model, [1, 8], [3])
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
    model, line = make_weights(width, "line", True, outputs), [i % WORDS for i in range(length)]
    reference, (before, _, found) = (
        Reference(model, line, [outputs - 1]),
        step(model, line, [outputs - 1]),
    )
    for gradient, exact in zip(found, reference.gradients(*before), strict=True):
        assert_allclose(gradient, exact, atol=0.005)


@pytest.mark.parametrize("uses", [1, 3, 100])
@pytest.mark.parametrize("composer", ["skip-gram", "mean"])
def test_cached_means_lose_no_step(composer, uses):
    ids = np.random.default_rng(0).integers(WORDS, size=40).tolist()
    model = make_weights(6, composer, False, window=4)
    before = weights(model)
    train(model, ids, None, (0, 40), 1e-5, Tuning(cached_uses=uses))
    windows = ((ids[max(at - 4, 0) : at] + ids[at + 1 : at + 5], [ids[at]]) for at in range(40))
    exact = sum(Reference(model, *window).gradients(*before)[0] for window in windows)
    assert_allclose((before[0] - weights(model)[0]) / 1e-5, exact, atol=0.02 * np.abs(exact).max())


def test_the_classifier_draws_all_its_negatives_from_other_labels():
    model, outputs = make_weights(4, "line", True), np.zeros((2, 4), np.float32)
    loss = NegativeSampling(outputs, Noise.of(np.array([100, 1]), 1), 5, redraws=True)
    train(LineWeights(model.words, model.ngrams, model.bags, loss), [1], [0])
    assert outputs[0].all()
    assert_allclose(outputs[1], -5 * outputs[0], rtol=1e-5)


@given(st.integers(0, 200), st.integers(1, 5))
def test_nearest_centroids_match_numpy(level, count, width):
    points, centroids = np.random.default_rng(count).normal(size=(2, 256, width)).astype("f4")
    distances = ((points[:count, None] - centroids) ** 2).sum(axis=2)
    found = distances[np.arange(count), nearest_centroids(points[:count], centroids)]
    assert_allclose(found, distances.min(axis=1), rtol=1e-4)
