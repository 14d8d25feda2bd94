"""Time Doc2Vec against gensim: training, inference, and the quality of both.

Each line of the two files is a label and then a document's words.
"""

import argparse
import os
from importlib import import_module
from typing import Any

import _tables
import numpy as np
from _processes import in_child, means, once, peak_mb, serve, timed

MODES: dict[str, dict[str, Any]] = {
    "dbow": {"dm": 0},
    "dm-mean": {"dm": 1},
    "dm-sum": {"dm": 1, "cbow_mean": 0},  # gensim 4.4 ignores dm_mean=0
    "dm-concat": {"dm": 1, "dm_concat": 1},
    "dbow-words": {"dm": 0, "dbow_words": 1},
}
TITLES = {"dbow": "Doc2vec DBOW", "dm-mean": "Doc2vec DM", "dm-sum": "DM, sum"}
TITLES |= {"dm-concat": "DM, concatenation", "dbow-words": "DBOW with words"}
REINFERRED = 4000  # training documents, evenly spaced


def read(path: str) -> tuple[list[str], list[list[str]]]:
    with open(path, encoding="utf-8") as lines:
        rows = [line.split() for line in lines]
    return [row[0] for row in rows], [row[1:] for row in rows]


def measure(library: str, train: str, test: str, arguments: dict[str, Any]) -> dict[str, float]:
    module = import_module(f"{library}.models.doc2vec")
    (labels, texts), (test_labels, test_texts) = read(train), read(test)
    documents = [module.TaggedDocument(words, [line]) for line, words in enumerate(texts)]
    model, seconds = timed(module.Doc2Vec, documents, **arguments)
    found = {"seconds": seconds, "mb": peak_mb()}
    inferred, found["inference"] = timed(list, map(model.infer_vector, test_texts))
    if library == "fastembed":
        found["batch"] = timed(model.infer_vectors, test_texts)[1]

    from sklearn.linear_model import LogisticRegression  # late, to keep it out of the peak

    classifier = LogisticRegression(max_iter=1000).fit(model.dv.vectors, labels)
    found["quality"] = 100 * classifier.score(inferred, test_labels)
    lines = np.arange(0, len(texts), max(len(texts) // REINFERRED, 1))
    again = np.array([model.infer_vector(texts[line]) for line in lines])
    nearest = (again @ model.dv.get_normed_vectors().T).argmax(axis=1)
    found["itself"] = 100 * float(np.mean(nearest == lines))
    return found


def run(library: str, files: list[str], arguments: dict[str, Any]) -> dict[str, float]:
    job = [library, *map(os.path.realpath, files), arguments]
    return once(job, lambda: in_child(*job, script=__file__))


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, metavar="FILE", help="to train on, and to test on")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["dbow", "dm-mean"])
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    options = parser.parse_args()
    titles = "Inference, s", "In a batch", "Peer's", "Finds itself", "Peer's"
    _tables.header("Model", "Seconds", "Peer's", "Ratio", "Accuracy", "Peer's", *titles)
    for mode in options.modes:
        arguments = MODES[mode] | {"workers": options.workers}
        theirs = run("gensim", options.files, arguments)
        seeds = range(1, 1 + options.repeats)
        ours = means(run("fastembed", options.files, arguments | {"seed": x}) for x in seeds)
        _tables.row(
            TITLES[mode],
            *_tables.race(ours["seconds"], theirs["seconds"]),
            *(f"{each['quality']:.1f}" for each in (ours, theirs)),
            *map(_tables.seconds, (ours["inference"], ours["batch"], theirs["inference"])),
            *(f"{each['itself']:.2f}" for each in (ours, theirs)),
        )


if __name__ == "__main__":
    main()
