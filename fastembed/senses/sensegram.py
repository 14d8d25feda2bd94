"""Senses from the clusters among a word's neighbours (Pelevina et al. 2016)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import Ragged
from fastembed._base.progress import word_progress
from fastembed._base.threads import ordered_map, thread_count
from fastembed.formats.fields import Field
from fastembed.senses._whispers import cluster_egos
from fastembed.senses.inventory import (
    MAX_SENSES,
    DerivedSenses,
    check_sense_words,
    check_temperature,
    rows_of_sense_words,
)
from fastembed.vectors import search

_MAX_NEIGHBOURS = 2000
_BATCH_CELLS = 2**23  # of the ego networks that a thread takes at a time
_GATHERED_VALUES = 2**20  # of the shortlists' vectors, which should stay in the cache
_ROUNDS = 20
_SHORTLIST = 5  # times the network's size; farther words give clusters that are only noise
_CORE = 20  # the nearest words of a search, whose mean stands for the meaning that it found
_REMOVED = 0.7  # of that meaning, before the next search


class SenseGram(DerivedSenses):
    """Find senses in any word vectors, by clustering each word's neighbours.

    It needs no text and no dictionary, and has `SenseModel`'s methods.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors, with the commonest words first. They are copied.
    sense_words : list, int or None, default None
        The words to split: a list, a number of the first words, or None for all.
    neighbors, links : int, default 200 and 15
        A word's network has `neighbors` words, each linked to those of its own `links` nearest
        words that are there too. Fewer links give finer clusters.
    min_size, senses : int, default 5 and 10
        A cluster needs `min_size` words to be a sense, and a word keeps at most `senses`.
    pooled : int, default 20
        A cluster's vector is the weighted mean of this many of its words.
    context_words : int, default 20
        Only this many words of a context count: those that most tell the senses apart.
    restrict_vocab : int or None, default 20000
        Neighbours come from this many of the first words, since rare ones crowd out a second
        sense. None allows all.
    searches : int, default 4
        The network is filled in this many searches, each of which looks away from the meanings
        found so far. The paper has 1, which misses most rarer senses.
    min_gain : float, default 0.02
        A sense must explain this share of the word's vector, beyond what its other senses do.
        Raise it to 0.05 for fewer and surer senses.
    word_weight : float, default 0.7
        A sense's vector is its cluster's plus this much of the word's. The paper has 0, which
        makes senses more distinct, and worse at judging similarity.
    temperature : float or None, default 0.1
        The lower, the more a context outweighs the shares; see `sense_probabilities`.
    seed : int, default 1
        Seeds the clustering.
    workers : int, default -1
        The number of threads, or -1 for every core. It does not change the result.

    Examples
    --------
    >>> from fastembed import KeyedVectors
    >>> wv = KeyedVectors(3)
    >>> rows = [[1, 1, 0], [9, 0, 1], [9, 0, 0], [0, 9, 1], [0, 9, 0], *[[0, 0, 1]] * 3]
    >>> wv.add_vectors(["bank", "river", "shore", "loan", "money", "a", "an", "the"], rows)
    >>> model = SenseGram(wv, ["bank"], links=1, min_size=2)
    >>> model.neighbors(model.disambiguate("bank", ["loan"]), topn=1)[0][0]
    'money#0'
    """

    _file_kind = "SenseGram"
    _saved_fields = (*DerivedSenses._saved_fields, Field("context_words"))

    def __init__(
        self,
        wv: Any,
        sense_words: Any = None,
        *,
        neighbors: int = 200,
        links: int = 15,
        min_size: int = 5,
        senses: int = 10,
        pooled: int = 20,
        context_words: int = 20,
        restrict_vocab: int | None = 20_000,
        searches: int = 4,
        min_gain: float = 0.02,
        word_weight: float = 0.7,
        temperature: float | None = 0.1,
        seed: int = 1,
        workers: int = -1,
    ) -> None:
        self._adopt_vectors(wv)
        self.context_words = checks.integer("context_words", context_words, 1)
        size = checks.integer("neighbors", neighbors, 1, _MAX_NEIGHBOURS)
        links, seed = checks.integer("links", links, 1), checks.integer("seed", seed, 0) % 2**64
        least = checks.integer("min_size", min_size, 1)
        most = checks.integer("senses", senses, 1, MAX_SENSES)
        pooled = checks.integer("pooled", pooled, 1)
        searches = checks.integer("searches", searches, 1)
        min_gain = checks.number("min_gain", min_gain, 0, 1)
        word_weight = checks.number("word_weight", word_weight, 0)
        self.temperature = check_temperature("temperature", temperature)
        threads = thread_count(checks.workers("workers", workers))
        chosen = check_sense_words("sense_words", sense_words)
        egos = rows_of_sense_words(self.wv, chosen, np.arange(len(self.wv))).astype(np.int32)
        limit = checks.optional_integer("restrict_vocab", restrict_vocab, 2)
        units = search.unit(self.wv.vectors)
        points = search.unit(units - units[:limit].mean(axis=0))
        candidates = points[:limit]
        size = min(size, len(candidates) - 1)
        parts: list[tuple[np.ndarray, ...]] = [(egos[:0], points[:0], np.zeros(0))]
        if size and len(egos):
            networks, cosines = _networks(points, candidates, egos, size, searches, threads)
            graph = _neighbour_graph(candidates, networks, min(links, size))

            def induce(batch: np.ndarray) -> tuple[np.ndarray, ...]:
                labels = cluster_egos(*graph, egos[batch], networks[batch], _ROUNDS, seed)
                pooling = _pool(labels, networks[batch], cosines[batch], least, pooled)
                centres = pooling @ points[: pooling.shape[1]]
                kept, weights = _select(points[egos[batch]], centres, most, min_gain)
                owners = egos[batch][kept // (len(centres) // len(batch))]
                return owners, pooling[kept] @ units[: pooling.shape[1]], weights

            count = min(len(egos) * size**2 // _BATCH_CELLS + 1, len(egos))
            batches = np.array_split(np.arange(len(egos)), count)
            with (
                word_progress("Clustering", len(egos)) as advance,
                ordered_map(induce, batches, threads, 2 * threads) as results,
            ):
                for batch, part in zip(batches, results, strict=True):
                    parts.append(part)
                    advance(len(batch))
        words, vectors, weights = map(np.concatenate, zip(*parts, strict=True))
        self._keep_senses(words, vectors, weights, word_weight)

    def _cosines(self, senses: slice, context: np.ndarray) -> np.ndarray:
        points, words = search.unit(self.sv.vectors[senses]), search.unit(self.wv.vectors[context])
        telling = np.argsort(-np.ptp(words @ points.T, axis=1), kind="stable")
        kept = words[telling[: checks.integer("context_words", self.context_words, 1)]]
        return points @ search.unit(kept.mean(axis=0))


def _nearest(
    points: np.ndarray, candidates: np.ndarray, words: np.ndarray, size: int, title: str
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield a slice of the words, with their nearest other candidates and the cosines."""
    with word_progress(title, len(words)) as advance:
        for place, scores, rows in search.top_rows(candidates, points, size + 1, words):
            is_own = rows == words[place, None]
            is_own[:, -1] |= ~is_own.any(axis=1)
            yield place, rows[~is_own].reshape(-1, size), scores[~is_own].reshape(-1, size)
            advance(len(rows))


def _networks(
    points: np.ndarray,
    candidates: np.ndarray,
    egos: np.ndarray,
    size: int,
    searches: int,
    threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the words of each ego's network and their cosines with it, the highest first."""
    networks, cosines = (np.empty((len(egos), size), kind) for kind in (np.int32, np.float32))
    listed = min(size * _SHORTLIST, len(candidates) - 1)
    step = max(_GATHERED_VALUES // (listed * points.shape[1]), 1)
    quotas = [len(part) for part in np.array_split(np.arange(size), min(searches, size))]

    def fill(job: tuple[slice, np.ndarray, np.ndarray]) -> None:
        place, rows, scores = job
        taken = _search_repeatedly(points[egos[place]], candidates[rows], quotas)
        networks[place], cosines[place] = (x[taken].reshape(-1, size) for x in (rows, scores))

    jobs = (
        (slice(place.start + at, place.start + min(at + step, len(rows))), *parts)
        for place, rows, scores in _nearest(points, candidates, egos, listed, "Searching")
        for at in range(0, len(rows), step)
        for parts in [(rows[at : at + step], scores[at : at + step])]
    )
    with ordered_map(fill, jobs, threads, 2 * threads) as results:
        list(results)
    return networks, cosines


def _search_repeatedly(words: np.ndarray, shortlists: np.ndarray, quotas: list[int]) -> np.ndarray:
    """Mark the rows of each word's shortlist that join its network, a quota at a time.

    A word's vector is about a sum of its senses, and the commonest supplies all of its nearest
    neighbours. Subtracting what those have in common lets the next search find another sense.
    """
    taken, each = np.zeros(shortlists.shape[:2], bool), np.arange(len(words))[:, None]
    for quota in quotas:
        scores = np.where(taken, -np.inf, (shortlists @ words[:, :, None])[:, :, 0])
        taken[each, np.argpartition(scores, -quota)[:, -quota:]] = True
        core = min(quota, _CORE)
        found = search.unit(shortlists[each, np.argpartition(scores, -core)[:, -core:]].sum(axis=1))
        words = words - _REMOVED * (words * found).sum(axis=1, keepdims=True) * found
    return taken


def _neighbour_graph(
    candidates: np.ndarray, networks: np.ndarray, links: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the neighbours of the networks' words, their cosines, and each word's row there."""
    is_needed = np.zeros(len(candidates), bool)
    is_needed[networks] = True
    words = np.flatnonzero(is_needed)
    neighbours, cosines = (np.empty((len(words), links), kind) for kind in (np.int32, np.float32))
    for place, rows, scores in _nearest(candidates, candidates, words, links, "Linking"):
        neighbours[place], cosines[place] = rows, scores
    return neighbours, cosines, np.cumsum(is_needed, dtype=np.int32) - 1


def _pool(
    labels: np.ndarray, members: np.ndarray, cosines: np.ndarray, least: int, pooled: int
) -> Any:
    """Return a sparse matrix of the words that each large cluster averages.

    Every ego has the same number of rows, of which the spare ones are empty.
    """
    from scipy import sparse

    starts_of_egos = labels.shape[1] * np.arange(len(labels))[:, None]
    clusters = (labels + starts_of_egos).reshape(-1)
    sizes = np.bincount(clusters, minlength=labels.size)
    most = max((sizes.reshape(labels.shape) >= least).sum(axis=1).max(), 1)
    largest = np.argsort(-sizes.reshape(labels.shape), axis=1, kind="stable")[:, :most]
    largest = (largest + starts_of_egos).reshape(-1)
    # A stable sort keeps each cluster's members by falling cosine.
    order, starts = np.argsort(clusters, kind="stable"), np.cumsum(sizes) - sizes
    taken = np.minimum(sizes[largest], pooled) * (sizes[largest] >= least)
    offsets = Ragged.of_lengths(order, taken).offsets
    cells = order[np.repeat(starts[largest] - offsets[:-1], taken) + np.arange(offsets[-1])]
    weights = np.maximum(cosines.reshape(-1)[cells], 1e-6)
    shape = len(largest), int(members.max()) + 1
    return sparse.csr_array((weights, members.reshape(-1)[cells], offsets), shape)


def _select(
    words: np.ndarray, centres: np.ndarray, most: int, min_gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the centres that become senses, and the gain of each.

    A word keeps taking the cluster that explains most of what is left of its unit vector. So a
    cluster is dropped if it is noise, or if it repeats one that was taken.
    """
    rests = search.unit(centres).reshape(len(words), -1, words.shape[1])
    each, gains = np.arange(len(words)), np.zeros(rests.shape[:2])
    for _ in range(min(most, rests.shape[1])):
        lengths = np.maximum(np.linalg.norm(rests, axis=2), 1e-3)
        fits = np.where(gains > 0, 0, (rests @ words[:, :, None])[:, :, 0] / lengths)
        best = fits.argmax(axis=1)
        if not (is_taken := fits[each, best] > np.sqrt(min_gain)).any():
            break
        gains[each, best] += fits[each, best] ** 2 * is_taken
        taken = rests[each, best] * (is_taken / lengths[each, best])[:, None].astype(np.float32)
        rests -= (rests @ taken[:, :, None]) * taken[:, None]
    gains *= np.count_nonzero(gains, axis=1, keepdims=True) > 1  # a lone sense is the word itself
    order = (np.argsort(-gains, axis=1, kind="stable") + gains.shape[1] * each[:, None]).reshape(-1)
    kept = order[gains.reshape(-1)[order] > 0]
    return kept, gains.reshape(-1)[kept]
