"""Compress a classifier from NAME.bin to NAME.ftz."""

import argparse
import inspect
import os
import sys

from fastembed._files import is_local, local_path
from fastembed.cli import _classifier, _outputs, _texts
from fastembed.cli._classifier import add_flag
from fastembed.fasttext import load_model

_NUMBERS = {
    "cutoff": (int, "keep only this many words and n-grams (default: all)"),
    "dsub": (int, "values coded in each byte (default: 2)"),
    "epoch": (int, "passes when retraining (default: the model's)"),
    "lr": (float, "learning rate when retraining (default: 0.1)"),
    "thread": (int, "threads (default: all cores)"),
    "verbose": (int, "0 prints nothing"),
}
_SWITCHES = {
    "retrain": "after the cutoff, train again on -input",
    "qnorm": "code the rows' lengths apart",
    "qout": "quantise the output matrix too",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", help="a .bin file (default: from -output)")
    parser.add_argument("output_path", nargs="?", metavar="output", help="default: NAME.ftz")
    add_flag(parser, "output", "NAME, or a .ftz file")
    add_flag(parser, "input", "the training file, for -retrain; - for standard input")
    _classifier.add_reading(parser)
    for name, (kind, text) in _NUMBERS.items():
        add_flag(parser, name, text, type=kind, metavar="N")
    for name, text in _SWITCHES.items():
        add_flag(parser, name, text, action="store_true")


def run(options: argparse.Namespace) -> None:
    if options.model and not (options.output_path or "output" in options):
        options.output_path = _classifier.stem_of(options.model)
    output = _classifier.one_of(options, "output", "quantize -output model")
    stem = _classifier.stem_of(output)
    source, output = options.model or f"{stem}.bin", f"{stem}.ftz"
    _outputs.check([output], [source, *_texts.inputs(getattr(options, "input", "-"))])
    model = load_model(source)
    names = inspect.signature(model.quantize).parameters
    given = {name: value for name, value in vars(options).items() if name in names}
    if "input" in given:
        given["input"] = _classifier.lines(given["input"], options)
    model.quantize(**given)
    with _outputs.rescuing(model.save_model, output, ".ftz"):
        model.save_model(output)
    if given.get("verbose", 1) > 0:
        size = f": {os.path.getsize(local_path(output)):,} bytes" if is_local(output) else ""
        print(f"Saved {output}{size}", file=sys.stderr)
