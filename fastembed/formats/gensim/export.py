"""Copies of our objects as gensim's own, for libraries that check `isinstance`."""

from collections import defaultdict
from typing import Any

import numpy as np

from fastembed._base.checks import optional_module
from fastembed._base.threads import thread_count
from fastembed.formats.gensim.contents import DOCUMENT_SETTINGS, HISTORY, MODEL_SETTINGS

_LOCKS = ("vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf")


def convert(thing: Any) -> Any:
    models = optional_module("gensim.models", "peers")
    if thing._file_kind in ("Phrases", "FrozenPhrases"):
        is_ours = isinstance(thing, getattr(models.phrases, thing._file_kind))
        return thing if is_ours else _phrases(models.phrases, thing)
    if isinstance(thing, models.Word2Vec | models.KeyedVectors):  # the alias is on
        return thing
    if thing._file_kind.endswith("KeyedVectors"):
        return _vectors(models, thing)
    if thing._file_kind not in ("Word2Vec", "FastText", "Doc2Vec"):
        raise TypeError(f"gensim has no {thing._file_kind}; convert its vectors, such as model.wv")
    return _model(models, thing)


def _vectors(models: Any, wv: Any) -> Any:
    wv._check_consistent()
    wv._check_keys_agree()
    if wv._file_kind == "KeyedVectors":
        copy = models.KeyedVectors(wv.vector_size, dtype=wv.vectors.dtype)
    elif wv._file_kind == "PoincareKeyedVectors":
        kind = optional_module("gensim.models.poincare", "peers").PoincareKeyedVectors
        copy = kind(wv.vector_size, 0, wv.vectors.dtype)
    else:
        copy = models.fasttext.FastTextKeyedVectors(wv.vector_size, wv.min_n, wv.max_n, 0)
        copy.bucket, copy.vectors_vocab = wv.bucket, np.array(wv.vectors_vocab)
        copy.vectors_ngrams = np.array(wv._buckets.dense().rows)
        copy.buckets_word = [buckets.astype(np.uint32) for buckets in wv.buckets_word]
    copy.index_to_key, copy.key_to_index = list(wv.index_to_key), dict(wv.key_to_index)
    copy.vectors, copy.next_index = np.array(wv.vectors), wv._filled_rows()
    copy.expandos = {name: np.array(values) for name, values in wv.expandos.items()}
    for name in _LOCKS:
        if hasattr(wv, name):
            setattr(copy, name, np.array(getattr(wv, name), np.float32))
    return copy


def _model(models: Any, model: Any) -> Any:
    copy = getattr(models, model._file_kind)(vector_size=model.vector_size)
    names = [*MODEL_SETTINGS, *HISTORY, "effective_min_count", "running_training_loss"]
    names += DOCUMENT_SETTINGS if model._file_kind == "Doc2Vec" else ()
    vars(copy).update((name, getattr(model, name)) for name in [*names, "layer1_size"])
    copy.workers, copy.seed = thread_count(model.workers), model._seed % 2**32
    copy.random = np.random.RandomState(copy.seed)
    copy.raw_vocab = defaultdict(int, model.raw_vocab)
    copy.wv = _vectors(models, model.wv)
    if model._file_kind == "Doc2Vec":
        copy.dv = _vectors(models, model.dv)
    if not (words := len(model.wv)):
        return copy
    model._fit_outputs()
    copy.wv.expandos["sample_int"] = (model._keep_chances() * (2**32 - 1)).astype(np.uint32)
    if model.negative:
        copy.syn1neg, copy.cum_table = np.array(model.syn1neg, np.float32), model.cum_table
    if model.hs:
        # Its reader of trees takes any numbering, but ours expects its root to be last.
        copy.syn1 = np.concatenate([model.syn1[: words - 1][::-1], model.syn1[words - 1 :]])
        paths = model._tree.paths()
        links = [each[::-1] for each in np.split(paths.links, paths.offsets[1:-1])]
        codes = ((each & 1).astype(np.uint8) for each in links)
        points = ((words - 2 - (each >> 1)).astype(np.uint32) for each in links)
        for name, values in (("code", codes), ("point", points)):
            copy.wv.expandos[name] = np.fromiter(values, object, words)
    return copy


def _phrases(module: Any, phrases: Any) -> Any:
    copy = module.Phrases()
    if phrases._file_kind == "FrozenPhrases":
        (copy := copy.freeze()).phrasegrams = dict(phrases.phrasegrams)
    else:
        copy.vocab, copy.min_reduce = dict(phrases.vocab), phrases.min_reduce
    names = phrases._own_attributes - {"workers"}
    vars(copy).update((name, getattr(phrases, name)) for name in names)
    if getattr(phrases.scoring, "__module__", "").startswith("fastembed."):
        copy.scoring = getattr(module, phrases.scoring.__name__)
    return copy
