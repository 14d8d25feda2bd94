"""What workers do with their shards of the corpus, which stay with them between tasks."""

import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._base.arrays import extended_with, release_pages
from fastembed._base.spool import Budget
from fastembed.corpus.base import HeldIds, Holding
from fastembed.corpus.encoded import BATCH_WORDS, Encoded
from fastembed.corpus.split import SplitTexts
from fastembed.counts.tiling import Resources
from fastembed.counts.windows import Window, count_here
from fastembed.distributed.calls import own_address
from fastembed.distributed.shards import Span, part_of
from fastembed.tasks.sentences import EncodedSentences
from fastembed.tasks.windows import WindowWeights
from fastembed.text._encode import WordTable
from fastembed.training.task import Outcome, Worker, checksum
from fastembed.training.threads import hogwild

_LEAST_BATCH_WORDS = 2**12


@dataclass(frozen=True, eq=False)
class Shard:
    """All that a worker needs to read its part again, if it takes over from a lost one."""

    run: str
    number: int
    texts: SplitTexts
    spans: list[Span]
    budget: Budget
    threads: int


@dataclass(frozen=True, eq=False)
class Census:
    """The words of some shards."""

    packed: tuple[np.ndarray, np.ndarray]
    counts: np.ndarray
    lines: int
    checksum: int
    addresses: list[str]  # of the worker that holds each shard

    def table(self) -> WordTable:
        (words := WordTable()).unpack(*self.packed)
        return words


@dataclass(frozen=True, eq=False)
class Round:
    number: int  # in the training call
    seed: int
    share: tuple[float, float]  # of the epoch
    rates: tuple[float, float]
    hot_rows: int  # these are exchanged before the next round
    sends_cold_rows: bool  # all the others, which travel during the next round


_corpora: dict[tuple[str, int], Encoded] = {}


def corpus_of(shard: Shard) -> Encoded:
    if (key := (shard.run, shard.number)) not in _corpora:
        with part_of(shard.texts, shard.spans) as part:
            _corpora[key] = part.encode(Holding(shard.threads, shard.budget, packs=False))
    return _corpora[key]


def count(shard: Shard) -> Census:
    corpus = corpus_of(shard)
    packed = corpus.keys.packed()  # type: ignore[union-attr]
    total = zlib.crc32(packed[0].data, checksum(corpus.ids, corpus.offsets))
    return Census(packed, corpus.counts, len(corpus.offsets) - 1, total, [own_address()])


def add_up(first: Census, second: Census) -> Census:
    words, ids = first.table(), np.arange(len(second.counts), dtype=np.int32)
    words.absorb(second.table(), ids)
    counts = extended_with(first.counts.astype(np.int64), len(words), 0)
    counts[ids] += second.counts
    lines, total = first.lines + second.lines, first.checksum ^ second.checksum
    return Census(words.packed(), counts, lines, total, first.addresses + second.addresses)


def count_pairs(shard: Shard, rows: dict[Any, int], window: Window) -> np.ndarray:
    source = HeldIds(corpus_of(shard), None).read(Holding(1))
    resources = Resources(shard.budget.memory, shard.budget.folder, shard.threads)
    if not source.word_count:
        return np.zeros((0, 3), np.int32)
    return np.asarray(count_here(source, rows, window, resources).cells[:])


def train(
    shard: Shard,
    sentences: EncodedSentences,
    weights: WindowWeights,
    turn: Round,
    stop: np.ndarray,
) -> list[Outcome]:
    """Train on the round's share of a shard, cut to the word so that all workers end together."""
    first, last = (round(share * sentences.words) for share in turn.share)
    per_thread = math.ceil((last - first) / BATCH_WORDS / shard.threads)
    count = min(per_thread * shard.threads, math.ceil((last - first) / _LEAST_BATCH_WORDS))
    cuts = np.linspace(first, last, count + 1).round().astype(int).tolist()
    rates = np.linspace(*turn.rates, count + 1).tolist()
    tuning = weights.tuning(shard.threads, max(rates))

    def work(worker: Worker[Any], at: int) -> Outcome:
        batch, number = sentences.batch(*cuts[at : at + 2]), shard.number << 44 | cuts[at]
        return worker.train(batch, turn.seed, number, *rates[at : at + 2])

    found = list(hogwild(lambda _: weights.worker(tuning, stop), work, range(count), shard.threads))
    for array in sentences.corpus.ids, sentences.corpus.offsets:
        release_pages(array)
    return found


def forget(run: str) -> None:
    for key in [key for key in _corpora if key[0] == run]:
        del _corpora[key]
