"""What an xlsx file holds besides its values, and that writing leaves all of it alone."""

import datetime
import re
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

import zhaiyao
from zhaiyao import InputError
from zhaiyao.tables.formats.workbooks.number_formats import formatted
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table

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
    assert read_table(save(book, "a.xlsx"), ReadOptions()).texts([0]) == [text]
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
    assert read_table("b.xlsx", ReadOptions()).rows[1] == ["甲。乙。", "", "甲。"]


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


@pytest.mark.slow
def test_more_rows_than_a_sheet_holds_are_refused():
    with pytest.raises(InputError, match="at most 1,048,576 rows"):
        zhaiyao.predict("lead", ["a"] * 1_048_576, "a.xlsx")


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.00032, "0.0E+00", "3.2E-04"),
        (1.75, "# ?/?", "1 3/4"),
        (0.3, "?/8", "2/8"),
        (25000, '0\\.0,"万"', "2.5万"),
        (1234567, '#,##0.0,,"M"', "1.2M"),
        (12, 'General"毫克"', "12毫克"),
        (0.5, "+0%;-0%", "+50%"),
        (-0.5, "+0%;-0%", "-50%"),
        (-4, '0"℃"', "-4℃"),
        (150, '[>100]">"0;0', ">150"),
        (0, '0;-0;"无"', "无"),
        ("每日", '@"一次"', "每日一次"),
        (1.5, "[h]:mm", "36:00"),
        (45352.75, "yyyy/m/d h:mm AM/PM", "2024/3/1 6:00 PM"),
        (45352, 'm"月"d"日" aaaa', "3月1日 星期五"),
    ],
)
@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_a_format_is_read_alike_in_new_and_old_workbooks(kind, value, code, text):
    if kind == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("one")
        sheet.write(0, 0, "正文")
        sheet.write(1, 0, value, xlwt.easyxf(num_format_str=code))
    else:
        book = book_of(["正文"], [value])
        book.active["A2"].number_format = code
    book.save(f"a.{kind}")
    zhaiyao.predict("lead", f"a.{kind}", "b.xlsx")
    for name in f"a.{kind}", "b.xlsx":
        assert read_table(name, ReadOptions()).texts([0]) == [text]


@given(st.decimals(-(10**7), 10**7, places=2), st.sampled_from(["0.00", "#,##0.00", "0%", "0.0#"]))
def test_a_format_with_enough_digits_shows_the_exact_number(number, code):
    text = formatted(float(number), code).replace(",", "")
    assert Decimal(text.removesuffix("%")) == number * (100 if "%" in code else 1)


def ods(rows, styles=""):
    names = "office", "table", "text", "style"
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in names)
    table = f'<table:table table:name="一">{rows}</table:table>'
    with zipfile.ZipFile("a.ods", "w") as file:
        file.writestr("content.xml", f"<office:document {spaces}>{styles}{table}</office:document>")
    return "a.ods"


def test_an_ods_cell_is_read_as_it_is_shown():
    def cell(text, more=""):
        return f"<table:table-cell {more}><text:p>{text}</text:p></table:table-cell>"

    share = cell("12.5%", 'office:value="0.125"')
    rows = (
        f"<table:table-row>{cell('正文')}{cell('比例')}</table:table-row><table:table-row>"
        + cell('10<text:span text:style-name="T">6</text:span>', 'table:number-rows-spanned="2"')
        + f'{share}</table:table-row><table:table-row table:visibility="filter">'
        + f"<table:covered-table-cell/>{share}</table:table-row>"
        + '<table:table-row table:number-rows-repeated="9999"><table:table-cell/></table:table-row>'
    )
    raised = '<style:style style:name="T"><style:x style:text-position="super 58%"/></style:style>'
    table = read_table(ods(rows, raised), ReadOptions())
    assert (table.texts([0, 1]), table.findings[0].rows) == (["10⁶ 12.5%"] * 2, [3])
    zhaiyao.predict("lead", "a.ods", "b.xlsx")
    written = openpyxl.load_workbook("b.xlsx")["一"]["B2"]
    assert (written.value, written.number_format) == (0.125, "0.0%")


def test_raised_digits_stay_an_exponent():
    raised = TextBlock(InlineFont(vertAlign="superscript"), "-3")
    book_of(["正文"], [CellRichText("浓度10", raised, "克")]).save("a.xlsx")
    book = xlwt.Workbook()
    sheet = book.add_sheet("one")
    sheet.write(0, 0, "正文")
    sheet.write_rich_text(1, 0, ["浓度10", ("-3", xlwt.easyfont("escapement superscript")), "克"])
    book.save("a.xls")
    assert [zhaiyao.predict("lead", name) for name in ("a.xlsx", "a.xls")] == [[["浓度10⁻³克"]]] * 2


def test_new_columns_join_the_filter_under_a_wider_title():
    book = book_of(["六月记录"], ["编号", "正文"], [1, "甲。乙。"], [2, "丙。"])
    book.active.merge_cells("A1:F1")
    book.active.auto_filter.ref = "A2:B4"
    zhaiyao.predict("lead", save(book, "a.xlsx"), "b.xlsx", confidence=True)
    sheet = openpyxl.load_workbook("b.xlsx").active
    assert (sheet.auto_filter.ref, sheet["C3"].value) == ("A2:F4", "甲。")
    assert b"$A$2:$F$4" in parts_of("b.xlsx")["xl/workbook.xml"]


def test_new_columns_join_an_excel_table_or_a_warning_says_so(caplog):
    book = book_of(["编号", "正文"], [1, "甲。乙。"], [2, "丙。"])
    book.active.add_table(Table(displayName="Calls", ref="A1:B3"))
    zhaiyao.predict("lead", save(book, "a.xlsx"), "b.xlsx", n_best=2)
    table = openpyxl.load_workbook("b.xlsx").active.tables["Calls"]
    assert (table.ref, table.autoFilter.ref, caplog.text) == ("A1:D3", "A1:D3", "")
    assert table.column_names == ["编号", "正文", "prediction", "prediction_2"]
    book.active["D2"] = "旁注"
    zhaiyao.predict("lead", save(book, "a.xlsx"), "c.xlsx")
    assert "cannot join the table Calls" in caplog.text


def test_a_merged_row_that_the_xml_leaves_out_gets_its_prediction():
    book = book_of(["正文"], ["甲。乙。"], [], ["丙。"])
    book.active.merge_cells("A2:A3")
    book.save("a.xlsx")
    row = re.search(r'<row r="3".*?</row>', parts_of("a.xlsx")[SHEET].decode())[0]
    zhaiyao.predict("lead", save(book, "a.xlsx", (SHEET, row, "")), "b.xlsx")
    assert [c.value for c in openpyxl.load_workbook("b.xlsx").active["B"][1:]] == [
        "甲。",
        "甲。",
        "丙。",
    ]


def test_no_sheet_is_lost_silently(caplog):
    book = xlwt.Workbook()
    for name, rows in {"须知": ["勿删"], "记录": ["正文", "甲。乙。"], "空表": []}.items():
        sheet = book.add_sheet(name)
        for number, text in enumerate(rows):
            sheet.write(number, 0, text)
    book.save("a.xls")
    zhaiyao.predict("lead", "a.xls", "b.xlsx")
    written = openpyxl.load_workbook("b.xlsx")
    assert (written.sheetnames, written["须知"]["A1"].value) == (["须知", "记录", "空表"], "勿删")
    assert (written["记录"]["B2"].value, "not with its fonts" in caplog.text) == ("甲。", True)
    zhaiyao.predict("lead", "a.xls", "b.csv")
    assert "is written, and not 须知." in caplog.text
