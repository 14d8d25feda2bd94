"""How the commands read texts, and split them into words."""

import argparse
import re
import sys
from contextlib import suppress
from typing import Any

from fastembed.cli import _flags, _vectors
from fastembed.corpus.base import Corpus
from fastembed.corpus.open import Reading, Unit, open_corpus
from fastembed.files.folders import MissingFileError, files_of
from fastembed.files.records import Fields
from fastembed.formats.links import read_words
from fastembed.text.splitter import RAW_TEXT, Splitter

CORPUS_HELP = "a sentence on each line, or a table: a file, a folder, a quoted pattern, or -"
SPLITTING = "lowercase tokenize separators"


def add_reading(parser: Any, errors: str = "strict") -> None:
    add_text_field(parser)
    _vectors.add_decoding(parser, errors)


def add_text_field(parser: Any) -> None:
    text = "the column or field with the text (default: text); repeat the flag to join several"
    parser.add_argument("--text-field", action="append", metavar="NAME", help=text)


def add_splitting(parser: Any, default: str = "yes") -> None:
    switch: Any = {"action": argparse.BooleanOptionalAction}
    parser.add_argument("--lowercase", help=f"lower-case the text (default: {default})", **switch)
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument("--tokenize", help=f"split at punctuation too (default: {default})", **switch)
    text = "keep only runs of letters and digits, so that won't is two words"
    ways.add_argument(
        "--letters", action="store_const", const="letters", dest="tokenize", help=text
    )
    ways.add_argument("--separators", help="split at these characters instead")


def add_budget(parser: Any) -> None:
    text = "beyond this, ids and counts go to disk; K, M or G may follow (default: 2G)"
    parser.add_argument("--memory-limit", type=_size, metavar="BYTES", help=text)
    parser.add_argument("--temp-dir", metavar="FOLDER", help="where (default: the system's)")


def _size(text: str) -> int:
    if not (size := re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([KMGT]?)i?B?", text, re.IGNORECASE)):
        raise argparse.ArgumentTypeError(f"expected a size such as 512M or 4G, not {text!r}")
    return int(float(size[1]) * 1024 ** " KMGT".index(size[2].upper() or " "))


def splitter(options: argparse.Namespace, usual: Splitter = RAW_TEXT) -> Splitter:
    return usual.given(**_flags.given(options, SPLITTING))


def corpus(
    path: str, options: argparse.Namespace, splitter: Splitter, unit: Unit = "rows"
) -> Corpus:
    decoding = options.encoding, options.unicode_errors
    return open_corpus(path, Reading.of(splitter, unit, Fields(options.text_field), *decoding))


def inputs(path: str | None) -> list[str]:
    """Return the names of the files that a corpus stands for."""
    with suppress(MissingFileError):  # which is reported when the corpus is opened
        return [] if path in (None, "-") else list(map(str, files_of(path)))
    return [str(path)]


def sense_words(given: str, lowercase: bool) -> int | list[str]:
    if given.isdecimal():
        return int(given)
    return [word.lower() if lowercase else word for word in read_words(given)]


def word_list(path: str, options: argparse.Namespace, splitter: Splitter) -> list[str]:
    """Return the words of a file, which may be parted by spaces, commas or line ends."""
    words = (word for entry in read_words(path, options.encoding) for word in entry.split())
    return [word.lower() if splitter.lowercase else word for word in words]


def report_unknown(unknown: int, total: int) -> None:
    if unknown:
        print(f"{unknown:,} of {total:,} texts had no known word", file=sys.stderr)
