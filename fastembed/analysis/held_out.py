"""A score for word vectors that needs no labels, and takes no text away from training.

Training drops the rarest words, so it never learns that two places in the corpus hold the same
one. Good vectors can still tell: the words around the two places have related meanings.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._base.arrays import release_pages
from fastembed.corpus.encoded import Encoded
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.search import unit

RARE = 5  # a word with a lower count is held out, as by the default min_count
_CANDIDATES = 100  # among which a place's partner is ranked
CHANCE = 100 * sum(1 / rank for rank in range(1, _CANDIDATES + 1)) / _CANDIDATES
_REACH = 5
_STEPS = np.arange(-_REACH, _REACH + 1)
_BLOCK = 2**18
_STOP_WORD_SHARE = 1e-3  # of the corpus; commoner words say little about a place
_FEWEST_PAIRS, _MOST_PAIRS = 300, 4000
_LEAST_SEARCHED = 2**23  # words; of a larger corpus, an eighth gives pairs enough
_FAR = 100  # words, for two places on one line


@dataclass(frozen=True, eq=False)
class ContextPairs:
    """The words around two places of each of some rare words. They depend on the corpus alone."""

    rare_words: list[Any]
    words: list[Any]
    contexts: np.ndarray  # (2, pairs, steps) places in `words`, or -1

    @classmethod
    def of(cls, corpus: Encoded) -> "ContextPairs | None":
        """Return None if the corpus has too few rare words for a steady score."""
        places, runs = _rare_places(corpus)
        pairs = _distant_pairs(corpus, places, runs[:, _REACH])
        contexts = _contexts(corpus, places[pairs], runs[pairs])
        # A word in both would be recognised by random vectors too.
        same = contexts[0][:, :, None] == contexts[1][:, None, :]
        contexts[np.array([same.any(axis=2), same.any(axis=1)])] = -1
        usable = np.flatnonzero((contexts >= 0).any(axis=2).all(axis=0))[:_MOST_PAIRS]
        if len(usable) < _FEWEST_PAIRS:
            return None
        usable = usable[: len(usable) // _CANDIDATES * _CANDIDATES]
        ids, numbers = np.unique(np.append([-1], contexts[:, usable]), return_inverse=True)
        rare_ids = runs[pairs[0, usable], _REACH]
        rare_words, words = ([corpus.keys[id] for id in x.tolist()] for x in (rare_ids, ids[1:]))
        return cls(
            rare_words, words, (numbers[1:] - 1).astype(np.int32).reshape(2, len(usable), -1)
        )

    def are_unseen_by(self, wv: KeyedVectors) -> bool:
        return wv.key_to_index.keys().isdisjoint(self.rare_words)

    def score(self, wv: KeyedVectors) -> float:
        """Return the mean reciprocal rank of a context's partner by cosine, as a percentage."""
        rows = np.array([wv.key_to_index.get(word, -1) for word in self.words] + [-1])
        vectors = unit(wv.vectors[rows]) * (rows >= 0)[:, None]
        ranks = []
        for start in range(0, self.contexts.shape[1], _CANDIDATES):
            first, second = unit(vectors[self.contexts[:, start : start + _CANDIDATES]].sum(axis=2))
            cosines = np.einsum("ik,jk->ij", first, second)
            ranks.append((cosines >= cosines.diagonal()[:, None]).sum(axis=1))
        return 100 * float(np.mean(1 / np.array(ranks)))


def _rare_places(corpus: Encoded) -> tuple[np.ndarray, np.ndarray]:
    """Return where rare words stand, and for each the run of ids that has it in the middle."""
    is_rare = (corpus.counts > 1) & (corpus.counts < RARE)
    places, runs = [np.zeros(0, np.intp)], [np.zeros((0, len(_STEPS)), np.int32)]
    size = len(corpus.ids)
    for start in range(0, min(size, max(_LEAST_SEARCHED, size // 8)), _BLOCK):
        ids = corpus.ids[start : start + _BLOCK]
        found = np.flatnonzero(is_rare.take(ids[_REACH:-_REACH])) + _REACH
        places.append(start + found)
        runs.append(ids[found[:, None] + _STEPS])
        release_pages(corpus.ids)
    return np.concatenate(places), np.concatenate(runs)


def _distant_pairs(corpus: Encoded, places: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Choose the first and last of each word's places, if they are far apart; in random order."""
    order = np.argsort(ids, kind="stable")
    starts = np.flatnonzero(np.diff(ids[order], prepend=-1, append=-1))
    pairs = order[np.array([starts[:-1], starts[1:] - 1])]
    first, last = places[pairs]
    lines = np.searchsorted(corpus.offsets, [first, last], "right")
    apart = np.flatnonzero((lines[0] != lines[1]) | (last - first > _FAR))
    return pairs[:, np.random.default_rng(0).permutation(apart)[: 2 * _MOST_PAIRS]]


def _contexts(corpus: Encoded, places: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Return the runs, with -1 for rare words, stop words, and those of other lines."""
    around = places[..., None] + _STEPS
    line = np.searchsorted(corpus.offsets, places, "right")[..., None] - 1
    is_on_line = (corpus.offsets[line] <= around) & (around < corpus.offsets[line + 1])
    counts = corpus.counts[runs]
    is_telling = (counts >= RARE) & (counts < _STOP_WORD_SHARE * len(corpus.ids))
    return np.where(is_on_line & is_telling, runs, -1)
