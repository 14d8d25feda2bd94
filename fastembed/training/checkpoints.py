"""Where a run stands, and when it pauses to save."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

_signals: list[int] = []  # that have asked runs to save and stop
_listeners: list[object] = []


@dataclass
class Position:
    """The chunks before this one are trained. The trainer keeps it current."""

    epoch: int = 0
    chunk: int = 0
    loss: float = 0.0  # of the epoch so far


@dataclass
class Checkpoints:
    save: Callable[[], None]
    seconds: float | None  # between saves; None for the end of each epoch
    saved_at: float = field(default_factory=time.monotonic)

    def is_due(self) -> bool:
        is_late = self.seconds is not None and time.monotonic() - self.saved_at >= self.seconds
        return is_late or bool(_signals)

    def take(self) -> None:
        self.save()
        self.saved_at = time.monotonic()
        if _signals:
            raise KeyboardInterrupt("stopped after saving a checkpoint; run it again to resume")

    @contextmanager
    def listening(self) -> Iterator[None]:
        _listeners.append(self)
        try:
            yield
        finally:
            _listeners.pop()


@contextmanager
def saving_on_signals() -> Iterator[None]:
    """Make Ctrl-C and SIGTERM wait for a checkpoint, if a run can take one. A second does not."""

    def handle(number: int, frame: Any) -> None:
        if _signals or not _listeners:
            raise KeyboardInterrupt
        _signals.append(number)

    is_main = threading.current_thread() is threading.main_thread()
    before = {x: signal.signal(x, handle) for x in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield
    finally:
        _signals.clear()
        for number, handler in before.items():
            signal.signal(number, handler)
