"""`fill` on its own output. Most tests write made-up guesses, so that no model is needed."""

import csv
import random
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font

import zhaiyao
from tests.helpers.tables import read, save_xlsx
from zhaiyao import InputError
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.results import Prediction, RowCounts
from zhaiyao.tables.review.marks import Checksum, read_mark
from zhaiyao.workflows.fill_tables import FillTables

TEXTS = [f"{i}号楼的水管漏水很久了，楼道里全是积水，请派人来修。" for i in range(8)]
HEADER = ["正文", "摘要", "prediction", "review", "checked", "prediction_checksum"]
SOURCE, TARGET, PREDICTION, REVIEW, CHECKED, CHECKSUM = range(6)


def fill(data, out, guess="水管漏水{}", confidence=False, **options):
    """Write `guess` for each open row, with the start of its text in it. Return the tables."""
    inputs = DataOptions.from_arguments({"data": data, **options})
    tables = FillTables(inputs, Task.SUMMARIZE, None)
    guesses = {j.number: Prediction(guess.format(j.text[0]), 0.5) for j in tables.unlabelled}
    tables.write(guesses, Path(out), confidence)
    return tables


def learned(tables):
    pairs = tables.training_data().read(Task.SUMMARIZE).rows.pairs
    return {pair.source: pair.targets[0] for pair in pairs}


def load(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def sheet(save_csv):
    """The data rows of a first round, in which only row 0 had a target."""
    save_csv("a.csv", [HEADER[:2], [TEXTS[0], "零号楼漏水"], *([text, ""] for text in TEXTS[1:])])
    fill("a.csv", "b.csv")
    header, *rows = load("b.csv")
    assert header == HEADER
    return rows


@pytest.fixture
def again(save_csv):
    """Save some rows, and fill them in again. Return the tables and the rows that are written."""

    def again(rows, header=HEADER, guess="新的猜测{}", encoding="utf-8", **options):
        tables = fill(save_csv("c.csv", [header, *rows], encoding), "d.csv", guess, **options)
        return tables, load("d.csv")[1:]

    return again


def test_edits_and_checks_are_learned_and_kept_in_every_round(sheet, again):
    sheet[1][PREDICTION], sheet[2][CHECKED], sheet[3][PREDICTION] = "一号楼漏水", "√", ""
    kept = [list(row) for row in sheet[:3]]
    for number in range(3):
        random.shuffle(sheet)
        tables, sheet = again(sheet, guess=f"第{number}次{{}}")
        sheet.sort()
        assert load("d.csv")[0] == HEADER
        assert learned(tables) == dict(
            zip(TEXTS, ["零号楼漏水", "一号楼漏水", "水管漏水2"], strict=False)
        )
        assert sheet[:3] == kept
        assert [row[PREDICTION] for row in sheet[3:]] == [f"第{number}次{i}" for i in range(3, 8)]
        new = int(number == 0)
        assert tables.counts == RowCounts(1, 1, 1, unclear=0, refreshed=5 - new, new=new)


@pytest.mark.parametrize(
    ("cells", "label", "written", "warning"),
    [
        ({CHECKED: "否"}, None, "新的猜测1", None),
        ({CHECKED: "×", PREDICTION: "改了"}, "改了", "改了", None),
        ({CHECKED: "待定"}, None, "水管漏水1", "neither yes nor no"),
        ({CHECKED: "1", PREDICTION: ""}, None, "", "no prediction"),
        ({PREDICTION: " 水管漏水1\u200b\r\n"}, None, "新的猜测1", None),
        ({PREDICTION: "水管漏水１"}, "水管漏水１", "水管漏水１", None),
        ({PREDICTION: "2024/3/5"}, None, "2024/3/5", "not clear whether"),
        ({PREDICTION: "#NAME?", CHECKED: "1"}, None, "#NAME?", "not clear whether"),
        ({CHECKSUM: ""}, None, "水管漏水1", "not clear whether"),
        ({CHECKSUM: "", CHECKED: "y"}, "水管漏水1", "水管漏水1", None),
        ({SOURCE: "9号楼停电了"}, None, "新的猜测9", None),
        ({SOURCE: "9号楼停电了", CHECKED: "是"}, "水管漏水1", "水管漏水1", "source has changed"),
        ({SOURCE: "1号楼?漏水", PREDICTION: "?漏水"}, None, "?漏水", "not clear whether"),
        ({TARGET: "人写的"}, "人写的", "", None),
        ({TARGET: "人写的", PREDICTION: "改了"}, "人写的", "改了", None),
        ({TARGET: "人写的", PREDICTION: "", CHECKED: "1"}, "人写的", "", None),
    ],
)
def test_what_a_row_becomes(sheet, again, caplog, cells, label, written, warning):
    for column, text in cells.items():
        sheet[1][column] = text
    tables, rows = again(sheet)
    assert (learned(tables).get(sheet[1][SOURCE]), rows[1][PREDICTION]) == (label, written)
    assert rows[1][CHECKED] == sheet[1][CHECKED]
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert [warning in text and "row 3." in text for text in warnings] == [True] * bool(warning)


def test_marks():
    assert all(
        read_mark(cell) for cell in [1, 1.0, True, "１", "Y", " yes ", "是", "√", "✔️", "已核对"]
    )
    assert {read_mark(cell) for cell in [None, "", 0, False, "N", "否", "×", "不对"]} == {False}
    assert {read_mark(cell) for cell in ["?", "张三", 2, "."]} == {None}


def test_the_checksums_in_users_files_stay_valid():
    assert str(Checksum.of("水管漏水", "楼道里全是积水")) == "zuigiie-argvhe"


@pytest.mark.parametrize("moved", [[CHECKSUM], [PREDICTION, REVIEW, CHECKED, CHECKSUM]])
def test_sorting_only_some_columns_teaches_nothing_wrong(sheet, again, caplog, moved):
    sheet[1][PREDICTION] = "一号楼漏水"
    for column in moved:
        cells = [row[column] for row in sheet[1:]]
        for row, cell in zip(sheet[1:], cells[1:] + cells[:1], strict=True):
            row[column] = cell
    tables, rows = again(sheet)
    assert list(learned(tables)) == TEXTS[:1]
    assert "一号楼漏水" in [row[PREDICTION] for row in rows]
    assert (tables.counts.refreshed, "another row's" in caplog.text) == (6, True)


def test_columns_may_be_moved_renamed_or_added(sheet, again):
    sheet[1][PREDICTION] = "一号楼漏水"
    marks = ["", "", "是", *[""] * 5]
    rows = [[mark, *row[:3], "备注", *row[3:]] for mark, row in zip(marks, sheet, strict=True)]
    header = ["已核对", "正文", "摘要", "初稿", "备注", *HEADER[3:]]
    tables, rows = again(rows, header)
    assert (load("d.csv")[0], rows[3][3]) == (header, "新的猜测3")
    assert list(learned(tables)) == TEXTS[:3]


def test_confidence_is_added_once_and_then_refreshed(sheet, again):
    rows = again(sheet, confidence=True)[1]
    header = load("d.csv")[0]
    assert header == [*HEADER, "confidence", "not_in_source"]
    rows[1][-2] = "0.9"
    assert again(rows, header)[1][1][-2] == "0.5"
    assert load("d.csv")[0] == header


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("prediction", ["prediction_2", "review", "checked", "prediction_2_checksum"]),
        ("已核对", ["prediction", "review", "checked_2", "prediction_checksum"]),
    ],
)
def test_a_users_own_column_is_left_alone(again, name, added):
    header = ["正文", "摘要", name]
    rows = again([[text, "", "是"] for text in TEXTS], header)[1]
    assert load("d.csv")[0] == header + added
    rows[0][5] = "1"
    tables, rows = again(rows, header + added, guess="第二次{}")
    assert (list(learned(tables)), load("d.csv")[0]) == (TEXTS[:1], header + added)
    assert rows[1][2:4] == ["是", "第二次1"]


def test_predictions_with_no_checksums_are_neither_replaced_nor_learned(sheet, again, caplog):
    rows = [row[:4] for row in sheet]
    with pytest.raises(InputError, match="none to fill in"):
        again(rows, HEADER[:4])
    assert "In 7 rows" in caplog.text
    rows[1][PREDICTION] = ""
    tables, rows = again(rows, HEADER[:4])
    assert (load("d.csv")[0], list(learned(tables))) == (HEADER, TEXTS[:1])
    assert [row[PREDICTION] for row in rows[1:3]] == ["新的猜测1", "水管漏水2"]


def test_a_table_with_no_header_or_targets(save_csv):
    fill(save_csv("a.csv", [[text] for text in TEXTS]), "b.csv")
    rows = load("b.csv")
    rows[0][1], rows[1][3] = "零号楼漏水", "1"
    tables = fill(save_csv("c.csv", rows), "d.csv", "新的猜测{}")
    assert learned(tables) == {TEXTS[0]: "零号楼漏水", TEXTS[1]: "水管漏水1"}
    assert load("d.csv")[2][:4] == [TEXTS[2], "新的猜测2", "", ""]


@pytest.mark.parametrize("suffix", [".tsv", ".jsonl", ".json", ".parquet", ".xlsx"])
def test_guesses_are_known_again_in_any_format(sheet, suffix):
    fill("a.csv", f"b{suffix}", "=A{}\n+1", confidence=True)
    fill(f"b{suffix}", f"c{suffix}")
    assert fill(f"c{suffix}", "d.csv").counts == RowCounts(1, 0, 0, 0, refreshed=7, new=0)


def test_training_takes_only_what_a_person_stands_behind(sheet, save_csv, caplog):
    with pytest.raises(InputError, match="its own guesses"):
        read("b.csv", target="prediction")
    sheet[1][PREDICTION], sheet[2][CHECKED] = "一号楼漏水", "1"
    save_csv("c.csv", [HEADER, *sheet])
    reviewed = [(TEXTS[1], "一号楼漏水"), (TEXTS[2], "水管漏水2")]
    assert read("c.csv", target="prediction") == reviewed
    assert read("c.csv") == [(TEXTS[0], "零号楼漏水"), *reviewed]
    assert "Skipped 5 rows of c.csv where the prediction is the model's own guess" in caplog.text
    save_csv("old.csv", [row[:4] for row in [HEADER, *sheet]])
    checked = zhaiyao.check("old.csv", target="prediction")
    assert (checked.rows, "guessed targets" in [f.kind for f in checked.findings]) == (7, True)


def test_only_its_own_output_may_replace_itself_and_only_if_unchanged(sheet):
    def tables(name):
        return FillTables(DataOptions.from_arguments({"data": name}), Task.SUMMARIZE, None)

    with pytest.raises(InputError, match="is the input"):
        tables("a.csv").check_output(Path("a.csv"), overwrite=True)
    own = tables("b.csv")
    with pytest.raises(InputError, match="--overwrite"):
        own.check_output(Path("b.csv"), overwrite=False)
    own.check_output(Path("b.csv"), overwrite=True)
    Path("b.csv").write_text("saved meanwhile")
    with pytest.raises(InputError, match="was changed"):
        own.write({}, Path("b.csv"), confidence=False)
    assert Path("b.csv").read_text() == "saved meanwhile"


@pytest.fixture
def workbook():
    """A first round's workbook, with an edit in row 3 and a mark in row 4."""
    rows = [["台账"], [None, "正文", "摘要"], *([None, text] for text in TEXTS)]
    fill(save_xlsx("a.xlsx", 留言=rows, 说明=[["=1+1"]]), "b.xlsx", "=水管 \n漏水{}")
    book = openpyxl.load_workbook("b.xlsx")
    book["留言"]["D3"], book["留言"]["F4"] = "零号楼漏水", 1
    book["留言"]["D5"].font = Font(bold=True)
    book.save("b.xlsx")
    return "b.xlsx"


def test_a_workbook_changes_only_in_its_guesses(workbook):
    fill(workbook, "c.xlsx", "新的猜测{}")
    before, after = map(openpyxl.load_workbook, [workbook, "c.xlsx"])
    changed = {
        old.coordinate
        for rows in zip(before["留言"], after["留言"], strict=True)
        for old, new in zip(*rows, strict=True)
        if old.value != new.value
    }
    assert changed == {f"{column}{row}" for column in "DG" for row in range(5, 11)}
    assert (after["留言"]["D5"].font.bold, after["说明"]["A1"].value) == (True, "=1+1")


def saved_by_libreoffice(name, format):
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", format, "--outdir", "saved", name]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    return Path("saved", name).with_suffix(f".{format.partition(':')[0]}")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_round_trip_through_libreoffice(workbook):
    fill(workbook, "c.xlsx", "=新的 \n猜测{}", confidence=True)
    for format in "xlsx", "ods", "csv:Text - txt - csv (StarCalc):44,34,76":
        tables = fill(saved_by_libreoffice("c.xlsx", format), "d.xlsx")
        assert tables.counts == RowCounts(0, 1, 1, unclear=0, refreshed=6, new=0)
        assert learned(tables)[TEXTS[0]] == "零号楼漏水"
        assert fill("d.xlsx", "e.csv").counts == tables.counts


@pytest.mark.slow
def test_the_loop_from_the_command_line(run, save_csv, pairs):
    save_csv("a.csv", [["正文"], *([source] for source, _ in pairs[:8])])
    assert "Nothing could be scored" in run("fill", "a.csv", "--out", "b.csv").err
    rows = load("b.csv")
    rows[1][1], rows[2][1], rows[3][3] = "改过的摘要", "另一条改过的摘要", "是"
    save_csv("b.csv", rows)
    status, _, err = run("fill", "b.csv", "--out", "b.csv", "--overwrite", "--steps", 1)
    assert (status, "Training on 3 rows" in err) == (0, True)
    assert "2 edited, 1 checked" in err
    assert (load("b.csv")[:4], zhaiyao.load("b.model").columns.source) == (rows[:4], ("正文",))
