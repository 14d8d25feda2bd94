"""Hooks into a training run."""

from collections.abc import Callable, Sequence
from typing import Any

_EVENTS = "on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end"


class CallbackAny2Vec:
    """Base class for the `callbacks` argument: override any of its methods.

    They run in the caller's thread while no worker does, so they may query or save the model. An
    exception ends the training and reaches the caller.

    Examples
    --------
    >>> from fastembed import Word2Vec
    >>> class Announce(CallbackAny2Vec):
    ...     def on_epoch_end(self, model):
    ...         print("an epoch ended")
    >>> model = Word2Vec([["a", "cat"]], min_count=1, epochs=2, callbacks=[Announce()])
    an epoch ended
    an epoch ended
    """

    def on_train_begin(self, model: Any) -> None:
        """Run before the first epoch.

        Parameters
        ----------
        model : object
            The model that is being trained.
        """

    def on_epoch_begin(self, model: Any) -> None:
        """Run before each epoch.

        Parameters
        ----------
        model : object
            The model that is being trained.
        """

    def on_epoch_end(self, model: Any) -> None:
        """Run after each epoch. If losses are recorded, its own is in ``model.epoch_losses``.

        Parameters
        ----------
        model : object
            The model that is being trained.
        """

    def on_train_end(self, model: Any) -> None:
        """Run after the last epoch.

        Parameters
        ----------
        model : object
            The model that is being trained.
        """


def checked_callbacks(callbacks: Any) -> tuple[Any, ...]:
    if callbacks is not None and not hasattr(callbacks, "__iter__"):
        raise TypeError("callbacks must be a list; put a single one in brackets")
    for callback in (callbacks := tuple(callbacks or ())):
        if isinstance(callback, type) or not any(hasattr(callback, event) for event in _EVENTS):
            raise TypeError(f"{callback!r} is not a callback; pass a CallbackAny2Vec instance")
    return callbacks


def watch_epochs(callbacks: Sequence[Any]) -> bool:
    """Whether any of them does something as an epoch begins or ends."""
    return any(
        getattr(hook, "__func__", None) is not getattr(CallbackAny2Vec, event)
        for callback in callbacks
        for event in ("on_epoch_begin", "on_epoch_end")
        if (hook := getattr(callback, event, None))
    )


def notify(callbacks: Sequence[Any], event: str, model: Callable[[], object]) -> None:
    for callback in callbacks:
        if hasattr(callback, event):
            getattr(callback, event)(model())
