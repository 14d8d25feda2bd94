"""The presets, time budgets and refining."""

import itertools
import time
from copy import deepcopy

import numpy as np
import pytest
from corpora import assert_same_model, neighbour_purity, purity, stems, topics, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastembed import Doc2Vec, FastText, KeyedVectors, Word2Vec, presets, report, train
from fastembed._kernels import WindowWorker
from fastembed.analysis.reports import random_cosine
from fastembed.cli import main
from fastembed.models.fasttext import load_facebook_vectors
from fastembed.tasks.windows import WindowWeights

TOPICS = topics(3000, groups=10, words=30)
SMALL = {"workers": 1, "vector_size": 24}
NAMES = pytest.mark.parametrize("name", presets.BY_NAME)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(presets, "SMALL_CORPUS", 0)
    monkeypatch.setattr(presets, "MODEST_CORPUS", 0)


def test_a_modest_corpus_gets_only_long_n_grams(monkeypatch):
    monkeypatch.setattr(presets, "SMALL_CORPUS", 0)
    wv = train(TOPICS[:400], epochs=1, workers=1).wv
    assert (wv.min_n, wv.max_n) == (5, 5)


@NAMES
def test_a_preset_learns_and_keeps_the_size_and_vocabulary(name):
    model = train(TOPICS, preset=name, workers=1)
    assert model.wv.vectors.shape == model.syn1neg.shape == (300, 100)
    assert purity(model.wv) > 0.99


@NAMES
def test_a_small_corpus_gets_no_rhymes_for_neighbours(name):
    """Words of different topics differ only in their first letter."""
    words = [[f"{word[1]}{word.partition('w')[2]}ancer" for word in line] for line in TOPICS[:400]]
    wv = train(words, preset=name, workers=1).wv
    hits = zip(wv.index_to_key, wv.most_similar_batch(wv.index_to_key, topn=3), strict=True)
    assert np.mean([word[1:] == other[1:] for word, near in hits for other, _ in near]) < 0.01
    assert "unseen" not in wv


@pytest.mark.parametrize("asking", [{"model": "fasttext"}, {"bucket": 999}, {"min_n": 6}])
def test_a_small_corpus_has_subwords_on_request(asking):
    wv = train(TOPICS[:300], preset="good", epochs=1, **SMALL, **asking).wv
    assert wv["unseen"].any() and wv.max_n >= wv.min_n


@NAMES
def test_a_large_corpus_has_subwords(name, as_if_large):
    words, sentences = stems()
    wv = train(sentences, preset=name, epochs=3, workers=1).wv
    found = [wv.most_similar(word + "ing", topn=1)[0][0] for word in words]
    company = [words.index(x[:8]) // 3 for x in found]  # three stems share each
    assert np.mean(company == np.arange(len(words)) // 3) > 0.9


@NAMES
def test_epochs_fall_as_the_corpus_grows(name):
    sizes = 200_000, 2_000_000, 22_000_000, 2_000_000_000
    epochs = [presets.BY_NAME[name].for_corpus(words)["epochs"] for words in sizes]
    assert epochs == sorted(epochs, reverse=True)
    assert epochs[0] >= 10 and 1 <= epochs[-1] <= 3
    assert epochs[2] == presets.BY_NAME[name].settings["epochs"]


@pytest.mark.slow
@pytest.mark.parametrize(("lines", "share"), [(1500, 0.25), (12_000, 0.1)])
def test_a_preset_is_no_worse_than_skipgram_on_few_symbols(lines, share):
    random, shape = np.random.default_rng(0), (lines, 100)
    own, others = random.integers(8, size=(lines, 1)), random.integers(8, size=shape)
    symbols = 8 * random.integers(32, size=shape) + np.where(
        random.random(shape) < share, own, others
    )
    choices = {"model": "skipgram", "epochs": 5}, {"preset": "fast"}, {"preset": "good"}
    models = (train(symbols, workers=1, **x) for x in choices)
    plain, *found = (
        neighbour_purity(x.wv.vectors, np.array(x.wv.index_to_key) % 8) for x in models
    )
    assert min(found) > plain - 0.05 > 0.4


def test_a_preset_is_ordinary_options_and_gives_way_to_others():
    chosen = {"epochs": 2, "sample": 0, "bucket": 99, "workers": 1}
    expected = FastText(TOPICS, vector_size=8 + 92, **{**presets.BEST, **chosen})
    expected.refine(8)
    assert_same_model(train(TOPICS, preset="best", vector_size=8, **chosen), expected)
    plain = train(TOPICS, preset="best", refine=False, vector_size=8, **chosen)
    assert_same_model(plain, FastText(TOPICS, vector_size=8, **{**presets.BEST, **chosen}))


def test_a_preset_resumes_from_its_checkpoint(tmp_path):
    class Stop:
        def on_epoch_end(self, model):
            if model._run.epoch == 3:
                raise KeyboardInterrupt

    how = {"preset": "good", "checkpoint": tmp_path / "run", **SMALL}
    with pytest.raises(KeyboardInterrupt):
        train(TOPICS[:300], callbacks=[Stop()], **how)
    assert_same_model(train(TOPICS[:300], **how), train(TOPICS[:300], preset="good", **SMALL))


def test_the_command_says_when_the_format_drops_subwords(tmp_path, capsys, monkeypatch):
    def says_so(output, *flags):
        arguments = "--preset", "fast", "--epochs", "1", "--vector-size", "4", *flags
        assert main(["train", str(corpus), str(tmp_path / output), *arguments]) == 0
        return "cannot hold" in capsys.readouterr().err

    corpus = write(tmp_path / "corpus.txt", TOPICS[:300])
    assert not says_so("none.bin")
    assert not says_so("whole.bin", "--format", "fasttext", "--bucket", "99")
    assert load_facebook_vectors(tmp_path / "whole.bin")["unseen"].any()
    monkeypatch.setattr(presets, "SMALL_CORPUS", 0)
    assert not says_so("m.model")
    assert says_so("v.bin") and says_so("v.txt")
    assert KeyedVectors.load_word2vec_format(tmp_path / "v.bin", binary=True).vector_size == 4


def test_refining_does_not_hide_undertraining():
    model = train(TOPICS, model="skipgram", alpha=0.015, epochs=1, sample=0, refine=True, workers=1)
    assert random_cosine(model.wv) < 0.55
    assert any("undertrained" in warning for warning in report(model).warnings)
    model.train(TOPICS, total_examples=len(TOPICS), epochs=5)
    assert report(model).random_cosine == random_cosine(model.wv)


@pytest.fixture
def rates(monkeypatch):
    """The rate of each batch, under a clock on which a batch takes a second."""
    seen, make = [], WindowWeights.worker

    class Recorder:
        def __init__(self, *arguments):
            self.worker = make(*arguments)
            assert isinstance(self.worker, WindowWorker)

        def train(self, batch, seed, number, first_rate, last_rate):
            seen.append(first_rate)
            return self.worker.train(batch, seed, number, first_rate, last_rate)

    monkeypatch.setattr(WindowWeights, "worker", lambda *arguments: Recorder(*arguments))
    monkeypatch.setattr(time, "monotonic", lambda: 1000.0 + len(seen))
    return seen


@pytest.mark.parametrize("how", [{"preset": "good"}, {"model": "cbow"}])
@pytest.mark.parametrize("budget", [15, 40])
def test_the_schedule_fills_the_time_budget(rates, budget, how):
    model = train(TOPICS, time_budget=budget, sample=0, **how, **SMALL)
    assert 0.8 * budget <= len(rates) <= 1.2 * budget
    assert rates[0] == model.alpha and rates[-1] < model.alpha / 10
    assert all(later <= earlier for earlier, later in itertools.pairwise(rates))
    assert model.epochs == len(rates) and purity(model.wv) > 0.99
    done = len(rates)
    assert model.resume(TOPICS) == (0, 0)
    model.train(TOPICS, total_examples=len(TOPICS), epochs=2)
    assert len(rates) == done + 2


def test_the_budget_leaves_time_to_refine(rates, monkeypatch):
    monkeypatch.setattr("fastembed._train.seconds_to_refine", lambda *_: 15)
    train(TOPICS, time_budget=40, preset="good", **SMALL)
    assert 20 <= len(rates) <= 25
    with pytest.warns(UserWarning, match="refining takes about 15 s"):
        train(TOPICS, time_budget=12, preset="good", **SMALL)


def test_a_budget_that_leaves_text_unread_warns(rates):
    with pytest.warns(UserWarning, match=r"after \d+% of the first epoch"):
        train(TOPICS * 40, time_budget=2, **SMALL)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"time_budget": 0}, "reading the corpus took"),
        ({"time_budget": -1}, "time_budget must"),
        ({"time_budget": 9, "epochs": 2}, "leave out epochs"),
        ({"time_budget": 9, "deterministic": True}, "leave out deterministic"),
        ({"time_budget": 9, "model": "svd"}, "neither svd"),
        ({"refine": True, "model": "glove"}, "can be refined, not glove"),
        ({"training_size": 50}, "training_size must"),
        ({"training_size": 200, "refine": False}, "only refining"),
    ],
)
def test_contradictions_are_refused(how, message):
    with pytest.raises(ValueError, match=message):
        train(TOPICS[:100], **how)


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        (Word2Vec, {}),
        (Word2Vec, {"hs": 1, "negative": 0}),
        (FastText, {"bucket": 5000, "sg": 1}),
        (FastText, {"max_n": 0}),
    ],
)
def test_a_refined_model_is_whole_and_trains_on(kind, how, tmp_path):
    model = kind(TOPICS, sample=0, workers=1, vector_size=32, **how)
    model.refine(16)
    model.save(tmp_path / "m")
    loaded = kind.load(tmp_path / "m")
    assert loaded.vector_size == loaded.wv.vector_size == 16
    if kind is FastText:
        loaded.wv.adjust_vectors()
    assert_allclose(loaded.wv.vectors, model.wv.vectors, atol=1e-4)
    assert purity(loaded.wv) > 0.99
    loaded.build_vocab([["new"] * 5], update=True)
    loaded.train(TOPICS[::10], total_examples=300, epochs=1)  # one topic of the ten
    assert purity(loaded.wv) > 0.98


def test_refining_keeps_the_scores_and_evens_the_directions():
    model = Word2Vec(TOPICS, sg=1, sample=0, workers=1, vector_size=8)
    refined = deepcopy(model)
    refined.refine(context_weight=0)
    scores = [each.wv.vectors @ each.syn1neg.T for each in (model, refined)]
    assert_allclose(*scores, atol=1e-3)
    refined.refine(context_weight=0, whitening=1)
    spreads = np.linalg.svd(refined.wv.vectors[:100], compute_uv=False)
    assert_allclose(spreads, spreads[0], rtol=1e-3)


def test_refining_takes_in_the_output_vectors():
    """Both matrices hold the topics, each under noise of its own."""
    model = Word2Vec(TOPICS, epochs=1, workers=1, vector_size=16)
    random = np.random.default_rng(0)
    truth = random.normal(size=(10, 16))[[int(word[1]) for word in model.wv.index_to_key]]
    model.wv.vectors[:], model.syn1neg[:] = truth + random.normal(0, 1.3, (2, *truth.shape))
    alone = deepcopy(model)
    alone.refine(context_weight=0)
    model.refine(context_weight=1)
    assert purity(model.wv) > purity(alone.wv) + 0.1


@given(st.integers(2, 12), st.integers(1, 20), st.floats(0, 1), st.booleans())
def test_refining_stays_finite_on_tiny_models(words, size, whitening, has_subwords):
    kind, how = (FastText, {"bucket": 50}) if has_subwords else (Word2Vec, {})
    text = [[f"word{i}" for i in range(words)]] * 3
    model = kind(text, min_count=1, sample=0, vector_size=20, workers=1, **how)
    model.refine(size, whitening=whitening)
    assert model.wv.vectors.shape == (words, size)
    assert np.isfinite(model.wv.vectors).all() and np.isfinite(model.syn1neg).all()


def test_what_cannot_be_refined_is_left_as_it_is():
    (model := Word2Vec(**SMALL)).build_vocab(TOPICS)
    with pytest.raises(RuntimeError, match="call train before"):
        model.refine()
    with pytest.raises(ValueError, match="vector_size must"):
        model.refine(25)
    with pytest.raises(TypeError, match="not Doc2Vec"):
        Doc2Vec().refine()
