import io
import json
import subprocess
import sys

import numpy as np
import pytest
from corpora import TOY, topics
from sklearn.feature_extraction.text import TfidfVectorizer

import fastembed
from fastembed import Doc2Vec, KeyedVectors, TextIndex, Word2Vec
from fastembed.cli import main
from fastembed.counts import LSA, Tfidf
from fastembed.formats import native
from fastembed.retrieval import METHODS

LISTS = topics(60, groups=3, length=12)
TEXTS = [" ".join(words).upper() + "!" for words in LISTS]
NOTES = {"cats": 'A cat,\nthe "cat".', "dogs": "Dogs bark at a cat!", "none": ""}


@pytest.fixture(scope="module")
def words():
    return Word2Vec(topics(groups=3), **TOY, workers=1).wv


@pytest.fixture(params=METHODS)
def index(request, words):
    own = {"lsa": {"vector_size": 3}, "pooling": {"vectors": words}}
    own["encoder"] = own["hybrid"] = {"vector_size": 32, "workers": 1}
    own["doc2vec"] = {"vector_size": 16, "workers": 1}
    return TextIndex([*TEXTS, "", "?"], request.param, **own.get(request.param, {}))


def test_every_method_finds_the_querys_topic_and_shows_the_text(index):
    queries = [f"T{topic}w1, t{topic}W2 t{topic}w3" for topic in range(3)]
    for topic, (query, hits) in enumerate(
        zip(queries, index.search_batch(queries, 5), strict=True)
    ):
        assert [hit.key % 3 for hit in hits] == [topic] * 5
        assert [hit.text for hit in hits] == [TEXTS[hit.key] for hit in hits]
        scores = [hit.score for hit in hits]
        assert scores == sorted(scores, reverse=True)
        assert scores == pytest.approx([hit.score for hit in index.search(query, 5)], abs=1e-5)


def test_nothing_matches_without_a_known_word(index):
    assert index.search_batch(["", "unheard of"]) == [[], []]
    assert index.search("unheard") == index.search_batch([]) == []
    assert max(hit.key for text in TEXTS[:6] for hit in index.search(text, 99)) < len(TEXTS)


def test_a_saved_index_answers_alike_and_a_damaged_one_is_refused(index, tmp_path):
    index.save(tmp_path / "index")
    for mmap in (None, "r"):
        assert TextIndex.load(tmp_path / "index", mmap).search("T1w4!") == index.search("T1w4!")
    index.keys.pop(), index.texts.pop()
    native.save(file := io.BytesIO(), index._to_contents())
    with pytest.raises(ValueError, match="do not fit"):
        TextIndex.load(io.BytesIO(file.getvalue()))


def test_scores_are_the_cosines_of_the_estimators():
    tfidf, lsa = TfidfVectorizer(sublinear_tf=True), LSA(5, tfidf=Tfidf("log")).fit(LISTS)
    rows, query = tfidf.fit_transform(TEXTS), "t0w1 t0w1 t1w2"
    sparse = (rows @ tfidf.transform([query]).T).toarray()[:, 0]
    dense = lsa.dv.cosine_similarities(lsa.transform([query])[0], lsa.dv.vectors)
    for index, cosines in (
        (TextIndex(TEXTS, "tfidf"), sparse),
        (TextIndex(TEXTS, "lsa", vector_size=5), dense),
    ):
        hits = index.search(query)
        assert [hit.score for hit in hits] == pytest.approx(np.sort(cosines)[:-11:-1], abs=1e-4)
        assert [hit.score for hit in hits] == pytest.approx(
            cosines[[x.key for x in hits]], abs=1e-4
        )


def test_bm25_is_the_default_and_follows_its_formula():
    texts = ["cat cat dog", "dog", "", "car cat bus bus bus"]
    hits = TextIndex(texts, k1=1.2, b=0.5).search("cat bus bus")

    def part(count, having, length):
        idf = np.log(1 + (4 - having + 0.5) / (having + 0.5))
        return idf * count / (count + 1.2 * (0.5 + 0.5 * length / 2.25))

    expected = {3: part(1, 2, 5) + 2 * part(3, 1, 5), 0: part(2, 2, 3)}
    assert {hit.key: hit.score for hit in hits} == pytest.approx(expected)
    assert TextIndex(texts, tf="raw").method == "tfidf"


@pytest.mark.parametrize("method", ["bm25", "encoder", "hybrid", "tfidf"])
def test_a_language_matches_stems_and_drops_stop_words(method, tmp_path):
    texts = ["The wheels are turning.", "The dogs bark at the moon."]
    TextIndex(texts, method, language="english").save(tmp_path / "index")
    index = TextIndex.load(tmp_path / "index")
    assert index.split("The turned wheel") == ["turn", "wheel"]
    assert index.search("a turned wheel")[0].key == 0
    assert index.search("the") == []


def test_a_users_stop_words_are_stemmed_too():
    index = TextIndex(["Running dogs", "cats"], language="english", stop_words=["running"])
    assert index.search("running") == []


def test_added_texts_are_found_also_in_a_mapped_index(index, tmp_path):
    index.save(tmp_path / "index")
    index = TextIndex.load(tmp_path / "index", "r")
    assert index.search(TEXTS[1], among=[1])
    index.add(["", "T1W1 T1W2 T1W3"])
    index.add({"name": ["last"], "text": ["t2w1 t2w2 t2w3"]}, tag_field="name")
    index.save(tmp_path / "longer")
    index = TextIndex.load(tmp_path / "longer")
    assert index.keys[-4:] == [61, 62, 63, "last"]
    assert index.search("t1w1 t1w2 t1w3", among=[0, 63, "last"])[0].key == 63
    assert index.search("t2w1 t2w2 t2w3", among=[0, 63, "last"])[0].key == "last"


def test_adding_to_bm25_equals_indexing_at_once():
    texts = [*TEXTS, "new words t0w1"]
    (index := TextIndex(texts[:9])).add(texts[9:])
    assert index.search("new t0w1 t1w2") == TextIndex(texts).search("new t0w1 t1w2")


def test_a_search_can_be_limited_to_keys(index):
    hits = index.search("t0w1 t0w2 t0w3", 99)
    keys = [str(hit.key) for hit in hits[2:5]]
    assert index.search("t0w1 t0w2 t0w3", among=iter([*keys, "absent"])) == hits[2:5]
    assert index.search("t0w1", among=[]) == []
    for among, cause in ((["absent"], "no key of among"), ("7", "list of keys")):
        with pytest.raises((ValueError, TypeError), match=cause):
            index.search("t0w1", among=among)


def test_a_trained_encoder_is_used_as_it_is():
    encoder = fastembed.TextEncoder(16, language="english", workers=1).fit(TEXTS)
    index = TextIndex(TEXTS[:1], "hybrid", vectors=encoder, k1=1)
    assert (index.model, index.language) == (encoder, "english")
    assert index.search(TEXTS[0])[0].score == pytest.approx(1)
    for wrong in ({"epochs": 3}, {"language": "french"}, {"lowercase": False}):
        with pytest.raises((ValueError, TypeError), match=r"leave (it|those) out"):
            TextIndex(TEXTS, "encoder", vectors=encoder, **wrong)


def test_pooling_finds_other_words_for_the_same_thing():
    (wv := KeyedVectors(2)).add_vectors(["cat", "kitten", "car"], [[1, 0], [0.9, 0.1], [0, 1]])
    texts = ["A car.", "A kitten."]
    assert TextIndex(texts).search("cat") == []
    assert TextIndex(texts, "pooling", vectors=wv).search("Cat")[0].key == 1


def test_texts_are_split_as_the_given_model_splits():
    def parts(text):
        return text.split("+")

    texts = ["+".join(words).upper() for words in LISTS]
    how = {"tokenizer": parts, "lowercase": False, "dm": 0, "epochs": 30, "workers": 1}
    model = fastembed.train(texts, model="doc2vec", dbow_words=1, **how, **TOY)
    for method in ("doc2vec", "pooling"):
        index = TextIndex(texts[:9], method, vectors=model)
        assert {hit.key for hit in index.search("T1W1+T1W2+T1W3", 3)} == {1, 4, 7}
        assert index.search("t1w1") == []
    assert TextIndex(["C++ c", "C"], lowercase=False, tokenize=False).split("C++ c") == ["C++", "c"]


def test_a_tokenizer_can_be_given_again_after_loading(tmp_path):
    model = fastembed.train(["a+b c"] * 9, tokenizer=lambda text: text.split("+"), **TOY)
    TextIndex(["a", "b c"], "pooling", vectors=model).save(tmp_path / "index")
    index = TextIndex.load(tmp_path / "index")
    with pytest.raises(ValueError, match="text_tokenizer"):
        index.search("b c")
    index.model.wv.text_tokenizer = model.wv.text_tokenizer
    assert index.search("b c")[0].key == 1


def test_tables_records_and_folders_name_their_texts(tmp_path):
    records = [{"name": name, "body": text} for name, text in NOTES.items()]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "notes").mkdir()
    for name, text in NOTES.items():
        (tmp_path / "notes" / name).write_text(text)
    fields = {"text_field": "body", "tag_field": "name"}
    for index in (
        TextIndex(records, **fields),
        TextIndex(tmp_path / "notes.jsonl", **fields),
        TextIndex(tmp_path / "notes"),
    ):
        assert [(key, text) for key, _, text in index.search("cat")] == [*NOTES.items()][:2]
    assert TextIndex([None, "a cat"]).search("cat")[0].key == 1


def test_mistakes_name_their_remedy(words):
    for texts, arguments, cause in (
        (TEXTS, {"method": "bm42"}, "one of"),
        (TEXTS, {"method": "pooling"}, "give them as vectors"),
        (TEXTS, {"vectors": words}, "choose pooling"),
        (TEXTS, {"epochs": 5}, "takes no epochs"),
        (TEXTS, {"method": "doc2vec", "vectors": Doc2Vec(), "epochs": 5}, "takes no epochs"),
        (TEXTS, {"method": "lsa", "vector_size": 99}, "lower it"),
        (["un chat"], {"method": "pooling", "vectors": words}, "language"),
        (TEXTS, {"language": "klingon"}, "one of.*english"),
        (TEXTS, {"method": "pooling", "vectors": words, "language": "english"}, "not for stems"),
        (TEXTS, {"b": 2}, "at most 1"),
        (["the", "of it"], {"language": "english"}, "only stop words"),
        (LISTS, {}, "not lists of words"),
        ([], {}, "no text"),
        (["", " "], {}, "no text"),
    ):
        with pytest.raises((ValueError, TypeError), match=cause):
            TextIndex(texts, **arguments)
    with pytest.raises(TypeError, match="must be a string"):
        TextIndex(TEXTS).search(["t0w1"])


@pytest.mark.parametrize(
    "flags",
    [
        "bm25 --language english",
        "hybrid",
        "hybrid --vectors wv",
        "tfidf",
        "lsa",
        "pooling --vectors wv",
        "doc2vec",
    ],
)
def test_the_commands(flags, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    words.save("wv")
    (tmp_path / "t.csv").write_text(
        "id,text\n" + "".join(f"d{i},{x}\n" for i, x in enumerate(TEXTS))
    )
    assert main(f"index t.csv i --tag-field id --method {flags}".split()) == 0
    assert main(["search", "t.csv", "t0w1"]) == 1
    assert "with `fastembed index`" in capsys.readouterr().err
    assert main(["search", "i", *TEXTS[7].split(), "-n", "1"]) == 0
    assert capsys.readouterr().out.split("\t")[::2] == ["d7", TEXTS[7] + "\n"]


def test_the_command_shows_the_matching_passage_on_one_line(tmp_path, capsys):
    text = "red " + "pad " * 40 + "one two three Red\nfox,\x1b four " + "pad " * 40
    TextIndex([text]).save(path := str(tmp_path / "index"))
    assert main(["search", path, "red fox", "--width", "30"]) == main(["search", path, "elk"]) == 0
    printed = capsys.readouterr()
    assert printed.out.split("\t")[2] == repr("...one two three Red fox,\x1b four...") + "\n"
    assert "No text matches" in printed.err


def test_searching_needs_no_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; from fastembed import TextIndex; "
    code += "print(TextIndex(['a b', 'c'], 'lsa').search('c')[0].key)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"
