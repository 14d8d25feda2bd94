"""Which group each document is in."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.corpus.tags import Tags
from fastembed.files.cells import identity

_FEWEST_DOCUMENTS, _FEWEST_WORDS = 5, 1000  # of a group
_MOST_GROUPS = 100


def grouped(tags: Tags, field: Any, groups: Any, periods: Any) -> tuple[list[Any], np.ndarray]:
    """Return the groups' names, and each document's place among them, or -1 if it is in none."""
    if (several := np.flatnonzero(tags.lists.lengths != 1)).size:
        raise ValueError(f"row {several[0] + 1} has no single group in {field!r}; give each one")
    values = list(tags.keys)
    if periods is not None:
        names, places = _periods(values, field, periods)
    else:
        names = _sorted(values) if groups is None else _chosen(values, field, groups)
        place_of = {name: place for place, name in enumerate(names)}
        places = [place_of.get(value, -1) for value in values]
    if len(names) < 2:
        raise ValueError(
            f"there is a single group in {field!r}, {names!r:.60}; a comparison needs two or more"
        )
    found = np.where(tags.lengths > 0, np.array(places)[tags.lists.values], -1)
    _check_sizes(names, found, tags.lengths)
    return names, found


def listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, not {values!r:.40}; put it in brackets")
    return list(values)


def _sorted(values: list[Any]) -> list[Any]:
    return sorted(values, key=lambda x: (0, x) if isinstance(x, int) else (1, str(x)))


def _chosen(values: list[Any], field: Any, groups: Any) -> list[Any]:
    spelling = {identity(value): value for value in values}
    for name in (name for name in groups if identity(name) not in spelling):
        raise ValueError(f"{field!r} has no group {name!r}; choose from {_sorted(values)!r:.200}")
    return list(dict.fromkeys(spelling[identity(name)] for name in groups))


def _periods(values: list[Any], field: Any, periods: Any) -> tuple[list[Any], Any]:
    """A period is named by its first and last number. The last runs to the end of the table."""
    starts = [checks.integer("a period's start", start) for start in periods]
    if len(starts) < 2 or any(a >= b for a, b in pairwise(starts)):
        raise ValueError(f"periods must list two or more rising starts, not {starts!r:.60}")
    for value in (value for value in values if not isinstance(identity(value), int)):
        raise ValueError(f"periods need whole numbers, such as years, but {field!r} has {value!r}")
    numbers = np.array([identity(value) for value in values], float)
    ends = [*(start - 1 for start in starts[1:]), max(starts[-1], int(numbers.max()))]
    names = [f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)]
    return names, np.searchsorted(starts, numbers, "right") - 1


def _check_sizes(names: list[Any], groups: np.ndarray, lengths: np.ndarray) -> None:
    documents = np.bincount(groups + 1, minlength=len(names) + 1)[1:]
    words = np.bincount(groups + 1, lengths, len(names) + 1)[1:]
    for at in np.flatnonzero((documents < _FEWEST_DOCUMENTS) | (words < _FEWEST_WORDS)):
        raise ValueError(
            f"the group {names[at]!r} has too little text: {words[at]:,.0f} words in "
            f"{documents[at]:,} documents, and a group needs {_FEWEST_WORDS:,} words in "
            f"{_FEWEST_DOCUMENTS}; list the other groups in groups, or join years into periods"
        )
    if len(names) > _MOST_GROUPS:
        raise ValueError(
            f"there are {len(names):,} groups, and at most {_MOST_GROUPS} can be compared; "
            "name some as groups, or join years into periods"
        )
