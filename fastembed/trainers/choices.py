"""The base class of the models whose queries pick an answer among shared candidates."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import random_rows, trainable
from fastembed._base.settings import Setting, real, whole
from fastembed.formats.fields import Array, Field, Group, Part
from fastembed.tasks.choices import MOST_CANDIDATES, ChoiceTask, ChoiceWeights, Examples
from fastembed.training.callbacks import checked_callbacks
from fastembed.training.model import Model, SavedSettings
from fastembed.training.run import Schedule
from fastembed.training.task import Fingerprint
from fastembed.vectors.keyed import KeyedVectors

FIRST_SQUARES = 1e-4  # AdaGrad's sum before any step
_HISTORY = "train_count", "epoch_losses", "_entropy", "corpus_total_words", "corpus_count"


def _rate(name: str, value: Any) -> float:
    return checks.number(name, checks.learning_rate(name, value), high=100)


class ChoiceModel(Model):
    """A subclass holds the `_rows` that are trained, and makes its vectors in `_commit`."""

    learning_rate: Annotated[float, Setting(_rate)]
    scale: Annotated[float, real(0.1, 100)]
    batch_size: Annotated[int, whole(2, MOST_CANDIDATES)]
    min_count: Annotated[int, whole(0)]

    _saved_fields: ClassVar[tuple[Field | Group, ...]] = (
        *Model._saved_fields,
        SavedSettings(""),
        *map(Field, _HISTORY),
        Part("wv", kind=KeyedVectors),
        Array("_states", "states", ndim=2, dtype=np.float32),
    )
    wv: KeyedVectors
    corpus_total_words = corpus_count = 0
    _rows: np.ndarray
    _states: np.ndarray  # see `ChoiceWeights`

    def _train_choices(
        self,
        make_examples: Callable[[], Examples],
        fingerprint: Fingerprint,
        epochs: int,
        finish_time: float | None,
    ) -> None:
        """The examples are made once any checkpoint has been taken, since they hold its rows."""

        def make_task() -> ChoiceTask:
            examples = make_examples()
            weights = partial(self._weights, examples)
            return ChoiceTask(examples, self.batch_size, lambda: fingerprint, weights, self._commit)

        rates, names = (self.learning_rate, 0.0), ("learning_rate", "examples")
        schedule = Schedule(self._seed, self.train_count, epochs, rates, *names, finish_time)
        self._train(make_task, schedule, checked_callbacks(self.callbacks), True)

    def _weights(self, examples: Examples) -> ChoiceWeights:
        self._rows, self._states = trainable(self._rows), trainable(self._states)
        return ChoiceWeights(examples, self._rows, self._states, self.batch_size, self.scale)

    def _commit(self) -> None:
        pass

    def _random_rows(self, count: int, width: int, length: float, stream: int = 0) -> np.ndarray:
        """Return rows of about this length, which are nearly at right angles to each other."""
        checks.check_fits(4 * count * width, "the vectors", "lower vector_size or raise min_count")
        bound = length * math.sqrt(3 / width)
        return random_rows(count, width, [self._seed, stream], self.workers, bound)
