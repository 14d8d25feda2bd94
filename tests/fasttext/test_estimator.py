import json
import pickle

import numpy as np
import pytest
from corpora import labelled
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastembed import TextClassifier, fasttext
from fastembed.cli import main

X = [" ".join(words) for _, *words in labelled()]
Y = np.array([int(label[-1]) for label, *_ in labelled()])
QUICK = {"dim": 8, "lr": 0.5, "thread": 1}


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("classes", [[7, -1, 3], ["a b", "__label__", "é\n"]], ids=["int", "str"])
def test_labels_of_any_kind_come_back(loss, classes):
    y = np.array(classes)[Y]
    model = TextClassifier(loss=loss, epoch=10, **QUICK).fit(X, y)
    assert model.classes_.tolist() == sorted(classes)
    assert model.score(X, y) > 0.98
    table = model.predict_proba([*X, ""])
    assert_allclose(table.sum(axis=1), 1)
    assert_array_equal(model.classes_[table[:-1].argmax(axis=1)], model.predict(X))


def test_a_text_stays_text():
    texts, labels = ["__label__1\nx", "__label__0\0x", "x"] * 50, [0, 1, 2] * 50
    assert TextClassifier(epoch=20, **QUICK).fit(texts, labels).score(texts, labels) == 1


def test_a_path_gives_its_lines_or_records(tmp_path):
    model, texts = TextClassifier(**QUICK).fit(X, Y), [X[0], "", X[1]]
    records = [json.dumps({"note": X[2], "text": text}) for text in texts]
    for name, lines in (("texts.txt", texts), ("texts.jsonl", records)):
        (path := tmp_path / name).write_text("\n".join(lines), "utf-8")
        assert_array_equal(model.predict_proba(path), model.predict_proba(texts))


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), TextClassifier(epoch=10, **QUICK))
    grid = {"textclassifier__lr": [1e-6, 0.5]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss").fit(X, Y)
    assert search.best_params_ == {"textclassifier__lr": 0.5}
    assert is_classifier(clone(pipeline))
    assert (search.predict(X) == Y).mean() > 0.98


def test_pickling_and_saving(tmp_path):
    model = TextClassifier(wordNgrams=2, **QUICK).fit(X, Y)
    model.save(tmp_path / "model")
    assert len(pickle.dumps(model)) < 10**6
    for loaded in (pickle.loads(pickle.dumps(model)), TextClassifier.load(tmp_path / "model", "r")):
        assert loaded.get_params() == model.get_params()
        assert_array_equal(loaded.predict_proba(["a b", *X]), model.predict_proba(["a b", *X]))


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", [1], "brackets"),
        (["a", "b"], [1], "one label for each"),
        ([], [], "at least one"),
        (["a", "b"], [[1, 2], 1], "a list for each"),
        (["a", "b"], [1, float("nan")], "missing label"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier().fit(texts, labels)


def test_it_must_be_fitted():
    with pytest.raises(ValueError, match="call fit"):
        TextClassifier().predict(["a"])


@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_partial_fit_adds_classes_also_after_loading(tmp_path, loss):
    y, texts, is_old = np.array(["m", "z", "a"])[Y], np.array(X), Y < 2
    model = TextClassifier(loss=loss, epoch=20, preset=None, **QUICK).partial_fit(
        texts[is_old], y[is_old]
    )
    model.save(tmp_path / "model")
    is_new = np.arange(len(y)) % np.where(is_old, 40, 3) == 0
    model = TextClassifier.load(tmp_path / "model", "r").set_params(class_weight="balanced")
    assert model.partial_fit(texts[is_new], y[is_new]).classes_.tolist() == ["a", "m", "z"]
    assert model.score(X, y) > clone(model).fit(texts[is_new], y[is_new]).score(X, y) + 0.1
    assert model.partial_fit(X, y, classes=["q"]).predict_proba(X).shape == (len(X), 4)
    with pytest.raises(ValueError, match="mix strings and numbers"):
        model.partial_fit(X, Y)
    with pytest.raises(ValueError, match="dim=8"):
        model.set_params(dim=9).partial_fit(X, y)


def test_weights_give_the_weighted_share():
    texts, y = ["x"] * 1000, np.arange(1000) % 10 // 9 + 5
    for model, share in (
        (TextClassifier(thread=1, class_weight="balanced").fit(iter(texts), y), 0.5),
        (TextClassifier(thread=1, class_weight={6: 27}).fit(texts, y), 0.75),
        (TextClassifier(thread=1).fit(texts, y, sample_weight=np.where(y == 6, 3, 1)), 0.25),
    ):
        assert model.predict_proba(["x"])[0, 1] == pytest.approx(share, abs=0.04)


def test_early_stopping_trains_on_no_validation_text():
    texts = [f"{text} own{number}" for number, text in enumerate(X)]
    model = TextClassifier(early_stopping=True, epoch=50, **QUICK).fit(texts, Y)
    assert model.best_epoch_ <= len(model.validation_scores_) == len(model.loss_curve_) < 50
    assert sum(word.startswith("own") for word in model.to_fasttext().words) == 540
    model = TextClassifier(scoring="f1_macro", **QUICK).fit(X, Y, X_val=X[::2], y_val=Y[::2] * 2)
    assert max(model.validation_scores_) == model.report(X[::2], Y[::2] * 2).macro.f1 < 0.5


def test_the_preset_and_every_argument_survive_saving(tmp_path):
    options = {"preset": "good", "lowercase": True, "tokenize": True, "class_weight": {1: 2}}
    model = TextClassifier(dim=8, epoch=9, thread=1, n_iter_no_change=5, **options).fit(X, Y)
    assert (model.to_fasttext().epoch, model.to_fasttext().wordNgrams) == (9, 2)
    model.save(tmp_path / "model")
    loaded = TextClassifier.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.loss_curve_) == (model.get_params(), model.loss_curve_)
    assert_array_equal(loaded.predict_proba(["É1W1, 日1!"]), model.predict_proba(["é1w1 日1"]))


def test_one_model_goes_through_all_three_doors(tmp_path, capsys):
    y = np.array(["a b", "c", "__label__d"])[Y]
    model = TextClassifier(wordNgrams=2, bucket=999, **QUICK).fit(X, y)
    model.save(tmp_path / "m.model")
    model.save_model(tmp_path / "m.bin")
    model.quantize(X, y, cutoff=300, qnorm=True).save_model(tmp_path / "m.ftz")
    (tmp_path / "texts").write_text("é0w1 é0w2\né2w1 é2w2\n", "utf-8")
    for name in "m.model", "m.bin", "m.ftz":
        assert main(["predict", str(tmp_path / name), str(tmp_path / "texts")]) == 0
        assert capsys.readouterr().out == "__label__a b\n__label__d\n"
    assert fasttext.load_model(tmp_path / "m.ftz").is_quantized()
    found = fasttext.load_model(tmp_path / "m.bin").predict_proba(X)
    assert_allclose(np.sort(found), np.sort(model.predict_proba(X)), atol=1e-4)
    assert model.report(X, y).labels["a b"] == (1, 1, 1, np.sum(Y == 0))
