"""Reading xlsx. calamine reads the values, and the rest comes from the XML.

The rest is a sheet's true size, its number formats, its hidden rows and any formulas with no stored
result. The XML is searched with regular expressions, which for most sheets takes a fraction of the
time that parsing would.
"""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import python_calamine as calamine
from lxml import etree

from zhaiyao.limits import check_shape, check_size, max_unpacked_size
from zhaiyao.tables.cells import Grid, Uncomputed, plain_number
from zhaiyao.tables.formats.workbooks.number_formats import BUILT_IN, EPOCHS, formatted
from zhaiyao.tables.formats.workbooks.xlsx_package import WORKBOOK, Package, parse_reference
from zhaiyao.tables.table import Sheet
from zhaiyao.text.folding import subscript, superscript

_REFERENCE = re.compile(rb'\br="([A-Z]+\d+)"')
_DISTANT_CELL = re.compile(rb' r="(?:[A-Z]{2}|[A-Z]\d{7})[^>/]*>')
_SHARED_STRING = re.compile(rb' t="s"[^>]*><[\w:]*v>(\d+)')
_HIDDEN_ROW = re.compile(rb'row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
_SCRIPT_RUN = re.compile(
    rb'(vertAlign val="(super|sub)script"(?:(?!rPr>).)*+rPr>\s*<[\w:]*t\b[^>]*>)([^<]*)', re.DOTALL
)


class XlsxWorkbook:
    """A `reading.Workbook`. For xlsb, which has no XML, only values are read and `xlsx` is None."""

    def __init__(self, package: Package, data: bytes, path: Path) -> None:
        self._package, self._path = package, path
        self.xlsx = data if WORKBOOK in package.namelist() else None
        self._book = calamine.load_workbook(_with_unicode_scripts(package) or io.BytesIO(data))
        self.visible = {
            sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
            for sheet in self._book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }

    def sheet(self, name: str) -> Sheet:
        scan = _SheetScan(
            self._package, self._package.read(self._package.sheet_path(name)) if self.xlsx else b""
        )
        scan.check_limits(self._path)
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
        check_shape(self._path, sheet.total_height + 1, sheet.total_width + 1)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        grid = [
            [
                cell.value if isinstance(cell, calamine.CellError) else plain_number(cell)
                for cell in row
            ]
            for row in rows
        ]
        scan.annotate(grid)
        return Sheet(name, grid, sheet.merged_cell_ranges, scan.hidden_rows())


def _with_unicode_scripts(package: Package) -> io.BytesIO | None:
    """Return a copy of the file with superscripts and subscripts in Unicode, if it has any."""

    def convert(run: re.Match[bytes]) -> bytes:
        shift = superscript if run[2] == b"super" else subscript
        pieces = re.split(r"(&[#\w]+;)", run[3].decode())
        pieces[::2] = map(shift, pieces[::2])  # all but the XML entities
        return run[1] + "".join(pieces).encode()

    texts = [name for name in package.namelist() if re.search(r"(?i)strings\.xml|sheets/", name)]
    if not any(b'script"' in package.read(name) for name in texts):
        return None
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name in dict.fromkeys(package.namelist()):
            part = package.read(name)
            archive.writestr(name, _SCRIPT_RUN.sub(convert, part) if name in texts else part)
    copy.seek(0)
    return copy


class _SheetScan:
    """Searches the XML of one sheet. In empty XML, as for xlsb, it finds nothing."""

    def __init__(self, package: Package, xml: bytes) -> None:
        self._package, self._xml = package, xml
        prefix = re.search(rb"<(\w+:)?sheetData", self._xml)
        self._prefix = prefix[1] if prefix and prefix[1] else b""  # of the XML namespace

    def check_limits(self, path: Path) -> None:
        """Reject a small file that would exhaust memory, by a distant cell or a shared string."""
        if _DISTANT_CELL.search(self._xml):
            rows = columns = 0
            for row, column in map(parse_reference, self._find_cells(rb"[^>/]*>\s*<~(?:v|f|is)\b")):
                rows, columns = max(rows, row), max(columns, column)
            check_shape(path, rows, columns)
        texts = re.finditer(rb"si>(.*?)si>", self._package.part("xl/sharedStrings.xml"), re.DOTALL)
        sizes = [text.end() - text.start() for text in texts]
        if max(sizes, default=0) * self._xml.count(b' t="s"') > max_unpacked_size():
            uses = Counter(int(use[1]) for use in _SHARED_STRING.finditer(self._xml))
            check_size(path, sum(size * uses[i] for i, size in enumerate(sizes)))

    def annotate(self, grid: Grid) -> None:
        """Apply number formats to `grid` in place, and mark formulas that have no stored result."""
        epoch = EPOCHS[bool(re.search(rb'date1904="(?:1|true)"', self._package.part(WORKBOOK)))]
        for style, code in self._number_formats().items():
            skip_strings = b"" if "@" in code else rb'(?![^>]* t="s")'
            for reference in self._find_cells(skip_strings + rb'(?=[^>]*\bs="%d")[^>/]*>' % style):
                row, column = parse_reference(reference)
                if row <= len(grid) and column <= len(grid[row - 1]):
                    grid[row - 1][column - 1] = formatted(grid[row - 1][column - 1], code, epoch)
        if not re.search(rb"<%sf\b" % self._prefix, self._xml):
            return
        # A formula whose result is an empty text has the type "str".
        formula = rb'(?![^>]*t="str")[^>]*><~f\b[^>]*(?:/>|>[^<]*</~f>)(?:<~v ?/>|<~v></~v>)?</~c>'
        for reference in self._find_cells(formula):
            row, column = parse_reference(reference)
            grid.extend([] for _ in range(len(grid), row))
            grid[row - 1].extend([""] * (column - len(grid[row - 1])))
            grid[row - 1][column - 1] = blank = Uncomputed()
            blank.reference = reference

    def hidden_rows(self) -> list[int]:
        return list(map(int, _HIDDEN_ROW.findall(self._xml))) if b' hidden="' in self._xml else []

    def _find_cells(self, rest: bytes) -> Iterator[str]:
        """Yield references such as B7 for the cells that match `<c ` + `rest`. ~ is the prefix."""
        for cell in re.finditer((rb"<~c " + rest).replace(b"~", self._prefix), self._xml):
            if reference := _REFERENCE.search(cell[0]):
                yield reference[1].decode()

    def _number_formats(self) -> dict[int, str]:
        """Return the number format of each style that has one, and that the sheet uses."""
        try:
            styles = self._package.tree("xl/styles.xml")
        except etree.XMLSyntaxError:  # the values can be read without them
            return {}
        codes = {str(key): code for key, code in BUILT_IN.items()} | {
            custom.get("numFmtId"): custom.get("formatCode", "")
            for custom in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        codes = {key: code for key, code in codes.items() if code.lower() not in ("general", "@")}
        ids = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        used = {int(style[1]) for style in re.finditer(rb' s="(\d+)"', self._xml)}
        return {i: codes[key] for i, key in enumerate(ids) if key in codes and i in used}
