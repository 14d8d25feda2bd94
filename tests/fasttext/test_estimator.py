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

from fastembed import TextClassifier

X = [" ".join(words) for _, *words in labelled()]
Y = np.array([int(label[-1]) for label, *_ in labelled()])
QUICK = {"dim": 8, "lr": 0.5, "thread": 1}


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("classes", [[7, -1, 3], ["a b", "__label__", "é\n"]], ids=["int", "str"])
def test_labels_of_any_kind_come_back(loss, classes):
    y = np.array(classes)[Y]
    model = TextClassifier(loss=loss, **QUICK).fit(X, y)
    assert model.classes_.tolist() == sorted(classes)
    assert model.score(X, y) > 0.98
    table = model.predict_proba([*X, ""])
    assert_allclose(table.sum(axis=1), 1)
    assert_array_equal(model.classes_[table[:-1].argmax(axis=1)], model.predict(X))


def test_a_text_stays_text():
    texts, labels = ["__label__1\nx", "__label__0\0x", ""] * 50, [0, 1, 2] * 50
    assert TextClassifier(epoch=20, **QUICK).fit(texts, labels).score(texts, labels) == 1


def test_a_path_gives_its_lines_or_records(tmp_path):
    model, texts = TextClassifier(**QUICK).fit(X, Y), [X[0], "", X[1]]
    records = [json.dumps({"note": X[2], "text": text}) for text in texts]
    for name, lines in (("texts.txt", texts), ("texts.jsonl", records)):
        (path := tmp_path / name).write_text("\n".join(lines), "utf-8")
        assert_array_equal(model.predict_proba(path), model.predict_proba(texts))


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), TextClassifier(**QUICK))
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
        (["a", "b"], [[1, 2], [1]], "train_supervised"),
        (["a", "b"], [1, float("nan")], "missing label"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier().fit(texts, labels)


def test_it_must_be_fitted():
    with pytest.raises(ValueError, match="call fit"):
        TextClassifier().predict(["a"])
