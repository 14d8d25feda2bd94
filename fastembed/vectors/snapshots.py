"""Telling whether a public array or list has changed, without reading it each time.

Users may write to counts, locks and keys in place, and training keeps tables that follow from
them. A value can change only if its attribute is used, or through a reference taken earlier. While
neither is the case, the last copy of it stands. Otherwise the two are compared.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed.vectors._references import is_private


@dataclass(eq=False)
class _Snapshot:
    value: Any
    is_current: bool


def watched(name: str, make: Callable[[Any], Any] | None = None, *, doc: str) -> Any:
    """Return an attribute of which `snapshot` can be taken. `make` gives its first value."""

    def get(owner: Any) -> Any:
        if name not in vars(owner):
            if make is None:
                raise AttributeError(f"{type(owner).__name__} has no {name}")
            vars(owner).setdefault(name, make(owner))
        if taken := vars(owner).get("_snapshots", {}).get(name):
            taken.is_current = False
        return vars(owner)[name]

    def put(owner: Any, value: Any) -> None:
        vars(owner)[name] = value
        get(owner)

    def delete(owner: Any) -> None:
        get(owner)
        del vars(owner)[name]

    return property(get, put, delete, doc)


def peek(owner: Any, name: str) -> Any:
    """Return an attribute to code that neither changes it nor keeps it."""
    return vars(owner)[name] if name in vars(owner) else getattr(owner, name)


def snapshot(owner: Any, name: str, key: str | None = None) -> Any:
    """Return a copy of a watched attribute, or of one item of it, or None if there is no item.

    It is the same object for as long as the values are the same.
    """
    snapshots = vars(owner).setdefault("_snapshots", {})
    if (taken := snapshots.get(name)) is None or not taken.is_current:
        copy = _copy(peek(owner, name), key, taken and taken.value)
        is_shared = _is_shared(vars(owner), name)
        if key is not None and copy is not None:
            is_shared = is_shared or _is_shared(vars(owner)[name], key)
        taken = snapshots[name] = _Snapshot(copy, not is_shared)
    return taken.value


def _copy(value: Any, key: str | None, last: Any) -> Any:
    if (value := value if key is None else value.get(key)) is None:
        return None
    if isinstance(value, list):
        return last if isinstance(last, list) and value == last else list(value)
    return last if np.array_equal(value, last) else np.array(value)


def _is_shared(holder: dict[str, Any], name: str) -> bool:
    """Whether anything but `holder` may be able to write to one of its values."""
    if isinstance(holder[name], np.memmap):
        return bool(holder[name].mode != "r")
    return not is_private(holder, name)
