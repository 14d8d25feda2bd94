import gzip
import io
import os
import pickle
import struct
import subprocess
import sys
from collections import Counter
from unittest import mock

import numpy as np
import pytest
from corpora import topics, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastembed._base.spool import Spool
from fastembed.corpus import encoded
from fastembed.counts import Cooccurrences, tiling, windows
from fastembed.formats import native

SMALL = {"memory_limit": 2**20}


def zipf(sentences=8000, length=25):
    return np.random.default_rng(0).zipf(1.2, (sentences, length)) % 3000


def as_dict(counts):
    keys, cells = counts.index_to_key, counts.to_sparse().todok()
    return {(keys[row], keys[column]): value for (row, column), value in cells.items()}


def brute_force(sentences, window, min_count, symmetric, distance_weighting):
    seen, found = Counter(word for words in sentences for word in words), Counter()
    for words in ([w for w in words if seen[w] >= min_count] for words in sentences):
        for i, first in enumerate(words):
            for distance, second in enumerate(words[i + 1 : i + 1 + window], 1):
                for pair in [(first, second), (second, first)][: 1 + symmetric]:
                    found[pair] += 1 / distance if distance_weighting else 1
    return dict(found)


@given(
    st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=30), max_size=8),
    st.sampled_from([1, 2, 5, 10**9]),
    st.integers(1, 4),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1, 3, 7, 1000]),
)
def test_counts_equal_brute_force(sentences, window, min_count, symmetric, weighted, piece):
    """Tiny chunks, segments and groups put every kind of cut inside sentences."""
    expected = brute_force(sentences, window, min_count, symmetric, weighted)
    options = {"symmetric": symmetric, "distance_weighting": weighted}
    with (
        mock.patch.object(encoded, "BATCH_WORDS", piece),
        mock.patch.object(windows, "_LONGEST_SEGMENT", piece),
        mock.patch.multiple(tiling, _GROUP_WORDS=2, _LEAST_TILE=1),
    ):
        if not expected:
            with pytest.raises(ValueError, match="empty"):
                Cooccurrences(sentences, None, window, min_count, **options)
            return
        counts = Cooccurrences(sentences, None, window, min_count, **options)
    assert as_dict(counts) == pytest.approx(expected, rel=1e-7)
    assert counts.nnz == len(expected)


def test_a_symmetric_matrix_keeps_one_half_in_runs_of_a_column():
    counts = Cooccurrences(zipf())
    cells = counts._tiles.cells
    assert len(cells) == sparse.tril(counts.to_sparse()).nnz < 0.51 * counts.nnz
    assert np.count_nonzero(np.diff(cells[:, 1])) < len(cells) / 3


@pytest.mark.parametrize("mirrored", [1, 10**9, -1])
def test_a_saved_half_that_is_no_half_is_refused(mirrored):
    contents = Cooccurrences(topics())._to_contents()
    contents.settings["mirrored"] = mirrored
    native.save(stream := io.BytesIO(), contents)
    with pytest.raises(ValueError, match="damaged"):
        Cooccurrences.load(io.BytesIO(stream.getvalue()))


def test_budget_workers_and_kind_of_corpus_change_nothing(tmp_path):
    class Stream:
        def __iter__(self):
            return iter(zipf().tolist())

    expected = Cooccurrences(zipf(), workers=1)
    (folder := tmp_path / "spill").mkdir()
    for sentences in (zipf(), Stream()):
        spilled = Cooccurrences(sentences, workers=3, temp_dir=folder, **SMALL)
        assert isinstance(spilled._tiles.cells, Spool)
        assert (spilled.to_sparse() != expected.to_sparse()).nnz == 0
    if sys.platform == "win32":  # where a temporary file has a name for as long as it is open
        del spilled
    assert os.listdir(folder) == []
    path = write(tmp_path / "corpus.txt", zipf().astype(str))
    assert (Cooccurrences(corpus_file=path).to_sparse() != expected.to_sparse()).nnz == 0


@pytest.mark.parametrize("mmap", [None, "r"])
@pytest.mark.parametrize("options", [{}, SMALL])
def test_saved_counts_come_back(tmp_path, options, mmap):
    counts = Cooccurrences(zipf(), **options)
    counts.save(tmp_path / "counts")
    for copy in (Cooccurrences.load(tmp_path / "counts", mmap), pickle.loads(pickle.dumps(counts))):
        assert copy.index_to_key == counts.index_to_key
        assert_array_equal(copy.word_counts, counts.word_counts)
        assert (copy.to_sparse() != counts.to_sparse()).nnz == 0


@pytest.mark.parametrize(("column", "value"), [(0, 40), (1, -1), (2, -1), (2, 0)])
def test_a_saved_cell_that_would_crash_a_kernel_is_refused(column, value):
    contents = Cooccurrences(topics())._to_contents()
    contents.arrays["cells"][5, column] = value
    native.save(stream := io.BytesIO(), contents)
    with pytest.raises(ValueError, match="damaged: it has a cell"):
        Cooccurrences.load(io.BytesIO(stream.getvalue()))


@pytest.mark.parametrize("kind", [sparse.coo_matrix, sparse.csc_array, sparse.lil_array, np.array])
def test_any_matrix_is_taken(kind):
    dense = np.random.default_rng(0).poisson(0.3, (300, 300))
    counts = Cooccurrences.from_matrix(kind(dense), **SMALL)
    assert_array_equal(counts.to_sparse().toarray(), dense)
    assert_array_equal(counts.word_counts, dense.sum(axis=1))


def test_repeated_cells_add_up_and_stored_zeros_go():
    matrix = sparse.coo_array(([1, 2, 0], ([0, 0, 1], [1, 1, 0])), (2, 2))
    assert as_dict(Cooccurrences.from_matrix(matrix, "ab")) == {("a", "b"): 3}


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, -2], [0, 1]], "count -2.0 in row 0, column 1.*not negative"),
        ([[1, 0], [np.nan, 1]], "count nan in row 1, column 0"),
        ([[1e300]], "range of float32"),
        ([[1, 2, 3]], "must be square"),
        ([[0, 0], [0, 0]], "empty"),
        (np.zeros((0, 0)), "empty"),
    ],
)
def test_bad_counts_are_named(matrix, message):
    with pytest.raises(ValueError, match=message):
        Cooccurrences.from_matrix(sparse.csr_array(np.array(matrix)))


def test_bad_options_are_named(tmp_path):
    with pytest.raises(ValueError, match="memory_limit is in bytes"):
        Cooccurrences(topics(), memory_limit=256)
    with pytest.raises(OSError, match="temp_dir"):
        Cooccurrences(topics(), temp_dir=tmp_path / "absent")
    with pytest.raises(ValueError, match="2 different names"):
        Cooccurrences.from_matrix(np.eye(2), ["a", "a"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_named_and_leaves_nothing(tmp_path):
    code = """if True:
        import resource, sys, numpy, fastembed
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        words = numpy.random.default_rng(0).integers(3000, size=(8000, 25))
        fastembed.GloVe(words, memory_limit=2**20, temp_dir=sys.argv[1])
    """
    run = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert f"temporary file in {tmp_path}: File too large; free some space" in run.stderr
    assert os.listdir(tmp_path) == []


def test_stanfords_files(tmp_path):
    records = b"".join(struct.pack("<iid", *each) for each in [(2, 1, 0.5), (1, 3, 2), (2, 1, 1)])
    counts, vocab = tmp_path / "counts.bin.gz", tmp_path / "vocab.txt"
    counts.write_bytes(gzip.compress(records))
    vocab.write_bytes("\ufeffword\tcount\r\né 9\r\n\r\nb\t7\r\n<unk>,5".encode())
    loaded = Cooccurrences.load_stanford(counts, vocab)
    assert as_dict(loaded) == {("b", "é"): 1.5, ("é", "<unk>"): 2}
    assert_allclose(loaded.word_counts, [9, 7, 5])
    with pytest.raises(EOFError, match="truncated"):
        Cooccurrences.load_stanford(io.BytesIO(records[:-1]), vocab)
    for text, message in (("a 9\nb 7\n", r"record 2.*\[1, 3\]"), ("a 9\na 7\nc 5\n", "line 2")):
        vocab.write_text(text)
        with pytest.raises(ValueError, match=message):
            Cooccurrences.load_stanford(counts, vocab)
