"""A progress bar for long work: shown on a terminal, silent elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY_SECONDS = 0.5


@contextmanager
def word_progress(task: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Give a function to call with each number of words done."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda words: None
        return
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # tqdm would leave a thread running

    with Bar(
        desc=task, total=total, unit=" words", unit_scale=True, delay=_DELAY_SECONDS, leave=False
    ) as bar:
        yield bar.update
