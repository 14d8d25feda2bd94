"""Points in the Poincaré ball, where general things lie near the centre."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastembed._base import checks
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
    """`KeyedVectors` that are compared by hyperbolic distance, with gensim's interface.

    You usually get them as the `kv` of a trained `PoincareModel`.

    Parameters
    ----------
    vector_size : int
        The length of each vector.
    vector_count : int, default 0
        Rows to allocate in advance.
    dtype : dtype, default float32
        The type of the values. Points very near the ball's edge need float64.

    Examples
    --------
    >>> kv = PoincareKeyedVectors(2)
    >>> kv.add_vectors(["animal", "mammal", "cat"], [[0, 0], [0.5, 0], [0.9, 0]])
    >>> kv.ancestors("cat")
    ['mammal', 'animal']
    """

    _file_kind = "PoincareKeyedVectors"

    def __init__(
        self, vector_size: int, vector_count: int = 0, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(vector_size, vector_count, dtype)

    @staticmethod
    def vector_distance(vector_1: ArrayLike, vector_2: ArrayLike) -> np.floating:
        """Measure the hyperbolic distance between two points.

        Parameters
        ----------
        vector_1, vector_2 : array
            Points inside the unit ball.

        Returns
        -------
        float
            Their distance, which grows without limit toward the ball's edge.
        """
        return PoincareKeyedVectors.vector_distance_batch(vector_1, np.atleast_2d(vector_2))[0]

    @staticmethod
    def vector_distance_batch(vector_1: ArrayLike, vectors_all: ArrayLike) -> np.ndarray:
        """Measure the hyperbolic distance from one point to many.

        Parameters
        ----------
        vector_1 : array of shape (size,)
            A point inside the unit ball.
        vectors_all : array of shape (n, size)
            The other points.

        Returns
        -------
        ndarray of shape (n,)
            The distance to each of them.
        """
        point, rows = np.asarray(vector_1, float).reshape(-1), np.asarray(vectors_all, float)
        squares = ((rows - point) ** 2).sum(axis=1)
        return np.asarray(2 * np.arcsinh(np.sqrt(squares / (room_of(point) * room_of(rows)))))

    def distances(self, node_or_vector: Any, other_nodes: Iterable[Any] = ()) -> np.ndarray:
        """Measure the distance from a node to other nodes.

        Parameters
        ----------
        node_or_vector : key or array
            A node, or a point inside the unit ball.
        other_nodes : iterable of keys, default ()
            The nodes to measure to. If there are none, all nodes are measured.

        Returns
        -------
        ndarray
            The distances, in the order of those nodes.
        """
        others = list(other_nodes)
        rows = self[others] if others else self.vectors
        return self.vector_distance_batch(self._point(node_or_vector), rows)

    def distance(self, w1: Any, w2: Any) -> np.floating:
        """Measure the hyperbolic distance between two nodes.

        Parameters
        ----------
        w1, w2 : key
            The nodes.

        Returns
        -------
        float
            Their distance.
        """
        return self.vector_distance(self[w1], self[w2])

    def similarity(self, w1: Any, w2: Any) -> np.floating:
        """Measure how near two nodes are, from 0 to 1.

        Parameters
        ----------
        w1, w2 : key
            The nodes.

        Returns
        -------
        float
            1 / (1 + their distance).
        """
        return 1 / (1 + self.distance(w1, w2))

    def most_similar(  # type: ignore[override]
        self, node_or_vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        """Find the nearest other nodes.

        Parameters
        ----------
        node_or_vector : key or array
            A node, or a point inside the unit ball.
        topn : int or None, default 10
            How many to return. None returns all.
        restrict_vocab : int, optional
            Search only this many of the first nodes.

        Returns
        -------
        list of (key, float)
            Nodes with their distances, the smallest first.
        """
        topn = len(self) if topn is None else checks.integer("topn", topn)
        if topn < 1:
            return []
        distances = self.vector_distance_batch(
            self._point(node_or_vector), self._searched_rows(0, None, restrict_vocab)[1]
        )
        own = [self.get_index(node_or_vector)] if self._is_one_key(node_or_vector) else []
        return [(key, -score) for key, score in self._name_hits(search.best(-distances, topn, own))]

    def most_similar_batch(
        self, queries: Iterable[Any], topn: int = 10, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """Find the nearest other nodes for each of several queries.

        Parameters
        ----------
        queries : iterable of keys or arrays
            Nodes or points.
        topn, restrict_vocab : int, default 10 and None
            As for `most_similar`.

        Returns
        -------
        list of lists of (key, float)
            The result of `most_similar` for each query.
        """
        return [self.most_similar(query, topn, restrict_vocab) for query in queries]

    def norm(self, node_or_vector: Any) -> np.floating:
        """Measure how specific a node is.

        Parameters
        ----------
        node_or_vector : key or array
            A node, or a point inside the unit ball.

        Returns
        -------
        float
            Its Euclidean distance from the centre, from 0 for the most general to nearly 1.
        """
        return np.linalg.norm(self._point(node_or_vector))

    def difference_in_hierarchy(self, node_or_vector_1: Any, node_or_vector_2: Any) -> np.floating:
        """Measure how much more general one node is than another.

        Parameters
        ----------
        node_or_vector_1, node_or_vector_2 : key or array
            Nodes or points.

        Returns
        -------
        float
            The second's norm minus the first's, which is positive if the first is more general.
        """
        return self.norm(node_or_vector_2) - self.norm(node_or_vector_1)

    def closest_child(self, node: Any) -> Any:
        """Find the nearest node that is further from the centre.

        Parameters
        ----------
        node : key
            The node to start from.

        Returns
        -------
        key or None
            That node, or None if there is none. It need not be a child in the training data.
        """
        return self._closest(node, 1)

    def closest_parent(self, node: Any) -> Any:
        """Find the nearest node that is nearer to the centre.

        Parameters
        ----------
        node : key
            The node to start from.

        Returns
        -------
        key or None
            That node, or None if there is none. It need not be a parent in the training data.
        """
        return self._closest(node, -1)

    def descendants(self, node: Any, max_depth: int = 5) -> list[Any]:
        """Follow `closest_child` outward from a node.

        Parameters
        ----------
        node : key
            The node to start from.
        max_depth : int, default 5
            The most steps to take.

        Returns
        -------
        list of keys
            Its closest child, then that one's closest child, and so on.
        """
        return self._chain(node, 1, checks.integer("max_depth", max_depth, 0))

    def ancestors(self, node: Any) -> list[Any]:
        """Follow `closest_parent` from a node to the centre.

        Parameters
        ----------
        node : key
            The node to start from.

        Returns
        -------
        list of keys
            Its closest parent, then that one's closest parent, and so on.
        """
        return self._chain(node, -1, len(self))

    def _chain(self, node: Any, outward: int, most: int) -> list[Any]:
        found: list[Any] = []
        while len(found) < most and (node := self._closest(node, outward)) is not None:
            found.append(node)
        return found

    def _closest(self, node: Any, outward: int) -> Any:
        norms = search.lengths(self.vectors)
        rows = np.flatnonzero(outward * (norms - norms[self.get_index(node)]) > 0)
        return self._key_at(rows[self.distances(node)[rows].argmin()]) if len(rows) else None

    def _point(self, item: Any) -> np.ndarray:
        if self._is_one_key(item):
            return self[item]
        if isinstance(item, list) and len(item) == 1 and self.vector_size > 1:
            return self._point(item[0])
        return self._vector_of(np.asarray(item, float), False)
