"""Turning baskets into rows, and a model's scores into recommendations."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.corpus.frames import as_list
from fastembed.files.cells import identity, whole_number
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

# Takes baskets as lists of rows, and returns a row for each with the logits of all items.
Scorer = Callable[[list[list[int]]], np.ndarray]

_BATCH_SCORES = 2**23


def recommend(wv: KeyedVectors, score: Scorer, baskets: Any, topn: int, among: Any) -> Any:
    topn = checks.integer("topn", topn, 0)
    if wv._is_one_key(baskets := as_list(baskets)) and not hasattr(baskets, "columns"):
        raise TypeError(f"a basket is a list of items; give [{baskets!r}]")
    if hasattr(baskets, "columns") or hasattr(baskets, "keys"):
        raise TypeError(f"give a list of items or of baskets, not a {type(baskets).__name__}")
    given = list(baskets)
    is_one = [wv._is_one_key(each) for each in given]
    if any(is_one) and not all(is_one):
        raise TypeError("give a list of items or a list of baskets, not a mixture")
    wv._check_trained()
    rows = [_known_rows(wv, as_list(basket)) for basket in ([given] if all(is_one) else given)]
    found = list(_best_for_each(wv, scores_of(score, rows, len(wv)), topn, _allowed(wv, among)))
    return found[0] if all(is_one) else found


def scores_of(score: Scorer, baskets: list[list[int]], items: int) -> Iterator[np.ndarray]:
    """Yield each basket's scores, in which its own items have minus infinity."""
    step = max(_BATCH_SCORES // items, 1)
    for batch in (baskets[at : at + step] for at in range(0, len(baskets), step)):
        for rows, scores in zip(batch, score(batch), strict=True):
            scores[rows] = -np.inf
            yield scores


def _known_rows(wv: KeyedVectors, basket: Iterable[Any]) -> list[int]:
    rows = []
    for item in basket:
        number = whole_number(item)
        others = (identity(item),) if number is None else (number, str(number))
        found = map(wv._find_row, (wv._as_trained(item), *others))
        rows.append(next((row for row in found if row is not None), -1))
    return [row for row in rows if row >= 0]


def _allowed(wv: KeyedVectors, among: Any) -> np.ndarray:
    if among is None:
        return np.arange(len(wv))
    if wv._is_one_key(among := as_list(among)) or hasattr(among, "columns"):
        raise TypeError(f"among must be a list of items, not {among!r:.40}")
    if (among := list(among)) and not (rows := _known_rows(wv, among)):
        raise ValueError(f"the model knows no item of among, such as {among[0]!r:.40}; check them")
    return np.unique(rows) if among else np.zeros(0, int)


def _best_for_each(
    wv: KeyedVectors, all_scores: Iterator[np.ndarray], topn: int, allowed: np.ndarray
) -> Iterator[Neighbours]:
    for scores in all_scores:
        scores = scores if len(allowed) == len(scores) else scores[allowed]
        if not (count := min(topn, int(np.count_nonzero(scores > -np.inf)))):
            yield []
            continue
        best, logits = search.best(scores, count, ())
        chances = np.exp(np.array(logits) - logits[0]) / np.exp(scores - logits[0]).sum()
        yield wv._name_hits((allowed[best].tolist(), chances.tolist()))
