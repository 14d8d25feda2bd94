"""gensim's path to `KeyedVectors`."""

from fastembed.vectors.keyed import KeyedVectors

__all__ = ["KeyedVectors"]
