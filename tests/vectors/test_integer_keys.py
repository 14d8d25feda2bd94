import numpy as np
import pytest

from fastembed import KeyedVectors
from fastembed.models.fasttext import FastTextKeyedVectors
from fastembed.models.poincare import PoincareKeyedVectors
from fastembed.similarities import UsearchIndexer

ROWS = [[0.5, 0, 0], [0.4, 0.1, 0], [0, 0.5, 0], [0, 0, 0.5]]


def vectors(keys, wv=None):
    wv = KeyedVectors(3) if wv is None else wv
    wv.add_vectors(keys, ROWS[: len(keys)])
    return wv


@pytest.mark.parametrize(
    "keys", [[10, 11, 0], ["<pad>", 11, 0], list(np.array([10, 11, 0])), [10.0, 11.0, 0.0]]
)
@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize("number", [int, np.int32])
def test_among_integer_keys_an_integer_is_a_key(tmp_path, keys, is_loaded, number):
    wv, absent = vectors(keys), number(1)
    if is_loaded:
        wv.save(tmp_path / "wv")
        wv = KeyedVectors.load(tmp_path / "wv", mmap="r")
    assert (absent in wv, wv.get_index(absent, -1), wv.get_index(number(0))) == (False, -1, 2)
    for ask in (wv.__getitem__, wv.most_similar, lambda key: wv.set_vecattr(key, "tag", 1)):
        with pytest.raises(KeyError):
            ask(absent)
    assert wv.get_mean_vector([absent, 0]).tolist() == [0, 1, 0]
    assert wv.vectors_for_all([absent, 11]).index_to_key == [11]


def test_subword_and_poincare_vectors_follow_the_rule():
    assert 1 not in vectors([10, 11], FastTextKeyedVectors(3, 3, 4, 10))
    assert 1 not in vectors([10, 11], PoincareKeyedVectors(3))


def test_the_rule_follows_changes_of_the_keys():
    wv = vectors(["a", "b"])
    assert (wv.get_index(1), wv._has_vector(np.int64(1))) == (1, False)
    wv[7] = [1, 1, 1]
    assert 1 not in wv
    wv.index_to_key[2] = "7"
    assert 1 in wv
    wv.index_to_key = [5, 6, 7]
    assert 1 not in wv


def test_an_array_of_ids_is_not_taken_for_a_vector():
    wv = vectors([10, 11, 12, 13])
    assert wv.most_similar(np.array([10, 12])) == wv.most_similar([10, 12])
    with pytest.raises(ValueError, match="tolist"):
        wv.most_similar(np.array([10, 11, 12]))


def test_rows_between_the_tags_of_an_older_model_are_no_neighbours():
    dv = KeyedVectors(2)
    rows = [[2, 0], [0.1, 0], [1, 1], [0, 2], [0.1, 0.2]]  # the user set 2 and added 4
    dv.add_vectors(range(5), rows, {"doc_count": [1, 0, 0, 1, 0]})
    answers = [dv.most_similar(0), dv.most_similar_cosmul(0), dv.most_similar_batch([0])[0]]
    answers.append(dv.most_similar(0, indexer=UsearchIndexer(dv))[1:])
    assert [[key for key, _ in found] for found in answers] == [[2, 4, 3]] * 4
    assert dv.words_closer_than(0, 3) == [2, 4]
