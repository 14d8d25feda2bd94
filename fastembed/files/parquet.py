"""Reading and writing Parquet, a few rows at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import numpy as np

from fastembed._base import checks
from fastembed.files.records import Added, Fields, Records
from fastembed.files.rows import find_title
from fastembed.files.streams import BLOCK_BYTES, File, name_of, open_to_read_bytes

_ROWS = 1024
_MOST_CATEGORIES = 1024  # a dictionary up to this size keeps its order and its unused entries
_ROW_GROUP_BYTES = 2**25


@dataclass(eq=False)
class ArrowRows(Records):
    batch: Any
    names: list[str]  # of all the file's columns, though the batch may hold fewer
    layout: dict[str, Any]  # the arguments under which `ParquetWriter` writes as the file was

    def titles(self) -> Sequence[Any]:
        return self.names

    def __len__(self) -> int:
        return len(self.batch)

    def _cells(self, place: int) -> list[Any]:
        return list(self.batch[self.names[place]].to_pylist())

    def written(self, kept: Sequence[int], added: Added) -> tuple[Any, dict[str, Any]]:
        import pyarrow

        table = pyarrow.Table.from_batches([self.batch])
        table = _with_plain_metadata(table, self.first - 1, bool(added))
        if len(kept) < len(table):
            table = _rows_of(table, kept)
        string, number = pyarrow.string(), pyarrow.float32()
        kinds = {"string": string, "number": number}
        kinds |= {"strings": pyarrow.list_(string), "numbers": pyarrow.list_(number)}
        for name, (cells, kind) in added.items():
            table = table.append_column(name, pyarrow.array(cells, kinds[kind], from_pandas=True))
        return table, self.layout


def _rows_of(table: Any, kept: Sequence[int]) -> Any:
    import pyarrow

    try:
        return table.take(pyarrow.array(kept, pyarrow.int64()))
    except pyarrow.ArrowNotImplementedError:  # as for string views
        return pyarrow.concat_tables([table[:0], *(table.slice(at, 1) for at in kept)])


def _with_plain_metadata(table: Any, start: int, gains_columns: bool) -> Any:
    """Take out of the footer what would be untrue of other rows or more columns.

    pandas keeps an index of consecutive numbers there, as a range. It becomes a column.
    """
    import pyarrow

    metadata = dict(table.schema.metadata or {})
    if gains_columns:
        metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
    pandas = table.schema.pandas_metadata or {}
    for index in () if gains_columns else pandas.get("index_columns", ()):
        if isinstance(index, dict) and (index["name"] or (index["start"], index["step"]) != (0, 1)):
            name = index["name"]
            stored = "__index_level_0__" if name in (None, *table.column_names) else str(name)
            values = index["start"] + index["step"] * np.arange(start, start + len(table))
            table = table.append_column(stored, pyarrow.array(values, pyarrow.int64()))
            kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            pandas["columns"].append({"name": name, "field_name": stored} | kinds)
            metadata[b"pandas"] = json.dumps(pandas | {"index_columns": [stored]}).encode()
    return table.replace_schema_metadata(metadata or None)


def _with_own_dictionaries(batch: Any) -> Any:
    """Each batch comes with its row group's whole dictionaries; keep the entries that it uses."""
    import pyarrow
    import pyarrow.compute

    for at, column in enumerate(batch.columns):
        kind = column.type
        if (
            pyarrow.types.is_dictionary(kind)
            and len(column.dictionary) > _MOST_CATEGORIES
            and not kind.ordered
        ):
            used = pyarrow.compute.unique(column.indices).drop_null()
            places = pyarrow.compute.index_in(column.indices, used).cast(kind.index_type)
            own = pyarrow.DictionaryArray.from_arrays(places, column.dictionary.take(used))
            batch = batch.set_column(at, batch.schema.field(at), own)
    return batch


def read_parquet(file: File, fields: Fields, is_whole: bool) -> Iterator[ArrowRows]:
    """Yield at least one run. Unless `is_whole`, the runs hold only the columns that are named."""
    arrow, parquet = (checks.optional_module(x, "parquet") for x in ("pyarrow", "pyarrow.parquet"))
    name, first = name_of(file), 1
    with open_to_read_bytes(file) as stream:
        try:
            # In nanoseconds, Spark's timestamps would wrap round outside the years 1678 to 2261.
            how = {"buffer_size": BLOCK_BYTES, "coerce_int96_timestamp_unit": "us"}
            table = parquet.ParquetFile(stream, pre_buffer=False, **how)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            codec = next((group.column(0).compression for group in groups), "SNAPPY")
            layout = {"compression": {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec)}
            if any(column.physical_type == "INT96" for column in table.schema):
                layout["use_deprecated_int96_timestamps"] = True
            names = table.schema_arrow.names
            places = {find_title(names, field) for field in fields.roles()} - {None}
            columns = None if is_whole else [x for at, x in enumerate(names) if at in places]
            batches = table.iter_batches(_ROWS, columns=columns, use_threads=False)
            schema = table.schema_arrow
            empty = arrow.record_batch(
                [arrow.nulls(0, kind) for kind in schema.types], schema=schema
            )
            for batch in chain([next(batches, empty)], batches):
                yield ArrowRows(name, fields, first, _with_own_dictionaries(batch), names, layout)
                first += len(batch)
        except arrow.ArrowException as error:
            raise ValueError(f"cannot read {name} as Parquet: {error}") from None


def write_parquet(stream: IO[bytes], runs: Iterable[tuple[Any, dict[str, Any]]]) -> None:
    """Write what `ArrowRows.written` gave."""
    import pyarrow.parquet

    table, layout = first = next(runs := iter(runs))
    with pyarrow.parquet.ParquetWriter(stream, table.schema, **layout) as writer:
        held, size = [], 0
        for table, _ in chain([first], runs):
            held.append(table)
            if (size := size + table.nbytes + 2**12) >= _ROW_GROUP_BYTES:
                writer.write_table(pyarrow.concat_tables(held).unify_dictionaries())
                held, size = [], 0
        if held:
            writer.write_table(pyarrow.concat_tables(held).unify_dictionaries())
