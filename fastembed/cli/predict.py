"""Print a classifier's labels for each line of text."""

import argparse

from fastembed.classifier.reading import read_lines
from fastembed.cli import _classifier
from fastembed.fasttext import load_model
from fastembed.formats.keys import readable

ALIASES = ("predict-prob",)  # fastText's name for --prob


def configure(parser: argparse.ArgumentParser) -> None:
    _classifier.add_query(parser)
    parser.add_argument("--prob", action="store_true", help="follow each label by its probability")


def run(options: argparse.Namespace) -> None:
    model, limits = load_model(options.model), (options.k, options.threshold)
    gap = "\t" if any(b" " in label for label in model._network.lexicon.labels) else " "
    layout = f"{{}}{gap}{{:.6g}}" if options.prob or options.command in ALIASES else "{}"
    model.predict([], *limits)  # a wrong model or limit should not wait for input
    for lines in read_lines(_classifier.lines(options.file, options), model._network.settings):
        found = zip(*model.predict(lines, *limits, "backslashreplace"), strict=True)
        rows = (map(layout.format, map(readable, labels), p.tolist()) for labels, p in found)
        print("\n".join(map(gap.join, rows)), flush=True)
