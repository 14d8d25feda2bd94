"""Judging recommendations by held-out items, beside what counting alone achieves."""

from typing import NamedTuple

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.vectors import search
from fastembed.vectors.recommending import Scorer, scores_of

TOP = 10
_FEWEST, _MOST = 50, 1000  # held-out items; fewer would say nothing
_FACTORS = np.geomspace(1 / 2, 2, 7, dtype=np.float32)
_FEW = 3
_DOUBT = 10  # so many hits, which came as expected, keep chance from moving the factor far
_DECAY, _STEPS = 0.7, 10  # of the transitions that are counted


class HeldOut(NamedTuple):
    """Baskets, each without the item that is its answer."""

    baskets: list[list[int]]
    answers: list[int]

    def hit_rate(self, score: Scorer, items: int) -> float:
        """Return the share of answers among the first ten. Of equal items, the earlier wins."""
        asked = zip(scores_of(score, self.baskets, items), self.answers, strict=True)
        ranks = [(x[:at] >= x[at]).sum() + (x[at:] > x[at]).sum() for x, at in asked]
        return float(np.mean(np.array(ranks) < TOP))

    def sharpness(self, score: Scorer, items: int) -> float:
        """Return the factor for scores at which the first few items' probabilities come true.

        The factor of the highest likelihood would serve the many last items, which no one sees.
        """
        expected, hits = np.zeros(len(_FACTORS)), 0
        for scores, at in zip(scores_of(score, self.baskets, items), self.answers, strict=True):
            first = search.best(scores, min(_FEW, items), ())[0]
            weights = np.exp(_FACTORS[:, None] * (scores - scores[first[0]]))
            expected += weights[:, first].sum(axis=1) / weights.sum(axis=1)
            hits += at in first
        usual = np.interp(1, _FACTORS, expected)
        if usual > len(self.answers) - 1:  # all are certain, whatever the factor
            return 1.0
        return float(np.interp(usual * (hits + _DOUBT) / (usual + _DOUBT), expected, _FACTORS))


def hold_out(baskets: Ragged, share: float, seed: int) -> tuple[Ragged, HeldOut | None]:
    """Take the last item from some baskets, and return what is left to train on."""
    starts, ends = baskets.offsets[:-1], baskets.offsets[1:]
    count = min(int(share * len(baskets.values)), _MOST)
    held = HeldOut([], [])
    is_kept = np.ones(len(baskets.values), bool)
    for at in np.random.default_rng(seed).permutation(np.flatnonzero(ends - starts > 1))[:count]:
        *rest, answer = baskets.values[starts[at] : ends[at]].tolist()
        if answer not in rest:  # or it would never be recommended
            held.baskets.append(rest)
            held.answers.append(answer)
            is_kept[ends[at] - 1] = False
    return (baskets.filtered(is_kept), held) if len(held.answers) >= _FEWEST else (baskets, None)


def by_popularity(counts: np.ndarray) -> Scorer:
    return lambda baskets: np.tile(counts.astype(np.float32), (len(baskets), 1))


def by_cooccurrence(baskets: Ragged, items: int) -> Scorer:
    """Sum an item's cosines with the basket's items, each a vector of the baskets that hold it."""
    weights = np.maximum(np.bincount(baskets.values, minlength=items), 1) ** -0.5
    holds = baskets.as_matrix(items, weights[baskets.values])
    held_by = holds.T.tocsr()

    def score(asked: list[list[int]]) -> np.ndarray:
        queries = Ragged.of_lists(asked).as_matrix(items)
        step = max(2**21 // holds.shape[0], 1)
        # A common item leads to nearly every basket, so the products are dense.
        parts = (queries[at : at + step].T.toarray() for at in range(0, len(asked), step))
        return np.vstack([(held_by @ (holds @ part)).T for part in parts])

    return score


def by_transitions(sessions: Ragged, items: int) -> Scorer:
    """Count how often an item has followed the session's last ones, and the sooner the more."""
    from scipy.sparse import csr_array

    values, left, follows = sessions.values, sessions.places_from_end(), csr_array((items, items))
    for gap in range(1, _STEPS + 1):
        at = np.flatnonzero(left >= gap)
        cells = np.full(len(at), _DECAY ** (gap - 1)), (values[at], values[at + gap])
        follows += csr_array(cells, shape=(items, items))

    def score(asked: list[list[int]]) -> np.ndarray:
        rows = Ragged.of_lists([each[-_STEPS:] for each in asked])
        queries = rows.as_matrix(items, _DECAY ** rows.places_from_end())
        return np.asarray((queries @ follows).toarray())

    return score
