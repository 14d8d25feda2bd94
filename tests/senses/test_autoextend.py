import threading
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastembed import KeyedVectors
from fastembed.senses import AutoExtend, WordNet
from fastembed.senses._lexemes import Lexemes

WORDS, SYNSETS = np.array([0, 0, 1, 1, 1, 2]), np.array([0, 1, 1, 2, 3, 3])
PROBLEM = Lexemes(WORDS, SYNSETS, np.array([[0, 2], [1, 2]]), np.array([0.2, 0.3, 0.5]))
INPUTS = np.random.default_rng(0).normal(size=(3, 2))

DATABASE = {
    "data.noun": "  1 a licence\n"
    "00000001 03 n 02 W1 0 w2 0 001 @ 00000002 n 0000 | a gloss | with a bar\n"
    "00000002 03 n 01 w1 0 001 ~ 00000001 n 0000 | another\n"
    "00000003 03 n 01 no_vector 0 001 @i 00000002 n 0000 | an instance\n",
    "index.noun": "w1 n 2 1 @ 2 0 00000002 00000001\n"
    "w2 n 1 0 1 0 00000001\nno_vector n 1 0 1 0 00000003\n",
    "data.adj": "00000001 00 s 01 w3(p) 0 001 & 00000001 s 0000 | a satellite\n",
    "index.adj": "w3 a 1 0 1 0 00000001\n",
    "cntlist.rev": "w1%1:03:00:: 1 2\n",
    **{f"{kind}.{part}": "" for kind in ("data", "index") for part in ("verb", "adv")},
}


def test_the_loss_is_the_papers_and_its_gradient_matches_finite_differences():
    splits = np.random.default_rng(1).normal(size=(2, 6, 2))
    loss, gradient = PROBLEM.measure(INPUTS, splits)
    encoder, decoder = np.zeros((4, 3)), np.zeros((3, 4))
    encoder[SYNSETS, WORDS], decoder[WORDS, SYNSETS] = splits[:, :, 0]
    w, s = INPUTS[:, 0], encoder @ INPUTS[:, 0]
    gaps = decoder @ s - w, (encoder * w - decoder.T * s[:, None])[SYNSETS, WORDS], s[:2] - s[2]
    assert loss[0] == pytest.approx(np.dot([0.2, 0.3, 0.5], [np.mean(gap**2) for gap in gaps]))
    for place in np.ndindex(splits.shape):
        (nudge := np.zeros_like(splits))[place] = 1e-6
        above, below = (PROBLEM.measure(INPUTS, splits + x)[0].sum() for x in (nudge, -nudge))
        assert gradient[place] == pytest.approx((above - below) / 2e-6, abs=1e-6)


def test_the_objective_falls_and_splits_still_sum_to_one():
    splits, losses = PROBLEM.fit(INPUTS.astype(np.float32), 100, threading.Event())
    assert (np.diff(losses) <= 0).all()
    assert losses[-1] < losses[0] / 2
    for owners, split in zip((WORDS, SYNSETS), splits, strict=True):
        assert_allclose(np.bincount(owners, split[:, 0]), 1, atol=1e-4)


def planted():
    """Each of 40 synsets has a noisy word of its own, and shares another with an unrelated one.

    Synsets 2i and 2i + 1 are related, and have the same true vector.
    """
    random = np.random.default_rng(0)
    truth = np.repeat(random.normal(size=(20, 30)), 2, axis=0)
    rows = np.vstack([truth, truth[:20] + truth[20:]]) + random.normal(0, 0.5, (60, 30))
    wv = KeyedVectors(30)
    wv.add_vectors([f"own{i}" for i in range(40)] + [f"both{i}" for i in range(20)], rows)
    lexicon = [(word, f"s{i}") for i in range(40) for word in (f"own{i}", f"both{i % 20}")]
    return wv, lexicon, [(f"s{i}", f"s{i + 1}") for i in range(0, 40, 2)], truth


def mean_cosine(first, second):
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.mean((first * second).sum(axis=1) / lengths)


def test_senses_are_nearer_to_the_planted_ones_than_their_words_are():
    *given, truth = planted()
    model, keys = AutoExtend(*given), [f"both{i % 20}#{i // 20}" for i in range(40)]
    words = model.wv[[key[:-2] for key in keys]]
    assert mean_cosine(model.sv[keys], truth) > mean_cosine(words, truth) + 0.05


def test_relations_draw_synsets_together():
    wv, lexicon, relations, _ = planted()
    with_them, without = (
        mean_cosine(*(model.synsets[list(names)] for names in zip(*relations, strict=True)))
        for model in (AutoExtend(wv, lexicon, relations), AutoExtend(wv, lexicon))
    )
    assert with_them > without + 0.05


def test_a_sense_is_its_lexeme_plus_some_of_its_word():
    *given, _ = planted()
    word = given[0]["both0"]
    lexeme, sense = (AutoExtend(*given, word_weight=x).sv["both0#1"] for x in (0, 2))
    mixed = lexeme + 2 * word
    assert_allclose(sense, mixed * np.linalg.norm(word) / np.linalg.norm(mixed), atol=1e-5)


@pytest.mark.parametrize("name", ["folder", "wordnet.zip"])
def test_wordnet_gives_every_synset_a_vector(wv, tmp_path, name):
    with zipfile.ZipFile(tmp_path / "wordnet.zip", "w") as archive:
        for file, text in DATABASE.items():
            archive.writestr(f"wordnet/{file}", text)
        archive.extractall(tmp_path / "folder")
    assert WordNet(tmp_path / name).hypernyms() == [
        ("w1.n.02", "w1.n.01"),
        ("no_vector.n.01", "w1.n.01"),
    ]
    model = AutoExtend(wv, tmp_path / name)
    assert model.senses_of("w1") == {"w1#0": 0.75, "w1#1": 0.25}
    synsets = [model.sv.get_vecattr(key, "synset") for key in ("w0#0", "w1#0", "w1#1", "w3#0")]
    assert synsets == [None, "w1.n.01", "w1.n.02", "w3.s.01"]
    assert_allclose(model.synsets["no_vector.n.01"], model.synsets["w1.n.01"])
    (tmp_path / "folder" / "wordnet" / "data.noun").write_text(DATABASE["data.noun"][:50])
    with pytest.raises(ValueError, match=r"data\.noun, line 2"):
        WordNet(tmp_path / "folder")


def test_a_table_of_ones_own(wv, tmp_path):
    (tmp_path / "lexicon").write_text("word,synset,count\nw1,big cat,3\nw1,b,0\nw2,b,0\nnew,c,1\n")
    model = AutoExtend(wv, tmp_path / "lexicon", [("big cat", "b")])
    assert (model.synsets.index_to_key, model.senses_of("w1")["w1#0"]) == (["big cat", "b"], 0.8)
    assert model.losses[-1] < model.losses[0]
    with pytest.raises(ValueError, match="no word of the lexicon"):
        AutoExtend(wv, [("synset", "w1")])
    with pytest.raises(ValueError, match="'d' is not in the lexicon"):
        AutoExtend(wv, tmp_path / "lexicon", [("b", "d")])


def test_a_missing_wordnet_says_how_to_get_one(wv, tmp_path):
    with pytest.raises(FileNotFoundError, match="wordnet-base"):
        AutoExtend(wv, tmp_path)


@pytest.mark.slow
def test_the_real_wordnet_is_read_whole():
    try:
        wordnet = WordNet()
    except FileNotFoundError:
        pytest.skip("WordNet is not installed")
    assert len({synset for _, synset, _ in wordnet.lexemes}) == 117_659
    assert ("dog.n.01", "canine.n.02") in wordnet.hypernyms()
