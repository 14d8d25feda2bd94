"""`compare`, its command and its plots."""

import csv
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control

from fastembed import KeyedVectors, compare, train
from fastembed.analysis import plots
from fastembed.cli import main
from fastembed.corpus.base import Holding
from fastembed.corpus.open import Reading, open_corpus
from fastembed.groups import Place, contexts, permutations
from fastembed.groups.uses import Uses

POLES = ["t0w1", "t0w2"], ["t1w1", "t1w2"]


def documents(count=60, seed=0):
    """Runs of words from four topics. In 1930, 'mouse' goes from the first to the second."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        year, words = 1900 + number, []
        for topic in random.integers(4, size=30).tolist():
            run = [f"t{topic}w{word}" for word in random.integers(30, size=12)]
            if topic == (year >= 1930):
                run[6] = "mouse"
            words += run
        rows.append(
            {"year": year, "era": "new" if year >= 1930 else "old", "text": " ".join(words)}
        )
    return rows


@pytest.fixture(scope="module")
def table():
    return documents()


@pytest.fixture(scope="module")
def wv(table):
    return train(table, vector_size=16, workers=1).wv


@pytest.fixture(scope="module")
def eras(table):
    return compare(table, group_field="era", groups=["old", "new"], vector_size=16, workers=1)


def test_the_word_that_changed_comes_first(eras, table):
    word, distance, counts, p_value = eras.changed()[0]
    assert (word, list(counts)) == ("mouse", ["old", "new"]) and distance > 0.5 and p_value < 0.01
    assert sum(counts.values()) == sum(row["text"].count("mouse") for row in table)
    assert [x.word for x in eras.changed(min_distance=0.9 * distance, fdr=1)] == ["mouse"]
    everything = [x.p_value for x in eras.changed(fdr=1)]
    assert len(everything) == 121 and everything == sorted(everything)


def test_random_splits_list_next_to_nothing(table, wv):
    listed = 0
    for seed in range(10):
        sides = np.random.default_rng(seed).permutation(len(table)) % (2 + seed % 2)
        rows = [row | {"side": side} for row, side in zip(table, sides.tolist(), strict=True)]
        listed += len(compare(rows, group_field="side", pretrained=wv).changed())
    assert listed <= 2


def test_one_odd_document_is_no_change(table, wv):
    rows = [row | {"side": row["year"] % 2} for row in table]
    rows[0] = rows[0] | {"text": rows[0]["text"] + " t3w1 t2w9 t3w2" * 500}
    assert not compare(rows, group_field="side", pretrained=wv).changed()


def test_one_word_in_each_group(eras, table):
    topic = {"old": "t0", "new": "t1"}
    for rows in eras.neighbours("Mouse", 5), eras.distinctive("mouse", 5):
        assert len(rows) == 10 and all(x.word[:2] == topic[x.group] and x.lead > 0 for x in rows)
    for text, group, row in eras.passages("mouse", 4, words=2):
        assert text in table[row]["text"] and table[row]["era"] == group
        assert text.split()[2] == "mouse" and text[:2] == topic[group]
    assert len({x.document for x in eras.passages("mouse", 4)}) == 8
    old, new = map(eras.vectors, eras.groups)
    assert_allclose(np.linalg.norm(old["mouse"] - new["mouse"]), eras.changed()[0].distance, 1e-5)
    assert old.cosine_similarities(old["t2w1"], [new["t2w1"]])[0] > 0.9


def test_an_axis_has_intervals(eras):
    old, new, *steady = eras.axis(["mouse", "t2w1"], *POLES)
    assert old.low < old.position < old.high < 0 < new.low < new.position < new.high
    assert steady[0].low < steady[1].high and steady[1].low < steady[0].high
    narrow = eras.axis("mouse", *POLES, confidence=0.5)[0]
    assert old.low < narrow.low < narrow.high < old.high


def test_periods_are_in_order_and_may_lack_a_word(table, wv):
    rows = [x | {"text": x["text"].replace("t3w0 ", "")} if x["year"] > 1944 else x for x in table]
    found = compare(rows, group_field="year", periods=[1910, 1930, 1945], pretrained=wv)
    assert found.groups == ["1910-1929", "1930-1944", "1945-1959"]
    assert "mouse" in [x.word for x in found.changed(2)]
    assert min(x.document for x in found.passages("mouse", 99)) == 10
    first, *_, last = found.trend("mouse", "t1w1")
    assert first.high < last.low
    assert {x.word[:2] for x in found.trend("mouse")} == {"t0", "t1"}
    assert np.isnan([x.position for x in found.axis("t3w0", *POLES)]).tolist() == [0, 0, 1]


def test_sources_and_threads_agree(table, wv, tmp_path):
    (frame := pd.DataFrame(table)).to_csv(tmp_path / "t.csv")
    split = [row | {"text": row["text"].split()} for row in table]
    how = {"group_field": "era", "pretrained": wv}
    expected = compare(table, workers=1, **how).changed(fdr=1)
    for source in frame, tmp_path / "t.csv", split:
        assert compare(source, workers=2, **how).changed(fdr=1) == expected


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_results_become_frames(eras, library):
    assert eras.changed(3, fdr=1).to_frame(library).shape == (3, 5)
    assert eras.changed(fdr=0).to_frame(library).shape == (0, 5)
    assert eras.axis("mouse", *POLES).to_frame(library).shape == (2, 6)


def test_a_missing_frame_library_is_named(eras, monkeypatch):
    rows = eras.changed(3, fdr=1)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        rows.to_frame()


def test_a_comparison_can_be_pickled(eras):
    assert pickle.loads(pickle.dumps(rows := eras.changed())) == rows
    assert pickle.loads(pickle.dumps(eras)).changed() == rows


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"group_field": "party"}, "no field 'party'; name the group field"),
        ({"group_field": "text"}, "holds the text"),
        ({"group_field": "year"}, "1900 has too little text: 360 words in 1 doc"),
        ({"groups": ["old"]}, "single group"),
        ({"groups": ["old", "odd"]}, "no group 'odd'"),
        ({"groups": "old"}, "must be a list"),
        ({"periods": [1, 2]}, "whole numbers"),
        ({"group_field": "year", "periods": [1930, 1900]}, "rising"),
        ({"group_field": "year", "periods": [1900, 2000]}, "'2000' has too little text"),
        ({"groups": [1, 2], "periods": [1, 2]}, "leave out groups"),
        ({"vector_size": 9}, "16 values each"),
        ({"epochs": 3}, "epochs has no effect"),
        ({"min_count": 10**6}, "lower min_count"),
        ({"model": "doc2vec"}, "another model"),
        ({"tag_field": "year"}, "leave out tag_field"),
        ({"permutations": 3}, "permutations"),
        ({"table": documents(20)}, "single group"),
        ({"table": [{"text": "a b", "era": None}]}, "the group is None"),
        ({"table": [{"text": "a b", "era": [1, 2]}]}, "no single group"),
        ({"table": ["a b", "c d"]}, "no columns; give a table"),
        ({"table": []}, "no columns|empty"),
    ],
)
def test_mistakes_are_named(table, wv, how, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        compare(**{"table": table, "group_field": "era", "pretrained": wv} | how)


def test_foreign_vectors_and_unknown_words_are_refused(table, eras):
    (foreign := KeyedVectors(2)).add_vectors(["mouse", "souris"], [[1, 0], [0, 1]])
    with pytest.raises(ValueError, match="check the language"):
        compare(table, group_field="era", pretrained=foreign)
    with pytest.raises(KeyError, match="no group uses 'rat'"):
        eras.neighbours("rat")
    with pytest.raises(KeyError, match="no group 'odd'"):
        eras.vectors("odd")
    with pytest.raises(ValueError, match="positive words"):
        eras.axis("mouse", ["t0w1"], ["rat"])
    with pytest.raises(ValueError, match="are the same"):
        eras.axis("mouse", ["t0w1"], ["t0w1"])


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.lists(st.lists(st.integers(0, 5), max_size=9), max_size=8), st.integers(1, 3), st.data())
def test_contexts_are_those_of_a_plain_loop(texts, window, data):
    texts = [[f"w{word}" for word in text] for text in [[0, 1], *texts]]
    is_chosen = np.array([True, *(data.draw(st.booleans()) for _ in texts[1:])])
    uses = Uses(open_corpus(texts, Reading()).encode(Holding(1)), is_chosen, window, None)
    size, ids = len(uses.keys), np.flatnonzero(uses.counts)
    rows, table = np.arange(size + 1, dtype=np.int32), np.eye(size + 1, size, dtype=np.float32)
    cells = contexts.Contexts(uses, rows, table, np.zeros(2 * window, np.int32)).cells(ids)
    expected = {}
    for number in np.flatnonzero(is_chosen):
        text = list(map(uses.keys.index, texts[number]))
        for at, id in enumerate(text):
            around = np.array(text[max(at - window, 0) : at] + text[at + 1 :][:window], int)
            expected[id, number] = expected.get((id, number), 0) + np.bincount(around, None, size)
    pairs = list(zip(np.repeat(ids, np.diff(cells.firsts)), cells.documents, strict=True))
    assert pairs == sorted(expected)
    assert_allclose(cells.sums, [expected[pair] for pair in pairs])


@pytest.mark.parametrize("groups", [2, 4])
def test_the_statistic_is_the_variance_between_groups(groups):
    rows = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    labels = permutations.shuffles(np.arange(40) % groups, 5, 1)
    found = permutations.spreads(np.arange(40), np.ones(40, int), rows, labels, groups)
    means = np.array([[rows[x == group].mean(axis=0) for group in range(groups)] for x in labels.T])
    assert_allclose(found, 40 / groups * means.var(axis=1, ddof=1).sum(axis=1), rtol=1e-4)


def test_p_values_are_adjusted_as_scipy_does():
    scores = np.random.default_rng(0).integers(30, size=(50, 21)).astype(float)
    scores[:5, 0] = 29, 30, 31, 28, 29
    plain = [(1 + (scores[:, 1:] >= score).sum()) / 1001 for score in scores[:, 0]]
    assert_allclose(permutations.adjusted_p_values(scores), false_discovery_control(plain))


def test_plots_show_names_as_they_are(tmp_path):
    places = [Place(x, y, 0.1, 0, 0.2, 9) for x in ("_a", r"$\b$") for y in (r"$\c$", 7)]
    places[0] = Place("_a", r"$\c$", *[np.nan] * 3, 0)
    left, right = (figure := Figure()).subplots(1, 2)
    plots.plot_axis(places, (r"$\d$", ["x", "y"]), left)
    plots.plot_trend(places, r"$\e$", right)
    figure.savefig(tmp_path / "both.png")
    assert [x.get_text() for x in left.get_yticklabels()] == ["_a", r"$\b$"]
    assert [x.get_text() for x in right.get_legend().get_texts()] == ["_a", r"$\b$"]
    with pytest.raises(ValueError, match="no places"):
        plots.plot_axis([], ax=left)


def test_the_command(table, wv, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(table).to_csv("t.csv")
    wv.save("v")

    def run(flags, status=0):
        assert main(f"compare t.csv --group-field era --pretrained v {flags}".split()) == status
        printed = capsys.readouterr()
        return (
            printed.err
            if status
            else list(csv.DictReader(printed.out.splitlines(), delimiter="\t"))
        )

    assert [row["word"] for row in run("--topn 1")] == ["mouse"]
    for view in "neighbours", "distinctive", "passages":
        assert [row["group"] for row in run(f"--{view} mouse --topn 1")] == ["new", "old"]
    for suffix, opening in ("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF"):
        assert len(run(f"--axis mouse --negative t0w1 --positive t1w1 --plot a.{suffix}")) == 2
        assert (tmp_path / f"a.{suffix}").read_bytes().startswith(opening)
    assert len(run("--trend mouse --others t0w1 t1w1 --plot t.png")) == 4
    assert "no use for --plot" in run("--plot a.png", 1)
    assert "no use for --topn" in run("--trend mouse --topn 3", 1)
    assert "--negative and --positive" in run("--axis mouse", 1)
    assert ".pdf" in run("--trend mouse --plot a.gif", 1)
