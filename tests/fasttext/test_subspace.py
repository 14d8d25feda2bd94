"""Training in the span of the outputs, against training on whole rows."""

import numpy as np
import pytest
from corpora import labelled, write
from numpy.testing import assert_allclose
from steps import take_batch

from fastembed._base.arrays import Ragged
from fastembed.tasks.inputs import Bags
from fastembed.tasks.lines import Lines, LineWeights, records_of
from fastembed.tasks.losses import EveryOutput
from fastembed.tasks.subspace import Subspace


def weights_of(labels, is_softmax, spread=0.01):
    random = np.random.default_rng(0)
    words, ngrams = random.normal(0, spread, (2, 300, 64)).astype("f4")
    outputs = random.normal(0, 0.3, (labels, 64)).astype("f4")
    outputs -= outputs.mean(axis=0) * is_softmax
    no_bags = Bags(Ragged.singles(np.zeros(0, np.uint32)))
    return LineWeights(words, ngrams, no_bags, EveryOutput(outputs, is_softmax))


@pytest.mark.parametrize("is_softmax", [True, False])
@pytest.mark.parametrize("labels", [2, 5])
def test_it_takes_the_steps_of_whole_rows_in_every_direction(labels, is_softmax):
    random, ones = np.random.default_rng(1), np.ones(200, np.int64)
    parts = Ragged.of_lengths(random.integers(600, size=1800, dtype="u4"), 9 * ones)
    targets = Ragged.singles(random.integers(labels, size=200, dtype="i4"))
    records = records_of(
        Ragged.of_lengths(parts.values[:0], 0 * ones), [parts], targets, ones, ones
    )
    lines = Lines(records.values, records.offsets[:-1], ones.astype("f4"))
    start, plain, fast = (weights_of(labels, is_softmax) for _ in range(3))
    take_batch(plain, lines, 0.05)
    take_batch((subspace := Subspace.of(fast, 1)).weights, lines, 0.05)
    subspace.write_back()
    for before, *after in zip(*(x.matrices() for x in (start, plain, fast)), strict=True):
        expected, found = (each - before for each in after)
        assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())
    basis = np.linalg.svd(start.loss.outputs)[2][labels:]
    assert np.abs((plain.loss.outputs - start.loss.outputs) @ basis.T).max() > 1e-3  # the delayed


def test_it_is_not_for_many_labels_or_for_pretrained_rows():
    assert Subspace.of(weights_of(17, True), 1) is None
    assert Subspace.of(weights_of(2, True, spread=0.3), 1) is None


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
def test_racing_threads_use_it_and_learn_as_much(fit, valid_file, tmp_path, monkeypatch, loss):
    written, write_back = [], Subspace.write_back
    monkeypatch.setattr(Subspace, "write_back", lambda self: written.append(write_back(self)))
    path, options = write(tmp_path / "train", labelled(3000)), {"dim": 50, "loss": loss, "lr": 0.1}
    assert fit(path, **options, thread=2).test(valid_file)[1] == 1
    assert written
    written.clear()
    # Two races differ by more than the subspace does. An epoch of one batch has no race.
    monkeypatch.setattr("fastembed.tasks.lines._BATCH_WORDS", (10**6, 10**6))
    plain = fit(path, **options, thread=2, deterministic=True)
    assert not written
    fast = fit(path, **options, thread=2)
    assert len(written) == 2
    assert fast.test(valid_file)[1] == 1
    assert_allclose(fast.epoch_losses[2:], plain.epoch_losses[2:], rtol=0.15)
    assert_allclose(fast["é0w1"] @ fast["é0w1"], plain["é0w1"] @ plain["é0w1"], rtol=0.15)
    for _ in range(2):  # the second call only reads the finished checkpoint
        saved = fit(path, **options, thread=2, checkpoint=tmp_path / "c")
        assert_allclose(saved.predict("é0w1 日1")[1], fast.predict("é0w1 日1")[1], atol=0.02)
