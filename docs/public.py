"""Lists the public classes, functions and methods, for the site and for the test of docstrings."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

MODULES = (
    "models models.word2vec models.doc2vec models.fasttext models.phrases models.poincare "
    "models.callbacks fasttext fasttext.util counts senses hypernyms analysis analysis.bias "
    "analysis.plots retrieval distributed similarities utils parsing.preprocessing matutils "
    "scripts.glove2word2vec test.utils groups"
)


def places() -> dict[Any, tuple[str, str]]:
    """Return the module and the name under which each class or function is documented."""
    root, model = import_module("fastembed"), import_module("fastembed.fasttext.FastText")
    names = "train", "compare", "report", "Report", "export"
    found = {getattr(root, name): ("fastembed", name) for name in names}
    for path in (f"fastembed.{name}" for name in MODULES.split()):
        module = import_module(path)
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == path]
        for name in getattr(module, "__all__", own):
            if name[0] != "_" and callable(thing := getattr(module, name)):
                found.setdefault(thing, (path, name))
    return found | {model._FastText: (model.__name__, "_FastText")}


def members_of(kind: type, described: set[type]) -> Iterator[tuple[str, Any]]:
    """Yield methods and properties, but not those that come from a class with its own entry."""
    for name in (name for name in dir(kind) if name[0] != "_"):
        owner, member = next(x for x in kind.__mro__ if name in vars(x)), getattr(kind, name)
        if any(issubclass(x, owner) for x in described if issubclass(kind, x) and x is not kind):
            continue
        is_shown = isinstance(member, property | cached_property) or inspect.isroutine(member)
        is_ours = owner.__module__.startswith("fastembed")
        # scikit-learn adds these to every subclass.
        if is_shown and is_ours and not (name.startswith("set_") and name.endswith("_request")):
            yield name, member
