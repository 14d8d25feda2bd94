"""`train`: from what a user has to a trained model, in one call."""

import inspect
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fastembed import _checks, presets
from fastembed._signatures import wrap_signature
from fastembed.analysis.reports import CorpusNotes, random_cosine
from fastembed.counts import Cooccurrences, ppmi, reduction, svd, weighting
from fastembed.distributed import ClusterCorpus
from fastembed.models._refine import seconds_to_refine
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.fasttext import FastText
from fastembed.models.glove import GloVe
from fastembed.models.word2vec import Word2Vec
from fastembed.senses import MSSG, NPMSSG
from fastembed.text import baskets, unsplit
from fastembed.text.corpus import Corpus
from fastembed.text.encoded import EncodedCorpus
from fastembed.text.intake import Field, Reading, open_baskets, open_texts
from fastembed.text.readers import LineSentence
from fastembed.text.splitting import UsersTokenizer
from fastembed.training.callbacks import checked_callbacks, notify
from fastembed.vectors.keyed import KeyedVectors

_MODELS: dict[str, Any] = {
    "cbow": Word2Vec,
    "skipgram": Word2Vec,
    "fasttext": FastText,
    "doc2vec": Doc2Vec,
    "glove": GloVe,
    "mssg": MSSG,
    "npmssg": NPMSSG,
    "svd": None,
}
_DEFAULT_SIZE = 100
_HASHING = {"min_n", "max_n", "bucket"}
_TRAINING_SHARE = 0.95  # of a time budget; the rest is for the last batches and checks
_MOST_REFINING_SHARE = 0.8  # of what is left once the corpus is read


def train(
    corpus: Any,
    *,
    model: str | None = None,
    preset: str | None = None,
    time_budget: float | None = None,
    refine: bool | None = None,
    training_size: int | None = None,
    text_field: Field = None,
    tag_field: Field = None,
    basket_field: Field = None,
    item_field: Field = None,
    lowercase: bool | None = None,
    tokenize: bool | None = None,
    separators: str | None = None,
    tokenizer: UsersTokenizer | None = None,
    encoding: str | None = None,
    unicode_errors: str | None = None,
    client: Any = None,
    **settings: Any,
) -> Any:
    """Train on raw text, a table, baskets or token lists, on all cores, and return the model.

    Raw text is lower-cased and split at punctuation. The model remembers that rule, and applies it
    to queries and to new documents. For good word vectors without tuning, give ``preset="good"``.

    Parameters
    ----------
    corpus : path, iterable or table
        Anything that `LineSentence` reads, such as a path; strings, as in a list or a pandas
        column; a data frame; or any corpus that the model's class takes.
    model : str, default "cbow"
        The algorithm. "cbow" is quick, "skipgram" is better for rare words and small corpora, and
        "fasttext" gives vectors to unseen words too. "doc2vec" embeds documents, "glove" and "svd"
        fit co-occurrence counts, and "mssg" and "npmssg" learn several senses of a word.
    preset : {"fast", "good", "best"}, optional
        Train and refine a `FastText`, with settings that suit the corpus's size. Any setting that
        you give overrides the preset's. Start with "good"; "best" takes longer for a little more.
        Under 5 million words there are no subwords, unless you give ``model="fasttext"``, `min_n`,
        `max_n` or `bucket`.
    time_budget : float, optional
        The seconds for the whole call, in place of `epochs`. The learning rate then falls with the
        clock. Allow enough for one pass; far too much time overfits a small corpus.
    refine : bool, optional
        Whether to end with `Word2Vec.refine`, which helps most after a short run. By default it is
        done if you give a `preset` or a `training_size`.
    training_size : int, optional
        Train vectors of this many values, which refining reduces to `vector_size`. That is slower,
        and gives better vectors. For a final size of 100, try 128 to 192.
    text_field, tag_field : str or int, optional
        The column of a table that holds the text, "text" by default; and for "doc2vec", the column
        that holds the tags.
    basket_field, item_field : str or int, optional
        The two columns of a table that has a row for each item in each basket. A basket is a group
        of items, such as an order or a playlist.
    lowercase, tokenize : bool, optional
        Whether to lower-case raw text, and whether to split it at punctuation as well as at
        whitespace. By default both are done, except to the items of baskets.
    separators : str, optional
        Split at these characters instead.
    tokenizer : callable, optional
        Split with this function from a text to its words instead. A language that is written
        without spaces needs one.
    encoding, unicode_errors : str, default "utf-8" and "strict"
        How to decode files, as for `bytes.decode`.
    client : dask.distributed.Client, optional
        Train on this cluster; see `ClusterCorpus`.
    **settings
        Arguments of the model's class, such as `vector_size` and `min_count`. ``window="basket"``
        takes each list as a basket, whose order means nothing. It is the default with
        `basket_field`, where a numeric `window` keeps the rows' order instead.

    Returns
    -------
    model
        The trained model, whose vectors are its `wv`. For "svd" it is the `KeyedVectors` alone.

    Examples
    --------
    >>> model = train(["The cat sat.", "The dog sat!"], min_count=1)
    >>> sorted(model.wv.index_to_key), "Cat" in model.wv
    (['cat', 'dog', 'sat', 'the'], True)
    """
    began, given = time.monotonic(), set(settings)
    has_rows = basket_field is not None or item_field is not None
    if has_rows:
        settings.setdefault("window", "basket")
    holds_baskets = has_rows or settings.get("window") == "basket"
    name, settings = _choose(model, preset, holds_baskets, settings)
    final_size = _plan_refining(name, preset, refine, training_size, settings)
    finish_time = None
    if time_budget is not None:
        _check_budget(name, client, given, settings)
        finish_time = began + _TRAINING_SHARE * _checks.number("time_budget", time_budget, 0)
    if tag_field is not None and name != "doc2vec":
        raise ValueError("only documents have tags; give model='doc2vec', or leave out tag_field")
    if holds_baskets:  # an item's name is no text
        lowercase, tokenize = bool(lowercase), bool(tokenize)
    splitting = lowercase, tokenize, separators, tokenizer
    reading = Reading(text_field, tag_field, *splitting, encoding, unicode_errors)
    sentences: Any
    if has_rows:
        sentences, rule = open_baskets(corpus, basket_field, item_field, reading), None
    else:
        sentences, rule = open_texts(corpus, reading, as_documents=name == "doc2vec")
    if settings.get("window") == "basket":
        if settings.get("shrink_windows"):
            raise ValueError("the window 'basket' never shrinks; leave out shrink_windows")
        sentences = baskets.without_order(sentences, settings.get("seed", 1))
        settings |= baskets.whole_basket_window(sentences)
    if client is not None:
        if name == "svd" or not isinstance(sentences, LineSentence):
            raise ValueError("a cluster trains on files of text, and no svd; leave it out")
        sentences = ClusterCorpus(sentences, client)
    notes = None

    def examine(encoded: Corpus) -> None:
        nonlocal notes
        if name != "doc2vec":
            unsplit.check_pairs(encoded, holds_baskets)
        if rule and not (rule.get("tokenizer") or rule.get("separators") or holds_baskets):
            unsplit.check_spaced(encoded)
        notes = CorpusNotes.of(encoded, holds_baskets)

    def adapt() -> None:
        if preset is not None:
            _adapt_to_size(trained, presets.BY_NAME[preset], given, model == "fasttext")
        if finish_time is not None:
            trained._finish_time = _end_of_training(trained, final_size, began, finish_time)

    if name == "svd":
        trained: Any = _reduce_counts(sentences, settings, examine)
    else:
        trained = _MODELS[name](**settings)
        trained.wv.text_splitting = rule  # this early, so that checkpoints have it
        trained.wv.text_tokenizer = tokenizer
        hooks = settings.get("trim_rule"), settings.get("callbacks", ())
        trained._trim_rule, trained.callbacks = None, ()  # as when a constructor trains
        try:
            trained._start(sentences, None, *hooks, examine, adapt)
        finally:
            vars(trained).pop("_finish_time", None)
    if final_size is not None:
        if notes is not None and len(trained.wv) > 1:
            notes = replace(notes, unrefined_cosine=random_cosine(trained.wv))
        trained.refine(final_size)
    wv = trained.wv  # a resumed run has the checkpoint's
    wv.text_splitting, wv.text_tokenizer, wv._corpus_notes = rule, tokenizer, notes
    return trained


wrap_signature(train)


def model_name(model: str | None, preset: str | None) -> str:
    """Return the model that these arguments of `train` stand for."""
    if model not in (None, *_MODELS):
        raise ValueError(f"model must be one of {[*_MODELS]}, not {model!r}")
    if preset is None:
        return model or "cbow"
    if preset not in presets.BY_NAME:
        raise ValueError(f"preset must be one of {[*presets.BY_NAME]}, not {preset!r}")
    if model not in (None, "fasttext"):
        raise ValueError(f"a preset trains fasttext, unlike --model {model}; give only one")
    return "fasttext"


def _choose(
    model: str | None, preset: str | None, holds_baskets: bool, given: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """Return the model's name and all its settings, among which the user's come first."""
    name, chosen = model_name(model, preset), {"workers": -1}
    for other in {"sentences", "documents", "corpus_file"} & given.keys():
        raise TypeError(f"train takes its corpus as the first argument; leave out {other}")
    if preset is not None:
        chosen |= presets.BY_NAME[preset].settings
        # One end of the n-grams' lengths must not switch them off by passing the preset's other.
        if (shortest := given.get("min_n", 0)) in range(_checks.MAX_NGRAM + 1):
            chosen["max_n"] = max(chosen["max_n"], shortest)
        if (longest := given.get("max_n", 0)) in range(1, _checks.MAX_NGRAM + 1):
            chosen["min_n"] = min(chosen["min_n"], longest)
    if holds_baskets:
        if preset is not None:
            raise ValueError("baskets have settings of their own, and take no preset")
        if _MODELS[name] is not Word2Vec:
            raise ValueError(f"baskets train cbow or skipgram, not {name}; leave out the model")
        chosen |= presets.BASKETS
    if model in ("cbow", "skipgram"):
        chosen["sg"] = int(model == "skipgram")
        if given.get("sg", chosen["sg"]) != chosen["sg"]:
            raise ValueError(f"the model {model} contradicts sg={given['sg']}; give only one")
    return name, chosen | given


def _plan_refining(
    name: str,
    preset: str | None,
    refine: bool | None,
    training_size: int | None,
    settings: dict[str, Any],
) -> int | None:
    """Put the size to train in the settings. Return the size to refine to, or None for never."""
    if refine is None:
        refine = preset is not None or training_size is not None
    if not _checks.flag("refine", refine):
        if training_size is not None:
            raise ValueError("only refining reduces a training_size; leave out one of the two")
        return None
    if _MODELS[name] not in (Word2Vec, FastText):
        raise ValueError(f"only cbow, skipgram and fasttext can be refined, not {name}")
    most = _checks.MAX_VECTOR_SIZE
    size = _checks.integer("vector_size", settings.get("vector_size", _DEFAULT_SIZE), 1, most)
    if training_size is None:
        training_size = min(size + (presets.BY_NAME[preset].extra_size if preset else 0), most)
    settings["vector_size"] = _checks.integer("training_size", training_size, size, most)
    return size


def _check_budget(name: str, client: Any, given: set[str], settings: dict[str, Any]) -> None:
    if name == "svd" or client is not None:
        raise ValueError("neither svd nor a cluster can follow a time_budget; leave it out")
    for other in ("epochs", "deterministic", "checkpoint"):
        if other in given and settings[other]:
            raise ValueError(f"with time_budget the clock sets the schedule; leave out {other}")


def _end_of_training(model: Any, final_size: int | None, began: float, latest: float) -> float:
    """Return when training must end to leave time for refining, on the monotonic clock."""
    refining = 0 if final_size is None else seconds_to_refine(model, final_size)
    if (left := latest - (now := time.monotonic())) <= 0:
        raise ValueError(f"reading the corpus took {now - began:.2g} s; raise time_budget")
    if refining > left:
        warnings.warn(
            f"refining takes about {refining:.2g} s, and the time_budget has {left:.2g} s left, so "
            "the call may overrun it; raise time_budget, or give refine=False",
            stacklevel=1,
        )
    return latest - min(refining, _MOST_REFINING_SHARE * left)


def _adapt_to_size(
    model: FastText, preset: presets.Preset, given: set[str], wants_subwords: bool
) -> None:
    words = model.corpus_total_words
    chosen = preset.for_corpus(words, presets.are_symbols(model._counts()))
    vars(model).update(x for x in chosen.items() if x[0] not in given)
    if words < presets.SMALL_CORPUS and not (wants_subwords or given & _HASHING):
        model.wv.max_n = model.wv.bucket = 0
        model.wv.reset_buckets(model._seed)


def _reduce_counts(
    sentences: Any, settings: dict[str, Any], examine: Callable[[Corpus], None]
) -> KeyedVectors:
    weighing, reducing = (
        {x: settings.pop(x, inspect.signature(step).parameters[x].default) for x in names}
        for step, names in ((ppmi, ("smoothing", "shift")), (svd, ("vector_size", "power", "seed")))
    )
    weighting.check_settings(**weighing)  # before the counting, which takes a while
    reduction.check_settings(**reducing)
    callbacks = checked_callbacks(settings.pop("callbacks", ()))
    if settings.get("max_vocab_size") is None:  # which forbids holding every word
        if not isinstance(sentences, EncodedCorpus):
            budget = {x: settings[x] for x in ("memory_limit", "temp_dir") if x in settings}
            sentences = EncodedCorpus(sentences, settings["workers"], **budget)
        examine(sentences._corpus)
    weights = ppmi(Cooccurrences(sentences, **settings), **weighing)
    (keys := KeyedVectors(0, len(weights.index_to_key))).index_to_key = weights.index_to_key
    notify(callbacks, "on_train_begin", lambda: keys)  # no epochs follow, but the keys are known
    return svd(weights, workers=settings["workers"], **reducing)
