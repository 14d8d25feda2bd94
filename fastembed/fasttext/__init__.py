"""fastText's Python API: ``import fastembed.fasttext as fasttext``."""

from typing import TYPE_CHECKING

from fastembed._base import lazy
from fastembed.classifier.planning import UndertrainedWarning
from fastembed.classifier.report import ClassifierReport
from fastembed.fasttext import FastText, util
from fastembed.fasttext.FastText import (
    BOW,
    EOS,
    EOW,
    load_model,
    tokenize,
    train_supervised,
    train_unsupervised,
)

if TYPE_CHECKING:
    from fastembed.fasttext._estimator import TextClassifier as TextClassifier

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "ClassifierReport",
    "FastText",
    "UndertrainedWarning",
    "load_model",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
    "util",
]

lazy.export_estimators(__name__, TextClassifier="fastembed.fasttext._estimator")
