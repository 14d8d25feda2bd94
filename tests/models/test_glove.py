import copy
import io
import weakref

import numpy as np
import pytest
from corpora import assert_same_model, purity, topics, write
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastembed import GloVe, KeyedVectors
from fastembed.counts import Cooccurrences, windows
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.tasks import cooccurrences

TOPICS = topics(groups=4)
MANY_TILES = topics(20_000, groups=20, words=100)
TOY = {"vector_size": 8, "workers": 1}


def reloaded(model):
    model.save(stream := io.BytesIO())
    return GloVe.load(io.BytesIO(stream.getvalue()))


@pytest.mark.parametrize("workers", [1, 2, 16])
def test_it_learns_topics(workers):
    model = GloVe(MANY_TILES, workers=workers)
    assert purity(model.wv) > 0.98
    assert model.epoch_losses == sorted(model.epoch_losses, reverse=True)
    assert purity(GloVe(TOPICS, workers=workers).wv) == 1


def test_every_route_gives_the_same_model(tmp_path):
    expected = GloVe(MANY_TILES, epochs=2, **TOY)
    path = write(tmp_path / "corpus.txt", MANY_TILES)
    assert_same_model(GloVe(corpus_file=path, epochs=2, memory_limit=2**20, **TOY), expected)
    assert_same_model(GloVe(iter(MANY_TILES), epochs=2, **TOY), expected)
    assert_same_model(GloVe(Cooccurrences(MANY_TILES), epochs=2, **TOY), expected)
    (model := GloVe(**TOY)).build_vocab(MANY_TILES)
    assert model.train(MANY_TILES, epochs=2) == (2 * expected.cooccurrences.nnz,) * 2
    assert_same_model(model, expected)
    assert not np.allclose(GloVe(MANY_TILES, epochs=2, seed=2, **TOY).wv.vectors, model.wv.vectors)


@pytest.mark.parametrize("symmetric", [True, False])
def test_an_epoch_meets_each_cell_once(symmetric):
    model = GloVe(MANY_TILES, epochs=1, symmetric=symmetric, **TOY)
    words, contexts = model.word_vectors, model.context_vectors
    cells = model.cooccurrences.to_sparse().tocoo()
    fitted = np.einsum("ij,ij->i", words.vectors[cells.row], contexts.vectors[cells.col])
    fitted += words.expandos["bias"][cells.row] + contexts.expandos["bias"][cells.col]
    losses = np.minimum(cells.data / 10, 1) ** 0.75 * (fitted - np.log(cells.data)) ** 2 / 2
    assert model.train(epochs=1, start_alpha=1e-12) == (cells.nnz, cells.nnz)
    assert model.epoch_losses == pytest.approx([losses.sum(dtype=float)], rel=1e-4)


@pytest.mark.parametrize("cache_corpus", [False, True])
def test_the_corpus_is_freed_before_counting_unless_it_is_cached(cache_corpus, monkeypatch):
    held = []
    (model := GloVe(cache_corpus=cache_corpus, **TOY)).build_vocab(stream := iter(TOPICS))
    corpus, index = weakref.ref(model._source.encoded), windows.index_words
    monkeypatch.setattr(windows, "index_words", lambda *x: held.append(corpus()) or index(*x))
    model.train(stream, epochs=1)
    assert [each is not None for each in held] == [cache_corpus]


def test_only_a_models_first_epoch_has_short_pieces(monkeypatch):
    monkeypatch.setattr(cooccurrences, "_FIRST_PIECE_CELLS", 7)
    longest, read = [], cooccurrences.Cells.read

    def note(cells):
        longest.append(max(span.stop - span.start for span, _ in cells.pieces))
        return read(cells)

    monkeypatch.setattr(cooccurrences.Cells, "read", note)
    GloVe(TOPICS, epochs=2, **TOY).train(epochs=1)
    assert longest == [7, 512, 512]


def test_it_fits_a_users_matrix():
    random = np.random.default_rng(0)
    logs = random.normal(size=(30, 3)) @ random.normal(size=(3, 30)) / 2 + 4
    model = GloVe(sparse.csr_matrix(np.exp(logs)), epochs=400, **TOY)
    words, contexts = model.word_vectors, model.context_vectors
    fitted = words.vectors @ contexts.vectors.T + contexts.expandos["bias"]
    assert abs(fitted + words.expandos["bias"][:, None] - logs).mean() < 0.02
    assert model.wv.index_to_key == list(range(30))


@pytest.mark.parametrize("output", ["sum", "word", "context"])
def test_output_chooses_the_vectors(output):
    model = GloVe(TOPICS, output=output, **TOY)
    for _ in range(3):
        words, contexts = model.word_vectors.vectors, model.context_vectors.vectors
        sides = {"sum": words + contexts, "word": words, "context": contexts}
        assert_allclose(model.wv.vectors, sides[model.output], atol=1e-6)
        model.output = {"sum": "word", "word": "context", "context": "sum"}[model.output]
        model.train(epochs=1, start_alpha=1e-9)
        assert_allclose(model.word_vectors.vectors, words, atol=1e-5)
        assert_allclose(model.context_vectors.vectors, contexts, atol=1e-5)


def test_a_saved_model_trains_on_as_the_original_does(tmp_path):
    model = GloVe(TOPICS, epochs=2, x_max=30, **TOY)
    model.save(tmp_path / "model")
    copies = [reloaded(model), copy.deepcopy(model), GloVe.load(tmp_path / "model", mmap="r")]
    assert_array_equal(KeyedVectors.load(tmp_path / "model").vectors, model.wv.vectors)
    loss = model.epoch_losses[-1]
    model.train()
    assert model.epoch_losses[0] < loss
    for other in copies:
        with pytest.raises(TypeError, match="holds no counts"):
            other.train()
        other.train(TOPICS)
        assert_same_model(other, model)


def test_new_words_join_and_counts_may_have_other_words():
    model = GloVe(TOPICS, **TOY)
    before, more = model.wv.vectors.copy(), topics(groups=5)
    trained, read = model.train(counts := Cooccurrences(more), epochs=1, start_alpha=1e-9)
    assert (trained, read) == (4 * 400, 5 * 400)
    model.build_vocab(more, update=True)
    assert_allclose(model.wv.vectors[:80], before, atol=1e-5)
    model.train(counts, epochs=30, start_alpha=0.05)
    assert model.wv.most_similar("t4w0")[0][0].startswith("t4")


@pytest.mark.parametrize("output", ["sum", "word", "context"])
def test_pretrained_vectors_are_the_start_and_may_be_frozen(output):
    start = KeyedVectors(8)
    start.add_vectors(["t0w0", "elsewhere"], np.ones((2, 8)))
    (model := GloVe(pretrained=start, output=output, **TOY)).build_vocab(TOPICS)
    model.wv.vectors_lockf = np.array(model.wv.index_to_key) != "t0w0"
    before = model.wv["t0w1"].copy()
    model.train(TOPICS)
    assert_array_equal(model.wv["t0w0"], start["t0w0"])
    assert not np.allclose(model.wv["t0w1"], before)


def test_long_pretrained_vectors_do_not_diverge():
    start = GloVe(TOPICS).wv
    start.vectors = 12 * start.get_normed_vectors()
    assert purity(GloVe(TOPICS, pretrained=start).wv) == 1


def test_callbacks_see_whole_vectors_also_after_a_failure():
    seen = []

    class Watch(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append((model, model.wv.vectors.copy()))
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        GloVe(TOPICS, callbacks=[Watch()], **TOY)
    assert_array_equal(seen[0][1], GloVe(TOPICS, epochs=1, **TOY).wv.vectors)
    assert_array_equal(seen[0][1], seen[0][0].wv.vectors)


@pytest.mark.parametrize("alpha", [50, 1e30])
def test_divergence_names_the_rate(alpha):
    with pytest.raises(RuntimeError, match=r"diverged.*alpha=.*lower alpha"):
        GloVe(TOPICS, alpha=alpha)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GloVe([["a"], ["b"]], min_count=1), "matrix is empty"),
        (lambda: GloVe(sparse.eye(3, 4)), "square"),
        (lambda: GloVe(-sparse.eye(3)), "not negative"),
        (lambda: GloVe(sparse.eye(3), window=3), "window has no effect"),
        (lambda: GloVe(x_max=0), "x_max"),
        (lambda: GloVe(output="both"), "output must be one of"),
        (lambda: GloVe(pretrained=KeyedVectors(3)), "vector_size 100"),
        (lambda: GloVe(TOPICS, pretrained=KeyedVectors(100)), "no word of the vocabulary"),
        (lambda: GloVe(TOPICS).train(sparse.eye(3)), "no key of the counts"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_unk_is_an_ordinary_word(tmp_path):
    wv = GloVe([["<unk>", "a", "b"]] * 5, **TOY).wv
    wv.save_word2vec_format(tmp_path / "vectors.txt", write_header=False)
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt", no_header=True)
    assert_array_equal(loaded["<unk>"], wv["<unk>"])


def test_stanfords_binary_output(tmp_path):
    (vocab := tmp_path / "vocab.txt").write_text("a 9\nb 7\n")
    data = np.arange(12, dtype="<f8").tobytes()
    model = GloVe.load_stanford(io.BytesIO(data), vocab)
    assert model.wv.vectors.tolist() == [[0 + 6, 1 + 7], [3 + 9, 4 + 10]]
    assert model.word_vectors.expandos["bias"].tolist() == [2, 5]
    assert model.context_vectors["b"].tolist() == [9, 10]
    assert model.train([["a", "b"]], epochs=1, start_alpha=1e-4) == (2, 2)
    with pytest.raises(ValueError, match="88 bytes"):
        GloVe.load_stanford(io.BytesIO(data[:-8]), vocab)
