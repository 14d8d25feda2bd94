"""fastText's arguments: their names, order, defaults and limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any

from fastembed import _checks
from fastembed._checks import MAX_NGRAM
from fastembed._settings import Flag, Setting, Width, declared, real, whole
from fastembed._threads import thread_count
from fastembed.formats.fasttext import LOSSES, MODELS, Header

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
RUNNING = ("checkpoint", "checkpoint_minutes", "callbacks")  # ours, as is "deterministic"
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


def _threads(name: str, value: Any) -> int:
    """0 is fastText's default on a machine with one core."""
    return thread_count(_checks.workers(name, 1 if value == 0 else value))


def _off_below(least: int, most: int = _checks.MAX_INT32) -> Setting:
    """fastText takes any smaller value as it takes the least."""
    return Setting(lambda name, value: max(_checks.integer(name, value, high=most), least))


def _seed(name: str, value: Any) -> int:
    seed = _checks.integer(name, value, -(2**31))
    return seed % 2**32 if seed < 0 else seed


@dataclass(frozen=True)
class Settings(Header):
    """A file's header, with its defaults, and the settings that files leave out."""

    dim: Width = Header.dim
    ws: Annotated[int, whole(0)] = Header.ws
    epoch: Annotated[int, whole(0)] = Header.epoch
    minCount: Annotated[int, _off_below(0)] = Header.minCount
    neg: Annotated[int, whole(0, _checks.MAX_NEGATIVE)] = Header.neg
    wordNgrams: Annotated[int, _off_below(0, MAX_NGRAM)] = Header.wordNgrams
    loss: Annotated[str, Setting(partial(_choice, LOSSES))] = Header.loss
    model: Annotated[str, Setting(partial(_choice, MODELS))] = Header.model
    bucket: Annotated[int, whole(0)] = Header.bucket
    minn: Annotated[int, _off_below(0, MAX_NGRAM)] = Header.minn
    maxn: Annotated[int, _off_below(0, MAX_NGRAM)] = Header.maxn
    lrUpdateRate: Annotated[int, _off_below(1)] = Header.lrUpdateRate
    t: Annotated[float, real(0)] = Header.t
    lr: Annotated[float, real(0)] = 0.05
    minCountLabel: Annotated[int, _off_below(0)] = 0
    thread: Annotated[int, Setting(_threads, False)] = field(
        default_factory=lambda: thread_count(-1)
    )
    label: Annotated[str, Setting(_prefix)] = "__label__"
    verbose: Annotated[int, Setting(_checks.integer, False)] = 2
    pretrainedVectors: Annotated[Any, Setting(lambda name, value: value or "", False)] = ""
    seed: Annotated[int, Setting(_seed)] = 0
    deterministic: Flag = False


def name_arguments(
    names: Sequence[str], positional: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the arguments that were given, under fastText's own names."""
    if len(positional) > len(names):
        raise TypeError(f"expected at most {len(names)} arguments, not {len(positional)}")
    given = dict(zip(names, positional, strict=False))
    for keyword, value in keywords.items():
        name = _ALIASES.get(keyword, keyword)
        if name not in (*names, *RUNNING, "deterministic"):
            raise TypeError(f"unexpected keyword argument {name!r}; choose from {', '.join(names)}")
        if name in given:
            raise TypeError(f"multiple values for argument {name!r}")
        given[name] = value
    if "input" not in given:
        raise TypeError("missing argument 'input': give the path of the training file")
    return given


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    known = declared(settings)
    return replace(settings, **{x: known[x].check(x, new) for x, new in changes.items()})


def for_training(given: Mapping[str, Any]) -> Settings:
    settings = changed(Settings(), given)
    has_ngrams = settings.wordNgrams > 1 or settings.maxn > 0
    if not (settings.ws or settings.model == "supervised"):
        raise ValueError("ws=0 leaves each word without a context; raise it")
    if not ((settings.epoch and settings.lr) or settings.pretrainedVectors):
        raise ValueError("epoch and lr must be above 0, except to convert pretrainedVectors")
    if has_ngrams and not settings.bucket:
        raise ValueError("n-grams need buckets; raise bucket, or set maxn=0 and wordNgrams=1")
    if settings.loss == "ns" and not settings.neg:
        raise ValueError("loss='ns' with neg=0 has nothing to tell a label from; raise neg")
    return settings if has_ngrams else replace(settings, bucket=0)
