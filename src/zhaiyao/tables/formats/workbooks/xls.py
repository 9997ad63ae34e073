"""Excel 97-2003 workbooks, through xlrd, which also gives their number formats."""

import io
from itertools import pairwise

import xlrd

from zhaiyao.tables.cells import Cell, plain_number
from zhaiyao.tables.formats.workbooks.number_formats import BUILT_IN, EPOCHS, formatted
from zhaiyao.tables.table import Sheet
from zhaiyao.text.folding import subscript, superscript

_SHIFTS = {1: superscript, 2: subscript}


class XlsWorkbook:
    """A `reading.Workbook`."""

    def __init__(self, data: bytes) -> None:
        self._book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # many exporting programs leave such files
        )
        self.visible = {sheet.name: not sheet.visibility for sheet in self._book.sheets()}

    def sheet(self, name: str) -> Sheet:
        sheet = self._book.sheet_by_name(name)
        grid = [list(map(self._cell, sheet.row(row))) for row in range(sheet.nrows)]
        for (row, column), runs in sheet.rich_text_runlist_map.items():
            grid[row][column] = self._rich_text(str(grid[row][column]), runs)
        return Sheet(
            name,
            grid,
            merged=[
                ((top, left), (end - 1, right - 1)) for top, end, left, right in sheet.merged_cells
            ],
            hidden_rows=sorted(row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden),
        )

    def _cell(self, cell: xlrd.sheet.Cell) -> Cell:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(int(cell.value), "#N/A")
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        key = self._book.xf_list[cell.xf_index or 0].format_key
        custom = None if key in BUILT_IN else self._book.format_map.get(key)
        code = custom.format_str if custom else BUILT_IN.get(key)
        if not code or code == "General":
            return plain_number(cell.value)
        return formatted(plain_number(cell.value), code, EPOCHS[bool(self._book.datemode)])

    def _rich_text(self, text: str, runs: list[tuple[int, int]]) -> str:
        """Convert superscript and subscript runs to Unicode. A run is (start, font index)."""
        return text[: runs[0][0]] + "".join(
            _SHIFTS.get(self._book.font_list[font].escapement, str)(text[start:end])
            for (start, font), (end, _) in pairwise([*runs, (len(text), 0)])
        )
