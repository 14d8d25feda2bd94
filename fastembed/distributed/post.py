"""Letters between a group's workers. They travel as calls on Dask actors, past the scheduler."""

import threading
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastembed.distributed.calls import dask

_PATIENCE = 0.2  # seconds between looks at whether to go on waiting


class BrokenGroupError(RuntimeError):
    """A worker is lost, or the client has halted the group. It can form another."""


@dataclass(frozen=True, eq=False)
class Letter:
    subject: Hashable
    sender: int
    contents: Any


class Post:
    """One worker's end. Workers are known by their rank, which is their place in `actors`."""

    def __init__(self) -> None:
        self.rank = 0
        self.actors: Sequence[Any] = ()  # whose `deliver` calls their own post's `accept`
        self._letters: dict[tuple[Hashable, int], Any] = {}
        self._arrival, self._is_closed = threading.Condition(), False

    def accept(self, letter: Letter) -> None:
        with self._arrival:
            self._letters[letter.subject, letter.sender] = letter.contents
            self._arrival.notify_all()

    def close(self) -> None:
        """Make all waiting fail, now and later."""
        with self._arrival:
            self._is_closed = True
            self._arrival.notify_all()

    def check_open(self) -> None:
        if self._is_closed:
            raise BrokenGroupError("the group was halted")

    def send(self, subject: Hashable, contents: dict[int, Any]) -> None:
        """Send each rank its contents, and wait until they have arrived."""
        self.check_open()
        calls = [
            self.actors[rank].deliver(Letter(subject, self.rank, each))
            for rank, each in contents.items()
        ]
        for call in calls:
            while True:
                self.check_open()
                try:
                    with suppress(dask().TimeoutError):  # before Python 3.11, not the built-in
                        call.result(_PATIENCE)
                        break
                except OSError as error:
                    raise BrokenGroupError("one worker cannot reach another") from error

    def receive(self, subject: Hashable, sender: int) -> Any:
        with self._arrival:
            while (subject, sender) not in self._letters:
                self.check_open()
                self._arrival.wait()
            return self._letters.pop((subject, sender))

    def swap(self, subject: Hashable, contents: list[Any]) -> list[Any]:
        """Give each rank its item, and return the item that each has for this one."""
        ranks = range(len(contents))
        self.send(subject, {rank: contents[rank] for rank in ranks if rank != self.rank})
        return [contents[x] if x == self.rank else self.receive(subject, x) for x in ranks]
