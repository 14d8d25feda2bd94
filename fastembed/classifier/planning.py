"""Training a classifier, for `train_supervised`, the command and `TextClassifier` alike."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastembed import presets
from fastembed._base import checks
from fastembed.classifier import calibration
from fastembed.classifier.examples import Examples
from fastembed.classifier.meter import Meter, parse_metric
from fastembed.classifier.network import Network
from fastembed.classifier.reading import HeldOut
from fastembed.classifier.settings import Settings, changed, for_training, inherited
from fastembed.classifier.starting import untrained
from fastembed.classifier.tasks import class_weights_of
from fastembed.classifier.training import History, Validation, trained
from fastembed.text.subwords import to_bytes
from fastembed.vectors.loading import pretrained_vectors

_SPARED_SHARE = 0.02
_EXPECTED_TEXTS = 10  # a label that should have this many is not absent by chance


class UndertrainedWarning(UserWarning):
    """Training ended before the classifier had learned its texts."""


class MissingLabelsError(ValueError):
    """The texts to continue on lack labels that the classifier has."""

    def __str__(self) -> str:
        name, labels = self.args
        labels = [x.decode(errors="replace") if isinstance(x, bytes) else x for x in labels]
        return (
            f"{name} has no text with the labels {labels!r:.200}, so the classifier would forget "
            "them; mix in some of their earlier texts, or retire them with a class weight of 0"
        )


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
        _check_has_old_labels(self.old, examples, settings)
        is_held = None
        if self.preset:
            settings = _with_preset(settings, examples, self.given)
            if settings.loss in ("softmax", "ova") and settings.epoch and settings.lr:
                is_held = calibration.held_out(examples, settings.seed)
        if is_held is None:
            network = untrained(examples, settings, self.old, more_labels)
            network, history = trained(network, examples, **running)
        else:
            network, history = self._calibrated(examples, is_held, settings, more_labels, running)
        network.settings.pretrainedVectors = self.settings.pretrainedVectors  # as it was given
        return network, history

    def _calibrated(
        self,
        examples: Examples,
        is_held: np.ndarray,
        settings: Settings,
        more_labels: Collection[bytes],
        running: dict[str, Any],
    ) -> tuple[Network, History]:
        """Unless the held-out texts can be spared, a trial run goes without them."""
        rest, held = (examples.chosen(marks, settings) for marks in (~is_held, is_held))
        weights = class_weights_of(settings, examples)
        if weights is not None:
            weights = weights[held.labels.rows_among(examples.labels.tokens)[:-1]]
        can_spare = len(held) <= _SPARED_SHARE * len(examples)
        how = running if can_spare else {"validation": running.get("validation")}
        labels = [*more_labels, *(x for x in held.labels.tokens if settings.minCountLabel <= 1)]
        network, history = trained(untrained(rest, settings, self.old, labels), rest, **how)
        found = calibration.fitted(network, held, weights)
        if not can_spare:
            del network, rest
            network = untrained(examples, settings, self.old, more_labels)
            network, history = trained(network, examples, **running)
        return found.applied_to(network), replace(history, threshold=found.threshold)


def _with_preset(settings: Settings, examples: Examples, given: Mapping[str, Any]) -> Settings:
    """Return the settings that suit these examples, apart from those that were given."""
    words, labels = (int(each.counts.sum()) for each in (examples.words, examples.labels))
    sizes = len(examples), words, len(examples.labels.tokens), labels
    chosen = presets.for_classifier(*sizes, settings.loss if "loss" in given else None)
    if settings.pretrainedVectors:  # read once, since a trial run needs them too
        wv = pretrained_vectors(settings.pretrainedVectors, errors="surrogateescape")
        settings, chosen["dim"] = replace(settings, pretrainedVectors=wv), wv.vector_size
        if "maxn" in given and vars(wv).get("bucket"):
            chosen["bucket"] = vars(wv)["bucket"]
    if "minn" in given or "maxn" in given:
        chosen |= {"minn": settings.minn, "maxn": settings.maxn}
    chosen = {name: given.get(name, value) for name, value in chosen.items()}
    if not chosen["bucket"] or (chosen["wordNgrams"] < 2 and not chosen["maxn"]):
        chosen |= {"bucket": 0, "wordNgrams": 1, "minn": 0, "maxn": 0}
    return changed(settings, chosen)


def check_class_weight(settings: Settings, labels: Collection[bytes]) -> None:
    if isinstance(settings.class_weight, dict):
        named = {to_bytes(settings.with_prefix(name)): name for name in settings.class_weight}
        check_weighted_classes(named, labels)


def check_weighted_classes(named: Mapping[Any, Any], classes: Collection[Any]) -> None:
    """A weight for an absent class is a typing error, unless every class that is here has one."""
    absent = [name for key, name in named.items() if key not in classes]
    if absent and not named.keys() >= set(classes):
        raise ValueError(
            f"{absent[0]!r} has a class weight, but no text has that label; correct it, or give "
            "every label a weight"
        )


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


def _check_has_old_labels(old: Network | None, examples: Examples, settings: Settings) -> None:
    """Training without a label's texts teaches a classifier never to predict it."""
    if old is None:
        return
    weights = settings.class_weight if isinstance(settings.class_weight, dict) else {}
    excused = {to_bytes(settings.with_prefix(name)) for name, x in weights.items() if not x}
    excused.update(examples.labels.tokens)
    counts = old.lexicon.label_counts
    shares = counts / counts.sum() * [label not in excused for label in old.lexicon.labels]
    shares[counts <= 1] = 0  # such as those that were only announced
    if shares.sum() > 0.25 or shares.max() * len(examples) >= _EXPECTED_TEXTS:
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        raise MissingLabelsError(examples.name, [old.lexicon.labels[at] for at in order])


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
