"""gensim's objects, live or saved by 3.x and 4.x, as the contents of a native file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.formats.gensim import phrases
from fastembed.formats.gensim.added import with_added
from fastembed.formats.gensim.pickles import Saved, as_array
from fastembed.formats.keys import pack_keys
from fastembed.formats.native import Contents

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
_POINCARE_SETTINGS = (
    *("size", "negative", "workers", "epsilon", "regularization_coeff", "burn_in", "burn_in_alpha"),
    *("init_range", "seed"),
)


def contents_of(thing: Any) -> Contents:
    """Convert a stand-in from a pickle, or one of gensim's own objects."""
    names = [thing.name] if isinstance(thing, Saved) else _gensim_classes(thing)
    kind = next((name for name in names if name in _CONVERTERS), None)
    if kind is None and isinstance(thing, Saved) and not thing.module.startswith("gensim."):
        kind = _base_class(thing.fields)
    if kind is None:
        held = names[0] if names else type(thing).__name__
        raise ValueError(f"it holds {held}, which is not one of gensim's embedding models")
    return with_added(_CONVERTERS[kind](fields := _fields(thing)), fields)


def _base_class(fields: dict[str, Any]) -> str | None:
    """A pickle of a user's subclass does not name gensim's class, but has its attributes."""
    if isinstance(wv := fields.get("wv"), Saved) and "cbow_mean" in fields:
        has_subwords = "vectors_vocab" in wv.fields
        return "Doc2Vec" if "dbow_words" in fields else "FastText" if has_subwords else "Word2Vec"
    marks = {"vectors_vocab": "FastTextKeyedVectors", "max_distance": "PoincareKeyedVectors"}
    marks |= {"index_to_key": "KeyedVectors", "all_relations": "PoincareModel"}
    marks |= {"phrasegrams": "FrozenPhrases", "min_reduce": "Phrases"}
    return next((kind for mark, kind in marks.items() if mark in fields), None)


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
    is_one = len(locks) == 1 or (locks == 1).all()
    return np.array(locks[:1] if is_one else _fitted(locks, rows, 1), "f4")


def _fitted(values: np.ndarray, size: int, blank: Any) -> np.ndarray:
    """gensim leaves the other columns as they were when keys are added or trimmed."""
    missing = np.full((max(size - len(values), 0), *values.shape[1:]), blank, values.dtype)
    return np.concatenate([values, missing]) if len(missing) else values[:size]


def _rows_of_keys(rows: np.ndarray, keys: list[Any], fields: dict[str, Any]) -> np.ndarray:
    """Cut the rows to the keys, if those were trimmed from the end."""
    if len(rows) == len(keys):
        return rows
    places = fields.get("key_to_index", {})
    if len(rows) < len(keys) or any(places.get(key, at) != at for at, key in enumerate(keys)):
        raise ValueError(f"it has {len(keys):,} keys but {len(rows):,} rows of vectors")
    return rows[: len(keys)]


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
    vectors = as_array(_first(fields, *names, "vectors", "vectors_docs"))
    arrays = {"vectors": _rows_of_keys(vectors, keys, fields), **pack_keys("keys", keys)}
    arrays["vectors_lockf"] = _locks(fields.get("vectors_lockf"), len(keys))
    kept = [name for name in attributes if name not in _NOT_KEPT]
    for number, values in enumerate(attributes[name] for name in kept):
        name, is_list = f"attribute{number}", values.dtype.kind not in "biuf"
        values = _fitted(
            values, len(keys), None if values.dtype.kind == "O" else values.dtype.type()
        )
        arrays |= pack_keys(name, values.tolist()) if is_list else {name: values}
    filled = keys.index(None) if keys and keys[-1] is None else len(keys)
    settings = {"attributes": kept, "filled_rows": filled}
    return with_added(Contents("KeyedVectors", settings, arrays), fields)


def _subword_vectors(fields: dict[str, Any]) -> Contents:
    if not fields.get("compatible_hash"):
        raise ValueError(
            "its n-grams were hashed as gensim did before 3.7, unlike fastText and gensim 4"
        )
    own, finished = as_array(fields["vectors_vocab"]), fields.get("vectors")
    if finished is not None:  # only these hold the rows that were added
        finished = as_array(finished)
        own = np.concatenate([own, finished[len(own) :]]) if len(finished) > len(own) else own
    contents = _vectors(fields | {"vectors_vocab": own}, ("vectors_vocab",))
    contents.kind, arrays = "FastTextKeyedVectors", contents.arrays
    own = arrays["vectors_vocab"] = arrays.pop("vectors")
    if finished is not None and len(finished) >= len(own):
        arrays["vectors"] = finished[: len(own)]
    buckets = _buckets(fields, own)
    ngrams = buckets.arrays["rows"]
    for name, rows in (("vectors_vocab_lockf", own), ("vectors_ngrams_lockf", ngrams)):
        arrays[name] = _locks(fields.get(name), len(rows))
    contents.settings |= {"min_n": fields["min_n"], "max_n": fields["max_n"], "encoding": "utf-8"}
    contents.include("ngrams", buckets)
    return contents


def _buckets(fields: dict[str, Any], own: np.ndarray) -> Contents:
    if fields["bucket"] and fields.get("vectors_ngrams") is None and not len(own):
        # gensim makes the rows only with the vocabulary.
        arrays = {"rows": own[:0], "stored": np.empty(0, np.int32)}
        return Contents("Buckets", {"count": fields["bucket"], "seed": 0}, arrays)
    rows = as_array(fields["vectors_ngrams"]) if fields["bucket"] else own[:0]
    return Contents("Buckets", {"count": len(rows)}, {"rows": rows})


def _model(kind: str, fields: dict[str, Any]) -> Contents:
    for part in ("vocabulary", "trainables"):  # where 3.x kept some of the settings and weights
        fields = fields | (_fields(fields[part]) if fields.get(part) is not None else {})
    fields = _DEFAULTS | fields
    locks = ("vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf")
    wv = _fields(fields["wv"]) | {name: fields[name] for name in locks if name in fields}
    fields["comment"] = None if isinstance(fields["comment"], Saved) else fields["comment"]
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
        contents.arrays |= _tree(as_array(fields["syn1"]), _keys_and_attributes(wv)[1])
    if counts := fields.get("raw_vocab"):
        contents.arrays |= pack_keys("raw_vocab", list(counts))
        contents.arrays["raw_vocab.counts"] = np.array(list(counts.values()), np.int64)
    if kind == "Doc2Vec":
        dv = _fields(_first(fields, "dv", "docvecs"))
        dv.setdefault("vectors_lockf", fields.get("vectors_docs_lockf"))
        contents.include("dv", _vectors(dv))
    return contents


def _tree(outputs: np.ndarray, attributes: dict[str, Any]) -> dict[str, np.ndarray]:
    """gensim gives each word its path, and numbers the root last where we number it first."""
    codes, points = (
        [np.zeros(0, int) if _is_blank(path) else as_array(path) for path in attributes[name]]
        for name in ("code", "point")
    )
    # Its padding word for concatenation, and any added keys, join after the tree is built.
    leaves = max(sum(len(path) > 0 for path in points), 1)
    paths = Ragged.of_lengths(np.concatenate(points), np.array(list(map(len, points))))
    nodes = leaves - 2 - paths.values.astype(np.int64)
    links = 2 * nodes + np.concatenate(codes).astype(np.int64)
    if not ((nodes >= 0) & (nodes < leaves - 1)).all():
        raise ValueError("its tree for hierarchical softmax does not fit its words")
    is_below = nodes[1:] > 0  # every path starts at the root
    node_links = np.full(leaves - 1, -1, np.int32)
    node_links[nodes[1:][is_below]] = links[:-1][is_below]
    leaf_links = np.append(links, [-1])[paths.offsets[1 : leaves + 1] - 1].astype(np.int32)
    flipped = np.concatenate([outputs[: leaves - 1][::-1], outputs[leaves - 1 :]])
    return {"syn1": flipped, "tree.leaves": leaf_links, "tree.nodes": node_links}


def _is_blank(path: Any) -> bool:
    return not isinstance(path, Saved | np.ndarray)


def _poincare(fields: dict[str, Any]) -> Contents:
    edges = np.array(fields["all_relations"], np.int32).reshape(-1, 2)
    settings = {name: fields[name] for name in _POINCARE_SETTINGS}
    settings |= {"alpha": fields["train_alpha"], "min_alpha": None, "ns_exponent": 1.0}
    settings |= {"_is_burnt_in": bool(fields["_burn_in_done"]), "_entropy": 0}
    settings |= {"train_count": 0, "epoch_losses": []}
    contents = Contents("PoincareModel", settings, {"edges": edges, "weights": np.ones(len(edges))})
    contents.include("wv", contents_of(fields["kv"]))
    return contents


def _translation(kind: str, fields: dict[str, Any]) -> Contents:
    matrix = fields["translation_matrix"]
    contents = Contents(kind, {}, {} if matrix is None else {"matrix": as_array(matrix)})
    for side in ("source", "target"):
        contents.include(side, contents_of(fields[f"{side}_lang_vec"]))
    return contents


_CONVERTERS: dict[str, Callable[[dict[str, Any]], Contents]] = {
    **dict.fromkeys(("KeyedVectors", "Word2VecKeyedVectors", "Doc2VecKeyedVectors"), _vectors),
    "PoincareKeyedVectors": lambda fields: replace(_vectors(fields), kind="PoincareKeyedVectors"),
    "FastTextKeyedVectors": _subword_vectors,
    **{kind: partial(_model, kind) for kind in ("Word2Vec", "FastText", "Doc2Vec")},
    "PoincareModel": _poincare,
    "TranslationMatrix": partial(_translation, "TranslationMatrix"),
    "BackMappingTranslationMatrix": partial(_translation, "BackMappingTranslationMatrix"),
    "Phrases": phrases.live,
    **dict.fromkeys(("FrozenPhrases", "Phraser"), phrases.frozen),
}
