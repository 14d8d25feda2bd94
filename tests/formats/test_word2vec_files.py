import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from fastembed import KeyedVectors
from fastembed.formats import _rows, word2vec

load = KeyedVectors.load_word2vec_format
CLEAN = b"2 2\na 1 -2.5\nb 3e-1 4\n"


def written(wv, **options):
    wv.save_word2vec_format(stream := io.BytesIO(), **options)
    return stream.getvalue()


def binary_row(key, *values):
    return key + b" " + np.array(values, "<f4").tobytes()


@given(st.data(), st.sampled_from([16, 32, 64]))
def test_text_keeps_every_value_exactly(data, bits):
    values = st.floats(allow_nan=False, allow_infinity=False, width=bits)
    values |= st.floats(-2, 2, width=bits)
    wv = KeyedVectors(20, dtype=f"float{bits}")
    wv.add_vectors("ab", data.draw(arrays(wv.vectors.dtype, (2, 20), elements=values)))
    assert_array_equal(load(io.BytesIO(written(wv)), datatype=wv.vectors.dtype).vectors, wv.vectors)


@given(st.from_regex(r"[-+]?[0-9]{0,22}\.?[0-9]{0,22}([eE][-+]?[0-9]{0,3})?", fullmatch=True))
def test_numbers_parse_as_in_python(text):
    try:
        expected = [[float(text)]]
    except ValueError:
        expected = []
    assert _rows.parse_text(f"key {text}\n".encode(), 1, 1)[1].tolist() == expected


@given(
    st.lists(st.text("a1. \t\n\r\xa0\u2028\ufeffé\udcff", max_size=5), unique=True, min_size=1),
    st.sampled_from(["text", "binary", "glove"]),
    st.integers(1, 3),
)
@example(["\t1"], "text", 1)
@example(["a\t1", "b"], "glove", 1)
def test_any_key_that_a_format_can_hold_reads_back(keys, layout, width):
    wv, binary = KeyedVectors(width), layout == "binary"
    wv.add_vectors(keys, np.full((len(keys), width), 0.1))
    try:
        data = written(wv, binary=binary, write_header=layout != "glove")
    except ValueError:
        assert any("\n" in key or (binary and " " in key) for key in keys)
    else:
        how = {"unicode_errors": "surrogateescape", "no_header": layout == "glove"}
        assert load(io.BytesIO(data), binary=binary, **how).index_to_key == keys


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize(
    "keys",
    [
        ["", "a"],
        ["a", " ", "\t", "  "],
        ["Apollo 11", "a"],
        ["a", "b", "Web 2.0"],
        ["the", " the", "the ", " cat", "end\r"],
    ],
)
def test_odd_keys_as_other_tools_write_them(keys, has_header):
    text = f"{len(keys)} 2\n" * has_header + "".join(f"{key} 0.5 0.25\n" for key in keys)
    loaded = load(io.BytesIO(text.encode()), no_header=not has_header)
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (keys, [[0.5, 0.25]] * len(keys))
    assert word2vec.guess_layout(text.encode()) == ("text" if has_header else "glove")


@pytest.mark.parametrize("binary", [True, False])
def test_a_key_cut_within_a_character_keeps_its_bytes(binary):
    def read(*keys, errors=word2vec.USUAL_ERRORS):
        rows = (binary_row(key, 0.5) if binary else key + b" 0.5\n" for key in keys)
        data = b"%d 1\n" % len(keys) + b"".join(rows)
        loaded = load(io.BytesIO(data), binary=binary, unicode_errors=errors)
        assert written(loaded, binary=binary) == data

    read("日本".encode()[:-1], b"a")
    read(b"a" * 97 + "日".encode()[:1])
    read(b"\xff\xfe", "é".encode(), errors="surrogateescape")
    for foreign in (b"\xff\xfe", "café".encode("latin-1"), "é".encode() + b"\xe9t"):
        with pytest.raises(UnicodeDecodeError, match=r"row 3.*surrogateescape"):
            read("é".encode(), "è".encode(), foreign)
    with pytest.raises(UnicodeDecodeError, match="row 1"):
        read("日本".encode()[:-1], errors="strict")
    with pytest.raises(UnicodeDecodeError, match=r"row 2.*encoding"):
        read(b"a", "café".encode("latin-1"))


def test_zipped_vectors(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "glove.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("2d.txt", CLEAN)
        archive.writestr("README", "about")
    assert load(path).index_to_key == load(io.BytesIO(path.read_bytes())).index_to_key == ["a", "b"]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("in/1d.bin", b"1 1\n" + binary_row(b"c", 1))
    assert load(path / "in" / "1d.bin", binary=True).index_to_key == ["c"]
    for unclear in (path, path / "3d.txt"):
        with pytest.raises(ValueError, match=r"2d\.txt, in/1d\.bin.*glove\.zip/2d\.txt"):
            load(unclear)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(ValueError, match="damaged zip"):
        load(path)


@pytest.mark.parametrize("layout", ["text", "binary", "glove"])
def test_rows_may_straddle_blocks(wv, monkeypatch, layout):
    monkeypatch.setattr(word2vec, "BLOCK_BYTES", 101)
    data = written(wv, binary=layout == "binary", write_header=layout != "glove")
    assert word2vec.guess_layout(data) == layout
    for limit in (None, 7):
        loaded = load(io.BytesIO(data), None, layout == "binary", "utf8", "strict", limit,
                      no_header=layout == "glove")  # fmt: skip
        assert loaded.index_to_key == wv.index_to_key[:limit]
        assert_array_equal(loaded.vectors, wv.vectors[:limit])


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b" \n\n"),
        CLEAN.replace(b" ", b"\t"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b"\n  "),
        b"\n" + CLEAN.replace(b" ", b"  ").rstrip(),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(content))
    loaded = load(tmp_path / "v.txt.gz")
    assert loaded.index_to_key == ["a", "b"]
    assert_array_equal(loaded.vectors, np.float32([[1, -2.5], [0.3, 4]]))


def test_habits_of_the_original_tools():
    c_tool = b"2 1\n" + binary_row(b"a", 1) + b"\n" + binary_row(b"\xc2\xa0", 2) + b"\n"
    assert load(io.BytesIO(c_tool), binary=True).index_to_key == ["a", "\xa0"]
    assert load(io.BytesIO(b"1 1\na 1\n<unk> 2\n")).index_to_key == ["a", "<unk>"]
    glove = load(io.BytesIO(b"1990 1 2\n. . . 3 4\n"), no_header=True)
    assert glove.index_to_key == ["1990", ". . ."]
    with pytest.warns(UserWarning, match="repeats keys, such as 'a'"):
        assert load(io.BytesIO(b"3 1\na 1\nb 2\na 3\n")).vectors.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        (b"", {}, EOFError, "empty"),
        (b"9000000000000 2\na 1 2\n", {}, EOFError, "promises 9,000,000,000,000 rows but has 1"),
        (b"1 2000000000\na 1 2\n", {}, ValueError, "limit"),
        (b"1 2\na 1 2\nb 3 4\n", {}, ValueError, "more than the 1 rows"),
        (CLEAN[:-3], {}, EOFError, "line 3.*truncated"),
        (b"2 2\na 1\nb 1 2\n", {}, ValueError, "line 2: 1 values where 2"),
        (b"2 2\na 1 2 3\nb 4 5 6\n", {}, ValueError, "row 1: 'a 1' could be a key"),
        (b"2 1\na 0.5\nb 0.1 0.2 0.3\n", {}, ValueError, "row 2.*more than the 1 values"),
        (b"a 0.1 0.2\nb 0.3\n", {"no_header": True}, ValueError, "row 1.*could be a key"),
        (b"a 1 0.5\na 2 0.5\n", {"no_header": True}, ValueError, "add the header"),
        (b" 0.5\n 0.6\n 0.7\n", {"no_header": True}, ValueError, "most rows"),
        (b'1 2\n"a" "1" "2"\n', {}, ValueError, "quotes"),
        (pickle.dumps(1), {"binary": True}, ValueError, "gensim's save.*KeyedVectors.load"),
        (pickle.dumps(1), {"no_header": True}, ValueError, "gensim's save"),
        (gzip.compress(CLEAN, mtime=0), {}, ValueError, "compressed"),
        (b"1 2\na nan 2\n", {}, ValueError, "line 2: 'nan' is not a finite"),
        (b"1 2\na 1e99 2\n", {}, ValueError, "'a' is not finite"),
        (b"1 2\na 0,5 1,5\n", {}, ValueError, "commas"),
        (CLEAN.replace(b" ", b","), {}, ValueError, "commas"),
        (b"2 2\ra 1 2\nb 3 4\n", {}, ValueError, "lone CR"),
        (CLEAN[4:], {}, ValueError, "no_header=True"),
        (CLEAN, {"no_header": True}, ValueError, "this is a header"),
        (b"word x y\na 1 2\n", {"no_header": True}, ValueError, "line 1.*titles"),
        (CLEAN, {"binary": True}, ValueError, "binary=False"),
        (b"1 1\n" + binary_row(b"a", 1), {}, ValueError, "binary=True"),
        (b"1 1\n" + binary_row(b"a", 1, 2), {"binary": True}, ValueError, "more than"),
        (b"1 1\n" + binary_row(b"\xe9t", 1), {"binary": True}, UnicodeDecodeError, "row 1"),
        (b"1 1\n" + binary_row(b"a", np.nan), {"binary": True}, ValueError, "not finite"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, content, options, error, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(error, match=message) as caught:
        load(tmp_path / "bad", **options)
    assert str(tmp_path / "bad") in str(caught.value)


def test_half_a_binary_file(wv, tmp_path):
    data = written(wv, binary=True)
    (tmp_path / "half.bin").write_bytes(data[: len(data) // 2])
    with pytest.raises(EOFError, match=r"half\.bin"):
        load(tmp_path / "half.bin", binary=True)


def test_order_counts_prefix_and_append(tmp_path):
    wv = KeyedVectors(1)
    wv.add_vectors("abc", [[0.5], [2], [3]], {"count": [1, 7, 1]})
    path, counts = tmp_path / "v.txt", tmp_path / "counts.txt"
    wv.save_word2vec_format(path, counts, total_vec=6)
    assert path.read_text() == "6 1\nb 2.0\na 0.5\nc 3.0\n"
    wv.save_word2vec_format(path, counts, write_header=False, prefix="_", append=True)
    loaded = load(path, counts)
    assert (len(loaded), loaded.get_vecattr("_b", "count")) == (6, 7)


def test_a_refused_write_keeps_the_old_file(wv, tmp_path):
    (tmp_path / "v.txt").write_bytes(CLEAN)
    wv.vectors[150, 3] = np.inf
    with pytest.raises(ValueError, match="'w150' is not finite"):
        wv.save_word2vec_format(tmp_path / "v.txt")
    assert (tmp_path / "v.txt").read_bytes() == CLEAN
