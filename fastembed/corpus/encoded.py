"""What every model trains on: int32 ids with sentence offsets."""

from array import array
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged, release_pages, spans_of
from fastembed._base.spool import Budget, Spool
from fastembed.corpus._sentences import SentenceEncoder
from fastembed.corpus.packed import PackedIds
from fastembed.corpus.tags import Tags
from fastembed.corpus.unsplit import check_split
from fastembed.text._encode import WordList, WordTable

Keys = list[Any] | WordTable | WordList
Ids = np.ndarray | PackedIds
# Ids, and the places among them at which sentences end. A sentence may go on in the next block.
Blocks = Generator[tuple[np.ndarray, np.ndarray], None, None]

BATCH_WORDS = 2**16
PIECE_WORDS = 2**20


@dataclass(frozen=True, eq=False)
class Encoded:
    """Sentence i is ``ids[offsets[i]:offsets[i + 1]]``, and may be empty.

    Ids number all distinct keys in order of first appearance, however rare. A model maps them
    to its rows as it trains, so one corpus serves any vocabulary.
    """

    keys: Keys
    counts: np.ndarray
    ids: Ids
    offsets: np.ndarray
    tags: Tags | None = None  # if the sentences are documents

    def runs(self, words: int = PIECE_WORDS) -> Iterator[Ragged]:
        """Yield whole sentences, about so many words at a time."""
        for first, last in spans_of(self.offsets, words):
            offsets = self.offsets[first : last + 1]
            yield Ragged(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
            release_pages(self.ids)

    def decoded(self) -> Iterator[list[Any]]:
        keys = list(self.keys)
        return ([keys[id] for id in ids] for run in self.runs(BATCH_WORDS) for ids in run.split())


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
            longest = max(longest, np.diff(as_array(offsets)).max(initial=0))
        if not has_more and needs_context and encoder.keys:
            check_split(encoder.keys, encoder.counts(), longest)
        yield as_array(ids), as_array(offsets)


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


def as_array(values: "array[int]") -> np.ndarray:
    return np.frombuffer(values, np.int32 if values.typecode == "i" else np.int64)
