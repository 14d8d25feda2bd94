"""Baskets and sessions, from a table with a row for each item in each."""

import numbers
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timezone
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np

from fastembed.corpus.tokens import Sentences
from fastembed.files.cells import CellError, as_id, identity, is_missing, same_ids
from fastembed.files.records import Fields, Records

Features = dict[Any, list[str]]  # each item's, such as "brand=Acme"

# The work for an item grows with its window, and on ratings a longer one recommended no better.
LONGEST_REACH = 32


class Baskets(Sentences):
    """Each basket's items, by time or else in the order of the rows, which need not be adjacent."""

    def __init__(self, runs: Iterable[Records], are_untyped: bool) -> None:
        items: dict[Any, Any] = {}  # so that the rows of an item share one object
        names, rows, times, features = [], list[Any](), [], {}
        for records in runs:
            fields, own = records.fields, records.ids("item")
            names += records.ids("basket")
            rows += (items.setdefault(item, item) for item in own)
            if fields.time is not None:
                times += records.converted(fields.time, _as_time)
            for field in fields.features or ():
                for item, values in zip(own, records.converted(field, _as_values), strict=True):
                    if values:  # the last row that has one counts
                        features[item, field] = values
        basket_of, spelling = same_ids(names, False), same_ids(items, are_untyped)
        baskets: dict[Any, list[Any]] = {name: [] for name in basket_of.values()}
        for at in sorted(range(len(times)), key=times.__getitem__) or range(len(rows)):
            baskets[basket_of[names[at]]].append(spelling[rows[at]])
        super().__init__(list(baskets.values()))
        self.features: Features = {}
        for (item, field), values in features.items():
            self.features.setdefault(spelling[item], []).extend(f"{field}={x}" for x in values)


def basket_fields(basket: Any, item: Any, time: Any = None, features: Any = None) -> Fields:
    """Return the fields that a user has named, if they make sense together."""
    if (basket is None) != (item is None) or len({basket, item, None}) == 2:
        raise ValueError("basket_field and item_field go together, and name two different columns")
    if features is not None:
        features = tuple(features) if isinstance(features, list | tuple) else (features,)
    others = [*(features or ()), *[time] * (time is not None)]
    if others and (basket is None or len({basket, item, *others}) < len(others) + 2):
        raise ValueError(
            "time_field and feature_fields name further columns of a table, each a different one; "
            "give basket_field and item_field too"
        )
    return Fields(basket=basket, item=item, time=time, features=features or None)


def _as_time(cell: Any) -> float:
    """Return a number that sorts as the times do. One without a time zone is taken as UTC."""
    time = cell
    if isinstance(time, str):
        for parse in (int, float, lambda text: datetime.fromisoformat(text.replace("Z", "+00:00"))):
            with suppress(ValueError):
                time = parse(cell)
                break
    if is_missing(time) or not isinstance(time, numbers.Real | Decimal | date):
        raise CellError(
            f"the time is {cell!r:.40}; it must be a number, or a date such as 2024-12-31 23:59"
        )
    if isinstance(time, date):
        time = time if isinstance(time, datetime) else datetime(time.year, time.month, time.day)
        return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()
    return time  # type: ignore[return-value]


def _as_values(cell: Any) -> list[Any]:
    """A feature's cell holds a category, a list of them, or nothing."""
    if isinstance(cell, list | tuple | np.ndarray):
        return [value for each in cell for value in _as_values(each)]
    return [] if is_missing(cell) or cell == "" else [identity(as_id("feature", False, cell))]


def listed(baskets: Iterable[Any], is_ordered: bool) -> list[list[Any]]:
    """Return lists with one spelling for each item. Without an order, repeats mean nothing."""
    lists = []
    for number, basket in enumerate(baskets, 1):
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise TypeError(f"basket {number} is {basket!r:.40}; each must be a list of items")
        if (is_set := isinstance(basket, set | frozenset)) and is_ordered:
            raise TypeError(f"session {number} is a set, which has no order; give a list")
        # A set's order differs between processes, and a seed should repeat.
        lists.append(sorted(basket, key=repr) if is_set else [*basket])
    spelling = same_ids(chain.from_iterable(lists), False)
    for items in lists:
        spelt = map(spelling.__getitem__, items)
        items[:] = spelt if is_ordered else dict.fromkeys(spelt)
    return lists


def without_order(baskets: Iterable[Any], seed: int | None) -> list[list[Any]]:
    """Return the baskets in random order, each with its distinct items in random order.

    A window that is shorter than a basket then holds a random sample of it.
    """
    random, shuffled = np.random.default_rng(seed), listed(baskets, False)
    for items in shuffled:
        if len(items) > LONGEST_REACH:
            random.shuffle(items)
    random.shuffle(shuffled)
    return shuffled


def whole_basket_window(baskets: list[list[Any]]) -> dict[str, Any]:
    """Return the settings under which an item's context is the rest of its basket.

    The window is no longer than it must be, since threads take fewer shortcuts as it grows.
    """
    longest = max(map(len, baskets), default=0)
    return {"window": min(max(longest - 1, 1), LONGEST_REACH), "shrink_windows": False}
