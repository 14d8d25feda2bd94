"""Applying a set of phrases to sentences and to whole corpora."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from fastembed._base.threads import thread_count
from fastembed.corpus.base import Corpus, Holding, Pieces, Reader, items_of
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files.records import Fields
from fastembed.phrases._phrases import Joiner, as_lists, join_tokens
from fastembed.phrases.pair_counts import flags
from fastembed.text._encode import WordTable


class Rules:
    """The runs of tokens to join: a word, any connectors, and a word."""

    def __init__(self, delimiter: str, connectors: frozenset[str]) -> None:
        self.delimiter, self.connectors = delimiter, connectors
        self._starts: dict[str, Any] = {}
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, phrase: str, score_of: Callable[[str, str], float | None]) -> None:
        """Accept each way of making a phrase whose first and last words get a score."""
        for first, *middle, last in self.readings(phrase):
            if (score := score_of(first, last)) is not None:
                node = self._starts
                for token in (first, *middle):
                    node = node.setdefault(token, {})
                node[last] = phrase, score
                self._size += 1

    def readings(self, phrase: str) -> Iterator[tuple[str, ...]]:
        """Yield each run of tokens that would be joined into this phrase."""
        for first, rest in self._cuts(phrase):
            if first not in self.connectors:
                yield from ((first, *ending) for ending in self._endings(rest))

    def _cuts(self, text: str) -> Iterator[tuple[str, str]]:
        at = -1
        while (at := text.find(self.delimiter, at + 1)) >= 0:
            yield text[:at], text[at + len(self.delimiter) :]

    def _endings(self, text: str) -> Iterator[tuple[str, ...]]:
        """Yield each reading of a text as connectors and then a word."""
        pending: list[tuple[str, ...]] = [(text,)]
        while pending:
            *middle, rest = tokens = pending.pop()
            if rest not in self.connectors:
                yield tokens
            cuts = self._cuts(rest) if self.connectors else ()
            pending += [(*middle, *cut) for cut in cuts if cut[0] in self.connectors]

    def join(self, sentence: Iterable[str], scores: list[float | None] | None = None) -> list[str]:
        tokens = sentence if type(sentence) is list else list(sentence)
        return join_tokens(tokens, self._starts, self.connectors, scores)

    def joiner(self, words: WordTable) -> Joiner:
        """Return the same rules for ids in a table, to which their strings are added."""
        ids = words.encode(list(self._starts)).tolist()
        pending, edges = list(zip(ids, self._starts.values(), strict=True)), {}
        next_node = 2**31  # above every word's id
        for node, branches in pending:
            tokens = words.encode(list(branches)).tolist()
            for token, branch in zip(tokens, branches.values(), strict=True):
                if isinstance(branch, dict):
                    edges[node, token] = next_node = next_node + 1
                    pending.append((next_node, branch))
                else:
                    edges[node, token] = words.add(branch[0])
        connectors = words.encode(list(self.connectors))
        return Joiner(edges, flags(connectors, len(words)))


class PhrasedCorpus(Reader):
    """A corpus with its phrases joined. Models and `Phrases` read it as ids."""

    def __init__(self, rules: Callable[[], Rules], corpus: Any) -> None:
        self._rules, self.corpus = rules, corpus

    def __len__(self) -> int:
        return len(self.corpus)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return PhrasedCorpus(self._rules, self.corpus[index])
        return self._rules().join(self.corpus[index])

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._open(Fields(), False))

    def _open(self, fields: Fields, is_tagged: bool) -> Corpus:
        return _Phrased(self._rules, open_corpus(self.corpus, Reading(fields=fields)), is_tagged)


class _Phrased(Corpus):
    def __init__(self, rules: Callable[[], Rules], inner: Corpus, is_tagged: bool) -> None:
        self._rules, self._inner, self.is_tagged = rules, inner, is_tagged
        self.is_bulk, self.has_fixed_order = inner.is_bulk, inner.has_fixed_order
        self.marks = inner.marks and (inner.marks, rules())  # which are new if phrases were edited

    def __iter__(self) -> Iterator[Any]:
        if self.encoded is not None:
            yield from items_of(self.encoded)
        elif not self.is_bulk:
            yield from map(self._rules().join, map(_as_tokens, self._inner))
        else:
            table, words = WordTable(), list[str]()
            with closing(self.pieces(table, thread_count(-1))) as pieces:
                for piece in pieces:
                    words += [table[id] for id in range(len(words), len(table))]
                    yield from as_lists(piece, words)

    def is_streamed(self, holding: Holding) -> bool:
        return not (self.is_bulk or self.is_tagged) and self._inner.is_streamed(holding)

    def pieces(self, words: WordTable, workers: int) -> Pieces:
        joiner = self._rules().joiner(words)
        with closing(self._inner.pieces(words, workers)) as pieces:
            yield from map(joiner.join, pieces)


def _as_tokens(sentence: Any) -> Any:
    if isinstance(sentence, str | bytes):
        raise TypeError("a corpus holds lists of tokens, but this one has a string; split it")
    return sentence.tolist() if isinstance(sentence, np.ndarray) else sentence
