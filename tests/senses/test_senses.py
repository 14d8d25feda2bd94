import copy
import io
from pathlib import Path

import numpy as np
import pytest
from corpora import topics, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse

from fastembed import KeyedVectors, Word2Vec
from fastembed.cli import main
from fastembed.senses import (
    MSSG,
    NPMSSG,
    AutoExtend,
    SenseGram,
    SenseModel,
    chinese_whispers,
    evaluate_scws,
    evaluate_semeval,
)
from fastembed.tasks.inputs import context_weights, typical_context

OPTIONS = {"sample": 0, "min_count": 1, "vector_size": 24, "workers": 1}
# Each pseudo-word stands for a word of one topic and a word of another.
MERGED = {"t0w0": "bank", "t1w0": "bank", "t2w0": "c#", "t3w0": "c#"}
TEXTS = topics(4400, groups=8)
TRAINING = [[MERGED.get(word, word) for word in words] for words in TEXTS[:4000]]
LEXICON = [(MERGED.get(w, w), w[:2]) for w in sorted({w for words in TEXTS for w in words})]
WORDS = ["bank", "c#"]


def plain():
    return Word2Vec(TRAINING, sg=1, **OPTIONS).wv


MAKERS = {
    "MSSG": lambda: MSSG(TRAINING, sense_words=WORDS, **OPTIONS),
    "MSSG by CBOW and a tree": lambda: MSSG(
        TRAINING, sg=0, hs=1, negative=0, sense_words=WORDS, **OPTIONS
    ),
    "MSSG on threads": lambda: MSSG(TRAINING * 4, sense_words=WORDS, **OPTIONS | {"workers": 3}),
    "NPMSSG": lambda: NPMSSG(TRAINING, sense_words=WORDS, threshold=0.2, **OPTIONS),
    "SenseGram": lambda: SenseGram(plain(), WORDS, neighbors=38, links=15),
    "AutoExtend": lambda: AutoExtend(plain(), LEXICON),
}


@pytest.fixture(scope="module", params=MAKERS)
def model(request):
    return MAKERS[request.param]()


def uses(texts):
    return [(w, [MERGED.get(x, x) for x in words]) for words in texts for w in words if w in MERGED]


def test_pseudo_words_are_told_apart_in_held_out_text(model):
    originals, contexts = zip(*uses(TEXTS[:1000]), strict=True)
    keys = model.disambiguate_batch([MERGED[word] for word in originals], contexts)
    meaning = dict(zip(keys, originals, strict=True))
    right = [
        meaning.get(model.disambiguate(MERGED[w], words)) == w for w, words in uses(TEXTS[4000:])
    ]
    assert np.mean(right) > 0.95


def test_a_senses_neighbours_are_of_its_topic(model):
    for topic in ("t0", "t1"):
        key = model.disambiguate("bank", [f"{topic}w{i}" for i in range(1, 6)])
        assert [other[:2] for other, _ in model.neighbors(key, 3)] == [topic] * 3


def test_odd_questions_have_defined_answers(model):
    shares = model.senses_of("c#")
    assert list(shares)[:2] == ["c##0", "c##1"]
    assert sum(shares.values()) == pytest.approx(1)
    assert model.disambiguate("c#", ["unknown", "c#"]) == max(shares, key=shares.get)
    assert model.senses_of("t5w5") == model.sense_probabilities("t5w5", ["t0w1"]) == {"t5w5#0": 1}
    tagged = model.tag(["t0w1", "bank", "unknown"])
    assert tagged == ["t0w1#0", model.disambiguate("bank", ["t0w1"]), "unknown"]
    with pytest.raises(KeyError, match="vocabulary"):
        model.disambiguate("unknown", ["t0w1"])
    with pytest.raises(TypeError, match="split"):
        model.disambiguate("bank", "t0w1 t0w2")


def test_saving_and_export(model, tmp_path):
    model.save(tmp_path / "model")
    for loaded in (SenseModel.load(tmp_path / "model", "r"), copy.deepcopy(model)):
        assert type(loaded) is type(model)
        assert loaded.sense_probabilities("bank", TEXTS[1]) == model.sense_probabilities(
            "bank", TEXTS[1]
        )
    model.save_word2vec_format(tmp_path / "senses.txt")
    exported = KeyedVectors.load_word2vec_format(tmp_path / "senses.txt")
    assert exported.index_to_key == model.sv.index_to_key
    assert_array_equal(exported.vectors, model.sv.vectors)


@pytest.mark.parametrize("kind", [MSSG, NPMSSG])
def test_centres_match_online_k_means(level, kind):
    sentences = topics(40, words=5, length=7)
    model = kind(senses=3, sense_words=["t0w1"], window=2, **OPTIONS | {"vector_size": 17})
    model.build_vocab(sentences)
    rows = model.wv.vectors = np.random.default_rng(0).normal(size=(10, 17)).astype(np.float32) / 9
    model.wv.vectors_lockf = np.zeros(1)
    model.train(sentences, total_examples=40, epochs=1)
    weights, sample = context_weights(model._counts(), np.ones(10))
    centres, counts = [], []
    for words in sentences:
        for at in (at for at, word in enumerate(words) if word == "t0w1"):
            near = [
                model.wv.get_index(w) for w in words[max(at - 2, 0) : at] + words[at + 1 : at + 3]
            ]
            x = np.average(rows[near], 0, weights[near]) - typical_context(rows, sample)
            x /= np.linalg.norm(x)
            cosines = [x @ centre / np.linalg.norm(centre) for centre in centres]
            if len(centres) < 3 and max(cosines, default=-2) < model._threshold():
                centres, counts, cosines = [*centres, 0 * x], [*counts, 0], [*cosines, 2]
            counts[best := np.argmax(cosines)] += 1
            centres[best] += (x - centres[best]) / counts[best]
    assert model._uses[: len(counts)].tolist() == counts
    assert_allclose(model._centres[: len(counts)], centres, atol=1e-5)


def test_one_sense_trains_as_skip_gram_does():
    one, usual = (
        MSSG(TRAINING, senses=1, compute_loss=True, **OPTIONS),
        Word2Vec(TRAINING, sg=1, compute_loss=True, **OPTIONS),
    )
    assert one.epoch_losses == pytest.approx(usual.epoch_losses, rel=0.01)


def test_a_split_words_own_vector_stays_that_of_skip_gram():
    split, usual = MSSG(TRAINING, sense_words=WORDS, **OPTIONS).wv, plain()
    topic_words = [f"t{topic}w1" for topic in range(8)]
    for word in WORDS:
        assert_allclose(split[topic_words] @ split[word], usual[topic_words] @ usual[word], atol=1)


def test_centre_weight_moves_senses_around_their_word():
    model = MSSG(TRAINING[:500], senses=2, sense_words=["bank"], centre_weight=0, **OPTIONS)
    keys, shares = map(list, zip(*model.senses_of("bank").items(), strict=True))
    order, word = np.argsort(-model._uses, kind="stable"), model.wv["bank"]
    assert_allclose(model.sv[keys], (word + model._rows[order]) / 2, atol=1e-6)
    model.centre_weight, centres = 1, model._centres[order]
    expected = word + np.linalg.norm(word) * (centres - shares @ centres)
    assert_allclose(model.sv[keys], expected, atol=1e-6)


def test_temperature_weighs_the_context_against_the_shares(model):
    def log_odds(temperature):
        model.temperature = temperature
        first, second = list(model.sense_probabilities("bank", ["t1w1"]).values())[:2]
        return np.log(first / second)

    model = copy.copy(model)
    first, second = list(model.senses_of("bank").values())[:2]
    assert (prior := log_odds(1e9)) == pytest.approx(np.log(first / second) / 2, abs=1e-6)
    assert log_odds(0.5) - prior == pytest.approx(2 * (log_odds(1) - prior), abs=1e-6)
    assert log_odds(1) != pytest.approx(prior, abs=1e-5)
    with pytest.raises(ValueError, match="temperature must be at least"):
        log_odds(0)


def test_the_threshold_decides_how_many_senses_open():
    found = [
        len(NPMSSG(TRAINING, threshold=t, senses=4, **OPTIONS).senses_of("bank"))
        for t in (-1, 0.2, 1)
    ]
    assert found == [1, 2, 4]


def test_a_loaded_model_trains_on_and_takes_new_words(tmp_path):
    model = MSSG(TRAINING[:500], sense_words=None, **OPTIONS)
    model.save(tmp_path / "model")
    for each in (model, loaded := MSSG.load(tmp_path / "model", "r")):
        each.build_vocab(more := [["new", *words] for words in TRAINING[:500]], update=True)
        each.train(more, total_examples=500, epochs=1)
    assert len(loaded.senses_of("new")) == model.senses
    assert_array_equal(loaded.sv.vectors, model.sv.vectors)
    model.senses = 5
    with pytest.raises(ValueError, match="senses cannot change"):
        model.train(more, total_examples=500, epochs=1)


@pytest.mark.parametrize(
    "make", [lambda **k: MSSG(TRAINING, **k), lambda **k: SenseGram(plain(), **k)]
)
def test_sense_words_are_checked(make):
    with pytest.raises(ValueError, match="none of sense_words"):
        make(sense_words=["unknown"])
    with pytest.raises(TypeError, match="list of words"):
        make(sense_words="bank")
    with pytest.raises(ValueError, match="'unknown'; remove"):
        make(sense_words=["bank", "unknown"])
    none = make(sense_words=0)
    assert len(none.sv) == len(none.wv)


def lopsided():
    """Ten groups of 60 words, and "bank", which is mostly of the first and partly of the second."""
    random = np.random.default_rng(0)
    groups = np.eye(10, 50)
    rows = np.repeat(groups, 60, axis=0) + random.normal(0, 0.05, (600, 50))
    wv = KeyedVectors(50)
    keys = [f"t{group}w{word}" for group in range(10) for word in range(60)]
    wv.add_vectors([*keys, "bank"], np.vstack([rows, groups[0] + 0.5 * groups[1]]))
    return wv


def test_further_searches_find_a_sense_that_the_commonest_one_hides():
    assert len(SenseGram(lopsided(), ["bank"], neighbors=40, searches=1).senses_of("bank")) == 1
    model = SenseGram(lopsided(), ["bank"], neighbors=40)
    shares = model.senses_of("bank")
    assert [model.neighbors(key, 1)[0][0][:2] for key in shares] == ["t0", "t1"]
    assert shares["bank#0"] == pytest.approx(0.8, abs=0.07)


def test_clusters_that_explain_little_of_a_word_are_no_senses():
    words = [f"t{group}w0" for group in range(10)]
    sifted, whole = (SenseGram(lopsided(), words, min_gain=gain) for gain in (0.02, 0))
    assert len(sifted.sv) == len(sifted.wv) < len(whole.sv)


def test_sensegram_is_the_same_for_some_words_as_for_all():
    whole, some = (
        SenseGram(plain(), w, neighbors=38, links=15, workers=n) for w, n in ((None, 3), (WORDS, 1))
    )
    assert_allclose(whole.sv[["bank#0", "c##1"]], some.sv[["bank#0", "c##1"]], atol=1e-6)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(0, 9))
def test_whispers_find_cliques_that_are_weakly_joined(sizes, seed):
    graph = linalg.block_diag(*(np.ones((size + 1, size + 1)) for size in sizes)) + 0.001
    labels = chinese_whispers(sparse.coo_array(np.triu(graph)), seed=seed)
    assert ((labels[:, None] == labels) == (graph > 1)).all()
    assert np.bincount(labels).tolist() == sorted((size + 1 for size in sizes), reverse=True)


@pytest.mark.parametrize("graph", [[[0, 1]], [[0, -1], [0, 0]], [[0, np.nan], [0, 0]]])
def test_whispers_refuse_what_is_no_graph(graph):
    with pytest.raises(ValueError, match="graph"):
        chinese_whispers(graph)


def test_scws_rewards_the_use_of_context(model):
    rows = [
        f"1\tBank\tn\tt{b}w9\tn\tt{a}w1 t{a}w2 <b> bank </b>\t<b> t{b}w9 </b>\t{9 * (a == b)}"
        for a in (0, 1)
        for b in (0, 1)
    ]
    text = "\n".join([*rows, rows[0].replace("Bank", "unknown")])
    scores, flat = (evaluate_scws(each, io.StringIO(text)) for each in (model, model.wv))
    assert (scores["coverage"], flat["avgSimC"], scores["globalSim"]) == (0.8, 0, 0)
    assert scores["localSim"] == pytest.approx(0.894, abs=1e-3)  # the most that ties allow


def test_one_sense_gets_semevals_published_baseline(data, wv):
    scores = evaluate_semeval(wv, data / "senses" / "semeval2013.tsv.xz")
    assert scores["fuzzy_b_cubed"] == pytest.approx(0.623, abs=0.001)
    assert scores["jaccard"] == pytest.approx(0.192, abs=0.005)


def test_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "corpus", TRAINING)
    write(tmp_path / "new", [["T0W1", "bank"], [], ["t1w1", "bank"]])
    write(tmp_path / "words", [["bank"]])
    training = (
        "train corpus model --model mssg --senses 2 --sense-words words --sample 0 --lowercase "
        "--epochs 5"
    )
    for line in (
        training,
        "senses tag model new",
        "senses induce model induced --neighbors 38 --links 15",
        "senses show induced bank",
    ):
        assert main(line.split()) == 0
    first, blank, second, *shown = capsys.readouterr().out.splitlines()
    assert (blank, {first.split()[1], second.split()[1]}) == ("", {"bank#0", "bank#1"})
    assert (first.split()[0], shown[1][:7]) == ("t0w1#0", "bank#1\t")
    assert main(["senses", "induce", "model", "out", "--lexicon", "words"]) == 1
    assert "needs --method autoextend" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "chance", "vector"),
    [
        ("mssg", 0.9454, [1.4725, 1.1951]),
        ("sensegram", 0.9986, [0.052, 0.9974]),
        ("autoextend", 0.7794, [0.3664, 0.6201]),
    ],
)
def test_version_1_files_open_whole(name, chance, vector):
    model = SenseModel.load(Path(__file__).parents[1] / "fixtures" / f"v1-{name}.fastembed")
    found = model.sense_probabilities("bank", ["river", "a"])["bank#0"], *model.sv["bank#1"]
    assert found == pytest.approx((chance, *vector), abs=1e-3)
