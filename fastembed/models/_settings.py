"""The settings that the models share, and their checks."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from fastembed import _checks
from fastembed._checks import MAX_INT32, integer, number, optional_integer
from fastembed._spool import DEFAULT_MEMORY, Folder, check_folder, check_memory
from fastembed.text.readers import check_text_options

_switch = partial(integer, low=0, high=1)

# Each takes a name and a value, and returns the value as the model keeps it.
Checks = dict[str, Callable[[str, Any], Any]]
SHARED: Checks = {
    "vector_size": partial(integer, low=1, high=_checks.MAX_VECTOR_SIZE),
    "alpha": _checks.learning_rate,
    "epochs": partial(integer, low=0, high=MAX_INT32),
    "window": partial(integer, low=1, high=MAX_INT32),
    "min_count": _checks.count,
    "max_vocab_size": partial(optional_integer, low=1),
    "max_final_vocab": partial(optional_integer, low=1),
    "sorted_vocab": _switch,
    "seed": partial(optional_integer, low=0),
    "workers": _checks.workers,
    "compute_loss": _checks.flag,
    "cache_corpus": _checks.flag,
    "memory_limit": check_memory,
    "deterministic": _checks.flag,
}
PREDICTIVE: Checks = {
    "min_alpha": partial(number, low=0),
    "shrink_windows": _checks.flag,
    "sg": _switch,
    "cbow_mean": _switch,
    "hs": _switch,
    "negative": partial(integer, low=0, high=_checks.MAX_NEGATIVE),
    "ns_exponent": number,
    "sample": partial(number, low=0),
    "null_word": _switch,
    "batch_words": partial(integer, low=1, high=MAX_INT32),
}
TEXT_OPTIONS = ("separators", "encoding", "unicode_errors")
# Paths belong to one machine, so these are not saved.
LOCAL = ("temp_dir", "checkpoint", "checkpoint_minutes")
# What a saved model has if it lacks a setting.
DEFAULTS = {"memory_limit": DEFAULT_MEMORY, "deterministic": False} | dict.fromkeys(LOCAL)
UNCHECKED = (*TEXT_OPTIONS, "comment")


class Settings:
    """Plain attributes that programs may write, so they are checked again before each use."""

    _setting_checks: ClassVar[Checks] = SHARED
    vector_size: int
    alpha: float
    epochs: int
    window: int
    min_count: float
    max_vocab_size: int | None
    max_final_vocab: int | None
    sorted_vocab: int
    seed: int | None
    workers: int
    compute_loss: bool
    cache_corpus: bool
    memory_limit: int
    temp_dir: Folder
    deterministic: bool
    separators: str | None
    encoding: str
    unicode_errors: str
    comment: Any

    def _setting_names(self) -> tuple[str, ...]:
        return (*self._setting_checks, *UNCHECKED)

    def _check_settings(self) -> None:
        for name, check in self._setting_checks.items():
            setattr(self, name, check(name, getattr(self, name)))
        check_folder("temp_dir", self.temp_dir)
        check_text_options(self.separators, self.encoding, self.unicode_errors)


def check_callbacks(callbacks: Any) -> tuple[Any, ...]:
    events = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")
    if callbacks is not None and not hasattr(callbacks, "__iter__"):
        raise TypeError("callbacks must be a list; put a single one in brackets")
    for callback in (callbacks := tuple(callbacks or ())):
        if isinstance(callback, type) or not any(hasattr(callback, event) for event in events):
            raise TypeError(f"{callback!r} is not a callback; pass a CallbackAny2Vec instance")
    return callbacks
