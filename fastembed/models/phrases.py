"""gensim's path for phrases."""

from fastembed.phrases.finding import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from fastembed.phrases.scorers import npmi_scorer, original_scorer

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]
