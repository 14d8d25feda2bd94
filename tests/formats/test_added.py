import io
from collections import Counter, OrderedDict, defaultdict
from datetime import date, datetime, timezone
from pathlib import Path

import numpy as np
import pytest

from fastembed import KeyedVectors, Phrases
from fastembed.analysis import Alignment
from fastembed.formats import native

VALUES = [
    np.arange(6.0).reshape(2, 3).T,
    np.array(5),
    np.zeros((0, 3), "i2"),
    np.array(["café", ""]),
    np.array([1, 2], ">i4"),
    np.array([(1, 0.5)], [("id", "i4"), ("price", "f8")]),
    np.array(["2020-01-02"], "datetime64[D]"),
    np.array([[None, (1, "a")]], object),
    [np.float32(0.1), np.float64(2), np.bool_(True), np.str_("a"), np.str_("")],
    {1: (2, {3}), (4, "a"): frozenset([b"\xff"]), None: [np.ones(2), 1j]},
    {"plain": [1, 2.5, None, "text", float("nan"), float("inf")]},
    ["tuple", [1]],
    (Counter("aab"), OrderedDict(b=1, a=2), defaultdict(list, a=[1])),
    [date(2020, 1, 2), datetime(2020, 1, 2, 3, tzinfo=timezone.utc), Path("a/b")],
]


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_an_added_value_comes_back_with_its_types(wv, tmp_path, value):
    wv.first, wv.mine = np.arange(3), value
    wv.save(tmp_path / "wv")
    loaded = KeyedVectors.load(tmp_path / "wv")
    assert (repr(loaded.mine), loaded.first.tolist()) == (repr(value), [0, 1, 2])


def test_added_objects_come_back_and_arrays_are_mapped(wv, tmp_path):
    phrases = Phrases([["a", "b"]] * 9, min_count=1, threshold=0.1)
    phrases.weights = np.arange(4.0)
    wv.parts = {"phrases": phrases, "few": wv.vectors_for_all(["w3"])}
    wv.save(tmp_path / "wv")
    parts = KeyedVectors.load(tmp_path / "wv", mmap="r").parts
    assert parts["phrases"][["a", "b"]] == ["a_b"]
    assert isinstance(parts["phrases"].weights, np.memmap)
    assert parts["few"]["w3"].tolist() == wv["w3"].tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda wv: len,
        lambda wv: {"deep": [object()]},
        lambda wv: np.ma.array([1], mask=[True]),
        lambda wv: defaultdict(lambda: 1),
        lambda wv: [wv],
    ],
)
def test_what_cannot_be_kept_is_refused_before_writing(wv, make):
    wv.mine = make(wv)
    owner, stream = Alignment(wv, pairs=[("w1", "w2"), ("w3", "w4")]), io.BytesIO()
    with pytest.raises(TypeError, match=r"ignore=\['mine'\]"):
        owner.save(stream)
    assert (stream.getvalue(), owner._unsavable_attributes()) == (b"", {"mine"})
    owner.save(stream, ignore=["mine"])
    assert not hasattr(Alignment.load(io.BytesIO(stream.getvalue())).source, "mine")


@pytest.mark.parametrize(
    "tagged", [["scalar", ["|O", "11" * 8]], ["eval", "1"], ["array", ["<f4", [2**40], "vectors"]]]
)
def test_a_damaged_added_value_is_refused(wv, tmp_path, tagged):
    contents = wv._to_contents()
    contents.settings["added_tagged"] = {"mine": tagged}
    native.save(tmp_path / "wv", contents)
    with pytest.raises(ValueError, match="damaged"):
        KeyedVectors.load(tmp_path / "wv")
