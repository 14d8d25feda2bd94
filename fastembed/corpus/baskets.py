"""Baskets and sessions, from a table with a row for each item in each."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from fastembed.files.cells import same_ids
from fastembed.files.records import Records

# The work for an item grows with its window, and on ratings a longer one recommended no better.
LONGEST_REACH = 32


def grouped(runs: Iterable[Records], are_untyped: bool) -> list[list[Any]]:
    """Return each basket's items, in the order of the rows, which need not be adjacent."""
    baskets: defaultdict[Any, list[Any]] = defaultdict(list)
    items: dict[Any, Any] = {}  # so that the rows of an item share one object
    for records in runs:
        for basket, item in zip(records.ids("basket"), records.ids("item"), strict=True):
            baskets[basket].append(items.setdefault(item, item))
    names, spelling = same_ids(baskets, False), same_ids(items, are_untyped)
    merged: defaultdict[Any, list[Any]] = defaultdict(list)
    for basket, name in names.items():
        merged[name] += map(spelling.__getitem__, baskets.pop(basket))
    return list(merged.values())


def without_order(baskets: Iterable[Any], seed: int | None) -> list[list[Any]]:
    """Return the baskets in random order, each with its distinct items in random order.

    A window that is shorter than a basket then holds a random sample of it.
    """
    random, shuffled = np.random.default_rng(seed), []
    for number, basket in enumerate(baskets, 1):
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise TypeError(f"basket {number} is {basket!r:.40}; each must be a list of items")
        # A set's order differs between processes, and a seed should repeat.
        shuffled.append(
            sorted(basket, key=repr) if isinstance(basket, set | frozenset) else [*basket]
        )
    spelling = same_ids(chain.from_iterable(shuffled), False)
    for items in shuffled:
        items[:] = dict.fromkeys(map(spelling.__getitem__, items))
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
