"""Signatures that `help` prints in short lines."""

import inspect
import textwrap
from typing import Any


class _Wrapped(inspect.Signature):
    """It is the whole signature, but its text leaves out the annotations."""

    def __str__(self) -> str:
        parameters = [each.replace(annotation=each.empty) for each in self.parameters.values()]
        text = str(inspect.Signature(parameters)).replace("<built-in function hash>", "hash")
        return textwrap.fill(text, 72, subsequent_indent="    ", break_on_hyphens=False)

    def format(self, **options: Any) -> str:  # which `help` calls from Python 3.13 on
        return str(self)


def wrap_signatures(kind: type) -> None:
    """Do so for the constructor and the methods that a class defines."""
    for member in vars(kind).values():
        if inspect.isfunction(function := getattr(member, "__func__", member)):
            wrap_signature(function)


def wrap_signature(function: Any) -> None:
    if function.__code__.co_argcount + function.__code__.co_kwonlyargcount > 4:
        function.__signature__ = _Wrapped.from_callable(function)
