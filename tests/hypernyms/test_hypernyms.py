import json
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.metrics import average_precision_score

from fastembed import KeyedVectors
from fastembed.cli import main
from fastembed.hypernyms import (
    HearstModel,
    Projection,
    count_hearst_pairs,
    find_hearst_pairs,
    hearst,
    patterns,
    projection,
)
from fastembed.models.poincare import PoincareModel

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

WORDS = "cats Rome is a , and other such as of big ( ) . he"
# Each pattern's sentences with their pairs, and last a sentence that must give none.
CASES = {
    "X which is a kind of Y": [
        ("He rode a zebra, which is a kind of horse.", "zebra>horse"),
        ("We use basalt which is an example of rock.", "basalt>rock"),
        "He met the mayor, which is a member of the council.",
    ],
    "X and other Y": [
        ("They sell apples, passion fruits and other foods.", "apple>food passion_fruit>food"),
        ("They avoid gin or any other drink.", "gin>drink"),
        "They came and other than that nothing happened.",
    ],
    "Y which is called X": [
        ("We drank a wine which is called Rioja.", "rioja>wine"),
        "We heard the meeting, which is called off.",
    ],
    "X is the most Y": [
        ("Mount Everest is the highest mountain on Earth.", "mount_everest>mountain"),
        ("Rice is the most popular grain.", "rice>grain"),
        "Rice is the grain that we ate.",
    ],
    "X a special case of Y": [
        ("Draw a square, a special case of a rectangle.", "square>rectangle"),
        "A square is a special case in point.",
    ],
    "X is a Y that": [
        ("A bat is a mammal that flies.", "bat>mammal"),
        "The wing of a bat is a limb that folds.",
    ],
    "X is a Y": [
        ("The Gulf of Mexico (an inlet) is a large, warm sea.", "gulf_of_mexico>sea"),
        ("Physics is a natural science.", "physics>science"),
        "France is a member of NATO. Lyon is a part of it. Rain is a given. It is a fact.",
    ],
    "Y such as X": [
        (
            "Farmers raise animals such as cows, pigs, and geese.",
            "cow>animal pig>animal goose>animal",
        ),
        ("Metals such as iron, we know, rust.", "iron>metal"),
        "It has features such as wings and properties such as mass.",
    ],
    "like most Y, X": [
        ("Unlike most birds, penguins swim.", "penguin>bird"),
        ("Like all other metals, tin is shiny.", "tin>metal"),
        "We like most birds, and they like us.",
    ],
    "Y including X": [
        (
            "She toured countries including Peru and New Zealand.",
            "peru>country new_zealand>country",
        ),
        "They thought of including it.",
    ],
}


@pytest.mark.parametrize("name", patterns._TEMPLATES)
def test_each_pattern_finds_its_pairs_and_no_others(name):
    *positives, negative = CASES[name]
    for text, pairs in positives:
        assert find_hearst_pairs(text) == [(*pair.split(">"), name) for pair in pairs.split()]
    assert find_hearst_pairs(negative) == []


def test_a_hypernym_of_several_words_also_gives_its_head():
    found = [find_hearst_pairs("A flute is a wind instrument.", heads) for heads in (True, False)]
    assert [[pair.hypernym for pair in each] for each in found] == [
        ["wind_instrument", "instrument"],
        ["wind_instrument"],
    ]


@given(st.lists(st.sampled_from(WORDS.split())))
def test_any_text_gives_terms_made_of_its_words(words):
    for hyponym, hypernym, _ in find_hearst_pairs(" ".join(words)):
        assert set(f"{hyponym}_{hypernym}".split("_")) <= {"cat", "cats", "rome", "big", "of"}


def test_files_and_processes_give_the_same_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(hearst, "_BLOCK_CHARACTERS", 200)
    texts = [text for cases in CASES.values() for text, _ in cases[:-1]] * 3
    (tmp_path / "one line").write_text(" ".join(texts))
    (tmp_path / "records").write_text("\n".join(json.dumps({"body": text}) for text in texts))
    counts = count_hearst_pairs(texts)
    assert counts["bat", "mammal"] == 3
    assert counts == count_hearst_pairs(tmp_path / "one line", workers=2)
    assert counts == count_hearst_pairs(tmp_path / "records", text_field="body")
    with pytest.raises(ValueError, match="line 1"):
        count_hearst_pairs(tmp_path / "records", text_field="text")
    assert len(PoincareModel(HearstModel(counts).relations()).all_relations) == len(counts)


def test_smoothing_scores_an_unseen_pair(tmp_path):
    counts = {(x, y): 2 for x in ("cat", "dog", "cow") for y in ("animal", "mammal")}
    HearstModel(counts | {("rat", "animal"): 1, ("oak", "tree"): 5}, rank=2).save(tmp_path / "m")
    model, pairs = (
        HearstModel.load(tmp_path / "m"),
        [("rat", "mammal"), ("rat", "tree"), ("new", "tree")],
    )
    assert model.score(pairs, "ppmi").tolist() == [0, 0, 0]
    unseen, wrong, unknown = model.score(pairs)
    assert unseen > 0.1 > wrong > unknown
    assert model.predict("oak", method="ppmi") == [("tree", pytest.approx(np.log(18 / 5)))]


def test_bless_figures(data):
    model = HearstModel(data / "hypernymy" / "hearst_counts.tsv.xz")
    with lzma.open(data / "hypernymy" / "bless.tsv.xz", "rt") as lines:
        rows = [row for row in map(str.split, lines) if row[3] == "test"]
    pairs, labels = (
        [(x.lower(), y.lower()) for x, y, *_ in rows],
        [row[2] == "True" for row in rows],
    )
    scores = (model.score(pairs, method).clip(-1e9) for method in hearst.METHODS)
    count, ppmi, svd = (average_precision_score(labels, each) for each in scores)
    assert (count, ppmi) == pytest.approx((0.486, 0.448), abs=0.005)
    assert svd > 0.6


def two_relations():
    """Words of two regions, each with its own hidden map to the hypernyms."""
    generator, wv = np.random.default_rng(0), KeyedVectors(8)
    for region in (1, -1):
        words = generator.normal(size=(150, 8)) + 2 * region
        wv.add_vectors([f"w{region}.{i}" for i in range(150)], words)
        mapped = words @ np.linalg.qr(generator.normal(size=(8, 8)))[0]
        wv.add_vectors([f"h{region}.{i}" for i in range(150)], mapped)
    return wv, [(f"w{region}.{i}", f"h{region}.{i}") for i in range(150) for region in (1, -1)]


@pytest.mark.parametrize("negative", [0, 0.01])
def test_clusters_predict_unseen_words_without_knowing_the_answer(tmp_path, negative):
    wv, pairs = two_relations()
    accuracies = []
    for clusters in (1, 2):
        Projection(wv, pairs[:200], clusters, negative, ridge=1e-3).save(tmp_path / "model")
        model = Projection.load(tmp_path / "model")
        accuracies.append(np.mean([model.predict(x)[0][0] == y for x, y in pairs[200:]]))
    assert accuracies[0] < 0.5 < 0.9 < accuracies[1]
    assert model.score([pairs[-1], ("new", "h1.1")]) == pytest.approx([1, -1], abs=0.01)


def test_similar_training_words_vote_for_their_hypernyms(tmp_path):
    """Forty kinds in eight dimensions, each with a random hypernym: no matrix can hold that."""
    generator, wv = np.random.default_rng(0), KeyedVectors(8)
    pairs = [(f"w{i}", f"h{i % 40}") for i in range(240)]
    words = np.tile(generator.normal(size=(40, 8)), (6, 1)) + generator.normal(0, 0.1, (240, 8))
    wv.add_vectors([x for x, _ in pairs], words)
    wv.add_vectors([y for _, y in pairs[:40]], generator.normal(size=(40, 8)))

    def accuracy(**settings):
        Projection(wv, pairs[:200], **settings).save(tmp_path / "model")
        model = Projection.load(tmp_path / "model")
        best = {x: hits[0] for x, hits in model.predict_batch(dict(pairs[200:]), 1).items()}
        scores = model.score([(x, y) for x, (y, _) in best.items()])
        assert scores == pytest.approx([score for _, score in best.values()], abs=1e-5)
        return np.mean([best[x][0] == y for x, y in pairs[200:]])

    alone = accuracy(votes=0)
    assert accuracy() > alone + 0.4
    assert accuracy(votes=0, clusters=20) > alone + 0.3


def test_the_penalty_matches_finite_differences():
    generator = np.random.default_rng(0)
    flat, data = generator.normal(size=9), (*generator.normal(size=(4, 5, 3)), 0.3, 0.2)
    data += (generator.normal(size=(3, 3)),)
    expected = approx_fprime(flat, lambda x: projection.objective(x, *data)[0], 1e-7)
    assert projection.objective(flat, *data)[1] == pytest.approx(expected, rel=1e-4)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_text("A cat is an animal. We saw trees such as oaks.")
    wv, pairs = two_relations()
    wv.save("vectors")
    (tmp_path / "pairs").write_text("\n".join(map(" ".join, pairs[::2])))
    for line in (
        "extract text found.tsv",
        "predict found.tsv oak",
        "extract text found",
        "predict found cat",
        "project vectors pairs model",
        "predict model w1.7 -n 1",
    ):
        assert main(["hypernyms", *line.split()]) == 0
    assert capsys.readouterr().out.split()[::2] == ["tree", "animal", "h1.7"]
