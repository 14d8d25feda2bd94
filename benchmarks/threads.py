"""Each model's quality on many threads, however few the cores, and each added thread's memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import _tables
import doc2vec
from _processes import in_child, peak_mb, serve
from _runs import measure, new_parser
from word2vec import SETTINGS, Setting

THREADS = (2, 16, 64)
WORD_MODELS = {x: SETTINGS[x] for x in ("skipgram", "deterministic", "cbow", "fasttext")}
WORD_MODELS["glove"] = Setting("GloVe", {"class": "GloVe"})


def classify(files: list[str], workers: int) -> dict[str, float]:
    from fastembed import fasttext

    how = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "thread": workers, "verbose": 0}
    classifier = fasttext.train_supervised(files[0], **how)
    return {"mb": peak_mb(), "quality": 100 * classifier.test(files[1])[1]}


def main() -> None:
    serve(classify)
    parser = new_parser(__doc__)
    parser.add_argument("--labelled", nargs=2, required=True, help="to train on, and to test on")
    names = [*WORD_MODELS, "dbow", "classifier"]
    parser.add_argument("--models", nargs="+", choices=[*names, "dm"], default=names)
    options = parser.parse_args()

    def runner(model: str) -> tuple[str, Callable[[int], Any]]:
        if setting := WORD_MODELS.get(model):
            title, arguments = setting[:2]
            return title, lambda n: measure("fastembed", arguments | {"workers": n}, options)
        if mode := doc2vec.MODES.get(model):
            title, arguments = mode
            return title, lambda n: doc2vec.run("fastembed", options.labelled, arguments, n)
        return "Classifier", partial(in_child, options.labelled)

    _tables.header("Model", *(f"{n} threads" for n in THREADS), "MB for each added thread")
    for title, train in map(runner, options.models):
        runs = list(map(train, THREADS))
        pairs = zip(runs[1:], THREADS[1:], strict=True)
        added = max((run["mb"] - runs[0]["mb"]) / (n - THREADS[0]) for run, n in pairs)
        _tables.row(title, *(f"{run['quality']:.1f}" for run in runs), f"{max(added, 0):.1f}")


if __name__ == "__main__":
    main()
