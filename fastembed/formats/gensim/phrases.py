"""The attributes of gensim's phrase models, as the contents of a native file."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastembed.formats.gensim.pickles import Saved
from fastembed.formats.keys import pack_keys
from fastembed.formats.native import Contents

_NO_HEAD = 2**32 - 1


def _text(value: Any) -> str:
    return value.decode("utf-8") if isinstance(value, bytes) else str(value)


def _settings(fields: dict[str, Any]) -> tuple[dict[str, Any], Callable[[Any], str]]:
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
    module, _, name = scorer.rpartition(".")
    is_built_in = module in (
        "gensim.models.phrases",
        "fastembed.phrases.scorers",
    )  # under the alias
    settings["scoring"] = built_in.get(name, scorer) if is_built_in else scorer
    connectors = fields.get("connector_words", fields.get("common_terms", ()))
    settings |= {
        "connector_words": [*map(text, connectors)],
        "delimiter": text(fields["delimiter"]),
    }
    return settings, text


def live(fields: dict[str, Any]) -> Contents:
    settings, text = _settings(fields)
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


def frozen(fields: dict[str, Any]) -> Contents:
    settings, text = _settings(fields)
    found = {
        settings["delimiter"].join(map(text, key if isinstance(key, tuple) else [key])): (
            score[1] if isinstance(score, tuple) else score
        )
        for key, score in fields["phrasegrams"].items()
    }
    arrays = pack_keys("phrases", list(found)) | {"scores": np.array([*found.values()], float)}
    return Contents("FrozenPhrases", settings, arrays)
