"""One query's scan, and the copy in bytes that spares it most rows."""

import copy
import pickle
import weakref

import numpy as np
import pytest
from corpora import topics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastembed import FastText, GloVe, KeyedVectors, Word2Vec
from fastembed.vectors import coarse, search
from fastembed.vectors._scan import scan


@pytest.fixture(autouse=True)
def copies_of_any_size(monkeypatch):
    monkeypatch.setattr(coarse, "_LEAST_VALUES", 1)
    monkeypatch.setattr(coarse, "_FIRST_WAIT", 2)


def random_vectors():
    wv = KeyedVectors(17)
    wv.add_vectors(map(str, range(300)), np.random.default_rng(0).normal(size=(300, 17)))
    return wv


def has_copy(wv, queries=5):
    for _ in range(queries):
        wv.most_similar(wv.index_to_key[0])
    return bool(wv._coarse._made)


@pytest.mark.parametrize("width", [2, 17, 100, 300])
def test_the_copy_spares_most_rows_and_finds_numpys_best(level, width):
    random = np.random.default_rng(0)
    matrix = (random.normal(size=(3001, width)) * random.lognormal(0, 3, (3001, 1))).astype("f4")
    units = matrix / np.linalg.norm(matrix.astype(float), axis=1, keepdims=True)
    query = units[7].astype(np.float32)
    plain, read = scan(matrix, query, 0, 3001, 5, None)
    found, spared = scan(matrix, query, 0, 3001, 5, coarse.to_bytes(matrix))
    assert (sorted(found), read) == (sorted(plain), 3001)
    assert spared < 300
    assert_allclose([score for score, _ in sorted(found)], np.sort(-units @ query)[:5], atol=1e-6)


def test_the_bound_holds_where_every_value_rounds_against_the_query(level):
    rows = np.full((2, 100), 10.499, np.float32)
    rows[:, 0], rows[0, 1:] = 127, 10.498
    query = search.unit(np.append(0, np.ones(99)).astype(np.float32))
    assert scan(rows, query, 0, 2, 1, coarse.to_bytes(rows))[0][0][1] == 1


@given(st.integers(1, 200), st.integers(1, 40), st.integers(0, 200), st.integers(0, 200))
def test_ties_odd_rows_and_threads_change_nothing(level, monkeypatch, size, topn, start, stop):
    monkeypatch.setattr(search, "_THREAD_BYTES", 200)
    monkeypatch.setattr(search, "_LONGEST_SCAN", 500)
    random = np.random.default_rng(size)
    scales = random.choice([1, 1, 1, 0.1, 0, 1e-22, 1e19, 1e25, np.nan], (size, 1))
    matrix = (random.integers(-2, 3, (size, 3)) * scales).astype(np.float32)
    query, rows = search.unit(random.integers(-1, 2, 3)), range(size)[start:stop]
    places, scores = search.best(search.cosines(matrix[start:stop], query), topn, {1})
    for held in (None, coarse.to_bytes(matrix)):
        found = search.nearest(matrix, query, topn, {start + 1}, rows, held)
        assert found == ([start + place for place in places], scores)


def test_only_repeated_searches_of_the_whole_make_a_copy_and_use_it(monkeypatch):
    wv, copies = random_vectors(), []
    monkeypatch.setattr(search, "scan", lambda *given: copies.append(given[-1]) or scan(*given))
    for _ in range(9):
        wv.most_similar("0", restrict_vocab=10)
    assert copies == [None] * 9
    assert len({tuple(wv.most_similar("0")) for _ in range(3)}) == 1
    assert (copies[9], copies[11] is None) == (None, False)


def write_through_a_row(wv, row):
    (view := wv["250"]).setflags(write=True)
    view[:] = row


WRITES = {
    "in place": lambda wv, row: wv.vectors.__setitem__(250, row),
    "by key": lambda wv, row: wv.__setitem__("250", row),
    "replaced": lambda wv, row: setattr(wv, "vectors", np.eye(300, 1, -250, "f4") * row),
    "through a shallow copy": lambda wv, row: copy.copy(wv).vectors.__setitem__(250, row),
    "through a row": write_through_a_row,
}


@pytest.mark.parametrize("name", WRITES)
def test_a_write_is_seen_at_once(name):
    wv = random_vectors()
    query = wv.get_vector("0", norm=True)
    assert has_copy(wv)
    WRITES[name](wv, query)
    assert "250" in dict(wv.most_similar([query], topn=2))
    assert has_copy(wv)


@pytest.mark.parametrize("hold", [np.asarray, np.ravel, memoryview, weakref.ref, lambda x: x.base])
def test_there_is_no_copy_while_anything_else_can_reach_the_rows(hold):
    wv = random_vectors()
    held = hold(wv.vectors)
    assert not has_copy(wv)
    del held
    assert has_copy(wv)


def test_loaded_vectors_get_a_copy_but_mapped_or_borrowed_ones_do_not(tmp_path):
    (wv := random_vectors()).save(tmp_path / "native")
    wv.save_word2vec_format(tmp_path / "text")
    assert has_copy(KeyedVectors.load(tmp_path / "native"))
    assert has_copy(KeyedVectors.load_word2vec_format(tmp_path / "text"))
    for each in (wv, pickle.loads(pickle.dumps(wv))):
        assert has_copy(each) and each.vectors.flags.writeable
    assert not has_copy(KeyedVectors.load(tmp_path / "native", mmap="r"))
    wv.vectors = np.frombuffer(memory := memoryview(bytearray(wv.vectors)), "f4").reshape(300, 17)
    assert not has_copy(wv) and not memory.readonly


@pytest.mark.parametrize("kind", [Word2Vec, FastText, GloVe])
def test_training_drops_the_copy(kind):
    model = kind(texts := topics(), vector_size=8, epochs=1, workers=1)
    assert has_copy(model.wv)
    model.train(texts, total_examples=len(texts), epochs=1)
    key = model.wv.index_to_key[0]
    assert not model.wv._coarse._made
    assert model.wv.most_similar(key) == model.wv.most_similar_batch([key])[0]
