"""Texts as lists of terms, where several words may stand for one term, and some for none."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.corpus.encoded import Encoded
from fastembed.text.language import terms_of


def numbered(terms: Iterable[Any], numbers: dict[Any, int]) -> np.ndarray:
    """Return each term's number, or -1 for None. New terms are added to `numbers`."""
    found = (-1 if term is None else numbers.setdefault(term, len(numbers)) for term in terms)
    return np.fromiter(found, np.int32)


def renumbered(corpus: Encoded, numbers: np.ndarray) -> Ragged:
    """Return the texts with each id's number in its place, and without those that have -1."""
    lists = Ragged(numbers.take(corpus.ids[: corpus.offsets[-1]]), np.asarray(corpus.offsets))
    return lists.filtered(lists.values >= 0)


def stemmed(corpus: Encoded, language: str | None) -> Encoded:
    if language is None:
        return corpus
    terms: dict[Any, int] = {}
    ids, offsets = renumbered(corpus, numbered(terms_of(corpus.keys, language), terms))
    return Encoded(list(terms), np.bincount(ids, minlength=len(terms)), ids, offsets)
