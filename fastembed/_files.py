"""Opening local, compressed and remote files: reading as bytes or text, and writing atomically."""

import codecs
import errno
import io
import lzma
import os
import secrets
import shutil
import zlib
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any

File = str | os.PathLike[str] | IO[Any]  # a path, a URL or an open file

BLOCK_BYTES = 2**20
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4")


def is_path(file: object) -> bool:
    return isinstance(file, str | os.PathLike)


def name_of(file: File) -> str:
    """Return what to call a file in a message."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    return str(getattr(file, "name", None) or "the open file")


def is_local(file: File) -> bool:
    return is_path(file) and "://" not in name_of(file)


def local_path(file: File) -> str:
    return os.path.expanduser(name_of(file))


def is_compressed(file: File) -> bool:
    return name_of(file).lower().endswith(COMPRESSED_SUFFIXES)


def suffix_of(file: File) -> str:
    """Return a name's suffix in lower case, before any that selects compression."""
    stem = os.path.splitext(name_of(file))[0] if is_compressed(file) else name_of(file)
    return os.path.splitext(stem)[1].lower()


def is_plain_file(file: File) -> bool:
    """Whether this is the path of an ordinary file, whose bytes are read as they lie."""
    return is_local(file) and not is_compressed(file) and os.path.isfile(local_path(file))


def _open(path: str, mode: str) -> Any:
    import smart_open  # slow to import where cloud clients are installed

    return smart_open.open(path, mode)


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
    with _open(name, "rb") as stream:
        try:
            yield stream
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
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


def read_text(file: File, encoding: str = "utf-8", errors: str = "strict") -> Iterator[str]:
    """Yield a file's text in blocks, without a byte-order mark and with line ends as they are.

    The text before an undecodable byte comes first, so a reader that stops there sees no error.
    """
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    line, started = 1, False
    with open_to_read(file) as stream:
        while True:
            block, failure = stream.read(BLOCK_BYTES), None
            try:
                text = block if isinstance(block, str) else decoder.decode(block, final=not block)
            except UnicodeDecodeError as error:
                text, failure = error.object[: error.start].decode(encoding, "replace"), error
            if text:
                yield text if started else text.removeprefix("\ufeff")
                line, started = line + text.count("\n"), True
            if failure:
                raise explain_undecodable(failure, f"{name_of(file)}, line {line}")
            if not block:
                return


def read_whole_lines(
    file: File, encoding: str, errors: str, longest: int
) -> Generator[str, None, None]:
    """Yield a file's text in blocks that end with a line feed."""
    partial_line = ""
    for block in read_text(file, encoding, errors):
        lines, line_feed, partial_line = (partial_line + block).rpartition("\n")
        if line_feed:
            yield lines + line_feed
        if len(partial_line) > longest:
            raise ValueError(
                f"{name_of(file)} has a line of over {longest:,} characters; "
                "check that it is the right file, and that its lines end with LF or CRLF"
            )
    if partial_line:
        yield partial_line + "\n"


def explain_undecodable(error: UnicodeDecodeError, place: str) -> UnicodeDecodeError:
    """Add the place and the remedy to a decoding error."""
    error.reason += (
        f" ({place}); if this is a text file, give its encoding, "
        "or set unicode_errors to 'replace' or 'ignore'"
    )
    return error


@contextmanager
def open_to_write(file: File, append: bool = False) -> Iterator[IO[bytes]]:
    """Write to a file. A local path changes only once the block has ended well."""
    if not is_path(file):
        _check_is_file(file, "write")
        if isinstance(file, io.TextIOBase):
            raise TypeError(f"{name_of(file)} is open for text; open it with mode 'wb'")
        yield file  # type: ignore[misc]
    elif not is_local(file) or is_device(file):
        with _open(name_of(file), "ab" if append else "wb") as stream:
            yield stream
    else:
        with _draft_of(file) as (draft, path):
            if append and os.path.exists(path):
                shutil.copyfile(path, draft)
            with _open(draft, "ab" if append else "wb") as stream:
                yield stream
            with open(draft, "ab") as written:
                os.fsync(written.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            os.replace(draft, path)


def check_writable(file: File) -> None:
    """Raise now what writing a local path would raise later; change nothing."""
    if is_local(file) and not is_device(file):
        with _draft_of(file):
            pass


def is_device(file: File) -> bool:
    path = local_path(file)
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


@contextmanager
def _draft_of(file: File) -> Iterator[tuple[str, str]]:
    """Give an empty file beside the real path, and that path; leave no draft behind."""
    name = local_path(file)
    path = os.path.realpath(name)
    # The suffix selects the compression.
    suffix = os.path.splitext(name)[1] if is_compressed(file) else ".tmp"
    draft = os.path.join(os.path.dirname(path), f".fastembed-{secrets.token_hex(6)}{suffix}")
    try:
        if os.path.isdir(path) or name.endswith(os.sep):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        with suppress(FileNotFoundError):
            open(path, "r+b").close()  # a read-only file must not be replaced
        open(draft, "xb").close()
        yield draft, path
    except OSError as error:
        if error.errno and error.filename in (None, draft, path):
            error.filename = name
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)
