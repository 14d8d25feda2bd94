"""Scoring senses on SCWS (Huang et al. 2012) and SemEval-2013 task 13."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from fastembed._base import checks
from fastembed.files.streams import File, name_of
from fastembed.formats.delimited import Table, as_number
from fastembed.senses.inventory import SenseModel
from fastembed.text.marks import word_pattern
from fastembed.vectors import search
from fastembed.vectors.evaluation import Lookup

Row = TypeVar("Row")
_FOLDS = 5


class _Reader:
    """Finds a test's words, in any case, and their senses. Plain vectors have one for each word."""

    def __init__(self, model: Any, window: int) -> None:
        self.wv, self._window = getattr(model, "wv", model), checks.integer("window", window, 1)
        self._model = model if isinstance(model, SenseModel) else None
        self._lookup = Lookup(self.wv.index_to_key, True)

    def key(self, word: str) -> Any:
        rows = self._lookup.rows((word,))
        return None if rows is None else self.wv.index_to_key[rows[0][0]]

    def senses(self, key: Any, left: str, right: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a word's unit sense vectors, and their chances between two texts."""
        if self._model is None:
            return search.unit(self.wv[[key]]), np.ones(1)
        before, after = (word_pattern(r"[^\W_]").findall(text) for text in (left, right))
        context = map(self.key, before[-self._window :] + after[: self._window])
        chances = self._model.sense_probabilities(key, context)
        return search.unit(self._model.sv[list(chances)]), np.array(list(chances.values()))


def evaluate_scws(model: Any, file: File, window: int = 10) -> dict[str, float]:
    """Score a model on SCWS, where people rated how alike two words are in their sentences.

    Parameters
    ----------
    model : SenseModel or KeyedVectors
        The senses to score. Plain vectors count as one sense for each word.
    file : path or file object
        The test set, with tabs between its fields and ``<b> </b>`` around each word.
    window : int, default 10
        The number of words on each side that make a context.

    Returns
    -------
    dict
        Spearman's correlation with the ratings, by four measures. "globalSim" compares the words'
        vectors, "avgSim" averages the cosines of all pairs of senses, "avgSimC" weighs those by
        their probabilities in the contexts, and "localSim" takes the likeliest senses. "coverage"
        is the share of pairs whose words are known; the others are left out.
    """
    from scipy import stats

    def parse(fields: list[str]) -> tuple[list[tuple[str, str, str]], float]:
        texts = (re.split(r"<b>.*?</b>", text, maxsplit=1) for text in fields[5:7])
        uses = [(w, left, right) for w, (left, right) in zip(fields[1:4:2], texts, strict=True)]
        if (rating := as_number(fields[7])) is None:
            raise ValueError(fields[7])
        return uses, rating

    reader, scores = _Reader(model, window), []
    pairs = list(_rows(file, parse, "id word POS word POS context context rating"))
    for uses, rating in pairs:
        if None not in (keys := [reader.key(word) for word, _, _ in uses]):
            (first, p), (second, q) = (
                reader.senses(k, *u[1:]) for k, u in zip(keys, uses, strict=True)
            )
            cosines = first @ second.T
            local = cosines[p.argmax(), q.argmax()]
            scores.append(
                (rating, reader.wv.similarity(*keys), cosines.mean(), p @ cosines @ q, local)
            )
    if len(scores) < 2:
        raise ValueError(f"{name_of(file)} has only {len(scores)} pairs of known words; need 2")
    # Rounding errors must not rank the pairs of a word with itself.
    ratings, *columns = np.round(np.array(scores, float), 5).T
    names = "globalSim", "avgSim", "avgSimC", "localSim"
    found = {n: float(stats.spearmanr(ratings, c)[0]) for n, c in zip(names, columns, strict=True)}
    return found | {"coverage": len(scores) / len(pairs)}


def evaluate_semeval(model: Any, file: File, window: int = 10) -> dict[str, float]:
    """Score how a model groups a word's uses, against the senses of SemEval-2013 task 13.

    Parameters
    ----------
    model : SenseModel or KeyedVectors
        The senses to score. Plain vectors count as one sense for each word.
    file : path or file object
        Rows of lemma, id, senses, left context, target and right context, with tabs between.
    window : int, default 10
        The number of words on each side that make a context.

    Returns
    -------
    dict
        "fuzzy_b_cubed" is the official measure. "jaccard" maps senses to the test's by five folds,
        which differ from the official folds. "coverage" is the share of uses whose lemma is known;
        an unknown lemma's uses all get the same sense.
    """

    def parse(fields: list[str]) -> tuple[str, dict[str, float], str, str]:
        lemma, _, senses, left, _, *right = fields
        split = (sense.partition("/") for sense in senses.split())
        weights = {key: checks.learning_rate("a weight", float(w or 1)) for key, _, w in split}
        if "%" not in senses:
            raise ValueError(senses)
        return (
            lemma,
            {k: w / max(weights.values()) for k, w in weights.items()},
            left,
            "".join(right),
        )

    reader, known, uses = _Reader(model, window), [], defaultdict(list)
    for lemma, gold, left, right in _rows(file, parse, "lemma id senses left target right"):
        key = reader.key(lemma.rpartition(".")[0] or lemma)
        known.append(key is not None)
        uses[lemma].append(
            (gold, 0 if key is None else reader.senses(key, left, right)[1].argmax())
        )
    overlaps, b_cubed = [], []
    for labelled in uses.values():
        senses = sorted({sense for gold, _ in labelled for sense in gold})
        weights = np.array([[gold.get(sense, 0) for sense in senses] for gold, _ in labelled])
        labels = np.array([label for _, label in labelled])
        overlaps += _mapped_overlaps(weights > 0, labels)
        b_cubed.append(_b_cubed(weights, labels))
    precision, recall = np.mean(b_cubed, axis=0)
    return {
        "jaccard": float(np.mean(overlaps)),
        "fuzzy_b_cubed": float(2 * precision * recall / (precision + recall or 1)),
        "coverage": float(np.mean(known)),
    }


def _mapped_overlaps(gold: np.ndarray, labels: np.ndarray) -> list[float]:
    """A label stands for every gold sense that it met in the other folds."""
    folds = np.arange(len(labels)) % _FOLDS
    mapped = ((labels[:, None] == labels) & (folds[:, None] != folds)) @ gold
    return list((mapped & gold).sum(axis=1) / (mapped | gold).sum(axis=1))


def _b_cubed(gold: np.ndarray, labels: np.ndarray) -> list[float]:
    """Two uses agree by 1 - |the gap in weight|, summed over the senses that both have."""
    by_gold = sum(np.outer(w > 0, w > 0) * (1 - abs(w[:, None] - w)) for w in gold.T)
    by_labels, scores = (labels[:, None] == labels).astype(float), []
    for agreement in (by_labels, by_gold):
        counted = (agreement > 0) & ~np.eye(len(labels), dtype=bool)
        shares = counted * np.minimum(by_gold, by_labels) / np.maximum(agreement, 1e-12)
        scores.append(float(np.mean(shares.sum(axis=1) / np.maximum(counted.sum(axis=1), 1))))
    return scores


def _rows(file: File, parse: Callable[[list[str]], Row], shape: str) -> Iterator[Row]:
    """Parse every row but a title, which has only names: no number, and no id such as add.v.1."""
    table = Table(file, shape, 5, holds_prose=True)
    first = table.rows[0].cells
    is_title = len(first) >= 5 and all(x[:1].isalpha() and "." not in x for x in first[:8])
    for row in table.rows[is_title and len(table.rows) > 1 :]:
        try:
            yield parse(row.cells)
        except (ValueError, IndexError):
            raise table.misfit(row, "correct the row, with tabs between its fields") from None
