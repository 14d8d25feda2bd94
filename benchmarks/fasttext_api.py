"""Time fastembed.fasttext against the original's Python module, with the same arguments.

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

from _processes import in_child, peak_mb, print_means, serve, timed

PREDICTIONS = 5  # the median of these is reported


def measure_classifier(library: Any, job: dict[str, Any]) -> dict[str, float]:
    model, seconds = timed(library.train_supervised, job["train"], **job["arguments"])
    found = {"Training, s": seconds, "Peak MB": peak_mb(), "P@1": model.test(job["test"])[1]}
    lines = Path(job["test"]).read_text("utf-8", "replace").split("\n")[:-1]
    texts = [
        " ".join(w for w in line.split(" ") if not w.startswith("__label__")) for line in lines
    ]
    times = [timed(model.predict, texts)[1] for _ in range(PREDICTIONS)]
    found["Prediction, ms"] = 1000 * statistics.median(times)
    if job["quantize"] is not None:
        found["Quantising, s"] = timed(model.quantize, job["train"], **job["quantize"])[1]
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(path := os.path.join(folder, "model.ftz"))
            found[".ftz, MB"] = os.path.getsize(path) / 1e6
        found[".ftz P@1"] = model.test(job["test"])[1]
    return found


def measure_vectors(library: Any, job: dict[str, Any]) -> dict[str, float]:
    model, seconds = timed(library.train_unsupervised, job["train"], **job["arguments"])
    found = {"Training, s": seconds, "Peak MB": peak_mb()}
    with open(Path(job["vectors"], f"{library.__name__}.bin"), "wb") as file:
        file.write(b"%d %d\n" % (len(model.words), model.get_dimension()))
        file.writelines(word.encode() + b" " + model[word].tobytes() for word in model.words)
    return found


def measure(name: str, job: dict[str, Any]) -> dict[str, float]:
    return (measure_classifier if job["test"] else measure_vectors)(import_module(name), job)


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="labelled lines, or plain text with --vectors")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--test", help="labelled lines to score a classifier on")
    task.add_argument("--vectors", help="train word vectors instead, and write them to this folder")
    parser.add_argument("--arguments", type=json.loads, default={}, help="for training, as JSON")
    parser.add_argument("--quantize", type=json.loads, help="then quantise, with these arguments")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    parser.add_argument("--peer", help="a Python that can import the original fasttext")
    job = vars(parser.parse_args())
    job["arguments"] |= {"thread": job["threads"], "verbose": 0}
    runs = {"fasttext": [job["peer"]] if job["peer"] else []}
    runs["fastembed.fasttext"] = [sys.executable] * job["repeats"]
    for name, pythons in runs.items():
        print_means(name, (in_child(name, job, python=python) for python in pythons))


if __name__ == "__main__":
    main()
