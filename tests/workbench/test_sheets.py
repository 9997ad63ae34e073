import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font

from tests.workbench.projects import decide, new_project, scripted_round, write_notes
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.errors import InputError
from zhaiyao.tables.options import ReadOptions
from zhaiyao.workflows.fill_tables import FillTables
from zhaiyao.workflows.workbench.sheets import download


def saved(project):
    name, data, _ = download(project, 1)
    Path(name).write_bytes(data)
    return Path(name)


def reviewed(projects_folder, path):
    """Return a project with a row of each kind: accepted, edited, blank, undone and untouched."""
    project = new_project(projects_folder, path)
    scripted_round(project)
    for id, summary in (3, ...), (4, "=1+1 改过"), (5, ""), (6, "撤销了"), (6, None):
        decide(project, id, summary)
    return project


def summaries(project):
    return [(row.number, row.state, row.text) for row in project.rows_of(1)]


@pytest.mark.parametrize("suffix", [".xlsx", ".tsv", ".jsonl"])
def test_a_download_opens_again_with_its_edits_and_fill_can_go_on_from_it(projects_folder, suffix):
    project = reviewed(projects_folder, write_notes(f"notes{suffix}"))
    done = saved(project)
    assert done.name == f"notes-done{suffix}"
    again = new_project(projects_folder, done)
    assert summaries(again) == summaries(project)
    counts = FillTables(DataOptions(done, ReadOptions()), Task.SUMMARIZE, None).counts
    assert (counts.labelled, counts.checked, counts.edited, counts.refreshed) == (2, 1, 1, 7)

    decide(again, 3, None)  # its mark is cleared, in the columns that are there
    scripted_round(again, length=5)
    assert summaries(new_project(projects_folder, saved(again))) == summaries(again)


def test_a_prediction_that_may_be_a_persons_is_kept_and_not_learned_from(projects_folder, save_csv):
    rows = [
        ["正文", "prediction", "checked"],
        ["路灯坏了", "路灯", "1"],
        ["水管漏了", "水管", "？"],
        ["电梯停了", "", ""],
    ]
    project = new_project(projects_folder, save_csv("a.csv", rows), target=None)
    scripted_round(project, length=3)
    assert [row.text for row in project.rows_of(1)] == ["路灯", "水管", "电梯停"]
    assert [row.text for row in project.examples()] == ["路灯"]


def test_summaries_are_never_written_beside_other_texts(project):
    scripted_round(project)
    write_notes(project.folder / project.sheet(1).file, seed=1)
    with pytest.raises(InputError, match="has changed"):
        download(project, 1)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_users_own_workbook_survives_libreoffice(projects_folder, tmp_path):
    book = openpyxl.load_workbook(write_notes("notes.xlsx"))
    book.active.insert_rows(1)
    book.active["A1"], book.active["A1"].font = "登记表", Font(bold=True)
    book.create_sheet("统计")["A1"] = "=2*3"
    book.save("notes.xlsx")
    project = reviewed(projects_folder, "notes.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "resaved"]
    subprocess.run([*command, saved(project)], check=True, capture_output=True, timeout=300)

    book = openpyxl.load_workbook("resaved/notes-done.xlsx")
    sheet = book.worksheets[0]
    assert (sheet["A1"].font.bold, book["统计"]["A1"].value) == (True, "=2*3")
    assert [cell.value for cell in sheet[2][4:7]] == ["prediction", "review", "checked"]
    assert (sheet["E6"].value, sheet["E6"].data_type, sheet["G6"].value) == ("=1+1 改过", "s", 1)
    assert summaries(new_project(projects_folder, "resaved/notes-done.xlsx")) == summaries(project)
