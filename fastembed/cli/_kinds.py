"""Telling what an existing file holds, so that no command replaces a file of another kind."""

import os
import re
from contextlib import suppress

from fastembed._base import checks
from fastembed.analysis.bias_report import OPENING as REPORT_OPENING
from fastembed.files import streams
from fastembed.formats import fasttext, native, vector_tables, word2vec

_OF_NATIVE = {
    "vectors": "KeyedVectors FastTextKeyedVectors PoincareKeyedVectors",
    "a model": "Word2Vec FastText Doc2Vec GloVe MSSG NPMSSG TextEncoder Recommender PoincareModel "
    "SenseGram AutoExtend",
    "a classifier": "TextClassifier",
}
_PICTURE = re.compile(rb"\x89PNG|%PDF|(<\?xml.{0,300}?)?<svg", re.DOTALL)
OTHER = "other data"


def kind_of(path: str) -> str | None:
    """Return a description such as "vectors", or None if there is nothing to lose."""
    if streams.is_device(path):
        return None
    try:
        with streams.open_to_read_bytes(path) as stream:
            opening = bytes(streams.read_up_to(stream, streams.BLOCK_BYTES))
    except FileNotFoundError:
        return None
    except Exception:  # a cloud's client has errors of its own for an absent file
        return OTHER if os.path.isfile(streams.local_path(path)) else None
    with suppress(ValueError, EOFError, OSError, ImportError):
        return _kind_in(opening, path) if opening else None
    return OTHER


def _kind_in(opening: bytes, path: str) -> str:
    if native.is_native(opening):
        own = native.read_kind(path)
        return next((kind for kind, names in _OF_NATIVE.items() if own in names.split()), own)
    if opening.startswith(fasttext.MAGIC):
        return "a classifier" if fasttext.is_supervised(opening) else "a model"
    if opening.startswith(b"\x93NUMPY"):
        return "an array"
    if opening.startswith(b"PAR1"):
        with streams.open_to_read_bytes(path) as stream:
            titles = checks.optional_module("pyarrow.parquet", "parquet").read_schema(stream).names
        return "vectors" if titles[:2] == ["key", "0"] else OTHER
    if _PICTURE.match(opening):
        return "a picture"
    if opening.startswith(REPORT_OPENING.encode()):
        return "a report"
    return "vectors" if vector_tables.is_table(opening) or _are_vectors(opening) else OTHER


def _are_vectors(opening: bytes) -> bool:
    """Lines of whole numbers are walks or ids, so the values must have fractions."""
    layout = word2vec.guess_layout(opening)
    if layout == "binary":
        return True
    rows = [line.split()[1:] for line in opening.splitlines()[layout == "text" :][:20]]
    rows = rows[:-1] if len(rows) > 1 and len(opening) == streams.BLOCK_BYTES else rows
    values = [float(value) for row in rows for value in row]
    return len({*map(len, rows)}) == 1 and any(value % 1 for value in values)
