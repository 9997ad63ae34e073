"""Parquet files, through pyarrow, which comes with the `parquet` extra."""

from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

from zhaiyao.errors import InputError, import_extra
from zhaiyao.i18n import _
from zhaiyao.io.files import InputFile
from zhaiyao.limits import check_shape, check_size
from zhaiyao.tables.cells import ABSENT, Cell, cell_text, cell_value
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table

_BATCH_ROWS = 256


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data


def import_arrow() -> tuple[ModuleType, ModuleType]:
    """Return pyarrow and its Parquet module, or raise an error that says how to install them."""
    return import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")


def read_parquet(file: InputFile, options: ReadOptions) -> Table:
    """Read a whole Parquet file, and keep its schema for writing it back."""
    path, data = file.name, file.read_all()
    arrow, parquet = import_arrow()
    try:
        reader = parquet.ParquetFile(arrow.BufferReader(data))
        schema = reader.schema_arrow
        check_shape(path, reader.metadata.num_rows, len(schema))
        groups = map(reader.metadata.row_group, range(reader.num_row_groups))
        check_size(path, sum(group.total_byte_size for group in groups))
        # A repeated value is stored once, so only reading shows the true size.
        for size in accumulate(batch.nbytes for batch in reader.iter_batches(_BATCH_ROWS)):
            check_size(path, size)
        rows = [
            list(row)
            for batch in reader.iter_batches()
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        ]
    except (arrow.ArrowException, OSError) as error:
        raise InputError(
            _("{path} is damaged, or is not a Parquet file ({error}).", path=path, error=error)
        ) from None
    return Table(str(path), schema.names, rows, schema=schema)


def write_parquet(table: Table, path: Path) -> None:
    """Write each column in its original type or an inferred one, or else as text."""
    table = table.in_memory()
    arrow, parquet = import_arrow()
    types = dict(enumerate(table.schema.types)) if table.schema else {}

    def column(i: int) -> Any:
        cells: list[Cell] = [None if row[i] is ABSENT else row[i] for row in table.rows]
        try:
            return arrow.array(list(map(cell_value, cells)), types.get(i))
        except (arrow.ArrowException, OverflowError, UnicodeError):
            return arrow.array(list(map(cell_text, cells)))

    parquet.write_table(
        arrow.table(
            list(map(column, range(table.width))),
            names=table.keys,
            metadata=table.schema.metadata if table.schema else None,
        ),
        path,
    )
