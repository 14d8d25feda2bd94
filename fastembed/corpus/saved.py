"""A corpus that is saved as ids, so that many runs parse it once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastembed._base.arrays import release_pages, row_slices
from fastembed.corpus.base import Corpus, HeldIds, Reader
from fastembed.corpus.encoded import Encoded
from fastembed.files.records import Fields
from fastembed.files.streams import File, is_plain_file, local_path
from fastembed.formats import native
from fastembed.formats.fields import Array, Field, Keys, Record
from fastembed.formats.saveable import Saveable
from fastembed.text.splitter import Splitter

SPLITTER_FIELD = Field(
    "_splitter", "text_splitting", saved_as=Splitter.saved, loaded_as=Splitter.loaded, default=None
)


class SavedIds(Saveable, Reader):
    """The fields and the file of `EncodedCorpus`, which documents them."""

    _file_kind = "EncodedCorpus"
    _saved_fields = (
        Record("_corpus", Encoded, Keys("keys"), *map(Array, ("counts", "ids", "offsets"))),
        SPLITTER_FIELD,
    )
    _corpus: Encoded
    _splitter: Splitter | None = None

    def __len__(self) -> int:
        return len(self._corpus.offsets) - 1

    def __iter__(self) -> Iterator[list[Any]]:
        return self._corpus.decoded()

    def _open(self, fields: Fields, is_tagged: bool) -> Corpus:
        if fields:
            raise ValueError("an encoded corpus has no columns; leave out the fields")
        return HeldIds(self._corpus, self._splitter, is_tagged)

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
        self._corpus = Encoded(keys, np.array(counts), ids, offsets)


def open_if_saved(file: File, fields: Fields, is_tagged: bool) -> Corpus | None:
    if not is_plain_file(file):
        return None
    with open(local_path(file), "rb") as stream:
        is_saved = native.is_native(stream.read(9))
    return SavedIds.load(file, "r")._open(fields, is_tagged) if is_saved else None


def _parts(array: np.ndarray) -> Iterator[np.ndarray]:
    """Yield runs that overlap by one value, keeping little of a mapped array resident."""
    for rows in row_slices(array):
        yield array[rows.start : rows.stop + 1]
        release_pages(array)
