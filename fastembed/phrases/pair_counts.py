"""The counts of words and of the pairs that they make, for finding phrases."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged, row_slices
from fastembed._base.threads import ordered_map
from fastembed.formats.native import Contents
from fastembed.phrases._phrases import NO_HEAD, PairEncoder, count_runs, holds_byte, merge_counts
from fastembed.text._encode import WordTable

Counts = tuple[np.ndarray, np.ndarray]  # rising uint64 keys, and their counts


class PairCounts(Mapping[str, int]):
    """Reads like a dict from "new" and "new_york" to their counts, at 16 bytes an entry."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter, self._words = delimiter, WordTable()
        self._encoder = PairEncoder(self._words, _utf8(delimiter))
        # Runs of falling size, merged when one nears the size of the last, or when they are read.
        self._runs: list[Counts] = [(np.zeros(0, np.uint64), np.zeros(0, np.int64))]
        self._floor = 1  # pruning last dropped the entries below this count

    def __len__(self) -> int:
        return len(self._merged()[0])

    def __iter__(self) -> Iterator[str]:
        keys = self._merged()[0]
        return (text for place in row_slices(keys) for text in self._texts(keys[place]))

    def __getitem__(self, text: str) -> int:
        if not isinstance(text, str):
            raise KeyError(text)
        head, delimiter, last = text.rpartition(self._delimiter)
        head_id, last_id = self._words.find(head) if delimiter else NO_HEAD, self._words.find(last)
        if min(head_id, last_id) >= 0:
            (keys, counts), key = self._merged(), np.uint64(head_id << 32 | last_id)
            if (at := keys.searchsorted(key)) < len(keys) and keys[at] == key:
                return int(counts[at])
        raise KeyError(text)

    def __repr__(self) -> str:
        return f"<counts of {len(self):,} words and pairs>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_contents, (self._to_contents(),)

    def _add(
        self, pieces: Iterable[Ragged], connectors: Collection[str], limit: int, workers: int
    ) -> int:
        """Count sentences of ids in `_words`, all or none of them; return their total length."""
        is_connector = flags(self._words.encode(list(connectors)))
        runs, floor, total = list(self._runs), self._floor, 0

        def list_keys() -> Iterator[tuple[np.ndarray, ...]]:
            nonlocal total
            for piece in pieces:
                total += len(piece.values)
                yield self._encoder.keys(piece, is_connector)

        with ordered_map(_count, list_keys(), workers, workers) as results:
            for run in results:
                runs.append(run)
                is_full = sum(len(keys) for keys, _ in runs) > limit
                while len(runs) > 1 and (is_full or 2 * len(runs[-1][0]) > len(runs[-2][0])):
                    runs.append(merge_counts(runs.pop(), runs.pop()))
                if len(runs[0][0]) > limit:
                    keys, counts = runs[0]
                    floor = int(np.partition(counts, -limit - 1)[-limit - 1]) + 1
                    runs[0] = keys[counts >= floor], counts[counts >= floor]
        self._runs, self._floor = runs, floor
        return total

    def _merged(self) -> Counts:
        while len(runs := self._runs) > 1:
            self._runs = [*runs[:-2], merge_counts(runs[-2], runs[-1])]
        return self._runs[0]

    def _texts(self, keys: np.ndarray) -> Iterator[str]:
        words, delimiter = self._words, self._delimiter
        for head, last in zip(*(part.tolist() for part in _parts(keys)), strict=True):
            yield words[last] if head == NO_HEAD else words[head] + delimiter + words[last]

    def _pairs(self, least: float) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield, in blocks, the entries with a delimiter and at least that count.

        With each comes its count and the counts of its two words, or -1 if it has more parts.
        """
        keys, counts = self._merged()
        pairs = int(keys.searchsorted(np.uint64(NO_HEAD << 32)))
        word_counts = np.zeros(len(self._words), np.int64)
        word_counts[_parts(keys[pairs:])[1]] = counts[pairs:]
        for place in row_slices(keys[:pairs]):
            chosen = place.start + np.flatnonzero(counts[place] >= least)
            sides = _parts(keys[chosen])
            side_counts = word_counts[np.array(sides)]
            side_counts[:, holds_byte(self._words, sides[0], _utf8(self._delimiter)[0])] = -1
            yield keys[chosen], counts[chosen], side_counts

    def _to_contents(self) -> Contents:
        (keys, counts), (letters, lengths) = self._merged(), self._words.packed()
        arrays = {"keys": keys, "counts": counts, "letters": letters, "lengths": lengths}
        return Contents("PairCounts", {"delimiter": self._delimiter, "floor": self._floor}, arrays)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "PairCounts":
        loaded, arrays = cls(check_delimiter(contents.settings["delimiter"])), contents.arrays
        loaded._words.unpack(arrays["letters"], arrays["lengths"])
        keys, counts, size = np.asarray(arrays["keys"]), arrays["counts"], len(loaded._words)
        is_flat = keys.shape == counts.shape == (keys.size,)
        if (keys.dtype, counts.dtype) != ("u8", "i8") or not is_flat:
            raise ValueError("its keys and counts do not fit each other")
        heads, lasts = _parts(keys)
        is_known = ((heads < size) | (heads == NO_HEAD)) & (lasts < size)
        if not (is_known.all() and (keys[1:] > keys[:-1]).all() and (counts > 0).all()):
            raise ValueError("its counts do not fit its words")
        loaded._runs, loaded._floor = [(keys, np.asarray(counts))], int(contents.settings["floor"])
        return loaded


def flags(ids: np.ndarray, size: int = 0) -> np.ndarray:
    """Return a table, at least `size` long, that is 1 for these ids."""
    table = np.zeros(max(size, ids.max(initial=-1) + 1), np.uint8)
    table[ids] = 1
    return table


def check_delimiter(delimiter: Any) -> str:
    if not isinstance(delimiter, str):
        raise TypeError(f"delimiter must be a string, such as '_', not {delimiter!r}")
    if not delimiter:
        raise ValueError("delimiter is empty, so phrases could not be told from words; try '_'")
    return delimiter


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _parts(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> np.uint64(32)).view(np.int64), (keys & np.uint64(NO_HEAD)).view(np.int64)


def _count(listed: tuple[np.ndarray, ...]) -> Counts:
    pair_keys, word_keys, word_counts = listed
    pair_keys.sort()
    order = np.argsort(word_keys)
    return merge_counts(count_runs(pair_keys), (word_keys[order], word_counts[order]))
