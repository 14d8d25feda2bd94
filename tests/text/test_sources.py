"""Every way to a text gives the same words, and what was never split is refused."""

import gzip
import io
import json
import sys
import types

import numpy as np
import pytest
from corpora import topics
from smart_open import compression, transport

from fastembed import Doc2Vec, GloVe, Word2Vec
from fastembed.corpus.open import encode_rows
from fastembed.counts import Cooccurrences
from fastembed.files import streams
from fastembed.hypernyms import count_hearst_pairs, find_hearst_pairs
from fastembed.models import EncodedCorpus, Phrases
from fastembed.models.doc2vec import TaggedDocument, TaggedFolder, TaggedJsonLines
from fastembed.models.word2vec import LineSentence, PathLineSentences
from fastembed.text.splitter import Splitter

TINY = {"min_count": 1, "vector_size": 2, "epochs": 1, "workers": 1}
TEXTS = [" ".join(words) for words in topics(30)]


def test_a_urls_query_hides_neither_format_nor_compression(monkeypatch):
    data = gzip.compress(b'{"id": 7, "text": "a cat"}')
    served = types.SimpleNamespace(open_uri=lambda *_: io.BytesIO(data))
    monkeypatch.setitem(transport._REGISTRY, "served", served)
    assert list(LineSentence("served://host/a.JSONL.gz?name=b.txt")) == [["a", "cat"]]


def test_a_parquet_folder_with_its_bookkeeping(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    for number, text in enumerate(["A cat is a pet.", None]):
        table = arrow.table({"text": [text, "x\ny"], "id": [f"a{number}", f"b{number}"]})
        parquet.write_table(table, tmp_path / f"{number}.parquet")
    parquet.write_metadata(table.schema, tmp_path / "_common_metadata")
    expected = [["A", "cat", "is", "a", "pet."], ["x", "y"], ["x", "y"]]
    for reader in (
        LineSentence(tmp_path),
        LineSentence(f"{tmp_path}/*"),
        PathLineSentences(tmp_path),
    ):
        assert list(reader) == expected
    documents = TaggedJsonLines(tmp_path, tag_field="id")
    for _ in range(2):
        assert [each.tags for each in documents] == [["a0"], ["b0"], ["a1"], ["b1"]]
    assert count_hearst_pairs(tmp_path) == {("cat", "pet"): 1}
    assert encode_rows(tmp_path, Splitter()).offsets.tolist() == [0, 5, 7, 7, 9]


def test_every_walk_of_a_folder_finds_the_same_files(tmp_path):
    for name in "_a.txt", "in/b.txt", ".hidden", ".git/c":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    words = [each.words for each in TaggedFolder(tmp_path)]
    assert words == [["_a.txt"], ["in/b.txt"]]
    assert list(LineSentence(tmp_path)) == list(PathLineSentences(tmp_path)) == words


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_end_parts_records_but_none_parts_a_text(tmp_path, end):
    texts = [f"a{end}b", "c"]
    (path := tmp_path / "a.jsonl").write_text(
        end.join(json.dumps({"text": text}) for text in texts), newline=""
    )
    for given in texts, path:
        assert encode_rows(given, Splitter()).offsets.tolist() == [0, 2, 3]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_utf16_is_refused_or_read_by_its_name(tmp_path, name):
    (path := tmp_path / name).write_text('{"text": "So, a cat is a pet."}', "utf-16-le")
    with pytest.raises(ValueError, match="UTF-16"):
        count_hearst_pairs(path)
    assert count_hearst_pairs(path, encoding="utf-16-le") == {("cat", "pet"): 1}


def test_a_stray_nul_is_no_part_of_a_word(tmp_path):
    (tmp_path / "padded.txt").write_text("a cat\0\n" + "a dog\n" * 9)
    assert next(iter(LineSentence(tmp_path / "padded.txt"))) == ["a", "cat"]
    assert "cat" in Word2Vec(corpus_file=tmp_path / "padded.txt", **TINY).wv


def test_marks_and_joiners_stay_in_their_words():
    words = ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\u0dc1\u0dca\u200d\u0dbb\u0dd3", "हिन्दी"]
    text = "\U0001f469\u200d\U0001f4bb\u2764\ufe0f".join(words)
    assert Splitter(tokenize="letters").split(text) == words
    for word in *words, "cafe\u0301":
        assert find_hearst_pairs(f"We like words such as {word}.")[0][:2] == (word, "word")


@pytest.mark.parametrize("use", [Word2Vec, Phrases, EncodedCorpus])
@pytest.mark.parametrize(
    "corpus",
    [
        TEXTS,
        np.array(TEXTS),
        [text.encode() for text in TEXTS],
        [["a cat"], [], ["a dog"]] * 9,
        np.array(TEXTS)[:, None],
        [TEXTS],
        [[number, text] for number, text in enumerate(TEXTS)],
        [["The cat sat down.", "The dog ran off."]] * 9,
    ],
    ids=range(8),
)
def test_unsplit_sentences_are_refused(use, corpus):
    with pytest.raises((TypeError, ValueError), match=r"text\.split\(\)"):
        use(corpus)


@pytest.mark.parametrize("use", [Word2Vec, Doc2Vec, GloVe, Phrases, EncodedCorpus, Cooccurrences])
def test_a_whole_table_is_refused(use):
    columns = {"text": TEXTS, "label": TEXTS}
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    for table in (pandas.DataFrame(columns), arrow.table(columns), columns):
        with pytest.raises(TypeError, match=r"not a whole.*split one column"):
            use(table)


def test_a_trained_model_takes_no_table_or_unsplit_text_either():
    table = pytest.importorskip("pandas").DataFrame({"text": ["A cat is a pet."], "id": [1]})
    model = Word2Vec([["a", "cat"]], hs=1, **TINY)
    for use in (model.score, Phrases([["a"]]).__getitem__):
        with pytest.raises((TypeError, ValueError), match="one column"):
            use(table)
    assert count_hearst_pairs(table) == {("cat", "pet"): 1}
    wv = model.wv
    for use in (model.predict_output_word, wv.get_mean_vector, wv.doesnt_match):
        with pytest.raises(TypeError, match=r"text\.split\(\)"):
            use("a cat")
    for compare in (wv.n_similarity, wv.wmdistance):
        with pytest.raises(TypeError, match=r"text\.split\(\)"):
            compare(["a"], "a cat")


def test_a_reader_of_ones_own_may_have_columns():
    class Rows(list):
        columns = ("text",)

    assert "cat" in Word2Vec(Rows([["a", "cat"]]), **TINY).wv


def test_characters_and_tokens_of_several_words_still_train():
    assert "我" in Word2Vec(["我爱北京\n", "我爱上海"], **TINY).wv
    milk, bread = "organic whole milk 2 l", "dark rye bread with seeds"
    assert milk in Word2Vec([[milk, bread], [milk], [bread, "green tea"]], **TINY).wv
    firms = [f"Acme Widget Works {n} Inc." for n in range(50)]
    assert len(Word2Vec([firms, ["dark rye bread with seeds"]], **TINY).wv) == 51
    assert len(encode_rows([["new york"]], Splitter()).ids) == 1


def test_a_string_is_one_tag_and_an_unsplit_text_is_not_inferred():
    model = Doc2Vec([TaggedDocument(["a", "cat"], f"doc{n}") for n in range(2)], **TINY)
    assert model.dv.index_to_key == ["doc0", "doc1"]
    with pytest.raises(ValueError, match="split"):
        model.infer_vector(["a cat"])


def test_gzip_records_the_files_own_name(tmp_path):
    with streams.open_to_write(path := tmp_path / "a.txt.gz") as stream:
        stream.write(b"a")
    assert path.read_bytes()[10:].startswith(b"a.txt\0")


@pytest.mark.parametrize("suffix", streams.COMPRESSED_SUFFIXES)
def test_every_suffix_compresses(tmp_path, suffix):
    try:
        streams.check_writable(path := tmp_path / f"a{suffix}")
    except ImportError as error:
        pytest.skip(str(error))
    for append in False, True:
        with streams.open_to_write(path, append) as stream:
            stream.write(b"a" * 9000)
    assert path.stat().st_size < 900
    assert list(LineSentence(path)) == [["a" * 18_000]]


def test_a_missing_package_gets_the_install_line(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lz4.frame", None)
    (path := tmp_path / "a.lz4").touch()
    for use in streams.check_writable, lambda path: list(LineSentence(path)):
        with pytest.raises(ImportError, match=r'pip install "\.\[compression\]"'):
            use(path)


@pytest.mark.parametrize("suffix", streams.COMPRESSED_SUFFIXES)
def test_a_damaged_compressed_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"bad.txt{suffix}").write_text("this is not compressed\n")
    with pytest.raises((OSError, EOFError, ImportError), match=path.name):
        list(LineSentence(path))


def test_a_registered_compressor_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "_COMPRESSOR_REGISTRY", dict(compression._COMPRESSOR_REGISTRY))
    compression.register_compressor(".gzip", lambda file, mode, **_: gzip.open(file, mode))  # noqa: SIM115
    (path := tmp_path / "a.csv.gzip").write_bytes(gzip.compress(b"id,text\n1,a cat\n"))
    assert list(LineSentence(path)) == [["a", "cat"]]
