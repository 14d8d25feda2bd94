"""Recommending the items that are missing from a basket."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastembed.corpus.frames import as_list
from fastembed.files.cells import whole_number
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

_BATCH_SCORES = 2**23


class Scoring(NamedTuple):
    """An item's score is its output row times the basket's input rows, plus its offset."""

    outputs: np.ndarray
    offsets: np.ndarray
    popularity: np.ndarray  # the scores for a basket with no known item
    takes_mean: bool  # of the input rows, and not their sum


def recommend(wv: KeyedVectors, scoring: Scoring, baskets: Any, topn: int) -> Any:
    if wv._is_one_key(baskets := as_list(baskets)) and not hasattr(baskets, "columns"):
        raise TypeError(f"a basket is a list of items; give [{baskets!r}]")
    if hasattr(baskets, "columns") or hasattr(baskets, "keys"):
        raise TypeError(f"give a list of items or of baskets, not a {type(baskets).__name__}")
    given = list(baskets)
    is_one = [wv._is_one_key(each) for each in given]
    if any(is_one) and not all(is_one):
        raise TypeError("give a list of items or a list of baskets, not a mixture")
    rows = [_known_rows(wv, as_list(basket)) for basket in ([given] if all(is_one) else given)]
    found = list(_best_for_each(wv, scoring, rows, topn))
    return found[0] if all(is_one) else found


def _known_rows(wv: KeyedVectors, basket: Iterable[Any]) -> list[int]:
    rows = set()
    for item in basket:
        number = whole_number(item)
        spellings = wv._as_trained(item), *(() if number is None else (number, str(number)))
        rows.add(next((row for row in map(wv._find_row, spellings) if row is not None), -1))
    return sorted(rows - {-1})


def _best_for_each(
    wv: KeyedVectors, scoring: Scoring, baskets: list[list[int]], topn: int
) -> Iterator[Neighbours]:
    outputs, offsets, popularity, takes_mean = scoring
    wv._check_trained()
    if outputs.shape[1] != wv.vector_size:
        raise ValueError("a model that concatenates its inputs cannot score a basket")
    step = max(_BATCH_SCORES // len(outputs), 1)
    for batch in (baskets[at : at + step] for at in range(0, len(baskets), step)):
        hidden = np.array([wv.vectors[rows].sum(axis=0) for rows in batch], np.float32)
        if takes_mean:
            hidden /= np.array([[len(rows) or 1] for rows in batch])
        for rows, products in zip(batch, hidden @ outputs.T, strict=True):
            if not (count := min(topn, len(outputs) - len(rows))):
                yield []
                continue
            scores = products + offsets if rows else popularity.copy()
            scores[rows] = -np.inf
            best, logits = search.best(scores, count, ())
            chances = np.exp(np.array(logits) - logits[0]) / np.exp(scores - logits[0]).sum()
            yield wv._name_hits((best, chances.tolist()))
