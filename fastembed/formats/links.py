"""Tables of linked words, such as dictionaries, edge lists and lexicons; and lists of words."""

import math
import re
from collections.abc import Iterable
from typing import Any

from fastembed.files.streams import File, is_path
from fastembed.formats.delimited import IF_TITLE, Table, as_number

Link = tuple[Any, Any, float]

_FIRST = ("source", "src", "from", "child", "descendant", "hyponym", "word1", "node1", "id1", "key")
_SECOND = ("target", "tgt", "trg", "to", "parent", "ancestor", "hypernym", "word2", "node2", "id2")
_WEIGHTS = ("weight", "count")
_USUAL_TITLE = re.compile(
    f"({'|'.join(_FIRST + _SECOND + _WEIGHTS)}|word|term|lemma|synset|synonym|node|id|item|"
    "label|topic|translation|lang(uage)?|english|spanish|french|german|italian|russian|ukrainian|"
    "[ _-]){1,4}s?[1-4a-d]?|en|es|fr|de|it|pt|nl|ru|uk|zh|ja|ar",
    re.IGNORECASE,
)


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
    table = Table(file, f"{shape} [weight]", 2, encoding, delimiter)
    if table.width > 2 or table.number_columns() == [0, 1]:
        table.take_titles()
    first, second, third = _places(table)
    refuse_possible_title(table)
    widest = max(len(table.titles), 3) if table.find_title(*_WEIGHTS) == third else 3
    links = []
    for row in table.rows:
        fields = row.cells
        if not max(first, second, third * (len(table.titles) > 2)) < len(fields) <= widest:
            raise table.misfit(row, "" if table.width <= 3 else "remove the further columns")
        value = as_number(fields[third]) if len(fields) > 2 else weight
        if value is None or value < 0 or not (fields[first] and fields[second]):
            has_notes = value is None and table.separator != " " and not table.number_columns()
            raise table.misfit(row, "remove the third column, which is no weight" * has_notes)
        links.append((fields[first], fields[second], value))
    return links


def read_word_sets(file: File, encoding: str = "utf-8") -> list[list[str]]:
    """Return each line's words. There is no title, since any title could be a word."""
    return [[word for word in row.cells if word] for row in Table(file, "words", 1, encoding).rows]


def read_words(file: File, encoding: str = "utf-8") -> list[str]:
    return [word for words in read_word_sets(file, encoding) for word in words]


def refuse_possible_title(table: Table) -> None:
    """Refuse a first row of usual column names that no other row holds: it may be either."""
    (line, first, _), rest = table.rows[0], table.rows[1:]
    if table.titles or len(set(first)) < 2 or not all(map(_USUAL_TITLE.fullmatch, first)):
        return
    if rest and all(map(set(first).isdisjoint, (row.cells for row in rest))):
        raise ValueError(
            f"{table.name}, line {line}: {first!r} could be a title or a row of data; "
            f"{IF_TITLE}, and otherwise move it below another row"
        )


def _places(table: Table) -> tuple[int, int, int]:
    """Return the columns of the two words and the weight, which a title row may put in order."""
    first, second = table.find_title(*_FIRST), table.find_title(*_SECOND)
    third = table.find_title(*_WEIGHTS)
    if first is None or second is None or (third is None and len(table.titles) != 3):
        return 0, 1, 2
    return first, second, 3 - first - second if third is None else third


def _weight(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < math.inf else None
