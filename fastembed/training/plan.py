"""What a model hands to the trainer: arrays and numbers, checked before a kernel sees them."""

import os
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fastembed._kernels import Worker
from fastembed.training.tables import Paths

_HOT_ROWS = 2048
_HOT_BYTES = 2**20  # of one matrix; a thread holds two copies
# Every thread corrects the same error in a hot row, and too many unseen corrections overshoot.
# This many uses between merges, summed over all threads, is safe at the default settings.
_UNSEEN_USES = 64
_LEAST_USEFUL_USES = 4
_POOL_ROWS = 96
_NEGATIVE_REUSE = 8


@dataclass(frozen=True, eq=False)
class NegativeSampling:
    outputs: np.ndarray
    noise: np.ndarray
    negatives: int


@dataclass(frozen=True, eq=False)
class HierarchicalSoftmax:
    outputs: np.ndarray
    paths: Paths


@dataclass(frozen=True)
class Sharing:
    """How far a thread may delay and share updates to stay in its own cache."""

    hot_rows: int = 0
    uses_between_merges: int = 1
    negative_sets: int = 1
    negative_reuse: int = 1  # a power of two


@dataclass(frozen=True, eq=False)
class Plan:
    """One epoch's model: input rows are composed into hidden vectors, which meet the losses."""

    inputs: np.ndarray
    composer: Literal["each", "mean", "sum"]
    window: int
    shrink_windows: bool = True
    negative: NegativeSampling | None = None
    hierarchical: HierarchicalSoftmax | None = None
    locks: np.ndarray | None = None  # scale the inputs' steps: one value, or one for each row
    compute_loss: bool = False
    batch_words: int = 10_000  # words between changes of the rate

    def __post_init__(self) -> None:
        words = len(self.inputs)
        fits = [matrix.shape == self.inputs.shape for matrix in self.matrices()]
        fits += [matrix.dtype == np.float32 and matrix.flags.carray for matrix in self.matrices()]
        fits.append(self.negative is None or len(self.negative.noise) == words)
        fits.append(self.hierarchical is None or len(self.hierarchical.paths.offsets) == words + 1)
        fits.append(self.locks is None or self.locks.shape in ((1,), (words,)))
        if not all(fits):
            raise ValueError(
                "the model's weights, counts and tree do not describe the same words; "
                "change the vocabulary through build_vocab(update=True)"
            )

    def matrices(self) -> list[np.ndarray]:
        losses = (self.negative, self.hierarchical)
        return [self.inputs, *(loss.outputs for loss in losses if loss)]

    def worker(self, threads: int, rate: float, stop: np.ndarray) -> Worker:
        """Return the state for one of `threads` threads that train at up to `rate`."""
        return Worker(self, self.sharing(threads, rate), stop)

    def sharing(self, threads: int, rate: float) -> Sharing:
        words, width = self.inputs.shape
        negatives = self.negative.negatives if self.negative else 0
        sets = min(max(_POOL_ROWS // (1 + negatives), 2), 16)
        # A small vocabulary is in cache anyway, and repeated noise would weigh more in it.
        reuse = min(_NEGATIVE_REUSE, 1 << (words // 4096).bit_length())
        # Higher rates, wider windows and more negatives all make one use move a row further.
        force = max(rate / 0.025, 1) * max(self.window / 5, negatives / 5, 1)
        force *= self.window if self.composer == "sum" else 1
        uses = int(_UNSEEN_USES / threads / force)
        sets = int(os.environ.get("X_SETS", sets))
        reuse = int(os.environ.get("X_REUSE", reuse))
        if threads == 1 or uses < _LEAST_USEFUL_USES:
            return Sharing(negative_sets=sets, negative_reuse=reuse)
        hot = int(os.environ.get("X_HOT", min(_HOT_ROWS, _HOT_BYTES // (4 * width))))
        return Sharing(hot, uses, sets, reuse)
