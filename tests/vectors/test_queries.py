import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastembed import KeyedVectors
from fastembed._base import arrays
from fastembed.similarities import UsearchIndexer
from fastembed.vectors import search

QUESTIONS = {
    "distances": ("w1", ["w2", "w3"]),
    "n_similarity": (["w1", "w2"], ["w3"]),
    "closer_than": ("w1", "w2"),
    "rank": ("w1", "w2"),
    "most_similar_to_given": ("w1", ["w5", "w6", "w7"]),
    "relative_cosine_similarity": ("w1", "w2"),
    "doesnt_match": (["w1", "w2", "w3", "w4"],),
    "get_mean_vector": (["w1", "unknown", "w3"], [1, 2, 3]),
    "wmdistance": (["w1", "w2", "w2", "unknown"], ["w3", "w1"]),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_answers_are_gensims(gensim, wv, name):
    ours, theirs = (getattr(each, name)(*QUESTIONS[name]) for each in (wv, wv.to_gensim()))
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_lists_of_one_key_are_exactly_as_similar_as_the_keys(wv):
    keys = wv.index_to_key
    assert [wv.n_similarity(["w0"], [x]) for x in keys] == [wv.similarity("w0", x) for x in keys]
    assert wv.n_similarity(["w0"], ["unknown"]) == 0


def test_a_key_is_at_no_distance_from_itself(wv):
    assert {wv.distance(key, key) for key in wv.index_to_key} == {0}
    assert wv.wmdistance(["w1", "w2"], ["w2", "w1"]) == 0
    assert wv.wmdistance(["w1"], ["unknown"]) == np.inf


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 3))
def test_a_batch_equals_the_loop_across_blocks_and_ties(level, monkeypatch, size, topn, spread):
    monkeypatch.setattr(arrays, "_SLICE_VALUES", 500)
    wv = KeyedVectors(3)
    rows = np.random.default_rng(size).integers(-spread, spread + 1, (size, 3))
    wv.add_vectors(map(str, range(size)), rows)
    keys = wv.index_to_key[:70]
    assert wv.most_similar_batch(keys, topn) == [wv.most_similar(key, topn=topn) for key in keys]


@pytest.mark.parametrize("width", [1, 17, 100, 300])
def test_every_level_finds_the_highest_cosines(level, width):
    matrix, queries = np.random.default_rng(0).normal(size=(2, 101, width)).astype(np.float32)
    matrix[3], matrix[4, 0] = 0, np.nan if width == 17 else 0
    expected = search.unit(queries) @ search.unit(matrix).T
    scores, rows = search.top_rows_of_all(matrix, search.unit(queries), 5)
    assert_allclose(scores, -np.sort(-expected)[:, :5], atol=1e-5)
    assert_allclose(np.take_along_axis(expected, rows, 1), scores, atol=1e-5)


def test_a_large_search_on_threads_finds_the_same(monkeypatch):
    monkeypatch.setattr(arrays, "_SLICE_VALUES", 5000)
    wv, rows = KeyedVectors(5), np.random.default_rng(0).normal(size=(20_000, 5))
    wv.add_vectors(range(len(rows)), rows)
    expected = np.argsort(-search.unit(rows) @ rows[7])[1:11].tolist()
    assert [key for key, _ in wv.most_similar(7)] == expected


def test_sorting_and_choosing_keep_rows_with_their_keys(wv):
    before = copy.deepcopy(wv)
    wv.expandos["count"] = np.arange(200)
    wv.sort_by_descending_frequency()
    chosen = wv.vectors_for_all(["w3", "unknown", "w199"], copy_vecattrs=True)
    assert (wv.index_to_key[0], chosen.expandos["count"].tolist()) == ("w199", [3, 199])
    assert_array_equal(chosen.vectors, before[["w3", "w199"]])


def test_intersecting_takes_and_locks_shared_rows(wv, tmp_path):
    (tmp_path / "other").write_text("2 17\nw5" + " 1" * 17 + "\nnew" + " 2" * 17 + "\n")
    wv.intersect_word2vec_format(tmp_path / "other")
    assert (len(wv), wv["w5"].sum(), np.flatnonzero(wv.vectors_lockf == 0).tolist()) == (
        200,
        17,
        [5],
    )


@pytest.mark.parametrize("mmap", [None, "r"])
def test_the_index_finds_neighbours_after_saving(wv, tmp_path, mmap):
    UsearchIndexer(wv).save(tmp_path / "index")
    index = copy.deepcopy(UsearchIndexer.load(tmp_path / "index", mmap))
    found, exact = wv.most_similar("w1", indexer=index), wv.similar_by_vector(wv["w1"])
    assert dict(found) == pytest.approx(dict(exact), abs=1e-5)


def test_a_damaged_index_is_refused(wv, tmp_path):
    UsearchIndexer(wv).save(path := tmp_path / "index")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match="checksum"):
        UsearchIndexer.load(path)


def test_projector_files_keep_a_line_for_each_key(wv, tmp_path):
    wv.add_vectors(["a\tb\nc", " "], np.ones((2, 17)))
    wv.set_vecattr("w0", "kind", "first")
    wv.save_projector(tmp_path / "board", ["kind"])
    labels = (tmp_path / "board" / "metadata.tsv").read_text().splitlines()
    assert labels[:2] == ["key\tkind", "w0\tfirst"]
    assert [line.count("\t") for line in labels] == [1] * 203
    assert_allclose(np.loadtxt(tmp_path / "board" / "vectors.tsv"), wv.vectors, rtol=1e-7)
