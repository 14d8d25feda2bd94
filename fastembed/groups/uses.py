"""An index of where each word of a corpus is used."""

from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.corpus.encoded import Encoded
from fastembed.text.splitter import Splitter


class Uses:
    """The places of each id in some chosen documents.

    The text has `window` blanks around each document, so that no context reaches into another.
    """

    def __init__(
        self, encoded: Encoded, is_chosen: np.ndarray, window: int, splitter: Splitter | None
    ) -> None:
        self.keys, self.window, self.splitter = list(encoded.keys), window, splitter
        blank, lengths = len(self.keys), np.diff(encoded.offsets) * is_chosen
        self.starts = window + np.concatenate([[0], np.cumsum(lengths + window * is_chosen)])
        size = 4 * int(self.starts[-1]) + 12 * int(lengths.sum())
        checks.check_fits(size, "the index of the words' uses", "compare a sample of the documents")
        self.text = np.full(self.starts[-1], blank, np.int32)
        self.counts, first = np.zeros(blank, np.int64), 0
        runs = []
        for run in encoded.runs():
            span = slice(first, first := first + len(run.lengths))
            ids = run.chosen(is_chosen[span]).values
            self.text[self._places_in(span, lengths)[0]] = ids
            self.counts += np.bincount(ids, minlength=blank)
            runs.append(span)
        self.firsts = np.concatenate([[0], np.cumsum(self.counts)])
        self.places = np.empty(self.firsts[-1], np.int64)
        self.documents = np.empty(self.firsts[-1], np.int32)
        # A counting sort, a run at a time, takes linear time and lets Ctrl-C in.
        filled = self.firsts[:-1].copy()
        for span in runs:
            places, documents = self._places_in(span, lengths)
            order = np.argsort(ids := self.text[places], kind="stable")
            counts = np.bincount(ids, minlength=blank)
            slots = np.repeat(filled - np.cumsum(counts) + counts, counts) + np.arange(len(ids))
            self.places[slots], self.documents[slots] = places[order], documents[order]
            filled += counts

    def _places_in(self, span: slice, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the place and the document of each word in a run of documents."""
        lengths = lengths[span]
        shifts = np.repeat(self.starts[span] - np.cumsum(lengths) + lengths, lengths)
        return shifts + np.arange(len(shifts)), np.repeat(np.arange(span.start, span.stop), lengths)

    def slots_of(self, ids: np.ndarray) -> np.ndarray:
        """Return where these words' uses are in `places` and `documents`, word after word."""
        counts = self.counts[ids]
        shifts = np.repeat(self.firsts[ids] - np.cumsum(counts) + counts, counts)
        return np.asarray(shifts + np.arange(len(shifts)))

    def words_around(self, slot: int, reach: int) -> list[Any]:
        place, document = self.places[slot], self.documents[slot]
        start, stop = self.starts[document], self.starts[document + 1] - self.window
        ids = self.text[max(place - reach, start) : min(place + reach + 1, stop)]
        return [self.keys[id] for id in ids.tolist()]
