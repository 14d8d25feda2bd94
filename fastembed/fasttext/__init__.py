"""fastText's Python API: ``import fastembed.fasttext as fasttext``."""

from fastembed.fasttext import FastText, util
from fastembed.fasttext._estimator import TextClassifier
from fastembed.fasttext.FastText import (
    BOW,
    EOS,
    EOW,
    cbow,
    load_model,
    skipgram,
    supervised,
    tokenize,
    train_supervised,
    train_unsupervised,
)

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "FastText",
    "TextClassifier",
    "cbow",
    "load_model",
    "skipgram",
    "supervised",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
    "util",
]
