"""Steps with tags, trained and frozen, against NumPy and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastembed._arrays import Ragged
from fastembed._kernels import Worker
from fastembed.training.feed import Chunk, selection_table
from fastembed.training.plan import Documents, HierarchicalSoftmax, NegativeSampling, Plan, Sharing
from fastembed.training.tables import Tree, noise_table

WORDS, TAGS, PADDING, RATE = 20, [4, 1], 19, 2e-4
SENTENCE, CENTRE = [3, 9, 5, 3], 1
COMPOSERS = ["each", "mean", "sum", "concatenate"]


def make_plan(width, composer, is_frozen=False):
    random, hidden = np.random.default_rng(width), width * (6 if composer == "concatenate" else 1)
    words, tags, outputs = (
        random.normal(0, 0.7 * hidden**-0.25, (WORDS, size)).astype("f4")
        for size in (width, width, hidden)
    )
    loss = HierarchicalSoftmax(outputs, Tree.huffman(np.arange(1, WORDS + 1)).paths())
    documents = Documents(tags, None, len(TAGS), PADDING)
    return Plan(
        words, composer, 2, False, hierarchical=loss, documents=documents, is_frozen=is_frozen
    )


def loss_of(plan, words, outputs, tags):
    context = [PADDING, 3, 5, 3] if plan.composer == "concatenate" else [3, 5, 3]
    rows = np.vstack([tags[TAGS], words[context]])
    hidden = {"mean": rows.mean(0), "sum": rows.sum(0), "concatenate": rows.ravel(), "each": rows}
    paths, target = plan.hierarchical.paths, SENTENCE[CENTRE]
    links = paths.links[paths.offsets[target] : paths.offsets[target + 1]]
    scores = hidden[plan.composer] @ outputs[links >> 1].T
    return np.logaddexp(0, (2 * (links & 1) - 1) * scores).sum()


def step(plan):
    before = [matrix.astype(float) for matrix in plan.matrices()]
    sentences = Ragged.of_lengths(np.array([7, *SENTENCE], np.int32), [1, 0, 4])
    tags = Ragged.of_lengths(np.array([0, 2, *TAGS], np.int32), [1, 1, 2])
    chunk = Chunk(*sentences, selection_table(np.ones(WORDS)), 1 + CENTRE, 2 + CENTRE, (0, 1), tags)
    Worker(plan, Sharing(), np.zeros(1, np.intc)).train(chunk, 7, 0, RATE, RATE)
    return before, [(old - new) / RATE for old, new in zip(before, plan.matrices(), strict=True)]


@pytest.mark.parametrize("composer", COMPOSERS)
@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_step_matches_finite_differences(level, width, composer):
    plan = make_plan(width, composer)
    before, gradients = step(plan)
    scale = {"mean": 5, "sum": 1 / 5}.get(composer, 1)  # gensim's, for the inputs
    for matrix, found, factor in zip(before, gradients, (scale, 1, scale), strict=True):
        slopes = np.zeros((WORDS, 2))
        for row, end in np.ndindex(slopes.shape):
            below = loss_of(plan, *before)
            matrix[row, -end] += 1e-6
            slopes[row, end] = factor * (loss_of(plan, *before) - below) / 1e-6
            matrix[row, -end] -= 1e-6
        assert np.abs(slopes).max() > 0.004
        assert_allclose(found[:, [0, -1]], slopes, atol=0.001, rtol=0.02)


@pytest.mark.parametrize("composer", COMPOSERS[1:])
@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_a_frozen_step_moves_only_the_tags_and_as_far(level, width, composer):
    free, frozen = (step(make_plan(width, composer, each))[1] for each in (False, True))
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
    chunk = Chunk(*sentences, selection_table(np.ones(WORDS)), 0, 30, (0, 1), tags)
    noise = noise_table(np.where(np.arange(WORDS) == sentences.values[20], 1e15, 1), 1)
    outputs = random.normal(0, 0.2, (WORDS, 17 * (1 if composer == "mean" else 2 + 2 * window)))
    for sharing in (Sharing(), Sharing(batch=8, shares_noise=True)):
        loss = NegativeSampling(outputs.astype("f4"), noise, 2)
        plan = replace(make_plan(17, composer), window=window, negative=loss, hierarchical=None)
        before = np.hstack(plan.matrices())
        Worker(plan, sharing, np.zeros(1, np.intc)).train(chunk, 7, 0, 1e-5, 1e-5)
        changes.append((np.hstack(plan.matrices()) - before) / 1e-5)
    assert np.median(np.abs(changes[0]).max(axis=0)) > 0.3  # well above the tolerance
    assert_allclose(*changes, atol=0.1, rtol=0.02)


@pytest.mark.parametrize("strands", [2, 5, 8])
@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_strands_step_as_if_one_document_followed_another(level, width, strands):
    # One document spans several strands, two have the same tag, and one has none.
    random, changes, losses = np.random.default_rng(0), [], []
    lengths, tag_counts = [3, 20, 0, 4, 1, 5, 6, 2, 9, 3], [1, 1, 1, 1, 0, 1, 1, 1, 1, 1]
    sentences = Ragged.of_lengths(random.integers(WORDS, size=53, dtype="i4"), lengths)
    tags = Ragged.of_lengths(np.array([0, 1, 2, 3, 4, 5, 3, 6, 7], np.int32), tag_counts)
    chunk = Chunk(*sentences, selection_table(np.ones(WORDS)), 0, 53, (0, 1), tags)
    noise = noise_table(np.where(np.arange(WORDS) == sentences.values[20], 1e15, 1), 1)
    for sharing in (Sharing(), Sharing(negative_sets=2, batch=4, strands=strands)):
        plan = make_plan(width, "each")
        loss = NegativeSampling(plan.hierarchical.outputs, noise, 7)
        plan = replace(plan, window=0, negative=loss, hierarchical=None, compute_loss=True)
        before = np.array(plan.matrices())
        worker = Worker(plan, sharing, np.zeros(1, np.intc))
        losses.append(worker.train(chunk, 7, 0, 2e-5, 2e-5)[:2])
        changes.append((np.array(plan.matrices()) - before) / 2e-5)
    assert np.abs(changes[0][1:]).max(axis=(1, 2)).min() > 3
    assert not np.array_equal(*changes)  # the order did differ
    assert_allclose(*changes, atol=0.15, rtol=0.02)
    assert losses[0] == pytest.approx(losses[1], rel=5e-3)
