"""A vector for each sense of a word, and choosing the sense in a context."""

from fastembed.formats.wordnet import WordNet
from fastembed.senses.autoextend import AutoExtend
from fastembed.senses.evaluation import evaluate_scws, evaluate_semeval
from fastembed.senses.inventory import SenseModel
from fastembed.senses.mssg import MSSG, NPMSSG
from fastembed.senses.sensegram import SenseGram
from fastembed.senses.whispers import chinese_whispers

__all__ = [
    "MSSG",
    "NPMSSG",
    "AutoExtend",
    "SenseGram",
    "SenseModel",
    "WordNet",
    "chinese_whispers",
    "evaluate_scws",
    "evaluate_semeval",
]
