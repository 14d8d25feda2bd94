"""Compare how well we and gensim recover known groups from small, flat vocabularies.

Shared negatives and delayed updates weigh most where few words take every update.
"""

import argparse
import statistics
from collections.abc import Callable
from importlib import import_module
from typing import Any

import _tables
import numpy as np
from _processes import once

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
    "Clear groups": lambda: graph_walks(0.1, 0.005),
    "Faint groups": lambda: graph_walks(0.08, 0.01),
    "Two topics": lambda: two_topics(2000),
}


def recovery(wv: Any, groups: dict[str, int]) -> float:
    """Return the percentage of nearest neighbours that are in a word's group."""
    labels = np.array([groups[key] for key in wv.index_to_key])
    rows = wv.get_normed_vectors()
    cosines, same = rows @ rows.T, labels[:, None] == labels
    np.fill_diagonal(cosines, -2)
    nearest = np.argsort(-cosines, axis=1)[:, :NEIGHBOURS]
    return 100 * float(np.take_along_axis(same, nearest, axis=1).mean())


def measure(library: str, task: str, settings: dict[str, Any]) -> float:
    def train() -> float:
        sentences, groups, arguments = TASKS[task]()
        model = import_module(f"{library}.models").Word2Vec(sentences, **arguments | settings)
        return recovery(model.wv, groups)

    return once([library, task, settings], train)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="seeds to average")
    options = parser.parse_args()
    _tables.header("Corpus", "Skip-gram", "gensim's", "CBOW", "gensim's")
    for task in TASKS:
        found = []
        for settings in ({"sg": sg, "workers": options.workers} for sg in (1, 0)):
            seeds = range(1, 1 + options.repeats)
            for library in ("fastembed", "gensim"):
                runs = (measure(library, task, settings | {"seed": seed}) for seed in seeds)
                found.append(statistics.mean(runs))
        _tables.row(task, *(f"{score:.1f}" for score in found))


if __name__ == "__main__":
    main()
