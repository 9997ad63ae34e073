"""Widening a sheet's filter and its Excel tables, so that a sort takes the new columns along."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from lxml import etree

from zhaiyao.results import Finding
from zhaiyao.tables.formats.workbooks.xlsx_package import (
    WORKBOOK,
    Package,
    column_letters,
    place_of,
)

_FILTER_NAME = "_xlnm._FilterDatabase"


def widen_filters(
    package: Package, sheet: Any, name: str, texts: Mapping[int, Sequence[object]], columns: range
) -> tuple[dict[str, Any], list[Finding]]:
    """Widen what covers the rows of `texts`. Return the other parts that changed, and any warnings.

    Args:
        sheet: the XML of the sheet `name`.
        texts: what is in the new `columns`, by row number.
    """
    changed, findings = {}, []
    if _covers(sheet.find("{*}autoFilter"), texts):
        book = changed[WORKBOOK] = package.tree(WORKBOOK)
        index = [each.get("name") for each in book.iterfind("{*}sheets/*")].index(name)
        for defined in book.iterfind(f"{{*}}definedNames/*[@name='{_FILTER_NAME}']"):
            if defined.get("localSheetId") == str(index):
                defined.text = _widened(defined.text or "", columns)
    _widen_ranges(sheet, texts, columns)

    for part in package.related(package.sheet_path(name), "table"):
        if not _covers(table := package.tree(part), texts):
            continue
        (top, _), (_, right) = map(place_of, table.get("ref").split(":"))
        headed = table.get("headerRowCount") != "0"
        names = [str(text) for text in texts.get(top, ())] if headed else []
        if right + 1 == columns[0] and not table.get("tableType") and (all(names) or not headed):
            _add_table_columns(table, names or [f"Column{column}" for column in columns])
            _widen_ranges(table, texts, columns)
            table.set("ref", _widened(table.get("ref"), columns))
            changed[part] = table
        else:
            message = f"The new columns cannot join the table {table.get('displayName')}."
            remedy = "Resize it before you sort it, or rows will be parted from their predictions."
            findings.append(Finding("outside table", message, remedy))
    return changed, findings


def _covers(element: Any, rows: Mapping[int, object]) -> bool:
    corners = [] if element is None else element.get("ref", "").split(":")
    if len(corners) != 2:
        return False
    (top, _), (bottom, _) = map(place_of, corners)
    return top <= max(rows) and bottom >= min(rows)


def _widen_ranges(parent: Any, rows: Mapping[int, object], columns: range) -> None:
    for path in "{*}autoFilter", "{*}autoFilter/{*}sortState", "{*}sortState":
        if _covers(element := parent.find(path), rows):
            element.set("ref", _widened(element.get("ref"), columns))


def _widened(reference: str, columns: range) -> str:
    def last(found: re.Match[str]) -> str:
        return column_letters(max(place_of(f"{found[0]}1")[1], columns[-1]))

    return re.sub(r"[A-Z]+(?=\$?\d+$)", last, reference)


def _add_table_columns(table: Any, names: Sequence[str]) -> None:
    """Excel takes a table as damaged unless these names are the texts of its header's cells."""
    listed = table.find("{*}tableColumns")
    first = 1 + max(int(column.get("id")) for column in listed)
    for number, name in enumerate(names, first):
        etree.SubElement(listed, listed[0].tag, id=str(number), name=name)
    listed.set("count", str(len(listed)))
