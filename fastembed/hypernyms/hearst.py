"""Counting Hearst pairs in a corpus, and scoring pairs by the counts (Roller et al. 2018)."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.processes import ProcessPool
from fastembed._base.progress import word_progress
from fastembed._base.threads import ordered_map, thread_count
from fastembed.corpus.open import Reading, open_corpus
from fastembed.counts import SparseVectors, ppmi
from fastembed.counts.reduction import decompose
from fastembed.files.records import Fields
from fastembed.formats.fields import Field, Part
from fastembed.formats.links import as_links
from fastembed.formats.saveable import Saveable
from fastembed.hypernyms.patterns import find_hearst_pairs
from fastembed.text.splitter import Splitter
from fastembed.vectors import search
from fastembed.vectors.queries import Neighbours

METHODS = ("count", "ppmi", "svd")
_BLOCK_CHARACTERS = 2**18


def count_hearst_pairs(
    corpus: Any,
    *,
    text_field: str | None = None,
    heads: bool = True,
    workers: int = 1,
    encoding: str = "utf-8",
    unicode_errors: str = "strict",
) -> Counter[tuple[str, str]]:
    """Count the pairs that `find_hearst_pairs` finds in a corpus.

    Parameters
    ----------
    corpus : path, table, or iterable of str
        Raw English text, in any form that `fastembed.train` takes.
    text_field : str, optional
        The column that holds the text, in a table or in JSON Lines. The default is "text".
    heads : bool, default True
        Let a hypernym of several words, such as "wind_instrument", also give a pair with its last
        word alone.
    workers : int, default 1
        Processes, or -1 for all cores. With several, a script on macOS or Windows needs ``if
        __name__ == "__main__"``.
    encoding, unicode_errors : str, default "utf-8" and "strict"
        How to decode files, as for `bytes.decode`.

    Returns
    -------
    collections.Counter
        How often each (hyponym, hypernym) pair was found.
    """
    processes = thread_count(checks.workers("workers", workers))
    reading = Reading.of(Splitter(), "rows", Fields(text_field), encoding, unicode_errors)
    texts = (text for run in open_corpus(corpus, reading).texts.runs() for text in run.texts)
    counts: Counter[tuple[str, str]] = Counter()
    work = partial(_count, heads=checks.flag("heads", heads))
    pool = ProcessPool(processes) if processes > 1 else None
    with (
        ordered_map(work, _blocks(texts), processes, 2 * processes, pool=pool) as results,
        word_progress("Matching", None, " characters") as advance,
    ):
        for size, found in results:
            counts.update(found)
            advance(size)
    return counts


def _count(text: str, heads: bool) -> tuple[int, Counter[tuple[str, str]]]:
    return len(text), Counter(pair[:2] for pair in find_hearst_pairs(text, heads))


def _blocks(texts: Iterable[str]) -> Iterator[str]:
    """Join short texts, and cut long ones after a sentence."""
    held: list[str] = []
    size = 0
    for text in texts:
        start = 0
        while len(text) - start > _BLOCK_CHARACTERS:
            end = start + _BLOCK_CHARACTERS
            end = max(text.rfind(". ", start, end), text.rfind("\n", start, end)) + 1 or end
            yield text[start:end]
            start = end
        held.append(text[start:])
        if (size := size + len(held[-1]) + 1) > _BLOCK_CHARACTERS:
            yield "\n".join(held)
            held, size = [], 0
    yield "\n".join(held)


class HearstModel(Saveable):
    """Scores how likely one term is a kind of another, by how often patterns said so.

    Parameters
    ----------
    counts : dict, iterable of tuples, or path
        What `count_hearst_pairs` returns, or rows of hyponym, hypernym and count.
    rank : int, default 50
        The size of the SVD behind the method "svd". Lower values generalise more; try 10 to 100.

    Examples
    --------
    >>> model = HearstModel({("cat", "animal"): 3, ("cat", "pet"): 1, ("oak", "tree"): 1})
    >>> model.score([("cat", "animal"), ("animal", "cat")], "count").tolist()
    [3.0, 0.0]
    """

    _file_kind = "HearstModel"
    _saved_fields = (Field("rank"), Part("counts", kind=SparseVectors))
    _factors: tuple[int, np.ndarray, np.ndarray] | None = None

    def __init__(self, counts: Any, rank: int = 50) -> None:
        from scipy import sparse

        self.rank = checks.integer("rank", rank, 1, checks.MAX_VECTOR_SIZE)
        if not (links := [x for x in as_links(counts, "hyponym hypernym") if x[2]]):
            raise ValueError("no pair was counted; patterns need raw, punctuated English")
        *sides, weights = zip(*links, strict=True)
        numbers = [{key: at for at, key in enumerate(dict.fromkeys(side))} for side in sides]
        places = tuple(
            [each[key] for key in side] for each, side in zip(numbers, sides, strict=True)
        )
        self.counts = SparseVectors(sparse.csr_array((weights, places)), *map(list, numbers))

    def relations(self, min_count: float = 1) -> list[tuple[Any, Any, float]]:
        """List the counted pairs, in the form that `PoincareModel` takes.

        Parameters
        ----------
        min_count : float, default 1
            Leave out pairs that were found fewer times. 2 drops many of the mistakes.

        Returns
        -------
        list of (str, str, float)
            Hyponym, hypernym and count, the commonest first.
        """
        cells, hyponyms = self.counts.matrix.tocoo(), self.counts.index_to_key
        order = np.argsort(-cells.data, kind="stable")[: (cells.data >= min_count).sum()]
        rows = zip(*(x[order].tolist() for x in (cells.row, cells.col, cells.data)), strict=True)
        return [(hyponyms[row], self.counts.contexts[column], count) for row, column, count in rows]

    def score(self, pairs: Any, method: str = "svd") -> np.ndarray:
        """Score each pair.

        Parameters
        ----------
        pairs : iterable of tuples, or path
            (hyponym, hypernym) rows: the narrower word, and then the broader.
        method : {"count", "ppmi", "svd"}, default "svd"
            "count" is how often the pair was found. "ppmi" discounts terms that are found with
            everything. "svd" smooths that, so it also scores unseen pairs, and ranks best on large
            counts.

        Returns
        -------
        ndarray
            A score for each pair. One with an unknown term gets 0, or with "svd" minus infinity.
        """
        known, columns = self.counts.key_to_index, self._columns
        found = [
            (known.get(x, -1), columns.get(y, -1))
            for x, y, _ in as_links(pairs, "hyponym hypernym")
        ]
        places = np.array(found, np.intp).reshape(-1, 2)
        is_known = (places >= 0).all(axis=1)
        rows, cells = places[is_known].T
        scores = np.full(len(places), -np.inf if method == "svd" else 0.0)
        if method == "svd":
            left, right = self._smoothed()
            scores[is_known] = np.einsum("ij,ij->i", left[rows], right[cells])
        elif (matrix := self._matrix(method)) is not None and len(rows):
            scores[is_known] = np.asarray(matrix[rows, cells]).reshape(-1)
        return scores

    def predict(self, word: Any, topn: int = 10, method: str = "svd") -> Neighbours:
        """Find a term's likeliest hypernyms.

        Parameters
        ----------
        word : str
            A term in lower case and the singular, with "_" between its words.
        topn : int, default 10
            The most to return.
        method : {"count", "ppmi", "svd"}, default "svd"
            As for `score`.

        Returns
        -------
        list of (str, float)
            Hypernyms with their scores, the highest first.
        """
        if (row := self.counts.key_to_index.get(word)) is None:
            raise KeyError(f"no pattern found a hypernym of {word!r}; try its lower-case singular")
        if method == "svd":
            left, right = self._smoothed()
            scores = right @ left[row]
        else:
            scores = self._matrix(method)[[row]].toarray()[0]
        hits = search.best(scores, checks.integer("topn", topn, 1), [self._columns.get(word, -1)])
        return [(self.counts.contexts[at], x) for at, x in zip(*hits, strict=True) if x > 1e-9]

    @cached_property
    def _columns(self) -> dict[Any, int]:
        return {key: column for column, key in enumerate(self.counts.contexts)}

    @cached_property
    def _ppmi(self) -> Any:
        return ppmi(self.counts, smoothing=1).matrix

    def _matrix(self, method: str) -> Any:
        if method not in METHODS:
            raise ValueError(f"method must be one of {METHODS}, not {method!r}")
        return self.counts.matrix if method == "count" else self._ppmi

    def _smoothed(self) -> tuple[np.ndarray, np.ndarray]:
        rank = min(checks.integer("rank", self.rank, 1), *self._ppmi.shape)
        if self._factors is None or self._factors[0] != rank:
            left, values, right = decompose(self._ppmi, rank, 1, -1)
            self._factors = rank, left * values, right
        return self._factors[1:]
