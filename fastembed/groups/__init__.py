"""Comparing what words mean in groups of documents, such as parties or decades."""

from fastembed.groups.comparing import compare
from fastembed.groups.comparison import Comparison
from fastembed.groups.results import Change, Neighbour, Passage, Place, Rows

__all__ = ["Change", "Comparison", "Neighbour", "Passage", "Place", "Rows", "compare"]
