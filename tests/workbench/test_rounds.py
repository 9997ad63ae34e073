"""Real rounds, in this process and in the workbench's child."""

import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest

import zhaiyao
from tests.helpers.chat_server import chat_server, completion, error, first_clause
from tests.workbench.projects import add_file, decide, new_project, scripted_round, write_notes
from zhaiyao.errors import InputError
from zhaiyao.io.atomic import locked_folder
from zhaiyao.store.projects.rounds import list_rounds
from zhaiyao.workflows.workbench import learning, rounds
from zhaiyao.workflows.workbench.jobs import Jobs, Lesson, Task, TeacherChoice
from zhaiyao.workflows.workbench.rounds import run_task
from zhaiyao.workflows.workbench.teacher import plan_lesson

pytestmark = pytest.mark.slow


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def is_free(project):
    try:
        with locked_folder(project.folder):
            return True
    except InputError:
        return False


def run(project, task):
    reports = []
    run_task(project, task, reports.append)
    return reports


def test_a_model_is_trained_trained_further_and_used_for_next_weeks_sheet(
    projects_folder, monkeypatch
):
    project = new_project(projects_folder, write_notes("notes.csv", rows=10, labelled=4))
    stages = [progress.stage for progress in run(project, Task(1))]
    assert list(dict.fromkeys(stages)) == ["training", "scoring", "writing", "filling"]
    edited = decide(project, 5, "改过的摘要")

    monkeypatch.setattr(learning, "_MIN_LEARNED", 4)
    starts, train = [], learning.train
    monkeypatch.setattr(
        learning, "train", lambda *a, **k: starts.append(k["start_from"]) or train(*a, **k)
    )
    run(project, Task(1))
    run(project, Task(add_file(project, write_notes("next.csv", 3, 0, seed=1)), "fill"))
    first, second, third = list_rounds(project)
    assert starts == [project.folder / first.model]
    assert first.model != second.model == third.model
    assert [path.name for path in project.folder.glob("round-*/*")] == ["model"]
    assert project.rows([5]) == [edited]
    assert {row.round for row in project.rows_of(1)[5:]} == {second.id}
    rows = project.rows_of(2)
    expected = zhaiyao.load(project.folder / third.model).predict([row.source for row in rows])
    assert [row.text for row in rows] == expected


def test_with_no_labels_the_starter_writes_and_a_paused_round_goes_on(projects_folder, monkeypatch):
    def pause(progress):
        if progress.stage == "filling":
            raise KeyboardInterrupt

    monkeypatch.setattr(rounds, "_SAMPLE_ROWS", 2)
    project = new_project(projects_folder, write_notes("notes.csv", rows=5, labelled=0))
    with pytest.raises(KeyboardInterrupt):
        run_task(project, Task(1), pause)
    queue = project.rows(project.find(1, "open"))
    assert [bool(row.text) for row in queue] == [True, True, False, False, False]
    run(project, Task(1, "fill"))
    assert [round.model for round in list_rounds(project)] == [None]
    assert all(row.text for row in project.rows_of(1))


def test_cancelling_in_mid_training_leaves_the_project_as_it_was(projects_folder):
    project, jobs = new_project(projects_folder, write_notes("notes.csv", 60, 50)), Jobs()
    scripted_round(project)
    before = project.rows_of(1), list_rounds(project)
    jobs.start(project, Task(1))
    job = jobs.latest(project)
    until(lambda: job.progress.stage == "training")
    with pytest.raises(InputError, match="still busy"):
        jobs.start(project, Task(1))
    jobs.cancel(project)
    assert (job.is_running, job.cancelled, job.error) == (False, True, None)
    assert (project.rows_of(1), list_rounds(project)) == before


def test_the_command_opens_a_private_file_and_its_child_dies_with_it(projects_folder, tmp_path):
    """The "browser" only writes down its command line."""
    start = (
        "import pathlib, sys, webbrowser; from zhaiyao.cli.main import main; "
        "webbrowser.open = pathlib.Path('opened').write_text; main(sys.argv[1:])"
    )
    table, opened = write_notes("notes.csv", 400, 390), tmp_path / "opened"
    command = [sys.executable, "-c", start, "app", table, "--projects", projects_folder.folder]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            address = until(lambda: opened.exists() and opened.read_text())
            page = Path(url2pathname(urlsplit(address).path))
            found = re.search(r'url=(.*?)#key=(.*?)&amp;upload=(\w+)"', page.read_text("utf-8"))
            site, key, upload = found.groups()
            assert key not in address
            assert sys.platform == "win32" or not page.parent.stat().st_mode & 0o077
            headers = {"Authorization": f"Bearer {key}"}
            with httpx.Client(base_url=f"{site}api", headers=headers, timeout=120) as client:
                added = client.post(f"uploads/{upload}/sheet", json={"source": [3], "target": 4})
                path = f"projects/{added.json()['project']}"
                client.post(f"{path}/job", json={"sheet": 1})
                until(lambda: client.get(path).json()["job"]["stage"] == "training")
                edit = {"summary": "改过", "version": 0, "suggestion": "", "round": None}
                client.put(f"{path}/rows/400", json=edit).raise_for_status()
            (project,) = projects_folder.projects()
            assert not is_free(project)
        finally:
            server.kill()
    until(lambda: is_free(project), seconds=10)
    assert (project.rows([400])[0].text, list_rounds(project)) == ("改过", [])


def test_a_teacher_gets_only_the_planned_rows_and_a_student_learns_them(project, monkeypatch):
    def respond(request):
        return completion("") if request.text == failing.source else first_clause(request)

    monkeypatch.setenv("OPENAI_API_KEY", "for-another-host")
    with chat_server() as server:
        choice = TeacherChoice("llm:small", server.url)
        planned, examples, sending = plan_lesson(project, 1, choice, 5)
        assert (sending.rows, sending.host, server.requests) == (5, server.host, [])
        checked, failing, *taught = project.rows(planned)
        decide(project, checked.id, "先改过了")
        server.respond = respond
        reports = run(project, Task(1, lesson=Lesson(choice, planned, examples)))
    assert set(server.texts) == {row.source for row in (failing, *taught)}
    assert not any("another-host" in str(request.headers) for request in server.requests)
    assert reports[-1].failed == 1
    assert set(project.find(1, "teacher")) == {row.id for row in taught}

    before = project.rows([row.id for row in taught])
    run(project, Task(1))
    assert project.rows([row.id for row in taught]) == before
    assert project.rows([failing.id])[0].origin == "model"
    student = zhaiyao.load(project.folder / list_rounds(project)[-1].model)
    assert len(student.seen.sources) == len(zhaiyao.load("starter").seen.sources) + 6


def test_a_wrong_key_is_said_in_words_and_is_stored_nowhere(project, tmp_path):
    jobs = Jobs()
    with chat_server() as server:
        server.respond = lambda request: error(401)
        lesson = Lesson(TeacherChoice("llm:small", server.url, "sk-secret"), [3, 4], [])
        jobs.start(project, Task(1, lesson=lesson))
        until(lambda: not jobs.latest(project).is_running)
    assert server.requests[0].headers["Authorization"] == "Bearer sk-secret"
    assert "Give a key that may use this model" in jobs.latest(project).error
    assert not any(b"sk-secret" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
