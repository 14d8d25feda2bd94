"""Train a text classifier on lines that look like "__label__good a fine film", or on a table."""

import argparse
import sys
import time
from typing import Any

import numpy as np

from fastembed.classifier.settings import AUTOTUNING, TRAINING
from fastembed.cli import _classifier, _flags, _outputs, _texts
from fastembed.fasttext import train_supervised
from fastembed.files.streams import open_to_write
from fastembed.formats import word2vec
from fastembed.models import Word2Vec
from fastembed.training.checkpoints import saving_on_signals
from fastembed.vectors.quantization import decoded

_MORE = "preset pretrainedModel labelField weightField validationFile validationMetric patience"
_NAMES = " ".join((*TRAINING, *AUTOTUNING, _MORE, "classWeight"))
_TUNING = "validation", "metric", "predictions", "duration", "modelsize"  # as fastText spells them
_EXAMPLE = "supervised -input train.txt -output model"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input_path", nargs="?", metavar="input", help="- for standard input")
    parser.add_argument(
        "output_path",
        nargs="?",
        metavar="output",
        help="a .bin or .ftz file, or a name for NAME.bin and NAME.vec",
    )
    for name in "input", "output":
        parser.add_argument(f"-{name}", f"--{name}", help="the same")
    text = "write the labels' rows to NAME.output"
    parser.add_argument("-saveOutput", "--save-output", action="store_true", help=text)
    _classifier.add_reading(parser)
    _texts.add_splitting(parser, "no")
    spelt = ([f"-autotune-{name}", f"--autotune-{name}"] for name in _TUNING)
    changes = {name: {"flags": flags} for name, flags in zip(AUTOTUNING, spelt, strict=True)}
    text = "balanced, or LABEL=WEIGHT; repeat the flag for each label"
    weights = {"action": "append", "help": text}
    _classifier.add_flags(parser, train_supervised, _NAMES, classWeight=weights, **changes)
    _texts.add_budget(parser)
    _flags.add(parser, Word2Vec, _flags.RUNNING)
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    source, output = (_classifier.one_of(options, name, _EXAMPLE) for name in ("input", "output"))
    names = f"{_NAMES} {_texts.SPLITTING} {_flags.RUNNING} memory_limit temp_dir"
    given = _flags.given(options, names)
    given["classWeight"] = _class_weight(options.classWeight)
    stem, suffix = _classifier.stem_of(output), ".ftz" if "autotuneModelSize" in given else ".bin"
    paths = (
        {"model": output} if stem != output else {"model": stem + suffix, "words": stem + ".vec"}
    )
    paths |= {"labels": stem + ".output"} if options.save_output else {}
    inputs = [*_texts.inputs(source), given.get("pretrainedVectors"), given.get("pretrainedModel")]
    for name in {"autotuneValidationFile", "validationFile"} & {k for k, v in given.items() if v}:
        inputs += _texts.inputs(given[name])
        given[name] = _classifier.lines(given[name], options)
    if "validationFile" in given and given.get("verbose", 1) > 0:
        given["callbacks"] = [_ShowScores()]
    kinds = {"model": ("a classifier",), "words": _outputs.VECTORS, "labels": _outputs.VECTORS}
    _outputs.check(
        options, [*((paths[x], kinds[x]) for x in paths), (options.checkpoint, None)], inputs
    )
    began = time.perf_counter()
    with saving_on_signals(), _outputs.rescuing_models(paths["model"]):
        lines = _classifier.lines(source, options)
        model = train_supervised(lines, text_field=options.text_field, **given)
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
