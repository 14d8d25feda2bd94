import copy

import numpy as np
import pytest
from corpora import ZipfTopics, assert_same_model, topics, write

from fastembed import Word2Vec, report, train
from fastembed.analysis.held_out import CHANCE
from fastembed.cli import main

SMALL = {"workers": 1, "vector_size": 16, "sg": 1}


@pytest.fixture(scope="module")
def sentences():
    return ZipfTopics(sentences=3000, topic_words=500).sentences


@pytest.fixture(scope="module")
def trained(sentences):
    return train(sentences, epochs=8, alpha=0.05, **SMALL)


def warnings_of(model):
    return " ".join(report(model).warnings)


def test_the_score_rises_with_training_and_is_chance_for_random_vectors(sentences, trained):
    brief, scrambled = train(sentences, epochs=1, **SMALL), copy.deepcopy(trained)
    np.random.default_rng(0).shuffle(scrambled.wv.vectors)
    assert report(trained).score > 1.5 * report(brief).score
    assert report(scrambled).score == pytest.approx(CHANCE, abs=1)
    assert "undertrained" in warnings_of(brief)
    assert "undertrained" not in warnings_of(trained)


def test_the_report_changes_nothing_and_serves_any_model(sentences):
    model, plain = train(sentences, epochs=1, **SMALL), Word2Vec(sentences, epochs=1, **SMALL)
    assert report(model) == report(plain, sentences)
    assert report(plain).score is None
    assert_same_model(model, plain)


def test_there_is_no_score_if_the_rare_words_were_trained(sentences):
    assert report(train(sentences, min_count=4, epochs=1, **SMALL)).score is None


def test_sizes_and_the_share_dropped():
    found = report(train([*topics(100), [f"rare{n}" for n in range(1000)]], **SMALL))
    assert (found.words, found.lines, found.vocabulary, found.dropped) == (2000, 101, 40, 0.5)
    assert "50% of the tokens" in str(found)
    assert "corpus is small" in str(found)


def test_a_sound_model_has_neighbours_and_no_warning():
    found = report(train(topics(), sample=0, **SMALL))
    assert found.warnings == []
    assert len(found.neighbours) == 5
    assert all(x[:2] == key[:2] for key, others in found.neighbours.items() for x in others)


def test_raw_text_that_was_not_cleaned_is_noticed():
    texts = [" ".join(words).capitalize() + "." for words in topics(300)]
    assert "lowercase and tokenize" in warnings_of(train(texts, tokenize=False, **SMALL))
    assert "lowercase and tokenize" not in warnings_of(train(texts, **SMALL))


@pytest.mark.parametrize(
    ("flags", "has_score"),
    [
        ("--epochs 1", True),
        ("--epochs 1 --model glove --window 2", True),
        ("--model svd --window 2", True),
        ("--epochs 1 --model doc2vec --dm 0", False),
        ("--epochs 1 --max-vocab-size 99999", False),
    ],
)
def test_the_command_prints_it(sentences, tmp_path, capsys, flags, has_score):
    paths = map(str, (write(tmp_path / "a.txt", sentences), tmp_path / "m"))
    assert main(["train", *paths, "--vector-size", "4", *flags.split()]) == 0
    out, err = capsys.readouterr()
    assert not out
    assert "Corpus: 90,000 tokens in 3,000 lines" in err
    assert ("Held-out score" in err) == has_score
