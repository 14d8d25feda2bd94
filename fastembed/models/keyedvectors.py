"""gensim's path to `KeyedVectors`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors

__all__ = [
    "REAL",
    "Doc2VecKeyedVectors",
    "EuclideanKeyedVectors",
    "FastTextKeyedVectors",
    "KeyedVectors",
    "Word2VecKeyedVectors",
    "load_word2vec_format",
    "pseudorandom_weak_vector",
]

REAL = np.float32
Word2VecKeyedVectors = Doc2VecKeyedVectors = EuclideanKeyedVectors = KeyedVectors
load_word2vec_format = KeyedVectors.load_word2vec_format


def pseudorandom_weak_vector(
    size: int, seed_string: Any = None, hashfxn: Callable[[Any], int] = hash
) -> np.ndarray:
    """Return values uniform on +-0.5 / size, which follow from the hash of any `seed_string`."""
    generator = np.random.default_rng(hashfxn(seed_string) % 2**32 if seed_string else None)
    return generator.uniform(-0.5 / size, 0.5 / size, size).astype(REAL)
