import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

from fastembed import KeyedVectors
from fastembed.analysis import Alignment
from fastembed.cli import main
from fastembed.models import TranslationMatrix
from fastembed.vectors.search import unit

PAIRS = [(f"w{i}", f"x{i}") for i in range(200)]


def space(rows, letter="x"):
    vectors = KeyedVectors(rows.shape[1])
    vectors.add_vectors([f"{letter}{i}" for i in range(len(rows))], rows)
    return vectors


def rotated(wv, noise=0.0, seed=0, letter="x"):
    rotation = ortho_group.rvs(17, random_state=seed)
    jitter = np.random.default_rng(seed + 1).normal(0, noise, wv.vectors.shape)
    return space(wv.vectors @ rotation + jitter, letter), rotation


@given(st.integers(0, 1000), st.sampled_from(["orthogonal", "linear", "affine"]))
def test_a_hidden_rotation_is_recovered(wv, seed, method):
    target, rotation = rotated(wv, seed=seed)
    alignment = Alignment(wv, target, PAIRS[:50], method)
    assert_allclose(alignment.matrix, rotation, atol=1e-4)
    assert_allclose(alignment.mapped().vectors, unit(target.vectors), atol=1e-4)
    assert alignment.evaluate(PAIRS[50:]) == {"P@1": 1, "P@5": 1, "coverage": 1}


def test_the_map_is_scipys(wv):
    target, _ = rotated(wv, 0.5)
    expected, _ = orthogonal_procrustes(wv.vectors, target.vectors)
    assert_allclose(Alignment(wv, target, PAIRS, normalize=False).matrix, expected, atol=1e-5)


def test_csls_follows_its_formula(wv):
    target, _ = rotated(wv, 1)
    alignment = Alignment(wv, target, PAIRS)
    cosines = alignment.mapped().vectors @ unit(target.vectors).T
    rows, columns = (np.sort(each)[:, -10:].mean(axis=1) for each in (cosines, cosines.T))
    expected = (2 * cosines - rows[:, None] - columns)[7]
    found = dict(alignment.translate(["w7"], 3, "csls")["w7"])
    assert found == pytest.approx(
        {f"x{i}": expected[i] for i in np.argsort(-expected)[:3]}, abs=1e-5
    )


def test_refining_improves_a_poor_seed(wv):
    alignment = Alignment(wv, rotated(wv, 0.3)[0], PAIRS[:11])
    assert alignment.evaluate(PAIRS)["P@1"] < 0.8 < 0.98 < alignment.refine().evaluate(PAIRS)["P@1"]


def test_a_map_within_one_space_never_answers_with_the_word(wv, tmp_path):
    wv.add_vectors([plural for _, plural in PAIRS], wv.vectors + 0.1)
    Alignment(wv, None, PAIRS[:100], "affine", normalize=False).save(tmp_path / "map")
    alignment = Alignment.load(tmp_path / "map")
    assert_allclose(alignment.offset, 0.1, atol=1e-5)
    assert next(iter(dict(found := alignment.translate("W150")["W150"]))) == "x150"
    assert "w150" not in dict(found)


def test_the_words_that_moved_are_listed(wv):
    later, _ = rotated(wv, 0.05, letter="w")
    later[["w3", "w4"]] = later[["w4", "w3"]]
    assert dict(Alignment(wv, later).moved(2)).keys() == {"w3", "w4"}


def test_rare_words_do_not_move_by_their_noise():
    random, keys = np.random.default_rng(0), [f"w{rank}" for rank in range(1000)]
    true, counts = random.normal(size=(1000, 50)), 10_000 // np.arange(1, 1001)
    first, second = KeyedVectors(50), KeyedVectors(50)
    for space in first, second:
        noise = random.normal(size=true.shape) * 3 / np.sqrt(counts)[:, None]
        space.add_vectors(keys, true + noise, {"count": counts})
    second["w50"] = second["w50"] + 0.8 * random.normal(size=50)
    ((word, distance),) = Alignment(first, second).moved(1)
    assert word == "w50" and 0.1 < distance < 0.5
    second.expandos["count"] = np.arange(1000, 0, -1)  # as a .vec file gives them
    assert "w50" not in dict(Alignment(first, second).moved(100))


def test_missing_words_are_counted_and_too_few_is_an_error(wv):
    target, _ = rotated(wv)
    alignment = Alignment(wv, target, [*PAIRS[:30], ("w1", "gone")])
    assert str(alignment.coverage) == "30 of 31 (missing: 'gone')"
    scores = alignment.evaluate([("w1", "x9"), ("w1", "x1"), ("new", "x1")])
    assert (scores["P@1"], scores["coverage"]) == (1, 0.5)
    with pytest.raises(ValueError, match=r"only 0 of 200 .* order"):
        Alignment(target, wv, PAIRS)


@pytest.mark.parametrize("options", [{}, {"gc": 1, "sample_num": 999}])
def test_gensims_class_translates_and_saves(wv, tmp_path, options):
    TranslationMatrix(wv, rotated(wv, 0.1)[0], PAIRS[:100]).save(tmp_path / "map")
    found = TranslationMatrix.load(tmp_path / "map").translate(["w150", "w151"], 1, **options)
    assert found == {"w150": ["x150"], "w151": ["x151"]}


def test_the_command(wv, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wv.save("a")
    rotated(wv)[0].save_word2vec_format("b.txt")
    (tmp_path / "pairs").write_text("# source,target\n" + "".join(f"{a},{b}\n" for a, b in PAIRS))
    line = "align a b.txt --pairs pairs --test pairs --translate w9 --metric csls -o mapped.txt"
    assert main(line.split()) == 0
    assert "P@1\t1.0000\nP@5\t1.0000\ncoverage\t1.0000\nw9\tx9\t" in capsys.readouterr().out
    assert len(KeyedVectors.load_word2vec_format("mapped.txt")) == 200
