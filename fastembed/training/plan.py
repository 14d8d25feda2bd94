"""What a model hands to the trainer: arrays and numbers, checked before a kernel sees them."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fastembed._arrays import Ragged
from fastembed._kernels import Worker
from fastembed.training.senses import Senses
from fastembed.training.tables import Paths

_HOT_ROWS = 2048
_HOT_BYTES = 2**20  # of one matrix; a thread holds two copies
# Every thread corrects the same error in a hot row, and too many unseen corrections overshoot.
# This many uses between merges, summed over all threads, is safe at the default settings.
_UNSEEN_USES = 64
_LEAST_USEFUL_USES = 4
_POOL_ROWS = 96
_NEGATIVE_REUSE = 8
_DOCUMENT_SETS = 128
_DOCUMENT_POOL_VALUES = 40_000  # for each negative, so that very wide rows stay in cache too
_DOCUMENT_HOT_ROWS = 1024
_MOST_EVENNESS = 0.15  # for sharing noise: text is far below this, and walks on graphs above it
_UNSEEN_RING_STEPS = 512  # words in the window, times the positions before they are composed anew
_UNSEEN_SHARED_STEPS = 192  # the same over all threads, if the words had all their rows in common
_LINE_HOT_ROWS = 1024
_UNSEEN_LINES = 32
_BATCH = 4


@dataclass(frozen=True, eq=False)
class NegativeSampling:
    outputs: np.ndarray
    noise: np.ndarray
    negatives: int
    redraws: bool = False  # noise that hits the target; it needs two outputs or more
    evenness: float = 0.0  # of the words' counts


@dataclass(frozen=True, eq=False)
class HierarchicalSoftmax:
    outputs: np.ndarray
    paths: Paths


@dataclass(frozen=True, eq=False)
class EveryOutput:
    """Softmax, or else one-vs-all."""

    outputs: np.ndarray
    is_softmax: bool


@dataclass(frozen=True, eq=False)
class Documents:
    """Rows that join the context of every word in their document."""

    vectors: np.ndarray
    locks: np.ndarray | None
    joined_tags: int  # for "concatenate", as is the input row that pads short windows
    padding: int


@dataclass(frozen=True)
class Sharing:
    """How far a thread may delay and share updates to stay in its own cache."""

    hot_rows: int = 0
    uses_between_merges: int = 1
    negative_sets: int = 1
    negative_reuse: int = 1  # a power of two
    ring_patience: int = 0
    block_rows: int = 16  # of a window, that share one set of negatives
    batch: int = 1  # positions with a lone hidden vector that step together
    shares_noise: bool = False  # whether they meet the same negatives, as their only loss
    strands: int = 1  # documents that meet the same negatives in PV-DBOW


@dataclass(frozen=True, eq=False)
class Plan:
    """One epoch's model: input rows are composed into hidden vectors, which meet the losses.

    With `bags`, input i is the mean of bag i's parts, each 2 * row for a row of `inputs` or
    2 * row + 1 for one of `ngrams`. The composer "line" takes labelled lines of bags, not windows.
    """

    inputs: np.ndarray
    composer: Literal["each", "mean", "sum", "concatenate", "line"]
    window: int = 1
    shrink_windows: bool = True
    negative: NegativeSampling | None = None
    hierarchical: HierarchicalSoftmax | None = None
    every: EveryOutput | None = None
    bags: Ragged | None = None
    ngrams: np.ndarray | None = None
    overlap: float = 0.0  # the share of their rows that two running words have in common
    locks: np.ndarray | None = None  # scale the inputs' steps: one value, or one for each row
    ngram_locks: np.ndarray | None = None
    documents: Documents | None = None
    senses: Senses | None = None  # their own rows are `ngrams`
    is_frozen: bool = False  # only the documents change
    compute_loss: bool = False
    batch_words: int = 10_000  # words between changes of the rate

    def __post_init__(self) -> None:
        words, width = self.inputs.shape
        targets = len(self._outputs()[0]) if self.composer == "line" else words
        fits = [matrix.shape == (targets, self.hidden_width) for matrix in self._outputs()]
        fits += [
            matrix.dtype == np.float32 and matrix.flags["C" if self.is_frozen else "CARRAY"]
            for matrix in self.matrices()
        ]
        fits.append(self.negative is None or len(self.negative.noise) == targets)
        fits.append(not self.hierarchical or len(self.hierarchical.paths.offsets) == targets + 1)
        fits.append(self.locks is None or self.locks.shape in ((1,), (words,)))
        if self.bags is not None and self.ngrams is not None:
            bags = words + (len(self.senses.centres) if self.senses else 0)
            fits.append(self.composer == "line" or len(self.bags.offsets) == bags + 1)
            fits.append(self.ngrams.shape[1:] == (width,))
        if self.documents:
            fits += [
                self.documents.vectors.shape[1:] == (width,),
                0 <= self.documents.padding < words,
            ]
        if not all(fits):
            raise ValueError(
                "the model's weights, counts and tree do not describe the same words; "
                "change the vocabulary through build_vocab(update=True)"
            )

    def matrices(self) -> list[np.ndarray]:
        others = self.ngrams, self.documents.vectors if self.documents else None
        return [self.inputs, *self._outputs(), *(each for each in others if each is not None)]

    def with_matrices(self, matrices: list[np.ndarray]) -> "Plan":
        """Return the same plan on others in place of `matrices()`."""
        given = iter(matrices)
        fields: dict[str, Any] = {"inputs": next(given)}
        for name in ("negative", "hierarchical", "every"):
            if loss := getattr(self, name):
                fields[name] = replace(loss, outputs=next(given))
        if self.ngrams is not None:
            fields["ngrams"] = next(given)
        if self.documents:
            fields["documents"] = replace(self.documents, vectors=next(given))
        return replace(self, **fields)

    @property
    def chunks_per_merge(self) -> int:
        """0 if copies cannot be merged: each would number the senses in its own way."""
        return 0 if self.senses else 1

    @property
    def hidden_width(self) -> int:
        if self.composer == "concatenate" and self.documents:
            return (self.documents.joined_tags + 2 * self.window) * int(self.inputs.shape[1])
        return int(self.inputs.shape[1])

    @property
    def can_wait(self) -> bool:
        """For a batch. The ring's slots are soon used again, and locked steps need their ids."""
        tag_locks = self.documents.locks if self.documents else None
        return self.bags is None and self.locks is None and tag_locks is None

    def _outputs(self) -> list[np.ndarray]:
        return [loss.outputs for loss in (self.negative, self.hierarchical, self.every) if loss]

    def worker(self, threads: int, rate: float, stop: np.ndarray) -> Worker:
        """Return the state for one of `threads` threads that train at up to `rate`."""
        return Worker(self, self.sharing(threads, rate), stop)

    def sharing(self, threads: int, rate: float) -> Sharing:
        words, width = len(self.inputs), self.hidden_width
        hot = min(_HOT_ROWS, _HOT_BYTES // (4 * width))
        if self.composer == "line":
            uses = _UNSEEN_LINES // threads
            is_useful = threads > 1 and uses >= _LEAST_USEFUL_USES
            return Sharing(min(hot, _LINE_HOT_ROWS), uses) if is_useful else Sharing()
        if self.senses:  # whose rows are a third matrix to copy
            hot //= 2
        negatives = self.negative.negatives if self.negative else 0
        sets = min(max(_POOL_ROWS // (1 + negatives), 2), 16)
        haste = max(rate / 0.025, 1)
        # A small vocabulary is in cache anyway, and repeated noise would weigh more in it. So it
        # does at a high rate: at 0.05, full reuse cost subword vectors three points.
        reuse = min(_NEGATIVE_REUSE, 1 << (words // 4096).bit_length())
        reuse = max(reuse >> round(2 * math.log2(haste)), 1)
        if self.is_frozen:
            reuse = 1
        elif self.documents and reuse > 1:
            # A document's vector would learn noise that it met again soon, so a set's turn comes
            # round in a later document. That larger pool needs the cache more than hot rows do.
            sets = min(max(_DOCUMENT_POOL_VALUES // width, sets), _DOCUMENT_SETS)
            hot = min(hot, _DOCUMENT_HOT_ROWS)
        # On a walk, a window's vectors agree, so noise that they share adds up and blurs groups.
        is_even = self.negative is not None and self.negative.evenness > _MOST_EVENNESS
        block_rows, reuse = (1, 1) if is_even else (Sharing.block_rows, reuse)
        # Higher rates, wider windows and more negatives all make one use move a row further.
        force = haste * max(self.window / 5, negatives / 5, 1)
        force *= max(self.window, 1) if self.composer == "sum" else 1
        force *= 1 + 4 * self.overlap
        uses = int(_UNSEEN_USES / threads / force)
        # Words in one window share n-grams, so their copies in the ring overshoot in the same way.
        steps = min(_UNSEEN_RING_STEPS, _UNSEEN_SHARED_STEPS / max(threads * self.overlap, 1e-9))
        ring = max(int(steps / max(2 * self.window, 1) / haste), 1)
        ring = 0 if ring > 2 * self.window else ring
        can_share = negatives > 0 and reuse >= _BATCH and self.can_wait and not self.hierarchical
        strands = reuse if can_share and self.composer == "each" and not self.window else 1
        # Shared noise would overshoot against sums.
        shares_noise = can_share and self.composer in ("mean", "concatenate")
        if not shares_noise:
            batch = 1 if is_even else max(int(_BATCH / haste), 1)
        elif self.composer == "concatenate":  # whose wide rows cost the most to fetch
            batch = reuse
        else:  # a draw still serves `reuse` positions, as more cost one epoch two points
            batch = _BATCH if self.documents else reuse
            reuse //= batch
        if threads == 1 or uses < _LEAST_USEFUL_USES:
            hot, uses = 0, 1
        return Sharing(hot, uses, sets, reuse, ring, block_rows, batch, shares_noise, strands)
