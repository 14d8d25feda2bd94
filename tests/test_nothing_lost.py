"""No command destroys a file, no saved object leaks, and no shared state goes stale."""

import os
import pickle
import signal
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import topics
from numpy.testing import assert_allclose, assert_array_equal

import fastembed
from fastembed import Doc2Vec, FastText, KeyedVectors, Pooler, TextClassifier, Word2Vec
from fastembed._base.processes import ProcessPool
from fastembed._base.progress import word_progress
from fastembed._base.spool import Spool
from fastembed.cli import main
from fastembed.counts import LSA, Tfidf
from fastembed.fasttext import train_supervised
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.fasttext import load_facebook_vectors
from fastembed.tasks.windows import WindowTask

SMALL = {"vector_size": 8, "workers": 1, "epochs": 1}
TEXTS = [" ".join(words) for words in topics(300)]
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout and fork")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("c.txt").write_text("".join(f"{x} new york, pets such as cats\n" * 2 for x in TEXTS))
    Path("l.txt").write_text("".join(f"__label__{n % 2} {x}\n" for n, x in enumerate(TEXTS)))
    Path("e.tsv").write_text("a\tb\nb\tc\nd\tc\ne\td\nf\td\n")
    train_supervised("l.txt", dim=4, lr=1, epoch=20, thread=1, verbose=0).save_model("m.bin")
    FastText(topics(300), bucket=99, **SMALL).save("ft.model")


def run(command):
    return main(command.split())


@pytest.mark.parametrize(
    "command",
    [
        "train c.txt out.txt --model cbow --epochs 1",
        "train c.txt out.bin --model cbow --epochs 1",
        "train c.txt out.model --model cbow --epochs 1",
        *(f"convert ft.model out.{x}" for x in ("glove", "csv", "parquet", "npy", "bin", "txt.gz")),
        "encode c.txt out",
        "embed ft.model c.txt out.npy",
        "index c.txt out",
        "phrases c.txt out.txt --threshold 0.001",
        "supervised l.txt out.bin -dim 4",
        "score m.bin c.txt out.txt",
        "score m.bin l.txt out.txt --label 0 --threshold 0.5",
        "hypernyms extract c.txt out.tsv",
        "poincare train e.tsv out --epochs 1 --negative 1",
        "plot ft.model out.svg",
    ],
)
def test_a_command_replaces_only_its_own_kind_of_file(command, capsys):
    output = Path(next(x for x in command.split() if x.startswith("out")))
    for theirs in Path("c.txt").read_bytes(), b"12 7 3\n4 5 6\n", Path("l.txt").read_bytes():
        output.write_bytes(theirs)
        assert run(command) == 1
        assert "--force" in capsys.readouterr().err
        assert output.read_bytes() == theirs
    assert run(command + " --force") == 0
    assert run(command) == 0


def test_vectors_replace_neither_a_model_nor_a_classifier():
    Word2Vec(topics(300), **SMALL).save("w.model")
    assert run("convert ft.model w.model") == run("train c.txt m.bin") == 1


@POSIX
def test_a_redirected_stream_is_written_in_place():
    Path("all.txt").write_text("earlier\n")
    with open("all.txt", "a") as output:
        command = [sys.executable, "-m", "fastembed", "score", "m.bin", "l.txt", "/dev/stdout"]
        subprocess.run(command, stdout=output, check=True)
    lines = Path("all.txt").read_text().splitlines()
    assert (lines[0], len(lines)) == ("earlier", 1 + len(TEXTS))


def test_convert_drops_nothing_in_silence(capsys):
    wv = FastText.load("ft.model").wv
    assert run("convert ft.model v.bin") == 0
    assert_array_equal(load_facebook_vectors("v.bin")["unseen"], wv["unseen"])
    assert run("convert ft.model v.vec") == 0
    assert "subwords" in capsys.readouterr().err
    assert run("convert ft.model v.bin --limit 3 --force") == run("convert ft.model v.json") == 1


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_a_table_of_vectors_is_what_its_name_says(suffix):
    keys, rows = ["=2+3", 'a,"b"', "new york"], np.random.default_rng(0).random((3, 2), np.float32)
    (wv := KeyedVectors(2)).add_vectors(keys, rows)
    wv.save("v.kv")
    assert run(f"convert v.kv v.{suffix}") == run(f"convert v.{suffix} back.kv") == 0
    is_text = suffix != "parquet"
    frame = (
        pd.read_csv(f"v.{suffix}", sep=",\t"[suffix == "tsv"])
        if is_text
        else pd.read_parquet("v.parquet")
    )
    assert frame.pop("key").tolist() == ["'" * is_text + keys[0], *keys[1:]]
    assert_allclose(frame, rows, rtol=1e-6)
    back = KeyedVectors.load("back.kv")
    assert back.index_to_key == keys
    assert_array_equal(back.vectors, rows)


@pytest.mark.parametrize(
    "text", ['\ufeff"key";"0";"1"\r\n"a";"1.5";"2"\r\n', "key, 0, 1,\na, 1.5, 2,\n"]
)
def test_a_table_of_vectors_is_read_as_spreadsheets_save_it(text):
    Path("v.csv").write_bytes(text.encode())
    assert run("convert v.csv v.kv") == 0
    assert KeyedVectors.load("v.kv")["a"].tolist() == [1.5, 2]


def test_an_array_of_vectors_has_its_keys_beside_it():
    assert run("convert ft.model v.npy") == 0
    wv = FastText.load("ft.model").wv
    assert_array_equal(np.load("v.npy"), wv.vectors)
    assert Path("v.keys.txt").read_text().splitlines() == wv.index_to_key


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("--vector_size", "--vector-size"), ("--dim", "--vector-size"), ("--windwo", "--window")],
)
def test_a_mistyped_flag_gets_a_suggestion(capsys, typed, meant):
    with pytest.raises(SystemExit):
        run(f"train c.txt out {typed} 5")
    assert f"did you mean {meant}?" in capsys.readouterr().err


def test_a_commands_error_names_its_own_flags(capsys):
    assert run("train c.txt out --model cbow --tag-field id") == 1
    assert "give --model doc2vec, or leave out --tag-field" in capsys.readouterr().err


def private_texts():
    common = np.random.default_rng(0).integers(2000, size=(4000, 13)).astype(str).tolist()
    for n, words in enumerate(common[:1000]):
        words[6] = f"secret{n % 500}"
    return [" ".join(words) for words in common]


def trained(model, **more):
    more = more or {"temp_dir": "secret"}
    return lambda texts: fastembed.train(texts, model=model, **SMALL | more)


def pooled(weighting, **options):
    return lambda texts: Pooler(FastText.load("ft.model").wv, weighting, **options).fit(texts)


HOLDERS = {
    **{x: trained(x) for x in ("cbow", "doc2vec", "glove", "mssg", "npmssg")},
    "fasttext": trained("fasttext", bucket=99),
    "checkpoint": trained("skipgram", checkpoint="secret/run"),
    "pretrained": trained("glove", pretrained="secret/v.txt"),
    "encoder": trained("encoder", min_count=5),
    "svd": lambda texts: fastembed.train(texts, model="svd", vector_size=4),
    "sif": pooled("sif"),
    "sif with counts": pooled("sif", word_counts={"t0w1": 9, "secret1": 1}),
    "tfidf pooling": pooled("tfidf"),
    "Tfidf": lambda texts: Tfidf(min_df=5).fit(texts),
    "LSA": lambda texts: LSA(2, tfidf=Tfidf(min_df=5)).fit(texts),
    "TextClassifier": lambda texts: TextClassifier(
        minCount=5, epoch=1, dim=8, temp_dir="secret", pretrainedVectors="secret/v.txt"
    ).fit(texts, [0, 1] * 2000),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", HOLDERS)
def test_no_saved_or_pickled_object_holds_rare_words_or_paths(name):
    os.mkdir("secret")
    Path("secret/v.txt").write_text("1 8\n7" + " 0.5" * 8 + "\n")
    (holder := HOLDERS[name](private_texts())).save("saved")
    assert b"secret" not in Path("saved").read_bytes()
    assert b"secret" not in pickle.dumps(holder)
    if name == "TextClassifier":
        assert b"secret" not in pickle.dumps(holder.to_fasttext())


def test_a_query_during_training_leaves_no_stale_vectors(monkeypatch):
    model, batches = FastText.load("ft.model"), WindowTask.batches

    def with_query(task, seed):
        for batch in batches(task, seed):
            model.wv.most_similar("t0w1")
            yield batch

    monkeypatch.setattr(WindowTask, "batches", with_query)
    model.train(topics(300), total_examples=300, epochs=1)
    found = model.wv.vectors.copy()
    model.wv.adjust_vectors()
    assert_allclose(found, model.wv.vectors, atol=1e-6)


def test_keys_that_were_changed_by_hand_are_not_undone():
    wv = Word2Vec(topics(300), **SMALL).wv
    del wv.key_to_index["t0w1"]
    for save in wv.save, wv.save_word2vec_format:
        with pytest.raises(ValueError, match="'t0w1' is in only one"):
            save("less")


def test_a_small_vector_may_be_added_between_integer_tags():
    model = Doc2Vec([TaggedDocument(x, [2 * n]) for n, x in enumerate(topics(300))], **SMALL)
    model.dv.add_vectors([1], [np.full(8, 0.01)])
    assert (1 in model.dv, 3 in model.dv) == (True, False)


def test_the_subword_class_loads_a_word2vec_file():
    (wv := FastText.load("ft.model").wv).save_word2vec_format("v.vec")
    assert_allclose(type(wv).load_word2vec_format("v.vec")["t0w1"], wv["t0w1"])


@POSIX
def test_reading_a_spool_does_not_move_the_position_that_forks_share():
    (spool := Spool(1, 0, None)).append(np.arange(99_999, dtype=np.int32))
    before = os.lseek(spool._file.fileno(), 0, os.SEEK_CUR)
    assert spool[5:7].ravel().tolist() == [5, 6]
    assert os.lseek(spool._file.fileno(), 0, os.SEEK_CUR) == before


def test_a_worker_that_dies_is_an_error():
    with ProcessPool(1, "spawn") as pool:
        assert pool.submit(abs, -1).result() == 1
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()
        with pytest.raises(RuntimeError, match="worker process ended"):
            pool.submit(signal.raise_signal, signal.SIGTERM).result()


def test_a_notebook_shows_progress(monkeypatch, capsys):
    shell = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=None))
    monkeypatch.setattr("fastembed._base.progress._DELAY_SECONDS", 0)
    for is_notebook in False, True:
        monkeypatch.setitem(sys.modules, "IPython", shell if is_notebook else None)
        with word_progress("Training", 9):
            assert ("Training" in capsys.readouterr().err) == is_notebook


def test_models_and_vectors_describe_themselves():
    model = FastText.load("ft.model")
    assert "vector_size=8" in repr(model)
    assert f"{len(model.wv)} keys" in repr(model.wv)
    assert "wv: " in repr(fastembed.senses.SenseGram(model.wv))
    assert "2 labels" in repr(fastembed.fasttext.load_model("m.bin"))
