"""Write reference.md from the docstrings: `make reference`."""

import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

MODULES = (
    "models models.word2vec models.doc2vec models.fasttext models.phrases models.poincare "
    "models.callbacks fasttext counts senses hypernyms analysis analysis.bias analysis.plots "
    "retrieval distributed similarities utils parsing.preprocessing matutils "
    "scripts.glove2word2vec test.utils"
)


class _Shown(str):
    __repr__ = str.__str__


def signature_of(name: str, function: Any) -> str:
    """Annotations are left out, and defaults are shown alike on every version of Python."""
    parameters = []
    for each in inspect.signature(function).parameters.values():
        default = each.default
        if default is not each.empty and not isinstance(default, str | float | int | tuple | None):
            default = _Shown(getattr(default, "__name__", "..."))
        if each.name != "self":
            parameters.append(each.replace(annotation=each.empty, default=default))
    return f"{name}{inspect.Signature(parameters)}"


def members_of(kind: type, described: set[type]) -> Iterator[str]:
    """Those that come from a class with its own entry are left to that."""
    internal = {name for base in kind.__mro__ for name in vars(base).get("INTERNAL", ())}
    for name in (name for name in dir(kind) if name[0] != "_" and name not in internal):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        member = getattr(kind, name)
        if any(issubclass(x, owner) for x in described if issubclass(kind, x) and x is not kind):
            continue
        is_attribute = isinstance(member, property | cached_property)
        is_method = inspect.isroutine(member) and callable(member)
        if owner.__module__.startswith("fastembed") and (is_attribute or is_method):
            summary = " ".join((inspect.getdoc(member) or "").split("\n\n")[0].split())
            yield f"- `{name if is_attribute else signature_of(name, member)}` {summary}".strip()


def entry_of(name: str, thing: Any, described: set[type]) -> str:
    is_class = inspect.isclass(thing)
    call = textwrap.fill(signature_of(name, thing), 100, subsequent_indent="    ")
    text = f"{call}\n\n{inspect.cleandoc(thing.__doc__ or '')}".strip()
    parts = [f"### {name}", f"```text\n{text}\n```"]
    if is_class:
        parents = [base.__name__ for base in thing.__mro__[1:] if base in described]
        parts += [f"It also has the members of [{x}](#{x.lower()})." for x in parents[:1]]
        parts.append("\n".join(members_of(thing, described)))
    return "\n\n".join(filter(None, parts))


def page() -> str:
    root = import_module("fastembed")
    places = {getattr(root, name): ("fastembed", name) for name in ("train", "report", "Report")}
    for path in (f"fastembed.{name}" for name in MODULES.split()):
        module = import_module(path)
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == path]
        for name in getattr(module, "__all__", own):
            if name[0] != "_" and callable(thing := getattr(module, name)):
                places.setdefault(thing, (path, name))
    described = set(filter(inspect.isclass, places))
    parts = ["# API reference", "`make reference` builds this page from the docstrings."]
    for thing, (path, name) in places.items():
        parts += [] if f"## {path}" in parts else [f"## {path}"]
        parts.append(entry_of(name, thing, described))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
