import gc
import gzip
import os
import signal

import pytest
from corpora import TOY, purity, topics, write
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastembed import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed._spool import Budget
from fastembed.counts import windows
from fastembed.distributed import ClusterCorpus, shards, tasks
from fastembed.models.word2vec import LineSentence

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
    reader = LineSentence(paths)
    parts = (shards.reader_of(reader, spans) for spans in shards.divide(reader, count))
    assert [words for part in parts for words in part] == list(reader)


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


def test_a_run_outlives_a_killed_worker(client, file, monkeypatch):
    from fastembed.distributed.cluster import _Exchange

    rounds, one_round = [], _Exchange._round

    def killing_round(self, turn):
        rounds.append(turn)
        if len(rounds) == 6:
            os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
        return one_round(self, turn)

    monkeypatch.setattr(_Exchange, "_round", killing_round)
    model = Word2Vec(ClusterCorpus(file, client), sg=1, **TOY)
    assert len(rounds) == 20
    assert purity(model.wv) > 0.95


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
        shard = tasks.Shard(f"run {text}", 0, LineSentence(path), spans, Budget(), 1)
        return len(tasks.count_pairs(shard, {"a": 0, "b": 1}, windows.Window(2, True, True)))

    def fail(*arguments):
        raise RuntimeError("can't start new thread")

    assert [count(text) for text in ("a b\n", "a\nb\n", "\n", "x y\n")] == [1, 0, 0, 0]
    monkeypatch.setattr(windows, "index_words", fail)
    with pytest.raises(RuntimeError, match="new thread"):
        count("b a\n")
