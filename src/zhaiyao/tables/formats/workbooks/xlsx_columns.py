"""Adding columns and changing cells in a copy of an xlsx file, by editing only one sheet's XML.

A library that loads and saves a workbook drops what it does not know: shapes, macros, WPS's
pictures in cells, and the stored results of formulas.
"""

import copy
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from lxml import etree

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.limits import MAX_COLUMNS
from zhaiyao.results import Finding
from zhaiyao.tables.formats.workbooks.xlsx_package import (
    RELATIONS,
    WORKBOOK,
    Package,
    column_letters,
    parse_reference,
)
from zhaiyao.tables.names import is_checked_name, is_checksum_name

_NewCells: TypeAlias = Mapping[int, Sequence[str | float]]  # by row number
_ChangedCells: TypeAlias = Mapping[tuple[int, int], str | float]  # by row and column number

_COLUMN_WIDTH, _NARROW_WIDTH = "50", "20"
_TYPES_PART = "[Content_Types].xml"
_CONTENT_TYPES = {  # by whether there are macros
    False: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    True: "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_MACROS = "vbaProject"
_FILTER_NAME = "_xlnm._FilterDatabase"


def add_columns(
    workbook: bytes,
    sheet: str,
    new_cells: _NewCells,
    changed: _ChangedCells,
    path: Path,
    macros: bool,
) -> list[Finding]:
    """Copy a workbook to `path`, with `new_cells` at the right of a sheet. Return any warnings."""
    package = Package(workbook)
    name = package.sheet_path(sheet)
    trees = {part: package.tree(part) for part in (name, _TYPES_PART, RELATIONS)}
    findings = _change_cells(trees[name], changed) if changed else []
    if any(new_cells.values()):
        columns = _append_cells(trees[name], new_cells)
        findings += _widen_filters(package, trees, sheet, new_cells, columns)
    _set_content_type(trees[_TYPES_PART], trees[RELATIONS], macros)
    if not macros and any(_MACROS in part for part in package.namelist()):
        findings.append(
            Finding(
                "left out",
                _("An xlsx file cannot contain the workbook's macros."),
                _("To keep them, write .xlsm."),
            )
        )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for part in dict.fromkeys(package.namelist()):
            if part in trees:
                archive.writestr(
                    part, etree.tostring(trees[part], encoding="UTF-8", standalone=True)
                )
            elif macros or _MACROS not in part:
                archive.writestr(part, package.read(part))
    return findings


def _change_cells(sheet: Any, changed: _ChangedCells) -> list[Finding]:
    """Replace the values of some cells. One with a formula stays, as others may depend on it."""
    namespace, with_formula = sheet.tag.removesuffix("worksheet"), []
    rows = _numbered_rows(sheet.find("{*}sheetData"), first=1)[0]
    for (number, column), value in changed.items():
        if (row := rows.get(number)) is None:  # all that it shows is a cell merged from above
            row = rows[number] = sheet.makeelement(f"{namespace}row", r=str(number))
            rows[max(n for n in rows if n < number)].addnext(row)
        row.attrib.pop("spans", None)
        if (cell := _cell_at(row, number, column, namespace)).find("{*}f") is None:
            _set_value(cell, value, namespace)
        else:
            with_formula.append(number)
    message = _("Cells that contain a formula were not replaced.")
    remedy = _("Clear them to get new values.")
    return [Finding("left out", message, remedy, sorted({*with_formula}))] if with_formula else []


def _set_value(cell: Any, value: str | float, namespace: str) -> None:
    had_number = cell.find("{*}v") is not None and cell.get("t", "n") == "n"
    del cell[:]
    if isinstance(value, str):
        cell.set("t", "inlineStr")
        etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t").text = value
    else:
        cell.set("t", "n")
        if not had_number:  # its style may be a neighbour's, whose format may be a date's
            cell.set("s", "0")
        etree.SubElement(cell, f"{namespace}v").text = str(value)


def _append_cells(sheet: Any, new_cells: _NewCells) -> range:
    """Write the new columns, and return their numbers. A wider title does not push them right."""
    namespace, data = sheet.tag.removesuffix("worksheet"), sheet.find("{*}sheetData")
    rows, last = _numbered_rows(data, first=min(new_cells))
    merged = (cells.get("ref").split(":")[-1] for cells in sheet.iterfind("{*}mergeCells/*"))
    last = max(
        [last, *(column for row, column in map(parse_reference, merged) if row >= min(new_cells))]
    )
    if missing := [
        number for number, added in new_cells.items() if any(added) and number not in rows
    ]:
        rows |= {number: data.makeelement(f"{namespace}row", r=str(number)) for number in missing}
        data[:] = [rows[number] for number in sorted(rows)]
    columns = range(last + 1, last + 1 + max(map(len, new_cells.values())))
    if columns[-1] > MAX_COLUMNS:
        raise InputError(_("The sheet is in use up to its last column. Write .csv instead."))

    for number, added in new_cells.items():
        if not any(added):
            continue
        row = rows[number]
        row.attrib.pop("spans", None)
        for column, text in zip(columns, added, strict=True):
            _set_value(_cell_at(row, number, column, namespace), text, namespace)
    if (dimension := sheet.find("{*}dimension")) is not None:
        widest = max(parse_reference(dimension.get("ref").split(":")[-1])[1], columns[-1])
        dimension.set("ref", f"A1:{column_letters(widest)}{max(rows)}")
    for column, name in zip(columns, map(str, new_cells[min(new_cells)]), strict=True):
        is_narrow = is_checked_name(name) or is_checksum_name(name)
        _set_width(sheet, column, _NARROW_WIDTH if is_narrow else _COLUMN_WIDTH, namespace)
    return columns


def _numbered_rows(data: Any, first: int) -> tuple[dict[int, Any], int]:
    """Return the rows by number, and the last column in use from row `first` on.

    Rows and cells that lack an explicit reference (the attribute r) are given one.
    """
    rows, number, last = {}, 0, 0
    for row in data:
        number = int(row.get("r", number + 1))
        rows[number], column = row, 0
        row.set("r", str(number))
        for cell in row.iterchildren("{*}c"):
            column = parse_reference(cell.get("r"))[1] if "r" in cell.attrib else column + 1
            if "r" not in cell.attrib:
                cell.set("r", f"{column_letters(column)}{number}")
            last = max(last, column) if len(cell) and number >= first else last
    return rows, last


def _cell_at(row: Any, number: int, column: int, namespace: str) -> Any:
    """Return the cell at a position, or insert one with its left neighbour's style."""
    reference, cells = f"{column_letters(column)}{number}", row.iterchildren("{*}c", reversed=True)
    before = next((cell for cell in cells if parse_reference(cell.get("r"))[1] <= column), None)
    if before is not None and before.get("r") == reference:
        return before
    cell = row.makeelement(f"{namespace}c", r=reference)
    if before is not None and "s" in before.attrib:
        cell.set("s", before.get("s"))
    row.insert(0 if before is None else row.index(before) + 1, cell)
    return cell


def _set_width(sheet: Any, column: int, width: str, namespace: str) -> None:
    """Make a column visible, at a width. A range of columns that includes it is split in two."""
    if (spans := sheet.find("{*}cols")) is None:
        sheet.find("{*}sheetData").addprevious(spans := sheet.makeelement(f"{namespace}cols"))
    attributes = {"min": str(column), "max": str(column), "width": width, "customWidth": "1"}
    kept = [sheet.makeelement(f"{namespace}col", attributes)]
    for span in spans:
        first, last = int(span.get("min")), int(span.get("max"))
        for low, high in (first, min(last, column - 1)), (max(first, column + 1), last):
            if low <= high:
                kept.append(copy.copy(span))
                kept[-1].attrib.update({"min": str(low), "max": str(high)})
    spans[:] = sorted(kept, key=lambda span: int(span.get("min")))


def _widen_filters(
    package: Package,
    trees: dict[str, Any],
    name: str,
    new_cells: _NewCells,
    columns: range,
) -> list[Finding]:
    """Widen the sheet's filter and Excel tables, so that sorting moves the new columns too.

    Return a warning for each table that cannot be widened.

    Args:
        trees: the edited XML parts by path, among them the sheet `name`. Others that change here
            are added.
        new_cells: the contents of the new `columns`, by row number.
    """
    sheet, findings = trees[package.sheet_path(name)], []
    if _overlaps_rows(sheet.find("{*}autoFilter"), new_cells):
        book = trees[WORKBOOK] = package.tree(WORKBOOK)
        index = [entry.get("name") for entry in book.iterfind("{*}sheets/*")].index(name)
        for defined in book.iterfind(f"{{*}}definedNames/*[@name='{_FILTER_NAME}']"):
            if defined.get("localSheetId") == str(index):
                defined.text = _widened(defined.text or "", columns)
    _widen_ranges(sheet, new_cells, columns)

    for part in package.related(package.sheet_path(name), "table"):
        if not _overlaps_rows(table := package.tree(part), new_cells):
            continue
        (top, _left), (_bottom, right) = map(parse_reference, table.get("ref").split(":"))
        has_header = table.get("headerRowCount") != "0"
        names = [str(text) for text in new_cells.get(top, ())] if has_header else []
        if (
            right + 1 == columns[0]
            and not table.get("tableType")
            and (all(names) or not has_header)
        ):
            _add_table_columns(table, names or [f"Column{column}" for column in columns])
            _widen_ranges(table, new_cells, columns)
            trees[part] = table
        else:
            findings.append(
                Finding(
                    "outside table",
                    _(
                        "The new columns cannot join the table {name}.",
                        name=table.get("displayName"),
                    ),
                    _(
                        "Resize it before you sort it, or rows will be separated from their "
                        "predictions."
                    ),
                )
            )
    return findings


def _overlaps_rows(element: Any, rows: Mapping[int, object]) -> bool:
    """Return whether an element's range overlaps the span of these row numbers."""
    corners = [] if element is None else element.get("ref", "").split(":")
    if len(corners) != 2:
        return False
    (top, _left), (bottom, _right) = map(parse_reference, corners)
    return top <= max(rows) and bottom >= min(rows)


def _widen_ranges(parent: Any, rows: Mapping[int, object], columns: range) -> None:
    """Widen the ranges of a sheet or a table: a table's own, the filter's and the sort's."""
    for path in ".", "{*}autoFilter", "{*}autoFilter/{*}sortState", "{*}sortState":
        if _overlaps_rows(element := parent.find(path), rows):
            element.set("ref", _widened(element.get("ref"), columns))


def _widened(reference: str, columns: range) -> str:
    """Extend a range such as A1:C9 to the right, so that it includes `columns`."""

    def last_column(match: re.Match[str]) -> str:
        return column_letters(max(parse_reference(f"{match[0]}1")[1], columns[-1]))

    return re.sub(r"[A-Z]+(?=\$?\d+$)", last_column, reference)


def _add_table_columns(table: Any, names: Sequence[str]) -> None:
    """Excel reports a table as damaged unless these names equal the texts of its header cells."""
    listed = table.find("{*}tableColumns")
    first = 1 + max(int(column.get("id")) for column in listed)
    for number, name in enumerate(names, first):
        etree.SubElement(listed, listed[0].tag, id=str(number), name=name)
    listed.set("count", str(len(listed)))


def _set_content_type(types: Any, relations: Any, macros: bool) -> None:
    """Excel opens a file only if its content type fits its extension, and xlsx has no macros."""
    for entry in [*types, *relations]:
        if entry.get("PartName") == f"/{WORKBOOK}":
            entry.set("ContentType", _CONTENT_TYPES[macros])
        elif not macros and _MACROS in "".join(entry.values()):
            entry.getparent().remove(entry)
