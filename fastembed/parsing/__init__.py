"""The part of `gensim.parsing` that programs use on their way to a model."""

from fastembed.parsing import preprocessing
from fastembed.parsing.preprocessing import (
    split_alphanum,
    strip_multiple_whitespaces,
    strip_non_alphanum,
    strip_numeric,
    strip_punctuation,
    strip_short,
    strip_tags,
)

__all__ = [
    "preprocessing",
    "split_alphanum",
    "strip_multiple_whitespaces",
    "strip_non_alphanum",
    "strip_numeric",
    "strip_punctuation",
    "strip_short",
    "strip_tags",
]
