"""The client's side: a corpus whose shards are counted and trained on by workers.

To the session it is a task whose batches are cycles of rounds, and whose one worker runs them.
"""

import math
import secrets
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.spool import Budget
from fastembed.corpus.base import Corpus, Holding, Pieces, Reader
from fastembed.corpus.encoded import BATCH_WORDS
from fastembed.corpus.open import Reading, open_corpus
from fastembed.corpus.split import SplitTexts
from fastembed.corpus.texts import Files
from fastembed.corpus.vocabulary import WordCounts
from fastembed.counts.tiling import RECORD, Resources, tile_records
from fastembed.counts.windows import Window
from fastembed.distributed import tasks
from fastembed.distributed.calls import submit
from fastembed.distributed.crew import Crew, Cycle
from fastembed.distributed.roster import Roster
from fastembed.distributed.shards import divide
from fastembed.files.records import Fields
from fastembed.tasks.cooccurrences import Tiles, counts_of
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.text._encode import WordTable
from fastembed.text.splitter import Splitter
from fastembed.training.task import Batch, Fingerprint
from fastembed.training.tuning import early_round, round_slack

_LEAST_ROUNDS = 4  # in an epoch, unless their length is given
_ROUND_WORDS = 2**20


class ClusterCorpus(Reader):
    """Files that a Dask cluster's workers read. Give it as the sentences of a model.

    It serves `Word2Vec` and `FastText`, which train on the workers' threads, and `GloVe`, which
    counts there and trains here.

    Parameters
    ----------
    files : LineSentence or path
        A `LineSentence`, or any path that it takes. Every worker must see the files at that path.
    client : dask.distributed.Client
        Its workers must be able to reach each other, and should all have
        started, since the corpus is cut into a shard for each.
    round_words : int, optional
        What all workers together train on between exchanges. The default, None, is 2**20 words, or
        with fewer than eight workers 2**23 divided by their number, but at most a quarter of an
        epoch. Raise it for a large corpus, until a round takes much longer than its exchange. A
        run's first rounds are shorter, and a value under 65,536 counts as that.
    hot_rows : int, default 4096
        Every round exchanges the changes to this many of each matrix's commonest rows.
        Every second round exchanges twice as many, every fourth four times, and so on.
        Raise it with `round_words`, so that no row is used very often between its exchanges.
    cold_every : int, default 8
        One round in so many exchanges all rows, as does an epoch's last. Raise it if
        the model is so large that this takes longer than a round.

    Examples
    --------
    >>> from distributed import Client
    >>> from fastembed import Word2Vec
    >>> from fastembed.test.utils import temporary_file
    >>> local = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> with temporary_file("corpus.txt") as path, Client(**local) as client:
    ...     with open(path, "w") as file:
    ...         _ = file.write("the cat sat\\n" * 100)
    ...     model = Word2Vec(ClusterCorpus(path, client), epochs=1)
    >>> sorted(model.wv.index_to_key)
    ['cat', 'sat', 'the']
    """

    def __init__(
        self,
        files: Any,
        client: Any,
        *,
        round_words: int | None = None,
        hot_rows: int = 4096,
        cold_every: int = 8,
    ) -> None:
        texts = open_corpus(files, Reading(Splitter(), strings="files"))
        if not (isinstance(texts, SplitTexts) and isinstance(texts.raw, Files)):
            raise TypeError(
                f"{type(files).__name__} has its own __iter__, but a cluster's workers read parts "
                "of the files themselves; write its sentences to files, and give those"
            )
        self._texts = texts
        if not hasattr(client, "nthreads"):
            raise TypeError(f"expected a dask.distributed.Client, not {type(client).__name__}")
        self.client = client
        self.round_words = checks.optional_integer("round_words", round_words, 1)
        self.hot_rows = checks.integer("hot_rows", hot_rows, 0)
        self.cold_every = checks.integer("cold_every", cold_every, 1)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._texts)

    def _open(self, fields: Fields, is_tagged: bool) -> Corpus:
        return _ClusterSource(self)


class _ClusterSource(Corpus):
    """It is its own `remote`: a model asks it for the task, or for the counts of pairs."""

    def __init__(self, corpus: ClusterCorpus) -> None:
        self._corpus, self._client, self.marks = corpus, corpus.client, (corpus,)
        self._roster = Roster(self._client)
        self.name, self.splitter = corpus._texts.name, corpus._texts.splitter

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._corpus)

    @property
    def remote(self) -> "_ClusterSource":
        return self

    def check_can_train(self, model: Any) -> None:
        if model._file_kind not in ("Word2Vec", "FastText", "GloVe"):
            raise TypeError(
                f"a cluster cannot train {model._file_kind}; give it the files themselves"
            )
        if model.deterministic or model.max_vocab_size is not None:
            raise ValueError(
                "a cluster has neither deterministic nor max_vocab_size; leave them out"
            )

    def pieces(self, words: WordTable, workers: int) -> Pieces:
        return self._corpus._texts.pieces(words, workers)

    def read(self, holding: Holding) -> Corpus:
        if self.holding is None:
            self._count_shards(self._corpus._texts, holding.budget)
            self.holding = holding
        return self

    def _count_shards(self, texts: SplitTexts, budget: Budget) -> None:
        if not (self._roster.live() or getattr(self._client.cluster, "_adaptive", None)):
            raise RuntimeError("the cluster has no workers; start some, and wait_for_workers")
        threads, run = self._roster.awaited(), secrets.token_hex(8)
        self._shards = [
            tasks.Shard(run, number, texts, spans, budget, min(threads.values()))
            for number, spans in enumerate(divide(texts.raw, len(threads)))
        ]
        weakref.finalize(self, _forget, self._client, run).atexit = False
        self._addresses = list(threads)[: len(self._shards)]
        parts = self._each(tasks.count)
        while len(parts) > 1:  # the workers add up their counts, so that only one table comes here
            pairs = zip(parts[::2], parts[1::2], strict=False)
            odd = parts[len(parts) // 2 * 2 :]
            parts = [self._client.submit(tasks.add_up, *pair) for pair in pairs] + odd
        census = self._roster.result(parts[0])
        self._counts = WordCounts(census.table(), census.counts.astype(np.int64), census.lines)
        self._addresses, self._checksum = census.addresses, census.checksum
        self.word_count = self.words = int(census.counts.sum())

    def counts(self, bound: int | None) -> WordCounts:
        return self._counts

    def count_pairs(self, rows: dict[Any, int], window: Window, resources: Resources) -> Tiles:
        def blocks() -> Iterator[np.ndarray]:
            for future in self._each(tasks.count_pairs, rows, window):
                cells = self._roster.result(future)
                for start in range(0, len(cells), resources.block_records):
                    part = cells[start : start + resources.block_records]
                    yield np.asarray(np.rec.fromarrays([*part.T[:2], counts_of(part)], RECORD))

        most_cells = 2 * window.size * self.words
        name = "the co-occurrence matrix"
        return tile_records(blocks(), len(rows), most_cells, resources, name, window.symmetric)

    def window_task(
        self, lookup: Lookup, weights: Callable[[], WindowWeights], epoch: Callable[[], int]
    ) -> "_ClusterTask":
        crew = Crew(self._client, self._shards, self._addresses, lookup)
        return _ClusterTask(self, self.words, crew, weights, epoch)

    def _each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return a future for each shard. Any worker may take the task if its own is lost."""
        return [
            submit(self._client, function, x, *arguments, workers=[at], allow_other_workers=True)
            for x, at in zip(self._shards, self._addresses, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class _ClusterTask:
    source: _ClusterSource
    size: int
    crew: Crew
    local_weights: Callable[[], WindowWeights]
    epoch: Callable[[], int]
    is_local = False
    commits_each_epoch = False

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.size, self.source._checksum)

    def batches(self, seed: int) -> Iterator[Batch[Cycle]]:
        corpus, ends = self.source._corpus, self._round_ends()
        rounds, words = len(ends) - 1, np.round(ends * self.size).astype(int).tolist()
        cycles = math.ceil(rounds / corpus.cold_every)
        for first, last in pairwise(rounds * at // cycles for at in range(cycles + 1)):
            shares = ends[first : last + 1].tolist()
            # A row that is half as common can wait twice as long.
            hot_rows = [corpus.hot_rows * (done & -done) for done in range(1, last - first)]
            cycle = Cycle(shares, [*hot_rows, corpus.hot_rows])
            yield Batch(cycle, words[last] - words[first], (shares[0], shares[-1]))

    def weights(self) -> Crew:
        self.crew.offer(self.local_weights())
        return self.crew

    def commit(self) -> None:
        self.crew.fetch()

    def _round_ends(self) -> np.ndarray:
        """Return the shares of this epoch at which its rounds begin and end."""
        slack = round_slack(len(self.source._shards))
        usual = min(slack * _ROUND_WORDS, math.ceil(self.size / _LEAST_ROUNDS))
        longest = max(given, BATCH_WORDS) if (given := self.source._corpus.round_words) else usual
        before, ends = self.epoch() * self.size, [0.0]
        while ends[-1] < self.size:
            early = slack * BATCH_WORDS * early_round((before + ends[-1]) / BATCH_WORDS)
            ends.append(ends[-1] + min(early, longest))
        return np.array(ends) / ends[-1]


def _forget(client: Any, run: str) -> None:
    with suppress(Exception):  # the cluster may be gone
        if client.status == "running":
            client.run(tasks.forget, run, wait=True)
