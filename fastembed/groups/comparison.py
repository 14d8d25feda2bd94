"""`Comparison`: each word's vector in each group, and the questions that they answer."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_ranges, spans_of
from fastembed._base.threads import ordered_map
from fastembed.files.cells import identity
from fastembed.groups import contexts, permutations
from fastembed.groups.results import Change, Neighbour, Passage, Place, Rows
from fastembed.groups.uses import Uses
from fastembed.vectors.coverage import known_rows
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.search import unit

_FEWEST_DOCUMENTS = 3  # of a group that must have a word
_LEAST_COVERAGE = 0.2  # of the text, by the words that have vectors
_BLOCK_USES = 2**14
_CANDIDATES = 100  # a group's nearest words, among which the distinctive ones are sought
_TREND_WORDS = 4


class Comparison:
    """What words mean in each group of documents. `fastembed.compare` makes one.

    A word has a vector in each group that uses it `min_count` times, in three documents or more.
    The object holds the corpus's words in their order, which passages and intervals need.

    Attributes
    ----------
    groups : list
        The groups' names, in their order.
    wv : KeyedVectors
        The vectors that all groups share: those that were trained, or the pretrained ones.

    Examples
    --------
    >>> import fastembed
    >>> rows = [{"text": "a river bank has mud " * 50, "side": "wet"}] * 8
    >>> rows += [{"text": "a savings bank lends money " * 50, "side": "dry"}] * 8
    >>> comparison = fastembed.compare(rows, group_field="side")
    >>> comparison.groups, comparison.vectors("wet").index_to_key[:2]
    (['dry', 'wet'], ['a', 'bank'])
    """

    def __init__(
        self,
        _uses: Uses,
        _wv: KeyedVectors,
        _names: list[Any],
        _labels: np.ndarray,
        _min_count: int,
        _threads: int,
        _seed: int | None,
    ) -> None:
        self.wv, self.groups, self._uses, self._seed = _wv, _names, _uses, _seed
        self._group_of, self._min_count = np.array(_labels[:, 0]), _min_count
        order = np.argsort(-_uses.counts, kind="stable")[: np.count_nonzero(_uses.counts)]
        known, vectors = self._take_vectors(order)
        makers = contexts.a_la_carte, contexts.signatures
        with ordered_map(lambda make: make(_uses, known, vectors), makers, _threads, 2) as made:
            self._contexts, signatures = made
        self._ids = order[: np.count_nonzero(_uses.counts >= _min_count)]
        self._rows = {_uses.keys[id]: row for row, id in enumerate(self._ids.tolist())}
        ends = np.append(0, np.cumsum(_uses.counts[self._ids]))
        blocks = (self._ids[start:stop] for start, stop in spans_of(ends, _BLOCK_USES))
        with ordered_map(
            lambda ids: self._measure(ids, signatures, _labels), blocks, _threads, 2 * _threads
        ) as measured:
            parts = list(zip(*measured, strict=True))
        if not (parts and sum(map(len, parts[-1]))):
            raise ValueError(
                f"no word occurs {_min_count} times, in {_FEWEST_DOCUMENTS} documents or more, in "
                "each of two groups; lower min_count, or add text"
            )
        self._counts, self._is_used, spreads = map(np.concatenate, parts)
        scores = permutations.standard_scores(spreads)
        order = np.argsort(-scores[:, 0], kind="stable")
        self._ranked = np.flatnonzero(self._is_used.sum(axis=1) > 1)[order]
        self._p_values = permutations.adjusted_p_values(scores)[order]

    def __repr__(self) -> str:
        return f"Comparison<groups={self.groups}, {len(self._ranked)} words tested>"

    def changed(
        self, topn: int | None = None, fdr: float = 0.05, min_distance: float = 0
    ) -> Rows[Change]:
        """Return the words whose use differs between the groups, the most certain first.

        Parameters
        ----------
        topn : int, optional
            The most words to return.
        fdr : float, default 0.05
            The false discovery rate: the share of the listed words that may be there by chance, on
            average. 1 lists every word that was tested.
        min_distance : float, default 0
            Leave out the words of a smaller distance. Between distant periods, even a slight change
            in a common word is certain, and 0.3 or so leaves the large changes.
        """
        listed = np.count_nonzero(self._p_values <= checks.number("fdr", fdr, 0, 1))
        least, topn = (
            checks.number("min_distance", min_distance, 0, 2),
            checks.optional_integer("topn", topn, 1),
        )
        changes = map(self._change, self._ranked[:listed].tolist(), self._p_values.tolist())
        columns = "word", "distance", *(f"count_{name}" for name in self.groups), "p_value"
        return Rows(columns, islice((x for x in changes if x.distance >= least), topn))

    def vectors(self, group: Any) -> KeyedVectors:
        """Return the words' vectors in one group. Those of all groups are in one space.

        Parameters
        ----------
        group : str or int
            One of `groups`.
        """
        places = {identity(name): at for at, name in enumerate(self.groups)}
        if (at := places.get(identity(group))) is None:
            raise KeyError(f"there is no group {group!r}; choose from {self.groups}")
        rows, found = np.flatnonzero(self._is_used[:, at]), KeyedVectors(self.wv.vector_size)
        keys = [self._uses.keys[id] for id in self._ids[rows].tolist()]
        slots, counts = self._uses.slots_of(self._ids[rows]), self._counts[rows, at]
        slots = slots[self._group_of[self._uses.documents[slots]] == at]
        vectors = self._contexts.sums(slots, np.append(0, np.cumsum(counts)))
        vectors /= counts[:, None]
        found._replace_all(keys, vectors, count=counts)
        found._splitter = self._space._splitter
        return found

    def neighbours(self, word: Any, topn: int = 10) -> Rows[Neighbour]:
        """Return the words that are nearest to a word in each group.

        Parameters
        ----------
        word : str
            The word. A group that seldom uses it is left out.
        topn : int, default 10
            The number of neighbours in each group.
        """
        return self._neighbours(word, checks.integer("topn", topn, 1), False)

    def distinctive(self, word: Any, topn: int = 10) -> Rows[Neighbour]:
        """Return the neighbours that tell the groups apart, by being nearer in one than in others.

        Parameters
        ----------
        word : str
            The word. A group that seldom uses it is left out.
        topn : int, default 10
            The most neighbours in each group. They are among its hundred nearest.
        """
        if self._is_used[self._row_of(word)].sum() < 2:
            raise ValueError(f"only one group uses {word!r} enough; lower min_count")
        return self._neighbours(word, checks.integer("topn", topn, 1), True)

    def passages(self, word: Any, topn: int = 3, words: int = 10) -> Rows[Passage]:
        """Return uses of a word that are typical of each group, and not of the others.

        Parameters
        ----------
        word : str
            The word. A group that seldom uses it is left out.
        topn : int, default 3
            The number of passages in each group. Each is from another document.
        words : int, default 10
            How many words to show on each side.
        """
        topn, reach = checks.integer("topn", topn, 1), checks.integer("words", words, 0)
        row, found = self._row_of(word), Rows[Passage](Passage._fields)
        slots, used = self._uses.slots_of(self._ids[[row]]), np.flatnonzero(self._is_used[row])
        vectors = unit(self._vectors_of(row))
        for at, aim in zip(used, vectors + _leads(vectors), strict=True):
            own = slots[self._group_of[self._uses.documents[slots]] == at]
            pieces = (own[slice(*span)] for span in row_ranges(len(own), len(aim)))
            scores = [unit(self._contexts.sums(x, np.arange(len(x) + 1))) @ aim for x in pieces]
            own = own[np.argsort(-np.concatenate(scores), kind="stable")]
            firsts = np.unique(self._uses.documents[own], return_index=True)[1]
            for slot in own[np.sort(firsts)[:topn]].tolist():
                text = " ".join(map(str, self._uses.words_around(slot, reach)))
                found.append(Passage(text, self.groups[at], int(self._uses.documents[slot])))
        return found

    def axis(
        self,
        words: Any,
        negative: Iterable[Any],
        positive: Iterable[Any],
        confidence: float = 0.95,
        resamples: int = 1000,
    ) -> Rows[Place]:
        """Return where words lie in each group on an axis between two lists of words.

        A position is the projection of the word's vector in the group, as a share of the length of
        its vector in all groups together. It is like a cosine, but is not shrunk in a small group.

        Parameters
        ----------
        words : str or list of str
            The words to place.
        negative, positive : list of str
            The words at the two ends of the axis, such as ["poor", "poverty"] and ["rich"].
        confidence : float, default 0.95
            The level of the intervals, which come from resampling each group's documents.
        resamples : int, default 1000
            The number of times to resample them.
        """
        low, high = (
            self._space.vectors[known_rows(self._space, pole, f"{name} words")[0]].mean(axis=0)
            for name, pole in (("negative", negative), ("positive", positive))
        )
        if np.allclose(low, high):
            raise ValueError("the two ends of the axis are the same; give different words")
        found, direction = Rows[Place](Place._fields), unit(high - low)[None]
        for word in _as_list(words):
            found += self._places(word, [word], direction, confidence, resamples)
        return found

    def trend(
        self, word: Any, others: Any = None, confidence: float = 0.95, resamples: int = 1000
    ) -> Rows[Place]:
        """Return how near a word is to some others, in each group or period in turn.

        Parameters
        ----------
        word : str
            The word to follow.
        others : str or list of str, optional
            The words that label the rows. By default they are two that are distinctive of the first
            period and two of the last. Being chosen for that, they overstate the change.
        confidence, resamples : default 0.95 and 1000
            As for `axis`, whose scale the positions have too.
        """
        if others is None:
            near = self.distinctive(word, _TREND_WORDS // 2)
            others = [x.word for x in near if x.group in (near[0].group, near[-1].group)]
        rows = known_rows(self._space, _as_list(others), "other words")[0]
        names = [self._space._key_at(row) for row in rows]
        directions = unit(self._space.vectors[rows])
        return Rows(Place._fields, self._places(word, names, directions, confidence, resamples))

    def _take_vectors(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keep the shared vectors of these words, at unit length and without their common part."""
        keys, counts = self._uses.keys, self._uses.counts
        rows = np.array([-1 if (x := self.wv._find_row(keys[id])) is None else x for id in ids])
        known = ids[rows >= 0]
        if (share := counts[known].sum() / counts.sum()) < _LEAST_COVERAGE or len(known) < 2:
            raise ValueError(
                f"only {len(known):,} words have vectors, and they are {share:.0%} of the text; "
                "check the language of pretrained vectors, and lowercase and tokenize"
            )
        vectors = unit(np.asarray(self.wv.vectors[rows[rows >= 0]], np.float32))
        vectors -= np.average(vectors, 0, np.log1p(counts[known]))
        self._space = KeyedVectors(vectors.shape[1])
        self._space._replace_all([keys[id] for id in known.tolist()], vectors, count=counts[known])
        self._space._splitter = self._uses.splitter
        return known, vectors

    def _measure(
        self, ids: np.ndarray, signatures: contexts.Contexts, labels: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Return some words' counts by group, which of those suffice, and spreads."""
        shape, cells = (len(ids), len(self.groups)), signatures.cells(ids)
        word_bins = shape[1] * np.repeat(np.arange(len(ids)), np.diff(cells.firsts))
        bins = word_bins + self._group_of[cells.documents]
        documents = np.bincount(bins, minlength=shape[0] * shape[1]).reshape(shape)
        counts = np.bincount(bins, cells.counts, documents.size).astype(np.int64)
        is_used = (counts.reshape(shape) >= self._min_count) & (documents >= _FEWEST_DOCUMENTS)
        tested = np.flatnonzero(is_used.sum(axis=1) > 1)
        spreads = np.empty((len(tested), labels.shape[1]), np.float32)
        for row, at in zip(spreads, tested.tolist(), strict=True):
            own = slice(*cells.firsts[at : at + 2])
            word = cells.documents[own], cells.counts[own], cells.sums[own]
            row[:] = permutations.spreads(*word, labels, shape[1])
        return counts.reshape(shape), is_used, spreads

    def _vectors_of(self, row: int) -> np.ndarray:
        """Return a word's vector in each group that uses it enough."""
        slots, counts = self._uses.slots_of(self._ids[[row]]), self._counts[row]
        slots = slots[np.argsort(self._group_of[self._uses.documents[slots]], kind="stable")]
        sums = self._contexts.sums(slots, np.append(0, np.cumsum(counts)))
        return np.asarray(sums[self._is_used[row]] / counts[self._is_used[row], None], np.float32)

    def _change(self, row: int, p_value: float) -> Change:
        vectors = self._vectors_of(row)
        counts = dict(zip(self.groups, self._counts[row].tolist(), strict=True))
        distance = float(np.linalg.norm(vectors[:, None] - vectors, axis=2).max())
        return Change(self._uses.keys[self._ids[row]], distance, counts, p_value)

    def _row_of(self, word: Any) -> int:
        row = self._rows.get(word, self._rows.get(self._space._as_trained(word)))
        if row is None or not self._is_used[row].any():
            raise KeyError(
                f"no group uses {word!r} {self._min_count} times, in {_FEWEST_DOCUMENTS} documents "
                "or more; check its spelling, or lower min_count"
            )
        return row

    def _neighbours(self, word: Any, topn: int, by_lead: bool) -> Rows[Neighbour]:
        row, space, found = self._row_of(word), self._space, Rows[Neighbour](Neighbour._fields)
        others = np.flatnonzero(space.expandos["count"] >= self._min_count)
        others = others[others != space.key_to_index.get(self._uses.keys[self._ids[row]], -1)]
        used = np.flatnonzero(self._is_used[row])
        cosines = unit(self._vectors_of(row)) @ unit(space.vectors[others]).T
        for at, own, leads in zip(used, cosines, _leads(cosines), strict=True):
            best = np.argsort(-own, kind="stable")[: max(topn, _CANDIDATES)]
            if by_lead:
                best = best[np.argsort(-leads[best], kind="stable")][: np.sum(leads[best] > 0)]
            found += (
                Neighbour(space._key_at(others[x]), self.groups[at], float(own[x]), float(leads[x]))
                for x in best[:topn]
            )
        return found

    def _places(
        self, word: Any, names: list[Any], directions: np.ndarray, confidence: float, resamples: int
    ) -> list[Place]:
        """Project a word's vector in each group on each of the named directions."""
        tail = (1 - checks.number("confidence", confidence, 0, 1)) / 2
        resamples = checks.integer("resamples", resamples, 20, 10**6)
        row, random = self._row_of(word), np.random.default_rng(self._seed)
        cells = self._contexts.cells(self._ids[[row]])
        length = np.linalg.norm(cells.sums.sum(axis=0)) / cells.counts.sum() or 1
        totals = np.column_stack([cells.sums @ directions.T / length, cells.counts])
        found = np.full((len(names), len(self.groups), 3), np.nan)
        for at in np.flatnonzero(self._is_used[row]):
            own = totals[self._group_of[cells.documents] == at]
            sizes = [(stop - start, len(own)) for start, stop in row_ranges(resamples, own.size)]
            drawn = np.vstack([own[random.integers(len(own), size=x)].sum(axis=1) for x in sizes])
            found[:, at, 0] = own[:, :-1].sum(axis=0) / own[:, -1].sum()
            found[:, at, 1:] = np.quantile(drawn[:, :-1] / drawn[:, -1:], [tail, 1 - tail], 0).T
        return [
            Place(name, group, position, low, high, int(uses))
            for name, values in zip(names, found.tolist(), strict=True)
            for group, (position, low, high), uses in zip(
                self.groups, values, self._counts[row], strict=True
            )
        ]


def _as_list(words: Any) -> list[Any]:
    return (
        list(words)
        if isinstance(words, Iterable) and not isinstance(words, str | bytes)
        else [words]
    )


def _leads(rows: np.ndarray) -> np.ndarray:
    """Return each row less the mean of the others, or zeros if it is alone."""
    return np.asarray((rows - rows.mean(axis=0)) * len(rows) / max(len(rows) - 1, 1))
