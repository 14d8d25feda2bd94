"""An approximate index for `most_similar(indexer=...)`, on usearch."""

import zlib
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.progress import word_progress
from fastembed._base.threads import thread_count
from fastembed.formats.fields import Field, LazyKeys
from fastembed.formats.native import Contents
from fastembed.formats.saveable import Saveable
from fastembed.formats.usearch import MAX_CONNECTIVITY, check_graph
from fastembed.vectors.coverage import vectors_of
from fastembed.vectors.queries import Neighbours
from fastembed.vectors.search import unit

__all__ = ["UsearchIndexer"]

_STEP_VALUES = 2**15  # added by one thread between looks for Ctrl-C


class _Graph(Field):
    """The bytes that usearch saves, with their checksum."""

    def write(self, contents: Contents, key: str, value: Any) -> None:
        contents.arrays[key] = np.frombuffer(value, np.uint8)
        contents.settings["crc32"] = zlib.crc32(value)

    def read(self, contents: Contents, key: str) -> np.ndarray:
        graph = np.asarray(contents.arrays[key])
        if zlib.crc32(graph.data) != contents.settings["crc32"]:
            raise ValueError("its graph fails its checksum")
        return graph


class UsearchIndexer(Saveable):
    """An index for fast, approximate searches, to give to `most_similar` as its `indexer`.

    It is a graph of near neighbours (HNSW) over a copy of the vectors as they are now. It needs the
    usearch package, from the extra ``approximate``.

    Parameters
    ----------
    model : KeyedVectors or model
        The vectors to index. Of a `Doc2Vec` these are its documents, and of other models its words.
    connectivity, build_effort : int, default 16 and 128
        The number of links for each key, and of the candidates weighed for them. Higher values
        build more slowly, and miss fewer neighbours.
    effort : int, default 128
        The number of candidates kept in a search. Raise it to miss fewer neighbours, or lower it
        for speed. It is also an attribute that you may change.
    workers : int, default -1
        The number of threads that build the index. -1 uses all cores.

    Examples
    --------
    >>> from fastembed import KeyedVectors
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["cat", "kitten", "car"], [[1, 0], [4, 3], [0, 1]])
    >>> index = UsearchIndexer(wv, workers=1)
    >>> [key for key, cosine in wv.most_similar("cat", topn=2, indexer=index)]
    ['cat', 'kitten']
    """

    _file_kind = "UsearchIndexer"
    _saved_fields = (
        *(Field("effort"), LazyKeys("_keys", "keys")),
        _Graph("_graph", "graph", taken_from=lambda indexer: indexer._index.save()),
    )
    _graph: np.ndarray  # of a loaded index, which points into it

    def __init__(
        self,
        model: Any,
        connectivity: int = 16,
        build_effort: int = 128,
        effort: int = 128,
        workers: int = -1,
    ) -> None:
        wv = vectors_of(getattr(model, "dv", model))
        searched = np.setdiff1d(np.arange(wv._filled_rows()), wv._gap_rows(), assume_unique=True)
        if not (size := len(searched)):
            raise ValueError("there are no vectors to index; train or add some first")
        self.effort = checks.integer("effort", effort, 1, 2**20)
        self._keys: Any = [wv.index_to_key[row] for row in searched.tolist()]
        self._index = checks.optional_module("usearch.index", "approximate").Index(
            ndim=wv.vectors.shape[1],
            metric="ip",
            dtype="f32",
            connectivity=checks.integer("connectivity", connectivity, 2, MAX_CONNECTIVITY),
            expansion_add=checks.integer("build_effort", build_effort, 1, 2**16),
        )
        threads = thread_count(checks.workers("workers", workers))
        step = threads * max(_STEP_VALUES // wv.vectors.shape[1], 1)
        with word_progress("Indexing", size, " vectors") as advance:
            for start in range(0, size, step):
                rows = unit(wv.vectors[searched[start : start + step]]).astype(np.float32)
                self._index.add(np.arange(start, start + len(rows)), rows, threads=threads)
                advance(len(rows))

    def most_similar(self, vector: Any, num_neighbors: int) -> Neighbours:
        """Return the (key, cosine) pairs that the index finds nearest to a vector, best first.

        Parameters
        ----------
        vector : array-like
            The query. As in gensim, no key is left out, so a key's own vector finds that key.
        num_neighbors : int
            The number of keys to return.
        """
        query = np.asarray(vector, np.float32)
        if query.shape != (self._index.ndim,) or not np.isfinite(query).all():
            raise ValueError(f"a query must be {self._index.ndim} finite numbers")
        if (count := min(checks.integer("num_neighbors", num_neighbors), len(self._keys))) < 1:
            return []
        self._index.expansion_search = checks.integer("effort", self.effort, 1, 2**20)
        found = self._index.search(unit(query), count, threads=1)
        pairs = zip(found.keys.tolist(), found.distances.tolist(), strict=True)
        return [(self._keys[row], 1 - distance) for row, distance in pairs]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_contents, (self._to_contents(),)

    def _finish_loading(self) -> None:
        check_graph(self._graph, len(self._keys))
        index_class = checks.optional_module("usearch.index", "approximate").Index
        try:
            self._index = index_class.restore(self._graph.data, view=True)
        except RuntimeError as error:
            raise ValueError(f"usearch refuses its graph ({error})") from error
