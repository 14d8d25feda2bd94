"""Reading a file that may lie in a zip archive, which is how GloVe's vectors are published."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from fastembed.files.streams import (
    File,
    is_local,
    is_path,
    is_plain_file,
    name_of,
    open_to_read_bytes,
)

ZIP_MAGIC = b"PK\x03\x04"

_NOT_DATA = re.compile(r"/$|(^|/)(__MACOSX/|\.|readme|licen[cs]e|meta\.json$)", re.IGNORECASE)


@contextmanager
def open_member(file: File) -> Iterator[IO[bytes]]:
    """Open a file, a zip file's only member, or the member in a path such as ``a.zip/b.txt``."""
    member = None
    if is_path(file) and (parts := re.fullmatch(r"(?i)(.+\.zip)[/\\](.+)", name_of(file))):
        if not is_local(parts[1]) or is_plain_file(parts[1]):  # a folder may have such a name
            file, member = parts[1], parts[2].replace(os.sep, "/")
    with open_to_read_bytes(file) as stream, ExitStack() as opened:
        if member is None and not _is_zip(stream):
            yield stream
            return
        try:
            archive = opened.enter_context(zipfile.ZipFile(stream))
            yield opened.enter_context(_open_one(archive, name_of(file), member))
        except (zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(
                f"{name_of(file)} is a truncated or damaged zip file ({error}); copy it again"
            ) from None


def _is_zip(stream: IO[bytes]) -> bool:
    """A zip file lists its members at its end, so it must be able to seek."""
    if isinstance(stream, io.BufferedReader):
        return stream.peek(len(ZIP_MAGIC)).startswith(ZIP_MAGIC) and stream.seekable()
    if not (hasattr(stream, "seekable") and stream.seekable()) or hasattr(stream, "peek"):
        return False  # a decompressor may claim to seek, over a pipe that cannot
    start, opening = stream.tell(), stream.read(len(ZIP_MAGIC))
    stream.seek(start)
    return opening == ZIP_MAGIC


def _open_one(archive: zipfile.ZipFile, name: str, member: str | None) -> IO[bytes]:
    members = [each for each in archive.namelist() if not _NOT_DATA.search(each)]
    if member is None and len(members) == 1:
        member = members[0]
    if member is None or member not in archive.namelist():
        raise ValueError(
            f"the zip file {name} holds {', '.join(members[:10]) or 'no vectors'}; "
            f"name one member, as in {name}/{members[0] if members else 'vectors.txt'}"
        )
    try:
        return archive.open(member)
    except RuntimeError as error:  # it is encrypted, or packed in a way that Python lacks
        raise ValueError(f"cannot open {member} in {name} ({error}); unzip it first") from None
