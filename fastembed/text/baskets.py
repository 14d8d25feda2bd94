"""Baskets and sessions, from a table with a row for each item in each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastembed._files import File
from fastembed.text.records import files_of, read_records
from fastembed.text.texts import is_missing

# The work for an item grows with its window, and on ratings a longer one recommended no better.
LONGEST_REACH = 32
Row = tuple[Any, Any, str | int]  # a basket, an item, and the row's place or number

_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")  # "007" is a name, since 7 would not give it back


def read_rows(source: File, basket: str, item: str, encoding: str, errors: str) -> Iterator[Row]:
    for file in files_of(source):
        for records in read_records(file, encoding, errors, basket=basket, item=item):
            yield from ((record[basket], record[item], place) for record, place in records)


def group_rows(rows: Iterable[Row], parses_integers: bool) -> list[list[Any]]:
    """Return each basket's items, in the order of the rows, which need not be adjacent.

    With `parses_integers`, the items become ints if all are written as such.
    """
    baskets: defaultdict[Any, list[Any]] = defaultdict(list)
    items: dict[Any, Any] = {}  # so that the rows of an item share one object
    for basket, item, place in rows:
        if type(item) not in (int, str) or item == "":
            item = _checked_id("item", item, place)
        if is_missing(basket) or isinstance(basket, list | dict) or basket == "":
            basket = _checked_id("basket", basket, place)
        baskets[basket].append(items.setdefault(item, item))
    if parses_integers and all(_INTEGER.fullmatch(str(item)) for item in items):
        numbers = {item: int(item) for item in items}
        for contents in baskets.values():
            contents[:] = map(numbers.__getitem__, contents)
    return list(baskets.values())


def without_order(baskets: Iterable[Any], seed: int | None) -> list[list[Any]]:
    """Return the baskets in random order, each with its distinct items in random order.

    A window that is shorter than a basket then holds a random sample of it.
    """
    random, shuffled = np.random.default_rng(seed), []
    for number, basket in enumerate(baskets, 1):
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise TypeError(f"basket {number} is {basket!r:.40}; each must be a list of items")
        # A set's order differs between processes, and a seed should repeat.
        items = sorted(basket, key=repr) if isinstance(basket, set | frozenset) else basket
        shuffled.append(distinct := list(dict.fromkeys(items)))
        if len(distinct) > LONGEST_REACH:
            random.shuffle(distinct)
    random.shuffle(shuffled)
    return shuffled


def whole_basket_window(baskets: list[list[Any]]) -> dict[str, Any]:
    """Return the settings under which an item's context is the rest of its basket.

    The window is no longer than it must be, since threads take fewer shortcuts as it grows.
    """
    longest = max(map(len, baskets), default=0)
    return {"window": min(max(longest - 1, 1), LONGEST_REACH), "shrink_windows": False}


def _checked_id(role: str, value: Any, place: str | int) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)  # a column of integers that once had a gap
    if isinstance(value, int | str) and value != "":
        return value
    where = f"row {place}" if isinstance(place, int) else place
    raise ValueError(
        f"{where}: the {role} is {value!r:.40}, not a string or an integer; drop or correct the row"
    )
