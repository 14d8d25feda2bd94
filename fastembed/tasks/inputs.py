"""The input rows of a task: its words', and those of subwords, senses or documents."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fastembed._base.arrays import Ragged, spans_of
from fastembed.training.tuning import Inputs
from fastembed.vectors.buckets import Buckets

_COMMON_SHARE = 1e-4  # of the text; commoner words say ever less about a sense
_SAMPLE_WORDS = 2048
_COMMON_WORDS = 16_384
_CROWD = 40  # of those that share a typical n-gram of a word; in text, 99% of uses have fewer


@dataclass(frozen=True, eq=False)
class Rows:
    matrix: np.ndarray
    locks: np.ndarray | None = None  # scale the steps: one value, or one for each row

    def fits(self, width: int) -> bool:
        has_locks = self.locks is None or self.locks.shape in ((1,), self.matrix.shape[:1])
        return has_locks and self.matrix.shape[1:] == (width,)


@dataclass(frozen=True, eq=False)
class Bags:
    """Inputs that are each the mean of several rows.

    A part is 2 * row for a word's row, and 2 * row + 1 for a row of the second matrix.
    """

    parts: Ragged
    crowded: np.ndarray | None = None  # whether each shares most of its rows with many others

    def __len__(self) -> int:
        return len(self.parts.offsets) - 1

    @cached_property
    def _ends(self) -> list[int]:
        parts = self.parts.values
        return [(parts.max(initial=0, where=parts & 1 == x).item() >> 1) + 1 for x in (0, 1)]

    def fits(self, words: np.ndarray, others: np.ndarray) -> bool:
        return self._ends[0] <= max(len(words), 1) and self._ends[1] <= max(len(others), 1)


@dataclass(frozen=True, eq=False)
class Subwords:
    kind: ClassVar[Inputs] = "subwords"
    rows: Rows  # of the n-grams
    bags: Bags

    def fits(self, words: np.ndarray) -> bool:
        return len(self.bags) == len(words) and self.bags.fits(words, self.rows.matrix)


@dataclass(frozen=True, eq=False)
class Senses:
    """Clusters each word's contexts. After the words' bags, a word with senses has `most` + 1."""

    kind: ClassVar[Inputs] = "senses"
    rows: Rows  # of the senses, as are `centres` and `uses`
    bags: Bags
    firsts: np.ndarray  # each word's first sense, or -1
    most: int  # senses that such a word has
    centres: np.ndarray
    uses: np.ndarray
    threshold: float
    weights: np.ndarray
    sample: np.ndarray
    start: float  # the share of the epoch that passes before senses are chosen

    def typical(self, words: np.ndarray) -> np.ndarray:
        return typical_context(words, self.sample)

    def fits(self, words: np.ndarray) -> bool:
        own_bags = len(self.uses) // self.most * (self.most + 1)
        return (
            len(self.firsts) == len(self.weights) == len(self.bags) - own_bags == len(words)
            and self.firsts.max() + self.most <= len(self.uses) == len(self.centres)
            and self.centres.shape == self.rows.matrix.shape
            and self.bags.fits(words, self.rows.matrix)
        )


@dataclass(frozen=True, eq=False)
class Documents:
    """Rows that join the context of every word in their document."""

    kind: ClassVar[Inputs] = "documents"
    rows: Rows
    joined_tags: int  # for "concatenate", as is the word that pads short windows
    padding: int

    def fits(self, words: np.ndarray) -> bool:
        return 0 <= self.padding < len(words)


Extra = Subwords | Senses | Documents | None


def subword_bags(
    buckets: Buckets, ngrams: Ragged, counts: np.ndarray, threads: int = 1
) -> tuple[Buckets, Bags]:
    """Give the words' n-grams rows to train, and each word a bag of its own row and theirs."""
    buckets, rows = buckets.for_training(ngrams, counts, threads)
    parts = rows.prefixed(2 * np.arange(len(counts)))
    return buckets, Bags(parts, _crowded(parts, counts))


def _crowded(parts: Ragged, counts: np.ndarray) -> np.ndarray:
    """Find the words that differ in few n-grams, such as ids with one prefix.

    Each corrects the same error in the n-grams that they share, so none may do that with a delay.
    """
    is_common = counts >= np.sort(counts)[-_COMMON_WORDS:][0]
    is_common &= np.cumsum(is_common) <= 2 * _COMMON_WORDS  # however many are tied
    sharers = np.bincount(parts.chosen(is_common).values, minlength=parts.values.max() + 1)
    logs, found = np.log(np.maximum(sharers, 1), dtype=np.float32), []
    for start, stop in spans_of(parts.offsets, 2**17):
        offsets = parts.offsets[start : stop + 1]
        sums = np.add.reduceat(
            logs[parts.values[offsets[0] : offsets[-1]]], offsets[:-1] - offsets[0]
        )
        found.append(sums > np.diff(offsets) * np.log(_CROWD))
    return np.concatenate(found)


def lock_factors(name: str, factors: Any, rows: int) -> np.ndarray | None:
    locks = np.ascontiguousarray(factors, np.float32)
    if locks.shape not in ((1,), (rows,)) or not np.isfinite(locks).all():
        raise ValueError(
            f"{name} must hold 1 finite value or {rows:,}, one for each row; "
            f"its shape is {locks.shape}"
        )
    return None if (locks == 1).all() else locks


def context_weights(counts: np.ndarray, keep_chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's weight in a context, and a sample of words as they fill contexts."""
    counts = np.maximum(counts, 1)
    weights = _COMMON_SHARE / (_COMMON_SHARE + counts / counts.sum())
    sums = np.cumsum(counts * keep_chances * weights)
    sample = np.searchsorted(sums, (np.arange(_SAMPLE_WORDS) + 0.5) / _SAMPLE_WORDS * sums[-1])
    return weights.astype(np.float32), sample


def typical_context(words: np.ndarray, sample: np.ndarray) -> np.ndarray:
    return np.asarray(words[sample].mean(axis=0), np.float32)
