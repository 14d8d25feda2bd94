"""word2vec's text and binary files, and GloVe's text, which is the same without a header."""

import codecs
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, takewhile
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from fastembed._arrays import first_non_finite_row, row_slices
from fastembed._checks import MAX_TOKEN_BYTES, MAX_VECTOR_SIZE
from fastembed._files import (
    BLOCK_BYTES,
    File,
    explain_undecodable,
    name_of,
    open_to_read_bytes,
    read_up_to,
    read_whole_lines,
)
from fastembed.formats import _rows
from fastembed.formats.native import is_native

_LONGEST_LINE = MAX_TOKEN_BYTES + 32 * MAX_VECTOR_SIZE
_HEADER = re.compile(rb"\s*(\d{1,20})[ \t]+(\d{1,20})[ \t\r]*\n")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a]")
_FIELD = re.compile(rb"[^ \t]+")


def guess_layout(opening: bytes) -> Literal["text", "binary", "glove"]:
    """Tell the three apart by the first block of a file."""
    opening = opening.removeprefix(codecs.BOM_UTF8)
    header = _HEADER.match(opening)
    if header is None:
        return "glove"
    row, _, rest = opening[header.end() :].lstrip().partition(b"\n")
    if _count_values(row) and not _CONTROL_BYTE.search(row + rest[:64]):
        # Two integers may also be a key and a row of one value.
        return "glove" if _count_values(row) == 1 != int(header[2]) else "text"
    return "binary" if _CONTROL_BYTE.search(opening) or not _is_utf8(opening) else "text"


def read(
    file: File,
    binary: bool,
    has_header: bool,
    encoding: str,
    errors: str,
    limit: int | None,
    dtype: DTypeLike,
) -> tuple[list[str], np.ndarray]:
    """Return the keys and their rows. Of a repeated key, the first row is kept."""
    table = _Table(name_of(file), limit, dtype)
    if binary:
        with open_to_read_bytes(file) as stream:
            _read_binary(stream, table, encoding, errors)
    else:
        try:
            with closing(read_whole_lines(file, encoding, errors, _LONGEST_LINE)) as blocks:
                utf8 = (block.encode("utf-8", "surrogatepass") for block in blocks)
                _read_text(utf8, table, has_header)
        except UnicodeDecodeError as error:
            error.reason += "; if it is a binary file, pass binary=True"
            raise
    return table.finish()


class _Table:
    """The rows read so far. It grows with them, whatever the header promised."""

    def __init__(self, name: str, limit: int | None, dtype: DTypeLike) -> None:
        self.name, self.dtype = name, np.dtype(dtype)
        self.limit = sys.maxsize if limit is None else min(limit, sys.maxsize)
        self.keys: list[str] = []
        self.values = bytearray()
        self.promised: int | None = None
        self.width = 0

    @property
    def room(self) -> int:
        """How many more rows to read: at most one beyond a promise, which shows it was false."""
        most = self.limit if self.promised is None else min(self.limit, self.promised + 1)
        return most - len(self.keys)

    def take_header(self, opening: bytes) -> int:
        """Read the header and return its length."""
        header = _HEADER.match(opening)
        if header is None:
            raise ValueError(f"{self.name}, line 1: {_explain_header(opening)}")
        self.promised = int(header[1])
        self.set_width(int(header[2]))
        return header.end()

    def set_width(self, width: int) -> None:
        if not 1 <= width <= MAX_VECTOR_SIZE:
            raise ValueError(
                f"{self.name}, line 1: vectors of {width:,} values are outside the limit of "
                f"1 to {MAX_VECTOR_SIZE:,}; check that it is the right file"
            )
        self.width = width

    def add(self, keys: list[str], rows: np.ndarray) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            rows = rows.astype(self.dtype, copy=False)
        if (bad := first_non_finite_row(rows)) is not None:
            raise ValueError(
                f"{self.name}, row {len(self.keys) + bad + 1}: the vector of {keys[bad][:40]!r} is "
                f"not finite as {self.dtype}; remove it, or check the header and the datatype"
            )
        self.keys += keys
        self.values += rows.tobytes()

    def finish(self) -> tuple[list[str], np.ndarray]:
        keys, promised = self.keys, self.promised
        if promised is not None and len(keys) < min(promised, self.limit):
            raise EOFError(
                f"{self.name} is truncated, or its header is wrong: it promises {promised:,} rows "
                f"but has {len(keys):,}; copy it again, or read what is there with limit="
            )
        # Stanford's GloVe leaves its last row out of the count.
        if promised is not None and keys[promised:] not in ([], ["<unk>"]):
            raise self.overrun()
        rows = np.frombuffer(self.values, self.dtype).reshape(len(keys), self.width)
        first_rows = dict(zip(reversed(keys), range(len(keys) - 1, -1, -1), strict=True))
        if len(first_rows) == len(keys):
            return keys, rows
        example = next(key for row, key in enumerate(keys) if first_rows[key] != row)
        warnings.warn(
            f"{self.name} repeats keys, such as {example!r}; keeping the first row of each "
            f"and dropping {len(keys) - len(first_rows):,}",
            stacklevel=4,
        )
        kept = sorted(first_rows.values())
        return [keys[row] for row in kept], rows[kept]

    def overrun(self) -> ValueError:
        return ValueError(
            f"{self.name} holds more than the {self.promised:,} rows of {self.width} values that "
            "its header promises; correct the header, or read that many with limit="
        )

    def emptiness(self) -> EOFError:
        return EOFError(f"{self.name} is empty: it has no vectors; save or copy it again")


def _read_text(blocks: Iterator[bytes], table: _Table, has_header: bool) -> None:
    line = 1
    for opening in blocks:
        if opening.strip():
            break
        line += opening.count(b"\n")
    else:
        raise table.emptiness()
    if has_header:
        start = table.take_header(opening)
        opening, line = opening[start:], line + opening.count(b"\n", 0, start)
    elif guess_layout(opening) != "glove" and int(opening.split(None, 2)[1]) > 1:
        raise ValueError(f"{table.name}, line 1: this is a header; leave out no_header=True")
    else:
        table.set_width(max(_count_values(opening.lstrip().partition(b"\n")[0]), 1))
    for block in chain([opening], blocks):
        keys, rows, used = _rows.parse_text(block, table.width, table.room)
        table.add(keys, rows)
        if table.room == 0:
            break
        line += block.count(b"\n", 0, used)
        if used < len(block):
            raise _bad_row(table, line, block[used:], blocks)
    if table.room == 0 and len(table.keys) < table.limit:
        if block[used:].strip() or any(block.strip() for block in blocks):
            raise table.overrun()


def _read_binary(stream: IO[bytes], table: _Table, encoding: str, errors: str) -> None:
    data = bytes(read_up_to(stream, BLOCK_BYTES)).removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        raise table.emptiness()
    start = table.take_header(data)
    first_row = data[start:].lstrip().partition(b"\n")[0]
    if guess_layout(data) == "text" and _count_values(first_row) >= min(table.width, 2):
        raise ValueError(f"{table.name} is a text file; pass binary=False")
    data = data[start:]
    while True:
        keys, rows, used = _rows.parse_binary(data, table.width, table.room)
        try:
            table.add([key.decode(encoding, errors) for key in keys], rows)
        except UnicodeDecodeError as error:
            row = len(table.keys) + 1 + keys.index(error.object)
            place = f"{table.name}, key of row {row}; or the header's vector size is wrong"
            raise explain_undecodable(error, place) from None
        data = data[used:]
        if len(table.keys) == table.limit:
            return
        if len(data) > _LONGEST_LINE:
            raise ValueError(
                f"{table.name}, row {len(table.keys) + 1}: no key ends here; the file is damaged"
            )
        if table.room == 0 or not (block := stream.read(BLOCK_BYTES)):
            break
        data += block
    if data.strip() and len(table.keys) >= (table.promised or 0):
        raise table.overrun()


def _is_utf8(opening: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(opening)
    except UnicodeDecodeError:
        return False
    return True


def _count_values(line: bytes) -> int:
    """Count the numbers at the end of a line, leaving one field for the key."""
    fields = _FIELD.findall(line.rstrip())[1:]
    return sum(1 for _ in takewhile(_rows.is_number, reversed(fields)))


def _explain_header(opening: bytes) -> str:
    line = opening.lstrip().partition(b"\n")[0].rstrip()
    if is_native(opening):
        return "this is a native file; use load"
    if opening.startswith(b"\xba\x16\x4f\x2f"):
        return "this is a fastText model; load its .vec file"
    if _count_values(line) and b"\r" not in line:
        return "there is no header '<rows> <size>'; for GloVe text pass no_header=True"
    return _explain_layout(line) or f"expected the header '<rows> <size>', not {line[:40]!r}"


def _explain_layout(line: bytes) -> str | None:
    if _CONTROL_BYTE.search(line):
        return "this is not UTF-8 text; pass binary=True, or give the file's encoding"
    if b"\r" in line:
        return "lines end with a lone CR; convert them to LF"
    if re.search(rb'\d"?[,;] ?"?-?\d', line):
        return "found commas or semicolons; put spaces or tabs between values, and decimal points"
    return None


def _bad_row(table: _Table, number: int, rest: bytes, blocks: Iterator[bytes]) -> Exception:
    line, _, rest = rest.partition(b"\n")
    line, place = line.strip(), f"{table.name}, line {number}"
    fields, values = _FIELD.findall(line), _count_values(line)
    if values > table.width:
        return ValueError(
            f"{place}: {values} values where {table.width} belong; correct the row or the "
            "header, or replace the spaces in its key"
        )
    if cause := _explain_layout(line):
        return ValueError(f"{place}: {cause}")
    if len(fields) > table.width:
        return ValueError(
            f"{place}: {fields[-1 - values][:40].decode(errors='replace')!r} is not a finite "
            "number; correct the row, or remove it if it holds titles"
        )
    cause = f"{place}: {len(fields) - 1} values where {table.width} belong"
    if rest.strip() or next(blocks, b"").strip():
        return ValueError(f"{cause}; correct the row or the header")
    return EOFError(f"{cause}, so the file is truncated; copy it again")


def encode_keys(keys: list[Any], prefix: str, binary: bool) -> list[bytes]:
    """Return the keys as they are written, refusing any that would not read back."""
    encoded = []
    for key in keys:
        data = prefix.encode() + key if isinstance(key, bytes) else f"{prefix}{key}".encode()
        before, _, last = data.replace(b"\t", b" ").rpartition(b" ")
        if binary:
            is_bad = b" " in data or data.startswith(b"\n")
        else:
            is_bad = b"\n" in data or data != data.strip(b" \t")
            is_bad = is_bad or bool(before and _rows.is_number(last))
        if is_bad or not data:
            raise ValueError(
                f"a word2vec {'binary' if binary else 'text'} file cannot hold the key {key!r}; "
                "replace its whitespace, or use save, which takes any key"
            )
        encoded.append(data)
    return encoded


def write(
    stream: IO[bytes],
    keys: list[bytes],
    vectors: np.ndarray,
    order: np.ndarray,
    binary: bool,
    header_rows: int | None,
) -> None:
    """Write ``keys[i]`` with ``vectors[order[i]]``, after a header if it has a number of rows."""
    if header_rows is not None:
        stream.write(b"%d %d\n" % (header_rows, vectors.shape[1]))
    for part in row_slices(vectors):
        with np.errstate(over="ignore"):
            rows = vectors[order[part]].astype(np.float32 if binary else np.float64, order="C")
        if (bad := first_non_finite_row(rows)) is not None:
            key = keys[part][bad].decode(errors="replace")
            raise ValueError(f"the vector of {key!r} is not finite; correct or remove it")
        if binary:
            stream.write(_rows.print_binary(keys[part], rows))
        else:
            stream.write(_rows.print_text(keys[part], rows, vectors.itemsize <= 4))
