"""What the classifier's commands share. Each flag also has fastText's spelling."""

import argparse
import os
import re
from typing import Any


def add_flag(parser: Any, original: str, text: str, **how: Any) -> None:
    """Add "-wordNgrams" together with "--word-ngrams"; an absent flag sets nothing."""
    ours = "--" + re.sub("[A-Z]", lambda capital: "-" + capital[0].lower(), original)
    how = {"dest": original, "default": argparse.SUPPRESS, "help": text} | how
    parser.add_argument(f"-{original}", ours, **how)


def add_query(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a .bin or .ftz file")
    parser.add_argument("file", help="a text on each line; - for standard input")
    text = "labels for each line; -1 for all (default: 1)"
    parser.add_argument("k", nargs="?", type=int, default=1, help=text)
    text = "least probability (default: 0)"
    parser.add_argument("threshold", nargs="?", type=float, default=0, help=text)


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
    stem, suffix = os.path.splitext(path)
    return stem if suffix in (".bin", ".ftz") else path
