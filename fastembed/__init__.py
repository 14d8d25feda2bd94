"""Fast word embeddings on a CPU, with gensim's API."""

from fastembed import fasttext, models
from fastembed._native.simd import simd_level
from fastembed._version import __version__
from fastembed.fasttext import TextClassifier
from fastembed.models.fasttext import FastText
from fastembed.models.word2vec import Word2Vec
from fastembed.vectors.keyed import KeyedVectors

__all__ = [
    "FastText",
    "KeyedVectors",
    "TextClassifier",
    "Word2Vec",
    "__version__",
    "fasttext",
    "models",
    "simd_level",
]
