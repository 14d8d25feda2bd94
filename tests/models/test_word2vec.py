import copy
import io
import pickle

import numpy as np
import pytest
from corpora import ABC, TOY, assert_same_model, purity, topics, write
from numpy.testing import assert_array_equal

from fastembed import KeyedVectors
from fastembed.models import Word2Vec
from fastembed.models.word2vec import LineSentence

VARIANTS = [
    {"sg": sg, "cbow_mean": mean, "hs": hs, "negative": negative}
    for sg, mean in ((1, 1), (0, 1), (0, 0))
    for hs, negative in ((0, 5), (1, 0), (1, 5))
]


def counts(model):
    return {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key}


def train(model, sentences, **options):
    return model.train(sentences, total_examples=len(sentences), **{"epochs": 3} | options)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_every_variant_separates_topics_and_lowers_its_loss(variant):
    model = Word2Vec(topics(), compute_loss=True, **TOY, **variant)
    assert purity(model.wv) > 0.99
    assert model.epoch_losses[-1] < model.epoch_losses[0]


def test_every_kind_of_corpus_gives_the_same_model(tmp_path):
    sentences, path = topics(), write(tmp_path / "corpus.txt", topics())
    expected = Word2Vec(sentences, **TOY)
    for file in (path, str(path)):
        assert_same_model(Word2Vec(corpus_file=file, **TOY), expected)
    for corpus in (
        np.array(sentences),
        np.array(sentences, object),
        tuple(map(tuple, sentences)),
        map(list, sentences),
        (words for words in sentences),
        LineSentence(path),
        LineSentence(io.BytesIO(path.read_bytes())),
    ):
        assert_same_model(Word2Vec(corpus, **TOY), expected)


def test_a_generator_serves_build_vocab_and_train_and_is_then_spent():
    model, corpus = Word2Vec(**TOY), iter(ABC)
    model.build_vocab(corpus)
    assert model.train(corpus, total_examples=10_000, epochs=5) == (150_000, 150_000)
    assert_same_model(model, Word2Vec(ABC, **TOY))
    with pytest.raises(RuntimeError, match="spent"):
        model.train(corpus, total_examples=10_000, epochs=5)


def test_a_corpus_changed_after_build_vocab_is_read_again(tmp_path):
    model, path = Word2Vec(**TOY), write(tmp_path / "corpus.txt", ABC)
    model.build_vocab(corpus_file=path)
    write(path, ABC[:10])
    assert model.train(corpus_file=path, total_words=30, epochs=1) == (30, 30)
    model.build_vocab(sentences := ABC[:10])
    sentences.append(["a", "unknown"])
    assert train(model, sentences, epochs=1) == (31, 32)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.int32])
def test_integer_arrays_give_int_keys(dtype):
    model = Word2Vec(np.array([[0, 7, 2]] * 50, dtype), **TOY)
    assert {type(key) for key in model.wv.index_to_key} == {int}
    assert_same_model(model, Word2Vec([[0, 7, 2]] * 50, **TOY))


def test_the_end_of_a_long_sentence_is_trained(tmp_path):
    sentence = [*map(str, range(10_000)), "x", "y"]
    for corpus in ({"sentences": [sentence]}, {"corpus_file": write(tmp_path / "c", [sentence])}):
        model = Word2Vec(**corpus, **TOY)
        untrained = Word2Vec(**TOY)
        untrained.build_vocab([sentence])
        assert (model.wv[["x", "y"]] != untrained.wv[["x", "y"]]).any(axis=1).all()


def test_only_strings_without_spaces_train_as_characters():
    assert set(Word2Vec(["ACGT", "GATTACA"], **TOY).wv.index_to_key) == set("ACGT")
    with pytest.raises(TypeError, match=r"text\.split\(\)"):
        Word2Vec(["a cat", "a dog"], **TOY)


def test_losses_are_per_epoch_and_the_getter_sums_them():
    model = Word2Vec(ABC, epochs=3, compute_loss=True, **TOY)
    assert len(model.epoch_losses) == 3
    assert min(model.epoch_losses) > 0
    assert model.get_latest_training_loss() == pytest.approx(sum(model.epoch_losses), rel=1e-15)
    assert_same_model(model, Word2Vec(ABC, epochs=3, **TOY))


def test_queries_follow_further_training():
    model = Word2Vec(topics(), epochs=1, **TOY)
    model.wv.most_similar("t0w0")
    train(model, topics())
    key, cosine = model.wv.most_similar("t0w0")[0]
    a, b = model.wv["t0w0"], model.wv[key]
    assert cosine == pytest.approx(a @ b / np.sqrt((a @ a) * (b @ b)), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"min_count": 2}, "cb"),
        ({"min_count": 0, "sorted_vocab": 0}, "abc"),
        ({"min_count": 1, "max_final_vocab": 2}, "cb"),
        ({"min_count": 2, "trim_rule": lambda word, *_: {"a": 2, "c": 1}.get(word, 0)}, "ba"),
        ({"min_count": 3, "null_word": 1}, "c\0"),
    ],
)
def test_vocabulary_rules(options, kept):
    assert Word2Vec([list("abbccc")], **options).wv.index_to_key == list(kept)


def test_vocabulary_from_frequencies():
    model = Word2Vec(min_count=2)
    model.build_vocab_from_freq({"a": 1, "b": 5, "c": 9}, keep_raw_vocab=True)
    assert (counts(model), model.raw_vocab) == ({"c": 9, "b": 5}, {"a": 1, "b": 5, "c": 9})


def test_subsampling_keeps_the_expected_share():
    model = Word2Vec(sample=0.01, min_count=1)
    model.build_vocab(ABC)
    trained, raw = train(model, ABC)
    assert trained / raw == pytest.approx(0.03**0.5 + 0.03, abs=0.01)


@pytest.mark.parametrize("groups", [3, 6])
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}])
def test_update_keeps_old_rows_and_trains_new_ones(groups, loss):
    model = Word2Vec(topics(), **TOY, **loss)
    wv, before, old_counts = model.wv, model.wv.vectors.copy(), counts(model)
    more = topics(6000, groups)
    model.build_vocab(more, update=True)
    assert model.wv is wv
    assert_array_equal(wv.vectors[:40], before)
    assert counts(model)["t0w0"] == old_counts["t0w0"] + sum(s.count("t0w0") for s in more)
    train(model, more)
    assert (len(wv), purity(wv)) == (20 * groups, 1)


def test_arrays_and_locks_that_programs_write_take_effect():
    model = Word2Vec(**TOY)
    model.build_vocab(ABC)
    model.wv.vectors = np.full((3, 8), 0.125)
    model.wv.vectors_lockf = np.array([0, 1, 1])
    train(model, ABC)
    assert (model.wv.vectors != 0.125).any(axis=1).tolist() == [False, True, True]
    model.syn1neg = model.syn1neg[:, :4]
    with pytest.raises(ValueError, match="same words"):
        train(model, ABC)


def test_context_vectors_and_pair_probability():
    model = Word2Vec(topics(), sg=1, **TOY)
    score = model.wv["t0w1"] @ model.context_vectors["t0w2"]
    assert model.pair_probability("t0w1", "t0w2") == pytest.approx(1 / (1 + np.exp(-score)))
    assert model.pair_probability("t0w1", "t0w2") > 10 * model.pair_probability("t0w1", "t1w2")
    with pytest.raises(RuntimeError, match="negative"):
        Word2Vec(ABC, hs=1, negative=0).pair_probability("a", "b")


@pytest.mark.parametrize(
    "bad",
    [
        {"window": 0},
        {"vector_size": 0},
        {"vector_size": 10**9},
        {"vector_size": 2.5},
        {"epochs": 0},
        {"workers": 0},
        {"workers": -2},
        {"alpha": -1},
        {"alpha": float("nan")},
        {"negative": 0},
        {"negative": 10**9},
        {"sample": -1},
        {"sg": 2},
        {"seed": -1},
        {"unicode_errors": "shrug"},
        {"separators": ","},
    ],
    ids=str,
)
def test_nonsense_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Word2Vec(ABC, **bad)


@pytest.mark.parametrize(
    "corpus", ["corpus.txt", 5, [None], [iter("ab")], [[["a"]]], np.zeros((2, 2)), np.arange(3)]
)
def test_what_is_not_a_corpus(corpus):
    with pytest.raises(TypeError, match=r"sentence|corpus"):
        Word2Vec(corpus)


def test_misuse_leaves_the_model_as_it_was():
    model = Word2Vec(ABC, sample=0)
    expected = copy.deepcopy(model)
    for error, call in [
        (RuntimeError, lambda: Word2Vec().train(ABC, total_examples=1, epochs=1)),
        (RuntimeError, lambda: Word2Vec().build_vocab(ABC, update=True)),
        (RuntimeError, lambda: model.build_vocab([["rare"]])),
        (RuntimeError, lambda: model.build_vocab([])),
        (ZeroDivisionError, lambda: model.build_vocab(ABC, trim_rule=lambda *_: 1 / 0)),
        (ValueError, lambda: model.train(ABC, epochs=1)),
        (ValueError, lambda: model.train(ABC, total_examples=1)),
        (TypeError, lambda: model.train(ABC, corpus_file="x", total_examples=1, epochs=1)),
        (TypeError, lambda: train(model, ABC, callbacks=[print])),
        (AttributeError, lambda: model.load("x")),
    ]:
        with pytest.raises(error):
            call()
    for each in (model, expected):
        train(each, ABC)
    assert_same_model(model, expected)


@pytest.mark.parametrize("route", ["file", "gz", "r", "c", "stream", "pickle"])
def test_a_saved_model_trains_on_as_the_original_does(tmp_path, route):
    model = Word2Vec(topics(), hs=1, seed=None, comment="mine", **TOY)
    model.note = {"corpus": "topics"}
    path = tmp_path / ("model.gz" if route == "gz" else "model")
    model.save(path)
    if route == "stream":
        model.save(stream := io.BytesIO())
        loaded = Word2Vec.load(io.BytesIO(stream.getvalue()))
    elif route == "pickle":
        loaded = pickle.loads(pickle.dumps(model))
    else:
        loaded = Word2Vec.load(path, mmap=route if len(route) == 1 else None)
    assert (loaded.comment, loaded.note, loaded.seed) == ("mine", model.note, None)
    saved = model.wv.vectors.copy()
    for each in (model, loaded):
        train(each, topics())
        each.build_vocab(topics(groups=3), update=True)
        train(each, topics(groups=3))
    assert_same_model(model, loaded)
    assert_array_equal(KeyedVectors.load(path).vectors, saved)


def test_saving_leaves_out_what_is_named_and_refuses_what_it_cannot_hold(tmp_path):
    model = Word2Vec(ABC, **TOY)
    model.helper = object()
    with pytest.raises(TypeError, match=r"helper.*ignore"):
        model.save(tmp_path / "model")
    model.save(tmp_path / "model", ignore=["helper", "syn1neg"])
    assert not hasattr(Word2Vec.load(tmp_path / "model"), "syn1neg")
    model.wv.save(tmp_path / "vectors")
    with pytest.raises(ValueError, match="holds 'KeyedVectors'"):
        Word2Vec.load(tmp_path / "vectors")
