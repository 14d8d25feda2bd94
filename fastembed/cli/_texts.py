"""Reading sentences and documents, for the commands."""

import argparse
import io
import os
import re
import sys
from typing import Any

from fastembed._files import File, suffix_of
from fastembed.formats.links import read_words
from fastembed.text.documents import TaggedFolder, TaggedJsonLines, TaggedLineDocument
from fastembed.text.readers import LineSentence
from fastembed.text.splitting import WHITESPACE, punctuation

SPLITTING = ("lowercase", "tokenize", "separators")
CORPUS_HELP = "text with a sentence on each line: a file, a folder, a quoted pattern, or -"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def add_splitting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lowercase", action="store_true", help="lower-case the text")
    splitting = parser.add_mutually_exclusive_group()
    splitting.add_argument("--tokenize", action="store_true", help="keep only letters and digits")
    splitting.add_argument("--separators", help="characters between words (default: whitespace)")


def add_text_field(parser: Any) -> None:
    parser.add_argument(
        "--text-field",
        help="read JSON Lines or Parquet, with the text in this field (default: text)",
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


def sense_words(given: str) -> int | list[str]:
    return int(given) if given.isdecimal() else read_words(given)


def splitting_of(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in SPLITTING}


def follow_model(options: argparse.Namespace, model: object) -> None:
    """Split new texts as `train` split the model's, unless the flags say how."""
    saved = getattr(model, "text_splitting", None)
    if isinstance(saved, dict) and not any(splitting_of(options).values()):
        vars(options).update((name, saved.get(name)) for name in SPLITTING)


def input_file(name: str) -> File:
    # Unbuffered, so that a line from a waiting program is answered at once.
    return getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if name == "-" else name


def sentences(path: str, options: argparse.Namespace, keep_empty: bool = False) -> LineSentence:
    how: dict[str, Any] = _reading(options) | {"text_field": getattr(options, "text_field", None)}
    return LineSentence(input_file(path), None, keep_empty=keep_empty, **how)


def documents(path: str, options: argparse.Namespace) -> TaggedLineDocument:
    tag_field = getattr(options, "tag_field", None)
    has_fields = options.text_field or tag_field
    if os.path.isdir(path):
        if has_fields:
            raise ValueError(f"{path} is a folder, whose files have no fields; name one file")
        return TaggedFolder(path, **_reading(options))
    if suffix_of(path) == ".parquet":
        if tag_field:
            raise ValueError("--tag-field is for JSON Lines; a Parquet file's rows are numbered")
        return TaggedLineDocument(path, text_field=options.text_field, **_reading(options))
    if has_fields or is_json(path):
        fields = options.text_field or "text", tag_field
        return TaggedJsonLines(input_file(path), *fields, **_reading(options))
    return TaggedLineDocument(input_file(path), **_reading(options))


def is_json(path: str) -> bool:
    return suffix_of(path) in _JSON_SUFFIXES


def words_of(text: str, options: argparse.Namespace) -> list[str]:
    lines = LineSentence(io.StringIO(text + "\n"), None, **_reading(options))
    return [word for line in lines for word in line]


def word_list(path: str, options: argparse.Namespace) -> list[str]:
    reading = _reading(options)
    reading["separators"] = WHITESPACE + ",;"
    lines = LineSentence(path, **reading)
    return [word for line in lines for word in line]


def _reading(options: argparse.Namespace) -> dict[str, Any]:
    return {
        "separators": punctuation() if options.tokenize else options.separators,
        "encoding": options.encoding,
        "unicode_errors": options.unicode_errors,
        "lowercase": options.lowercase,
    }
