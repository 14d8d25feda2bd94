"""The command that scores a corpus, and the other ways in which pipelines predict."""

import io
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import smart_open
from corpora import labelled
from numpy.testing import assert_allclose

from fastembed import fasttext
from fastembed.cli import main

KNOWN = 90  # the other texts have no word that the model knows
TEXTS = [" ".join(words) for _, *words in labelled(KNOWN)] + ["", 'a "quoted", text']
RECORDS = [{"id": number, "text": text, "more": f"x{number}"} for number, text in enumerate(TEXTS)]


@pytest.fixture
def model(fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastembed.files.lines.BLOCK_BYTES", 999)
    monkeypatch.setattr("fastembed.files.parquet._ROWS", 20)
    (model := fit(epoch=3, wordNgrams=2)).save_model("m.bin")
    return model


def score(arguments, workers=1):
    return main(["score", "m.bin", *arguments.split(), f"--workers={workers}"])


def save(name, records=RECORDS):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    frame = pd.DataFrame(records, columns=["id", "text", "more"])
    if ".parquet" in name:
        return frame.to_parquet(name, compression="zstd")
    with smart_open.open(name, "w", encoding="utf-8-sig", newline="") as file:
        if ".jsonl" in name:
            return file.writelines(json.dumps(record) + "\r\n\r\n" for record in records)
        frame.to_csv(file, sep="\t" if ".tsv" in name else ",", index=False)


def load(name):
    if ".parquet" in name:
        return pd.read_parquet(name).to_dict("records")
    with smart_open.open(name, encoding="utf-8", newline="") as file:
        if ".jsonl" in name:
            return list(map(json.loads, file))
        return pd.read_csv(file, sep="\t" if ".tsv" in name else ",", na_filter=False).to_dict(
            "records"
        )


def assert_scored(model, found):
    labels, chances = model.predict(TEXTS)
    added = [(x.pop("prediction"), x.pop("probability")) for x in found]
    assert all(pd.isna(x) or x == "" for pair in added[KNOWN:] for x in pair)
    assert_allclose([float(x) for _, x in added[:KNOWN]], np.ravel(chances)[:KNOWN], atol=2e-5)
    assert [[f"__label__{x}"] for x, _ in added[:KNOWN]] == labels[:KNOWN]
    assert found == RECORDS


FORMATS = ["jsonl", "csv", "tsv.bz2", "parquet", "jsonl.gz", "jsonl.xz", "jsonl.zst", "jsonl.lz4"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_records_gain_two_fields_or_are_filtered(model, suffix):
    save(f"in.{suffix}")
    assert score(f"in.{suffix} out.{suffix}") == 0
    assert_scored(model, load(f"out.{suffix}"))
    assert score(f"in.{suffix} kept.{suffix} --label c1 --label __label__c2 --threshold 0.4") == 0
    columns = [model.get_label_id(f"__label__c{n}") for n in (1, 2)]
    is_kept = model.predict_proba(TEXTS)[:, columns].max(axis=1) >= 0.4
    assert 9 < is_kept.sum() < 80
    assert load(f"kept.{suffix}") == [RECORDS[at] for at in np.flatnonzero(is_kept[:KNOWN])]


def test_several_processes_mirror_a_folder_in_order(model):
    names = ["a.jsonl.gz", "deep/b.parquet", "deep/er/c.csv"]
    for name in names:
        save(f"in/{name}")
    save("in/empty.jsonl", [])
    save("in/empty.parquet", [])
    assert score("in out", workers=2) == 0
    for name in names:
        assert_scored(model, load(f"out/{name}"))
    assert load("out/empty.jsonl") == load("out/empty.parquet") == []
    assert score("in/**/*.csv some") == 0
    assert os.listdir("some") == ["c.csv"]


def test_lines_and_fields_keep_their_bytes(model):
    lines = ["é1w1 é1w2".encode(), b"", b"caf\xe9\t\xe2\x80\xa8 " + "é1w1 ".encode()]
    Path("in.txt").write_bytes(b"\n".join(lines))
    assert score("in.txt out.txt") == score("in.txt all.txt --threshold 0") == 0
    rows = [line.split(b"\t", 2) for line in Path("out.txt").read_bytes().split(b"\n")[:-1]]
    assert ([row[2] for row in rows], rows[0][0]) == (lines, b"c1")
    assert Path("all.txt").read_bytes() == b"\n".join(lines) + b"\n"
    line = '{"n":1.10,"big":123456789012345678901234567890,"body":"\\ud83d \\u00e91w1\\né1w2"}'
    Path("in.jsonl").write_text(line, "utf-8")
    assert score('in.jsonl out.jsonl --text-field body --prediction-field l"') == 0
    assert Path("out.jsonl").read_text("utf-8").startswith(line[:-1])
    assert load("out.jsonl")[0]['l"'] == "c1"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "cut', "malformed JSON"),
        ('{"body": "a"}', "no field 'text'"),
        ('{"text": 7}', "must be a string"),
        ('{"text": "a", "probability": 1}', "--probability-field"),
    ],
)
def test_a_bad_record_is_named_and_no_output_is_left_half_done(model, capsys, line, message):
    save("in/a.jsonl")
    Path("in/b.jsonl").write_text('{"text": "a"}\n' * 200 + line)
    os.mkdir("out")
    Path("out/b.jsonl").write_text("earlier")
    assert score("in out --force") == 1
    assert f"{Path('in/b.jsonl')}, line 201" in (error := capsys.readouterr().err)
    assert message in error
    assert_scored(model, load("out/a.jsonl"))
    assert Path("out/b.jsonl").read_text() == "earlier"
    assert sorted(os.listdir("out")) == ["a.jsonl", "b.jsonl"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in/a.jsonl in/a.jsonl", "also the input"),
        ("in in/scored", "within the input"),
        ("in/a.jsonl out.parquet", "suffix .jsonl"),
        ("in out --label c7", "no label 'c7'"),
        ("in out --threshold 65", "at most 1"),
        ("missing.txt out.txt", "missing.txt"),
        ("m.bin out.txt", "binary file"),
    ],
)
def test_misuse_is_named(model, capsys, arguments, message):
    save("in/a.jsonl")
    assert score(arguments) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
def test_the_matrix_holds_the_probabilities_of_predict(fit, monkeypatch, loss):
    monkeypatch.setattr("fastembed.classifier.network._BATCH_COST", 500)
    model = fit(loss=loss, thread=2)
    table = model.predict_proba(iter(TEXTS))
    assert (table.shape, table.dtype) == ((len(TEXTS), 3), np.float32)
    for row, labels, chances in zip(table, *model.predict(TEXTS, -1), strict=True):
        assert_allclose(row[list(map(model.get_label_id, labels))], chances, atol=3e-5)
    assert model.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_few_labels_are_scored_from_products_with_the_same_result(fit, monkeypatch, tmp_path, loss):
    fit_options = {"dim": 50, "loss": loss, "wordNgrams": 2, "bucket": 99_999}
    (trained := fit(**fit_options)).save_model(tmp_path / "m.bin")
    texts = [*TEXTS, " ".join(TEXTS * 2), "never seen before"]
    for model in trained, fasttext.load_model(tmp_path / "m.bin"):
        first, second = model.predict_proba(texts), model.predict_proba(texts[::-1])[::-1]
        assert type(model._network._scorer[0]).__name__ == "ProjectedRows"
        assert (first == second).all()
        assert [model.predict(x)[1][0] for x in texts] == np.ravel(model.predict(texts)[1]).tolist()
    monkeypatch.setattr("fastembed.classifier.network.MOST_PROJECTED", 0)
    assert_allclose(first, fit(**fit_options).predict_proba(texts), atol=2e-6)


def test_long_texts_from_many_threads_agree_with_a_list(fit):
    model, texts = fit(wordNgrams=2, minn=2, maxn=3), [f"{text} " * 40 for text in TEXTS]
    with ThreadPoolExecutor(4) as pool:
        found = [chances for _, chances in pool.map(lambda x: model.predict(x, -1), texts)]
    assert_allclose(found, pickle.loads(pickle.dumps(model)).predict(texts, -1)[1], rtol=0)


@pytest.mark.parametrize("mmap", [False, True])
def test_only_a_mapped_model_reads_the_files_own_pages(fit, tmp_path, mmap):
    fit(wordNgrams=2, bucket=200_000).save_model(path := tmp_path / "m.bin")
    before = (model := fasttext.load_model(path, mmap)).get_sentence_vector(TEXTS[0])
    with open(path, "r+b") as file:
        file.seek(-7_000_000, os.SEEK_END)
        file.write(bytes(6_900_000))
    assert (model.get_sentence_vector(TEXTS[0]) != before).any() == mmap


PIPELINE = """
import importlib.util, multiprocessing

def label(text):
    assert importlib.util.find_spec("fasttext")
    import fasttext.util
    from fasttext.FastText import _FastText
    from fasttext.util.util import reduce_model
    return _FastText("m.bin").predict(text, k=-1)[0][0], fasttext.load_model.__module__

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*label("é1w1"), *pool.apply(label, ["é2w1"]))
"""


@pytest.mark.slow
def test_the_alias_answers_import_fasttext_also_in_spawned_processes(model):
    Path("pipeline.py").write_text(PIPELINE, "utf-8")
    Path("fasttext.py").write_text("raise ImportError('the original')")
    printed = subprocess.check_output([sys.executable, "-m", "fastembed.alias", "pipeline.py"])
    ours = "fastembed.fasttext.FastText"
    assert printed.decode().split() == ["__label__c1", ours, "__label__c2", ours]


def test_piped_json_lines_are_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["__label__keep fine", "__label__drop id text"] * 50
    fasttext.train_supervised(lines, epoch=25, thread=1, verbose=0).save_model("m.bin")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"id": 1, "text": "fine"}')))
    assert main(["score", "m.bin", "-", "out"]) == 0
    assert json.loads(Path("out").read_text())["prediction"] == "keep"
