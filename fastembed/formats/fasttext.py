"""fastText's .bin and .ftz files: settings, a dictionary, and two matrices."""

import json
import math
import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import IO, Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import aligned_empty, aligned_zeros, row_slices
from fastembed.files.streams import (
    BLOCK_BYTES,
    File,
    is_path,
    is_plain_file,
    name_of,
    open_to_read_bytes,
    open_to_write,
    read_up_to,
)
from fastembed.formats import _rows

END_OF_LINE = b"</s>"
LOSSES = ("hs", "ns", "softmax", "ova")  # numbered from 1 in the file, as are the models
MODELS = ("cbow", "skipgram", "supervised")
CENTROIDS = 256
MAGIC = struct.pack("<i", 793712314)

_VERSION = 12
_MAPPED_BYTES = 2**22  # a smaller matrix is read, even if mapping was asked for
_CHECKED_BYTES = 2**25  # a larger one is not searched for NaN as it opens
_NOTES_MARK = b"fastembed notes\0"  # after the matrices, where the original has stopped reading
_LONGEST_NOTES = 2**20


@dataclass(frozen=True)
class Header:
    """The settings that a file keeps, under fastText's names and in its order."""

    dim: int = 100
    ws: int = 5
    epoch: int = 5
    minCount: int = 5
    neg: int = 5
    wordNgrams: int = 1
    loss: str = "ns"
    model: str = "skipgram"
    bucket: int = 2_000_000
    minn: int = 3
    maxn: int = 6
    lrUpdateRate: int = 100
    t: float = 1e-4


@dataclass(frozen=True, eq=False)
class Quantized:
    """A matrix whose rows are cut into pieces, each coded as one of 256 centroids."""

    codes: np.ndarray  # (rows, pieces)
    centroids: np.ndarray  # flat: the first piece's, then the second's, and so on
    piece_width: int  # the last piece may be narrower
    norm_codes: np.ndarray | None = None  # if the rows were coded at unit length
    norms: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), len(self.centroids) // CENTROIDS

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice) -> "Quantized":
        norm_codes = None if self.norm_codes is None else self.norm_codes[rows]
        return replace(self, codes=self.codes[rows], norm_codes=norm_codes)


Matrix = np.ndarray | Quantized


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words and labels, each by falling count."""

    words: list[bytes]
    word_counts: np.ndarray
    labels: list[bytes]
    label_counts: np.ndarray
    tokens: int


@dataclass(frozen=True, eq=False)
class ModelFile:
    header: Header
    lexicon: Lexicon
    words: Matrix
    ngrams: Matrix
    kept_buckets: np.ndarray | None  # the bucket of each row of `ngrams`, if they were pruned
    outputs: Matrix
    notes: dict[str, Any]  # settings for which the format has no place


def is_fasttext(opening: bytes) -> bool:
    """Whether a file starts with the magic number or, as the oldest do, with the settings."""
    if opening.startswith(MAGIC) or len(opening) < 32:
        return opening.startswith(MAGIC)
    dim, *_, loss, model = struct.unpack_from("<8i", opening)
    return (
        0 < dim <= checks.MAX_VECTOR_SIZE and 0 < loss <= len(LOSSES) and 0 < model <= len(MODELS)
    )


def is_supervised(opening: bytes) -> bool:
    """Whether a file that starts with the magic number holds a classifier."""
    return int.from_bytes(opening[36:40], "little") == MODELS.index("supervised") + 1


def flip_nodes(outputs: np.ndarray) -> np.ndarray:
    """Convert hierarchical softmax's rows either way: fastText has the root last, we first."""
    return np.concatenate([outputs[:-1][::-1], outputs[-1:]])


def read(file: File, maps: bool = False) -> ModelFile:
    """With `maps`, large matrices stay in the file, so that processes share their pages."""
    with open_to_read_bytes(file) as stream:
        reader = _Reader(stream, file, maps)
        header, has_flags = _read_header(reader)
        lexicon, kept_buckets = _read_lexicon(reader, header, has_flags)
        words = len(lexicon.words)
        rows = words + (header.bucket if kept_buckets is None else len(kept_buckets))
        is_quantized = has_flags and reader.flag()
        reader.require(is_quantized or kept_buckets is None, "it is pruned but not quantised")
        inputs = _read_matrix(reader, "input", (rows, header.dim), is_quantized)
        targets = len(lexicon.labels) if header.model == "supervised" else words
        is_quantized &= has_flags and reader.flag()
        outputs = _read_matrix(reader, "output", (targets, header.dim), is_quantized)
        notes = _read_notes(reader)
        reader.require(not (is_path(file) and reader.peek(1)), "there are bytes after its end")
    return ModelFile(header, lexicon, inputs[:words], inputs[words:], kept_buckets, outputs, notes)


def write(
    file: File,
    header: Header,
    lexicon: Lexicon,
    inputs: Iterable[Matrix],
    kept_buckets: np.ndarray | None,
    outputs: Matrix,
    notes: dict[str, Any] | None = None,
) -> None:
    """Write atomically. `inputs` gives the words' rows and then the n-grams', block by block."""
    values = {each.name: getattr(header, each.name) for each in fields(Header)}
    values |= {"loss": LOSSES.index(header.loss) + 1, "model": MODELS.index(header.model) + 1}
    if bad := [entry for entry in lexicon.words + lexicon.labels if b"\0" in entry]:
        raise ValueError(f"a fastText file cannot hold {bad[0]!r}, which has a NUL; use save")
    words, labels = len(lexicon.words), len(lexicon.labels)
    pruned = -1 if kept_buckets is None else len(kept_buckets)
    with open_to_write(file) as stream:
        stream.write(MAGIC + struct.pack("<13id", _VERSION, *values.values()))
        stream.write(struct.pack("<3i2q", words + labels, words, labels, lexicon.tokens, pruned))
        kinds = (lexicon.words, lexicon.word_counts), (lexicon.labels, lexicon.label_counts)
        for kind, (entries, counts) in enumerate(kinds):
            pairs = zip(entries, counts.tolist(), strict=True)
            stream.write(b"".join(entry + struct.pack("<xqb", n, kind) for entry, n in pairs))
        if kept_buckets is not None:
            _write_array(stream, np.column_stack([kept_buckets, np.arange(pruned)]), "<i4")
        _write_matrix(
            stream, (words + (header.bucket if pruned < 0 else pruned), header.dim), inputs
        )
        _write_matrix(stream, outputs.shape, [outputs])
        if notes:
            text = json.dumps(notes).encode()
            stream.write(_NOTES_MARK + struct.pack("<I", len(text)) + text)


def _write_array(stream: IO[bytes], array: np.ndarray, dtype: str) -> None:
    for rows in row_slices(array):
        stream.write(np.asarray(array[rows], dtype).tobytes())


def _write_matrix(stream: IO[bytes], shape: tuple[int, ...], blocks: Iterable[Any]) -> None:
    first = next(rest := iter(blocks))
    if not isinstance(first, Quantized):
        stream.write(struct.pack("<?2q", False, *shape))
        for block in chain([first], rest):
            _write_array(stream, block, "<f4")
        return
    parts, pieces, step = [first, *rest], first.codes.shape[1], first.piece_width
    if shape[0] * pieces > checks.MAX_INT32:
        raise ValueError("a fastText file holds at most 2 GiB of codes; quantize with a cutoff")
    stream.write(struct.pack("<??2qi", True, first.norms is not None, *shape, shape[0] * pieces))
    for part in parts:
        _write_array(stream, part.codes, "u1")
    stream.write(struct.pack("<4i", shape[1], pieces, step, shape[1] - (pieces - 1) * step))
    _write_array(stream, first.centroids, "<f4")
    if first.norms is not None:
        for part in parts:
            _write_array(stream, np.asarray(part.norm_codes), "u1")
        stream.write(struct.pack("<4i", 1, 1, 1, 1))
        _write_array(stream, first.norms, "<f4")


class _Reader:
    """Reads fields in order, and allocates only for bytes that are really there."""

    def __init__(self, stream: IO[bytes], file: File, maps: bool) -> None:
        self.name, self._stream, self._ahead = name_of(file), stream, bytearray()
        self._maps = maps
        self._size = os.fstat(stream.fileno()).st_size if is_plain_file(file) else None

    def require(self, holds: object, cause: str) -> None:
        if not holds:
            raise self.damage(cause)

    def damage(self, cause: str) -> ValueError:
        return ValueError(f"{self.name} is damaged: {cause}; use another copy")

    def truncation(self) -> EOFError:
        return EOFError(f"{self.name} is truncated: it ends before its data does; copy it again")

    def peek(self, size: int) -> bytes:
        self._ahead += read_up_to(self._stream, size - len(self._ahead))
        return bytes(self._ahead[:size])

    def take(self, size: int) -> bytearray:
        data = read_up_to(self._stream, size - len(self._ahead))
        data[:0] = self._ahead[:size]
        del self._ahead[:size]
        if len(data) < size:
            raise self.truncation()
        return data

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def flag(self) -> bool:
        return bool(self.take(1)[0])

    def array(self, dtype: str, *shape: int) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if self._size is not None:
            start = self._stream.tell() - len(self._ahead)
            if start + size > self._size:
                raise self.truncation()
            if size >= _MAPPED_BYTES:
                self._ahead.clear()
                large = self._large_array(dtype, start, shape)
                self._stream.seek(start + size)
                return self._checked(large) if size < _CHECKED_BYTES else large
        array = np.frombuffer(self.take(size), dtype).reshape(shape)
        return self._checked(array) if size else aligned_zeros(shape, dtype)

    def _large_array(self, dtype: str, start: int, shape: tuple[int, ...]) -> np.ndarray:
        if self._maps:
            return np.memmap(self._stream, dtype, "c", start, shape)
        array = aligned_empty(shape, dtype)
        self._stream.seek(start)
        for rows in row_slices(array):  # so that Ctrl-C is heard
            if self._stream.readinto(array[rows].data) < array[rows].nbytes:  # type: ignore[attr-defined]
                raise self.truncation()
        return array

    def _checked(self, array: np.ndarray) -> np.ndarray:
        for rows in row_slices(array) if array.dtype.kind == "f" else ():
            self.require(np.isfinite(array[rows]).all(), "it holds a NaN or an infinity")
        return array


def _read_header(reader: _Reader) -> tuple[Header, bool]:
    """Also return whether the file has a version, and with that a prune size and flags."""
    opening, version = reader.peek(len(MAGIC)), 0
    if not opening:
        raise EOFError(f"{reader.name} is empty; save or copy it again")
    if MAGIC.startswith(opening):
        _, version = reader.unpack("<2i")
        if version > _VERSION:
            raise ValueError(
                f"{reader.name} has fastText format {version}, and this release reads up to "
                f"{_VERSION}; upgrade fastembed"
            )
    elif not is_fasttext(reader.peek(32)):
        raise ValueError(
            f"{reader.name} is not a fastText .bin or .ftz file; for a .vec or word2vec file use "
            "KeyedVectors.load_word2vec_format, and for what save wrote use its class's load"
        )
    if _is_florets(reader.peek(64)):
        raise ValueError(
            f"{reader.name} was written by floret, which hashes words in its own way; load the "
            ".vec file that floret wrote beside it"
        )
    header = Header(*reader.unpack("<12id"))
    loss, model = int(header.loss), int(header.model)
    is_known = 1 <= loss <= len(LOSSES) and 1 <= model <= len(MODELS)
    reader.require(is_known, "its loss or model is unknown")
    header = replace(header, loss=LOSSES[loss - 1], model=MODELS[model - 1])
    if header.model == "supervised" and version < 12:  # these never used character n-grams
        header = replace(header, maxn=0)
    reader.require(0 < header.dim <= checks.MAX_VECTOR_SIZE, f"its dim is {header.dim}")
    reader.require(header.bucket >= 0, f"its bucket is {header.bucket}")
    for name in ("minn", "maxn", "wordNgrams"):
        value = getattr(header, name)
        reader.require(0 <= value <= checks.MAX_NGRAM, f"its {name} is {value}")
    return header, opening == MAGIC


def _is_florets(header: bytes) -> bool:
    """It has a mode and a number of hashes before the last two settings."""
    if len(header) < 64:
        return False
    mode, hashes = struct.unpack_from("<2i", header, 44)
    return mode in (1, 2) and 1 <= hashes <= 4


def _read_notes(reader: _Reader) -> dict[str, Any]:
    if not (opening := reader.peek(len(_NOTES_MARK))) or not _NOTES_MARK.startswith(opening):
        return {}
    (size,) = reader.unpack(f"<{len(_NOTES_MARK)}xI")
    reader.require(size <= _LONGEST_NOTES, "its notes are too long")
    text = reader.take(size)
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise reader.damage("its notes cannot be read") from None


def _read_lexicon(
    reader: _Reader, header: Header, has_flags: bool
) -> tuple[Lexicon, np.ndarray | None]:
    size, words, labels, tokens = reader.unpack("<3iq")
    (pruned,) = reader.unpack("<q") if has_flags else (-1,)
    reader.require(min(words, labels) >= 0 and size == words + labels, "its sizes do not add up")
    reader.require(labels if header.model == "supervised" else words, "its dictionary is empty")
    reader.require(pruned <= header.bucket, "it keeps more buckets than it has")
    entries: list[bytes] = []
    details = bytearray()
    while len(entries) < size:
        data = reader.peek(checks.MAX_TOKEN_BYTES + BLOCK_BYTES)
        found, found_details, used = _rows.parse_entries(data, size - len(entries))
        if not found:
            reader.require(len(data) <= checks.MAX_TOKEN_BYTES, "a word has no end")
            raise reader.truncation()
        reader.take(used)
        entries += found
        details += found_details
    table = np.frombuffer(details, [("count", "<i8"), ("kind", "i1")])
    counts = np.array(table["count"])
    reader.require((table["kind"] == (np.arange(size) >= words)).all(), "it mixes words and labels")
    reader.require((counts >= 0).all(), "a count is negative")
    lexicon = Lexicon(entries[:words], counts[:words], entries[words:], counts[words:], tokens)
    if pruned < 0:
        return lexicon, None
    buckets, rows = reader.array("<i4", pruned, 2).T
    is_sound = (np.sort(rows) == np.arange(pruned)).all() and len(np.unique(buckets)) == pruned
    is_sound = is_sound and ((buckets >= 0) & (buckets < header.bucket)).all()
    reader.require(is_sound, "its pruned buckets do not fit its rows")
    return lexicon, buckets[np.argsort(rows)]


def _read_matrix(reader: _Reader, name: str, shape: tuple[int, int], is_quantized: bool) -> Matrix:
    has_norms = is_quantized and reader.flag()
    stated = reader.unpack("<2q")
    reader.require(stated == shape, f"its {name} matrix is {stated}, but its settings say {shape}")
    if not is_quantized:
        return reader.array("<f4", *shape)
    (size,) = reader.unpack("<i")
    reader.require(size >= 0, "its codes have a negative size")
    codes = reader.array("u1", size)
    centroids, pieces, piece_width = _read_quantizer(reader, shape[1])
    reader.require(size == shape[0] * pieces, f"its {name} codes do not fit its rows")
    matrix = Quantized(codes.reshape(shape[0], pieces), centroids, piece_width)
    if not has_norms:
        return matrix
    norm_codes = reader.array("u1", shape[0])
    return replace(matrix, norm_codes=norm_codes, norms=_read_quantizer(reader, 1)[0])


def _read_quantizer(reader: _Reader, width: int) -> tuple[np.ndarray, int, int]:
    stated, pieces, step, last = reader.unpack("<4i")
    is_sound = pieces > 0 and 0 < last <= step and stated == width == (pieces - 1) * step + last
    reader.require(is_sound, "a quantiser does not fit its matrix")
    return reader.array("<f4", CENTROIDS * width), pieces, step
