"""What an xlsx file holds besides its values, and that writing leaves all of it alone."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font

import zhaiyao
from zhaiyao import InputError
from zhaiyao.data.reading import read_table
from zhaiyao.data.table import Layout

SHEET = "xl/worksheets/sheet1.xml"
MOMENT = datetime.datetime(2024, 3, 1, 9, 5)


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def parts_of(name):
    with zipfile.ZipFile(name) as file:
        return {part: file.read(part) for part in file.namelist()}


def save(book, name, *edits, **more):
    """Save a workbook, with (part, old, new) edits to its XML."""
    book.save(name)
    parts = parts_of(name) | more
    for part, old, new in edits:
        assert old.encode() in parts[part]
        parts[part] = parts[part].replace(old.encode(), new.encode())
    with zipfile.ZipFile(name, "w") as file:
        for part, data in parts.items():
            file.writestr(part, data)
    return name


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (7, "000", "007"),
        (0.125, "0%", "13%"),
        (0.5, "0.00", "0.50"),
        (2.5, '0.0#" mg"', "2.5 mg"),
        (5, '0"%"', "5%"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (-3, r"0.0_);[Red]\(0.0\)", "(3.0)"),
        (80, "[$¥-804]#,##0", "¥80"),
        (13800138000, "0.00E+00", "1.38E+10"),
        (13800138000, "000-0000-0000", "138-0013-8000"),
        (7, "@", "7"),
        ("7", "000", "7"),
        (MOMENT, 'yyyy"年"m"月"d"日"', "2024年3月1日"),
        (MOMENT, "dd/mm/yy h:mm", "01/03/24 9:05"),
        (MOMENT.date(), "mm-dd-yy", "2024-03-01"),  # the reader's own short date
        (MOMENT.date(), "d mmm yyyy", "1 Mar 2024"),
    ],
)
def test_a_number_or_date_is_read_as_it_is_shown_and_keeps_its_value(value, code, text):
    book = book_of(["正文"], [value])
    book.active["A2"].number_format = code
    assert read_table(save(book, "a.xlsx"), Layout()).texts([0]) == [text]
    zhaiyao.predict("lead", "a.xlsx", "b.xlsx")
    assert openpyxl.load_workbook("b.xlsx").active["A2"].number_format == code


def test_a_split_keeps_numbers_as_numbers():
    book = book_of(["编号", "正文", "摘要"], [7, "甲", "一"], [8, "乙", "二"])
    book.active["A2"].number_format = book.active["A3"].number_format = "000"
    cell = openpyxl.load_workbook(zhaiyao.split(save(book, "a.xlsx"), "parts").test).active["A2"]
    assert (cell.value in (7, 8), cell.number_format) == (True, "000")


def test_a_formula_with_no_stored_result_is_named_if_it_is_needed():
    book = book_of(["正文", "字数"], ["甲。乙。", "=LEN(A2)"], ["=A2"])
    with pytest.raises(InputError, match=r"cell A3.*save it"):
        zhaiyao.predict("lead", save(book, "a.xlsx"))
    stored = SHEET, '<c r="A3"><f>A2</f><v></v>', '<c r="A3" t="str"><f>A2</f><v>甲。乙。</v>'
    zhaiyao.predict("lead", save(book, "a.xlsx", stored), "b.xlsx")
    assert read_table("b.xlsx", Layout()).rows[1] == ["甲。乙。", "", "甲。"]


def test_only_the_sheet_changes_and_macros_stay_in_an_xlsm():
    book = book_of(["正文"], ["甲。乙。"])
    book.create_sheet("别的")["A1"] = "保留"
    link = '<Relationship Id="m" Type="vbaProject" Target="vbaProject.bin"/></Relationships>'
    more = {"xl/cellimages.xml": b"<pictures/>", "xl/vbaProject.bin": b"macros"}
    save(book, "a.xlsm", ("xl/_rels/workbook.xml.rels", "</Relationships>", link), **more)
    zhaiyao.predict("lead", "a.xlsm", "b.xlsm")
    zhaiyao.predict("lead", "a.xlsm", "b.xlsx")
    before, kept, plain = map(parts_of, ["a.xlsm", "b.xlsm", "b.xlsx"])
    changed = {name for name in before if kept[name] != before[name]}
    assert changed <= {SHEET, "[Content_Types].xml", "xl/_rels/workbook.xml.rels"}
    assert b"macroEnabled" in kept["[Content_Types].xml"]
    assert before.keys() - plain.keys() == {"xl/vbaProject.bin"}
    assert b"vba" not in b"".join(plain.values())


def test_the_new_column_is_visible_and_styled_like_its_neighbour():
    book = book_of(["正文"], ["甲。乙。"], ["丙。"])
    sheet = book.active
    sheet["A1"].font, sheet["B2"].font, sheet["D2"].font = Font(b=True), Font(i=True), Font(sz=7)
    sheet.column_dimensions.group("B", "Z", hidden=True)
    unnamed = SHEET, '<row r="3"><c r="A3"', "<row><c"
    zhaiyao.predict("lead", save(book, "a.xlsx", unnamed), "b.xlsx")
    sheet = openpyxl.load_workbook("b.xlsx").active
    assert [cell.value for cell in sheet["B"]] == ["prediction", "甲。", "丙。"]
    assert (sheet["B1"].font.b, sheet["B2"].font.i, sheet["D2"].font.sz) == (True, True, 7)
    spans = sheet.column_dimensions.values()
    assert [(span.min, span.max, span.hidden) for span in spans] == [(2, 2, False), (3, 26, True)]


def test_a_prediction_that_excel_would_cut_is_refused_and_not_lost():
    rows = [{"one": "甲" * 20_000, "two": "乙" * 20_000}]
    with pytest.raises(InputError, match="column 3 is longer"):
        zhaiyao.predict("lead", rows, "a.xlsx", source=["one", "two"])
    assert [path.suffix for path in Path().iterdir()] == [".partial"]


def test_more_rows_than_a_sheet_holds_are_refused():
    with pytest.raises(InputError, match="at most 1,048,576 rows"):
        zhaiyao.predict("lead", ["a"] * 1_048_576, "a.xlsx")
