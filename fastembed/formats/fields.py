"""Declared fields: each says how one attribute of an object is kept in a native file.

A class lists them as `_saved_fields`; see `Saveable`. A field's `key` is its name in the file.
That is the attribute's name unless it is given, and it must never change once it is released.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastembed.formats.keys import PackedKeys, pack_keys
from fastembed.formats.native import Contents

_REQUIRED: Any = object()


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Field:
    """A value that JSON can hold. The subclasses keep other kinds of value.

    Parameters
    ----------
    saved_as, loaded_as
        Convert the attribute on its way to the file and back. The second may refuse it.
    taken_from
        Gets the value to save from its owner, where that is not simply the attribute.
    default
        Makes the field optional: this value is not written, and a file without the field gives it.
    """

    name: str
    key: str = ""
    _: KW_ONLY
    saved_as: Callable[[Any], Any] = _unchanged
    loaded_as: Callable[[Any], Any] = _unchanged
    taken_from: Callable[[Any], Any] | None = None
    default: Any = _REQUIRED

    @property
    def names(self) -> tuple[str, ...]:
        """The attributes that this field answers for."""
        return (self.name,)

    @property
    def is_optional(self) -> bool:
        return self.default is not _REQUIRED

    def save(self, owner: Any, contents: Contents) -> None:
        if self.taken_from:
            value = self.taken_from(owner)
        else:
            value = getattr(owner, self.name, *[self.default] * self.is_optional)
        if value is not self.default:
            self.write(contents, self.key or self.name, self.saved_as(value))

    def load(self, owner: Any, contents: Contents) -> None:
        key = self.key or self.name
        if not self.is_optional or _holds(contents, key):
            setattr(owner, self.name, self.loaded_as(self.read(contents, key)))
        else:
            setattr(owner, self.name, self.default)

    def write(self, contents: Contents, key: str, value: Any) -> None:
        contents.settings[key] = value

    def read(self, contents: Contents, key: str) -> Any:
        return contents.settings[key]


@dataclass(frozen=True, kw_only=True)
class Array(Field):
    """An array. It stays mapped if the file is, unless it is to be copied as a `dtype`."""

    ndim: int | None = None
    dtype: DTypeLike | None = None

    def write(self, contents: Contents, key: str, value: Any) -> None:
        contents.arrays[key] = value if hasattr(value, "dtype") else np.asarray(value)

    def read(self, contents: Contents, key: str) -> np.ndarray:
        array = contents.arrays[key]
        if self.ndim not in (None, array.ndim):
            raise ValueError(f"{key} has {array.ndim} dimensions, not {self.ndim}")
        return array if self.dtype is None else np.array(array, self.dtype)


class Keys(Field):
    """A list of keys, such as words."""

    def write(self, contents: Contents, key: str, value: Any) -> None:
        contents.arrays |= pack_keys(key, list(value))

    def read(self, contents: Contents, key: str) -> list[Any]:
        return PackedKeys(key, contents.arrays).unpack()


class LazyKeys(Keys):
    """Keys that are loaded as `PackedKeys`, so that a large file opens at once."""

    def read(self, contents: Contents, key: str) -> Any:
        return PackedKeys(key, contents.arrays)


@dataclass(frozen=True, kw_only=True)
class Table(Field):
    """A dict of numbers, whose values are the array `values_key`. An empty one may be left out."""

    values_key: str
    dtype: DTypeLike = np.float64

    def write(self, contents: Contents, key: str, value: Any) -> None:
        contents.arrays |= pack_keys(key, list(value))
        contents.arrays[self.values_key] = np.array(list(value.values()), self.dtype)

    def read(self, contents: Contents, key: str) -> dict[Any, Any]:
        if not _holds(contents, key):
            return {}
        keys, values = PackedKeys(key, contents.arrays).unpack(), contents.arrays[self.values_key]
        return dict(zip(keys, values.reshape(len(keys)).tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class Part(Field):
    """Another saved object, of the class `kind` or a subclass."""

    kind: Any

    def write(self, contents: Contents, key: str, value: Any) -> None:
        takes_ignore = hasattr(value, "_saved_fields")
        contents.include(key, value._to_contents(*[contents.ignore] * takes_ignore))

    def read(self, contents: Contents, key: str) -> Any:
        return self.kind._from_contents(contents.part(key))


class Group:
    """Fields whose JSON values are kept together, under one key."""

    def __init__(self, key: str, *fields: Field) -> None:
        self.key, self.fields = key, fields
        self.names = tuple(name for field in fields for name in field.names)

    def save(self, owner: Any, contents: Contents) -> None:
        contents.settings.setdefault(self.key, {})
        for field in self.fields:
            field.save(owner, self._within(contents))

    def load(self, owner: Any, contents: Contents) -> None:
        for field in self.fields:
            field.load(owner, self._within(contents))

    def _within(self, contents: Contents) -> Contents:
        return replace(contents, settings=contents.settings[self.key])


class Record(Group):
    """An attribute whose own attributes are the fields. `make` takes them back as keywords."""

    def __init__(self, name: str, make: Callable[..., Any], *fields: Field) -> None:
        self.name, self.names, self.make, self.fields = name, (name,), make, fields

    def save(self, owner: Any, contents: Contents) -> None:
        for field in self.fields:
            field.save(getattr(owner, self.name), contents)

    def load(self, owner: Any, contents: Contents) -> None:
        values = SimpleNamespace()
        for field in self.fields:
            field.load(values, contents)
        setattr(owner, self.name, self.make(**vars(values)))


def _holds(contents: Contents, key: str) -> bool:
    names = (*contents.settings, *contents.arrays)
    return any(name == key or name.startswith(f"{key}.") for name in names)
