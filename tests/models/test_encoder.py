import json
import lzma
import pickle
import subprocess
import sys

import numpy as np
import pytest
from corpora import TOY, topics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fastembed import FastText, KeyedVectors, TextEncoder, TextIndex, Word2Vec, export, train
from fastembed.cli import main
from fastembed.models.callbacks import CallbackAny2Vec

SMALL = {"vector_size": 16, "workers": 1}
LISTS = topics(90, groups=3, length=12)
TEXTS = [" ".join(words).upper() + "!" for words in LISTS]
LABELS = [number % 3 for number in range(90)]
QUERIES = [f"about{label}" for label in LABELS]


def nearest_labels(encoder, queries):
    return ((encoder.encode(queries) @ encoder.encode(TEXTS).T).argmax(axis=1) % 3).tolist()


@pytest.mark.parametrize("workers", [1, 2])
def test_documents_alone_bring_a_topics_words_together(workers):
    encoder = TextEncoder(16, batch_size=16, scale=3, workers=workers).fit(TEXTS)
    assert all(word[1] == "1" for word, _ in encoder.wv.most_similar("t1w1", topn=5))
    assert encoder.epoch_losses[-1] < encoder.epoch_losses[0]


def test_queries_find_answers_that_share_no_word_with_them():
    encoder = TextEncoder(**SMALL).fit(TEXTS, queries=QUERIES)
    assert nearest_labels(encoder, QUERIES[:3]) == [0, 1, 2]


def test_labels_join_texts_that_share_no_word():
    texts = [f"w{number}" for number in range(12)]
    vectors = TextEncoder(**SMALL, epochs=50).fit_transform(texts * 2, LABELS[:24])
    assert (np.argsort(-vectors[:12] @ vectors[:12].T)[:, :4] % 3 == np.c_[LABELS[:12]]).all()


def test_repeated_pairs_and_empty_texts_are_no_rivals_in_a_batch_larger_than_the_data():
    texts, queries = ["a b", "c d", "a b", "", "e"] * 9, ["p", "q", "r", "p", "?"] * 9
    encoder = TextEncoder(**SMALL, batch_size=9999).fit(texts, queries=queries)
    assert (
        encoder.epoch_losses[-1] < 1
    )  # with its 8 or 17 copies as rivals, each of 27 would lose over 2
    assert (encoder.encode(["p", "q", "r"]) @ encoder.encode(texts[:2]).T).argmax(1).tolist() == [
        0,
        1,
        0,
    ]


@pytest.mark.parametrize("language", [None, "english"])
def test_one_text_many_texts_and_saved_copies_agree(language, tmp_path):
    encoder = TextEncoder(**SMALL, language=language).fit([*TEXTS, "The cats are running."])
    texts = ["T0W1 t0w1, cats", "", "unheard", "the\nrunning", "cat runs"] + TEXTS * 70
    vectors = encoder.transform(texts)
    assert_allclose(np.linalg.norm(vectors[:5], axis=1), [1, 0, 0, 1, bool(language)], atol=1e-6)
    assert_array_equal([encoder.encode(text) for text in texts[:9]], vectors[:9])
    encoder.save(tmp_path / "e")
    for other in (TextEncoder.load(tmp_path / "e", "r"), pickle.loads(pickle.dumps(encoder))):
        assert_array_equal(other.transform(iter(texts)), vectors)
    assert encoder.transform([]).shape == (0, 16)


def test_every_door_trains_the_same_encoder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [{"text": x, "y": y, "q": q} for x, y, q in zip(TEXTS, LABELS, QUERIES, strict=True)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for role, column, given in (
        ("text", "text", {}),
        ("label", "y", {"y": LABELS}),
        ("query", "q", {"queries": QUERIES}),
    ):
        expected = TextEncoder(**SMALL).fit_transform(iter(LISTS), **given)
        trained = train(rows, model="encoder", **{f"{role}_field": column}, **SMALL)
        assert_array_equal(trained.encode(TEXTS), expected)
        flags = f"--model encoder --{role}-field {column} --vector-size 16 --workers 1"
        assert (
            main(f"train t.jsonl e {flags}".split())
            == main(["embed", "e", "t.jsonl", "v.npy"])
            == 0
        )
        assert_array_equal(np.load("v.npy"), expected)
    assert main(["train", "t.jsonl", "next", "--model", "encoder", "--pretrained", "e"]) == 0
    assert "about1" in TextEncoder.load("next").wv
    assert main(["export", "e", "folder"]) == 0
    assert (
        main(["export", "e", "folder"])
        == main(["embed", "e", "t.jsonl", "v.npy", "--pooling", "sif"])
        == 1
    )


def test_it_starts_from_word_vectors_and_keeps_their_other_words():
    (wv := KeyedVectors(3)).add_vectors(["cat", "kitten", "car"], [[9, 1, 0], [9, 0, 0], [0, 0, 9]])
    before, texts = wv.vectors.copy(), ["a cat purrs", "red car stops"]
    for language in (None, "english"):
        encoder = TextEncoder(vectors=wv, language=language, learning_rate=0.01).fit(texts)
        assert encoder.encode("Kitten") @ encoder.encode("cat") > 0.9
    assert_array_equal(wv.vectors, before)
    assert clone(encoder).vectors is wv


def test_it_works_in_a_tuned_pipeline_and_without_scikit_learn():
    pipeline = make_pipeline(TextEncoder(**SMALL), KNeighborsClassifier(1))
    tuned = GridSearchCV(pipeline, {"textencoder__scale": [5, 10]}, cv=2).fit(TEXTS, LABELS)
    assert tuned.best_score_ == 1
    assert len(tuned.best_estimator_[:1].get_feature_names_out()) == 16
    code = "import sys; sys.modules['sklearn'] = None; import fastembed; "
    code += "fastembed.train(['a b', 'c d'], model='encoder').encode('a')"
    subprocess.run([sys.executable, "-c", code], check=True)


class Stop(CallbackAny2Vec):
    def on_epoch_begin(self, model):
        if len(model.epoch_losses) == 2:
            raise KeyboardInterrupt


def test_a_stopped_run_resumes_exactly_and_only_on_its_data(tmp_path):
    how = SMALL | {"batch_size": 16, "checkpoint": tmp_path / "c"}
    with pytest.raises(KeyboardInterrupt, match="checkpoint"):
        TextEncoder(**how, callbacks=[Stop()]).fit(TEXTS)
    with pytest.raises(ValueError, match="differs"):
        TextEncoder(**how).fit(TEXTS, LABELS)
    whole = TextEncoder(16, batch_size=16, workers=2, deterministic=True).fit(TEXTS)
    assert_array_equal(TextEncoder(**how).fit(TEXTS).wv.vectors, whole.wv.vectors)


@pytest.mark.parametrize(
    ("texts", "settings", "given", "cause"),
    [
        ([], {}, {}, "no word"),
        (["", "?"], {}, {}, "no word"),
        (["a b"] * 3, {}, {}, "two different texts"),
        (TEXTS, {"min_count": 999}, {}, "lower min_count"),
        (TEXTS, {"batch_size": 1}, {}, "at least 2"),
        (TEXTS, {"vectors": KeyedVectors(3), "vector_size": 4}, {}, "leave out vector_size"),
        (TEXTS, {}, {"y": [1]}, "one for each"),
        (TEXTS, {}, {"y": [1] * 90}, "two different labels"),
        (TEXTS, {}, {"y": range(90)}, "no two texts"),
        (TEXTS, {}, {"y": [None] * 90}, "text 1 has the label None"),
        (TEXTS, {}, {"queries": ["a"]}, "differ in number"),
        (TEXTS, {}, {"queries": [""] * 90}, "two different answers"),
        (TEXTS, {}, {"queries": QUERIES, "y": LABELS}, "only one"),
    ],
)
def test_mistakes_name_their_remedy(texts, settings, given, cause):
    with pytest.raises(ValueError, match=cause):
        (encoder := TextEncoder(**settings)).fit(texts, **given)
    with pytest.raises(ValueError, match="call fit first"):
        encoder.encode("a")


@pytest.mark.parametrize(
    "splitting",
    [{}, {"tokenize": "letters"}, {"tokenize": False, "lowercase": False}, {"separators": "], "}],
)
def test_model2vec_gives_an_exported_encoders_vectors(splitting, tmp_path):
    model2vec = pytest.importorskip("model2vec")
    odd = "Won't the Cafés, in new_york] #tag 3.14 or 1,000 [UNK] \U0001f600 run?"
    how = {"sublinear_tf": False, "language": "english"} | splitting | SMALL
    encoder = train([*TEXTS, odd], model="encoder", **how)
    limits = export(encoder, tmp_path / "folder")
    assert len(limits) == 1 + (not splitting)
    assert "stemmer" in limits[0]
    texts = [*TEXTS[:5], odd, "unheard " + TEXTS[0], " ".join(TEXTS)]
    theirs = model2vec.StaticModel.from_pretrained(tmp_path / "folder").encode(texts)
    assert_allclose(theirs, encoder.encode(texts), atol=1e-5)


def test_word_vectors_are_exported_and_what_cannot_be_is_said(tmp_path):
    model2vec = pytest.importorskip("model2vec")
    wv = FastText(LISTS, **TOY, bucket=50, workers=1).wv
    assert "subwords" in export(wv, tmp_path / "a")[0]
    found = model2vec.StaticModel.from_pretrained(tmp_path / "a").encode("T0W1, t1w2")
    assert_allclose(found, (total := wv["t0w1"] + wv["t1w2"]) / np.linalg.norm(total), atol=1e-5)
    for model, cause in (
        (train(TEXTS, model="encoder", tokenizer=str.split, **SMALL), "Python function"),
        (Word2Vec([[1, 2]] * 9, **TOY), "none of these keys"),
    ):
        with pytest.raises(ValueError, match=cause):
            export(model, tmp_path / "b")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.slow
def test_on_real_abstracts_the_encoder_and_the_hybrid_reach_their_scores(data):
    def records(name):
        with lzma.open(data / "retrieval" / f"cranfield.{name}.jsonl.xz", "rt") as lines:
            return [json.loads(line) for line in lines]

    texts, queries, gains = records("documents"), records("test"), 1 / np.log2(np.arange(2, 12))
    for method, least in (("encoder", 0.39), ("hybrid", 0.41)):
        index, scores = TextIndex(texts, method, language="english", workers=1), []
        for query in queries:
            found = [x.key in query["relevant"] for x in index.search(query["text"])]
            scores.append(gains[: len(found)] @ found / gains[: len(query["relevant"])].sum())
        assert np.mean(scores) > least
