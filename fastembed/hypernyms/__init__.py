"""Finding what a word is a kind of: from patterns in text, or from its vector."""

from fastembed.hypernyms.hearst import HearstModel, count_hearst_pairs
from fastembed.hypernyms.patterns import HearstPair, find_hearst_pairs
from fastembed.hypernyms.projection import Projection

__all__ = ["HearstModel", "HearstPair", "Projection", "count_hearst_pairs", "find_hearst_pairs"]
