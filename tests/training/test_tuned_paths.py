"""Whole models on text that is large enough for every shortcut, each beside its plain path."""

import logging
import lzma
from collections import Counter
from functools import cache

import numpy as np
import pytest
from corpora import ZipfTopics, neighbour_purity, write

from fastembed import Doc2Vec, FastText, Word2Vec
from fastembed.fasttext import train_supervised, train_unsupervised
from fastembed.models import EncodedCorpus
from fastembed.senses import MSSG
from fastembed.tasks.lines import LineWeights
from fastembed.tasks.windows import WindowWeights
from fastembed.training.tuning import Tuning, Workload, for_windows

pytestmark = pytest.mark.slow
TEXT = ZipfTopics()
SMALL = {"min_count": 1, "vector_size": 24, "compute_loss": True, "workers": 2}
PLAIN = Tuning(block_rows=1)
SUBWORDS = {"min_n": 3, "max_n": 3, "epochs": 3}
# A class, its arguments, and the shortcuts that it must take.
MODELS = {
    "skip-gram": (Word2Vec, {"sg": 1, "epochs": 3}, "tile_steps merges"),
    "hierarchical": (
        Word2Vec,
        {"sg": 1, "hs": 1, "negative": 0, "epochs": 2},
        "block_steps merges",
    ),
    "hierarchical cbow": (Word2Vec, {"hs": 1, "negative": 0}, "queued_steps merges"),
    "both losses": (Word2Vec, {"sg": 1, "hs": 1, "epochs": 2}, "block_steps tile_steps merges"),
    "cbow": (Word2Vec, {"epochs": 8}, "tile_steps merges"),
    "cbow sum": (Word2Vec, {"cbow_mean": 0}, "tile_steps merges"),
    "many threads": (Word2Vec, {"sg": 1, "epochs": 3, "workers": 32}, "tile_steps common_writes"),
    "subwords": (FastText, {"sg": 1, **SUBWORDS}, "tile_steps merges shared_means"),
    "wide subwords": (FastText, {"window": 15, **SUBWORDS}, "tile_steps merges"),
    "senses": (MSSG, {"epochs": 3, "sense_words": 500}, "tile_steps merges"),
    "dbow": (Doc2Vec, {"dm": 0}, "tile_steps merges"),
    "dm": (Doc2Vec, {}, "tile_steps merges"),
    "concatenation": (Doc2Vec, {"dm_concat": 1, "window": 2, "epochs": 4}, "tile_steps merges"),
}


@cache
def encoded():
    return EncodedCorpus(TEXT.sentences)


@pytest.fixture
def workers(monkeypatch):
    """Collects every kernel that a run makes, with its tuning."""
    made = []

    def spy_on(kind, make):
        def worker(weights, chosen, stop):
            made.append((chosen, make(weights, chosen, stop)))
            return made[-1][1]

        monkeypatch.setattr(kind, "worker", worker)

    for kind in (WindowWeights, LineWeights):
        spy_on(kind, kind.worker)
    return made


def shortcuts_of(workers):
    tally = sum((Counter(worker.tally()) for _, worker in workers), Counter())
    assert len({chosen for chosen, _ in workers} - {Tuning()}) == 1  # which settles shared means
    workers.clear()
    return tally


def score_of(model):
    if isinstance(model, Doc2Vec) and not model.dm_concat:
        return TEXT.document_score(model.dv.vectors)
    return TEXT.word_score(model.wv)


def loss_of(model):
    """At a rate of nothing. In training, the plain loop scores rows that it has only just moved."""
    model.train(encoded(), total_examples=1, epochs=1, start_alpha=1e-12, end_alpha=1e-12)
    return model.epoch_losses[-1]


@pytest.mark.parametrize("name", MODELS)
def test_a_tuned_path_runs_and_learns_as_much_as_the_plain_one(name, workers, monkeypatch):
    kind, arguments, expected = MODELS[name]
    tuned = kind(encoded(), **SMALL | arguments)
    taken = shortcuts_of(workers)
    monkeypatch.setattr(WindowWeights, "tuning", lambda *_: PLAIN)
    plain = kind(encoded(), **SMALL | arguments)
    untaken = shortcuts_of(workers)
    for shortcut in expected.split():
        assert (taken[shortcut] > 10_000, untaken[shortcut]) == (True, 0), shortcut
    assert score_of(plain) > 0.15  # three times chance
    assert score_of(tuned) > score_of(plain) - 0.06
    slack = 0.06 if name == "concatenation" else 0.03  # whose tiles have only four negatives
    assert loss_of(tuned) == pytest.approx(loss_of(plain), rel=slack)


def test_cbow_in_wide_windows_learns_real_text_as_well_as_the_plain_loop(data, monkeypatch):
    # Neighbouring means are nearly equal here, so they must not share their negatives.
    with lzma.open(data / "corpora" / "imdb.tsv.xz", "rt", encoding="utf-8") as lines:
        reviews = EncodedCorpus([line.split("\t")[-1].split() for line in lines])

    def score(seed):
        wide = {"window": 10, "shrink_windows": False, "epochs": 2, "vector_size": 48}
        wv = Word2Vec(reviews, workers=1, seed=seed, **wide).wv
        return wv.evaluate_word_pairs(data / "similarity" / "men.txt")[1][0]

    tuned = np.mean([score(1), score(2)])
    monkeypatch.setattr(WindowWeights, "tuning", lambda *_: PLAIN)
    assert tuned > np.mean([score(1), score(2)]) - 0.02 > 0.2


def test_the_classifiers_private_rows_run_and_learn_as_much(workers, tmp_path, monkeypatch):
    lines = [[f"__label__{x}", *y[:6]] for x, y in zip(TEXT.topics, TEXT.sentences, strict=True)]
    train, test = write(tmp_path / "train", lines[2000:]), write(tmp_path / "test", lines[:2000])
    settings = {"dim": 24, "lr": 0.5, "thread": 2, "verbose": 0}
    tuned, taken = train_supervised(train, **settings), shortcuts_of(workers)
    monkeypatch.setattr(LineWeights, "tuning", lambda *_: PLAIN)
    plain, untaken = train_supervised(train, **settings), shortcuts_of(workers)
    assert (taken["merges"] > 1000, untaken["merges"]) == (True, 0)
    assert tuned.test(test)[1] > plain.test(test)[1] - 0.02 > 0.8


@pytest.mark.parametrize("door", ["gensim's", "fastText's"])
def test_cbow_shares_negatives_less_where_counts_are_even(door, workers, tmp_path):
    random, shape = np.random.default_rng(0), (1000, 50)
    walks = random.integers(9000, size=shape)
    for words in (random.zipf(1.2, shape) % 9000, walks, walks * (np.arange(50) < 30)):
        file = write(tmp_path / "corpus", words.astype(str))
        if door == "gensim's":
            FastText(corpus_file=file, epochs=1, min_count=1, vector_size=4, workers=1)
        else:
            train_unsupervised(file, "cbow", epoch=1, minCount=1, dim=4, lr=0.025, thread=1)
    text, walks, padded = (chosen.most_weight for chosen, _ in workers)
    assert text > walks == padded


def clustered(words, skew, lines=20_000, length=30):
    """Sentences stay within one of four clusters, and slightly favour one of its eight groups."""
    random, shape = np.random.default_rng(0), (lines, length)
    own, chances = random.integers(32, size=(lines, 1)), np.arange(1, words // 32 + 1) ** -skew
    groups = np.where(
        random.random(shape) < 0.25, own, own % 4 + 4 * random.integers(8, size=shape)
    )
    return 32 * random.choice(len(chances), shape, p=chances / chances.sum()) + groups


def group_score(wv):
    keys = [key for key in wv.index_to_key[:2000] if int(key) >= 0]
    return neighbour_purity(wv[keys], np.array(keys, int) % 32)


@pytest.mark.parametrize(("words", "skew"), [(2048, 0.0), (8192, 1.0)])
def test_faint_groups_within_clusters_are_found_as_well(words, skew, monkeypatch):
    # Most negatives are from other clusters, and teach nothing. So few must not stand for many.
    def score():
        return group_score(Word2Vec(clustered(words, skew), sg=1, vector_size=48, workers=1).wv)

    tuned = score()
    monkeypatch.setattr(WindowWeights, "tuning", lambda *_: PLAIN)
    assert tuned > score() - 0.03 > 0.3


@pytest.mark.parametrize("sg", [0, 1])
def test_long_runs_of_padding_do_no_harm(sg, monkeypatch):
    lines = np.where(np.arange(30) < np.arange(20_000)[:, None] % 25 + 5, clustered(1024, 0.0), -1)

    def score():
        return group_score(Word2Vec(lines, sg=sg, sample=0, vector_size=48, workers=1).wv)

    tuned = score()
    monkeypatch.setattr(WindowWeights, "tuning", lambda *_: PLAIN)
    assert tuned > score() - 0.05 > 0.1


def test_cached_means_bear_ids_with_one_prefix(monkeypatch):
    # Every word corrects the same error in the prefix's n-grams, each with a delay.
    lines = np.char.add("customer_account_", clustered(640, 0.0, 8000).astype(str)).tolist()

    def score(workers):
        wv = FastText(lines, sg=1, vector_size=32, epochs=8, workers=workers).wv
        groups = np.array([int(key.rpartition("_")[2]) % 4 for key in wv.index_to_key])
        return neighbour_purity(wv.vectors, groups)

    tuned = min(map(score, (1, 2, 16)))
    monkeypatch.setattr(WindowWeights, "tuning", lambda *_: PLAIN)
    assert tuned > score(1) - 0.03 > 0.8


def test_walks_take_tiles_and_find_their_groups_as_well(workers, monkeypatch):
    # A walk stays in its group of 200 nodes for about three steps.
    random, shape = np.random.default_rng(0), (6000, 40)
    groups = np.cumsum(random.integers(21, size=shape) * (random.random(shape) < 0.35), 1) % 21
    walks = EncodedCorpus((random.integers(200, size=shape) * 21 + groups).tolist())

    def train():
        wv = Word2Vec(walks, sg=1, epochs=3, **SMALL).wv
        return neighbour_purity(wv.vectors[:2000], np.array(wv.index_to_key[:2000]) % 21)

    tuned, taken = train(), shortcuts_of(workers)
    monkeypatch.setattr(WindowWeights, "tuning", lambda *_: PLAIN)
    plain = train()
    assert taken["tile_steps"] > 100_000
    assert taken["tile_negatives"] < taken["tile_steps"] * 30 / 2  # word2vec computes 30
    assert tuned > plain - 0.03 > 0.5


@pytest.mark.parametrize("threads", [2, 8, 17, 64])
def test_threads_seldom_write_the_commonest_rows(threads, workers):
    model = Word2Vec(encoded(), sg=1, epochs=1, **SMALL | {"workers": threads, "sample": 0})
    assert workers[0][0].private_rows >= 128
    counts = model.wv.expandos["count"]
    as_word, as_noise = (x[:128].sum() / x.sum() for x in (counts, counts**0.75))
    # In plain Hogwild, each of a word's five pairs or more writes its input, target and negatives.
    plain = 5 * counts.sum() * (2 * as_word + 5 * as_noise)
    assert 0 < shortcuts_of(workers)["common_writes"] < plain / 4


def test_negatives_are_shared_less_at_high_rates():
    work = Workload(50_000, 100, "skip-gram", 5, True, 5, False, "words", False, False, False)
    found = [for_windows(work, 2, rate) for rate in (0.01, 0.025, 0.05, 0.1, 1)]
    assert [x.tile_size * x.most_weight for x in found] == [120, 120, 60, 8, 0]


def test_a_run_logs_its_choices_once(caplog):
    with caplog.at_level(logging.INFO, "fastembed"):
        Word2Vec(TEXT.sentences[:5000], vector_size=4, workers=2, epochs=2)
    assert caplog.text.count("training with Tuning(private_rows=1024, merge_interval=32") == 1
