"""Tables and columns in memory, as runs of records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from fastembed.corpus.texts import InMemory
from fastembed.files.records import Columns, Fields, Objects, Records
from fastembed.files.rows import find_title

_ROWS = 2**12  # in a run
_PLAIN = list, tuple, set, np.ndarray, Iterator, Mapping  # which need no narwhals


def as_list(source: Any) -> Any:
    """Return a column of pandas, polars or Arrow as a list of Python's own values.

    Anything else stays as it is.
    """
    if isinstance(source, _PLAIN):
        return source
    import narwhals

    column = narwhals.from_native(source, allow_series=True, pass_through=True)
    if isinstance(column, narwhals.Series):
        return column.to_list()
    is_array = not isinstance(column, narwhals.DataFrame) and hasattr(source, "to_pylist")
    return source.to_pylist() if is_array else source  # narwhals takes only chunked ones


def as_frame(source: Any) -> Any:
    """Return narwhals' view of a data frame, which may be lazy; or None for anything else."""
    if isinstance(source, _PLAIN):
        return None
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    return frame if isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame) else None


def as_table(source: Any, fields: Fields) -> InMemory | None:
    """Take a data frame, a dict of columns, or a NumPy array that has columns."""
    columns: Mapping[Any, Any]
    if isinstance(source, Mapping):
        columns = source
    elif isinstance(source, np.ndarray) and source.dtype.names:
        columns = {name: source[name] for name in source.dtype.names}
    elif isinstance(source, np.ndarray) and source.ndim == 2:
        if not (fields or (source.shape[1] == 1 and source.dtype.kind in "OU")):
            return None
        columns = dict(enumerate(source.T))
    elif (frame := as_frame(source)) is not None:
        frame = frame.collect() if hasattr(frame, "collect") else frame
        columns = {name: frame.get_column(name) for name in frame.columns}
    else:
        return None
    if (fields := fields.for_records()).text is None and len(columns) == 1:
        fields = replace(fields, text=next(iter(columns)))
    return InMemory(partial(_column_runs, columns, fields), fields)


def runs_of(items: Iterable[Any], first: Any, fields: Fields) -> Iterator[Records]:
    """Take strings, dicts, or rows whose columns have numbers. `first` shows which they are."""
    rest = iter(items)
    for start in count(1, _ROWS):
        if not (run := list(islice(rest, _ROWS))):
            return
        if isinstance(first, str | bytes):
            yield Columns("the corpus", fields, start, ["text"], {"text": run})
            continue
        kind = Mapping if isinstance(first, Mapping) else Sequence | np.ndarray
        for at, row in enumerate(run):
            if type(row) is not dict and (isinstance(row, str) or not isinstance(row, kind)):
                raise TypeError(
                    f"row {start + at} of the corpus is a {type(row).__name__}, unlike the first; "
                    "give all rows in the same form"
                )
        dicts = run if kind is Mapping else [dict(enumerate(row)) for row in run]
        yield Objects("the corpus", fields, start, dicts)


def _column_runs(columns: Mapping[Any, Any], fields: Fields) -> Iterator[Records]:
    names = list(columns)
    used = [names[at] for x in fields.roles() if (at := find_title(names, x)) is not None]
    for name in used:
        if isinstance(columns[name], str | bytes) or not hasattr(columns[name], "__len__"):
            raise TypeError(f"{name!r} holds no column; for one record, put the dict in a list")
    if len(sizes := {len(columns[name]) for name in used}) > 1:
        raise ValueError(f"the columns {used} differ in length")
    for start in range(0, max(max(sizes, default=0), 1), _ROWS):
        cells = {name: _listed(columns[name][start : start + _ROWS]) for name in used}
        yield Columns("the corpus", fields, start + 1, names, cells)


def _listed(cells: Any) -> list[Any]:
    if isinstance(cells, np.ndarray):
        return list(cells.tolist())
    return list(cells.to_list() if hasattr(cells, "to_list") else as_list(cells))
