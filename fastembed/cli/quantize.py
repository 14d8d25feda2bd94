"""Compress a classifier from NAME.bin to NAME.ftz."""

import argparse
import os
import sys

from fastembed.cli import _classifier, _flags, _outputs, _texts
from fastembed.fasttext import load_model
from fastembed.fasttext.FastText import _FastText
from fastembed.files.streams import is_local, local_path

_NAMES = "input cutoff retrain epoch lr thread verbose dsub qnorm qout"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", help="a .bin file (default: from -output)")
    parser.add_argument("output_path", nargs="?", metavar="output", help="default: NAME.ftz")
    parser.add_argument("-output", "--output", help="NAME, or a .ftz file")
    _classifier.add_reading(parser)
    switch = {"action": "store_const", "const": True}
    changes = dict.fromkeys(("retrain", "qnorm", "qout"), switch)
    _classifier.add_flags(parser, _FastText.quantize, _NAMES, **changes)
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    if options.model and not (options.output_path or options.output):
        options.output_path = _classifier.stem_of(options.model)
    output = _classifier.one_of(options, "output", "quantize -output model")
    stem = _classifier.stem_of(output)
    source, output = options.model or f"{stem}.bin", f"{stem}.ftz"
    _outputs.check(options, [(output, ("a classifier",))], [source, *_texts.inputs(options.input)])
    model = load_model(source)
    given = _flags.given(options, _NAMES)
    if "input" in given:
        given["input"] = _classifier.lines(given["input"], options)
    model.quantize(**given)
    with _outputs.rescuing(model.save_model, output, ".ftz"):
        model.save_model(output)
    if given.get("verbose", 1) > 0:
        size = f": {os.path.getsize(local_path(output)):,} bytes" if is_local(output) else ""
        print(f"Saved {output}{size}", file=sys.stderr)
