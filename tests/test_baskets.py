"""Baskets with CBOW, which was their first model. test_recommender.py has the default one."""

import numpy as np
import pytest
from corpora import assert_same_model
from numpy.testing import assert_allclose

from fastembed import Word2Vec, report, train
from fastembed.cli import main
from fastembed.corpus.baskets import LONGEST_REACH, without_order

SMALL = {"workers": 1, "vector_size": 16, "model": "cbow"}
FIELDS = {"basket_field": "order", "item_field": "item"}
STAPLE = 5  # in every other basket


def shopping(baskets=600):
    """A basket has four of one aisle's ten items. Items 100 to 109 are the first aisle's."""
    random = np.random.default_rng(0)
    return [
        (100 + 10 * (n % 5) + random.permutation(10)[:4]).tolist() + [STAPLE] * (n % 2)
        for n in range(baskets)
    ]


ROWS = [(order, item) for order, items in enumerate(shopping()) for item in items]


@pytest.fixture(scope="module")
def model():
    return train(ROWS, basket_field=0, item_field=1, **SMALL)


def test_every_form_of_the_table_gives_one_model_with_integer_ids(model, tmp_path):
    frame = pytest.importorskip("pandas").DataFrame(ROWS, columns=["order", "item"])
    frame.to_csv(tmp_path / "a.csv")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    scattered = frame.iloc[np.argsort(frame.groupby("order").cumcount(), kind="stable")]
    others = [train(x, **FIELDS, **SMALL) for x in (scattered, frame * 1.0, *tmp_path.iterdir())]
    others.append(train(np.array(ROWS), basket_field=0, item_field=1, **SMALL))
    others.append(train(shopping(), window="basket", **SMALL))
    for other in others:
        assert_same_model(other, model)
        assert {*map(type, other.wv.index_to_key)} == {int}


def test_names_and_padded_numbers_stay_as_they_are_written(tmp_path):
    (path := tmp_path / "a.csv").write_text("order,item\n1,007\n1,7\n2,7\n2,12\n")
    assert {*train(path, min_count=1, **FIELDS).wv.index_to_key} == {"007", "7", "12"}
    names = ["Rye Bread, sliced", "Tea"]
    assert {*train([names] * 5, window="basket").wv.index_to_key} == {*names}


def test_recommendations_complete_the_basket(model):
    found = model.recommend([120, 121, 999], topn=9)
    assert {item for item, _ in found} == {STAPLE, *range(122, 130)}
    everything = dict(model.recommend(np.array([120, 121]), topn=99))
    assert len(everything) == 49
    assert sum(everything.values()) == pytest.approx(1)
    assert model.recommend(model.wv.index_to_key) == model.recommend([120], topn=0) == []


def test_many_baskets_get_what_each_gets_alone(model):
    baskets = [[100, 101], {130}, [], [999]]
    for together, basket in zip(model.recommend(baskets), baskets, strict=True):
        assert_allclose(together, model.recommend(basket), rtol=1e-4)
    assert model.recommend([999])[0][0] == STAPLE
    assert len(model.recommend(np.array([[100, 101], [110, 111], [120, 121]]))) == 3


@pytest.mark.parametrize("settings", [{"ns_exponent": 1}, {"sample": 0.003}])
def test_popularity_counts_whatever_the_noise_and_the_subsampling(settings):
    model = train(shopping(), window="basket", **SMALL, **settings)
    chances = dict(model.recommend([120, 121], topn=99))
    # The staple is in half of these baskets, and each other item of the aisle in a quarter.
    assert 1.3 < chances[STAPLE] / np.mean([chances[item] for item in range(122, 130)]) < 3


def test_the_window_spans_the_basket_but_is_bounded(model):
    assert (model.window, model.shrink_windows) == (4, False)
    large = [list(range(5000)), [1, 2, 2]]
    assert train(large, window="basket", min_count=1, epochs=1, **SMALL).window == LONGEST_REACH
    small, mixed = sorted(without_order(large, 1), key=len)
    assert small == [1, 2]
    assert sorted(mixed) == large[0] != mixed


def test_a_number_for_the_window_keeps_a_sessions_order():
    settings = {"window": 1, "alpha": 0.025, "epochs": 1, "sample": 0, "ns_exponent": 1} | SMALL
    sessions = train(ROWS, basket_field=0, item_field=1, **settings)
    del settings["model"]
    assert_same_model(sessions, Word2Vec(shopping(), **settings))


def test_the_commands(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.tsv").write_text("order\titem\n" + "".join(f"{a}\t{b}\n" for a, b in ROWS))
    fields = "--basket-field order --item-field item --workers 1 --vector-size 16 --model cbow"
    assert main(f"train a.tsv m {fields}".split()) == 0
    assert str(report(model)) in capsys.readouterr().err
    assert main(["recommend", "m", "120", "121", "new", "-n", "3"]) == 0
    out, err = capsys.readouterr()
    assert out == "".join(f"{a}\t{b:.4f}\n" for a, b in model.recommend([120, 121], 3))
    assert "unknown items: new" in err
    assert main(["convert", "m", "v.bin"]) == 0
    assert main(["recommend", "v.bin", "120"]) == 1
    assert "NAME.model" in capsys.readouterr().err
    (tmp_path / "b.csv").write_text("Tea,Rye Bread\nTea,Jam,Rye Bread\n" * 5)
    assert main(["train", "b.csv", "m", "--separators", ",", "--window", "basket"]) == 0
    assert Word2Vec.load("m").recommend(["Tea", "Jam"]) == [("Rye Bread", 1)]


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        ({"order": [1, 1], "item": ["a", None]}, FIELDS, "row 2: the item is None"),
        ({"order": [1, float("nan")], "item": [1, 2]}, FIELDS, "row 2: the basket is nan"),
        ({"order": [1, 1], "item": [1, 2.5]}, FIELDS, "the item is 2.5"),
        ({"order": [1, 2], "item": [1, 2]}, FIELDS, "no basket has two"),
        ({"order": [1, 1], "item": [1]}, FIELDS, "differ in length"),
        ({"order": [1], "sku": [1]}, FIELDS, r"no column 'item'.*'sku'"),
        (ROWS, {"basket_field": 0}, "go together"),
        (ROWS, {"basket_field": 0, "item_field": 1, "lowercase": True}, "leave out lowercase"),
        (ROWS, {"window": "basket", "preset": "best"}, "no preset"),
        (ROWS, {"window": "basket", "shrink_windows": True}, "never shrinks"),
    ],
)
def test_mistakes_in_a_table_are_named(table, arguments, message):
    with pytest.raises(ValueError, match=message):
        train(table, **arguments)


@pytest.mark.parametrize(
    ("basket", "message"),
    [(120, r"give \[120\]"), ([120, [121]], "mixture")],
)
def test_mistakes_in_a_basket_are_named(model, basket, message):
    with pytest.raises(TypeError, match=message):
        model.recommend(basket)
