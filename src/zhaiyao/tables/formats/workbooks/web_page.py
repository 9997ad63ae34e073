"""The tables of an HTML page, which is what CNKI and many other sites export as .xls."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import html

from zhaiyao.limits import MAX_COLUMNS, check_shape
from zhaiyao.tables.cells import Cell
from zhaiyao.tables.table import Sheet
from zhaiyao.text.folding import subscript, superscript

_SHIFTS = {"sup": superscript, "sub": subscript}
_SPACES = re.compile(r"[ \t\r\n\xa0]+")


class WebPage:
    """A `reading.Workbook`. Each table that contains no other table is a sheet."""

    def __init__(self, text: str, path: Path) -> None:
        parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
        tables = html.fromstring(text.encode(), parser=parser).xpath("//table[not(.//table)]")
        self._path = path
        self._tables = {f"Sheet{n}": table for n, table in enumerate(tables, 1)}
        self.visible = dict.fromkeys(self._tables, True)

    def sheet(self, name: str) -> Sheet:
        sheet, covered_until = Sheet(name, []), dict[int, int]()  # column -> its last merged row
        for number, row in enumerate(self._tables[name].iter("tr")):
            cells: list[Cell] = []
            for cell in row.iterchildren("td", "th"):
                while covered_until.get(len(cells), -1) >= number:
                    cells.append("")
                bottom, right = number + _span(cell, "row") - 1, len(cells) + _span(cell, "col") - 1
                check_shape(self._path, number + 1, right + 1)
                if (bottom, right) != (number, len(cells)):
                    sheet.merged.append(((number, len(cells)), (bottom, right)))
                    covered_until |= dict.fromkeys(range(len(cells), right + 1), bottom)
                lines = map(str.strip, "".join(_text_pieces(cell)).split("\n"))
                cells += ["\n".join(filter(None, lines))] + [""] * (right - len(cells))
            sheet.grid.append(cells)
        return sheet


def _span(cell: Any, axis: str) -> int:
    match = re.match(r"[1-9]\d{0,4}", cell.get(f"{axis}span", ""))
    return min(int(match[0]), MAX_COLUMNS) if match else 1


def _text_pieces(element: Any) -> Iterator[str]:
    """Yield the pieces of an element's text, with superscripts and subscripts in Unicode."""
    yield _SPACES.sub(" ", element.text or "")
    for child in element:
        text = "" if child.tag in ("script", "style") else "".join(_text_pieces(child))
        yield (
            f"\n{text}\n" if child.tag in ("br", "p", "div") else _SHIFTS.get(child.tag, str)(text)
        )
        yield _SPACES.sub(" ", child.tail or "")
