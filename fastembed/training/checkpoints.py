"""When a session pauses to save: after an epoch, after some minutes, or on Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


@dataclass
class Checkpoints:
    save: Callable[[], None]
    seconds: float | None  # between saves; None for the end of each epoch
    saved_at: float = field(default_factory=time.monotonic)
    is_interrupted: bool = False

    def is_due(self) -> bool:
        is_late = self.seconds is not None and time.monotonic() - self.saved_at >= self.seconds
        return is_late or self.is_interrupted

    def take(self) -> None:
        self.save()
        self.saved_at = time.monotonic()

    def deferring_interrupts(self) -> AbstractContextManager[None]:
        """Make the first Ctrl-C set `is_interrupted` instead of raising. A second one raises."""

        def handle(number: int, frame: Any) -> None:
            if self.is_interrupted:
                raise KeyboardInterrupt
            self.is_interrupted = True

        raising = (x for x in _STOP_SIGNALS if signal.getsignal(x) is signal.default_int_handler)
        return _handling(raising, handle)


def saving_on_signals() -> AbstractContextManager[None]:
    """Make SIGTERM act as Ctrl-C does, which saves a run's checkpoint before it stops."""
    return _handling(_STOP_SIGNALS, signal.default_int_handler)


@contextmanager
def _handling(numbers: Iterable[int], handler: Any) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
