"""Fast word and document embeddings on a CPU, with gensim's API."""

import sys
from typing import TYPE_CHECKING

from fastembed import (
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
from fastembed._base import lazy
from fastembed._export import export
from fastembed._native.simd import simd_level
from fastembed._train import train
from fastembed._version import __version__
from fastembed.analysis.reports import Report, report
from fastembed.groups import compare
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.encoder import TextEncoder
from fastembed.models.fasttext import FastText
from fastembed.models.glove import GloVe
from fastembed.models.recommender import Recommender
from fastembed.models.word2vec import Word2Vec
from fastembed.phrases.finding import Phrases
from fastembed.retrieval import TextIndex
from fastembed.vectors.keyed import KeyedVectors

if TYPE_CHECKING:
    from fastembed.analysis.pooling import Pooler as Pooler
    from fastembed.fasttext._estimator import TextClassifier as TextClassifier

__all__ = [
    "Doc2Vec",
    "FastText",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "Recommender",
    "Report",
    "TextEncoder",
    "TextIndex",
    "Word2Vec",
    "__version__",
    "analysis",
    "compare",
    "counts",
    "distributed",
    "export",
    "fasttext",
    "hypernyms",
    "matutils",
    "models",
    "parsing",
    "presets",
    "report",
    "scripts",
    "senses",
    "simd_level",
    "similarities",
    "test",
    "train",
    "utils",
]

lazy.export_estimators(
    __name__, Pooler="fastembed.analysis.pooling", TextClassifier="fastembed.fasttext._estimator"
)
lazy.explain_gaps(
    *(sys.modules[__name__], models, parsing, scripts),
    *(matutils, similarities, utils, parsing.preprocessing, test.utils),
    *(models.callbacks, models.doc2vec, models.word2vec),
)
