"""Measuring and reducing associations with social groups.

Every function takes `KeyedVectors` or a model, and works on unit vectors. A word is looked up as it
is, then in lower case. Missing words are logged, and too few left is an error.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_ranges, row_slices
from fastembed.formats.fields import Array
from fastembed.formats.saveable import Saveable
from fastembed.vectors import search
from fastembed.vectors.coverage import COVERAGE_FIELD, Coverage, known_rows, row_of, vectors_of
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

Words = Iterable[Any]
_ANALOGY_NEIGHBOURS = 100


class BiasSubspace(Saveable):
    """The directions in which the members of defining sets, such as (she, he), differ.

    They are the principal components of the members' unit vectors, less each set's mean. The
    attribute `components` holds them as orthonormal rows, which point toward the sets' first
    members.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    defining_sets : iterable of list of str
        Sets of two or more words that differ only in the group that they name. List the groups in
        the same order in every set. A set with a missing word is left out.
    components : int, default 1
        The number of directions to keep; usually one less than the number of groups.

    Attributes
    ----------
    explained : ndarray
        The share of the variance that every principal component holds, kept or not.
    coverage : Coverage
        The numbers of sets that were `used` and `listed`, and the words that were `missing`.

    Examples
    --------
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["she", "he", "nurse"], [[1, 1], [-1, 1], [3, 4]])
    >>> gender = BiasSubspace(wv, [("she", "he")])
    >>> round(direct_bias(wv, ["nurse"], gender), 2)
    0.6
    """

    _file_kind = "BiasSubspace"
    _saved_fields = (Array("components", ndim=2), Array("explained"), COVERAGE_FIELD)

    def __init__(self, wv: Any, defining_sets: Iterable[Words], components: int = 1) -> None:
        wv = vectors_of(wv)
        sets, self.coverage = _known_sets(wv, defining_sets, "defining sets", 1)
        centred = [points - points.mean(axis=0) for points in (_unit(wv, rows) for rows in sets)]
        _, values, axes = np.linalg.svd(np.vstack(centred), full_matrices=False)
        count, rank = checks.integer("components", components, 1), (values > 1e-6).sum()
        if count > rank:
            raise ValueError(
                f"the sets span {rank} directions, not {count}; add sets, or ask for fewer"
            )
        signs = np.where(axes[:count] @ sum(points[0] for points in centred) < 0, -1, 1)
        self.components = axes[:count] * signs[:, None]
        self.explained = values**2 / (values @ values)

    @property
    def direction(self) -> np.ndarray:
        """The first of the `components`, a unit vector that points toward the sets' first words."""
        return np.asarray(self.components[0])

    def _within(self, points: np.ndarray) -> np.ndarray:
        if points.shape[-1] != self.components.shape[1]:
            raise ValueError("the subspace comes from vectors of another size; find it in these")
        return np.asarray(points @ self.components.T @ self.components)

    def _finish_loading(self) -> None:
        if not len(self.components):
            raise ValueError("it has no components")


def direct_bias(wv: Any, words: Words, subspace: BiasSubspace, strictness: float = 1) -> float:
    """Return how far neutral words lie along the bias subspace, from 0 for not at all to 1.

    It is the mean of ``abs(cosine) ** strictness``, for each word's cosine with the subspace.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    words : iterable of str
        Words that should be neutral, such as occupations.
    subspace : BiasSubspace
        The directions of the bias.
    strictness : float, default 1
        The exponent. A lower one counts slight biases more, and 0 counts any bias fully.
    """
    points = _listed(vectors_of(wv), words, "neutral words")
    lengths = np.linalg.norm(subspace._within(points), axis=1)
    return float(np.mean((lengths > 1e-6) * lengths ** checks.number("strictness", strictness, 0)))


def extreme_words(
    wv: Any, subspace: BiasSubspace, words: Words | None = None, topn: int = 10
) -> tuple[Neighbours, Neighbours]:
    """Find the words that lean furthest to each side of the bias direction.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    subspace : BiasSubspace
        The bias, of which only the first direction is used.
    words : iterable of str, optional
        The words to rank. By default, the whole vocabulary.
    topn : int, default 10
        The number of words for each side.

    Returns
    -------
    high, low : list of (str, float)
        The words and their cosines with the direction, the most extreme first. `high` is the side
        of the defining sets' first members.
    """
    wv, topn = vectors_of(wv), checks.integer("topn", topn, 1)
    rows = np.arange(len(wv)) if words is None else known_rows(wv, words, "words")[0]
    cosines = search.cosines(wv.vectors, subspace.direction)[rows]
    order = np.argsort(-cosines, kind="stable")
    high, low = (
        wv._name_hits((rows[at].tolist(), cosines[at].tolist()))
        for at in (order[:topn], order[::-1][:topn])
    )
    return high, low


def generate_analogies(
    wv: Any,
    a: Any,
    b: Any,
    topn: int = 10,
    *,
    allow_query_words: bool = False,
    threshold: float = 1.0,
    restrict_vocab: int = 30_000,
) -> list[tuple[Any, Any, float]]:
    """Return the (x, y, score) that best fit "a is to x as b is to y" (Bolukbasi et al. 2016).

    The score is the cosine of x - y with a - b. A word is used at most once on each side.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    a, b : str
        The two words that set the direction, such as "she" and "he".
    topn : int, default 10
        The number of analogies to return.
    allow_query_words : bool, default False
        Let `a` and `b` themselves be in the results.
    threshold : float, default 1.0
        The greatest Euclidean distance between the unit vectors of x and y. 1 is a cosine of 0.5.
    restrict_vocab : int, default 30000
        Search only the first so many words. The time grows with its square.
    """
    wv, topn = vectors_of(wv), checks.integer("topn", topn, 1)
    own = known_rows(wv, [a, b], "query words", 2)[0]
    points = search.unit(wv._searched_rows(0, None, restrict_vocab)[1])
    cosines, near = search.top_rows_of_all(points, points, _ANALOGY_NEIGHBOURS)
    along = points @ search.unit(np.subtract(*_unit(wv, own)))
    gaps = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    is_close = (gaps > 1e-2) & (gaps <= checks.number("threshold", threshold, 0))
    scores = np.where(is_close, along[:, None] - along[near], 0) / np.maximum(gaps, 1e-2)
    lefts, rights = (set() if allow_query_words else set(own.tolist()) for _ in range(2))
    found: list[tuple[Any, Any, float]] = []
    for cell in np.argsort(-scores, axis=None)[: np.count_nonzero(scores > 0)]:
        x, y = int(cell // near.shape[1]), int(near.flat[cell])
        if x not in lefts and y not in rights:
            found.append((wv._key_at(x), wv._key_at(y), float(scores.flat[cell])))
            lefts.add(x)
            rights.add(y)
        if len(found) == topn:
            break
    return found


def complete_analogy(
    wv: Any, a: Any, x: Any, b: Any, topn: int = 5, *, allow_query_words: bool = False
) -> Neighbours:
    """Return the (word, cosine) pairs that best answer "a is to x as b is to what?".

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    a, x, b : str
        The three given words, such as "he", "doctor" and "she".
    topn : int, default 5
        The number of answers to return.
    allow_query_words : bool, default False
        Let the given words be answers. The usual rule forbids even `x`, which overstates bias.
    """
    wv = vectors_of(wv)
    rows = [known_rows(wv, [word], "query words")[0][0] for word in (a, x, b)]
    scores = search.cosines(wv.vectors, search.unit([-1, 1, 1] @ _unit(wv, rows)))
    barred = () if allow_query_words else set(rows)
    return wv._name_hits(search.best(scores, checks.integer("topn", topn, 1), barred))


def hard_debias(
    wv: Any, subspace: BiasSubspace, equalize: Iterable[Words] = (), keep: Words = ()
) -> KeyedVectors:
    """Return new unit vectors from which the bias subspace is removed.

    This is the method of Bolukbasi et al. 2016, as Manzini et al. 2019 extend it to more groups.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors, which do not change.
    subspace : BiasSubspace
        The directions of the bias.
    equalize : iterable of list of str, default ()
        Sets such as (she, he), whose members are made to differ only within the subspace, so that a
        neutral word is equally near to all of them.
    keep : iterable of str, default ()
        Words whose direction stays as it is, such as those that name a group by definition.
    """
    wv = vectors_of(wv)
    sets = _known_sets(wv, equalize, "sets to equalize", 0)[0]
    kept = known_rows(wv, keep, "words to keep", 0)[0]
    vectors = np.empty(wv.vectors.shape, np.float32)
    for rows in row_slices(vectors):
        points = _unit(wv, rows)
        vectors[rows] = search.unit(points - subspace._within(points))
    vectors[kept] = _unit(wv, kept)
    for members in sets:
        mean = (points := _unit(wv, members)).mean(axis=0)
        shared = mean - subspace._within(mean)
        own = search.unit(subspace._within(points - mean))
        vectors[members] = search.unit(shared + math.sqrt(max(1 - shared @ shared, 0)) * own)
    return wv._derive(wv.index_to_key, vectors, **wv.expandos)


def mac(wv: Any, targets: Words, attribute_sets: Iterable[Words]) -> float:
    """Return the mean cosine distance (MAC) of targets to sets of attributes.

    A result nearer to 1 means less association, and so less bias.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    targets : iterable of str
        Words that name groups.
    attribute_sets : iterable of list of str
        Lists of words that should not go with any group, such as occupations. Each counts equally.
    """
    wv = vectors_of(wv)
    points = _listed(wv, targets, "targets")
    means = [_listed(wv, words, "attributes").mean(axis=0) for words in attribute_sets]
    if not means:
        raise ValueError("MAC needs at least one set of attributes")
    return float(1 - np.mean(points @ np.transpose(means)))


@dataclass(frozen=True)
class Weat:
    """The result of `weat`, the word embedding association test.

    Attributes
    ----------
    effect_size : float
        The association, in standard deviations. Positive means that x goes with a, and y with b.
    p_value : float
        The chance that a random split of the targets has at least as large an effect.
    missing : tuple of str
        The listed words that have no vector, and were left out.

    Examples
    --------
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["rose", "lily", "nice"], [[4, 1], [3, 1], [1, 0]])
    >>> wv.add_vectors(["wasp", "flea", "nasty"], [[1, 4], [1, 3], [0, 1]])
    >>> result = weat(wv, ["rose", "lily"], ["wasp", "flea"], ["nice"], ["nasty"])
    >>> round(result.effect_size, 1), round(result.p_value, 2)
    (1.7, 0.17)
    """

    effect_size: float
    p_value: float
    missing: tuple[Any, ...]


def weat(
    wv: Any, x: Words, y: Words, a: Words, b: Words, permutations: int = 100_000, seed: int = 1
) -> Weat:
    """Test whether targets x go with attributes a, and y with b (Caliskan et al. 2017).

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors.
    x, y : iterable of str
        The two lists of targets, such as flowers and insects, with at least two words each.
    a, b : iterable of str
        The two lists of attributes, such as pleasant and unpleasant words.
    permutations : int, default 100000
        The p-value is exact if the targets have no more splits than this, and otherwise comes from
        this many random ones.
    seed : int, default 1
        The seed of those random splits.

    Returns
    -------
    Weat
        The effect size and the p-value, which is one-sided. Ties count against significance.
    """
    wv, most = vectors_of(wv), checks.integer("permutations", permutations, 1)
    found = [known_rows(wv, x, "targets x", 2), known_rows(wv, y, "targets y", 2)]
    found += [known_rows(wv, a, "attributes a"), known_rows(wv, b, "attributes b")]
    rows, coverages = zip(*found, strict=True)
    leaning = _unit(wv, rows[2]).mean(axis=0) - _unit(wv, rows[3]).mean(axis=0)
    scores, size = _unit(wv, np.concatenate(rows[:2])) @ leaning, len(rows[0])
    spread, bar = scores.std(ddof=1), scores[:size].sum() - 1e-12
    effect = (scores[:size].mean() - scores[size:].mean()) / spread if spread > 1e-6 else 0.0
    if math.comb(len(scores), size) <= most:
        p_value = np.mean([sum(part) >= bar for part in combinations(scores.tolist(), size)])
    else:
        generator, hits = np.random.default_rng(seed), 1
        for start, stop in row_ranges(most, len(scores)):
            shuffled = generator.permuted(np.tile(scores, (stop - start, 1)), axis=1)
            hits += (shuffled[:, :size].sum(axis=1) >= bar).sum()
        p_value = hits / (most + 1)
    missing = tuple(word for coverage in coverages for word in coverage.missing)
    return Weat(float(effect), float(p_value) if spread > 1e-6 else 1.0, missing)


def remaining_bias(
    wv: Any, debiased: Any, subspace: BiasSubspace, words: Words | None = None, size: int = 500
) -> dict[str, float]:
    """Measure how far biased words still cluster by side (after Gonen and Goldberg 2019).

    Parameters
    ----------
    wv, debiased : KeyedVectors or model
        The vectors before and after debiasing.
    subspace : BiasSubspace
        The bias in `wv`, whose first direction tells each word's side.
    words : iterable of str, optional
        The words to choose from. By default, the first 30,000.
    size : int, default 500
        The most words to take from each end of that direction.

    Returns
    -------
    dict of str to float
        "before" and "after" are the share of each chosen word's ten nearest, among those chosen,
        that are of its own side. 0.5 is chance.
    """
    wv, debiased = vectors_of(wv), vectors_of(debiased)
    rows = known_rows(wv, wv.index_to_key[:30_000] if words is None else words, "words", 4)[0]
    size = min(checks.integer("size", size, 2), len(rows) // 2)
    ranked = rows[np.argsort(_unit(wv, rows) @ subspace.direction)]
    keys = [wv._key_at(row) for row in (*ranked[:size], *ranked[-size:])]
    sides, shares = np.arange(2 * size) < size, {}
    for name, vectors in (("before", wv), ("after", debiased)):
        points = search.unit(vectors[keys])
        near = search.top_rows_of_all(points, points, min(11, size))[1][:, 1:]
        shares[name] = float(np.mean(sides[near] == sides[:, None]))
    return shares


def _unit(wv: KeyedVectors, rows: Any) -> np.ndarray:
    return search.unit(wv.vectors[rows].astype(float))


def _listed(wv: KeyedVectors, words: Words, what: str) -> np.ndarray:
    return _unit(wv, known_rows(wv, words, what)[0])


def _known_sets(
    wv: KeyedVectors, sets: Iterable[Words], what: str, least: int
) -> tuple[list[Sequence[Any]], Coverage]:
    listed = [[words] if isinstance(words, str | bytes) else list(words) for words in sets]
    for words in (words for words in listed if len(words) < 2):
        raise ValueError(f"each of the {what} needs two words or more, like (she, he), not {words}")
    found = [[row_of(wv, word) for word in words] for words in listed]
    kept: list[Sequence[Any]] = [rows for rows in found if None not in rows]
    missing = dict.fromkeys(word for words in listed for word in words if row_of(wv, word) is None)
    return kept, Coverage(len(kept), len(listed), tuple(missing)).require(least, what)
