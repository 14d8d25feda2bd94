"""Train a text classifier on lines that look like "__label__good a fine film", or on a table."""

import argparse
import sys
import time
from typing import Any

import numpy as np

from fastembed._files import open_to_write
from fastembed.cli import _classifier, _outputs, _runs, _splitting, _texts
from fastembed.cli._classifier import add_flag
from fastembed.fasttext import train_supervised
from fastembed.fasttext._settings import AUTOTUNING, SUPERVISED, TRAINING, Settings
from fastembed.formats import word2vec
from fastembed.training.checkpoints import saving_on_signals
from fastembed.vectors.quantization import decoded

_SETTINGS = {
    "lr": "learning rate at the start",
    "dim": "values in a vector",
    "epoch": "passes over the file",
    "wordNgrams": "longest word n-gram",
    "loss": "softmax, hs, ns or ova",
    "neg": "negatives for each line, with ns",
    "minCount": "drop rarer words",
    "minCountLabel": "drop rarer labels",
    "minn": "shortest character n-gram",
    "maxn": "longest character n-gram",
    "bucket": "rows that n-grams are hashed into",
    "thread": "threads",
    "lrUpdateRate": "words between changes of the learning rate",
    "label": "the labels' prefix",
    "pretrainedVectors": "a .vec file to start from",
    "seed": "one thread repeats exactly for a seed",
    "verbose": "0 prints nothing",
    "ws": "ignored, as by fastText",
    "t": "ignored, as by fastText",
}
_TUNING = {
    "autotune-validation": (str, "search for the settings that score best on this file"),
    "autotune-metric": (str, "f1, precisionAtRecall:N or recallAtPrecision:N, and perhaps :LABEL"),
    "autotune-predictions": (int, "labels to predict for each line (default: 1)"),
    "autotune-duration": (float, "seconds to search for (default: 300)"),
    "autotune-modelsize": (str, "quantise to a size such as 2M"),
}
_MORE = {
    "preset": (str, "good: choose the epochs, rate, n-grams and loss from the data's size"),
    "pretrainedModel": (str, "a classifier to continue, with new words and labels"),
    "weightField": (str, "the column of a table that holds each row's weight"),
    "validationFile": (str, "score each epoch on this file, and keep the best"),
    "validationMetric": (str, "as for autotuning, or macroF1 (default: f1; weighted, macroF1)"),
    "patience": (int, "stop after this many epochs without a better validation score"),
}
_EXAMPLE = "supervised -input train.txt -output model"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input_path", nargs="?", metavar="input", help="- for standard input")
    parser.add_argument(
        "output_path",
        nargs="?",
        metavar="output",
        help="a .bin or .ftz file, or a name for NAME.bin and NAME.vec",
    )
    add_flag(parser, "input", "the same")
    add_flag(parser, "output", "the same")
    add_flag(parser, "saveOutput", "write the labels' rows to NAME.output", action="store_true")
    _classifier.add_reading(parser)
    defaults = vars(Settings()) | SUPERVISED
    for name, text in _SETTINGS.items():
        default = defaults[name]
        text += f" (default: {default})" if default != "" else ""
        add_flag(parser, name, text, type=type(default), metavar="X")
    for (flag, (kind, text)), name in zip(_TUNING.items(), AUTOTUNING, strict=True):
        add_flag(parser, flag, text, dest=name, type=kind, metavar="X")
    for name, (kind, text) in _MORE.items():
        add_flag(parser, name, text, type=kind, metavar="X")
    text = "balanced, or LABEL=WEIGHT; repeat the flag for each label"
    add_flag(parser, "classWeight", text, action="append", metavar="X")
    _classifier.add_label_field(parser)
    _splitting.add_flags(parser)
    _texts.add_budget(parser)
    _runs.add_flags(parser)


def run(options: argparse.Namespace) -> None:
    source, output = (_classifier.one_of(options, name, _EXAMPLE) for name in ("input", "output"))
    names = *TRAINING, *AUTOTUNING, *_MORE, "labelField", "memory_limit", "temp_dir"
    given = {name: value for name, value in vars(options).items() if name in names}
    given |= {name: value for name, value in _splitting.rule_of(options).items() if value}
    given["classWeight"] = _class_weight(vars(options).get("classWeight"))
    stem, suffix = _classifier.stem_of(output), ".ftz" if "autotuneModelSize" in given else ".bin"
    paths = (
        {"model": output} if stem != output else {"model": stem + suffix, "words": stem + ".vec"}
    )
    paths |= {"labels": stem + ".output"} if "saveOutput" in options else {}
    inputs = [*_texts.inputs(source), given.get("pretrainedVectors"), given.get("pretrainedModel")]
    for name in {"autotuneValidationFile", "validationFile"} & {k for k, v in given.items() if v}:
        inputs += _texts.inputs(given[name])
        given[name] = _classifier.lines(given[name], options)
    if "validationFile" in given and given.get("verbose", 1) > 0:
        given["callbacks"] = [_ShowScores()]
    given |= _runs.checked_settings(options, paths.values(), inputs)
    began = time.perf_counter()
    with saving_on_signals():
        model = train_supervised(_classifier.lines(source, options), **given)
    seconds, network = time.perf_counter() - began, model._network
    with _outputs.rescuing(model.save_model, paths["model"], suffix):
        model.save_model(paths["model"])
    if "words" in paths:
        _write_rows(paths["words"], network.lexicon.words, network.vocabulary_vectors)
    if "labels" in paths:
        labels = [label.replace(b" ", b"_") for label in network.lexicon.labels]  # spaces end a key
        _write_rows(paths["labels"], labels, decoded(network.outputs))
    if network.settings.verbose > 0:
        sizes = f"{len(network.lexicon.words):,} words and {len(network.lexicon.labels):,} labels"
        print(f"Trained {sizes} in {seconds:.1f} s; saved {paths['model']}", file=sys.stderr)


class _ShowScores:
    def on_epoch_end(self, model: Any) -> None:
        losses, score = model.epoch_losses, model.validation_scores[-1]
        print(
            f"Epoch {len(losses)}: loss {losses[-1]:.4f}, validation {score:.4f}", file=sys.stderr
        )

    def on_train_end(self, model: Any) -> None:
        print(f"Kept epoch {model.best_epoch}", file=sys.stderr)


def _class_weight(given: list[str] | None) -> str | dict[str, float] | None:
    if given in (None, ["balanced"]):
        return "balanced" if given else None
    try:
        return {label: float(weight) for label, weight in (x.rsplit("=", 1) for x in given or ())}
    except ValueError:
        raise ValueError(
            f"--class-weight is balanced, or looks like spam=5, not {' '.join(given or ())!r}"
        ) from None


def _write_rows(path: str, keys: list[bytes], rows: np.ndarray) -> None:
    with open_to_write(path) as stream:
        word2vec.write(stream, keys, rows, np.arange(len(keys)), False, len(keys))
