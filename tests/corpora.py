"""Made-up corpora, and a measure of how well vectors recover their groups."""

from functools import cache, wraps

import numpy as np

ABC = [["a", "b", "c"]] * 10_000
TOY = {"sample": 0, "min_count": 1, "vector_size": 8}


def _made_once(make):
    """Each caller gets its own lists, which it may change."""
    kept = cache(make)
    return wraps(make)(lambda *args, **named: list(map(list, kept(*args, **named))))


@_made_once
def topics(sentences=2000, groups=2, words=20, length=10):
    """Each sentence draws its words, such as 't1w7', from one topic."""
    random = np.random.default_rng(0)
    picks = random.integers(words, size=(sentences, length)).tolist()
    return [[f"t{i % groups}w{word}" for word in row] for i, row in enumerate(picks)]


def purity(wv, neighbours=5):
    """The share of each word's nearest neighbours that come from its own topic."""
    found = wv.most_similar_batch(wv.index_to_key, topn=neighbours)
    return np.mean(
        [
            other.partition("w")[0] == key.partition("w")[0]
            for key, hits in zip(wv.index_to_key, found, strict=True)
            for other, _ in hits
        ]
    )


def write(path, sentences):
    path.write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
    return path


def assert_same_model(first, second):
    assert first.wv.index_to_key == second.wv.index_to_key
    np.testing.assert_array_equal(first.wv.vectors, second.wv.vectors)


@_made_once
def labelled(lines=600, labels=3, prefix="__label__"):
    """Lines sorted by label. A third of each line's words, such as 'é1w7', are its label's own."""
    random = np.random.default_rng(lines)
    rows = []
    for label in np.sort(random.integers(labels, size=lines)).tolist():
        own = [f"é{label}w{word}" for word in random.integers(30, size=3)]
        common = [f"日{word}" for word in random.integers(300, size=6)]
        rows.append([f"{prefix}c{label}", *random.permutation(own + common).tolist()])
    return rows


def stems(count=60):
    """Return made-up words, and sentences in which each has its own company and three endings."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bcdfgklmnprtaeiou"), 8)) for _ in range(count)]
    endings = random.choice(["", "s", "ed"], (6000, 6)).tolist()
    picks = random.integers(3, size=(6000, 6)).tolist()
    return words, [
        [words[(3 * i + pick) % count] + ending for pick, ending in zip(*pair, strict=True)]
        for i, pair in enumerate(zip(picks, endings, strict=True))
    ]


class ZipfTopics:
    """Text that is large and uneven enough for every tuned path, with topics planted in it.

    A sentence mixes common words with those of one topic, both with Zipf's counts. Words are random
    letters, so their n-grams say nothing about their topics.
    """

    def __init__(self, sentences=16_000, length=30, topics=20, topic_words=1000, common_words=100):
        random, shape = np.random.default_rng(0), (sentences, length)
        size = topics * topic_words + common_words
        letters = random.integers(ord("a"), ord("z") + 1, (size, 7), np.uint8)
        self.words = np.array([row.tobytes().decode() for row in letters], object)
        self.topics = random.integers(topics, size=sentences)
        # A fifth of the topical words stray into other topics, so that no model scores 1.
        strays = np.where(random.random(shape) < 0.2, random.integers(topics, size=shape), 0)
        own = _zipf(random, topic_words, shape) * topics + (self.topics[:, None] + strays) % topics
        common = size - 1 - _zipf(random, common_words, shape)
        self.sentences = self.words[np.where(random.random(shape) < 0.3, common, own)].tolist()
        self._topic_count = topics

    def word_score(self, wv, ranks=range(60, 160)):
        """The share of the nearest neighbours of rather rare words that are of their topic."""
        numbers = np.arange(ranks.start * self._topic_count, ranks.stop * self._topic_count)
        return neighbour_purity(wv[self.words[numbers].tolist()], numbers % self._topic_count)

    def document_score(self, vectors):
        """The same for the vectors of the first sentences."""
        return neighbour_purity(vectors[:2000], self.topics[: min(len(vectors), 2000)])


def _zipf(random, size, shape):
    chances = 1 / np.arange(1, size + 1)
    return random.choice(size, shape, p=chances / chances.sum())


def neighbour_purity(vectors, groups, neighbours=5):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -1)
    nearest = np.argpartition(cosines, -neighbours)[:, -neighbours:]
    return float((groups[nearest] == groups[:, None]).mean())
