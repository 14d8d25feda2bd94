import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastembed.formats.links import as_links, read_word_sets

words = st.text("abéЖ<$'", min_size=1, max_size=4)


@given(
    st.lists(st.tuples(words, words, st.sampled_from([1.0, 2.5])), min_size=1, max_size=5),
    st.sampled_from(["\t", ",", ", ", ";", " ", "   "]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
    st.sampled_from([(), ("source", "target"), ("id1", "id2", "weight"), ("en", "es"), ("Pairs",)]),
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
    assert read_word_sets(io.StringIO("word\r\na, b\r\n\r\nc\r\n")) == [["a", "b"], ["c"]]
    with pytest.raises(ValueError, match="no words"):
        read_word_sets(io.StringIO("\n"))
