"""Train a text classifier on lines that look like "__label__good a fine film"."""

import argparse
import sys
import time

import numpy as np

from fastembed._files import open_to_write
from fastembed.cli import _classifier, _outputs, _runs, _texts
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
    "ws": "only stored in the file",
    "t": "only stored in the file",
}
_TUNING = {
    "autotune-validation": (str, "search for the settings that score best on this file"),
    "autotune-metric": (str, "f1, precisionAtRecall:N or recallAtPrecision:N, and perhaps :LABEL"),
    "autotune-predictions": (int, "labels to predict for each line (default: 1)"),
    "autotune-duration": (float, "seconds to search for (default: 300)"),
    "autotune-modelsize": (str, "quantise to a size such as 2M"),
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
    _runs.add_flags(parser)


def run(options: argparse.Namespace) -> None:
    source, output = (_classifier.one_of(options, name, _EXAMPLE) for name in ("input", "output"))
    given = {name: value for name, value in vars(options).items() if name in TRAINING + AUTOTUNING}
    stem, suffix = _classifier.stem_of(output), ".ftz" if "autotuneModelSize" in given else ".bin"
    paths = (
        {"model": output} if stem != output else {"model": stem + suffix, "words": stem + ".vec"}
    )
    paths |= {"labels": stem + ".output"} if "saveOutput" in options else {}
    inputs = [*_texts.inputs(source), given.get("pretrainedVectors")]
    if validation := given.get("autotuneValidationFile"):
        inputs += _texts.inputs(validation)
        given["autotuneValidationFile"] = _classifier.lines(validation, options)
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
        _write_rows(paths["labels"], network.lexicon.labels, decoded(network.outputs))
    if network.settings.verbose > 0:
        sizes = f"{len(network.lexicon.words):,} words and {len(network.lexicon.labels):,} labels"
        print(f"Trained {sizes} in {seconds:.1f} s; saved {paths['model']}", file=sys.stderr)


def _write_rows(path: str, keys: list[bytes], rows: np.ndarray) -> None:
    with open_to_write(path) as stream:
        word2vec.write(stream, keys, rows, np.arange(len(keys)), False, len(keys))
