"""Counting the pairs of words within a window, one segment of the corpus at a time."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from fastembed._base.arrays import is_mapped
from fastembed._base.progress import word_progress
from fastembed.corpus.base import Corpus
from fastembed.corpus.vocabulary import EmptyCorpusError
from fastembed.counts._cells import count_stripe, index_words
from fastembed.counts.tiling import Resources, Stripes, Tiler
from fastembed.tasks.cooccurrences import Tiles
from fastembed.tasks.sentences import Lookup, Sentences, Span, open_sentences

_END, _UNKNOWN = -1, -2
_WORD_BYTES = 8  # its id and its position
_KEY_BYTES = 400  # for each distinct word of a corpus, with what reading it leaves in the heap
_LONGEST_SEGMENT = 2**30


@dataclass(frozen=True)
class Window:
    size: int
    symmetric: bool
    distance_weighting: bool


def count_windows(
    source: Corpus, rows: dict[object, int], window: Window, resources: Resources, keep: bool
) -> Tiles:
    """Count among the words that have rows. Others are removed before distances are measured.

    Unless told to `keep` it, the source loses its encoded corpus, to make room for the counts.
    """
    if source.remote:
        return _checked(source.remote.count_pairs(dict(rows), window, resources))
    return _checked(count_here(source, rows, window, resources, keep))


def count_here(
    source: Corpus, rows: dict[object, int], window: Window, resources: Resources, keep: bool = True
) -> Tiles:
    """Like `count_windows`, but a corpus with no pair gives an empty matrix."""
    if (corpus := source.encoded) is not None:
        taken = _KEY_BYTES * len(corpus.counts)
        taken += sum(each.nbytes for each in (corpus.ids, corpus.offsets) if not is_mapped(each))
        resources = replace(resources, memory=max(resources.memory - taken, resources.eighths(1)))
    words = len(rows)
    sentences = open_sentences(source, Lookup.of(rows, np.ones(words)))
    longest = min(resources.eighths(3) // _WORD_BYTES, _LONGEST_SEGMENT)
    most_cells = 2 * window.size * (sentences.words or words**2)
    with closing(Tiler(words, most_cells, resources, window.symmetric)) as tiler:
        for text, first_new, is_last in _segments(sentences, window.size, longest):
            if not is_last:
                tiler.add_run(_stripes(text, first_new, words, window, tiler.groups))
                del text  # before the next segment is read
        del corpus, sentences
        if not keep:
            source.encoded = None
        return tiler.finish(_stripes(text, first_new, words, window, tiler.groups))


def _checked(tiles: Tiles) -> Tiles:
    if not len(tiles.cells):
        raise EmptyCorpusError(
            "no two words of the vocabulary are on one line, so the matrix is empty; "
            "lower min_count, or give longer lines"
        )
    return tiles


def _segments(
    sentences: Sentences, window: int, longest: int
) -> Iterator[tuple[np.ndarray, int, bool]]:
    """Yield each segment's rows, where its new ones start, and whether it is the last.

    One that starts inside a sentence repeats the window's worth of words before it.
    """
    end = np.array([_END], np.int32).tobytes()
    text, first_new = bytearray(end), 1
    with word_progress("Counting pairs", sentences.words) as advance:
        for batch in sentences.batches():
            if len(text) // 4 - first_new >= longest:
                tail = np.frombuffer(text[-4 * (window + 1) :], np.int32)
                carried = tail[np.flatnonzero(tail < 0).max(initial=0) + 1 :]
                text += end
                yield np.frombuffer(text, np.int32), first_new, False
                text, first_new = bytearray(end + carried.tobytes()), 1 + len(carried)
            text += _rows_of(batch.data).tobytes()
            advance(batch.size)
        text += end
        yield np.frombuffer(text, np.int32), first_new, True


def _rows_of(span: Span) -> np.ndarray:
    found = span.selection.take(span.ids[span.start : span.stop], axis=0).view(np.int32)
    first, last = np.searchsorted(span.offsets, [span.start, span.stop], "right")
    ends = np.unique(span.offsets[first:last]) - span.start
    rows = np.insert(np.where(found[:, 1], found[:, 0], np.int32(_UNKNOWN)), ends, _END)
    return np.asarray(rows[rows != _UNKNOWN])


def _stripes(text: np.ndarray, first_new: int, words: int, window: Window, groups: int) -> Stripes:
    found, counts = index_words(text, words, groups)
    positions = dict(enumerate(found))
    distances = np.arange(1.0, 1 + min(window.size, _longest_sentence(text, window.size)))
    weights = 1 / distances if window.distance_weighting else np.ones_like(distances)
    contexts = np.minimum(counts * len(weights) * (1 + window.symmetric), words)
    most_cells = np.bincount(np.arange(words) % groups, contexts, groups).astype(np.int64)
    stop = np.zeros(1, np.intc)

    def read(group: int) -> np.ndarray:
        how = weights, window.symmetric, most_cells[group], stop
        return count_stripe(text, first_new, positions.pop(group), counts, group, groups, *how)

    return Stripes(read, most_cells, lambda: stop.fill(1))


def _longest_sentence(text: np.ndarray, window: int) -> int:
    """A huge window means whole lines, and needs only as many weights as they have words."""
    return window if window < 1000 else int(np.diff(np.flatnonzero(text < 0)).max())
