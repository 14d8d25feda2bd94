import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastembed.analysis import (
    make_triplets,
    pair_correlation,
    read_sentence_pairs,
    triplet_accuracy,
)


@given(st.lists(st.sampled_from(["a", "b", "c", None]), max_size=20))
def test_triplets_pair_two_of_a_label_with_another(more):
    labels = ["a", "b", "a", *more]
    for a, b, c in make_triplets(labels, 50):
        assert a != b
        assert labels[a] == labels[b] != labels[c]
        assert None not in (labels[a], labels[c])


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_scores_are_by_cosine(kind):
    vectors = kind([[1, 0], [9, 1], [1, 1], [0, 0], [0, 2]])
    assert triplet_accuracy(vectors, [[0, 1, 2], [0, 2, 1], [3, 0, 1], [4, 2, 0]]) == 2.5 / 4
    pearson, spearman = pair_correlation(vectors[[0, 0, 0]], vectors[[1, 2, 4]], [5, 4, 1])
    assert pearson == pytest.approx(np.corrcoef([9 / 82**0.5, 0.5**0.5, 0], [5, 4, 1])[0, 1])
    assert spearman == pytest.approx(1)


@pytest.mark.parametrize(
    "table",
    [
        "a cat, sat\ta dog\t4.5\nthe car\tthe king\t1\n",
        "\ufeffid\tA\tB\tscore\tkind\r\n\r\n1\ta cat, sat\ta dog\t4.5\tX\r\n"
        "4\tthe car\tthe king\t1\tY",
        'score,A,B\n4.5,"a cat, sat",a dog\n1,the car,the king\n',
        "a cat, sat;a dog;4,5\nthe car;the king;1\n",
    ],
)
def test_rated_pairs_as_people_save_them(table):
    first, second, ratings = read_sentence_pairs(io.BytesIO(table.encode()))
    assert (first, second) == (["a cat, sat", "the car"], ["a dog", "the king"])
    assert ratings.tolist() == [4.5, 1]


def test_mistakes_name_their_cause():
    with pytest.raises(ValueError, match="two labels"):
        make_triplets("aaa")
    with pytest.raises(ValueError, match="outside the 2 vectors"):
        triplet_accuracy(np.eye(2), [[0, 1, 2]])
    with pytest.raises(ValueError, match="NaN"):
        triplet_accuracy(np.full((3, 2), np.nan), [[0, 1, 2]])
    with pytest.raises(ValueError, match="line 2"):
        read_sentence_pairs(io.BytesIO(b"a\tb\t1\nc\td\tx\ne\tf\t0.5\n"))
    with pytest.raises(ValueError, match="line 1"):
        read_sentence_pairs(io.BytesIO(b"a\tb\tn/a\nc\td\t1\ne\tf\t0.5\n"))


def test_columns_go_by_name_and_a_sentence_may_span_lines():
    table = 'A,B,mean,spread\n"one\ntwo",three,4.5,0.5\n# four,five,1,0.25\n'
    first, _, ratings = read_sentence_pairs(io.StringIO(table), ("A", "B", "mean"))
    assert (first, ratings.tolist()) == (["one\ntwo", "# four"], [4.5, 1])
