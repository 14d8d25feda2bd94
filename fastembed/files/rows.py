"""The rows and titles of CSV and TSV, for corpora and test sets alike."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from fastembed.files.lines import LONGEST_RECORD

DELIMITERS = "\t;,|"
NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are part of the text
NAMED_DELIMITER = re.compile(r'"?sep=(.)"?\s*$')  # Excel's, on a line of its own

_SPECIAL = re.compile('["\r\n]').search
_DOUBTFUL_LINES = 100  # so many whole rows within one pair of quotes show that those are text


class Row(NamedTuple):
    line: int  # on which it starts
    cells: list[str]
    text: str  # as it was written, without its LF


def split_rows(
    lines: Iterable[str], delimiter: str, name: str, first: int = 1, spans_lines: bool = True
) -> Iterator[Row]:
    """Yield the rows in some lines, other than blank ones.

    Between tabs or spaces, some programs quote as in CSV, and others leave quotes in the text.
    """
    if csv.field_size_limit() < LONGEST_RECORD:
        csv.field_size_limit(LONGEST_RECORD)  # the module has one limit, which an article exceeds
    lines, unread, width = iter(lines), list[str](), 0
    while (line := unread.pop() if unread else next(lines, None)) is not None:
        cells, taken, used = _plain(line).split(delimiter), [line], 1
        if '"' in line:
            feed = _feed(taken, unread, lines, delimiter, width or len(cells))
            try:
                cells, used = _quoted(
                    feed if spans_lines else iter([line]), taken, delimiter, width
                )
            except csv.Error as error:
                if delimiter in ",;|":
                    raise ValueError(
                        f"{name}, line {first}: {error}; a cell that opens with a double quote "
                        "must close with one, and have those inside it doubled"
                    ) from None
            unread += reversed(taken[used:])
            line = "\n".join(taken[:used])
        if line.strip("\r"):
            yield Row(first, cells, line)
            width = width or len(cells)
        first += used


def _feed(
    taken: list[str], unread: list[str], lines: Iterator[str], delimiter: str, width: int
) -> Iterator[str]:
    """Yield a row's first line, and then as many more as are asked for, noting them in `taken`."""
    yield taken[0]
    for number in count(1):
        if number == _DOUBTFUL_LINES and _are_rows(taken, delimiter, width):
            return
        if (line := unread.pop() if unread else next(lines, None)) is None:
            return
        taken.append(line)
        yield line


def _quoted(feed: Iterator[str], taken: list[str], delimiter: str, width: int) -> tuple[Any, int]:
    """Return the cells of a row that holds a quote, and the number of its lines."""
    is_loose = delimiter not in ",;|"
    how: dict[str, Any] = {"delimiter": delimiter, "strict": True, "skipinitialspace": not is_loose}
    try:
        cells = next(reader := csv.reader((_plain(x) + "\n" for x in feed), **how))
    except csv.Error:
        if not any('\\"' in line for line in taken):
            raise
        lines = (_plain(x).replace('\\"', '""') + "\n" for run in (taken[:], feed) for x in run)
        cells = next(reader := csv.reader(lines, **how))  # as Spark writes a quote
    used, literal_width = reader.line_num, taken[0].count(delimiter) + 1
    if used > 1:
        is_text = _are_rows(taken[:used], delimiter, width or literal_width) or 0 < width != len(
            cells
        )
    else:
        is_text = len(cells) != width == literal_width or delimiter in cells
    if is_loose and is_text:
        raise csv.Error("its quotes are text")
    return cells, used


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    is_whole = (1 < x.count(delimiter) + 1 == width for x in lines if x.strip())
    return delimiter not in ",;|" and all(is_whole)


def _plain(line: str) -> str:
    return line.removesuffix("\r").replace("\r", " ").replace("\0", " ")


def titles_in(line: str, delimiter: str) -> list[str]:
    cells = csv.reader([_plain(line[: 2**16])], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(cells)]


def find_title(titles: Sequence[Any], *names: Any) -> int | None:
    """Return the first column with one of these names, or else with one in any case or spacing."""
    for spelt in (lambda title: title, lambda title: re.sub(r"[\s_-]", "", str(title)).lower()):
        wanted = set(map(spelt, names))
        for place, title in enumerate(titles):
            if spelt(title) in wanted:
                return place
    return None


def as_row(cells: Iterable[str], delimiter: str) -> str:
    quoted = (
        '"' + x.replace('"', '""') + '"' if _SPECIAL(x) or delimiter in x else x for x in cells
    )
    return delimiter.join(quoted)
