"""What makes a classifier safe to filter with: honest probabilities, and reasons for them."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastembed import fasttext
from fastembed.cli import main
from fastembed.fasttext import TextClassifier, train_supervised

JUNK = ["???", "这是一个测试" * 20, "qwzx vbnk", ""]
QUIET = {"thread": 1, "verbose": 0}
TREES = ["oak", "elm", "ash"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return main(command.split())


def noisy(count, seed):
    """A cue gives the label seven times in ten. Rare words let a model memorise the rest."""
    random = np.random.default_rng(seed)
    cues = random.integers(2, size=count)
    texts = [f"cue{x} " + " ".join(map(str, random.integers(5000, size=8))) for x in cues]
    return texts, np.where(random.random(count) < 0.7, cues, 1 - cues)


def forests(count=600):
    has = np.random.default_rng(0).random((count, 3)) < 0.45
    labels = [[tree for tree, x in zip(TREES, row, strict=True) if x] for row in has]
    return [" ".join(["a wood", *each]) for each in labels], labels, has.astype(int)


def films(**options):
    lines = ["__label__keep splendid film"] * 300 + ["__label__drop tedious play"] * 100
    (
        model := train_supervised(lines, **{"epoch": 20, "lr": 1, "dim": 8} | QUIET | options)
    ).save_model("m.bin")
    return model


@pytest.mark.parametrize(
    "options", [{}, {"wordNgrams": 2, "bucket": 9}, {"minn": 3, "maxn": 5, "bucket": 50}]
)
def test_score_gives_no_label_for_nothing(options):
    assert films(**options).predict(JUNK[0])[0]  # as in fastText
    texts = ["splendid", "splendidly", *JUNK]
    Path("in.jsonl").write_text("".join(json.dumps({"text": x}) + "\n" for x in texts))
    assert run("score m.bin in.jsonl out.jsonl") == 0
    found = [json.loads(x)["prediction"] for x in Path("out.jsonl").read_text().splitlines()]
    assert [x is not None for x in found] == [True, "maxn" in options, *[False] * len(JUNK)]
    assert run("score m.bin in.jsonl kept.jsonl --threshold 0.01") == 0
    assert len(Path("kept.jsonl").read_text().splitlines()) == 1 + ("maxn" in options)


def test_n_grams_of_words_that_min_count_dropped_still_count():
    lines = [f"__label__{n % 2} {'北京上海'[n % 2 * 2 :][:2]}{n} and" for n in range(400)]
    options = {
        "minCount": 5,
        "minn": 2,
        "maxn": 2,
        "bucket": 99_999,
        "dim": 8,
        "epoch": 30,
        "lr": 1,
    }
    train_supervised(lines, **options | QUIET).save_model("m.bin")
    Path("in.txt").write_text("上海\nqwzx\n", "utf-8")
    assert run("score m.bin in.txt out.txt") == 0
    assert [x[0] for x in Path("out.txt").read_text("utf-8").splitlines()] == ["1", "\t"]


def test_the_estimator_gives_base_rates_for_nothing():
    model = TextClassifier(thread=1).fit(["dull"] * 100 + ["fine"] * 300, [0] * 100 + [1] * 300)
    assert_allclose(model.predict_proba(JUNK), [[0.25, 0.75]] * len(JUNK))
    assert model.predict(JUNK).tolist() == [1] * len(JUNK)


@pytest.mark.parametrize("spared_share", [0, 1])
def test_the_presets_probabilities_come_true(monkeypatch, spared_share):
    monkeypatch.setattr("fastembed.classifier.planning._SPARED_SHARE", spared_share)
    texts, labels = noisy(20_000, 1)

    def overconfidence(model):
        return model.predict_proba(texts).max(1).mean() - model.score(texts, labels)

    model = TextClassifier(thread=1).fit(*noisy(3000, 0))
    chosen = {x: getattr(model.to_fasttext(), x) for x in ("epoch", "lr", "wordNgrams", "dim")}
    assert (
        overconfidence(TextClassifier(thread=1, preset=None, **chosen).fit(*noisy(3000, 0))) > 0.15
    )
    assert abs(overconfidence(model)) < 0.05
    model.save_model("m.bin")
    assert Path("m.bin").stat().st_size < 10e6
    assert_allclose(
        np.sort(fasttext.load_model("m.bin").predict_proba(texts)),
        np.sort(model.predict_proba(texts)),
        atol=1e-4,
    )


def test_the_preset_takes_the_size_of_vectors_that_can_be_read_only_once():
    vectors = io.BytesIO(b"1 3\nunseen 0.5 0.25 1\n")
    model = TextClassifier(pretrainedVectors=vectors, thread=1).fit(*noisy(300, 0)).to_fasttext()
    assert (model.dim, "unseen" in model) == (3, True)


def test_a_setting_that_equals_fasttexts_default_is_still_obeyed():
    model = TextClassifier(epoch=5, wordNgrams=1, thread=1).fit(*noisy(300, 0))
    assert (len(model.loss_curve_), model.to_fasttext().wordNgrams) == (5, 1)


@pytest.mark.parametrize(("preset", "epoch"), [(None, 5), ("good", None)])
def test_the_settings_of_an_earlier_pickle_mean_what_they_did(preset, epoch):
    state = vars(TextClassifier(preset=preset, epoch=5, lr=0.3, dim=100))
    del state["threshold"]
    (model := TextClassifier.__new__(TextClassifier)).__setstate__(state)
    assert (model.preset, model.epoch, model.lr, model.dim) == (preset, epoch, 0.3, 100)


def test_texts_may_have_several_labels_or_none():
    texts, labels, matrix = forests()
    model = TextClassifier(thread=1).fit(texts, labels)
    model.save("m")
    for each in model, TextClassifier.load("m"), pickle.loads(pickle.dumps(model)):
        assert list(map(sorted, each.predict(["a wood oak elm", "a wood", "这"]))) == [
            ["elm", "oak"],
            [],
            [],
        ]
    assert model.score(texts, labels) == model.report(texts, labels).micro.f1 == 1
    assert model.report(["a wood oak"] * 2, [["oak"], []]).micro.precision == 0.5
    assert_allclose(model.predict_proba(["这"])[0], matrix.mean(0)[::-1])
    assert model.partial_fit(texts, labels).score(texts, labels) == 1
    assert len(model.set_params(threshold=0).predict(["a wood"])[0]) == 3
    for y in matrix, matrix.tolist(), sparse.csr_array(matrix), pd.DataFrame(matrix):
        assert (TextClassifier(thread=1).fit(texts, y).predict(texts) == matrix).all()
    with pytest.raises(ValueError, match="need loss='ova'"):
        TextClassifier(loss="softmax").fit(texts, labels)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_score_writes_every_likely_label(suffix):
    TextClassifier(thread=1).fit(*forests()[:2]).save("m")
    frame = pd.DataFrame({"text": ["a wood oak elm", "a wood ash", "这"]})
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_csv("in.csv", index=False)
    frame.to_parquet("in.parquet")
    assert run(f"score m in.{suffix} out.{suffix} --every-label 0.5") == 0
    found = {
        "jsonl": lambda x: pd.read_json(x, lines=True),
        "csv": lambda x: pd.read_csv(x, converters={1: json.loads, 2: json.loads}),
        "parquet": pd.read_parquet,
    }[suffix](f"out.{suffix}")
    assert list(map(sorted, found["prediction"])) == [["elm", "oak"], ["ash"], []]
    assert min(found["probability"][0]) > 0.5


@pytest.mark.parametrize("cutoff", [None, 280])
def test_an_explanation_adds_up_to_the_score(cutoff):
    model = films(wordNgrams=3, minn=2, maxn=4, bucket=999, lowercase=True, epoch=2)
    if cutoff:
        model.quantize(cutoff=cutoff)
    text = "Splendid new play film film"
    parts, (keep, drop) = dict(model.explain(text, "keep", None)), model.predict_proba([text])[0]
    assert sum(parts.values()) == pytest.approx(np.log(keep / drop) / 2, rel=1e-3)
    assert parts["splendid"] > 0 > parts["play"]
    assert {word for word, _ in model.top_words("drop", 2)} == {"tedious", "play"}


def test_the_estimator_explains_too():
    model = TextClassifier(thread=1).fit(["a fine film", "a dull film"] * 50, [7, 3] * 50)
    assert model.explain("so dull a film", topn=1)[0][0] == model.top_words(3, 1)[0][0] == "dull"
    assert dict(model.explain("dull", 7))["dull"] < 0
    with pytest.raises(ValueError, match="no class 5"):
        model.top_words(5)
    with pytest.raises(ValueError, match="loss='hs'"):
        films(loss="hs").explain("film")


def test_continuing_never_forgets_a_class_in_silence():
    texts, labels = (
        ["soup"] * 300 + ["goal"] * 300 + ["visa"] * 30,
        ["a"] * 300 + ["b"] * 300 + ["c"] * 30,
    )
    model = TextClassifier(thread=1).fit(texts, labels)
    for some, lacking in (slice(600), r"\['c'\]"), (slice(600, None), r"\['a', 'b'\]"):
        with pytest.raises(ValueError, match=lacking):
            model.partial_fit(texts[some], labels[some])
    assert model.partial_fit(texts[290:310], labels[290:310]).score(texts, labels) == 1


def test_weights_follow_scikit_learns_rules():
    model = TextClassifier(class_weight="balanced", thread=1)
    model.fit(["same"] * 200, [0, 1] * 100, sample_weight=[9, 1] * 100)
    assert model.predict_proba(["same"])[0, 0] == pytest.approx(0.5, abs=0.1)
    model.set_params(class_weight={"a": 1, "b": 2, "rare": 5})
    assert model.fit(["x", "y"] * 50, ["a", "b"] * 50).classes_.tolist() == ["a", "b"]


def test_a_saved_classifier_keeps_its_label_prefix():
    train_supervised(["#good fine", "#bad dull"] * 50, label="#", epoch=25, **QUIET).save_model(
        "m.bin"
    )
    assert fasttext.load_model("m.bin").label == "#"


def test_a_file_of_floret_is_named():
    films()
    data = Path("m.bin").read_bytes()
    Path("floret.bin").write_bytes(data[:52] + np.array([2, 2], "<i4").tobytes() + data[52:])
    with pytest.raises(ValueError, match="floret"):
        fasttext.load_model("floret.bin")


@pytest.mark.parametrize("flags", ["", "--label keep --threshold 0.5"])
def test_parquet_rows_come_out_as_they_went_in(monkeypatch, flags):
    monkeypatch.setattr("fastembed.files.parquet._ROWS", 500)
    films()
    texts, kept = (
        ["play", "film", "film"] * 700,
        slice(None) if not flags else np.arange(2100) % 3 > 0,
    )
    frame = pd.DataFrame({"text": texts}, pd.RangeIndex(10, 4210, 2, name="id"))
    frame["site"] = pd.Categorical([f"{n:040}" for n in range(2100)])
    frame.to_parquet("pandas.parquet")
    until = pa.array(np.full(2100, "9999-12-31", "datetime64[us]"))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2100, 2, 2)))
    table = pa.table({"text": pa.array(texts, pa.string_view()), "until": until, "x": tensors})
    spark = b"org.apache.spark.sql.parquet.row.metadata"
    pq.write_table(
        table.replace_schema_metadata({spark: "{}"}),
        "spark.parquet",
        use_deprecated_int96_timestamps=True,
    )
    for name in "pandas", "spark":
        assert run(f"score m.bin {name}.parquet {name}2.parquet --workers 1 {flags}") == 0
    found = pd.read_parquet("pandas2.parquet")
    assert (found.index.name, found.index.tolist()) == ("id", frame[kept].index.tolist())
    assert found["site"].tolist() == frame[kept]["site"].tolist()
    theirs = pq.read_table("spark2.parquet", coerce_int96_timestamp_unit="us")
    assert theirs.slice(0, 1).to_pylist()[0]["until"].year == 9999
    assert theirs.schema.field("x").type == tensors.type
    assert (spark in (theirs.schema.metadata or {})) == bool(flags)
