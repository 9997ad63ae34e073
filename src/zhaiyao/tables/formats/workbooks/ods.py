"""OpenDocument spreadsheets. Each cell stores the text that it shows, beside its value."""

import datetime
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lxml import etree

from zhaiyao.limits import MAX_ROWS, MAX_TEXT, check_shape, check_size
from zhaiyao.tables.cells import Cell, Formatted, plain_number
from zhaiyao.tables.table import Sheet
from zhaiyao.text.folding import subscript, superscript

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style")
)


class OdsWorkbook:
    """A `reading.Workbook`. Sizes are checked, as a row or cell can repeat millions of times."""

    def __init__(self, content: bytes, path: Path) -> None:
        self._path, self._size = path, 0
        self._text_positions: dict[str, str] = {}  # superscript or subscript, by style name
        self._sheets: dict[str, Sheet] = {}
        self.visible: dict[str, bool] = {}
        hidden_styles, sheet, number = set[str](), Sheet("", []), 0
        tags = f"{_STYLE}style", f"{_TABLE}table-row", f"{_TABLE}table"
        for _, element in etree.iterparse(io.BytesIO(content), tag=tags, resolve_entities=False):
            if element.tag == f"{_TABLE}table-row":
                number = self._add_row(element, sheet, number)
            elif element.tag == f"{_TABLE}table":
                sheet.name = element.get(f"{_TABLE}name", "")
                self.visible[sheet.name] = element.get(f"{_TABLE}style-name") not in hidden_styles
                self._sheets[sheet.name], sheet, number = sheet, Sheet("", []), 0
            else:
                for properties in element:
                    if position := properties.get(f"{_STYLE}text-position"):
                        self._text_positions[element.get(f"{_STYLE}name")] = position
                    if properties.get(f"{_TABLE}display") == "false":
                        hidden_styles.add(element.get(f"{_STYLE}name"))
            element.clear()

    def sheet(self, name: str) -> Sheet:
        return self._sheets[name]

    def _add_row(self, row: Any, sheet: Sheet, number: int) -> int:
        """Add a row element, with its repeats, after `number` rows. Return the new row count."""
        row_repeats, column, cells = _count(row, "rows-repeated"), 0, list[Cell]()
        for element in row:
            repeats = _count(element, "columns-repeated")
            if element.tag == f"{_TABLE}table-cell" and (cell := self._cell(element)) != "":
                check_shape(self._path, number + row_repeats, column + repeats)
                self._size += row_repeats * repeats * len(str(cell))
                check_size(self._path, self._size)
                cells += [""] * (column - len(cells)) + [cell] * repeats
                down, across = (_count(element, f"{s}-spanned") - 1 for s in ("rows", "columns"))
                if down or across:
                    sheet.merged.append(((number, column), (number + down, column + across)))
            column += repeats
        if cells:
            sheet.grid += [[] for _ in range(len(sheet.grid), number)]
            sheet.grid += [cells.copy() for _ in range(row_repeats)]
            if row.get(f"{_TABLE}visibility") in ("collapse", "filter"):
                sheet.hidden_rows += range(number + 1, number + row_repeats + 1)
        return min(number + row_repeats, MAX_ROWS)

    def _cell(self, element: Any) -> Cell:
        paragraphs = element.iterchildren(f"{_TEXT}p")
        text = "\n".join("".join(self._text_pieces(paragraph)) for paragraph in paragraphs)
        value: Cell = None
        with suppress(ValueError):
            if number := element.get(f"{_OFFICE}value"):
                value = plain_number(float(number))
            elif date := element.get(f"{_OFFICE}date-value"):
                value = datetime.datetime.fromisoformat(date)
        if value is None:
            return text
        return value if text in ("", str(value)) else Formatted.of(text, value, None)

    def _text_pieces(self, element: Any) -> Iterator[str]:
        """Yield the pieces of an element's text, with superscripts and subscripts in Unicode."""
        yield element.text or ""
        for child in element:
            if child.tag == f"{_TEXT}s":
                yield " " * min(int(child.get(f"{_TEXT}c", 1)), MAX_TEXT // 1000)
            elif child.tag in (f"{_TEXT}tab", f"{_TEXT}line-break"):
                yield "\t" if child.tag == f"{_TEXT}tab" else "\n"
            else:
                text = "".join(self._text_pieces(child))
                position = self._text_positions.get(child.get(f"{_TEXT}style-name"), "0%")
                shift = subscript if position.startswith(("sub", "-")) else superscript
                yield text if position.startswith("0%") else shift(text)
            yield child.tail or ""


def _count(element: Any, what: str) -> int:
    """Return an attribute such as number-rows-repeated, which is at least 1."""
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)
