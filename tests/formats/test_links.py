import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastembed.formats.links import as_links, read_links, read_word_sets, read_words
from fastembed.formats.tables import read_counts

words = st.text("abéЖ<$'", min_size=1, max_size=4)


@given(
    st.lists(st.tuples(words, words, st.sampled_from([1.0, 2.5])), min_size=1, max_size=5),
    st.sampled_from(["\t", ",", ", ", ";", " ", "   "]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
    st.sampled_from([(), ("# source", "target"), ("# Pairs",)]),
    st.sampled_from(["{}", '"{}"']),
    st.sampled_from(["", "\ufeff"]),
)
def test_tables_read_however_they_were_saved(links, separator, end, title, quoting, start):
    rows = [title, *(link[:2] if link[2] == 1 else link for link in links)]
    text = start + end.join(separator.join(map(quoting.format, row)) for row in rows)
    assert as_links(io.BytesIO(text.encode()), "a b") == links


def test_words_may_hold_spaces_commas_and_quotes(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(b'new york\tcity\n1,5\t"\n#tag\tx\n'))
    found = [link[:2] for link in as_links(tmp_path / "t.gz", "a b")]
    assert found == [("new york", "city"), ("1,5", '"'), ("#tag", "x")]


@pytest.mark.parametrize("row", ["new york city", "one", "a b -1", "a b nan", "a b 1 2"])
def test_a_row_that_does_not_fit_is_named(row):
    with pytest.raises(ValueError, match="line 2"):
        as_links(io.StringIO(f"x y\n{row}\nx z\n"), "a b")


def test_lists_and_counts_are_links_too():
    assert as_links({("a", "b"): 2}, "a b") == as_links([["a", "b", 2]], "a b") == [("a", "b", 2)]
    assert as_links({"a": "b"}, "a b") == [("a", "b", 1)]
    with pytest.raises(ValueError, match="'ab'"):
        as_links(["ab"], "a b")


def test_word_lists():
    assert read_word_sets(io.StringIO("a, b\r\n\r\nc\r\n")) == [["a", "b"], ["c"]]
    assert read_words(io.StringIO("child\nadult")) == ["child", "adult"]
    assert read_word_sets(io.StringIO("left\tright\nup\tdown"))[0] == ["left", "right"]
    with pytest.raises(ValueError, match="it is empty"):
        read_word_sets(io.StringIO("\n"))


@pytest.mark.parametrize("first", ["left\tright", "head\ttail", "child\tadult", "node1\tnode2"])
def test_a_first_row_of_words_is_data(first):
    assert as_links(io.StringIO(f"{first}\nnode2\tx\n"), "a b")[0][:2] == tuple(first.split())


@pytest.mark.parametrize(
    "text",
    [
        "source,target\na,b\n",
        "en\tes\na\tb\n",
        "cat\na\tb\nc\td\n",
        "new york city\na b\nc d\n",
        "a\tb\tnan\nc\td\t1\n",
        "a\tb\t-1\nc\td\t1\n",
    ],
)
def test_a_first_row_that_may_be_data_is_never_dropped(text):
    with pytest.raises(ValueError, match=r"line 1.*put '# ' before it"):
        as_links(io.StringIO(text), "a b")


@pytest.mark.parametrize(
    "text",
    [
        "Pairs\n\nid1,id2,weight\ncat,animal,2.5\n",
        "sep=;\nweight;Parent;Child;\n2,5;animal;cat;\n;;\n",
        "cat animal 2,5\n",
        "note,Source,Target,Weight\nseen,cat,animal,2.5\n",
    ],
)
def test_a_name_above_the_weights_marks_a_title(text):
    assert as_links(io.StringIO(text), "a b") == [("cat", "animal", 2.5)]


def test_a_stray_quote_does_not_swallow_rows():
    with pytest.raises(ValueError, match="line 2"):
        as_links(io.StringIO('a,b\n",x\n",y\n'), "a b")
    assert as_links(io.StringIO('"\t"\n'), "a b") == [('"', '"', 1)]


def test_an_undecodable_byte_is_named_by_line():
    with pytest.raises(UnicodeDecodeError, match=r"line 2.*UTF-8"):
        as_links(io.BytesIO(b"a b\rcaf\xe9 c\r"), "a b")


def test_counts_keep_odd_words_and_take_a_spreadsheets_form():
    odd = read_counts(io.StringIO('# 5\n" 4\n, 3\n 2\nApollo 11 1\n'), "utf-8", "strict")
    assert odd == {"#": 5, '"': 4, ",": 3, "": 2, "Apollo 11": 1}
    for text in ('word,count\r\n"a",2\r\nb,1\r\n', "a, 2\nb, 1\n", "a 2\rb 1\r"):
        assert read_counts(io.StringIO(text), "utf-8", "strict") == {"a": 2, "b": 1}
    with pytest.raises(ValueError, match="line 1"):
        read_counts(io.StringIO("a\nb 1\n"), "utf-8", "strict")


def test_names_above_numbered_nodes_are_a_title():
    assert as_links(io.StringIO("source,target\n1,2\n"), "a b") == [("1", "2", 1)]


@pytest.mark.parametrize("text", ["a,b,count\nx,y,2\nx,z,\n", "a,b,true,fold\n\nx,y,0,val\n"])
def test_a_missing_weight_or_an_unknown_column_is_refused(text):
    with pytest.raises(ValueError, match="line 3"):
        as_links(io.StringIO(text), "a b")


@pytest.mark.parametrize("text", ["cat\xa0gato\ndog perro\n", "cat\0\tgato\0\ndog\tperro\n"])
def test_no_break_spaces_and_padding_are_no_part_of_a_word(tmp_path, text):
    (tmp_path / "words").write_text(text, "utf-8")
    assert read_links(tmp_path / "words", "a b") == [("cat", "gato", 1), ("dog", "perro", 1)]


def test_a_column_of_notes_is_named(tmp_path):
    (tmp_path / "words").write_text("cat\tgato\tsure\ndog\tperro\twrong\n")
    with pytest.raises(ValueError, match="remove the third column"):
        read_links(tmp_path / "words", "a b")
