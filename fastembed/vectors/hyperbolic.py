"""Points in the Poincaré ball, where general things lie near the centre."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastembed import _checks
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours


def room_of(points: np.ndarray) -> np.ndarray:
    """Return 1 - |x|^2 for each point."""
    room = 1 - np.einsum("...i,...i", points, points)
    if not (room > 0).all():
        raise ValueError("a vector is not inside the unit ball, so these are no Poincaré vectors")
    return np.asarray(room)


class PoincareKeyedVectors(KeyedVectors):
    """`KeyedVectors` that are compared by hyperbolic distance, with gensim's interface."""

    file_kind = "PoincareKeyedVectors"

    def __init__(
        self, vector_size: int, vector_count: int = 0, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(vector_size, vector_count, dtype)

    @staticmethod
    def vector_distance(vector_1: ArrayLike, vector_2: ArrayLike) -> np.floating:
        return PoincareKeyedVectors.vector_distance_batch(vector_1, np.atleast_2d(vector_2))[0]

    @staticmethod
    def vector_distance_batch(vector_1: ArrayLike, vectors_all: ArrayLike) -> np.ndarray:
        """Return the distance from a point to each row."""
        point, rows = np.asarray(vector_1, float).reshape(-1), np.asarray(vectors_all, float)
        squares = ((rows - point) ** 2).sum(axis=1)
        return np.asarray(2 * np.arcsinh(np.sqrt(squares / (room_of(point) * room_of(rows)))))

    def distances(self, node_or_vector: Any, other_nodes: Iterable[Any] = ()) -> np.ndarray:
        """Return the distance to each of some nodes, or else to every one."""
        others = list(other_nodes)
        rows = self[others] if others else self.vectors
        return self.vector_distance_batch(self._point(node_or_vector), rows)

    def distance(self, w1: Any, w2: Any) -> np.floating:
        return self.vector_distance(self[w1], self[w2])

    def similarity(self, w1: Any, w2: Any) -> np.floating:
        """Return 1 / (1 + distance)."""
        return 1 / (1 + self.distance(w1, w2))

    def most_similar(  # type: ignore[override]
        self, node_or_vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        """Return the nearest other nodes with their distances; all of them if `topn` is None."""
        topn = len(self) if topn is None else _checks.integer("topn", topn)
        if topn < 1:
            return []
        distances = self.vector_distance_batch(
            self._point(node_or_vector), self.searched_rows(0, None, restrict_vocab)[1]
        )
        own = [self.get_index(node_or_vector)] if self.is_one_key(node_or_vector) else []
        return [(key, -score) for key, score in self.name_hits(search.best(-distances, topn, own))]

    def most_similar_batch(
        self, queries: Iterable[Any], topn: int = 10, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        return [self.most_similar(query, topn, restrict_vocab) for query in queries]

    def norm(self, node_or_vector: Any) -> np.floating:
        """Return the Euclidean distance from the centre: the higher, the more specific."""
        return np.linalg.norm(self._point(node_or_vector))

    def difference_in_hierarchy(self, node_or_vector_1: Any, node_or_vector_2: Any) -> np.floating:
        """Return the second's norm minus the first's: positive if the first is more general."""
        return self.norm(node_or_vector_2) - self.norm(node_or_vector_1)

    def closest_child(self, node: Any) -> Any:
        """Return the nearest node that is further from the centre, or None."""
        return self._closest(node, 1)

    def closest_parent(self, node: Any) -> Any:
        """Return the nearest node that is nearer to the centre, or None."""
        return self._closest(node, -1)

    def descendants(self, node: Any, max_depth: int = 5) -> list[Any]:
        """Return the closest child, then its closest child, and so on."""
        return self._chain(node, 1, _checks.integer("max_depth", max_depth, 0))

    def ancestors(self, node: Any) -> list[Any]:
        """Return the closest parent, then its closest parent, and so on."""
        return self._chain(node, -1, len(self))

    def _chain(self, node: Any, outward: int, most: int) -> list[Any]:
        found: list[Any] = []
        while len(found) < most and (node := self._closest(node, outward)) is not None:
            found.append(node)
        return found

    def _closest(self, node: Any, outward: int) -> Any:
        norms = search.lengths(self.vectors)
        rows = np.flatnonzero(outward * (norms - norms[self.get_index(node)]) > 0)
        return self.key_at(rows[self.distances(node)[rows].argmin()]) if len(rows) else None

    def _point(self, item: Any) -> np.ndarray:
        if self.is_one_key(item):
            return self[item]
        if isinstance(item, list) and len(item) == 1 and self.vector_size > 1:
            return self._point(item[0])
        return self._vector_of(np.asarray(item, float), False)
