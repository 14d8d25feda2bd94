"""Time the classifier against fastText's Python module, with the same arguments.

Each library runs in a process of its own. The original may be in another environment.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import _tables
from _processes import in_child, means, once, serve, timed

PREDICTIONS = 5  # the median of these is reported


def measure(
    library: str, train: str, test: str, arguments: dict[str, Any], quantize: dict[str, Any] | None
) -> dict[str, float]:
    model, seconds = timed(import_module(library).train_supervised, train, **arguments)
    found = {"training": seconds, "training P@1": model.test(test)[1]}
    lines = Path(test).read_text("utf-8", "replace").split("\n")[:-1]
    texts = [
        " ".join(w for w in line.split(" ") if not w.startswith("__label__")) for line in lines
    ]
    found["predicting"] = statistics.median(
        timed(model.predict, texts)[1] for _ in range(PREDICTIONS)
    )
    if quantize is not None:
        found["quantising"] = timed(model.quantize, train, **quantize)[1]
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(path := os.path.join(folder, "model.ftz"))
            found["quantising MB"] = os.path.getsize(path) / 1e6
        found["quantising P@1"] = model.test(test)[1]
    return found


def run(library: str, python: str, *details: Any) -> dict[str, float]:
    job = [library, *details]
    return once(job, lambda: in_child(*job, python=python, script=__file__))


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, metavar="FILE", help="to train on, and to test on")
    parser.add_argument("--arguments", type=json.loads, default={}, help="for training, as JSON")
    parser.add_argument("--quantize", type=json.loads, help="then quantise, with these arguments")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    parser.add_argument("--fasttext", required=True, help="a Python that can import the original")
    options = parser.parse_args()
    arguments = options.arguments | {"thread": options.threads, "verbose": 0}
    job = *map(os.path.abspath, options.files), arguments, options.quantize
    theirs = run("fasttext", options.fasttext, *job)
    ours = means(run("fastembed.fasttext", sys.executable, *job) for _ in range(options.repeats))
    _tables.header("Task", "Seconds", "fastText's", "Ratio", "P@1", "fastText's")
    for task in (name for name in ours if " " not in name):
        size = f", to {ours[f'{task} MB']:.1f} MB" if f"{task} MB" in ours else ""
        scores = (each.get(f"{task} P@1", float("nan")) for each in (ours, theirs))
        cells = [_tables.number(score, ".3f") for score in scores]
        _tables.row(task.capitalize() + size, *_tables.race(ours[task], theirs[task]), *cells)


if __name__ == "__main__":
    main()
