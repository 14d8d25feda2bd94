"""Time Doc2Vec against gensim: training, inference, and the quality of both.

Each line of the two files is a label and then a document's words.
"""

import argparse
import os
from importlib import import_module
from typing import Any

import numpy as np
from _processes import in_child, peak_mb, print_means, serve, timed

MODES: dict[str, dict[str, Any]] = {
    "dbow": {"dm": 0},
    "dm-mean": {"dm": 1},
    "dm-sum": {"dm": 1, "cbow_mean": 0},  # gensim 4.4 ignores dm_mean=0
    "dm-concat": {"dm": 1, "dm_concat": 1},
    "dbow-words": {"dm": 0, "dbow_words": 1},
}
REINFERRED = 4000  # training documents, evenly spaced
REPOST = 0.8  # two texts with this share of their words in common are one text, posted twice


def read(path: str) -> tuple[list[str], list[list[str]]]:
    with open(path, encoding="utf-8") as lines:
        rows = [line.split() for line in lines]
    return [row[0] for row in rows], [row[1:] for row in rows]


def measure(library: str, train: str, test: str, arguments: dict[str, Any]) -> dict[str, float]:
    module = import_module(f"{library}.models.doc2vec")
    (labels, texts), (test_labels, test_texts) = read(train), read(test)
    documents = [module.TaggedDocument(words, [line]) for line, words in enumerate(texts)]
    model, seconds = timed(module.Doc2Vec, documents, **arguments)
    found = {"Training, s": seconds, "Peak MB": peak_mb()}
    inferred, found["Inference one by one, s"] = timed(list, map(model.infer_vector, test_texts))
    if library == "fastembed":
        found["Inference in a batch, s"] = timed(model.infer_vectors, test_texts)[1]

    from sklearn.linear_model import LogisticRegression  # late, to keep it out of the peak

    classifier = LogisticRegression(max_iter=1000).fit(model.dv.vectors, labels)
    found["Accuracy, %"] = 100 * classifier.score(inferred, test_labels)
    lines = np.arange(0, len(texts), max(len(texts) // REINFERRED, 1))
    again = np.array([model.infer_vector(texts[line]) for line in lines])
    nearest = (again @ model.dv.get_normed_vectors().T).argmax(axis=1)
    found["Finds itself, %"] = 100 * float(np.mean(nearest == lines))
    pairs = [(set(texts[i]), set(texts[j])) for i, j in zip(lines, nearest, strict=True)]
    found["Or a repost, %"] = 100 * np.mean([len(a & b) >= REPOST * len(a | b) for a, b in pairs])
    return found


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["dbow", "dm-mean"])
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    parser.add_argument("--libraries", nargs="+", default=["gensim", "fastembed"])
    options = parser.parse_args()
    for mode in options.modes:
        arguments = MODES[mode] | {"workers": options.workers}
        for library in options.libraries:
            seeds = range(1, 1 + (options.repeats if library == "fastembed" else 1))
            job = library, options.train, options.test
            runs = (in_child(*job, arguments | {"seed": seed}) for seed in seeds)
            print_means(f"{mode} | {library}", runs)


if __name__ == "__main__":
    main()
