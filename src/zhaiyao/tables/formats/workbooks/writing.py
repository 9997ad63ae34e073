"""Writing xlsx: a new workbook, or a copy of the input with columns added."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _, join_sentences
from zhaiyao.results import Finding
from zhaiyao.tables.cells import Cell, Formatted, cell_text, cell_value
from zhaiyao.tables.formats.workbooks.number_formats import formatted
from zhaiyao.tables.formats.workbooks.xlsx_columns import add_columns
from zhaiyao.tables.formats.workbooks.xlsx_package import column_letters
from zhaiyao.tables.table import Sheet, Table

MAX_ROWS = 1_048_576
MAX_CELL = 32_767
_REMEDY = N_("Write .csv or .jsonl instead.")
_DATE_FORMATS = "yyyy-mm-dd", "yyyy/m/d", 'yyyy"年"m"月"d"日"', "yyyy-mm-dd hh:mm:ss"

# xlsx escapes control characters as _xHHHH_, and the underscore of any text that looks like that.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_fits(table: Table) -> None:
    """Raise InputError if Excel would truncate the table or one of its cells."""
    if len(table.grid) > MAX_ROWS:
        cause = _("A sheet holds at most {limit:,} rows.", limit=MAX_ROWS)
        raise InputError(join_sentences(cause, _(_REMEDY)))
    for number, row in zip(table.numbers, table.rows, strict=True):
        for column, cell in enumerate(row, 1):
            text = cell if isinstance(cell, str) else cell_text(cell)
            if 2 * len(text) > MAX_CELL and len(cell_text(text).encode("utf-16-le")) > 2 * MAX_CELL:
                cause = _(
                    "Row {number}, column {column} is longer than the {limit:,} characters "
                    "that a cell holds.",
                    number=number,
                    column=column,
                    limit=MAX_CELL,
                )
                raise InputError(join_sentences(cause, _(_REMEDY)))


def write_xlsx(table: Table, path: Path, macros: bool = False) -> list[Finding]:
    """Write a workbook, as xlsm if `macros`, and return warnings about what it leaves out.

    If the table came from xlsx, its added columns and changed cells go into a copy of that file.
    """
    table = table.in_memory()
    check_fits(table)
    origin = table.worksheet
    if origin and origin.xlsx:
        rows: dict[int, Any] = dict(zip(table.numbers, table.rows, strict=True))
        if table.header:
            rows[table.first_row - 1] = table.header
        first_new = table.width - table.added_columns
        new_cells = {number: list(map(_stored, row[first_new:])) for number, row in rows.items()}
        changed = {(number, i + 1): _stored(rows[number][i]) for number, i in table.changed}
        return add_columns(origin.xlsx, origin.name, new_cells, changed, path, macros)
    if not origin:
        _write_new([Sheet("Sheet1", list(table.grid))], path)
        return []
    sheets = (
        replace(sheet, grid=list(table.grid)) if sheet.name == origin.name else sheet
        for sheet in origin.read_sheets(lambda name: True)
    )
    _write_new(sheets, path)
    return [
        Finding(
            "left out",
            _(
                "Every sheet of {table} is written with its values and number formats, but not "
                "with its fonts, colours, widths or formulas.",
                table=table.name,
            ),
            _("To keep those, save it as .xlsx and use that."),
        )
    ]


def _write_new(sheets: Iterable[Sheet], path: Path) -> None:
    import openpyxl  # slow to import

    book = openpyxl.Workbook(write_only=True)
    for sheet in sheets:
        worksheet = book.create_sheet(re.sub(r"[\\/?*:\[\]]", "_", sheet.name)[:31])
        worksheet.sheet_state = "visible" if sheet.visible else "hidden"
        for number in sheet.hidden_rows:
            worksheet.row_dimensions[number].hidden = True
        for corners in sheet.merged:
            names = (f"{column_letters(column + 1)}{row + 1}" for row, column in corners)
            worksheet.merged_cells.add(":".join(names))
        for row in sheet.grid:
            worksheet.append(
                [_set_cell(openpyxl.cell.WriteOnlyCell(worksheet), value) for value in row]
            )
    book.save(path)


def _set_cell(cell: Any, original: Cell) -> Any:
    """Fill an openpyxl cell to show what `original` did. Text never becomes a formula."""
    value, code = cell_value(original), _format_code(original)
    is_exact_number = isinstance(value, int | float) and abs(value) < 1e15
    is_temporal = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    if (is_exact_number or is_temporal) and code:
        cell.value = value
        if isinstance(original, Formatted):
            cell.number_format = code
    elif text := _escape(original):
        # openpyxl's `value` would truncate a text whose escapes take it over the cell limit.
        cell._value, cell.data_type = text, "s"
    return cell


def _format_code(cell: Cell) -> str | None:
    """Return a cell's format code. If only its text is known, look for a code that gives it."""
    if not isinstance(cell, Formatted):
        return "General"
    digits = re.sub(r"-?\d[\d,]*", "#,##0" if "," in cell else "0", cell, count=1)
    candidates = re.sub(r"(?<=\.)\d+", lambda match: "0" * len(match[0]), digits), *_DATE_FORMATS
    return cell.code or next((c for c in candidates if formatted(cell.value, c) == cell), None)


def _stored(cell: Cell) -> str | float:
    return cell if isinstance(cell, float) else _escape(cell)


def _escape(value: Cell) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
