"""The term-document matrix."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged, spans_of
from fastembed._base.threads import ordered_map, thread_count
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.open import Samples, encode_rows
from fastembed.counts.sparse import SparseVectors, index_type
from fastembed.formats.fields import Keys
from fastembed.text.splitter import Splitter, Tokenize
from fastembed.text.stop_words import stop_word_set

# Each takes the number of texts, and for each term the number that have it.
IDF: dict[str | None, Callable[[int, np.ndarray], np.ndarray]] = {
    "smooth": lambda texts, having: 1 + np.log((1 + texts) / (1 + having)),
    "plain": lambda texts, having: 1 + np.log(texts / having),
    "log2": lambda texts, having: np.log2(texts / having),
    None: lambda texts, having: np.ones(len(having)),
}
STOP_WORDS_FIELD = Keys(
    "stop_words",
    saved_as=lambda given: sorted(stop_word_set(given), key=repr),
    loaded_as=lambda words: words or None,
)
_SLICE_WORDS = 2**18


def term_document(
    texts: Samples,
    keys: Iterable[Any] | None = None,
    *,
    stop_words: str | Collection[Any] | None = None,
    lowercase: bool = False,
    tokenize: Tokenize = False,
) -> SparseVectors:
    """Count how often each text has each term.

    Parameters
    ----------
    texts : texts
        Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
    keys : iterable, optional
        A different name for each text. By default the texts are numbered from 0.
    stop_words : collection or "english", optional
        Words to leave out.
    lowercase, tokenize : bool, default False
        Whether to lower-case strings, and to split them at punctuation as well as at spaces. Set
        both for raw text.

    Returns
    -------
    SparseVectors
        A row for each text, with the terms as contexts.

    Examples
    --------
    >>> counts = term_document(["b a b", "a"])
    >>> counts.contexts, counts.matrix.toarray().tolist()
    (['a', 'b'], [[1.0, 2.0], [1.0, 0.0]])
    """
    unwanted = stop_word_set(stop_words)
    terms, matrix = count_all_terms(
        encode_rows(texts, Splitter(bool(lowercase), tokenize)), unwanted
    )
    return SparseVectors(matrix, keys, terms)


def count_all_terms(corpus: Encoded, unwanted: frozenset[Any]) -> tuple[list[Any], Any]:
    """Return the terms, in alphabetical order if they are all strings, and their counts."""
    keys = list(corpus.keys)
    ids = [id for id, key in enumerate(keys) if key not in unwanted]
    if all(isinstance(key, str) for key in keys):
        ids.sort(key=keys.__getitem__)
    columns = np.full(len(keys), -1, np.int32)
    columns[ids] = np.arange(len(ids))
    return [keys[id] for id in ids], count_terms(corpus, columns, len(ids))


def count_terms(corpus: Encoded, columns: np.ndarray, width: int) -> Any:
    """Return a CSR matrix of texts by terms, given each id's column, or -1 to skip it."""
    from scipy.sparse import csr_array, vstack

    def count(span: tuple[int, int]) -> Any:
        (block := occurrences(corpus, span, columns, width, float)).sum_duplicates()
        return block

    threads = thread_count(-1)
    with ordered_map(count, text_spans(corpus), threads, threads) as blocks:
        return vstack([csr_array((0, width)), *blocks], format="csr")


def text_spans(corpus: Encoded) -> list[tuple[int, int]]:
    return spans_of(corpus.offsets, _SLICE_WORDS)


def occurrences(
    corpus: Encoded, span: tuple[int, int], columns: np.ndarray, width: int, dtype: type
) -> Any:
    """Return a CSR matrix of a run of texts, with a separate 1 for each occurrence of a term."""
    from scipy.sparse import csr_array

    offsets = corpus.offsets[span[0] : span[1] + 1]
    terms = Ragged(columns.take(corpus.ids[offsets[0] : offsets[-1]]), offsets - offsets[0])
    values, offsets = terms.filtered(terms.values >= 0)
    parts: Any = np.ones(len(values), dtype), values, offsets.astype(index_type(len(values)))
    return csr_array(parts, shape=(span[1] - span[0], width))


def text_counts(matrix: Any) -> np.ndarray:
    """Count the texts that each term is in."""
    counts, step = np.zeros(matrix.shape[1], np.int64), max(2**20, matrix.shape[1])
    for start in range(0, matrix.nnz, step):
        counts += np.bincount(matrix.indices[start : start + step], minlength=len(counts))
    return counts
