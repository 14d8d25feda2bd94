import lzma
import pickle
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastembed import KeyedVectors, Recommender, TextEncoder, TextIndex, Word2Vec, report, train
from fastembed.cli import main
from fastembed.models.callbacks import CallbackAny2Vec

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = {"workers": 1, "vector_size": 16, "min_count": 5}
FIELDS = {"basket_field": "order", "item_field": "item"}
RANDOM = np.random.default_rng(0)
# Four of one aisle's twenty items. Items 100 to 119 are the first aisle's.
BASKETS = [(100 + 20 * (n % 5) + RANDOM.permutation(20)[:4]).tolist() for n in range(1500)]
WALKS = [[(start + step) % 30 for step in range(4)] for start in range(300)]


def table(baskets, **columns):
    return [
        {"order": order, "item": item} | {name: of(item, at) for name, of in columns.items()}
        for order, items in enumerate(baskets)
        for at, item in enumerate(items)
    ]


def first(model, basket, **how):
    return model.recommend(basket, 1, **how)[0][0]


@pytest.fixture(scope="module")
def model():
    return train(table(BASKETS), **FIELDS, **SMALL)


def test_it_completes_a_basket_with_true_probabilities(model):
    found = dict(model.recommend([120, 121, 121, 999], topn=18))
    assert set(found) == set(range(122, 140))
    assert list(found.values()) == pytest.approx([1 / 18] * 18, rel=0.5)
    assert dict(model.recommend([121, 120], topn=18)) == found
    assert sum(dict(model.recommend([], topn=999)).values()) == pytest.approx(1)
    assert model.recommend([[120], []])[0][0] == pytest.approx(model.recommend([120])[0], rel=1e-4)


def test_lists_and_threads_train_it_too_and_cbows_settings_train_cbow(model):
    assert_array_equal(train(BASKETS, window="basket", **SMALL).wv.vectors, model.wv.vectors)
    assert 120 < first(Recommender(BASKETS, vector_size=16, workers=2), [120]) < 140
    for settings in ({"negative": 3}, {"alpha": 0.1}, {"model": "cbow"}, {"refine": True}):
        assert (
            type(train(BASKETS[:99], window="basket", **SMALL | {"min_count": 1}, **settings))
            is Word2Vec
        )


def test_it_chooses_among_given_items(model):
    found = model.recommend([120], among=["105", 120, 125, 999])
    assert [item for item, _ in found] == [125, 105]
    assert sum(chance for _, chance in found) == pytest.approx(1)
    assert model.recommend([120], among=[]) == model.recommend([120], among=[120]) == []
    for among, cause in ((["absent"], "no item of among"), (125, "list of items")):
        with pytest.raises((ValueError, TypeError), match=cause):
            model.recommend([120], among=among)


@pytest.mark.parametrize(
    "time",
    [
        lambda _, at: str(9 + at),
        lambda _, at: date(2024, 1, 30) + timedelta(at),
        lambda _, at: f"2024-01-01T0{at}:00Z",
    ],
)
def test_a_time_column_predicts_the_next_item_from_the_latest(time):
    model = train(table(WALKS, time=time)[::-1], time_field="time", **FIELDS, **SMALL, epochs=20)
    assert [first(model, x) for x in ([5], [20, 5], [5, 20])] == [6, 6, 21]


def test_ordered_lists_and_rows_are_sessions():
    assert first(train(WALKS, window="session", **SMALL, epochs=20), [5]) == 6
    short = train(table(WALKS), window=1, **FIELDS, **SMALL, epochs=20)
    assert first(short, [6, 9, 20, 5]) != 6 and first(short, [9, 20, 5]) == 6


def test_a_new_item_is_recommended_from_its_features_alone(tmp_path):
    rows = table(
        BASKETS,
        aisle=lambda item, _: (item - 100) // 20,
        brand=lambda item, _: [None, "a"][item % 2],
    )
    train(rows, feature_fields=["aisle", "brand"], **FIELDS, **SMALL).save(tmp_path / "m")
    model = Recommender.load(tmp_path / "m", "r")
    model.add_items({"item": ["x", "y"], "aisle": ["1", 3.0], "brand": ["a", "unheard"]})
    assert [first(model, [n], among=["x", "y"]) for n in (120, 160)] == ["x", "y"]
    assert "x" in dict(model.recommend([120, 121], topn=20))
    assert 160 <= first(model, ["y"]) < 180
    with pytest.warns(UserWarning, match="such as 'z'"):
        model.add_items([{"item": "z", "aisle": 77, "brand": None}])
    model.train([{"order": 1, "item": item, "aisle": 1, "brand": "b"} for item in (120, "rare")])
    assert {"rare", "x"} < {*model.wv.index_to_key} and "z" not in model.wv


def test_uses_add_up_over_days_and_other_items_keep_their_neighbours(model, tmp_path):
    model.save(tmp_path / "m")
    for day in range(3):
        model = Word2Vec.load(tmp_path / "m")  # as programs for the first model do
        assert "new" not in model.wv
        model.train(table([["new", 120 + day], ["new", "125"]]))
        model.save(tmp_path / "m")
    assert model.wv.get_vecattr("new", "count") == 6
    assert first(model, ["new"], among=[125, 105]) == 125
    assert {*dict(model.recommend([100, 101], topn=18))} == {*range(102, 120)}
    assert pickle.loads(pickle.dumps(model)).recommend([120]) == model.recommend([120])
    assert len(KeyedVectors.load(tmp_path / "m")) == 101


def test_the_report_compares_hit_rates(model):
    rates = (found := report(model)).hit_rates
    assert min(rates["model"], rates["co-occurrence"]) > 0.35 > 0.25 > rates["popularity"]
    assert f"model {rates['model']:.3f}, co-occurrence" in repr(found)
    idle = Recommender(BASKETS, learning_rate=1e-6, epochs=1, **SMALL)
    assert "co-occurrence finds more" in str(report(idle))
    assert Recommender(BASKETS, held_out=0, epochs=1, **SMALL).hit_rates == {}


class Stop(CallbackAny2Vec):
    def on_epoch_begin(self, model):
        if (model.train_count, len(model.epoch_losses)) == (2, 3):
            raise KeyboardInterrupt


def test_a_program_that_was_stopped_on_its_second_day_resumes_exactly(tmp_path):
    def program(**more):
        model = Recommender(BASKETS[:300], **SMALL, **more)
        model.train(BASKETS[300:600] + [["new", 100]] * 3)
        return model

    with pytest.raises(KeyboardInterrupt, match="checkpoint"):
        program(checkpoint=tmp_path / "c", callbacks=[Stop()])
    assert program(checkpoint=tmp_path / "c").recommend([100]) == program().recommend([100])


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = table(WALKS, time=lambda _, at: at, kind=lambda item, _: item % 2)[::-1]
    Path("a.csv").write_text(
        "order,item,time,kind\n" + "".join(",".join(map(str, x.values())) + "\n" for x in rows)
    )
    Path("stock.txt").write_text("6\n\n9\n")
    fields = "--basket-field order --item-field item --time-field time --feature-fields kind"
    assert main(f"train a.csv m {fields} --workers 1".split()) == 0
    assert main(["recommend", "m", "5", "20", "5", "--among", "stock.txt"]) == 0
    assert capsys.readouterr().out.split()[::2] == ["6", "9"]


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        ([], {"window": "session"}, "empty"),
        ([[1, 2]], {"window": "basket"}, "lower min_count"),
        ([[1, 1], [2]], {"window": "basket"}, "no basket has two"),
        ([{1, 2}], {"window": "session"}, "no order"),
        (WALKS, {"window": "session", "time_field": "t"}, "give basket_field"),
        (table(WALKS, t=lambda *_: "soon"), {"time_field": "t"} | FIELDS, "row 1: the time"),
        (
            table(WALKS, t=lambda *_: 1),
            {"time_field": "t", "window": "basket"} | FIELDS,
            "no order",
        ),
        (table(WALKS, f=lambda *_: 2.5), {"feature_fields": "f"} | FIELDS, "the feature is 2.5"),
        (table(WALKS), {"feature_fields": "f"} | FIELDS, "name the feature field"),
        (table(WALKS), {"feature_fields": "f", "model": "cbow"} | FIELDS, "model='recommender'"),
        (table(WALKS), {"label_field": "f"}, "model='encoder'"),
    ],
)
def test_mistakes_name_their_remedy(rows, arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        train(rows, **arguments)


def test_files_of_the_new_kinds_open():
    model = Recommender.load(FIXTURES / "v3-recommender.fastembed")
    assert first(model, ["tea"]) == "milk"
    model.train([{"order": 1, "item": item, "kind": None} for item in ("rare", "tea")])
    assert model.wv.get_vecattr("rare", "count") == 2
    encoder = TextEncoder.load(FIXTURES / "v3-encoder.fastembed")
    assert encoder.encode("purrs") @ encoder.encode("The cats") > 0.5
    index = TextIndex.load(FIXTURES / "v3-hybrid.fastembed")
    assert index.search("cat")[0][:2] == (0, pytest.approx(1))


@pytest.mark.slow
def test_on_real_sessions_it_beats_counting_and_its_probabilities_come_true(data):
    with lzma.open(data / "baskets" / "beauty.txt.xz", "rt") as lines:
        sessions = [line.split() for line in lines]
    model, asked = (
        Recommender([x[:-1] for x in sessions], window="session", workers=1),
        sessions[::4],
    )
    pairs = list(zip(asked, model.recommend([x[:-1] for x in asked]), strict=True))
    at_ten, at_one = (np.mean([x[-1] in dict(found[:k]) for x, found in pairs]) for k in (10, 1))
    assert at_ten > 0.09
    assert 1 / 1.5 < np.mean([found[0][1] for _, found in pairs]) / at_one < 1.5


def test_the_clock_can_set_the_schedule_of_both_models():
    model = train(BASKETS, window="basket", time_budget=0.5, **SMALL)
    assert 120 < first(model, [120]) < 140
    texts = [" ".join(map(str, items)) for items in BASKETS]
    assert train(texts, model="encoder", time_budget=0.5, **SMALL).encode("120").any()
