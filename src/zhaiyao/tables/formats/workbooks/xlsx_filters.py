"""Widening a sheet's filter and its Excel tables, so that sorting moves the new columns too."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from lxml import etree

from zhaiyao.results import Finding
from zhaiyao.tables.formats.workbooks.xlsx_package import (
    WORKBOOK,
    Package,
    column_letters,
    parse_reference,
)

_FILTER_NAME = "_xlnm._FilterDatabase"


def widen_filters(
    package: Package,
    trees: dict[str, Any],
    name: str,
    new_cells: Mapping[int, Sequence[object]],
    columns: range,
) -> list[Finding]:
    """Widen the filter and the tables that overlap the new cells' rows, and return any warnings.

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
        (top, _), (_, right) = map(parse_reference, table.get("ref").split(":"))
        has_header = table.get("headerRowCount") != "0"
        names = [str(text) for text in new_cells.get(top, ())] if has_header else []
        if (
            right + 1 == columns[0]
            and not table.get("tableType")
            and (all(names) or not has_header)
        ):
            _add_table_columns(table, names or [f"Column{column}" for column in columns])
            _widen_ranges(table, new_cells, columns)
            table.set("ref", _widened(table.get("ref"), columns))
            trees[part] = table
        else:
            findings.append(
                Finding(
                    "outside table",
                    f"The new columns cannot join the table {table.get('displayName')}.",
                    "Resize it before you sort it, or rows will be separated from their "
                    "predictions.",
                )
            )
    return findings


def _overlaps_rows(element: Any, rows: Mapping[int, object]) -> bool:
    """Return whether an element's range overlaps the span of these row numbers."""
    corners = [] if element is None else element.get("ref", "").split(":")
    if len(corners) != 2:
        return False
    (top, _), (bottom, _) = map(parse_reference, corners)
    return top <= max(rows) and bottom >= min(rows)


def _widen_ranges(parent: Any, rows: Mapping[int, object], columns: range) -> None:
    for path in "{*}autoFilter", "{*}autoFilter/{*}sortState", "{*}sortState":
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
