"""The settings that the models share, and their checks."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from fastembed import _checks
from fastembed._checks import MAX_INT32, integer, number, optional_integer
from fastembed.text.readers import check_text_options

_switch = partial(integer, low=0, high=1)

# Each takes a name and a value, and returns the value as the model keeps it.
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "vector_size": partial(integer, low=1, high=_checks.MAX_VECTOR_SIZE),
    "alpha": _checks.learning_rate,
    "min_alpha": partial(number, low=0),
    "epochs": partial(integer, low=0, high=MAX_INT32),
    "window": partial(integer, low=1, high=MAX_INT32),
    "shrink_windows": _checks.flag,
    "sg": _switch,
    "cbow_mean": _switch,
    "hs": _switch,
    "negative": partial(integer, low=0, high=_checks.MAX_NEGATIVE),
    "ns_exponent": number,
    "sample": partial(number, low=0),
    "min_count": _checks.count,
    "max_vocab_size": partial(optional_integer, low=1),
    "max_final_vocab": partial(optional_integer, low=1),
    "sorted_vocab": _switch,
    "null_word": _switch,
    "seed": partial(optional_integer, low=0),
    "workers": _checks.workers,
    "batch_words": partial(integer, low=1, high=MAX_INT32),
    "compute_loss": _checks.flag,
    "cache_corpus": _checks.flag,
}
TEXT_OPTIONS = ("separators", "encoding", "unicode_errors")
NAMES = (*_CHECKS, *TEXT_OPTIONS, "comment")


class Settings:
    """Plain attributes that programs may write, so they are checked again before each use."""

    _setting_checks: ClassVar[dict[str, Callable[[str, Any], Any]]] = _CHECKS
    vector_size: int
    alpha: float
    min_alpha: float
    epochs: int
    window: int
    shrink_windows: bool
    sg: int
    cbow_mean: int
    hs: int
    negative: int
    ns_exponent: float
    sample: float
    min_count: float
    max_vocab_size: int | None
    max_final_vocab: int | None
    sorted_vocab: int
    null_word: int
    seed: int | None
    workers: int
    batch_words: int
    compute_loss: bool
    cache_corpus: bool
    separators: str | None
    encoding: str
    unicode_errors: str
    comment: Any

    def _setting_names(self) -> tuple[str, ...]:
        return (*self._setting_checks, *TEXT_OPTIONS, "comment")

    def _check_settings(self) -> None:
        for name, check in self._setting_checks.items():
            setattr(self, name, check(name, getattr(self, name)))
        check_text_options(self.separators, self.encoding, self.unicode_errors)
        if not (self.hs or self.negative):
            raise ValueError("hs=0 with negative=0 leaves nothing to train; raise one of them")


def check_callbacks(callbacks: Any) -> tuple[Any, ...]:
    events = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")
    if callbacks is not None and not hasattr(callbacks, "__iter__"):
        raise TypeError("callbacks must be a list; put a single one in brackets")
    for callback in (callbacks := tuple(callbacks or ())):
        if isinstance(callback, type) or not any(hasattr(callback, event) for event in events):
            raise TypeError(f"{callback!r} is not a callback; pass a CallbackAny2Vec instance")
    return callbacks
