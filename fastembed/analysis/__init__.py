"""What is done with trained vectors."""

from typing import TYPE_CHECKING

from fastembed._base import lazy
from fastembed.analysis import bias, plots
from fastembed.analysis.alignment import Alignment
from fastembed.analysis.bias_report import write_bias_report
from fastembed.analysis.documents import (
    make_triplets,
    pair_correlation,
    read_sentence_pairs,
    triplet_accuracy,
)
from fastembed.text.stop_words import ENGLISH_STOP_WORDS

if TYPE_CHECKING:
    from fastembed.analysis.pooling import Pooler as Pooler

__all__ = [
    "ENGLISH_STOP_WORDS",
    "Alignment",
    "bias",
    "make_triplets",
    "pair_correlation",
    "plots",
    "read_sentence_pairs",
    "triplet_accuracy",
    "write_bias_report",
]

lazy.export_estimators(__name__, Pooler="fastembed.analysis.pooling")
