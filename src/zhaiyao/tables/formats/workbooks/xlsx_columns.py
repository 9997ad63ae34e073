"""Columns added to the user's workbook. Only what describes that sheet is changed.

A library that loads and saves a workbook drops what it does not know: shapes, macros, WPS's
pictures in cells, and the stored results of formulas.
"""

import copy
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from lxml import etree

from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_COLUMNS
from zhaiyao.results import Finding
from zhaiyao.tables.formats.workbooks.xlsx_filters import widen_filters
from zhaiyao.tables.formats.workbooks.xlsx_package import (
    RELATIONS,
    WORKBOOK,
    Package,
    column_letters,
    place_of,
)

_Added: TypeAlias = Mapping[int, Sequence[str | float]]

_WIDTH = "50"
_TYPES = "[Content_Types].xml"
_KINDS = {
    False: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    True: "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_MACROS = "vbaProject"


def add_columns(
    workbook: bytes, sheet: str, texts: _Added, path: Path, macros: bool
) -> list[Finding]:
    """Copy a workbook, with `texts` to the right of the rows of those numbers. Return warnings."""
    package = Package(workbook)
    name = package.sheet_path(sheet)
    trees = {part: package.tree(part) for part in (name, _TYPES, RELATIONS)}
    more, findings = widen_filters(package, trees[name], sheet, texts, _extend(trees[name], texts))
    trees |= more
    _set_kind(trees[_TYPES], trees[RELATIONS], macros)
    if not macros and any(_MACROS in part for part in package.namelist()):
        message = "An xlsx file cannot hold the workbook's macros."
        findings.append(Finding("left out", message, "To keep them, write .xlsm."))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as written:
        for part in dict.fromkeys(package.namelist()):
            if part in trees:
                xml = etree.tostring(trees[part], encoding="UTF-8", standalone=True)
                written.writestr(part, xml)
            elif macros or _MACROS not in part:
                written.writestr(part, package.read(part))
    return findings


def _extend(sheet: Any, texts: _Added) -> range:
    """Write the new columns, and return their numbers. A wider title leaves no gap before them."""
    space, data = sheet.tag.removesuffix("worksheet"), sheet.find("{*}sheetData")
    rows, last = _numbered_rows(data, first := min(texts))
    merged = (cells.get("ref").split(":")[-1] for cells in sheet.iterfind("{*}mergeCells/*"))
    last = max([last, *(column for row, column in map(place_of, merged) if row >= first)])
    if absent := [number for number, added in texts.items() if any(added) and number not in rows]:
        rows |= {number: data.makeelement(f"{space}row", r=str(number)) for number in absent}
        data[:] = [rows[number] for number in sorted(rows)]
    columns = range(last + 1, last + 1 + max(map(len, texts.values())))
    if columns[-1] > MAX_COLUMNS:
        raise InputError("The sheet is in use up to its last column. Write .csv instead.")

    for number, added in texts.items():
        if not any(added):
            continue
        row = rows[number]
        row.attrib.pop("spans", None)
        for column, text in zip(columns, added, strict=True):
            cell = _cell_at(row, number, column, space)
            if isinstance(text, str):
                cell.set("t", "inlineStr")
                etree.SubElement(etree.SubElement(cell, f"{space}is"), f"{space}t").text = text
            else:  # without the neighbour's style, whose format may be a date's
                cell.attrib.update({"t": "n", "s": "0"})
                etree.SubElement(cell, f"{space}v").text = str(text)
    if (dimension := sheet.find("{*}dimension")) is not None:
        widest = max(place_of(dimension.get("ref").split(":")[-1])[1], columns[-1])
        dimension.set("ref", f"A1:{column_letters(widest)}{max(rows)}")
    _widen(sheet, columns, space)
    return columns


def _numbered_rows(data: Any, first: int) -> tuple[dict[int, Any], int]:
    """Return the rows by number, and the last column in use from row `first` on. All get names."""
    rows, number, last = {}, 0, 0
    for row in data:
        number = int(row.get("r", number + 1))
        rows[number], column = row, 0
        row.set("r", str(number))
        for cell in row.iterchildren("{*}c"):
            column = place_of(cell.get("r"))[1] if "r" in cell.attrib else column + 1
            if "r" not in cell.attrib:
                cell.set("r", f"{column_letters(column)}{number}")
            last = max(last, column) if len(cell) and number >= first else last
    return rows, last


def _cell_at(row: Any, number: int, column: int, space: str) -> Any:
    """Return an empty cell: the one that is there for its format, or one like its neighbour."""
    reference, cells = f"{column_letters(column)}{number}", row.iterchildren("{*}c", reversed=True)
    before = next((cell for cell in cells if place_of(cell.get("r"))[1] <= column), None)
    if before is not None and before.get("r") == reference:
        return before
    cell = row.makeelement(f"{space}c", r=reference)
    if before is not None and "s" in before.attrib:
        cell.set("s", before.get("s"))
    row.insert(0 if before is None else row.index(before) + 1, cell)
    return cell


def _widen(sheet: Any, columns: range, space: str) -> None:
    """Make some columns wide and visible. A range of columns that overlaps them is cut in two."""
    if (spans := sheet.find("{*}cols")) is None:
        sheet.find("{*}sheetData").addprevious(spans := sheet.makeelement(f"{space}cols"))
    own = {"min": str(columns[0]), "max": str(columns[-1]), "width": _WIDTH, "customWidth": "1"}
    kept = [sheet.makeelement(f"{space}col", own)]
    for span in spans:
        first, last = int(span.get("min")), int(span.get("max"))
        for low, high in (first, min(last, columns[0] - 1)), (max(first, columns[-1] + 1), last):
            if low <= high:
                kept.append(copy.copy(span))
                kept[-1].attrib.update({"min": str(low), "max": str(high)})
    spans[:] = sorted(kept, key=lambda span: int(span.get("min")))


def _set_kind(types: Any, relations: Any, macros: bool) -> None:
    """Excel opens a file only if its kind fits its extension, and an xlsx only without macros."""
    for entry in [*types, *relations]:
        if entry.get("PartName") == f"/{WORKBOOK}":
            entry.set("ContentType", _KINDS[macros])
        elif not macros and _MACROS in "".join(entry.values()):
            entry.getparent().remove(entry)
