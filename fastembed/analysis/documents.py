"""Scoring any document vectors: by triplets from topics, and by rated pairs of sentences."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastembed import _checks
from fastembed._files import File, name_of, read_text

_DELIMITERS = "\t,;"
_BATCH = 4096


def make_triplets(labels: Iterable[Any], count: int = 10_000, seed: int = 0) -> np.ndarray:
    """Draw rows (A, B, C) of document numbers: A and B share a label, and C has another.

    Documents whose label is None are left out.
    """
    topics: dict[Any, int] = {None: -1}
    topic = np.array([topics.setdefault(label, len(topics) - 1) for label in labels], np.int64)
    order = np.argsort(topic, kind="stable")[np.count_nonzero(topic < 0) :]
    sizes = np.bincount(topic[order])
    if len(sizes) < 2 or sizes.max() < 2:
        raise ValueError("triplets need two labels, and two documents that share one; give more")
    random = np.random.default_rng(seed)
    anchors = np.flatnonzero(sizes[topic[order]] > 1)
    a = random.choice(anchors, _checks.integer("count", count, 1, _checks.MAX_INT32))
    size, start = sizes[topic[order[a]]], (np.cumsum(sizes) - sizes)[topic[order[a]]]
    b = start + (a - start + random.integers(1, size)) % size
    c = (start + random.integers(size, len(order))) % len(order)
    return order[np.column_stack([a, b, c])]


def triplet_accuracy(vectors: Any, triplets: ArrayLike) -> float:
    """Return the share of triplets in which A's cosine is higher with B than with C.

    `vectors` has a row for each document, and may be a SciPy sparse matrix. A tie counts as half.
    """
    vectors, rows = _matrix(vectors), np.asarray(triplets)
    if rows.ndim != 2 or rows.shape[1] != 3 or rows.dtype.kind not in "iu" or not len(rows):
        raise ValueError("triplets must be rows of three document numbers; see make_triplets")
    if not 0 <= rows.min() <= rows.max() < vectors.shape[0]:
        raise ValueError(
            f"a triplet is outside the {vectors.shape[0]:,} vectors; give one for each label"
        )
    margins = []
    for start in range(0, len(rows), _BATCH):
        a, b, c = (vectors[column] for column in rows[start : start + _BATCH].T)
        margins.append(_cosines(a, b) - _cosines(a, c))
    return float(np.sign(np.concatenate(margins)).mean() + 1) / 2


def pair_correlation(first: Any, second: Any, ratings: ArrayLike) -> tuple[float, float]:
    """Return Pearson's and Spearman's correlation of ratings with the cosines of paired rows."""
    from scipy.stats import pearsonr, spearmanr

    first, second, scores = _matrix(first), _matrix(second), np.asarray(ratings, float)
    if (
        first.shape != second.shape
        or scores.shape != first.shape[:1]
        or not np.isfinite(scores).all()
    ):
        raise ValueError(
            f"the vectors have shapes {first.shape} and {second.shape}, and the ratings "
            f"{scores.shape}; give two rows and one finite rating for each pair"
        )
    cosines = _cosines(first, second)
    if min(len(np.unique(cosines)), len(np.unique(scores))) < 2:
        raise ValueError("the cosines or the ratings are all equal; check that the words are known")
    return float(pearsonr(cosines, scores)[0]), float(spearmanr(cosines, scores)[0])


def read_sentence_pairs(
    file: File, columns: Sequence[int] | None = None, encoding: str = "utf-8"
) -> tuple[list[str], list[str], np.ndarray]:
    """Return the first sentences, the second ones and the ratings in a table, such as SICK or STS.

    Tabs, commas or semicolons may separate its fields. `columns` numbers those three from 0; by
    default they are the two longest and the one that holds numbers, other than row numbers.
    """
    _checks.codec(encoding, "strict")
    name, rows = name_of(file), _rows("".join(read_text(file, encoding)), name_of(file))
    chosen = _find_columns([fields for _, fields in rows], name) if columns is None else columns
    first, second, rating = (_checks.integer("columns", column, 0) for column in chosen)
    pairs = []
    for line, fields in rows:
        score = _number(fields[rating]) if max(first, second, rating) < len(fields) else None
        if score is not None:
            pairs.append((fields[first], fields[second], score))
        elif pairs:  # before the first pair, it is a title
            raise ValueError(f"{name}, line {line}: no number in column {rating}; correct the row")
    if not pairs:
        raise ValueError(f"{name} has no rated pair; check columns")
    firsts, seconds, scores = zip(*pairs, strict=True)
    return list(firsts), list(seconds), np.array(scores)


def _rows(text: str, name: str) -> list[tuple[int, list[str]]]:
    """Split by tabs, or else the commonest delimiter that gives most rows three fields or more."""
    by_count = sorted(_DELIMITERS, key=text.count, reverse=True)
    for delimiter in dict.fromkeys(["\t", *by_count]):
        # Published tab-separated sets have quotation marks that quote nothing.
        quoting: Any = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quoting=quoting)
        try:
            rows = [
                (reader.line_num, [f.strip() for f in row])
                for row in reader
                if "".join(row).strip()
            ]
        except csv.Error as error:
            raise ValueError(f"{name}, line {reader.line_num}: {error}; check its quotes") from None
        if 2 * sum(len(fields) >= 3 for _, fields in rows) > len(rows):
            return rows
    raise ValueError(f"{name} is not a table of two sentences and a rating; separate them by tabs")


def _find_columns(rows: list[list[str]], name: str) -> list[int]:
    width = int(np.median([len(row) for row in rows]))
    numeric, lengths = [], {}
    for place in range(width):
        cells = [row[place] for row in rows if len(row) >= width]
        numbers = [number for number in map(_number, cells) if number is not None]
        if 2 * len(numbers) < len(cells):
            lengths[place] = sum(map(len, cells))
        else:
            is_row_number = all(map(float.is_integer, numbers)) and (np.diff(numbers) > 0).all()
            numeric.append((is_row_number, place))
    ratings = [place for is_row_number, place in numeric if not is_row_number or len(numeric) == 1]
    if len(ratings) != 1 or len(lengths) < 2:
        raise ValueError(
            f"cannot tell which columns of {name} to use; give columns, such as (1, 2, 3)"
        )
    return [*sorted(sorted(lengths, key=lengths.__getitem__)[-2:]), ratings[0]]


def _number(field: str) -> float | None:
    try:
        number = float(field.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _matrix(vectors: Any) -> Any:
    from scipy import sparse

    matrix = sparse.csr_array(vectors) if sparse.issparse(vectors) else np.asarray(vectors)
    if matrix.ndim != 2:
        raise ValueError(
            "the vectors must be a matrix with a row for each text, such as dv.vectors"
        )
    return matrix


def _cosines(first: Any, second: Any) -> np.ndarray:
    first, second = first.astype(float), second.astype(float)
    dots, *squares = (
        (a * b).sum(axis=1) for a, b in ((first, second), (first, first), (second, second))
    )
    if not np.isfinite(norms := np.sqrt(squares[0] * squares[1])).all():
        raise ValueError("a vector holds a NaN or an infinity; correct or remove it")
    return np.divide(dots, norms, out=np.zeros(len(dots)), where=norms > 0)
