"""The one reader of a corpus's files: it tells their format, and yields their records."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice

from fastembed.files.lines import Decoding, read_text, refuse_binary, whole_lines
from fastembed.files.parquet import read_parquet
from fastembed.files.records import Fields, JsonLines, Lines, Records, Rows, no_column, partition_of
from fastembed.files.rows import (
    DELIMITERS,
    NAMED_DELIMITER,
    NO_DELIMITER,
    Row,
    find_title,
    split_rows,
    titles_in,
)
from fastembed.files.streams import File, name_of, suffix_of

FORMATS = dict.fromkeys((".jsonl", ".ndjson", ".json"), "json")  # by suffix
FORMATS |= {".csv": "table", ".tsv": "table", ".parquet": "parquet"}

_TITLE = re.compile(r"([^\W\d][\w:.-]*( \w+){0,2})?")
_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:')
_PROBED_CHARACTERS, _PROBED_LINES = 2**16, 50
_MOST_CAPTIONS = 10
_RUN_CHARACTERS, _ROW_OVERHEAD = 2**20, 32  # the second so that a run of empty rows is bounded too


def read_records(
    file: File,
    fields: Fields,
    decoding: Decoding,
    splits_lines: bool = False,
    is_whole: bool = False,
) -> Iterator[Records]:
    """Yield at least one run of records, each as soon as it is read.

    Parameters
    ----------
    splits_lines
        A run of plain text may end within a line, so that no line is too long.
    is_whole
        The records will be written again, so they keep all their columns.
    """
    name, suffix, first = name_of(file), suffix_of(file), 1
    if suffix == ".parquet":
        yield from read_parquet(file, fields, is_whole)
        return
    blocks = read_text(file, decoding)
    refuse_binary(opening := next(blocks, ""), name)
    kind, blocks = _format(opening, name, suffix, fields), chain([opening], blocks)
    if kind != "text" or not splits_lines:
        blocks = whole_lines(blocks, name) if opening else blocks
    if kind == "table":
        yield from _read_table((x for text in blocks for x in text.split("\n")[:-1]), file, fields)
        return
    for text in blocks:
        if kind == "text":
            yield Lines(name, fields, first, text)
        else:
            yield JsonLines(name, fields, first, lines := text.split("\n")[:-1])
            first += len(lines)


def _format(opening: str, name: str, suffix: str, fields: Fields) -> str:
    """Go by the name, and where that leaves it open, by the first lines."""
    by_name = FORMATS.get(suffix)
    if by_name and not (by_name == "table" and fields.may_be_lines and not fields):
        return by_name
    lines = list(islice(filter(str.strip, opening[:_PROBED_CHARACTERS].split("\n")), _PROBED_LINES))
    if fields:
        return "json" if opening.lstrip()[:1] in "{[" else "table"
    if not (lines and (by_name or _OBJECT.match(lines[0]) or set(lines[0]) & set(DELIMITERS))):
        return "text"
    if suffix != ".txt" and all(map(_OBJECT.match, lines[:2])):
        return "json"
    if by_name and _find_titles(lines, ["text"], suffix):
        return "table"
    if titles := _titles_above_rows(lines):
        if suffix != ".txt" and find_title(titles, "text") is not None:
            return "table"
        warnings.warn(
            f"{name} looks like a table with the columns {titles!r:.200}, but all of it is read "
            "as text; name its text field",
            stacklevel=2,
        )
    return "text"


def _titles_above_rows(lines: list[str]) -> list[str]:
    """Return the first line's cells, if they look like titles above rows of as many cells."""
    delimiter = _delimiters(lines[0], "")[0]
    titles, *rows = (titles_in(line, delimiter) for line in lines)
    are_names = 2 <= len(titles) == len(set(titles)) and all(map(_TITLE.fullmatch, titles))
    if not are_names or re.search("[,;] ", lines[0]):  # as in prose
        return []
    whole = sum(len(row) == len(titles) for row in rows)  # a cell may span lines, or be cut off
    # Rows of items may be even too, but the first row's items come again, and have no numbers.
    is_even = whole > max(len(rows) / 2, 1)
    has_numbers = is_even and any(cell[:1].isdigit() or " " in cell for cell in rows[0])
    is_apart = set(titles).isdisjoint(filter(None, chain.from_iterable(rows)))
    return titles if has_numbers and is_apart else []


def _delimiters(line: str, suffix: str) -> list[str]:
    """Return those outside quotes, the likeliest first."""
    unquoted = re.sub('"[^"]*("|$)', "", line)
    found = sorted((x for x in DELIMITERS if x in unquoted), key=unquoted.count, reverse=True)
    if "\t" in found:
        return ["\t"] + [x for x in found if x != "\t" and suffix != ".tsv"]
    return found or [NO_DELIMITER]


def _find_titles(lines: list[str], wanted: list[str], suffix: str) -> tuple[int, str] | None:
    """Return the place of the line with these titles, after any captions, and its delimiter."""
    for at, line in enumerate(lines[:_MOST_CAPTIONS]):
        for delimiter in _delimiters(line, suffix):
            *captions, titles = (titles_in(each, delimiter) for each in lines[: at + 1])
            if all(find_title(titles, field) is not None for field in wanted):
                widths = (sum(map(bool, cells)) for cells in captions)
                if max(widths, default=0) < len(titles):
                    return at, delimiter
    return None


def _read_table(lines: Iterator[str], file: File, fields: Fields) -> Iterator[Rows]:
    """If all the fields are numbers, they count columns from 0 in a table that has no titles."""
    name, suffix, opening = name_of(file), suffix_of(file), list(islice(lines, _PROBED_LINES))
    named = NAMED_DELIMITER.match(opening[0]) if opening else None
    places = [at for at, line in enumerate(opening) if at >= bool(named) and line.strip(" \r")]
    if not places:
        yield Rows(name, fields, 1, list(map(str, fields.roles())), ",", [])
        return
    wanted = [str(field) for field in fields.roles() if field not in partition_of(name)]
    is_untitled = all(map(str.isdecimal, wanted))
    found = None if is_untitled else _find_titles([opening[at] for at in places], wanted, suffix)
    start = places[found[0] if found else 0]
    delimiter = found[1] if found else _delimiters(opening[start], suffix)[0]
    delimiter = named[1] if named else delimiter
    rows = split_rows(chain(opening[start:], lines), delimiter, name, start + 1)
    first = next(rows)
    titles = [title.strip() for title in first.cells]
    heading = [*opening[:start], first.text]
    if is_untitled:
        titles, rows, heading = list(map(str, range(len(titles)))), chain([first], rows), []
    least = 0
    for field in wanted:
        if (place := find_title(titles, field)) is None:
            raise ValueError(
                f"{no_column(name, field, fields, titles)}, or if the first row holds no titles, "
                "give the column's number, counting from 0"
            )
        least = max(least, place + 1)
    yield from _runs(rows, Rows(name, fields, 0, titles, delimiter, heading), least)


def _runs(rows: Iterator[Row], run: Rows, least: int) -> Iterator[Rows]:
    """Leave out the rows of empty cells that spreadsheets add, and refuse one that does not fit."""
    most, size = len(run.names), 0
    for line, cells, text in rows:
        if most > 1 and not "".join(cells).strip():
            continue
        if (width := len(cells)) != most:
            if width < least or "".join(cells[most:]).strip():
                raise ValueError(
                    f"{run.name}, line {line}: {width} cells, but the first row has {most}; put "
                    f"a text that holds {run.delimiter!r} or a line end in double quotes"
                )
            cells = cells[:most] + [""] * (most - width)
        run.lines.append(line)
        run.rows.append(text)
        run.widths.append(width)
        run.cells += cells
        if (size := size + len(text) + _ROW_OVERHEAD) >= _RUN_CHARACTERS:
            yield run
            run, size = Rows(run.name, run.fields, 0, run.names, run.delimiter, []), 0
    yield run
