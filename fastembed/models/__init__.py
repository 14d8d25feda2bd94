"""The models, under gensim's module paths."""

from fastembed.fasttext import TextClassifier
from fastembed.models import callbacks, fasttext, keyedvectors, word2vec
from fastembed.models.fasttext import FastText
from fastembed.models.word2vec import Word2Vec
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors

__all__ = [
    "FastText",
    "FastTextKeyedVectors",
    "KeyedVectors",
    "TextClassifier",
    "Word2Vec",
    "callbacks",
    "fasttext",
    "keyedvectors",
    "word2vec",
]
