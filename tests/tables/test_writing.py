import csv
import datetime
import json
import zipfile
from pathlib import Path
from unittest.mock import Mock

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

import zhaiyao
from zhaiyao import InputError
from zhaiyao.tables.cells import joined_text
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_predictions, write_table

cell = (
    st.text(st.sampled_from("甲乙a1 ,;|\t\n\"'=-@_x"), min_size=1).filter(str.strip).map(str.strip)
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(rows=st.lists(st.lists(cell, min_size=2, max_size=2), min_size=1, max_size=4))
@pytest.mark.slow
def test_what_is_written_is_read_back(suffix, rows):
    write_table(Table("rows", ["正文", "摘要"], rows), Path(f"a{suffix}"))
    table = read_table(f"a{suffix}", ReadOptions())
    assert (table.header, table.rows) == (["正文", "摘要"], rows)


def test_control_characters_survive_a_workbook():
    rows = [["a\x00b\x1b", "_x0041_"]]
    write_table(Table("rows", ["正文", "摘要"], rows), Path("a.xlsx"))
    assert read_table("a.xlsx", ReadOptions()).rows == rows


def test_formulas_stay_text():
    texts = ["=1+1", "+SUM(A1)", "-2+cmd|'/C calc'!A0", "@HYPERLINK(B2)", "-1-2", "-A1", "\t=A1"]
    rows = [{"正文": text, "n": "-5"} for text in texts]
    zhaiyao.predict("lead", rows, "a.xlsx")
    zhaiyao.predict("lead", rows, "a.csv")
    sheet = openpyxl.load_workbook("a.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}
    assert [cell.value for cell in sheet["A"][1:]] == texts
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    written = list(csv.reader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert written[1:] == [[f"'{text}", "-5", f"'{text.strip()}"] for text in texts]


def test_a_workbook_keeps_all_that_it_had():
    book = openpyxl.Workbook()
    book.active.append(["另一张表"])
    sheet = book.create_sheet("数据")
    day = datetime.datetime(2024, 3, 1)
    for row in (["一月"], [], ["日期", "正文", "prediction"], [day, "甲。乙。", "旧"], []):
        sheet.append(row)
    sheet.append([day, "丙。丁。", None, "=LEN(B6)"])
    sheet["B3"].font = Font(bold=True)
    book.save("in.xlsx")

    assert zhaiyao.predict("lead", "in.xlsx", "out.xlsx") == [["甲。"], [""], ["丙。"]]
    book = openpyxl.load_workbook("out.xlsx")
    assert book["Sheet"]["A1"].value == "另一张表"
    assert book["数据"]["B3"].font.bold
    assert list(book["数据"].values) == [
        ("一月", None, None, None, None),
        (None,) * 5,
        ("日期", "正文", "prediction", None, "prediction_2"),
        (day, "甲。乙。", "旧", None, "甲。"),
        (None,) * 5,
        (day, "丙。丁。", None, "=LEN(B6)", "丙。"),
    ]


def test_a_workbook_with_broken_styles_still_gets_its_predictions():
    write_table(Table("rows", ["正文"], [["甲。乙。"]]), Path("good.xlsx"))
    with zipfile.ZipFile("good.xlsx") as good, zipfile.ZipFile("odd.xlsx", "w") as odd:
        for name in good.namelist():
            odd.writestr(name, good.read(name).replace(b"</fills>", b"<fill/></fills>"))
    zhaiyao.predict("lead", "odd.xlsx", "out.xlsx")
    assert read_table("out.xlsx", ReadOptions()).rows == [["甲。乙。", "甲。"]]


def test_a_number_too_long_for_excel_is_written_as_text():
    write_table(Table("rows", ["正文", "id"], [["甲", 123456789012345678]]), Path("a.xlsx"))
    assert read_table("a.xlsx", ReadOptions()).rows == [["甲", "123456789012345678"]]


def test_json_keeps_types_and_text_holds_one_line_a_row():
    rows = [{"id": 7, "tags": ["a"], "text": "one\ttwo\nthree"}]
    zhaiyao.predict("lead", rows, "a.jsonl", max_length=3)
    zhaiyao.predict("lead", rows, "a.txt", max_length=3)
    assert json.loads(Path("a.jsonl").read_text()) == rows[0] | {"prediction": rows[0]["text"]}
    assert Path("a.txt").read_text() == "one two three\n"


def test_outputs_that_must_not_be_written(save_csv):
    source = save_csv("in.csv", [["正文"], ["甲。" * 20_000]])
    Path("old.csv").write_text("keep")
    for out, overwrite, message in [
        ("old.csv", False, "--overwrite"),
        ("in.csv", True, "is the input"),
        ("out.doc", False, "must end in"),
        ("old.csv/out.csv", False, "Cannot write"),
        ("out.xlsx", False, "Row 2, column 1 is longer"),
    ]:
        with pytest.raises(InputError, match=message):
            zhaiyao.predict("lead", source, out, overwrite=overwrite)
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "old.csv"]
    assert Path("old.csv").read_text() == "keep"
    zhaiyao.predict("lead", source, "old.csv", overwrite=True)
    assert "prediction" in Path("old.csv").read_text("utf-8")


def test_a_csv_keeps_its_title_its_semicolons_and_its_text():
    Path("a.csv").write_text("一月\n\n编号;正文\n007;甲。乙。\n;\n1.50;丙\n", "gbk")
    zhaiyao.predict("lead", "a.csv", "b.csv", encoding="gbk")
    written = "一月\n\n编号;正文;prediction\n007;甲。乙。;甲。\n;;\n1.50;丙;丙\n"
    assert Path("b.csv").read_text("utf-8-sig") == written


def test_json_gains_no_keys_but_the_prediction():
    rows = [{"text": "甲", "note": None}, {"text": "乙", "id": 2}]
    zhaiyao.predict("lead", rows, "a.json")
    assert json.loads(Path("a.json").read_bytes()) == [r | {"prediction": r["text"]} for r in rows]


def test_parquet_keeps_its_types():
    frame = pd.DataFrame({"text": ["甲。乙。", None], "n": pd.array([1, None], "Int8")}, [5, 9])
    frame.to_parquet("a.parquet")
    zhaiyao.predict("lead", "a.parquet", "b.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("b.parquet"), frame.assign(prediction=["甲。", ""])
    )


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(texts=st.lists(st.text(min_size=1).map(joined_text).filter(bool), min_size=1, max_size=3))
def test_any_text_survives_being_added_to_a_workbook(texts):
    write_table(Table("rows", ["正文"], [["甲"]] * len(texts)), Path("a.xlsx"))
    write_predictions(
        read_table("a.xlsx", ReadOptions()), [[text] for text in texts], Path("b.xlsx")
    )
    assert read_table("b.xlsx", ReadOptions()).texts([1]) == texts


def test_an_output_that_is_open_in_excel_is_found_before_the_work(model, monkeypatch):
    Path("a.xlsx").touch()
    monkeypatch.setattr(Path, "open", Mock(side_effect=PermissionError(13, "Permission denied")))
    with pytest.raises(InputError, match="close it"):
        zhaiyao.predict(model, ["甲"], "a.xlsx", overwrite=True, on_progress=pytest.fail)


def test_the_users_own_cells_come_back_as_they_were(save_csv):
    cells = [
        "-",
        "+2℃",
        "@值班室",
        "  缩进",
        "尾随 ",
        "- 已办（复查）",
        "'-",
        "-0.50",
        "==",
        "'=A1",
    ]
    rows = [["正文", "备注"], *([" 甲。乙。", cell] for cell in cells)]
    zhaiyao.predict("lead", save_csv("a.csv", rows), "b.csv")
    written = csv.reader(Path("b.csv").read_text("utf-8-sig").splitlines())
    assert [row[:2] for row in written] == rows


def test_quotes_after_a_comma_and_a_space_still_enclose_a_field():
    Path("a.csv").write_text('id, text\n1, "One, two. Three."\n')
    assert zhaiyao.predict("lead", "a.csv") == [["One, two."]]


@pytest.mark.parametrize("control", ["\r\n", "\x0b"])
def test_a_long_cell_of_control_characters_is_not_cut(control):
    text = f"line{control}" * 5000 + "END"
    write_table(Table("rows", ["正文"], [[text]]), Path("a.xlsx"))
    assert read_table("a.xlsx", ReadOptions()).rows == [[text]]
