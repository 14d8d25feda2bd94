"""What the classifier has beyond the original's: tables, weights, validation and the rest."""

import csv
import io
import json
import logging
import re
import tracemalloc
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from corpora import labelled, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import precision_recall_fscore_support

from fastembed import fasttext, presets
from fastembed._base.arrays import Ragged
from fastembed._base.spool import Budget
from fastembed.classifier.reading import LineSplitter
from fastembed.cli import main
from fastembed.fasttext import UndertrainedWarning
from fastembed.tasks.lines import LineStore, records_of
from fastembed.text.splitter import Splitter
from fastembed.training.checkpoints import Checkpoints

LOSSES = ["softmax", "hs", "ns", "ova"]
NAMES = ["Science and Tech", "a, b", "7"]
ROWS = [{"body": " ".join(words), "topic": NAMES[int(x[-1])]} for x, *words in labelled()]
FIELDS = {"textField": "body", "labelField": "topic"}


def saved(model):
    model.save_model(file := io.BytesIO())
    return file.getvalue()


def write_table(path, rows):
    frame = pd.DataFrame(rows)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        how = {"encoding": "utf-8-sig", "lineterminator": "\r\n", "quoting": csv.QUOTE_MINIMAL}
        frame.to_csv(path, sep="\t" if path.suffix == ".tsv" else ",", **how)
    return path


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.parquet"])
def test_every_kind_of_table_gives_the_same_model(fit, tmp_path, name):
    model = fit(table := write_table(tmp_path / name, ROWS), **FIELDS)
    assert saved(model) == saved(fit(write_table(tmp_path / "t.jsonl", ROWS), **FIELDS))
    loaded = fasttext.load_model(io.BytesIO(saved(model)))
    assert sorted(loaded.labels) == sorted(f"__label__{name}" for name in NAMES)
    assert loaded.predict("é0w1 é0w2")[0] == ("__label__Science and Tech",)
    assert loaded.test(table) == (600, 1, 1)
    assert loaded.test(io.StringIO("__label__7 é2w1")) == (1, 1, 1)
    renamed = write_table(tmp_path / "r.csv", [{"text": "é2w1", "y": 7}, {"text": "a", "y": 8}])
    assert loaded.test(renamed, text_field="text", labelField="y") == (2, 0.5, 0.5)


def test_a_cell_may_hold_several_labels_a_number_or_none(fit, tmp_path, caplog):
    cells = [["x y", 1], 1.0, None, "", "__label__a __label__b c", True]
    lines = (json.dumps({"text": "a\nb __label__z", "y": cell}) for cell in cells)
    (path := tmp_path / "t.jsonl").write_text("\n".join(lines))
    with caplog.at_level(logging.WARNING):
        model = fit(path, label_field="y")
    found = {name[9:]: count for name, count in zip(*model.get_labels(True), strict=True)}
    assert found == {"1": 2, "x y": 1, "a": 1, "b c": 1, "True": 1}
    assert sorted(model.words) == ["</s>", "a", "b"]
    assert "skipping 2 lines" in caplog.text


@pytest.mark.parametrize(
    ("rule", "messy"),
    [
        ({"lowercase": True, "tokenize": True}, lambda words: ", ".join(words).upper() + "!"),
        ({"separators": "|"}, "|".join),
    ],
    ids=["tokenize", "separators"],
)
def test_the_splitting_is_remembered(fit, train_file, tmp_path, rule, messy):
    lines = [[label.upper().replace("__LABEL__", "#_"), messy(x)] for label, *x in labelled()]
    model = fit(path := write(tmp_path / "messy", lines), label="#_", wordNgrams=2, **rule)
    plain, loaded = fit(wordNgrams=2), fasttext.load_model(io.BytesIO(saved(model)))
    assert sorted(loaded.labels) == ["#_C0", "#_C1", "#_C2"]
    assert loaded.test(path) == plain.test(train_file)
    words = ["é1w1", "日3", "é2w2"]
    assert loaded.get_line(messy(words))[0] == [*words, "</s>"]
    for ask in (lambda m, x: m.predict(x, -1)[1], lambda m, x: m.predict_proba([x])):
        assert_array_equal(ask(loaded, messy(words)), ask(plain, " ".join(words)))


@given(
    st.text(st.characters(max_codepoint=127)) | st.text(),
    st.booleans(),
    st.sampled_from([False, True, "letters"]),
)
def test_a_classifier_splits_as_the_word_models_do(text, lowercase, tokenize):
    splitter = Splitter(lowercase, tokenize)
    found = LineSplitter(splitter, "")(text.encode()).decode()
    assert re.findall("[^ \n]+", found) == splitter.split(text)


def test_notes_that_are_cut_or_damaged_are_refused(fit):
    content, plain = saved(fit(lowercase=True)), saved(fit())
    assert content.startswith(plain)
    for size in range(len(plain) + 1, len(content)):
        with pytest.raises(EOFError, match="truncated"):
            fasttext.load_model(io.BytesIO(content[:size]))
    for old, new in (b"true", b'"no"'), (b"lowercase", b"uppercase"), (b'{"lower', b'["lower'):
        with pytest.raises(ValueError, match="damaged"):
            fasttext.load_model(io.BytesIO(content.replace(old, new)))


# One text is "a" nine times in ten, so a trained model gives it the weighted share of "b".
AMBIGUOUS = ["__label__a x"] * 9 + ["__label__b x"]


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
@pytest.mark.parametrize(
    ("weights", "share"),
    [
        ({}, 0.1),
        ({"classWeight": "balanced"}, 0.5),
        ({"class_weight": {"b": 27}}, 0.75),
        ({"class_weight": {"__label__a": 1 / 3}}, 0.25),
        ({"sampleWeight": ([5] * 9 + [180]) * 100}, 0.8),
    ],
    ids=["none", "balanced", "heavy", "light", "samples"],
)
def test_weights_give_the_weighted_optimum(fit, loss, weights, share):
    model = fit(io.StringIO("\n\n".join(AMBIGUOUS * 100)), loss=loss, lr=0.1, **weights)
    chance = model.predict_proba(["x"])[0, model.get_label_id("__label__b")]
    assert chance == pytest.approx(share, abs=0.04)


def test_a_weight_of_zero_leaves_a_row_out(fit, tmp_path):
    rows = [{"body": "noise", "topic": "7", "w": 0}] + [row | {"w": 2.5} for row in ROWS]
    weighted = fit(write_table(tmp_path / "w.csv", rows), **FIELDS, weightField="w")
    plain = fit(write_table(tmp_path / "p.csv", ROWS), **FIELDS)
    assert_array_equal(weighted.get_input_matrix(), plain.get_input_matrix())


def test_retraining_and_continuing_keep_the_class_weights(fit, tmp_path):
    (path := tmp_path / "t").write_text("\n".join([*AMBIGUOUS * 100, "__label__a y z"]))
    fit(path, lr=0.1, classWeight="balanced").save_model(tmp_path / "m.bin")
    (small := fasttext.load_model(tmp_path / "m.bin")).quantize(path, cutoff=3, retrain=True)
    for model in small, fasttext.train_supervised(path, pretrainedModel=tmp_path / "m.bin"):
        assert model.predict("x")[1][0] < 0.6


@pytest.mark.parametrize("loss", ["softmax", "ns", "ova"])
def test_continuing_adds_words_and_labels_and_keeps_the_old(fit, tmp_path, loss):
    lines = labelled(2000, 5)
    first = write(tmp_path / "first", [x for x in lines if x[0][-1] in "012"])
    # Of the old labels, the second file shows only half of their words.
    is_late = [
        x[0][-1] in "34" or not any(w[0] == "é" and w[-1] in "01234" for w in x) for x in lines
    ]
    second = write(tmp_path / "second", [x for x, late in zip(lines, is_late, strict=True) if late])
    old = fit(first, loss=loss, wordNgrams=2)
    before, test = saved(old), write(tmp_path / "test", labelled(500, 5))
    (tmp_path / "old.bin").write_bytes(before)
    for start in old, tmp_path / "old.bin":
        model = fasttext.train_supervised(second, 0.5, epoch=10, thread=1, pretrainedModel=start)
        assert (model.dim, model.loss, len(model.labels)) == (9, loss, 5)
        assert set(old.words) | {"é4w1"} <= set(model.words)
        assert model.test(test)[1] > max(0.93, fit(second, loss=loss).test(test)[1] + 0.04)
    assert saved(old) == before == (tmp_path / "old.bin").read_bytes()


@pytest.mark.parametrize("loss", LOSSES)
def test_continuing_starts_from_the_same_predictions(fit, tmp_path, loss):
    old, texts = fit(loss=loss, minn=2, maxn=3), ["é0w1 new", "é2w1 日7"]
    skewed = write(tmp_path / "skewed", [[old.labels[-1], "日299", "日7"]] * 999)
    with pytest.raises(ValueError, match=f"no text with the labels .*{old.labels[0]}"):
        fit(skewed, pretrained_model=old)
    retired = dict.fromkeys(old.labels[:-1], 0)
    model = fit(skewed, lr=1e-12, pretrained_model=old, class_weight=retired)
    columns = [model.get_label_id(label) for label in old.labels]
    assert_allclose(model.predict_proba(texts)[:, columns], old.predict_proba(texts), atol=1e-6)


def test_a_tree_that_gains_a_label_still_tells_the_old_ones_apart(fit, tmp_path):
    lines, texts = labelled(2000, 7), [f"é{n}w1 é{n}w2 é{n}w3 日1 日2 日3" for n in range(7)]
    old = fit(write(tmp_path / "old", [x for x in lines if x[0][-1] < "6"]), loss="hs")
    model = fit(path := write(tmp_path / "all", lines), lr=1e-12, pretrainedModel=old)
    columns = [model.get_label_id(f"__label__c{n}") for n in range(6)]
    # The new nodes agree with the old only to first order. Rows of zeros would give 1/7.
    assert np.trace(model.predict_proba(texts[:6])[:, columns]) / 6 > 0.5
    assert fit(path, pretrainedModel=old).test(write(tmp_path / "test", labelled(500, 7)))[1] > 0.98


@pytest.fixture
def overfitting(tmp_path):
    """Half of the labels are noise, which late epochs learn from each line's own word."""
    random = np.random.default_rng(0)
    lines = [
        [f"__label__c{random.integers(3)}" if random.random() < 0.6 else label, *words]
        for label, *words in labelled()
    ]
    return write(tmp_path / "noisy", lines)


def test_validation_keeps_the_best_epoch_and_stops_early(fit, overfitting, valid_file):
    class Watch:
        def on_epoch_end(self, model):
            seen.append(model.test(valid_file)[1])

    seen, options = [], {"epoch": 30, "wordNgrams": 2}
    fit(overfitting, **options, callbacks=[Watch()])
    model = fit(overfitting, **options, validationFile=valid_file)
    assert model.validation_scores == pytest.approx(seen)
    assert model.test(valid_file)[1] == seen[model.best_epoch - 1] == max(seen) > seen[-1]
    early = fit(overfitting, **options, validationFile=valid_file, patience=3)
    stop = next(n for n in range(1, 31) if n - 1 - np.argmax(seen[:n]) == 3)
    assert len(early.epoch_losses) == stop < 30
    assert early.test(valid_file)[1] == max(seen[:stop])


def test_a_validated_run_resumes_to_the_same_model(fit, overfitting, valid_file, monkeypatch):
    options = {"epoch": 30, "wordNgrams": 2, "validationFile": valid_file, "patience": 3}
    unbroken, take = fit(overfitting, **options), Checkpoints.take
    monkeypatch.setattr(Checkpoints, "take", lambda self: [take(self), 1 / 0])
    options["checkpoint"] = overfitting.with_name("checkpoint")
    for _ in unbroken.validation_scores:
        with pytest.raises(ZeroDivisionError):
            fit(overfitting, **options)
    resumed = fit(overfitting, **options)
    assert (saved(resumed), resumed.best_epoch) == (saved(unbroken), unbroken.best_epoch)


def store_of(count, memory, weights=1):
    """Line i has the one label i, and so takes six values."""
    store, weights = LineStore(Budget(memory)), np.resize(weights, count)
    for part in np.array_split(np.arange(count, dtype=np.int32), 7):
        none = Ragged.of_lengths(part[:0], np.zeros_like(part))
        store.append(records_of(none, [], Ragged.singles(part), np.ones_like(part), weights[part]))
    return store


@given(
    st.integers(7, 999), st.sampled_from([2**14, 2**30]), st.lists(st.integers(0, 9), min_size=1)
)
def test_an_epoch_gives_each_line_its_whole_weight(count, memory, weights):
    totals, store = np.zeros(count), store_of(count, memory, weights)
    for records, starts, shares in store.shuffled(np.random.default_rng(0)):
        np.add.at(totals, records[starts + 5], shares)
        assert (shares <= 2).all()
    assert_allclose(totals, np.resize(weights, count), rtol=1e-6)


def test_lines_on_disk_are_shuffled_across_the_whole_file():
    store = store_of(200_000, 2**22)
    epochs = [
        [records[starts + 5] for records, starts, _ in store.shuffled(np.random.default_rng(seed))]
        for seed in (0, 1)
    ]
    assert len(epochs[0]) > 10
    assert set(epochs[0][0]) != set(epochs[1][0])
    for buffer in epochs[0]:
        assert np.histogram(buffer[:1000], 4, (0, 200_000))[0].min() > 150


@pytest.mark.slow
def test_more_data_takes_the_same_memory_under_a_limit(fit, valid_file, tmp_path, monkeypatch):
    monkeypatch.setattr("fastembed.corpus.split.PIECE_WORDS", 2**14)
    monkeypatch.setattr("fastembed.files.lines.BLOCK_BYTES", 2**16)
    lines, peaks = labelled(30_000), []
    for copies in 1, 8:
        path = write(tmp_path / "sorted", (line for line in lines for _ in range(copies)))
        tracemalloc.start()
        model = fit(path, epoch=1, wordNgrams=2, memory_limit=2**20, temp_dir=tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert model.test(valid_file)[1] > 0.98
    assert peaks[1] < 1.2 * peaks[0]


def test_the_preset_learns_where_the_defaults_warn(train_file, valid_file):
    options = {"dim": 10, "thread": 1}
    with pytest.warns(UndertrainedWarning, match="preset"):
        weak = fasttext.train_supervised(train_file, wordNgrams=2, epoch=2, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        good = fasttext.train_supervised(train_file, preset="good", **options)
    assert good.test(valid_file)[1] > 0.98 > weak.test(valid_file)[1]
    kept = fasttext.train_supervised(train_file, preset="good", epoch=3, wordNgrams=1, **options)
    assert (kept.epoch, kept.wordNgrams, kept.lr) == (3, 1, good.lr)


def test_noise_that_more_epochs_cannot_fit_gives_no_warning(fit):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = fit(io.StringIO("__label__a x\n__label__b x\n" * 20_000), epoch=5)
    assert model.epoch_losses[-1] > 0.69


@given(st.integers(1, 10**10), st.integers(0, 10**4), st.integers(1, 10**6))
def test_the_preset_is_usable_at_any_size(texts, length, labels):
    for uses in texts, 3 * texts:
        chosen = presets.for_classifier(texts, length * texts, labels, uses, None)
        most = 1.5 if chosen["minn"] == 1 else 1  # many small n-grams share each step
        assert (5 <= chosen["epoch"] <= 200, 0 < chosen["lr"] <= most) == (True, True)


def test_the_report_matches_scikit_learn(fit, overfitting):
    model, lines = (
        fit(),
        [line.split(" ", 1) for line in overfitting.read_text("utf-8").splitlines()],
    )
    lines.append(["__label__new", "é0w1"])
    true, predicted = [x for x, _ in lines], [model.predict(text)[0][0] for _, text in lines]
    report = model.report(io.StringIO("\n".join(map(" ".join, lines))))
    how = {"labels": list(report.labels), "zero_division": 0}
    expected = precision_recall_fscore_support(true, predicted, average=None, **how)
    assert_allclose([*report.labels.values()], np.transpose(expected))
    for name in "micro", "macro":
        mean = precision_recall_fscore_support(true, predicted, average=name, **how)[:3]
        assert getattr(report, name) == pytest.approx((*mean, 601))
    wrong = Counter(pair for pair in zip(true, predicted, strict=True) if pair[0] != pair[1])
    assert {(a, b): count for a, b, count in report.confusions} == wrong
    assert report.confusions[0][2] == max(wrong.values())
    assert "{2:7}  {0} -> {1}".format(*report.confusions[0]) in str(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classWeight": {"c9": 2}}, "'c9' has a class weight"),
        ({"classWeight": {"c0": -1}}, "at least 0"),
        ({"classWeight": "even"}, "balanced"),
        ({"classWeight": dict.fromkeys(["c0", "c1", "c2"], 0)}, "zero"),
        ({"sampleWeight": [1, 2]}, "600 texts, and there are 2"),
        ({"sampleWeight": [1] * 601}, "600 texts, and there are 601"),
        ({"sampleWeight": [np.nan] * 600}, "finite"),
        ({"sampleWeight": [0] * 600}, "zero"),
        ({"weightField": "w"}, "only a table"),
        ({"labelField": "y"}, "no column"),
        ({"patience": 2}, "validation file"),
        ({"validationFile": "missing.txt"}, "missing.txt"),
        ({"validationFile": io.StringIO("no label")}, "no labelled line"),
        ({"preset": "best"}, "'good'"),
        ({"preset": "good", "autotuneValidationFile": "x"}, "leave out preset"),
        ({"tokenize": True, "separators": ","}, "only one"),
        ({"memory_limit": 512}, "in bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_options_are_named(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)


def test_what_cannot_be_continued_or_read_is_named(fit, tmp_path):
    model = fit()
    for change in {"dim": 5}, {"loss": "hs"}, {"lowercase": True}:
        with pytest.raises(ValueError, match=f"has {next(iter(change))}=.*cannot change"):
            fit(pretrainedModel=model, **change)
    model.quantize()
    with pytest.raises(ValueError, match="quantised"):
        fit(pretrainedModel=model)
    table = write_table(tmp_path / "w.csv", [{"text": "a", "y": 1, "w": x} for x in (1, "lots")])
    with pytest.raises(ValueError, match=r"w\.csv, line 3: the weight is 'lots'"):
        fit(table, labelField="y", weightField="w")


def test_the_command_takes_the_options(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "t.csv", [row | {"body": row["body"].upper()} for row in ROWS])
    (tmp_path / "q.txt").write_text("É0W1 É0W2\n", "utf-8")
    fields = "--text-field body --label-field topic --lowercase --dim 8 --thread 1"
    more = "--preset good --validation-file t.csv --patience 2 --memory-limit 1M"
    assert main(f"supervised t.csv a.bin {fields} {more} --class-weight 7=2".split()) == 0
    assert "Epoch 1: loss" in (log := capsys.readouterr().err) and "Kept epoch" in log
    assert fasttext.load_model("a.bin").f.getArgs().class_weight == {"7": 2}
    assert main(["supervised", "t.csv", "b.bin", "--pretrained-model=a.bin", "--epoch=1"]) == 0
    assert main(["test", "b.bin", "t.csv", "--report"]) == 0
    assert "macro average" in (printed := capsys.readouterr().out) and "P@1\t1\n" in printed
    assert main(["predict", "b.bin", "q.txt", "--prob"]) == 0
    assert capsys.readouterr().out.split("\t")[0] == "__label__Science and Tech"
