import io

import pytest

from fastembed import KeyedVectors
from fastembed.formats.tables import read_pairs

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
    for text in habits(ANALOGIES, " ", "# a b c d\n"):
        score, parts = small.evaluate_word_analogies(io.StringIO(text), similarity_function=method)
        assert score == 0.5
        assert [part["section"] for part in parts] == ["royal", "other", "Total accuracy"]
        assert parts[0]["correct"] == [("MAN", "KING", "WOMAN", "QUEEN")]
    assert small.evaluate_word_analogies(io.StringIO(ANALOGIES), dummy4unknown=True)[0] == 1 / 3


def test_bad_test_sets(small):
    for row in ("man\twoman\thigh", "man\twoman", "man\t\t3", "man\twoman\t3\t4"):
        with pytest.raises(ValueError, match="line 5"):
            small.evaluate_word_pairs(io.StringIO(PAIRS + row))
    for first in ("man\twoman\tn/a\n", "man\twoman\tabout 9\n", "man woman 9\n"):
        with pytest.raises(ValueError, match="line 1"):
            small.evaluate_word_pairs(io.StringIO(first + PAIRS))
    with pytest.raises(ValueError, match="line 6"):
        small.evaluate_word_analogies(io.StringIO(ANALOGIES + "a b c\n"))
    with pytest.raises(ValueError, match=r"line 1.*before the first"):
        small.evaluate_word_analogies(io.StringIO("man king woman queen\n" + ANALOGIES))
    with pytest.raises(ValueError, match="no row of the form 'word word rating'"):
        small.evaluate_word_pairs(io.StringIO(ANALOGIES))
    with pytest.raises(ValueError, match="only 0 of the 1 pairs"):
        small.evaluate_word_pairs(io.StringIO("x y 1"))
    with pytest.raises(ValueError, match="none of the 1 questions"):
        small.evaluate_word_analogies(io.StringIO("w x y z"))
    with pytest.raises(ValueError, match="it is empty"):
        small.evaluate_word_analogies(io.StringIO(""))


def test_pairs_among_further_columns():
    def read(text, columns=None):
        return read_pairs(io.StringIO(text), "\t", "utf-8", columns)

    simlex = (
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\nold\tnew\tA\t1.58\t2.7\nbig\tlarge\tA\t9\t1.5\n"
    )
    pairs = [("old", "new", 1.58), ("big", "large", 9)]
    assert read(simlex, ("word1", "word2", "simlex999")) == read(simlex, [0, 1, 3]) == pairs
    assert read("old\tnew\tV\t1.58\tNONE\nbig\tlarge\tV\t9\tSYNONYMS\n") == pairs
    assert read(",word1,word2,score\n0,old,new,1.58\n1,big,large,9\n") == pairs
    for columns in (None, ("word1", "word2", "score")):
        with pytest.raises(ValueError, match="word1, word2, POS, SimLex999"):
            read(simlex, columns)
    for columns in ("abc", (0, 1), (0, 0, 3), (0, 1, 9)):
        with pytest.raises(ValueError, match="column"):
            read(simlex, columns)


def test_accents_match_however_they_are_stored(small):
    small["caf\u00e9"] = [1, 2, 3]
    assert small.evaluate_word_pairs(io.StringIO(PAIRS + "cafe\u0301\tman\t2\n"))[2] == 20


@pytest.mark.parametrize("separator", "\t,;|")
def test_analogies_among_further_columns(small, separator):
    rows = [",Category,Word 1,Word 2,Word 3,Word 4,note", "0,royal,man,king,woman,queen,sure"]
    text = "\n".join([*rows, "1,fruit,man,king,woman,pear,"]).replace(",", separator)
    score, parts = small.evaluate_word_analogies(io.StringIO(text))
    assert (score, [part["section"] for part in parts[:2]]) == (0.5, ["royal", "fruit"])
