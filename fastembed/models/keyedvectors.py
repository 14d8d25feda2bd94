"""gensim's path to `KeyedVectors`."""

from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors

__all__ = ["FastTextKeyedVectors", "KeyedVectors"]
