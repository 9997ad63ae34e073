"""Writing xlsx: a new workbook, or the user's own with columns added."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from zhaiyao.errors import InputError
from zhaiyao.results import Finding
from zhaiyao.tables.cells import Cell, Formatted, cell_text, cell_value
from zhaiyao.tables.formats.workbooks.number_formats import formatted
from zhaiyao.tables.formats.workbooks.xlsx_columns import add_columns
from zhaiyao.tables.formats.workbooks.xlsx_package import column_letters
from zhaiyao.tables.table import Sheet, Table

MAX_ROWS = 1_048_576
MAX_CELL = 32_767
_INSTEAD = "Write .csv or .jsonl instead."
_DATE_FORMATS = "yyyy-mm-dd", "yyyy/m/d", 'yyyy"年"m"月"d"日"', "yyyy-mm-dd hh:mm:ss"

# XML cannot hold these, so the format spells them _xHHHH_, and so must a text that looks like that.
_UNSPELLABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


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


def write_xlsx(table: Table, added: int, path: Path, macros: bool) -> list[Finding]:
    """Write a new workbook, or the table's own with its last columns added. Return warnings."""
    check_fits(table)
    origin = table.worksheet
    if origin and origin.xlsx:
        rows: dict[int, Any] = dict(zip(table.numbers, table.rows, strict=True))
        if table.header:
            rows[table.first_row - 1] = table.header
        texts = {
            number: [c if isinstance(c, float) else _spelt(c) for c in row[-added:]]
            for number, row in rows.items()
        }
        return add_columns(origin.xlsx, origin.name, texts, path, macros)
    grid = list(table.grid)
    if not origin:
        _write_new([Sheet("Sheet1", grid)], path)
        return []
    every = origin.sheets(lambda _: True)
    _write_new((replace(s, grid=grid) if s.name == origin.name else s for s in every), path)
    message = (
        f"Every sheet of {table.name} is written with its values and number formats, but not with "
        "its fonts, colours, widths or formulas."
    )
    return [Finding("left out", message, "To keep those, save it as .xlsx and use that.")]


def _write_new(sheets: Iterable[Sheet], path: Path) -> None:
    import openpyxl  # slow to import

    book = openpyxl.Workbook(write_only=True)
    for sheet in sheets:
        written = book.create_sheet(re.sub(r"[\\/?*:\[\]]", "_", sheet.name)[:31])
        written.sheet_state = "visible" if sheet.visible else "hidden"
        for number in sheet.hidden_rows:
            written.row_dimensions[number].hidden = True
        for corners in sheet.merged:
            names = (f"{column_letters(column + 1)}{row + 1}" for row, column in corners)
            written.merged_cells.add(":".join(names))
        for row in sheet.grid:
            written.append([_put(openpyxl.cell.WriteOnlyCell(written), value) for value in row])
    book.save(path)


def _put(cell: Any, given: Cell) -> Any:
    """Set a cell so that it shows what it did. Text stays text, even one like a formula."""
    value, code = cell_value(given), _format_of(given)
    exact_number = isinstance(value, int | float) and abs(value) < 1e15
    moment = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    if (exact_number or moment) and code:
        cell.value = value
        if isinstance(given, Formatted):
            cell.number_format = code
    elif text := _spelt(given):
        # openpyxl's `value` would cut the text where its escapes pass the length of a cell.
        cell._value, cell.data_type = text, "s"
    return cell


def _format_of(cell: Cell) -> str | None:
    """Return a cell's number format. Where only its text is known, look for one that gives it."""
    if not isinstance(cell, Formatted):
        return "General"
    digits = re.sub(r"-?\d[\d,]*", "#,##0" if "," in cell else "0", cell, count=1)
    plausible = re.sub(r"(?<=\.)\d+", lambda found: "0" * len(found[0]), digits), *_DATE_FORMATS
    return cell.code or next((c for c in plausible if formatted(cell.value, c) == cell), None)


def _spelt(value: Cell) -> str:
    return _UNSPELLABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
