"""The corpus that every model trains on: int32 ids with sentence offsets."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._arrays import row_slices
from fastembed._progress import word_progress
from fastembed._threads import ordered_map
from fastembed.text._encode import WordTable
from fastembed.text._sentences import SentenceEncoder
from fastembed.text.readers import LineSentence

Keys = list[Any] | WordTable

CHUNK_WORDS = 2**16


@dataclass(frozen=True, eq=False)
class Corpus:
    """Sentence i is ``ids[offsets[i]:offsets[i + 1]]``, and may be empty.

    Ids number all distinct keys in order of first appearance, however rare. A model maps them
    to its rows as it trains, so one corpus serves any vocabulary.
    """

    keys: Keys
    counts: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray


def encode_files(reader: LineSentence, workers: int) -> Corpus:
    """Tokenise, count and encode blocks on all workers, and join them in the files' order."""
    tokenizer, words = reader._tokenizer(), WordTable()
    ids, offsets = array("i"), array("q", [0])
    with word_progress("Reading") as advance:
        for file in reader._files():
            start, line_ends = len(ids), array("q")
            blocks = reader._blocks(file, tokenizer)
            with ordered_map(tokenizer.split, blocks, workers, backlog=workers + 2) as results:
                for table, block_ids, block_line_ends in results:
                    words.absorb(table, block_ids)
                    line_ends.frombytes((block_line_ends + len(ids)).tobytes())
                    ids.frombytes(block_ids.tobytes())
                    advance(len(block_ids))
            offsets.frombytes(reader._sentence_ends(start, _view(line_ends)).tobytes())
    return Corpus(words, words.counts(), _view(ids), _view(offsets))


def encode_sentences(sentences: Iterable[Any]) -> Corpus:
    """Encode an iterable of token lists in one pass."""
    encoder, ids, offsets = SentenceEncoder(sentences), array("i"), array("q", [0])
    with word_progress("Reading") as advance:
        while encoder.read(ids, offsets, CHUNK_WORDS):
            advance(CHUNK_WORDS)
    return Corpus(encoder.keys, encoder.counts(), _view(ids), _view(offsets))


def encode_integers(sentences: np.ndarray) -> Corpus:
    """Encode a matrix with a sentence in each row. The keys are its values, as ints."""
    table, ids = WordTable(), np.empty(sentences.shape, np.int32)
    for rows in row_slices(sentences):
        values = np.ascontiguousarray(sentences[rows], np.int64)
        table.encode_integers(values.reshape(-1), ids[rows].reshape(-1))
    keys = table.integers().astype(sentences.dtype).tolist()
    offsets = np.arange(len(sentences) + 1, dtype=np.int64) * sentences.shape[1]
    return Corpus(keys, table.counts(), ids.reshape(-1), offsets)


def stream_blocks(
    encoder: SentenceEncoder, advance: Callable[[int], object] = lambda words: None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield ids and offsets for runs of sentences that `chunk_bounds` would put together."""
    has_more = True
    while has_more:
        ids, offsets = array("i"), array("q", [0])
        has_more = encoder.read(ids, offsets, CHUNK_WORDS)
        advance(len(ids))
        yield _view(ids), _view(offsets)


def chunk_bounds(offsets: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cut a corpus into ranges of words, by its sentence lengths alone.

    A chunk ends with the first sentence that brings it to CHUNK_WORDS. One that this makes
    twice that size or more is divided evenly, inside the long sentence.
    """
    start, total = 0, int(offsets[-1])
    while start < total:
        stop = int(offsets[np.searchsorted(offsets, min(start + CHUNK_WORDS, total))])
        size = stop - start
        pieces = max(1, size // CHUNK_WORDS)
        for piece in range(pieces):
            yield start + size * piece // pieces, start + size * (piece + 1) // pieces
        start = stop


def _view(values: "array[int]") -> np.ndarray:
    return np.frombuffer(values, np.int32 if values.typecode == "i" else np.int64)
