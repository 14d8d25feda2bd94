import io
import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from corpora import TOY, assert_same_model, write
from hypothesis import given
from hypothesis import strategies as st

from fastembed import Word2Vec
from fastembed.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phrases
from fastembed.models.word2vec import LineSentence
from fastembed.phrases import scorers

SENTENCES = [["new", "york", "times", f"x{i}", "bank", "of", "america", f"y{i}"] for i in range(30)]
LOOSE = {"min_count": 1, "threshold": 0.1}
WORDS = st.sampled_from(["a", "b", "c", "é", "of", "the", "a_b", "b_c", "_", "a_of"])
CORPORA = st.lists(st.lists(WORDS, max_size=12), min_size=1, max_size=30)


def by_count(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count


@given(CORPORA)
def test_counts_are_those_of_words_and_their_pairs(corpus):
    pairs = ["_".join(pair) for sentence in corpus for pair in pairwise(sentence)]
    expected = Counter(word for sentence in corpus for word in sentence) + Counter(pairs)
    assert dict(Phrases(corpus).vocab) == expected


@pytest.mark.parametrize("scoring", ["default", "npmi", by_count])
@given(CORPORA, st.sampled_from([(), ("of", "the")]), st.sampled_from(["_", " ", "__"]))
def test_everything_equals_gensim(gensim, scoring, corpus, connectors, delimiter):
    options = LOOSE | {"scoring": scoring, "delimiter": delimiter}
    corpus = [*corpus, ["filler"]]
    ours, theirs = (
        kind(corpus, **options, connector_words=frozenset(connectors))
        for kind in (Phrases, gensim.models.Phrases)
    )
    assert dict(ours.vocab) == theirs.vocab
    joined, found = [theirs[words] for words in corpus], theirs.find_phrases(corpus)
    for mine in (ours, ours.freeze()):  # gensim's frozen model differs from its live one
        assert mine.find_phrases(corpus) == pytest.approx(found)
        assert [mine[words] for words in corpus] == joined
    assert found.keys() <= ours.export_phrases().keys()
    plain = [[word for word in words if "_" not in word] for words in corpus]
    ours, theirs = (
        kind(plain, **options, connector_words=frozenset(connectors))
        for kind in (Phrases, gensim.models.Phrases)
    )
    assert ours.export_phrases() == pytest.approx(theirs.export_phrases())


@given(CORPORA, CORPORA, st.sampled_from([(), ("of", "the")]))
def test_a_frozen_model_joins_new_text_as_the_live_one_does(corpus, new, connectors):
    live = Phrases(corpus, **LOOSE, connector_words=connectors)
    live.freeze().save(stream := io.BytesIO())
    frozen = FrozenPhrases.load(io.BytesIO(stream.getvalue()))
    for words in corpus + new:
        assert list(frozen.analyze_sentence(words)) == list(live.analyze_sentence(words))
    assert frozen.phrasegrams == live.export_phrases()


def test_freezing_keeps_a_phrase_of_phrases_and_how_it_was_made():
    live = Phrases([["new_york", "times", f"w{n}"] for n in range(200)], **LOOSE)
    frozen, other_way = live.freeze(), ["new", "york_times"]
    assert frozen[["new_york", "times"]] == ["new_york_times"]
    assert frozen[other_way] == live[other_way] == other_way
    assert frozen.score_candidate(*other_way, []) == (None, None)
    frozen.phrasegrams["new_york_times"] = float("inf")
    assert frozen[other_way] == ["new_york_times"]


@given(CORPORA, st.sampled_from([(), ("of", "the")]))
def test_files_give_what_lists_do(corpus, connectors):
    text = "".join(" ".join(words) + "\n" for words in corpus)
    reader = LineSentence(io.StringIO(text), keep_empty=True)
    for _ in range(2):
        models = [Phrases(each, **LOOSE, connector_words=connectors) for each in (corpus, reader)]
        assert dict(models[0].vocab) == dict(models[1].vocab)
        corpus, reader = [models[0][words] for words in corpus], models[1][reader]
        assert list(reader) == corpus


def test_stacking_and_connectors_find_longer_phrases():
    first = Phrases(SENTENCES, threshold=2, connector_words=ENGLISH_CONNECTOR_WORDS)
    second = Phrases(first[SENTENCES], threshold=2)
    assert second[first[SENTENCES[0]]] == ["new_york_times", "x0", "bank_of_america", "y0"]


def test_a_phrased_file_trains_as_its_lists_would(tmp_path):
    reader = LineSentence(write(tmp_path / "corpus", SENTENCES))
    phrased = Phrases(reader, threshold=2)[reader]
    model = Word2Vec(phrased, **TOY)
    assert "new_york" in model.wv
    assert_same_model(model, Word2Vec(list(phrased), **TOY))


def test_workers_and_pieces_change_no_count(tmp_path):
    sentences = np.random.default_rng(0).integers(300, size=(25_000, 100)).astype(str).tolist()
    reader = LineSentence(write(tmp_path / "corpus", sentences))
    halves = Phrases(sentences[:9000], workers=1)
    halves.add_vocab(sentences[9000:])
    assert dict(Phrases(reader, workers=4).vocab) == dict(halves.vocab)


def test_a_failed_count_changes_nothing():
    model = Phrases(SENTENCES, threshold=2)
    before = dict(model.vocab)
    with pytest.raises(TypeError):
        model.add_vocab([["a", "b"], [1, 2]])
    assert dict(model.vocab) == before


def test_the_vocabulary_is_bounded():
    model = Phrases(SENTENCES, threshold=0.1, max_vocab_size=20)
    assert len(model.vocab) <= 20
    assert model.vocab["new_york"] == 30


def test_changes_by_hand_take_effect():
    model = Phrases(SENTENCES, threshold=2)
    frozen = model.freeze()
    assert frozen[["new", "york"]] == model[["new", "york"]] == ["new_york"]
    del frozen.phrasegrams["new_york"]
    frozen.phrasegrams["old_york"], model.threshold = float("inf"), 1e9
    assert frozen[["new", "york", "old", "york"]] == ["new", "york", "old_york"]
    assert model[["new", "york"]] == ["new", "york"]


@pytest.mark.parametrize("freezes", [False, True])
def test_saving_and_pickling(tmp_path, freezes):
    model = Phrases(SENTENCES, threshold=0.5, scoring="npmi", connector_words={"of"})
    model = model.freeze() if freezes else model
    model.save(tmp_path / "p")
    for loaded in (type(model).load(tmp_path / "p", "r"), pickle.loads(pickle.dumps(model))):
        assert loaded.find_phrases(SENTENCES) == model.find_phrases(SENTENCES) != {}


def test_a_custom_scorer_is_found_by_name_and_never_imported(tmp_path, monkeypatch):
    model = Phrases(SENTENCES, scoring=by_count)
    model.save(tmp_path / "p")
    model.freeze().save(tmp_path / "frozen")
    assert Phrases.load(tmp_path / "p").scoring is by_count
    monkeypatch.setattr(scorers, "_given", {})
    with pytest.raises(ValueError, match=r"by_count.*scoring="):
        Phrases.load(tmp_path / "p")
    assert FrozenPhrases.load(tmp_path / "frozen")[["new", "york"]] == ["new_york"]
    assert Phrases.load(tmp_path / "p", scoring=by_count).export_phrases()["new_york"] == 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_count": 0}, "min_count"),
        ({"threshold": -1}, "threshold"),
        ({"scoring": "npmi"}, "from -1 to 1"),
        ({"scoring": "best"}, "scoring"),
        ({"scoring": len}, "worda_count"),
        ({"delimiter": b"_"}, "delimiter"),
        ({"connector_words": "of"}, "connector_words"),
        ({"sentences": "corpus.txt"}, "LineSentence"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Phrases(**options)
