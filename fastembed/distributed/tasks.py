"""What runs on a worker. Its shards and their copies of the model stay there between tasks."""

import zlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastembed._arrays import aligned_copy, release_pages, row_slices
from fastembed._spool import Budget
from fastembed.counts.tiling import Resources
from fastembed.counts.windows import Window, count_here
from fastembed.distributed.shards import Span, reader_of
from fastembed.tasks.sentences import EncodedSentences, Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.text.corpus import Corpus, encode_files
from fastembed.text.encoded import EncodedCorpus
from fastembed.text.readers import LineSentence
from fastembed.text.source import Source
from fastembed.training.task import Batch, Outcome, Worker, checksum
from fastembed.training.threads import hogwild

Rows = list[tuple[np.ndarray, np.ndarray]]  # for each matrix: some rows' numbers, and values


@dataclass(frozen=True, eq=False)
class Shard:
    """All that a worker needs to read its part again, if it takes over from a lost one."""

    run: str
    number: int
    reader: LineSentence
    spans: list[Span]
    budget: Budget
    threads: int


@dataclass(frozen=True, eq=False)
class Turn:
    version: int  # of the model, once `updates` are applied
    updates: Rows
    seed: int
    share: tuple[float, float]  # of the epoch
    rates: tuple[float, float]
    first_rows: int | None  # report the changes to only so many


@dataclass(eq=False)
class _Replica:
    weights: WindowWeights
    base: list[np.ndarray]  # the rows as the client last had them
    batches: list[Batch[Any]]
    version: int


_corpora: dict[tuple[str, int], Corpus] = {}
_replicas: dict[tuple[str, int], _Replica] = {}


def _corpus_of(shard: Shard) -> Corpus:
    if (key := (shard.run, shard.number)) not in _corpora:
        reader = reader_of(shard.reader, shard.spans)
        _corpora[key] = encode_files(reader, shard.threads, shard.budget)
    return _corpora[key]


def count(shard: Shard) -> tuple[Any, np.ndarray, int, int]:
    """Return the shard's packed words, their counts, its number of sentences and a checksum."""
    corpus = _corpus_of(shard)
    packed = corpus.keys.packed()  # type: ignore[union-attr]
    total = zlib.crc32(packed[0].data, checksum(corpus.ids, corpus.offsets))
    return packed, corpus.counts, len(corpus.offsets) - 1, total


def count_pairs(shard: Shard, rows: dict[Any, int], window: Window) -> np.ndarray:
    encoded = EncodedCorpus.__new__(EncodedCorpus)
    encoded._corpus = _corpus_of(shard)
    resources = Resources(shard.budget.memory, shard.budget.folder, shard.threads)
    if not len(encoded._corpus.ids):
        return np.zeros((0, 3), np.int32)
    source = Source(encoded, 1, False, shard.budget, None)
    return np.asarray(count_here(source, rows, window, resources).cells[:])


def train(shard: Shard, turn: Turn, model: Any = None) -> tuple[Rows, int, float, bool] | None:
    """Return the changes, words trained, loss and divergence; None if it needs the whole model."""
    key = shard.run, shard.number
    if model is not None:
        _replicas[key] = _new_replica(shard, model[0], model[1], turn.version)
    elif key not in _replicas or _replicas[key].version != turn.version - 1:
        return None
    replica = _replicas[key]
    matrices, replica.version = replica.weights.matrices(), turn.version
    for matrix, base, (rows, values) in zip(matrices, replica.base, turn.updates, strict=False):
        matrix[rows] = base[rows] = values
    trained, loss, diverged = _train_share(replica, shard, turn)
    changes = [
        _changes(*pair, turn.first_rows) for pair in zip(matrices, replica.base, strict=True)
    ]
    return changes, trained, loss, diverged


def _new_replica(shard: Shard, weights: WindowWeights, lookup: Lookup, version: int) -> _Replica:
    corpus = _corpus_of(shard)
    batches = list(EncodedSentences(corpus, lookup.selection_for(corpus)).batches())
    base = [np.array(matrix) for matrix in weights.matrices()]
    return _Replica(weights.with_matrices([aligned_copy(x) for x in base]), base, batches, version)


def _train_share(replica: _Replica, shard: Shard, turn: Turn) -> Outcome:
    first, last = (round(share * len(replica.batches)) for share in turn.share)
    rates = np.linspace(*turn.rates, last - first + 1).tolist()
    new_worker = partial(replica.weights.worker, replica.weights.tuning(shard.threads, max(rates)))

    def work(worker: Worker[Any], at: int) -> Outcome:
        batch, number = replica.batches[first + at], shard.number << 40 | first + at
        return worker.train(batch, turn.seed, number, *rates[at : at + 2])

    found = list(hogwild(new_worker, work, range(last - first), shard.threads))
    for array in (corpus := _corpus_of(shard)).ids, corpus.offsets:
        release_pages(array)
    return sum(x[0] for x in found), sum(x[1] for x in found), any(x[2] for x in found)


def _changes(
    matrix: np.ndarray, base: np.ndarray, first_rows: int | None
) -> tuple[np.ndarray, np.ndarray]:
    is_changed = np.zeros(len(matrix[:first_rows]), bool)
    for place in row_slices(matrix[:first_rows]):
        is_changed[place] = (matrix[place] != base[place]).any(axis=1)
    changes = matrix[rows := np.flatnonzero(is_changed).astype(np.int32)]
    changes -= base[rows]
    return rows, changes


def forget(run: str) -> None:
    for held in (_corpora, _replicas):
        for key in [key for key in held if key[0] == run]:
            del held[key]
