"""What an encoder learns from besides its texts: their labels, or the queries that they answer."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.corpus.base import Corpus
from fastembed.corpus.frames import as_list
from fastembed.corpus.terms import numbered
from fastembed.files.cells import as_text, identity, is_missing


def read_columns(corpus: Corpus) -> tuple[list[str], list[Any] | None, list[str] | None]:
    """Return a table's texts, and its labels and queries if those fields are named."""
    fields, texts, labels, queries = corpus.texts.fields, [], [], []
    if len(fields.roles()) <= len(fields.texts):
        raise ValueError("the text, and the label or query, each need a field of their own")
    for strings, records in corpus.texts.runs():
        texts += strings
        if fields.label is not None:
            labels += records.column(fields.label)
        if fields.query is not None:
            queries += records.converted(fields.query, as_text)
    return texts, labels or None, queries or None


def label_numbers(labels: Iterable[Any], texts: int) -> np.ndarray:
    """Number the labels from 0. Those that differ only in how they are stored are one."""
    if isinstance(labels := as_list(labels), str) or not isinstance(labels, Iterable):
        raise TypeError(f"the labels must be a list with one for each text, not {labels!r:.40}")
    if len(labels := list(labels)) != texts:
        raise ValueError(f"there are {texts:,} texts but {len(labels):,} labels; give one for each")
    for number, label in enumerate(labels, 1):
        is_list = isinstance(label, list | tuple | set | dict | np.ndarray)
        if is_list or is_missing(label) or label == "":
            raise ValueError(
                f"text {number} has the label {label!r:.40}; give each text exactly one, or drop it"
            )
    return numbered(map(identity, labels), {})


def distinct_texts(texts: Ragged) -> tuple[Ragged, np.ndarray]:
    """Return each different list once, and every list's number among those."""
    lists = (texts.values[start:end].tobytes() for start, end in pairwise(texts.offsets.tolist()))
    numbers, is_first = numbered(lists, {}), np.zeros(len(texts.offsets) - 1, bool)
    is_first[np.unique(numbers, return_index=True)[1]] = True
    return texts.chosen(is_first), numbers
