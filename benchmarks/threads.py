"""Each model's quality on many threads, however few the cores, and each added thread's memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import _tables
import doc2vec
from _processes import in_child, peak_mb, serve
from _runs import measure, new_parser
from poincare import NOUNS, PAPER
from word2vec import SETTINGS

THREADS = (2, 16, 64)
WORD_MODELS = {
    **{x: SETTINGS[x].arguments for x in ("skipgram", "cbow", "fasttext-skipgram", "glove")},
    "mssg": {"class": "MSSG"},
}


def train_here(model: str, files: list[str], workers: int) -> dict[str, float]:
    if model == "classifier":
        from fastembed import fasttext

        how = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "thread": workers, "verbose": 0}
        classifier = fasttext.train_supervised(files[0], **how)
        return {"mb": peak_mb(), "quality": 100 * classifier.test(files[1])[1]}
    from fastembed.models import poincare
    from fastembed.senses import WordNet

    edges = poincare.transitive_closure(WordNet().hypernyms())
    ball = poincare.PoincareModel(edges, workers=workers, **PAPER | NOUNS | {"burn_in": 5})
    ball.train(20)
    peak, evaluation = peak_mb(), poincare.ReconstructionEvaluation(edges, ball.kv)
    return {"mb": peak, "quality": 100 * evaluation.evaluate()["MAP"]}


def main() -> None:
    serve(train_here)
    parser = new_parser(__doc__)
    parser.add_argument("--labelled", nargs=2, required=True, help="to train on, and to test on")
    names = [*WORD_MODELS, "dbow", "dm-mean", "classifier", "poincare"]
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    options = parser.parse_args()

    def runner(model: str) -> Callable[[int], Any]:
        if model in WORD_MODELS:
            return lambda n: measure("fastembed", WORD_MODELS[model] | {"workers": n}, options)
        if mode := doc2vec.MODES.get(model):
            return lambda n: doc2vec.run("fastembed", options.labelled, mode | {"workers": n})
        return partial(in_child, model, options.labelled)

    _tables.header("Model", *(f"{n} threads" for n in THREADS), "MB for each added thread")
    for model in options.models:
        runs = list(map(runner(model), THREADS))
        pairs = zip(runs[1:], THREADS[1:], strict=True)
        added = max((run["mb"] - runs[0]["mb"]) / (n - THREADS[0]) for run, n in pairs)
        _tables.row(model, *(f"{run['quality']:.1f}" for run in runs), f"{max(added, 0):.1f}")


if __name__ == "__main__":
    main()
