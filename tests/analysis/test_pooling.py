import io
import json
import pickle

import numpy as np
import pytest
from corpora import TOY, topics, write
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fastembed import FastText, Pooler, Word2Vec
from fastembed.analysis.means import WEIGHTINGS
from fastembed.counts import LSA, Tfidf
from fastembed.formats import native
from fastembed.models.doc2vec import TaggedLineDocument

LISTS = [[f"w{n}" for n in row] for row in np.random.default_rng(0).integers(40, size=(50, 12))]
TEXTS = [" ".join(words) for words in LISTS]


def test_the_mean_leaves_out_unknown_and_stop_words(wv):
    found = Pooler(wv, stop_words=["w3"]).transform(["w1 w2\nw2 w3 nothing"])
    assert_allclose(found[0], wv[["w1", "w2", "w2"]].mean(axis=0), atol=1e-6)


def test_tfidf_weighs_as_scikit_learn_does(wv):
    weights = (tfidf := TfidfVectorizer(norm="l1")).fit(TEXTS[:30]).transform(TEXTS[30:])
    expected = weights @ wv[tfidf.get_feature_names_out().tolist()]
    assert_allclose(Pooler(wv, "tfidf").fit(TEXTS[:30]).transform(TEXTS[30:]), expected, atol=1e-5)


def test_sif_matches_its_formula(wv):
    weights = {w: 0.01 / (0.01 + np.mean(np.array(LISTS) == w)) for w in wv.index_to_key}
    means = np.array([np.mean([weights[w] * wv[w] for w in words], axis=0) for words in LISTS])
    first = np.linalg.svd(means)[2][0]
    expected = means - np.outer(means @ first, first)
    assert_allclose(Pooler(wv, "sif", a=0.01).fit_transform(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_fitted_weights_are_saved_and_serve_every_form_of_text(wv, weighting, tmp_path):
    pooler = Pooler(wv, weighting, stop_words="english").fit(TEXTS[:20])
    pooler.save(tmp_path / "p")
    lists = [[], ["nothing"], *LISTS, []]
    expected = pooler.transform(lists)
    assert_array_equal(expected[[0, 1, -1]], 0)
    for loaded in (Pooler.load(tmp_path / "p"), pickle.loads(pickle.dumps(pooler))):
        for texts in (map(" ".join, lists), TaggedLineDocument(write(tmp_path / "t", lists))):
            assert_allclose(loaded.transform(texts), expected, atol=1e-6)
    assert_allclose(pooler.transform(TEXTS[7:8]), expected[9:10], atol=1e-6)
    assert pooler.transform([]).shape == (0, 17)


def test_subword_vectors_cover_unknown_words(tmp_path):
    wv = FastText(topics(50), **TOY).wv
    Pooler(wv, lowercase=True, tokenize=True).save(tmp_path / "p")
    assert_allclose(Pooler.load(tmp_path / "p").transform(["T0w1s!"])[0], wv["t0w1s"], atol=1e-7)


@pytest.mark.parametrize(
    ("rule", "chosen", "words"),
    [
        ({"lowercase": True, "tokenize": True}, {}, "w1 w2 w3 w4"),
        ({"lowercase": True, "separators": ", "}, {}, "w1 w2 w4"),
        ({"lowercase": True, "tokenize": True}, {"lowercase": False}, "w2 w3 w4"),
        ({"lowercase": True, "separators": ", "}, {"tokenize": False}, "w4"),
        ({"tokenize": True}, {"lowercase": True}, "w1 w2 w3 w4"),
        ({}, {}, "w4"),
    ],
)
def test_texts_are_split_as_the_vectors_were_unless_told(wv, rule, chosen, words, tmp_path):
    wv.text_splitting = {"lowercase": False, "tokenize": False, "separators": None} | rule
    (path := tmp_path / "texts.txt").write_text(text := "W1,w2 w3! w4")
    (pooler := Pooler(wv, **chosen)).save(tmp_path / "p")
    for each in (pooler, Pooler.load(tmp_path / "p")):
        for texts in ([text], path):
            assert_allclose(each.transform(texts), [wv[words.split()].mean(axis=0)], atol=1e-6)


def test_a_released_pooler_follows_the_rule_that_the_command_gave_it(wv):
    contents = Pooler(wv)._to_contents()
    contents.settings["arguments"] |= {"lowercase": False, "tokenize": False}
    contents.settings["added"] = {"text_splitting": {"lowercase": True, "tokenize": True}}
    native.save(file := io.BytesIO(), contents)
    assert_allclose(Pooler.load(io.BytesIO(file.getvalue())).transform(["W1!"]), wv[["w1"]])


def test_the_words_of_lsa_remember_their_rule():
    wv = LSA(2, tfidf=Tfidf(lowercase=True, tokenize=True)).fit(TEXTS).wv
    assert_allclose(Pooler(wv).transform(["W1!"]), wv[["w1"]])


def test_a_path_gives_the_texts_of_its_records(wv, tmp_path):
    records = [json.dumps({"note": "a w0 b", "text": text}) for text in [*TEXTS, ""]]
    (path := tmp_path / "texts.jsonl").write_text("\n".join(records))
    for step in (Pooler(wv, "sif"), LSA(2)):
        assert_allclose(step.fit_transform(path), step.fit_transform([*TEXTS, ""]), atol=1e-6)


def test_it_works_in_a_grid_search():
    pipeline = make_pipeline(Pooler(Word2Vec(topics(), **TOY).wv), LogisticRegression())
    search = GridSearchCV(pipeline, {"pooler__weighting": list(WEIGHTINGS)}, error_score="raise")
    assert search.fit([" ".join(words) for words in topics(60)], [0, 1] * 30).best_score_ == 1


def test_mistakes_name_their_remedy(wv):
    for pooler, texts, cause in (
        (Pooler(wv, "sif"), TEXTS, "call fit"),
        (Pooler(wv), "w1 w2", "brackets"),
        (Pooler(wv), ["w1", None], "text 2"),
        (Pooler(wv, stop_words="french"), TEXTS, "list of words"),
        (Pooler("vectors.bin"), TEXTS, "KeyedVectors"),
    ):
        with pytest.raises((ValueError, TypeError), match=cause):
            pooler.transform(texts)
