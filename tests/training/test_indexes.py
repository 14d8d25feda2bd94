"""Programs cut models' arrays by hand. No row outside a matrix may reach a kernel."""

import numpy as np
import pytest
from corpora import TOY, topics
from steps import take_batch, take_windows

from fastembed import Doc2Vec, GloVe, Word2Vec
from fastembed._base.arrays import Ragged
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.poincare import PoincareModel
from fastembed.tasks.inputs import Bags, Rows, Subwords
from fastembed.tasks.lines import Lines, LineWeights, records_of
from fastembed.tasks.losses import EveryOutput
from fastembed.tasks.windows import Window, WindowWeights

TEXTS = topics(100)
DOCUMENTS = [TaggedDocument(words, [f"d{number}"]) for number, words in enumerate(TEXTS)]


class Stream:
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return iter(self.items)


def cut(vectors, rows=5):
    vectors.vectors, vectors.index_to_key = vectors.vectors[:rows], vectors.index_to_key[:rows]
    vectors.expandos = {name: values[:rows] for name, values in vectors.expandos.items()}


@pytest.mark.parametrize("given", [list, Stream])
def test_tags_that_were_cut(given):
    cut((model := Doc2Vec(DOCUMENTS, **TOY)).dv)
    with pytest.raises(ValueError, match="cut key_to_index to match"):
        model.train(given(DOCUMENTS), total_examples=100, epochs=1)


@pytest.mark.parametrize("given", [list, Stream])
def test_words_that_were_cut(given):
    cut((model := Word2Vec(TEXTS, **TOY)).wv)
    model.syn1neg = model.syn1neg[:5]
    with pytest.raises(ValueError, match="key_to_index"):
        model.train(given(TEXTS), total_examples=100, epochs=1)


@pytest.mark.parametrize("name", ["Word2Vec", "Doc2Vec", "GloVe", "PoincareModel"])
def test_vectors_that_a_callback_cuts(name):
    class Cut:
        def on_epoch_end(self, model):
            cut(getattr(model, {"Doc2Vec": "dv", "PoincareModel": "kv"}.get(name, "wv")))

    train = {
        "Word2Vec": lambda **hooks: Word2Vec(TEXTS, **TOY, **hooks),
        "Doc2Vec": lambda **hooks: Doc2Vec(DOCUMENTS, **TOY, **hooks),
        "GloVe": lambda **hooks: GloVe(TEXTS, vector_size=4, **hooks),
        "PoincareModel": lambda **hooks: PoincareModel([x[:2] for x in TEXTS], **hooks).train(2),
    }[name]
    with pytest.raises(ValueError, match=r"row|same words|each node"):
        train(callbacks=[Cut()])


def test_the_kernels_check_their_batches_and_bags():
    words, ngrams, outputs = np.zeros((3, 4, 2), np.float32)
    loss, window = EveryOutput(outputs, True), Window("mean", 1)
    good, bad = (Bags(Ragged.singles(np.array([0, 2, 7, x], np.uint32))) for x in (6, 9))
    inside, outside = (Ragged.of_lengths(np.array([0, x], np.int32), [2]) for x in (3, 4))
    with pytest.raises(ValueError, match="same words"):
        WindowWeights(Rows(words), Subwords(Rows(ngrams), bad), (loss,), window)
    with pytest.raises(ValueError, match="do not fit"):
        LineWeights(words, ngrams, bad, loss)
    weights, one = LineWeights(words, ngrams, good, loss), np.ones(1, np.float32)

    def line(bags=inside, parts=(6, 7), labels=inside):
        parts = Ragged.of_lengths(np.uint32(parts), [2])
        records = records_of(bags, [parts], labels, bags.lengths, one)
        return Lines(records.values, records.offsets[:1], one)

    assert take_batch(weights, line(), 0.1)[0] == 2
    for lines in (line(outside), line(labels=outside), line(parts=(8, 7)), line(parts=(6, 9))):
        with pytest.raises(ValueError, match="row 4 of a matrix that has 4"):
            take_batch(weights, lines, 0.1)
    assert take_windows(WindowWeights(Rows(words), None, (loss,), window), inside, 0.1)[0] == 2
