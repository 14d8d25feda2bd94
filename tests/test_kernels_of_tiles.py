"""Tiles against word2vec's expected gradient, stated in NumPy, and against the plain loop."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from steps import take_windows

from fastembed._base.arrays import Ragged
from fastembed._native.simd import supported_levels
from fastembed.tasks.bands import Band
from fastembed.tasks.inputs import Bags, Documents, Rows, Subwords
from fastembed.tasks.losses import HierarchicalSoftmax, NegativeSampling
from fastembed.tasks.means import SharedMeans
from fastembed.tasks.sentences import Span, selection_table
from fastembed.tasks.windows import Window, WindowWeights
from fastembed.training.tables import Noise, Tree
from fastembed.training.task import Batch
from fastembed.training.tuning import Tuning

WORDS, RATE = 20, 5e-6
MODELS = {
    "skip-gram": "skip-gram",
    "subwords": "skip-gram",
    "cbow": "mean",
    "cbow sum": "sum",
    "cbow subwords": "mean",
    "dbow": "skip-gram",
    "dbow words": "skip-gram",
    "dm": "mean",
    "dm sum": "sum",
}
# One document spans several tiles, two have the same tag, one has none and one has three.
LENGTHS, TAG_COUNTS = [3, 20, 0, 4, 1, 5, 6, 1, 9, 4], [1, 1, 1, 1, 0, 1, 0, 1, 3, 1]
TAGS = Ragged.of_lengths(np.array([0, 1, 2, 3, 4, 5, 3, 6, 7, 8], np.int32), TAG_COUNTS)
ONLY_WORD_7 = np.where(np.arange(WORDS) == 7, 1e15, 1)  # so that every path meets the same noise
TILES = Tuning(tile_size=16, least_weight=2, most_weight=4, cached_uses=3)


def make_weights(model, width, negatives=5, window=4, counts=ONLY_WORD_7, shrinks=False):
    random = np.random.default_rng(width)
    words, others, outputs = random.normal(0, 0.7 * width**-0.25, (3, WORDS, width)).astype("f4")
    extra = Documents(Rows(others), 1, 0) if model.startswith("d") else None
    if "subwords" in model:
        sizes = random.integers(20, size=WORDS)
        sizes[3] = 70  # more than one call sums
        ngrams = Ragged.of_lengths(
            2 * random.integers(WORDS, size=sizes.sum(), dtype="u4") + 1, sizes
        )
        extra = Subwords(Rows(others), Bags(ngrams.prefixed(2 * np.arange(WORDS))))
    window = Window(MODELS[model], 0 if model == "dbow" else window, shrinks)
    loss = NegativeSampling(outputs, Noise.of(counts, 1), negatives)
    return WindowWeights(Rows(words), extra, (loss,), window, compute_loss=True)


def sentences_of(lengths):
    ids = np.random.default_rng(0).integers(WORDS, size=sum(lengths), dtype="i4")
    return Ragged.of_lengths(ids, lengths)


def steps_of(weights, tuning, lengths=LENGTHS, tags=TAGS, rate=RATE, batches=1):
    """Return each weight's mean change for a rate of 1, the mean loss, and the worker's tally."""
    before, ids = np.array(weights.matrices()), sentences_of(lengths)
    span = Span(*ids, selection_table(np.ones(WORDS)), 0, len(ids.values), tags)
    steps, losses = np.zeros(before.shape), 0
    for number in range(batches):
        worker = weights.worker(tuning, np.zeros(1, np.intc))
        trained, loss, _ = worker.train(Batch(span, 1, (0, 1)), 7, number, rate, rate)
        assert trained == len(ids.values)
        if weights.means:
            weights.means.settle()
        steps, losses = steps + (np.array(weights.matrices()) - before), losses + loss
        for matrix, old in zip(weights.matrices(), before, strict=True):
            matrix[:] = old
    return steps / rate / batches, losses / batches, worker.tally()


class Expected:
    """word2vec's loss and steps, averaged over every reach and every negative."""

    def __init__(self, weights, counts, lengths=LENGTHS, tags=TAGS):
        composer, size, shrinks = weights.window
        uses = np.eye(2 * WORDS)  # for each word and tag, the input rows that it stands for
        if isinstance(weights.extra, Subwords):
            uses[:] = 0
            for word, parts in enumerate(map(np.array, weights.extra.bags.parts.split())):
                np.add.at(uses[word], (parts >> 1) + WORDS * (parts & 1), 1)
        reaches = range(1, size + 1) if shrinks and size else [size]
        rows, self.targets = [], []
        for words, own in zip(sentences_of(lengths).split(), tags.split(), strict=False):
            own = [WORDS + tag for tag in own] * isinstance(weights.extra, Documents)
            for at, reach in ((at, reach) for at in range(len(words)) for reach in reaches):
                context = uses[own + words[max(at - reach, 0) : at] + words[at + 1 :][:reach]]
                if composer != "skip-gram" and len(context):
                    context = context.sum(axis=0, keepdims=True)
                rows += list(context)
                self.targets += [words[at]] * len(context)
        rows = np.array(rows).reshape(-1, 2 * WORDS)
        means = rows / rows.sum(axis=1, keepdims=True)
        # As in gensim, each row takes a mean's whole step, or its share of a sum's.
        self.mixing, self.spread = (rows, means) if composer == "sum" else (means, rows)
        sampling = weights.losses[0]
        self.real = np.eye(WORDS)[self.targets] / len(reaches)
        noise = counts / counts.sum() * (self.real == 0)
        noise /= noise.sum(axis=1, keepdims=True) if sampling.redraws else 1
        self.noise = noise * sampling.negatives / len(reaches)
        words, self.outputs, *others = (x.astype(float) for x in weights.matrices())
        self.inputs, self.count = np.vstack([words, *(others or [words])]), 2 + len(others)

    def loss(self):
        scores = self.mixing @ self.inputs @ self.outputs.T
        return (self.real * np.logaddexp(0, -scores) + self.noise * np.logaddexp(0, scores)).sum()

    def steps(self):
        hidden = self.mixing @ self.inputs
        chances = 1 / (1 + np.exp(-hidden @ self.outputs.T))
        slopes = self.real * (1 - chances) - self.noise * chances
        inputs = self.spread.T @ slopes @ self.outputs
        return np.array([inputs[:WORDS], slopes.T @ hidden, inputs[WORDS:]])[: self.count]


def check_against_numpy(weights, tuning, *text, counts=ONLY_WORD_7, batches=1, share=0.01):
    expected = Expected(weights, counts, *text)
    steps, loss, tally = steps_of(weights, tuning, *text, batches=batches)
    for found, exact in zip(steps, expected.steps(), strict=True):
        assert_allclose(found, exact, atol=0.15 + share * np.abs(exact).max(), rtol=0.02)
    assert loss == pytest.approx(expected.loss(), rel=0.02)
    return steps, tally


@pytest.mark.parametrize("size", [4, 12, 32])
@pytest.mark.parametrize("width", [1, 17, 100, 300])
@pytest.mark.parametrize("model", MODELS)
def test_a_tile_matches_numpy(level, model, width, size):
    steps, tally = check_against_numpy(make_weights(model, width), replace(TILES, tile_size=size))
    assert np.abs(steps).max() > 3
    assert (tally["tile_steps"] > 0, tally["block_steps"]) == (True, 0)


@given(
    st.sampled_from(list(MODELS)),
    st.lists(st.integers(0, 24), min_size=1, max_size=8).filter(any),
    st.integers(1, 13),
    st.integers(1, 12),
    st.tuples(st.integers(1, 8), st.integers(1, 4)),
    st.integers(1, 70),
)
def test_any_shape_of_tile_matches_numpy(model, lengths, negatives, half_window, shape, width):
    tags = Ragged.singles(np.arange(len(lengths), dtype=np.int32))
    tuning = replace(TILES, tile_size=4 * shape[0], tile_columns=4 * shape[1])
    weights = make_weights(model, width, negatives, 2 * half_window)
    check_against_numpy(weights, tuning, lengths, tags, share=0.02)


@pytest.mark.parametrize("model", ["skip-gram", "dbow words"])
def test_a_tile_matches_finite_differences(model):
    expected = Expected(weights := make_weights(model, 3), ONLY_WORD_7)
    rows = expected.inputs[:WORDS], expected.outputs, expected.inputs[WORDS:]
    for matrix, found in zip(rows, steps_of(weights, TILES)[0], strict=False):
        slopes = np.zeros_like(matrix)
        for place in np.ndindex(matrix.shape):
            below = expected.loss()
            matrix[place] += 1e-6
            slopes[place] = (below - expected.loss()) / 1e-6
            matrix[place] -= 1e-6
        assert np.abs(slopes).max() > 3
        assert_allclose(found, slopes, atol=0.05, rtol=0.02)


@pytest.mark.parametrize(("window", "shrinks"), [(1, True), (5, True), (10, True), (3, False)])
@pytest.mark.parametrize("redraws", [False, True])
@pytest.mark.parametrize("model", ["skip-gram", "cbow", "dbow"])
def test_random_tiles_have_word2vecs_gradient_on_average(model, redraws, window, shrinks):
    """The reaches, the blocks' places, the negatives and their control variate all vary."""
    counts, lengths = 1000 / np.arange(1, WORDS + 1), [2, 17, 40, 9] * 5
    weights = make_weights(model, 8, 5, window, counts, shrinks)
    weights = replace(weights, losses=(replace(weights.losses[0], redraws=redraws),))
    tags = Ragged.singles(np.arange(len(lengths), dtype=np.int32))
    check_against_numpy(weights, TILES, lengths, tags, counts=counts, batches=800, share=0.03)


@pytest.mark.parametrize("shrinks", [False, True])
@pytest.mark.parametrize("window", [1, 2, 3, 4, 5, 8, 15, 64])
def test_a_band_counts_each_distance_as_often_as_word2vec(window, shrinks):
    band, met = Band.of(window, shrinks), np.zeros(2 * window + 9)
    middle = len(band.weights) // 2
    for margin in band.margins:
        for place in range(4):
            distances = np.arange(-margin, 4 + margin) - place
            met[distances + window + 4] += band.weights[middle + distances] / 4 / len(band.margins)
    distances = np.abs(np.arange(-window - 4, window + 5))
    chances = (window + 1 - distances) / window if shrinks else 1
    assert_allclose(met, chances * (distances > 0) * (distances <= window), atol=1e-6)
    assert band.weights.max() < 1.51


def alike_or_clustered(is_clustered):
    """Scores that are all near -2, or else 0 within each of five clusters and -8 between them."""
    weights = make_weights("skip-gram", 16, counts=np.ones(WORDS))
    inputs, outputs = weights.matrices()
    inputs *= 0.1
    inputs[:, :6] = outputs[:, :6] = 0
    inputs[:, 5], outputs[:, 5] = 1, -8 if is_clustered else -2
    inputs[:, :5] = outputs[:, :5] = np.eye(5)[np.arange(WORDS) % 5] * 8**0.5 * is_clustered
    return weights


def test_negatives_are_shared_less_where_their_slopes_are_uneven():
    tuning, found = replace(TILES, least_weight=1, most_weight=5), []
    for is_clustered in (False, True):
        tally = steps_of(alike_or_clustered(is_clustered), tuning, [40_000], rate=1e-7)[2]
        found.append(tally["tile_negatives"] / tally["tile_steps"])
    assert found[0] == pytest.approx(8 * 5 / 5, abs=0.5)
    assert found[1] > 30


def test_the_control_variate_steadies_the_inputs_steps():
    """Without it, the step of a word that occurs once would follow its few negatives."""
    weights = alike_or_clustered(False)
    ids = sentences_of([3000])
    ids.values[ids.values == 0], ids.values[2500] = 1, 0
    span, steps = Span(*ids, selection_table(np.ones(WORDS)), 0, 3000), []
    inputs, outputs = (x.copy() for x in weights.matrices())
    worker = weights.worker(replace(TILES, most_weight=5), np.zeros(1, np.intc))
    for number in range(100):
        worker.train(Batch(span, 1, (0, 1)), 7, number, 1e-5, 1e-5)
        steps.append((weights.words.matrix[0] - inputs[0]) / 1e-5)
        weights.words.matrix[:], weights.losses[0].outputs[:] = inputs, outputs
    plain_variance = (40 / (1 + np.exp(2))) ** 2 / 8 * outputs[:, 6:].var(axis=0).sum()
    assert 0 < np.var(steps, axis=0)[6:].sum() < plain_variance / 2


@pytest.mark.parametrize("model", MODELS)
def test_levels_match_portable_c(monkeypatch, model):
    found = {}
    for name in supported_levels():
        monkeypatch.setenv("FASTEMBED_SIMD", name)
        weights = make_weights(model, 100, 8, counts=np.ones(WORDS), shrinks=True)
        found[name] = steps_of(weights, replace(TILES, most_weight=2), rate=0.01)[0]
    for steps in found.values():
        assert_allclose(steps, found["portable"], atol=2e-3)


@pytest.mark.parametrize("damps", [False, True])
@pytest.mark.parametrize("model", ["skip-gram", "cbow", "dm", "subwords"])
def test_private_rows_alone_change_nothing(model, damps):
    private = replace(TILES, private_rows=12, merge_interval=4, damps_merges=damps)
    assert check_against_numpy(make_weights(model, 20), private)[1]["merges"]


@pytest.mark.parametrize("damps", [False, True])
def test_threads_that_correct_the_same_error_do_not_add_up_if_merges_are_damped(damps):
    weights = make_weights("skip-gram", 20)
    tuning = replace(TILES, private_rows=WORDS, merge_interval=10**6, damps_merges=damps)
    workers = [weights.worker(tuning, np.zeros(1, np.intc)) for _ in range(8)]
    span = Span(*sentences_of([400]), selection_table(np.ones(WORDS)), 0, 400)
    before, moved = weights.losses[0].outputs[7].copy(), []
    for worker in workers:  # each has copied the rows before any has trained
        worker.train(Batch(span, 1, (0, 1)), 7, 0, 0.02, 0.02)
        moved.append(np.linalg.norm(weights.losses[0].outputs[7] - before))
    assert moved[-1] / moved[0] == pytest.approx(1 if damps else 8, rel=0.15)


@pytest.mark.parametrize("private_rows", [0, 4])
@pytest.mark.parametrize("tile_size", [0, 16])
@pytest.mark.parametrize("model", ["subwords", "cbow subwords"])
def test_shared_means_lose_no_step(model, tile_size, private_rows):
    weights = replace(make_weights(model, 17), means=SharedMeans(epoch_words=512 * 12))
    tuning = replace(TILES, tile_size=tile_size, shares_means=True, private_rows=private_rows)
    assert weights.shared_means(tuning).shape == (2, 12, 17)
    assert check_against_numpy(weights, tuning, [9, 60, 30])[1]["cached_uses"] > 70


@pytest.mark.parametrize("model", ["skip-gram", "cbow", "dbow", "dm", "subwords"])
def test_locks_scale_the_input_steps(model):
    free, locks = make_weights(model, 17), np.linspace(0, 1, WORDS, dtype="f4")
    extra = free.extra and replace(free.extra, rows=Rows(free.extra.rows.matrix, locks))
    locked = replace(free, words=Rows(free.words.matrix, locks), extra=extra)
    expected, found = Expected(free, ONLY_WORD_7).steps(), steps_of(locked, TILES)[0]
    expected[::2] *= locks[:, None]
    assert_allclose(found, expected, atol=0.15 + 0.01 * np.abs(expected).max())
    assert not found[::2, 0].any()


@pytest.mark.parametrize("model", ["skip-gram", "cbow", "cbow subwords"])
def test_a_tree_beside_the_tiles_still_trains(model):
    found = []
    for tuning in (Tuning(), TILES):
        weights, paths = make_weights(model, 17), Tree.huffman(np.arange(1, WORDS + 1)).paths()
        tree = HierarchicalSoftmax(weights.losses[0].outputs.copy(), paths)
        weights = replace(weights, losses=(*weights.losses, tree))
        # A tree adds many small steps, and at the usual rate their rounding fills the tolerance.
        found.append(steps_of(weights, tuning, rate=2 * RATE))
    assert found[1][2]["tile_steps"] and np.abs(found[0][0][2]).max() > 1
    for tiled, plain in zip(found[1][0], found[0][0], strict=True):
        assert_allclose(tiled, plain, atol=0.15 + 0.01 * np.abs(plain).max())


@pytest.mark.parametrize("model", ["skip-gram", "cbow", "subwords"])
def test_windows_reach_across_the_cuts_between_batches(model):
    expected = Expected(weights := make_weights(model, 9), ONLY_WORD_7, [50]).steps()
    before = np.array(weights.matrices())
    for centres in ((0, 1), (1, 22), (22, 50)):
        take_windows(weights, sentences_of([50]), RATE, centres, TILES)
    found = (np.array(weights.matrices()) - before) / RATE
    assert_allclose(found, expected, atol=0.15 + 0.01 * np.abs(expected).max())


def test_a_tile_of_an_impossible_shape_is_refused():
    with pytest.raises(ValueError, match="a tile cannot have the shape"):
        steps_of(make_weights("cbow", 4), Tuning(tile_size=64))
