"""fastText's arguments: their names, order, defaults and limits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Annotated, Any

from fastembed._base import checks
from fastembed._base.checks import MAX_NGRAM
from fastembed._base.settings import Flag, Setting, Width, declared, real, whole
from fastembed._base.spool import DEFAULT_MEMORY, Budget, Folder, check_folder, check_memory
from fastembed._base.threads import thread_count
from fastembed.files.records import Fields
from fastembed.formats.fasttext import LOSSES, MODELS, Header
from fastembed.text.splitter import (
    WHITESPACE,
    Splitter,
    Tokenize,
    checked_tokenize,
    loaded_tokenize,
    saved_tokenize,
)

UNSUPERVISED = {"model": "skipgram", "lr": 0.05, "minCount": 5, "minn": 3, "maxn": 6, "loss": "ns"}
TRAINING = (
    *("lr", "dim", "ws", "epoch", "minCount", "minCountLabel", "minn", "maxn", "neg", "wordNgrams"),
    *("loss", "bucket", "thread", "lrUpdateRate", "t", "label", "verbose", "pretrainedVectors"),
    "seed",
)
AUTOTUNING = (
    *("autotuneValidationFile", "autotuneMetric", "autotunePredictions"),
    *("autotuneDuration", "autotuneModelSize"),
)
# The rest are not the original's, and nor is "deterministic".
RUNNING = ("checkpoint", "checkpoint_minutes", "callbacks")
SPLITTING = ("lowercase", "tokenize", "separators")
REMEMBERED = (
    *SPLITTING,
    "text_field",
    "label_field",
    "class_weight",
    "weight_field",
)  # in a file's notes
VALIDATING = ("validation_file", "validation_metric", "patience")
CLASSIFYING = (
    *("preset", "pretrained_model", "sample_weight", "memory_limit", "temp_dir"),
    *(*REMEMBERED, *VALIDATING),
)
_STRUCTURE = ("dim", "loss", "wordNgrams", "minn", "maxn", "bucket", *SPLITTING)
_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
    # As the original does, we take both spellings.
    **{re.sub("_(.)", lambda found: found[1].upper(), name): name for name in CLASSIFYING},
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
    return thread_count(checks.workers(name, 1 if value == 0 else value))


def _off_below(least: int, most: int = checks.MAX_INT32) -> Setting:
    """fastText takes any smaller value as it takes the least."""
    return Setting(lambda name, value: max(checks.integer(name, value, high=most), least))


def _optional_text(name: str, value: Any) -> str | None:
    if not isinstance(value, str | None):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value or None


def _field(name: str, value: Any) -> Any:
    """A column's name or number, or for the text a list of them."""
    several = Fields(value).texts if value not in (None, "") else (None,)
    return several[0] if len(several) == 1 else several


def _class_weight(name: str, value: Any) -> str | dict[str, float] | None:
    if value is None or (isinstance(value, str) and value == "balanced"):
        return value
    if not isinstance(value, Mapping):
        raise ValueError(
            f"{name} is 'balanced' or a dict from labels to weights, not {value!r:.60}"
        )
    return {str(k): checks.number(f"the weight of {k!r}", v, 0, 1e30) for k, v in value.items()}


def _seed(name: str, value: Any) -> int:
    seed = checks.integer(name, value, -(2**31))
    return seed % 2**32 if seed < 0 else seed


@dataclass(kw_only=True, eq=False, repr=False)
class Shared:
    """The settings that `TextClassifier` takes too. `train_supervised` describes each of them."""

    lr: Annotated[float, real(0)] = 0.1
    dim: Width = Header.dim
    epoch: Annotated[int, whole(0)] = Header.epoch
    minCount: Annotated[int, _off_below(0)] = 1
    minn: Annotated[int, _off_below(0, MAX_NGRAM)] = 0
    maxn: Annotated[int, _off_below(0, MAX_NGRAM)] = 0
    neg: Annotated[int, whole(0, checks.MAX_NEGATIVE)] = Header.neg
    wordNgrams: Annotated[int, _off_below(0, MAX_NGRAM)] = Header.wordNgrams
    loss: Annotated[str, Setting(partial(_choice, LOSSES))] = "softmax"
    bucket: Annotated[int, whole(0)] = Header.bucket
    thread: Annotated[int, Setting(_threads, False)] = -1
    lrUpdateRate: Annotated[int, _off_below(1)] = Header.lrUpdateRate
    verbose: Annotated[int, Setting(checks.integer, False)] = 0
    pretrainedVectors: Annotated[Any, Setting(lambda name, value: value or "", False)] = ""
    seed: Annotated[int, Setting(_seed)] = 0
    deterministic: Flag = False
    lowercase: Flag = False
    tokenize: Annotated[Tokenize, Setting(checked_tokenize)] = False
    separators: Annotated[str | None, Setting(_optional_text)] = None
    class_weight: Annotated[Any, Setting(_class_weight, False)] = None
    memory_limit: Annotated[int, Setting(check_memory, False)] = DEFAULT_MEMORY
    temp_dir: Annotated[Folder, Setting(check_folder, False)] = None


@dataclass(kw_only=True)
class Settings(Shared):
    """All of a model's settings, with a classifier's defaults. A file's header holds some."""

    model: Annotated[str, Setting(partial(_choice, MODELS))] = "supervised"
    ws: Annotated[int, whole(0)] = Header.ws
    t: Annotated[float, real(0)] = Header.t
    minCountLabel: Annotated[int, _off_below(0)] = 0
    label: Annotated[str, Setting(_prefix)] = "__label__"
    thread: Annotated[int, Setting(_threads, False)] = field(
        default_factory=partial(thread_count, -1)
    )
    verbose: Annotated[int, Setting(checks.integer, False)] = 2
    text_field: Annotated[Any, Setting(_field, False)] = None
    label_field: Annotated[Any, Setting(_field, False)] = None
    weight_field: Annotated[Any, Setting(_field, False)] = None

    @property
    def header(self) -> Header:
        return Header(**{each.name: getattr(self, each.name) for each in fields(Header)})

    @property
    def columns(self) -> Fields:
        return Fields(self.text_field, label=self.label_field)

    @property
    def budget(self) -> Budget:
        return Budget(self.memory_limit, self.temp_dir)

    @property
    def splitter(self) -> Splitter | None:
        """How texts are split, or None for fastText's own rule."""
        separators = self.separators and self.separators + WHITESPACE
        splitter = Splitter(self.lowercase, self.tokenize, separators)
        return None if splitter == Splitter() else splitter

    def with_prefix(self, name: str) -> str:
        """Return a label that was given with or without the prefix."""
        return self.label + name.removeprefix(self.label)

    def notes(self) -> dict[str, Any]:
        """Return what a file must remember beyond its header. The original's files have none."""
        notes = {name: value for name in REMEMBERED if (value := getattr(self, name))}
        notes |= {"tokenize": saved_tokenize(self.tokenize)} if self.tokenize else {}
        is_usual = self.label == Settings.label and not notes
        return notes | ({"label": self.label} if self.label and not is_usual else {})

    def with_notes(self, notes: Mapping[str, Any]) -> "Settings":
        if unknown := notes.keys() - {*REMEMBERED, "label", "lr"}:
            raise ValueError(f"it has the unknown setting {unknown.pop()!r}")
        return changed(self, {**notes, "tokenize": loaded_tokenize(notes.get("tokenize", False))})


def name_arguments(
    names: Sequence[str],
    positional: Sequence[Any],
    keywords: Mapping[str, Any],
    keyword_only: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the arguments that were given, under fastText's own names."""
    if len(positional) > len(names):
        raise TypeError(f"expected at most {len(names)} arguments, not {len(positional)}")
    given = dict(zip(names, positional, strict=False))
    for keyword, value in keywords.items():
        name = _ALIASES.get(keyword, keyword)
        if name not in (known := (*names, *RUNNING, "deterministic", *keyword_only)):
            raise TypeError(f"unexpected keyword argument {name!r}; choose from {', '.join(known)}")
        if name in given:
            raise TypeError(f"multiple values for argument {name!r}")
        given[name] = value
    if "input" not in given:
        raise TypeError("missing argument 'input': give the path of the training file")
    return given


def respelled(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {_ALIASES.get(name, name): value for name, value in keywords.items()}


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    known = declared(settings)
    return replace(settings, **{x: known[x].check(x, new) for x, new in changes.items()})


def inherited(old: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments for continuing a classifier: those given, and the rest of its own."""
    if given.get("pretrainedVectors"):
        raise ValueError("a classifier that is continued has its vectors; omit pretrainedVectors")
    own = {name: getattr(old, name) for name in (*_STRUCTURE, "neg", "minCount", "class_weight")}
    own |= {"label": old.label} if old.label else {}
    if old.tokenize and given.get("tokenize") == 1:  # its own way of doing so
        given = {**given, "tokenize": old.tokenize}
    new = for_training(own | dict(given))
    for name in _STRUCTURE:
        # fastText's files may keep a number of buckets that no n-gram uses.
        if getattr(new, name) != own[name] and not (name == "bucket" and not new.bucket):
            raise ValueError(
                f"the classifier has {name}={own[name]!r}, which cannot change to "
                f"{getattr(new, name)!r}; leave it out, or train a new classifier"
            )
    return own | dict(given)


def for_training(given: Mapping[str, Any]) -> Settings:
    settings = changed(Settings(), given)
    has_ngrams = settings.wordNgrams > 1 or settings.maxn > 0
    if not (settings.ws or settings.model == "supervised"):
        raise ValueError("ws=0 leaves each word without a context; raise it")
    if not ((settings.epoch and settings.lr) or settings.pretrainedVectors):
        raise ValueError("epoch and lr must be above 0, except to convert pretrainedVectors")
    if settings.tokenize and settings.separators:
        raise ValueError("give only one of tokenize and separators")
    if has_ngrams and not settings.bucket:
        raise ValueError("n-grams need buckets; raise bucket, or set maxn=0 and wordNgrams=1")
    if settings.loss == "ns" and not settings.neg:
        raise ValueError("loss='ns' with neg=0 has nothing to tell a label from; raise neg")
    return settings if has_ngrams else replace(settings, bucket=0)
