"""`train(pretrained=...)`, and the classifier's `pretrainedVectors`."""

import math
from copy import deepcopy
from itertools import cycle

import numpy as np
import pytest
from corpora import labelled, purity, stems, topics, write
from numpy.testing import assert_allclose, assert_array_equal

from fastembed import FastText, GloVe, KeyedVectors, TextClassifier, Word2Vec, fasttext, train
from fastembed.cli import main
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.models.fasttext import save_facebook_model
from fastembed.vectors.loading import pretrained_vectors

HOW = {"workers": 1, "sample": 0}
# The first two of six topics. One word has gone over to the other topic, and one is new.
CHANGES = {"t0w1": "t0wnew", "t0w2": "t1w0", "t1w0": "t1w1"}
DOMAIN = [[CHANGES.get(word, word) for word in words] for words in topics(1000)]


@pytest.fixture(scope="module")
def published():
    return Word2Vec(topics(3000, 6), vector_size=16, sg=1, **HOW).wv


@pytest.fixture(scope="module")
def subwords():
    return FastText(stems()[1], vector_size=16, bucket=5000, epochs=2, **HOW)


def topic_of(wv, word):
    return wv.most_similar(word, topn=1)[0][0][:2]


@pytest.mark.parametrize(
    "how",
    [
        {},
        *({"model": x} for x in ("cbow", "skipgram", "fasttext", "doc2vec", "mssg", "npmssg")),
        {"model": "skipgram", "hs": 1, "negative": 0},
        {"model": "glove"},
    ],
    ids=str,
)
def test_every_model_keeps_all_words_and_adds_the_new(published, how, tmp_path):
    before = published.vectors.copy()
    options = {"workers": 1} if how.get("model") == "glove" else HOW
    model = train(DOMAIN, pretrained=published, epochs=8, **options, **how)
    assert {*model.wv.index_to_key} == {*published.index_to_key, "t0wnew"}
    unseen = [key for key in published.index_to_key if key[1] > "1"]
    assert_array_equal(model.wv[unseen], published[unseen])
    assert topic_of(model.wv, "t0wnew") == "t0"
    assert purity(model.wv) > 0.95
    assert_array_equal(published.vectors, before)
    model.save(tmp_path / "tuned")
    assert_array_equal(type(model).load(tmp_path / "tuned").wv.vectors, model.wv.vectors)
    if how.get("model") != "doc2vec":
        model.train(topics(30, 6), total_examples=30, epochs=1)


def test_a_word_moves_by_its_evidence_and_by_hold(published):
    def moved(hold, sentences=DOMAIN):
        wv = train(sentences, pretrained=published, hold=hold, epochs=8, **HOW).wv
        return np.linalg.norm(wv["t1w0"] - published["t1w0"])

    assert moved(0) > moved(1) > moved(10) > moved(math.inf) == 0
    assert moved(1, DOMAIN[:50]) < moved(1) / 5
    assert topic_of(train(DOMAIN, pretrained=published, hold=0, **HOW).wv, "t1w0") == "t0"


def test_the_outputs_are_fitted_before_the_words_move(published):
    class Watcher(CallbackAny2Vec):
        def on_train_begin(self, model):
            seen.append(
                (model.pair_probability("t0w5", "t0w6"), model.pair_probability("t0w5", "t1w6"))
            )
            assert_allclose(
                model.wv.get_vector("t0w5", True), published.get_vector("t0w5", True), atol=1e-6
            )

    seen = []
    train(DOMAIN, model="skipgram", pretrained=published, callbacks=[Watcher()], **HOW)
    assert len(seen) == 1 and seen[0][0] > 5 * seen[0][1]


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_vectors_may_have_any_length(published, scale):
    scaled = deepcopy(published)
    scaled.vectors *= scale
    model = train(DOMAIN, pretrained=scaled, epochs=8, **HOW)
    assert purity(model.wv) > 0.95
    assert 0.3 < np.linalg.norm(model.wv["t0wnew"]) / np.linalg.norm(scaled["t0w5"]) < 3
    assert model.pair_probability("t0w5", "t0w6") > 5 * model.pair_probability("t0w5", "t1w6")


@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.glove", "v.vec.gz", "v.native"])
def test_any_format_is_read(published, tmp_path, name):
    if name == "v.native":
        published.save(tmp_path / name)
    else:
        layout = {"binary": name == "v.bin", "write_header": name != "v.glove"}
        published.save_word2vec_format(tmp_path / name, **layout)
    assert_allclose(pretrained_vectors(tmp_path / name)["t5w1"], published["t5w1"], rtol=1e-6)
    path = write(tmp_path / "lines.txt", labelled(60))
    model = fasttext.train_supervised(path, pretrainedVectors=tmp_path / name, dim=16, epoch=0)
    assert_allclose(model["t5w1"], published["t5w1"], rtol=1e-6)


@pytest.mark.parametrize("source", ["file", "model", "fastText's model"])
def test_subwords_are_kept(subwords, tmp_path, source):
    save_facebook_model(subwords, path := tmp_path / "m.bin")
    given = {"file": path, "model": subwords, "fastText's model": fasttext.load_model(path)}[source]
    words, sentences = stems()
    new = words[0] + "ing"
    model = train(
        [[*x, new] if words[0] in x else x for x in sentences[:300]], pretrained=given, **HOW
    )
    assert model.wv.has_index_for(new)
    assert_allclose(model.wv[words[1] + "ly"], subwords.wv[words[1] + "ly"], atol=1e-6)
    tuned, before = model.wv.vectors.copy(), subwords.wv._buckets.rows.copy()
    model.wv.adjust_vectors()
    assert_allclose(model.wv.vectors, tuned, atol=1e-4)
    model.train(sentences[:100], total_examples=100, epochs=1)
    assert_array_equal(subwords.wv._buckets.rows, before)

    lines, how = write(tmp_path / "lines.txt", labelled(60)), {"minn": 3, "maxn": 6, "bucket": 5000}
    classifier = fasttext.train_supervised(lines, pretrainedVectors=given, dim=16, epoch=0, **how)
    assert_allclose(classifier[new], subwords.wv[new], atol=1e-6)


def test_fasttext_fits_subwords_to_vectors_that_have_none():
    words, sentences = stems()
    plain = Word2Vec(sentences, vector_size=16, **HOW).wv
    wv = train(sentences[:50], model="fasttext", pretrained=plain, bucket=50_000, **HOW).wv
    assert min(wv.similarity(word + "ing", word) for word in words) > 0.9


def test_an_estimator_takes_vectors_in_memory_and_saves(published, tmp_path):
    texts = [" ".join(words) for words in topics(40)]
    model = TextClassifier(dim=16, pretrainedVectors=published).fit(texts, [0, 1] * 20)
    model.save(tmp_path / "m")
    assert TextClassifier.load(tmp_path / "m").score(texts, [0, 1] * 20) == 1


def test_glove_takes_a_file(published, tmp_path):
    published.save(tmp_path / "v")
    assert purity(GloVe(topics(), vector_size=16, pretrained=tmp_path / "v", workers=1).wv) == 1


def test_a_stopped_run_resumes(published, tmp_path):
    class Stopper(CallbackAny2Vec):
        def on_epoch_begin(self, model):
            if model._run.epoch == 2:
                raise KeyboardInterrupt

    how = {"pretrained": published, "epochs": 4, **HOW}
    with pytest.raises(KeyboardInterrupt):
        train(DOMAIN, checkpoint=tmp_path / "c", callbacks=[Stopper()], **how)
    resumed = train(DOMAIN, checkpoint=tmp_path / "c", **how)
    assert_array_equal(resumed.wv.vectors, train(DOMAIN, **how).wv.vectors)


def test_the_command_tunes(published, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "corpus.txt", DOMAIN)
    published.save_word2vec_format("v.bin", binary=True)
    assert main(["train", "corpus.txt", "out.vec", "--pretrained", "v.bin", "--hold", "inf"]) == 0
    assert_allclose(pretrained_vectors("out.vec")["t1w0"], published["t1w0"], rtol=1e-6)
    assert main(["train", "corpus.txt", "v.bin", "--pretrained", "v.bin"]) == 1
    assert "also the input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"vector_size": 9}, "16 values each.*vector_size 9"),
        ({"hold": -1}, "hold"),
        ({"hold": math.nan}, "hold"),
        ({"pretrained": None, "hold": 2}, "hold applies to pretrained"),
        ({"model": "svd"}, "svd"),
        ({"refine": True}, "leave out refine"),
        ({"training_size": 32}, "leave out training_size"),
        ({"model": "doc2vec", "dm": 0}, "dbow_words"),
        ({"pretrained": KeyedVectors(3)}, "empty"),
        ({"pretrained": {"a": [1]}}, "must be a path"),
        ({"pretrained": "absent.bin"}, "absent.bin"),
        ({"corpus": [["x", "y"]] * 9}, "no word of the corpus"),
    ],
)
def test_mistakes_are_named(published, how, cause):
    with pytest.raises((ValueError, TypeError, OSError), match=cause):
        train(**{"corpus": DOMAIN, "pretrained": published} | how)


def test_damaged_vectors_and_other_subwords_are_refused(published, subwords):
    (damaged := deepcopy(published)).vectors[3, 0] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        train(DOMAIN, pretrained=damaged)
    with pytest.raises(ValueError, match="min_n=3; leave out min_n"):
        train(DOMAIN, pretrained=subwords, min_n=2)


LINES = [" ".join([f"__label__{words[0][:2]}", *words]) for words in DOMAIN[:200]]
STARTING = {
    "words": lambda wv, **how: train(DOMAIN, model="cbow", pretrained=wv, **HOW, **how).wv.vectors,
    "glove": lambda wv, **how: (
        GloVe(DOMAIN, pretrained=wv, workers=1, vector_size=16, **how).wv.vectors
    ),
    "encoder": lambda wv, **how: (
        train(
            DOMAIN, model="encoder", pretrained=wv, vector_size=16, epochs=1, workers=1, **how
        ).wv.vectors
    ),
    "classifier": lambda wv, **how: fasttext.train_supervised(
        LINES, pretrainedVectors=wv, dim=16, thread=1, verbose=0, **how
    ).get_output_matrix(),
}


@pytest.mark.parametrize("name", STARTING)
def test_a_checkpoint_refuses_other_pretrained_vectors(name, published, tmp_path):
    fit, other, path = STARTING[name], deepcopy(published), tmp_path / "checkpoint"
    other.vectors = -other.vectors
    first, saved = fit(published, checkpoint=path), path.read_bytes()
    with pytest.raises(ValueError, match="other pretrained vectors"):
        fit(other, checkpoint=path)
    assert path.read_bytes() == saved
    assert_allclose(fit(published, checkpoint=path), first, atol=1e-6)


def test_a_checkpoint_from_scratch_refuses_pretrained_vectors(published, tmp_path):
    STARTING["glove"](None, checkpoint=tmp_path / "checkpoint")
    with pytest.raises(ValueError, match="other pretrained vectors"):
        STARTING["glove"](published, checkpoint=tmp_path / "checkpoint")


@pytest.mark.parametrize("model", ["cbow", "glove"])
def test_a_shuffled_corpus_resumes_with_each_word_in_its_place(model, published, tmp_path):
    class Sentences:
        def __init__(self, step):
            self.passes = cycle([DOMAIN[::step], DOMAIN[::-step]])

        def __iter__(self):
            return iter(next(self.passes))

    how = {"model": model, "pretrained": published, "epochs": 2, "workers": 1}
    first, again = (train(Sentences(x), checkpoint=tmp_path / "c", **how).wv for x in (1, -1))
    known = [word for word in first.index_to_key if word in published]
    assert_allclose(again[known], first[known], atol=1e-6)


def test_glove_is_tuned_on_a_corpus_that_can_be_read_only_once(published):
    how = {"model": "glove", "pretrained": published, "epochs": 2, "workers": 1}
    assert_array_equal(train(iter(DOMAIN), **how).wv.vectors, train(DOMAIN, **how).wv.vectors)
