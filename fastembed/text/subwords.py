"""The bytes of words, and their n-grams."""

from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.text import _ngrams

_SLICE = 2**16  # words or lines between chances for Ctrl-C


def to_bytes(key: Any, encoding: str = "utf-8") -> bytes:
    """Return the bytes that are hashed. Those that were undecodable come back as they were."""
    return key if isinstance(key, bytes) else str(key).encode(encoding, "surrogateescape")


def character_ngrams(words: list[bytes], min_n: int, max_n: int, buckets: int) -> Ragged:
    """Return each word's n-gram features, which are 2 * bucket + 1."""
    slices = (words[start : start + _SLICE] for start in range(0, len(words) or 1, _SLICE))
    return Ragged.joined([_ngrams.character_ngrams(each, min_n, max_n, buckets) for each in slices])


def token_hashes(tokens: list[bytes]) -> np.ndarray:
    return np.fromiter(map(_ngrams.token_hash, tokens), np.uint32, len(tokens))


def word_ngrams(lines: Ragged, hashes: np.ndarray, longest: int, buckets: int) -> Ragged:
    """Return the word n-gram features of each line of token numbers, given `token_hashes`."""
    starts = range(0, len(lines.offsets) - 1, _SLICE)
    slices = (lines.offsets[start : start + _SLICE + 1] for start in starts)
    return Ragged.joined(
        [_ngrams.word_ngrams(lines.values, each, hashes, longest, buckets) for each in slices]
    )
