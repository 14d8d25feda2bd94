"""Skipped unless the original `fasttext` program is on the path."""

import shutil
import subprocess

import numpy as np
import pytest
from corpora import labelled, write
from numpy.testing import assert_allclose

from fastembed import FastText, TextClassifier, fasttext
from fastembed.models.fasttext import load_facebook_vectors, save_facebook_model

pytestmark = pytest.mark.skipif(not shutil.which("fasttext"), reason="fasttext is not installed")

WORDS = ["é0w1", "日7", "naïve", "🙂x", "a", "</s>"]
TEXTS = ["é0w1 日3 é0w2", "é2w5\t__label__c1 unseen\xa0word", "", "日本語 é1w1 é3w1 é4w9"]
TEXTS.append("plain words of ASCII, which are hashed many at a time; w1 0w2 " * 12)
OPTIONS = {"dim": 7, "minn": 1, "maxn": 4, "bucket": 900, "minCount": 1, "thread": 1, "verbose": 0}
QUANTIZING = [None, {}, {"cutoff": 400, "qnorm": True, "retrain": True, "dsub": 3}]


def original(*arguments, lines=(), **options):
    flags = [[f"-{name}"] + [value] * (value is not True) for name, value in options.items()]
    command = ["fasttext", *map(str, [*arguments, *(part for flag in flags for part in flag)])]
    text = "".join(line + "\n" for line in lines)
    output = subprocess.check_output(command, input=text, encoding="utf-8")
    return [line.split() for line in output.splitlines()]


def assert_same_vectors(path):
    model = fasttext.load_model(path)
    rows = np.array([row[1:] for row in original("print-word-vectors", path, lines=WORDS)], float)
    assert_allclose([model[word] for word in WORDS], rows, atol=1e-5, rtol=1e-4)
    sentences = np.array(original("print-sentence-vectors", path, lines=TEXTS), float)
    assert_allclose(list(map(model.get_sentence_vector, TEXTS)), sentences, atol=1e-5, rtol=1e-4)
    return model, rows


@pytest.mark.parametrize("quantizing", QUANTIZING, ids=["bin", "ftz", "pruned"])
@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("writer", ["original", "ours"])
def test_classifiers_give_the_same_answers(tmp_path, writer, loss, quantizing):
    many = quantizing == {}  # enough labels for the original to quantise its outputs
    train, stem = write(tmp_path / "train", labelled(1500, 300 if many else 6)), tmp_path / "model"
    options = OPTIONS | {
        "loss": loss,
        "wordNgrams": 3,
        "lr": 0.5,
        "minn": 1 + (loss in ("hs", "ova")),
    }
    path = stem.with_suffix(".bin" if quantizing is None else ".ftz")
    quantizing = {"qout": True} if many else quantizing
    if writer == "original":
        # With fewer than ten threads, it leaves part of its input matrix unset.
        original("supervised", input=train, output=stem, **options | {"thread": 12})
        if quantizing:
            original("quantize", input=train, output=stem, verbose=0, **quantizing)
    else:
        trained = fasttext.train_supervised(train, **options)
        if quantizing:
            trained.quantize(train, **quantizing)
        trained.save_model(path)
    model, _ = assert_same_vectors(path)
    theirs = original("predict-prob", path, "-", -1, lines=TEXTS)
    for row, labels, chances in zip(theirs, *model.predict(TEXTS, -1), strict=True):
        expected = dict(zip(row[::2], map(float, row[1::2]), strict=True))
        found = dict(zip(labels, chances, strict=True))
        # The tree leaves out labels below 1e-5, and rounding decides for those at that edge.
        absent = dict.fromkeys(found | expected, 0) if loss == "hs" else {}
        assert absent | found == pytest.approx(absent | expected, abs=1e-4)
    if loss in ("softmax", "hs"):  # the others' stepped probabilities tie
        scores = [float(row[1]) for row in original("test", path, train, 2)]
        assert model.test(train, 2) == pytest.approx(scores, abs=2e-3)


@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_models_trained_with_our_own_options_predict_the_same_there(tmp_path, loss):
    rows = [(f"topic {label[-1]}", " ".join(words)) for label, *words in labelled(900, 5)]
    for name, part in ("first.tsv", rows[:500]), ("all.tsv", rows):
        (tmp_path / name).write_text("\n".join(map("\t".join, [("y", "text"), *part])), "utf-8")
    options = OPTIONS | {"loss": loss, "preset": "good", "epoch": 5, "lowercase": True}
    first = fasttext.train_supervised(tmp_path / "first.tsv", labelField="y", **options)
    more = {"classWeight": "balanced", "validationFile": tmp_path / "all.tsv", "memoryLimit": 2**20}
    continued = fasttext.train_supervised(tmp_path / "all.tsv", pretrainedModel=first, **more)
    estimator = TextClassifier(**options).fit([x for _, x in rows], [y for y, _ in rows])
    texts = [text.replace("\xa0", " ").lower() for text in TEXTS]  # as the remembered rule has them
    for model in continued, estimator.to_fasttext(), estimator.quantize(cutoff=400):
        model.save_model(path := tmp_path / "model")
        theirs = original("predict-prob", path, "-", lines=texts)
        labels, chances = model.predict(texts)
        assert [[" ".join(row[:-1])] for row in theirs] == labels
        assert_allclose([[float(row[-1])] for row in theirs], chances, atol=1e-4)


@pytest.mark.parametrize("writer", ["original", "ours", "gensim's class"])
@pytest.mark.parametrize("kind", ["skipgram", "cbow"])
def test_word_vectors_are_the_same(tmp_path, writer, kind):
    sentences, path = [line[1:] for line in labelled()], tmp_path / "model.bin"
    train = write(tmp_path / "train", sentences)
    if writer == "original":
        original(kind, input=train, output=tmp_path / "model", **OPTIONS | {"thread": 12})
    elif writer == "ours":
        fasttext.train_unsupervised(train, kind, **OPTIONS).save_model(path)
    else:
        save_facebook_model(FastText(sentences, sg=kind == "skipgram", bucket=900), path)
    _, rows = assert_same_vectors(path)
    assert_allclose(load_facebook_vectors(path)[WORDS], rows, atol=1e-5, rtol=1e-4)
