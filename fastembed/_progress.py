"""A progress bar for long work: shown on a terminal, silent elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
    if not (_is_wanted.get() and sys.stderr and sys.stderr.isatty()):
        yield lambda words: None
        return
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # tqdm would leave a thread running

    with Bar(
        desc=task, total=total, unit=unit, unit_scale=True, delay=_DELAY_SECONDS, leave=False
    ) as bar:
        yield bar.update
