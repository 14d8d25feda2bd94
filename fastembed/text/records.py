"""Finding a corpus's files, and the texts in files of records: JSON Lines and Parquet."""

import glob
import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from fastembed import _checks
from fastembed._files import (
    BLOCK_BYTES,
    File,
    is_local,
    local_path,
    name_of,
    open_to_read_bytes,
    read_whole_lines,
    suffix_of,
)

RECORD_SUFFIXES = (".jsonl", ".ndjson", ".parquet")
LONGEST_RECORD = 2**28
_PARQUET_ROWS = 1024


def files_of(source: Any) -> list[File]:
    """Expand a list, "-", a folder with its subfolders, or a pattern; each in order of name."""
    if isinstance(source, list | tuple):
        return [file for each in source for file in files_of(each)]
    if source == "-":
        return [sys.stdin.buffer]
    if not is_local(source):
        return [source]
    if os.path.isdir(path := local_path(source)):
        pattern = os.path.join(glob.escape(path), "**")
    elif glob.escape(path) != path and not os.path.exists(path):
        pattern = path
    else:
        return [source]
    if not (found := sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))):
        raise FileNotFoundError(f"no file is in or matches {name_of(source)}")
    return list(found)


def json_records(
    file: File, encoding: str, errors: str, limit: int | None = None, **fields: str | None
) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield the object on each line that is not blank, and its place, for messages."""
    blocks, name = read_whole_lines(file, encoding, errors, LONGEST_RECORD), name_of(file)
    lines = (line for block in blocks for line in block.split("\n")[:-1])
    for number, line in enumerate(islice(lines, limit), 1):
        if line.strip():
            yield _parse_record(line, place := f"{name}, line {number}", **fields), place


def _parse_record(line: str, place: str, **fields: str | None) -> dict[str, Any]:
    """Return a line's JSON object, which must have the fields that play these roles."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{place}: malformed JSON ({getattr(error, 'msg', error)}); "
            "each line must be one whole object"
        ) from None
    if not isinstance(record, dict):
        raise ValueError(f'{place}: not a JSON object; a line looks like {{"text": "a cat"}}')
    for role, field in fields.items():
        if field is not None and field not in record:
            raise ValueError(
                f"{place}: no field {field!r}; name the {role} field, from {[*record]!r:.200}"
            )
    return record


def as_line(text: Any, place: str) -> str:
    """Return a text, or a list of words, with CR for its line ends: always a mere separator."""
    words = text if isinstance(text, list) else [text]
    if not all(type(word) is str for word in words):
        raise ValueError(f"{place}: the text is {text!r:.40}; it must be a string, if only ''")
    return "\r".join(words).replace("\n", "\r").replace("\0", "\r")


def read_records(file: File, field: str, encoding: str, errors: str) -> Iterator[str]:
    """Yield blocks of text with a line for each record."""
    if suffix_of(file) == ".parquet":
        return blocks_of(_parquet_lines(file, field))
    records = json_records(file, encoding, errors, text=field)
    return blocks_of(as_line(record[field], place) for record, place in records)


def blocks_of(lines: Iterable[str]) -> Iterator[str]:
    """End each line, and yield their text in blocks of bounded size."""
    remaining = iter(lines)
    while True:
        held, size = [], 0
        for line in remaining:
            held.append(line)
            if (size := size + len(line) + 1) >= BLOCK_BYTES:
                break
        if not held:
            return
        text = "\n".join(held) + "\n"
        yield from (text[at : at + BLOCK_BYTES] for at in range(0, size, BLOCK_BYTES))


def _parquet_lines(file: File, field: str) -> Iterator[str]:
    arrow, parquet = (_checks.optional_module(x, "parquet") for x in ("pyarrow", "pyarrow.parquet"))
    with open_to_read_bytes(file) as stream:
        try:
            table = parquet.ParquetFile(stream)
            if field not in (names := table.schema_arrow.names):
                raise ValueError(
                    f"{name_of(file)} has no column {field!r}; name the text field, from {names}"
                )
            for batch in table.iter_batches(_PARQUET_ROWS, columns=[field], use_threads=False):
                for text in batch[0].to_pylist():
                    yield as_line("" if text is None else text, name_of(file))
        except arrow.ArrowException as error:
            raise ValueError(f"cannot read {name_of(file)} as Parquet: {error}") from None
