import csv
import gzip
import io
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastembed import Word2Vec, fasttext
from fastembed.files.rows import split_rows
from fastembed.models.doc2vec import TaggedJsonLines
from fastembed.models.word2vec import LineSentence

REVIEWS = 'id,stars,review\n1,5,"Good, very\ngood"\n2,1,\n3,2,"a ""bad"" one"\n4,3,so so\n'
WORDS = [["Good,", "very", "good"], [], ["a", '"bad"', "one"], ["so", "so"]]


def read(source, field=None, **options):
    return list(LineSentence(source, None, text_field=field, keep_empty=True, **options))


def saved(folder, name, text):
    (path := folder / name).write_bytes(text.encode())
    return path


@given(
    texts=st.lists(st.text('ab ,;|"\n\r\x85é', max_size=9), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    titles=st.sampled_from([["t"], ["t", "n"], ["n", "t"], ["", "t", "a, b"]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(texts, delimiter, titles, quoting):
    rows = [[text if title == "t" else 7 for title in titles] for text in texts]
    csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(
        [titles, *rows]
    )
    assert read(file, "t") == [text.split() for text in texts]


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = (
        "\ufeff\r\nreview;price, in euros\r\nfine, thanks;1,5\r\n\r\nno\0;2;;\r\n" + "x;3\r\n" * 99
    )
    (path := tmp_path / "A.CSV.gz").write_bytes(gzip.compress(text.encode()))
    assert read(path, "review")[:3] == [["fine,", "thanks"], ["no"], ["x"]]


def test_a_cell_may_be_longer_than_a_block(tmp_path):
    path = saved(tmp_path, "a.csv", 'id,text\n1,"' + "a b\n" * 300_000 + '"\n2,c')
    assert list(map(len, read(path))) == [600_000, 1]


def test_quotes_between_tabs_may_be_part_of_the_text(tmp_path):
    texts = ['"Great" film', '"never closed', "plain", 'it is 12"', '"open again']
    path = saved(tmp_path, "a.tsv", "".join(f"pos\t{text}\n" for text in texts))
    assert read(path, "1") == [text.split() for text in texts]


def test_documents_take_their_tags_from_a_column(tmp_path):
    documents = TaggedJsonLines(saved(tmp_path, "a.csv", REVIEWS), "review", "id")
    assert [tuple(x) for x in documents] == [(w, [n]) for n, w in enumerate(WORDS, 1)]


@pytest.mark.parametrize("separators", [None, " ,.", string.punctuation], ids=range(3))
def test_a_table_without_a_named_column_is_refused(tmp_path, separators):
    with pytest.raises(ValueError, match=r"name the text field, from \['id', 'stars', 'review'\]"):
        Word2Vec(corpus_file=saved(tmp_path, "a.csv", REVIEWS), separators=separators)


@pytest.mark.parametrize(("name", "separators"), [("a.txt", None), ("a.csv", ",")])
def test_a_table_that_is_read_as_lines_gets_a_warning(tmp_path, name, separators):
    with pytest.warns(UserWarning, match="looks like a table.*'review'"):
        read(path := saved(tmp_path, name, REVIEWS), separators=separators)
    assert read(path, "review") == WORDS


def test_rows_of_items_and_labelled_lines_are_still_lines(tmp_path):
    path = saved(tmp_path, "a.csv", "milk,rye bread\ntea,rye bread\n" * 3)
    assert read(path, separators=",")[:2] == [["milk", "rye bread"], ["tea", "rye bread"]]
    path = saved(tmp_path, "a.tsv", "__label__a\tgood one\n__label__b\tbad one\n")
    assert len(fasttext.train_supervised(path, dim=2, verbose=0).labels) == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,one, two\n", "line 4: 3 cells, but the first row has 2"),
        ("2\n", "line 4: 1 cells"),
        ('2,"open\n3,more\n', "line 4: unexpected end of data"),
    ],
)
def test_a_damaged_row_is_refused_by_its_line(tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        read(saved(tmp_path, "a.csv", 'id,text\n1,"a\nb"\n' + rows))


def test_stray_quotes_between_tabs_neither_swallow_rows_nor_hold_the_file(tmp_path):
    path = saved(tmp_path, "a.tsv", 'id\ttext\n1\t"Never\n\n2\tfine\n3\tit was 12"\n')
    assert read(path) == [['"Never'], ["fine"], ["it", "was", '12"']]
    lines = iter(['1\t"so', *["2\tmore"] * 1000])
    assert next(split_rows(lines, "\t", "a.tsv")).cells == ["1", '"so']
    assert len(list(lines)) > 800


def test_what_spark_writes(tmp_path):
    path = saved(tmp_path, "a.csv", 'id,text\n1,"a \\"bad\\", one"\n2,"ends \\""\n3,"c, d"\n')
    assert read(path) == [["a", '"bad",', "one"], ["ends", '"'], ["c,", "d"]]
    lines = '{"id": 1, "text": "a"}\n{"id": 2}\n{"id": 3, "text": null}\n'
    assert read(saved(tmp_path, "a.jsonl", lines)) == [["a"], [], []]


def test_a_folder_gives_all_its_data_and_its_partitions_as_columns(tmp_path):
    for name in "y=7/a.csv", "y=a%20b/_b.csv", "_temporary/c.csv":
        (tmp_path / name).parent.mkdir()
        saved(tmp_path, name, "text\nword\n")
    saved(tmp_path, "_SUCCESS", "")
    assert [each.tags for each in TaggedJsonLines(tmp_path, tag_field="y")] == [[7], ["a b"]]
    model = fasttext.train_supervised(tmp_path, labelField="y", dim=2, verbose=0)
    assert model.labels == ["__label__7", "__label__a b"]


def test_a_cell_called_text_is_not_taken_for_the_titles(tmp_path):
    with pytest.raises(ValueError, match="no column 'text'"):
        read(saved(tmp_path, "a.csv", "1,picture\n2,text\n3,sound\n"))


def test_rows_of_items_follow_the_quotes(tmp_path):
    path = saved(tmp_path, "a.csv", 'milk,"Lion King, The"\r\nbread, milk\r\n')
    assert read(path, separators=",") == [["milk", "Lion King, The"], ["bread", "milk"]]


@pytest.mark.parametrize(
    "labels", ["__label__a, __label__b", "__label__a;__label__b", "__label__a\xa0b"]
)
def test_commas_between_labels_are_refused(labels):
    with pytest.raises(ValueError, match="does not end a label"):
        fasttext.train_supervised([f"{labels} x", "__label__a y", "__label__b z"], verbose=0)
