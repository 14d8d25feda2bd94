"""Reading sentences and documents, for the commands."""

import argparse
import re
import sys
from typing import Any

from fastembed._files import File
from fastembed.formats.links import read_words
from fastembed.text.documents import TaggedLineDocument
from fastembed.text.intake import open_documents
from fastembed.text.readers import LineSentence
from fastembed.text.records import files_of
from fastembed.text.splitting import WHITESPACE, reader_arguments

CORPUS_HELP = "a sentence on each line, or a table: a file, a folder, a quoted pattern, or -"


def add_text_field(parser: Any) -> None:
    parser.add_argument(
        "--text-field",
        help="the column or field of CSV, TSV, JSON Lines or Parquet with the text (default: text)",
    )


def add_budget(parser: Any) -> None:
    text = "beyond this, ids and counts go to disk; K, M or G may follow (default: 2G)"
    parser.add_argument("--memory-limit", type=_size, metavar="BYTES", help=text)
    parser.add_argument("--temp-dir", metavar="FOLDER", help="where (default: the system's)")


def _size(text: str) -> int:
    if not (size := re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([KMGT]?)i?B?", text, re.IGNORECASE)):
        raise argparse.ArgumentTypeError(f"expected a size such as 512M or 4G, not {text!r}")
    return int(float(size[1]) * 1024 ** " KMGT".index(size[2].upper() or " "))


def add_sense_words(parser: Any) -> None:
    text = "the words that get senses: a number of the commonest, or a file that lists them"
    parser.add_argument("--sense-words", metavar="N|FILE", help=text)


def sense_words(given: str, lowercase: bool) -> int | list[str]:
    if given.isdecimal():
        return int(given)
    return [word.lower() if lowercase else word for word in read_words(given)]


def input_file(name: str) -> File:
    # Unbuffered, so that a line from a waiting program is answered at once.
    return getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if name == "-" else name


def inputs(path: str) -> list[str]:
    """Return the names of the files that a corpus stands for."""
    return [] if path == "-" else list(map(str, files_of(path)))


def sentences(path: str, options: argparse.Namespace, keep_empty: bool = False) -> LineSentence:
    how: dict[str, Any] = _reading(options) | {"text_field": options.text_field}
    return LineSentence(input_file(path), None, keep_empty=keep_empty, **how)


def documents(path: str, options: argparse.Namespace) -> TaggedLineDocument:
    return open_documents(input_file(path), options.text_field, None, **_reading(options))


def report_unknown(unknown: int, total: int) -> None:
    if unknown:
        print(f"{unknown:,} of {total:,} texts had no known word", file=sys.stderr)


def word_list(path: str, options: argparse.Namespace) -> list[str]:
    reading = _reading(options)
    reading["separators"] = WHITESPACE + ",;"
    return [word for line in _WordList(path, **reading) for word in line]


class _WordList(LineSentence):
    def _takes_rows(self) -> bool:
        return True


def _reading(options: argparse.Namespace) -> dict[str, Any]:
    decoding = {"encoding": options.encoding, "unicode_errors": options.unicode_errors}
    return reader_arguments(vars(options)) | decoding
