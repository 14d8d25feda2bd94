"""The flags of a training run that can be resumed and repeated."""

import argparse
from collections.abc import Iterable
from typing import Any

from fastembed.cli import _outputs

NAMES = ("checkpoint", "checkpoint_minutes", "deterministic")


def add_flags(parser: Any) -> None:
    parser.add_argument("--checkpoint", metavar="FILE", help="save here, and resume if it exists")
    text = "between saves (default: each epoch)"
    parser.add_argument("--checkpoint-minutes", type=float, metavar="N", help=text)
    text = "give the same bytes for a seed and a number of workers (default: 0)"
    parser.add_argument("--deterministic", type=int, nargs="?", const=1, metavar="0|1", help=text)


def checked_settings(
    options: argparse.Namespace, outputs: Iterable[str], inputs: Iterable[str | None]
) -> dict[str, Any]:
    """Return the flags that were given, having checked the outputs and the checkpoint together."""
    _outputs.check([*outputs, options.checkpoint], inputs)
    return {name: value for name in NAMES if (value := getattr(options, name)) is not None}
