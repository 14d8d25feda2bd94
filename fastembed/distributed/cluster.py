"""The client's side: a corpus whose shards are counted and trained on by workers.

To the session it is a task whose batches are cycles of rounds, and whose one worker runs them.
"""

import math
import secrets
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from fastembed import _checks
from fastembed._spool import Budget
from fastembed.counts.tiling import RECORD, Resources, tile_records
from fastembed.counts.windows import Window
from fastembed.distributed import tasks
from fastembed.distributed.merging import merge
from fastembed.distributed.shards import divide
from fastembed.tasks.cooccurrences import Tiles, counts_of
from fastembed.tasks.remote import RemoteCorpus, RemoteSource
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.text._encode import WordTable
from fastembed.text.corpus import iterates_as
from fastembed.text.readers import LineSentence
from fastembed.text.vocabulary import WordCounts
from fastembed.training.task import Batch, Fingerprint, Outcome
from fastembed.training.tuning import Tuning

_LEAST_ROUNDS = 4  # in an epoch
_MOST_ATTEMPTS = 10  # at one round


class ClusterCorpus(RemoteCorpus):
    """Files that a Dask cluster's workers read. Give it as the sentences of a model.

    It serves `Word2Vec` and `FastText`, which train on the workers' threads, and `GloVe`, which
    counts there and trains here.

    Parameters
    ----------
    files
        A `LineSentence`, or any path that it takes. Every worker must see the files at that path.
    client
        A `dask.distributed.Client`.
    round_words
        What all workers together train on between exchanges. Quality falls as it grows.
    hot_rows, cold_every
        Each round exchanges the changes to this many of each matrix's commonest rows, and one in
        `cold_every` exchanges them all.
    """

    def __init__(
        self,
        files: Any,
        client: Any,
        *,
        round_words: int = 2**20,
        hot_rows: int = 4096,
        cold_every: int = 8,
    ) -> None:
        self.reader = files if isinstance(files, LineSentence) else LineSentence(files, None)
        if not iterates_as(self.reader, LineSentence):
            raise TypeError(
                f"{type(files).__name__} has its own __iter__, but a cluster's workers read parts "
                "of the files themselves; write its sentences to files, and give those"
            )
        if not hasattr(client, "nthreads"):
            raise TypeError(f"expected a dask.distributed.Client, not {type(client).__name__}")
        self.client, self.round_words = client, _checks.integer("round_words", round_words, 1)
        self.hot_rows = _checks.integer("hot_rows", hot_rows, 0)
        self.cold_every = _checks.integer("cold_every", cold_every, 1)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self.reader)

    def open_source(self, model: Any, budget: Budget) -> RemoteSource:
        if model.file_kind not in ("Word2Vec", "FastText", "GloVe"):
            raise TypeError(
                f"a cluster cannot train {model.file_kind}; give it the files themselves"
            )
        if model.deterministic or model.max_vocab_size is not None:
            raise ValueError(
                "a cluster has neither deterministic nor max_vocab_size; leave them out"
            )
        return _ClusterSource(self, budget)


class _ClusterSource(RemoteSource):
    has_fixed_order = True

    def __init__(self, corpus: ClusterCorpus, budget: Budget) -> None:
        self.sentences, self._corpus, self._client = corpus, corpus, corpus.client
        self.encoded, self.is_pinned, self._cache, self._marks = None, False, True, None
        if not (threads := self._client.nthreads()):
            raise RuntimeError("the cluster has no workers; start some, and wait_for_workers")
        run, self._addresses = secrets.token_hex(8), list(threads)
        self._shards = [
            tasks.Shard(run, number, corpus.reader, spans, budget, min(threads.values()))
            for number, spans in enumerate(divide(corpus.reader, len(threads)))
        ]
        weakref.finalize(self, _forget, self._client, run).atexit = False
        self._words, self._lines, self._checksum = WordTable(), 0, 0
        counts = np.zeros(0, np.int64)
        for packed, found, lines, checksum in self._each(tasks.count):
            (table := WordTable()).unpack(*packed)
            self._words.absorb(table, ids := np.arange(len(found), dtype=np.int32))
            counts = np.pad(counts, (0, len(self._words) - len(counts)))
            counts[ids] += found
            self._lines, self._checksum = self._lines + lines, self._checksum ^ checksum
        self.word_count = self.words = int(counts.sum())
        self._counts, self._rounds = counts, max(self.words // corpus.round_words, _LEAST_ROUNDS)

    def count(self, max_vocab_size: int | None) -> WordCounts:
        return WordCounts(self._words, self._counts, self._lines)

    def count_pairs(self, rows: dict[Any, int], window: Window, resources: Resources) -> Tiles:
        def blocks() -> Iterator[np.ndarray]:
            for cells in self._each(tasks.count_pairs, rows, window):
                for start in range(0, len(cells), resources.block_records):
                    part = cells[start : start + resources.block_records]
                    yield np.asarray(np.rec.fromarrays([*part.T[:2], counts_of(part)], RECORD))

        most_cells = 2 * window.size * self.words
        name = "the co-occurrence matrix"
        return tile_records(blocks(), len(rows), most_cells, resources, name, window.symmetric)

    def window_task(self, lookup: Lookup, weights: Callable[[], WindowWeights]) -> "_ClusterTask":
        return _ClusterTask(self, self.words, lambda: _Exchange(self, weights(), lookup))

    def _submit(self, function: Any, shard: tasks.Shard, *arguments: Any) -> Any:
        """Any worker may take the task if its own is lost."""
        place = {"workers": [self._addresses[shard.number]], "allow_other_workers": True}
        task = _Opaque(function, (shard, *arguments))
        with warnings.catch_warnings():
            # Rows go inside the task, since scattered data would be lost with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_call, task, pure=False, **place)

    def _result(self, future: Any, shard: tasks.Shard) -> Any:
        self._addresses[shard.number], result = future.result()
        return result

    def _each(self, function: Any, *arguments: Any) -> Iterator[Any]:
        futures = [self._submit(function, shard, *arguments) for shard in self._shards]
        return map(self._result, futures, self._shards)


@dataclass(frozen=True, eq=False)
class _ClusterTask:
    source: _ClusterSource
    size: int
    weights: Callable[[], "_Exchange"]
    commit: Callable[[], None] = lambda: None
    is_local = False

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.size, self.source._checksum)

    def batches(self, seed: int) -> Iterator[Batch[int]]:
        rounds = self.source._rounds
        cycles = math.ceil(rounds / self.source._corpus.cold_every)
        for first, last in pairwise(rounds * at // cycles for at in range(cycles + 1)):
            words = self.size * last // rounds - self.size * first // rounds
            yield Batch(last - first, words, (first / rounds, last / rounds))


class _Exchange:
    """The weights and their one worker. Machines get them whole, and then the rows that changed."""

    batches_per_merge = 0

    def __init__(self, source: _ClusterSource, weights: WindowWeights, lookup: Lookup) -> None:
        self._source, self._weights, self._lookup = source, weights, lookup
        self._updates: tasks.Rows = []
        self._version = secrets.randbits(48)  # so that no copy of earlier weights passes

    def matrices(self) -> list[np.ndarray]:
        return self._weights.matrices()

    def with_matrices(self, matrices: list[np.ndarray]) -> "_Exchange":
        return _Exchange(self._source, self._weights.with_matrices(matrices), self._lookup)

    def tuning(self, threads: int, rate: float) -> Tuning:
        return self._weights.tuning(self._source._shards[0].threads, rate)

    def worker(self, tuning: Tuning, stop: np.ndarray) -> "_Exchange":
        self._stop = stop
        return self

    def train(
        self, batch: Batch[int], seed: int, number: int, first_rate: float, last_rate: float
    ) -> Outcome:
        shares = pairwise(np.linspace(*batch.progress, batch.data + 1).tolist())
        rates = pairwise(np.linspace(first_rate, last_rate, batch.data + 1).tolist())
        trained, loss = 0, 0.0
        for done, (share, rate) in enumerate(zip(shares, rates, strict=True), 1):
            self._version += 1
            first_rows = None if done == batch.data else self._source._corpus.hot_rows
            found = self._round(
                tasks.Turn(self._version, self._updates, seed, share, rate, first_rows)
            )
            if not found:
                break
            changes, words, losses, diverged = zip(*found, strict=True)
            if any(diverged):
                return trained, loss, True
            self._updates = list(map(merge, self.matrices(), zip(*changes, strict=True)))
            trained, loss = trained + sum(words), loss + sum(losses)
        return trained, loss, False

    def _round(self, turn: tasks.Turn) -> list[Any]:
        source = self._source
        results: dict[int, Any] = {}
        arguments: tuple[Any, ...] = (turn,)
        for _ in range(_MOST_ATTEMPTS):
            left = [shard for shard in source._shards if results.get(shard.number) is None]
            futures = [source._submit(tasks.train, shard, *arguments) for shard in left]
            for shard, future in zip(left, futures, strict=True):
                while future is not None:
                    if self._stop[0]:
                        return []
                    with suppress(_dask().TimeoutError):  # before Python 3.11, not the built-in
                        future.exception(timeout=0.2)
                        results[shard.number], future = source._result(future, shard), None
            if None not in results.values():
                return list(results.values())
            arguments = replace(turn, updates=[]), (self._weights, self._lookup)
        raise RuntimeError("the workers keep failing; see their logs, and their memory limits")


class _Opaque:
    """Keeps Dask from searching a task's arguments, a vocabulary among them, for other tasks."""

    def __init__(self, function: Any, arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments


def _call(task: _Opaque) -> tuple[str, Any]:
    return _dask().get_worker().address, task.function(*task.arguments)


def _dask() -> Any:
    return _checks.optional_module("distributed", "distributed")


def _forget(client: Any, run: str) -> None:
    with suppress(Exception):  # the cluster may be gone
        if client.status == "running":
            client.run(tasks.forget, run, wait=True)
