"""The inputs of a command whose flags for decoding, if it has any, describe its texts."""

import argparse
from typing import Any

from fastembed.cli import _texts, _vectors
from fastembed.formats.saveable import Saveable
from fastembed.formats.word2vec import USUAL_ERRORS
from fastembed.text.splitter import Splitter

_USUAL = {"encoding": "utf-8", "unicode_errors": USUAL_ERRORS, "input_format": None, "limit": None}


def load_usual(path: str, *wholes: type[Saveable]) -> Any:
    """Return the file's model if it is of one of these kinds, or else its vectors."""
    return _vectors.load(argparse.Namespace(vectors=path, **_USUAL), *wholes)


def read_names(path: str | None) -> list[str] | None:
    """Return a file's lines, since the name of an item or a text may hold spaces and commas."""
    if path is None:
        return None
    options = argparse.Namespace(encoding="utf-8", unicode_errors="strict", text_field=None)
    runs = _texts.corpus(path, options, Splitter()).texts.runs()
    return [name for run in runs for line in run.texts if (name := line.strip())]
