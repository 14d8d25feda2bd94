"""Score a classifier on labelled lines."""

import argparse
import math

from fastembed.classifier.report import report_of
from fastembed.cli import _classifier
from fastembed.fasttext import load_model, train_supervised
from fastembed.formats.keys import readable

ALIASES = ("test-label",)  # fastText's name for --per-label
_MEASURES = {"F1-Score": "f1score", "Precision": "precision", "Recall": "recall"}


def configure(parser: argparse.ArgumentParser) -> None:
    _classifier.add_query(parser)
    parser.add_argument("--per-label", action="store_true", help="score each label too")
    text = "print a table of the labels' scores, and the commonest confusions"
    parser.add_argument("--report", action="store_true", help=text)
    _classifier.add_flags(parser, train_supervised, "labelField")


def run(options: argparse.Namespace) -> None:
    model, k = load_model(options.model), options.k
    file, label_field = _classifier.lines(options.file, options), options.labelField
    meter = model._meter(file, k, options.threshold, label_field=label_field)
    if options.report:
        print(
            report_of(meter, [x.decode(errors="backslashreplace") for x in meter.labels]),
            "\n",
            sep="",
        )
    if options.per_label or options.command in ALIASES:
        for label in meter.labels:
            scores = meter.scores(label)
            for title, name in _MEASURES.items():
                score = "-" * 8 if math.isnan(scores[name]) else f"{scores[name]:.6f}"
                print(f"{title} : {score}", end="  ")
            print("", readable(label.decode(errors="backslashreplace")))
    scores = meter.scores()
    print(f"N\t{meter.lines}\nP@{k}\t{scores['precision']:.3g}\nR@{k}\t{scores['recall']:.3g}")
