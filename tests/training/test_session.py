import io
import signal
import sys
import threading
import time

import numpy as np
import pytest
from corpora import ABC, TOY, assert_same_model, purity, topics
from interrupts import press_ctrl_c
from numpy.testing import assert_array_equal

from fastembed import Word2Vec
from fastembed._base import progress
from fastembed._base.threads import thread_count
from fastembed.corpus import encoded
from fastembed.models import EncodedCorpus
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.tasks import sentences
from fastembed.tasks.windows import WindowWeights

MANY_BATCHES = topics(30_000, groups=10, words=100)
ENCODED = EncodedCorpus(MANY_BATCHES)


class Passes:
    """An iterable that counts its passes, and may fail in one of them."""

    def __init__(self, sentences, failing=None):
        self.sentences, self.failing, self.count = sentences, failing, 0

    def __iter__(self):
        self.count += 1
        yield from self.sentences
        if self.count == self.failing:
            raise ZeroDivisionError("from the iterable")


def test_one_worker_repeats_exactly_for_a_seed():
    first, second, other = (
        Word2Vec(MANY_BATCHES, workers=1, seed=seed, epochs=2, **TOY) for seed in (3, 3, 4)
    )
    assert_same_model(first, second)
    assert not np.allclose(first.wv.vectors, other.wv.vectors)


def test_one_batch_repeats_with_any_workers():
    assert_same_model(*(Word2Vec(topics(), workers=n, hs=1, **TOY) for n in (1, 8)))


def test_each_training_call_has_its_own_random_numbers():
    models = [Word2Vec(min_count=1) for _ in range(2)]
    models[1].train_count = 1
    for model in models:
        model.build_vocab(topics())
        model.train(topics(), total_examples=2000, epochs=1)
    assert not np.allclose(models[0].wv.vectors, models[1].wv.vectors)


@pytest.mark.parametrize("workers", [2, 16, 64, -1])
@pytest.mark.parametrize("how", [{"sg": 1}, {"sg": 0}, {"sg": 1, "hs": 1, "negative": 0}])
def test_many_threads_learn(workers, how, monkeypatch):
    # No thread trains until all have started, so a run with fewer would break the barrier.
    barrier, worker = threading.Barrier(thread_count(workers), timeout=20), WindowWeights.worker
    monkeypatch.setattr(WindowWeights, "worker", lambda *x: (worker(*x), barrier.wait())[0])
    monkeypatch.setattr(encoded, "BATCH_WORDS", 2000)
    assert purity(Word2Vec(ENCODED, workers=workers, **TOY, **how).wv) > 0.98


def test_one_long_line_is_spread_over_the_workers(monkeypatch):
    threads, worker = set(), WindowWeights.worker

    def spy(*arguments):
        threads.add(threading.get_ident())
        return worker(*arguments)

    monkeypatch.setattr(WindowWeights, "worker", spy)
    Word2Vec(np.arange(500_000).reshape(1, -1) % 100, workers=3, epochs=1, sample=0, sg=1)
    assert len(threads) == 3


def test_iterables_are_read_each_epoch_unless_cached():
    expected = Word2Vec(MANY_BATCHES, workers=1, epochs=3, **TOY)
    for cache, passes in ((False, 4), (True, 1)):
        passed = Passes(MANY_BATCHES)
        assert_same_model(
            Word2Vec(passed, workers=1, epochs=3, cache_corpus=cache, **TOY), expected
        )
        assert passed.count == passes


def test_a_slow_iterable_is_reported(monkeypatch):
    class Slow:
        def __iter__(self):
            time.sleep(0.2)
            yield ["a", "b"]

    monkeypatch.setattr(sentences, "_SLOW_PASS_SECONDS", 0.1)
    with pytest.warns(UserWarning, match="bottleneck.*cache_corpus=True"):
        Word2Vec(Slow(), epochs=1, **TOY)


def test_an_iterable_that_fails_on_its_second_pass():
    with pytest.raises(ZeroDivisionError, match="from the iterable"):
        Word2Vec(Passes(MANY_BATCHES, failing=2), **TOY)


def test_callbacks_run_in_order_and_see_merged_weights():
    events, seen = [], []

    class Log(CallbackAny2Vec):
        def on_train_begin(self, model):
            events.append("(")

        def on_epoch_begin(self, model):
            events.append("[")

        def on_epoch_end(self, model):
            events.append(f"{len(model.epoch_losses)}]")
            seen.append(model.wv.vectors.copy())

        def on_train_end(self, model):
            events.append(")")

    model = Word2Vec(MANY_BATCHES, epochs=2, workers=2, callbacks=[Log()], compute_loss=True, **TOY)
    assert "".join(events) == "([1][2])"
    assert_array_equal(seen[-1], model.wv.vectors)


def test_a_failing_callback_reaches_the_caller():
    class Fail(CallbackAny2Vec):
        def on_epoch_end(self, model):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        Word2Vec(MANY_BATCHES, callbacks=[Fail()], **TOY)


@pytest.mark.parametrize("alpha", [50, 1e30])
@pytest.mark.parametrize("sg", [0, 1])
def test_divergence_names_the_rate(alpha, sg):
    with pytest.raises(RuntimeError, match=r"diverged.*alpha=.*lower alpha"):
        Word2Vec(MANY_BATCHES, alpha=alpha, sg=sg, **TOY)


def test_ctrl_c_stops_a_run_in_the_middle_of_a_batch(request):
    # A background job starts with the signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    timer = threading.Timer(0.3, press_ctrl_c)

    class Interrupt(CallbackAny2Vec):
        def on_epoch_begin(self, model):
            timer.start()

    endless = {"sg": 1, "window": 10_000, "negative": 1000, "vector_size": 300, "sample": 0}
    with pytest.raises(KeyboardInterrupt):  # one batch of this would take hours
        Word2Vec(np.arange(200_000).reshape(1, -1) % 999, callbacks=[Interrupt()], **endless)


def test_progress_shows_on_a_terminal_only(monkeypatch, capfd):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    Word2Vec(ABC, **TOY)
    assert tuple(capfd.readouterr()) == ("", "")

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    Word2Vec(ABC, **TOY)
    assert "Training" in terminal.getvalue()
    assert "words/s" in terminal.getvalue()
