"""`fastembed.train` on raw text, and the rule that its model remembers."""

import csv
import io

import numpy as np
import pytest
from corpora import assert_same_model, topics, write
from numpy.testing import assert_array_equal

from fastembed import Doc2Vec, KeyedVectors, Word2Vec, presets, train
from fastembed.analysis.means import WordMeans
from fastembed.cli import main

SMALL = {"workers": 1, "vector_size": 8, "epochs": 1}
WORDS = topics(60)
RAW = ['"' + ",\n".join(words).upper() + '!"' for words in WORDS]
CHINESE = ["我爱北京天安门，你爱上海的夜景。", "你爱北京天安门，我爱上海的夜景。"] * 10


def in_twos(text):
    return (text[at : at + 2] for at in range(0, len(text), 2))


@pytest.fixture
def table(tmp_path):
    with open(path := tmp_path / "reviews.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([("id", "review"), *enumerate(RAW)])
    return path


def test_every_form_of_a_text_gives_the_model_of_its_words(table):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": 7, "review": [None, *RAW]})
    expected = train(WORDS, **SMALL)
    assert_same_model(train(WORDS, model="cbow", **SMALL), Word2Vec(WORDS, **SMALL))
    for corpus in RAW, iter(RAW), np.array(RAW), frame["review"], WORDS, iter(WORDS):
        assert_same_model(train(corpus, **SMALL), expected)
    for corpus in table, [str(table)], frame, {"review": RAW}, [{"review": x} for x in RAW]:
        assert_same_model(train(corpus, text_field="review", **SMALL), expected)
    lines = io.StringIO("\n".join(text.replace("\n", " ") for text in RAW))
    assert_same_model(train(lines, **SMALL), expected)


def test_the_command_is_the_same_call(table, tmp_path):
    flags = "--text-field review --workers 1 --vector-size 8 --epochs 1"
    assert main(["train", str(table), str(tmp_path / "m"), *flags.split()]) == 0
    saved, made = Word2Vec.load(tmp_path / "m"), train(table, text_field="review", **SMALL)
    assert_same_model(saved, made)
    assert saved.wv.text_splitting == made.wv.text_splitting


def test_queries_and_new_texts_follow_the_rule_after_loading(tmp_path):
    train(RAW, model="fasttext", bucket=99, **SMALL).save(tmp_path / "m")
    wv = KeyedVectors.load(tmp_path / "m")
    assert wv.most_similar("T0W1!") == wv.most_similar("t0w1")
    assert_array_equal(wv["UNSEEN,"], wv["unseen"])
    assert_array_equal(wv.get_sentence_vector(RAW[0]), wv.get_sentence_vector(WORDS[0]))
    assert wv.n_similarity(RAW[0], RAW[1]) == wv.n_similarity(WORDS[0], WORDS[1])
    assert "T0W1" not in Word2Vec(WORDS, **SMALL).wv


def test_a_key_that_was_added_is_not_taken_for_another():
    wv = train(RAW, **SMALL).wv
    wv.add_vector("T0W1", np.ones(8))
    assert wv["T0W1"].tolist() == [1] * 8 != wv["t0w1"].tolist()


def test_documents_are_tagged_and_inferred_from_raw_text():
    columns = {"text": RAW, "id": [f"D{n}" for n in range(len(RAW))]}
    model = train(columns, model="doc2vec", tag_field="id", **SMALL)
    assert model.dv.index_to_key == columns["id"]
    assert_array_equal(model.infer_vector(RAW[3]), model.infer_vector(WORDS[3]))
    assert_array_equal(model.infer_vectors(RAW[:2]), model.infer_vectors(WORDS[:2]))
    assert len(train(["", *RAW], model="doc2vec", **SMALL).dv) == 1 + len(RAW)


@pytest.mark.parametrize("is_file", [False, True])
def test_further_training_splits_new_text_in_the_same_way(tmp_path, is_file):
    model, texts = train(RAW, **SMALL), ["Brand NEW, t0w1."] * 9
    path = write(tmp_path / "new.txt", map(str.split, texts))
    new = {"corpus_file": path} if is_file else {"corpus_iterable": texts}
    model.build_vocab(**new, update=True)
    assert model.train(**new, total_examples=9, epochs=1)[1] == 27
    assert set(model.wv.index_to_key[40:]) == {"brand", "new"}


def test_words_with_combining_marks_stay_whole():
    words = ["हिन्दी", "भाषा", "ที่นี่", "น้ำ", "caf\u00e9"]
    assert set(train(["। ".join(words)] * 5, **SMALL).wv.index_to_key) == set(words)


def test_the_users_tokenizer_splits_texts_and_files_but_is_not_saved(tmp_path):
    expected = train([list(in_twos(text)) for text in CHINESE], **SMALL)
    for corpus in CHINESE, write(tmp_path / "a.txt", map(str.split, CHINESE)):
        assert_same_model(model := train(corpus, tokenizer=in_twos, **SMALL), expected)
    pooled = WordMeans(model.wv).transform(["我爱北京"])[0]
    np.testing.assert_allclose(pooled, model.wv[["我爱", "北京"]].mean(axis=0), atol=1e-7)
    model.save(tmp_path / "m")
    wv = Word2Vec.load(tmp_path / "m").wv
    assert wv.most_similar("北京") == model.wv.most_similar("北京")
    with pytest.raises(ValueError, match=r"set wv\.text_tokenizer"):
        wv.split_text("我爱北京")
    wv.text_tokenizer = in_twos
    assert wv.split_text("我爱  A B") == ["我爱", "a", "b"]


@pytest.mark.parametrize(
    ("corpus", "arguments", "message"),
    [
        (CHINESE, {}, "whole clauses.*tokenizer"),
        (CHINESE, {"tokenize": False}, "single token.*no pair to learn from"),
        ([["a"], [], ["b"]], {"min_count": 1}, "no pair to learn from"),
        (["cat", "dog"] * 9, {"model": "svd"}, "no pair to learn from"),
        (["", None], {}, "the corpus is empty"),
        ({"review": RAW, "id": RAW}, {}, r"no column 'text'.*\['review', 'id'\]"),
        (RAW, {"text_field": "review"}, "no columns"),
        (["a b", 3], {}, "row 2: the text is the int 3"),
        (WORDS, {"lowercase": True}, "split into words already; leave out lowercase"),
        (RAW, {"encoding": "latin-1"}, "leave out encoding"),
        (RAW, {"tokenizer": str.split, "separators": ","}, "only one of"),
        (RAW, {"tokenizer": str.lower}, "list of strings"),
        (RAW, {"tag_field": "id"}, "doc2vec"),
        (RAW, {"preset": "quick"}, "preset must be one of"),
        (RAW, {"model": "cbow", "sg": 1}, "contradicts"),
        (RAW, {"size": 3}, "size"),
    ],
)
def test_mistakes_are_named(corpus, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(corpus, **arguments)


def test_the_classes_refuse_single_tokens_too_except_as_documents(tmp_path):
    path = write(tmp_path / "a.txt", map(str.split, CHINESE))
    with pytest.raises(ValueError, match="no pair to learn from"):
        Word2Vec(corpus_file=path)
    assert len(Doc2Vec(corpus_file=path, **SMALL).dv) == len(CHINESE)


def test_the_default_is_the_preset_good_and_a_model_gets_epochs_that_suit_the_corpus():
    assert_same_model(train(RAW, workers=1), train(RAW, preset="good", workers=1))
    for choice in {"model": "cbow"}, {"sg": 1}:
        assert (type(model := train(RAW, **choice)), model.epochs) == (Word2Vec, 50)
    assert train(RAW, model="cbow", epochs=2).epochs == 2
    assert [presets.fitted_epochs(5, words) for words in (10**6, 22 * 10**6, 10**9)] == [17, 5, 5]


def test_a_run_outlives_its_refining_and_its_last_checkpoint(table, tmp_path, monkeypatch, capsys):
    def fail(error):
        def raising(*arguments, **options):
            raise error

        return raising

    monkeypatch.setattr(Word2Vec, "refine", fail(MemoryError()))
    with pytest.raises(MemoryError, match="unrefined") as raised:
        train(RAW, **SMALL)
    assert raised.value.model.train_count == 1
    assert main(["train", str(table), str(tmp_path / "m"), "--text-field", "review"]) == 1
    assert Word2Vec.load(capsys.readouterr().err.split()[-1]).train_count == 1
    monkeypatch.setattr(Word2Vec, "save", fail(OSError("the disk is full")))
    options = SMALL | {"model": "cbow", "checkpoint": tmp_path / "c"}
    with pytest.warns(UserWarning, match="last checkpoint failed"):
        assert train(RAW, **options).train_count == 1
    with pytest.raises(OSError, match="full") as failed:
        train(RAW, **options | {"epochs": 2})
    assert failed.value.model.train_count == 1
