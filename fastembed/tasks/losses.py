"""The losses: each has output rows, and says which of them a target meets."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fastembed.training.tables import Noise, Paths


@dataclass(frozen=True, eq=False)
class NegativeSampling:
    kind: ClassVar[str] = "negative sampling"
    outputs: np.ndarray
    noise: Noise
    negatives: int
    redraws: bool = False  # a negative that is the target; this needs two outputs or more

    @property
    def targets(self) -> int:
        return len(self.noise.table)


@dataclass(frozen=True, eq=False)
class HierarchicalSoftmax:
    kind: ClassVar[str] = "hierarchical softmax"
    outputs: np.ndarray
    paths: Paths

    @property
    def targets(self) -> int:
        return len(self.paths.offsets) - 1


@dataclass(frozen=True, eq=False)
class EveryOutput:
    """Softmax, or else one-vs-all."""

    kind: ClassVar[str] = "every output"
    outputs: np.ndarray
    is_softmax: bool

    @property
    def targets(self) -> int:
        return len(self.outputs)


Loss = NegativeSampling | HierarchicalSoftmax | EveryOutput
