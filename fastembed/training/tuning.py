"""The tuning rules: how far threads may share negatives and delay updates at equal quality.

Each rule names the program in benchmarks/ that it rests on. A run logs what they chose.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

Composer = Literal["skip-gram", "mean", "sum", "concatenate"]
Inputs = Literal["words", "subwords", "senses", "documents"]

_DEFAULT_RATE = 0.025
_LEAST_MERGE_INTERVAL = 16  # below this, merging private rows costs about what they save
_TEXT_WEIGHT = 3.75  # so 8 negatives stand for the 30 that a word meets at the default settings


@dataclass(frozen=True)
class Tuning:
    """The shortcuts that a worker takes. The defaults are the plain path."""

    private_rows: int = 0  # the commonest rows of each matrix, of which a thread has its own copy
    merge_interval: int = 1  # uses of a private row before its change goes to the shared one
    damps_merges: bool = False  # whether that change is cut if other threads have made it already
    cached_uses: int = 1  # uses of a bag's mean before its change goes to the bag's rows
    shares_means: bool = False  # whether threads keep the common words' means between batches
    tile_size: int = 0  # hidden vectors that share one set of negatives; 0 for no tiles
    tile_columns: int = 16  # the most words that a block of skip-gram meets in one step
    document_run: int = 8  # neighbours that PV-DM takes from each stretch of a batch
    least_weight: float = 1.0  # how many times a tile's negative counts, where slopes are uneven
    most_weight: float = 1.0  # and where they are as even as in text
    full_gain: float = 2.4  # of the control variate, which tells the two apart (_native/noise.pxd)
    sharers: int = 1  # windows of a tile that hold one input row, whose negatives count in each
    negative_sets: int = 1  # outside tiles: sets of negatives that are drawn ahead
    block_rows: int = 16  # words of a skip-gram window that step together
    queued_positions: int = 1  # positions with a single hidden vector that are scored together
    uses_for_a_line: int = 1  # the classifier counts one in so many uses of its input rows


@dataclass(frozen=True)
class Workload:
    """What the rules need to know about a window model."""

    words: int
    width: int  # of a hidden vector
    composer: Composer
    window: int
    shrinks: bool  # whether each position draws a reach up to the window's
    negatives: int
    has_tree: bool
    inputs: Inputs
    is_frozen: bool
    has_locks: bool
    has_even_counts: bool  # as walks on a graph have

    @property
    def mean_context(self) -> int:
        return self.window + 1 if self.shrinks else 2 * self.window


@lru_cache(maxsize=16)  # which a call on a few sentences would notice
def for_windows(work: Workload, threads: int, rate: float) -> Tuning:
    relative_rate = max(rate / _DEFAULT_RATE, 1)
    queued = queued_positions(work, relative_rate)
    if work.is_frozen:
        # Drawing negatives would take half of the time, so about 40,000 are drawn once. Each
        # document reads on from a random place among them (doc2vec.py).
        sets = max(49_152 // (1 + work.negatives), 2) if work.negatives else 1
        return Tuning(negative_sets=sets, queued_positions=queued)
    # A cached mean misses what other words do to its n-grams, which matters more the longer the
    # steps are. With a tree, shared means cost five points (word2vec.py).
    step = relative_rate * max(work.mean_context / 6, 1)
    bears_delay = step <= 2 and not (work.has_tree or work.has_locks)
    tuning = Tuning(
        cached_uses=16 if bears_delay else 4,
        shares_means=bears_delay and threads > 1 and work.inputs == "subwords",
        negative_sets=min(max(96 // (1 + work.negatives), 2), 16),  # which fit in the first cache
        block_rows=1 if work.has_even_counts else Tuning.block_rows,
        queued_positions=queued,
    )
    # Among many even counts, private rows gain no speed and slow the learning (walks.py).
    if threads > 1 and (work.words < 4096 or not work.has_even_counts):
        safe = safe_merge_interval(work, threads, relative_rate)
        tuning = replace(
            tuning,
            private_rows=private_rows(work, threads),
            merge_interval=max(safe, _LEAST_MERGE_INTERVAL),
            damps_merges=safe < _LEAST_MERGE_INTERVAL,
        )
    return with_tiles(tuning, work, relative_rate)


def with_tiles(tuning: Tuning, work: Workload, relative_rate: float) -> Tuning:
    """A tile's steps do not see each other, so high rates and few words take small tiles, or none
    (groups.py). Fewer negatives make noisier steps, which analogies show first (word2vec.py)."""
    step = relative_rate * (max(work.mean_context, 1) ** 0.5 if work.composer == "sum" else 1)
    if not 0 < work.negatives <= 64 or work.words < 512 or work.window > 2**16 or step > 8:
        return tuning
    size = 32 if step <= 2 else 8 if step <= 4 else 4
    # A negative takes a whole tile's pushes at once. A rare word in a small corpus has too few
    # steps to even that out, and the loss stays higher.
    words_for_a_block = 512 if work.has_even_counts else 8192 if work.inputs == "subwords" else 4096
    size = min(size, 4 * max(work.words // words_for_a_block, 2), 4 * max(16_384 // work.width, 1))
    most = max(_TEXT_WEIGHT / relative_rate, 1)
    tuning = replace(
        tuning,
        private_rows=min(tuning.private_rows, 1024),  # a tile's rows leave less of the cache
        merge_interval=min(tuning.merge_interval, 32),  # and each of its uses is a larger step
        tile_size=size,
        tile_columns=16 if step <= 2 else 8,
        most_weight=most,
    )
    if work.composer == "skip-gram":
        # Where groups are faint, walks have slopes that are more even than text's (walks.py).
        goes_on = work.has_even_counts and work.inputs == "words" and work.words >= 4096
        return replace(tuning, most_weight=2 * most, full_gain=4.2) if goes_on else tuning
    if work.composer == "concatenate":  # each place in a window has output weights of its own
        return replace(tuning, least_weight=1.25, most_weight=1.25)
    if work.inputs != "documents":  # a run of 32 alike windows costs half a point of analogies
        size = min(size, 16)
    most /= 2 if work.has_even_counts else 1
    sharers = min(work.mean_context, size)
    return replace(tuning, tile_size=size, most_weight=most, full_gain=1.45, sharers=sharers)


def for_lines(width: int, line_length: float, threads: int) -> Tuning:
    """The classifier's threads may hold back 32 lines' changes to a row (fasttext_api.py).

    A line's rows share its step, so in long lines it takes several uses to make one such change.
    """
    if threads == 1 or (interval := 32 // threads) < 4:
        return Tuning()
    uses = min(max(int(line_length / 16), 1), 16)
    return Tuning(min(_rows_in_cache(width), 1024), interval, uses_for_a_line=uses)


def private_rows(work: Workload, threads: int) -> int:
    """A rare row's copy is seldom merged, so it misses more as threads are added (threads.py)."""
    rows = _rows_in_cache(work.width) // (1 if work.inputs == "words" else 2)
    return min(rows, max(8192 // threads, 128))


def safe_merge_interval(work: Workload, threads: int, relative_rate: float) -> int:
    """Every thread corrects the same error in a private row, and together they overshoot.

    At the default settings, 64 unmerged uses over all threads are safe without damping
    (threads.py). The long run that a large vocabulary implies bears a little more, and two threads
    twice that, since they can at worst turn an error round. Higher rates, wider windows and more
    negatives each make one use move a row further.
    """
    step = relative_rate * max(work.window / 5, work.negatives / 5, 1)
    step *= max(work.window, 1) if work.composer == "sum" else 1
    if work.words < 32_768:
        return int(64 / threads / step)
    return int((128 if threads <= 2 else 64 / (threads - 1)) / step)


def shared_means(words: int, epoch_words: int) -> int:
    """Return how many words are used often enough in an epoch to repay keeping their means.

    Each takes two rows, so with a third of the words they need less than the finished vectors.
    """
    return min(words, max(words // 3, 4096), epoch_words // 512)


def queued_positions(work: Workload, relative_rate: float) -> int:
    """Queued steps do not see each other, so high rates and even counts queue fewer (word2vec.py).

    A bag's mean may leave the cache meanwhile, and a queued step forgets its rows' locks.
    """
    if work.inputs in ("subwords", "senses") or work.has_locks or work.has_even_counts:
        return 1
    return max(int(4 / relative_rate), 1)


def batches_in_a_round(weights: int, batches_per_merge: int, threads: int) -> int:
    """A round copies each row that it needs, so a larger model has longer ones (large.py).

    More threads share the same batches, since quality falls with the total between merges.
    """
    batches = batches_per_merge * min(max(weights // 2**21, 2), 8)
    return threads * max(batches // threads, 1)


def early_round(batches_done: float) -> float:
    """Return the most batches that a round may hold after so many of a run.

    At first the matrices grow by feeding on each other, which copies that are apart cannot do. So
    a round adds only a share to what has been trained (threads.py).
    """
    return max(batches_done / 8, 1)


def round_slack(workers: int) -> float:
    """Few workers miss less of each other's work, so their rounds may be longer (cluster.py)."""
    return max(8 / workers, 1)


def outer_step(workers: int) -> float:
    """Return the scale for changes that a merge does not damp.

    Within a round no worker builds on what the others learn, and common rows follow the rest more
    slowly. A longer step makes up for that (threads.py).
    """
    return 1 + 0.2 * (1 - 1 / workers)


def _rows_in_cache(width: int) -> int:
    return min(2048, 2**20 // (4 * width))
