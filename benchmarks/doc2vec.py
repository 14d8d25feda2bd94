"""Time Doc2Vec against gensim: training, inference, and a classifier's accuracy on the vectors.

Each line of the two files is a label and then a document's words.
"""

import argparse
import os
from importlib import import_module
from typing import Any

import _tables
from _processes import in_child, once, peak_mb, serve, timed

MODES: dict[str, tuple[str, dict[str, Any]]] = {
    "dbow": ("Doc2vec DBOW", {"dm": 0}),
    "dm": ("Doc2vec DM", {"dm": 1}),
    "dm-sum": ("DM, sum", {"dm": 1, "cbow_mean": 0}),  # gensim 4.4 ignores dm_mean=0
    "dm-concat": ("DM, concatenation", {"dm": 1, "dm_concat": 1}),
}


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

    from sklearn.linear_model import LogisticRegression  # late, to keep it out of the peak

    classifier = LogisticRegression(max_iter=1000).fit(model.dv.vectors, labels)
    found["quality"] = 100 * classifier.score(inferred, test_labels)
    return found


def run(
    library: str, files: list[str], arguments: dict[str, Any], workers: int
) -> dict[str, float]:
    job = [library, *map(os.path.realpath, files), arguments | {"workers": workers}]
    return once(job, lambda: in_child(*job, script=__file__))


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, metavar="FILE", help="to train on, and to test on")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["dbow", "dm"])
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    _tables.header("Model", "Seconds", "gensim's", "Ratio", "Inferring", "Accuracy", "gensim's")
    for title, arguments in map(MODES.get, options.modes):
        theirs, ours = (
            run(library, options.files, arguments, options.workers)
            for library in ("gensim", "fastembed")
        )
        _tables.row(
            title,
            *_tables.race(ours["seconds"], theirs["seconds"]),
            _tables.ratio(ours["inference"], theirs["inference"]),
            *(f"{each['quality']:.1f}" for each in (ours, theirs)),
        )


if __name__ == "__main__":
    main()
