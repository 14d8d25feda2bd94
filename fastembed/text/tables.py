"""Reading CSV and TSV files a row at a time, and noticing one that is being read as plain text."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

DELIMITERS = ",;\t|"
Rows = Iterator[tuple[int, list[str]]]  # each with the line on which it starts

_NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are part of the text
_TITLE = re.compile(r"([^\W\d][\w:.-]*( \w+){0,2})?")
_ROWS_PROBED = 50


class Table(NamedTuple):
    """If the fields were given by number, `titles` is None."""

    delimiter: str
    titles: list[str] | None
    places: dict[str, int]  # of the wanted fields
    rows: Rows  # all of one width


def table_records(
    lines: Iterable[str], name: str, fields: Mapping[str, str], is_tabbed: bool, longest: int
) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield the wanted cells of each row, and its place."""
    table = open_table(lines, name, fields, is_tabbed, longest)
    for line, cells in table.rows:
        yield {field: cells[at] for field, at in table.places.items()}, f"{name}, line {line}"


def open_table(
    lines: Iterable[str], name: str, fields: Mapping[str, str], is_tabbed: bool, longest: int
) -> Table:
    """`fields` are titles in the first row. If all are numbers, they count columns from 0 in a
    table that has no such row.
    """
    if csv.field_size_limit() < longest:
        csv.field_size_limit(longest)  # the module has one limit, which a long article exceeds
    lines, skipped = iter(lines), 0
    while (first := next(lines, "")).isspace():
        skipped += 1
    delimiter = "\t" if is_tabbed and "\t" in first else _delimiter_of(first, fields.values())
    parse = _quoted_rows if delimiter in ",;|" else _loosely_quoted_rows
    rows = parse(chain([first], lines), delimiter, skipped + 1, name)
    if not first or (opening := next(rows, None)) is None:
        return Table(delimiter, None, {}, iter(()))
    titles = [title.strip() for title in opening[1]]
    if is_untitled := all(field.isdecimal() for field in fields.values()):
        titles, rows = list(map(str, range(len(titles)))), chain([opening], rows)
    for role, field in fields.items():
        if field not in titles:
            raise ValueError(
                f"{name} has no column {field!r}; name the {role} field, from {titles!r:.200}, or "
                "if the first row holds no titles, give the column's number, counting from 0"
            )
    places = {field: titles.index(field) for field in fields.values()}
    rows = _even_rows(rows, 1 + max(places.values()), len(titles), delimiter, name)
    return Table(delimiter, None if is_untitled else titles, places, rows)


def _even_rows(rows: Rows, least: int, most: int, delimiter: str, name: str) -> Rows:
    for line, cells in rows:
        if not least <= len(cells) <= most:
            if not "".join(cells).strip():
                continue
            if len(cells) < least or "".join(cells[most:]).strip():
                raise ValueError(
                    f"{name}, line {line}: {len(cells)} cells, but the first row has {most}; put "
                    f"a text that holds {delimiter!r} or a line end in double quotes"
                )
        yield line, cells[:most] + [""] * (most - len(cells))


def titles_of(opening: str) -> list[str]:
    """Return the cells of a text's first row."""
    first = opening.lstrip("\n").partition("\n")[0]
    return _cells_of(first, _delimiter_of(first, ["text"]))


def warn_if_table(opening: str, name: str) -> None:
    """Warn of a text that opens with a row of titles, followed by rows of as many cells."""
    if not 2 <= len(titles := titles_of(opening[:1000])) == len(set(titles)):
        return
    if not all(map(_TITLE.fullmatch, titles)):
        return
    lines = opening[: 2**16].lstrip("\n").splitlines(keepends=True)
    if re.search("[,;] ", lines[0]):  # as in prose
        return
    delimiter = _delimiter_of(lines[0], ["text"])
    rows = [row for row in csv.reader(lines[1:], delimiter=delimiter) if row][:_ROWS_PROBED]
    is_even = len(rows) > 2 and all(len(row) == len(titles) for row in rows[:-1])  # one may be cut
    # Rows of items may be even too, but the first row's items come again, and have no numbers.
    has_numbers = is_even and any(cell[:1].isdigit() or " " in cell for cell in rows[0])
    if has_numbers and set(titles).isdisjoint(filter(None, chain.from_iterable(rows))):
        warnings.warn(
            f"{name} looks like a table with the columns {titles!r:.200}, but all of it is read "
            "as text; name its text field",
            stacklevel=2,
        )


def _delimiter_of(first_line: str, wanted: Collection[str]) -> str:
    """Choose the one that gives the wanted titles, or else the commonest outside quotes."""
    unquoted = re.sub('"[^"]*("|$)', "", first_line)

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        has_titles = set(wanted) <= set(_cells_of(first_line, delimiter))
        return has_titles, delimiter == "\t", unquoted.count(delimiter)

    return max((x for x in DELIMITERS if x in unquoted), key=merit, default=_NO_DELIMITER)


def _cells_of(line: str, delimiter: str) -> list[str]:
    line = line[: 2**16].replace("\0", " ").replace("\r", " ")
    return [x.strip() for x in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _quoted_rows(lines: Iterator[str], delimiter: str, first: int, name: str) -> Rows:
    # Unless it is strict, the parser lets a quote that never closes swallow the rows after it.
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {line}: {error}; a cell that opens with a double quote must close with "
            "one, and have those inside it doubled"
        ) from None


def _loosely_quoted_rows(lines: Iterator[str], delimiter: str, first: int, name: str) -> Rows:
    """Between tabs, some programs quote as in CSV, and others leave quotes as part of the text."""
    unread: deque[str] = deque()

    def next_line() -> str:
        return unread.popleft() if unread else next(lines, "")

    def noted(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        for line in iter(next_line, ""):
            taken.append(line)
            yield line

    width = 0
    for line in iter(next_line, ""):
        cells, taken = line.removesuffix("\n").split(delimiter), [line]
        if '"' in line:
            try:
                quoted = next(csv.reader(noted(taken), delimiter=delimiter, strict=True))
            except csv.Error:
                quoted = None
            are_rows = len(taken) > 1 and all(1 < x.count(delimiter) + 1 == width for x in taken)
            if quoted is None or are_rows or len(quoted) != (width or len(quoted)):
                unread.extendleft(reversed(taken[1:]))
                del taken[1:]
            else:
                cells = quoted
        if line != "\n":
            yield first, cells
        first, width = first + len(taken), width or len(cells)
