"""The corpus that every model trains on: int32 ids with sentence offsets."""

from array import array
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._arrays import Ragged, row_slices
from fastembed._progress import word_progress
from fastembed._threads import ordered_map
from fastembed.text._encode import WordTable, renumber
from fastembed.text._sentences import SentenceEncoder
from fastembed.text.documents import Tags
from fastembed.text.readers import LineSentence

Keys = list[Any] | WordTable
Pieces = Generator[Ragged, None, None]

CHUNK_WORDS = 2**16
_PIECE_WORDS = 2**20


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
    tags: Tags | None = None  # if the sentences are documents


class DerivedCorpus:
    """Sentences made from another corpus, which can be had as ids."""

    corpus: Any

    def _pieces(self, words: WordTable, workers: int) -> Pieces:
        raise NotImplementedError


def iterates_as(sentences: Any, kind: Any) -> bool:
    """A subclass with its own __iter__ may give other sentences, so it must be asked."""
    return isinstance(sentences, kind) and type(sentences).__iter__ is kind.__iter__


def origin_of(sentences: Any) -> Any:
    return origin_of(sentences.corpus) if isinstance(sentences, DerivedCorpus) else sentences


def reads_in_bulk(sentences: Any) -> bool:
    """Whether these come from files, with no need of an object for each word."""
    return iterates_as(origin_of(sentences), LineSentence)


def pieces_of(sentences: Any, words: WordTable, workers: int) -> Pieces:
    """Yield runs of sentences of strings as ids in `words`, which grows."""
    if isinstance(sentences, DerivedCorpus):
        yield from sentences._pieces(words, workers)
    elif iterates_as(sentences, LineSentence):
        yield from _file_pieces(sentences, words, workers)
    else:
        encoder, known = SentenceEncoder(sentences), array("i")
        for ids, offsets in stream_blocks(encoder, words=_PIECE_WORDS):
            known.frombytes(words.encode(encoder.keys[len(known) :]).tobytes())
            yield Ragged(_view(known)[ids], offsets)


def _file_pieces(reader: LineSentence, words: WordTable, workers: int) -> Pieces:
    """Tokenise, count and encode blocks on all workers, and join them in the files' order."""
    tokenizer, ids, line_ends = reader._tokenizer(), array("i"), array("q")

    def blocks() -> Iterator[bytes | None]:
        for file in reader._files():
            yield from reader._blocks(file, tokenizer)
            yield None

    def split(block: bytes | None) -> tuple[WordTable, np.ndarray, np.ndarray] | None:
        return None if block is None else tokenizer.split(block)

    with (
        word_progress("Reading") as advance,
        ordered_map(split, blocks(), workers, workers + 2) as results,
    ):
        for result in results:
            if result:
                table, block_ids, block_line_ends = result
                words.absorb(table, block_ids)
                line_ends.frombytes((block_line_ends + len(ids)).tobytes())
                ids.frombytes(block_ids.tobytes())
                advance(len(block_ids))
            if line_ends and (
                not result or (len(ids) > _PIECE_WORDS and reader._newline_ends_sentence)
            ):
                offsets = np.append(0, reader._sentence_ends(_view(line_ends)))
                yield Ragged(_view(ids)[: line_ends[-1]], offsets)
                ids, line_ends = ids[line_ends[-1] :], array("q")


def _joined(pieces: Pieces) -> Ragged:
    ids, offsets = array("i"), array("q", [0])
    with closing(pieces):
        for piece in pieces:
            offsets.frombytes((piece.offsets[1:] + len(ids)).tobytes())
            ids.frombytes(piece.values.view(np.uint8).data)
    return Ragged(_view(ids), _view(offsets))


def encode_files(reader: LineSentence, workers: int) -> Corpus:
    sentences = _joined(_file_pieces(reader, words := WordTable(), workers))
    return Corpus(words, words.counts(), *sentences)


def encode_derived(sentences: DerivedCorpus, workers: int) -> Corpus:
    ids, offsets = _joined(sentences._pieces(words := WordTable(), workers))
    used, counts = renumber(ids, len(words))
    return Corpus([words[id] for id in used.tolist()], counts, ids, offsets)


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
    encoder: SentenceEncoder,
    advance: Callable[[int], object] = lambda words: None,
    words: int = CHUNK_WORDS,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield ids and offsets for runs of sentences that `chunk_bounds` would put together."""
    has_more = True
    while has_more:
        ids, offsets = array("i"), array("q", [0])
        has_more = encoder.read(ids, offsets, words)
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
