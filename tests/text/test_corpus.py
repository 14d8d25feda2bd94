import bz2
import gzip
import io
import lzma
from collections import Counter
from itertools import chain, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastembed import Doc2Vec, Word2Vec
from fastembed._base.spool import Spool
from fastembed.corpus import packed
from fastembed.corpus.base import Holding
from fastembed.corpus.encoded import BATCH_WORDS, batch_bounds
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files import streams
from fastembed.models import EncodedCorpus
from fastembed.models.word2vec import LineSentence, PathLineSentences, Text8Corpus
from fastembed.tasks.sentences import Lookup
from fastembed.text._encode import Tokenizer, WordTable

TEXT = st.text(st.sampled_from("ab \n\r\t\xa0é\u2028😀x,"), max_size=80) | st.text(max_size=40)


def encode(source, workers=1):
    return open_corpus(source, Reading()).encode(Holding(workers, packs=False))


def decoded(corpus):
    words = [corpus.keys[id] for id in corpus.ids.tolist()]
    return [words[start:end] for start, end in pairwise(corpus.offsets.tolist())]


@given(TEXT, st.integers(1, 9), st.none() | st.integers(1, 4), st.none() | st.integers(0, 4))
def test_both_routes_split_as_python_does(monkeypatch, text, block, longest, limit):
    monkeypatch.setattr("fastembed.files.lines.BLOCK_BYTES", block)
    text = "start\n" + text.replace("\0", "")
    lines = [line.split() for line in text.split("\n")[:limit]]
    step = longest or 1000
    expected = [line[at : at + step] for line in lines for at in range(0, len(line), step)]
    reader = LineSentence(io.BytesIO(text.encode()), longest, limit)
    assert list(reader) == expected
    corpus = encode(reader, 3)
    assert decoded(corpus) == expected
    counts = Counter(word for line in expected for word in line)
    assert list(zip(corpus.keys, corpus.counts.tolist(), strict=True)) == list(counts.items())


def test_parallel_scan_gives_the_one_thread_counts_and_order(tmp_path):
    ids = np.random.default_rng(0).zipf(1.3, (30_000, 20)).tolist()
    sentences = [[f"word{id}" for id in row] for row in ids]
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(map(" ".join, sentences)))
    assert path.stat().st_size > 3 * streams.BLOCK_BYTES
    expected = encode(sentences)
    for workers in (1, 4):
        corpus = encode(LineSentence(path), workers)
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
    assert decoded(encode(LineSentence(path), 2)) == [["a", "b"], ["c"]]
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(EOFError, match=path.name):
        list(LineSentence(path))


def test_empty_lines_can_keep_their_places():
    reader = LineSentence(io.StringIO("\na b\n\n\nc"), keep_empty=True)
    assert list(reader) == decoded(encode(reader, 1)) == [[], ["a", "b"], [], [], ["c"]]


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
        assert list(reader) == decoded(encode(reader, 2)) == expected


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
    stems += ["ab", "\u6261", "ab\1\0", "\U00016261", "ab" * 8, "\u6261" * 8]  # the same bytes
    sentences = [stems + keys, (keys + stems)[::-1], ["y" * 2000, np.str_("ab"), "y" * 2000]]
    encoded = EncodedCorpus(sentences)
    assert list(encoded) == sentences
    assert encoded._corpus.keys == list(dict.fromkeys(chain(*sentences)))
    rows = {key: row for row, key in enumerate(dict.fromkeys(keys + stems[::2]))}
    lookup = Lookup.of(rows, np.ones(len(rows)))
    *_, found = lookup.blocks([["the"] * 2**16, *sentences])
    assert found.split() == [[rows.get(key, len(rows)) for key in each] for each in sentences]


@given(st.lists(st.lists(st.sampled_from([0, 7, 2**16 - 1, 2**16, 2**31 - 1]))), st.data())
def test_packed_ids_give_any_slice(monkeypatch, pieces, data):
    monkeypatch.setattr(packed, "_RUN_IDS", 7)
    ids = packed.PackedIds(Spool(1, data.draw(st.sampled_from([40, 2**20])), None))
    for piece in pieces:
        ids.append(np.array(piece, np.int32))
    whole, bound = list(chain(*pieces)), st.none() | st.integers(0, len(ids) + 1)
    words = slice(data.draw(bound), data.draw(bound))
    assert (len(ids), ids[words].tolist()) == (len(whole), whole[words])
    assert ids.nbytes <= 4 * len(whole)


@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec])
def test_packed_ids_take_half_the_memory_and_train_the_same(kind, tmp_path):
    """The long line is cut into batches, and its last words have ids of over two bytes."""
    common = np.random.default_rng(0).zipf(1.5, 300_000) % 1000
    words = list(map(str, [*common[:9000], *range(70_000), *common[9000:], *[69_999] * 50]))
    lines = [words[:10], [], words[10:-60], words[-60:]]
    (path := tmp_path / "corpus.txt").write_text("\n".join(map(" ".join, lines)))
    options = {"vector_size": 4, "epochs": 1, "workers": 1, "negative": 1, "cache_corpus": True}
    plain = EncodedCorpus(LineSentence(path, None, keep_empty=kind is Doc2Vec))
    ours, expected = kind(corpus_file=path, **options), kind(plain, **options)
    assert ours._source.encoded.ids.nbytes < 0.53 * plain._corpus.ids.nbytes
    assert ours.wv.index_to_key == expected.wv.index_to_key
    assert "69999" in ours.wv
    np.testing.assert_array_equal(ours.wv.vectors, expected.wv.vectors)
    assert ours._source.fingerprint() == expected._source.fingerprint()


def test_threads_leave_only_new_words_to_merge():
    tokenizer, words = Tokenizer(" "), WordTable()
    words.absorb(*tokenizer.split(b"a incomprehensible cat")[:2])
    known = words.chosen(np.arange(2, dtype=np.int32))
    table, ids, _ = tokenizer.split(b"dog a cat incomprehensible a", known)
    assert list(table) == ["dog", "cat"]
    words.absorb(table, ids)
    assert (ids.tolist(), words.counts().tolist()) == ([3, 0, 2, 1, 0], [3, 2, 2, 1])


@given(TEXT, st.integers(490, 513))
def test_words_are_whole_across_the_stretches_of_a_scan(text, padding):
    text = "z" * padding + text.replace("\0", "").replace("\r", "") + "\n"
    assert list(LineSentence(io.StringIO(text))) == [
        *filter(None, map(str.split, text.split("\n")))
    ]
