"""Refining trained vectors by linear maps, which leave an ordinary model that can train on."""

import timeit
from typing import TYPE_CHECKING

import numpy as np

from fastembed import _checks
from fastembed._arrays import aligned_empty, row_slices
from fastembed.training.tables import are_even

if TYPE_CHECKING:
    from fastembed.models.word2vec import Word2Vec

_FITTED_WORDS = 30_000  # the commonest; rarer words' vectors are mostly noise
_LEAST_VARIANCE = 1e-4  # as a share of the largest; below it, whitening would blow up rounding
_TIMED_ROWS = 8192
_TIME_MARGIN = 6  # whole matrices miss the cache, and fresh memory can triple the time


def refine(
    self: "Word2Vec",
    vector_size: int | None = None,
    context_weight: float = 0.3,
    whitening: float | None = None,
) -> None:
    """Improve the trained vectors in place, and optionally make them shorter.

    Each word's vector gains some of its output vector, the direction that all words share is
    shrunk, and the other directions are evened out. Subwords and output vectors change to match, so
    the model can still predict and be trained further.

    Parameters
    ----------
    vector_size : int, optional
        Keep only this many directions, the most useful ones. By default the size stays. Training
        192 values and keeping 100 gives better vectors than training 100.
    context_weight : float, default 0.3
        How much of its output vector each word gains. It has no effect without negative sampling.
    whitening : float, optional
        How far the directions' variances are evened out, from 0 for not at all to 1 for fully. By
        default it is 0.5 for text with 60,000 words or more, and falls to 0 at 10,000 words. It is
        also 0 where the counts are even, as in walks. There the weak directions hold only noise.
    """
    if self.file_kind not in ("Word2Vec", "FastText"):
        raise TypeError(f"only Word2Vec and FastText can be refined, not {self.file_kind}")
    width = self.wv.vector_size
    size = width if vector_size is None else _checks.integer("vector_size", vector_size, 1, width)
    context_weight = _checks.number("context_weight", context_weight, 0, 10)
    self._check_can_train()
    if whitening is None:
        whitening = _usual_whitening(self._counts())
    whitening = _checks.number("whitening", whitening, 0, 1)
    self._fit_outputs()
    outputs = {x: getattr(self, x) for x in ("syn1neg", "syn1") if hasattr(self, x)}
    if not any(rows.any() for rows in outputs.values()):
        raise RuntimeError("the model has not been trained; call train before refine")
    fitted = min(max(len(self.wv) // 3, 10 * width), _FITTED_WORDS)
    common = np.argsort(-self._counts(), kind="stable")[:fitted]
    before = np.asarray(self.wv.vectors[common], np.float32)
    if (contexts := outputs.get("syn1neg")) is None:  # a tree's outputs belong to no word
        contexts, context_weight = self.wv.vectors, 0
    centre = contexts[common].mean(axis=0)
    to_inputs = context_weight * _likeness(contexts[common] - centre, before - before.mean(axis=0))
    mixed = before + (contexts[common] - centre) @ to_inputs
    turn = _evening(mixed, size, whitening)
    additions = mapped(contexts, to_inputs @ turn)
    additions -= centre @ to_inputs @ turn
    undo = _least_squares(mixed @ turn, before)
    outputs = {name: mapped(rows, undo.T) for name, rows in outputs.items()}
    self._map_inputs(turn, additions)
    vars(self).update(outputs, vector_size=size)


def seconds_to_refine(model: "Word2Vec", size: int) -> float:
    """Estimate the time from that of mapping a sample of the rows, which is most of the work."""
    words, *others = model._weights(model._inputs(), False)().matrices()
    sample, matrix = words[:_TIMED_ROWS], np.eye(words.shape[1], size, dtype=np.float32)
    seconds = min(timeit.repeat(lambda: mapped(sample, matrix), number=1, repeat=2))
    rows = 5 * len(words) + sum(map(len, others)) + 10 * min(len(words) // 3, _FITTED_WORDS)
    return _TIME_MARGIN * seconds * rows / len(sample)


def _usual_whitening(counts: np.ndarray) -> float:
    return 0 if are_even(counts) else float(np.interp(len(counts), (10_000, 60_000), (0, 0.5)))


def mapped(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    result = aligned_empty((len(rows), matrix.shape[1]))
    for place in row_slices(rows):
        np.matmul(rows[place], matrix, out=result[place])
    return result


def add_mapped(totals: np.ndarray, rows: np.ndarray, matrix: np.ndarray) -> None:
    for place in row_slices(rows):
        totals[place] += rows[place] @ matrix


def _least_squares(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    inverse = np.linalg.pinv((rows.T @ rows).astype(float), 1e-6, hermitian=True)
    return np.asarray(inverse @ (rows.T @ targets), np.float32)


def _likeness(contexts: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return the map that makes the contexts most like the inputs, and as long."""
    matrix = _least_squares(contexts, inputs)
    return matrix * (np.linalg.norm(inputs) / (np.linalg.norm(contexts @ matrix) or 1))


def _evening(rows: np.ndarray, size: int, whitening: float) -> np.ndarray:
    """Return a map onto the rows' principal directions, each scaled towards the same spread.

    The mean is shrunk rather than removed, since it serves the model's scores as their bias.
    """
    moments, mean = (rows.T @ rows).astype(float) / len(rows), rows.mean(axis=0, dtype=float)
    variances, directions = (x[..., ::-1][..., :size] for x in np.linalg.eigh(moments))
    variances = np.maximum(variances, _LEAST_VARIANCE * variances[0])
    largest = np.linalg.eigvalsh(moments - np.outer(mean, mean))[-1]
    capped = np.minimum(variances, max(largest, variances[-1]))
    evened = capped ** (1 - whitening)
    evened *= capped.sum() / evened.sum()
    return np.asarray(directions * np.sqrt(evened / variances), np.float32)
