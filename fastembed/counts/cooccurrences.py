"""The word-word matrix."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_slices
from fastembed._base.spool import DEFAULT_MEMORY, Folder
from fastembed._base.threads import ordered_map, thread_count
from fastembed.corpus.base import Holding
from fastembed.corpus.open import file_reading, open_argument, refuse_text_options
from fastembed.corpus.vocabulary import TrimRule, nothing_selected, select
from fastembed.counts.sparse import checked_keys, index_type, is_sparse, sort_rows
from fastembed.counts.tiling import RECORD, Resources, tile_records
from fastembed.counts.windows import Window, count_windows
from fastembed.files.streams import File, name_of
from fastembed.formats import glove
from fastembed.formats.fields import Array, Field, Keys, Record
from fastembed.formats.saveable import Saveable
from fastembed.tasks.cooccurrences import Tiles, counts_of


class Cooccurrences(Saveable):
    """Counts how often each pair of words occurs close together, for `ppmi` or `GloVe`.

    Rare words are removed before distances are measured, and no window crosses a line's end.

    Parameters
    ----------
    sentences : iterable of lists of str, optional
        The corpus, split into words.
    corpus_file : path, optional
        Instead, a text file with a sentence on each line.
    window : int, default 10
        The greatest distance of a pair. 2 to 5 finds words that can replace each other, and 10
        finds words of one subject.
    min_count : int, default 5
        Leave out words that occur fewer times.
    workers : int, default -1
        Threads. -1 uses all cores.
    symmetric : bool, default True
        Count a pair in both orders. Otherwise the column's word follows the row's.
    distance_weighting : bool, default True
        A pair adds 1 / its distance, and not 1.
    max_vocab_size, max_final_vocab : int, optional
        The most distinct words to hold while counting, and to keep afterwards.
    trim_rule : callable, optional
        Decides which words to keep, as for `Word2Vec`.
    memory_limit, temp_dir : int and path, default 2 GiB and None
        The bytes of memory to use. Beyond them, counts go to a file in this folder, or else in the
        system's temporary one.
    separators : str, optional
        The characters between the words of `corpus_file`. The default is whitespace.
    encoding, unicode_errors : str, default "utf-8" and "strict"
        How to decode files, as for `bytes.decode`.

    Attributes
    ----------
    index_to_key, key_to_index : list and dict
        The words of the rows, and likewise of the columns.
    word_counts : ndarray
        How often each word occurs. For a matrix that you give, it is the row's rounded sum.

    Examples
    --------
    >>> counts = Cooccurrences([["a", "b", "a"]], window=2, min_count=1)
    >>> counts.index_to_key, counts.to_sparse().toarray().tolist()
    (['a', 'b'], [[1.0, 2.0], [2.0, 0.0]])
    """

    _file_kind = "Cooccurrences"
    _saved_fields = (
        *(Keys("index_to_key", "keys"), Array("word_counts", loaded_as=np.array)),
        Record(
            "_tiles", Tiles, Array("cells"), Array("offsets", "tiles"), Field("mirrored", default=0)
        ),
        Field("_window", "window", saved_as=lambda window: window and asdict(window)),
    )
    _own_attributes = frozenset({"key_to_index"})

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        window: int = 10,
        min_count: float = 5,
        workers: int = -1,
        *,
        symmetric: bool = True,
        distance_weighting: bool = True,
        max_vocab_size: int | None = None,
        max_final_vocab: int | None = None,
        trim_rule: TrimRule | None = None,
        memory_limit: int = DEFAULT_MEMORY,
        temp_dir: Folder = None,
        separators: str | None = None,
        encoding: str = "utf-8",
        unicode_errors: str = "strict",
    ) -> None:
        shape = _window(window, symmetric, distance_weighting)
        resources = Resources.of(workers, memory_limit, temp_dir)
        min_count = checks.count("min_count", min_count)
        most_counted = checks.optional_integer("max_vocab_size", max_vocab_size, 1)
        most_kept = checks.optional_integer("max_final_vocab", max_final_vocab, 1)
        if corpus_file is None:
            refuse_text_options(separators, encoding, unicode_errors)
        reading = file_reading(separators, encoding, unicode_errors)
        source = open_argument(sentences, corpus_file, reading)
        counted = source.read(Holding(resources.threads, resources, False, most_counted)).counts(
            most_counted
        )
        if source.word_count == 0:
            raise source.emptiness()
        if not (chosen := select(counted, min_count, most_kept, trim_rule).by_count()).keys:
            raise nothing_selected(counted, min_count, chosen)
        self._name(chosen.keys, chosen.counts, shape)
        del counted  # it holds every distinct word
        self._tiles = count_windows(source, self.key_to_index, shape, resources, keep=False)

    def _name(self, keys: list[Any], word_counts: np.ndarray, window: Window | None) -> None:
        self.index_to_key, self.word_counts, self._window = keys, word_counts, window
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))

    @classmethod
    def _of_tiles(
        cls, tiles: Tiles, keys: list[Any], word_counts: np.ndarray, window: Window | None = None
    ) -> "Cooccurrences":
        made = cls.__new__(cls)
        made._name(keys, word_counts, window)
        made._tiles = tiles
        return made

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        keys: Iterable[Any] | None = None,
        *,
        workers: int = -1,
        memory_limit: int = DEFAULT_MEMORY,
        temp_dir: Folder = None,
    ) -> "Cooccurrences":
        """Take counts that you have made yourself.

        Parameters
        ----------
        matrix : sparse matrix or array
            A square matrix of counts, with the same words as rows and as columns.
        keys : iterable, optional
            The words. They default to the rows' numbers.
        workers : int, default -1
            Threads. -1 uses all cores.
        memory_limit, temp_dir : int and path, default 2 GiB and None
            The bytes of memory to use. Beyond them, counts go to a file in this folder, or else in
            the system's temporary one.

        Returns
        -------
        Cooccurrences
            The same counts.
        """
        from scipy.sparse import coo_array

        resources = Resources.of(workers, memory_limit, temp_dir)
        matrix = matrix if is_sparse(matrix) else np.asarray(matrix)
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"the counts must be square, with the same words as rows and columns, "
                f"not of shape {matrix.shape}"
            )
        if matrix.dtype.kind not in "biuf":
            raise TypeError(f"the counts must be real numbers, not {matrix.dtype}; use astype")
        words = checks.integer("the number of rows", matrix.shape[0], high=checks.MAX_INT32)
        keys = checked_keys("keys", keys, words)
        entries = coo_array(matrix if is_sparse(matrix) else matrix.astype(float, copy=False))

        def blocks() -> Iterator[np.ndarray]:
            for start in range(0, entries.nnz, size := resources.block_records):
                parts = entries.row, entries.col, entries.data
                yield np.asarray(
                    np.rec.fromarrays([p[start : start + size] for p in parts], RECORD)
                )

        tiles = tile_records(blocks(), words, entries.nnz, resources, "the matrix")
        sums = np.minimum(np.bincount(entries.row, entries.data, words), 2**53)
        return cls._of_tiles(tiles, keys, sums.round().astype(np.int64))

    @classmethod
    def load_stanford(
        cls,
        fname: File,
        fvocab: File,
        *,
        encoding: str = "utf-8",
        unicode_errors: str = "strict",
        workers: int = -1,
        memory_limit: int = DEFAULT_MEMORY,
        temp_dir: Folder = None,
    ) -> "Cooccurrences":
        """Read counts that Stanford's GloVe programs made.

        Parameters
        ----------
        fname : path
            The output of `cooccur` or `shuffle`.
        fvocab : path
            The output of `vocab_count`.
        encoding, unicode_errors : str, default "utf-8" and "strict"
            How to decode files, as for `bytes.decode`.
        workers : int, default -1
            Threads. -1 uses all cores.
        memory_limit, temp_dir : int and path, default 2 GiB and None
            The bytes of memory to use. Beyond them, counts go to a file in this folder, or else in
            the system's temporary one.

        Returns
        -------
        Cooccurrences
            The counts, named by that vocabulary.
        """
        resources = Resources.of(workers, memory_limit, temp_dir)
        keys, counts = glove.read_vocabulary(fvocab, encoding, unicode_errors)
        records = glove.read_records(fname, len(keys), resources.block_records)
        blocks = (block.astype(RECORD, copy=False) for block in records)
        tiles = tile_records(blocks, len(keys), len(keys) ** 2, resources, name_of(fname))
        return cls._of_tiles(tiles, keys, counts)

    @property
    def nnz(self) -> int:
        """The number of cells above 0."""
        return self._tiles.size

    def __repr__(self) -> str:
        return f"Cooccurrences<{len(self.index_to_key)} words, {self.nnz} cells>"

    def to_sparse(self) -> Any:
        """Copy the counts into a SciPy matrix, which takes 8 bytes of memory for each cell.

        Returns
        -------
        scipy.sparse.csr_array
            Words by words, in float32.
        """
        from scipy.sparse import coo_array, csr_array

        cells, words = self._tiles.cells, len(self.index_to_key)
        lengths = np.zeros(words + 1, np.int64)
        for part in row_slices(cells):
            lengths[1:] += np.bincount(self._tiles.unfolded(part)[:, 0], minlength=words)
        offsets = np.cumsum(lengths).astype(index_type(self.nnz))
        columns, values = np.zeros(self.nnz, offsets.dtype), np.zeros(self.nnz, np.float32)

        def by_row(part: slice) -> Any:
            block = self._tiles.unfolded(part)
            return coo_array((counts_of(block), block.T[:2]), (words, words)).tocsr()

        filled, threads = offsets[:-1].copy(), thread_count(-1)
        with ordered_map(by_row, row_slices(cells), threads, threads) as blocks:
            for block in blocks:
                sizes = np.diff(block.indptr)
                places = np.repeat(filled - block.indptr[:-1], sizes) + np.arange(block.nnz)
                columns[places], values[places] = block.indices, block.data
                filled += sizes
        matrix = csr_array((values, columns, offsets), (words, words))
        sort_rows(matrix)
        return matrix

    def _finish_loading(self) -> None:
        keys, window = self.index_to_key, vars(self)["_window"]
        cells, offsets = np.asarray(self._tiles.cells), np.array(self._tiles.offsets)
        self._name(keys, self.word_counts, window and _window(*window.values()))
        self._tiles = Tiles(cells, offsets, checks.integer("mirrored", self._tiles.mirrored, 0))
        if not (
            (cells.dtype, cells.shape[1:], offsets.dtype) == (np.int32, (3,), np.int64)
            and self.word_counts.shape == (len(self.key_to_index),) == (len(keys),)
            and offsets.ndim == 1 < len(offsets)
            and (offsets[0], offsets[-1]) == (0, len(cells))
            and (np.diff(offsets) > 0).all()
        ):
            raise ValueError("its cells, tiles and keys do not fit each other")
        for block in (cells[part] for part in row_slices(cells)):
            ids, counts = block[:, :2].view(np.uint32), counts_of(block)
            if not (ids.max() < len(keys) and 0 < counts.min() <= counts.max() < np.inf):
                raise ValueError("it has a cell outside its vocabulary, or with no proper count")
        if mirrored := self._tiles.mirrored:
            blocks = (cells[part] for part in row_slices(cells))
            sides = sum(np.bincount(np.sign(x[:, 0] - x[:, 1]) + 1, minlength=3) for x in blocks)
            if tuple(np.asarray(sides)[::2]) != (0, mirrored):
                raise ValueError("its cells are not the lower half of a symmetric matrix")


def _window(size: Any, symmetric: Any, distance_weighting: Any) -> Window:
    return Window(
        checks.integer("window", size, 1, checks.MAX_INT32),
        checks.flag("symmetric", symmetric),
        checks.flag("distance_weighting", distance_weighting),
    )
