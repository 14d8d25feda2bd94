"""Keys as arrays: a kind for each, one run of bytes, and the offsets that cut it up."""

import json
import re
from functools import cached_property
from itertools import pairwise
from numbers import Number
from typing import Any

import numpy as np

_STR, _INT, _BYTES, _JSON = range(4)
_PARTS = ("kinds", "bytes", "offsets")
# Controls, line breaks and lone surrogates, or else a text that is wholly blank.
_UNREADABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|\A[\s\ufeff]*\Z")


def readable(key: Any) -> str:
    """Return a key as a label of one line. Joiners, which many scripts need, stay as they are."""
    text = str(key)
    return repr(text) if _UNREADABLE.search(text) else text


def has_numbers(keys: list[Any]) -> bool:
    return any(issubclass(kind, Number) for kind in set(map(type, keys)))


def pack_keys(name: str, keys: list[Any]) -> dict[str, np.ndarray]:
    """Return the three arrays, with names that start with `name`."""
    encoded = [_encode(key) for key in keys]
    pieces = [piece for _, piece in encoded]
    kinds = np.array([kind for kind, _ in encoded], np.uint8)
    offsets = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
    arrays: tuple[np.ndarray, ...] = kinds, np.frombuffer(b"".join(pieces), np.uint8), offsets
    return {f"{name}.{part}": array for part, array in zip(_PARTS, arrays, strict=True)}


class PackedKeys:
    """Saved keys, which can be searched without making a Python object of each."""

    def __init__(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        kinds, data, offsets = (np.asarray(arrays[f"{name}.{part}"]) for part in _PARTS)
        if not (
            kinds.dtype == data.dtype == np.uint8
            and offsets.dtype == np.int64
            and kinds.ndim == data.ndim == 1
            and offsets.shape == (len(kinds) + 1,)
            and (offsets[0], offsets[-1]) == (0, len(data))
            and (offsets[1:] >= offsets[:-1]).all()
            and kinds.max(initial=0) <= _JSON
        ):
            raise ValueError(f"the arrays of {name} do not fit each other")
        self._kinds, self._data, self._offsets = kinds, data, offsets
        # 1, 1.0 and True are one key, which their bytes do not show.
        self._is_plain = kinds.max(initial=0) < _JSON

    def __len__(self) -> int:
        return len(self._kinds)

    def __getitem__(self, row: int) -> Any:
        return _decode(self._kinds[row], self._bytes_at(row))

    def unpack(self) -> list[Any]:
        data, spans = self._data.tobytes(), pairwise(self._offsets.tolist())
        kinds = self._kinds.tolist()
        return [_decode(kind, data[a:b]) for kind, (a, b) in zip(kinds, spans, strict=True)]

    @cached_property
    def has_numbers(self) -> bool:
        return bool((self._kinds == _INT).any()) if self._is_plain else has_numbers(self.unpack())

    def can_find(self, key: Any) -> bool:
        return self._is_plain and type(key) in (str, int, bytes)

    def find(self, key: Any) -> int | None:
        """Return the row of a key that `can_find` accepts, in one pass over all keys."""
        kind, wanted = _encode(key)
        rows = np.flatnonzero((np.diff(self._offsets) == len(wanted)) & (self._kinds == kind))
        for at, byte in enumerate(wanted):
            if len(rows) <= 1:
                break
            rows = rows[self._data[self._offsets[rows] + at] == byte]
        return int(rows[-1]) if len(rows) and self._bytes_at(rows[-1]) == wanted else None

    def _bytes_at(self, row: int) -> bytes:
        return self._data[self._offsets[row] : self._offsets[row + 1]].tobytes()


def _encode(key: Any) -> tuple[int, bytes]:
    if isinstance(key, str):
        return _STR, key.encode("utf-8", "surrogatepass")
    if isinstance(key, bytes):
        return _BYTES, key
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return _INT, b"%d" % int(key)
    return _JSON, json.dumps(_as_json(key)).encode()


def _as_json(key: Any) -> Any:
    if isinstance(key, tuple):
        return [_as_json(part) for part in key]
    if isinstance(key, np.number | np.bool_):
        key = key.item()
    if not isinstance(key, str | int | float | None):
        raise TypeError(
            f"cannot save {key!r}: keys and their attributes must be str, int, bytes, float, "
            "None, or tuples of text and numbers; convert it to one of these"
        )
    return key


def _decode(kind: int, data: bytes) -> Any:
    try:
        if kind == _STR:
            return data.decode("utf-8", "surrogatepass")
        if kind == _BYTES:
            return data
        return int(data) if kind == _INT else _from_json(json.loads(data))
    except (ValueError, RecursionError):
        raise ValueError(f"the saved key {data[:40]!r} is damaged; use another copy") from None


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        raise ValueError("not a key")
    return tuple(map(_from_json, value)) if isinstance(value, list) else value
