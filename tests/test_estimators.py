"""scikit-learn's conventions, and what works without scikit-learn."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import validate_data

import fastembed
from fastembed import KeyedVectors, Pooler, TextClassifier
from fastembed.counts import LSA, Tfidf

TEXTS = ["w1 w2", "w3 w2", "w4 w5"]


def as_texts(rows):
    """Make a word of each number, so that near rows share words."""
    return [" ".join(f"w{int(2 * x) % 16 + 16 * (i % 12)}" for i, x in enumerate(r)) for r in rows]


class OnNumbers:
    """scikit-learn checks only estimators of tables, so this turns each row into a text."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.no_validation = True
        tags.input_tags.one_d_array = tags.input_tags.string = False
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = []
        return tags

    def _call(self, method, X, *rest):
        is_table = not isinstance(X, list) or not isinstance(X[0], str)
        texts = as_texts(validate_data(self, X, reset="fit" in method)) if is_table else X
        return getattr(super(), method)(texts, *rest)

    def fit(self, X, y=None, *rest):
        return self._call("fit", X, y, *rest)


class TransformerOnNumbers(OnNumbers):
    def transform(self, X):
        return self._call("transform", X)

    def fit_transform(self, X, y=None):
        return self._call("fit_transform", X, y)


class CheckedTfidf(TransformerOnNumbers, Tfidf):
    pass


class CheckedLSA(TransformerOnNumbers, LSA):
    pass


class CheckedPooler(TransformerOnNumbers, Pooler):
    pass


class CheckedClassifier(OnNumbers, TextClassifier):
    def partial_fit(self, X, y, classes=None):
        texts = as_texts(validate_data(self, X, reset=not hasattr(self, "classes_")))
        return super().partial_fit(texts, y, classes)

    def predict(self, X):
        return self._call("predict", X)

    def predict_proba(self, X):
        return self._call("predict_proba", X)


def vectors():
    wv = KeyedVectors(3)
    wv.add_vectors([f"w{i}" for i in range(192)], np.random.default_rng(0).normal(size=(192, 3)))
    return wv


@pytest.mark.parametrize(
    ("estimator", "exceptions"),
    [
        (CheckedTfidf(), {}),
        (CheckedLSA(1), {"check_dont_overwrite_parameters": "wv and dv are named as in Doc2Vec"}),
        (CheckedPooler(vectors()), {}),
        (CheckedPooler(vectors(), "tfidf"), {}),
        (CheckedClassifier(dim=8, lr=0.5, epoch=20, thread=1), {}),
    ],
    ids=["Tfidf", "LSA", "mean", "weighted", "TextClassifier"],
)
def test_scikit_learns_checks(estimator, exceptions):
    results = check_estimator(estimator, expected_failed_checks=exceptions, on_skip=None)
    assert sum(x["status"] == "passed" for x in results) > 20


@pytest.mark.parametrize("make", [lambda: Pooler(vectors(), "sif"), lambda: LSA(2)])
def test_output_as_a_dataframe(make, tmp_path):
    pandas = pytest.importorskip("pandas")
    texts, expected = pandas.DataFrame({"text": TEXTS}, [7, 8, 9]), make().fit_transform(TEXTS)
    step = clone(make().set_output(transform="pandas"))
    tables = [step.fit_transform(texts), step.transform(texts["text"])]
    step.save(tmp_path / "step")
    with sklearn.config_context(transform_output="pandas"):
        tables += [make().fit_transform(texts), step.load(tmp_path / "step").transform(texts)]
    for table in tables:
        assert table.index.tolist() == [7, 8, 9]
        assert table.columns[1] == f"{type(step).__name__.lower()}1"
        assert_allclose(table, expected, atol=1e-6)


def test_nested_parameters():
    lsa = clone(LSA(1, tfidf=Tfidf()).set_params(tfidf__min_df=2))
    assert lsa.fit(TEXTS).wv.index_to_key == ["w2"]
    assert not hasattr(lsa.tfidf, "idf_")


@pytest.mark.parametrize("routing", [False, True])
def test_fit_parameters_pass_through_a_pipeline(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        lsa = LSA(2).set_fit_request(keys=True) if routing else LSA(2)
        keys = {"keys" if routing else "lsa__keys": ["x", "y", "z"]}
        make_pipeline(lsa, StandardScaler()).fit(TEXTS, **keys)
    assert lsa.dv.index_to_key == ["x", "y", "z"]


@pytest.mark.parametrize("estimator", [Tfidf(), LSA(), Pooler(vectors(), "sif"), TextClassifier()])
def test_nothing_is_saved_or_named_before_fitting(estimator, tmp_path):
    assert isinstance(pickle.loads(pickle.dumps(estimator)), BaseEstimator)
    with pytest.raises(NotFittedError, match="call fit"):
        estimator.save(tmp_path / "unfitted")
    if hasattr(estimator, "transform"):
        with pytest.raises(NotFittedError):
            estimator.get_feature_names_out()


def test_clones_share_the_word_vectors(wv):
    twin = clone(Pooler(wv, "sif", a=0.5).fit(TEXTS))
    assert (twin.wv is wv, twin.a, hasattr(twin, "weights_")) == (True, 0.5, False)


def test_the_estimators_are_listed():
    assert {"Pooler", "TextClassifier"} < set(dir(fastembed))


WITHOUT_SCIKIT_LEARN = """
import inspect, sys
for package in ("", ".models", ".fasttext", ".counts", ".analysis"):
    exec(f"from fastembed{package} import *")
    assert inspect.getmembers(sys.modules[f"fastembed{package}"])
from fastembed.cli import main
for command in (
    "embed vectors.kv texts.txt first.npy --pooling sif --save-pooler texts.pooler",
    "embed texts.pooler texts.txt second.npy",
):
    assert main(command.split()) == 0
for statement in ("from fastembed import Pooler", "counts.LSA", "import fastembed.counts.tfidf"):
    try:
        exec(statement)
    except ImportError as error:
        print(error)
"""


def test_without_scikit_learn_commands_work_and_estimators_give_the_install_line(wv, tmp_path):
    wv.save(tmp_path / "vectors.kv")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    code = "import os, sys; sys.modules['sklearn'] = None; import fastembed; "
    code += f"os.chdir({str(tmp_path)!r}){WITHOUT_SCIKIT_LEARN}"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.count('pip install ".[sklearn]"') == 3
    for name in ("first.npy", "second.npy"):
        assert_allclose(np.load(tmp_path / name), Pooler(wv, "sif").fit_transform(TEXTS), atol=1e-6)
