import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastembed import Doc2Vec, FastText
from fastembed._base import arrays
from fastembed.models.doc2vec import TaggedDocument

TEXTS = [[f"word{n}" for n in row] for row in np.random.default_rng(0).zipf(1.3, (30, 20))]


@pytest.fixture(autouse=True)
def _small_slices(monkeypatch):
    monkeypatch.setattr(arrays, "_SLICE_VALUES", 64)


@pytest.mark.parametrize("threads", [1, 3])
def test_random_rows_are_one_stream_on_any_number_of_threads(threads):
    expected = (np.random.default_rng([5, 1]).random((51, 7), np.float32) * 2 - 1) / 7
    assert_array_equal(arrays.random_rows(51, 7, [5, 1], threads), expected)


def test_subword_vectors_made_on_threads_are_those_made_from_the_keys():
    one, many = (FastText(TEXTS, vector_size=7, min_count=1, workers=n).wv for n in (1, 3))
    assert "vectors" in vars(many)
    one.adjust_vectors()
    assert_array_equal(many.vectors, one.vectors)


def test_numbered_lines_get_the_rows_that_the_same_tags_do_in_a_list(tmp_path):
    (path := tmp_path / "lines.txt").write_text("\n".join(map(" ".join, TEXTS)))
    options = {"vector_size": 7, "min_count": 1, "epochs": 1}
    numbered = Doc2Vec(corpus_file=path, **options).dv
    listed = Doc2Vec([TaggedDocument(x, [n]) for n, x in enumerate(TEXTS)], **options)
    assert (numbered.index_to_key, numbered.key_to_index) == (list(range(30)), {})
    assert_array_equal(numbered.vectors, listed.dv.vectors)
    listed.train([TaggedDocument(TEXTS[0], [2])], total_examples=1, epochs=1)
    assert np.flatnonzero((numbered.vectors != listed.dv.vectors).any(axis=1)).tolist() == [2]


@pytest.mark.parametrize("rows", [3, 2**12])
def test_zeros_are_aligned_and_writable_whether_or_not_they_are_mapped(rows, monkeypatch):
    monkeypatch.setattr(arrays, "_SLICE_VALUES", 2**16)
    zeros = arrays.aligned_zeros((rows, 100), threads=2)
    assert (zeros.flags.carray, zeros.ctypes.data % 64, zeros.any()) == (True, 0, False)
    assert zeros.base.flags.owndata == (rows == 3)


def test_too_many_zeros_are_a_memory_error():
    with pytest.raises(MemoryError, match="GB"):
        arrays.aligned_zeros((2**30, 2**30))
