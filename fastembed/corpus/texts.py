"""Raw texts with their other columns, from files or from memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastembed.files.lines import Decoding, blocks_of
from fastembed.files.reader import read_records
from fastembed.files.records import Fields, Records
from fastembed.files.streams import File, is_local, is_path, local_path, name_of


class Run(NamedTuple):
    """Some texts as they were written, and the records that begin with them."""

    texts: list[str]
    records: Records


class Texts:
    name: str
    fields: Fields

    def records(self) -> Iterator[Records]:
        raise NotImplementedError

    def runs(self) -> Iterator[Run]:
        return (Run(records.texts(), records) for records in self.records())

    def blocks(self) -> Iterator[str]:
        """Yield the texts in blocks of bounded size, where LF alone ends each text."""
        return (block for run in self.runs() for block in blocks_of(run.texts))

    def marks(self) -> Any:
        """Return something that changes when the texts do, or None if nothing would."""
        return None


@dataclass(frozen=True)
class InMemory(Texts):
    """Strings or records in memory. `make` starts a pass."""

    make: Callable[[], Iterable[Records]]
    fields: Fields
    name: str = "the corpus"

    def records(self) -> Iterator[Records]:
        return iter(self.make())


@dataclass(frozen=True)
class Files(Texts):
    files: list[File]
    fields: Fields
    decoding: Decoding
    limit: int | None = None  # on the texts of each file
    are_whole: bool = False  # each file is one text

    @property
    def name(self) -> str:  # type: ignore[override]
        return ", ".join(map(name_of, self.files[:3])) or "the corpus"

    def records(self) -> Iterator[Records]:
        return (records for file in self.files for records in self._read(file))

    def runs(self) -> Iterator[Run]:
        for file in self.files:
            runs = self._limited(self._read(file))
            if self.are_whole:
                parts = list(runs)
                yield Run(["\n".join(x for run in parts for x in run.texts)], parts[0].records)
            else:
                yield from runs

    def blocks(self) -> Iterator[str]:
        """Plain text goes straight through, however long its lines are."""
        for file in self.files:
            if self.limit is None:
                blocks = (x for run in self._read(file, splits_lines=True) for x in run.blocks())
            else:
                blocks = (
                    x for run in self._limited(self._read(file)) for x in blocks_of(run.texts)
                )
            if self.are_whole:
                yield from (block.replace("\n", "\r") for block in blocks)
                yield "\n"
            else:
                yield from blocks

    def marks(self) -> Any:
        marks: list[Any] = [self]
        for file in self.files:
            if is_local(file):
                status = os.stat(local_path(file))
                marks.append((status.st_ino, status.st_size, status.st_mtime_ns))
            elif _can_rewind(file):
                return None
        return marks

    def _read(self, file: Any, splits_lines: bool = False) -> Iterator[Records]:
        if _can_rewind(file):
            file.seek(0)
        return read_records(file, self.fields, self.decoding, splits_lines)

    def _limited(self, runs: Iterator[Records]) -> Iterator[Run]:
        left = self.limit
        for records in runs:
            yield Run(texts := records.texts()[:left], records)
            if left is not None and not (left := left - len(texts)):
                return


def _can_rewind(file: Any) -> bool:
    return not is_path(file) and getattr(file, "seekable", bool)()
