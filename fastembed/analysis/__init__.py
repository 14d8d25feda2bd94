"""What is done with trained vectors."""

from fastembed.analysis.documents import (
    make_triplets,
    pair_correlation,
    read_sentence_pairs,
    triplet_accuracy,
)
from fastembed.analysis.pooling import Pooler
from fastembed.text.texts import ENGLISH_STOP_WORDS

__all__ = [
    "ENGLISH_STOP_WORDS",
    "Pooler",
    "make_triplets",
    "pair_correlation",
    "read_sentence_pairs",
    "triplet_accuracy",
]
