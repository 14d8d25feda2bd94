"""word2vec's text and binary files, and GloVe's text, which is the same without a header."""

import codecs
import io
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain, islice, repeat, takewhile
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from fastembed._base.arrays import first_non_finite_row, row_slices
from fastembed._base.checks import MAX_TOKEN_BYTES, MAX_VECTOR_SIZE
from fastembed.files.archives import ZIP_MAGIC, open_member
from fastembed.files.streams import BLOCK_BYTES, File, name_of, read_up_to
from fastembed.formats import _rows, fasttext, native, row_keys
from fastembed.formats.row_keys import USUAL_ERRORS, encode_keys, key_errors

__all__ = ["USUAL_ERRORS", "encode_keys", "guess_layout", "key_errors", "read", "write"]

_LONGEST_LINE = MAX_TOKEN_BYTES + 32 * MAX_VECTOR_SIZE
_HEADER = re.compile(rb"\s*(\d{1,20})[ \t]+(\d{1,20})[ \t\r]*\n")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a]")
_FIELD = re.compile(rb"[^ \t]+")
_LINE = re.compile(rb"^.*\S.*", re.MULTILINE)
_PACKED = (ZIP_MAGIC, b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_SAMPLE_ROWS = 20
_LONE_VALUE_END = b"\t \t"  # padding that tells a row of one value from a row of several with tabs


def guess_layout(opening: bytes) -> Literal["text", "binary", "glove"]:
    """Tell the three apart by the first block of a file."""
    opening = opening.removeprefix(codecs.BOM_UTF8)
    opening = opening if b"\n" in opening else opening.replace(b"\r", b"\n")
    header = _HEADER.match(opening)
    if header is None:
        return "glove"
    row = _first_line(body := opening[header.end() :])
    if (values := _count_values(row)) and not _CONTROL_BYTE.search(body[: len(row) + 64]):
        # Two integers may also be a key and a row of one value.
        return "glove" if values == 1 != int(header[2]) else "text"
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
    table = _Table(name_of(file), limit, dtype, encoding, errors)
    is_decoded = isinstance(file, io.TextIOBase) and not binary
    opened: Any = nullcontext(file) if is_decoded else open_member(file)
    with opened as stream:
        if binary:
            _read_binary(stream, table)
        else:
            _read_text(_whole_lines(stream, table), table, has_header)
    return table.finish()


class _Table:
    """The rows read so far. It grows with them, whatever the header promised."""

    def __init__(
        self, name: str, limit: int | None, dtype: DTypeLike, encoding: str, errors: str
    ) -> None:
        self.name, self.dtype, self.errors = name, np.dtype(dtype), errors
        self.encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        self.has_exact_keys = True  # whether the file shows where a key ends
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

    def add(self, encoded: list[bytes], rows: np.ndarray) -> None:
        keys = self._decode(encoded)
        with np.errstate(over="ignore", invalid="ignore"):
            rows = rows.astype(self.dtype, copy=False)
        if (bad := first_non_finite_row(rows)) is not None:
            raise ValueError(
                f"{self.name}, row {len(self.keys) + bad + 1}: the vector of {keys[bad][:40]!r} is "
                f"not finite as {self.dtype}; remove it, or check the header and the datatype"
            )
        self.keys += keys
        self.values += rows.tobytes()

    def _decode(self, keys: list[bytes]) -> list[str]:
        try:
            return [key.decode(self.encoding, self.errors) for key in keys]
        except UnicodeDecodeError as error:
            row = len(self.keys) + keys.index(error.object) + 1
            error.reason += (
                f" ({self.name}, key of row {row}); give the file's encoding, or keep such bytes "
                "with unicode_errors='surrogateescape'; in a binary file, the header's vector size "
                "may be wrong or a key may hold a space"
            )
            raise

    def _settle_keys(self, rows: np.ndarray) -> None:
        """Judge what only all the keys together can show."""
        if self.has_exact_keys:
            return
        self.keys, has_header = row_keys.without_padding(self.keys), self.promised is not None
        has_fractions = bool((rows[:_SAMPLE_ROWS] % 1).any())
        if (row := row_keys.first_holding_values(self.keys, has_header, has_fractions)) is not None:
            raise ValueError(
                f"{self.name}, row {row + 1}: {self.keys[row][:40]!r} could be a key, or hold more "
                f"than the {self.width} values that belong; correct the row or the header, or put "
                "a tab after each key and spaces between the values"
            )

    def finish(self) -> tuple[list[str], np.ndarray]:
        rows = np.frombuffer(self.values, self.dtype).reshape(len(self.keys), self.width)
        self._settle_keys(rows)
        keys, promised = self.keys, self.promised
        if promised is not None and len(keys) < min(promised, self.limit):
            raise EOFError(
                f"{self.name} is truncated, or its header is wrong: it promises {promised:,} rows "
                f"but has {len(keys):,}; copy it again, or read what is there with limit="
            )
        # Stanford's GloVe leaves its last row out of the count.
        if promised is not None and keys[promised:] not in ([], ["<unk>"]):
            raise self.overrun()
        first_rows = dict(zip(reversed(keys), range(len(keys) - 1, -1, -1), strict=True))
        if len(first_rows) == len(keys):
            return keys, rows
        example = next(key for row, key in enumerate(keys) if first_rows[key] != row)
        if promised is None and not (rows[:, 0] % 1).any() and (rows[:, 1:] % 1).any():
            raise ValueError(
                f"{self.name} repeats {example!r}, so the whole number after it may belong to the "
                "key; add the header '<rows> <size>'"
            )
        if 2 * len(first_rows) < len(keys):
            raise ValueError(
                f"most rows of {self.name} repeat a key, such as {example!r}; check that each row "
                "starts with its own key, and check the encoding"
            )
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


def _whole_lines(stream: IO[Any], table: _Table) -> Iterator[bytes]:
    """Yield blocks that end with a line feed, in an encoding whose digits are ASCII's."""
    blocks: Iterator[Any] = takewhile(len, map(stream.read, repeat(BLOCK_BYTES)))
    rest = b""
    if isinstance(stream, io.TextIOBase) or table.encoding != "utf-8":
        if not isinstance(stream, io.TextIOBase):
            blocks = _decoded(blocks, table.encoding, table.errors, table.name)
        blocks = (block.encode("utf-8", "surrogatepass") for block in blocks)
        table.encoding, table.errors = "utf-8", "surrogatepass"
    first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    _refuse_other_formats(first, table.name)
    # Where lines end with LF, a lone CR belongs to a key.
    ends_with_cr = b"\n" not in first
    for block in chain([first], blocks):
        lines, end, rest = (
            rest + (block.replace(b"\r", b"\n") if ends_with_cr else block)
        ).rpartition(b"\n")
        if len(rest) > _LONGEST_LINE:
            raise ValueError(
                f"{table.name} has a line of over {_LONGEST_LINE:,} bytes; check that it is the "
                "right file"
            )
        yield lines + end
    yield rest + b"\n"


def _decoded(blocks: Iterator[bytes], encoding: str, errors: str, name: str) -> Iterator[str]:
    try:
        yield from codecs.iterdecode(blocks, encoding, errors)
    except UnicodeDecodeError as error:
        error.reason += f" ({name}); give the file's encoding, or if it is binary pass binary=True"
        raise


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
        table.set_width(max(_usual_width(opening), 1))
    table.has_exact_keys = _values_after_tab(_first_line(opening)) == table.width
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


def _read_binary(stream: IO[bytes], table: _Table) -> None:
    data = bytes(read_up_to(stream, BLOCK_BYTES)).removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        raise table.emptiness()
    _refuse_other_formats(data, table.name)
    start = table.take_header(data)
    first_row = _first_line(data[start:])
    if guess_layout(data) == "text" and _count_values(first_row) >= min(table.width, 2):
        raise ValueError(f"{table.name} is a text file; pass binary=False")
    data = data[start:]
    while True:
        keys, rows, used = _rows.parse_binary(data, table.width, table.room)
        table.add(keys, rows)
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


def _first_line(text: bytes) -> bytes:
    return line[0] if (line := _LINE.search(text)) else b""


def _count_values(line: bytes) -> int:
    """Count the numbers at the end of a line, after a key, which may be blank."""
    fields = _FIELD.findall(line.rstrip())[not line.startswith((b" ", b"\t")) :]
    return sum(1 for _ in takewhile(_rows.is_number, reversed(fields)))


def _values_after_tab(line: bytes) -> int:
    """Count the values if a tab sets them all off from the key, as `write` does for odd keys."""
    key, tab, values = line.rstrip().rpartition(b"\t")
    count = _count_values(b" " + values) if tab else 0
    # A lone value after a tab may be only the last of many.
    is_in_doubt = count == 1 and _looks_like_a_row(key)
    return 0 if is_in_doubt and not line.rstrip(b"\r").endswith(_LONE_VALUE_END) else count


def _looks_like_a_row(key: bytes) -> bool:
    return b"\t" in key and _count_values(key) > 0


def _usual_width(opening: bytes) -> int:
    """Return the number of values in most of the first rows. A key may end in one more."""
    lines = (line[0] for line in islice(_LINE.finditer(opening), _SAMPLE_ROWS))
    widths = Counter(_values_after_tab(line) or _count_values(line) for line in lines)
    return max(widths, key=lambda width: (widths[width], width > 0, -width))


def _refuse_other_formats(opening: bytes, name: str) -> None:
    if native.is_native(opening) or native.is_pickle(opening):
        writer = "fastembed's" if native.is_native(opening) else "gensim's"
        raise ValueError(
            f"{name} was written by {writer} save, and is no word2vec file; "
            "open it with KeyedVectors.load, or with its model's load"
        )
    if fasttext.is_fasttext(opening):
        raise ValueError(
            f"{name} is a fastText model; open it with "
            "fastembed.models.fasttext.load_facebook_vectors"
        )
    if opening.startswith(_PACKED):
        raise ValueError(
            f"{name} is compressed; unpack it, or give a path whose suffix names the compression"
        )


def _explain_header(opening: bytes) -> str:
    line = _first_line(opening).rstrip()
    if _count_values(line) and b"\r" not in line:
        return "there is no header '<rows> <size>'; for GloVe text pass no_header=True"
    return _explain_layout(line) or f"expected the header '<rows> <size>', not {line[:40]!r}"


def _explain_layout(line: bytes) -> str | None:
    if _CONTROL_BYTE.search(line) or not _is_utf8(line.partition(b" ")[2]):
        return "this is not UTF-8 text; pass binary=True, or give the file's encoding"
    if b"\r" in line:
        return "some lines end with a lone CR, and others with LF; convert them all to LF"
    if re.search(rb'\d"\s+"-?\d', line):
        return "the values are in quotes; save the file without them"
    if re.search(rb'\d"?[,;] ?"?-?\d', line):
        return "found commas or semicolons; put spaces or tabs between values, and decimal points"
    return None


def _bad_row(table: _Table, number: int, rest: bytes, blocks: Iterator[bytes]) -> Exception:
    line, _, rest = rest.partition(b"\n")
    line, place = line.strip(), f"{table.name}, line {number}"
    fields, values = _FIELD.findall(line), _count_values(line)
    if cause := _explain_layout(line):
        return ValueError(f"{place}: {cause}")
    if len(fields) > table.width:
        return ValueError(
            f"{place}: {fields[-1 - values][:40].decode(errors='replace')!r} is not a finite "
            "number; correct the row, or remove it if it holds titles"
        )
    cause = f"{place}: {len(fields) - 1} values where {table.width} belong"
    if rest.strip() or any(block.strip() for block in blocks):
        return ValueError(f"{cause}; correct the row or the header")
    return EOFError(f"{cause}, so the file is truncated; copy it again")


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
    elif keys and keys[0].startswith(codecs.BOM_UTF8) and not binary:
        stream.write(b"\n")  # or a reader would take the key's start for a byte-order mark
    gap = ord("\t" if not binary and row_keys.need_a_tab(keys, header_rows is not None) else " ")
    is_padded = vectors.shape[1] == 1 and any(map(_looks_like_a_row, keys))
    for part in row_slices(vectors):
        with np.errstate(over="ignore"):
            rows = vectors[order[part]].astype(np.float32 if binary else np.float64, order="C")
        if (bad := first_non_finite_row(rows)) is not None:
            key = keys[part][bad].decode(errors="replace")
            raise ValueError(f"the vector of {key!r} is not finite; correct or remove it")
        if binary:
            stream.write(_rows.print_binary(keys[part], rows))
        else:
            text = _rows.print_text(keys[part], rows, vectors.itemsize <= 4, gap)
            stream.write(text.replace(b"\n", _LONE_VALUE_END + b"\n") if is_padded else text)
