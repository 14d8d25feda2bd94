"""Finding the words of a user's list among the keys, and accounting for those that are missing."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed.formats.fields import Field
from fastembed.vectors.keyed import KeyedVectors

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Coverage:
    """How many of the listed items could be used, and the words that have no vector."""

    used: int
    listed: int
    missing: tuple[Any, ...]

    def __str__(self) -> str:
        examples = f" (missing: {', '.join(map(repr, self.missing[:5]))}" if self.missing else ""
        examples += ", ...)" if len(self.missing) > 5 else ")" if examples else ""
        return f"{self.used:,} of {self.listed:,}{examples}"

    def require(self, least: int, what: str) -> "Coverage":
        if self.used < least:
            raise ValueError(
                f"of the {what}, only {self} can be used, and it takes {least}; "
                "check their language, spelling and order"
            )
        if self.missing:
            logger.warning("of the %s, using %s", what, self)
        return self


COVERAGE_FIELD = Field(
    "coverage",
    saved_as=lambda coverage: [coverage.used, coverage.listed, list(map(str, coverage.missing))],
    loaded_as=lambda saved: Coverage(saved[0], saved[1], tuple(saved[2])),
)


def vectors_of(model: Any) -> KeyedVectors:
    wv = getattr(model, "wv", model)
    if not isinstance(wv, KeyedVectors):
        raise TypeError(f"expected KeyedVectors or a model, not {type(model).__name__}")
    wv._check_consistent()
    wv._check_trained()
    return wv


def row_of(wv: KeyedVectors, word: Any) -> int | None:
    """Find a word as it is, or else in lower case."""
    row = wv._find_row(word)
    return wv._find_row(word.lower()) if row is None and isinstance(word, str) else row


def known_rows(
    wv: KeyedVectors, words: Iterable[Any], what: str, least: int = 1
) -> tuple[np.ndarray, Coverage]:
    if isinstance(words, str | bytes):
        raise TypeError(f"the {what} must be a list of words, not one string; split it")
    rows, coverage = known_tuples([wv], [(word,) for word in words], what, least)
    return rows[:, 0], coverage


def known_tuples(
    spaces: Sequence[KeyedVectors], items: Iterable[Sequence[Any]], what: str, least: int = 1
) -> tuple[np.ndarray, Coverage]:
    """Return the rows of the distinct items whose i-th word is in the i-th space, for every i."""
    listed = list(dict.fromkeys(tuple(item[: len(spaces)]) for item in items))
    found = [tuple(map(row_of, spaces, item)) for item in listed]
    kept = [rows for rows in found if None not in rows]
    words = (zip(item, rows, strict=True) for item, rows in zip(listed, found, strict=True))
    missing = dict.fromkeys(word for each in words for word, row in each if row is None)
    coverage = Coverage(len(kept), len(listed), tuple(missing)).require(least, what)
    return np.array(kept, np.intp).reshape(-1, len(spaces)), coverage
