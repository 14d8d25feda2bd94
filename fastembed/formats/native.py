"""The native file: named arrays and JSON settings in the safetensors layout."""

import json
import math
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from fastembed._base.arrays import aligned_empty, release_pages, row_slices
from fastembed.files import sharing
from fastembed.files.streams import (
    File,
    is_path,
    is_plain_file,
    local_path,
    name_of,
    open_to_read_bytes,
    open_to_write,
    read_up_to,
)

VERSION = 3
# What Python and NumPy raise for values of the wrong type, shape or size.
DAMAGE_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)

_MAX_HEADER_BYTES = 100_000_000  # as in the safetensors package
_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


class PickleFoundError(ValueError):
    """Its second argument is the bytes that were read."""


@dataclass(eq=False)
class Contents:
    kind: str
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]
    ignore: Collection[str] = ()  # while saving: the attributes to leave out, also of the parts

    def include(self, name: str, part: "Contents") -> None:
        """Nest another object, such as a model's vectors, under a name."""
        self.settings[name] = part.settings | {"kind": part.kind}
        self.arrays |= {f"{name}.{inner}": array for inner, array in part.arrays.items()}

    def part(self, name: str) -> "Contents":
        prefix, named = f"{name}.", self.arrays.items()
        arrays = {full[len(prefix) :]: array for full, array in named if full.startswith(prefix)}
        return Contents(self.settings[name]["kind"], self.settings[name], arrays)


@dataclass(frozen=True)
class _Tensor:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    begin: int
    end: int


def can_store(dtype: np.dtype[Any]) -> bool:
    return dtype.newbyteorder("<") in _DTYPE_NAMES


def save(file: File, contents: Contents) -> None:
    metadata = {"format": "fastembed", "version": str(VERSION), "kind": contents.kind}
    metadata["settings"] = json.dumps(contents.settings, default=_as_python)
    header: dict[str, Any] = {"__metadata__": metadata}
    # With the widest types first, every array is aligned without padding.
    arrays = sorted(contents.arrays.items(), key=lambda named: -named[1].itemsize)
    end = 0
    for name, array in arrays:
        if not can_store(array.dtype):
            raise TypeError(f"cannot save {name} of type {array.dtype}; use astype")
        dtype = _DTYPE_NAMES[array.dtype.newbyteorder("<")]
        span = [end, end := end + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % 64)
    if len(text) > _MAX_HEADER_BYTES:
        raise ValueError("the attributes are over 100 MB as JSON; name the large ones in `ignore`")
    with open_to_write(file) as stream:
        stream.write(len(text).to_bytes(8, "little") + text)
        for _, array in arrays:
            for rows in row_slices(array):
                stream.write(np.asarray(array[rows], array.dtype.newbyteorder("<")).tobytes())
                release_pages(array)


def load(file: File, mmap: str | None = None) -> Contents:
    if mmap not in (None, "r", "c", "r+"):
        raise ValueError(f"mmap must be None, 'r', 'c' or 'r+', not {mmap!r}")
    if mmap and not is_plain_file(file) and not (is_path(file) and _is_missing(file)):
        raise OSError(
            f"cannot memory-map {name_of(file)}: that takes the path of a local, uncompressed "
            "file; load it without mmap"
        )
    with (
        open(local_path(file), "r+b", opener=sharing.opener)
        if mmap == "r+"
        else open_to_read_bytes(file)
    ) as stream:
        contents, tensors, start = _read_header(stream, file)
        is_measured = is_plain_file(file)
        if is_measured:
            _check_size(file, os.fstat(stream.fileno()).st_size - start, tensors)
        for tensor in tensors:
            with reporting_damage(file):
                if mmap and tensor.end > tensor.begin:
                    mode: Any = mmap
                    array = np.memmap(
                        stream, tensor.dtype, mode, start + tensor.begin, tensor.shape
                    )
                    contents.arrays[tensor.name] = array
                else:
                    contents.arrays[tensor.name] = _read(stream, file, tensor, is_measured)
        # Reading to the end also makes a decompressor check its checksum.
        if is_path(file) and not is_measured and stream.read(1):
            raise _damage(file, "there are bytes after its last array")
    return contents


def read_kind(file: File) -> str:
    with open_to_read_bytes(file) as stream:
        return _read_header(stream, file)[0].kind


def is_native(opening: bytes | bytearray) -> bool:
    """Whether a file that starts so has this layout."""
    return opening[8:9] == b"{" and int.from_bytes(opening[:8], "little") <= _MAX_HEADER_BYTES


def is_pickle(opening: bytes | bytearray) -> bool:
    return opening[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


@contextmanager
def reporting_damage(file: File) -> Iterator[None]:
    """Turn whatever goes wrong in making sense of a file's contents into one clear error."""
    try:
        yield
    except KeyError as error:
        raise _damage(file, f"it lacks {error}") from error
    except DAMAGE_ERRORS as error:
        raise _damage(file, str(error)) from error


def _is_missing(file: File) -> bool:
    return "://" not in name_of(file) and not os.path.exists(local_path(file))


def _as_python(value: Any) -> Any:
    if not isinstance(value, np.generic):
        raise TypeError(f"cannot save a setting of type {type(value).__name__}")
    return value.item()


def _read_header(stream: IO[bytes], file: File) -> tuple[Contents, list[_Tensor], int]:
    """Return the contents without their arrays, where those lie, and where the data starts."""
    opening = read_up_to(stream, 9)
    if not opening:
        raise EOFError(f"{name_of(file)} is empty; save or copy it again")
    if not is_native(opening):
        if is_pickle(opening):
            raise PickleFoundError(f"{name_of(file)} is a pickle, not a fastembed file", opening)
        raise ValueError(
            f"{name_of(file)} is neither a fastembed file nor a binary pickle of gensim's; for "
            "word2vec or GloVe vectors use KeyedVectors.load_word2vec_format"
        )
    size = int.from_bytes(opening[:8], "little")
    text = opening[8:] + read_up_to(stream, size - 1)
    if len(text) < size:
        raise _truncation(file)
    with reporting_damage(file):
        header = json.loads(text)
        metadata = dict(header.pop("__metadata__", {}))
        version = int(metadata["version"]) if metadata.get("format") == "fastembed" else None
    if version is None:
        raise ValueError(
            f"{name_of(file)} is a safetensors file that fastembed did not save; read it with "
            "the safetensors package, and pass its rows to KeyedVectors.add_vectors"
        )
    if version > VERSION:
        raise ValueError(
            f"{name_of(file)} has format version {version}, and this release reads up to "
            f"{VERSION}; upgrade fastembed"
        )
    with reporting_damage(file):
        contents = Contents(str(metadata["kind"]), dict(json.loads(metadata["settings"])), {})
        return contents, _list_tensors(header), 8 + size


def _list_tensors(header: dict[str, Any]) -> list[_Tensor]:
    tensors = [
        _Tensor(name, _DTYPES[entry["dtype"]], tuple(entry["shape"]), *entry["data_offsets"])
        for name, entry in header.items()
    ]
    tensors.sort(key=lambda tensor: (tensor.begin, tensor.end))
    end = 0
    for tensor in tensors:
        numbers = (*tensor.shape, tensor.begin, tensor.end)
        if not (
            1 <= len(tensor.shape) <= 8
            and all(type(number) is int and number >= 0 for number in numbers)
            and tensor.begin == end
            and tensor.end - end == math.prod(tensor.shape) * tensor.dtype.itemsize
        ):
            raise ValueError(f"the shape of {tensor.name} does not fit its place")
        end = tensor.end
    return tensors


def _check_size(file: File, size: int, tensors: list[_Tensor]) -> None:
    stated = tensors[-1].end if tensors else 0
    if size < stated:
        raise _truncation(file)
    if size > stated:
        raise _damage(file, "there are bytes after its last array")


def _read(stream: IO[bytes], file: File, tensor: _Tensor, is_measured: bool) -> np.ndarray:
    size = tensor.end - tensor.begin
    if is_measured:
        data = aligned_empty((size,), np.uint8)
        found = sum(stream.readinto(data[part]) for part in row_slices(data))  # type: ignore[attr-defined]
    else:
        data = np.frombuffer(read_up_to(stream, size), np.uint8)
        found = len(data)
    if found < size:
        raise _truncation(file)
    return data.view(tensor.dtype).reshape(tensor.shape)


def _truncation(file: File) -> EOFError:
    return EOFError(f"{name_of(file)} is truncated: it ends before its data does; copy it again")


def _damage(file: File, cause: str) -> ValueError:
    return ValueError(f"{name_of(file)} is damaged: {cause}; use another copy")
