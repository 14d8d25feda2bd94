"""An array that is written once, in memory while it is small and on disk after that."""

import os
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from fastembed._base import checks

Folder = str | os.PathLike[str] | None


DEFAULT_MEMORY = 2**31
_LEAST_MEMORY = 2**20
_WRITTEN_BYTES = 2**20  # at a time


def check_memory(name: str, value: Any) -> int:
    if checks.integer(name, value) < _LEAST_MEMORY:
        raise ValueError(f"{name} is in bytes, and must be at least {_LEAST_MEMORY:,}, not {value}")
    return int(value)


def check_folder(name: str, folder: Any) -> str | None:
    if folder is None:
        return None
    if not isinstance(folder, str | os.PathLike):
        raise TypeError(f"{name} must be the path of a folder, not {folder!r}")
    if not os.path.isdir(os.path.expanduser(folder)):
        raise NotADirectoryError(f"{name} is {os.fspath(folder)!r}, which is no folder; create it")
    return os.fspath(folder)


@dataclass(frozen=True)
class Budget:
    """The memory that a job's data may take, and where the rest goes."""

    memory: int = DEFAULT_MEMORY
    folder: Folder = None

    @classmethod
    def checked(cls, memory_limit: Any, temp_dir: Any) -> "Budget":
        return cls(check_memory("memory_limit", memory_limit), check_folder("temp_dir", temp_dir))

    def eighths(self, count: int) -> int:
        return self.memory * count // 8


class Spool:
    """Rows of int32 values: append them, and then read slices, from any thread.

    Its file has no name, so the system removes it however the process ends.
    """

    dtype = np.dtype(np.int32)
    itemsize = 4

    def __init__(self, width: int, memory_limit: int, folder: Folder) -> None:
        self.shape, self.nbytes = (0, width), 0
        self._limit, self._folder = memory_limit, folder and os.path.expanduser(folder)
        self._held, self._lock = bytearray(), threading.Lock()
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def append(self, rows: np.ndarray) -> None:
        data = rows.reshape(-1).view(np.uint8).data
        self.shape, self.nbytes = (len(self) + len(rows), self.shape[1]), self.nbytes + len(data)
        if self.nbytes <= self._limit:
            self._held += data
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
                for start in range(0, len(self._held), _WRITTEN_BYTES):
                    self._file.write(self._held[start : start + _WRITTEN_BYTES])
                self._held = bytearray()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            self.close()
            raise OSError(
                error.errno,
                f"cannot write a temporary file in {self._folder or tempfile.gettempdir()}: "
                f"{error.strerror}; free some space, choose another temp_dir or raise memory_limit",
            ) from error

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self._file is None:
            return np.frombuffer(self._held, np.int32).reshape(self.shape)[rows]
        return self.gathered([rows.indices(len(self))[:2]])

    def gathered(self, spans: Sequence[tuple[int, int]]) -> np.ndarray:
        """Read several ranges of rows from the disk into one array."""
        found = np.empty((sum(stop - start for start, stop in spans), self.shape[1]), np.int32)
        room, row_bytes = found.reshape(-1).view(np.uint8).data, self.shape[1] * self.itemsize
        for start, stop in spans:
            size = (stop - start) * row_bytes
            if self._read_into(room[:size], start * row_bytes) != size:
                raise OSError("a temporary file has lost its end; check the disk of temp_dir")
            room = room[size:]
        return found

    def _read_into(self, room: memoryview, offset: int) -> int:
        assert self._file is not None
        if not hasattr(os, "preadv"):  # Windows, which has no fork either
            with self._lock:
                self._file.seek(offset)
                return int(self._file.readinto(room))  # type: ignore[attr-defined]
        done = 0  # forked processes share the file's position, so it is not used
        while done < len(room) and (
            size := os.preadv(self._file.fileno(), [room[done:]], offset + done)
        ):
            done += size
        return done

    def finished(self) -> Any:
        """Return the rows as an array if they are in memory, or else this spool."""
        return self[:] if self._file is None else self

    def flat(self, dtype: Any) -> np.ndarray:
        """Return all the bytes as one array, mapped if they are on disk."""
        if self._file is None:
            return np.frombuffer(self._held, dtype)
        return np.memmap(self._file, dtype, "r+")

    def close(self) -> None:
        self._held = bytearray()
        if self._file is not None:
            _discard(self._file)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()
