"""Recommending the items that are missing from a basket."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from fastembed import _checks
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

if TYPE_CHECKING:
    from fastembed.models.word2vec import Word2Vec

_BATCH_SCORES = 2**23


def recommend(self: "Word2Vec", baskets: Iterable[Any], topn: int = 10) -> Any:
    """Return the items that are likeliest to join a basket, other than those in it.

    Unknown items are skipped, and a basket with no known item gets the most popular ones. The model
    must have been trained with negative sampling.

    Parameters
    ----------
    baskets : list
        One basket as a list of items, or several as a list or matrix of baskets.
    topn : int, default 10
        The number of items to return for each basket.

    Returns
    -------
    list
        The (item, probability) pairs, best first. Several baskets give a list of such lists.
    """
    topn = _checks.integer("topn", topn, 0)
    if self.wv.is_one_key(baskets):
        raise TypeError(f"a basket is a list of items; give [{baskets!r}]")
    if hasattr(baskets, "columns") or (hasattr(baskets, "keys") and not hasattr(baskets, "dtype")):
        raise TypeError(f"give a list of items or of baskets, not a {type(baskets).__name__}")
    given = list(baskets)
    is_one = [self.wv.is_one_key(each) for each in given]
    if any(is_one) and not all(is_one):
        raise TypeError("give a list of items or a list of baskets, not a mixture")
    rows = [_known_rows(self.wv, basket) for basket in ([given] if all(is_one) else given)]
    found = list(_best_for_each(self, rows, topn))
    return found[0] if all(is_one) else found


def _known_rows(wv: KeyedVectors, basket: Iterable[Any]) -> list[int]:
    rows = set()
    for item in basket:
        if (row := wv.find_row(wv.as_trained(item))) is not None:
            rows.add(row)
        elif (meant := _in_other_type(item)) is not None and wv.find_row(meant) is not None:
            raise TypeError(f"the model has the item {meant!r}, not {item!r}; convert the ids")
    return sorted(rows)


def _in_other_type(item: Any) -> str | int | None:
    if isinstance(item, str):
        return int(item) if item.isdecimal() and str(int(item[:18])) == item else None
    return str(item) if isinstance(item, int | np.integer) else None


def _best_for_each(model: "Word2Vec", baskets: list[list[int]], topn: int) -> Iterator[Neighbours]:
    """Score the basket's input vectors against each item's output vector.

    Negative sampling learns log p(item | basket) - log noise(item), for the items that subsampling
    kept (Levy and Goldberg 2014). The offsets undo both, so that popularity counts as it should.
    """
    wv, outputs = model.wv, model._context_rows()
    wv.check_trained()
    if outputs.shape[1] != wv.vector_size:
        raise ValueError("a model that concatenates its inputs cannot score a basket")
    log_counts = np.log(np.maximum(model._counts(), 1))
    offsets = model.ns_exponent * log_counts - np.log(model._keep_chances())
    step = max(_BATCH_SCORES // len(outputs), 1)
    for batch in (baskets[at : at + step] for at in range(0, len(baskets), step)):
        hidden = np.array([wv.vectors[rows].sum(axis=0) for rows in batch], np.float32)
        if model.sg or model.cbow_mean:
            hidden /= np.array([[len(rows) or 1] for rows in batch])
        for rows, products in zip(batch, hidden @ outputs.T, strict=True):
            if not (count := min(topn, len(outputs) - len(rows))):
                yield []
                continue
            scores = products + offsets if rows else log_counts.copy()
            scores[rows] = -np.inf
            best, logits = search.best(scores, count, ())
            chances = np.exp(np.array(logits) - logits[0]) / np.exp(scores - logits[0]).sum()
            yield wv.name_hits((best, chances.tolist()))
