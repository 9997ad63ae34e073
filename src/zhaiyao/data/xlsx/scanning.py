"""What a sheet's XML says beyond its values: its true size, number formats, and unrun formulas.

The XML is searched and not parsed, which for most sheets takes a fraction of the time.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from zhaiyao.data.cells import Formatted, Grid, Uncomputed
from zhaiyao.data.xlsx.number_formats import BUILT_IN, shown
from zhaiyao.data.xlsx.package import Package, place_of
from zhaiyao.limits import MAX_WHOLE, check_shape, check_size

_REFERENCE = re.compile(rb'\br="([A-Z]+\d+)"')
_FAR_CELL = re.compile(rb' r="(?:[A-Z]{2}|[A-Z]\d{7})[^>/]*>')
_SHARED = re.compile(rb' t="s"[^>]*><[\w:]*v>(\d+)')


class SheetScan:
    """One sheet of an xlsx file."""

    def __init__(self, package: Package, name: str) -> None:
        self._package, self._xml = package, package.read(package.sheet_path(name))
        prefix = re.search(rb"<(\w+:)?sheetData", self._xml)
        self._prefix = (prefix and prefix[1]) or b""

    def check_limits(self, path: Path) -> None:
        """Refuse a small file that would fill memory: by one far cell, or one text in every row."""
        if _FAR_CELL.search(self._xml):
            rows = columns = 0
            for row, column in map(place_of, self._cells(rb"[^>/]*>\s*<~(?:v|f|is)\b")):
                rows, columns = max(rows, row), max(columns, column)
            check_shape(path, rows, columns)
        texts = re.finditer(rb"si>(.*?)si>", self._package.part("xl/sharedStrings.xml"), re.DOTALL)
        sizes = [text.end() - text.start() for text in texts]
        if max(sizes, default=0) * self._xml.count(b' t="s"') > MAX_WHOLE:
            uses = Counter(int(use[1]) for use in _SHARED.finditer(self._xml))
            check_size(path, sum(size * uses[i] for i, size in enumerate(sizes)))

    def complete(self, grid: Grid) -> None:
        """Put into the sheet's values the text that formats show, and marks for unrun formulas."""
        for style, code in self._number_formats().items():
            for reference in self._cells(rb'(?![^>]* t="s")(?=[^>]*\bs="%d")[^>/]*>' % style):
                row, column = place_of(reference)
                value = grid[row - 1][column - 1] if _holds(grid, row, column) else None
                if text := shown(value, code):
                    grid[row - 1][column - 1] = cell = Formatted(text)
                    cell.value, cell.code = value, code
        if not re.search(rb"<%sf\b" % self._prefix, self._xml):
            return
        # A formula whose result is an empty text has the type "str".
        formula = rb'(?![^>]*t="str")[^>]*><~f\b[^>]*(?:/>|>[^<]*</~f>)(?:<~v ?/>|<~v></~v>)?</~c>'
        for reference in self._cells(formula):
            row, column = place_of(reference)
            grid.extend([] for _ in range(len(grid), row))
            grid[row - 1].extend([""] * (column - len(grid[row - 1])))
            grid[row - 1][column - 1] = blank = Uncomputed()
            blank.place = reference

    def _cells(self, rest: bytes) -> Iterator[str]:
        """Yield the names of the cells whose XML goes on as `rest`, in which ~ is the prefix."""
        for cell in re.finditer((rb"<~c " + rest).replace(b"~", self._prefix), self._xml):
            if reference := _REFERENCE.search(cell[0]):
                yield reference[1].decode()

    def _number_formats(self) -> dict[int, str]:
        """Return the number format of each style that has one, and that the sheet uses."""
        try:
            styles = self._package.tree("xl/styles.xml")
        except etree.XMLSyntaxError:  # the values can be read without them
            return {}
        own = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = BUILT_IN | {code.get("numFmtId"): code.get("formatCode") for code in own}
        ids = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        used = {int(style[1]) for style in re.finditer(rb' s="(\d+)"', self._xml)}
        return {i: codes[key] for i, key in enumerate(ids) if key in codes and i in used}


def _holds(grid: Grid, row: int, column: int) -> bool:
    return row <= len(grid) and column <= len(grid[row - 1])
