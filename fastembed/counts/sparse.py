"""Sparse vectors with named rows and columns."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import spans_of
from fastembed._base.threads import ordered_map, thread_count
from fastembed.formats.fields import Array, Keys, Record
from fastembed.formats.saveable import Saveable
from fastembed.vectors import search

_BLOCK_CELLS = 2**20


class SparseVectors(Saveable):
    """The named rows of a sparse matrix, compared by cosine without being made dense.

    Parameters
    ----------
    matrix : sparse matrix or array
        A row for each key, and a column for each context.
    keys, contexts : iterable, optional
        The names of the rows and of the columns. They default to their numbers.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array
        The values.
    index_to_key, key_to_index, contexts : list, dict and list
        The names.

    Examples
    --------
    >>> vectors = SparseVectors([[1, 0], [4, 3], [0, 1]], ["cat", "pet", "car"], ["fur", "own"])
    >>> [(key, round(cosine, 2)) for key, cosine in vectors.most_similar("cat")]
    [('pet', 0.8), ('car', 0.0)]
    >>> [(name, round(share, 2)) for name, share in vectors.shared_contexts("cat", "pet")]
    [('fur', 0.8)]
    """

    _file_kind = "SparseVectors"
    _saved_fields = (
        Record("matrix", dict, Array("data"), Array("indices"), Array("indptr")),
        *(Keys("index_to_key", "keys"), Keys("contexts")),
        Array("_word_counts", "word_counts", loaded_as=np.array, default=None),
    )
    _own_attributes = frozenset({"key_to_index"})
    _word_counts: np.ndarray | None = None

    def __init__(
        self, matrix: Any, keys: Iterable[Any] | None = None, contexts: Iterable[Any] | None = None
    ) -> None:
        self.matrix = as_rows(matrix)
        self.index_to_key = checked_keys("keys", keys, self.matrix.shape[0])
        self.contexts = checked_keys("contexts", contexts, self.matrix.shape[1])

    @cached_property
    def key_to_index(self) -> dict[Any, int]:
        """Each key's row."""
        return dict(zip(self.index_to_key, range(len(self)), strict=True))

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Any) -> bool:
        return key in self.key_to_index

    def __iter__(self) -> Any:
        return iter(self.index_to_key)

    def __getitem__(self, key: Any) -> Any:
        """Return a key's vector, as a sparse matrix of one row."""
        return self.matrix[[self.get_index(key)]]

    def __repr__(self) -> str:
        sizes = f"{len(self)} keys, {len(self.contexts)} contexts, {self.matrix.nnz} cells"
        return f"SparseVectors<{sizes}>"

    def get_index(self, key: Any) -> int:
        """Look up a key's row.

        Parameters
        ----------
        key : key
            One of the keys. Any other raises KeyError.

        Returns
        -------
        int
            The number of its row.
        """
        if key not in self:
            raise KeyError(f"Key {key!r} not present")
        return self.key_to_index[key]

    def transposed(self) -> "SparseVectors":
        """Swap the rows and the columns.

        Returns
        -------
        SparseVectors
            A vector for each context, such as a term's counts in all the texts.
        """
        return SparseVectors(self.matrix.T, self.contexts, self.index_to_key)

    def similarity(self, w1: Any, w2: Any) -> float:
        """Compute the cosine of two rows.

        Parameters
        ----------
        w1, w2 : key or sparse row
            The rows to compare.

        Returns
        -------
        float
            Their cosine, which is 0 if either is empty.
        """
        return float(self._unit(w1) @ self._unit(w2))

    def most_similar(
        self, positive: Any, negative: Any = None, topn: int = 10
    ) -> list[tuple[Any, float]]:
        """Find the keys nearest to a sum of rows, each taken at unit length.

        Parameters
        ----------
        positive : key, sparse row, or a list of them
            The rows to add. Keys that you give are left out of the result.
        negative : key, sparse row, or a list of them, optional
            The rows to subtract.
        topn : int, default 10
            How many to return.

        Returns
        -------
        list of (key, float)
            Keys with their cosines, the highest first.
        """
        topn = checks.integer("topn", topn)
        sides = [
            side if isinstance(side, list) else [] if side is None else [side]
            for side in (positive, negative)
        ]
        if not any(sides):
            raise ValueError("cannot compute similarity with no input; give at least one key")
        added, taken = (sum(map(self._unit, side), np.zeros(len(self.contexts))) for side in sides)
        query = search.unit(added - taken)

        def cosines(rows: slice, cells: slice) -> np.ndarray:
            block = self.matrix[rows].astype(float, copy=False)
            dots, norms = block @ query, np.sqrt(row_sums(block.data**2, block.indptr))
            return np.asarray(dots / np.where(norms > 0, norms, 1))

        scores = np.concatenate([np.zeros(0), *each_block(cosines, self.matrix)])
        given = {self.get_index(key) for side in sides for key in side if not is_sparse(key)}
        hits = search.best(scores, topn, given) if topn > 0 else ([], [])
        return [(self.index_to_key[row], score) for row, score in zip(*hits, strict=True)]

    def shared_contexts(self, w1: Any, w2: Any, topn: int | None = 10) -> list[tuple[Any, float]]:
        """Explain why two rows are similar.

        Parameters
        ----------
        w1, w2 : key or sparse row
            The rows to compare.
        topn : int or None, default 10
            How many contexts to return. None returns all.

        Returns
        -------
        list of (context, float)
            The contexts that both have, each with its part of their cosine, the largest first.
        """
        topn = checks.optional_integer("topn", topn, 0)
        parts = self._unit(w1) * self._unit(w2)
        shared = np.flatnonzero(parts)
        order = shared[np.argsort(-parts[shared], kind="stable")][:topn].tolist()
        return [(self.contexts[column], float(parts[column])) for column in order]

    def _unit(self, item: Any) -> np.ndarray:
        row = as_rows(item.reshape(1, -1)) if is_sparse(item) else self[item]
        if row.shape != (1, len(self.contexts)):
            raise ValueError(
                f"a query must be one row of {len(self.contexts):,} contexts, not of shape "
                f"{item.shape}; weigh it with the same fitted model"
            )
        return search.unit(row.toarray()[0].astype(float))

    def _finish_loading(self) -> None:
        from scipy.sparse import csr_array

        keys, contexts = self.index_to_key, self.contexts
        data, indices, offsets = self.matrix.values()  # which are not yet a matrix
        if indices.dtype.kind != "i" or offsets.dtype.kind != "i" or (np.diff(offsets) < 0).any():
            raise ValueError("its indices are not those of a sparse matrix")
        matrix = csr_array((data, indices, offsets), (len(keys), len(contexts)))
        matrix.check_format(full_check=True)
        SparseVectors.__init__(self, matrix, keys, contexts)
        if self._word_counts is not None:
            self._word_counts = self._word_counts.reshape(len(keys))


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")  # asking SciPy would import it


def index_type(most: int) -> type[np.signedinteger]:
    return np.int32 if most <= checks.MAX_INT32 else np.int64


def as_rows(matrix: Any) -> Any:
    """Return a matrix of finite numbers as float CSR with no repeated cell; a copy if need be."""
    from scipy.sparse import csr_array

    matrix = matrix if is_sparse(matrix) else np.asarray(matrix)
    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"expected a matrix of real numbers, not {matrix.dtype} of shape {matrix.shape}"
        )
    rows = csr_array(matrix.astype(np.float32 if matrix.dtype == "f4" else float, copy=False))
    if not rows.has_canonical_format:
        (rows := rows.copy()).sum_duplicates()
    for at in np.flatnonzero(~np.isfinite(rows.data))[:1]:
        raise ValueError(f"the matrix has {cell_name(rows, at)}; correct or remove it")
    return rows


def cell_name(matrix: Any, at: int) -> str:
    row = np.searchsorted(matrix.indptr, at, "right") - 1
    return f"{matrix.data[at]} in row {row}, column {matrix.indices[at]}"


def checked_keys(name: str, keys: Iterable[Any] | None, count: int) -> list[Any]:
    if keys is None:
        return list(range(count))
    keys = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
    if len(keys) != count or len(set(keys)) != count:
        raise ValueError(
            f"{name} must be {count:,} different names, to match the matrix; "
            f"there are {len(keys):,}, and {len(set(keys)):,} differ"
        )
    return keys


def each_block(function: Callable[[slice, slice], Any], matrix: Any) -> list[Any]:
    """Call a function, on all cores, with each run of a CSR matrix's rows and with their cells."""

    def call(span: tuple[int, int]) -> Any:
        return function(slice(*span), slice(*matrix.indptr[list(span)]))

    threads = thread_count(-1)
    with ordered_map(call, spans_of(matrix.indptr, _BLOCK_CELLS), threads, threads) as results:
        return list(results)


def row_sums(values: np.ndarray, offsets: np.ndarray, add: np.ufunc = np.add) -> np.ndarray:
    """Reduce each row's values, in double precision. An empty row gives 0."""
    sums, is_filled = np.zeros(len(offsets) - 1), np.diff(offsets) > 0
    sums[is_filled] = add.reduceat(values, offsets[:-1][is_filled] - offsets[0], dtype=float)
    return sums


def sort_rows(matrix: Any) -> None:
    """As `sort_indices`, but on all cores, and in steps that Ctrl-C can come between."""

    def sort(rows: slice, cells: slice) -> None:
        (block := matrix[rows]).sort_indices()
        matrix.indices[cells], matrix.data[cells] = block.indices, block.data

    each_block(sort, matrix)
    matrix.has_sorted_indices = True
