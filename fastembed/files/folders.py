"""Finding the files that a path, a folder, a pattern or a list stands for."""

import errno
import glob
import os
import re
import sys
from typing import Any

from fastembed.files.streams import File, is_local, local_path, name_of

# What Spark, Arrow and their kin write beside a table's parts.
_BOOKKEEPING = re.compile(
    r"_(SUCCESS|(common_|spark_)?metadata|temporary|delta_log|(committed|started)_\w+)"
)


class MissingFileError(FileNotFoundError, ValueError):
    """fastText raises ValueError for this."""


def files_of(source: Any) -> list[File]:
    """Expand a list, "-", a folder with its subfolders, or a pattern; each in order of name."""
    if isinstance(source, list | tuple):
        return [file for each in source for file in files_of(each)]
    if source == "-":  # unbuffered, so that a line from a waiting program is answered at once
        return [getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)]
    if not is_local(source):
        return [source]
    if os.path.isdir(path := local_path(source)):
        found = files_in(path)
    elif os.path.exists(path):
        return [source]
    elif glob.escape(path) == path:
        raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    else:
        matches = sorted(filter(os.path.isfile, glob.glob(path, recursive=True)))
        found = [x for x in matches if not any(map(_BOOKKEEPING.fullmatch, x.split(os.sep)))]
    if not found:
        raise MissingFileError(f"no file is in or matches {name_of(source)}")
    return list(found)


def files_in(root: str) -> list[str]:
    """Return the paths of the files in a folder and below it, in order, without hidden ones."""
    paths: list[str] = []
    for folder, folders, files in os.walk(root, onerror=_raise, followlinks=True):
        folders[:] = filter(_is_data, folders)
        paths += (os.path.join(folder, name) for name in filter(_is_data, files))
    return sorted(paths)


def existing(file: File) -> File:
    files_of(file)
    return file


def _is_data(name: str) -> bool:
    return not (name.startswith(".") or _BOOKKEEPING.fullmatch(name))


def _raise(error: OSError) -> None:
    raise error
