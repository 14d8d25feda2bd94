"""The part of a plan that clusters each word's contexts into senses."""

from dataclasses import dataclass

import numpy as np

_COMMON_SHARE = 1e-4  # of the text; commoner words say ever less about a sense
_SAMPLE_WORDS = 2048


@dataclass(frozen=True, eq=False)
class Senses:
    """After the words' bags, the plan has one for each row of `centres`."""

    firsts: np.ndarray  # each word's first row of `centres` and `uses`, or -1
    most: int  # rows that such a word has
    centres: np.ndarray
    uses: np.ndarray
    threshold: float
    weights: np.ndarray
    sample: np.ndarray
    start: float  # the share of the epoch that passes before senses are chosen

    def typical(self, inputs: np.ndarray) -> np.ndarray:
        return typical_context(inputs, self.sample)


def context_weights(counts: np.ndarray, keep_chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's weight in a context, and a sample of words as they fill contexts."""
    counts = np.maximum(counts, 1)
    weights = _COMMON_SHARE / (_COMMON_SHARE + counts / counts.sum())
    sums = np.cumsum(counts * keep_chances * weights)
    sample = np.searchsorted(sums, (np.arange(_SAMPLE_WORDS) + 0.5) / _SAMPLE_WORDS * sums[-1])
    return weights.astype(np.float32), sample


def typical_context(inputs: np.ndarray, sample: np.ndarray) -> np.ndarray:
    return np.asarray(inputs[sample].mean(axis=0), np.float32)
