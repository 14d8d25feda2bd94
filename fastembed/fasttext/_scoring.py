"""Scoring a corpus on several processes, since parsing and writing records holds the GIL.

This process cuts the files into jobs and writes the results in order. The workers parse, predict,
format and compress. Each maps the model's file, so they share its pages.
"""

import csv
import io
import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from fastembed._files import (
    File,
    bounded_runs,
    compressed_as,
    name_of,
    open_to_write,
    read_text,
    suffix_of,
    whole_lines,
)
from fastembed._progress import word_progress
from fastembed._threads import ordered_map
from fastembed.fasttext._network import EXTRA, Network
from fastembed.fasttext._reading import as_text
from fastembed.formats.keys import readable
from fastembed.text import records
from fastembed.text.records import LONGEST_RECORD, as_line, json_record
from fastembed.text.subwords import to_bytes
from fastembed.text.tables import DELIMITERS, open_table

_TABLE_VALUES = 2**20  # probabilities that are held at a time
_ROW_GROUP_BYTES = 2**25
_RECORD_OVERHEAD = 32  # bytes, so that a job of empty records is bounded too
_stops: list[Any] = []  # in a worker, the event by which its parent stops it


@dataclass(frozen=True)
class Scoring:
    model: str
    labels: tuple[str, ...]  # to choose among, or none for all
    threshold: float | None  # if given, records are filtered and not changed
    new_fields: tuple[str, str]
    text_field: str | None
    encoding: str
    unicode_errors: str

    def check(self) -> None:
        _judge_for.cache_clear()  # the model's file may have changed since an earlier call
        _judge_for(self)

    def check_new_fields(self, fields: Iterable[str], place: str) -> None:
        if self.threshold is None and (taken := {*self.new_fields}.intersection(fields)):
            raise ValueError(
                f"{place} already has a field {min(taken)!r}; name the new ones with "
                "--prediction-field and --probability-field"
            )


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

    @cached_property
    def text_names(self) -> list[str]:
        return list(map(readable, self.names))

    @cached_property
    def json_names(self) -> list[str]:
        return [json.dumps(name, ensure_ascii=False) for name in self.names]


@cache
def _judge_for(scoring: Scoring) -> _Judge:
    return _Judge(scoring)


class _Result(NamedTuple):
    output: str
    read: int
    written: int
    data: Any  # bytes as the output holds them, or a batch of Parquet's rows and its compression


@dataclass(frozen=True)
class _Job:
    """A part of a file. Its subclasses each score one format."""

    name: str
    output: str
    first: int  # the number of its first line or row

    def run(self, scoring: Scoring) -> _Result:
        raise NotImplementedError

    def _result(self, read: int, pieces: list[str]) -> _Result:
        data = compressed_as(self.output, as_text("".join(pieces)))
        return _Result(self.output, read, len(pieces), data)


def _scored(
    scoring: Scoring, items: list[Any], texts: list[str]
) -> Iterator[tuple[Any, int, float]]:
    """Yield each item that stays, with its label and probability."""
    labels, chances = _judge_for(scoring).best(list(map(as_text, texts)))
    rows = zip(items, labels.tolist(), chances.tolist(), strict=True)
    return rows if scoring.threshold is None else (x for x in rows if x[2] >= scoring.threshold)


@dataclass(frozen=True)
class _Lines(_Job):
    text: str

    def run(self, scoring: Scoring) -> _Result:
        lines, names = self.text.split("\n")[:-1], _judge_for(scoring).text_names
        rows = _scored(scoring, lines, lines)
        if scoring.threshold is not None:
            return self._result(len(lines), [f"{line}\n" for line, _, _ in rows])
        return self._result(len(lines), [f"{names[x]}\t{p:.6g}\t{line}\n" for line, x, p in rows])


@dataclass(frozen=True)
class _JsonLines(_Job):
    text: str

    def run(self, scoring: Scoring) -> _Result:
        """The new fields are written into each line, so that the others keep their spelling."""
        fields, lines, texts = {"text": scoring.text_field or "text"}, [], []
        for number, line in enumerate(self.text.split("\n"), self.first):
            if line := line.strip():
                record, place = json_record(line, f"{self.name}, line {number}", fields)
                scoring.check_new_fields(record, place)
                lines.append(line)
                texts.append(as_line(record[fields["text"]], place))
        rows, names = _scored(scoring, lines, texts), _judge_for(scoring).json_names
        if scoring.threshold is not None:
            return self._result(len(lines), [f"{line}\n" for line, _, _ in rows])
        label, chance = map(json.dumps, scoring.new_fields)
        added = [f"{line[:-1]}, {label}: {names[x]}, {chance}: {p:#.6g}}}\n" for line, x, p in rows]
        return self._result(len(lines), added)


@dataclass(frozen=True)
class _TableRows(_Job):
    rows: list[list[str]]
    column: int
    delimiter: str
    titles: list[str] | None  # in a file's first job

    def run(self, scoring: Scoring) -> _Result:
        writer, names = (
            csv.writer(text := io.StringIO(), delimiter=self.delimiter),
            _judge_for(scoring).names,
        )
        adds = scoring.threshold is None
        writer.writerows([[*self.titles, *scoring.new_fields * adds]] if self.titles else [])
        scored = _scored(scoring, self.rows, [row[self.column] for row in self.rows])
        rows = [[*row, names[label], f"{p:.6g}"] if adds else row for row, label, p in scored]
        writer.writerows(rows)
        return self._result(len(self.rows), [text.getvalue()])._replace(written=len(rows))


@dataclass(frozen=True)
class _ParquetRows(_Job):
    batch: Any
    compression: str

    def run(self, scoring: Scoring) -> _Result:
        import pyarrow

        batch, judge = self.batch, _judge_for(scoring)
        cells = enumerate(batch[scoring.text_field or "text"].to_pylist(), self.first)
        texts = (as_line("" if x is None else x, f"{self.name}, row {n}") for n, x in cells)
        labels, chances = judge.best(list(map(as_text, texts)))
        table = pyarrow.Table.from_batches([batch])
        if scoring.threshold is not None:
            table = table.filter(pyarrow.array(chances.astype(float) >= scoring.threshold))
        else:
            table = table.append_column(
                scoring.new_fields[0], pyarrow.array(judge.names).take(labels)
            )
            table = table.append_column(scoring.new_fields[1], pyarrow.array(chances))
        return _Result(self.output, len(batch), len(table), (table, self.compression))


@dataclass(frozen=True)
class _Failure(_Job):
    """A file that cannot be read further. In its turn, so that the files before it are written."""

    error: Exception

    def run(self, scoring: Scoring) -> _Result:
        return _Result(self.output, 0, 0, self.error)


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
                    _write_parquet(stream, first, pieces)
    return totals[0], totals[1]


def _run(scoring: Scoring, job: _Job) -> _Result:
    if any(stop.is_set() for stop in _stops):  # a job cannot be cancelled once it is sent
        return _Result(job.output, 0, 0, b"")
    try:
        return job.run(scoring)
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


def _write_parquet(stream: Any, first: tuple[Any, str], rest: Iterator[tuple[Any, str]]) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(stream, first[0].schema, compression=first[1]) as writer:
        held, size = [], 0
        for table, _ in chain([first], rest):
            held.append(table)
            if (size := size + table.nbytes + 2**12) >= _ROW_GROUP_BYTES:
                writer.write_table(pyarrow.concat_tables(held))
                held, size = [], 0
        if held:
            writer.write_table(pyarrow.concat_tables(held))


def _jobs(scoring: Scoring, pairs: list[tuple[File, str]]) -> Generator[_Job, None, None]:
    """Every file has at least one job, so that an empty one has an output too."""
    for file, output in pairs:
        try:
            is_parquet = suffix_of(file) == ".parquet"
            yield from (_parquet_jobs if is_parquet else _text_jobs)(scoring, file, output)
        except (OSError, EOFError, ValueError) as error:
            yield _Failure(name_of(file), output, 0, error)
            return


def _text_jobs(scoring: Scoring, file: File, output: str) -> Iterator[_Job]:
    name, first = name_of(file), 1
    text = read_text(file, scoring.encoding, scoring.unicode_errors)
    records.check_is_text(opening := next(text, ""), name)
    blocks = whole_lines(chain([opening], text), name, LONGEST_RECORD)
    kind: type[_Lines | _JsonLines] = _Lines
    if scoring.text_field or records.holds_records(file):
        if records.record_format(file, opening) == "table":
            yield from _table_jobs(scoring, blocks, file, output)
            return
        kind = _JsonLines
    for block in chain([next(blocks, "")], blocks):
        yield kind(name, output, first, block)
        first += block.count("\n")


def _table_jobs(scoring: Scoring, blocks: Iterator[str], file: File, output: str) -> Iterator[_Job]:
    lines = (line + "\n" for block in blocks for line in block.split("\n")[:-1])
    name, text = name_of(file), scoring.text_field or "text"
    table = open_table(lines, name, {"text": text}, suffix_of(file) == ".tsv", LONGEST_RECORD)
    scoring.check_new_fields(table.titles or (), name)
    delimiter = (
        table.delimiter if table.delimiter in DELIMITERS else ",\t"[suffix_of(file) == ".tsv"]
    )
    titles, column = table.titles, table.places.get(text, 0)
    runs = bounded_runs((x for _, x in table.rows), lambda x: sum(map(len, x)), _RECORD_OVERHEAD)
    for run in chain(runs, [[]]):  # so that a table with no rows keeps its titles
        yield _TableRows(name, output, 0, run, column, delimiter, titles)
        titles = None


def _parquet_jobs(scoring: Scoring, file: File, output: str) -> Iterator[_Job]:
    name, first = name_of(file), 1
    with records.open_parquet(file, {"text": scoring.text_field or "text"}) as table:
        import pyarrow

        scoring.check_new_fields(table.schema_arrow.names, name)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        codec = next((group.column(0).compression for group in groups), "SNAPPY")
        codec = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec)
        batches = table.iter_batches(records.PARQUET_ROWS, use_threads=False)
        empty = pyarrow.RecordBatch.from_pylist([], table.schema_arrow)
        for batch in chain([next(batches, empty)], batches):
            yield _ParquetRows(name, output, first, batch, codec)
            first += len(batch)
