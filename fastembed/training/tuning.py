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
_TILE = 16
_RUN = 4
_WIDEST_RUN_REACH = 5.5  # that of a shrinking window of 10
_MANY_THREADS = 8
_LEAST_MERGE_INTERVAL = 4  # below this, merging private rows costs more than they save


@dataclass(frozen=True)
class Tuning:
    """The shortcuts that a worker takes. The defaults are the plain path."""

    private_rows: int = 0  # the commonest rows of each matrix, of which a thread has its own copy
    merge_interval: int = 1  # uses of a private row before its change goes to the shared one
    negative_sets: int = 1  # sets of negatives, which take turns
    negative_reuse: int = 1  # turns before a set is drawn again; a power of two, or 0 for never
    subword_refresh: int = 0  # positions before a window's subwords are averaged again; 0 for never
    block_rows: int = 16  # words of a skip-gram window that share one set of negatives
    queued_positions: int = 1  # positions with a single hidden vector that are scored together
    shares_negatives: bool = False  # whether those positions share one set
    tile_stretches: int = 1  # stretches of a batch whose positions share one set of negatives
    tile_run: int = 1  # neighbouring positions that each stretch gives to such a tile
    borrows_rows: bool = False  # whether private rows are held for a few tiles only
    uses_for_a_line: int = 1  # the classifier counts one in so many uses of its input rows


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
    has_locks: bool
    relative_perplexity: float  # of the words' counts: 1 if all are equal
    ngram_overlap: float  # the share of their rows that two words of a window have in common
    shrinks: bool = True  # whether each position draws a reach up to the window's

    @property
    def mean_reach(self) -> float:
        return (self.window + 1) / 2 if self.shrinks else self.window


def for_windows(work: Workload, threads: int, rate: float) -> Tuning:
    relative_rate = max(rate / _DEFAULT_RATE, 1)
    if work.is_frozen:
        return for_inference(work, relative_rate)
    reuse = negative_reuse(work, relative_rate)
    sets, is_large_pool = negative_sets(work), work.inputs == "documents" and reuse > 1
    if is_large_pool:
        sets = document_negative_sets(work)
    is_even = has_even_counts(work)
    reuse = 1 if is_even else reuse
    interval = merge_interval(work, threads, relative_rate)
    is_contended = threads > 1 and has_hot_rows(work)
    has_private = is_contended and interval >= _LEAST_MERGE_INTERVAL
    refresh = subword_refresh(work, threads, relative_rate)
    is_crowded = is_contended and threads >= _MANY_THREADS and not has_private
    stretches, run = (1, 1) if refresh else tile_shape(work, relative_rate, is_crowded)
    borrows = is_crowded and stretches * run > 1 and work.inputs != "documents"
    # For the documents that tiles do not take. Sums are long, and would overshoot.
    shares = work.inputs == "documents" and work.composer in ("mean", "concatenate")
    if shares := shares and reuse >= _QUEUE and can_share(work):
        queued, reuse = shared_queue(work, reuse)
    else:
        queued = 1 if is_even or not can_queue(work) else queued_positions(relative_rate)
    return Tuning(
        private_rows=private_rows(work, is_large_pool or borrows) if has_private or borrows else 0,
        merge_interval=interval if has_private else 1,
        borrows_rows=borrows,
        negative_sets=sets,
        negative_reuse=reuse,
        subword_refresh=refresh,
        block_rows=1 if is_even else Tuning.block_rows,
        queued_positions=queued,
        shares_negatives=shares,
        tile_stretches=stretches,
        tile_run=run,
    )


def for_inference(work: Workload, relative_rate: float) -> Tuning:
    """Drawing negatives would take half of the time, so about 40,000 are drawn once. Each document
    reads on from a random place among them (doc2vec.py)."""
    queued = queued_positions(relative_rate) if can_queue(work) and not has_even_counts(work) else 1
    sets = max(49_152 // (1 + work.negatives), 2) if work.negatives else 1
    return Tuning(negative_sets=sets, negative_reuse=0, queued_positions=queued)


def for_lines(width: int, line_length: float, threads: int) -> Tuning:
    """The classifier's threads may hold back 32 lines' changes to a row (fasttext_api.py).

    A line's rows share its step, so in long lines it takes several uses to make one such change.
    """
    if threads == 1 or (interval := 32 // threads) < _LEAST_MERGE_INTERVAL:
        return Tuning()
    uses = min(max(int(line_length / 16), 1), 16)
    return Tuning(min(_rows_in_cache(width), 1024), interval, uses_for_a_line=uses)


def private_rows(work: Workload, is_cache_busy: bool) -> int:
    """Senses, a large pool of negatives or borrowing leave less cache for them (hardware.py)."""
    rows = _rows_in_cache(work.width) // (2 if work.inputs == "senses" else 1)
    return min(rows, 1024) if is_cache_busy else rows


def merge_interval(work: Workload, threads: int, relative_rate: float) -> int:
    """Every thread corrects the same error in a private row, and together they overshoot.

    At the default settings, 64 unmerged uses over all threads are safe (threads.py). The long run
    that a large vocabulary implies bears a little more, and two threads twice that, since they can
    at worst turn an error round. Higher rates, wider windows, more negatives and shared n-grams
    each make one use move a row further.
    """
    step = relative_rate * max(work.window / 5, work.negatives / 5, 1)
    step *= max(work.window, 1) if work.composer == "sum" else 1
    step *= 1 + 4 * work.ngram_overlap
    if work.words < 32_768:
        return int(64 / threads / step)
    return int((128 if threads <= 2 else 64 / (threads - 1)) / step)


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
    reuse = min(8, 1 << (work.words // 4096).bit_length())
    return max(reuse >> round(2 * math.log2(relative_rate)), 1)


def has_even_counts(work: Workload) -> bool:
    """On walks a window's vectors agree, so shared negatives add up and blur groups (groups.py).

    Text is far below this mark, and walks on graphs are above it.
    """
    return work.relative_perplexity > 0.15


def has_hot_rows(work: Workload) -> bool:
    """Among many even counts, private rows gain no speed and slow the learning (walks.py)."""
    return work.words < 4096 or not has_even_counts(work)


def queued_positions(relative_rate: float) -> int:
    """Queued steps do not see each other, so high rates queue fewer (word2vec.py)."""
    return max(int(_QUEUE / relative_rate), 1)


def shared_queue(work: Workload, reuse: int) -> tuple[int, int]:
    """Return how many positions share a set of negatives, and how often that set is reused.

    A set serves `reuse` positions in all. Concatenation keeps half of its reuse as well, because
    its wide rows cost the most to fetch (doc2vec.py).
    """
    return (reuse, reuse // 2) if work.composer == "concatenate" else (_QUEUE, reuse // _QUEUE)


def can_queue(work: Workload) -> bool:
    """A bag's cached mean is soon overwritten, and a queued step forgets its rows' locks."""
    return work.inputs in ("words", "documents") and not work.has_locks


def can_share(work: Workload) -> bool:
    return work.negatives > 0 and not (work.has_tree or work.has_locks)


def tile_shape(work: Workload, relative_rate: float, is_crowded: bool) -> tuple[int, int]:
    """Return a tile's stretches, and the run that it takes from each; or (1, 1) for no tiles.

    Neighbouring positions are fastest, but their vectors agree, so their pushes on a shared
    negative add up. Only a large vocabulary of text bears that, and only four such pushes
    (groups.py, doc2vec.py, word2vec.py). The means of wide windows agree too well even for four.
    """
    is_skip_gram = work.composer == "skip-gram"
    is_dbow = is_skip_gram and work.inputs == "documents"
    is_mean = work.composer == "mean" and can_queue(work)
    if not can_share(work) or not (is_mean or is_skip_gram) or (is_dbow and work.window):
        return 1, 1
    size = min(int(_TILE / relative_rate), work.words // 256)
    is_large_text = negative_reuse(work, relative_rate) >= _QUEUE and not has_even_counts(work)
    if size < _QUEUE:
        return 1, 1
    if is_dbow:
        return size, 1
    if is_skip_gram:  # on text, a block for each window is faster still (hardware.py)
        if is_large_text:
            return (size // _RUN, _RUN) if is_crowded else (1, 1)
        return (size, 1) if is_crowded or has_even_counts(work) else (1, 1)
    if not is_large_text or work.mean_reach > _WIDEST_RUN_REACH:
        return (size, 1) if is_crowded and work.inputs == "words" else (1, 1)
    return min(size, 2 * negative_reuse(work, relative_rate)) // _RUN, _RUN


def subword_refresh(work: Workload, threads: int, relative_rate: float) -> int:
    """Words of one window share n-grams, so their cached means overshoot too (threads.py)."""
    steps = min(512, 192 / max(threads * work.ngram_overlap, 1e-9))
    positions = max(int(steps / max(2 * work.window, 1) / relative_rate), 1)
    return 0 if positions > 2 * work.window else positions


def batches_in_a_round(weights: int, batches_per_merge: int, threads: int) -> int:
    """A round copies each row that it needs, so a larger model has longer ones (large.py).

    More threads share the same batches, since quality falls with the total between merges.
    """
    batches = batches_per_merge * min(max(weights // 2**21, 2), 8)
    return threads * max(batches // threads, 1)


def early_round(batches_done: float) -> float:
    """Return the most batches that a round may hold after so many of a run.

    At first the matrices grow by feeding on each other, which copies that are apart cannot do. So
    a round adds only a share to what has been trained (workers.py).
    """
    return max(batches_done / 8, 1)


def round_slack(workers: int) -> float:
    """Few workers miss less of each other's work, so their rounds may be longer (cluster.py)."""
    return max(8 / workers, 1)


def outer_step(workers: int) -> float:
    """Return the scale for changes that a merge does not damp.

    Within a round no worker builds on what the others learn, and common rows follow the rest more
    slowly. A longer step makes up for that (workers.py).
    """
    return 1 + 0.2 * (1 - 1 / workers)


def _rows_in_cache(width: int) -> int:
    return min(2048, 2**20 // (4 * width))
