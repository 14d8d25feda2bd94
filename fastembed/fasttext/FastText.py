"""Training and loading, under the module name that fastText gives them."""

import time
from typing import Any

from fastembed._base.progress import progress_shown
from fastembed.classifier import planning
from fastembed.classifier.autotune import Search, autotuned
from fastembed.classifier.examples import read_examples
from fastembed.classifier.network import Network
from fastembed.classifier.reading import HeldOut, open_texts, read_labelled
from fastembed.classifier.settings import (
    AUTOTUNING,
    CLASSIFYING,
    RUNNING,
    TRAINING,
    UNSUPERVISED,
    VALIDATING,
    Settings,
    for_training,
    name_arguments,
)
from fastembed.classifier.starting import untrained
from fastembed.classifier.training import History, Validation, trained
from fastembed.fasttext._lookups import BOW, EOS, EOW
from fastembed.fasttext._model import _FastText, loss_name, model_name, tokenize
from fastembed.files.streams import File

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
    """Train a classifier on lines that look like "__label__good a fine film", or on a table.

    The arguments up to `autotuneModelSize`, their order and their defaults are fastText's, except
    that `thread` is all cores. The rest are given by name, as `labelField` or as `label_field`.

    Parameters
    ----------
    input : path, table or strings
        Texts in any form that `fastembed.train` takes. They are shuffled for each epoch.
    lr : float, default 0.1
        The learning rate at the start. Small data sets often need 0.5 to 1.
    dim : int, default 100
        The number of values in a vector.
    ws, t : float, default 5 and 0.0001
        A classifier ignores these.
    epoch : int, default 5
        The number of passes over the texts. Small data sets often need 25 or more.
    minCount, minCountLabel : int, default 1 and 0
        Words and labels that occur less often are dropped.
    minn, maxn : int, default 0
        The shortest and the longest character n-gram. Try 3 and 5 for short or misspelt texts.
    neg : int, default 5
        The number of negative samples, with ``loss="ns"``.
    wordNgrams : int, default 1
        The longest word n-gram. 2 usually helps.
    loss : {"softmax", "ova", "hs", "ns"}, default "softmax"
        "ova" suits texts with several labels. "hs" and "ns" are faster on thousands of labels.
    bucket : int, default 2000000
        The number of rows that n-grams are hashed into.
    thread : int, default all cores
        The number of threads.
    lrUpdateRate : int, default 100
        The number of words between changes of the learning rate.
    label : str, default "__label__"
        The prefix that marks a label.
    verbose : int, default 2
        0 hides the progress bar.
    pretrainedVectors : path, KeyedVectors or model, optional
        Word vectors to start from, in any format that fastembed reads. Their subwords are taken
        too, if `minn`, `maxn` and `bucket` are theirs.
    seed : int, default 0
        With one thread, the same seed gives the same model.
    autotuneValidationFile : path, optional
        Search the settings that you left out for the best score on this file.
    autotuneMetric : str, default "f1"
        The score, as for `validationMetric`.
    autotunePredictions : int, default 1
        The number of labels to predict for each text.
    autotuneDuration : float, default 300
        The seconds to search for.
    autotuneModelSize : str, optional
        A size such as "2M" to quantise the model to.
    preset : {"good"}, optional
        Choose the epochs, rate, n-grams, loss and sizes that you left out, from the data, and
        calibrate the probabilities.
    textField, labelField : str, optional
        The columns of a table. The text's is "text" by default, and a list of several is joined.
    lowercase, tokenize : bool, default False
        Lower-case the texts; split them as `fastembed.train` does. The model remembers this.
    separators : str, optional
        Split at these characters, as well as at whitespace.
    classWeight : "balanced" or dict, optional
        A weight for each label, or 1 if it is left out. "balanced" makes all labels count equally.
    sampleWeight : array, optional
        A weight for each line that is not blank.
    weightField : str, optional
        The column of a table that holds each row's weight.
    validationFile : path, optional
        Score the model on this file after each epoch, and return the epoch that scored best.
    validationMetric : str, default "f1", or "macroF1" with `classWeight`
        The score, which may also be "precisionAtRecall:30" or "recallAtPrecision:30". Add
        ":__label__x" for one label.
    patience : int, optional
        Stop after this many epochs in a row without a better validation score.
    pretrainedModel : path or model, optional
        Continue a copy of this classifier. It gains the new words and labels.
    memoryLimit, tempDir : default 2 GiB and the system's temporary folder
        The bytes that the training texts may take in memory, and the folder for the rest.
    checkpoint, checkpoint_minutes, deterministic, callbacks
        These work as they do for `Word2Vec`.

    Returns
    -------
    _FastText
        The model. Its `epoch_losses`, `validation_scores` and `best_epoch` describe the run.
    """
    began, names = time.monotonic(), ("input", *TRAINING, *AUTOTUNING)
    given = name_arguments(names, arguments, keywords, CLASSIFYING)
    given = {k: v for k, v in given.items() if v is not None or k not in CLASSIFYING}
    source, tuning = given.pop("input"), _take(given, AUTOTUNING)
    running, validating = _take(given, RUNNING), _take(given, VALIDATING)
    sample_weight, preset = given.pop("sample_weight", None), given.pop("preset", None)
    old = _to_continue(given.pop("pretrained_model", None))
    plan = planning.Plan.of(given, preset, old)
    others = {
        "preset": preset,
        "pretrainedModel": old,
        "deterministic": plan.settings.deterministic,
    }
    search = Search.of(tuning, running | validating | others)

    named = {role: getattr(plan.settings, f"{role}_field") for role in ("text", "label", "weight")}
    texts = open_texts(source, usual=old.settings.columns if old else None, **named)
    if texts.fields.label is not None:  # which a LineSentence or an earlier model may have named
        plan.settings.text_field, plan.settings.label_field = texts.fields.text, texts.fields.label
    settings, known = plan.settings, set(old.lexicon.labels if old else ())
    validation = _validation(settings, known, **validating)
    held_out = search and _held_out(search.validation, settings, known)
    with progress_shown(settings.verbose > 0):
        examples = read_examples(texts, settings, known, sample_weight)
        if search and held_out:
            planning.check_class_weight(settings, examples.labels.tokens)
            given |= {"text_field": settings.text_field, "label_field": settings.label_field}
            return _FastText(_network=autotuned(examples, held_out, given, search, began))
        network, history = plan.train(
            examples, validation=validation, shown_as=_with_history, **running
        )
    planning.warn_if_undertrained(history, network.settings, examples)
    return _with_history(network, history)


def train_unsupervised(*arguments: Any, **keywords: Any) -> _FastText:
    """Train word vectors, with fastText's arguments and defaults.

    Parameters
    ----------
    input : path or file
        A file with a sentence on each line. It may be compressed, or be a folder or a pattern.
    model : {"skipgram", "cbow"}, default "skipgram"
        Whether a word predicts its neighbours, or the neighbours predict the word.
    **keywords
        The arguments of `train_supervised` from `lr` to `seed`, and those for checkpoints. Here the
        defaults are lr=0.05, minCount=5, minn=3, maxn=6 and loss="ns". `ws` is the window, and `t`
        is the threshold above which frequent words are subsampled.

    Returns
    -------
    _FastText
        The model.
    """
    given = name_arguments(("input", "model", *TRAINING), arguments, keywords)
    file, running = given.pop("input"), _take(given, RUNNING)
    settings = for_training(UNSUPERVISED | given)
    with progress_shown(settings.verbose > 0):
        examples = read_examples(open_texts(file), settings)
        network = untrained(examples, settings)
        return _with_history(*trained(network, examples, shown_as=_with_history, **running))


def load_model(path: File, mmap: bool = False) -> _FastText:
    """Read a model.

    Parameters
    ----------
    path : path or file
        A .bin or .ftz file, or the path of one that `TextClassifier.save` wrote.
    mmap : bool, default False
        Map an uncompressed file into memory instead of copying it. It then opens at once, and
        processes share it, but the file must not be overwritten while the model is in use.

    Returns
    -------
    _FastText
        The model.
    """
    return _FastText(_network=Network.load(path, bool(mmap)))


def _to_continue(model: Any) -> Network | None:
    if model is None:
        return None
    model = model if isinstance(model, _FastText) else load_model(model)
    if not model._network.is_supervised:
        raise ValueError("only a classifier can be continued; word vectors are pretrainedVectors")
    return model._unquantized("cannot be continued")


def _validation(
    settings: Settings,
    known: set[bytes],
    validation_file: Any = None,
    validation_metric: str | None = None,
    patience: int | None = None,
) -> Validation | None:
    if validation_file is None:
        if validation_metric or patience is not None:
            raise ValueError("patience and a validation metric need a validation file; give one")
        return None
    held_out = _held_out(validation_file, settings, known)
    return planning.validation_on(held_out, settings, validation_metric, patience)


def _held_out(source: Any, settings: Settings, known: set[bytes]) -> HeldOut:
    texts = open_texts(source, **settings.columns.named())
    return HeldOut(list(read_labelled(texts, settings.label, known)), texts.name)


def _with_history(network: Network, history: History) -> _FastText:
    vars(model := _FastText(_network=network)).update(vars(history), best_epoch=history.best_epoch)
    del vars(model)["threshold"]
    return model


def _take(given: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: given.pop(name) for name in names if name in given}
