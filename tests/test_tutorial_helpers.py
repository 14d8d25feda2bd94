"""The small things that gensim's tutorials import, and the errors for what is left out."""

import importlib.util
import inspect
import os
import pydoc
import runpy
import sys
import tempfile
from operator import attrgetter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

import fastembed
from fastembed import KeyedVectors, Word2Vec
from fastembed.matutils import argsort, unitvec
from fastembed.parsing.preprocessing import STOPWORDS, preprocess_string, remove_stopwords
from fastembed.scripts import glove2word2vec
from fastembed.test.utils import common_texts, get_tmpfile, temporary_file


def test_the_first_tutorial(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = Word2Vec(common_texts, vector_size=4, min_count=1)
    model.save(path := get_tmpfile("word2vec.model"))
    assert len(Word2Vec.load(path).wv) == 12
    with temporary_file("vectors.kv") as path:
        model.wv.save(path)
    assert not os.path.exists(path)


def test_a_compressed_corpus_opens_as_text(tmp_path):
    fastembed.utils.save_as_line_sentence(common_texts, path := tmp_path / "texts.gz")
    with fastembed.utils.open(path, "r", encoding="utf-8") as lines:
        assert [line.split() for line in lines] == common_texts


def test_the_toy_corpus_is_gensims(gensim):
    assert common_texts == importlib.import_module("gensim.test.utils").common_texts


def test_stop_words():
    assert remove_stopwords(b"we never saw  the cat") == "saw cat"
    assert remove_stopwords("we saw the cat", STOPWORDS.union({"saw"})) == "cat"
    assert remove_stopwords("the cat", []) == "the cat"
    assert preprocess_string("The Cat", [str.lower, remove_stopwords]) == ["cat"]


@pytest.mark.parametrize(("norm", "length"), [("l2", 5), ("l1", 7), ("unique", 2)])
def test_unit_vectors_in_every_form(norm, length):
    values = np.array([3, 0, -4])
    for given in (values, values.astype(np.float32), csr_matrix(values)):
        scaled, found = unitvec(given, norm, return_norm=True)
        assert (type(scaled), found) == (type(given), length)
        assert_allclose(csr_matrix(scaled).toarray()[0], values / length, 1e-6)
    assert unitvec([(0, 3), (2, -4)], norm) == [(0, 3 / length), (2, -4 / length)]
    assert unitvec(np.zeros(2), norm).tolist() == [0, 0]
    assert unitvec([], norm, True) == ([], 1)


def test_unit_vectors_keep_their_type_and_refuse_mistakes():
    assert unitvec(np.ones(2, np.float32)).dtype == np.float32
    with pytest.raises(ValueError, match="NumPy array"):
        unitvec([3.0, 4.0])
    with pytest.raises(ValueError, match="norm must be"):
        unitvec(np.ones(2), "max")


@pytest.mark.parametrize("topn", [None, 0, 3, 50])
def test_argsort(topn):
    values = np.random.default_rng(0).permutation(20).astype(np.uint8)
    assert values[argsort(values, topn)].tolist() == [*range(20)][:topn]
    assert values[argsort(values, topn, reverse=True)].tolist() == [*range(19, -1, -1)][:topn]


def test_glove_files_gain_a_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "glove.txt").write_text("the 0.418 -0.25\ncafé 1e-05 3\n, 0.5 1\n", "utf-8")
    assert glove2word2vec.get_glove_info("glove.txt") == (3, 2)
    assert glove2word2vec.glove2word2vec("glove.txt", "called.txt") == (3, 2)
    monkeypatch.setattr(sys, "argv", ["glove2word2vec", "-i", "glove.txt", "--output", "run.txt"])
    runpy.run_path(glove2word2vec.__file__, run_name="__main__")
    for name in ("called.txt", "run.txt"):
        wv = KeyedVectors.load_word2vec_format(name)
        assert wv.index_to_key == ["the", "café", ","]
        assert_allclose(wv.vectors, [[0.418, -0.25], [1e-5, 3], [0.5, 1]], 1e-7)


@pytest.mark.parametrize(
    "statement",
    [
        "import fastembed.downloader as api",
        "from fastembed import corpora",
        "from fastembed.corpora import Dictionary",
        "from fastembed.corpora.wikicorpus import WikiCorpus",
        "from fastembed.models import Word2Vec, TfidfModel",
        "from fastembed.models.ldamodel import LdaModel",
        "from fastembed.models.word2vec import BrownCorpus",
        "from fastembed.models.callbacks import PerplexityMetric",
        "from fastembed.similarities import MatrixSimilarity",
        "from fastembed.similarities.annoy import AnnoyIndexer",
        "from fastembed.parsing.porter import PorterStemmer",
        "from fastembed.parsing.preprocessing import stem_text",
        "from fastembed.matutils import corpus2dense",
        "from fastembed.test.utils import datapath",
        "from fastembed.scripts import word2vec2tensor",
        "from fastembed.utils import SaveLoad",
    ],
)
def test_what_is_left_out_cannot_be_imported(statement):
    with pytest.raises(ImportError):
        exec(statement, {})


@pytest.mark.parametrize(
    "path",
    [
        *("downloader", "corpora", "models.TfidfModel", "models.word2vec.BrownCorpus"),
        *("models.callbacks.PerplexityMetric", "similarities.MatrixSimilarity", "parsing.porter"),
        *("parsing.preprocessing.stem_text", "matutils.corpus2dense", "test.utils.datapath"),
        *("scripts.word2vec2tensor", "utils.SaveLoad"),
    ],
)
def test_using_what_is_left_out_names_the_alias(path):
    with pytest.raises(AttributeError, match=r"import fastembed\.alias"):
        attrgetter(path)(fastembed)


@pytest.mark.parametrize("package", ["", ".models", ".parsing"])
def test_each_name_in_gensims_packages_is_there_or_explained(gensim, package):
    for name, value in vars(importlib.import_module(f"gensim{package}")).items():
        home = getattr(value, "__module__", getattr(value, "__name__", ""))
        is_internal = name[0] == "_" or name.endswith(("_inner", "_corpusfile", "_pgd"))
        if home.startswith(f"gensim{package}.") and not is_internal:
            try:
                getattr(importlib.import_module(f"fastembed{package}"), name)
            except AttributeError as error:
                assert "alias" in str(error)


def test_what_is_left_out_does_not_disturb_introspection():
    with pytest.raises(AttributeError, match="alias"):
        fastembed.corpora.Dictionary()
    assert not hasattr(fastembed.models, "LdaModel")
    assert importlib.util.find_spec("fastembed.corpora") is None
    assert importlib.util.find_spec("fastembed.misspelt") is None
    for module in (fastembed, fastembed.models, fastembed.utils):
        assert inspect.getmembers(module)
        assert getattr(module, "__wrapped__", None) is None
    assert "unitvec" in pydoc.render_doc(fastembed.matutils)
