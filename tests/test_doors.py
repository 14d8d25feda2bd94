"""Every kind of source goes through every door, and gives what plain strings give."""

import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest
from corpora import topics

import fastembed
from fastembed import Doc2Vec, GloVe, Phrases, TextIndex, Word2Vec, fasttext, train
from fastembed.cli import main
from fastembed.counts import Cooccurrences
from fastembed.hypernyms import count_hearst_pairs
from fastembed.models import EncodedCorpus
from fastembed.models.word2vec import LineSentence

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
pq = pytest.importorskip("pyarrow.parquet")

WORDS = topics(40)
TEXTS = [" ".join(words) + " pets such as cats" for words in WORDS]
LABELS = [number % 2 for number in range(len(TEXTS))]
COLUMNS = {"id": list(range(len(TEXTS))), "text": TEXTS, "y": LABELS}
RECORDS = pd.DataFrame(COLUMNS).to_dict("records")
SMALL = {"workers": 1, "vector_size": 4, "min_count": 1}
QUICK = {"dim": 4, "thread": 1, "verbose": 0, "epoch": 3}


class Again:
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return iter(self.items)


def written(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(text.encode()))
    return Path(name)


def parts():
    return [written(f"parts/{n}.txt", "\n".join(TEXTS[n : n + 20])) for n in (0, 20)]


def by_pandas(method, name, **options):
    getattr(pd.DataFrame(COLUMNS), method)(name, **options)
    return Path(name)


def by_excel():
    csv.writer(text := io.StringIO(), delimiter=";").writerows(
        [["Reviews", "", ""], ["ID", "Text", "Y"], *zip(*COLUMNS.values(), strict=True), [""] * 3]
    )
    return written("excel.csv", "\ufeffsep=;\r\n" + text.getvalue())


def by_spark():
    for half in 0, 1:
        Path(folder := f"spark/half={half}").mkdir(parents=True)
        pq.write_table(pa.table(COLUMNS).slice(20 * half, 20), f"{folder}/part-0.parquet")
    Path("spark/_SUCCESS").touch()
    return Path("spark")


LINES = {
    "list": lambda: TEXTS,
    "tuple": lambda: tuple(TEXTS),
    "generator": lambda: (text for text in TEXTS),
    "iterable": lambda: Again(TEXTS),
    "array": lambda: np.array(TEXTS),
    "array of one column": lambda: np.array(TEXTS, object)[:, None],
    "pandas column": lambda: pd.Series(TEXTS, range(90, 50, -1)),
    "polars column": lambda: pl.Series(TEXTS),
    "arrow column": lambda: pa.chunked_array([TEXTS[:7], TEXTS[7:]]),
    "arrow array": lambda: pa.array(TEXTS),
    "frame of one column": lambda: pl.DataFrame({"review": TEXTS}),
    "open file": lambda: io.StringIO("\n".join(TEXTS)),
    "paths": parts,
    "generator of paths": lambda: iter(parts()),
    "file: text": lambda: written("a.txt.gz", "\ufeff" + "\r\n".join(TEXTS)),
    "file: old Mac text": lambda: written("a.txt", "\r".join(TEXTS)),
}
TABLES = {
    "dicts": lambda: RECORDS,
    "generator of dicts": lambda: iter(RECORDS),
    "dict of columns": lambda: COLUMNS,
    "pandas": lambda: pd.DataFrame(COLUMNS, range(90, 50, -1)),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy polars": lambda: pl.LazyFrame(COLUMNS),
    "arrow": lambda: pa.table(COLUMNS),
    "arrow batch": lambda: pa.RecordBatch.from_pydict(COLUMNS),
    "unnamed JSON Lines": lambda: io.StringIO("\n".join(map(json.dumps, RECORDS))),
    "file: CSV": lambda: by_pandas("to_csv", "a.csv"),
    "file: TSV": lambda: by_pandas("to_csv", "a.tsv.gz", sep="\t"),
    "file: JSON Lines": lambda: by_pandas("to_json", "a.jsonl", orient="records", lines=True),
    "file: Parquet": lambda: by_pandas("to_parquet", "a.parquet"),
    "file: Excel's CSV": by_excel,
    "file: Spark's folder": by_spark,
}
SOURCES = LINES | TABLES
TOKENS = {
    "lists": lambda: WORDS,
    "tuples": lambda: list(map(tuple, WORDS)),
    "generator": lambda: iter(WORDS),
    "iterable": lambda: Again(WORDS),
    "pandas column": lambda: pd.Series(WORDS),
    "polars column": lambda: pl.Series(WORDS),
    "arrow array": lambda: pa.array(WORDS),
    "reader": lambda: LineSentence(written("a.txt", "\n".join(map(" ".join, WORDS)))),
    "encoded": lambda: EncodedCorpus(WORDS),
}


def classifier():
    return fasttext.train_supervised(RECORDS, labelField="y", **QUICK)


def estimator(texts):
    pytest.importorskip("sklearn")
    return fastembed.TextClassifier(**QUICK).fit(texts, LABELS)


def rows(vectors):
    return vectors.index_to_key, vectors.vectors.tolist()


def trained_by(model):
    return lambda x: rows(train(x, model=model, epochs=1, **SMALL).wv)


SPLIT_DOORS = {
    **{model: trained_by(model) for model in ("cbow", "fasttext", "glove")},
    "svd": lambda x: rows(train(x, model="svd", **SMALL)),
    "doc2vec": lambda x: rows(train(x, model="doc2vec", epochs=1, **SMALL).dv),
    "Tfidf": lambda x: fastembed.counts.Tfidf().fit_transform(x).toarray().tolist(),
    "Pooler": lambda x: fastembed.Pooler(Word2Vec(WORDS, **SMALL).wv).transform(x).tolist(),
    "infer_vectors": lambda x: train(TEXTS, model="doc2vec", **SMALL).infer_vectors(x).tolist(),
}
RAW_DOORS = {
    "TextIndex": lambda x: TextIndex(x).search(TEXTS[3]),
    "search_batch": lambda x: TextIndex(TEXTS).search_batch(x),
    "Hearst": count_hearst_pairs,
    "predict_proba": lambda x: classifier().predict_proba(x).tolist(),
    "TextClassifier": lambda x: estimator(x).predict_proba(TEXTS).tolist(),
}
TOKEN_DOORS = {
    "Word2Vec": lambda x: rows(Word2Vec(x, **SMALL).wv),
    "GloVe": lambda x: rows(GloVe(x, **SMALL).wv),
    "Cooccurrences": lambda x: Cooccurrences(x, min_count=1).to_sparse().toarray().tolist(),
    "Phrases": lambda x: dict(Phrases(x).vocab),
    "EncodedCorpus": lambda x: list(EncodedCorpus(x)),
}
DOORS = SPLIT_DOORS | RAW_DOORS | TOKEN_DOORS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("door", SPLIT_DOORS | RAW_DOORS)
def test_raw_texts(door, source):
    assert DOORS[door](SOURCES[source]()) == DOORS[door](TEXTS)


@pytest.mark.parametrize("source", TOKENS)
@pytest.mark.parametrize("door", SPLIT_DOORS | TOKEN_DOORS)
def test_token_lists(door, source):
    assert DOORS[door](TOKENS[source]()) == DOORS[door](WORDS)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("door", TOKEN_DOORS)
def test_gensims_classes_refuse_what_is_not_split(door, source):
    with pytest.raises((TypeError, ValueError), match=r"split|corpus_file|list of tokens"):
        DOORS[door](SOURCES[source]())


@pytest.mark.parametrize("door", RAW_DOORS)
def test_what_needs_raw_texts_refuses_token_lists(door):
    with pytest.raises(TypeError, match="must be a string"):
        DOORS[door](WORDS)


@pytest.mark.parametrize("door", DOORS)
def test_what_cannot_be_placed_is_refused_by_name(door):
    with pytest.raises(TypeError, match="complex"):
        DOORS[door](1j)


@pytest.mark.parametrize("source", TABLES)
def test_labels_tags_and_items_come_from_any_table(source):
    model = fasttext.train_supervised(TABLES[source](), labelField="y", **QUICK)
    assert model.get_output_matrix().tolist() == classifier().get_output_matrix().tolist()


@pytest.mark.parametrize("source", TABLES)
def test_ids_are_integers_from_any_table(source):
    assert TextIndex(TABLES[source](), tag_field="id").keys == COLUMNS["id"]


@pytest.mark.parametrize("source", TABLES)
def test_baskets_come_from_any_table(source):
    how = {"basket_field": "y", "item_field": "id", "epochs": 1} | SMALL
    assert rows(train(TABLES[source](), **how).wv) == rows(train(COLUMNS, **how).wv)


@pytest.mark.parametrize("source", [name for name in SOURCES if name.startswith("file")])
def test_the_commands(source):
    path = str(SOURCES[source]())
    flags = ["--workers", "1", "--vector-size", "4", "--min-count", "1", "--epochs", "1"]
    assert main(["train", path, "m", "--model", "cbow", *flags]) == main(["index", path, "i"]) == 0
    assert rows(Word2Vec.load("m").wv) == DOORS["cbow"](TEXTS)
    assert TextIndex.load("i").texts == TEXTS


@pytest.mark.parametrize("door", ["cbow", "TextIndex", "Hearst"])
@pytest.mark.parametrize("names", [["parts/0.txt", "gone.txt"], ["parts/0.txt", "gone"], ["a.csv"]])
def test_a_missing_file_in_a_list_is_an_error(door, names):
    assert DOORS[door](list(map(str, parts()))) == DOORS[door](TEXTS)
    with pytest.raises(FileNotFoundError, match=names[-1]):
        DOORS[door](names)


@pytest.mark.parametrize("door", ["Tfidf", "Pooler", "predict_proba", "search_batch"])
def test_a_text_that_names_a_file_is_only_a_text(door):
    before = DOORS[door](["a.txt"])
    written("a.txt", "\n".join(TEXTS))
    assert DOORS[door](["a.txt"]) == before


class Walks:
    def __init__(self, changes, as_text=False):
        self.passes, self.changes, self.as_text = 0, changes, as_text

    def __iter__(self):
        self.passes += 1
        walks = WORDS[self.changes * self.passes :]
        return map(" ".join, walks) if self.as_text else iter(walks)


@pytest.mark.parametrize("as_text", [False, True])
def test_an_iterable_is_read_for_each_epoch_only_while_that_matters(as_text):
    for changes, options, passes in (True, {}, 5), (False, {}, 2), (True, {"cache_corpus": 1}, 1):
        train(walks := Walks(changes, as_text), model="cbow", epochs=4, **SMALL, **options)
        assert walks.passes == passes
    assert DOORS["cbow"](Again(iter(TEXTS))) == DOORS["cbow"](TEXTS)  # as tqdm wraps a generator


def test_several_columns_are_joined():
    table = {"title": ["Oil up", None], "body": ["crude", "late goal"], "y": ["a", "b"]}
    pd.DataFrame(table).to_csv("a.csv")
    both = ["title", "body"]
    for source in table, "a.csv":
        assert TextIndex(source, text_field=both).texts == ["Oil up\ncrude", "late goal"]
        assert len(train(source, model="cbow", text_field=both, **SMALL).wv) == 5
        model = fasttext.train_supervised(source, textField=both, labelField="y", **QUICK)
        model.save_model("m.bin")
        assert (len(model.words), fasttext.load_model("m.bin").test(source)[0]) == (6, 2)
    assert main(["index", "a.csv", "i", "--text-field", "title", "--text-field", "body"]) == 0
    assert TextIndex.load("i").texts[0] == "Oil up\ncrude"


def test_a_whole_number_is_one_label_tag_and_item_however_it_is_spelt():
    table = {"text": ["a b", "c d", "a d"] * 2, "n": [7, 7.0, "7", "7.0", 8, 8], "u": [1, "1"] * 3}
    pd.DataFrame(table).to_csv("a.csv")
    for source in table, "a.csv":
        model = fasttext.train_supervised(source, labelField="n", **QUICK)
        assert model.labels == ["__label__7", "__label__8"]
        tagged = train(source, model="doc2vec", tag_field="n", **SMALL).dv
        assert tagged["7"].tolist() == tagged[7].tolist() != tagged[8].tolist()
        shop = train(source, basket_field="u", item_field="n", **SMALL)
        assert [shop.recommend([x])[0][0] for x in (7, 7.0, "7")] == [8] * 3
    spelt_so = fasttext.train_supervised(["__label__7.0 a b", "__label__8.0 c d"], **QUICK)
    assert {*spelt_so.test_label(table, labelField="n")} == {"__label__7.0", "__label__8.0"}
    fitted = estimator(TEXTS)
    assert fitted.score(TEXTS, list(map(str, LABELS))) == fitted.score(TEXTS, LABELS)


def test_further_training_takes_tables_and_doc2vec_counts_lines_as_gensim_does():
    model = train(TEXTS, model="cbow", **SMALL)
    assert model.train(pl.DataFrame(COLUMNS), total_examples=40, epochs=1)[1] == 40 * len(
        TEXTS[0].split()
    )
    path = written("a.txt", "cats purr\rand sleep\ndogs bark\r\ncars stop\n")
    assert len(Doc2Vec(corpus_file=path, **SMALL).dv) == len(TextIndex(path)) == 3


def test_names_that_only_differ_in_how_they_are_stored_are_one():
    names = ["café au lait", "cafe\u0301\xa0au lait", "ｃafé au lait", "tea"]
    table = {"text": names, "name": names, "basket": [1] * 4}
    assert len(fasttext.train_supervised(table, labelField="name", **QUICK).labels) == 2
    shop = train(table, basket_field="basket", item_field="name", **SMALL)
    assert sorted(shop.wv.index_to_key) == [names[0], "tea"]
