"""The corpus that every model trains on: int32 ids with sentence offsets."""

from array import array
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._arrays import Ragged, release_pages, row_slices, spans_of
from fastembed._progress import word_progress
from fastembed._spool import Budget, Spool
from fastembed._threads import ordered_map
from fastembed.text._encode import WordList, WordTable, renumber
from fastembed.text._sentences import SentenceEncoder
from fastembed.text.documents import Tags
from fastembed.text.packed import PackedIds
from fastembed.text.readers import LineSentence
from fastembed.text.unsplit import check_split

Keys = list[Any] | WordTable | WordList
Ids = np.ndarray | PackedIds
Pieces = Generator[Ragged, None, None]
# Ids, and the sentences' ends that they settle. Counted from their start, so some may be negative.
Blocks = Generator[tuple[np.ndarray, np.ndarray], None, None]
Split = tuple[WordTable, np.ndarray, np.ndarray]  # a block's words, ids and line ends

BATCH_WORDS = 2**16
_PIECE_WORDS = 2**20
_USUAL = Budget()
_MOST_KNOWN = 2**16 - 1  # words whose table stays in cache
_MOST_READERS = 4  # one thread decodes and merges their blocks, and cannot keep more of them busy


@dataclass(frozen=True, eq=False)
class Corpus:
    """Sentence i is ``ids[offsets[i]:offsets[i + 1]]``, and may be empty.

    Ids number all distinct keys in order of first appearance, however rare. A model maps them
    to its rows as it trains, so one corpus serves any vocabulary.
    """

    keys: Keys
    counts: np.ndarray
    ids: Ids
    offsets: np.ndarray
    tags: Tags | None = None  # if the sentences are documents

    def runs(self, words: int = _PIECE_WORDS) -> Iterator[Ragged]:
        """Yield whole sentences, about so many words at a time."""
        for first, last in spans_of(self.offsets, words):
            offsets = self.offsets[first : last + 1]
            yield Ragged(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
            release_pages(self.ids)

    def decoded(self) -> Iterator[list[Any]]:
        keys = list(self.keys)
        return ([keys[id] for id in ids] for run in self.runs(BATCH_WORDS) for ids in run.split())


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
        yield from _whole_sentences(file_blocks(sentences, words, workers))
    else:
        encoder, known = SentenceEncoder(sentences), array("i")
        for ids, offsets in stream_blocks(encoder, words=_PIECE_WORDS):
            known.frombytes(words.encode(encoder.keys[len(known) :]).tobytes())
            yield Ragged(_view(known)[ids], offsets)


@contextmanager
def split_blocks(
    reader: LineSentence, workers: int, known: Callable[[], WordTable | None] = lambda: None
) -> Iterator[Iterator[Split | None]]:
    """Give the files' blocks, tokenised on several threads, in order; None follows each file.

    `known` gives the table of that name for `Tokenizer.split`.
    """
    tokenizer, workers = reader._tokenizer(), min(workers, _MOST_READERS)

    def blocks() -> Iterator[bytes | None]:
        for file in reader._files():
            yield from reader._blocks(file, tokenizer)
            yield None

    def split(block: bytes | None) -> Split | None:
        return None if block is None else tokenizer.split(block, known())

    def reported(results: Iterator[Split | None]) -> Iterator[Split | None]:
        for result in results:
            advance(len(result[1]) if result else 0)
            yield result

    with (
        word_progress("Reading") as advance,
        ordered_map(split, blocks(), workers, workers + 1) as results,
    ):
        yield reported(results)


def file_blocks(reader: LineSentence, words: WordTable, workers: int) -> Blocks:
    """Yield the files as ids in `words`, which grows.

    The threads look up the first words in a copy, so that only rare ones are left to merge here.
    """
    known, unended = WordTable(), 0
    with split_blocks(reader, workers, lambda: known) as results:
        for result in results:
            if result is None:  # the end of a file, and so of its last sentence
                ids, line_ends = np.zeros(0, np.int32), np.zeros(min(unended, 1), np.int64)
            else:
                table, ids, line_ends = result
                words.absorb(table, ids)
                line_ends = line_ends if reader._newline_ends_sentence else line_ends[:0]
            yield ids, reader._sentence_ends(line_ends + unended) - unended
            unended = len(ids) - line_ends[-1] if len(line_ends) else unended + len(ids)
            if len(known) < min(2 * len(known) + 1, _MOST_KNOWN) <= len(words):
                known = words.chosen(np.arange(min(len(words), _MOST_KNOWN), dtype=np.int32))


def _whole_sentences(blocks: Blocks) -> Pieces:
    held: list[np.ndarray] = []
    offsets, size = array("q", [0]), 0
    with closing(blocks):
        for ids, ends in blocks:
            held.append(ids)
            offsets.frombytes((ends + size).tobytes())
            size += len(ids)
            if len(offsets) > 1 and size > _PIECE_WORDS:
                ids, end = np.concatenate(held), offsets[-1]
                yield Ragged(ids[:end], _view(offsets))
                held, offsets, size = [ids[end:].copy()], array("q", [0]), size - end
    if len(offsets) > 1:
        yield Ragged(np.concatenate(held), _view(offsets))


def joined(blocks: Blocks, budget: Budget, packs: bool) -> tuple[Ids, np.ndarray]:
    """Return ids and offsets, in up to half the budget, and beyond that in temporary files."""
    spool, offsets = (Spool(size, budget.eighths(n), budget.folder) for size, n in ((1, 3), (2, 1)))
    ids = PackedIds(spool) if packs else spool
    with closing(blocks), closing(offsets), ExitStack() as spooling:
        spooling.callback(spool.close)
        offsets.append(np.zeros(1, np.int64))
        for values, ends in blocks:
            offsets.append(ends + len(ids))
            ids.append(values)
        if isinstance(ids, Spool):
            return ids.flat(np.int32), offsets.flat(np.int64)
        spooling.pop_all()  # they are read from the spool itself
        return ids, offsets.flat(np.int64)


def encode_any(
    sentences: Any, workers: int, budget: Budget = _USUAL, packs: bool = False
) -> Corpus:
    """Encode a corpus of any kind, in one pass. With `packs`, it is only fit to be read."""
    if iterates_as(sentences, LineSentence):
        return encode_files(sentences, workers, budget, packs)
    if isinstance(sentences, np.ndarray) and sentences.dtype.kind in "iu":
        return _encode_integers(np.asarray(sentences), budget, packs)
    if isinstance(sentences, np.ndarray) and sentences.dtype.kind in "fc":
        raise TypeError(f"a corpus holds strings or integers, not {sentences.dtype}; use astype")
    if not isinstance(sentences, DerivedCorpus):
        return encode_sentences(sentences, budget, packs=packs)
    with closing(sentences._pieces(words := WordTable(), workers)) as pieces:
        ids, offsets = joined(_as_blocks(pieces), budget, False)
    used, counts = renumber(np.asarray(ids), len(words))
    return Corpus([words[id] for id in used.tolist()], counts, ids, offsets)


def encode_files(
    reader: LineSentence,
    workers: int,
    budget: Budget = _USUAL,
    packs: bool = False,
    words: WordTable | None = None,
) -> Corpus:
    words = WordTable() if words is None else words
    sentences = joined(file_blocks(reader, words, workers), budget, packs)
    return Corpus(words.listed() if packs else words, words.counts(), *sentences)


def encode_sentences(
    sentences: Iterable[Any],
    budget: Budget = _USUAL,
    needs_context: bool = True,
    packs: bool = False,
) -> Corpus:
    encoder = SentenceEncoder(sentences)
    with word_progress("Reading") as advance:
        blocks = stream_blocks(encoder, advance, needs_context=needs_context)
        ids, offsets = joined(_as_blocks(blocks), budget, packs)
    return Corpus(encoder.keys, encoder.counts(), ids, offsets)


def _as_blocks(pieces: Iterable[tuple[np.ndarray, np.ndarray]]) -> Blocks:
    return ((ids, offsets[1:]) for ids, offsets in pieces)


def _encode_integers(sentences: np.ndarray, budget: Budget, packs: bool) -> Corpus:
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

    ids, offsets = joined(_as_blocks(pieces()), budget, packs)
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
