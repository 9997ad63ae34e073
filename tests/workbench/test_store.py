import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.workbench.projects import add_file, decide, new_project, scripted_round, write_notes
from zhaiyao.errors import InputError
from zhaiyao.store.projects.database import DATABASE, VERSION, NotFound
from zhaiyao.store.projects.project import Conflict
from zhaiyao.store.projects.records import Edit, Suggestion
from zhaiyao.store.projects.rounds import (
    NewRound,
    add_round,
    add_suggestions,
    list_rounds,
    pending_rows,
    shuffled_rows,
)
from zhaiyao.workflows.workbench.acceptance import Estimate

SAVED = Path(__file__).with_name("saved_projects")


def test_a_row_is_accepted_edited_left_blank_and_opened_again(project):
    scripted_round(project)
    states = [decide(project, 3, summary).state for summary in (..., "改过", "", None)]
    assert states == ["accepted", "edited", "edited", "open"]
    assert [decide(project, 1, s).state for s in ("改过", None)] == ["edited", "labelled"]


def test_only_a_persons_rows_and_a_teachers_are_examples(project):
    scripted_round(project)
    for id, summary in (3, ...), (4, "改过"), (5, ""):
        decide(project, id, summary)
    add_round(project, NewRound(1, 5, teacher="lead"), [6], [Suggestion(6, "老师写的")])
    assert [row.id for row in project.examples()] == [1, 2, 3, 4, 6]


def test_a_round_leaves_a_row_that_was_checked_while_it_ran(project):
    order = shuffled_rows(project, 1)
    first, later = (decide(project, id, "人写的") for id in (order[0], order[-1]))
    suggestions = [Suggestion(id, "模型写的") for id in order]
    round = add_round(project, NewRound(1, 2), order, suggestions[:3])
    assert pending_rows(project, round) == order[3:-1]
    add_suggestions(project, round, suggestions[3:])
    assert project.rows([first.id, later.id]) == [first, later]
    assert project.find(1, "open") == order[1:-1]
    assert project.sheet(1).pending == 0


def test_accepting_keeps_the_text_that_was_seen_and_counts_for_its_round(project):
    _, order = scripted_round(project, length=8)
    (seen,) = project.rows(order[:1])
    _, order = scripted_round(project, length=5)
    saved = project.save(seen.id, Edit(seen.suggestion, seen.version, seen.suggestion, seen.round))
    assert (saved.state, saved.text) == ("accepted", seen.source[:8])
    for id in set(order) - {seen.id}:
        decide(project, id)
    assert [round.reviewed for round in list_rounds(project)] == [1, 9]


def test_a_change_from_a_stale_window_is_refused_unless_it_is_the_same(project):
    project.save(3, Edit("甲", version=0))
    with pytest.raises(Conflict):
        project.save(3, Edit("乙", version=0))
    assert project.save(3, Edit("甲", version=0)).version == 1


def test_the_share_counts_only_an_unbroken_run_of_the_random_sample(project):
    def counted():
        (round,) = list_rounds(project)
        return round.accepted, round.reviewed, round.skipped

    _, order = scripted_round(project)
    for id, summary in (order[0], ...), (order[1], "改过"), (order[3], ...), (order[9], ...):
        decide(project, id, summary)
    assert counted() == (1, 2, order[2])
    decide(project, order[2])
    assert counted() == (3, 4, order[4])
    decide(project, order[0], None)
    assert counted() == (0, 0, order[0])


def test_each_round_draws_its_own_order(projects_folder):
    project = new_project(projects_folder, write_notes("notes.csv", rows=40))
    first, second = (scripted_round(project)[1] for _ in range(2))
    assert sorted(first) == sorted(second) not in (first, second)
    assert first != second == project.find(1, "open")


def test_the_intervals_are_those_of_newcombes_worked_examples():
    def figures(estimate):
        return round(estimate.low, 4), round(estimate.high, 4)

    assert figures(Estimate.of_share(81, 263)) == (0.2553, 0.3662)
    assert figures(Estimate.of_share(0, 20)) == (0, 0.1611)
    assert figures(Estimate.of_share(56, 70).minus(Estimate.of_share(48, 80))) == (0.0524, 0.3339)


def test_search_takes_words_literally_in_source_and_summary_or_a_row_number(
    projects_folder, save_csv
):
    rows = [["正文", "摘要"], ["涨了5%的Price", ""], ["涨了50", "a_b"], ["第3条", ""]]
    project = new_project(projects_folder, save_csv("a.csv", rows))
    searches = "5%", "price 涨", "涨了 a_b", "_", "\\", "3"
    assert [project.find(1, "all", s) for s in searches] == [[1], [1], [2], [2], [], [2, 3]]


def test_a_full_disk_is_said_and_changes_nothing(project, projects_folder, fill_disk):
    before, files = project.rows_of(1), set(project.folder.iterdir())
    fill_disk(True)
    with pytest.raises(InputError, match="disk is full"):
        decide(project, 3, "长" * 9000)
    with pytest.raises(InputError, match="disk is full"):
        add_file(project, write_notes("more.csv", rows=100))
    with pytest.raises(InputError, match="disk is full"):
        new_project(projects_folder, "more.csv")
    assert (project.rows_of(1), set(project.folder.iterdir())) == (before, files)
    assert list(projects_folder.folder.iterdir()) == [project.folder]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no modes")
def test_only_the_owner_can_read_a_project(project, projects_folder):
    paths = projects_folder.folder, project.folder, *project.folder.iterdir()
    assert [path.stat().st_mode & 0o077 for path in paths] == [0] * 4


def test_only_a_project_can_be_opened_or_deleted(project, projects_folder):
    (projects_folder.folder / "other").mkdir()
    for id in "other", "..", f"../projects/{project.folder.name}":
        with pytest.raises(NotFound):
            projects_folder.delete(id)
    projects_folder.delete(project.folder.name)
    assert [path.name for path in projects_folder.folder.iterdir()] == ["other"]


def test_a_newer_or_damaged_project_is_listed_and_refused_in_words(project, client):
    with closing(sqlite3.connect(project.folder / DATABASE)) as connection:
        connection.execute(f"PRAGMA user_version = {VERSION + 1}")
    assert "newer version" in client.get("projects").json()["projects"][0]["problem"]
    (project.folder / DATABASE).write_bytes(b"not a database" * 99)
    assert "damaged" in client.get(f"projects/{project.folder.name}").text


def test_a_project_of_version_1_opens_whole(projects_folder, client):
    """Never regenerate that project: every later release must open it as it is."""
    shutil.copytree(SAVED, projects_folder.folder)
    project = projects_folder.open("version-1")
    assert [(row.number, row.state, row.origin, row.text) for row in project.rows_of(1)] == [
        (2, "labelled", None, "电梯故障"),
        (3, "accepted", "model", "路灯不亮"),
        (4, "edited", "model", "水管漏水待修"),
        (5, "open", "model", "垃圾无人清运"),
        (6, "open", "teacher", "公交班次太少"),
    ]
    status = client.get("projects/version-1").json()
    assert [(r["accepted"], r["reviewed"], r["teacher"]) for r in status["rounds"]] == [
        (1, 2, None),
        (0, 0, "lead"),
    ]
    assert "too few" in status["verdict"]["sentences"][0]
    row = client.get("projects/version-1/rows/4").json()
    assert (row["reasons"], row["alternatives"]) == (["low confidence"], ["垃圾清运"])
    assert client.get("projects/version-1/sheets/1/file").json()["name"] == "工单-done.csv"
    assert decide(project, 4).state == "accepted"
