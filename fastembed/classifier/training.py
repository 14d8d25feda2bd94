"""Running a task under fastText's API, and keeping the epoch that validates best."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fastembed._base.arrays import aligned_copy, trainable
from fastembed._base.settings import fixed
from fastembed.classifier.examples import Examples
from fastembed.classifier.network import Network
from fastembed.classifier.settings import Settings
from fastembed.classifier.tasks import line_task, window_task
from fastembed.formats.fasttext import flip_nodes
from fastembed.formats.fields import Array, Field
from fastembed.tasks.lines import LineWeights
from fastembed.tasks.subspace import Subspace
from fastembed.training.callbacks import checked_callbacks
from fastembed.training.model import Model, SavedSettings
from fastembed.training.run import Schedule
from fastembed.training.session import Report
from fastembed.vectors.quantization import decoded

logger = logging.getLogger(__name__)

_MATRICES = "_words", "_ngrams", "_outputs"
_USES_FOR_A_SUBSPACE = 2  # words in an epoch, for each row


@dataclass(frozen=True)
class Validation:
    score: Callable[[Network], float]  # higher is better
    patience: int | None  # epochs without a better score, after which training stops


@dataclass(frozen=True)
class History:
    """What each epoch gave."""

    epoch_losses: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    threshold: float = 0.5  # the probability from which a text has one of several labels

    @property
    def best_epoch(self) -> int | None:
        """Counting from 1. Among equals it is the last, which has learned the most."""
        scores = self.validation_scores
        return len(scores) - int(np.argmax(scores[::-1])) if scores else None


ShownAs = Callable[[Network, History], object]


def trained(
    network: Network,
    examples: Examples,
    deadline: float = math.inf,
    *,
    validation: Validation | None = None,
    shown_as: ShownAs = lambda network, history: network,
    callbacks: Sequence[Any] = (),
    **checkpointing: Any,
) -> tuple[Network, History]:
    """Train, taking over the network's arrays. Raises TimeoutError after a monotonic `deadline`.

    `shown_as` makes the model that callbacks see.
    """
    callbacks = checked_callbacks(callbacks)
    model = _NetworkModel(network, validation, shown_as, checkpointing)
    return model.train(examples, callbacks, deadline)


class _NetworkModel(Model):
    """A network in training. A checkpoint holds its matrices, and the examples give the rest."""

    _file_kind = "fastText checkpoint"
    _saved_fields = (
        *Model._saved_fields,
        SavedSettings(""),
        *map(Field, ("train_count", "epoch_losses", "_fixed")),
        Field("_scores", "validation_scores", default=()),
        *(Array(name, name[1:], ndim=2) for name in _MATRICES),
        *(Array(f"_best{name}", f"best.{name[1:]}", ndim=2, default=None) for name in _MATRICES),
    )
    _subspace: Subspace | None = None
    _subspace_epoch = 0  # in which it was made

    def __init__(
        self,
        network: Network,
        validation: Validation | None,
        shown_as: ShownAs,
        checkpointing: dict[str, Any],
    ) -> None:
        settings = network.settings
        self._configure(vars(settings) | checkpointing | {"workers": settings.thread})
        self._network, self._validation, self._shown_as = network, validation, shown_as
        self._fixed = fixed(settings) | {"validating": validation is not None}
        self._scores: list[float] = []
        is_tree, outputs = settings.loss == "hs", decoded(network.outputs)
        self._outputs = trainable(flip_nodes(outputs) if is_tree else outputs)
        self._words = trainable(decoded(network.words))
        if settings.pretrainedVectors or outputs.any():  # or else it continues no model
            self._note_pretrained(self._words)

    def train(
        self, examples: Examples, callbacks: Sequence[Any], deadline: float
    ) -> tuple[Network, History]:
        network, settings = self._network, self._network.settings
        task: Any
        if network.is_supervised:
            task, buckets = line_task(network, examples, self._matrices)
            self._lines, rows = task.store.lines, len(self._words) + len(buckets.rows)
            # Writing back reads every row. When it happens changes the result a little, so a run
            # that should repeat exactly stays with whole rows.
            is_worthwhile = task.size > _USES_FOR_A_SUBSPACE * rows
            if is_worthwhile and settings.thread > 1 and not settings.deterministic:
                task = replace(task, weights=partial(self._line_weights, task.weights))
        else:
            task, buckets = window_task(network, examples, self._matrices, bool(callbacks))
            self._lines = len(examples)
        self._network, self._ngrams = replace(network, buckets=buckets), np.asarray(buckets.rows)
        self._shapes = [getattr(self, name).shape for name in _MATRICES]
        if self._validation:  # a fault in its file or its metric should not wait for an epoch
            self._validation.score(self._current())
        schedule = Schedule(settings.seed, 0, settings.epoch, (settings.lr, 0), "lr")
        wants_loss = network.is_supervised or bool(callbacks)
        self._train(lambda: task, schedule, callbacks, wants_loss, deadline)
        return self._current(), self._history()

    def _line_weights(self, whole: Callable[[], LineWeights]) -> LineWeights:
        """The outputs turn ever more slowly, so each subspace serves longer than the last."""
        epoch = len(self.epoch_losses)
        if self._subspace is None or epoch >= 4 * self._subspace_epoch:
            self._write_back()
            self._subspace = Subspace.of(whole(), self._network.settings.thread)
            self._subspace_epoch = epoch
        return self._subspace.weights if self._subspace else whole()

    def _write_back(self) -> None:
        if (subspace := self._subspace) is not None:
            self._subspace = None
            subspace.write_back()

    def _check_before_saving(self) -> None:
        self._write_back()

    def _matrices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if [getattr(self, name).shape for name in _MATRICES] != self._shapes:
            raise ValueError("the checkpoint's weights do not fit these texts; remove it")
        return self._words, self._ngrams, self._outputs

    def _current(self) -> Network:
        self._write_back()
        words, ngrams, outputs = self._matrices()
        outputs = flip_nodes(outputs) if self._network.settings.loss == "hs" else outputs
        buckets = self._network.buckets.with_rows(ngrams)
        return replace(self._network, words=words, buckets=buckets, outputs=outputs)

    def _history(self) -> History:
        return History([loss / self._lines for loss in self.epoch_losses], list(self._scores))

    def _shown(self) -> object:
        return self._shown_as(self._current(), self._history())

    def _fixed_settings(self) -> dict[str, Any]:
        return fixed(Settings()) | {"validating": False} | self._fixed

    def _record(self, report: Report) -> None:
        super()._record(report)
        if self._validation is None:
            return
        self._scores = [*self._scores, score := self._validation.score(self._current())]
        logger.info("epoch %d scores %.4f on the validation set", len(self._scores), score)
        is_best = self._history().best_epoch == len(self._scores)
        is_last = len(self._scores) == self._network.settings.epoch or self._stops_early()
        for name in _MATRICES:
            best = vars(self).pop(f"_best{name}", None)
            if is_best:
                del best  # before its successor is made
                vars(self)[f"_best{name}"] = None if is_last else aligned_copy(getattr(self, name))
            elif is_last:
                getattr(self, name)[:] = best
            else:
                vars(self)[f"_best{name}"] = best

    def _stops_early(self) -> bool:
        if not (self._scores and self._validation and self._validation.patience):
            return False
        return len(self._scores) - 1 - int(np.argmax(self._scores)) >= self._validation.patience
