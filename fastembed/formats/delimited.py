"""The one reader of text tables. A row is used or refused by its line, and never skipped."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any, NamedTuple

from fastembed import _checks
from fastembed._files import File, name_of, open_to_read_bytes

Columns = Sequence[int | str]  # names from the title row, or numbers from 0

IF_TITLE = "if it is a title, put '# ' before it"

_COMMENT = '"?# '
_MISSING = frozenset(("na", "n/a", "nan", "null", "none", "inf", "infinity"))
_SAMPLE_LINES = 1000


class Row(NamedTuple):
    line: int
    fields: list[str]


class Table:
    """A file's rows, without blank lines and comments.

    The separator is the first of `delimiter`, tab, semicolon and comma that gives half of the
    lines `least` fields, or else spaces. `shape` says in messages what a row should hold.
    `comment` matches the start of a comment line. Only prose may span lines, in quotes.
    """

    def __init__(
        self,
        file: File,
        shape: str,
        least: int = 2,
        encoding: str = "utf-8",
        delimiter: str | None = None,
        comment: str = _COMMENT,
        holds_prose: bool = False,
    ) -> None:
        self.name, self.shape = name_of(file), shape
        self.titles: list[str] = []
        # Excel may name the separator on a line of its own.
        self._is_comment = re.compile(f"{comment}|sep=.$").match
        lines = [line.strip(" \0") for line in split_lines(read_text(file, encoding, "strict"))]
        sample = [line for line in lines[:_SAMPLE_LINES] if line and not self._is_comment(line)]
        self.separator = _find_separator(sample, least, delimiter)
        if self.separator == " " and least > 1:  # a row that was pasted from a web page
            lines = [line if " " in line else line.replace("\xa0", " ") for line in lines]
        self.rows = list(self._split(lines, holds_prose))
        if not self.rows:
            raise ValueError(f"{self.name} has no row of the form '{shape}': it is empty")
        self.width = Counter(len(row.fields) for row in self.rows[::-1]).most_common(1)[0][0]

    def misfit(self, row: Row, remedy: str = "") -> ValueError:
        if self.separator == " " and len(row.fields) > 2:
            remedy = remedy or "if words hold spaces, put tabs between the columns"
        return ValueError(
            f"{self.name}, line {row.line}: expected '{self.shape}', not {row.fields!r:.100}; "
            + (remedy or "correct the row")
            + (f"; {IF_TITLE}" if row is self.rows[0] else "")
        )

    def take_titles(self, numbers: int | None = None) -> None:
        """Set the title row aside, with any captions above it.

        A row is a title only if it has a name above a column of numbers, so that it cannot be
        data. That column is `numbers`, or else the first with a cell in that row.
        """
        at = next((at for at, row in enumerate(self.rows) if len(row.fields) > 1), 0)
        first, rest = self.rows[at].fields, self.rows[at + 1 :]
        # Spaces within words push a row's number to the right.
        if len(first) > self.width and as_number(first[-1]) is not None:
            return
        places = range(len(first)) if numbers is None else range(len(first))[numbers : numbers + 1]
        above = (first[place] for place in places if first[place] and _holds_numbers(rest, place))
        if _is_name(next(above, "")):
            self.titles, self.rows = first, rest

    def choose(self, columns: Columns, count: int) -> list[int]:
        """Return the places of the columns that a user names. The last must hold numbers."""
        if isinstance(columns, str) or len(columns) != count:
            raise ValueError(
                f"columns must name {count} columns, for '{self.shape}', not {columns!r}"
            )
        self.take_titles(None if isinstance(columns[-1], str) else self.place_of(columns[-1]))
        places = list(map(self.place_of, columns))
        if len(set(places)) < count:
            raise ValueError(f"columns must name {count} different columns, not {columns!r}")
        return places

    def place_of(self, column: int | str) -> int:
        if not isinstance(column, str):
            last = max(len(self.titles), *(len(row.fields) for row in self.rows)) - 1
            return _checks.integer(f"a column of {self.name}", column, 0, last)
        if (place := self.find_title(column)) is None:
            raise ValueError(
                f"{self.name} has no column {column!r}; choose from {self.describe_columns()}"
            )
        return place

    def find_title(self, *names: str) -> int | None:
        """Return the first column with one of these names, whatever its case and spacing."""
        wanted = set(map(_plain_name, names))
        found = (at for at, title in enumerate(self.titles) if _plain_name(title) in wanted)
        return next(found, None)

    def describe_columns(self) -> str:
        return ", ".join(self.titles) if self.titles else f"0 to {self.width - 1}"

    def column(self, place: int) -> list[str]:
        return [row.fields[place] for row in self.rows if place < len(row.fields)]

    def number_columns(self) -> list[int]:
        return [place for place in range(self.width) if _holds_numbers(self.rows, place)]

    def rated(self, places: Sequence[int]) -> Iterator[tuple[Any, ...]]:
        """Yield the texts in these columns of each row, and the number in the last of them."""
        width, reach = max(self.width, len(self.titles) * (self.separator != " ")), max(places)
        # A stray separator shifts the later fields. STS adds notes after a tab to some rows.
        is_open_ended = self.separator == "\t" and width > len(places)
        for row in self.rows:
            if len(row.fields) <= reach or (len(row.fields) > width and not is_open_ended):
                raise self.misfit(row)
            *texts, last = (row.fields[place] for place in places)
            if (number := as_number(last)) is None or not all(texts):
                raise self.misfit(row)
            yield *texts, number

    def _split(self, lines: list[str], holds_prose: bool) -> Iterator[Row]:
        numbered = enumerate(lines, 1)
        for number, line in numbered:
            if self._is_comment(line):
                continue
            try:
                fields = _fields(line, numbered, self.separator)
                if not holds_prose and '"' in line and any("\n" in field for field in fields):
                    raise csv.Error("a quoted word runs past the end of its line")
            except csv.Error as error:
                raise ValueError(f"{self.name}, line {number}: {error}; check its quotes") from None
            while fields and not fields[-1]:
                fields.pop()
            if fields:
                yield Row(number, fields)


def read_text(file: File, encoding: str, errors: str) -> str:
    """Return a whole file's text, without a byte-order mark."""
    with nullcontext(file) if hasattr(file, "read") else open_to_read_bytes(file) as stream:
        data: Any = stream.read()
    try:
        text: str = data if isinstance(data, str) else data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = len(split_lines(data[: error.start].decode(encoding, "replace")))
        error.reason += f" ({name_of(file)}, line {line}); save it as UTF-8, or give its encoding"
        raise
    return text.removeprefix("\ufeff")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves alone the rarer line breaks, which words may hold."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def as_number(field: str) -> float | None:
    """Read a finite number, with a decimal point or comma."""
    try:
        number = float(field.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _is_name(field: str) -> bool:
    """Whether a field could name a column, rather than be a number that is damaged or missing."""
    is_remark = bool(re.search(r"\s-?\d+([.,]\d+)?$", field))  # such as "about 7"
    return field[:1].isalpha() and field.lower() not in _MISSING and not is_remark


def _plain_name(title: str) -> str:
    return re.sub(r"[\s_-]", "", title).lower()


def _holds_numbers(rows: list[Row], place: int) -> bool:
    cells = [row.fields[place : place + 1] for row in rows[:_SAMPLE_LINES]]
    found = sum(as_number(cell[0]) is not None for cell in cells if cell)
    return found > 0 and 2 * found >= len(cells)


def _find_separator(lines: list[str], least: int, given: str | None) -> str:
    # The comma in "cat dog 1,5" is a decimal one.
    lines = [re.sub(r"^([^\s,]+ +[^\s,]+ +-?\d+),(\d+)$", r"\1.\2", line) for line in lines]
    needed = len(lines) / 2 if least > 1 else 1
    for separator in filter(None, (given, "\t", ";", ",")):
        if sum(line.count(separator) >= max(least - 1, 1) for line in lines) >= needed:
            return separator
    return " "


def _fields(line: str, later: Iterator[tuple[int, str]], separator: str) -> list[str]:
    """Split a row. Between commas or semicolons, a quoted field may take in `later` lines."""
    line = line.replace("\t", " ").strip(" ") if separator == " " else line
    fields = line.split(separator)
    if '"' in line and separator in (",", ";"):
        lines = (text + "\n" for text in chain([line], (text for _, text in later)))
        fields = next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    elif '"' in line and len(separator) == 1:
        fields = _unquoted(line, separator) or fields
    return [field.strip(" \t\0") for field in fields if field or separator != " "]


def _unquoted(line: str, separator: str) -> list[str] | None:
    """Between tabs or spaces, quotation marks are often just text, and then this returns None."""
    try:
        fields = next(csv.reader([line], delimiter=separator, strict=True))
    except csv.Error:
        return None
    return None if any("\t" in field or field == " " for field in fields) else fields
