"""The plan and feed of Poincaré embeddings: points in the ball, and the edges that they fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastembed._arrays import Ragged
from fastembed.training._edges import EdgeWorker
from fastembed.training.tables import noise_table

_CHUNK_EDGES = 2**13


def links_of(edges: np.ndarray, nodes: int) -> Ragged:
    """Return each node's distinct ends of edges, in order."""
    pairs = np.unique(edges[:, 0].astype(np.int64) * nodes + edges[:, 1])
    lengths = np.bincount(pairs // nodes, minlength=nodes)
    return Ragged.of_lengths((pairs % nodes).astype(np.int32), lengths)


@dataclass(frozen=True, eq=False)
class EdgeChunk:
    order: np.ndarray
    words: int  # the trainer's name for the amount of work
    progress: tuple[float, float]


class EdgeFeed:
    """Each edge once in an epoch; with unequal weights, as many edges drawn by weight."""

    def __init__(self, weights: np.ndarray) -> None:
        self._sums = None if weights.min() == weights.max() else np.cumsum(weights / weights.max())
        self.words: int | None = len(weights)

    def chunks(self, seed: int) -> Iterator[EdgeChunk]:
        generator, size = np.random.default_rng(seed), self.words or 0
        order = np.arange(size, dtype=np.int32)
        if self._sums is not None:
            marks = (order + generator.random()) * (self._sums[-1] / size)
            order[:] = np.searchsorted(self._sums[:-1], marks)
        generator.shuffle(order)
        for start in range(0, size, _CHUNK_EDGES):
            part = order[start : start + _CHUNK_EDGES]
            yield EdgeChunk(part, len(part), (start / size, (start + len(part)) / size))


@dataclass(frozen=True, eq=False)
class EdgePlan:
    inputs: np.ndarray  # float64
    edges: np.ndarray
    linked: Ragged
    noise: np.ndarray
    negatives: int
    epsilon: float
    decay: float
    least_share: float = 1e-3  # of the softmax; negatives with less take turns

    def matrices(self) -> list[np.ndarray]:
        return [self.inputs]

    def worker(self, threads: int, rate: float, stop: np.ndarray) -> EdgeWorker:
        return EdgeWorker(self, stop)

    def check_gradient(self, rows: np.ndarray) -> None:
        """Compare a step on copies of a node, its end and a negative with finite differences."""
        points, edges, rate = self.inputs[rows], np.array([[0, 1]], np.int32), 1e-4
        gaps = np.linalg.norm(points[1:] - points[0], axis=1)
        room = 1 - np.einsum("ij,ij->i", points, points)
        if not (nudge := 1e-4 * min(gaps.min(), room.min())) or room.min() < 3 * self.epsilon:
            return  # the loss has a kink there, or the step is cut short

        def loss(x: np.ndarray) -> float:
            a, squares = 1 - (x**2).sum(axis=1), ((x[1:] - x[0]) ** 2).sum(axis=1)
            distances = 2 * np.arcsinh(np.sqrt(squares / (a[0] * a[1:])))
            return float(distances[0] + np.logaddexp(*-distances) + self.decay * (1 - a[1]))

        expected = np.zeros_like(points)
        for place in np.ndindex(points.shape):
            (change := np.zeros_like(points))[place] = nudge
            expected[place] = (loss(points + change) - loss(points - change)) / (2 * nudge)
        alone = {"linked": links_of(edges, 3), "noise": noise_table(np.ones(3), 1), "negatives": 1}
        plan = replace(self, inputs=points.copy(), edges=edges, least_share=0, **alone)  # type: ignore[arg-type]
        chunk = EdgeChunk(np.zeros(1, np.int32), 1, (0, 1))
        plan.worker(1, rate, np.zeros(1, np.intc)).train(chunk, 0, 0, rate, rate)
        found = (points - plan.inputs) / rate * 4 / room[:, None] ** 2
        if (error := np.abs((found - expected) * room[:, None]).max()) > 1e-4:
            raise AssertionError(f"the gradient differs from finite differences by {error:.3g}")
