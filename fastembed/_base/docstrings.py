"""An argument is described once, in a docstring. Flags and other docstrings take it from there."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Described = TypeVar("Described")


class Entry(NamedTuple):
    """One of the entries under "Parameters", which may describe several arguments together."""

    names: list[str]
    kind: str  # such as "int, default 5"
    text: str


def entries_of(described: Any) -> dict[str, Entry]:
    section = (inspect.getdoc(described) or "").partition("Parameters\n----------\n")[2]
    found = re.findall(r"^(\w[\w, ]*) : (.*)\n((?:    .*\n?)+)", section.partition("\n\n")[0], re.M)
    entries = (Entry(names.split(", "), kind, text.rstrip()) for names, kind, text in found)
    return {name: entry for entry in entries for name in entry.names}


def borrowing(source: Any) -> Callable[[Described], Described]:
    """Make a line ``<a b>`` of a docstring stand for the entries of these arguments in `source`."""
    entries = entries_of(source)

    def borrowed(line: re.Match[str]) -> str:
        chosen = (entries[name] for name in line[1].split())
        return "\n".join(f"{', '.join(names)} : {kind}\n{text}" for names, kind, text in chosen)

    def decorate(described: Described) -> Described:
        text = inspect.getdoc(described) if entries else ""  # Python may have dropped docstrings
        described.__doc__ = re.sub(r"^<([\w ]+)>$", borrowed, text or "", flags=re.M)
        return described

    return decorate
