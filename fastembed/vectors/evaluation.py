"""Scoring vectors on rated word pairs and on analogies, by gensim's rules."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from fastembed.files.streams import File, name_of
from fastembed.formats.delimited import Columns
from fastembed.formats.tables import read_analogies, read_pairs
from fastembed.vectors import search

logger = logging.getLogger(__name__)

ANALOGY_METHODS = ("most_similar", "most_similar_cosmul")


class Lookup:
    """Finds a test's words among some keys. Of keys that differ only in case, the first counts."""

    def __init__(self, keys: list[Any], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self.variants: dict[Any, list[int]] = {}
        for row, key in enumerate(keys):
            self.variants.setdefault(self.fold(key), []).append(row)

    def fold(self, key: Any) -> Any:
        if not (self._ignore_case and isinstance(key, str)):
            return key
        return unicodedata.normalize("NFC", key).upper()  # macOS stores accents apart

    def rows(self, words: tuple[str, ...]) -> list[list[int]] | None:
        """Return the rows of each word's variants, if all the words are known."""
        found = [self.variants.get(self.fold(word), []) for word in words]
        return found if all(found) else None


def score_pairs(
    vectors: np.ndarray,
    lookup: Lookup,
    file: File,
    delimiter: str | None,
    encoding: str,
    count_unknown: bool,
    columns: Columns | None = None,
) -> tuple[Any, Any, float]:
    from scipy import stats  # takes most of a second to import

    pairs = read_pairs(file, delimiter, encoding, columns)
    ratings, cosines, unknown = [], [], 0
    for first, second, rating in pairs:
        found = lookup.rows((first, second))
        unknown += found is None
        if found or count_unknown:
            ratings.append(rating)
            cosines.append(np.dot(*(search.unit(vectors[v[0]]) for v in found)) if found else 0.0)
    if len(pairs) - unknown < 2:
        raise ValueError(
            f"only {len(pairs) - unknown} of the {len(pairs)} pairs in {name_of(file)} have both "
            "words in the vocabulary, too few to correlate; check its language and restrict_vocab"
        )
    scores = np.array(cosines, float)
    pearson, spearman = stats.pearsonr(ratings, scores), stats.spearmanr(ratings, scores)
    share = 100 * unknown / len(pairs)
    logger.info("%s: Spearman %.4f, %.1f%% of pairs unknown", name_of(file), spearman[0], share)
    return pearson, spearman, share


def score_analogies(
    vectors: np.ndarray, lookup: Lookup, file: File, count_unknown: bool, method: str
) -> tuple[float, list[dict[str, Any]]]:
    if method not in ANALOGY_METHODS:
        raise ValueError(f"similarity_function must be one of {ANALOGY_METHODS}, not {method!r}")
    parts = [
        (name, [(tuple(map(lookup.fold, words)), lookup.rows(words)) for words in questions])
        for name, questions in read_analogies(file)
    ]
    known = [rows for _, questions in parts for _, rows in questions if rows]
    asked = sum(len(questions) for _, questions in parts)
    if not (known or count_unknown):
        raise ValueError(
            f"none of the {asked} questions in {name_of(file)} has all its words in the "
            "vocabulary, so there is no accuracy; check its language and restrict_vocab"
        )
    verdicts = _judge(vectors, known, method)
    sections: list[dict[str, Any]] = []
    for name, questions in parts:
        sections.append({"section": name, "correct": [], "incorrect": []})
        for words, rows in questions:
            if rows or count_unknown:
                sections[-1]["correct" if rows and next(verdicts) else "incorrect"].append(words)
    right, wrong = (
        [words for section in sections for words in section[verdict]]
        for verdict in ("correct", "incorrect")
    )
    sections.append({"section": "Total accuracy", "correct": right, "incorrect": wrong})
    accuracy = len(right) / (len(right) + len(wrong))
    message = "%s: accuracy %.4f; %d of %d questions have only known words"
    logger.info(message, name_of(file), accuracy, len(known), asked)
    return accuracy, sections


def _judge(vectors: np.ndarray, questions: list[list[list[int]]], method: str) -> Iterator[bool]:
    """Say for each 'a b c d' whether d is the best answer other than a, b and c."""
    rows = np.array([[word[0] for word in words[:3]] for words in questions]).reshape(-1, 3)
    given = search.unit(vectors[rows])
    asked = [{*a, *b, *c} for a, b, c, _ in questions]
    if method == "most_similar":
        queries = search.unit(given[:, 1] - given[:, 0] + given[:, 2])
        best = search.top_rows_of_all(vectors, queries, 1 + max(map(len, asked), default=0))[1]
        answers: Iterable[list[int]] = best.tolist()
    else:
        each = search.batched_cosines(vectors, given.reshape(-1, vectors.shape[1]))
        scores = (search.cosmul([b, c], [a]) for a, b, c in zip(each, each, each, strict=True))
        answers = (rows for rows, _ in map(search.best, scores, repeat(1), asked))
    for question, barred, found in zip(questions, asked, answers, strict=True):
        yield next((row for row in found if row not in barred), None) in question[3]
