"""Reaching Dask, which is optional, and running a function on its workers."""

import secrets
import warnings
from collections.abc import Callable
from typing import Any

from fastembed._base import checks


def dask() -> Any:
    return checks.optional_module("distributed", "distributed")


def own_address() -> str:
    return str(dask().get_worker().address)


def submit(client: Any, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Run a function on a worker. Dask is kept from searching its arguments for other tasks."""
    with warnings.catch_warnings():
        # The model goes inside a task, since scattered data would be lost with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        key = f"{function.__name__}-{secrets.token_hex(8)}"
        return client.submit(_Call.run, _Call(function, arguments), key=key, **options)


class _Call:
    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments = function, arguments

    def run(self) -> Any:
        return self._function(*self._arguments)
