"""A file's text, in blocks of bounded size. A line ends at LF."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from fastembed.files.streams import BLOCK_BYTES, File, name_of, open_to_read

_Item = TypeVar("_Item")

LONGEST_RECORD = 2**28
_SEARCHED_FOR_LF = (
    2**26
)  # characters, after which a file that has only had CR is taken to have none
_BINARY_PROBE, _STRAY_NULS = 4096, 8  # scraped text has a few


class Decoding(NamedTuple):
    encoding: str = "utf-8"
    errors: str = "strict"


def read_text(file: File, decoding: Decoding) -> Iterator[str]:
    """Yield a file's text as it comes, without a byte-order mark, and ending with a line feed.

    Only in a file that has no LF does CR end a line, and it then becomes LF.
    """
    blocks, held, last = _decoded(file, decoding), "", "\n"
    for text in blocks:
        held += text
        if "\n" in text or len(held) > (_SEARCHED_FOR_LF if "\r" in held else BLOCK_BYTES // 2):
            break
    ends_at_cr = "\r" in held and "\n" not in held
    text = held.removeprefix("\ufeff")
    while text:
        yield (last := text.replace("\r", "\n") if ends_at_cr else text)
        text = next(blocks, "")
    if last[-1] != "\n":
        yield "\n"


def _decoded(file: File, decoding: Decoding) -> Iterator[str]:
    decoder, line = codecs.getincrementaldecoder(decoding.encoding)(decoding.errors), 1
    with open_to_read(file) as stream:
        while True:
            block = stream.read(BLOCK_BYTES)
            try:
                text = block if isinstance(block, str) else decoder.decode(block, final=not block)
            except UnicodeDecodeError as error:
                line += error.object.count(
                    b"\n" if b"\n" in error.object else b"\r", 0, error.start
                )
                error.reason += (
                    f" ({name_of(file)}, line {line}); if this is a text file, save it as UTF-8, "
                    "give its encoding, or set unicode_errors to 'replace' or 'ignore'"
                )
                raise
            if text and text != "\ufeff":
                yield text
            if not block:
                return
            line += text.count("\n")


def refuse_binary(opening: str, name: str) -> None:
    """Such a file often decodes without an error, as UTF-16 does if its letters are ASCII."""
    if opening.count("\0", 0, _BINARY_PROBE) > min(_STRAY_NULS, len(opening) // 32):
        line = opening.partition("\0")[0].count("\n") + 1
        raise ValueError(
            f"{name}, line {line}: NUL bytes, so this is a binary file, not text; "
            "if it is UTF-16, save it as UTF-8 or give its encoding, "
            "and if it is compressed, give it its usual suffix"
        )


def whole_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Cut blocks of text anew, so that each ends with a line feed, as the last one does."""
    held: list[str] = []
    for block in blocks:
        lines, line_feed, rest = block.rpartition("\n")
        if line_feed:
            yield "".join([*held, lines, line_feed])
            held.clear()
        held.append(rest)
        if sum(map(len, held)) > LONGEST_RECORD:
            raise ValueError(
                f"{name} has a line of over {LONGEST_RECORD:,} characters; "
                "check that it is the right file"
            )


def blocks_of(texts: Iterable[str]) -> Iterator[str]:
    """Put each text on a line, with CR for the line ends within it, and yield them in blocks."""
    for run in bounded_runs(texts, len, overhead=1):
        text = "\n".join([each.replace("\n", "\r") for each in run]) + "\n"
        yield from (text[at : at + BLOCK_BYTES] for at in range(0, len(text), BLOCK_BYTES))


def bounded_runs(
    items: Iterable[_Item], size_of: Callable[[_Item], int], overhead: int
) -> Iterator[list[_Item]]:
    """Gather items into lists of about a block. Each has some overhead, so empty ones count."""
    run, size = [], 0
    for item in items:
        run.append(item)
        if (size := size + size_of(item) + overhead) >= BLOCK_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run
