"""The part of `gensim.parsing` that programs use on their way to a model."""

from fastembed.parsing import preprocessing
from fastembed.parsing.preprocessing import (
    preprocess_string,
    remove_stopwords,
    split_alphanum,
    strip_multiple_whitespaces,
    strip_non_alphanum,
    strip_numeric,
    strip_punctuation,
    strip_short,
    strip_tags,
)

__all__ = [
    "preprocess_string",
    "preprocessing",
    "remove_stopwords",
    "split_alphanum",
    "strip_multiple_whitespaces",
    "strip_non_alphanum",
    "strip_numeric",
    "strip_punctuation",
    "strip_short",
    "strip_tags",
]
