"""fastText's arguments: their names, order, defaults and limits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from fastembed import _checks
from fastembed._checks import MAX_INT32, MAX_NGRAM, integer
from fastembed._threads import thread_count
from fastembed.formats.fasttext import LOSSES, MODELS, Header


@dataclass(frozen=True)
class Settings(Header):
    """A file's header, and the settings that files leave out."""

    lr: float = 0.05
    minCountLabel: int = 0
    thread: int = field(default_factory=lambda: thread_count(-1))
    label: str = "__label__"
    verbose: int = 2
    pretrainedVectors: Any = ""
    seed: int = 0


SUPERVISED = {
    "model": "supervised",
    "lr": 0.1,
    "minCount": 1,
    "minn": 0,
    "maxn": 0,
    "loss": "softmax",
}
TRAINING = (
    *("lr", "dim", "ws", "epoch", "minCount", "minCountLabel", "minn", "maxn", "neg", "wordNgrams"),
    *("loss", "bucket", "thread", "lrUpdateRate", "t", "label", "verbose", "pretrainedVectors"),
    "seed",
)
AUTOTUNING = (
    *("autotuneValidationFile", "autotuneMetric", "autotunePredictions"),
    *("autotuneDuration", "autotuneModelSize"),
)
_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def _choice(choices: Sequence[str], name: str, value: Any) -> str:
    value = "ova" if value == "one-vs-all" else value
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices[choices.index(value)]


def _prefix(name: str, value: Any) -> str:
    if not isinstance(value, str) or value.split() != [value]:
        raise ValueError(
            f"{name} must be a prefix without spaces, such as '__label__', not {value!r}"
        )
    return value


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "lr": _checks.learning_rate,
    "dim": partial(integer, low=1, high=_checks.MAX_VECTOR_SIZE),
    **dict.fromkeys(("ws", "epoch", "lrUpdateRate"), partial(integer, low=1, high=MAX_INT32)),
    **dict.fromkeys(
        ("minCount", "minCountLabel", "bucket"), partial(integer, low=0, high=MAX_INT32)
    ),
    **dict.fromkeys(("minn", "maxn", "wordNgrams"), partial(integer, low=0, high=MAX_NGRAM)),
    "neg": partial(integer, low=0, high=_checks.MAX_NEGATIVE),
    "loss": partial(_choice, LOSSES),
    "model": partial(_choice, MODELS),
    "thread": lambda name, value: thread_count(_checks.workers(name, value)),
    "t": partial(_checks.number, low=0, high=1),
    "label": _prefix,
    "verbose": integer,
    "pretrainedVectors": lambda name, value: value or "",
    "seed": partial(integer, low=0),
}


def name_arguments(
    names: Sequence[str], positional: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the arguments that were given, under fastText's own names."""
    if len(positional) > len(names):
        raise TypeError(f"expected at most {len(names)} arguments, not {len(positional)}")
    given = dict(zip(names, positional, strict=False))
    for keyword, value in keywords.items():
        name = _ALIASES.get(keyword, keyword)
        if name not in names:
            raise TypeError(f"unexpected keyword argument {name!r}; choose from {', '.join(names)}")
        if name in given:
            raise TypeError(f"multiple values for argument {name!r}")
        given[name] = value
    if "input" not in given:
        raise TypeError("missing argument 'input': give the path of the training file")
    return given


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    return replace(settings, **{name: _CHECKS[name](name, new) for name, new in changes.items()})


def for_training(given: Mapping[str, Any]) -> Settings:
    settings = changed(Settings(), given)
    has_ngrams = settings.wordNgrams > 1 or settings.maxn > 0
    if settings.minn > settings.maxn > 0:
        raise ValueError(
            f"minn={settings.minn} is above maxn={settings.maxn}; lower it, "
            "or turn character n-grams off with maxn=0"
        )
    if has_ngrams and not settings.bucket:
        raise ValueError("n-grams need buckets; raise bucket, or set maxn=0 and wordNgrams=1")
    if settings.loss == "ns" and not settings.neg:
        raise ValueError("loss='ns' with neg=0 has nothing to tell a label from; raise neg")
    return settings if has_ngrams else replace(settings, bucket=0)
