"""Tables of linked words, such as dictionaries, edge lists and lexicons; and lists of words."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fastembed._files import File, is_path, name_of
from fastembed.formats.tables import numbered_lines

Link = tuple[Any, Any, float]

# A row of two words can be told from a title only by the words.
_TITLE = re.compile(
    r"((source|target|src|tgt|trg|from|to|word|term|lemma|synset|sense|node|id|item|key|child|"
    r"label|topic|parent|ancestor|descendant|hypo(nym)?|hyper(nym)?|head|tail|left|right|translation|"
    r"singular|plural|language|lang|english|spanish|french|german|italian|russian|ukrainian)"
    r"s?[ _-]?[12ab]?){1,2}",
    re.IGNORECASE,
)
_LANGUAGES = frozenset(("en", "es", "fr", "de", "it", "pt", "nl", "ru", "uk", "zh", "ja", "ar"))


def as_links(given: Any, shape: str, weight: float = 1.0) -> list[Link]:
    """Take a file, or rows of two items and perhaps a weight; `shape` names the two."""
    if is_path(given) or hasattr(given, "read"):
        return read_links(given, shape, weight)
    if not isinstance(given, Iterable):
        raise TypeError(f"expected a file or rows of ({shape}), not {type(given).__name__}")
    links = []
    for row in given.items() if isinstance(given, dict) else given:
        items = () if isinstance(row, str | bytes) or not isinstance(row, Iterable) else tuple(row)
        if len(items) == 2 and isinstance(items[0], tuple) and isinstance(given, dict):
            items = (*items[0], items[1])  # a count for each pair
        value = _weight(items[2]) if len(items) == 3 else weight
        if len(items) not in (2, 3) or value is None:
            raise ValueError(f"expected ({shape}) and perhaps a weight of 0 or more, not {row!r}")
        links.append((items[0], items[1], value))
    return links


def read_links(
    file: File, shape: str, weight: float = 1.0, encoding: str = "utf-8", delimiter: str = "\t"
) -> list[Link]:
    """Return the rows of two words and a weight, which may be left out."""
    links = []
    for index, (number, fields) in enumerate(read_fields(file, encoding, delimiter)):
        value = _weight(fields[2]) if len(fields) == 3 else weight
        if len(fields) in (2, 3) and all(fields) and value is not None:
            is_title = all(map(_TITLE.fullmatch, fields[:2])) and len(fields) == 2
            if index or not (is_title or _are_languages(fields)):
                links.append((fields[0], fields[1], value))
        elif index or (len(fields) == 3 and re.match(r"-\d", fields[2])):  # else it is a title
            raise ValueError(
                f"{name_of(file)}, line {number}: expected '{shape}' and perhaps a weight of 0 or "
                f"more, not {fields!r:.80}; if words hold spaces, put tabs between them"
            )
    if not links:
        raise ValueError(f"{name_of(file)} has no row of the form '{shape}'")
    return links


def read_word_sets(file: File) -> list[list[str]]:
    """Return each line's words."""
    rows = [[word for word in fields if word] for _, fields in read_fields(file, least=1)]
    if rows and all(map(_TITLE.fullmatch, rows[0])):
        del rows[0]
    if not any(rows):
        raise ValueError(f"{name_of(file)} lists no words")
    return rows


def read_words(file: File) -> list[str]:
    return [word for words in read_word_sets(file) for word in words]


def read_fields(
    file: File, encoding: str = "utf-8", delimiter: str = "\t", least: int = 2
) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and fields, split at the separator that most lines have."""
    lines = [(n, line) for n, line in numbered_lines(file, encoding) if not line.startswith("# ")]
    needed = len(lines) / 2 if least > 1 else 1
    usual = (x for x in (delimiter, *"\t,;") if sum(x in line for _, line in lines) >= needed)
    separator = next(usual, " ")
    for number, line in lines:
        if "\0" in line or len(line) > csv.field_size_limit():
            raise ValueError(f"{name_of(file)}, line {number}: this is not a table of words")
        # Words from a corpus may hold a lone quote.
        is_quoted = len(separator) == 1 and '"' in line and line.count('"') % 2 == 0
        if is_quoted:
            fields = next(
                csv.reader([line], delimiter=separator, skipinitialspace=separator != " ")
            )
        else:
            fields = line.split(separator)
        fields = [field.strip(" \t") for field in fields if field or separator != " "]
        while fields and not fields[-1]:
            fields.pop()
        if fields:
            yield number, fields


def _are_languages(fields: list[str]) -> bool:
    return len(set(fields)) == 2 and {field.lower() for field in fields} <= _LANGUAGES


def _weight(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < math.inf else None
