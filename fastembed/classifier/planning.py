"""Training a classifier, for `train_supervised`, the command and `TextClassifier` alike."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed import presets
from fastembed._base import checks
from fastembed.classifier.examples import Examples
from fastembed.classifier.meter import Meter, parse_metric
from fastembed.classifier.network import Network
from fastembed.classifier.reading import HeldOut
from fastembed.classifier.settings import Settings, changed, for_training, inherited
from fastembed.classifier.starting import untrained
from fastembed.classifier.training import History, Validation, trained
from fastembed.text.subwords import to_bytes


class UndertrainedWarning(UserWarning):
    """Training ended before the classifier had learned its texts."""


@dataclass(frozen=True)
class Plan:
    """What a user has asked for. It is checked before any text is read."""

    given: Mapping[str, Any]  # the settings that were given, or inherited
    settings: Settings
    preset: str | None
    old: Network | None  # the classifier to continue

    @classmethod
    def of(cls, given: Mapping[str, Any], preset: Any, old: Network | None) -> "Plan":
        if preset not in (None, "good"):
            raise ValueError(f"a classifier's preset is 'good' or None, not {preset!r}")
        given = given if old is None else inherited(old.settings, given)
        return cls(given, for_training(given), preset, old)

    def train(
        self, examples: Examples, more_labels: Collection[bytes] = (), **running: Any
    ) -> tuple[Network, History]:
        """`running` holds the arguments of `trained`."""
        settings, known = self.settings, self.old.lexicon.labels if self.old else ()
        check_class_weight(settings, {*known, *more_labels, *examples.labels.tokens})
        _warn_of_forgetting(self.old, examples)
        if self.preset:
            settings = _with_preset(settings, examples, self.given)
        return trained(untrained(examples, settings, self.old, more_labels), examples, **running)


def _with_preset(settings: Settings, examples: Examples, given: Mapping[str, Any]) -> Settings:
    """Return the settings that suit these examples, apart from those that were given."""
    words, labels = (int(each.counts.sum()) for each in (examples.words, examples.labels))
    sizes = len(examples), words, len(examples.labels.tokens), labels
    chosen = presets.for_classifier(*sizes, settings.loss if "loss" in given else None)
    chosen["bucket"] = Settings.bucket
    if "minn" in given or "maxn" in given:
        chosen |= {"minn": settings.minn, "maxn": settings.maxn}
    chosen = {name: given.get(name, value) for name, value in chosen.items()}
    if not chosen["bucket"] or (chosen["wordNgrams"] < 2 and not chosen["maxn"]):
        chosen |= {"bucket": 0, "wordNgrams": 1, "minn": 0, "maxn": 0}
    return changed(settings, chosen)


def check_class_weight(settings: Settings, labels: Collection[bytes]) -> None:
    for name in settings.class_weight if isinstance(settings.class_weight, dict) else ():
        if to_bytes(settings.with_prefix(name)) not in labels:
            raise ValueError(f"{name!r} has a class weight, but no text has that label; correct it")


def validation_on(
    held_out: HeldOut, settings: Settings, metric: str | None, patience: Any
) -> Validation:
    """Whoever weighs the classes cares for the rare ones, so then each class counts equally."""
    metric = metric or ("macroF1" if settings.class_weight else "f1")
    measure = parse_metric("the validation metric", metric)
    patience, held = checks.optional_integer("patience", patience, 1), list(held_out.runs)

    def score(network: Network) -> float:
        return float(np.nan_to_num(measure(Meter(network, held, held_out.name, 1, 0))))

    return Validation(score, patience)


def _warn_of_forgetting(old: Network | None, examples: Examples) -> None:
    if old is None:
        return
    present, counts = set(examples.labels.tokens), old.lexicon.label_counts
    absent = counts[[label not in present for label in old.lexicon.labels]].sum()
    if 4 * absent > counts.sum():
        warnings.warn(
            f"{examples.name} lacks labels that were {absent / counts.sum():.0%} of the "
            "classifier's earlier examples, and it will learn not to predict them; mix in some "
            "texts that have them",
            stacklevel=4,
        )


def warn_if_undertrained(history: History, settings: Settings, examples: Examples) -> None:
    """The loss must still be high, and either falling fast or given too few steps to start falling.

    A loss that stays high after many steps comes from noisy labels, and more would not help.
    """
    losses, shares = history.epoch_losses, examples.labels.counts / examples.labels.counts.sum()
    if not (losses and settings.lr and len(shares) > 1):
        return
    guessing, last = max(losses[0], -shares @ np.log(shares)), losses[-1]
    effort = settings.lr * settings.epoch * len(examples) / presets.classifier_effort(len(shares))
    is_falling = last > 0.5 * guessing and losses[len(losses) // 2] - last > 0.15 * guessing
    has_peaked = history.best_epoch not in (None, len(losses))
    if (is_falling or effort < 0.2) and last > (0.9 if has_peaked else 0.3) * guessing:
        warnings.warn(
            f"the classifier is probably undertrained: its loss was still {last:.3g} in the last "
            f"epoch, and guessing gives about {guessing:.3g}; raise epoch and lr, or leave them to "
            "the preset 'good'",
            UndertrainedWarning,
            stacklevel=3,
        )
