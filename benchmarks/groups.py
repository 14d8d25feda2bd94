"""Compare how well we and gensim recover known groups from small, flat vocabularies.

Shared negatives and delayed updates weigh most where few words take every update.
"""

import argparse
import statistics
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

Task = tuple[list[list[str]], dict[str, int], dict[str, Any]]  # sentences, groups, arguments
NEIGHBOURS = 10


def graph_walks(inside: float, outside: float) -> Task:
    """10 walks of 80 steps from each of 1,000 nodes in 10 groups, with these chances of an edge."""
    random, groups = np.random.default_rng(0), np.arange(1000) % 10
    edges = np.triu(
        random.random((1000, 1000)) < np.where(groups[:, None] == groups, inside, outside), 1
    )
    edges |= edges.T
    degrees, neighbours = edges.sum(axis=1), np.nonzero(edges)[1]
    starts = degrees.cumsum() - degrees
    steps = [random.permutation(np.repeat(np.flatnonzero(degrees), 10))]
    while len(steps) < 80:
        steps.append(neighbours[starts[steps[-1]] + random.integers(degrees[steps[-1]])])
    walks = np.transpose(steps).astype(str).tolist()
    return walks, {str(node): group for node, group in enumerate(groups)}, {"window": 10}


def two_topics(sentences: int) -> Task:
    """Sentences of 10 words, each from the sentence's own topic of 50 with chance 0.8."""
    random = np.random.default_rng(0)
    topics = (np.arange(sentences)[:, None] + (random.random((sentences, 10)) > 0.8)) % 2
    words = 2 * random.integers(50, size=topics.shape) + topics
    return words.astype(str).tolist(), {str(word): word % 2 for word in range(100)}, {}


TASKS: dict[str, Callable[[], Task]] = {
    "clear graph": lambda: graph_walks(0.1, 0.005),
    "faint graph": lambda: graph_walks(0.08, 0.01),
    "2,000 sentences": lambda: two_topics(2000),
    "20,000 sentences": lambda: two_topics(20_000),
}


def recovery(wv: Any, groups: dict[str, int]) -> tuple[float, float]:
    """Return the share of nearest neighbours in a word's group, and the same as a pairwise AUC."""
    labels = np.array([groups[key] for key in wv.index_to_key])
    rows = wv.get_normed_vectors()
    cosines, same = rows @ rows.T, labels[:, None] == labels
    np.fill_diagonal(cosines, -2)
    nearest = np.argsort(-cosines, axis=1)[:, :NEIGHBOURS]
    inside, outside = cosines[same & (cosines > -2)], np.sort(cosines[~same])
    auc = np.searchsorted(outside, inside).mean() / len(outside)
    return np.take_along_axis(same, nearest, axis=1).mean(), auc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="runs of fastembed to average")
    parser.add_argument("--libraries", nargs="+", default=["gensim", "fastembed"])
    options = parser.parse_args()
    print("| Corpus | Model | Library | Neighbours in group, % | AUC, % |\n|---|---|---|---|---|")
    for name, make_task in TASKS.items():
        sentences, groups, arguments = make_task()
        for sg, model in ((1, "skip-gram"), (0, "CBOW")):
            for library in options.libraries:
                word2vec = import_module(f"{library}.models").Word2Vec
                settings = arguments | {"sg": sg, "workers": options.workers}
                seeds = range(1, 1 + (options.repeats if library == "fastembed" else 1))
                runs = [recovery(word2vec(sentences, seed=s, **settings).wv, groups) for s in seeds]
                scores = (f"{100 * statistics.mean(each):.1f}" for each in zip(*runs, strict=True))
                print("|", " | ".join([name, model, library, *scores]), "|", flush=True)


if __name__ == "__main__":
    main()
