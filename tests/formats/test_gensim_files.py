import gzip
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from corpora import TOY, purity, topics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastembed
from fastembed import KeyedVectors, Word2Vec
from fastembed.cli import main
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.phrases import FrozenPhrases, Phrases
from fastembed.models.poincare import PoincareKeyedVectors, PoincareModel

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")

TEXTS = topics(400)
DOCUMENTS = [TaggedDocument(words, [i, f"t{i % 2}"]) for i, words in enumerate(TEXTS)]
MODELS = {
    "cbow": ("Word2Vec", {}),
    "both losses": ("Word2Vec", {"sg": 1, "hs": 1}),
    "subwords": ("FastText", {"bucket": 500}),
    "subwords with a tree": ("FastText", {"bucket": 500, "hs": 1, "negative": 0}),
    "dbow": ("Doc2Vec", {"dm": 0, "dbow_words": 1}),
    "concatenation": ("Doc2Vec", {"dm_concat": 1, "dm_tag_count": 2, "hs": 1, "negative": 0}),
}


def trained(library, kind, options):
    corpus = DOCUMENTS if kind == "Doc2Vec" else TEXTS
    return getattr(library.models, kind)(corpus, **TOY, **options, workers=1), corpus


def assert_same_vectors(ours, theirs):
    assert ours.index_to_key == theirs.index_to_key
    assert_array_equal(ours.vectors, theirs.vectors)
    key = ours.index_to_key[0]
    found = [[cosine for _, cosine in wv.most_similar([key])] for wv in (ours, theirs)]
    assert_allclose(*found, atol=1e-5)


@pytest.mark.parametrize(("name", "limit"), [("m", 10**9), ("m", 0), ("m.gz", 0), ("m.bz2", 0)])
@pytest.mark.parametrize(("kind", "options"), MODELS.values(), ids=MODELS)
def test_its_models_load_and_train_on(gensim, tmp_path, kind, options, name, limit):
    theirs, corpus = trained(gensim, kind, options)
    theirs.save(str(tmp_path / name), sep_limit=limit)
    ours = getattr(fastembed, kind).load(tmp_path / name)
    assert_same_vectors(ours.wv, theirs.wv)
    assert_same_vectors(KeyedVectors.load(tmp_path / name), theirs.wv)
    if kind == "Doc2Vec":
        assert_same_vectors(ours.dv, theirs.dv)
    if kind == "FastText":
        assert_allclose(ours.wv["t0wnew"], theirs.wv["t0wnew"], atol=1e-6)
    fresh, _ = trained(fastembed, kind, options | {"epochs": 1})
    fresh.reset_from(fresh)
    for model in (ours, fresh):
        model.train(corpus, total_examples=400, epochs=1, start_alpha=1e-3, compute_loss=True)
    # The output weights came along, and mean what they did.
    assert ours.epoch_losses[0] < 0.95 * fresh.epoch_losses[0]


@pytest.mark.parametrize(("kind", "options"), MODELS.values(), ids=MODELS)
def test_conversion_goes_both_ways(gensim, kind, options):
    ours, corpus = trained(fastembed, kind, options)
    theirs = ours.to_gensim()
    assert isinstance(theirs, getattr(gensim.models, kind))
    assert isinstance(ours.wv.to_gensim(), gensim.models.KeyedVectors)
    back = type(ours).from_gensim(theirs)
    assert_same_vectors(ours.wv, theirs.wv)
    for model in (ours, back, theirs):
        model.train(corpus, total_examples=400, epochs=1)
    assert_allclose(back.wv.vectors, ours.wv.vectors, atol=1e-5)
    assert np.isfinite(theirs.wv.vectors).all()


def test_keys_that_are_numpy_scalars_stay_whole(gensim, tmp_path):
    theirs, keys = gensim.models.KeyedVectors(2), [np.str_("a"), np.str_("naïveté"), np.int64(7)]
    theirs.add_vectors(keys, np.ones((3, 2)))
    theirs.save(str(tmp_path / "vectors"))
    assert KeyedVectors.load(tmp_path / "vectors").index_to_key == ["a", "naïveté", 7]


def test_scores_are_gensims(gensim):
    theirs, _ = trained(gensim, "Word2Vec", {"hs": 1, "sg": 1})
    ours = Word2Vec.from_gensim(theirs)
    # gensim reads its logarithms from a table, and they come out about 2% too low.
    assert_allclose(ours.score(TEXTS[:5]), theirs.score(TEXTS[:5], 5), rtol=0.03)
    found = [dict(model.predict_output_word(TEXTS[0], 5)) for model in (ours, theirs)]
    assert found[0] == pytest.approx(found[1], rel=1e-4)


def test_its_phrases_load(gensim, tmp_path):
    theirs = gensim.models.Phrases(TEXTS, 1, 0.5, connector_words={"t0w1"})
    for model, kind in ((theirs, Phrases), (theirs.freeze(), FrozenPhrases)):
        model.save(str(tmp_path / "phrases"))
        ours = kind.load(tmp_path / "phrases")
        assert list(ours[TEXTS]) == list(model[TEXTS]) == list(ours.to_gensim()[TEXTS]) != TEXTS


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("model-from-gensim-3.8.0.w2v", "Word2Vec"),
        ("word2vec_3.3", "Word2Vec"),
        ("compatible-hash-true.model", "FastText"),
    ],
)
def test_older_files_open_as_gensim_opens_them(gensim, name, kind):
    path = str(Path(gensim.__file__).parent / "test" / "test_data" / name)
    loaded = (getattr(library.models, kind).load(path) for library in (fastembed, gensim))
    assert_same_vectors(*(getattr(model, "wv", model) for model in loaded))


@pytest.mark.parametrize("name", ["old_keyedvectors_320.dat", "word2vec_old"])
def test_the_oldest_files_are_refused_with_the_remedy(gensim, name):
    with pytest.raises(ValueError, match="save it again"):
        KeyedVectors.load(Path(gensim.__file__).parent / "test" / "test_data" / name)


@pytest.fixture
def saved(gensim, tmp_path):
    trained(gensim, "Word2Vec", {})[0].save(str(tmp_path / "model"), sep_limit=0)
    return tmp_path / "model"


def test_gensim_is_not_needed_and_side_files_are_mapped(saved, capsys):
    code = "import sys; sys.modules['gensim'] = None; import fastembed; "
    code += "fastembed.Word2Vec.load(sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, saved], check=True)
    wv = KeyedVectors.load(saved, mmap="r")
    assert isinstance(wv.vectors, np.memmap)
    assert purity(wv) > 0.9
    assert main(["similar", str(saved), "t0w1", "-n", "1"]) == 0
    assert capsys.readouterr().out.startswith("t0w")


def test_a_missing_or_cut_side_file_is_named(saved):
    side = saved.with_name("model.syn1neg.npy")
    side.write_bytes(side.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"syn1neg\.npy is truncated"):
        Word2Vec.load(saved)
    side.unlink()
    with pytest.raises(FileNotFoundError, match=r"model\.syn1neg\.npy"):
        Word2Vec.load(saved)


@pytest.mark.parametrize("protocol", range(2, 6))
def test_another_pickle_is_refused_unrun(tmp_path, protocol):
    class Loud:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "m.gz").write_bytes(gzip.compress(pickle.dumps({"wv": [Loud()]}, protocol)))
    with pytest.raises(pickle.UnpicklingError, match=r"m\.gz.*mkdir"):
        Word2Vec.load(tmp_path / "m.gz")
    assert not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def small_pickle(gensim):
    model = gensim.models.Word2Vec([["a", "b", "c"]], min_count=1, vector_size=2, hs=1)
    model.save(stream := io.BytesIO())
    return stream.getvalue()


@given(st.data())
def test_damage_is_an_error_or_harmless(small_pickle, data):
    changed = bytearray(small_pickle)
    for _ in range(3):
        changed[data.draw(st.integers(0, len(changed) - 1))] = data.draw(st.integers(0, 255))
    try:
        model = Word2Vec.load(io.BytesIO(changed[: data.draw(st.integers(0, 2 * len(changed)))]))
    except (ValueError, EOFError, OSError) as error:
        assert "the open file" in str(error)
    else:
        assert len(model.wv.vectors) == len(model.wv)


def reopened(theirs, kind, folder, name="saved", **options):
    theirs.save(str(folder / name), **options)
    return kind.load(folder / name)


@pytest.mark.parametrize("hs", [0, 1])
def test_keys_that_were_added_or_trimmed(gensim, tmp_path, hs):
    model = gensim.models.Word2Vec(TEXTS[:40], vector_size=4, min_count=1, hs=hs)
    (wv := model.wv).add_vectors(["<unk>"], np.ones((1, 4), np.float32))
    ours = reopened(model, Word2Vec, tmp_path).wv
    assert_same_vectors(ours, wv)
    assert [ours.get_vecattr(key, "count") > 0 for key in ("t0w1", "<unk>")] == [True, False]
    wv.vectors, wv.index_to_key = wv.vectors[:3], wv.index_to_key[:3]
    wv.key_to_index = {key: row for row, key in enumerate(wv.index_to_key)}
    assert_same_vectors(reopened(model, Word2Vec, tmp_path).wv, wv)
    assert_same_vectors(KeyedVectors.from_gensim(wv), wv)


class Steady(dict):
    def __init__(self, marker):
        super().__init__(kept=1)
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (self.marker,), None, None, iter(self.items())

    def hash(self, word):
        return len(word)


def test_the_users_code_is_left_out_and_their_data_kept(gensim, tmp_path, monkeypatch):
    subclass = type("Mine", (gensim.models.Word2Vec,), {"__module__": __name__})
    monkeypatch.setitem(globals(), "Mine", subclass)
    theirs = subclass(TEXTS[:40], vector_size=4, hashfxn=Steady(str(tmp_path / "ran")).hash)
    theirs.watcher, theirs.prices = Steady(str(tmp_path / "ran")), {"a": np.arange(3.0)}
    ours = reopened(theirs, Word2Vec, tmp_path, "m.xz", sep_limit=1)
    assert_same_vectors(ours.wv, theirs.wv)
    assert ours.prices["a"].tolist() == [0, 1, 2]
    assert not (hasattr(ours, "watcher") or (tmp_path / "ran").exists())


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText", "Doc2Vec"])
def test_its_untrained_models_train_here(gensim, tmp_path, kind):
    theirs = getattr(gensim.models, kind)(vector_size=4, hs=1)
    ours = reopened(theirs, getattr(fastembed, kind), tmp_path)
    ours.build_vocab(corpus := (DOCUMENTS if kind == "Doc2Vec" else TEXTS)[:40])
    assert ours.train(corpus, total_examples=40, epochs=1)[0] > 0


def test_its_poincare_models_load_and_train_on(gensim, tmp_path):
    from gensim.models import poincare

    edges = [(f"n{i}", f"n{i // 3}") for i in range(1, 20)]
    (theirs := poincare.PoincareModel(edges, 2, 0.2, 2, burn_in=1)).train(1)
    ours = reopened(theirs, PoincareModel, tmp_path)
    for kv in (ours.kv, reopened(theirs.kv, PoincareKeyedVectors, tmp_path)):
        assert kv.distance("n1", "n9") == pytest.approx(theirs.kv.distance("n1", "n9"))
    assert (ours.all_relations, ours.alpha) == (theirs.all_relations, 0.2)
    ours.train(1)
    assert len(ours.epoch_losses) == 1


def test_its_translation_matrices_load(gensim, wv, tmp_path):
    sides, words = (wv.to_gensim(), wv.to_gensim()), wv.index_to_key
    theirs = gensim.models.TranslationMatrix(*sides, list(zip(words, words, strict=True)))
    ours = reopened(theirs, fastembed.models.TranslationMatrix, tmp_path, sep_limit=1)
    assert_array_equal(ours.translation_matrix, theirs.translation_matrix)
    assert ours.translate("w7", 1) == {"w7": ["w7"]}


UNPICKLING = """
import copy, importlib.util, pickle, sys
importlib.util.find_spec = lambda name, *_: None  # as if gensim were not installed
import fastembed.alias
from gensim.matutils import unitvec
from gensim.scripts.glove2word2vec import glove2word2vec
from gensim.test.utils import common_texts

with open(sys.argv[1], "rb") as file:
    things, texts, joined, unseen = pickle.load(file)
for words, wv, subwords, documents, live, frozen, ball in things, copy.deepcopy(things):
    assert words.wv is wv and words.note == "mine" and words.score(texts)[0] < 0
    assert abs(subwords.wv["t0wnew"] - unseen).max() < 1e-6
    assert documents.infer_vector(texts[0]).shape == documents.dv["t0"].shape
    assert list(live[texts]) == list(frozen[texts]) == joined
    words.train(texts, total_examples=len(texts), epochs=1)
    ball.train(1)
"""


def test_plain_pickles_open_under_the_alias(gensim, tmp_path):
    from gensim.models import poincare

    models, texts, small = gensim.models, TEXTS[:40], {"vector_size": 4, "min_count": 1}
    (words := models.Word2Vec(texts, hs=1, **small)).note = "mine"
    subwords, live = models.FastText(texts, bucket=50, **small), models.Phrases(texts, 1, 0.5)
    ball = poincare.PoincareModel([(i, i // 3) for i in range(1, 20)], 2, negative=2)
    documents = models.Doc2Vec(DOCUMENTS[:40], **small)
    things = words, words.wv, subwords, documents, live, live.freeze(), ball
    expected = list(live[texts]), subwords.wv["t0wnew"]
    (tmp_path / "all").write_bytes(pickle.dumps((things, texts, *expected)))
    subprocess.run([sys.executable, "-c", UNPICKLING, tmp_path / "all"], check=True)
