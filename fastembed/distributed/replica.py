"""A worker's copy of the model, and how it exchanges rows with the other copies.

Among n workers, each owns every n-th row, so that all have a like share of the common ones. In an
exchange each sends the rows that it has changed to their owners, which merge them and send them to
all. So every worker knows the merged model, and a lost one's slice is not lost with it.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from fastembed._base.arrays import aligned_copy
from fastembed.distributed.post import Post
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.training._rounds import changed_rows, merge_rows, rebase
from fastembed.training.merging import COMMONEST_ROWS, Copies, rules_for

Rows = list[tuple[np.ndarray, np.ndarray]]  # for each matrix: some places in a slice, and values


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The merged model, as one worker or the client has it."""

    weights: WindowWeights
    lookup: Lookup
    rounds: int  # that have been trained and exchanged
    exchanges: int = 0


@dataclass(frozen=True, eq=False)
class Offer:
    """The rows that a worker has sent, until their merged values come back."""

    number: int
    slices: list[slice]  # of each owner
    rows: list[Rows]  # for each owner


class Replica:
    def __init__(self, snapshot: Snapshot) -> None:
        self.merged = [np.array(matrix) for matrix in snapshot.weights.matrices()]
        self.weights = snapshot.weights.with_matrices(list(map(aligned_copy, self.merged)))
        self.lookup = snapshot.lookup
        self.rounds, self.exchanges = snapshot.rounds, snapshot.exchanges
        self.outcomes: dict[int, tuple[int, float]] = {}  # words and loss of each round trained
        self._offer: Offer | None = None
        self.note_commonest_changes()

    def snapshot(self) -> Snapshot:
        weights = self.weights.with_matrices(self.merged)
        return Snapshot(weights, self.lookup, self.rounds, self.exchanges)

    def catch_up(self, snapshot: Snapshot) -> None:
        """Take the result of an exchange that only others completed, and keep unsent changes."""
        self._count_as_delivered()
        for matrix, merged, newer in zip(*self._pairs(), snapshot.weights.matrices(), strict=True):
            rebase(matrix, merged, *changed_rows(newer, merged))
        self.rounds, self.exchanges = snapshot.rounds, snapshot.exchanges

    def note_commonest_changes(self) -> None:
        """Call this after a round's training. Every owner needs them, whatever its slice."""
        pairs = zip(*self._pairs(), strict=True)
        self._commonest_changes = [a[:COMMONEST_ROWS] - b[:COMMONEST_ROWS] for a, b in pairs]

    def offer(self, start: int, stop: int | None, owners: int) -> Offer:
        """Begin an exchange of these rows. Training may go on until `take`, but no other offer."""
        slices = [slice(start + owner, stop, owners) for owner in range(owners)]
        pairs = list(zip(*self._pairs(), strict=True))
        rows = [[changed_rows(ours[at], merged[at]) for ours, merged in pairs] for at in slices]
        self._offer = Offer(self.exchanges, slices, rows)
        return self._offer

    def trade(self, offer: Offer, post: Post) -> list[Rows]:
        """Return each owner's merged rows. This reads nothing that training writes."""
        commonest, ours = self._commonest_changes, []
        offered = zip(*post.swap((offer.number, "changed"), offer.rows), strict=True)
        slices = [np.array(merged[offer.slices[post.rank]]) for merged in self.merged]
        matrices = [
            [Copies.of(owned, *part) for part in parts]
            for owned, parts in zip(slices, offered, strict=True)
        ]
        rules = rules_for(matrices, commonest)
        for owned, copies, rule in zip(slices, matrices, rules, strict=True):
            merge_rows(owned, copies, rule, 0, len(owned))
            places = np.flatnonzero(reduce(np.bitwise_or, (each.places for each in copies)))
            ours.append((places.astype(np.int32), owned[places]))
        return post.swap((offer.number, "merged"), [ours] * len(offer.slices))

    def take(self, offer: Offer, traded: list[Rows]) -> None:
        """End an exchange. What was learnt since the offer stays on top of the merged rows."""
        self._count_as_delivered()
        for at, rows in zip(offer.slices, traded, strict=True):
            for matrix, merged, (places, values) in zip(*self._pairs(), rows, strict=True):
                rebase(matrix[at], merged[at], places, values)
        self.exchanges += 1

    def withdraw_offer(self) -> None:
        """Its changes go out again with the next offer of those rows."""
        self._offer = None

    def _count_as_delivered(self) -> None:
        if offer := self._offer:
            for at, rows in zip(offer.slices, offer.rows, strict=True):
                for merged, (places, values) in zip(self.merged, rows, strict=True):
                    merged[at][places] = values
        self._offer = None

    def _pairs(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        return self.weights.matrices(), self.merged
