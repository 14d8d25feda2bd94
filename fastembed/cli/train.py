"""Train word or document vectors on text, a text encoder, or a recommender on baskets."""

import argparse
import inspect
import logging
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from fastembed import presets
from fastembed._base import checks
from fastembed._train import MODELS, are_baskets, choose_model, train
from fastembed.analysis.reports import report
from fastembed.cli import _flags, _outputs, _texts
from fastembed.counts import Cooccurrences, ppmi, svd
from fastembed.models import Doc2Vec, FastText, GloVe, Recommender, TextEncoder, Word2Vec
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.models.recommender import WINDOWS
from fastembed.senses import MSSG, NPMSSG
from fastembed.training.checkpoints import saving_on_signals
from fastembed.vectors.keyed import KeyedVectors


def _window(text: str) -> int | str:
    if text not in WINDOWS and not text.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError(
            f"expected a whole number, 'basket' or 'session', not {text!r}"
        )
    return text if text in WINDOWS else int(text)


# Each flag is described by the first of these that takes its argument.
_GROUPS: dict[str, tuple[Any, ...]] = {
    "word vectors": (Word2Vec,),
    "subwords, for --model fasttext": (FastText,),
    "documents, for --model doc2vec": (Doc2Vec,),
    "senses, for --model mssg and npmssg": (MSSG, NPMSSG),
    "counts, for --model glove and svd": (GloVe, ppmi, svd),
    "text vectors, for --model encoder": (TextEncoder,),
    "recommendations, for baskets": (Recommender,),
}
_NO_FLAG = """
    self sentences documents corpus_file counts matrix vectors hashfxn trim_rule callbacks comment
    dv dv_mapfile pretrained word_ngrams cache_corpus separators encoding unicode_errors
    memory_limit temp_dir normalize lowercase tokenize baskets basket_field item_field time_field
    feature_fields
"""
_CHANGES: dict[str, dict[str, Any]] = {
    "window": {"type": _window, "metavar": "N|basket|session"},
    "workers": {"help": "The number of threads. (default: all cores)"},
    "sense_words": {"type": str, "metavar": "N|FILE"},
    "output": {"flags": ["--keep"], "dest": "keep"},
}
_OWN = "model preset pretrained hold time_budget refine training_size"
_OWN += " tag_field label_field query_field"
_READING = "text_field encoding unicode_errors memory_limit temp_dir"
_BASKETS = "basket_field item_field time_field feature_fields"
_SUBWORDS_DROPPED = (
    "Note: the preset trained subwords, which this format cannot hold, so unseen words will have "
    "no vector. To keep them, name the output NAME.model, or add --format fasttext."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help=_texts.CORPUS_HELP)
    parser.add_argument("output", help="where to save the result")
    _outputs.add_format(parser)
    _texts.add_reading(parser)
    _texts.add_splitting(parser, "yes, but not for baskets")
    _flags.add(parser, train, _OWN, model={"choices": MODELS}, preset={"choices": presets.BY_NAME})
    group = parser.add_argument_group("baskets", f"With --model cbow: {_as_flags(presets.BASKETS)}")
    _flags.add(group, train, _BASKETS, feature_fields={"nargs": "+", "metavar": "NAME"})
    usual, seen = _defaults(Word2Vec), set[str]()
    for title, owners in _GROUPS.items():
        own = {
            k: v
            for k, v in _defaults(owners[0]).items()
            if k in seen and v not in (None, usual.get(k, v))
        }
        group = parser.add_argument_group(
            title, f"Other defaults: {_as_flags(own)}" if own else None
        )
        for owner in owners:
            names = [name for name in _arguments(owner) if name not in seen]
            _flags.add(group, owner, " ".join(names), **_CHANGES)
            seen.update(names)
    large = parser.add_argument_group("large runs")
    _texts.add_budget(large)
    cluster = large.add_mutually_exclusive_group()
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")
    text = "train on a new, local Dask cluster of this many single-threaded workers"
    cluster.add_argument("--processes", type=_flags.positive, metavar="N", help=text)
    _outputs.add_force(parser)


def _defaults(owner: Any) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(owner).parameters.items()}


def _as_flags(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{_flags.flag_of(name)} {value}" for name, value in settings.items())


def _arguments(owner: Any) -> list[str]:
    """Return those that have flags. A class may pass further ones on to its base."""
    parameters = inspect.signature(owner).parameters.values()
    names = [x.name for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
    inherited = _arguments(owner.__base__) if len(names) < len(parameters) else []
    return [name for name in dict.fromkeys(names + inherited) if name not in _NO_FLAG.split()]


def run(options: argparse.Namespace) -> None:
    holds_baskets = are_baskets(options.model, options.basket_field, options.window)
    asked = {name for name, value in vars(options).items() if value is not None}
    name, options.preset = choose_model(options.model, options.preset, holds_baskets, asked)
    settings = _settings(name, options)
    # With the preset alone, .bin stays word2vec's format.
    is_fasttext = name == "fasttext" and bool(options.model or options.format)
    layout = _outputs.format_of(options.output, options.format, is_fasttext)
    _outputs.check(
        options,
        [(options.output, _outputs.MODEL), (options.checkpoint, None)],
        [options.pretrained, *_texts.inputs(options.corpus)],
    )
    settings |= _flags.given(options, f"{_OWN} {_BASKETS} {_texts.SPLITTING} {_READING}")
    settings["callbacks"] = [_KeyCheck(layout)]
    settings["model"] = name if layout == "fasttext" else options.model  # which keeps the subwords
    with _cluster(options) as client, saving_on_signals(), _outputs.rescuing_models(options.output):
        model = train_and_time(options.corpus, sys.stderr, client=client, **settings)
    units = model.dv if isinstance(model, Doc2Vec) else getattr(model, "sv", model.wv)
    _outputs.keep(model, units, options.output, layout)
    if options.preset and model.wv.bucket and layout not in ("native", "fasttext"):
        print(_SUBWORDS_DROPPED, file=sys.stderr)
    is_size_known = name != "svd" or options.max_vocab_size is None
    if is_size_known and name != "encoder":  # the report judges the vectors of words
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
    dask = checks.optional_module("distributed", "distributed")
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
    owners = {name: [kind] if kind else [Cooccurrences, ppmi, svd] for name, kind in MODELS.items()}
    taken = {name: {x for each in owners[name] for x in _arguments(each)} for name in MODELS}
    given = _flags.given(options, set().union(*taken.values()) - {"output"} | {"keep"})
    taken["glove"].add("keep")
    if model == "doc2vec" and "sg" in given:
        raise ValueError("doc2vec has no --sg; its counterpart is --dm 0")
    for name in sorted(given.keys() - taken[model]):
        models = " or ".join(other for other in MODELS if name in taken[other])
        raise ValueError(f"{_flags.flag_of(name)} needs --model {models}")
    if "sense_words" in given:
        given["sense_words"] = _texts.sense_words(
            given["sense_words"], options.lowercase is not False
        )
    if model == "glove":
        given.setdefault("compute_loss", False)
        given["output"] = given.pop("keep", "sum")
    return given


def train_and_time(corpus: Any, to: Any, **arguments: Any) -> Any:
    """Train, and print the speed to the stream `to`."""
    began = time.perf_counter()
    model = train(corpus, **arguments)
    seconds = time.perf_counter() - began
    if isinstance(model, KeyedVectors):
        print(f"Made {len(model):,} vectors in {seconds:.1f} s", file=to)
        return model
    epochs = model.epochs
    speed = f": {model.corpus_total_words * epochs / seconds:,.0f} words/s"
    if arguments.get("time_budget"):
        speed = "; the clock ended the last"
    for epoch, loss in enumerate(
        () if isinstance(model, Recommender | TextEncoder) else model.epoch_losses, 1
    ):
        print(f"Epoch {epoch}: loss {loss:,.1f}", file=to)
    vectors = len(getattr(model, "dv", model.wv))
    print(
        f"Trained {vectors:,} vectors on {model.corpus_total_words:,} words "
        f"x {epochs} epochs in {seconds:.1f} s{speed}",
        file=to,
    )
    return model
