"""Giving documents' tags their vectors, and finding their rows again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged, random_rows
from fastembed.corpus.tags import Tags
from fastembed.vectors.keyed import KeyedVectors

_SPARE_INT_ROWS = 100_000  # beyond ten for each tag


def add_tags(dv: KeyedVectors, tags: Tags, seed: int, threads: int) -> None:
    numbered, others = _new_tags(dv, tags.keys)
    rows = random_rows(len(numbered) + len(others), dv.vector_size, [seed, len(dv), 1], threads)
    if len(dv):
        dv.add_vectors([*numbered, *others], rows)
    else:
        dv._replace_all([], rows)
        dv.index_to_key, dv.next_index = [*numbered, *others], len(rows)
        dv.key_to_index = {key: row for row, key in enumerate(others, len(numbered))}
    dv.key_to_index = {key: row for key, row in dv.key_to_index.items() if key != row}
    used = _rows_of(dv, tags.keys)[tags.lists.values]
    for name, weights in (
        ("doc_count", None),
        ("word_count", np.repeat(tags.lengths, tags.lists.lengths)),
    ):
        counts = np.bincount(used, weights, len(dv)).astype(np.int64)
        dv.expandos[name] = dv.expandos.get(name, 0) + counts


def _new_tags(dv: KeyedVectors, keys: Sequence[Any]) -> tuple[range, Sequence[Any]]:
    """Return the tags to add: the integers that will be their own rows, and then the others."""
    if not len(dv) and isinstance(keys, range):
        return keys, []
    new = [key for key in keys if dv._find_row(key) is None] if len(dv) else keys
    numbers = [key for key in new if isinstance(key, int) and key >= 0]
    # As in gensim, the integer tag i has row i: unless the tags are far apart, like ids.
    top = max(numbers, default=-1)
    is_numbered = all(key == row for row, key in enumerate(dv.index_to_key))
    if not (is_numbered and top < 10 * (len(dv) + len(numbers)) + _SPARE_INT_ROWS):
        return range(0), new
    return range(len(dv), top + 1), [k for k in new if not (isinstance(k, int) and k >= 0)]


def _rows_of(dv: KeyedVectors, keys: Sequence[Any]) -> np.ndarray:
    """Return `_find_row` of each key, or -1. Tags that number the rows take no search."""
    if not dv.key_to_index and list(keys) == dv.index_to_key[: len(keys)] == [*range(len(keys))]:
        return np.arange(len(keys), dtype=np.int32)
    rows = np.fromiter(map(dv.key_to_index.get, keys, repeat(-1)), np.int32, len(keys))
    for at in np.flatnonzero(rows < 0).tolist():
        rows[at] = -1 if (row := dv._find_row(keys[at])) is None else row
    return rows


@dataclass(eq=False)
class TagRows:
    """Finds the rows of documents' tags. Each must have `required` tags, unless that is None."""

    dv: KeyedVectors
    required: int | None

    def check_counts(self, tags: Tags, before: int = 0) -> None:
        lengths = tags.lists.lengths
        if self.required is not None and len(wrong := np.flatnonzero(lengths != self.required)):
            raise ValueError(
                f"document {before + wrong[0] + 1} has {lengths[wrong[0]]} tags, but dm_concat "
                f"needs dm_tag_count={self.required} on each; give all the same number"
            )

    def __call__(self, tags: Tags, before: int) -> Ragged:
        self.check_counts(tags, before)
        rows = _rows_of(self.dv, tags.keys)
        if rows.max(initial=0) >= len(self.dv):
            raise ValueError(
                f"dv.key_to_index gives the tag {tags.keys[int(rows.argmax())]!r} a row outside "
                "dv.vectors; when you cut the vectors, cut key_to_index to match"
            )
        if rows.min(initial=0) < 0:
            raise ValueError(
                f"the tag {tags.keys[int(rows.argmin())]!r} has no vector to train; call "
                "build_vocab with update=True first, or use infer_vector for a new document"
            )
        return Ragged(rows[tags.lists.values], tags.lists.offsets)
