"""The rows of hashed n-grams, stored only where they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import (
    Ragged,
    aligned_empty,
    fill_rows,
    row_ranges,
    row_slices,
    trainable,
)
from fastembed.formats.fasttext import Matrix, Quantized
from fastembed.formats.native import Contents
from fastembed.vectors._features import FeatureRows, look_up, seed_rows

_SAMPLED_FEATURES = 2**18  # for finding the busiest buckets
_BUSIEST = 4096
_FITTING_ROUNDS = 5
_ADDED_AT_ONCE = 2**17  # the index must have room for all of them, in case all are new


@dataclass(frozen=True, eq=False)
class Buckets:
    """A row for each of `count` buckets.

    If `stored` is None, all are in `rows`. Otherwise it gives the bucket of each row, and any other
    bucket has the value that `seed` implies; without a seed it was pruned, and is left out.
    """

    count: int
    rows: Matrix
    stored: np.ndarray | None = None
    seed: int | None = None

    @classmethod
    def untouched(cls, count: int, width: int, seed: int) -> "Buckets":
        own_seed = int(np.random.SeedSequence([seed, count]).generate_state(1)[0])
        return cls(count, np.empty((0, width), np.float32), np.empty(0, np.int32), own_seed)

    @property
    def is_pruned(self) -> bool:
        return self.stored is not None and self.seed is None

    @cached_property
    def _index(self) -> np.ndarray | None:
        return None if self.stored is None else _make_index(self.stored, len(self.stored))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def with_rows(self, rows: np.ndarray) -> "Buckets":
        """Return the same buckets with other values, without indexing them again."""
        vars(other := replace(self, rows=rows))["_index"] = self._index
        return other

    def beside(self, words: Matrix | None = None) -> FeatureRows:
        """Return the rows of all features, given those of the words."""
        words = np.empty((0, self.rows.shape[1]), np.float32) if words is None else words
        rows = self.count if self.stored is None else len(self.stored)
        if len(words.shape) != 2 or self.rows.shape != (rows, words.shape[1]):
            raise ValueError(
                f"the n-gram vectors have shape {self.rows.shape} and the words' {words.shape}; "
                f"the n-grams need {rows:,} rows, as wide as the words'"
            )
        return FeatureRows(_readable(words), _readable(self.rows), self._index, self.seed)

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield every bucket's row, in order."""
        rows = self.beside()
        for start, stop in row_ranges(self.count, self.rows.shape[1]):
            yield rows.means(Ragged.singles(2 * np.arange(start, stop, dtype=np.uint32) + 1))

    def dense(self) -> "Buckets":
        if self.stored is None:
            return self
        rows = aligned_empty((self.count, self.rows.shape[1]))
        for place, block in zip(row_slices(rows), self.blocks(), strict=True):
            rows[place] = block
        return Buckets(self.count, rows)

    def file_rows(self, buckets: np.ndarray) -> np.ndarray:
        """Return the buckets' rows as a fastText file numbers them; -1 for a pruned one."""
        buckets = buckets.astype(np.int32)
        return (
            _find(self._index, buckets) if self.is_pruned and self._index is not None else buckets
        )

    def for_training(
        self, features: Ragged, weights: np.ndarray, threads: int = 1
    ) -> tuple["Buckets", Ragged]:
        """Return buckets with writable rows for lists of n-gram features, and the lists as rows."""
        rows = (growing := GrowingBuckets(self)).rows_of(features, weights)
        return growing.finished(threads), rows

    def fitted(self, features: Ragged, targets: np.ndarray) -> "Buckets":
        """Return buckets in which the mean of each list of features is near to its target."""
        from scipy.sparse import csr_array

        if not len(features.values):
            return self
        buckets, lists = self.for_training(features, np.ones(len(targets)))
        rows, sizes = np.asarray(buckets.rows), lists.lengths
        shares = np.repeat(1 / np.maximum(sizes, 1), sizes).astype(np.float32)
        means = csr_array((shares, lists.values >> 1, lists.offsets), (len(targets), len(rows)))
        totals = np.maximum(means.sum(axis=0), 1e-9)[:, None]
        # Each row takes the mean error of its words. Stopping early keeps rare rows general.
        for _ in range(_FITTING_ROUNDS):
            rows += means.T @ (targets - means @ rows) / totals
        return buckets

    def means_of_rows(self, words: np.ndarray, lists: Ragged, threads: int) -> np.ndarray:
        """Return the mean of each list of words' rows and of those that `for_training` gave."""
        rows = Buckets(self.rows.shape[0], self.rows).beside(words)
        means = aligned_empty((len(lists.offsets) - 1, words.shape[1]))

        def fill(at: slice) -> None:
            means[at] = rows.means(Ragged(lists.values, lists.offsets[at.start : at.stop + 1]))

        return fill_rows(means, fill, threads)

    def _rows_for(self, stored: np.ndarray, threads: int) -> np.ndarray:
        old = _writable(self.rows)
        if len(stored) == len(old) or (seed := self.seed) is None:
            return old
        rows = aligned_empty((len(stored), old.shape[1]))
        rows[: len(old)] = old
        new_rows, new_buckets = rows[len(old) :], stored[len(old) :]
        fill_rows(new_rows, lambda at: seed_rows(new_rows[at], seed, new_buckets[at]), threads)
        return rows

    def _to_contents(self) -> Contents:
        arrays = {"rows": np.asarray(self.rows)}
        arrays |= {} if self.stored is None else {"stored": self.stored}
        return Contents("Buckets", {"count": self.count, "seed": self.seed}, arrays)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "Buckets":
        count = checks.integer("bucket", contents.settings["count"], 0, checks.MAX_INT32)
        rows, stored, seed = contents.arrays["rows"], contents.arrays.get("stored"), None
        if stored is not None:
            seed = checks.integer("seed", contents.settings["seed"], 0, 2**32)
            stored = np.array(stored, np.int32)
            if stored.ndim != 1 or not ((stored >= 0) & (stored < count)).all():
                raise ValueError("a stored bucket is out of range")
        if len(rows) != (count if stored is None else len(stored)):
            raise ValueError("its n-gram rows do not fit its buckets")
        return cls(count, rows, stored, seed)


class GrowingBuckets:
    """Gives rows to the buckets that a corpus uses, as it is read."""

    def __init__(self, buckets: Buckets) -> None:
        self._old, self._stored, self._index = buckets, buckets.stored, buckets._index

    def rows_of(self, features: Ragged, weights: np.ndarray) -> Ragged:
        """Return lists of n-gram features with rows in place of buckets.

        `weights` tells how often each list is used. Threads keep the first rows to themselves, so
        those go to the busiest buckets of the first lists that need any.
        """
        stored, index, count = self._stored, self._index, self._old.count
        if stored is None or index is None:
            return features
        wanted = (features.values >> 1).view(np.int32)
        has_grown = index is not self._old._index
        rows = np.empty_like(wanted) if has_grown else _find(index, wanted)
        if not has_grown and self._old.seed is not None and rows.min(initial=0) < 0:
            stored, index = _add(stored, index.copy(), _busiest(features, weights), count)
            has_grown = True
        if has_grown:
            self._stored, self._index = _add(stored, index, wanted, count, rows)
        del wanted  # malloc would keep the room for these large arrays throughout the training
        rows *= 2
        rows += 1
        return Ragged(rows.view(np.uint32), features.offsets).filtered(rows != -1)

    def finished(self, threads: int) -> Buckets:
        """Return the buckets with a writable row for each that was used."""
        old, stored = self._old, self._stored
        if stored is None:
            return Buckets(old.count, _writable(old.rows))
        placed = Buckets(old.count, old._rows_for(stored, threads), stored, old.seed)
        vars(placed)["_index"] = self._index
        return placed


def _readable(matrix: Matrix) -> Matrix:
    return matrix if isinstance(matrix, Quantized) else np.ascontiguousarray(matrix, np.float32)


def _writable(matrix: Matrix) -> np.ndarray:
    assert not isinstance(matrix, Quantized)
    return trainable(matrix)


def _make_index(stored: np.ndarray, room: int) -> np.ndarray:
    index = np.full((2 << room.bit_length(), 2), -1, np.int32)
    for place in row_slices(stored):
        if len(look_up(index, stored[place], place.start)[1]) < len(stored[place]):
            raise ValueError("the model is damaged: it stores a bucket twice; use another copy")
    return index


def _find(index: np.ndarray, buckets: np.ndarray) -> np.ndarray:
    rows = np.empty_like(buckets)
    for place in row_slices(buckets):
        rows[place] = look_up(index, buckets[place])[0]
    return rows


def _add(
    stored: np.ndarray,
    index: np.ndarray,
    buckets: np.ndarray,
    count: int,
    rows: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Give rows to new buckets, writing all their rows to `rows`; return `stored` and its index."""
    pieces, size = [stored], len(stored)
    for place in (slice(at, at + _ADDED_AT_ONCE) for at in range(0, len(buckets), _ADDED_AT_ONCE)):
        room = min(size + len(buckets[place]), count)
        if 4 * room > 3 * len(index):
            index = _make_index(np.concatenate(pieces), room)
        found, added = look_up(index, buckets[place], size)
        pieces.append(added.copy())
        size += len(added)
        if rows is not None:
            rows[place] = found
    return np.concatenate(pieces), index


def _busiest(features: Ragged, weights: np.ndarray) -> np.ndarray:
    """Estimate the most used buckets from the heaviest lists."""
    lengths, heaviest = features.lengths, np.argsort(-weights, kind="stable")
    is_sampled = np.zeros(len(lengths), bool)
    is_sampled[heaviest[np.cumsum(lengths[heaviest]) <= _SAMPLED_FEATURES]] = True
    buckets, places = np.unique(features.chosen(is_sampled).values >> 1, return_inverse=True)
    uses = np.bincount(places, np.repeat(weights[is_sampled], lengths[is_sampled]))
    return buckets[np.argsort(-uses, kind="stable")[:_BUSIEST]].astype(np.int32)
