"""The models, under gensim's module paths."""

from typing import TYPE_CHECKING

from fastembed._base import lazy
from fastembed.corpus.readers import EncodedCorpus
from fastembed.models import (
    callbacks,
    doc2vec,
    fasttext,
    glove,
    keyedvectors,
    phrases,
    poincare,
    translation_matrix,
    word2vec,
)
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.encoder import TextEncoder
from fastembed.models.fasttext import FastText
from fastembed.models.glove import GloVe
from fastembed.models.recommender import Recommender
from fastembed.models.translation_matrix import BackMappingTranslationMatrix, TranslationMatrix
from fastembed.models.word2vec import FAST_VERSION, Word2Vec
from fastembed.phrases.finding import Phrases
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors

if TYPE_CHECKING:
    from fastembed.fasttext._estimator import TextClassifier as TextClassifier

__all__ = [
    "FAST_VERSION",
    "BackMappingTranslationMatrix",
    "Doc2Vec",
    "EncodedCorpus",
    "FastText",
    "FastTextKeyedVectors",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "Recommender",
    "TextEncoder",
    "TranslationMatrix",
    "Word2Vec",
    "callbacks",
    "doc2vec",
    "fasttext",
    "glove",
    "keyedvectors",
    "phrases",
    "poincare",
    "translation_matrix",
    "word2vec",
]

lazy.export_estimators(__name__, TextClassifier="fastembed.fasttext._estimator")
