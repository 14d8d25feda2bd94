"""A progress bar for long work: shown on a terminal and in a notebook, and silent elsewhere."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

_DELAY_SECONDS = 0.5
_is_wanted = ContextVar("progress", default=True)


@contextmanager
def progress_shown(is_wanted: bool) -> Iterator[None]:
    token = _is_wanted.set(is_wanted)
    try:
        yield
    finally:
        _is_wanted.reset(token)


@contextmanager
def word_progress(
    task: str, total: int | None = None, unit: str = " words"
) -> Iterator[Callable[[int], object]]:
    """Give a function to call with each number of words done."""
    disable = (False if _is_in_notebook() else None) if _is_wanted.get() and sys.stderr else True
    look = {"desc": task, "total": total, "unit": unit, "unit_scale": True, "leave": False}
    with _bar_class()(**look, delay=_DELAY_SECONDS, disable=disable) as bar:
        yield bar.update


def _is_in_notebook() -> bool:
    """Its output is no terminal, but it redraws a line as one does, and needs no widgets for it."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel")


@cache
def _bar_class() -> Any:
    from tqdm import tqdm

    # Left alone, tqdm keeps a thread running and makes a lock between processes.
    return type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})
