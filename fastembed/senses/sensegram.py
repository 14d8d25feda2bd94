"""Senses from the clusters among a word's neighbours (Pelevina et al. 2016)."""

from typing import Any

import numpy as np

from fastembed import _checks
from fastembed._arrays import Ragged
from fastembed._progress import word_progress
from fastembed._threads import ordered_map, thread_count
from fastembed.formats.fields import Field
from fastembed.senses._whispers import cluster_egos
from fastembed.senses.inventory import (
    MAX_SENSES,
    DerivedSenses,
    Inventory,
    check_sense_words,
    rows_of_sense_words,
)
from fastembed.vectors import search

_MAX_NEIGHBOURS = 2000
_BATCH_CELLS = 2**23  # of the ego networks that a thread takes at a time
_ROUNDS = 20


class SenseGram(DerivedSenses):
    """Induces senses from any word vectors. It has `SenseModel`'s methods.

    Parameters
    ----------
    wv
        `KeyedVectors`, or a model that has them.
    sense_words
        A list of words, a number of the first words, or None for all.
    neighbors, links
        A word's network is this many of its neighbours, each linked to those of its own first
        `links` that are there too. Fewer links give finer senses.
    min_size, senses
        A cluster of this size is a sense, and a word keeps at most `senses` of the largest.
    pooled
        A sense's vector is the weighted mean of this many of its members.
    context_words
        Disambiguation keeps this many words of a context: those that most tell the senses apart.
    restrict_vocab
        Neighbours come from only this many of the first words, since rare ones crowd out a second
        sense. None allows all. The paper has that, and ``links=200``.
    """

    file_kind = "SenseGram"
    saved_fields = (*DerivedSenses.saved_fields, Field("context_words"))

    def __init__(
        self,
        wv: Any,
        sense_words: Any = None,
        *,
        neighbors: int = 200,
        links: int = 30,
        min_size: int = 5,
        senses: int = 10,
        pooled: int = 20,
        context_words: int = 3,
        restrict_vocab: int | None = 20_000,
        seed: int = 1,
        workers: int = -1,
    ) -> None:
        self._adopt_vectors(wv)
        self.context_words = _checks.integer("context_words", context_words, 1)
        size = _checks.integer("neighbors", neighbors, 1, _MAX_NEIGHBOURS)
        links, seed = _checks.integer("links", links, 1), _checks.integer("seed", seed, 0) % 2**64
        least, most = (
            _checks.integer("min_size", min_size, 1),
            _checks.integer("senses", senses, 1, MAX_SENSES),
        )
        pooled = _checks.integer("pooled", pooled, 1)
        threads = thread_count(_checks.workers("workers", workers))
        chosen = check_sense_words("sense_words", sense_words)
        egos = rows_of_sense_words(self.wv, chosen, np.arange(len(self.wv))).astype(np.int32)
        points = search.unit(self.wv.vectors)
        candidates = points[: _checks.optional_integer("restrict_vocab", restrict_vocab, 2)]
        size = min(size, len(candidates) - 1)
        parts: list[tuple[np.ndarray, ...]] = [(egos[:0], points[:0], np.zeros(0))]
        if size and len(egos):
            graph = _neighbour_graph(points, candidates, egos, size)

            def induce(batch: np.ndarray) -> tuple[np.ndarray, ...]:
                labels = cluster_egos(*graph, batch, min(links, size), _ROUNDS, seed)
                members, cosines = (table[graph[2][batch]] for table in graph[:2])
                places, pooling, sizes = _pool(labels, members, cosines, least, most, pooled)
                return batch[places], pooling @ points[: pooling.shape[1]], sizes

            batches = np.array_split(egos, min(len(egos) * size**2 // _BATCH_CELLS + 1, len(egos)))
            with (
                word_progress("Clustering", len(egos)) as advance,
                ordered_map(induce, batches, threads, 2 * threads) as results,
            ):
                for batch, part in zip(batches, results, strict=True):
                    parts.append(part)
                    advance(len(batch))
        self._found = Inventory.of(self.wv, *map(np.concatenate, zip(*parts, strict=True)))

    def _cosines(self, senses: slice, context: np.ndarray) -> np.ndarray:
        points, words = search.unit(self.sv.vectors[senses]), search.unit(self.wv.vectors[context])
        telling = np.argsort(-np.ptp(words @ points.T, axis=1), kind="stable")
        kept = words[telling[: _checks.integer("context_words", self.context_words, 1)]]
        return points @ search.unit(kept.mean(axis=0))


def _neighbour_graph(
    points: np.ndarray, candidates: np.ndarray, egos: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the neighbours of the egos and of those, their cosines, and each word's row there."""
    lists, words = np.full(len(points), -1, np.int32), egos
    neighbours: np.ndarray = np.zeros((0, size), np.int32)
    cosines: np.ndarray = np.zeros((0, size), np.float32)
    for _ in range(2):
        lists[words] = len(neighbours) + np.arange(len(words))
        neighbours, cosines = (
            np.concatenate([table, np.empty((len(words), size), table.dtype)])
            for table in (neighbours, cosines)
        )
        with word_progress("Searching", len(words)) as advance:
            for place, scores, rows in search.top_rows(candidates, points, size + 1, words):
                is_own = rows == words[place, None]
                is_own[:, -1] |= ~is_own.any(axis=1)
                neighbours[lists[words[place]]] = rows[~is_own].reshape(-1, size)
                cosines[lists[words[place]]] = scores[~is_own].reshape(-1, size)
                advance(len(rows))
        is_needed = np.zeros(len(points), bool)
        is_needed[neighbours] = True
        if not len(words := np.flatnonzero(is_needed & (lists < 0))):
            break
    return neighbours, cosines, lists


def _pool(
    labels: np.ndarray, members: np.ndarray, cosines: np.ndarray, least: int, most: int, pooled: int
) -> tuple[np.ndarray, Any, np.ndarray]:
    """Return each sense's ego, a sparse matrix of the words that it averages, and its size."""
    from scipy import sparse

    width = labels.shape[1]
    clusters = (labels + width * np.arange(len(labels))[:, None]).reshape(-1)
    sizes = np.bincount(clusters, minlength=labels.size)
    largest = np.argsort(-sizes.reshape(labels.shape), axis=1, kind="stable")[:, :most]
    is_sense = np.take_along_axis(sizes.reshape(labels.shape), largest, 1) >= least
    is_sense &= is_sense.sum(axis=1, keepdims=True) > 1  # a lone sense keeps the word's vector
    egos = np.nonzero(is_sense)[0]
    senses = egos * width + largest[is_sense]
    # A stable sort keeps each cluster's members by falling cosine.
    order, starts = np.argsort(clusters, kind="stable"), np.cumsum(sizes) - sizes
    taken = np.minimum(sizes[senses], pooled)
    offsets = Ragged.of_lengths(order, taken).offsets
    cells = order[np.repeat(starts[senses] - offsets[:-1], taken) + np.arange(offsets[-1])]
    weights = np.maximum(cosines.reshape(-1)[cells], 1e-6)
    sense_of_cell = np.repeat(np.arange(len(senses)), taken)
    weights /= np.bincount(sense_of_cell, weights)[sense_of_cell].astype(np.float32)
    shape = len(senses), int(members.max()) + 1
    return (
        egos,
        sparse.csr_array((weights, members.reshape(-1)[cells], offsets), shape),
        sizes[senses],
    )
