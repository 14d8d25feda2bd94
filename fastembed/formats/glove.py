"""The binary files of Stanford's GloVe. They hold no words, so each needs its vocabulary."""

from collections.abc import Iterator

import numpy as np

from fastembed._base import checks
from fastembed.files.streams import File, name_of, open_to_read_bytes, read_up_to
from fastembed.formats.tables import read_counts

_RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("count", "<f8")])


def read_vocabulary(file: File, encoding: str, errors: str) -> tuple[list[str], np.ndarray]:
    """Return the words and their counts. A word's place is its id, so none may be repeated."""
    checks.codec(encoding, errors)
    if not (counts := read_counts(file, encoding, errors, may_repeat=False)):
        raise ValueError(f"{name_of(file)} has no row of the form 'word count'; give a vocabulary")
    return list(counts), np.array(list(counts.values()), np.int64)


def read_records(file: File, words: int, block_records: int) -> Iterator[np.ndarray]:
    """Yield the output of `cooccur` or `shuffle` in blocks, with ids from 0."""
    done = 0
    with open_to_read_bytes(file) as stream:
        while data := read_up_to(stream, block_records * _RECORD.itemsize):
            block = np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)
            ids = block.view(("<i4", 4))[:, :2]
            for at in np.flatnonzero(((ids < 1) | (ids > words)).any(axis=1))[:1]:
                raise ValueError(
                    f"{name_of(file)}, record {done + at + 1}: the ids {ids[at].tolist()} are not "
                    f"both from 1 to {words:,}; give cooccur's output, with its own vocabulary"
                )
            if len(data) % _RECORD.itemsize:
                raise EOFError(f"{name_of(file)} is truncated: it ends in a record; copy it again")
            ids -= 1
            done += len(block)
            yield block


def read_parameters(file: File, words: int) -> np.ndarray:
    """Return `glove`'s binary output as float32 (2, words, size + 1), each row's bias last."""
    most = 16 * words * (checks.MAX_VECTOR_SIZE + 1)
    with open_to_read_bytes(file) as stream:
        data = read_up_to(stream, most + 1)
    if len(data) % (16 * words) or len(data) < 32 * words:
        raise ValueError(
            f"{name_of(file)} has {len(data):,} bytes, which is not two rows of doubles for each "
            f"of {words:,} words; give glove's whole binary output, with its own vocabulary"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.frombuffer(data, "<f8").astype(np.float32)
    if not np.isfinite(values).all():
        raise ValueError(f"{name_of(file)} has a NaN or an infinity; use another copy")
    return values.reshape(2, words, -1)
