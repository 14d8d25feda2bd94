"""Time the classifier against fastText's Python module, with the same arguments.

Each library runs in a process of its own. The original may be in another environment.
"""

import argparse
import json
import os
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import _tables
from _processes import in_child, median_seconds, once, serve, timed

TUTORIAL = {"epoch": 25, "lr": 1.0, "wordNgrams": 2}
PREDICTIONS = 5  # the median of these is reported


def measure(library: str, train: str, test: str, arguments: dict[str, Any]) -> dict[str, float]:
    model, seconds = timed(import_module(library).train_supervised, train, **arguments)
    lines = Path(test).read_text("utf-8", "replace").split("\n")[:-1]
    texts = [
        " ".join(w for w in line.split(" ") if not w.startswith("__label__")) for line in lines
    ]
    predicting = median_seconds(partial(model.predict, texts), PREDICTIONS)
    return {"training": seconds, "predicting": predicting, "P@1": model.test(test)[1]}


def run(library: str, python: str, *details: Any) -> dict[str, float]:
    job = [library, *details]
    return once(job, lambda: in_child(*job, python=python, script=__file__))


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    text = "pairs of one to train on and one to test on"
    parser.add_argument("files", nargs="+", metavar="FILE", type=os.path.abspath, help=text)
    parser.add_argument("--arguments", type=json.loads, default=TUTORIAL, help="as JSON")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--fasttext", required=True, help="a Python that can import the original")
    options = parser.parse_args()
    arguments = options.arguments | {"thread": options.threads, "verbose": 0}
    _tables.header("Data", "Seconds", "fastText's", "Ratio", "Predicting", "P@1", "fastText's")
    for files in zip(options.files[::2], options.files[1::2], strict=True):
        theirs = run("fasttext", options.fasttext, *files, arguments)
        ours = run("fastembed.fasttext", sys.executable, *files, arguments)
        _tables.row(
            Path(files[0]).name.partition(".")[0],
            *_tables.race(ours["training"], theirs["training"]),
            _tables.ratio(ours["predicting"], theirs["predicting"]),
            *(f"{each['P@1']:.3f}" for each in (ours, theirs)),
        )


if __name__ == "__main__":
    main()
