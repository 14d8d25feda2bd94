"""Dividing a corpus's files between workers, at line ends."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from fastembed.corpus.split import SplitTexts
from fastembed.files.reader import FORMATS
from fastembed.files.streams import is_path, is_plain_file, local_path, name_of, suffix_of

_REMOTE_BYTES = 2**27  # taken for a file whose size cannot be seen from here


class Span(NamedTuple):
    """The lines that start within these bytes of a file; with no `stop`, the whole file."""

    path: str
    start: int = 0
    stop: int | None = None


def divide(texts: Any, count: int) -> list[list[Span]]:
    """Return up to `count` runs of spans, in the corpus's order and of about equal size."""
    if not all(map(is_path, files := texts.files)):
        raise ValueError("workers cannot read a stream; save the corpus where they all see it")
    paths = [
        os.path.abspath(local_path(x)) if os.path.exists(local_path(x)) else name_of(x)
        for x in files
    ]
    sizes = [os.path.getsize(path) if os.path.exists(path) else _REMOTE_BYTES for path in paths]
    share, done = sum(sizes) // count + 1, 0
    shards: list[list[Span]] = [[] for _ in range(count)]
    has_plain_lines = "a\n".encode(texts.decoding.encoding).endswith(b"a\n") and texts.limit is None
    for path, size in zip(paths, sizes, strict=True):
        is_records = texts.fields or suffix_of(path) in FORMATS
        if is_plain_file(path) and has_plain_lines and not is_records:
            for at in range(done // share, (done + size) // share + 1):
                start, stop = max(at * share - done, 0), (at + 1) * share - done
                shards[at].append(Span(path, start, stop if start or stop < size else None))
        else:
            shards[(done + size // 2) // share].append(Span(path))
        done += size
    return [shard for shard in shards if shard]


@contextmanager
def part_of(corpus: SplitTexts, spans: list[Span]) -> Iterator[SplitTexts]:
    """Give the same corpus with only these spans, of which at most two are parts of files."""
    with ExitStack() as stack:
        files: list[Any] = []
        for path, start, stop in spans:
            if stop is not None:
                stream = stack.enter_context(open(path, "rb"))
                first, last = (_line_start(stream, at) for at in (start, stop))
                stream.seek(first)
            files.append(path if stop is None else _Part(stream, last - first))
        yield replace(corpus, raw=replace(corpus.raw, files=files))  # type: ignore[type-var]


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
