"""Exports the estimators on first use, because scikit-learn is optional and slow to import."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def export_estimators(package: str, **module_of: str) -> None:
    """Give a package these names. They are listed only where asking for them cannot fail."""
    names = vars(sys.modules[package])

    def lookup(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(module_of[name]), name)

    listed = list(module_of) if find_spec("sklearn") else []
    names.update(__getattr__=lookup, __dir__=lambda: [*names, *listed])
    names["__all__"] += listed
