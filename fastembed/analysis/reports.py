"""The short report that shows whether training worked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastembed.analysis import held_out
from fastembed.analysis.held_out import ContextPairs
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.open import encode_rows
from fastembed.formats.keys import readable
from fastembed.text.splitter import RAW_TEXT, Splitter
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.search import unit

_SHOWN_WORDS, _NEIGHBOURS, _SEARCHED_WORDS, _SAMPLED_WORDS = 5, 6, 50_000, 2000
_ENOUGH_WORDS = 10**6
_ENOUGH_USES = {"word": 500, "item": 20}  # of the mean key, in a corpus of fewer words than that
_MOST_DROPPED = 0.2
_HIGHEST_COSINE = 0.55
_MOST_VARIANTS = 0.1
_CLEARLY = 1.15  # a lower ratio of two hit rates may be chance


@dataclass(frozen=True, eq=False)
class CorpusNotes:
    """What a report needs from a corpus, which can then be let go."""

    words: int
    lines: int
    pairs: ContextPairs | None
    holds_baskets: bool = False
    unrefined_cosine: float | None = None  # refining lowers it, however little was learned

    @classmethod
    def of(cls, corpus: Encoded, holds_baskets: bool = False) -> "CorpusNotes":
        pairs = None if holds_baskets else ContextPairs.of(corpus)
        return cls(len(corpus.ids), len(corpus.offsets) - 1, pairs, holds_baskets)

    def __getstate__(self) -> dict[str, Any]:
        """The pairs are passages of the corpus, so they never leave the process."""
        return vars(self) | {"pairs": None}

    def __deepcopy__(self, memo: Any) -> "CorpusNotes":
        return self


@dataclass(frozen=True, repr=False)
class Report:
    """The findings of `report` on a trained model. Print it to see all of them.

    Attributes
    ----------
    words, lines, vocabulary : int
        The numbers of words and of lines in the corpus, and of keys in the vocabulary.
    dropped : float
        The share of the corpus's words that have no vector.
    neighbours : dict of str to list
        The nearest words to a few words, from common to rather rare.
    random_cosine : float or None
        The mean cosine of two words. It starts near 1 and falls as training goes on. If `train`
        refined the vectors, this is from before that.
    score : float or None
        How well the vectors match the contexts of rare words that training dropped: 5.2 by chance,
        and at most 100. Compare it between settings on one corpus. It is None for baskets, for a
        small or absent corpus, and if `min_count` is below 5.
    warnings : list of str
        What seems wrong, and what to do about it.
    hit_rates : dict of str to float, optional
        For a `Recommender`, how often it and two simple methods found a held-out item.

    Examples
    --------
    >>> import fastembed
    >>> found = fastembed.report(fastembed.train(["The cat sat.", "The dog sat!"], min_count=1))
    >>> found.words, found.lines, found.vocabulary, found.dropped
    (6, 2, 4, 0.0)
    """

    words: int
    lines: int
    vocabulary: int
    dropped: float
    neighbours: dict[Any, list[Any]]
    random_cosine: float | None
    score: float | None
    warnings: list[str]
    hit_rates: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        lines = [
            f"Corpus: {self.words:,} tokens in {self.lines:,} lines",
            f"Vocabulary: {self.vocabulary:,} keys; {self.dropped:.1%} of tokens dropped",
        ]
        if self.random_cosine is not None:
            lines.append(f"Cosine of random pairs: {self.random_cosine:.2f}")
        if self.score is not None:
            lines.append(f"Held-out score: {self.score:.1f} ({held_out.CHANCE:.1f} by chance)")
        if self.hit_rates:
            rates = ", ".join(f"{name} {rate:.3f}" for name, rate in self.hit_rates.items())
            lines.append(f"Held-out items in the first ten: {rates}")
        lines += ["Neighbours:"] * bool(self.neighbours)
        shown = [key for others in self.neighbours.values() for key in others]
        between = " | " if any("," in str(key) for key in shown) else ", "
        for key, others in self.neighbours.items():
            lines.append(f"  {readable(key)}: " + between.join(map(readable, others)))
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])


def report(model: Any, corpus: Any = None) -> Report:
    """Return a `Report` that describes a trained model, and says what seems wrong with it.

    Parameters
    ----------
    model : model
        The trained model, which does not change.
    corpus : path or iterable, optional
        The corpus that it was trained on: a reader, a path, strings or token lists. A model that
        `train` has just returned needs none. Any other has a held-out score only if you give it.
    """
    wv, hit_rates = model.wv, getattr(model, "hit_rates", None)
    if corpus is not None:
        path = Path(corpus) if isinstance(corpus, str) else corpus
        notes = CorpusNotes.of(encode_rows(path, wv._splitter or Splitter()))
    elif (noted := wv._corpus_notes) and _is_current(noted, model):
        notes = noted
    elif getattr(model, "corpus_total_words", 0):
        notes = CorpusNotes(
            model.corpus_total_words, model.corpus_count, None, hit_rates is not None
        )
    else:
        raise ValueError("there is no corpus to report on; give a trained model, or its corpus too")
    if "count" not in wv.expandos or not len(wv):
        raise ValueError("the model has no vocabulary with counts; train it first")
    dropped = max(1 - float(np.sum(wv.expandos["count"])) / max(notes.words, 1), 0)
    has_words = len(wv) > 1 and not wv._caveat
    cosine = notes.unrefined_cosine
    if cosine is None or model.train_count > 1:  # further training outdates the noted one
        cosine = random_cosine(wv) if has_words else None
    pairs = notes.pairs
    score = pairs.score(wv) if has_words and pairs and pairs.are_unseen_by(wv) else None
    neighbours = _neighbours(wv) if has_words else {}
    warnings = _warnings(wv, notes, dropped, cosine)
    if (
        hit_rates
        and hit_rates[best := max(hit_rates, key=hit_rates.__getitem__)]
        > _CLEARLY * hit_rates["model"]
    ):
        warnings.append(
            f"{best} finds more of the held-out items than the model does; add baskets, or try "
            "other epochs or another window"
        )
    sizes = notes.words, notes.lines, len(wv)
    return Report(*sizes, dropped, neighbours, cosine, score, warnings, dict(hit_rates or {}))


def _is_current(notes: CorpusNotes, model: Any) -> bool:
    """The model may since have counted another corpus."""
    return bool(getattr(model, "corpus_total_words", notes.words) == notes.words)


def random_cosine(wv: KeyedVectors) -> float:
    rows = unit(wv.vectors[:: len(wv) // _SAMPLED_WORDS + 1]).astype(float)
    all_pairs = np.square(rows.sum(axis=0)).sum() - np.square(rows).sum()
    return float(all_pairs / (len(rows) * (len(rows) - 1)))


def _neighbours(wv: KeyedVectors) -> dict[Any, list[Any]]:
    # The commonest words are function words, whose neighbours say little.
    ranks = np.geomspace(min(len(wv) / 40, 300), min(len(wv) / 4, 3000), _SHOWN_WORDS)
    order = np.argsort(-np.asarray(wv.expandos["count"], float), kind="stable")
    distinct = ranks.astype(int) + np.arange(_SHOWN_WORDS)
    keys = map(wv._key_at, order[distinct[distinct < len(wv)]].tolist())
    how = {"topn": _NEIGHBOURS, "restrict_vocab": _SEARCHED_WORDS}
    return {key: [other for other, _ in wv.most_similar([key], **how)] for key in keys}


def _warnings(
    wv: KeyedVectors, notes: CorpusNotes, dropped: float, cosine: float | None
) -> list[str]:
    found, noun = [], "item" if notes.holds_baskets else "word"
    if notes.words < min(_ENOUGH_WORDS, _ENOUGH_USES[noun] * len(wv)):
        found.append(
            f"the corpus is small, so only its commonest {noun}s can have good vectors; "
            + ("add baskets" if notes.holds_baskets else "add text, up to a million words or more")
        )
    if cosine is not None and cosine > _HIGHEST_COSINE:
        found.append(
            f"the vectors are undertrained: random pairs have a cosine of {cosine:.2f}, so every "
            f"{noun} looks like every other; raise epochs"
        )
    if dropped > _MOST_DROPPED:
        found.append(
            f"{dropped:.0%} of the tokens are too rare to have a vector; lower min_count"
            + ("" if notes.holds_baskets else ", or check how the text is split into words")
        )
    if not notes.holds_baskets and (variant := _common_variant(wv)):
        found.append(
            f"many words are counted apart for their capitals or punctuation, such as {variant!r}; "
            "for raw text, turn on lowercase and tokenize"
        )
    return found


def _common_variant(wv: KeyedVectors) -> str | None:
    """Return a key that is another with capitals or punctuation, if there are many such."""
    keys = [x for x in wv.index_to_key[: 5 * _SAMPLED_WORDS] if isinstance(x, str)]
    bare = ((x, words[0]) for x in keys if len(words := RAW_TEXT.split(x)) == 1)
    variants = [key for key, word in bare if key != word and word in wv.key_to_index]
    return variants[0] if len(variants) > _MOST_VARIANTS * len(keys) else None
