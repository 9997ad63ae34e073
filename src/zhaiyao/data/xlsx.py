"""Writing xlsx: a new workbook, or the user's own with columns added."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from zhaiyao.data.table import Cell, Grid, Table, Worksheet, cell_text
from zhaiyao.errors import InputError

MAX_ROWS = 1_048_576
MAX_CELL = 32_767
_INSTEAD = "Write .csv or .jsonl instead."

# XML cannot hold these, so the format spells them _xHHHH_, and so must a text that looks like that.
_UNSPELLABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_fits(table: Table) -> None:
    """Refuse a table that Excel would cut."""
    if len(table.rows) + bool(table.header) > MAX_ROWS:
        raise InputError(f"A sheet holds at most {MAX_ROWS:,} rows. {_INSTEAD}")
    for number, row in zip(table.numbers, table.rows, strict=True):
        for column, cell in enumerate(row, 1):
            if len(_spelt(cell).encode("utf-16-le")) > 2 * MAX_CELL:
                raise InputError(
                    f"Row {number}, column {column} is longer than the {MAX_CELL:,} characters "
                    f"that a cell holds. {_INSTEAD}"
                )


def write_workbook(grid: Grid, path: Path) -> None:
    """Write a new workbook of one sheet."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    for row in grid:
        sheet.append([_put(WriteOnlyCell(sheet), value) for value in row])
    book.save(path)


def extend_workbook(table: Table, origin: Worksheet, added: int, path: Path) -> None:
    """Write the workbook that a table came from, with the table's last columns added to it."""
    with warnings.catch_warnings(action="ignore"):  # about default styles and the like
        book = openpyxl.load_workbook(io.BytesIO(origin.workbook), rich_text=True)
    sheet = book[origin.name]
    # Formulas with no stored value, and merged titles, may reach past the table as it was read.
    used = [cell.column for row in sheet.iter_rows() for cell in row if cell.value is not None]
    start = 1 + max(used + [merged.max_col for merged in sheet.merged_cells.ranges])

    rows: dict[int, Any] = dict(zip(table.numbers, table.rows, strict=True))
    if origin.header_row:
        rows[origin.header_row] = table.header
    for offset in range(added):
        sheet.column_dimensions[get_column_letter(start + offset)].width = 50
        for number, row in rows.items():
            _put(sheet.cell(number, start + offset), row[offset - added])
    book.save(path)


def _put(cell: Any, value: Cell) -> Any:
    """Set a cell so that text stays text, even if it starts like a formula."""
    too_precise = isinstance(value, int) and abs(value) >= 10**15
    if isinstance(value, str | list | dict) or too_precise:
        if text := _spelt(value):
            cell.value, cell.data_type = text, "s"
    else:
        cell.value = value
    return cell


def _spelt(value: Cell) -> str:
    return _UNSPELLABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
