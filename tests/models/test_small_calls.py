"""Tables are kept between calls, and never used once they are stale."""

import copy
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastembed import Doc2Vec, FastText, Word2Vec
from fastembed.models.doc2vec import TaggedDocument
from fastembed.training.session import Session
from fastembed.vectors import snapshots

WORDS = [f"word{n}" for n in range(30)]
TEXTS = [[WORDS[n % 30] for n in row] for row in np.random.default_rng(0).zipf(1.3, (8, 20))]
DOCUMENTS = [TaggedDocument(words, [n]) for n, words in enumerate(TEXTS)]
KINDS = [Word2Vec, FastText, Doc2Vec]


def corpus_for(model):
    return DOCUMENTS if isinstance(model, Doc2Vec) else TEXTS


def trained(model):
    model.train(corpus_for(model), total_examples=len(TEXTS), epochs=1)
    return model


def train_briefly(model):
    text = TaggedDocument(WORDS[:3], [0]) if isinstance(model, Doc2Vec) else WORDS[:3]
    model.train([text], total_examples=1, epochs=1)
    return model


def warm(kind):
    options = {"bucket": 500} if kind is FastText else {}
    model = kind(min_count=1, vector_size=4, hs=1, sample=0.01, **options)
    model.build_vocab(corpus_for(model))
    setattr(model.wv, locks_of(model), np.ones(len(model.wv)))
    return trained(model)


def locks_of(model):
    return "vectors_vocab_lockf" if isinstance(model, FastText) else "vectors_lockf"


def twin(model):
    """Return a copy without tables. Copying `wv` itself would make the model look at it again."""
    shallow = copy.copy(model)
    shallow.wv = type(model.wv).__new__(type(model.wv))
    vars(shallow.wv).update(vars(model.wv), _snapshots={})
    return copy.deepcopy(shallow)


def assert_follows(model, change):
    train_briefly(model)
    unchanged = twin(model)
    change()
    fresh = twin(model)
    assert_array_equal(trained(model).wv.vectors, trained(fresh).wv.vectors)
    assert not np.array_equal(model.wv.vectors, trained(unchanged).wv.vectors)


def add_words(model):
    texts = [["new", WORDS[1]] * 50]
    model.build_vocab([TaggedDocument(*texts, [0])] if hasattr(model, "dv") else texts, update=True)


CHANGES = {
    "set_vecattr": lambda model: model.wv.set_vecattr(WORDS[2], "count", 900),
    "counts in place": lambda model: model.wv.expandos["count"][:3].fill(900),
    "new counts": lambda model: model.wv.expandos.update(count=np.arange(len(model.wv))),
    "new expandos": lambda model: setattr(model.wv, "expandos", {"count": np.ones(len(model.wv))}),
    "a shallow copy": lambda model: copy.copy(model.wv).expandos["count"].fill(1),
    "sample": lambda model: setattr(model, "sample", 0),
    "ns_exponent": lambda model: setattr(model, "ns_exponent", -1),
    "locks in place": lambda model: getattr(model.wv, locks_of(model))[:3].fill(0),
    "new locks": lambda model: setattr(model.wv, locks_of(model), [0.5]),
    "key_to_index": lambda model: model.wv.key_to_index.pop(WORDS[2]),
    "more words": add_words,
    "a new vocabulary": lambda model: model.build_vocab(corpus_for(model), min_count=3),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", CHANGES)
def test_training_follows_a_change(kind, name):
    model = warm(kind)
    assert_follows(model, lambda: CHANGES[name](model))


@pytest.mark.parametrize(
    "change",
    [
        lambda wv: wv.index_to_key.__setitem__(0, "renamed"),
        lambda wv: setattr(wv, "max_n", 4),
        lambda wv: setattr(wv, "vectors_ngrams", np.full((500, 4), 0.1)),
        lambda wv: setattr(wv, "vectors_ngrams_lockf", np.arange(500) % 2),
    ],
)
def test_subwords_follow_a_change(change):
    model = warm(FastText)
    assert_follows(model, lambda: change(model.wv))


def test_references_from_before_a_call_can_still_change_the_counts():
    model = warm(Word2Vec)
    held = model.wv.expandos
    assert_follows(model, lambda: held["count"].fill(1))
    held = model.wv.expandos["count"]
    assert_follows(model, lambda: held[:3].fill(900))
    held = model.wv.expandos["count"][:3]
    assert_follows(model, lambda: held.fill(1))
    held = np.ones(100)
    model.wv.expandos["count"] = held[: len(model.wv)]
    assert_follows(model, lambda: held[:3].fill(900))


def test_inference_follows_counts_that_change_in_place():
    model = warm(Doc2Vec)
    before = model.infer_vector(TEXTS[0])
    model.wv.expandos["count"][:3] = 1
    after = model.infer_vector(TEXTS[0])
    assert_array_equal(after, copy.deepcopy(model).infer_vector(TEXTS[0]))
    assert not np.array_equal(after, before)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("history", ["new", "updated", "loaded", "mapped"])
def test_a_later_call_neither_builds_nor_compares_anything(kind, history, tmp_path, monkeypatch):
    model = warm(kind)
    if history == "updated":
        add_words(model)
    elif history != "new":
        model.save(tmp_path / "model")
        model = kind.load(tmp_path / "model", mmap="r" if history == "mapped" else None)
    tables = dict(train_briefly(model)._tables)
    assert {"noise", "paths", "selection"} < tables.keys()
    monkeypatch.setattr(snapshots, "_copy", None)
    train_briefly(model)
    assert all(model._tables[name] is table for name, table in tables.items())
    assert ("vectors" in vars(model.wv)) == (kind is not FastText)


def test_only_a_brief_batch_is_trained_without_a_thread(monkeypatch):
    model, threads, train = warm(Word2Vec), [], Session._train_batch
    monkeypatch.setattr(
        Session, "_train_batch", lambda *x: threads.append(threading.get_ident()) or train(*x)
    )
    threaded = copy.deepcopy(model)
    threaded._brief_size = lambda: 0
    assert_array_equal(trained(model).wv.vectors, trained(threaded).wv.vectors)
    model.window = 10_000
    trained(model)
    assert [each == threading.get_ident() for each in threads] == [True, False, False]
