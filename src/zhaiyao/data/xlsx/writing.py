"""Writing xlsx: a new workbook, or the user's own with columns added."""

import re
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from zhaiyao.data.cells import Cell, Formatted, cell_text, cell_value
from zhaiyao.data.table import Table
from zhaiyao.data.xlsx.adding import add_columns
from zhaiyao.errors import InputError

MAX_ROWS = 1_048_576
MAX_CELL = 32_767
_INSTEAD = "Write .csv or .jsonl instead."

# XML cannot hold these, so the format spells them _xHHHH_, and so must a text that looks like that.
_UNSPELLABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_fits(table: Table) -> None:
    """Refuse a table that Excel would cut."""
    if len(table.grid) > MAX_ROWS:
        raise InputError(f"A sheet holds at most {MAX_ROWS:,} rows. {_INSTEAD}")
    for number, row in zip(table.numbers, table.rows, strict=True):
        for column, cell in enumerate(row, 1):
            text = cell if isinstance(cell, str) else cell_text(cell)
            if 2 * len(text) > MAX_CELL and len(cell_text(text).encode("utf-16-le")) > 2 * MAX_CELL:
                raise InputError(
                    f"Row {number}, column {column} is longer than the {MAX_CELL:,} characters "
                    f"that a cell holds. {_INSTEAD}"
                )


def write_xlsx(table: Table, added: int, path: Path, macros: bool) -> None:
    """Write a new workbook, or the one that the table came from with its last columns added."""
    check_fits(table)
    if table.worksheet:
        rows: dict[int, Any] = dict(zip(table.numbers, table.rows, strict=True))
        if table.header:
            rows[table.first_row - 1] = table.header
        texts = {
            number: [c if isinstance(c, float) else _spelt(c) for c in row[-added:]]
            for number, row in rows.items()
        }
        add_columns(table.worksheet, texts, path, macros)
        return
    import openpyxl  # slow to import

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    for row in table.grid:
        sheet.append([_put(openpyxl.cell.WriteOnlyCell(sheet), value) for value in row])
    book.save(path)


def _put(cell: Any, given: Cell) -> Any:
    """Set a cell so that text stays text, even if it starts like a formula."""
    value = cell_value(given)
    exact_number = isinstance(value, int | float) and abs(value) < 1e15
    moment = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    if exact_number or moment:
        cell.value = value
        if isinstance(given, Formatted):
            cell.number_format = given.code
    elif text := _spelt(given):
        cell.value, cell.data_type = text, "s"
    return cell


def _spelt(value: Cell) -> str:
    return _UNSPELLABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
