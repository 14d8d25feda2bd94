"""Joining the changes that workers made to their own copies of a matrix, over a long round."""

from collections.abc import Sequence

import numpy as np

from fastembed.training._rounds import BOLDNESS

Changes = Sequence[tuple[np.ndarray, np.ndarray]]  # for each worker: rows' numbers, and changes

_SAMPLED_ROWS = 512  # of each worker
_POWER_STEPS = 8


def merge(matrix: np.ndarray, changes: Changes) -> tuple[np.ndarray, np.ndarray]:
    """Change the matrix; return the rows that changed, and their new values.

    The changes are damped where they agree, as in `merge_copies`. But all rows have one steep
    direction, set by what the other matrix's rows have in common, and in a long round each worker
    corrects all of the error along it. That part is damped by itself, since its agreement would
    also shrink what the workers learnt in other directions.
    """
    rows, axis = np.unique(np.concatenate([each for each, _ in changes])), _steepest(changes)
    sums = np.zeros((len(rows), matrix.shape[1]), np.float32)
    apart, apart_along = np.zeros((2, len(rows)), np.float32)
    for own_rows, values in changes:
        sums[places := np.searchsorted(rows, own_rows)] += values
        apart[places] += _squares(values)
        apart_along[places] += np.einsum("ij,j->i", values, axis) ** 2
    along = np.einsum("ij,j->i", sums, axis)
    across_scale = _damping(BOLDNESS * (apart - apart_along), _squares(sums) - along**2)
    sums *= across_scale[:, None]
    sums += np.outer(along * (_damping(apart_along, along**2) - across_scale), axis)
    sums += matrix[rows]
    matrix[rows] = sums
    return rows, sums


def _steepest(changes: Changes) -> np.ndarray:
    """Return the unit vector that the changes lie along most, or zeros if there are none."""
    sample = np.concatenate([values[:: len(values) // _SAMPLED_ROWS + 1] for _, values in changes])
    sample /= np.sqrt(_squares(sample) + 1e-30)[:, None]
    axis = sample[:1].sum(axis=0)
    for _ in range(_POWER_STEPS):  # einsum, because BLAS's idle threads would slow local workers
        axis = np.einsum("ij,i->j", sample, np.einsum("ij,j->i", sample, axis))
        axis /= max(float(np.linalg.norm(axis)), 1e-30)
    return np.asarray(axis)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _damping(apart: np.ndarray, together: np.ndarray) -> np.ndarray:
    apart = np.maximum(apart, 1e-30)
    return np.asarray(apart / np.maximum(together, apart))
