import gc
import io
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file

from fastembed import Doc2Vec, FastText, GloVe, KeyedVectors, Phrases, Pooler, Word2Vec
from fastembed.analysis import Alignment, bias
from fastembed.cli import main
from fastembed.counts import LSA, Cooccurrences, SparseVectors, Tfidf
from fastembed.fasttext import TextClassifier, load_model
from fastembed.files import streams
from fastembed.formats import native
from fastembed.formats.keys import PackedKeys
from fastembed.hypernyms import HearstModel, Projection
from fastembed.models import EncodedCorpus, TranslationMatrix, poincare
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.phrases import FrozenPhrases
from fastembed.retrieval import TextIndex
from fastembed.similarities import UsearchIndexer

FIXTURES = Path(__file__).parents[1] / "fixtures"
PLAIN_KEYS = st.text() | st.integers() | st.binary() | st.just("\udc80")
KEYS = PLAIN_KEYS | st.floats(allow_nan=False) | st.none() | st.tuples(st.text(), st.integers())


def saved(thing):
    thing.save(stream := io.BytesIO())
    return stream.getvalue()


@given(
    st.lists(PLAIN_KEYS, unique=True, max_size=8) | st.lists(KEYS, unique=True, max_size=8),
    st.sampled_from(["f2", "f4", "f8"]),
)
def test_any_keys_and_attributes_round_trip(keys, dtype):
    wv = KeyedVectors(3, dtype=dtype)
    rows = np.random.default_rng(0).normal(size=(len(keys), 3))
    wv.add_vectors(keys, rows, {"echo": keys, "rank": range(len(keys))})
    loaded = KeyedVectors.load(io.BytesIO(saved(wv)))
    assert [loaded.get_index(key) for key in keys] == list(range(len(keys)))
    assert "absent" * 9 not in loaded
    assert [(type(key), key) for key in loaded.index_to_key] == [(type(key), key) for key in keys]
    assert (loaded.vectors.dtype, loaded.vectors.tobytes()) == (dtype, wv.vectors.tobytes())
    for name, values in wv.expandos.items():
        assert loaded.expandos[name].tolist() == values.tolist()


def test_a_mapped_file_answers_without_unpacking_its_keys(wv, tmp_path, monkeypatch):
    wv.set_vecattr("w1", "tag", "noun")
    wv.save(tmp_path / "wv")
    monkeypatch.setattr(PackedKeys, "unpack", None)
    loaded = KeyedVectors.load(tmp_path / "wv", mmap="r")
    assert isinstance(loaded.vectors, np.memmap)
    assert (len(loaded), loaded.most_similar("w7")) == (200, wv.most_similar("w7"))


@pytest.mark.parametrize("mmap", ["r", "c", "r+"])
def test_saving_over_a_mapped_file_leaves_its_readers_the_old_one(wv, tmp_path, mmap):
    wv.save(path := tmp_path / "слова")
    mapped, old = KeyedVectors.load(path, mmap=mmap), wv["w0"].tolist()
    mapped.save(path)
    again = KeyedVectors.load(path, mmap=mmap)
    wv["w0"] = np.ones(17)
    wv.save(path)
    assert mapped["w0"].tolist() == again["w0"].tolist() == old
    assert KeyedVectors.load(path)["w0"].tolist() == [1] * 17
    del mapped, again
    gc.collect()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere an open file can be replaced")
def test_a_file_that_another_program_holds_is_named_and_kept(wv, tmp_path):
    (path := tmp_path / "wv").write_bytes(b"old")
    with path.open("rb"), pytest.raises(PermissionError, match=r"Another program.*wv"):
        wv.save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_writable_map_reaches_the_file(wv, tmp_path):
    wv.save(tmp_path / "wv")
    KeyedVectors.load(tmp_path / "wv", mmap="r+")["w0"] = np.ones(17)
    assert KeyedVectors.load(tmp_path / "wv")["w0"].tolist() == [1] * 17
    wv.save(tmp_path / "wv.gz")
    with pytest.raises(OSError, match="without mmap"):
        KeyedVectors.load(tmp_path / "wv.gz", mmap="r")


def test_safetensors_reads_it(wv, tmp_path):
    wv.save(tmp_path / "wv")
    assert_array_equal(load_file(tmp_path / "wv")["vectors"], wv.vectors)
    save_file({"vectors": wv.vectors}, tmp_path / "foreign")
    with pytest.raises(ValueError, match="fastembed did not save"):
        KeyedVectors.load(tmp_path / "foreign")


@pytest.mark.parametrize("name", ["wv", "wv.gz"])
def test_a_failed_save_keeps_the_old_file(wv, tmp_path, monkeypatch, name):
    wv.save(tmp_path / name)
    before = wv.vectors.copy()
    wv.vectors[:] = 0

    def fail(array):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(native, "row_slices", fail)
        with pytest.raises(OSError, match=f"No space.*{name}"):
            wv.save(tmp_path / name)
    assert_array_equal(KeyedVectors.load(tmp_path / name).vectors, before)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_is_refused_unrun(tmp_path, capsys, protocol):
    class Loud:
        def __reduce__(self):
            return print, ("ran",)

    (tmp_path / "model").write_bytes(pickle.dumps(Loud(), protocol))
    with pytest.raises(ValueError, match="pickle"):
        Word2Vec.load(tmp_path / "model")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9999])
@pytest.mark.parametrize("name", ["cut", "cut.gz"])
def test_truncation_is_named(wv, tmp_path, share, name):
    data = saved(wv)
    with streams.open_to_write(tmp_path / name) as stream:
        stream.write(data[: int(share * len(data))])
    with pytest.raises(EOFError, match=name):
        KeyedVectors.load(tmp_path / name)


def with_header(data, edit):
    size = int.from_bytes(data[:8], "little")
    edit(header := json.loads(data[8 : 8 + size]))
    text = json.dumps(header).encode()
    return io.BytesIO(len(text).to_bytes(8, "little") + text + data[8 + size :])


def test_lying_and_future_headers(wv):
    def enormous(header):
        header["keys.kinds"]["shape"] = [2**50]
        header["keys.kinds"]["data_offsets"][1] += 2**50 - 200

    with pytest.raises((ValueError, EOFError), match=r"damaged|truncated"):
        KeyedVectors.load(with_header(saved(wv), enormous))
    with pytest.raises(ValueError, match=r"version 4.*upgrade"):
        KeyedVectors.load(with_header(saved(wv), lambda h: h["__metadata__"].update(version="4")))


@given(st.data())
def test_a_damaged_model_loads_or_gives_a_clear_error(data):
    content = bytearray((FIXTURES / "v1-word2vec.fastembed").read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.sampled_from(b'019"[-\xff'))
    try:
        model = Word2Vec.load(io.BytesIO(content))
    except (ValueError, EOFError) as error:
        message = str(error)
    else:
        message = f"the open file had {len(model.wv)} words" if len(model.wv) == 3 else ""
    assert "the open file" in message


def test_version_1_opens_whole():
    wv = KeyedVectors.load(FIXTURES / "v1-vectors.fastembed")
    assert wv.index_to_key == ["café", -7, b"\xff", ("a", 1)]
    assert (wv.vectors.dtype, wv.vectors.tolist()) == ("f2", [[0, 1], [2, 3], [4, 5], [6, 7]])
    assert (wv.get_vecattr(-7, "tag"), wv.get_vecattr(-7, "weight")) == ("noun", 0.5)
    model = Word2Vec.load(FIXTURES / "v1-word2vec.fastembed")
    assert (model.wv.index_to_key, model.window, model.seed) == (["c", "b", "a"], 2, 5)
    assert (model.train_count, len(model.epoch_losses), model.comment) == (1, 2, "fixture")
    assert model.raw_vocab == {"a": 2, "b": 3, "c": 4, "rare": 1}
    stored = load_file(FIXTURES / "v1-word2vec.fastembed")
    for name, matrix in (("wv.vectors", model.wv.vectors), ("syn1", model.syn1)):
        assert_array_equal(matrix, stored[name])
    assert_array_equal(model.syn1neg, stored["syn1neg"])
    assert model.train([["a", "b"]], total_examples=1, epochs=1) == (2, 2)


def test_version_1_subwords_open_whole():
    model = FastText.load(FIXTURES / "v1-fasttext.fastembed")
    for wv in (model.wv, KeyedVectors.load(FIXTURES / "v1-subwords.fastembed")):
        assert wv["cafés"] == pytest.approx([0.19564082, -0.09631893], abs=1e-6)
    assert model.train([["new", "tea"]], total_examples=1, epochs=1) == (2, 2)


def test_version_1_documents_open_whole():
    model = Doc2Vec.load(FIXTURES / "v1-doc2vec.fastembed")
    assert (model.dv.index_to_key, model.dm_concat, model.dm_tag_count) == ([0, 1, 2, "all"], 1, 2)
    assert model.dv["all"] == pytest.approx([0.56514496, -1.06008005])
    document = TaggedDocument(["new", "tea"], [1, "all"])
    assert model.train([document], total_examples=1, epochs=1) == (2, 2)
    pooled = Pooler.load(FIXTURES / "v1-pooler.fastembed").transform(["york old"])
    assert pooled[0] == pytest.approx([-0.00186153, 0.00128288], abs=1e-7)


def test_version_1_phrases_open_whole():
    phrases = Phrases.load(FIXTURES / "v1-phrases.fastembed")
    assert (phrases.vocab["york_café"], phrases.connector_words) == (2, {"of"})
    frozen = FrozenPhrases.load(FIXTURES / "v1-frozen-phrases.fastembed")
    assert phrases.export_phrases() == frozen.phrasegrams == {"new_york": 1.6875}


def test_version_1_classifier_opens_whole():
    model = TextClassifier.load(FIXTURES / "v1-classifier.fastembed")
    assert model.classes_.tolist() == [7, 9]
    assert model.predict_proba(["old tea"])[0] == pytest.approx([0.0034349, 0.9965651], abs=1e-6)


def test_version_1_index_opens_whole():
    index = UsearchIndexer.load(FIXTURES / "v1-index.fastembed", mmap="r")
    assert index.most_similar([4, 3], 2) == [("x", pytest.approx(0.8)), (7, pytest.approx(0.6))]


def test_version_1_counts_open_whole():
    counts = Cooccurrences.load(FIXTURES / "v1-cooccurrences.fastembed")
    assert (counts.index_to_key, counts.word_counts.tolist()) == (["tea", "café"], [3, 2])
    assert counts.to_sparse().toarray().tolist() == [[1, 2], [2, 0]]
    model = GloVe.load(FIXTURES / "v1-glove.fastembed")
    stored = load_file(FIXTURES / "v1-glove.fastembed")
    assert_array_equal(model.context_vectors.vectors, stored["other"])
    assert_array_equal(model.word_vectors.expandos["bias"], stored["states"][0, :, 0])
    assert (model.x_max, model.window, model.train(counts, epochs=1)) == (2, 2, (3, 3))
    vectors = SparseVectors.load(FIXTURES / "v1-sparse.fastembed")
    assert vectors.shared_contexts("x", "y") == [("tea", pytest.approx(0.8**0.5))]
    tfidf = Tfidf.load(FIXTURES / "v1-tfidf.fastembed")
    assert tfidf.transform(["Tea tea the"]).toarray().tolist() == [[0, 1]]
    lsa = LSA.load(FIXTURES / "v1-lsa.fastembed")
    assert lsa.transform(["tea café tea"])[0] == pytest.approx(lsa.dv["x"])
    assert lsa.singular_values_ == pytest.approx([1.34, 0.44], abs=0.02)


def test_version_2_counts_open_whole():
    counts = Cooccurrences.load(FIXTURES / "v2-cooccurrences.fastembed")  # of "a b a c", window 1
    assert len(load_file(FIXTURES / "v2-cooccurrences.fastembed")["cells"]) == 2
    assert counts.index_to_key == ["a", "c", "b"]
    assert counts.to_sparse().toarray().tolist() == [[0, 1, 2], [1, 0, 0], [2, 0, 0]]


def test_version_2_models_open_whole():
    model = Word2Vec.load(FIXTURES / "v2-word2vec.fastembed")  # from fastembed.train
    assert_array_equal(
        model.wv["CAT"], load_file(FIXTURES / "v2-word2vec.fastembed")["wv.vectors"][0]
    )
    assert model.notes.tolist() == [1, 2]
    assert model.train([["cat", "sat"]], total_examples=1, epochs=1)[1] == 2


def test_version_1_maps_and_hierarchies_open_whole():
    def opened(kind, name):
        return kind.load(FIXTURES / f"v1-{name}.fastembed")

    assert opened(Alignment, "alignment").translate("b", 1) == {"b": [("d", pytest.approx(1))]}
    assert opened(TranslationMatrix, "translation").translate("b", 1) == {"b": ["d"]}
    assert opened(Projection, "projection").predict("b", 1) == [("d", pytest.approx(1, 1e-4))]
    assert opened(HearstModel, "hearst").relations() == [("cat", "pet", 3), ("oak", "tree", 1)]
    assert opened(bias.BiasSubspace, "bias").direction == pytest.approx([0.5**0.5, -(0.5**0.5)])
    model = opened(poincare.PoincareModel, "poincare")
    model.train(1)
    assert (model.all_relations, model.train_count) == ([(0, 1), (2, 1)], 3)


def test_version_1_corpora_and_checkpoints_open_whole():
    assert list(EncodedCorpus.load(FIXTURES / "v1-encoded.fastembed")) == [
        ["a", "café"],
        [],
        ["a", 7],
    ]
    assert Word2Vec.load(FIXTURES / "v1-checkpoint.fastembed").resume([["a", "b"]]) == (4, 4)


def test_version_2_classifiers_and_text_indexes_open(capsys):
    classifier = TextClassifier.load(FIXTURES / "v2-classifier.fastembed")
    assert classifier.predict(["FINE!", "Dull..."]).tolist() == ["so good", "bad"]
    assert (classifier.class_weight, len(classifier.loss_curve_)) == ({"bad": 2}, 25)
    model = load_model(FIXTURES / "with-notes.bin")
    assert model.predict("FINE!")[0] == ("__label__so good",)
    assert TextIndex.load(FIXTURES / "v2-textindex.fastembed").search("DOG")[0].text == "A dog."
    assert main(["info", str(FIXTURES / "v2-textindex.fastembed")]) == 0
    assert "kind: TextIndex" in capsys.readouterr().out
