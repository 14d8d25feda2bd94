"""Opening local, compressed and remote files: reading as bytes or text, and writing atomically."""

import errno
import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import IO, Any
from urllib.parse import urlsplit

from fastembed.files import sharing

File = str | os.PathLike[str] | IO[Any]  # a path, a URL or an open file

BLOCK_BYTES = 2**20
_STANDARD_OUTPUTS = {"/dev/stdout": 1, "/dev/stderr": 2}
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4")
_OPEN_FILES = "/proc/self/fd"


def is_path(file: object) -> bool:
    return isinstance(file, str | os.PathLike)


def name_of(file: File) -> str:
    """Return what to call a file in a message."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    return str(getattr(file, "name", None) or "the open file")


def is_local(file: File) -> bool:
    return is_path(file) and "://" not in name_of(file).removeprefix("file://")


def local_path(file: File) -> str:
    return os.path.expanduser(name_of(file).removeprefix("file://"))


def _split_suffixes(file: File) -> tuple[str, str]:
    """Return the suffixes of the format and of the compression, in lower case, or "" for none."""
    name = name_of(file).lower()
    if not is_local(file) and "://" in name:
        name = urlsplit(name, allow_fragments=name.startswith("http")).path
    stem, suffix = os.path.splitext(name)
    # Whoever has registered a further compressor has imported the package, which takes a while.
    package = sys.modules.get("smart_open.compression")
    if suffix in COMPRESSED_SUFFIXES or (package and suffix in package.get_supported_extensions()):
        return os.path.splitext(stem)[1], suffix
    return suffix, ""


def is_compressed(file: File) -> bool:
    return bool(_split_suffixes(file)[1])


def suffix_of(file: File) -> str:
    """Return a name's suffix in lower case, before that of its compression and any query."""
    return _split_suffixes(file)[0]


def is_plain_file(file: File) -> bool:
    """Whether this is the path of an ordinary file, whose bytes are read as they lie."""
    return is_local(file) and not is_compressed(file) and os.path.isfile(local_path(file))


@contextmanager
def _open(file: File, mode: str, compresses: bool = True) -> Iterator[IO[bytes]]:
    import smart_open  # slow to import where cloud clients are installed

    name = local_path(file) if is_local(file) else name_of(file)
    is_shared = sys.platform == "win32" and mode == "rb" and is_local(file)
    with (
        open(name, mode, opener=sharing.opener)
        if is_shared
        else smart_open.open(name, mode, compression="disable") as raw,
        _compressed(raw, mode, file if compresses else "") as stream,
    ):
        yield stream


def _compressed(raw: IO[bytes], mode: str, file: File) -> AbstractContextManager[IO[bytes]]:
    """Wrap a stream in the compression that the file's name asks for."""
    from smart_open.compression import compression_wrapper

    if not (suffix := _split_suffixes(file)[1]):
        return nullcontext(raw)
    try:
        return compression_wrapper(raw, mode, suffix)
    except ImportError as error:
        raise ImportError(
            f'{name_of(file)} needs a package for {suffix}; run pip install ".[compression]" '
            "in a clone"
        ) from error


def compressed_as(file: File, data: bytes) -> bytes:
    """Compress a piece of a file by its suffix. In each format, such pieces can be joined."""
    vars(buffer := io.BytesIO())["close"] = lambda: None  # some of the wrappers close it
    with _compressed(buffer, "wb", file) as stream:
        stream.write(data)
    return buffer.getvalue()


def _check_is_file(file: Any, method: str) -> None:
    if not hasattr(file, method):
        raise TypeError(f"expected a path or an open file, not {type(file).__name__}")


@contextmanager
def open_to_read(file: File) -> Iterator[IO[Any]]:
    """Open a path, naming it if it will not decompress. An open file is left open."""
    if not is_path(file):
        _check_is_file(file, "read")
        yield file  # type: ignore[misc]
        return
    name = name_of(file)
    with _open(file, "rb") as stream:
        try:
            yield stream
        except (ValueError, TypeError, LookupError, MemoryError, NotImplementedError):
            raise  # these are about the contents
        except Exception as error:  # each compressor has errors of its own
            if not is_compressed(file) or name in str(error):
                raise
            kind = EOFError if isinstance(error, EOFError) else OSError
            raise kind(
                f"cannot decompress {name} ({error}); it is damaged, or its suffix is wrong"
            ) from error


def open_to_read_bytes(file: File) -> AbstractContextManager[IO[bytes]]:
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"{name_of(file)} is open for text; open it with mode 'rb'")
    return open_to_read(file)


def read_up_to(stream: IO[bytes], size: int) -> bytearray:
    """Read `size` bytes or all that remain, allocating only for what is really there."""
    data = bytearray()
    while len(data) < size and (block := stream.read(min(size - len(data), BLOCK_BYTES))):
        data += block
    return data


@contextmanager
def open_to_write(file: File, append: bool = False, compresses: bool = True) -> Iterator[IO[bytes]]:
    """Write to a file. A local path changes only once the block has ended well.

    Without `compresses`, the caller writes what `compressed_as` gave.
    """
    if not is_path(file):
        _check_is_file(file, "write")
        if isinstance(file, io.TextIOBase):
            raise TypeError(f"{name_of(file)} is open for text; open it with mode 'wb'")
        yield file  # type: ignore[misc]
    elif (descriptor := _descriptor_of(file)) is not None:
        sys.stdout.flush()
        with open(os.dup(descriptor), "wb") as duplicate:  # opening it anew would empty its file
            yield duplicate
    elif not is_local(file) or is_device(file):
        with _open(file, "ab" if append else "wb", compresses) as stream:
            yield stream
    else:
        with _draft_of(file) as (draft, path, publish):
            if append and os.path.exists(path):
                shutil.copyfile(path, draft)
            with open(draft, "ab") as raw:
                vars(raw.raw)["name"] = local_path(file)  # gzip records it in its header
                with _compressed(raw, "wb", file if compresses else "") as stream:
                    yield stream
            with open(draft, "ab") as written:
                os.fsync(written.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            publish()


def check_writable(file: File) -> None:
    """Raise now what writing would raise later, as far as that shows without changing anything."""
    if not is_path(file):
        return
    with _compressed(io.BytesIO(), "wb", file):
        pass
    if not is_local(file):
        _check_scheme_writes(name_of(file))
    elif not is_device(file):
        with _draft_of(file):
            pass


def _check_scheme_writes(url: str) -> None:
    """Opening the URL would tell more, but it could empty a file that is already there."""
    from smart_open import transport

    scheme = url.partition("://")[0].lower()
    if scheme not in ("http", "https"):
        with suppress(NotImplementedError):
            transport.get_transport(scheme)  # raises with the install line if a package is missing
            return
    raise ValueError(f"cannot write to {url}: nothing saves to {scheme}://; give a local path")


def is_device(file: File) -> bool:
    """Whether this is a stream: a pipe, a device, or an open output such as /dev/stdout."""
    path = local_path(file)
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special or _descriptor_of(file) is not None


def _descriptor_of(file: File) -> int | None:
    path = local_path(file)
    if path in _STANDARD_OUTPUTS:
        return _STANDARD_OUTPUTS[path]
    found = re.fullmatch(r"/(?:dev|proc/self)/fd/([1-9]\d*)", path)
    return int(found[1]) if found else None


@contextmanager
def _draft_of(file: File) -> Iterator[tuple[str, str, Callable[[], None]]]:
    """Give an empty file, the real path, and a function that moves the one to the other.

    No draft is left behind. Where the system allows, it has no name, so not even SIGKILL leaves it.
    """
    name = local_path(file)
    path = os.path.realpath(name)
    draft = beside = os.path.join(os.path.dirname(path), f".fastembed-{secrets.token_hex(6)}.tmp")
    nameless = None

    def publish() -> None:
        if nameless is not None:
            # Any src_dir_fd makes Python call linkat, which alone can follow a link in /proc.
            with suppress(FileExistsError):
                return os.link(draft, path, src_dir_fd=nameless)
            os.link(draft, beside, src_dir_fd=nameless)  # only a rename can replace a file
        sharing.replace(beside, path)

    try:
        if os.path.isdir(path) or name.endswith(os.sep):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        with suppress(FileNotFoundError):
            open(path, "r+b").close()  # a read-only file must not be replaced
        if (nameless := _nameless_file(os.path.dirname(path))) is None:
            open(draft, "xb").close()
        else:
            draft = f"{_OPEN_FILES}/{nameless}"
        yield draft, path, publish
    except OSError as error:
        if error.errno and error.filename in (None, draft, beside, path):
            error.filename = name
        raise
    finally:
        with suppress(OSError):
            os.unlink(beside)
        if nameless is not None:
            os.close(nameless)


def _nameless_file(folder: str) -> int | None:
    """Return a new file's descriptor, or None if this system or this folder has no such files."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
