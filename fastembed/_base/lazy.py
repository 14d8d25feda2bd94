"""Module `__getattr__`s, for the estimators and for the parts of gensim that are left out."""

import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_GAP = (
    "; fastembed covers only gensim's embeddings. For the rest, install gensim, keep its name in "
    "your imports, and put `import fastembed.alias` above them"
)
_estimators: dict[str, dict[str, str]] = {}  # by package: each name's module


def export_estimators(package: str, **module_of: str) -> None:
    """Give a package these names on first use, because scikit-learn is optional and slow to import.

    They are listed only where asking for them cannot fail.
    """
    names, _estimators[package] = vars(sys.modules[package]), module_of
    listed = list(module_of) if find_spec("sklearn") else []
    names.update(__getattr__=partial(_look_up, package, ""), __dir__=lambda: [*names, *listed])
    names["__all__"] += listed


def explain_gaps(*modules: ModuleType) -> None:
    """Make modules that mirror gensim's say where to find a name that they lack."""
    for module in modules:
        vars(module)["__getattr__"] = partial(_look_up, module.__name__, _GAP)


def _look_up(module: str, hint: str, name: str) -> Any:
    if home := _estimators.get(module, {}).get(name):
        return getattr(import_module(home), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}{hint}")
