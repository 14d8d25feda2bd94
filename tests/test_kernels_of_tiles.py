"""Tiles take the same small steps as the plain loop, which other files check against NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from steps import take_windows

from fastembed._arrays import Ragged
from fastembed._native.simd import supported_levels
from fastembed.tasks.inputs import Bags, Documents, Rows, Subwords
from fastembed.tasks.losses import NegativeSampling
from fastembed.tasks.sentences import Span, selection_table
from fastembed.tasks.windows import Window, WindowWeights
from fastembed.training.tables import Noise
from fastembed.training.task import Batch
from fastembed.training.tuning import Tuning

WORDS, RATE = 20, 2e-5
MODELS = ["skip-gram", "subwords", "cbow", "dbow", "dm"]
# One document spans several stretches, two have the same tag, and one has none.
LENGTHS, TAG_COUNTS = [3, 20, 0, 4, 1, 5, 6, 1, 9, 4], [1, 1, 1, 1, 0, 1, 1, 1, 1, 1]
TAGS = Ragged.of_lengths(np.array([0, 1, 2, 3, 4, 5, 3, 6, 7], np.int32), TAG_COUNTS)
ONLY_WORD_7 = np.where(np.arange(WORDS) == 7, 1e15, 1)  # so that every path meets the same noise


def make_weights(model, width, negatives=5, window=3, counts=ONLY_WORD_7, shrinks=False):
    random = np.random.default_rng(width)
    words, others, outputs = random.normal(0, 0.7 * width**-0.25, (3, WORDS, width)).astype("f4")
    extra = Documents(Rows(others), 1, 0) if model in ("dbow", "dm") else None
    if model == "subwords":
        sizes = random.integers(20, size=WORDS)
        ngrams = Ragged.of_lengths(
            2 * random.integers(WORDS, size=sizes.sum(), dtype="u4") + 1, sizes
        )
        extra = Subwords(Rows(others), Bags(ngrams.prefixed(2 * np.arange(WORDS))))
    composer = "mean" if model in ("cbow", "dm") else "skip-gram"
    window = Window(composer, 0 if model == "dbow" else window, shrinks)
    loss = NegativeSampling(outputs, Noise.of(counts, 1), negatives)
    return WindowWeights(Rows(words), extra, (loss,), window, compute_loss=True)


def sentences_of(lengths):
    ids = np.random.default_rng(0).integers(WORDS, size=sum(lengths), dtype="i4")
    return Ragged.of_lengths(ids, lengths)


def steps_of(weights, tuning, lengths=LENGTHS, tags=TAGS, rate=RATE):
    """Return each weight's change for a rate of 1, the loss, and how many steps tiles took."""
    before, ids = np.array(weights.matrices()), sentences_of(lengths)
    worker = weights.worker(tuning, np.zeros(1, np.intc))
    span = Span(*ids, selection_table(np.ones(WORDS)), 0, len(ids.values), tags)
    trained, loss, _ = worker.train(Batch(span, 1, (0, 1)), 7, 0, rate, rate)
    assert trained == len(ids.values)
    return (np.array(weights.matrices()) - before) / rate, loss, worker.tally()["tile_steps"]


def check_against_plain(make, tuning, *text):
    plain, tiled = (steps_of(make(), each, *text) for each in (Tuning(), tuning))
    assert_allclose(tiled[0], plain[0], atol=0.15 + 0.01 * np.abs(plain[0]).max(), rtol=0.02)
    assert tiled[1] == pytest.approx(plain[1], rel=0.02)
    return plain, tiled


@pytest.mark.parametrize(("stretches", "run"), [(1, 16), (4, 4), (5, 1)])
@pytest.mark.parametrize("width", [1, 17, 100, 300])
@pytest.mark.parametrize("model", MODELS)
def test_tiles_step_as_the_plain_loop_does(level, model, width, stretches, run):
    tuning = Tuning(tile_stretches=stretches, tile_run=run)
    plain, tiled = check_against_plain(lambda: make_weights(model, width), tuning)
    assert np.abs(plain[0]).max() > 3
    assert (plain[2], tiled[2] > 0) == (0, True)


@given(
    st.sampled_from(MODELS),
    st.lists(st.integers(0, 12), min_size=4, max_size=8).filter(any),
    st.integers(1, 13),
    st.integers(1, 9),
    st.tuples(st.integers(1, 4), st.integers(2, 4)),
)
def test_any_shape_of_tile_steps_as_the_plain_loop_does(model, lengths, negatives, window, shape):
    tags = Ragged.of_lengths(np.arange(len(lengths), dtype=np.int32), [1] * len(lengths))
    tuning = Tuning(tile_stretches=shape[0], tile_run=shape[1])
    check_against_plain(lambda: make_weights(model, 9, negatives, window), tuning, lengths, tags)


@pytest.mark.parametrize("model", MODELS)
def test_levels_match_portable_c(monkeypatch, model):
    found = {}
    for name in supported_levels():
        monkeypatch.setenv("FASTEMBED_SIMD", name)
        weights = make_weights(model, 100, 8, counts=np.ones(WORDS), shrinks=True)
        found[name] = steps_of(weights, Tuning(tile_stretches=3, tile_run=5), rate=0.01)[0]
    for steps in found.values():
        assert_allclose(steps, found["portable"], atol=2e-3)


@pytest.mark.parametrize("model", MODELS[:3])
def test_borrowed_rows_alone_change_nothing(model):
    tiles = Tuning(tile_stretches=2, tile_run=4)
    both = (
        steps_of(make_weights(model, 20, counts=np.ones(WORDS)), tuning, rate=0.01)[0]
        for tuning in (tiles, replace(tiles, private_rows=12, borrows_rows=True))
    )
    assert_allclose(*both, atol=2e-3)


def test_a_borrowed_row_has_the_changes_of_other_threads():
    weights, fresh = (make_weights("skip-gram", 8) for _ in range(2))
    tuning = Tuning(private_rows=WORDS, tile_run=16, borrows_rows=True)
    worker = weights.worker(tuning, np.zeros(1, np.intc))
    for matrix in (*weights.matrices(), *fresh.matrices()):
        matrix *= -0.5
    span = Span(*sentences_of(LENGTHS), selection_table(np.ones(WORDS)), 0, sum(LENGTHS))
    worker.train(Batch(span, 1, (0, 1)), 7, 0, 0.1, 0.1)
    take_windows(fresh, sentences_of(LENGTHS), 0.1, tuning=tuning)
    assert_array_equal(weights.matrices(), fresh.matrices())


@pytest.mark.parametrize("negatives", [3, 8])
@pytest.mark.parametrize("redraws", [False, True])
def test_every_pair_meets_all_its_negatives_but_never_its_target(redraws, negatives):
    """With zero outputs, each score loses ln 2. Half of the noise is word 7, the only target."""
    weights = make_weights("skip-gram", 4, window=2)
    noise = Noise.of(np.isin(np.arange(WORDS), [7, 8]) * 1e15, 1)
    loss = NegativeSampling(np.zeros((WORDS, 4), "f4"), noise, negatives, redraws)
    sevens = Ragged.of_lengths(np.full(4000, 7, np.int32), [4000])
    found = take_windows(replace(weights, losses=(loss,)), sevens, 0, tuning=Tuning(tile_run=16))
    scores = found[1] / np.log(2) / (4 * 4000 - 6)
    assert scores == pytest.approx(1 + negatives * (1 if redraws else 0.5), rel=0.04)


def test_shrunk_windows_reach_uniformly():
    losses = []
    for shrinks in (False, True):
        weights = make_weights("skip-gram", 4, 1, 5, shrinks=shrinks)
        weights.words.matrix[:] = 0
        zeros = Ragged.of_lengths(np.zeros(60_000, np.int32), [60_000])
        losses.append(take_windows(weights, zeros, 0, tuning=Tuning(tile_run=16))[1])
    assert losses[1] / losses[0] == pytest.approx(3 / 5, abs=0.015)
