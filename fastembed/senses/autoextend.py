"""Vectors for a lexicon's synsets and lexemes (Rothe and Schütze 2015)."""

import logging
import os
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_slices
from fastembed._base.progress import word_progress
from fastembed._base.threads import ordered_map, thread_count
from fastembed.files.streams import is_path, local_path
from fastembed.formats.fields import Field, Part
from fastembed.formats.links import as_links
from fastembed.formats.wordnet import WordNet
from fastembed.senses._lexemes import Lexemes
from fastembed.senses.inventory import DerivedSenses, check_temperature
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors

logger = logging.getLogger(__name__)

_COLUMNS = 16  # that a thread fits at a time
_COMMON_SHARE = 1e-3  # of the text; commoner words say ever less about a sense
_FITTED_POINTERS = ("@", "@i", "&", "$", "!")  # hypernym, similar, verb group, antonym


class AutoExtend(DerivedSenses):
    """Split word vectors among the senses that WordNet, or another lexicon, lists.

    A synset is a group of words with one meaning, and a lexeme is one word in one synset. The
    class has `SenseModel`'s methods.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors, with the commonest words first. They are copied. A word is looked up as
        it is, then in lower case.
    lexicon : WordNet, path or list, default None
        A `WordNet` or its folder; None finds the installed one. Or rows of word, synset and
        perhaps count, in a list or a file.
    relations : path or list, default None
        Pairs of related synsets, for a lexicon of rows.
    weights : three floats, default (0.2, 0.2, 0.6)
        The strengths of three demands: a word is the sum of its lexemes, a lexeme's estimates from
        its word and from its synset agree, and related synsets are near each other.
    steps : int, default 50
        The steps of gradient descent. Many more make the lexemes of common words noisy.
    word_weight : float, default 0.25
        A sense's vector has the direction of its synset's part for the word, plus this much of the
        word's direction, and the word's length. Near 1, a word's senses are hard to tell apart.
    temperature : float or None, default 0.1
        The lower, the more a context outweighs the shares; see `sense_probabilities`. With None, a
        context is also the plain mean of its words, and otherwise rare words count more.
    workers : int, default -1
        The number of threads, or -1 for every core.

    Attributes
    ----------
    sv : KeyedVectors
        A vector for each lexeme, with the attribute "synset". A word outside the lexicon has one
        sense.
    synsets : KeyedVectors
        The synsets' vectors. One with no known word takes the mean of those that it points to or
        from, and is left out if it is connected to none with a vector.
    losses : list of float
        The objective at the start and after each step.

    Examples
    --------
    >>> from fastembed import KeyedVectors
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["bank", "shore", "lender"], [[1, 1], [1, 0], [0, 1]])
    >>> lexicon = [("bank", "land"), ("shore", "land"), ("bank", "firm"), ("lender", "firm")]
    >>> model = AutoExtend(wv, lexicon)
    >>> model.sv.get_vecattr(model.disambiguate("bank", ["lender"]), "synset")
    'firm'
    """

    _file_kind = "AutoExtend"
    _saved_fields = (
        *DerivedSenses._saved_fields,
        Part("synsets", kind=KeyedVectors),
        Field("losses", loaded_as=list),
    )

    def __init__(
        self,
        wv: Any,
        lexicon: Any = None,
        relations: Any = None,
        *,
        weights: Sequence[float] = (0.2, 0.2, 0.6),
        steps: int = 50,
        word_weight: float = 0.25,
        temperature: float | None = 0.1,
        workers: int = -1,
    ) -> None:
        self._adopt_vectors(wv)
        strengths = np.array([checks.number("each weight", weight, 0) for weight in weights])
        if len(strengths) != 3 or not strengths.any():
            raise ValueError(f"weights must be three numbers, not all 0; {weights} are not")
        steps = checks.integer("steps", steps, 0)
        word_weight = checks.number("word_weight", word_weight, 0)
        self.temperature = check_temperature("temperature", temperature)
        threads = thread_count(checks.workers("workers", workers))
        names, counts, fitted, linked = self._read(lexicon, relations)
        pairs = np.array(list(counts))
        (word_rows, words), (known, synsets) = (np.unique(x, return_inverse=True) for x in pairs.T)
        related = np.searchsorted(known, fitted[np.isin(fitted, known).all(axis=1)])
        problem = Lexemes(words, synsets, related, strengths)
        vectors = np.zeros((len(names), self.wv.vector_size), np.float32)
        vectors[known], lexemes = self._fit(problem, self.wv.vectors[word_rows], steps, threads)
        reached = np.flatnonzero(_spread(vectors, known, linked))
        self.synsets = KeyedVectors(self.wv.vector_size)
        self.synsets._replace_all([names[row] for row in reached.tolist()], vectors[reached])
        self._keep_senses(pairs[:, 0], lexemes, np.array([*counts.values()]) + 1, word_weight)
        column = self.sv.expandos["synset"] = np.full(len(self.sv), None)
        is_listed = np.repeat(
            np.isin(np.arange(len(self.wv)), word_rows), np.diff(self._found.offsets)
        )
        column[is_listed] = np.fromiter(names, object)[pairs[np.argsort(words, kind="stable"), 1]]
        message = "%d synsets: %d have a known word, and %d a vector"
        logger.info(message, len(names), len(known), len(reached))

    def _read(
        self, lexicon: Any, relations: Any
    ) -> tuple[list[Any], dict[tuple[int, int], float], np.ndarray, np.ndarray]:
        """Return the synsets, each known lexeme's count, the relations to fit, and all of them."""
        if lexicon is None or (is_path(lexicon) and _is_database(local_path(lexicon))):
            lexicon = WordNet(lexicon)
        lexemes: Any
        if isinstance(lexicon, WordNet):
            if relations is not None:
                raise ValueError("WordNet has its own relations; give relations only with a table")
            lexemes, linked = lexicon.lexemes, [(a, b) for a, _, b in lexicon.pointers]
            fitted = [(a, b) for a, symbol, b in lexicon.pointers if symbol in _FITTED_POINTERS]
        else:
            lexemes = as_links(lexicon, "word synset", 0.0)
            links = () if relations is None else as_links(relations, "synset synset")
            linked = fitted = [(a, b) for a, b, _ in links]
        numbers: dict[Any, int] = {}
        counts: dict[tuple[int, int], float] = {}
        rows = self.wv.key_to_index
        for word, synset, count in lexemes:
            number = numbers.setdefault(synset, len(numbers))
            row = rows.get(word, rows.get(word.lower()) if isinstance(word, str) else None)
            if row is not None:
                counts[row, number] = max(count, counts.get((row, number), 0))
        if not counts:
            raise ValueError("no word of the lexicon has a vector; its rows are word, then synset")
        for name in (name for pair in linked for name in pair if name not in numbers):
            raise ValueError(f"the related synset {name!r} is not in the lexicon; add or remove it")
        first, second = (
            np.unique(
                np.sort(np.reshape([numbers[x] for pair in pairs for x in pair], (-1, 2))), axis=0
            ).astype(np.intp)
            for pairs in (fitted, linked)
        )
        return list(numbers), counts, first, second

    def _fit(
        self, problem: Lexemes, inputs: np.ndarray, steps: int, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the synsets' vectors and the lexemes'."""
        stop, parts = threading.Event(), []

        def fit_columns(start: int) -> tuple[np.ndarray, ...]:
            columns = np.ascontiguousarray(inputs[:, start : start + _COLUMNS])
            splits, losses = problem.fit(columns, steps, stop)
            # A lexeme's other estimate, from its word, is much the same for all the word's senses.
            synsets, _, lexemes = problem.vectors(columns, splits)
            return synsets, lexemes, losses

        starts = range(0, inputs.shape[1], _COLUMNS)
        with (
            word_progress("Fitting", inputs.shape[1], " dimensions") as advance,
            ordered_map(fit_columns, starts, threads, 2 * threads, stop.set) as results,
        ):
            for part in results:
                parts.append(part)
                advance(part[0].shape[1])
        synsets, lexemes, losses = zip(*parts, strict=True)
        self.losses: list[float] = np.sum(losses, axis=0).tolist()
        return np.hstack(synsets), np.hstack(lexemes)

    @cached_property
    def _weighting(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each word's weight in a context, and the mean context, both by Zipf's law."""
        shares = 1 / (np.arange(len(self.wv)) + 2.7)
        shares /= shares.sum()
        weights = _COMMON_SHARE / (_COMMON_SHARE + shares)
        parts = weights * shares / (weights @ shares)
        vectors = self.wv.vectors
        typical = sum(parts[rows] @ search.unit(vectors[rows]) for rows in row_slices(vectors))
        return weights, np.asarray(typical)

    def _cosines(self, senses: slice, context: np.ndarray) -> np.ndarray:
        words = search.unit(self.wv.vectors[context])
        if self.temperature is None:
            mean = words.mean(axis=0)
        else:
            weights, typical = self._weighting
            mean = weights[context] @ (words - typical)
        return search.unit(self.sv.vectors[senses]) @ search.unit(mean)


def _is_database(path: str) -> bool:
    return os.path.isdir(path) or path.endswith(".zip") or not os.path.exists(path)


def _spread(vectors: np.ndarray, known: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Give rows the mean of their linked rows that have vectors, outward; return which have one."""
    from scipy import sparse

    ends = np.concatenate([links, links[:, ::-1]]).T
    graph = sparse.csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), (len(vectors),) * 2)
    _has_vector, frontier = np.isin(np.arange(len(vectors)), known), known
    while len(frontier):
        beside = np.unique(graph[frontier].indices)
        frontier = beside[~_has_vector[beside]]
        rows = graph[frontier]
        vectors[frontier] = rows @ vectors / (rows @ _has_vector)[:, None]
        _has_vector[frontier] = True
    return _has_vector
