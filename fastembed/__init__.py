"""Fast word embeddings on a CPU, with gensim's API."""

from fastembed import models
from fastembed._native.simd import simd_level
from fastembed._version import __version__
from fastembed.models.word2vec import Word2Vec
from fastembed.vectors.keyed import KeyedVectors

__all__ = ["KeyedVectors", "Word2Vec", "__version__", "models", "simd_level"]
