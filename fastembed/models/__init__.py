"""The models, under gensim's module paths."""

from fastembed.fasttext import TextClassifier
from fastembed.models import callbacks, doc2vec, fasttext, glove, keyedvectors, phrases, word2vec
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.fasttext import FastText
from fastembed.models.glove import GloVe
from fastembed.models.word2vec import Word2Vec
from fastembed.text.phrases import Phrases
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors

__all__ = [
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "TextClassifier",
    "Word2Vec",
    "callbacks",
    "doc2vec",
    "fasttext",
    "glove",
    "keyedvectors",
    "phrases",
    "word2vec",
]
