"""Flags for a function's arguments, with the types and the help that its docstring gives them."""

import argparse
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

from fastembed._base.docstrings import Entry, entries_of

# Quoted text is the user's own, so it is matched only to be passed over.
_ARGUMENT = re.compile(
    r"""'[^']*'|(?<![\w./(-])(?P<name>\w+)(?:=(?P<value>'\w+'|"\w+"|[\w.]*\w))?(?![\w(]|\.\w)"""
)
_SYNONYMS = (
    "vectorsize dim size dimension dimensions",
    "epochs epoch iter iterations",
    "workers thread threads jobs njobs",
    "alpha lr learningrate",
    "window ws",
    "negative neg",
    "sample t",
    "topn k top",
)
RUNNING = "checkpoint checkpoint_minutes deterministic"  # which `Word2Vec` describes


def add(parser: Any, described: Any, names: str, **changes: dict[str, Any]) -> None:
    """Add a flag for each of these arguments. One that is not given is None.

    `changes` holds further arguments of `add_argument` for some of them, and perhaps "flags".
    """
    entries = entries_of(described)
    for name in names.split():
        entry = entries.get(name, Entry([name], "", ""))  # Python may have dropped the docstrings
        how = {"dest": name, "help": _help(name, entry), **_type(entry)} | changes.get(name, {})
        if how.get("action") == "store_const":
            del how["type"], how["nargs"]
        parser.add_argument(*how.pop("flags", [flag_of(name)]), **how)


def flag_of(name: str) -> str:
    return "--" + re.sub("(?=[A-Z])|_", "-", name).lower()


def given(options: argparse.Namespace, names: str | Iterable[str]) -> dict[str, Any]:
    names = names.split() if isinstance(names, str) else names
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _type(entry: Entry) -> dict[str, Any]:
    if entry.kind.startswith(("bool", "{0, 1}")):
        return {"type": int, "nargs": "?", "const": 1, "metavar": "0|1"}
    if entry.kind.startswith(("int", "float")):
        return {"type": int if entry.kind.startswith("int") else float, "metavar": "N"}
    choices = re.match(r'\{(".*")\}', entry.kind)
    return {"metavar": "|".join(re.findall(r"\w+", choices[1])) if choices else "X"}


def _help(name: str, entry: Entry) -> str:
    text = " ".join(entry.text.split()).replace("%", "%%")
    text = re.sub(r"``(\w+)=(\w+)``", lambda x: f"{flag_of(x[1])} {x[2]}", text).replace("`", "")
    if not (stated := re.search("default (.*)", entry.kind)):
        return text
    defaults = re.split(", | and ", stated[1])
    default = defaults[entry.names.index(name)] if len(defaults) == len(entry.names) else stated[1]
    return "{} (default: {})".format(text, default.strip('`"'))


def meant_by(typed: str, flags: Collection[str]) -> str | None:
    """Return the flag that another spelling, another program's name or a slip stands for."""
    spelt = {re.sub("[-_]", "", flag).lower(): flag for flag in sorted(flags, reverse=True)}
    name = re.sub("[-_]", "", typed).lower()
    same = (other for names in _SYNONYMS if name in names.split() for other in names.split())
    found = [x for x in (name, *same) if x in spelt] or get_close_matches(name, spelt, 1, 0.7)
    return spelt[found[0]] if found else None


def in_remedy(message: str, flags: Collection[str]) -> str:
    """Spell the arguments that an error's remedy names as the command's flags."""

    def spelt(found: re.Match[str]) -> str:
        name, value = found["name"], found["value"]
        if not name or flag_of(name) not in flags or not (value or "_" in name):
            return found[0]
        if value in ("True", "False"):
            switch = flag_of(name if value == "True" else f"no_{name}")
            return switch if switch in flags else f"{flag_of(name)} {int(value == 'True')}"
        return flag_of(name) + (" " + value.strip("'\"") if value else "")

    cause, mark, remedy = message.rpartition("; ")
    return cause + mark + _ARGUMENT.sub(spelt, remedy) if mark else message
