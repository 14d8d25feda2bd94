"""Searching for the settings that score best on a validation file, within a time budget."""

import logging
import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.progress import progress_shown, word_progress
from fastembed.classifier import compression
from fastembed.classifier.examples import Examples
from fastembed.classifier.meter import Meter, parse_metric
from fastembed.classifier.network import Network
from fastembed.classifier.reading import HeldOut
from fastembed.classifier.settings import Settings, for_training
from fastembed.classifier.starting import untrained
from fastembed.classifier.training import trained
from fastembed.files.streams import File
from fastembed.formats.fasttext import CENTROIDS
from fastembed.training.session import DivergenceError

logger = logging.getLogger(__name__)

# Each moves by a random factor: its lowest and highest value, and the usual step in doublings.
_RANGES = {
    "epoch": (1, 100, 1.5),
    "lr": (0.01, 5, 1.2),
    "dim": (8, 400, 0.8),
    "bucket": (10_000, 10_000_000, 1.2),
    "dsub": (2, 16, 0.7),
}
_CHARACTER_NGRAMS = ((0, 0), (0, 0), (2, 5), (3, 6))
# The defaults, and then a change that rarely fails to help.
_OPENING_MOVES: list[dict[str, Any]] = [{}, {"epoch": 25, "lr": 0.5, "wordNgrams": 2}]
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


@dataclass(frozen=True)
class Search:
    validation: File
    measure: Callable[[Meter], float]
    predictions: int
    seconds: float
    model_bytes: int | None

    @classmethod
    def of(cls, tuning: Mapping[str, Any], others: Mapping[str, Any]) -> "Search | None":
        """Return the search that the arguments ask for. It can follow none of the `others`."""
        if not tuning.get("autotuneValidationFile"):
            if tuning.get("autotuneModelSize"):
                raise ValueError(
                    "autotuneModelSize needs an autotuneValidationFile; or else call quantize"
                )
            return None
        if refused := [name for name, value in others.items() if value]:
            raise ValueError(
                f"autotuning trains as many new models as its time allows; leave out {refused[0]}"
            )
        return cls.from_arguments(**tuning)

    @classmethod
    def from_arguments(
        cls,
        autotuneValidationFile: File,
        autotuneMetric: str = "f1",
        autotunePredictions: int = 1,
        autotuneDuration: float = 300,
        autotuneModelSize: str | int = "",
    ) -> "Search":
        size = re.fullmatch(r"(\d+)([kmg]?)", str(autotuneModelSize).lower())
        if autotuneModelSize and not size:
            raise ValueError(
                f"autotuneModelSize looks like '2M' or '500k', not {autotuneModelSize!r}"
            )
        return cls(
            autotuneValidationFile,
            parse_metric("autotuneMetric", autotuneMetric),
            checks.label_count("autotunePredictions", autotunePredictions),
            checks.number("autotuneDuration", autotuneDuration, 0),
            int(size[1]) * _UNITS[size[2]] if size and autotuneModelSize else None,
        )


def autotuned(
    examples: Examples, held_out: HeldOut, given: Mapping[str, Any], search: Search, began: float
) -> Network:
    """Return the best model found. The settings that were `given` are not searched."""
    start = for_training(given)
    fixed = {*given, *(["dim"] if start.pretrainedVectors else [])}
    point = {
        key: getattr(start, key) for key in ("epoch", "lr", "dim", "wordNgrams", "minn", "maxn")
    }
    point |= {"bucket": given.get("bucket", Settings.bucket), "dsub": 2}
    random, deadline = np.random.default_rng(start.seed), began + search.seconds
    best, best_score, trials = None, -math.inf, 0
    failure = "not even one model could be trained in that time; raise autotuneDuration"
    with word_progress("Tuning", unit=" trials") as advance, progress_shown(False):
        while (now := time.monotonic()) < deadline:
            if trials < len(_OPENING_MOVES):
                move = _OPENING_MOVES[trials]
            else:
                move = _random_move(point, random, (now - began) / search.seconds)
            if fixed & {"minn", "maxn"}:
                fixed |= {"minn", "maxn"}
            tried = point | {key: value for key, value in move.items() if key not in fixed}
            tried["wordNgrams"] = tried["wordNgrams"] if tried["bucket"] else 1
            tried["maxn"] = tried["maxn"] if tried["bucket"] else 0
            trials += 1
            try:
                network = _trial(examples, given, tried, search.model_bytes, deadline)
            except TimeoutError:
                break
            except (DivergenceError, MemoryError, _TooLargeError) as error:
                failure = str(error)
                continue
            score = np.nan_to_num(search.measure(Meter(network, *held_out, search.predictions, 0)))
            logger.info("trial %d scores %.4f with %s", trials, score, tried)
            if score > best_score:
                best, best_score, point = network, score, tried
            del network  # at most two models at a time
            advance(1)
    if best is None:
        raise RuntimeError(f"autotuning found no model in {search.seconds:g} s: {failure}")
    return best


class _TooLargeError(Exception):
    pass


def _trial(
    examples: Examples,
    given: Mapping[str, Any],
    point: dict[str, Any],
    size: int | None,
    deadline: float,
) -> Network:
    tuned = {key: value for key, value in point.items() if key != "dsub"}
    settings = for_training(dict(given) | tuned)
    network = trained(untrained(examples, settings), examples, deadline)[0]
    if size is None:
        return network
    outputs_too = len(network.lexicon.labels) >= CENTROIDS
    cutoff = compression.cutoff_for_size(network, size, point["dsub"], outputs_too)
    if cutoff < 2:
        raise _TooLargeError(f"none fits in {size:,} bytes; raise autotuneModelSize, or lower dim")
    network = trained(compression.pruned(network, cutoff), examples, deadline)[0]
    return compression.quantized(network, point["dsub"], True, outputs_too)


def _random_move(
    point: dict[str, Any], random: np.random.Generator, spent: float
) -> dict[str, Any]:
    """Step from the best point so far, less boldly as the time is spent."""
    move: dict[str, Any] = {}
    for key, (low, high, step) in _RANGES.items():
        value = np.clip(point[key] * 2 ** random.normal(0, step * (1 - 0.6 * spent)), low, high)
        move[key] = round(float(value), 4) if key == "lr" else round(value)
    move["wordNgrams"] = int(np.clip(point["wordNgrams"] + random.integers(-1, 2), 1, 5))
    if random.random() < 0.4:
        move["minn"], move["maxn"] = _CHARACTER_NGRAMS[random.integers(len(_CHARACTER_NGRAMS))]
    return move
