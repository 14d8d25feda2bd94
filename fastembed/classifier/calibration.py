"""Scaling a classifier's scores so that its probabilities are as often right as they say.

This is temperature scaling (Guo et al. 2017). The factor goes into the output rows, so the order of
the labels stays, and the original fastText gives the same probabilities.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastembed.classifier.examples import Examples
from fastembed.classifier.network import Network
from fastembed.classifier.tasks import line_weights_of

_HELD_SHARE = 0.2
_LEAST_HELD, _MOST_HELD = 40, 4000
_MOST_SCORES = 2**22
_COMMON_LABEL = 5  # the texts of a rarer one are never held out
_SCALES = 0.02, 2.0
_THRESHOLDS = np.arange(1, 19) / 20


class Calibration(NamedTuple):
    scale: float
    threshold: float  # for "ova": the least probability of a label that gave the best micro-F1

    def applied_to(self, network: Network) -> Network:
        return replace(network, outputs=np.asarray(network.outputs) * np.float32(self.scale))


def held_out(examples: Examples, seed: int) -> np.ndarray | None:
    """Mark the texts to calibrate on, unless there are too few."""
    counts = examples.labels.counts
    rarest = [
        np.minimum.reduceat(counts[x.values], x.offsets[:-1]) for _, x, _ in examples.blocks()
    ]
    common = np.flatnonzero(np.concatenate(rarest) >= _COMMON_LABEL)
    size = min(int(_HELD_SHARE * len(common)), _MOST_HELD, _MOST_SCORES // len(counts))
    if size < _LEAST_HELD or len(counts) < 2:
        return None
    is_held = np.zeros(len(examples), bool)
    is_held[np.random.default_rng(seed).choice(common, size, replace=False)] = True
    return is_held


def fitted(network: Network, held: Examples, class_weights: np.ndarray | None) -> Calibration:
    """Find the factor that makes the labels of texts that the network has not seen likeliest."""
    from scipy.optimize import minimize_scalar
    from scipy.special import expit, logsumexp

    tokens, places = (
        np.array(held.words.tokens, object),
        held.labels.rows_among(network.lexicon.labels),
    )
    lines, labels, weights = [], [], []
    for block in held.blocks():
        lines += [b" ".join(tokens[ids]) for ids in block.words.split()]
        labels += [places[ids] for ids in block.labels.split()]
        weights.append(line_weights_of(block, class_weights))
    scores = network.means(network.dictionary.encode(lines)[0]) @ np.asarray(network.outputs).T
    is_true, weight = np.zeros(scores.shape, bool), np.concatenate(weights)
    for row, own in zip(is_true, labels, strict=True):
        row[own[own >= 0]] = True
    is_softmax = network.settings.loss == "softmax"
    # As in Platt's method, no text is taken as certain, which bounds the factor on easy data.
    doubt = 1 / (len(lines) + 2)
    targets = is_true / np.maximum(is_true.sum(1, keepdims=True), 1) if is_softmax else is_true
    targets = (1 - doubt) * targets + doubt / scores.shape[1]
    gains = (targets * scores).sum(1)

    def loss(scale: float) -> float:
        scaled = scale * scores
        totals = logsumexp(scaled, 1) if is_softmax else np.logaddexp(0, scaled).sum(1)
        return float(weight @ (totals - scale * gains))

    if not weight.any():
        return Calibration(1, 0.5)
    scale = minimize_scalar(loss, bounds=_SCALES, options={"xatol": 0.002}).x
    chances = expit(scale * scores)
    f1 = [
        (chances[is_true] >= x).sum() / ((chances >= x).sum() + is_true.sum()) for x in _THRESHOLDS
    ]
    best = _THRESHOLDS[f1 >= np.max(f1)]
    return Calibration(float(scale), float(best[np.abs(best - 0.5).argmin()]))
