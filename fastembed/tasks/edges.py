"""Fitting points in the Poincaré ball to the edges of a hierarchy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastembed._base.arrays import Ragged, sorted_distinct
from fastembed._kernels import EdgeWorker
from fastembed.training.task import Batch, Fingerprint
from fastembed.training.tuning import Tuning

_BATCH_EDGES = 2**13


def links_of(edges: np.ndarray, nodes: int) -> Ragged:
    """Return each node's distinct ends of edges, in order."""
    pairs = sorted_distinct(edges[:, 0].astype(np.int64) * nodes + edges[:, 1])
    lengths = np.bincount(pairs // nodes, minlength=nodes)
    return Ragged.of_lengths((pairs % nodes).astype(np.int32), lengths)


class Growth(NamedTuple):
    """A ball that starts small, and grows to its full size as the rate falls.

    Near the edge a point hardly moves sideways, so a branch that gets there early stays wherever
    it happened to be. In a small ball the branches first sort themselves out.
    """

    first_margin: float
    first_rate: float
    last_rate: float


@dataclass(frozen=True, eq=False)
class EdgeWeights:
    points: np.ndarray  # float64
    linked: Ragged
    noise: np.ndarray
    negatives: int
    epsilon: float
    decay: float
    least_share: float = 1e-3  # of the softmax; negatives with less take turns
    growth: Growth | None = None
    batches_per_merge = 0  # the sum of two copies' steps could leave the ball

    def __post_init__(self) -> None:
        """The kernel trusts what is checked here."""
        if not len(self.points) == len(self.noise) == len(self.linked.offsets) - 1:
            raise ValueError("kv no longer has a vector for each node; call build_vocab again")

    def margin_at(self, rate: float) -> float:
        """Return how far inside the ball the points stay. The hyperbolic radius grows evenly."""
        if self.growth is None:
            return self.epsilon
        first_margin, first_rate, last_rate = self.growth
        left = min(max((rate - last_rate) / (first_rate - last_rate), 0), 1)
        return float(self.epsilon * (first_margin / self.epsilon) ** left)

    def matrices(self) -> list[np.ndarray]:
        return [self.points]

    def tuning(self, threads: int, rate: float) -> Tuning:
        return Tuning()

    def worker(self, tuning: Tuning, stop: np.ndarray) -> EdgeWorker:
        return EdgeWorker(self, stop)


@dataclass(frozen=True, eq=False)
class EdgeTask:
    edges: np.ndarray
    strengths: np.ndarray  # an epoch draws edges in proportion to these
    fingerprint: Callable[[], Fingerprint]
    weights: Callable[[], EdgeWeights]
    commit: Callable[[], None]
    is_local = True
    commits_each_epoch = True

    @property
    def size(self) -> int:
        return len(self.edges)

    def batches(self, seed: int) -> Iterator[Batch[np.ndarray]]:
        generator, size, strengths = np.random.default_rng(seed), self.size, self.strengths
        order = np.arange(size, dtype=np.int32)
        if strengths.min() < strengths.max():
            sums = np.cumsum(strengths / strengths.max())
            order[:] = np.searchsorted(sums[:-1], (order + generator.random()) * (sums[-1] / size))
        generator.shuffle(order)
        for start in range(0, size, _BATCH_EDGES):
            edges = self.edges.take(order[start : start + _BATCH_EDGES], axis=0)
            yield Batch(edges, len(edges), (start / size, (start + len(edges)) / size))
