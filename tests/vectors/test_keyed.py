import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastembed import KeyedVectors, Word2Vec
from fastembed.analysis import Alignment, bias
from fastembed.senses import SenseGram


def unit(rows):
    return rows / np.linalg.norm(rows.astype(float), axis=-1, keepdims=True)


def test_lookup(wv):
    assert_array_equal(wv["w3"], wv.vectors[3])
    assert_array_equal(wv[3], wv.vectors[3])
    assert_array_equal(wv[["w3", "w1"]], wv.vectors[[3, 1]])
    assert ("w3" in wv, "x" in wv, 200 in wv) == (True, False, False)
    with pytest.raises(KeyError, match="'x' not present"):
        wv["x"]
    with pytest.raises(ValueError, match="read-only"):
        wv["w3"][0] = 1


def test_3cosadd_and_3cosmul_match_their_formulas(wv):
    rows = unit(wv.vectors)
    shifted = (1 + rows @ rows[:3].T) / 2
    for query, scores in [
        (wv.most_similar, rows @ unit(rows[1] - rows[0] + rows[2])),
        (wv.most_similar_cosmul, shifted[:, 1] * shifted[:, 2] / (shifted[:, 0] + 1e-6)),
    ]:
        assert_allclose(query(["w1", "w2"], "w0", topn=None), scores, atol=1e-5)
        expected = [f"w{row}" for row in np.argsort(-scores) if row > 2][:4]
        assert [key for key, _ in query(["w1", "w2"], "w0", topn=4)] == expected


def test_ways_to_ask(wv):
    assert wv.most_similar([("w1", 1), ("w0", -1)]) == wv.most_similar("w1", "w0")
    assert wv.similar_by_vector(wv.get_vector("w1", norm=True), 4)[1:] == wv.similar_by_word(
        "w1", 3
    )
    assert {key for key, _ in wv.most_similar("w1", restrict_vocab=3)} == {"w0", "w2"}
    assert {key for key, _ in wv.most_similar("w5", clip_start=4, clip_end=7)} == {"w4", "w6"}
    assert wv.most_similar("w1", topn=0) == []
    for bad in ([], np.ones(3), np.full(17, np.nan)):
        with pytest.raises(ValueError, match=r"no input|17 finite"):
            wv.most_similar(bad)


def test_rows_written_in_place_or_replaced_are_seen(wv):
    wv.most_similar("w0")
    wv.vectors[9] = 50 * wv.vectors[0]
    assert wv.most_similar("w0")[0] == ("w9", pytest.approx(1))
    wv.vectors = np.asfortranarray(wv.vectors[::-1], float)
    assert wv.most_similar("w199")[0] == ("w190", pytest.approx(1))


def test_zero_vectors_have_cosine_zero(wv):
    wv["w5"] = np.zeros(17)
    assert wv.similarity("w5", "w6") == 0
    assert dict(wv.most_similar("w6", topn=200))["w5"] == 0


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_batch_equals_the_loop(dtype):
    wv = KeyedVectors(20, dtype=dtype)
    wv.add_vectors(range(1000), np.random.default_rng(0).integers(-1, 2, (1000, 20)))  # with ties
    queries = [*range(1000), [1, 2], wv[3]]
    assert wv.most_similar_batch(queries, 5) == [wv.most_similar(q, topn=5) for q in queries]


def test_small_questions():
    wv = KeyedVectors(2)
    wv.add_vectors(["a", "b", "odd"], [[2, 0], [4, 3], [-1, 0]])
    assert (wv.similarity("a", "b"), wv.distance("a", "b")) == pytest.approx((0.8, 0.2))
    assert wv.n_similarity(["a", "odd"], ["b"]) == pytest.approx(0.8)
    assert wv.doesnt_match(["a", "odd", "b", "unknown"]) == "odd"
    wv.unit_normalize_all()
    assert_allclose(wv["b"], [0.8, 0.6])


@given(
    st.lists(st.tuples(st.lists(st.sampled_from("abcdefghij")), st.booleans())), st.integers(0, 3)
)
def test_adding_behaves_like_a_dict(batches, reserved):
    wv, expected, value = KeyedVectors(1, count=reserved), {}, 0
    for keys, replace in batches:
        values = range(value, value := value + len(keys))
        twin = copy.deepcopy(wv)
        wv.add_vectors(keys, [[each] for each in values], {"echo": values}, replace)
        assert {key: twin[key][0] for key in twin.key_to_index} == expected
        for key, each in zip(keys, values, strict=True):
            expected[key] = each if replace else expected.get(key, each)
    assert [key for key in wv.index_to_key if key] == list(expected)
    assert {key: wv[key][0] for key in expected} == expected
    assert {key: wv.get_vecattr(key, "echo") for key in expected} == expected


def test_a_bad_addition_changes_nothing(wv):
    for rows in (np.ones((1, 3)), np.full((1, 17), np.nan)):
        with pytest.raises(ValueError, match=r"shape|finite"):
            wv.add_vectors(["new"], rows)
    assert (len(wv), len(wv.vectors), "new" in wv) == (200, 200, False)


def test_attributes_widen_instead_of_truncating(wv):
    for key, value in (("w0", 1), ("w1", 0.5), ("w2", "long text")):
        wv.set_vecattr(key, "note", value)
    assert wv.expandos["note"][:3].tolist() == [1, 0.5, "long text"]


SPLITTING = {"lowercase": True, "tokenize": False, "separators": ", "}


def test_the_splitting_rule_follows_the_vectors(wv, tmp_path):
    assert wv.text_splitting is None
    wv.text_splitting = SPLITTING
    wv.save(tmp_path / "wv")
    copies = [KeyedVectors.load(tmp_path / "wv"), wv.vectors_for_all(["w1"])]
    copies += [bias.hard_debias(wv, bias.BiasSubspace(wv, [("w1", "w2")])), SenseGram(wv, 0).wv]
    copies += [Alignment(wv, wv.vectors_for_all(["w1", "w2"])).mapped()]
    assert [each.text_splitting for each in copies] == [SPLITTING] * 5


@pytest.mark.parametrize("is_on_model", [False, True])
def test_the_splitting_rule_is_found_in_a_models_file(tmp_path, is_on_model):
    model = Word2Vec([["a", "b"]], min_count=1, vector_size=2, workers=1)
    (model if is_on_model else model.wv).text_splitting = SPLITTING
    model.save(tmp_path / "model")
    assert KeyedVectors.load(tmp_path / "model").text_splitting == SPLITTING
    assert Word2Vec.load(tmp_path / "model").wv.text_splitting == SPLITTING


def test_vectors_from_a_models_file_have_a_wv(tmp_path):
    model = Word2Vec([["a", "b"]], min_count=1, vector_size=2, workers=1)
    model.save(tmp_path / "model")
    assert_array_equal(KeyedVectors.load(tmp_path / "model").wv["a"], model.wv["a"])


def test_untrained_vectors_answer_nothing(wv, tmp_path):
    wv._caveat = "never trained"
    for ask in (
        lambda: wv["w1"],
        lambda: wv.similarity("w1", "w2"),
        lambda: wv.most_similar(np.ones(17)),
        lambda: wv.distances(np.ones(17)),
        lambda: wv.save_word2vec_format(tmp_path / "v.txt"),
        lambda: wv.save_projector(tmp_path / "board"),
        lambda: bias.BiasSubspace(wv, [("w1", "w2")]),
    ):
        with pytest.raises(ValueError, match="never trained"):
            ask()
    assert not list(tmp_path.iterdir())


def test_projector_labels_escape_only_what_would_break_the_table(tmp_path):
    kept = ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\U0001f469\u200d\U0001f4bb", "a\xa0b"]
    broken = ["a\tb", "a\n", " ", "", "\ufeff", "\udc80"]
    wv = KeyedVectors(2)
    wv.add_vectors(kept + broken, np.ones((9, 2)))
    wv.save_projector(tmp_path)
    labels = (tmp_path / "metadata.tsv").read_text("utf-8").split("\n")
    assert labels == [*kept, *map(repr, broken), ""]


def test_counts_must_cover_the_keys(tmp_path):
    (path := tmp_path / "v.txt").write_text("3 1\na 1\nb 2\n<unk> 3\n")
    (counts := tmp_path / "counts.txt").write_text("a 5\n")
    with pytest.raises(ValueError, match="no count for 1 keys, such as 'b'"):
        KeyedVectors.load_word2vec_format(path, counts)
    counts.write_text("a 5\nb 4\n")
    assert KeyedVectors.load_word2vec_format(path, counts).expandos["count"].tolist() == [5, 4, 0]


def test_names_that_gensim_4_removed_say_what_to_use(wv):
    with pytest.raises(AttributeError, match=r"vocab.*key_to_index"):
        wv.vocab  # noqa: B018
    wv.index2word = keys = wv.index_to_key[::-1]
    assert wv.index_to_key is keys


def test_word_pairs_are_rated_by_the_named_column(wv, tmp_path):
    cosines = {key: wv.similarity("w0", key) for key in ("w1", "w2", "w3")}
    rows = "".join(f"w0\t{key}\t{x}\t{-x}\n" for key, x in cosines.items())
    (path := tmp_path / "pairs").write_text("a\tb\tsame\topposite\n" + rows)
    for columns, expected in ((("a", "b", "same"), 1), ((0, 1, 3), -1)):
        assert wv.evaluate_word_pairs(path, columns=columns)[0][0] == pytest.approx(expected)


def test_a_cut_key_finds_its_count_and_is_written_back(tmp_path):
    rows = b"".join(b"w%d 1.0\n" % n for n in range(200)) + b"caf\xc3 1.0\n"
    (path := tmp_path / "v.txt").write_bytes(b"201 1\n" + rows)
    (counts := tmp_path / "counts.txt").write_bytes(rows.replace(b"1.0", b"7"))
    wv = KeyedVectors.load_word2vec_format(path, counts)
    assert wv.get_vecattr("caf\udcc3", "count") == 7
    wv.save_word2vec_format(tmp_path / "again.txt")
    assert (tmp_path / "again.txt").read_bytes() == path.read_bytes()
