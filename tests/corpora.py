"""Made-up corpora, and a measure of how well vectors recover their groups."""

import numpy as np

ABC = [["a", "b", "c"]] * 10_000
TOY = {"sample": 0, "min_count": 1, "vector_size": 8}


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
