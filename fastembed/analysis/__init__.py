"""What is done with trained vectors."""

from fastembed.analysis.documents import (
    make_triplets,
    pair_correlation,
    read_sentence_pairs,
    triplet_accuracy,
)
from fastembed.analysis.pooling import ENGLISH_STOP_WORDS, Pooler

__all__ = [
    "ENGLISH_STOP_WORDS",
    "Pooler",
    "make_triplets",
    "pair_correlation",
    "read_sentence_pairs",
    "triplet_accuracy",
]
