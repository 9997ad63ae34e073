"""Opening a workbook of any kind, and choosing the sheet that contains the table."""

import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import python_calamine as calamine
from xlrd.biffh import XLRDError
from xlrd.compdoc import CompDocError

from zhaiyao.errors import InputError, log
from zhaiyao.i18n import _, advice, join_list, join_sentences
from zhaiyao.io.files import InputFile, suffix_of
from zhaiyao.io.text_files import TextFile
from zhaiyao.limits import check_shape, check_size
from zhaiyao.results import Finding
from zhaiyao.tables.cells import nonblank_texts
from zhaiyao.tables.formats.workbooks.ods import OdsWorkbook
from zhaiyao.tables.formats.workbooks.web_page import WebPage
from zhaiyao.tables.formats.workbooks.xls import XlsWorkbook
from zhaiyao.tables.formats.workbooks.xlsx import XlsxWorkbook
from zhaiyao.tables.formats.workbooks.xlsx_package import Package
from zhaiyao.tables.grids import grid_table
from zhaiyao.tables.headers import count_known_names, find_header
from zhaiyao.tables.names import name_key
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Sheet, Table, Worksheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")  # the name of its OLE stream
_MAX_NOTES_SIZE = 0.2  # as a share of the text of the largest sheet
_PARSE_ERRORS = (
    *(calamine.CalamineError, XLRDError, CompDocError, zipfile.BadZipFile),
    *(zlib.error, struct.error, SyntaxError, ValueError, LookupError, RuntimeError, AssertionError),
)


Workbook = XlsxWorkbook | XlsWorkbook | OdsWorkbook | WebPage
"""Each has `visible`, which maps its sheets' names, in order, to whether they are visible, and
`sheet(name)`, which returns a sheet's cells as they are shown."""


class SeveralSheets(InputError):
    """More than one sheet of a workbook could contain the table. `names` are the visible ones."""

    def __init__(self, message: str, names: list[str]) -> None:
        super().__init__(message)
        self.names = names


def is_workbook(data: bytes) -> bool:
    """Recognize a workbook by its first bytes (zip or OLE), since files are often misnamed."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(file: InputFile, options: ReadOptions) -> Table:
    """Read the table in an xlsx, xlsm, xlsb, xls or ods file."""
    return _read_table(file.read_all(), file.name, options)


def read_web_page(text: TextFile, options: ReadOptions) -> Table | None:
    """Read a file that has a workbook's or a page's extension, and is HTML with a table."""
    is_named = suffix_of(text.name) in (*WORKBOOK_SUFFIXES, ".html", ".htm")
    if is_named and re.match(r"\s*<.*?<t[dh][\s>]", text.start, re.IGNORECASE | re.DOTALL):
        return _read_table(text.read_all(), text.name, options)
    return None


def _read_table(data: bytes | str, path: Path, options: ReadOptions) -> Table:
    """Read the sheet that was asked for or that contains the table. A `str` is a web page."""
    with _explain_errors(data, path):
        book = _open(data, path)
        names = _candidate_sheets(book, path, options.sheet)
        sheets = [_fill_grid(book.sheet(name), path) for name in names]
    visible = [name for name, is_visible in book.visible.items() if is_visible]
    sheet = _choose_sheet(sheets, visible, path, options)
    xlsx = book.xlsx if isinstance(book, XlsxWorkbook) else None
    table = grid_table(sheet.grid, path, options)
    hidden = Finding(
        "hidden",
        _("Hidden or filtered-out rows of {path} are read like the others.", path=path),
        _("Delete any that must not be used."),
        rows=[
            n for n in sheet.hidden_rows if n in table.numbers and nonblank_texts(sheet.grid[n - 1])
        ],
    )
    return replace(
        table,
        worksheet=Worksheet(sheet.name, visible, partial(_read_sheets, data, path), xlsx),
        findings=[*table.findings, hidden] if hidden.rows else table.findings,
    )


def _choose_sheet(
    sheets: list[Sheet], visible: list[str], path: Path, options: ReadOptions
) -> Sheet:
    """Return the one sheet that looks most like a table, or raise SeveralSheets."""
    used = [sheet for sheet in sheets if any(map(nonblank_texts, sheet.grid))]
    if not used:
        raise InputError(_("{path} has no rows.", path=path))
    ranks = [_rank(sheet, options) for sheet in used]
    best = [sheet for sheet, rank in zip(used, ranks, strict=True) if rank == max(ranks)]
    _has_rows, has_known_names = max(ranks)
    if len(best) > 1 and not has_known_names:
        best = _without_notes(best)
    if len(best) > 1:
        names = join_list(sheet.name for sheet in used)
        message = join_sentences(
            _("{path} has several sheets: {sheets}.", path=path, sheets=names),
            advice(_("Name one with --sheet."), on_page=_("Choose the sheet.")),
            "" if has_known_names else advice(_columns_advice(best[0], options)),
        )
        raise SeveralSheets(message, visible)
    if len(used) > 1:
        log.info(_("Reading sheet {sheet} of {path}.", sheet=best[0].name, path=path))
    return best[0]


def _open(data: bytes | str, path: Path) -> Workbook:
    if isinstance(data, str):
        return WebPage(data, path)
    if not data.startswith(b"PK"):
        return XlsWorkbook(data)
    package = Package(data)
    check_size(path, sum(part.file_size for part in package.infolist()))
    if damaged := package.testzip():  # also proves the declared sizes
        raise zipfile.BadZipFile(f"in {damaged}")
    if b"encryption-data" in package.part("META-INF/manifest.xml"):
        raise ValueError("encrypted")
    if content := package.part("content.xml"):
        return OdsWorkbook(content, path)
    if package.part("xl/workbook.bin"):
        log.warning(_("The number formats of xlsb are not read: 5% is 0.05. Save it as .xlsx."))
    return XlsxWorkbook(package, data, path)


def _read_sheets(
    data: bytes | str, path: Path, predicate: Callable[[str], bool]
) -> Iterator[Sheet]:
    with _explain_errors(data, path):
        book = _open(data, path)
        for name in filter(predicate, book.visible):
            yield replace(book.sheet(name), visible=book.visible[name])


@contextmanager
def _explain_errors(data: bytes | str, path: Path) -> Iterator[None]:
    """Within a block, turn the parsers' errors into an InputError that names the cause."""
    try:
        yield
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        if "encrypted" in str(error) or (isinstance(data, bytes) and _ENCRYPTED_XLSX in data):
            raise InputError(
                _("{path} is encrypted. Save a copy without a password.", path=path)
            ) from None
        raise InputError(
            _(
                "{path} is damaged, or is not a workbook ({error}). Open it and save it as .xlsx.",
                path=path,
                error=error,
            )
        ) from None


def _candidate_sheets(book: Workbook, path: Path, requested: str | None) -> list[str]:
    """Return the names of the sheets that match --sheet, or without it of all visible sheets."""
    if requested is None:
        return [name for name, visible in book.visible.items() if visible]
    matches = [name for name in book.visible if name_key(name) == name_key(requested)]
    if not matches:
        names = join_list(book.visible)
        raise InputError(
            _(
                "{path} has no sheet {sheet}. Its sheets are: {sheets}.",
                path=path,
                sheet=requested,
                sheets=names,
            )
        )
    return [requested] if requested in matches else matches


def _fill_grid(sheet: Sheet, path: Path) -> Sheet:
    """Pad the rows to one width, and copy each vertically merged cell into all its rows."""
    grid, width = sheet.grid, max(map(len, sheet.grid), default=0)
    check_shape(path, len(grid), width)
    for row in grid:
        row += [""] * (width - len(row))
    for (top, left), (bottom, _right) in sheet.merged:
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return sheet


def _rank(sheet: Sheet, options: ReadOptions) -> tuple[bool, bool]:
    """Return a sort key: whether a sheet has rows of data, and whether also known column names."""
    header = find_header(sheet.grid, options)
    start = header.row + 1 if header else 0
    has_rows = any(map(nonblank_texts, sheet.grid[start:]))
    return has_rows, has_rows and bool(start and count_known_names(sheet.grid[start - 1], options))


def _without_notes(sheets: list[Sheet]) -> list[Sheet]:
    """Drop one-column sheets that are small beside the largest, such as instructions."""
    sizes = [
        sum(len("".join(nonblank_texts(row))) for row in sheet.grid[:1000]) for sheet in sheets
    ]
    return [
        sheet
        for sheet, size in zip(sheets, sizes, strict=True)
        if size > _MAX_NOTES_SIZE * max(sizes)
        or any(len(nonblank_texts(row)) > 1 for row in sheet.grid)
    ]


def _columns_advice(sheet: Sheet, options: ReadOptions) -> str:
    header = find_header(sheet.grid, options)
    if not header:
        return ""
    names = join_list(
        name[:24] for row in sheet.grid[header.row :][:1] for name in nonblank_texts(row)
    )
    return _(
        "--source and --target name its columns, which in {sheet} are: {columns}.",
        sheet=sheet.name,
        columns=names,
    )
