"""Time `predict` on one text at a time against the faster builds of fastText, and compare answers.

One model is a quantised language identifier, such as lid.176.ftz. Two dense ones are trained here,
with few labels and with many. The libraries take turns, and no text is predicted twice.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import _tables
from _processes import timed

from fastembed import fasttext

PEERS = {"fasttext-new": "fasttext_new", "fasttext-turbo": "fasttext"}  # and their modules
TURNS = 15  # the median of these is reported
TEXTS = {2000: 30, 12: 1000}  # in a turn, for each length


def race(models: list[Any], words: Iterator[str], length: int) -> list[str]:
    """Return our microseconds, each peer's ratio, and the share of texts with one label for all."""
    times, answers = [[] for _ in models], [[] for _ in models]
    for _ in range(TURNS):
        texts = [" ".join(islice(words, length)) for _ in range(TEXTS[length])]
        if not texts[-1]:
            raise SystemExit("the file of texts is too short; give one of 1.1 million words")
        for model, spent, given in zip(models, times, answers, strict=True):
            found, seconds = timed(list, map(model.predict, texts))
            spent.append(1e6 * seconds / len(texts))
            given += [labels[0] for labels, _ in found]
    ours, *theirs = map(statistics.median, times)
    same = statistics.mean(len(set(labels)) == 1 for labels in zip(*answers, strict=True))
    return [_tables.seconds(ours), *(_tables.ratio(ours, x) for x in theirs), f"{same:.2%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("identifier", help="the quantised model")
    parser.add_argument("few", help="examples with few labels, whose words also make the texts")
    parser.add_argument("many", help="examples with many labels")
    options = parser.parse_args()
    # Asking for the version fails if the module `fasttext` is the original's.
    titles = [f"{peer} {version(peer)}" for peer in PEERS]
    libraries = [fasttext, *map(import_module, PEERS.values())]
    tokens = Path(options.few).read_text("utf-8").split()
    _tables.header("Model", "Words", "µs", *titles, "Same label")
    with tempfile.TemporaryDirectory() as folder:
        paths = {"Quantised": options.identifier}
        for examples, settings in (
            (options.few, {"lr": 0.5, "wordNgrams": 2}),
            (options.many, {"lr": 1, "epoch": 25}),
        ):
            model = fasttext.train_supervised(examples, verbose=0, **settings)
            model.save_model(path := os.path.join(folder, f"{len(paths)}.bin"))
            paths[f"{len(model.labels)} labels"] = path
        for name, path in paths.items():
            models = [library.load_model(path) for library in libraries]
            words = (token for token in tokens if not token.startswith("__label__"))
            for length in TEXTS:
                _tables.row(name, f"{length:,}", *race(models, words, length))


if __name__ == "__main__":
    main()
