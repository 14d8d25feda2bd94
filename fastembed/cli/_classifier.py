"""What the classifier's commands share. Each flag also has fastText's spelling."""

import argparse
import os
from typing import Any

from fastembed.cli import _flags, _outputs, _texts
from fastembed.corpus.readers import LineSentence

MODEL_HELP = "a .bin or .ftz file, or one that TextClassifier saved"


def add_flags(parser: Any, described: Any, names: str, **changes: dict[str, Any]) -> None:
    """Add "-wordNgrams" together with "--word-ngrams"."""
    spelt = {name: {"flags": [f"-{name}", _flags.flag_of(name)]} for name in names.split()}
    _flags.add(parser, described, names, **{k: v | changes.get(k, {}) for k, v in spelt.items()})


def add_query(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=MODEL_HELP)
    parser.add_argument("file", help="a text on each line or in each record: a file, a folder or -")
    text = "labels for each line; -1 for all (default: 1)"
    parser.add_argument("k", nargs="?", type=int, default=1, help=text)
    text = "least probability (default: 0)"
    parser.add_argument("threshold", nargs="?", type=float, default=0, help=text)
    add_reading(parser)


def add_reading(parser: argparse.ArgumentParser) -> None:
    _texts.add_reading(parser, "surrogateescape")  # as in fastText, a word is any bytes


def lines(path: str, options: argparse.Namespace) -> Any:
    how = {name: getattr(options, name) for name in ("text_field", "encoding", "unicode_errors")}
    return LineSentence(path, **how)


def one_of(options: argparse.Namespace, name: str, example: str) -> str:
    """Return what was given by position or by fastText's flag."""
    given = [
        each for each in (getattr(options, f"{name}_path"), getattr(options, name, None)) if each
    ]
    if len(given) != 1:
        raise ValueError(f"name one {name}, as in: fastembed {example}")
    return str(given[0])


def stem_of(path: str) -> str:
    """fastText takes a model's name without its suffix."""
    _outputs.refuse_dash(path)
    stem, suffix = os.path.splitext(path)
    return stem if suffix in (".bin", ".ftz") else path
