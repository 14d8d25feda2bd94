import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from corpora import TOY, purity, stems, topics
from numpy.testing import assert_allclose, assert_array_equal

from fastembed import KeyedVectors, Word2Vec
from fastembed.formats import fasttext as files
from fastembed.models import FastText
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.models.fasttext import (
    FastTextKeyedVectors,
    ft_ngram_hashes,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)

SMALL = TOY | {"bucket": 5000, "workers": 1}
QUERIES = ["t0w1", "t1w19", "t0wnew", "naïve", ""]


def train(model, sentences):
    model.train(sentences, total_examples=len(sentences), epochs=2)


@pytest.fixture
def model():
    return FastText(topics(300), **SMALL)


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}, {"hs": 1}], ids=str)
def test_every_variant_separates_topics_and_lowers_its_loss(sg, loss):
    model = FastText(topics(), sg=sg, compute_loss=True, **SMALL, **loss)
    assert purity(model.wv) == 1
    still = {"alpha": 1e-9, "min_alpha": 0, "epochs": 1}
    untrained = FastText(topics(), sg=sg, compute_loss=True, **SMALL | still, **loss)
    assert model.epoch_losses[-1] < 0.9 * untrained.epoch_losses[0]


@pytest.mark.parametrize("sg", [0, 1])
def test_misspelt_and_unseen_inflected_words_land_near_their_base(sg):
    words, sentences = stems()
    wv = FastText(sentences, sg=sg, vector_size=32, sample=0, workers=1).wv
    for form in (lambda w: w + "ing", lambda w: w[:6] + w[7] + w[6], lambda w: w[:2] + w[3:]):
        unseen = [(word, form(word)) for word in words if not wv.has_index_for(form(word))]
        near = [[key[:8] for key, _ in wv.most_similar(new, topn=9)] for _, new in unseen]
        assert np.mean([word in keys for (word, _), keys in zip(unseen, near, strict=True)]) > 0.95


@pytest.mark.parametrize("workers", [1, 2, 16])
@pytest.mark.parametrize(
    "options", [{"sg": 1, "window": 20}, {"sg": 1, "alpha": 0.05}, {}], ids=str
)
def test_words_that_share_most_ngrams_do_not_overshoot(options, workers):
    sentences = [["sharedprefix" + w for w in line] for line in topics(1500, words=5, length=100)]
    wv = FastText(sentences, epochs=1, **SMALL | options | {"workers": workers}).wv
    assert purity(wv, 4) == 1
    assert np.abs(wv.vectors).max() < 10


def test_a_vector_is_the_mean_of_its_rows(model):
    wv = model.wv
    before = wv[QUERIES]
    rows = {word: wv.vectors_ngrams[ft_ngram_hashes(word, 3, 6, 5000)] for word in QUERIES}
    own = wv.vectors_vocab[wv.get_index("t0w1")]
    assert_allclose(before[0], np.vstack([own, rows["t0w1"]]).mean(axis=0), atol=1e-6)
    assert_allclose(before[3], rows["naïve"].mean(axis=0), atol=1e-6)
    assert not before[4].any()
    assert_array_equal(wv[QUERIES], before)
    assert_allclose(wv.get_sentence_vector("t0w1 naïve"), wv.get_mean_vector(["t0w1", "naïve"]))
    wv.vectors_ngrams[:] = wv.vectors_vocab[:] = 2
    wv.adjust_vectors()
    assert_allclose(wv[QUERIES[:4]], 2)


def test_unused_buckets_take_no_memory_and_follow_from_the_seed():
    tracemalloc.start()
    first, second = (FastText(topics(50), bucket=2**31 - 1, seed=seed) for seed in (1, 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert_array_equal(first.wv["zebra"], FastText(topics(90), bucket=2**31 - 1).wv["zebra"])
    assert 0 < np.abs(first.wv["zebra"] - second.wv["zebra"]).max() < 0.02


def test_dense_and_compact_buckets_train_alike(model):
    dense = copy.deepcopy(model)
    assert dense.wv.vectors_ngrams.shape == (5000, 8)
    for each in (model, dense):
        each.build_vocab(topics(300, groups=3), update=True)
        train(each, topics(300, groups=3))
    assert len(model.wv) == 60
    assert_array_equal(model.wv.vectors, dense.wv.vectors)
    assert_array_equal(model.wv.vectors_ngrams, dense.wv.vectors_ngrams)


def test_locks_freeze_rows(model):
    wv = model.wv
    vocab, ngrams = wv.vectors_vocab.copy(), copy.deepcopy(wv).vectors_ngrams
    frozen, free = wv.buckets_word[0][:2]
    wv.vectors_vocab_lockf, wv.vectors_ngrams_lockf = np.zeros(1), np.arange(5000) != frozen
    train(model, topics(300))
    assert_array_equal(wv.vectors_vocab, vocab)
    assert (wv.vectors_ngrams != ngrams).any(axis=1)[[frozen, free]].tolist() == [False, True]


def test_callbacks_see_current_vectors_and_may_make_the_buckets_dense(model):
    seen = []

    class Look(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append((model.wv.vectors.copy(), model.wv.vectors_ngrams.copy()))

    watched = FastText(topics(300), callbacks=[Look()], **SMALL)
    assert (seen[0][0] != seen[1][0]).any()
    assert_array_equal(seen[-1][0], model.wv.vectors)
    assert_array_equal(watched.wv.vectors, model.wv.vectors)


def test_without_ngrams_it_is_word2vec():
    model = FastText(topics(300), max_n=0, **TOY)
    assert_array_equal(model.wv.vectors, Word2Vec(topics(300), **TOY).wv.vectors)
    assert "new" not in model.wv
    with pytest.raises(KeyError, match="new"):
        model.wv["new"]


def test_added_vectors_survive_adjusting(model):
    model.wv["t0w1"] = model.wv["added"] = np.ones(8)
    model.wv.adjust_vectors()
    assert_allclose(model.wv[["t0w1", "added"]], 1, rtol=1e-5)


@pytest.mark.parametrize("route", ["file", "mapped", "pickle"])
def test_a_saved_model_trains_on_as_the_original_does(model, tmp_path, route):
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 30_000
    mmap = "r" if route == "mapped" else None
    loaded = FastText.load(tmp_path / "model", mmap)
    loaded = pickle.loads(pickle.dumps(model)) if route == "pickle" else loaded
    wv = KeyedVectors.load(tmp_path / "model", mmap)
    assert type(wv) is FastTextKeyedVectors
    assert_array_equal(wv[QUERIES], model.wv[QUERIES])
    for each in (model, loaded):
        each.build_vocab(topics(300, groups=3), update=True)
        train(each, topics(300, groups=3))
    assert_array_equal(loaded.wv[QUERIES], model.wv[QUERIES])


@pytest.mark.parametrize("name", ["model.bin", "model.bin.gz"])
@pytest.mark.parametrize("hs", [0, 1])
def test_facebook_files_round_trip_and_train_on(tmp_path, monkeypatch, hs, name):
    monkeypatch.setattr(files, "_MAPPED_BYTES", 1000)
    model, path = FastText(topics(300), hs=hs, negative=5 - 5 * hs, **SMALL), tmp_path / name
    save_facebook_model(model, path)
    saved, loaded, wv = path.read_bytes(), load_facebook_model(path), load_facebook_vectors(path)
    assert not isinstance(wv.vectors_ngrams, np.memmap)
    mapped = load_facebook_vectors(path, mmap=True)
    assert isinstance(mapped.vectors_ngrams, np.memmap) == (name == "model.bin")
    assert_array_equal(wv[QUERIES], model.wv[QUERIES])
    assert wv.most_similar("t0wnew") == model.wv.most_similar("t0wnew")
    loaded.train_count, loaded.workers = model.train_count, 1
    for each in (model, loaded):
        train(each, topics(300))
    assert_array_equal(loaded.wv.vectors, model.wv.vectors)
    assert path.read_bytes() == saved


@pytest.mark.parametrize("bad", [{"bucket": -1}, {"min_n": -1}, {"max_n": 10**6}], ids=str)
def test_nonsense_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        FastText(**bad)


def updated_with_a_tree(**options):
    """The update reorders the counts, so a tree that is built from them is another one."""
    model = FastText(topics(600), hs=1, negative=0, sg=1, **SMALL, **options)
    model.build_vocab([["t1w19", "t1w18", "fresh"]] * 60 + [["t0w7", "newer"]] * 90, update=True)
    return model


@pytest.mark.parametrize("sorted_vocab", [0, 1])
def test_a_bin_file_predicts_the_same_after_a_vocabulary_update(tmp_path, sorted_vocab):
    model, texts = updated_with_a_tree(sorted_vocab=sorted_vocab), [*topics(9), ["fresh", "t1w18"]]
    train(model, texts)
    save_facebook_model(model, tmp_path / "model.bin")
    loaded = load_facebook_model(tmp_path / "model.bin")
    assert loaded.wv.index_to_key != model.wv.index_to_key
    assert_allclose(loaded.wv[model.wv.index_to_key], model.wv.vectors, atol=1e-6)
    assert_allclose(loaded.score(texts), model.score(texts), rtol=1e-4)


def test_a_rebuilt_tree_keeps_what_the_old_one_learned():
    texts = topics(200)
    before = FastText(topics(600), hs=1, negative=0, sg=1, **SMALL).score(texts).sum()
    after = (model := updated_with_a_tree()).score(texts).sum()
    model.syn1[:] = 0
    blank = model.score(texts).sum()
    assert after - blank > 0.5 * (before - blank) > 0


def test_a_tree_that_a_bin_file_cannot_imply_is_refused_until_it_is_rebuilt(tmp_path):
    model = updated_with_a_tree()
    outputs = model.syn1.copy()
    model.create_binary_tree()
    assert_array_equal(model.syn1, outputs)
    model.wv.set_vecattr("t0w3", "count", 10**6)
    with pytest.raises(ValueError, match="create_binary_tree"):
        save_facebook_model(model, tmp_path / "model.bin")
    model.create_binary_tree()
    save_facebook_model(model, tmp_path / "model.bin")
    scores = load_facebook_model(tmp_path / "model.bin").score(topics(9))
    assert_allclose(scores, model.score(topics(9)), rtol=1e-4)


def test_misuse(model, tmp_path):
    with pytest.raises(NotImplementedError, match="word_ngrams"):
        FastText(word_ngrams=2)
    Word2Vec(topics(50)).save(tmp_path / "plain")
    with pytest.raises(ValueError, match="Word2Vec"):
        FastText.load(tmp_path / "plain")
    with pytest.raises(ValueError, match="not a fastText"):
        load_facebook_model(tmp_path / "plain")
    for rows in (np.zeros((7, 8)), np.zeros((5000, 7))):
        model.wv.vectors_ngrams = rows
        with pytest.raises(ValueError, match="n-gram"):
            model.wv["new"]
        with pytest.raises(ValueError, match="n-gram"):
            train(model, topics(50))
