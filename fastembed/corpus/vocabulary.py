"""Choosing which of a corpus's keys get vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed.corpus.encoded import Keys
from fastembed.corpus.tags import Tags

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
TrimRule = Callable[[Any, int, float], int]


class EmptyCorpusError(RuntimeError, ValueError):
    """Nothing is left to train on. gensim raises RuntimeError for this."""


@dataclass(frozen=True, eq=False)
class WordCounts:
    """All the distinct keys of a corpus, with their counts."""

    keys: Keys
    counts: np.ndarray
    sentences: int
    bounded_counts: np.ndarray | None = None  # what max_vocab_size left of the counts
    tags: Tags | None = None
    total: int | None = None  # of words, if some keys were forgotten
    fingerprint: int | None = None  # of a corpus that is not kept

    @property
    def words(self) -> int:
        return int(self.counts.sum()) if self.total is None else self.total

    @property
    def kept_counts(self) -> np.ndarray:
        return self.counts if self.bounded_counts is None else self.bounded_counts


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The keys that were kept, in order of first appearance."""

    keys: list[Any]
    counts: np.ndarray
    min_count: float

    def by_count(self) -> "Vocabulary":
        """Return the keys by falling count, with ties as gensim orders them."""
        order = np.argsort(self.counts, kind="stable")[::-1]
        keys = [self.keys[id] for id in order.tolist()]
        return Vocabulary(keys, self.counts[order], self.min_count)


def select(
    counted: WordCounts, min_count: float, max_final_vocab: int | None, trim_rule: TrimRule | None
) -> Vocabulary:
    """Apply min_count, raised until at most max_final_vocab keys pass, and then the rule."""
    counts = counted.kept_counts
    if max_final_vocab is not None and max_final_vocab < len(counts):
        first_dropped = np.partition(counts, -max_final_vocab - 1)[-max_final_vocab - 1]
        min_count = max(min_count, int(first_dropped) + 1)
    kept = counts >= (min_count if counted.bounded_counts is None else max(min_count, 1))
    if trim_rule is not None:
        pairs = zip(counted.keys, counted.counts.tolist(), strict=True)
        verdicts = np.array([trim_rule(key, count, min_count) for key, count in pairs], object)
        kept = (kept | (verdicts == RULE_KEEP)) & (verdicts != RULE_DISCARD)
        counts = np.where(verdicts == RULE_KEEP, counted.counts, counts)
    ids = np.flatnonzero(kept)
    return Vocabulary([counted.keys[id] for id in ids.tolist()], counts[ids], min_count)


def nothing_selected(counted: WordCounts, min_count: float, chosen: Vocabulary) -> EmptyCorpusError:
    """Return the error that names the setting which emptied the vocabulary."""
    most = int(counted.counts.max(initial=0))
    if most < min_count:
        cause = f"no word occurs {min_count} times or more (the most is {most}); lower min_count"
    elif most < chosen.min_count:
        cause = "more words tie for the highest count than max_final_vocab allows; raise it"
    else:
        cause = "trim_rule or max_vocab_size discarded every word; relax it"
    return EmptyCorpusError(f"the vocabulary is empty: {cause}")
