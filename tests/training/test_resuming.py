"""Checkpoints, callbacks and Ctrl-C, for every model."""

import os
import random
import signal
from pathlib import Path

import numpy as np
import pytest
from corpora import TOY, assert_same_model, labelled, topics, write
from interrupts import press_ctrl_c
from numpy.testing import assert_array_equal

from fastembed import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed.cli import main
from fastembed.corpus import encoded
from fastembed.fasttext import TextClassifier, train_supervised, train_unsupervised
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.poincare import PoincareModel, transitive_closure
from fastembed.senses import MSSG, NPMSSG
from fastembed.tasks import cooccurrences, edges, lines
from fastembed.training.checkpoints import Checkpoints
from fastembed.training.session import Session

TEXTS = topics(1000, groups=4)
TREE = transitive_closure([(f"n{i}", f"n{(i - 1) // 3}") for i in range(1, 121)])


@pytest.fixture(autouse=True)
def small_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(encoded, "BATCH_WORDS", 2000)
    monkeypatch.setattr(cooccurrences, "_BATCH_CELLS", 20)
    monkeypatch.setattr(edges, "_BATCH_EDGES", 100)
    monkeypatch.setattr(lines, "_BATCH_WORDS", (1000, 1000))
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "texts", TEXTS)
    write(tmp_path / "other", TEXTS[:-1] + TEXTS[:1])
    write(tmp_path / "texts.labelled", labelled())
    write(tmp_path / "other.labelled", labelled()[:-1] + labelled()[:1])


def words(kind, **usual):
    return lambda data, **options: kind(corpus_file=data, epochs=2, **usual, **options)


def in_steps(data, **options):
    model = Word2Vec(**TOY, **options)
    model.build_vocab(corpus_file=data)
    model.train(corpus_file=data, total_words=10_000, epochs=2)
    return model


def in_several_calls(data, **options):
    model = in_steps(data, **options)
    model.build_vocab(more := [["fresh", "t0w1"]] * 3000, update=True)
    for _ in range(2):
        model.alpha -= 0.002
        model.train(more, total_examples=3000, epochs=1)
    return model


def fasttext(train, suffix, **usual):
    def run(data, workers, **options):
        return train(data + suffix, dim=8, epoch=2, thread=workers, verbose=0, **usual, **options)

    return run


def poincare(data, **options):
    relations = TREE if data == "texts" else [*TREE[:-1], ("n1", "n2")]
    (model := PoincareModel(relations, size=3, burn_in=2, dtype=np.float32, **options)).train(2)
    return model


MODELS = {
    **{x.__name__: words(x, **TOY) for x in (Word2Vec, FastText, Doc2Vec, MSSG, NPMSSG)},
    "GloVe": words(GloVe, min_count=1, vector_size=8),
    "in steps": in_steps,
    "in several calls": in_several_calls,
    "classifier": fasttext(train_supervised, ".labelled", wordNgrams=2, bucket=999, loss="hs"),
    "unsupervised": fasttext(train_unsupervised, "", bucket=999, t=1),
    "Poincaré": poincare,
}
every_model = pytest.mark.parametrize("train", MODELS.values(), ids=MODELS)


def bytes_of(model):
    if hasattr(model, "get_input_matrix"):
        return model.get_input_matrix().tobytes() + model.get_output_matrix().tobytes()
    parts = (getattr(model, name, None) for name in ("wv", "dv", "kv"))
    return b"".join(each.vectors.tobytes() for each in parts if each is not None)


def kill_after_each_save(monkeypatch):
    def take(self):
        self.save()
        raise SystemExit

    monkeypatch.setattr(Checkpoints, "take", take)


@pytest.mark.parametrize("workers", [1, 2])
@every_model
def test_a_run_that_keeps_dying_ends_as_an_unbroken_one(train, workers, monkeypatch):
    options = {"workers": workers, "deterministic": True}
    options |= {"compute_loss": True} if train.__name__ == "<lambda>" else {}
    unbroken, model, deaths = train("texts", **options), None, 0
    kill_after_each_save(monkeypatch)
    while model is None:
        try:
            model = train("texts", checkpoint="c", checkpoint_minutes=0, **options)
        except SystemExit:
            deaths += 1
    assert deaths >= 4
    assert bytes_of(model) == bytes_of(unbroken)
    for name in ("epoch_losses", "train_count"):
        assert getattr(model, name, None) == getattr(unbroken, name, None)


@every_model
def test_other_data_of_the_same_size_is_refused(train):
    train("texts", workers=1, checkpoint="c")
    before = Path("c").read_bytes()
    with pytest.raises(ValueError, match=r"differs from the one|of another run"):
        train("other", workers=1, checkpoint="c")
    assert Path("c").read_bytes() == before


@pytest.fixture
def ctrl_c(monkeypatch):
    """Presses Ctrl-C once, in the middle of a first epoch."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    train_batch, pressed = Session._train_batch, []

    def interrupted(self, seed, worker, job):
        if job[0] == 2 and not pressed:
            pressed.append(press_ctrl_c())
        return train_batch(self, seed, worker, job)

    yield lambda: monkeypatch.setattr(Session, "_train_batch", interrupted)
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.parametrize("workers", [1, 2])
@every_model
def test_ctrl_c_saves_a_checkpoint_that_resumes_exactly(train, workers, ctrl_c):
    options = {"workers": workers, "deterministic": True}
    unbroken = train("texts", **options)
    ctrl_c()
    options |= {"checkpoint": "c", "checkpoint_minutes": 60}
    with pytest.raises(KeyboardInterrupt, match="run it again to resume"):
        train("texts", **options)
    assert bytes_of(train("texts", **options)) == bytes_of(unbroken)


@every_model
def test_callbacks_see_the_work_and_ctrl_c_keeps_it(train):
    seen = []

    class Watch:
        def on_epoch_begin(self, model):
            seen.append(bytes_of(model))

        def on_epoch_end(self, model):
            seen.append(bytes_of(model))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as interrupt:
        train("texts", workers=2, callbacks=[Watch()])
    assert seen[0] != seen[1] == bytes_of(interrupt.value.model)


def test_poincare_keeps_half_an_epoch_and_a_callbacks_vectors(ctrl_c):
    class Shrink:
        def on_epoch_end(self, model):
            model.kv.vectors = np.full_like(model.kv.vectors, 0.25)

    model = PoincareModel(TREE, size=3, burn_in=0)
    before = model.kv.vectors.copy()
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        model.train(10_000)
    assert not np.array_equal(model.kv.vectors, before)
    model.train(1, callbacks=[Shrink()])
    assert_array_equal(model.kv.vectors, 0.25)


class Shuffling:
    def __init__(self, sentences):
        self.sentences = sentences

    def __iter__(self):
        return iter(random.sample(self.sentences, len(self.sentences)))


@pytest.mark.parametrize("cache_corpus", [False, True])
@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec, GloVe])
def test_a_stream_may_be_shuffled_but_not_changed(kind, cache_corpus, monkeypatch):
    def train(texts, tags=range(1000)):
        items = list(map(TaggedDocument, texts, zip(tags))) if kind is Doc2Vec else texts
        options = {"min_count": 1, "vector_size": 4, "epochs": 2, "cache_corpus": cache_corpus}
        return kind(Shuffling(items), checkpoint="c", **options)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        kill_after_each_save(patch)
        train(TEXTS)
    swapped = [TEXTS[0][:5] + TEXTS[4][5:], *TEXTS[1:4], TEXTS[4][:5] + TEXTS[0][5:], *TEXTS[5:]]
    for changed in [(swapped,), (TEXTS, range(999, -1, -1))][: 1 + (kind is Doc2Vec)]:
        with pytest.raises(ValueError, match="differs"):
            train(*changed)
    assert train(TEXTS)._run.is_finished


def test_a_stream_is_fingerprinted_while_it_is_counted():
    class Counted(Shuffling):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    Word2Vec(stream := Counted(TEXTS), epochs=2, checkpoint="c", **TOY)
    assert stream.passes == 3


def test_resume_checks_a_stream_that_was_never_counted():
    class Save:
        def on_epoch_end(self, model):
            model.save("m")
            raise SystemExit

    (model := Word2Vec(**TOY)).build_vocab(TEXTS)
    with pytest.raises(SystemExit):
        model.train(Shuffling(TEXTS), total_words=10_000, epochs=3, callbacks=[Save()])
    with pytest.raises(ValueError, match="differs"):
        Word2Vec.load("m").resume(Shuffling([each[::-1] for each in TEXTS]))
    assert Word2Vec.load("m").resume(Shuffling(TEXTS))[1] == 20_000


@pytest.mark.parametrize("name", ["Word2Vec", "classifier", "Poincaré"])
def test_another_file_is_neither_resumed_nor_overwritten(name):
    before = Path("other").read_bytes()
    with pytest.raises(ValueError, match=r"other is .*no checkpoint"):
        MODELS[name]("texts", workers=1, checkpoint="other")
    assert Path("other").read_bytes() == before


def test_a_refused_checkpoint_leaves_the_model_as_it_was():
    in_steps("texts", workers=1, checkpoint="c")
    (model := Word2Vec(**TOY, workers=1, checkpoint="c")).build_vocab(TEXTS)
    (untrained := Word2Vec(**TOY)).build_vocab(TEXTS)
    with pytest.raises(ValueError, match="differs"):
        model.train(corpus_file="other", total_words=10_000, epochs=2)
    assert_same_model(model, untrained)


def test_an_earlier_save_does_not_overwrite_a_later_checkpoint():
    class SaveFirst:
        def on_epoch_end(self, model):
            if not os.path.exists("first"):
                model.save("first")

    finished = in_steps("texts", workers=1, checkpoint="c", callbacks=[SaveFirst()])
    (model := Word2Vec.load("first")).checkpoint = "c"
    assert model.resume(corpus_file="texts") == (0, 0)
    assert_same_model(model, finished)


def test_the_estimator_resumes_and_shows_itself_to_callbacks(monkeypatch):
    class Watch:
        def on_epoch_end(self, model):
            scores.append(model.score(texts, labels))

    texts, labels = [" ".join(x[1:]) for x in labelled()], [x[0] for x in labelled()]
    options, scores = {"dim": 8, "lr": 1, "epoch": 4, "thread": 2, "deterministic": True}, []
    unbroken = TextClassifier(**options, callbacks=[Watch()]).fit(texts, labels)
    assert (len(scores), scores[-1]) == (4, 1)
    unbroken.save("saved")
    assert TextClassifier.load("saved").deterministic
    kill_after_each_save(monkeypatch)
    for _ in range(4):
        with pytest.raises(SystemExit):
            TextClassifier(**options, checkpoint="c").fit(texts, labels)
    resumed = TextClassifier(**options, checkpoint="c").fit(texts, labels)
    assert_array_equal(resumed.predict_proba(texts), unbroken.predict_proba(texts))
    with pytest.raises(ValueError, match="differs from the one"):
        resumed.fit(texts, [labels[-1], *labels[1:-1], labels[0]])


@pytest.mark.parametrize(
    "command",
    [
        "supervised texts.labelled {}.bin -dim 8 -thread 2",
        "poincare train edges {}.bin --closure --epochs 2 --burn-in 1 --size 3 --workers 2",
    ],
)
def test_a_command_resumes_after_ctrl_c(command, ctrl_c, capsys):
    write(Path("edges"), [(f"n{i}", f"n{(i - 1) // 3}") for i in range(1, 121)])
    assert main([*command.format("unbroken").split(), "--deterministic"]) == 0
    ctrl_c()
    arguments = [*command.format("resumed").split(), "--deterministic", "--checkpoint", "c"]
    assert main(arguments) == 130
    assert "run it again to resume" in capsys.readouterr().err
    assert main(arguments) == 0
    assert Path("resumed.bin").read_bytes() == Path("unbroken.bin").read_bytes()
    assert main([*arguments[:-1], "resumed.bin"]) == 1
    assert "written twice" in capsys.readouterr().err
