"""The models, under gensim's module paths."""

from fastembed.models import callbacks, keyedvectors, word2vec
from fastembed.models.word2vec import Word2Vec
from fastembed.vectors.keyed import KeyedVectors

__all__ = ["KeyedVectors", "Word2Vec", "callbacks", "keyedvectors", "word2vec"]
