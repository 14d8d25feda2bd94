import io

import pytest

from fastembed import KeyedVectors

PAIRS = "man\twoman\t9\nking\tqueen\t7.5\nman\tpear\t1\nman\tunknown\t5\n"
ANALOGIES = ": royal\nman king woman queen\nman king woman pear\n: other\nman king x y\n"


@pytest.fixture
def small():
    wv = KeyedVectors(3)
    rows = [[5, 1, 0], [5, -1, 0], [1, 1, 2], [1, -1, 2], [-1, 0, 0], [0, 1, 0]]
    wv.add_vectors(["man", "woman", "King", "queen", "pear", "MAN"], rows)
    return wv


def habits(text, separator, title):
    yield text
    yield "\ufeff" + text.replace("\n", "\r\n\r\n")
    yield text.replace("\n", "\r")
    yield "# a comment\n" + text.rstrip()
    for other in ("\t", ",", ", ", ";", " "):
        yield (title + text).replace(separator, other)


def test_pairs(small):
    for text in habits(PAIRS, "\t", "Word 1\tWord 2\tHuman (mean)\n"):
        _, spearman, unknown = small.evaluate_word_pairs(io.StringIO(text))
        assert (spearman[0], unknown) == pytest.approx((1, 25))
    assert small.evaluate_word_pairs(io.StringIO(PAIRS), case_insensitive=False)[2] == 50
    assert small.evaluate_word_pairs(io.StringIO(PAIRS), restrict_vocab=4)[2] == 50
    with_dummy = small.evaluate_word_pairs(io.StringIO(PAIRS), dummy4unknown=True)
    assert with_dummy[0][0] != small.evaluate_word_pairs(io.StringIO(PAIRS))[0][0]


@pytest.mark.parametrize("method", ["most_similar", "most_similar_cosmul"])
def test_analogies(small, method):
    for text in habits(ANALOGIES, " ", "a b c d\n"):
        score, parts = small.evaluate_word_analogies(io.StringIO(text), similarity_function=method)
        assert score == 0.5
        assert [part["section"] for part in parts] == ["royal", "other", "Total accuracy"]
        assert parts[0]["correct"] == [("MAN", "KING", "WOMAN", "QUEEN")]
    assert small.evaluate_word_analogies(io.StringIO(ANALOGIES), dummy4unknown=True)[0] == 1 / 3


def test_bad_test_sets(small):
    with pytest.warns(UserWarning, match="1 row.*line 5"):
        small.evaluate_word_pairs(io.StringIO(PAIRS + "man\twoman\thigh\n"))
    with pytest.raises(ValueError, match="no row of the form 'word word rating'"):
        small.evaluate_word_pairs(io.StringIO(ANALOGIES))
    with pytest.raises(ValueError, match="only 0 of the 1 pairs"):
        small.evaluate_word_pairs(io.StringIO("x y 1"))
    with pytest.raises(ValueError, match="it is empty"):
        small.evaluate_word_analogies(io.StringIO(""))
