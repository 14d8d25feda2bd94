import codecs
import gzip
import io
import json
import lzma
import pickle
import re
import time

import numpy as np
import pytest
from corpora import labelled, stems, write
from numpy.testing import assert_allclose, assert_array_equal

from fastembed import fasttext
from fastembed.classifier import network
from fastembed.fasttext import util
from fastembed.models.word2vec import LineSentence

LOSSES = ["softmax", "hs", "ns", "ova"]
TEXTS = ["é0w1 日3 é0w2", "é2w5", "", "never seen"]


def saved(model):
    model.save_model(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("thread", [1, 2, 16])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns_from_a_file_sorted_by_label(fit, valid_file, tmp_path, loss, thread):
    path = write(tmp_path / "sorted.txt", labelled(6000))
    lines, precision, recall = fit(path, loss=loss, thread=thread, epoch=1).test(valid_file)
    assert (lines, precision) == (200, recall)
    assert precision > 0.98


def test_a_deterministic_run_learns_as_much_on_any_number_of_threads(fit, monkeypatch):
    monkeypatch.setattr("fastembed.tasks.lines._BATCH_WORDS", (200, 200))
    assert saved(fit(thread=8, deterministic=True, epoch=2)) == saved(fit(epoch=2))


def test_softmax_probabilities_match_numpy(fit):
    model = fit(wordNgrams=2, minn=2, maxn=3)
    for text in TEXTS:
        scores = np.exp(model.get_output_matrix() @ model.get_sentence_vector(text))
        labels, chances = model.predict(text, k=-1)
        assert list(labels) == [model.labels[i] for i in np.argsort(-scores)]
        assert_allclose(chances, np.sort(scores / scores.sum())[::-1] + 1e-5, atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_list_equals_the_loop(fit, monkeypatch, loss):
    monkeypatch.setattr(network, "_BATCH_COST", 100)
    model, texts = fit(loss=loss, thread=3), TEXTS * 9
    labels, chances = model.predict(texts, 2, 0.2)
    for text, *found in zip(texts, labels, chances, strict=True):
        assert [list(each) for each in model.predict(text, 2, 0.2)] == list(map(list, found))
        assert len(found[0]) <= 2
        assert (found[1] >= 0.2).all()
    assert model.predict([]) == ([], [])


def test_newlines_are_spaces_and_unknown_texts_get_the_empty_texts_answer(fit):
    model = fit()
    assert_array_equal(model.predict("é0w1\né1w1\r\n")[1], model.predict("é0w1 é1w1")[1])
    assert_array_equal(model.predict("never seen", -1)[1], model.predict("", -1)[1])
    assert model.predict("", -1)[1].sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("loss", ["ova", "softmax"])
def test_several_labels_and_another_prefix(fit, tmp_path, loss):
    lines = [[*line, "#even"] if line[0] != "#c1" else line for line in labelled(600, prefix="#")]
    model = fit(write(tmp_path / "tags.txt", lines), label="#", loss=loss)
    model = fasttext.load_model(io.BytesIO(saved(model)))
    assert set(model.predict("é0w1 é0w2 é0w3 日1 日2", -1, 0.25)[0]) == {"#c0", "#even"}
    assert model.get_line("#even a #c1") == (["a", "</s>"], ["#even", "#c1"])
    assert model.test(io.StringIO("#c1 é1w1 é1w2\n\n#new é1w1\n")) == (2, 0.5, 0.5)


def test_scores_match_a_count_by_hand(fit, tmp_path):
    model, (zero, one, two) = fit(), (f"__label__c{i}" for i in range(3))
    lines = [
        [zero, "é0w1"],
        [zero, one, "é1w1"],
        [zero, "é1w2"],
        ["é0w1"],
        ["__label__new", "é0w1"],
    ]
    path = write(tmp_path / "test.txt", lines)
    assert model.test(path) == (4, 2 / 4, 2 / 5)
    scores = model.test_label(path)
    assert scores[zero] == {"precision": 0.5, "recall": 1 / 3, "f1score": 0.4}
    assert scores[one] == {"precision": 0.5, "recall": 1, "f1score": 2 / 3}
    assert np.isnan(scores[two]["f1score"])
    assert scores["__label__new"]["recall"] == 0
    assert model.get_meter(path).precision_recall_curve()[1].max() == 4 / 5
    meter = model.get_meter(write(tmp_path / "known.txt", lines[:4]))
    assert (meter.precision_at_recall(1, zero), meter.recall_at_precision(1, zero)) == (1, 1)
    assert meter.score_vs_true(one)[1].sum() == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda text: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b" ", b"\0", 1),
        lambda text: text.replace(b"\n", b"\n\n").replace(b" ", b"\t").rstrip(),
        lambda text: "label 日7 text\n".encode() + text,
    ],
)
def test_a_file_as_people_save_it(fit, train_file, tmp_path, change):
    (path := tmp_path / "train.gz").write_bytes(gzip.compress(change(train_file.read_bytes())))
    model = fit(wordNgrams=2)
    assert saved(fit(path, wordNgrams=2)) == saved(model)
    assert model.test(path) == model.test(train_file)


def test_folders_of_records_are_read_as_for_any_model(fit, train_file, tmp_path):
    lines = train_file.read_text("utf-8").splitlines()
    for name, part in ("a.jsonl", lines[:99]), ("b.json", lines[99:]):
        records = (json.dumps({"text": line, "body": line}) for line in part)
        (tmp_path / name).write_text("\n".join(records))
    model = fit()
    for source in tmp_path, str(tmp_path / "*.json*"), LineSentence(tmp_path, text_field="body"):
        assert saved(fit(source)) == saved(model)
        assert model.test(source) == model.test(train_file)
    with pytest.raises(ValueError, match="lowercase"):
        fit(LineSentence(tmp_path, lowercase=True))


def test_unseen_labels_are_misses_unless_they_betray_a_table(fit):
    model = fit()
    assert model.test(io.StringIO("__label__c1 __label__x,y é1w1\n__label__x é1w1")) == (
        2,
        0.5,
        1 / 3,
    )
    assert model.test(io.StringIO("__label__x é1w1")) == (1, 0, 0)
    with pytest.raises(ValueError, match="table"):
        model.test(io.StringIO("__label__c1;é1w1 é1w2"))


def test_set_args_and_zeros_for_the_models_own_settings(fit):
    model = fit()
    model.set_args(fit(epoch=2).f.getArgs())
    assert model.epoch == 2
    model.quantize(epoch=0, lr=0, thread=0)
    assert model.is_quantized()


@pytest.mark.parametrize(
    ("odd", "plain"),
    [
        ({"minn": 5, "maxn": 3}, {}),
        ({"minn": -1, "maxn": -1, "wordNgrams": 0}, {}),
        ({"minCount": -1, "minCountLabel": -1, "ws": 0, "t": 7}, {}),
        ({"thread": 0, "lrUpdateRate": 0}, {"lrUpdateRate": 1}),
        ({"seed": -1}, {"seed": 2**32 - 1}),
    ],
    ids=str,
)
def test_the_originals_edge_values_mean_what_they_do_there(fit, tmp_path, odd, plain):
    fit(**odd, epoch=2).save_model(tmp_path / "odd.bin")
    models = fasttext.load_model(tmp_path / "odd.bin"), fit(**plain, epoch=2)
    assert_allclose(*(model.predict(TEXTS, -1)[1] for model in models), atol=1e-5)


def test_no_epochs_convert_pretrained_vectors(fit, tmp_path):
    (tmp_path / "start.vec").write_text("1 2\né0w1 3 4\n", "utf-8")
    for still in ({"epoch": 0}, {"lr": 0}):
        model = fit(dim=2, pretrainedVectors=tmp_path / "start.vec", **still)
        assert model["é0w1"].tolist() == [3, 4]


def test_a_threshold_of_one_or_more_keeps_every_word(train_file):
    options = {"dim": 4, "epoch": 1, "maxn": 0, "thread": 1}
    models = (fasttext.train_unsupervised(train_file, t=t, **options) for t in (0, 1, 50))
    assert len({model.get_input_matrix().tobytes() for model in models}) == 1


def test_words_that_are_not_utf8_are_kept(fit, tmp_path):
    (path := tmp_path / "latin.txt").write_bytes(b"__label__a caf\xe9\n__label__b tea\n" * 50)
    model = fit(path)
    assert model.test(path)[1] == 1
    assert "caf\ufffd" in model.get_words(on_unicode_error="replace")
    with pytest.raises(UnicodeDecodeError, match="on_unicode_error"):
        model.get_words()


def test_accessors_agree(fit):
    model = fit(minn=3, maxn=3)
    matrix, (texts, rows) = model.get_input_matrix(), model.get_subwords("é0w1")
    assert matrix.shape == (len(model.words) + 2000, model.get_dimension())
    assert texts == ["é0w1", "<é0", "é0w", "0w1", "w1>"]
    assert rows.tolist() == [model.get_word_id("é0w1"), *map(model.get_subword_id, texts[1:])]
    assert_allclose(model["é0w1"], matrix[rows].mean(axis=0), atol=1e-6)
    assert_array_equal(model.get_input_vector(len(matrix) - 1), matrix[-1])
    assert (model.words[0], "é0w1" in model, "__label__c0" in model) == ("</s>", True, False)
    assert (model.get_label_id(model.labels[1]), model.get_label_id("é0w1")) == (1, -1)
    assert (model.loss, model.f.getArgs().loss.name, model.epoch) == ("softmax", "softmax", 10)
    assert fasttext.tokenize("a\xa0b\tc\nd") == ["a\xa0b", "c", "</s>", "d"]
    assert saved(pickle.loads(pickle.dumps(model))) == saved(model)


def test_pretrained_vectors(fit, tmp_path):
    (path := tmp_path / "start.vec").write_text("2 2\né0w1 1 2\nextra 3 4\n", "utf-8")
    model = fit(pretrainedVectors=path, dim=2, lr=1e-9)
    assert_allclose([model["é0w1"], model["extra"]], [[1, 2], [3, 4]], atol=1e-5)
    with pytest.raises(ValueError, match=r"dimension 2.*dim is 9"):
        fit(pretrainedVectors=path)


@pytest.mark.parametrize("options", [{}, {"qnorm": True, "qout": True, "dsub": 4}], ids=str)
@pytest.mark.parametrize("cutoff", [0, 300])
@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_quantizing(fit, train_file, valid_file, loss, cutoff, options):
    model = fit(wordNgrams=2, loss=loss, dim=30)
    size = len(saved(model))
    model.quantize(train_file, cutoff=cutoff, retrain=True, **options)
    loaded = fasttext.load_model(io.BytesIO(saved(model)))
    assert loaded.is_quantized()
    assert len(saved(loaded)) < size / 3
    assert loaded.test(valid_file)[1] > 0.95
    assert_array_equal(loaded.get_sentence_vector(TEXTS[0]), model.get_sentence_vector(TEXTS[0]))
    for refused in (loaded.quantize, loaded.get_input_matrix):
        with pytest.raises(ValueError, match="quantised"):
            refused()


@pytest.mark.parametrize(
    "options", [{}, {"model": "cbow", "loss": "hs"}, {"loss": "softmax"}], ids=str
)
def test_unsupervised_vectors_and_reducing_them(tmp_path, options):
    words, sentences = stems(30)
    path = write(tmp_path / "text.txt", sentences)
    model = fasttext.train_unsupervised(path, dim=24, bucket=9000, t=0.1, thread=1, **options)
    for width in (24, 12):
        assert util.reduce_model(model, width)["new"].shape == (width,)
        assert model.get_nearest_neighbors(words[0] + "ing", 1)[0][1][:8] in words[:3]
        assert model.get_analogies(words[0] + "s", words[0], words[9])[0][1][:8] in words[9:12]
    assert np.linalg.norm(model.get_sentence_vector(f"{words[0]}\n")) == pytest.approx(1)
    with pytest.raises(ValueError, match="supervised"):
        model.predict("a")


def test_autotuning_beats_the_defaults_and_keeps_what_was_given(train_file, valid_file):
    given = {"dim": 10, "thread": 1, "bucket": 5000}
    plain = fasttext.train_supervised(train_file, epoch=1, **given)
    tuned = fasttext.train_supervised(
        train_file, epoch=1, **given, autotuneValidationFile=valid_file, autotuneDuration=1
    )
    assert tuned.test(valid_file)[1] > plain.test(valid_file)[1]
    assert (tuned.epoch, tuned.dim) == (1, 10)


@pytest.mark.slow
def test_autotuning_to_a_size(train_file, valid_file):
    search = {"autotuneValidationFile": valid_file, "autotuneDuration": 2, "dim": 10}
    metric = "precisionAtRecall:50:__label__c1"
    model = fasttext.train_supervised(
        train_file, autotuneModelSize="16k", autotuneMetric=metric, **search
    )
    assert model.is_quantized()
    assert len(saved(model)) <= 16_000
    with pytest.raises(RuntimeError, match="autotuneModelSize"):
        fasttext.train_supervised(
            train_file, autotuneModelSize=99, **search | {"autotuneDuration": 1}
        )


def test_autotuning_stops_a_trial_when_its_time_is_up(fit, valid_file, monkeypatch):
    clock = iter(range(10**9))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    with pytest.raises(RuntimeError, match="autotuneDuration"):
        fit(epoch=10**9, autotuneValidationFile=valid_file, autotuneDuration=50)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (b"", {}, "is empty"),
        (b"no labels here\n", {}, "no labelled line"),
        ("__label__a word\n".encode("utf-16"), {}, "UTF-16"),
        ("__label__a\xa0two words\n".encode(), {}, "plain space"),
        (b"__label__a\n__label__b\n", {}, "no words"),
        (b"__label__a word\n", {"loss": "ns"}, "single label"),
        (b"__label__a word\n", {"minCount": 5}, "lower minCount"),
        (b"__label__a word\n", {"minCountLabel": 5}, "lower minCountLabel"),
        *(
            (b"", bad, next(iter(bad)))
            for bad in ({"dim": 0}, {"lr": 0}, {"loss": "x"}, {"label": ""})
        ),
        (b"", {"bucket": 0, "wordNgrams": 2}, "bucket"),
        (b"", {"autotuneValidationFile": "x", "deterministic": True}, "leave out"),
        (b"", {"autotuneValidationFile": "missing.txt"}, "missing.txt"),
        (b"", {"autotuneValidationFile": "x", "autotuneMetric": "f2"}, "autotuneMetric"),
    ],
)
def test_bad_training_input_is_named(fit, tmp_path, text, options, message):
    (tmp_path / "bad.txt").write_bytes(text)
    with pytest.raises(ValueError, match=message):
        fit(tmp_path / "bad.txt", **options)


def test_other_misuse(fit, tmp_path):
    with pytest.raises(TypeError, match="epochs"):
        fit(epochs=3)
    with pytest.raises(RuntimeError, match="lower lr"):
        fit(lr=1e6)
    with pytest.raises(ValueError, match=r"table.*comma"):
        fit(write(tmp_path / "table.csv", [["__label__a,some", "text"]]))
    model = fit()
    with pytest.raises(ValueError, match="k must"):
        model.predict("a", k=0)
    with pytest.raises(TypeError, match="NoneType"):
        model.predict(["a", None])
    with pytest.raises(ValueError, match="no labelled line"):
        model.test(write(tmp_path / "plain.txt", [["a"]]))


def test_downloading(tmp_path, monkeypatch):
    (tmp_path / "cc.en.300.bin.gz").write_bytes(gzip.compress(b"model"))
    monkeypatch.setattr(util, "_DOWNLOADS", tmp_path.as_uri() + "/")
    monkeypatch.chdir(tmp_path)
    assert (tmp_path / util.download_model("en")).read_bytes() == b"model"
    with pytest.raises(FileExistsError, match="if_exists"):
        util.download_model("en")


def test_small_helpers():
    assert util.test([["a"], ["b"]], [["a", "c"], ["c"]]) == (1 / 2, 1 / 3)
    assert util.find_nearest_neighbor(np.array([3, 2, 1.0]), np.eye(3), {0}) == 1


def test_cooking_reaches_the_tutorials_figure(data, tmp_path):
    folder = data / "classification"
    train = lzma.decompress((folder / "cooking.train.txt.xz").read_bytes())
    for name, text in (("train", train), ("valid", (folder / "cooking.valid.txt").read_bytes())):
        (tmp_path / name).write_bytes(re.sub(rb"([.!?,'/()])", rb" \1 ", text).lower())
    model = fasttext.train_supervised(tmp_path / "train", 1.0, epoch=25, wordNgrams=2, thread=2)
    assert model.test(tmp_path / "valid")[1] > 0.599 - 0.02
