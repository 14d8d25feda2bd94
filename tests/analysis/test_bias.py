import json
import os
from html.parser import HTMLParser

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastembed import KeyedVectors
from fastembed.analysis import bias
from fastembed.cli import main

PAIRS = [(f"she{i}", f"he{i}") for i in range(4)]
HIGH, LOW = ([f"w{i}" for i in range(start, start + 20)] for start in (0, 20))


@pytest.fixture
def leaning(wv):
    """The first axis is the bias, and the second goes with it in the listed words."""
    wv.vectors[:20, :2], wv.vectors[20:40, :2] = 4, -4
    wv.vectors[40:, 0] = 0
    for pair, shared in zip(PAIRS, wv.vectors[50:54].copy(), strict=True):
        wv.add_vectors(pair, shared + np.outer([1, -1], np.eye(17)[0]))
    return wv


@pytest.fixture(scope="module")
def news(data):
    path = data / "bias" / "googlenews_subset.bin.xz"
    lists = {file.stem: json.loads(file.read_bytes()) for file in (data / "bias").glob("*.json")}
    return KeyedVectors.load_word2vec_format(path, binary=True), lists


def test_bolukbasis_figures(news):
    wv, lists = news
    subspace = bias.BiasSubspace(wv, lists["bolukbasi_definitional_pairs"])
    professions = [word for word, _, _ in lists["bolukbasi_professions"]]
    assert subspace.explained[:3] == pytest.approx([0.605, 0.127, 0.099], abs=1e-3)
    assert bias.direct_bias(wv, professions, subspace) == pytest.approx(0.08, abs=0.005)
    assert bias.direct_bias(bias.hard_debias(wv, subspace), professions, subspace) < 1e-6


@pytest.mark.parametrize("number", [1, 2, 6, 7, 8, 10])
def test_caliskans_figures(news, number):
    wv, lists = news
    test = lists["weat"]["tests"][number - 1]
    words = (lists["weat"]["sets"][name] for name in test["targets"] + test["attributes"])
    result = bias.weat(wv, *words)
    assert result.effect_size == pytest.approx(test["effect_size"], abs=1e-4)
    assert list(result.missing) == test["missing"]
    assert (result.p_value < 0.05) == (number != 10)


def test_p_values_are_exact_or_near_it(leaning):
    sides = list(zip(*PAIRS, strict=True))
    assert bias.weat(leaning, HIGH[:3], LOW[:3], *sides).p_value == 1 / 20
    mixed = HIGH[:5] + LOW[:3], HIGH[5:8] + LOW[3:8]
    exact, sampled = (bias.weat(leaning, *mixed, *sides, n).p_value for n in (20_000, 10_000))
    assert 0.05 < exact == pytest.approx(sampled, abs=0.02)


def test_debiasing_removes_the_direction_but_not_the_clusters(leaning, tmp_path):
    bias.BiasSubspace(leaning, [*PAIRS, ("she0", "gone")]).save(tmp_path / "subspace")
    subspace = bias.BiasSubspace.load(tmp_path / "subspace")
    assert_allclose(subspace.direction, np.eye(17)[0], atol=1e-6)
    assert subspace.coverage.missing == ("gone",)
    high, low = bias.extreme_words(leaning, subspace)
    assert dict(high).keys() <= {*HIGH} and dict(low).keys() <= {*LOW}
    debiased = bias.hard_debias(leaning, subspace, PAIRS, keep=["w0"])
    assert np.flatnonzero(abs(debiased.vectors[:200, 0]) > 1e-6).tolist() == [0]
    assert debiased.similarity("w1", "she0") == pytest.approx(debiased.similarity("w1", "he0"))
    assert bias.remaining_bias(leaning, debiased, subspace, size=20)["after"] > 0.9


def test_many_groups_are_equalised(wv):
    sets = [("w0", "w1", "w2"), ("w3", "w4", "w5")]
    debiased = bias.hard_debias(wv, bias.BiasSubspace(wv, sets, 2), sets)
    assert np.ptp(debiased.distances("w9", sets[0])) < 1e-6 < np.ptp(wv.distances("w9", sets[0]))
    expected = (wv.distance("w0", "w7") + wv.distances("w0", ["w8", "w9"]).mean()) / 2
    assert bias.mac(wv, ["w0"], [["w7"], ["w8", "w9"]]) == pytest.approx(expected)


def test_analogies_leave_out_the_query_words_unless_allowed(leaning):
    for allowed in (False, True):
        found = bias.generate_analogies(leaning, *PAIRS[0], 3 + allowed, allow_query_words=allowed)
        assert {pair[:2] for pair in found} == set(PAIRS[1 - allowed :])
        answers = bias.complete_analogy(leaning, "he0", "w99", "she0", allow_query_words=allowed)
        assert (answers[0][0] == "w99") == allowed


def test_too_few_words_is_an_error(leaning):
    with pytest.raises(ValueError, match=r"targets y, only 1 of 2 \(missing: 'gone'\)"):
        bias.weat(leaning, HIGH, ["w30", "gone"], ["she0"], ["he0"])
    with pytest.raises(ValueError, match="span 1 directions"):
        bias.BiasSubspace(leaning, PAIRS, 2)


def test_the_report_keeps_words_as_text(leaning, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    leaning.add_vector("<script>", np.eye(17)[0])
    leaning.save(name := "v&lt;" if os.name == "nt" else "v<b>")  # no name on Windows has a <
    (tmp_path / "sets").write_text("\n".join(map(",".join, PAIRS)))
    (tmp_path / "neutral").write_text("\r\n".join([*HIGH, *LOW, "<script>", "<img>"]))
    (tmp_path / "test").write_text("\n".join(map(" ".join, [HIGH, LOW, ["she0"], ["he0", "<i>"]])))
    line = f"bias {name} page.html --sets sets --neutral neutral --weat test --debiased fair"
    assert main(line.split()) == 0
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed((tmp_path / "page.html").read_text("utf-8"))
    assert {"<script>", "<img>", "<i>", "41 of 42", "+1.000", "Caveats"} <= set(texts)
    assert "svg" in tags and not tags & {"script", "img", "i", "b"}
    assert KeyedVectors.load("fair")["w0"][0] == pytest.approx(0, abs=1e-6)
