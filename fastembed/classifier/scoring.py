"""Scoring a corpus on several processes, since parsing and writing records holds the GIL.

This process cuts the files into jobs and writes the results in order. The workers parse, predict,
format and compress. Each maps the model's file, so they share its pages.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from fastembed._base.progress import word_progress
from fastembed._base.threads import ordered_map
from fastembed.classifier.network import EXTRA, Network
from fastembed.classifier.reading import as_text
from fastembed.files.lines import Decoding
from fastembed.files.parquet import write_parquet
from fastembed.files.reader import FORMATS, read_records
from fastembed.files.records import Fields, Records
from fastembed.files.streams import File, compressed_as, open_to_write, suffix_of
from fastembed.text.subwords import to_bytes

_TABLE_VALUES = 2**20  # probabilities that are held at a time
_stops: list[Any] = []  # in a worker, the event by which its parent stops it


@dataclass(frozen=True)
class Scoring:
    model: str
    labels: tuple[str, ...]  # to choose among, or none for all
    threshold: float | None  # if given, records are filtered and not changed
    new_fields: tuple[str, str]
    text_field: tuple[str, ...] | None
    decoding: Decoding

    def check(self) -> None:
        _judge_for.cache_clear()  # the model's file may have changed since an earlier call
        _judge_for(self)


class _Judge:
    def __init__(self, scoring: Scoring) -> None:
        self._network = network = Network.load(scoring.model).with_threads(1)
        prefix = to_bytes(network.settings.label)
        bare = [label.removeprefix(prefix) for label in network.lexicon.labels]
        self.names = [label.decode(errors="backslashreplace") for label in bare]
        network.predict([], 1, 0)  # which refuses word vectors
        chosen = [to_bytes(label).removeprefix(prefix) for label in scoring.labels]
        for given, label in zip(scoring.labels, chosen, strict=True):
            if label not in bare:
                raise ValueError(
                    f"the model has no label {given!r}; choose from {self.names!r:.300}"
                )
        self.text_field = network.settings.text_field
        self._columns = np.array(list(map(bare.index, chosen)))

    def best(self, texts: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's label, and its probability as `predict` gives it, but at most 1."""
        if not (len(self._columns) and texts):
            found, chances, _ = self._network.predict(texts, 1, -1)
            return found.values, np.minimum(chances, 1)
        step, labels, tops = _TABLE_VALUES // len(self.names) + 1, [], []
        for start in range(0, len(texts), step):
            table = self._network.probabilities(texts[start : start + step])[:, self._columns]
            labels.append(self._columns[table.argmax(axis=1)])
            tops.append(table.max(axis=1))
        return np.concatenate(labels), np.minimum(np.concatenate(tops) + np.float32(EXTRA), 1)


@cache
def _judge_for(scoring: Scoring) -> _Judge:
    return _Judge(scoring)


class _Result(NamedTuple):
    output: str
    read: int
    written: int
    data: Any  # bytes as the output holds them, or a batch of Parquet's rows and its compression


class _Job(NamedTuple):
    """A file that cannot be read further has an error, so that those before it are written."""

    output: str
    records: Records | Exception


def _score(scoring: Scoring, output: str, records: Records) -> _Result:
    judge, added = _judge_for(scoring), dict[str, Any]()
    labels, chances = judge.best(list(map(as_text, records.texts())))
    if scoring.threshold is not None:
        kept = np.flatnonzero(chances.astype(float) >= scoring.threshold).tolist()
    elif taken := {*scoring.new_fields}.intersection(records.titles()):
        raise ValueError(
            f"{records.place_of(min(taken))} already has a field {min(taken)!r}; name the new "
            "ones with --prediction-field and --probability-field"
        )
    else:
        kept, names = list(range(len(labels))), [judge.names[x] for x in labels.tolist()]
        added = dict(zip(scoring.new_fields, (names, chances), strict=True))
    data = records.written(kept, added)
    data = compressed_as(output, as_text(data)) if isinstance(data, str) else data
    return _Result(output, len(labels), len(kept), data)


def score_files(scoring: Scoring, pairs: list[tuple[File, str]], workers: int) -> tuple[int, int]:
    """Write each input's output, atomically. Return the numbers of records read and written."""
    jobs, pool, totals = _jobs(scoring, pairs), None, [0, 0]
    opening = list(islice(jobs, 2))
    stop: Any = threading.Event()
    if workers > 1 and len(opening) > 1:
        # Forking would copy whatever threads Arrow has started.
        stop = (context := multiprocessing.get_context("spawn")).Event()
        pool = ProcessPoolExecutor(workers, context, _start_worker, (stop,))

    def checked(results: Iterable[_Result]) -> Iterator[Any]:
        for _, read, written, data in results:
            if isinstance(data, Exception):
                raise data
            totals[:] = totals[0] + read, totals[1] + written
            advance(read)
            yield data

    work = partial(_run, scoring)
    with (
        closing(jobs),
        word_progress("Scoring", None, " records") as advance,
        ordered_map(work, chain(opening, jobs), 1, 2 * workers + 1, stop.set, pool) as results,
    ):
        for output, group in groupby(results, lambda result: result.output):
            pieces = checked(group)
            first = next(pieces)
            with open_to_write(output, compresses=not isinstance(first, bytes)) as stream:
                if isinstance(first, bytes):
                    stream.writelines(chain([first], pieces))
                else:
                    write_parquet(stream, chain([first], pieces))
    return totals[0], totals[1]


def _run(scoring: Scoring, job: _Job) -> _Result:
    if any(stop.is_set() for stop in _stops):  # a job cannot be cancelled once it is sent
        return _Result(job.output, 0, 0, b"")
    if isinstance(job.records, Exception):
        return _Result(job.output, 0, 0, job.records)
    try:
        return _score(scoring, job.output, job.records)
    except ValueError as error:
        return _Result(job.output, 0, 0, error)


def _start_worker(stop: Any) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _stops.append(stop)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _jobs(scoring: Scoring, pairs: list[tuple[File, str]]) -> Generator[_Job, None, None]:
    """Every file has at least one job, so that an empty one has an output too."""
    named = Fields(scoring.text_field, usual=Fields(_judge_for(scoring).text_field))
    for file, output in pairs:
        fields = named.for_records() if suffix_of(output) in FORMATS else named
        if suffix_of(output) in FORMATS and not fields:  # so also a pipe holds records
            fields = Fields("text")
        try:
            for records in read_records(file, fields, scoring.decoding, is_whole=True):
                yield _Job(output, records)
        except (OSError, EOFError, ValueError) as error:
            yield _Job(output, error)
            return
