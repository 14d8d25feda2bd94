"""Reading and writing Parquet, a few rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from fastembed._base import checks
from fastembed.files.records import Added, Fields, Records
from fastembed.files.rows import find_title
from fastembed.files.streams import BLOCK_BYTES, File, name_of, open_to_read_bytes

_ROWS = 1024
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
        if len(kept) < len(table):
            table = table.take(pyarrow.array(kept, pyarrow.int64()))
        for name, cells in added.items():
            kind = pyarrow.string() if isinstance(cells, list) else None
            table = table.append_column(name, pyarrow.array(cells, kind))
        return table, self.layout


def read_parquet(file: File, fields: Fields, is_whole: bool) -> Iterator[ArrowRows]:
    """Yield at least one run. Unless `is_whole`, the runs hold only the columns that are named."""
    arrow, parquet = (checks.optional_module(x, "parquet") for x in ("pyarrow", "pyarrow.parquet"))
    name, first = name_of(file), 1
    with open_to_read_bytes(file) as stream:
        try:
            table = parquet.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            codec = next((group.column(0).compression for group in groups), "SNAPPY")
            layout = {"compression": {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec)}
            names = table.schema_arrow.names
            places = {find_title(names, field) for field in fields.roles()} - {None}
            columns = None if is_whole else [x for at, x in enumerate(names) if at in places]
            batches = table.iter_batches(_ROWS, columns=columns, use_threads=False)
            empty = arrow.RecordBatch.from_pylist([], table.schema_arrow)
            for batch in chain([next(batches, empty)], batches):
                yield ArrowRows(name, fields, first, batch, names, layout)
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
                writer.write_table(pyarrow.concat_tables(held))
                held, size = [], 0
        if held:
            writer.write_table(pyarrow.concat_tables(held))
