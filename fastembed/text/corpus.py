"""The corpus that every model trains on: int32 ids with sentence offsets."""

from array import array
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._arrays import Ragged, row_slices
from fastembed._progress import word_progress
from fastembed._spool import Budget, Spool
from fastembed._threads import ordered_map
from fastembed.text._encode import WordTable, renumber
from fastembed.text._sentences import SentenceEncoder
from fastembed.text.documents import Tags
from fastembed.text.readers import LineSentence
from fastembed.text.unsplit import check_split

Keys = list[Any] | WordTable
Pieces = Generator[Ragged, None, None]
Split = tuple[WordTable, np.ndarray, np.ndarray]  # a block's words, ids and line ends

BATCH_WORDS = 2**16
_PIECE_WORDS = 2**20
_USUAL = Budget()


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
        yield from file_pieces(sentences, words, workers)
    else:
        encoder, known = SentenceEncoder(sentences), array("i")
        for ids, offsets in stream_blocks(encoder, words=_PIECE_WORDS):
            known.frombytes(words.encode(encoder.keys[len(known) :]).tobytes())
            yield Ragged(_view(known)[ids], offsets)


@contextmanager
def split_blocks(reader: LineSentence, workers: int) -> Iterator[Iterator[Split | None]]:
    """Give the files' blocks, tokenised on all workers, in order; None follows each file."""
    tokenizer = reader._tokenizer()

    def blocks() -> Iterator[bytes | None]:
        for file in reader._files():
            yield from reader._blocks(file, tokenizer)
            yield None

    def split(block: bytes | None) -> Split | None:
        return None if block is None else tokenizer.split(block)

    def reported(results: Iterator[Split | None]) -> Iterator[Split | None]:
        for result in results:
            advance(len(result[1]) if result else 0)
            yield result

    with (
        word_progress("Reading") as advance,
        ordered_map(split, blocks(), workers, workers + 2) as results,
    ):
        yield reported(results)


def file_pieces(reader: LineSentence, words: WordTable, workers: int) -> Pieces:
    ids, line_ends = array("i"), array("q")
    with split_blocks(reader, workers) as results:
        for result in results:
            if result:
                table, block_ids, block_line_ends = result
                words.absorb(table, block_ids)
                line_ends.frombytes((block_line_ends + len(ids)).tobytes())
                ids.frombytes(block_ids.tobytes())
            if line_ends and (
                not result or (len(ids) > _PIECE_WORDS and reader._newline_ends_sentence)
            ):
                offsets = np.append(0, reader._sentence_ends(_view(line_ends)))
                yield Ragged(_view(ids)[: line_ends[-1]], offsets)
                ids, line_ends = ids[line_ends[-1] :], array("q")


def joined(pieces: Pieces, budget: Budget) -> Ragged:
    """Join pieces in up to half the budget, and beyond that in mapped temporary files."""
    ids, offsets = (Spool(width, budget.eighths(n), budget.folder) for width, n in ((1, 3), (2, 1)))
    with closing(pieces), closing(ids), closing(offsets):
        offsets.append(np.zeros(1, np.int64))
        for piece in pieces:
            offsets.append(piece.offsets[1:] + len(ids))
            ids.append(piece.values)
        return Ragged(ids.flat(np.int32), offsets.flat(np.int64))


def encode_any(sentences: Any, workers: int, budget: Budget = _USUAL) -> Corpus:
    """Encode a corpus of any kind, in one pass."""
    if iterates_as(sentences, LineSentence):
        return encode_files(sentences, workers, budget)
    if isinstance(sentences, np.ndarray) and sentences.dtype.kind in "iu":
        return _encode_integers(np.asarray(sentences), budget)
    if isinstance(sentences, np.ndarray) and sentences.dtype.kind in "fc":
        raise TypeError(f"a corpus holds strings or integers, not {sentences.dtype}; use astype")
    if not isinstance(sentences, DerivedCorpus):
        return encode_sentences(sentences, budget)
    ids, offsets = joined(sentences._pieces(words := WordTable(), workers), budget)
    used, counts = renumber(ids, len(words))
    return Corpus([words[id] for id in used.tolist()], counts, ids, offsets)


def encode_files(reader: LineSentence, workers: int, budget: Budget = _USUAL) -> Corpus:
    sentences = joined(file_pieces(reader, words := WordTable(), workers), budget)
    return Corpus(words, words.counts(), *sentences)


def encode_sentences(
    sentences: Iterable[Any], budget: Budget = _USUAL, needs_context: bool = True
) -> Corpus:
    encoder = SentenceEncoder(sentences)
    with word_progress("Reading") as advance:
        blocks = stream_blocks(encoder, advance, needs_context=needs_context)
        ids, offsets = joined((Ragged(*each) for each in blocks), budget)
    return Corpus(encoder.keys, encoder.counts(), ids, offsets)


def _encode_integers(sentences: np.ndarray, budget: Budget) -> Corpus:
    """The keys are the matrix's values, as ints."""
    if sentences.ndim != 2:
        raise TypeError(
            f"an integer corpus has a sentence in each row, but this has shape "
            f"{sentences.shape}; use reshape(1, -1) for one long sentence"
        )
    table = WordTable()

    def pieces() -> Pieces:
        for rows in row_slices(sentences):
            values = np.ascontiguousarray(sentences[rows], np.int64)
            table.encode_integers(values.reshape(-1), ids := np.empty(values.size, np.int32))
            yield Ragged(ids, np.arange(len(values) + 1, dtype=np.int64) * values.shape[1])

    ids, offsets = joined(pieces(), budget)
    return Corpus(table.integers().astype(sentences.dtype).tolist(), table.counts(), ids, offsets)


def stream_blocks(
    encoder: SentenceEncoder,
    advance: Callable[[int], object] = lambda words: None,
    words: int = BATCH_WORDS,
    needs_context: bool = True,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield ids and offsets for runs of sentences that `batch_bounds` would put together.

    If the words are to be learnt from their context, unsplit sentences are refused at the end.
    """
    has_more, longest = True, 0
    while has_more:
        ids, offsets = array("i"), array("q", [0])
        has_more = encoder.read(ids, offsets, words)
        advance(len(ids))
        if longest < 2 and needs_context:
            longest = max(longest, np.diff(_view(offsets)).max(initial=0))
        if not has_more and needs_context and encoder.keys:
            check_split(encoder.keys, encoder.counts(), longest)
        yield _view(ids), _view(offsets)


def batch_bounds(offsets: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cut a corpus into ranges of words, by its sentence lengths alone.

    A batch ends with the first sentence that brings it to BATCH_WORDS. One that this makes
    twice that size or more is divided evenly, inside the long sentence.
    """
    start, total = 0, int(offsets[-1])
    while start < total:
        stop = int(offsets[np.searchsorted(offsets, min(start + BATCH_WORDS, total))])
        size = stop - start
        pieces = max(1, size // BATCH_WORDS)
        for piece in range(pieces):
            yield start + size * piece // pieces, start + size * (piece + 1) // pieces
        start = stop


def _view(values: "array[int]") -> np.ndarray:
    return np.frombuffer(values, np.int32 if values.typecode == "i" else np.int64)
