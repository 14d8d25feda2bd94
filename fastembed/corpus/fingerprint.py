"""A number that follows from a corpus's sentences and tags, but not from their order."""

import numbers
import zlib
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastembed.corpus._fingerprint import sentence_hashes
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.tags import Tags

_PLAIN = str | bytes | numbers.Number | tuple


class Fingerprinter:
    """Sums the hashes of sentences. Those of documents are kept until their tags are known."""

    def __init__(self, has_tags: bool) -> None:
        self._has_tags, self.key_hashes = has_tags, array("I")
        self._parts = [np.zeros(0, np.uint64)]

    def add(self, ids: np.ndarray, offsets: np.ndarray, new_keys: Iterable[Any]) -> None:
        self.key_hashes.extend(map(key_hash, new_keys))
        found = sentence_hashes(ids, offsets, self.key_hashes)
        self._parts.append(found if self._has_tags else found.sum(keepdims=True))

    def keep_only(self, ids: list[int]) -> None:
        self.key_hashes = array("I", (self.key_hashes[id] for id in ids))

    def total(self, tags: Tags | None) -> int:
        hashes = np.concatenate(self._parts)
        if tags is not None:
            hashes *= sentence_hashes(*tags.lists, array("I", map(key_hash, tags.keys))) | 1
        return int(hashes.sum())


def fingerprint_of(corpus: Encoded) -> int:
    sums = Fingerprinter(corpus.tags is not None)
    for number, run in enumerate(corpus.runs()):
        sums.add(*run, () if number else corpus.keys)
    return sums.total(corpus.tags)


def key_hash(key: Any) -> int:
    """Keys of other types may print differently in another process, so they all hash alike."""
    is_plain = isinstance(key, _PLAIN)
    return zlib.crc32(str(key).encode("utf-8", "surrogatepass")) if is_plain else 0
