"""Parquet files, through the extra of that name."""

from pathlib import Path
from types import ModuleType
from typing import Any

from zhaiyao.errors import InputError, import_extra
from zhaiyao.limits import check_shape, check_size
from zhaiyao.tables.cells import ABSENT, Cell, Grid, cell_text, cell_value
from zhaiyao.tables.table import Table

_ROWS_AT_ONCE = 256


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data


def import_arrow() -> tuple[ModuleType, ModuleType]:
    """Return pyarrow and its Parquet module, or say how to install them."""
    return import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")


def read_parquet(data: bytes, path: Path) -> Table:
    """Return the rows, with the types of the columns."""
    arrow, parquet = import_arrow()
    rows: Grid = []
    try:
        file = parquet.ParquetFile(arrow.BufferReader(data))
        schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
        check_shape(path, file.metadata.num_rows, len(schema))
        check_size(path, sum(group.total_byte_size for group in groups))
        size = 0  # a value that repeats is stored once, so only reading tells the true size
        for batch in file.iter_batches(_ROWS_AT_ONCE):
            check_size(path, size := size + batch.nbytes)
        for batch in file.iter_batches():
            rows += map(list, zip(*(column.to_pylist() for column in batch.columns), strict=True))
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged, or no Parquet file ({error}).") from None
    return Table(str(path), schema.names, rows, schema=schema)


def write_parquet(table: Table, path: Path) -> None:
    """Write each column in the type that it came with or that fits it, or else as text."""
    arrow, parquet = import_arrow()
    types = dict(enumerate(table.schema.types)) if table.schema else {}

    def column(i: int) -> Any:
        cells: list[Cell] = [None if row[i] is ABSENT else row[i] for row in table.rows]
        try:
            return arrow.array(list(map(cell_value, cells)), types.get(i))
        except (arrow.ArrowException, OverflowError, UnicodeError):
            return arrow.array(list(map(cell_text, cells)))

    metadata = table.schema.metadata if table.schema else None
    columns = list(map(column, range(table.width)))
    parquet.write_table(arrow.table(columns, names=table.keys, metadata=metadata), path)
