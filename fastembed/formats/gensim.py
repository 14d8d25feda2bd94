"""gensim's objects, live or saved by 3.x and 4.x, as the contents of a native file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastembed._arrays import Ragged
from fastembed.formats.keys import pack_keys
from fastembed.formats.native import Contents
from fastembed.formats.pickles import Saved, as_array

# Settings that an older model lacks, or that gensim does not have.
_DEFAULTS: dict[str, Any] = {
    **{"ns_exponent": 0.75, "max_final_vocab": None, "shrink_windows": True, "comment": None},
    **{"batch_words": 10_000, "compute_loss": False, "cache_corpus": False, "sorted_vocab": 1},
    **{"separators": None, "encoding": "utf-8", "unicode_errors": "strict", "null_word": 0},
}
MODEL_SETTINGS = (
    *("vector_size", "alpha", "min_alpha", "epochs", "window", "sg", "cbow_mean", "hs", "negative"),
    *("sample", "min_count", "max_vocab_size", "seed", "workers", "ns_exponent", "max_final_vocab"),
    *("shrink_windows", "comment", "batch_words", "compute_loss", "sorted_vocab", "null_word"),
)
DOCUMENT_SETTINGS = ("dbow_words", "dm_concat", "dm_tag_count")
HISTORY = ("corpus_count", "corpus_total_words", "train_count", "total_train_time")
_NOT_KEPT = ("sample_int", "code", "point", "index", "offset")  # of the words' attributes
_NO_HEAD = 2**32 - 1


def contents_of(thing: Any) -> Contents:
    """Convert a stand-in from a pickle, or one of gensim's own objects."""
    names = [thing.name] if isinstance(thing, Saved) else _gensim_classes(thing)
    for name in names:
        if name in _CONVERTERS:
            contents = _CONVERTERS[name](_fields(thing))
            contents.settings.setdefault("added", {})
            return contents
    raise ValueError(f"it holds {names[0] if names else type(thing).__name__}, not a gensim model")


def _gensim_classes(thing: Any) -> list[str]:
    return [each.__name__ for each in type(thing).__mro__ if each.__module__.startswith("gensim.")]


def _fields(thing: Any) -> dict[str, Any]:
    found = thing.fields if isinstance(thing, Saved) else vars(thing)
    return {name: _plain(value) for name, value in found.items()}


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _first(fields: dict[str, Any], *names: str) -> Any:
    for name in names:
        if fields.get(name) is not None:
            return fields[name]
    raise KeyError(names[0])


def _locks(value: Any, rows: int) -> np.ndarray:
    """3.x kept a lock for every row, or even for every value."""
    locks = np.ones(1) if value is None else as_array(value)
    locks = locks[:, 0] if locks.ndim == 2 and locks.size else locks
    return np.array(locks if locks.shape == (rows,) and (locks != 1).any() else locks[:1], "f4")


def _keys_and_attributes(fields: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    if "doctags" in fields:
        tags = list(fields["offset2doctag"])
        count = len(as_array(fields["vectors_docs"])) - len(tags)
        return [*range(min(fields["max_rawint"] + 1, count)), *tags], {}
    if "index_to_key" in fields:
        columns = fields.get("expandos", {}).items()
        return list(map(_plain, fields["index_to_key"])), {n: as_array(v) for n, v in columns}
    keys = list(_first(fields, "index2word", "index2entity"))
    entries = [fields["vocab"][key].fields for key in keys]
    names = [name for name in ("count", "code", "point") if entries and name in entries[0]]
    found = {n: np.fromiter((each.get(n) for each in entries), object, len(keys)) for n in names}
    if "count" in found:
        found["count"] = np.array([count or 0 for count in found["count"]], np.int64)
    return keys, found


def _vectors(fields: dict[str, Any], names: tuple[str, ...] = ()) -> Contents:
    keys, attributes = _keys_and_attributes(fields)
    vectors = as_array(_first(fields, *names, "vectors_docs", "vectors", "syn0"))
    arrays = {"vectors": vectors, **pack_keys("keys", keys)}
    arrays["vectors_lockf"] = _locks(fields.get("vectors_lockf"), len(keys))
    kept = [name for name in attributes if name not in _NOT_KEPT]
    for number, values in enumerate(attributes[name] for name in kept):
        name, is_list = f"attribute{number}", values.dtype.kind not in "biuf"
        arrays |= pack_keys(name, values.tolist()) if is_list else {name: values}
    filled = keys.index(None) if keys and keys[-1] is None else len(keys)
    return Contents(
        "KeyedVectors", {"attributes": kept, "filled_rows": filled, "added": {}}, arrays
    )


def _subword_vectors(fields: dict[str, Any]) -> Contents:
    if not fields.get("compatible_hash"):
        raise ValueError(
            "its n-grams were hashed as gensim did before 3.7, unlike fastText and gensim 4"
        )
    contents = _vectors(fields, ("vectors_vocab",))
    contents.kind, arrays = "FastTextKeyedVectors", contents.arrays
    own = arrays["vectors_vocab"] = arrays.pop("vectors")
    ngrams = as_array(fields["vectors_ngrams"]) if fields["bucket"] else own[:0]
    if fields.get("vectors") is not None:
        arrays["vectors"] = as_array(fields["vectors"])
    for name, rows in (("vectors_vocab_lockf", own), ("vectors_ngrams_lockf", ngrams)):
        arrays[name] = _locks(fields.get(name), len(rows))
    contents.settings |= {"min_n": fields["min_n"], "max_n": fields["max_n"], "encoding": "utf-8"}
    contents.include("ngrams", Contents("Buckets", {"count": len(ngrams)}, {"rows": ngrams}))
    return contents


def _model(kind: str, fields: dict[str, Any]) -> Contents:
    for part in ("vocabulary", "trainables"):  # where 3.x kept some of the settings and weights
        fields |= _fields(fields[part]) if fields.get(part) is not None else {}
    fields = _DEFAULTS | {"epochs": fields.get("iter")} | fields
    wv = _fields(fields["wv"]) | {k: v for k, v in fields.items() if k.endswith("_lockf")}
    vectors = (_subword_vectors if kind == "FastText" else _vectors)(wv)
    rows = vectors.arrays.get("vectors_vocab", vectors.arrays.get("vectors", np.empty(0)))
    fields["vector_size"] = wv.get("vector_size") or rows.shape[1]
    names = [*_DEFAULTS, *MODEL_SETTINGS, *(DOCUMENT_SETTINGS if kind == "Doc2Vec" else ())]
    history = {name: fields.get(name) or 0 for name in (*HISTORY, "running_training_loss")}
    history["effective_min_count"] = fields.get("effective_min_count", fields["min_count"])
    settings = {"arguments": {name: fields[name] for name in names}}
    settings["history"] = history | {"epoch_losses": []}
    settings["generator"] = {"seed": fields["seed"] or 0, "calls": history["train_count"]}
    contents = Contents(kind, settings, {})
    contents.include("wv", vectors)
    if fields.get("syn1neg") is not None:
        contents.arrays["syn1neg"] = as_array(fields["syn1neg"])
    if fields.get("syn1") is not None and len(rows):
        contents.arrays |= _tree(as_array(fields["syn1"]), _keys_and_attributes(wv)[1], len(rows))
    if counts := fields.get("raw_vocab"):
        contents.arrays |= pack_keys("raw_vocab", list(counts))
        contents.arrays["raw_vocab.counts"] = np.array(list(counts.values()), np.int64)
    if kind == "Doc2Vec":
        dv = _fields(_first(fields, "dv", "docvecs"))
        dv.setdefault("vectors_lockf", fields.get("vectors_docs_lockf"))
        contents.include("dv", _vectors(dv))
    return contents


def _tree(outputs: np.ndarray, attributes: dict[str, Any], words: int) -> dict[str, np.ndarray]:
    """gensim gives each word its path, and numbers the root last where we number it first."""
    codes, points = (
        [np.zeros(0, int) if _is_blank(path) else as_array(path) for path in attributes[name]]
        for name in ("code", "point")
    )
    # Its padding word for concatenation joins after the tree is built.
    leaves = words - (words > 1 and not len(points[-1]))
    paths = Ragged.of_lengths(np.concatenate(points), np.array(list(map(len, points))))
    nodes = leaves - 2 - paths.values.astype(np.int64)
    links = 2 * nodes + np.concatenate(codes).astype(np.int64)
    if not ((nodes >= 0) & (nodes < leaves - 1)).all():
        raise ValueError("its tree for hierarchical softmax does not fit its words")
    is_below = nodes[1:] > 0  # every path starts at the root
    node_links = np.full(leaves - 1, -1, np.int32)
    node_links[nodes[1:][is_below]] = links[:-1][is_below]
    leaf_links = np.append(links, -1)[paths.offsets[1 : leaves + 1] - 1].astype(np.int32)
    flipped = np.concatenate([outputs[: leaves - 1][::-1], outputs[leaves - 1 :]])
    return {"syn1": flipped, "tree.leaves": leaf_links, "tree.nodes": node_links}


def _is_blank(path: Any) -> bool:
    return not isinstance(path, Saved | np.ndarray)


def _text(value: Any) -> str:
    return value.decode("utf-8") if isinstance(value, bytes) else str(value)


def _phrase_settings(fields: dict[str, Any]) -> tuple[dict[str, Any], Callable[[Any], str]]:
    """Return the settings, and how to read a word: 3.x kept UTF-8, and Python 2 as a str."""
    is_python2 = "connector_words" not in fields and isinstance(fields["delimiter"], str)

    def text(word: Any) -> str:
        return _text(word.encode("latin1") if is_python2 else word)

    scorer = fields.get("scoring", "default")
    if not isinstance(scorer, str):
        is_saved = isinstance(scorer, type) and issubclass(scorer, Saved)
        parts = ("module", "name") if is_saved else ("__module__", "__qualname__")
        scorer = ".".join(getattr(scorer, part, "<unnamed>") for part in parts)
    built_in = {"original_scorer": "default", "npmi_scorer": "npmi"}
    settings = {name: fields[name] for name in ("min_count", "threshold")}
    settings["scoring"] = built_in.get(scorer.removeprefix("gensim.models.phrases."), scorer)
    connectors = fields.get("connector_words", fields.get("common_terms", ()))
    settings |= {
        "connector_words": [*map(text, connectors)],
        "delimiter": text(fields["delimiter"]),
    }
    return settings, text


def _phrases(fields: dict[str, Any]) -> Contents:
    settings, text = _phrase_settings(fields)
    ids: dict[str, int] = {}
    keys, counts = [], []
    for entry, count in fields["vocab"].items():
        head, delimiter, last = text(entry).rpartition(settings["delimiter"])
        head_id = ids.setdefault(head, len(ids)) if delimiter else _NO_HEAD
        if count:
            keys.append(head_id << 32 | ids.setdefault(last, len(ids)))
            counts.append(count)
    order = np.argsort(packed := np.array(keys, np.uint64))
    words = pack_keys("words", list(ids))
    arrays = {"keys": packed[order], "counts": np.array(counts, np.int64)[order]}
    arrays |= {"letters": words["words.bytes"], "lengths": np.diff(words["words.offsets"])}
    settings |= {name: fields[name] for name in ("max_vocab_size", "progress_per")}
    total = fields.get("corpus_word_count") or min(len(keys), 1)
    contents = Contents("Phrases", settings | {"workers": -1, "corpus_word_count": total}, {})
    about = {"delimiter": settings["delimiter"], "floor": fields["min_reduce"]}
    contents.include("vocab", Contents("PairCounts", about, arrays))
    return contents


def _frozen_phrases(fields: dict[str, Any]) -> Contents:
    settings, text = _phrase_settings(fields)
    found = {
        settings["delimiter"].join(map(text, key if isinstance(key, tuple) else [key])): (
            score[1] if isinstance(score, tuple) else score
        )
        for key, score in fields["phrasegrams"].items()
    }
    arrays = pack_keys("phrases", list(found)) | {"scores": np.array([*found.values()], float)}
    return Contents("FrozenPhrases", settings, arrays)


_CONVERTERS: dict[str, Callable[[dict[str, Any]], Contents]] = {
    **dict.fromkeys(("KeyedVectors", "Word2VecKeyedVectors", "EuclideanKeyedVectors"), _vectors),
    "Doc2VecKeyedVectors": _vectors,
    "PoincareKeyedVectors": lambda fields: replace(_vectors(fields), kind="PoincareKeyedVectors"),
    "FastTextKeyedVectors": _subword_vectors,
    "Word2Vec": lambda fields: _model("Word2Vec", fields),
    "FastText": lambda fields: _model("FastText", fields),
    "Doc2Vec": lambda fields: _model("Doc2Vec", fields),
    "Phrases": _phrases,
    **dict.fromkeys(("FrozenPhrases", "Phraser"), _frozen_phrases),
}
