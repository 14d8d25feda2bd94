"""Tables of words, such as test sets. A row is used or refused by its line, and never skipped."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fastembed._base import checks
from fastembed.files.lines import Decoding, read_text
from fastembed.files.rows import NAMED_DELIMITER, Row, find_title, split_rows
from fastembed.files.streams import File, name_of

Columns = Sequence[int | str]  # names from the title row, or numbers from 0

IF_TITLE = "if it is a title, put '# ' before it"

_COMMENT = '"?# '
_MISSING = frozenset(("na", "n/a", "nan", "null", "none", "inf", "infinity"))
_SAMPLE_LINES = 1000


class Table:
    """A file's rows, without blank lines and comments.

    The separator is the first of `delimiter`, tab, semicolon, comma, space and bar that gives
    half of the lines `least` cells. `shape` says in messages what a row should hold.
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
        lines = [x.strip(" \0\r") for x in "".join(read_text(file, Decoding(encoding))).split("\n")]
        if named := NAMED_DELIMITER.match(lines[0]):
            delimiter, lines[0] = named[1], ""
        is_comment = re.compile(comment).match
        lines = ["" if is_comment(line) else line for line in lines]
        self.separator = _find_separator([*filter(None, lines[:_SAMPLE_LINES])], least, delimiter)
        if self.separator == " ":  # a row that was pasted from a web page has no-break spaces
            lines = [x if " " in x or least < 2 else x.replace("\xa0", " ") for x in lines]
            lines = [re.sub("[ \t]+", " ", line).strip(" ") for line in lines]
        self.rows = list(self._split(lines, holds_prose))
        if not self.rows:
            raise ValueError(f"{self.name} has no row of the form '{shape}': it is empty")
        self.width = Counter(len(row.cells) for row in self.rows[::-1]).most_common(1)[0][0]

    def misfit(self, row: Row, remedy: str = "") -> ValueError:
        if self.separator == " " and len(row.cells) > 2:
            remedy = remedy or "if words hold spaces, put tabs between the columns"
        return ValueError(
            f"{self.name}, line {row.line}: expected '{self.shape}', not {row.cells!r:.100}; "
            + (remedy or "correct the row")
            + (f"; {IF_TITLE}" if row is self.rows[0] else "")
        )

    def take_titles(self, numbers: int | None = None) -> None:
        """Set the title row aside, with any captions above it.

        A row is a title only if it has a name above a column of numbers, so that it cannot be
        data. That column is `numbers`, or else the first with a cell in that row.
        """
        at = next((at for at, row in enumerate(self.rows) if len(row.cells) > 1), 0)
        first, rest = self.rows[at].cells, self.rows[at + 1 :]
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
            last = max(len(self.titles), *(len(row.cells) for row in self.rows)) - 1
            return checks.integer(f"a column of {self.name}", column, 0, last)
        if (place := self.find_title(column)) is None:
            raise ValueError(
                f"{self.name} has no column {column!r}; choose from {self.describe_columns()}"
            )
        return place

    def find_title(self, *names: str) -> int | None:
        """Return the first column with one of these names, whatever its case and spacing."""
        return find_title(self.titles, *names)

    def describe_columns(self) -> str:
        return ", ".join(self.titles) if self.titles else f"0 to {self.width - 1}"

    def column(self, place: int) -> list[str]:
        return [row.cells[place] for row in self.rows if place < len(row.cells)]

    def number_columns(self) -> list[int]:
        return [place for place in range(self.width) if _holds_numbers(self.rows, place)]

    def rated(self, places: Sequence[int]) -> Iterator[tuple[Any, ...]]:
        """Yield the texts in these columns of each row, and the number in the last of them."""
        width, reach = max(self.width, len(self.titles) * (self.separator != " ")), max(places)
        # A stray separator shifts the later fields. STS adds notes after a tab to some rows.
        is_open_ended = self.separator == "\t" and width > len(places)
        for row in self.rows:
            if len(row.cells) <= reach or (len(row.cells) > width and not is_open_ended):
                raise self.misfit(row)
            *texts, last = (row.cells[place] for place in places)
            if (number := as_number(last)) is None or not all(texts):
                raise self.misfit(row)
            yield *texts, number

    def _split(self, lines: list[str], holds_prose: bool) -> Iterator[Row]:
        separator = self.separator
        if len(separator) > 1:  # gensim takes any string
            lines, separator = [line.replace(separator, "\t") for line in lines], "\t"
        for line, cells, text in split_rows(lines, separator, self.name, spans_lines=holds_prose):
            cells = [cell.strip(" \t") for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells, text)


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


def _holds_numbers(rows: list[Row], place: int) -> bool:
    cells = [row.cells[place : place + 1] for row in rows[:_SAMPLE_LINES]]
    found = sum(as_number(cell[0]) is not None for cell in cells if cell)
    return found > 0 and 2 * found >= len(cells)


def _find_separator(lines: list[str], least: int, given: str | None) -> str:
    # The comma in "cat dog 1,5" is a decimal one.
    lines = [re.sub(r"^([^\s,]+ +[^\s,]+ +-?\d+),(\d+)$", r"\1.\2", line) for line in lines]
    needed = len(lines) / 2 if least > 1 else 1
    for separator in filter(None, (given, "\t", ";", ",", " ", "|" * (least > 1))):
        if sum(line.count(separator) >= max(least - 1, 1) for line in lines) >= needed:
            return separator
    return " "
