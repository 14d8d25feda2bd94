import bz2
import gzip
import io
import lzma
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastembed import Word2Vec, _files
from fastembed.models import EncodedCorpus
from fastembed.models.word2vec import LineSentence, PathLineSentences, Text8Corpus
from fastembed.text.corpus import BATCH_WORDS, batch_bounds, encode_files, encode_sentences

TEXT = st.text(st.sampled_from("ab \n\r\t\xa0é\u2028😀x,"), max_size=80) | st.text(max_size=40)


def decoded(corpus):
    words = [corpus.keys[id] for id in corpus.ids.tolist()]
    return [words[start:end] for start, end in pairwise(corpus.offsets.tolist())]


@given(TEXT, st.integers(1, 9), st.none() | st.integers(1, 4), st.none() | st.integers(0, 4))
def test_both_routes_split_as_python_does(monkeypatch, text, block, longest, limit):
    monkeypatch.setattr(_files, "BLOCK_BYTES", block)
    text = "start\n" + text.replace("\0", "")
    lines = [line.split() for line in re.split("\r\n|\r|\n", text)[:limit]]
    step = longest or 1000
    expected = [line[at : at + step] for line in lines for at in range(0, len(line), step)]
    reader = LineSentence(io.BytesIO(text.encode()), longest, limit)
    assert list(reader) == expected
    corpus = encode_files(reader, 3)
    assert decoded(corpus) == expected
    counts = Counter(word for line in expected for word in line)
    assert list(zip(corpus.keys, corpus.counts.tolist(), strict=True)) == list(counts.items())


def test_parallel_scan_gives_the_one_thread_counts_and_order(tmp_path):
    ids = np.random.default_rng(0).zipf(1.3, (30_000, 20)).tolist()
    sentences = [[f"word{id}" for id in row] for row in ids]
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(map(" ".join, sentences)))
    assert path.stat().st_size > 3 * _files.BLOCK_BYTES
    expected = encode_sentences(sentences)
    for workers in (1, 4):
        corpus = encode_files(LineSentence(path), workers)
        assert list(corpus.keys) == expected.keys
        for name in ("counts", "ids", "offsets"):
            np.testing.assert_array_equal(getattr(corpus, name), getattr(expected, name))


def test_bom_no_break_space_and_lone_cr(tmp_path):
    path = tmp_path / "odd.txt"
    path.write_bytes("\ufeffa b\xa0c\rd".encode())
    assert list(LineSentence(path)) == [["a", "b", "c"], ["d"]]
    model = Word2Vec(corpus_file=path, min_count=1)
    assert (sorted(model.wv.index_to_key), model.corpus_count) == (["a", "b", "c", "d"], 2)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files(tmp_path, suffix, module):
    path = tmp_path / f"corpus{suffix}"
    path.write_bytes(module.compress(b"a b\r\n\r\nc"))
    assert decoded(encode_files(LineSentence(path), 2)) == [["a", "b"], ["c"]]
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(EOFError, match=path.name):
        list(LineSentence(path))


def test_empty_lines_can_keep_their_places():
    reader = LineSentence(io.StringIO("\na b\n\n\nc"), keep_empty=True)
    assert list(reader) == decoded(encode_files(reader, 1)) == [[], ["a", "b"], [], [], ["c"]]


def test_text_options():
    reader = LineSentence(io.BytesIO(b"New York;caf\xe9"), separators=";", encoding="latin-1")
    assert list(reader) == [["New York", "café"]]
    reader = LineSentence(io.BytesIO(b"A\xff b"), unicode_errors="ignore", lowercase=True)
    assert list(reader) == [["a", "b"]]


def test_folder_and_text8(tmp_path):
    (tmp_path / "2.txt").write_text("d e\n")
    (tmp_path / "1.txt").write_text("a\nb c")
    for reader, expected in [
        (PathLineSentences(tmp_path), [["a"], ["b", "c"], ["d", "e"]]),
        (PathLineSentences(tmp_path, limit=1), [["a"], ["d", "e"]]),
        (Text8Corpus(tmp_path / "1.txt", 2), [["a", "b"], ["c"]]),
    ]:
        assert list(reader) == decoded(encode_files(reader, 2)) == expected


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        (None, FileNotFoundError, "bad.txt"),
        (b"", RuntimeError, "bad.txt is empty"),
        (b"\n \n", RuntimeError, "bad.txt is empty"),
        (b"a\n\0\1\2", ValueError, "bad.txt, line 2.*binary"),
        (b"a\nb\nc\xff", UnicodeDecodeError, "bad.txt, line 3.*unicode_errors"),
        (b"x" * 3_000_000, ValueError, "bad.txt has a word of over"),
        (b"a b a", RuntimeError, "most is 2.*lower min_count"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files_are_named(tmp_path, content, error, message):
    path = tmp_path / "bad.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(error, match=message):
        Word2Vec(corpus_file=path)


@given(st.lists(st.integers(0, 5 * BATCH_WORDS), max_size=12))
def test_chunks_cover_the_corpus_in_workable_sizes(lengths):
    bounds = list(batch_bounds(np.cumsum([0, *lengths])))
    edges = [0, *(stop for _, stop in bounds)]
    assert list(pairwise(edges)) == bounds
    assert edges[-1] == sum(lengths)
    assert all(0 < stop - start <= 2 * BATCH_WORDS for start, stop in bounds)


@given(st.lists(st.text("a\0é日", max_size=13) | st.integers(0, 2), min_size=1, max_size=60))
def test_a_long_pass_keeps_similar_keys_apart(keys):
    stems = ["x" * 8 + "abc", "y" + "x" * 7 + "abc", "", "\0", "a", "\0a", "a\0"]
    sentences = [["the"] * 2**18, keys + stems, (keys + stems)[::-1]]
    assert list(EncodedCorpus(sentences)) == sentences
