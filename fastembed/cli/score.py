"""Add a classifier's label and probability to each record of a corpus, or filter by them."""

import argparse
import os
import sys
from functools import partial

from fastembed._base import checks
from fastembed._base.threads import thread_count
from fastembed.classifier.scoring import Scoring, is_scored, score_files
from fastembed.cli import _classifier, _outputs, _texts
from fastembed.files.folders import files_of
from fastembed.files.lines import Decoding
from fastembed.files.reader import FORMATS
from fastembed.files.streams import File, is_device, is_local, local_path, suffix_of
from fastembed.training.checkpoints import saving_on_signals

_FIELDS = {"prediction_field": "prediction", "probability_field": "probability"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=_classifier.MODEL_HELP)
    text = "text, JSON Lines, CSV, TSV or Parquet: a file, a folder, a quoted pattern, or -"
    parser.add_argument("input", help=text)
    parser.add_argument("output", help="a file in the same format; for several inputs, a folder")
    text = "choose the likeliest of these labels only; repeat the flag for each"
    parser.add_argument("--label", action="append", default=[], help=text)
    text = "add nothing, and keep the records whose label has at least this probability"
    parser.add_argument("--threshold", type=float, metavar="P", help=text)
    text = "add lists of all the labels that have at least this probability, for several per text"
    parser.add_argument("--every-label", type=float, metavar="P", help=text)
    for name, default in _FIELDS.items():
        text = f"the name of that new field (default: {default})"
        parser.add_argument("--" + name.replace("_", "-"), metavar="NAME", help=text)
    parser.add_argument("--workers", type=int, default=-1, help="processes (default: all cores)")
    _classifier.add_reading(parser)
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    checks.codec(options.encoding, options.unicode_errors)
    label, chance = (getattr(options, name) or default for name, default in _FIELDS.items())
    if label == chance:
        raise ValueError("the prediction and the probability each need a field of their own")
    if options.threshold is not None:
        checks.number("--threshold", options.threshold, 0, 1)
        if options.prediction_field or options.probability_field or options.every_label is not None:
            raise ValueError("--threshold keeps records as they are; leave out the new fields")
    if options.every_label is not None:
        checks.number("--every-label", options.every_label, 0, 1)
    reading = (
        options.text_field and tuple(options.text_field),
        Decoding(options.encoding, options.unicode_errors),
    )
    scoring = Scoring(
        options.model,
        tuple(options.label),
        options.threshold,
        options.every_label,
        (label, chance),
        *reading,
    )
    scoring.check()
    workers = thread_count(checks.workers("--workers", options.workers))
    with saving_on_signals():  # so that SIGTERM, like Ctrl-C, ends the workers too
        read, written = score_files(scoring, _paired(options, scoring), workers)
    kept = "" if options.threshold is None else f", and kept {written:,}"
    print(f"Scored {read:,} records{kept}", file=sys.stderr)


def _paired(options: argparse.Namespace, scoring: Scoring) -> list[tuple[File, str]]:
    """Give each input its output. Those of a folder or a pattern keep their relative paths."""
    source, output = options.input, options.output
    _outputs.refuse_dash(output)
    files = _texts.inputs(source)
    if files in ([], [source]):
        if is_local(output) and os.path.isdir(local_path(output)) and files:
            output = os.path.join(output, os.path.basename(source))
        is_unnamed = is_device(output) or (options.text_field and suffix_of(source) not in FORMATS)
        if files and not is_unnamed and _format(source) != _format(output):
            raise ValueError(
                f"the output keeps the format of {source}; give it the suffix "
                f"{suffix_of(source) or '.txt'}, and after that any for compression"
            )
        _outputs.check(
            options,
            [(output, partial(is_scored, scoring, files[0] if files else source))],
            [options.model, *files],
        )
        return [(files_of(source)[0], output)]
    if not is_local(output):
        raise ValueError("the outputs of several files need a local folder; name one")
    is_folder, output = os.path.isdir(local_path(source)), local_path(output)
    root = local_path(source) if is_folder else os.path.commonpath(map(os.path.dirname, files))
    real_root, real_output = os.path.realpath(root), os.path.realpath(output)
    if real_output == real_root or (is_folder and real_output.startswith(real_root + os.sep)):
        raise ValueError(f"the output {output} is within the input; choose a folder outside it")
    pairs = [(x, os.path.join(output, os.path.relpath(x, root or os.curdir))) for x in files]
    inputs = set(map(os.path.realpath, [options.model, *files]))
    for file, path in pairs:
        if os.path.realpath(path) in inputs:
            raise ValueError(f"the output {path} is also an input; choose another folder")
        _outputs.check_replaceable(options, path, partial(is_scored, scoring, file))
        os.makedirs(os.path.dirname(path), exist_ok=True)
    return list(pairs)


def _format(name: str) -> str:
    kind = FORMATS.get(suffix_of(name), "text")
    return suffix_of(name) if kind == "table" else kind
