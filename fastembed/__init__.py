"""Fast word and document embeddings on a CPU, with gensim's API."""

import sys

from fastembed import (
    _left_out,
    analysis,
    counts,
    distributed,
    fasttext,
    hypernyms,
    matutils,
    models,
    parsing,
    presets,
    scripts,
    senses,
    similarities,
    test,
    utils,
)
from fastembed._native.simd import simd_level
from fastembed._version import __version__
from fastembed.analysis.pooling import Pooler
from fastembed.fasttext import TextClassifier
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.fasttext import FastText
from fastembed.models.glove import GloVe
from fastembed.models.word2vec import Word2Vec
from fastembed.text.phrases import Phrases
from fastembed.vectors.keyed import KeyedVectors

__all__ = [
    "Doc2Vec",
    "FastText",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "Pooler",
    "TextClassifier",
    "Word2Vec",
    "__version__",
    "analysis",
    "counts",
    "distributed",
    "fasttext",
    "hypernyms",
    "matutils",
    "models",
    "parsing",
    "presets",
    "scripts",
    "senses",
    "simd_level",
    "similarities",
    "test",
    "utils",
]

_left_out.explain_in(
    *(sys.modules[__name__], models, parsing, scripts),
    *(matutils, similarities, utils, parsing.preprocessing, test.utils),
    *(models.callbacks, models.doc2vec, models.word2vec),
)
