"""Time `predict` on one text at a time against another build of fastText, and compare answers.

One model is a quantised language identifier, such as lid.176.ftz. The other is a dense one with
word bigrams, trained here. The libraries take turns, and no text is predicted twice.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import _tables
from _processes import timed

from fastembed import fasttext

TURNS = 15  # the median of these is reported
SHAPES = {"Document of 2,000 words": (2000, 30), "Line of 12 words": (12, 1000)}


def race(models: list[Any], words: Iterator[str], length: int, count: int) -> list[str]:
    times, answers = ([], []), ([], [])
    for _ in range(TURNS):
        texts = [" ".join(islice(words, length)) for _ in range(count)]
        if not texts[-1]:
            raise SystemExit("the file of texts is too short; give one of 1.1 million words")
        for model, spent, given in zip(models, times, answers, strict=True):
            found, seconds = timed(list, map(model.predict, texts))
            spent.append(1e6 * seconds / count)
            given += [(labels[0], chances[0]) for labels, chances in found]
    pairs = list(zip(*answers, strict=True))
    same = f"{sum(a[0] == b[0] for a, b in pairs):,} of {len(pairs):,}"
    gap = f"{max(abs(a[1] - b[1]) for a, b in pairs):.0e}"
    return [*_tables.race(*map(statistics.median, times)), same, gap]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("identifier", help="the quantised model")
    parser.add_argument("files", nargs=2, metavar="FILE", help="to train on, and for the texts")
    parser.add_argument("--peer", default="fasttext_new", help="the other build's module")
    options = parser.parse_args()
    libraries = fasttext, import_module(options.peer)
    tokens = Path(options.files[1]).read_text("utf-8").split()
    titles = "µs", f"{options.peer}'s", "Ratio", "Same label", "Largest gap in probability"
    _tables.header("Model", "Text", *titles)
    with tempfile.TemporaryDirectory() as folder:
        dense = os.path.join(folder, "dense.bin")
        fasttext.train_supervised(options.files[0], lr=0.5, wordNgrams=2).save_model(dense)
        for name, path in ("Quantised", options.identifier), ("Dense", dense):
            models = [library.load_model(path) for library in libraries]
            words = (token for token in tokens if not token.startswith("__label__"))
            for shape, sizes in SHAPES.items():
                _tables.row(name, shape, *race(models, words, *sizes))


if __name__ == "__main__":
    main()
