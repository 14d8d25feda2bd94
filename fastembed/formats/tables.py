"""Small text tables: rated word pairs, analogy questions and word counts."""

import csv
import math
import re
import warnings
from collections.abc import Callable, Iterator
from typing import TypeVar

from fastembed._checks import MAX_TOKEN_BYTES
from fastembed._files import File, name_of, read_whole_lines

Row = TypeVar("Row")
Question = tuple[str, ...]


def read_pairs(file: File, delimiter: str | None, encoding: str) -> list[tuple[str, str, float]]:
    """Return the rows 'word word rating'."""

    def parse(fields: list[str]) -> tuple[str, str, float]:
        first, second, rating = fields
        if not math.isfinite(number := float(rating.replace(",", "."))):
            raise ValueError(rating)
        return first, second, number

    lines = [(number, line) for number, line in numbered_lines(file, encoding) if line[0] != "#"]
    return [row for _, row in _parse(file, lines, parse, "word word rating", delimiter)]


def read_analogies(file: File) -> list[tuple[str, list[Question]]]:
    """Return each section's name, given by a line ': name', and its rows 'a b c d'."""

    def parse(fields: list[str]) -> Question:
        if len(fields) != 4:
            raise ValueError(fields)
        return tuple(fields)

    sections: list[tuple[str, list[Question]]] = [("all", [])]
    lines, section_of_line = [], {}
    for number, line in numbered_lines(file, "utf-8"):
        if heading := re.match(r'"?:[\s,;]+(.*?)[\s,;"]*$', line):
            sections.append((heading[1], []))
        elif line[0] != "#":
            lines.append((number, line))
            section_of_line[number] = sections[-1]
    for number, question in _parse(file, lines, parse, "a b c d", None):
        section_of_line[number][1].append(question)
    # Before the first section, a lone row is a title.
    return sections[1:] if len(sections) > 1 and len(sections[0][1]) <= 1 else sections


def read_counts(file: File, encoding: str, errors: str, may_repeat: bool = True) -> dict[str, int]:
    """Return the rows 'word count'."""
    counts: dict[str, int] = {}
    for index, (number, line) in enumerate(numbered_lines(file, encoding, errors)):
        if row := re.fullmatch(r"(.+)[ \t,;](\d{1,18})", line):
            if (word := row[1].rstrip(" \t")) in counts and not may_repeat:
                raise ValueError(f"{name_of(file)}, line {number}: {word!r} is listed twice")
            counts.setdefault(word, int(row[2]))
        elif index:  # the first may be a title
            raise ValueError(
                f"{name_of(file)}, line {number}: expected 'word count', not {line[:40]!r}"
            )
    return counts


def numbered_lines(file: File, encoding: str, errors: str = "strict") -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, with their numbers."""
    number = 0
    for block in read_whole_lines(file, encoding, errors, 2 * MAX_TOKEN_BYTES):
        for line in re.split("\r\n|\r|\n", block)[:-1]:
            number += 1
            if line := line.strip(" \t"):
                yield number, line


def _parse(
    file: File,
    lines: list[tuple[int, str]],
    parse: Callable[[list[str]], Row],
    shape: str,
    delimiter: str | None,
) -> list[tuple[int, Row]]:
    """Parse each line by the first way of splitting it that fits; warn of lines that none fits."""
    rows, malformed = [], []
    for number, line in lines:
        for fields in _splits(line, delimiter):
            try:
                rows.append((number, parse([each.strip() for each in fields if each.strip()])))
                break
            except ValueError:
                continue
        else:
            if number != lines[0][0]:  # the first may be a title
                malformed.append(number)
    if not rows:
        found = f"line {lines[-1][0]} is {lines[-1][1][:60]!r}" if lines else "it is empty"
        raise ValueError(f"{name_of(file)} has no row of the form '{shape}': {found}")
    if malformed:
        warnings.warn(
            f"{name_of(file)}: skipped {len(malformed)} row(s) not of the form '{shape}', "
            f"the first on line {malformed[0]}",
            stacklevel=5,
        )
    return rows


def _splits(line: str, delimiter: str | None) -> Iterator[list[str]]:
    if len(line) > csv.field_size_limit() or "\0" in line:
        return
    if delimiter and '"' not in line:
        yield line.split(delimiter)
    for usual in "\t,; ":
        yield next(csv.reader([line], delimiter=usual, skipinitialspace=usual != " "))
    yield line.split(delimiter or None)
    yield line.split()
