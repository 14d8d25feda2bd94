"""The tuning rules: how far threads may share negatives and delay updates at equal quality.

Each rule names the program in benchmarks/ that it rests on. A run logs what they chose.
"""

import math
from dataclasses import dataclass
from typing import Literal

Composer = Literal["skip-gram", "mean", "sum", "concatenate"]
Inputs = Literal["words", "subwords", "senses", "documents"]

_DEFAULT_RATE = 0.025
_QUEUE = 4
_LEAST_MERGE_INTERVAL = 4  # below this, merging private rows costs more than they save


@dataclass(frozen=True)
class Tuning:
    """The shortcuts that a worker takes. The defaults are the plain path."""

    private_rows: int = 0  # the commonest rows of each matrix, of which a thread has its own copy
    merge_interval: int = 1  # uses of a private row before its change goes to the shared one
    negative_sets: int = 1  # sets of negatives, which take turns
    negative_reuse: int = 1  # turns before a set is drawn again; a power of two
    subword_refresh: int = 0  # positions before a window's subwords are averaged again; 0 for never
    block_rows: int = 16  # words of a skip-gram window that share one set of negatives
    queued_positions: int = 1  # positions with a single hidden vector that are scored together
    shares_negatives: bool = False  # whether those positions share one set
    interleaved_documents: int = 1  # documents that PV-DBOW trains side by side, with one set


@dataclass(frozen=True)
class Workload:
    """What the rules need to know about a window model."""

    words: int
    width: int  # of a hidden vector
    composer: Composer
    window: int
    negatives: int
    has_tree: bool
    inputs: Inputs
    is_frozen: bool
    can_queue: bool
    relative_perplexity: float  # of the words' counts: 1 if all are equal
    ngram_overlap: float  # the share of their rows that two words of a window have in common


def for_windows(work: Workload, threads: int, rate: float) -> Tuning:
    relative_rate = max(rate / _DEFAULT_RATE, 1)
    reuse = negative_reuse(work, relative_rate)
    sets, is_large_pool = negative_sets(work), work.inputs == "documents" and reuse > 1
    if is_large_pool:
        sets = document_negative_sets(work)
    is_even = has_even_counts(work)
    reuse = 1 if is_even else reuse
    can_share = work.negatives > 0 and reuse >= _QUEUE and work.can_queue and not work.has_tree
    is_dbow = work.composer == "skip-gram" and not work.window
    documents = reuse if can_share and is_dbow else 1
    # Sums are longer than means, and shared negatives would overshoot against them.
    shares = can_share and work.composer in ("mean", "concatenate")
    if shares:
        queued, reuse = shared_queue(work, reuse)
    else:
        queued = 1 if is_even or not work.can_queue else queued_positions(relative_rate)
    interval = merge_interval(work, threads, relative_rate)
    has_private = threads > 1 and interval >= _LEAST_MERGE_INTERVAL
    return Tuning(
        private_rows=private_rows(work, is_large_pool) if has_private else 0,
        merge_interval=interval if has_private else 1,
        negative_sets=sets,
        negative_reuse=reuse,
        subword_refresh=subword_refresh(work, threads, relative_rate),
        block_rows=1 if is_even else Tuning.block_rows,
        queued_positions=queued,
        shares_negatives=shares,
        interleaved_documents=documents,
    )


def for_lines(width: int, threads: int) -> Tuning:
    """The classifier's threads may hold back 32 lines' changes to a row (fasttext_api.py)."""
    if threads == 1 or (interval := 32 // threads) < _LEAST_MERGE_INTERVAL:
        return Tuning()
    return Tuning(min(_rows_in_cache(width), 1024), interval)


def private_rows(work: Workload, is_large_pool: bool) -> int:
    """A third matrix of senses, or a large pool of negatives, needs cache too (hardware.py)."""
    rows = _rows_in_cache(work.width) // (2 if work.inputs == "senses" else 1)
    return min(rows, 1024) if is_large_pool else rows


def merge_interval(work: Workload, threads: int, relative_rate: float) -> int:
    """Every thread corrects the same error in a private row, and together they overshoot.

    At the default settings, 64 unmerged uses over all threads are safe (threads.py). Higher rates,
    wider windows, more negatives and shared n-grams each make one use move a row further.
    """
    step = relative_rate * max(work.window / 5, work.negatives / 5, 1)
    step *= max(work.window, 1) if work.composer == "sum" else 1
    step *= 1 + 4 * work.ngram_overlap
    return int(64 / threads / step)


def negative_sets(work: Workload) -> int:
    """About 96 rows stay in the first-level cache (hardware.py)."""
    return min(max(96 // (1 + work.negatives), 2), 16)


def document_negative_sets(work: Workload) -> int:
    """A document would learn negatives that it met again, so the pool is larger (doc2vec.py)."""
    return min(max(40_000 // work.width, negative_sets(work)), 128)


def negative_reuse(work: Workload, relative_rate: float) -> int:
    """Repeated negatives weigh more in a small vocabulary, which is in cache anyway.

    They do at a high rate too: at 0.05, full reuse cost subword vectors three points (word2vec.py).
    """
    reuse = 1 if work.is_frozen else min(8, 1 << (work.words // 4096).bit_length())
    return max(reuse >> round(2 * math.log2(relative_rate)), 1)


def has_even_counts(work: Workload) -> bool:
    """On walks a window's vectors agree, so shared negatives add up and blur groups (groups.py).

    Text is far below this mark, and walks on graphs are above it.
    """
    return work.relative_perplexity > 0.15


def queued_positions(relative_rate: float) -> int:
    """Queued steps do not see each other, so high rates queue fewer (word2vec.py)."""
    return max(int(_QUEUE / relative_rate), 1)


def shared_queue(work: Workload, reuse: int) -> tuple[int, int]:
    """Return how many positions share a set of negatives, and how often that set is reused.

    A set serves `reuse` positions in all, since more cost one epoch two points (word2vec.py).
    Concatenation keeps its reuse, because its wide rows cost the most to fetch (doc2vec.py).
    """
    if work.composer == "concatenate":
        return reuse, reuse
    queued = _QUEUE if work.inputs == "documents" else reuse
    return queued, reuse // queued


def subword_refresh(work: Workload, threads: int, relative_rate: float) -> int:
    """Words of one window share n-grams, so their cached means overshoot too (threads.py)."""
    steps = min(512, 192 / max(threads * work.ngram_overlap, 1e-9))
    positions = max(int(steps / max(2 * work.window, 1) / relative_rate), 1)
    return 0 if positions > 2 * work.window else positions


def batches_in_a_round(weights: int, batches_per_merge: int, threads: int) -> int:
    """Merging reads every weight, so a larger model has longer rounds (large.py).

    More threads share the same batches, since quality falls with the total between merges.
    """
    batches = batches_per_merge * min(max(weights // 2**21, 2), 128)
    return threads * max(batches // threads, 1)


def _rows_in_cache(width: int) -> int:
    return min(2048, 2**20 // (4 * width))
