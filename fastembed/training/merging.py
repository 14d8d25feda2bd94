"""The rule that merges workers' copies of rows, in deterministic rounds and on a cluster.

Independent changes should add up. But workers that saw the same error each corrected all of it, and
their sum would overshoot. So the sum S of a row's changes d is scaled by

    min(step, (sum of |d|^2 + allowance) / |S|^2),

which leaves orthogonal changes whole, and turns large equal ones into about their mean. The step is
1 for one worker, and a little more for several (`tuning.outer_step`).

A few directions are far steeper than the rest, above all the one that the other matrix's rows have
in common. Workers agree along those even where they learnt different things across them. So the
part along the steepest axis, the part along the next few and the remainder each have their own
scale.

Workers also agree when each pushes a rare row a little way towards a distant goal, and those pushes
must add up. The allowance lets them: it is the squared change that one worker makes to a common
row, which is as far as a row moves before it has corrected its error.
"""

import mmap
from dataclasses import dataclass

import numpy as np

from fastembed.training._rounds import MOST_AXES, mean_squares, steepest_axes
from fastembed.training.tuning import outer_step

COMMONEST_ROWS = 32  # whose changes set the allowance
_SAMPLED_ROWS = 512  # whose changes set the axes
_VALUES_FOR_AN_AXIS = 8  # so GloVe's four sums for a row, which must stay positive, are never mixed


@dataclass(frozen=True, eq=False)
class Copies:
    """One worker's copies of some rows of a matrix. A kernel adds one as it first needs a row."""

    shared: np.ndarray
    rows: np.ndarray  # of which the first `count[0]` are in use, as of the values
    values: np.ndarray
    count: np.ndarray
    places: np.ndarray  # for each shared row: 1 + the place of its copy, or 0 if it has none

    @classmethod
    def room_for(cls, shared: np.ndarray) -> "Copies":
        """Only the pages that are written take memory. NumPy would ask for huge ones."""
        memory = mmap.mmap(-1, max(shared.nbytes, 4), access=mmap.ACCESS_COPY)
        values = np.frombuffer(memory, np.float32, shared.size).reshape(shared.shape)
        rows, places = (np.zeros(max(len(shared), 1), np.int32) for _ in range(2))
        return cls(shared, rows, values, np.zeros(1, np.int32), places)

    @classmethod
    def of(cls, shared: np.ndarray, rows: np.ndarray, values: np.ndarray) -> "Copies":
        places = np.zeros(len(shared), np.int32)
        places[rows] = np.arange(1, len(rows) + 1)
        return cls(shared, rows, values, np.array([len(rows)], np.int32), places)

    def changes(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(self.values[places] - self.shared[self.rows[places]])

    def commonest_changes(self) -> np.ndarray:
        places = self.places[:COMMONEST_ROWS]
        return self.changes(places[places > 0] - 1)

    def clear(self) -> None:
        self.places[self.rows[: self.count[0]]] = self.count[0] = 0


@dataclass(frozen=True, eq=False)
class Rule:
    """What `merge_rows` needs for one matrix in one round."""

    axes: np.ndarray
    allowance: list[float]  # for each part of a change
    step: float


def rules_for(matrices: list[list[Copies]], commonest_changes: list[np.ndarray]) -> list[Rule]:
    """Return a rule for each matrix, given each worker's copies of it."""
    axes = list(map(_axes_of, matrices))
    allowances = list(map(mean_squares, commonest_changes, axes))
    # An n-gram's row is a small part of its word, so it moves far before it has corrected an error.
    # Hence no matrix is allowed more, across the axes, than another of its width.
    sizes = [(x.shape[1], allowance[-1]) for x, allowance in zip(axes, allowances, strict=True)]
    rules = []
    for copies, own_axes, allowance in zip(matrices, axes, allowances, strict=True):
        if allowance[-1]:
            least = min(size for width, size in sizes if size and width == own_axes.shape[1])
            allowance = allowance * (least / allowance[-1])
        rules.append(Rule(own_axes, allowance.tolist(), outer_step(len(copies))))
    return rules


def _axes_of(copies: list[Copies]) -> np.ndarray:
    stride = sum(int(each.count[0]) for each in copies) // _SAMPLED_ROWS + 1
    sample = np.concatenate([each.changes(np.arange(0, each.count[0], stride)) for each in copies])
    return steepest_axes(sample, min(sample.shape[1] // _VALUES_FOR_AN_AXIS, MOST_AXES))
