import io
from math import log

import numpy as np
import pytest
from corpora import purity, topics, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fastembed.counts import LSA, Cooccurrences, SparseVectors, Tfidf, ppmi, svd, term_document

TEXTS = st.lists(st.text("abé ", max_size=20), max_size=8).map(lambda texts: [*texts, "b a a"])
SAME_AS_SKLEARN = [
    ({}, {}),
    ({"tf": "log", "norm": "l1"}, {"sublinear_tf": True, "norm": "l1"}),
    ({"tf": "binary", "idf": "plain"}, {"binary": True, "smooth_idf": False}),
    ({"idf": None, "norm": None}, {"use_idf": False, "norm": None}),
]


def reloaded(thing):
    thing.save(stream := io.BytesIO())
    return type(thing).load(io.BytesIO(stream.getvalue()))


@given(TEXTS, TEXTS, st.sampled_from(SAME_AS_SKLEARN))
def test_tfidf_equals_scikit_learn(texts, new_texts, options):
    ours, theirs = Tfidf(**options[0]), TfidfVectorizer(analyzer=str.split, **options[1])
    assert_allclose(ours.fit_transform(texts).toarray(), theirs.fit_transform(texts).toarray())
    assert ours.vocabulary_ == theirs.vocabulary_
    found = reloaded(ours).transform(new_texts)
    assert_allclose(found.toarray(), theirs.transform(new_texts).toarray())


def test_tfidf_of_a_file_keeps_its_blank_lines_and_limits_terms(tmp_path):
    texts = [[], *np.random.default_rng(0).zipf(1.3, (40_000, 9)).astype(str).tolist(), []]
    limits = {"min_df": 3, "max_df": 0.5, "stop_words": ["7"]}
    theirs = TfidfVectorizer(token_pattern=r"\S+", **limits).fit_transform(map(" ".join, texts))
    for given_as in (texts, write(tmp_path / "texts.txt", texts)):
        assert abs(Tfidf(**limits).fit_transform(given_as) - theirs).max() < 1e-12


def test_the_variants_that_scikit_learn_lacks():
    found = Tfidf("augmented", "log2", None).fit_transform(["a a a a b c", "c", "c", "c b"])
    assert found.toarray()[0].tolist() == [1 * 2, 0.625 * 1, 0]
    assert found.nnz == 3


def test_transformers_fit_in_a_pipeline():
    texts, labels = [" ".join(words) for words in topics(100)], np.arange(100) % 2
    for step in (Tfidf(tf="log"), LSA(3, tfidf=Tfidf(min_df=2))):
        assert (
            clone(make_pipeline(step, LogisticRegression())).fit(texts, labels).score(texts, labels)
            == 1
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tfidf().transform(["a"]), "not fitted"),
        (lambda: Tfidf().fit(["", " "]), "no term"),
        (lambda: Tfidf().fit([]), "no term"),
        (lambda: Tfidf(min_df=2).fit(["a"]), "min_df"),
        (lambda: Tfidf(tf="sqrt").fit(["a"]), "tf must be one of"),
        (lambda: Tfidf().fit("one text"), "brackets"),
        (lambda: ppmi([[1, -1]]), "-1.0 in row 0, column 1.*negative"),
        (lambda: ppmi([[1], [np.nan]]), "nan in row 1, column 0"),
        (lambda: ppmi([[0, 0]]), "empty"),
        (lambda: ppmi([[1]], shift=0), "shift must be above 0"),
        (lambda: svd(np.eye(3), 4), "rank of at most 3"),
        (lambda: svd(sparse.csr_array((9, 9)), 2), "empty"),
        (lambda: LSA(5).fit(["a b", "c"]), "rank of at most 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_ppmi_of_a_table_worked_by_hand():
    # The rows sum to 4 and 16, the columns to 1, 4 and 15, and all to 20.
    table = sparse.csr_array(np.array([[1.0, 3, 0], [0, 1, 15]]))
    plain = [[log(20 / 4), log(3 * 20 / 16), 0], [0, 0, log(20 / 16)]]
    assert_allclose(ppmi(table, smoothing=1).matrix.toarray(), plain)
    shifted = [[log(5 / 2), log(3.75 / 2), 0], [0, 0, 0]]
    assert_allclose(ppmi(table, smoothing=1, shift=2).matrix.toarray(), shifted)
    roots = 1 + 2 + 15**0.5
    smoothed = [[log(roots / 4), log(3 * roots / 8), 0], [0, 0, log(15**0.5 * roots / 16)]]
    assert_allclose((found := ppmi(table, smoothing=0.5).matrix).toarray(), smoothed)
    assert (found.nnz, table.sum()) == (3, 20)


@pytest.mark.parametrize("shape", [(60, 40), (40, 60), (9, 5)])
@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_svd_equals_numpy(shape, power):
    dense = np.random.default_rng(0).poisson(0.4, shape) * 1e-9
    left, values, _ = np.linalg.svd(dense)
    expected = left[:, :4] * values[:4] ** power
    found = svd(sparse.csr_array(dense), 4, power, normalize=False).vectors
    assert_allclose(abs(found), abs(expected), atol=1e-4 * abs(expected).max())
    assert_array_equal(found, svd(dense, 4, power, normalize=False, workers=1).vectors)


def test_svd_beyond_the_rank_and_of_empty_rows_gives_zeros():
    dense = np.outer(np.arange(30), np.arange(30))
    found = svd(dense, 3, power=0).vectors
    assert found.tolist() == [[0, 0, 0]] + [[1, 0, 0]] * 29


def test_ppmi_and_its_svd_find_topics():
    weights = ppmi(counts := Cooccurrences(topics(groups=5)))
    assert {key[:2] for key, _ in weights.most_similar("t3w0")} == {"t3"}
    assert {key[:2] for key, _ in weights.shared_contexts("t3w0", "t3w1")} == {"t3"}
    wv = svd(reloaded(weights), 5)
    assert purity(wv) == 1
    assert_array_equal(wv.expandos["count"], counts.word_counts)


def test_sparse_queries_equal_dense_ones(wv):
    wv.vectors[wv.vectors < 0.5] = wv.vectors[7] = 0
    vectors = SparseVectors(wv.vectors, wv.index_to_key)
    for query in (["w1", None], [["w1", "w2"], ["w3"]]):
        assert dict(vectors.most_similar(*query)) == pytest.approx(dict(wv.most_similar(*query)))
    assert vectors.most_similar(vectors["w1"], topn=1) == [("w1", pytest.approx(1))]
    parts = dict(vectors.shared_contexts("w1", "w2", None))
    assert sum(parts.values()) == pytest.approx(wv.similarity("w1", "w2"))
    assert vectors.similarity("w1", "w2") == pytest.approx(wv.similarity("w1", "w2"))
    assert vectors.similarity("w1", "w7") == 0
    with pytest.raises(KeyError, match="absent"):
        vectors.most_similar("absent")


def test_the_term_document_matrix_serves_both_ways():
    counts = term_document(["A cat, a dog", "", "the Cat"], "xyz", lowercase=True, tokenize=True)
    assert counts.contexts == ["a", "cat", "dog", "the"]
    assert counts.matrix.toarray().tolist() == [[2, 1, 1, 0], [0, 0, 0, 0], [0, 1, 0, 1]]
    assert counts.transposed().most_similar("a", topn=1) == [("dog", 1)]


@pytest.mark.parametrize("power", [0.5, 1])
def test_lsa_embeds_words_and_documents(power):
    texts = topics(200, groups=4)
    lsa = reloaded(LSA(4, power).fit(texts))
    left, values, _ = np.linalg.svd(Tfidf().fit_transform(texts).toarray())
    expected = left[:, :4] * values[:4] ** power
    assert_allclose(abs(lsa.dv.vectors), abs(expected), atol=2e-3)
    assert_array_equal(lsa.transform(texts), lsa.dv.vectors)
    assert purity(lsa.wv) == 1
    assert not lsa.transform([["unknown"]]).any()
