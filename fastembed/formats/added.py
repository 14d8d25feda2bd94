"""The attributes that users add to an object, as JSON and arrays.

A value that JSON would not give back as it is becomes ``[tag, payload]``. Only the types listed
here are ever made on loading, so a file cannot name code to run.
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from datetime import date, datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from fastembed.formats.native import Contents, can_store

_SCALARS = (type(None), bool, int, float, str)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, OrderedDict, Counter)}
_FACTORIES = {kind.__name__: kind for kind in (int, float, str, list, set, dict, Counter)}
# For each tag: the type, and the conversions to text and back.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "complex": (complex, str, complex),
    "path": (type(Path()), str, Path),
    "date": (date, date.isoformat, date.fromisoformat),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
}


class UnsavableError(Exception):
    """Its argument describes the value."""


def is_plain(value: Any) -> bool:
    """Whether JSON gives this value back with the same types."""
    if type(value) is dict:
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    return all(map(is_plain, value)) if type(value) is list else type(value) in _SCALARS


def encode(value: Any, contents: Contents) -> Any:
    """Return a value as JSON. Its arrays and saved objects go into `contents`."""
    kind, tag = type(value), type(value).__name__
    if kind in _SCALARS:
        return value
    if kind in _COLLECTIONS.values():
        return [tag, [encode(item, contents) for item in value]]
    if kind in _MAPPINGS.values():
        return [tag, [[encode(part, contents) for part in pair] for pair in value.items()]]
    if kind is defaultdict and value.default_factory in _FACTORIES.values():
        return [tag, [value.default_factory.__name__, encode(dict(value), contents)]]
    if kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
        return _encode_numpy(value, contents)
    if hasattr(kind, "_saved_fields"):
        contents.include(name := _new_name(contents), value._to_contents(contents.ignore))
        return ["object", name]
    # A time's text keeps its offset from UTC, but not a named zone's rules.
    if kind is not datetime or isinstance(value.tzinfo, timezone | None):
        for tag, (known, as_text, _) in _TEXTS.items():
            if kind is known:
                return [tag, as_text(value)]
    raise UnsavableError(f"a value of type {kind.__name__}")


def decode(saved: Any, contents: Contents, load_object: Callable[[Contents], Any]) -> Any:
    """Return the value that `encode` was given."""

    def inner(item: Any) -> Any:
        return decode(item, contents, load_object)

    if not isinstance(saved, list):
        return saved
    match saved:
        case [tag, items] if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](map(inner, items))
        case [tag, pairs] if tag in _MAPPINGS:
            return _MAPPINGS[tag]({inner(key): inner(item) for key, item in pairs})
        case ["defaultdict", [factory, items]]:
            return defaultdict(_FACTORIES[factory], inner(items))
        case [tag, text] if tag in _TEXTS:
            return _TEXTS[tag][2](text)
        case ["scalar", [dtype, data]]:
            return np.ndarray((), _dtype(inner(dtype)), bytearray.fromhex(data))[()]
        case ["array", [dtype, shape, name]]:
            return contents.arrays[name].view(_dtype(inner(dtype))).reshape(shape)
        case ["objects", [shape, items]]:
            return np.fromiter(map(inner, items), object, len(items)).reshape(shape)
        case ["object", name]:
            return load_object(contents.part(name))
    raise ValueError(f"the added value {saved!r:.60} is of no known type")


def _encode_numpy(value: Any, contents: Contents) -> Any:
    array = np.asarray(value)
    if array.dtype == object:
        return ["objects", [array.shape, [encode(item, contents) for item in array.flat]]]
    if array.dtype.hasobject:
        raise UnsavableError(f"an array of {array.dtype}")
    dtype = encode(dtype_to_descr(array.dtype), contents)
    if isinstance(value, np.generic):
        return ["scalar", [dtype, array.tobytes().hex()]]
    flat, name = array.ravel(), _new_name(contents)
    is_number = can_store(array.dtype) and array.dtype.isnative
    contents.arrays[name] = flat if is_number else flat.view(np.uint8)
    return ["array", [dtype, array.shape, name]]


def _dtype(description: Any) -> np.dtype[Any]:
    dtype = descr_to_dtype(description)
    if dtype.hasobject:  # the file's bytes would be taken for pointers
        raise ValueError(f"an added array has the type {dtype}")
    return dtype


def _new_name(contents: Contents) -> str:
    return f"added.{len(contents.arrays) + len(contents.settings)}"
