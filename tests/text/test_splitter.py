"""The rules that split a text, and the queries that follow them."""

import io
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from corpora import topics
from hypothesis import given
from hypothesis import strategies as st

from fastembed import KeyedVectors, TextIndex, Word2Vec, fasttext, train
from fastembed.analysis.means import WordMeans
from fastembed.cli import main
from fastembed.corpus.base import Holding
from fastembed.corpus.open import Reading, open_corpus
from fastembed.counts.term_weights import TermWeights
from fastembed.text.splitter import RAW_TEXT, Splitter

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = {"model": "cbow", "workers": 1, "vector_size": 4, "min_count": 1}
FAMILY, THUMB = "\U0001f468\u200d\U0001f469\u200d\U0001f467", "\U0001f44d\U0001f3fd"
PIECES = "a Z l qu 7 000 _ ' \u2019 . , : / # @ & ( ) www http:// Σ İ \u0301 \ufb01 \uff21 \xad"
PIECES += " \u200c \u200d \ufe0f \U0001f469 \U0001f3fd \U0001f1eb \U000e0100 \U000f0000"
TRICKY = st.lists(st.sampled_from([*PIECES.split(), *" \n\r\0\u3000"]), max_size=30).map("".join)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I WON'T, won\u2019t; 'quoted' dogs' o'clock", "i won't won't quoted dogs o'clock"),
        ("new_york _stressed_ a__b well-known", "new_york stressed a__b well known"),
        ("3.14 1,000.5 v2.0. 1,2,3 end.Next 5.", "3.14 1,000.5 v2.0 1 2 3 end next 5"),
        ("L'eau d\u2019été qu'il aujourd'hui all's", "l eau d été qu il aujourd'hui all's"),
        ("#MeToo#now @sam_lee_: a@b.org C# &#39;", "#metoo #now @sam_lee_ a b org c 39"),
        ("(see https://a.org/B_(c)?d=1&e#f). Ok", "see https://a.org/b_(c)?d=1&e#f ok"),
        ('<a href="http://a.org/">www.b.org,</a>', "a href http://a.org/ www.b.org a"),
        (f"so\U0001f602\U0001f602{FAMILY}{THUMB}!", f"so \U0001f602 \U0001f602 {FAMILY} {THUMB}"),
        ("\U0001f1eb\U0001f1f7\U0001f1e9\U0001f1ea", "\U0001f1eb\U0001f1f7 \U0001f1e9\U0001f1ea"),
        ("Cafe\u0301 \ufb01ne \uff21\uff22 co\xadop a\u200bb", "café fine ab coop a b"),
        ("ΟΔΟΣ İzmir m² น้ำ हिन्दी می\u200cروم", "οδος izmir m² น้ำ हिन्दी می\u200cروم"),
    ],
)
def test_the_usual_rule(text, words):
    assert RAW_TEXT.split(text) == words.split()


@given(
    texts=st.lists(TRICKY, min_size=1, max_size=4),
    lowercase=st.booleans(),
    how=st.sampled_from(
        [{}, {"tokenize": True}, {"tokenize": "letters"}, {"separators": ", "}, {"separators": ""}]
    ),
)
def test_a_query_is_split_exactly_as_a_corpus_is(texts, lowercase, how):
    splitter = Splitter(lowercase, **how)
    corpus, expected = open_corpus(texts, Reading(splitter, "rows")), [*map(splitter.split, texts)]
    assert list(corpus) == expected
    assert list(corpus.encode(Holding(2, packs=False)).decoded()) == expected


@given(TRICKY | st.text(), st.integers(1, 9))
def test_the_size_of_a_block_changes_nothing(monkeypatch, text, size):
    monkeypatch.setattr("fastembed.files.lines.BLOCK_BYTES", size)
    text = "a\n" + text.replace("\0", "")
    corpus = open_corpus(io.BytesIO(text.encode()), Reading(RAW_TEXT))
    encoded = corpus.encode(Holding(2, packs=False))
    assert [word for words in encoded.decoded() for word in words] == RAW_TEXT.split(text)
    assert len(set(encoded.keys)) == len(encoded.keys)


@given(st.text(st.characters(exclude_characters="\u200c\u200d\ufe0e\ufe0f")))
def test_letters_are_runs_of_letters_marks_and_numbers(text):
    kept = (x if unicodedata.category(x)[0] in "LMN" else " " for x in text)
    assert Splitter(tokenize="letters").split(text) == "".join(kept).split()


def test_saved_models_keep_the_rule_that_they_were_trained_with(tmp_path):
    old = Word2Vec.load(FIXTURES / "v2-word2vec.fastembed")
    old.save(tmp_path / "again")
    for wv in old.wv, KeyedVectors.load(tmp_path / "again"):
        assert wv.split_text("Won't") == ["won", "t"]
    assert TextIndex.load(FIXTURES / "v2-textindex.fastembed").split("Won't") == ["won", "t"]
    for name in "with-notes.bin", "v2-classifier.fastembed":
        model = fasttext.load_model(FIXTURES / name)
        table = {"text": ["a", "b"], "y": model.labels}
        how = {"textField": "text", "labelField": "y", "tokenize": True, "verbose": 0}
        for each in model, fasttext.train_supervised(table, pretrainedModel=model, **how):
            assert each.get_line("Won't")[0] == ["won", "t", "</s>"]
    assert KeyedVectors.load(FIXTURES / "v3-word2vec.fastembed").split_text("Won't") == ["won't"]


@pytest.mark.parametrize(("tokenize", "words"), [(True, ["won't"]), ("letters", ["t", "won"])])
def test_each_rule_survives_every_file(tmp_path, tokenize, words):
    how, path = {"lowercase": True, "tokenize": tokenize}, tmp_path / "saved"
    train(["Won't go"], **SMALL, **how).save(path)
    wv = KeyedVectors.load(path)
    assert sorted(wv.split_text("Won't")) == words
    TermWeights(**how).fit(["Won't"]).save(path)
    assert TermWeights.load(path).transform(["WON'T"]).nnz == len(words)
    WordMeans(wv, **how).save(path)
    np.testing.assert_allclose(WordMeans.load(path).transform(["Won't"])[0], wv[words].mean(0))
    fasttext.train_supervised(["__label__a Won't"], verbose=0, **how).save_model(path)
    assert sorted(fasttext.load_model(path).get_line("Won't")[0]) == ["</s>", *words]


def test_the_shell_splits_as_python_does_unless_it_is_told(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("She won't, in New_York\n" * 9)
    for flags, keys in {
        "": "she won't in new_york",
        "--letters": "she won t in new york",
        "--no-tokenize --no-lowercase": "She won't, in New_York",
    }.items():
        assert main(f"encode a.txt a.ids {flags}".split()) == 0
        for source in f"a.txt m {flags}", "a.ids m":
            assert main(f"train {source} --model cbow".split()) == 0
            wv = KeyedVectors.load("m")
            assert wv.split_text("She won't, in New_York") == keys.split()
            assert set(wv.index_to_key) == set(keys.split())


def test_a_query_of_several_words_is_never_answered_from_its_spelling():
    texts = [" ".join(words) for words in topics(60)]
    with pytest.raises(KeyError, match=re.escape("split it into ['t0w1', 't1w1']")):
        train(texts, **SMALL).wv.most_similar("t0w1-t1w1")
    wv = train(texts, **SMALL | {"model": "fasttext", "min_n": 4, "bucket": 10**6}).wv
    np.testing.assert_allclose(wv["T0w1-t1w1"], wv[["t0w1", "t1w1"]].mean(axis=0), atol=1e-7)
    assert {"t0w1", "t1w1"}.isdisjoint(dict(wv.most_similar("t0w1-t1w1", topn=99)))
    assert wv.most_similar("t0w1s")
    for untrained in "\U0001f602", "zebra", "?!":
        with pytest.raises(KeyError, match="none of its n-grams was trained"):
            wv.most_similar(untrained)


def test_vectors_that_remember_no_rule_get_one_that_suits_their_keys():
    for keys, text, words in [
        ("great film", "Great film!", "great film"),
        ("Paris visit", "visit Paris!", "visit Paris"),
        ("won't go", "Won't, go", "won't go"),
        ("well-known ,", "Well-known ,", "well-known ,"),
        ("12 34", "12-34", "12-34"),
    ]:
        assert Splitter.shown_by(keys.split()).split(text) == words.split()
    (wv := KeyedVectors(3)).add_vectors(["Paris", "Berlin", "visit"], np.eye(3))
    index = TextIndex(["visit Berlin.", "visit Paris."], "pooling", vectors=wv)
    assert index.search("Paris")[0].key == 1
    assert WordMeans(wv).transform(["Visit Paris!"]).tolist() == [[0.5, 0, 0.5]]


def test_an_index_refuses_text_without_spaces():
    with pytest.raises(ValueError, match="put spaces"):
        TextIndex([f"今天我们一起去北京看第{n}个朋友" for n in range(50)])
