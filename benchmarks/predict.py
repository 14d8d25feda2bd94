"""Time `predict` on one text at a time against another build of fastText, and compare answers.

One model is a quantised language identifier, such as lid.176.ftz. The other is a dense one with
word bigrams, trained here. Each library runs in a process of its own.
"""

import argparse
import os
import statistics
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import _tables
from _processes import in_child, serve, timed

PASSES = 7  # the median of these is reported
SHAPES = {"Line of 12 words": (12, 5000), "Document of 2,000 words": (2000, 200)}


def measure(library: str, path: str, test: str) -> dict[str, Any]:
    model, found = import_module(library).load_model(path), {}
    words = [x for x in Path(test).read_text("utf-8").split() if not x.startswith("__label__")]
    for name, (length, count) in SHAPES.items():
        texts = [" ".join(words[at * length : (at + 1) * length]) for at in range(count)]
        seconds = [timed(list, map(model.predict, texts))[1] for _ in range(PASSES)]
        answers = [(labels[0], float(p[0])) for labels, p in map(model.predict, texts)]
        found[name] = 1e6 * statistics.median(seconds) / count, answers
    return found


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("identifier", help="the quantised model")
    parser.add_argument("files", nargs=2, metavar="FILE", help="to train on, and for the texts")
    parser.add_argument("--peer", required=True, help="a Python that can import the other build")
    parser.add_argument("--module", default="fasttext_new", help="that build's module")
    options = parser.parse_args()
    from fastembed.fasttext import train_supervised

    titles = "µs", f"{options.module}'s", "Ratio", "Same labels", "Largest gap in probability"
    _tables.header("Model", "Text", *titles)
    with tempfile.TemporaryDirectory() as folder:
        dense = os.path.join(folder, "dense.bin")
        train_supervised(options.files[0], lr=0.5, wordNgrams=2, verbose=0).save_model(dense)
        for model, path in ("Quantised", options.identifier), ("Dense", dense):
            ours = in_child("fastembed.fasttext", path, options.files[1], python=sys.executable)
            theirs = in_child(options.module, path, options.files[1], python=options.peer)
            for name in SHAPES:
                pairs = list(zip(ours[name][1], theirs[name][1], strict=True))
                same = f"{sum(a[0] == b[0] for a, b in pairs):,} of {len(pairs):,}"
                gap = f"{max(abs(a[1] - b[1]) for a, b in pairs):.0e}"
                _tables.row(model, name, *_tables.race(ours[name][0], theirs[name][0]), same, gap)


if __name__ == "__main__":
    main()
