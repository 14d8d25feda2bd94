"""`train`: from what a user has to a trained model, in one call."""

import inspect
import time
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastembed import presets
from fastembed._base import checks
from fastembed._base.spool import DEFAULT_MEMORY, Budget
from fastembed._base.threads import thread_count
from fastembed.analysis.reports import CorpusNotes, random_cosine
from fastembed.corpus import baskets, unsplit
from fastembed.corpus.base import Corpus, Holding
from fastembed.corpus.examples import read_columns
from fastembed.corpus.open import Reading, open_corpus
from fastembed.counts import Cooccurrences, ppmi, reduction, svd, weighting
from fastembed.distributed import ClusterCorpus
from fastembed.files.folders import existing
from fastembed.files.records import Field, Fields
from fastembed.files.streams import is_path
from fastembed.formats.native import read_kind
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.encoder import TextEncoder, splitter_for
from fastembed.models.fasttext import FastText
from fastembed.models.glove import GloVe
from fastembed.models.recommender import WINDOWS, Recommender
from fastembed.models.word2vec import Word2Vec
from fastembed.senses import MSSG, NPMSSG
from fastembed.text.splitter import RAW_TEXT, Splitter, Tokenize, UsersTokenizer
from fastembed.trainers.pretrained import Pretrained
from fastembed.training.callbacks import checked_callbacks, notify
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.loading import layout_of, pretrained_vectors
from fastembed.vectors.refining import seconds_to_refine

MODELS: dict[str, Any] = {
    "cbow": Word2Vec,
    "skipgram": Word2Vec,
    "fasttext": FastText,
    "doc2vec": Doc2Vec,
    "glove": GloVe,
    "mssg": MSSG,
    "npmssg": NPMSSG,
    "svd": None,
    "encoder": TextEncoder,
    "recommender": Recommender,
}
_DEFAULT_SIZE = 100
_HASHING = {"min_n", "max_n", "bucket"}
_MODEL_FOR_ROLE = {"label": "encoder", "query": "encoder", "features": "recommender"}
# These arguments of `train` ask for the baskets' other model, CBOW.
_ONLY_WORD2VEC = {"refine", "training_size", "client", *inspect.signature(Word2Vec).parameters} - {
    *inspect.signature(Recommender).parameters,
    "encoding",
    "unicode_errors",
    "separators",
}
_OF_DOCUMENTS = "doc2vec", "encoder"  # for which a folder has a text in each file
_TRAINING_SHARE = 0.95  # of a time budget; the rest is for the last batches and checks
_MOST_REFINING_SHARE = 0.8  # of what is left once the corpus is read


def train(
    corpus: Any,
    *,
    model: str | None = None,
    preset: str | None = None,
    pretrained: Any = None,
    hold: float | None = None,
    time_budget: float | None = None,
    refine: bool | None = None,
    training_size: int | None = None,
    text_field: Field | Sequence[Field] | None = None,
    tag_field: Field | None = None,
    basket_field: Field | None = None,
    item_field: Field | None = None,
    time_field: Field | None = None,
    feature_fields: Field | Sequence[Field] | None = None,
    label_field: Field | None = None,
    query_field: Field | None = None,
    lowercase: bool | None = None,
    tokenize: Tokenize | None = None,
    separators: str | None = None,
    tokenizer: UsersTokenizer | None = None,
    encoding: str | None = None,
    unicode_errors: str | None = None,
    client: Any = None,
    **settings: Any,
) -> Any:
    """Train on raw text, a table, baskets or token lists, on all cores, and return the model.

    Raw text is lower-cased and split at punctuation. The model remembers that rule, and applies it
    to queries and to new documents. By default you get good word vectors without any tuning.

    Parameters
    ----------
    corpus : path, iterable or table
        Anything that `LineSentence` reads, such as a path; strings or dicts; a table or a
        column of pandas, polars or Arrow; or any corpus that the model's class takes.
    model : str, optional
        An algorithm to use in place of the preset, with its class's defaults, except that a small
        corpus gets more epochs. "cbow" is quick, "skipgram" is better for rare words and small
        corpora, and "fasttext" gives vectors to unseen words too. "doc2vec" embeds documents,
        "glove" and "svd" fit co-occurrence counts, and "mssg" and "npmssg" learn several senses of
        a word. "encoder" trains a `TextEncoder`, for searching and comparing texts. "recommender"
        is the default for baskets, unless you give a setting that only CBOW has.
    preset : {"fast", "good", "best"}, optional
        Train and refine a `FastText`, with settings that suit the corpus's size. Any setting that
        you give overrides the preset's. The default is "good", unless you give `model` or `sg`, or
        train on baskets. "best" takes longer for a little more. Under 5 million words, and for ids,
        there are no subwords, unless you give ``model="fasttext"``, `min_n`, `max_n` or `bucket`.
    pretrained : path, KeyedVectors or model, optional
        Vectors to tune on the corpus, in any format that fastembed reads. The result has all their
        words, and the corpus's new ones. It has their size, and is not refined. For "encoder" they
        are its `vectors`, and may be an earlier encoder.
    hold : float, default 1
        How firmly the pretrained words are held. In a small corpus, their thousandth commonest word
        goes half of the way to its trained vector with about 220 uses, and a rare word with 5. A
        `hold` of 2 takes twice as many uses, 0 frees the words, and infinity moves only new ones.
    time_budget : float, optional
        The seconds for the whole call, in place of `epochs`. The learning rate then falls with the
        clock. Allow enough for one pass; far too much time overfits a small corpus.
    refine : bool, optional
        Whether to end with `Word2Vec.refine`, which helps most after a short run. By default it is
        done with a preset or a `training_size`.
    training_size : int, optional
        Train vectors of this many values, which refining reduces to `vector_size`. That is slower,
        and gives better vectors. For a final size of 100, try 128 to 192.
    text_field : str, int or list, optional
        The column of a table that holds the text, which is "text" by default. Several are joined.
    tag_field : str or int, optional
        For "doc2vec", the column that holds each document's tag or tags. By default the documents
        are numbered.
    basket_field, item_field : str or int, optional
        The two columns of a table that has a row for each item in each basket. A basket is a group
        of items, such as an order or a playlist.
    time_field : str or int, optional
        A column of numbers or dates. It makes each basket a session, whose next item is predicted.
    feature_fields : list of str or int, optional
        Columns that describe the item, such as its category and brand.
    label_field, query_field : str or int, optional
        For "encoder", a column with each text's label, or with a query that the text answers.
    lowercase : bool, optional
        Whether to lower-case raw text. By default that is done, except to the items of baskets.
    tokenize : bool or "letters", optional
        Whether to split raw text at punctuation as well as at whitespace. By default that is done,
        except to baskets, and tokens such as "won't", "3.14" and "#tag" stay whole. "letters" keeps
        only runs of letters and digits.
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
        `basket_field`. ``window="session"``, or there a number, keeps the order instead.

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
    fields = baskets.basket_fields(basket_field, item_field, time_field, feature_fields)
    fields = replace(fields, text=text_field, tag=tag_field, label=label_field, query=query_field)
    holds_baskets = are_baskets(model, basket_field, settings.get("window"))
    if holds_baskets:
        settings.setdefault("window", WINDOWS[time_field is not None])
    others = {"refine": refine or None, "training_size": training_size, "client": client}
    asked = given | {x for x, value in others.items() if value is not None}
    name, preset = choose_model(model, preset, holds_baskets, asked)
    settings = _settings(name, model, preset, fields, holds_baskets, settings)
    if name in ("encoder", "recommender") and (pretrained is not None or hold is not None):
        if name == "recommender" or hold is not None or "vectors" in settings:
            raise ValueError(f"the {name} cannot start in that way; leave out pretrained or hold")
        settings["vectors"], pretrained = _start_of_encoder(pretrained), None
    start = Pretrained.planned(pretrained, hold, model, settings, asked)
    final_size = None if start else _plan_refining(name, preset, refine, training_size, settings)
    finish_time = _finish_time(began, time_budget, name, client, {x for x in given if settings[x]})
    splitting = {
        "lowercase": lowercase,
        "tokenize": tokenize,
        "separators": separators,
        "tokenizer": tokenizer,
    }
    usual = Splitter() if holds_baskets else RAW_TEXT  # a name is no text
    if name == "encoder":
        usual = splitter_for(settings.get("vectors"))
        settings |= {"lowercase": lowercase, "tokenize": tokenize}
    reading = _reading(name, holds_baskets, fields, usual, splitting, encoding, unicode_errors)
    corpus = open_corpus(corpus, reading)
    splitter = corpus.splitter
    if name in ("encoder", "recommender"):
        return _train_choices(name, corpus, fields, settings, finish_time)

    if settings.get("window") == "basket":
        shuffled = baskets.without_order(corpus, settings.get("seed", 1))
        settings |= baskets.whole_basket_window(shuffled)
        corpus = open_corpus(shuffled, Reading())
    if client is not None:
        if not corpus.is_bulk:
            raise ValueError("a cluster trains on files of text; leave it out")
        corpus = open_corpus(ClusterCorpus(corpus, client), Reading())
    if name == "svd":
        return _reduce_counts(corpus, settings)

    trim_rule, callbacks = settings.pop("trim_rule", None), settings.pop("callbacks", ())
    trained = MODELS[name](**settings)
    checks.integer("epochs", trained.epochs, 1)
    trained.wv._splitter = splitter  # this early, so that checkpoints have it
    if tag_field is not None:
        trained.dv._splitter = Splitter(separators="")  # so that "7" finds the tag 7
    counted = trained._count(corpus)
    notes = _examine(corpus, holds_baskets)
    trained._adopt(counted, trim_rule=trim_rule)
    del counted  # it holds every distinct word
    if preset is not None:
        _adapt_to_size(trained, presets.BY_NAME[preset], given, model == "fasttext")
    elif not (holds_baskets or "epochs" in given or name == "glove"):  # more would overfit GloVe
        trained.epochs = presets.fitted_epochs(trained.epochs, trained.corpus_total_words)
    (partial(start.fit, trained) if start else trained._fit)(
        corpus, callbacks, finish_time and _end_of_training(trained, final_size, began, finish_time)
    )

    if final_size is not None:
        if notes is not None and len(trained.wv) > 1:
            notes = replace(notes, unrefined_cosine=random_cosine(trained.wv))
        try:
            trained.refine(final_size)
        except (MemoryError, np.linalg.LinAlgError, KeyboardInterrupt) as error:
            error.args = (f"refining failed ({error!r}); the error's `model` is the unrefined one",)
            vars(error)["model"] = trained
            raise
    # A resumed run has new vectors.
    trained.wv._splitter, trained.wv._corpus_notes = splitter, notes
    return trained


def _start_of_encoder(source: Any) -> Any:
    is_saved = is_path(source) and layout_of(existing(source)) == "native"
    if is_saved and read_kind(source) == TextEncoder._file_kind:
        return TextEncoder.load(source)
    return source if isinstance(source, TextEncoder) else pretrained_vectors(source)


def _train_choices(
    name: str, corpus: Corpus, fields: Fields, settings: dict[str, Any], finish_time: float | None
) -> Any:
    model = MODELS[name](**settings)
    if name == "recommender":
        model._fit(corpus, None, finish_time)
        return model
    labels = queries = None
    if fields.label is not None or fields.query is not None:
        texts, labels, queries = read_columns(corpus)
        corpus = open_corpus(texts, Reading(corpus.splitter, "rows"))
    return model._fit(corpus, labels, queries, finish_time)


def _reading(
    name: str,
    holds_baskets: bool,
    fields: Fields,
    usual: Splitter,
    splitting: dict[str, Any],
    *decoding: Any,
) -> Reading:
    if fields.tag is not None and name != "doc2vec":
        raise ValueError("only documents have tags; give model='doc2vec', or leave out tag_field")
    for role in fields.named().keys() & _MODEL_FOR_ROLE.keys():
        if name != (needed := _MODEL_FOR_ROLE[role]):
            raise ValueError(
                f"{name} has no use for the {role} field; give model={needed!r} with its settings"
            )
    given = tuple(x for x, value in splitting.items() if value not in (None, False))
    splitter = usual.given(**splitting)
    unit: Any = (
        "baskets" if holds_baskets else "documents" if name in _OF_DOCUMENTS else "sentences"
    )
    return Reading.of(
        splitter,
        unit,
        fields,
        *decoding,
        given=given,
        has_epochs=not holds_baskets and name != "encoder",
    )


def _examine(corpus: Corpus, holds_baskets: bool = False) -> CorpusNotes | None:
    """Refuse a corpus that was not split into words, and note what a report needs of any other."""
    if (encoded := corpus.encoded) is None:
        return None
    if not corpus.is_tagged:
        unsplit.check_pairs(encoded.keys, encoded.offsets, holds_baskets)
    if (rule := corpus.splitter) and not (rule.tokenizer or rule.separators or holds_baskets):
        unsplit.check_spaced(encoded.keys, encoded.ids)
    return CorpusNotes.of(encoded, holds_baskets)


def are_baskets(model: str | None, basket_field: Field | None, window: Any) -> bool:
    """Whether these arguments of `train` say that the corpus holds items, and not words."""
    return model == "recommender" or basket_field is not None or window in WINDOWS


def choose_model(
    model: str | None, preset: str | None, holds_baskets: bool, given: Collection[str]
) -> tuple[str, str | None]:
    """Return the model and the preset that these arguments of `train` stand for."""
    if model not in (None, *MODELS):
        raise ValueError(f"model must be one of {[*MODELS]}, not {model!r}")
    if preset is None and (model or holds_baskets or "sg" in given):
        is_recommender = holds_baskets and _ONLY_WORD2VEC.isdisjoint(given)
        return model or ("recommender" if is_recommender else "cbow"), None
    if preset not in (None, *presets.BY_NAME):
        raise ValueError(f"preset must be one of {[*presets.BY_NAME]}, not {preset!r}")
    if model not in (None, "fasttext"):
        raise ValueError(f"a preset trains fasttext, unlike --model {model}; give only one")
    return "fasttext", preset or "good"


def _settings(
    name: str,
    model: str | None,
    preset: str | None,
    fields: Fields,
    holds_baskets: bool,
    given: dict[str, Any],
) -> dict[str, Any]:
    """Return all the model's settings, among which the user's come first."""
    chosen: dict[str, Any] = {"workers": -1}
    if name == "recommender":
        columns = {f"{x}_field": getattr(fields, x) for x in ("basket", "item", "time")}
        chosen |= columns | {"feature_fields": fields.features}
    elif fields.time is not None and given.get("window") == "basket":
        raise ValueError("a basket has no order; leave out time_field, or the window")
    elif given.get("window") == "session" and MODELS[name] is Word2Vec:
        given = given | {"window": inspect.signature(Word2Vec).parameters["window"].default}
    for other in {"sentences", "documents", "corpus_file"} & given.keys():
        raise TypeError(f"train takes its corpus as the first argument; leave out {other}")
    if preset is not None:
        chosen |= presets.BY_NAME[preset].settings
        # One end of the n-grams' lengths must not switch them off by passing the preset's other.
        if (shortest := given.get("min_n", 0)) in range(checks.MAX_NGRAM + 1):
            chosen["max_n"] = max(chosen["max_n"], shortest)
        if (longest := given.get("max_n", 0)) in range(1, checks.MAX_NGRAM + 1):
            chosen["min_n"] = min(chosen["min_n"], longest)
    if holds_baskets and name != "recommender":
        if preset is not None:
            raise ValueError("baskets have settings of their own, and take no preset")
        if MODELS[name] is not Word2Vec:
            raise ValueError(
                f"baskets train a recommender, cbow or skipgram, not {name}; leave out the model"
            )
        if given.get("window") == "basket" and given.get("shrink_windows"):
            raise ValueError("the window 'basket' never shrinks; leave out shrink_windows")
        chosen |= presets.BASKETS
    if model in ("cbow", "skipgram"):
        chosen["sg"] = int(model == "skipgram")
        if given.get("sg", chosen["sg"]) != chosen["sg"]:
            raise ValueError(f"the model {model} contradicts sg={given['sg']}; give only one")
    return chosen | given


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
    if not checks.flag("refine", refine):
        if training_size is not None:
            raise ValueError("only refining reduces a training_size; leave out one of the two")
        return None
    if MODELS[name] not in (Word2Vec, FastText):
        raise ValueError(f"only cbow, skipgram and fasttext can be refined, not {name}")
    most = checks.MAX_VECTOR_SIZE
    size = checks.integer("vector_size", settings.get("vector_size", _DEFAULT_SIZE), 1, most)
    if training_size is None:
        training_size = min(size + (presets.BY_NAME[preset].extra_size if preset else 0), most)
    settings["vector_size"] = checks.integer("training_size", training_size, size, most)
    return size


def _finish_time(
    began: float, time_budget: float | None, name: str, client: Any, given: set[str]
) -> float | None:
    if name in ("svd", "encoder", "recommender") and client is not None:
        raise ValueError(f"a cluster trains no {name}; leave it out")
    if time_budget is None:
        return None
    if name == "svd" or client is not None:
        raise ValueError("neither svd nor a cluster can follow a time_budget; leave it out")
    for other in given & {"epochs", "deterministic", "checkpoint"}:
        raise ValueError(f"with time_budget the clock sets the schedule; leave out {other}")
    return began + _TRAINING_SHARE * checks.number("time_budget", time_budget, 0)


def _end_of_training(model: Any, final_size: int | None, began: float, latest: float) -> float:
    """Return when training must end to leave time for refining, on the monotonic clock."""
    refining = 0.0
    if final_size is not None:
        words, *others = model._weights(model._inputs(), False).matrices()
        refining = seconds_to_refine(words, sum(map(len, others)), final_size)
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
    words, are_symbols = model.corpus_total_words, presets.are_symbols(model._counts())
    chosen = preset.for_corpus(words, are_symbols)
    vars(model).update(x for x in chosen.items() if x[0] not in given)
    are_ids = are_symbols or not isinstance(model.wv.index_to_key[0], str)
    if wants_subwords or given & _HASHING:
        return
    if words < presets.SMALL_CORPUS or are_ids:
        model.wv.max_n = model.wv.bucket = 0
        model.wv._reset_buckets(model._seed)
    elif words < presets.MODEST_CORPUS:
        model.wv.min_n = model.wv.max_n = 5


def _reduce_counts(corpus: Corpus, settings: dict[str, Any]) -> KeyedVectors:
    weighing, reducing = (
        {x: settings.pop(x, inspect.signature(step).parameters[x].default) for x in names}
        for step, names in ((ppmi, ("smoothing", "shift")), (svd, ("vector_size", "power", "seed")))
    )
    weighting.check_settings(**weighing)  # before the counting, which takes a while
    reduction.check_settings(**reducing)
    callbacks = checked_callbacks(settings.pop("callbacks", ()))
    notes = None
    if settings.get("max_vocab_size") is None:  # which forbids holding every word
        budget = Budget.checked(
            settings.get("memory_limit", DEFAULT_MEMORY), settings.get("temp_dir")
        )
        threads = thread_count(checks.workers("workers", settings["workers"]))
        notes = _examine(corpus.read(Holding(threads, budget, caches=True)))
    weights = ppmi(Cooccurrences(corpus, **settings), **weighing)
    (keys := KeyedVectors(0, len(weights.index_to_key))).index_to_key = weights.index_to_key
    notify(callbacks, "on_train_begin", lambda: keys)  # no epochs follow, but the keys are known
    wv = svd(weights, workers=settings["workers"], **reducing)
    wv._splitter, wv._corpus_notes = corpus.splitter, notes
    return wv
