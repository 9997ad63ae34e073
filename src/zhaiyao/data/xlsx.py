"""Writing xlsx: a new workbook, or the user's own with columns added."""

import io
import logging
import re
import warnings
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from zhaiyao.data.table import Cell, Table, Worksheet, cell_text
from zhaiyao.errors import InputError

log = logging.getLogger(__name__)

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


def write_xlsx(table: Table, added: int, path: Path) -> None:
    """Write a new workbook, or the one that the table came from with its last columns added."""
    check_fits(table)
    if table.worksheet and (book := _open(table.worksheet, table.name)):
        _add_columns(book[table.worksheet.name], table, added)
    else:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet("Sheet1")
        for row in table.grid:
            sheet.append([_put(WriteOnlyCell(sheet), value) for value in row])
    book.save(path)


def _open(origin: Worksheet, name: str) -> openpyxl.Workbook | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about default styles and the like
            return openpyxl.load_workbook(io.BytesIO(origin.workbook), rich_text=True)
    except Exception:  # a part that is damaged, or that another program wrote wrongly
        log.warning("The formats of %s cannot be read: only this table's values are written.", name)
        return None


def _add_columns(sheet: Any, table: Table, added: int) -> None:
    # Formulas with no stored value, and merged titles, may reach past the table as it was read.
    used = [cell.column for row in sheet.iter_rows() for cell in row if cell.value is not None]
    start = 1 + max(used + [merged.max_col for merged in sheet.merged_cells.ranges])

    rows: dict[int, Any] = dict(zip(table.numbers, table.rows, strict=True))
    if table.header:
        rows[table.first_row - 1] = table.header
    for offset in range(added):
        sheet.column_dimensions[get_column_letter(start + offset)].width = 50
        for number, row in rows.items():
            _put(sheet.cell(number, start + offset), row[offset - added])


def _put(cell: Any, value: Cell) -> Any:
    """Set a cell so that text stays text, even if it starts like a formula."""
    exact_number = isinstance(value, int | float) and abs(value) < 1e15
    moment = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    if exact_number or moment:
        cell.value = value
    elif text := _spelt(value):
        cell.value, cell.data_type = text, "s"
    return cell


def _spelt(value: Cell) -> str:
    return _UNSPELLABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
