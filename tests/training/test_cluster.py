import gc
import gzip
import os
import signal
import sys
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from corpora import TOY, purity, topics, write
from distributed import Client, LocalCluster, Status
from hypothesis import given
from hypothesis import strategies as st
from interrupts import press_ctrl_c
from numpy.testing import assert_allclose

from fastembed import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed._base.spool import Budget
from fastembed.corpus.open import Reading, open_corpus
from fastembed.counts import windows
from fastembed.distributed import ClusterCorpus, member, shards, tasks
from fastembed.distributed.crew import Crew, _rehomed
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.models.word2vec import LineSentence
from fastembed.training.session import DivergenceError

# Dask's own threads and sockets warn as they close.
pytestmark = pytest.mark.filterwarnings("ignore")

TEXTS = topics(4000, groups=4)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **local) as cluster,
        Client(cluster) as connected,
    ):
        yield connected
    del cluster, connected
    gc.collect()  # while its warnings are still ignored


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "corpus.txt", TEXTS)


@given(st.lists(st.text("ab é\n", max_size=30), min_size=1, max_size=3), st.integers(1, 9))
def test_shards_hold_every_line_once_and_in_order(tmp_path, texts, count):
    paths = [tmp_path / name for name in ("a", "b.gz", "c")[: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes((gzip.compress if path.suffix else bytes)(text.encode()))
    corpus, found = open_corpus(LineSentence(paths), Reading()), []
    for spans in shards.divide(corpus.texts, count):
        with shards.part_of(corpus, spans) as part:
            found += part
    assert found == list(corpus)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_cluster_counts_the_same_and_learns_as_much(client, file, kind):
    options = TOY | {"sg": 1, "compute_loss": True}
    model, local = kind(ClusterCorpus(file, client, hot_rows=10), **options), kind(TEXTS, **options)
    assert (model.wv.index_to_key, model.corpus_count) == (local.wv.index_to_key, 4000)
    assert model.epoch_losses[-1] == pytest.approx(local.epoch_losses[-1], rel=0.05)
    assert purity(model.wv) > 0.95


def test_gloves_counts_are_the_same(client, file):
    found = (GloVe(each, epochs=1).cooccurrences for each in (ClusterCorpus(file, client), TEXTS))
    assert_allclose(*(counts.to_sparse().toarray() for counts in found), rtol=1e-6)


def test_what_a_cluster_cannot_do_is_refused(client, file):
    with pytest.raises(TypeError, match="cannot train Doc2Vec"):
        Doc2Vec(ClusterCorpus(file, client))
    with pytest.raises(FileNotFoundError, match="gone"):
        Word2Vec(ClusterCorpus(file.with_name("gone"), client))


@pytest.fixture
def spy(monkeypatch):
    """Lists what the client asks of all workers, and runs `before[n]` ahead of the n-th cycle."""
    ask_all, spy = Crew._ask_all, SimpleNamespace(asked=[], before={}, rounds=[])

    def watched(self, stop, method, *arguments):
        spy.asked.append(method.__name__)
        if method.__name__ == "train":
            spy.rounds.append([turn.number for turn in arguments[0]])
            spy.before.pop(len(spy.rounds), lambda: None)()
        return ask_all(self, stop, method, *arguments)

    monkeypatch.setattr(Crew, "_ask_all", watched)
    return spy


def test_the_model_comes_back_once_and_the_workers_forget_it(client, file, spy):
    class Begin(CallbackAny2Vec):
        def on_train_begin(self, model):
            pass

    Word2Vec(ClusterCorpus(file, client), sg=1, callbacks=[Begin()], **TOY)
    assert spy.asked == ["train"] * 5 + ["owned_rows"]
    deadline = time.monotonic() + 20
    while any(client.run(lambda: len(member._members)).values()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_callback_sees_each_epoch_and_its_edits_reach_the_workers(client, file):
    seen = []

    class Freeze:
        def on_epoch_end(self, model):
            seen.append(model.wv.vectors.copy())
            model.wv.vectors[0] = 0.25
            model.wv.vectors_lockf = np.arange(len(model.wv), dtype=np.float32).clip(0, 1)

    Word2Vec(ClusterCorpus(file, client), sg=1, epochs=2, callbacks=[Freeze()], **TOY)
    assert (seen[1][0] == 0.25).all()
    assert (seen[0][1:] != seen[1][1:]).all()


def test_ctrl_c_saves_and_the_same_call_resumes(client, file, spy, tmp_path):
    options = TOY | {"sg": 1, "checkpoint": tmp_path / "c", "checkpoint_minutes": 60}
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    spy.before[4] = lambda: (press_ctrl_c(), time.sleep(0.3))
    try:
        with pytest.raises(KeyboardInterrupt, match="run it again"):
            Word2Vec(ClusterCorpus(file, client), **options)
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert purity(Word2Vec.load(tmp_path / "c").wv) > 0.95
    spy.asked.clear()
    assert purity(Word2Vec(ClusterCorpus(file, client), **options).wv) > 0.95
    assert spy.asked.count("train") == 2


def test_divergence_is_reported(client, file):
    with pytest.raises(DivergenceError, match="lower alpha"):
        Word2Vec(ClusterCorpus(file, client), sg=1, alpha=1e4, **TOY)


def test_a_run_outlives_a_broken_connection(client, file, spy, caplog):
    def break_once(dask_worker):
        def fail(**message):
            dask_worker.handlers["actor_execute"] = usual
            raise ConnectionResetError

        usual, dask_worker.handlers["actor_execute"] = dask_worker.handlers["actor_execute"], fail

    spy.before[2] = lambda: client.run(break_once, workers=[min(client.nthreads())])
    assert purity(Word2Vec(ClusterCorpus(file, client), sg=1, **TOY).wv) > 0.95
    assert "cannot reach another" in caplog.text


@pytest.mark.parametrize("killed", [1, 2])
@pytest.mark.slow
def test_a_run_outlives_killed_workers(client, file, spy, killed):
    def kill():
        for process in list(client.run(os.getpid).values())[:killed]:
            os.kill(process, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)

    client.wait_for_workers(2)
    spy.before[3] = kill
    model = Word2Vec(ClusterCorpus(file, client), sg=1, **TOY)
    # A survivor has the whole model. Without one, the rounds since the client's are run again.
    assert spy.rounds[3][0] == (spy.rounds[2][0] if killed == 1 else 0)
    assert spy.rounds[3][-1] == spy.rounds[2][-1]
    assert purity(model.wv) > 0.95


def test_shards_leave_lost_workers_and_spread_to_new_ones():
    assert _rehomed(["a", "b", "c"], ["c", "b", "a", "d"]) == ["a", "b", "c"]
    assert _rehomed(["a", "b", "c"], ["a", "c"]) == ["a", "a", "c"]
    assert _rehomed(["a", "a", "c"], ["a", "c", "d"]) == ["d", "a", "c"]


def test_a_readers_own_iter_is_not_ignored(client, file):
    class Reversed(LineSentence):
        def __iter__(self):
            return (words[::-1] for words in super().__iter__())

    with pytest.raises(TypeError, match="Reversed has its own __iter__"):
        ClusterCorpus(Reversed(file), client)


def test_only_a_shard_without_pairs_counts_nothing(tmp_path, monkeypatch):
    def count(text):
        (path := tmp_path / "shard").write_text(text)
        spans = [shards.Span(str(path))]
        shard = tasks.Shard(
            f"run {text}", 0, open_corpus(LineSentence(path), Reading()), spans, Budget(), 1
        )
        return len(tasks.count_pairs(shard, {"a": 0, "b": 1}, windows.Window(2, True, True)))

    def fail(*arguments):
        raise RuntimeError("can't start new thread")

    assert [count(text) for text in ("a b\n", "a\nb\n", "\n", "x y\n")] == [1, 0, 0, 0]
    monkeypatch.setattr(windows, "index_words", fail)
    with pytest.raises(RuntimeError, match="new thread"):
        count("b a\n")


@pytest.mark.parametrize("paused", [1, 2])
@pytest.mark.slow
def test_paused_workers_are_left_out_or_named(client, file, monkeypatch, paused):
    def pause(dask_worker, is_paused=True):
        dask_worker.memory_manager.memory_pause_fraction = False  # or its monitor would resume it
        dask_worker.status = Status.paused if is_paused else Status.running

    class Pause(CallbackAny2Vec):
        def on_epoch_end(self, model):
            client.run(pause, workers=sorted(client.nthreads())[:paused])

    client.wait_for_workers(2)  # an earlier test kills them
    monkeypatch.setattr("fastembed.distributed.roster._PAUSE_SECONDS", 0.3)
    train = partial(Word2Vec, ClusterCorpus(file, client), callbacks=[Pause()], **TOY | {"sg": 1})
    try:
        if paused == 1:
            assert purity(train().wv) > 0.95
        else:
            with pytest.raises(RuntimeError, match="memory limit"):
                train()
    finally:
        client.run(pause, is_paused=False)


def test_an_adaptive_cluster_starts_from_no_workers(file):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=0, processes=False, **local) as cluster, Client(cluster) as client:
        cluster.adapt(maximum=1, interval="100ms", wait_count=100)
        assert Word2Vec(ClusterCorpus(file, client), epochs=1).corpus_count == len(TEXTS)
