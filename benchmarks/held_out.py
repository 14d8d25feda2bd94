"""Check that the report's held-out score ranks varied settings as labelled test sets do."""

import argparse
import time
from typing import Any

import _tables
import numpy as np
from scipy.stats import spearmanr

import fastembed
from fastembed.analysis.reports import CorpusNotes
from fastembed.models import EncodedCorpus
from fastembed.models.word2vec import LineSentence

TUNED = {"alpha": 0.05, "sample": 1e-4, "ns_exponent": 0.5}
SETTINGS: list[dict[str, Any]] = [
    {"model": "cbow"},
    {"model": "cbow", "epochs": 10, "window": 8},
    {"model": "cbow", "vector_size": 50, **TUNED},
    {"model": "skipgram", "epochs": 2},
    {"model": "skipgram", "epochs": 3, "negative": 1},
    {"model": "skipgram", "window": 1, "epochs": 4},
    {"model": "skipgram", "vector_size": 12, **TUNED},
    {"model": "skipgram", "epochs": 8, **TUNED},
    {"model": "fasttext", "epochs": 2, "sg": 1, "bucket": 500_000, **TUNED},
    {"model": "glove", "epochs": 5, "window": 3},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--pairs", nargs="+", required=True, help="files of rated pairs")
    parser.add_argument("--analogies", nargs="*", default=[])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    corpus, scores = EncodedCorpus(LineSentence(options.corpus, None), options.workers), []
    began = time.perf_counter()
    CorpusNotes.of(corpus._corpus)
    noting = time.perf_counter() - began
    _tables.header("Settings", "Held-out score", "Test sets", "Seconds of the report")
    for settings in SETTINGS:
        model = fastembed.train(corpus, workers=options.workers, **settings)
        began = time.perf_counter()
        score = fastembed.report(model).score
        took = noting + time.perf_counter() - began
        if score is None:
            raise SystemExit("the corpus is too small for a held-out score")
        tests = [model.wv.evaluate_word_pairs(path)[1][0] for path in options.pairs]
        tests += [model.wv.evaluate_word_analogies(path, 30_000)[0] for path in options.analogies]
        scores.append((score, 100 * np.mean(tests)))
        name = ", ".join(f"{key}={value}" for key, value in settings.items())
        _tables.row(name, *(f"{each:.1f}" for each in scores[-1]), _tables.seconds(took))
    print(f"\nSpearman's correlation: {spearmanr(scores)[0]:.2f}")


if __name__ == "__main__":
    main()
