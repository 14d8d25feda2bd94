"""The one way to texts: finding a corpus's files, and reading their lines or records."""

import glob
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from fastembed import _checks
from fastembed._files import (
    BLOCK_BYTES,
    File,
    bounded_runs,
    is_local,
    local_path,
    name_of,
    open_to_read_bytes,
    read_text,
    suffix_of,
    whole_lines,
)
from fastembed.text.tables import table_records, titles_of, warn_if_table

LONGEST_RECORD = 2**28
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TABLE_SUFFIXES = (".csv", ".tsv")
PARQUET_ROWS = 1024
_BINARY_PROBE = 4096
_STRAY_NULS = 8  # in that many characters; scraped text has a few

Records = Iterator[tuple[dict[str, Any], str]]  # each with its place, for messages


def holds_records(file: File) -> bool:
    return suffix_of(file) in (*_JSON_SUFFIXES, *_TABLE_SUFFIXES, ".parquet")


def files_of(source: Any) -> list[File]:
    """Expand a list, "-", a folder with its subfolders, or a pattern; each in order of name."""
    if isinstance(source, list | tuple):
        return [file for each in source for file in files_of(each)]
    if source == "-":
        return [sys.stdin.buffer]
    if not is_local(source):
        return [source]
    if os.path.isdir(path := local_path(source)):
        found = files_in(path)
    elif glob.escape(path) != path and not os.path.exists(path):
        matches = sorted(filter(os.path.isfile, glob.glob(path, recursive=True)))
        found = _without_bookkeeping(matches, os.path.commonpath(matches or [path]))
    else:
        return [source]
    if not found:
        raise FileNotFoundError(f"no file is in or matches {name_of(source)}")
    return list(found)


def files_in(root: str) -> list[str]:
    """Return the paths of the files in a folder and below it, in order, without hidden ones."""
    paths: list[str] = []
    for folder, folders, files in os.walk(root, onerror=_raise, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += (os.path.join(folder, name) for name in files if not name.startswith("."))
    return _without_bookkeeping(sorted(paths), root)


def _without_bookkeeping(paths: list[str], root: str) -> list[str]:
    """Among records, Arrow and Spark begin with "_" what is no data, such as _common_metadata."""

    def is_data(path: str) -> bool:
        names = os.path.relpath(path, root or os.curdir).split(os.sep)
        return not any(name.startswith("_") and "=" not in name for name in names)

    if any(holds_records(path) and is_data(path) for path in paths):
        return list(filter(is_data, paths))
    return paths


def _raise(error: OSError) -> None:
    raise error


def read_texts(
    file: File,
    field: str | None,
    encoding: str,
    errors: str,
    may_hold_nul: bool = False,
    rows_may_be_lines: bool = False,
) -> Iterator[str]:
    """Yield a file in blocks of bounded size, where LF alone ends each line or record.

    With `rows_may_be_lines`, a .csv or .tsv file that has no column "text" is plain text.
    """
    blocks: Iterator[str] = _plain_text(file, encoding, errors, may_hold_nul)
    if not field:
        is_open_question = rows_may_be_lines and suffix_of(file) in _TABLE_SUFFIXES
        if is_open_question or not holds_records(file):
            blocks = chain([opening := next(blocks, "")], blocks)
            if not (is_open_question and "text" in titles_of(opening)):
                warn_if_table(opening, name_of(file))
                yield from blocks
                return
    field = field or "text"
    for records in _records(file, blocks, {"text": field}):
        yield from blocks_of(as_line(record[field], place) for record, place in records)


def _plain_text(file: File, encoding: str, errors: str, may_hold_nul: bool) -> Iterator[str]:
    for number, text in enumerate(read_text(file, encoding, errors)):
        if not (number or may_hold_nul):
            check_is_text(text, name_of(file))
        yield text if may_hold_nul else text.replace("\0", "\r")


def check_is_text(opening: str, name: str) -> None:
    opening = opening[:_BINARY_PROBE]
    if opening.count("\0") > min(_STRAY_NULS, len(opening) // 32):
        line = opening.partition("\0")[0].count("\n") + 1
        raise ValueError(
            f"{name}, line {line}: NUL bytes, so this is a binary file, not text; "
            "if it is UTF-16, save it as UTF-8 or give its encoding, "
            "and if it is compressed, give it its usual suffix"
        )


def record_format(file: File, opening: str = "") -> str:
    """Return "parquet", "json" or "table" for a file of records, whose text opens so."""
    if (suffix := suffix_of(file)) == ".parquet":
        return "parquet"
    is_json = suffix in _JSON_SUFFIXES or opening.lstrip()[:1] in "{["
    return "json" if is_json and suffix not in _TABLE_SUFFIXES else "table"


def read_records(file: File, encoding: str, errors: str, **fields: str | None) -> Iterator[Records]:
    """Yield runs of records, as soon as each is read. All have the fields that play these roles."""
    wanted = {role: field for role, field in fields.items() if field is not None}
    return _records(file, _plain_text(file, encoding, errors, False), wanted)


def _records(file: File, text: Iterator[str], fields: dict[str, str]) -> Iterator[Records]:
    name, suffix, first = name_of(file), suffix_of(file), 1
    if suffix == ".parquet":
        yield from _parquet_records(file, fields)
        return
    blocks = whole_lines(text, name, LONGEST_RECORD)
    blocks = chain([opening := next(blocks, "")], blocks)
    if record_format(file, opening) == "table":
        rows = (x + "\n" for block in blocks for x in block.replace("\r", " ").split("\n")[:-1])
        yield table_records(rows, name, fields, suffix == ".tsv", LONGEST_RECORD)
        return
    for block in blocks:
        lines = block.split("\n")[:-1]
        numbered = ((n, line) for n, line in enumerate(lines, first) if line.strip())
        yield (json_record(line, f"{name}, line {n}", fields) for n, line in numbered)
        first += len(lines)


def json_record(line: str, place: str, fields: dict[str, str]) -> tuple[dict[str, Any], str]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{place}: malformed JSON ({getattr(error, 'msg', error)}); "
            "it must be JSON Lines, with one whole object on each line"
        ) from None
    if not isinstance(record, dict):
        raise ValueError(f'{place}: not a JSON object; a line looks like {{"text": "a cat"}}')
    for role, field in fields.items():
        if field not in record:
            raise ValueError(
                f"{place}: no field {field!r}; name the {role} field, from {[*record]!r:.200}"
            )
    return record, place


@contextmanager
def open_parquet(file: File, fields: dict[str, str]) -> Iterator[Any]:
    """Give a `ParquetFile` that has these fields, and reads a little of a column at a time."""
    arrow, parquet = (_checks.optional_module(x, "parquet") for x in ("pyarrow", "pyarrow.parquet"))
    with open_to_read_bytes(file) as stream:
        try:
            table = parquet.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
            for role, field in fields.items():
                if field not in (names := table.schema_arrow.names):
                    raise ValueError(
                        f"{name_of(file)} has no column {field!r}; name the {role} field, "
                        f"from {names}"
                    )
            yield table
        except arrow.ArrowException as error:
            raise ValueError(f"cannot read {name_of(file)} as Parquet: {error}") from None


def _parquet_records(file: File, fields: dict[str, str]) -> Iterator[Records]:
    name, first, text = name_of(file), 1, fields.get("text")
    with open_parquet(file, fields) as table:
        columns = list({*fields.values()})
        for batch in table.iter_batches(PARQUET_ROWS, columns=columns, use_threads=False):
            rows = (x | {text: ""} if x.get(text, "") is None else x for x in batch.to_pylist())
            yield ((row, f"{name}, row {n}") for n, row in enumerate(rows, first))
            first += len(batch)


def as_line(text: Any, place: str) -> str:
    """Return a text, or a list of words, with CR for its line ends: always a mere separator."""
    words = text if isinstance(text, list) else [text]
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f"{place}: the text is {text!r:.40}; it must be a string, if only ''")
    return "\r".join(words).replace("\n", "\r").replace("\0", "\r")


def blocks_of(lines: Iterable[str]) -> Iterator[str]:
    """End each line, and yield their text in blocks of bounded size."""
    for run in bounded_runs(lines, len, overhead=1):
        text = "\n".join(run) + "\n"
        yield from (text[at : at + BLOCK_BYTES] for at in range(0, len(text), BLOCK_BYTES))
