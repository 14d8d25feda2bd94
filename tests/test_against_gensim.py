"""Skipped unless gensim is installed: `make peers`."""

import inspect
import lzma
import re

import numpy as np
import pytest
from corpora import topics
from numpy.testing import assert_array_equal

import fastembed
from fastembed import KeyedVectors, Word2Vec

QUERIES = sorted({n for n in dir(KeyedVectors) if re.match("most|eval|get|add_v|sim", n)})
QUERIES.remove("most_similar_batch")  # which gensim lacks


@pytest.mark.parametrize(
    "name",
    [
        *(f"Word2Vec.{n}" for n in ("__init__", "train", "build_vocab", "build_vocab_from_freq")),
        *(f"KeyedVectors.{n}" for n in QUERIES),
        *(
            f"KeyedVectors.{n}"
            for n in ("__init__", "load_word2vec_format", "save_word2vec_format")
        ),
    ],
)
def test_arguments_have_gensims_order_and_defaults(gensim, name):
    def arguments(library):
        owner, method = name.split(".")
        function = getattr(getattr(library.models, owner), method)
        found = inspect.signature(function).parameters.values()
        return [
            (each.name, each.default) for each in found if each.kind == each.POSITIONAL_OR_KEYWORD
        ]

    assert arguments(fastembed) == arguments(gensim)


@pytest.mark.parametrize("binary", [False, True])
def test_each_reads_the_others_files(gensim, wv, tmp_path, binary):
    wv.add_vector("naïve\xa0日本", np.full(17, 1e-20))
    wv.save_word2vec_format(tmp_path / "ours", binary=binary)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "ours", binary=binary)
    theirs.save_word2vec_format(str(tmp_path / "theirs"), binary=binary)
    ours = KeyedVectors.load_word2vec_format(tmp_path / "theirs", binary=binary)
    for loaded in (theirs, ours):
        assert loaded.index_to_key == wv.index_to_key
        assert_array_equal(loaded.vectors, wv.vectors)


@pytest.mark.parametrize("options", [{}, {"max_vocab_size": 150}, {"max_final_vocab": 50}])
def test_vocabularies_agree(gensim, options):
    sentences = [list(map(str, row)) for row in np.random.default_rng(0).zipf(1.3, (900, 9))]
    found = []
    for model in (Word2Vec(**options), gensim.models.Word2Vec(**options)):
        model.build_vocab(sentences)
        model.build_vocab(sentences[:300] + topics(100), update=True)
        counts = {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key}
        found.append((counts, model.corpus_count, model.corpus_total_words))
    assert found[0] == found[1]


@pytest.mark.slow
def test_real_text_gives_gensims_scores_and_quality(gensim, data, tmp_path):
    with lzma.open(data / "corpora" / "imdb.tsv.xz", "rt", encoding="utf-8") as lines:
        sentences = [re.findall("[a-z]+", line.lower()) for line in lines][:5000]
    men, google = data / "similarity" / "men.txt", data / "analogy" / "google.txt"
    options = {"sg": 1, "vector_size": 50, "epochs": 3, "workers": 2}
    ours = Word2Vec(sentences, **options).wv
    ours.save_word2vec_format(tmp_path / "ours")
    copied = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "ours")
    score, expected = (wv.evaluate_word_pairs(men) for wv in (ours, copied))
    assert (score[1][0], score[2]) == pytest.approx((expected[1][0], expected[2]), abs=1e-4)
    accuracies = [wv.evaluate_word_analogies(google, 3000)[0] for wv in (ours, copied)]
    assert accuracies[0] == pytest.approx(accuracies[1], abs=2e-3)
    theirs = gensim.models.Word2Vec(sentences, **options).wv
    assert score[1][0] > theirs.evaluate_word_pairs(men)[1][0] - 0.03
