import io
import json
import subprocess
import sys

import numpy as np
import pytest
from corpora import assert_same_model, labelled, topics, write
from numpy.testing import assert_allclose, assert_array_equal

from fastembed import (
    Doc2Vec,
    FastText,
    GloVe,
    KeyedVectors,
    Word2Vec,
    fasttext,
    presets,
    simd_level,
)
from fastembed._base.settings import declared
from fastembed.cli import main, train
from fastembed.counts import Cooccurrences, ppmi, svd
from fastembed.models.poincare import PoincareModel


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "corpus.txt", topics())

    def run(command, status=0):
        try:
            found = main(command.split())
        except SystemExit as exit:
            found = exit.code
        out, err = capsys.readouterr()
        assert found == status, err
        run.err = err
        return err if status else out

    return run


@pytest.mark.parametrize(
    ("output", "layout"),
    [
        ("v", "native"),
        ("v.model.gz", "native"),
        ("v.bin", "binary"),
        ("v.vec.xz", "text"),
        ("v.glove", "glove"),
        ("v.bin --format text", "text"),
    ],
)
def test_train_then_query(run, output, layout):
    run(f"train corpus.txt {output} --sg --sample 0 --epochs 5")
    name = output.split()[0]
    assert f"format: {layout}\nkeys: 40\n" in run(f"info {name}")
    assert [line[:2] for line in run(f"similar {name} t1w0 -n 3").splitlines()] == ["t1"] * 3
    assert run(f"analogy {name} t0w0 t0w1 t1w0 --cosmul").startswith("t1")
    run(f"convert {name} few.txt --limit 5")
    assert len(KeyedVectors.load_word2vec_format("few.txt")) == 5


def test_flags_reach_the_model(run):
    run("train corpus.txt m --model skipgram --hs --negative 0 --vector-size 7 --shrink-windows 0")
    options = {"sg": 1, "hs": 1, "negative": 0, "vector_size": 7, "shrink_windows": False}
    assert_same_model(Word2Vec.load("m"), Word2Vec(topics(), epochs=50, **options))
    flags = {*train._arguments(Word2Vec), "cache_corpus", "memory_limit", "temp_dir"}
    assert flags == set(declared(Word2Vec())) - {
        "comment",
        "encoding",
        "unicode_errors",
        "separators",
    }


def test_glove_and_svd(run):
    flags = "--vector-size 6 --window 3 --symmetric 0 --memory-limit 1.5M --temp-dir ."
    run(f"train corpus.txt g --model glove --x-max 50 --keep word --epochs 2 {flags}")
    model = GloVe.load("g")
    options = {"window": 3, "symmetric": False}
    assert_same_model(model, GloVe(topics(), None, 6, x_max=50, output="word", epochs=2, **options))
    assert model.memory_limit == 3 * 2**19
    run(f"train corpus.txt s --model svd --smoothing 1 --power 0 {flags}")
    expected = svd(ppmi(Cooccurrences(topics(), **options), smoothing=1), 6, power=0)
    assert_array_equal(KeyedVectors.load("s").vectors, expected.vectors)
    assert run("similar s t1w0 -n 1").startswith("t1")
    assert "--x-max needs --model glove" in run("train corpus.txt m --model svd --x-max 3", 1)
    assert "--negative needs --model cbow" in run(
        "train corpus.txt m --model glove --negative 3", 1
    )
    assert "rank of at most 40" in run("train corpus.txt m --model svd", 1)


def test_raw_text(run, tmp_path):
    (tmp_path / "raw.txt").write_text("“Café,” हिन्दी—CAFÉ 42!", "utf-8")
    run("train raw.txt v --min-count 1 --tokenize --lowercase")
    assert set(KeyedVectors.load("v").index_to_key) == {"café", "हिन्दी", "42"}


def test_evaluate(run, tmp_path):
    (tmp_path / "v.txt").write_text("a 1 0\nb 1 1\nc 0 1\nd -1 1\n")
    (tmp_path / "pairs.csv").write_text("a,b,9\na,c,5\na,d,1\na,x,1\n")
    (tmp_path / "questions").write_text("a b c d\na b c x\n")
    assert run("evaluate v.txt --pairs pairs.csv --analogies questions").splitlines() == [
        "pairs.csv\tSpearman 1.0000\tcoverage 75.0%",
        "questions\taccuracy 1.0000\tcoverage 50.0%",
    ]
    (tmp_path / "wide.csv").write_text("x,y,n,score\na,b,1,9\na,c,2,5\na,d,3,1\n")
    for columns in "x y score", "0 1 3":
        assert "Spearman 1.0" in run(f"evaluate v.txt --pairs wide.csv --columns {columns}")


def test_odd_keys_are_found_and_shown_as_text(run):
    wv = KeyedVectors(1)
    wv.add_vectors([7, "\x1b[2J\t"], [[1], [1]])
    wv.save("v")
    assert run("similar v 7") == "'\\x1b[2J\\t'\t1.0000\n"


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train absent.txt v", 1, "absent.txt: No such file"),
        ("train absent.txt no/folder/v", 1, "no/folder/v: No such file"),
        ("train corpus.txt corpus.txt", 1, "also the input"),
        ("train corpus.txt -", 1, "/dev/stdout"),
        ("supervised -input corpus.txt -output -", 1, "/dev/stdout"),
        ("train absent.txt https://example.invalid/v.bin", 1, "cannot write to https://"),
        ("train absent.txt nowhere://v.bin", 1, "cannot write to nowhere://"),
        ("train corpus.txt v --checkpoint ./v", 1, "written twice"),
        ("train corpus.txt v --checkpoint corpus.txt", 1, "also the input"),
        ("embed old.txt corpus.txt v --save-pooler v", 1, "written twice"),
        ("train corpus.txt v.bin --separators 1 --checkpoint c", 1, "NAME.model"),
        ("train corpus.txt v.bin --separators 1 --model glove --checkpoint c", 1, "NAME.model"),
        ("train corpus.txt v.bin --separators 1 --model svd", 1, "NAME.model"),
        ("evaluate old.txt --analogies x --columns 0 1 2", 1, "--pairs"),
        ("train corpus.txt", 2, "required: output"),
        ("train corpus.txt old.txt --window 0", 1, "window must be at least 1"),
        ("train corpus.txt old.txt --min-count 9999", 1, "lower --min-count"),
        ("train corpus.txt old.txt --alpha 99 --sample 0", 1, "alpha=99"),
        ("train corpus.txt old.txt --window wide", 2, "--window"),
        ("similar old.txt A", 1, "'A' is not in the vocabulary; try 'a'"),
        ("similar corpus.txt a", 1, "corpus.txt, line 1"),
        ("evaluate old.txt", 1, "--pairs"),
        ("", 2, "COMMAND"),
    ],
)
def test_errors_are_one_line_and_harm_nothing(run, tmp_path, command, status, message):
    (tmp_path / "old.txt").write_text("a 0.5 2\n")
    (line,) = run(command, status).splitlines()
    assert message in line
    assert (tmp_path / "old.txt").read_text() == "a 0.5 2\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.txt", "old.txt"]


@pytest.mark.slow
def test_demo(run):
    assert "words/s" in run("demo corpus.txt")
    neighbours = dict(line.strip().split(": ") for line in run("demo").splitlines()[2:])
    assert len(neighbours) == 6
    assert {"integers", "int", "positive", "nonnegative"} & set(neighbours["integer"].split(", "))


def test_python_dash_m():
    output = subprocess.check_output([sys.executable, "-m", "fastembed", "info"], text=True)
    assert f"SIMD level: {simd_level()}" in output


@pytest.mark.parametrize(("output", "layout"), [("v.bin", "fasttext"), ("v.model", "native")])
def test_subword_vectors(run, output, layout):
    flags = "--model fasttext --sg --sample 0 --bucket 999 --min-n 2 --epochs 5"
    run(f"train corpus.txt {output} {flags}")
    assert f"format: {layout}\nkeys: 40\n" in run(f"info {output}")
    assert run(f"similar {output} t1wnew").startswith("t1")
    run(f"convert {output} again.bin --format fasttext")
    assert "minn: 2\n" in run("info again.bin")
    assert "--model fasttext" in run("train corpus.txt v --model cbow --bucket 9", 1)


def test_the_classifier_with_either_spelling(run, tmp_path, monkeypatch):
    def pipe(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    lines = write(tmp_path / "train.txt", labelled()).read_bytes()
    run(
        "supervised -input train.txt -output a -wordNgrams 2 -bucket 99 -lr 1 -thread 1 -saveOutput"
    )
    pipe(lines)
    run("supervised - b.bin --word-ngrams 2 --bucket 99 --lr 1 --thread 1")
    assert (tmp_path / "a.bin").read_bytes() == (tmp_path / "b.bin").read_bytes()
    assert "é0w1" in KeyedVectors.load_word2vec_format("a.vec")
    assert len(KeyedVectors.load_word2vec_format("a.output")) == 3
    run("quantize -input train.txt -output a -cutoff 300 -retrain -qnorm")
    run("quantize b.bin")
    assert "quantised: True" in run("info b.ftz")
    assert run("test a.ftz train.txt") == "N\t600\nP@1\t1\nR@1\t1\n"
    assert run("test-label a.bin train.txt -1").count("Recall : 1.000000") == 3
    pipe("é1w1 é1w2\n\né2w1".encode())
    rows = [row.split() for row in run("predict-prob a.bin - 2").splitlines()]
    assert [(row[0], len(row)) for row in rows[::2]] == [("__label__c1", 4), ("__label__c2", 4)]
    assert run("predict a.bin train.txt 1 2") == "\n" * 600
    assert "no labelled line" in run("supervised corpus.txt c", 1)
    assert "No such file" in run("supervised train.txt missing/c", 1)


def test_predict_answers_each_line_as_it_comes(run, tmp_path):
    write(tmp_path / "train.txt", labelled())
    run("supervised train.txt a.bin -lr 1")
    command = [sys.executable, "-m", "fastembed", "predict", "a.bin", "-"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, encoding="utf-8") as process:
        print("é1w1 é1w2", file=process.stdin, flush=True)
        assert process.stdout.readline() == "__label__c1\n"


def test_piped_output_holds_any_letter_and_may_be_cut_short(run, tmp_path):
    write(tmp_path / "train.txt", [["__label__猫", "a"], ["__label__犬", "b"]] * 50)
    run("supervised train.txt a.bin -lr 1")
    write(tmp_path / "new.txt", [["a"]] * 200_000)
    command = [sys.executable, "-m", "fastembed", "predict", "a.bin", "new.txt"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, encoding="utf-8") as process:
        assert process.stdout.readline() == "__label__猫\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_documents_from_json_lines(run, tmp_path):
    records = [{"body": " ".join(w).upper(), "id": f"d{i}"} for i, w in enumerate(topics(200))]
    (tmp_path / "d.jsonl").write_text("\n".join(map(json.dumps, records)))
    fields = "--text-field body --tag-field id --lowercase"
    run(f"train d.jsonl m --model doc2vec {fields} --dm 0 --dbow-words --sample 0 --epochs 30")
    for query in ("d1", "--tag d1", "--text T1W3", "d0 t1w0 --minus t0w0"):
        assert int(run(f"similar m {query} -n 1").split()[0][1:]) % 2 == 1
    run("embed m d.jsonl v.npy --text-field body")
    assert_array_equal(np.load("v.npy"), Doc2Vec.load("m").infer_vectors(topics(200)))
    assert "documents: 200" in run("info m")
    assert "needs --model doc2vec" in run("train corpus.txt m --dm 0", 1)
    assert "line 1: no field 'text'" in run("train d.jsonl m --model doc2vec", 1)


def test_embed_by_pooling_reuses_saved_weights(run, tmp_path):
    run("train corpus.txt v.bin")
    run("embed v.bin corpus.txt all.npy --pooling sif --save-pooler pooler")
    write(tmp_path / "new.txt", [[], topics()[0]])
    run("embed pooler new.txt new.npy")
    assert_allclose(np.load("new.npy"), [np.zeros(100), np.load("all.npy")[0]], atol=1e-6)


def test_phrases_keeps_every_line(run, tmp_path):
    lines = [["new", "york", "times", f"x{i}"] if i % 3 else [] for i in range(60)]
    write(tmp_path / "in.txt", lines)
    run("phrases in.txt out.txt --passes 2 --threshold 1")
    expected = [f"new_york_times x{i}" if i % 3 else "" for i in range(60)]
    assert (tmp_path / "out.txt").read_text().splitlines() == expected


def test_the_preset_gives_way_to_flags_and_writes_word2vecs_format(run):
    for output in ("m", "v.bin"):
        run(f"train corpus.txt {output} --preset best --epochs 2 --bucket 99 --sample 0")
    chosen = {"epochs": 2, "bucket": 99, "sample": 0, "vector_size": 192}
    (expected := FastText(topics(), **{**presets.BEST, **chosen})).refine(100)
    assert_same_model(FastText.load("m"), expected)
    found = KeyedVectors.load_word2vec_format("v.bin", binary=True)
    assert_array_equal(found.vectors, expected.wv.vectors)
    assert "--model glove" in run("train corpus.txt m --preset best --model glove", 1)


@pytest.mark.parametrize(
    "training",
    [
        "train raw.txt m {}",
        "train raw.txt m {} --model glove",
        "train raw.txt m {} --model svd --vector-size 4",
        "train raw.txt m {} --model doc2vec",
        "train raw.txt m {} --format binary",
        "train raw.txt m {} --model fasttext --bucket 9 --max-n 0 --format fasttext",
        "train raw.txt other {} --checkpoint m",
        "encode raw.txt ids {}; train ids first; convert first m --limit 3",
    ],
)
def test_new_texts_are_split_as_the_training_text_was(run, tmp_path, training):
    (tmp_path / "raw.txt").write_text("Paris, France.\nRome, Italy.\n" * 9)
    (tmp_path / "new.txt").write_text("PARIS, France!\nparis france\nOslo\n")
    for command in training.format("--lowercase --tokenize").split(";"):
        run(command)
    run("embed m new.txt new.npy")
    assert "1 of 3 texts had no known word" in run.err
    first, second, _ = np.load("new.npy")
    assert first.any()
    assert_array_equal(first, second)
    assert run("similar m --text Paris,France") == run("similar m --text paris/france")


def test_typed_words_and_senses_follow_the_rule_too(run, tmp_path):
    run("train corpus.txt m --lowercase --tokenize --model mssg --sense-words 40 --epochs 1")
    assert run("similar m T1W0,") == run("similar m t1w0")
    assert run("analogy m T0W0 T0W1 T1W0") == run("analogy m t0w0 t0w1 t1w0")
    (tmp_path / "new.jsonl").write_text('{"body": "T1W0, t1w1"}\n{"body": "new"}')
    assert run("senses tag m new.jsonl --text-field body").startswith("t1w0#")
    assert "1 of 2 texts" in run.err
    assert "--lowercase" in run("evaluate m --pairs x --case-sensitive", 1)


def test_vectors_with_capitals_or_punctuation_get_their_texts_unchanged(run, tmp_path):
    (tmp_path / "v.txt").write_text("US 1 0\nus 0 1\nu.s. 2 2\n")
    (tmp_path / "new.txt").write_text("US\nu.s.\n")
    run("embed v.txt new.txt new.npy")
    assert np.load("new.npy").tolist() == [[1, 0], [2, 2]]


def test_the_classifiers_commands_read_records(run, tmp_path):
    lines = map(" ".join, labelled())
    records = [{"note": "é2w1 é2w2 é2w3", "body": line.replace(" ", "\n")} for line in lines]
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, records)))
    run("supervised all.jsonl a.bin -lr 1 --text-field body")
    assert run("test a.bin all.jsonl --text-field body") == "N\t600\nP@1\t1\nR@1\t1\n"
    found = run("predict a.bin all.jsonl --text-field body").split()
    assert found == [line[0] for line in labelled()]
    assert run("predict a.bin all.jsonl").split() == found  # the model remembers the field
    assert "no field 'text'" in run("predict a.bin all.jsonl --text-field text", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("command", "load"),
    [
        ("train corpus.txt full.bin", Word2Vec.load),
        ("supervised labelled.txt full.bin", fasttext.load_model),
        ("poincare train edges.txt full.bin --epochs 1 --negative 1", PoincareModel.load),
    ],
)
def test_a_write_that_fails_after_training_keeps_the_model(run, tmp_path, command, load):
    write(tmp_path / "labelled.txt", labelled())
    (tmp_path / "edges.txt").write_text("a b\nc b\nd e\n")
    (tmp_path / "full.bin").symlink_to("/dev/full")
    message = run(command, 1)
    (rescued,) = tmp_path.glob("fastembed-rescued-*")
    assert "No space left" in message and str(rescued) in message
    load(rescued)
