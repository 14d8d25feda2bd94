"""Every public callable has a numpydoc docstring. pytest runs their examples as doctests."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

PUBLIC = runpy.run_path(Path(__file__).parents[1] / "docs" / "public.py")
PLACES = PUBLIC["places"]()
CLASSES = set(filter(inspect.isclass, PLACES))


def sections_of(text):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}$", text, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def faults_of(thing):
    text = inspect.getdoc(thing) or ""
    if not re.match(r"\S[^\n]*[.?]$", text, re.M):
        yield "no summary of one line"
    if not (inspect.isclass(thing) or inspect.isfunction(thing) or inspect.ismethod(thing)):
        return
    sections = sections_of(text)
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return
    if inspect.isclass(thing) and ">>>" not in sections.get("Examples", ""):
        yield "no example"
    fields = sections.get("Attributes", "") if inspect.isclass(thing) else ""  # as of a dataclass
    listed = fields + sections.get("Parameters", "")
    entries = {
        name.strip("*\\ "): kind
        for line in re.findall(r"^\S.*", listed, re.M)
        for names, _, kind in [line.partition(" : ")]
        for name in names.split(",")
    }
    signature = inspect.signature(thing)
    for name, parameter in signature.parameters.items():
        if name == "self" or name[0] == "_" or parameter.kind.name.startswith("VAR"):
            continue
        if name not in entries:
            yield f"{name} is not described"
        elif parameter.default is not parameter.empty and not re.search(
            "default|optional", entries[name]
        ):
            yield f"{name} has no default"
    gives = inspect.isclass(thing) or signature.return_annotation in (None, "None")
    if not gives and not (
        text.startswith(("Return", "Yield")) or {"Returns", "Yields"} & {*sections}
    ):
        yield "what it returns is not described"


def all_faults(thing):
    members = PUBLIC["members_of"](thing, CLASSES) if thing in CLASSES else ()
    found = {name: list(faults_of(each)) for name, each in [("", thing), *members]}
    return {name: faults for name, faults in found.items() if faults}


@pytest.mark.parametrize("thing", PLACES, ids=[name for _, name in PLACES.values()])
def test_it_is_described(thing):
    assert all_faults(thing) == {}


def test_faults_are_seen():
    def vague(size, rate=1) -> int:
        """Do something.

        Parameters
        ----------
        rate : float
        """

    assert list(faults_of(vague)) == [
        "size is not described",
        "rate has no default",
        "what it returns is not described",
    ]
