import gc
import gzip
import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from corpora import TOY, assert_same_model, purity, topics, write
from numpy.testing import assert_allclose

from fastembed import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed._base import spool
from fastembed.cli import main
from fastembed.corpus.base import Holding
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files import streams
from fastembed.models import EncodedCorpus
from fastembed.models.word2vec import LineSentence
from fastembed.senses import MSSG
from fastembed.tasks import cooccurrences

TEXTS = topics(2000, groups=4)
KINDS = [Word2Vec, FastText, Doc2Vec, GloVe, MSSG]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr("fastembed.corpus.encoded.BATCH_WORDS", 2000)
    monkeypatch.setattr(cooccurrences, "_BATCH_CELLS", 20)
    return write(tmp_path / "corpus.txt", TEXTS)


def trained(kind, file, **options):
    usual = {"min_count": 1, "vector_size": 8} if kind is GloVe else TOY
    return kind(corpus_file=file, **usual | {"workers": 1, "epochs": 3} | options)


@pytest.mark.parametrize("kind", KINDS)
def test_ids_on_disk_or_encoded_beforehand_train_the_same(kind, file, tmp_path, monkeypatch):
    usual = trained(kind, file)
    assert main(["encode", str(file), str(tmp_path / "ids")]) == 0
    assert_same_model(trained(kind, tmp_path / "ids"), usual)
    monkeypatch.setattr(spool, "_LEAST_MEMORY", 1)
    (folder := tmp_path / "temp").mkdir()
    spilled = trained(kind, file, memory_limit=60_000, temp_dir=folder, cache_corpus=True)
    assert spilled._source.encoded.ids._spool.is_on_disk
    assert_allclose(spilled.wv.vectors, usual.wv.vectors, atol=1e-4 * (kind is GloVe))
    if sys.platform == "win32":  # where a temporary file has a name for as long as it is open
        del spilled
        gc.collect()
    assert not os.listdir(folder)


def test_every_kind_of_input_gives_the_same_model(file, tmp_path, monkeypatch):
    (parts := tmp_path / "parts" / "deep").mkdir(parents=True)
    lines = [" ".join(words) for words in TEXTS]
    write(parts / "a.txt", TEXTS[:500])
    (parts / ".hidden").write_bytes(b"\0")
    records = "".join(json.dumps({"text": x.replace(" ", "\n", 1)}) + "\n" for x in lines[500:900])
    (parts / "b.jsonl.gz").write_bytes(gzip.compress(records.encode()))
    pyarrow.parquet.write_table(pyarrow.table({"text": [None, *lines[900:]]}), parts / "c.parquet")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    for source in (parts.parent, parts / "*.*", sorted(parts.glob("[abc]*")), "-"):
        assert_same_model(trained(Word2Vec, source), trained(Word2Vec, file))
    with pytest.raises(ValueError, match="no column 'body'"):
        Word2Vec(LineSentence(parts / "c.parquet", text_field="body"))
    with pytest.raises(FileNotFoundError, match=r"\*\.csv"):
        trained(Word2Vec, parts / "*.csv")


def test_a_damaged_encoded_corpus_is_refused(tmp_path):
    encoded = EncodedCorpus(TEXTS)
    assert list(encoded) == TEXTS
    encoded._corpus.ids[5] = 999
    encoded.save(tmp_path / "ids")
    with pytest.raises(ValueError, match="ids is damaged"):
        Word2Vec(corpus_file=tmp_path / "ids")


def test_bounded_counting_forgets_words_but_counts_the_same(tmp_path, monkeypatch):
    class Again:
        def __iter__(self):
            return iter(sentences)

    sentences = np.random.default_rng(0).zipf(1.2, (30_000, 9)).astype(str).tolist()
    for module in "base", "split":
        monkeypatch.setattr(f"fastembed.corpus.{module}.SPARE_KEYS", 10)
    options = {"max_vocab_size": 2000, "vector_size": 4, "epochs": 1, "workers": 1}
    path = write(tmp_path / "corpus", sentences)
    counted = open_corpus(LineSentence(path), Reading()).read(Holding(2, bound=2000)).counts(2000)
    assert len(counted.keys) <= 4010 < len({word for words in sentences for word in words})
    whole = Word2Vec(sentences, **options)
    for model in (Word2Vec(corpus_file=path, **options), Word2Vec(Again(), **options)):
        assert (model.corpus_count, model.corpus_total_words) == (30_000, 270_000)
        counts = (
            dict(zip(x.wv.index_to_key, x.wv.expandos["count"], strict=True))
            for x in (model, whole)
        )
        assert next(counts) == next(counts)


@pytest.mark.parametrize("kind", KINDS)
def test_deterministic_runs_repeat_and_learn(kind, file):
    with ThreadPoolExecutor(3) as pool:  # which also makes them contend
        runs = list(
            pool.map(
                lambda _: trained(kind, file, workers=3, deterministic=True, epochs=5), range(3)
            )
        )
    assert_same_model(runs[0], runs[1])
    assert_same_model(runs[0], runs[2])
    assert purity(runs[0].wv) > (0.75 if kind is GloVe else 0.95)  # one worker gives GloVe 0.9


def test_a_model_saved_after_epoch_2_of_5_resumes(file, tmp_path):
    class Save:
        def on_epoch_end(self, model):
            if len(model.epoch_losses) == 2:
                model.save(tmp_path / "model")

    unbroken = trained(Word2Vec, file, epochs=5, compute_loss=True, callbacks=[Save()])
    model = Word2Vec.load(tmp_path / "model")
    with pytest.raises(ValueError, match=r"corpus.*differs"):
        model.resume(TEXTS[::-1])
    assert model.resume(corpus_file=file) == (60_000, 60_000)
    assert_same_model(model, unbroken)


def test_other_settings_are_refused_by_name(file, tmp_path):
    trained(FastText, file, checkpoint=(path := tmp_path / "c"), deterministic=True)
    before = path.read_bytes()
    for changed in ({"window": 9}, {"max_n": 4}, {"epochs": 9}, {"workers": 2}):
        with pytest.raises(ValueError, match=f"{next(iter(changed))}="):
            trained(FastText, file, checkpoint=path, deterministic=True, **changed)
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_saves_when_it_is_told_to_stop(file, tmp_path, number):
    path, flags = tmp_path / "c", ["--epochs", "1000000", "--checkpoint-minutes", "60"]
    logged = "import logging, runpy; logging.basicConfig(level='INFO'); "
    logged += "runpy.run_module('fastembed', run_name='__main__')"
    command = [sys.executable, "-c", logged, "train", file, tmp_path / "out", "--checkpoint", path]
    with subprocess.Popen(command + flags, stderr=subprocess.PIPE, text=True) as process:
        assert any("epoch 3 of" in line for line in process.stderr)
        process.send_signal(number)
        assert "run it again to resume" in process.stderr.read()
    assert Word2Vec.load(path)._run.epoch >= 3  # no checkpoint was due, so the signal saved this


def test_a_model_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"2,000,000 words would take 1,048\.6 GB"):
        Word2Vec(np.arange(2_000_000).reshape(-1, 100), min_count=1, vector_size=65_536)


def test_threads_may_query_and_infer_at_once(file):
    model = trained(Doc2Vec, file)

    def ask(words):
        return model.dv.most_similar([model.infer_vector(words)])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, TEXTS[:200])) == list(map(ask, TEXTS[:200]))


@pytest.mark.skipif(sys.platform != "linux", reason="forking is unsafe elsewhere")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_training_works_after_a_fork(file):
    trained(Word2Vec, file, workers=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert purity(pool.apply_async(trained, (Word2Vec, file), {"workers": 2}).get(60).wv) > 0.95


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_leaves_the_last_checkpoint_and_no_litter(file, tmp_path):
    (folder := tmp_path / "saves").mkdir()
    code = """if True:
        import resource, sys, fastembed
        class FillDisk:
            def on_epoch_end(self, model):
                if len(model.epoch_losses) == 2:
                    resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
        file, path = sys.argv[1:]
        fastembed.Word2Vec(None, file, compute_loss=True, checkpoint=path, callbacks=[FillDisk()])
    """
    command = [sys.executable, "-B", "-c", code, file, folder / "run"]
    assert "File too large" in subprocess.run(command, capture_output=True, text=True).stderr
    assert os.listdir(folder) == ["run"]
    assert Word2Vec.load(folder / "run").resume(corpus_file=file)[1] == 4 * 20_000


@pytest.mark.parametrize("earlier", [None, b"old"])
def test_a_killed_save_leaves_nothing(tmp_path, earlier):
    if (descriptor := streams._nameless_file(tmp_path)) is None:
        pytest.skip("this folder has no nameless files")
    os.close(descriptor)
    if earlier:
        (tmp_path / "model").write_bytes(earlier)
    code = """if True:
        import os, sys, fastembed
        os.fsync = lambda _: os.kill(os.getpid(), 9)
        fastembed.KeyedVectors(4).save(sys.argv[1])
    """
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "model"]).returncode == -9
    assert [path.read_bytes() for path in tmp_path.iterdir()] == ([earlier] if earlier else [])


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_a_save_replaces_a_file_only_once_it_is_whole(tmp_path, monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    path = tmp_path / "file"
    for old, new in (None, b"first"), (b"first", b"second"):
        with streams.open_to_write(path) as stream:
            stream.write(new)
            stream.flush()
            assert (path.read_bytes() if path.exists() else None) == old
        assert [each.read_bytes() for each in tmp_path.iterdir()] == [new]
