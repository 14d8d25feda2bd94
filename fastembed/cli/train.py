"""Train word or document vectors on text, or item vectors on baskets."""

import argparse
import inspect
import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from fastembed import _checks, presets
from fastembed._train import model_name, train
from fastembed.analysis.reports import report
from fastembed.cli import _outputs, _runs, _splitting, _texts, _vectors
from fastembed.counts import ppmi, svd
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.fasttext import FastText
from fastembed.models.glove import OUTPUTS, GloVe
from fastembed.senses import NPMSSG
from fastembed.training.checkpoints import saving_on_signals
from fastembed.vectors.keyed import KeyedVectors


def _window(text: str) -> int | str:
    if text != "basket" and not text.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number or 'basket', not {text!r}")
    return text if text == "basket" else int(text)


_FIELDS = {"text_field", "tag_field"}
_NUMBERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "vector_size": (int, "values in a vector"),
    "window": (_window, "how far context reaches on each side, or 'basket'"),
    "epochs": (int, "passes over the corpus"),
    "alpha": (float, "learning rate at the start"),
    "min_alpha": (float, "learning rate at the end"),
    "negative": (int, "noise words for each pair"),
    "ns_exponent": (float, "noise words are drawn by their counts to this power"),
    "sample": (float, "thin out words more frequent than this share"),
    "min_count": (int, "drop rarer words"),
    "max_vocab_size": (int, "while counting, forget rare words beyond this many"),
    "max_final_vocab": (int, "keep at most this many words"),
    "batch_words": (int, "words between changes of the learning rate"),
    "seed": (int, "one worker repeats exactly for a seed"),
    "workers": (int, "threads; -1 for all cores"),
}
_SUBWORDS = {
    "min_n": "shortest character n-gram",
    "max_n": "longest character n-gram",
    "bucket": "rows that n-grams are hashed into",
}
_DOCUMENTS = {
    "dm": "PV-DM; 0 for PV-DBOW",
    "dm_mean": "PV-DM takes its inputs' mean, not their sum",
    "dm_concat": "PV-DM joins its inputs end to end",
    "dm_tag_count": "tags on every document, with --dm-concat",
    "dbow_words": "PV-DBOW trains word vectors too",
}
_SWITCHES = {
    "sg": "skip-gram instead of CBOW",
    "hs": "hierarchical softmax; add --negative 0 to use it alone",
    "cbow_mean": "CBOW takes the context's mean, not its sum",
    "shrink_windows": "give each position a random reach",
    "sorted_vocab": "order words by falling count",
    "null_word": "add a padding word",
    "compute_loss": "print each epoch's loss",
}
_COUNTING = {
    "symmetric": "count a pair in both orders",
    "distance_weighting": "a pair adds 1 / distance, not 1",
}
_WEIGHTS = {
    "x_max": "glove: the count at which a cell has its full weight",
    "exponent": "glove: how a smaller count's weight falls",
    "smoothing": "svd: the power of the contexts' counts in PPMI",
    "shift": "svd: subtract its logarithm from PMI",
    "power": "svd: the power of the singular values",
}
_SUBWORDS_DROPPED = (
    "Note: the preset trained subwords, which this format cannot hold, so unseen words will have "
    "no vector. To keep them, name the output NAME.model, or add --format fasttext."
)
_PASSED_ON = "preset", "time_budget", "refine", "training_size", "encoding", "unicode_errors"
_RUNS = set(_runs.NAMES)
_WINDOWS = {*_NUMBERS, *_SWITCHES, *_RUNS, "memory_limit", "temp_dir", "text_field"}
_COUNTS = {*_COUNTING, "memory_limit", "temp_dir", "vector_size", "window", "seed", "workers"}
_COUNTS |= {"min_count", "max_vocab_size", "max_final_vocab", "text_field"}
_FLAGS_OF = {
    "cbow": _WINDOWS,
    "skipgram": _WINDOWS,
    "fasttext": _WINDOWS | {*_SUBWORDS},
    "doc2vec": _WINDOWS - {"sg"} | {*_DOCUMENTS, *_FIELDS},
    "glove": _COUNTS | _RUNS | {"epochs", "alpha", "compute_loss", "x_max", "exponent", "keep"},
    "mssg": _WINDOWS | {"senses", "sense_words"},
    "npmssg": _WINDOWS | {"senses", "sense_words", "threshold"},
    "svd": _COUNTS | {"smoothing", "shift", "power"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help=_texts.CORPUS_HELP)
    parser.add_argument("output", help="where to save the result")
    _outputs.add_format(parser)
    _vectors.add_decoding(parser)
    _splitting.add_flags(parser)
    model = parser.add_argument_group("model", "Defaults are gensim's, except for --workers.")
    model.add_argument(
        "--model", choices=_FLAGS_OF, help="cbow and skipgram are the same as --sg 0 and 1"
    )
    text = "good vectors for the time, with settings that suit the corpus; other flags override it"
    model.add_argument("--preset", choices=presets.BY_NAME, help=text)
    text = "finish in about this many seconds, in place of --epochs"
    model.add_argument("--time-budget", type=float, metavar="SECONDS", help=text)
    text = "improve the vectors after training, by linear maps"
    _add_setting(model, "refine", text, "0, or 1 with a preset", type=int, nargs="?", const=1)
    text = "train this many values, which refining reduces to --vector-size"
    model.add_argument("--training-size", type=int, metavar="N", help=text)
    defaults = _defaults(ppmi, svd, GloVe, Doc2Vec, FastText)
    defaults |= {"workers": -1, "epochs": "5, or 10 for doc2vec", "dm_mean": 1}
    for name, (kind, text) in _NUMBERS.items():
        _add_setting(model, name, text, defaults[name], type=kind, metavar="N")
    for name, text in _SWITCHES.items():
        _add_setting(model, name, text, int(defaults[name]), type=int, nargs="?", const=1)
    subwords = parser.add_argument_group("subwords", "For --model fasttext.")
    for name, text in _SUBWORDS.items():
        _add_setting(subwords, name, text, defaults[name], type=int, metavar="N")
    documents = parser.add_argument_group(
        "documents", "For --model doc2vec. Each line, JSON object or file in a folder is one."
    )
    for name, text in _DOCUMENTS.items():
        _add_setting(
            documents, name, text, defaults[name], type=int, nargs="?", const=1, metavar="N"
        )
    _texts.add_text_field(parser)
    documents.add_argument(
        "--tag-field", help="the column or field with a tag or tags (default: number them)"
    )
    baskets = parser.add_argument_group(
        "baskets",
        "For a table with a row for each item in each basket. The window is then the whole basket; "
        "a number for --window keeps the rows' order. Other defaults: "
        + _as_flags(presets.BASKETS),
    )
    baskets.add_argument("--basket-field", help="the column with the basket, session or user")
    baskets.add_argument("--item-field", help="the column with the item")
    senses = parser.add_argument_group(
        "senses", "For --model mssg and npmssg, which are skip-gram."
    )
    _add_setting(senses, "senses", "of a word", "6, or at most 10", type=int, metavar="N")
    _texts.add_sense_words(senses)
    text, default = "npmssg: a lower cosine opens a sense", _defaults(NPMSSG)["threshold"]
    _add_setting(senses, "threshold", text, default, type=float, metavar="N")
    counts = parser.add_argument_group(
        "counts", "For --model glove and svd. Their window is 10; glove has 15 epochs at rate 0.1."
    )
    for name, text in _COUNTING.items():
        _add_setting(counts, name, text, 1, type=int, nargs="?", const=1)
    for name, text in _WEIGHTS.items():
        _add_setting(counts, name, text, defaults[name], type=float, metavar="N")
    counts.add_argument("--keep", choices=OUTPUTS, help="glove: which vectors (default: sum)")
    large = parser.add_argument_group("large runs")
    _texts.add_budget(large)
    cluster = large.add_mutually_exclusive_group()
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")
    text = "train on a new, local Dask cluster of this many single-threaded workers"
    cluster.add_argument("--processes", type=_vectors.positive, metavar="N", help=text)
    _runs.add_flags(large)


def _as_flags(settings: Mapping[str, Any]) -> str:
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())


def _add_setting(group: Any, name: str, text: str, default: Any, **how: Any) -> None:
    how.setdefault("metavar", "0|1")
    flag = "--" + name.replace("_", "-")
    group.add_argument(flag, help=f"{text} (default: {default})", **how)


def run(options: argparse.Namespace) -> None:
    name = model_name(options.model, options.preset)
    settings = _settings(name, options)
    # With the preset alone, .bin stays word2vec's format.
    is_fasttext = name == "fasttext" and bool(options.model or options.format)
    layout = _outputs.format_of(options.output, options.format, is_fasttext)
    settings |= _runs.checked_settings(options, [options.output], _texts.inputs(options.corpus))
    settings |= _splitting.rule_of(options) | {"callbacks": [_KeyCheck(layout)]}
    settings |= {x: vars(options)[x] for x in _PASSED_ON}
    settings["model"] = name if layout == "fasttext" else options.model  # which keeps the subwords
    with _cluster(options) as client, saving_on_signals():
        model = train_and_time(options.corpus, sys.stderr, client=client, **settings)
    units = model.dv if isinstance(model, Doc2Vec) else getattr(model, "sv", model.wv)
    _outputs.keep(model, units, options.output, layout)
    if options.preset and model.wv.bucket and layout not in ("native", "fasttext"):
        print(_SUBWORDS_DROPPED, file=sys.stderr)
    if name != "svd" or options.max_vocab_size is None:  # else the corpus's size is unknown
        print(report(model), file=sys.stderr)


class _KeyCheck(CallbackAny2Vec):
    """Once the keys are known, refuse any that the output cannot hold, before they are trained."""

    def __init__(self, layout: str) -> None:
        self._layout = layout

    def on_train_begin(self, model: Any) -> None:
        _outputs.check_keys(getattr(model, "dv", model.wv).index_to_key, self._layout)


@contextmanager
def _cluster(options: argparse.Namespace) -> Iterator[Any]:
    if not (options.scheduler or options.processes):
        yield None
        return
    dask = _checks.optional_module("distributed", "distributed")
    with ExitStack() as stack:
        cluster = options.scheduler or stack.enter_context(
            dask.LocalCluster(
                n_workers=options.processes,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.ERROR,
            )
        )
        yield stack.enter_context(dask.Client(cluster))


def _settings(model: str, options: argparse.Namespace) -> dict[str, Any]:
    """Return the model's arguments that were given, having refused those of other models."""
    names = set().union(*_FLAGS_OF.values())
    given = {k: v for k, v in vars(options).items() if v is not None and k in names}
    if model == "doc2vec" and "sg" in given:
        raise ValueError("doc2vec has no --sg; its counterpart is --dm 0")
    for name in sorted(given.keys() - _FLAGS_OF[model]):
        owners = " or ".join(other for other, flags in _FLAGS_OF.items() if name in flags)
        raise ValueError(f"--{name.replace('_', '-')} needs --model {owners}")
    if "sense_words" in given:
        given["sense_words"] = _texts.sense_words(given["sense_words"], options.lowercase)
    if model == "glove":
        given.setdefault("compute_loss", False)
        given["output"] = given.pop("keep", "sum")
    return given | {"basket_field": options.basket_field, "item_field": options.item_field}


def _defaults(*functions: Any) -> dict[str, Any]:
    return {k: v.default for f in functions for k, v in inspect.signature(f).parameters.items()}


def train_and_time(corpus: Any, to: Any, **arguments: Any) -> Any:
    """Train, and print the speed to the stream `to`."""
    began = time.perf_counter()
    model = train(corpus, **arguments)
    seconds = time.perf_counter() - began
    if isinstance(model, KeyedVectors):
        print(f"Made {len(model):,} vectors in {seconds:.1f} s", file=to)
        return model
    speed = f": {model.corpus_total_words * model.epochs / seconds:,.0f} words/s"
    if arguments.get("time_budget"):
        speed = "; the clock ended the last"
    for epoch, loss in enumerate(model.epoch_losses, 1):
        print(f"Epoch {epoch}: loss {loss:,.1f}", file=to)
    vectors = len(getattr(model, "dv", model.wv))
    print(
        f"Trained {vectors:,} vectors on {model.corpus_total_words:,} words "
        f"x {model.epochs} epochs in {seconds:.1f} s{speed}",
        file=to,
    )
    return model
