"""Dividing a corpus's files between workers, at line ends."""

import copy
import io
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from fastembed._files import File, is_path, is_plain_file, local_path, name_of
from fastembed.text.readers import LineSentence
from fastembed.text.records import holds_records

_REMOTE_BYTES = 2**27  # taken for a file whose size cannot be seen from here


class Span(NamedTuple):
    """The lines that start within these bytes of a file; with no `stop`, the whole file."""

    path: str
    start: int = 0
    stop: int | None = None


def divide(reader: LineSentence, count: int) -> list[list[Span]]:
    """Return up to `count` runs of spans, in the corpus's order and of about equal size."""
    if not all(map(is_path, files := reader._files())):
        raise ValueError("workers cannot read a stream; save the corpus where they all see it")
    paths = [
        os.path.abspath(local_path(x)) if os.path.exists(local_path(x)) else name_of(x)
        for x in files
    ]
    sizes = [os.path.getsize(path) if os.path.exists(path) else _REMOTE_BYTES for path in paths]
    share, done = sum(sizes) // count + 1, 0
    shards: list[list[Span]] = [[] for _ in range(count)]
    has_plain_lines = "a\n".encode(reader.encoding).endswith(b"a\n") and reader.limit is None
    for path, size in zip(paths, sizes, strict=True):
        is_records = reader.text_field or holds_records(path)
        if is_plain_file(path) and has_plain_lines and not is_records:
            for at in range(done // share, (done + size) // share + 1):
                shards[at].append(Span(path, max(at * share - done, 0), (at + 1) * share - done))
        else:
            shards[(done + size // 2) // share].append(Span(path))
        done += size
    return [shard for shard in shards if shard]


def reader_of(reader: LineSentence, spans: list[Span]) -> LineSentence:
    shard = copy.copy(reader)
    vars(shard)["_files"] = lambda: _opened(spans)
    return shard


def _opened(spans: list[Span]) -> Iterator[File]:
    for path, start, stop in spans:
        if stop is None:
            yield path
            continue
        with open(path, "rb") as stream:
            first, last = (_line_start(stream, at) for at in (start, stop))
            stream.seek(first)
            yield _Part(stream, last - first)  # type: ignore[misc]


def _line_start(stream: Any, at: int) -> int:
    if at:
        stream.seek(at - 1)
        while (part := stream.readline(2**20)) and not part.endswith(b"\n"):
            pass
    return int(stream.tell()) if at else 0


class _Part(io.RawIOBase):
    def __init__(self, stream: Any, size: int) -> None:
        self._stream, self._left = stream, size
        self.name = f"{stream.name} from byte {stream.tell():,}"

    def read(self, size: int = -1) -> bytes:
        data: bytes = self._stream.read(min(size, self._left))
        self._left -= len(data)
        return data
