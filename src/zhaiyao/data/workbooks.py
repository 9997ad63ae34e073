"""Reading a sheet of an xlsx, xls or ods workbook."""

import io
import logging
import zipfile
import zlib
from pathlib import Path

import python_calamine as calamine

from zhaiyao.data.cells import Cell, Grid, filled
from zhaiyao.data.headers import familiarity, find_header, name_key
from zhaiyao.data.ods import check_ods_limits
from zhaiyao.data.table import Layout, Worksheet
from zhaiyao.data.xlsx.package import WORKBOOK, Package
from zhaiyao.data.xlsx.scanning import SheetScan
from zhaiyao.errors import InputError
from zhaiyao.limits import check_shape, check_size

log = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")  # the name of the stream that holds it
_DAMAGE = zipfile.BadZipFile, zlib.error, SyntaxError, ValueError, LookupError, RuntimeError


class SeveralSheets(InputError):
    """More than one sheet of a workbook could hold the table."""


def is_workbook(data: bytes) -> bool:
    """Tell a workbook by its first bytes, since files are often misnamed."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheet(data: bytes, path: Path, layout: Layout) -> tuple[Grid, Worksheet | None]:
    """Return the sheet that was asked for or that holds the table, and its place if it is xlsx."""
    try:
        package = _xlsx_package(data, path)
        with calamine.load_workbook(io.BytesIO(data)) as book:
            names = _candidates(book, path, layout.sheet)
            sheets = {name: _cells(book, name, package, path) for name in names}
    except InputError:
        raise
    except (calamine.CalamineError, *_DAMAGE) as error:
        if isinstance(error, calamine.PasswordError) or _ENCRYPTED_XLSX in data:
            raise InputError(f"{path} is encrypted. Save a copy without a password.") from None
        raise InputError(
            f"{path} is damaged or no workbook ({error}). Open it and save it as .xlsx."
        ) from None

    used = [name for name, grid in sheets.items() if any(map(filled, grid))]
    fitting = [name for name in used if _has_known_header(sheets[name], layout)] or used
    if not fitting:
        raise InputError(f"{path} has no rows.")
    if len(fitting) > 1:
        raise SeveralSheets(f"{path} has several sheets: {', '.join(used)}. Name one with --sheet.")
    if len(used) > 1:
        log.info("Reading sheet %s of %s.", fitting[0], path)
    return sheets[fitting[0]], Worksheet(data, fitting[0]) if package else None


def sheet_names(data: bytes) -> list[str]:
    """Return the visible sheets of a file that has been read, or none if it is no workbook."""
    if not is_workbook(data):
        return []
    with calamine.load_workbook(io.BytesIO(data)) as book:
        return _candidates(book, Path(), None)


def _xlsx_package(data: bytes, path: Path) -> Package | None:
    """Check the size of a zipped workbook, and return its parts if it is an xlsx."""
    if not data.startswith(b"PK"):
        return None
    package = Package(data)
    check_size(path, sum(part.file_size for part in package.infolist()))
    if damaged := package.testzip():  # so the sizes are true
        raise zipfile.BadZipFile(f"in {damaged}")
    check_ods_limits(package.part("content.xml"), path)
    return package if WORKBOOK in package.namelist() else None


def _candidates(book: calamine.CalamineWorkbook, path: Path, wanted: str | None) -> list[str]:
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    matches = [name for name in names if name_key(name) == name_key(wanted)]
    if not matches:
        raise InputError(f"{path} has no sheet {wanted}. Its sheets are: {', '.join(names)}.")
    return [wanted] if wanted in matches else matches


def _cells(book: calamine.CalamineWorkbook, name: str, package: Package | None, path: Path) -> Grid:
    if scan := package and SheetScan(package, name):
        scan.check_limits(path)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # in ods
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    check_shape(path, sheet.total_height + 1, sheet.total_width + 1)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = [list(map(_plain, row)) for row in rows]
    if scan:
        scan.complete(grid)
    # A cell that is merged downward belongs to each of its rows.
    for (top, left), (bottom, _) in merged:
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return grid


def _plain(value: object) -> Cell:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value.value if isinstance(value, calamine.CellError) else value


def _has_known_header(grid: Grid, layout: Layout) -> bool:
    header = find_header(grid, layout)
    return header is not None and familiarity(grid[header], layout) > 0
