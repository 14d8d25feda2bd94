"""Tuning published vectors on a corpus.

Only the corpus's words are trained, so the time does not grow with the published vocabulary. Each
is then moved from its published vector towards its trained one, by the share of the evidence that
the corpus has. The other published words are added at the end, as they were.
"""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.corpus.base import Corpus
from fastembed.corpus.vocabulary import RULE_DEFAULT, RULE_KEEP, TrimRule
from fastembed.trainers.words import WordModel
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.loading import known_counts, pretrained_vectors

# A published vector weighs as much as _EVIDENCE / (rank + _RANK_OFFSET) uses in the corpus. Most
# files have no counts, but by Zipf's law a word's own evidence falls with its rank.
_EVIDENCE, _RANK_OFFSET, _LAST_RANK = 240_000, 100, 50_000
_SHORT_CORPUS = 500_000
_WARM_UP = 0.25  # of the training, during which only the outputs and the new words move
_SAMPLE, _UNTHINNED_USES = 1e-4, 25  # the commonest words need no more training
_HASHING = ("min_n", "max_n", "bucket")


@dataclass(frozen=True, eq=False)
class Pretrained:
    vectors: KeyedVectors
    hold: float
    fits_sample: bool
    hashing: dict[str, int] | None  # of subwords that the model must have, and the vectors lack

    @classmethod
    def planned(
        cls,
        source: Any,
        hold: Any,
        model: str | None,
        settings: dict[str, Any],
        given: Collection[str],
    ) -> "Pretrained | None":
        """Check `train`'s arguments, and fit the model's `settings` to the vectors.

        `model` is the name that the user gave, and `given` names the user's other arguments.
        """
        if source is None:
            if hold is not None:
                raise ValueError("hold applies to pretrained vectors; give them, or leave it out")
            return None
        if model == "svd":
            raise ValueError("svd has no vectors to start from; leave out pretrained or the model")
        for name in (name for name in ("refine", "training_size") if name in given):
            raise ValueError(f"refining would move every pretrained word; leave out {name}")
        if model == "doc2vec" and not (settings.get("dm", 1) or settings.get("dbow_words")):
            raise ValueError("dm=0 uses no word vectors; add dbow_words=1, or leave out pretrained")
        hold = 1 if hold is None else hold if hold == math.inf else checks.number("hold", hold, 0)
        vectors = pretrained_vectors(source, settings.get("vector_size"))
        settings["vector_size"] = vectors.vector_size
        settings["trim_rule"] = partial(_keeping, vectors, settings.get("trim_rule"))
        hashing, asked = None, [name for name in _HASHING if name in given]
        if getattr(vectors, "bucket", 0):
            for name in (name for name in asked if settings[name] != getattr(vectors, name)):
                own = getattr(vectors, name)
                raise ValueError(f"the pretrained subwords have {name}={own}; leave out {name}")
        elif model == "fasttext" or asked:
            hashing = {name: settings[name] for name in _HASHING if name in settings}
        return cls(vectors, hold, "sample" not in given, hashing)

    def fit(self, model: WordModel, corpus: Corpus, callbacks: Any, end: float | None) -> None:
        """Train a model that has counted its corpus. `end` is as for its `_fit`."""
        source, keys = self.vectors, list(model.wv.index_to_key)
        rows = np.array([-1 if (row := source._find_row(key)) is None else row for key in keys])
        if not (is_known := rows >= 0).any():
            raise ValueError(
                f"the pretrained vectors have no word of the corpus, such as {keys[0]!r}; they "
                f"have {source._key_at(0)!r}, so check the language, lowercase and tokenize"
            )
        published = np.asarray(source.vectors[rows[is_known]], np.float32)
        model._note_pretrained(published)
        shares = self._shares(rows[is_known], model._counts()[is_known], model.corpus_total_words)
        if self.fits_sample and vars(model).get("sample"):
            sample = max(_SAMPLE, _UNTHINNED_USES / model.corpus_total_words)
            vars(model)["sample"] = min(vars(model)["sample"], sample)

        scale = model._scale_for(published)
        start = np.array(model.wv._input_rows)
        start[is_known] = scale * published
        for row in np.flatnonzero(~is_known).tolist():
            if source._has_vector(keys[row]):  # from its subwords
                start[row] += scale * source[keys[row]]
        model._start_words(start)
        model._lock_words(~is_known)
        _warm_up(model, corpus, end)
        new = np.array(model.wv._input_rows[~is_known]) / scale
        model._lock_words(~is_known if self.hold == math.inf else np.ones(1))
        model._fit(corpus, callbacks, end)
        model._lock_words(np.ones(1))
        model._scale_inputs(1 / scale)

        # A checkpoint of a shuffled corpus has its words in another order.
        places = list(map(model.wv.key_to_index.__getitem__, keys))
        tuned = model.wv.vectors[places]
        tuned[is_known] = published + shares[:, None] * (tuned[is_known] - published)
        # The warm-up placed new words among the published vectors, and the rest of the training
        # among the trained ones. Their neighbours now lie between the two.
        tuned[~is_known] = (tuned[~is_known] + new) / 2
        model._move_words(tuned[np.argsort(places)])
        model._append_words(source, np.setdiff1d(np.arange(len(source)), rows))
        model._take_subwords(source, self.hashing)

    def _shares(self, rows: np.ndarray, uses: np.ndarray, words: int) -> np.ndarray:
        """Return how much of the way to its trained vector each of these published words goes."""
        ranks = rows
        if (counts := known_counts(self.vectors)) is not None:
            ranks = np.argsort(np.argsort(-counts.astype(float), kind="stable"))[rows]
        evidence = _EVIDENCE / (np.minimum(ranks, _LAST_RANK) + _RANK_OFFSET)
        # A long corpus has many uses of every word, also of those that it uses in the usual way.
        evidence *= max(words / _SHORT_CORPUS, 1) ** 0.5
        return np.asarray(uses / (uses + self.hold * evidence), np.float32)


def _keeping(vectors: KeyedVectors, rule: TrimRule | None, key: Any, *counts: Any) -> int:
    """A published word is a good context for others, however rare it is in the corpus."""
    verdict = rule and rule(key, *counts)
    return verdict or (RULE_DEFAULT if vectors._find_row(key) is None else RULE_KEEP)


def _warm_up(model: WordModel, corpus: Corpus, end: float | None) -> None:
    """Outputs that start at zero would pull the words anywhere. A resumed run does this again."""
    kept = {name: getattr(model, name) for name in ("epochs", "checkpoint", "checkpoint_minutes")}
    vars(model).update(dict.fromkeys(kept), epochs=math.ceil(_WARM_UP * model.epochs))
    now, encoded = time.monotonic(), corpus.encoded
    try:
        model._fit(corpus, (), end and now + _WARM_UP * (end - now))
    finally:
        vars(model).update(kept)
        corpus.encoded = encoded  # GloVe lets go of it, but not every corpus can be read again
