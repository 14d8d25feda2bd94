"""Hooks into a training run."""

from typing import Any


class CallbackAny2Vec:
    """Base class for the `callbacks` argument: override any of its methods.

    They run in the caller's thread while no worker does, so they may query or save the model.
    An exception ends the training and reaches the caller.
    """

    def on_train_begin(self, model: Any) -> None:
        """Run before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Run before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Run after each epoch, whose loss is already in ``model.epoch_losses``."""

    def on_train_end(self, model: Any) -> None:
        """Run after the last epoch."""
