"""Scoring a corpus on several processes, since parsing and writing records holds the GIL.

This process cuts the files into jobs and writes the results in order. The workers parse, predict,
format and compress. Each maps the model's file, so they share its pages.
"""

import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from fastembed._base.processes import ProcessPool
from fastembed._base.progress import word_progress
from fastembed._base.threads import ordered_map
from fastembed.classifier.evidence import Evidence
from fastembed.classifier.network import EXTRA, Network
from fastembed.classifier.reading import as_text
from fastembed.files.lines import Decoding
from fastembed.files.parquet import write_parquet
from fastembed.files.reader import FORMATS, read_records
from fastembed.files.records import Column, Fields, Lines, Records
from fastembed.files.streams import (
    File,
    compressed_as,
    is_device,
    is_plain_file,
    local_path,
    open_to_write,
    suffix_of,
)
from fastembed.text.subwords import to_bytes

_SCORED_LINE = re.compile(r"\t\t|[^\t]+\t([01]|0\.\d+|[\d.]+e-\d+|\[.*?\])\t")
_TABLE_VALUES = 2**20  # probabilities that are held at a time


@dataclass(frozen=True)
class Scoring:
    model: str
    labels: tuple[str, ...]  # to choose among, or none for all
    threshold: float | None  # if given, records are filtered and not changed
    every_label: float | None  # if given, a record gets all the labels that are this likely
    new_fields: tuple[str, str]
    text_field: tuple[str, ...] | None
    decoding: Decoding
    maps: bool = True
    stamp: tuple[int, ...] | None = None  # of the model's file, as the run began

    def check(self) -> None:
        _judge_for.cache_clear()  # the model's file may have changed since an earlier call
        _judge_for(self)


class _Judge:
    def __init__(self, scoring: Scoring) -> None:
        self._network = network = Network.load(scoring.model, scoring.maps).with_threads(1)
        self.knows = Evidence(network).knows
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

    def all_above(self, texts: list[bytes], least: float) -> tuple[list[Any], list[Any]]:
        """Return each text's labels that are likely enough, best first, and their probabilities."""
        names, chances, step = list[Any](), list[Any](), _TABLE_VALUES // len(self.names) + 1
        for start in range(0, len(texts), step):
            found, values, _ = self._network.predict(some := texts[start : start + step], -1, least)
            is_kept = np.repeat(self.knows(some), found.lengths)
            if len(self._columns):
                is_kept &= np.isin(found.values, self._columns)
            values = np.minimum(values, 1).astype(float).round(6)
            names += (
                tuple(self.names[x] for x in each) for each in found.filtered(is_kept).split()
            )
            chances += map(tuple, found._replace(values=values).filtered(is_kept).split())
        return names, chances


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
    judge, texts = _judge_for(scoring), list(map(as_text, records.texts()))
    kept, added = list(range(len(texts))), dict[str, Any]()
    if scoring.threshold is None and (taken := {*scoring.new_fields} & {*records.titles()}):
        raise ValueError(
            f"{records.place_of(min(taken))} already has a field {min(taken)!r}; name the new "
            "ones with --prediction-field and --probability-field"
        )
    if scoring.every_label is not None:
        names, lists = judge.all_above(texts, scoring.every_label)
        columns = Column(names, "strings"), Column(lists, "numbers")
    else:
        labels, chances = judge.best(texts)
        is_known = judge.knows(texts)
        if scoring.threshold is not None:
            kept = np.flatnonzero(is_known * chances.astype(float) >= scoring.threshold).tolist()
        names = np.array([*judge.names, None], object)[np.where(is_known, labels, -1)].tolist()
        columns = Column(names, "string"), Column(np.where(is_known, chances, np.nan), "number")
    if scoring.threshold is None:
        added = dict(zip(scoring.new_fields, columns, strict=True))
    data = records.written(kept, added)
    data = compressed_as(output, as_text(data)) if isinstance(data, str) else data
    return _Result(output, len(texts), len(kept), data)


def score_files(scoring: Scoring, pairs: list[tuple[File, str]], workers: int) -> tuple[int, int]:
    """Write each input's output, atomically. Return the numbers of records read and written."""
    jobs, totals = _jobs(scoring, pairs), [0, 0]
    opening = list(islice(jobs, 2))
    is_shared = workers > 1 and len(opening) > 1 and not is_device(scoring.model)
    if is_plain_file(scoring.model):
        scoring = replace(
            scoring, maps=is_shared, stamp=_stamp(scoring.model) if is_shared else None
        )
    pool = ProcessPool(workers, "spawn") if is_shared else None  # a fork would copy Arrow's threads

    def checked(results: Iterable[_Result]) -> Iterator[Any]:
        for _, read, written, data in results:
            if isinstance(data, Exception):
                raise data
            totals[:] = totals[0] + read, totals[1] + written
            advance(read)
            yield data

    work = partial(_run, scoring)
    with (
        ordered_map(work, chain(opening, jobs), 1, 2 * workers + 1, pool=pool) as results,
        closing(jobs),
        word_progress("Scoring", None, " records") as advance,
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
    if isinstance(job.records, Exception):
        return _Result(job.output, 0, 0, job.records)
    try:
        result = _score(scoring, job.output, job.records)
        if scoring.stamp and scoring.stamp != _stamp(scoring.model):
            raise ValueError(f"{scoring.model} was changed during the run; score with a copy of it")
        return result
    except ValueError as error:
        return _Result(job.output, 0, 0, error)


def _stamp(model: str) -> tuple[int, ...]:
    found = os.stat(local_path(model))
    return found.st_ino, found.st_size, found.st_mtime_ns


def is_scored(scoring: Scoring, source: str, output: str) -> bool:
    """Whether a file is an earlier result: it has the new fields, or a part of the source."""

    def runs(file: str) -> Iterator[Records]:
        for _, records in _jobs(scoring, [(file, output)]):
            if isinstance(records, Exception):
                raise records
            yield records

    try:
        if (first := next(runs(output), None)) is None or not len(first):
            return True
        if isinstance(first, Lines):
            has_fields = all(map(_SCORED_LINE.match, first.texts()))
        else:
            has_fields = {*scoring.new_fields} <= {*first.titles()}
        if scoring.threshold is None or source == "-" or is_device(source):
            return has_fields
        theirs, ours = ((x for run in runs(file) for x in run.texts()) for file in (output, source))
        numbered, kept, place = enumerate(ours, 1), 0, 0
        for kept, text in enumerate(theirs, 1):  # noqa: B007
            if not (place := next((at for at, each in numbered if each == text), 0)):
                return False
        return place > kept or next(numbered, None) is not None
    except (OSError, EOFError, ValueError):
        return False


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
