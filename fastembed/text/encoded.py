"""A corpus that is saved as ids, so that many runs parse it once."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastembed import _checks
from fastembed._arrays import release_pages, row_slices
from fastembed._files import File, is_plain_file, local_path
from fastembed._spool import DEFAULT_MEMORY, Budget, Folder
from fastembed._threads import thread_count
from fastembed.formats import native
from fastembed.formats.fields import Array, Keys, Record
from fastembed.formats.saveable import Saveable
from fastembed.text.corpus import Corpus, encode_any
from fastembed.text.unsplit import refuse_table


class EncodedCorpus(Saveable):
    """A corpus that is held as integer ids, so that many runs need to parse it only once.

    Every word is kept, so it serves any `min_count`. Give a model this object as its sentences, or
    the file that `save` writes as its `corpus_file`.

    Parameters
    ----------
    sentences : iterable of list
        The sentences, as lists of tokens. Give a file as ``LineSentence(path)``.
    workers : int, default -1
        The number of threads that read files. -1 uses all cores.
    memory_limit, temp_dir : default 2 GiB and the system's temporary folder
        The budget in bytes, and the folder for the ids that do not fit, as for `Word2Vec`.

    Examples
    --------
    >>> list(EncodedCorpus([["a", "cat"], ["a"]]))
    [['a', 'cat'], ['a']]
    """

    file_kind = "EncodedCorpus"
    saved_fields = (
        Record("_corpus", Corpus, Keys("keys"), *map(Array, ("counts", "ids", "offsets"))),
    )

    def __init__(
        self,
        sentences: Iterable[Any],
        workers: int = -1,
        *,
        memory_limit: int = DEFAULT_MEMORY,
        temp_dir: Folder = None,
    ) -> None:
        refuse_table(sentences)
        if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
            raise TypeError("the sentences must be token lists; give a file as LineSentence(path)")
        threads = thread_count(_checks.workers("workers", workers))
        self._corpus = encode_any(sentences, threads, Budget.checked(memory_limit, temp_dir))

    def __len__(self) -> int:
        return len(self._corpus.offsets) - 1

    def __iter__(self) -> Iterator[list[Any]]:
        return self._corpus.decoded()

    def _finish_loading(self) -> None:
        corpus = self._corpus
        keys, ids, offsets, counts = corpus.keys, corpus.ids, corpus.offsets, corpus.counts
        if not (
            isinstance(ids, np.ndarray)
            and (ids.dtype, offsets.dtype, counts.dtype) == (np.int32, np.int64, np.int64)
            and ids.ndim == offsets.ndim == 1
            and counts.shape == (len(set(keys)),) == (len(keys),)
            and offsets[:1].tolist() + offsets[-1:].tolist() == [0, len(ids)]
            and counts.min(initial=0) >= 0
            and counts.sum() == len(ids)
            and all(0 <= part.min() <= part.max() < len(keys) for part in _parts(ids))
            and all((part[1:] >= part[:-1]).all() for part in _parts(offsets))
        ):
            raise ValueError("its ids, sentences and words do not fit each other")
        self._corpus = Corpus(keys, np.array(counts), ids, offsets)


def open_if_encoded(file: File) -> EncodedCorpus | None:
    if not is_plain_file(file):
        return None
    with open(local_path(file), "rb") as stream:
        return EncodedCorpus.load(file, "r") if native.is_native(stream.read(9)) else None


def _parts(array: np.ndarray) -> Iterator[np.ndarray]:
    """Yield runs that overlap by one value, keeping little of a mapped array resident."""
    for rows in row_slices(array):
        yield array[rows.start : rows.stop + 1]
        release_pages(array)
