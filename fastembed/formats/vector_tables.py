"""Vectors as a table: CSV, TSV or Parquet with a row for each key, or NumPy's .npy."""

import codecs
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_slices
from fastembed.files.lines import Decoding
from fastembed.files.parquet import write_parquet
from fastembed.files.reader import read_records
from fastembed.files.records import Fields, as_inert
from fastembed.files.rows import as_row
from fastembed.files.streams import File, open_to_write

LAYOUTS = ("csv", "tsv", "parquet", "npy")
_DELIMITERS = {"csv": ",", "tsv": "\t"}


def is_table(opening: bytes) -> bool:
    """Whether a file has the titles that `write` gives, however a spreadsheet has saved them."""
    start = re.sub(rb'[" ]', b"", opening[:1024].removeprefix(codecs.BOM_UTF8)).replace(
        b"\r", b"\n"
    )
    return bool(re.search(rb"(?mi)^key([,;\t])0(\1(1\1|1$|$)|$)", start))


def write(file: File, layout: str, keys: Sequence[Any], vectors: np.ndarray) -> None:
    """The columns are "key", "0", "1" and so on. An .npy file has no place for the keys."""
    titles = ["key", *map(str, range(vectors.shape[1]))]
    with open_to_write(file) as stream:
        if layout == "npy":
            rows = np.ascontiguousarray(vectors)
            np.lib.format.write_array_header_1_0(
                stream, np.lib.format.header_data_from_array_1_0(rows)
            )
            stream.write(rows.data)
        elif layout == "parquet":
            write_parquet(stream, _arrow_tables(titles, keys, vectors))
        else:
            _write_text(stream, _DELIMITERS[layout], titles, keys, vectors)


def _write_text(
    stream: IO[bytes], delimiter: str, titles: list[str], keys: Sequence[Any], vectors: np.ndarray
) -> None:
    stream.write((delimiter.join(titles) + "\n").encode())
    pattern = "%s" + (delimiter + "%.9g") * vectors.shape[1] + "\n"
    for place in row_slices(vectors):
        names = (as_row([as_inert(_text(key))], delimiter) for key in keys[place])
        rows = zip(names, vectors[place].tolist(), strict=True)
        text = "".join(pattern % (name, *row) for name, row in rows)
        stream.write(text.encode("utf-8", "surrogateescape"))


def _arrow_tables(titles: list[str], keys: Sequence[Any], vectors: np.ndarray) -> Iterator[Any]:
    arrow = checks.optional_module("pyarrow", "parquet")
    are_numbers = all(isinstance(key, int | np.integer) for key in keys)
    names = arrow.array(keys if are_numbers else [*map(_text, keys)])
    for place in [*row_slices(vectors)] or [slice(0)]:
        yield arrow.table([names[place], *np.ascontiguousarray(vectors[place].T)], titles), {}


def _text(key: Any) -> str:
    return key.decode("utf-8", "surrogateescape") if isinstance(key, bytes) else str(key)


def read(file: File, decoding: Decoding) -> tuple[list[Any], np.ndarray]:
    """Read what `write` wrote as CSV, TSV or Parquet."""
    keys, blocks = [], []
    for records in read_records(file, Fields("key"), decoding, is_whole=True):
        names = records.column("key")
        if records.is_untyped:
            names = [x[1:] if x[:1] == "'" and as_inert(x[1:]) == x else x for x in names]
        keys += names
        try:
            titles = [x for x in records.titles() if x.lower() not in ("key", "")]
            columns = [records.column(title) for title in titles]
            blocks.append(np.array(columns, np.float32).T)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{records.name} is no table of vectors ({error}); it needs a column 'key', and "
                "numbers in all the others"
            ) from None
    return keys, np.concatenate(blocks)
