"""Steps with tags, trained and frozen, against NumPy and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from steps import take_windows

from fastembed._base.arrays import Ragged
from fastembed.tasks.inputs import Documents, Rows
from fastembed.tasks.losses import HierarchicalSoftmax, NegativeSampling
from fastembed.tasks.windows import Window, WindowWeights
from fastembed.training.tables import Noise, Tree
from fastembed.training.tuning import Tuning

WORDS, TAGS, PADDING, RATE = 20, [4, 1], 19, 2e-4
SENTENCE, CENTRE = [3, 9, 5, 3], 1
COMPOSERS = ["skip-gram", "mean", "sum", "concatenate"]


def make_weights(width, composer, is_frozen=False):
    random, hidden = np.random.default_rng(width), width * (6 if composer == "concatenate" else 1)
    words, tags, outputs = (
        random.normal(0, 0.7 * hidden**-0.25, (WORDS, size)).astype("f4")
        for size in (width, width, hidden)
    )
    loss = HierarchicalSoftmax(outputs, Tree.huffman(np.arange(1, WORDS + 1)).paths())
    documents, window = Documents(Rows(tags), len(TAGS), PADDING), Window(composer, 2, False)
    return WindowWeights(Rows(words), documents, (loss,), window, is_frozen=is_frozen)


def loss_of(weights, words, outputs, tags):
    context = [PADDING, 3, 5, 3] if weights.window.composer == "concatenate" else [3, 5, 3]
    rows = np.vstack([tags[TAGS], words[context]])
    hidden = {
        "mean": rows.mean(0),
        "sum": rows.sum(0),
        "concatenate": rows.ravel(),
        "skip-gram": rows,
    }
    paths, target = weights.losses[0].paths, SENTENCE[CENTRE]
    links = paths.links[paths.offsets[target] : paths.offsets[target + 1]]
    scores = hidden[weights.window.composer] @ outputs[links >> 1].T
    return np.logaddexp(0, (2 * (links & 1) - 1) * scores).sum()


def step(weights):
    before = [matrix.astype(float) for matrix in weights.matrices()]
    sentences = Ragged.of_lengths(np.array([7, *SENTENCE], np.int32), [1, 0, 4])
    tags = Ragged.of_lengths(np.array([0, 2, *TAGS], np.int32), [1, 1, 2])
    take_windows(weights, sentences, RATE, (1 + CENTRE, 2 + CENTRE), tags=tags)
    return before, [(old - new) / RATE for old, new in zip(before, weights.matrices(), strict=True)]


@pytest.mark.parametrize("composer", COMPOSERS)
@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_step_matches_finite_differences(level, width, composer):
    weights = make_weights(width, composer)
    before, gradients = step(weights)
    scale = {"mean": 5, "sum": 1 / 5}.get(composer, 1)  # gensim's, for the inputs
    for matrix, found, factor in zip(before, gradients, (scale, 1, scale), strict=True):
        slopes = np.zeros((WORDS, 2))
        for row, end in np.ndindex(slopes.shape):
            below = loss_of(weights, *before)
            matrix[row, -end] += 1e-6
            slopes[row, end] = factor * (loss_of(weights, *before) - below) / 1e-6
            matrix[row, -end] -= 1e-6
        assert np.abs(slopes).max() > 0.004
        assert_allclose(found[:, [0, -1]], slopes, atol=0.001, rtol=0.02)


@pytest.mark.parametrize("composer", COMPOSERS[1:])
@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_a_frozen_step_moves_only_the_tags_and_as_far(level, width, composer):
    free, frozen = (step(make_weights(width, composer, each))[1] for each in (False, True))
    assert_array_equal(frozen[0], 0)
    assert_array_equal(frozen[1], 0)
    assert free[2].any()
    assert_allclose(frozen[2], free[2], atol=0.001)


@pytest.mark.parametrize(
    ("composer", "tag_counts", "window"),
    [("mean", [2, 40, 1], 2), ("concatenate", [2, 2, 2], 2), ("concatenate", [2, 2, 2], 16)],
)
def test_documents_that_share_noise_step_as_if_each_drew_it(level, composer, tag_counts, window):
    random, changes = np.random.default_rng(0), []
    sentences = Ragged.of_lengths(random.integers(WORDS - 1, size=30, dtype="i4"), [13, 3, 14])
    tags = Ragged.of_lengths(random.integers(WORDS, size=sum(tag_counts), dtype="i4"), tag_counts)
    noise = Noise.of(np.where(np.arange(WORDS) == sentences.values[20], 1e15, 1), 1)
    outputs = random.normal(0, 0.2, (WORDS, 17 * (1 if composer == "mean" else 2 + 2 * window)))
    for tuning in (Tuning(), Tuning(tile_size=8)):
        loss = NegativeSampling(outputs.astype("f4"), noise, 2)
        weights = replace(
            make_weights(17, composer), window=Window(composer, window, False), losses=(loss,)
        )
        before = np.hstack(weights.matrices())
        take_windows(weights, sentences, 1e-5, None, tuning, tags)
        changes.append((np.hstack(weights.matrices()) - before) / 1e-5)
    assert np.median(np.abs(changes[0]).max(axis=0)) > 0.3  # well above the tolerance
    assert_allclose(*changes, atol=0.1, rtol=0.02)
