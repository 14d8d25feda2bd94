"""Runs of records in each format: their columns, and how they are written again.

A run is parsed when it is first asked for a column, so that another process can do that.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, NamedTuple
from urllib.parse import unquote

from fastembed.files.cells import CellError, as_id, as_text, whole_number
from fastembed.files.lines import blocks_of
from fastembed.files.rows import NO_DELIMITER, as_row, find_title

Field = str | int


class Column(NamedTuple):
    """A new column. A missing string is None and a missing number NaN. Lists are tuples."""

    cells: Any
    kind: Literal["string", "number", "strings", "numbers"]


Added = Mapping[str, Column]

_QUOTED = re.compile(r'"([^"]|"")*"')
_ROLES = "text", "tag", "label", "weight", "basket", "item", "time", "features", "query"
_SEVERAL = "text", "features"


@dataclass(frozen=True)
class Fields:
    """The columns that a user has named, by the role that each plays."""

    text: Field | Sequence[Field] | None = None
    tag: Field | None = None
    label: Field | None = None
    weight: Field | None = None
    basket: Field | None = None
    item: Field | None = None
    time: Field | None = None
    features: tuple[Field, ...] | None = None  # of the item
    query: Field | None = None  # which the text answers
    usual: "Fields | None" = None  # a model's, for the roles that are not named; see `for_records`
    may_be_lines: bool = False  # a .csv or .tsv file that has no column "text" is plain text

    def __bool__(self) -> bool:
        return bool(self.named())

    def named(self) -> dict[str, Any]:
        return {role: field for role in _ROLES if (field := getattr(self, role)) is not None}

    def for_records(self) -> "Fields":
        """Return the fields of a source that is known to have columns."""
        return replace(self, **self.usual.named() | self.named()) if self.usual else self

    @cached_property
    def texts(self) -> tuple[Field, ...]:
        if self.text is None:
            return ("text",) * (self.basket is None)
        named = tuple(self.text) if isinstance(self.text, list | tuple) else (self.text,)
        if not (named and all(isinstance(field, str | int) for field in named)):
            raise TypeError(f"text_field must name a column, or list several, not {self.text!r}")
        return named

    def roles(self) -> dict[Field, str]:
        others = {field: role for role, field in self.named().items() if role not in _SEVERAL}
        return (
            others
            | dict.fromkeys(self.features or (), "feature")
            | dict.fromkeys(self.texts, "text")
        )


@dataclass(eq=False)
class Records:
    """Some consecutive records of one file or table."""

    name: str
    fields: Fields
    first: int  # the number of the first line or row
    unit: ClassVar[str] = "row"
    is_untyped: ClassVar[bool] = False  # every cell is a string, also one that holds a number

    def titles(self) -> Sequence[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def _cells(self, place: int) -> list[Any]:
        raise NotImplementedError

    def written(self, kept: Sequence[int], added: Added) -> Any:
        """Return these records as they were read, with further columns: as text, or for Arrow."""
        raise NotImplementedError

    def place(self, at: int) -> str:
        return f"{self.name}, {self.unit} {self.first + at}"

    def place_of(self, field: Field) -> str:
        """Return where a field is first found."""
        return self.name

    def column(self, field: Field) -> list[Any]:
        if (place := find_title(self.titles(), field)) is not None:
            return self._cells(place)
        if field in (partition := partition_of(self.name)):
            return [partition[field]] * len(self)
        raise self._lacking(field)

    def _lacking(self, field: Field) -> ValueError:
        return no_column(self.name, field, self.fields, self.titles())

    def converted(self, field: Field, convert: Callable[[Any], Any]) -> list[Any]:
        """Return a column's values. `convert` refuses a cell by raising `CellError`."""
        values: list[Any] = []
        try:
            values.extend(map(convert, self.column(field)))
        except CellError as error:
            raise CellError(f"{self.place(len(values))}: {error}") from None
        return values

    def texts(self) -> list[str]:
        """Return each record's text. Those of several columns are joined, as paragraphs."""
        columns = [self.converted(field, as_text) for field in self.fields.texts]
        if len(columns) == 1:
            return columns[0]
        return ["\n".join(filter(None, parts)) for parts in zip(*columns, strict=True)]

    def blocks(self) -> Iterator[str]:
        return blocks_of(self.texts())

    def ids(self, role: str) -> list[Any]:
        """Return this role's strings or whole numbers. A cell may hold a list of tags."""
        return self.converted(getattr(self.fields, role), partial(as_id, role, role == "tag"))


@dataclass(eq=False)
class Columns(Records):
    """Records that are in memory."""

    names: Sequence[Any]
    cells: Mapping[Any, list[Any]]  # of the columns that are wanted

    def titles(self) -> Sequence[Any]:
        return self.names

    def _cells(self, place: int) -> list[Any]:
        return self.cells[self.names[place]]


@dataclass(eq=False)
class Lines(Records):
    """Plain text, in which each line is a record."""

    text: str
    unit = "line"

    def titles(self) -> Sequence[Any]:
        return ("text",)

    def __len__(self) -> int:
        return self.text.count("\n")

    def texts(self) -> list[str]:
        return self.text.replace("\r\n", "\n").split("\n")[:-1]

    def blocks(self) -> Iterator[str]:
        yield self.text

    def written(self, kept: Sequence[int], added: Added) -> str:
        lines = self.text.split("\n")
        columns = (_spelt(x, lambda cell: " ".join(cell.split()), ".6g") for x in added.values())
        rows = zip(*columns, (lines[at] + "\n" for at in kept), strict=True)
        return "".join(map("\t".join, rows))


@dataclass(eq=False)
class Objects(Records):
    """Dicts. One may lack a field that others have, since Spark leaves out what is null."""

    objects: Sequence[Any]

    def _dicts(self) -> Sequence[Mapping[Any, Any]]:
        return self.objects

    def titles(self) -> Sequence[Any]:
        return self._titles

    @cached_property
    def _titles(self) -> list[Any]:
        return list({key: None for each in self._dicts() for key in each})

    def __len__(self) -> int:
        return len(self._dicts())

    def _cells(self, place: int) -> list[Any]:
        key, dicts = self._titles[place], self._dicts()
        if lacking := [at for at, each in enumerate(dicts) if key not in each]:
            usual = {other for each in dicts if key in each for other in each}
            for at in (at for at in lacking if not usual.issuperset(dicts[at])):
                raise self._lacking(key, at)
        return [each.get(key) for each in dicts]

    def place_of(self, field: Field) -> str:
        return self.place(next(at for at, each in enumerate(self._dicts()) if field in each))

    def _lacking(self, field: Field, at: int = 0) -> ValueError:
        role, names = self.fields.roles().get(field), list(self._dicts()[at])
        return ValueError(
            f"{self.place(at)}: no field {field!r}; name the {role} field, from {names!r:.200}"
        )


@dataclass(eq=False)
class JsonLines(Objects):
    """Its `objects` are lines, of which some may be blank."""

    def _dicts(self) -> Sequence[Mapping[Any, Any]]:
        return self._parsed

    @cached_property
    def _filled(self) -> list[int]:
        return [at for at, line in enumerate(self.objects) if line and not line.isspace()]

    @cached_property
    def _parsed(self) -> list[dict[str, Any]]:
        dicts: list[dict[str, Any]] = []
        for at in self._filled:
            try:
                if isinstance(found := json.loads(self.objects[at]), dict):
                    dicts.append(found)
                    continue
                fault = 'not a JSON object; a line looks like {"text": "a cat"}'
            except (ValueError, RecursionError) as error:
                fault = f"malformed JSON ({getattr(error, 'msg', error)}); it must be JSON Lines, "
                fault += "with one whole object on each line"
            raise ValueError(f"{self.place(len(dicts))}: {fault}")
        return dicts

    def place(self, at: int) -> str:
        return f"{self.name}, line {self.first + self._filled[at]}"

    def column(self, field: Field) -> list[Any]:
        return super().column(field) if self._filled else []

    def written(self, kept: Sequence[int], added: Added) -> str:
        """The new fields are written into each line, so that the others keep their spelling."""
        lines = [self.objects[self._filled[at]] for at in kept]
        for name, cells in added.items():
            key, values = json.dumps(name), _spelt(cells, _as_json, "#.6g", "null")
            ends = (line.rpartition("}") for line in lines)
            lines = [
                f"{start}{', ' * (start.strip() != '{')}{key}: {value}}}{rest}"
                for (start, _, rest), value in zip(ends, values, strict=True)
            ]
        return "\n".join([*lines, ""])


@dataclass(eq=False)
class Rows(Records):
    """CSV or TSV. A file's first run has its `heading`: any captions, and last the titles.

    The lists are flat, since an object for each row would keep the garbage collector busy.
    """

    names: list[str]
    delimiter: str
    heading: list[str]
    lines: list[int] = field(default_factory=list)  # on which each row starts
    rows: list[str] = field(default_factory=list)  # as they were written
    widths: list[int] = field(default_factory=list)  # and the number of cells that they had
    cells: list[str] = field(default_factory=list)  # one for each row and title
    is_untyped = True

    def titles(self) -> Sequence[Any]:
        return self.names

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, at: int) -> str:
        return f"{self.name}, line {self.lines[at]}"

    def _cells(self, place: int) -> list[Any]:
        return [cell.strip(" ") for cell in self.cells[place :: len(self.names)]]

    def written(self, kept: Sequence[int], added: Added) -> str:
        heading, rows = self.heading[:], [self.rows[at] for at in kept]
        if added:
            columns = (_spelt(cells, as_inert, ".6g") for cells in added.values())
            rows = list(map(self._extended, rows, (self.widths[at] for at in kept), *columns))
            heading[-1:] = (self._extended(x, len(self.names), *added) for x in heading[-1:])
        return "\n".join([*heading, *rows, ""])

    def _extended(self, row: str, width: int, *cells: str) -> str:
        text, delimiter, missing = row.removesuffix("\r"), self.delimiter, len(self.names) - width
        if delimiter == NO_DELIMITER:
            delimiter = "\t" if ".tsv" in self.name.lower() else ","
            text = text if _QUOTED.fullmatch(text) else as_row([text], delimiter)
        elif missing:  # any cells beyond the titles are blank
            text = (
                text + delimiter * missing if missing > 0 else text.rsplit(delimiter, -missing)[0]
            )
        return text + delimiter + as_row(cells, delimiter) + "\r" * row.endswith("\r")


def no_column(name: str, field: Field, fields: Fields, titles: Sequence[Any]) -> ValueError:
    role = fields.roles().get(field, "text")
    return ValueError(
        f"{name} has no column {field!r}; name the {role} field, from {list(titles)!r:.200}"
    )


def partition_of(path: str) -> dict[Field, Any]:
    """Return the columns that a table's folders stand for, as in ``data/year=2020/0.parquet``."""
    named = (folder.split("=", 1) for folder in path.replace(os.sep, "/").split("/")[:-1])
    values = {unquote(each[0]): unquote(each[1]) for each in named if len(each) == 2}
    numbers = {key: whole_number(value) for key, value in values.items()}
    values |= {key: number for key, number in numbers.items() if number is not None}  # type: ignore[misc]
    return {key: None if x == "__HIVE_DEFAULT_PARTITION__" else x for key, x in values.items()}


def _spelt(
    column: Column, spell: Callable[[str], str], digits: str, missing: str = ""
) -> list[str]:
    """A list is written as JSON, in any format."""
    cells, kind = column
    if kind == "number":
        return [format(x, digits) if x == x else missing for x in cells.tolist()]
    spell = spell if kind == "string" else _as_json
    spelling = {cell: missing if cell is None else spell(cell) for cell in set(cells)}
    return [spelling[cell] for cell in cells]


def _as_json(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False)


def as_inert(text: str) -> str:
    """Keep a spreadsheet from taking a text for a formula."""
    is_formula = re.match(r"\s*[=@+-]", text) and not re.fullmatch(r"[+-]\d+(\.\d+)?", text)
    return "'" + text if is_formula else text
