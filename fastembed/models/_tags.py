"""Giving documents' tags their vectors, and finding their rows again."""

from dataclasses import dataclass

import numpy as np

from fastembed._arrays import Ragged, random_rows
from fastembed.text.documents import Tags
from fastembed.vectors.keyed import KeyedVectors

_SPARE_INT_ROWS = 100_000  # beyond ten for each tag


def add_tags(dv: KeyedVectors, tags: Tags, seed: int) -> None:
    new = [key for key in tags.keys if dv.find_row(key) is None] if len(dv) else list(tags.keys)
    numbers = [key for key in new if isinstance(key, int) and key >= 0]
    # As in gensim, the integer tag i has row i: unless the tags are far apart, like ids.
    top = max(numbers, default=-1)
    is_numbered = all(key == row for row, key in enumerate(dv.index_to_key))
    if is_numbered and top < 10 * (len(dv) + len(numbers)) + _SPARE_INT_ROWS:
        new = [
            *range(len(dv), top + 1),
            *(k for k in new if not (isinstance(k, int) and k >= 0)),
        ]
    rows = random_rows(len(new), dv.vector_size, [seed, len(dv), 1])
    if len(dv):
        dv.add_vectors(new, rows)
    else:
        dv.replace_all(new, rows)
    dv.key_to_index = {key: row for key, row in dv.key_to_index.items() if key != row}
    used = np.array([dv.find_row(key) for key in tags.keys], np.intp)[tags.lists.values]
    for name, weights in (
        ("doc_count", None),
        ("word_count", np.repeat(tags.lengths, tags.lists.lengths)),
    ):
        counts = np.bincount(used, weights, len(dv)).astype(np.int64)
        dv.expandos[name] = dv.expandos.get(name, 0) + counts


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
        found = map(self.dv.find_row, tags.keys)
        rows = np.fromiter((-1 if row is None else row for row in found), np.int32, len(tags.keys))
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
