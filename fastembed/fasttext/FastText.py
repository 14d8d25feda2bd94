"""Training and loading, under the module name that fastText gives them."""

import time
from typing import Any

from fastembed._files import File
from fastembed._progress import progress_shown
from fastembed.fasttext import _settings
from fastembed.fasttext._autotune import Search, autotuned
from fastembed.fasttext._examples import Examples, check_exists, read_examples
from fastembed.fasttext._model import BOW, EOS, EOW, _FastText, loss_name, model_name, tokenize
from fastembed.fasttext._network import Network
from fastembed.fasttext._training import trained, untrained

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "_FastText",
    "load_model",
    "loss_name",
    "model_name",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
]


def train_supervised(*arguments: Any, **keywords: Any) -> _FastText:
    """Train a classifier on a file whose lines look like "__label__good a fine film".

    The arguments, their order and their defaults are fastText's, except that `thread` is all cores.

    Parameters
    ----------
    input
        A path (plain, .gz, .bz2 or .xz) or an open file. Its lines are shuffled for each epoch.
    lr=0.1, dim=100, ws=5, epoch=5
        The first learning rate, the vectors' width, the window (unused here), and the passes.
    minCount=1, minCountLabel=0
        Drop rarer words and labels.
    minn=0, maxn=0
        The lengths of character n-grams.
    neg=5, wordNgrams=1, loss="softmax"
        Negatives for "ns"; the longest word n-gram; "softmax", "hs", "ns" or "ova".
    bucket=2000000, thread, lrUpdateRate=100, t=0.0001
        Rows for n-grams; threads; words between changes of the rate; subsampling (unused here).
    label="__label__", verbose=2, pretrainedVectors="", seed=0
        The labels' prefix; 0 hides the progress bar; a .vec file to start from; the seed.
    autotuneValidationFile="", autotuneMetric="f1", autotunePredictions=1
        Given a file, search the settings that you left out for the best score on it.
    autotuneDuration=300, autotuneModelSize=""
        The seconds to search for; a size such as "2M" to quantise the model to.
    checkpoint=None, checkpoint_minutes=None, deterministic=False, callbacks=()
        These are not fastText's, and work as they do for `Word2Vec`.
    """
    began, names = time.monotonic(), ("input", *_settings.TRAINING, *_settings.AUTOTUNING)
    given = _settings.name_arguments(names, arguments, keywords)
    file, tuning = given.pop("input"), _take(given, _settings.AUTOTUNING)
    running = _take(given, _settings.RUNNING)
    settings, search = _settings.for_training(_settings.SUPERVISED | given), None
    if tuning.get("autotuneValidationFile"):
        if any(running.values()) or settings.deterministic:
            raise ValueError(
                "autotuning trains as many models as its time allows; leave out checkpoint, "
                "callbacks and deterministic"
            )
        search = Search.from_arguments(**tuning)
        check_exists(search.validation)
    elif tuning.get("autotuneModelSize"):
        raise ValueError("autotuneModelSize needs an autotuneValidationFile; or else call quantize")
    with progress_shown(settings.verbose > 0):
        examples = read_examples(file, settings.label, settings.thread, labelled=True)
        if search:
            return _FastText(_network=autotuned(examples, given, search, began))
        return _train(examples, settings, running)


def train_unsupervised(*arguments: Any, **keywords: Any) -> _FastText:
    """Train word vectors on `input`, by `model` "skipgram" or "cbow".

    The other arguments are those of `train_supervised` without autotuning, and the defaults are
    lr=0.05, minCount=5, minn=3, maxn=6 and loss="ns".
    """
    given = _settings.name_arguments(("input", "model", *_settings.TRAINING), arguments, keywords)
    file, running = given.pop("input"), _take(given, _settings.RUNNING)
    settings = _settings.for_training(given)
    with progress_shown(settings.verbose > 0):
        labelled = settings.model == "supervised"
        examples = read_examples(file, settings.label, settings.thread, labelled)
        return _train(examples, settings, running)


def load_model(path: File) -> _FastText:
    """Read a .bin or .ftz file. A large, uncompressed one is memory-mapped."""
    return _FastText(path)


def _train(examples: Examples, settings: _settings.Settings, running: dict[str, Any]) -> _FastText:
    def shown_as(network: Network, losses: list[float]) -> _FastText:
        vars(model := _FastText(_network=network))["epoch_losses"] = losses
        return model

    network = untrained(examples, settings)
    return _FastText(_network=trained(network, examples, shown_as=shown_as, **running))


def _take(given: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: given.pop(name) for name in names if name in given}
