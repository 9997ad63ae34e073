"""Opening a workbook of any kind, and choosing the sheet that holds the table."""

import logging
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import python_calamine as calamine
from xlrd.biffh import XLRDError
from xlrd.compdoc import CompDocError

from zhaiyao.errors import InputError
from zhaiyao.io.files import format_of
from zhaiyao.io.text_files import Text
from zhaiyao.limits import check_shape, check_size
from zhaiyao.tables.cells import filled
from zhaiyao.tables.formats.workbooks.ods import OdsWorkbook
from zhaiyao.tables.formats.workbooks.web_page import WebPage
from zhaiyao.tables.formats.workbooks.xls import XlsWorkbook
from zhaiyao.tables.formats.workbooks.xlsx import XlsxWorkbook
from zhaiyao.tables.formats.workbooks.xlsx_package import WORKBOOK, Package
from zhaiyao.tables.headers import familiarity, find_header
from zhaiyao.tables.names import name_key
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Sheet, Worksheet

log = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")  # the name of the stream that holds it
_LITTLE = 0.2  # of the text of the fullest sheet
_DAMAGE = (
    *(calamine.CalamineError, XLRDError, CompDocError, zipfile.BadZipFile),
    *(zlib.error, struct.error, SyntaxError, ValueError, LookupError, RuntimeError, AssertionError),
)


class Workbook(Protocol):
    """A workbook of any kind. `visible` has the names of all its sheets, in order."""

    visible: dict[str, bool]

    def sheet(self, name: str) -> Sheet:
        """Return a sheet's cells, as they are shown."""


class SeveralSheets(InputError):
    """More than one sheet of a workbook could hold the table."""

    def __init__(self, message: str, names: list[str]) -> None:
        super().__init__(message)
        self.names = names


def is_workbook(data: bytes) -> bool:
    """Tell a workbook by its first bytes, since files are often misnamed."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def is_web_page(text: Text) -> bool:
    """Say whether a file that is named as a workbook or a page is HTML with a table."""
    named = format_of(text.name) in (*WORKBOOK_SUFFIXES, ".html", ".htm")
    return named and bool(re.match(r"\s*<.*?<t[dh][\s>]", text.start, re.IGNORECASE | re.DOTALL))


def read_sheet(data: bytes | str, path: Path, layout: ReadOptions) -> tuple[Sheet, Worksheet]:
    """Return the sheet that was asked for or that holds the table. A `str` is a web page."""
    with _explained(data, path):
        book, is_xlsx = _open(data, path)
        sheets = [_filled_in(book.sheet(name), path) for name in _wanted(book, path, layout.sheet)]
    used = [sheet for sheet in sheets if any(map(filled, sheet.grid))]
    if not used:
        raise InputError(f"{path} has no rows.")
    ranks = [_rank(sheet, layout) for sheet in used]
    best = [sheet for sheet, rank in zip(used, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1 and not max(ranks)[1]:
        best = _without_notes(best)
    visible = [name for name, shown in book.visible.items() if shown]
    if len(best) > 1:
        names, columns = ", ".join(sheet.name for sheet in used), _columns_advice(best[0], layout)
        message = f"{path} has several sheets: {names}. Name one with --sheet.{columns}"
        raise SeveralSheets(message, visible)
    if len(used) > 1:
        log.info("Reading sheet %s of %s.", best[0].name, path)
    xlsx = data if is_xlsx and isinstance(data, bytes) else None
    return best[0], Worksheet(best[0].name, visible, partial(_sheets, data, path), xlsx)


def _open(data: bytes | str, path: Path) -> tuple[Workbook, bool]:
    """Return a workbook, and whether it is xlsx."""
    if isinstance(data, str):
        return WebPage(data, path), False
    if not data.startswith(b"PK"):
        return XlsWorkbook(data), False
    package = Package(data)
    check_size(path, sum(part.file_size for part in package.infolist()))
    if damaged := package.testzip():  # so the sizes are true
        raise zipfile.BadZipFile(f"in {damaged}")
    if b"encryption-data" in package.part("META-INF/manifest.xml"):
        raise ValueError("encrypted")
    if content := package.part("content.xml"):
        return OdsWorkbook(content, path), False
    if package.part("xl/workbook.bin"):
        log.warning("The number formats of xlsb are not read: 5% is 0.05. Save it as .xlsx.")
    return XlsxWorkbook(package, data, path), WORKBOOK in package.namelist()


def _sheets(data: bytes | str, path: Path, wanted: Callable[[str], bool]) -> Iterator[Sheet]:
    with _explained(data, path):
        book, _ = _open(data, path)
        for name in filter(wanted, book.visible):
            yield replace(book.sheet(name), visible=book.visible[name])


@contextmanager
def _explained(data: bytes | str, path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        if "encrypted" in str(error) or (isinstance(data, bytes) and _ENCRYPTED_XLSX in data):
            raise InputError(f"{path} is encrypted. Save a copy without a password.") from None
        raise InputError(
            f"{path} is damaged or no workbook ({error}). Open it and save it as .xlsx."
        ) from None


def _wanted(book: Workbook, path: Path, wanted: str | None) -> list[str]:
    if wanted is None:
        return [name for name, visible in book.visible.items() if visible]
    matches = [name for name in book.visible if name_key(name) == name_key(wanted)]
    if not matches:
        names = ", ".join(book.visible)
        raise InputError(f"{path} has no sheet {wanted}. Its sheets are: {names}.")
    return [wanted] if wanted in matches else matches


def _filled_in(sheet: Sheet, path: Path) -> Sheet:
    """Make the rows equally wide. A cell that is merged downward belongs to each of its rows."""
    grid, width = sheet.grid, max(map(len, sheet.grid), default=0)
    check_shape(path, len(grid), width)
    for row in grid:
        row += [""] * (width - len(row))
    for (top, left), (bottom, _) in sheet.merged:
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return sheet


def _rank(sheet: Sheet, layout: ReadOptions) -> tuple[bool, bool]:
    """Prefer a sheet with rows under its header, and then one whose header has known names."""
    header = find_header(sheet.grid, layout)
    start = header.row + 1 if header else 0
    has_rows = any(map(filled, sheet.grid[start:]))
    return has_rows, has_rows and bool(start and familiarity(sheet.grid[start - 1], layout))


def _without_notes(sheets: list[Sheet]) -> list[Sheet]:
    """Pass over sheets of one column that hold little beside a table, as instructions do."""
    sizes = [sum(len("".join(filled(row))) for row in sheet.grid[:1000]) for sheet in sheets]
    return [
        sheet
        for sheet, size in zip(sheets, sizes, strict=True)
        if size > _LITTLE * max(sizes) or any(len(filled(row)) > 1 for row in sheet.grid)
    ]


def _columns_advice(sheet: Sheet, layout: ReadOptions) -> str:
    header = find_header(sheet.grid, layout)
    if not header or _rank(sheet, layout)[1]:
        return ""
    names = ", ".join(name[:24] for row in sheet.grid[header.row :][:1] for name in filled(row))
    return f" --source and --target name its columns, which in {sheet.name} are: {names}."
