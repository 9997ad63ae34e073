"""The routes that list, describe, train, download and delete projects."""

import base64
from collections.abc import Sequence
from dataclasses import asdict

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from zhaiyao.errors import InputError
from zhaiyao.results import Verdict
from zhaiyao.store.projects.folder import ProjectsFolder, changed_at
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Round
from zhaiyao.store.projects.rounds import current_model, list_rounds
from zhaiyao.workflows.workbench.acceptance import Estimate
from zhaiyao.workflows.workbench.jobs import Job, Jobs, Task, TeacherChoice
from zhaiyao.workflows.workbench.sheets import download


class LessonRequest(BaseModel):
    """`count` is the number of rows for the teacher to write, or null for all."""

    teacher: TeacherChoice
    count: int | None


def add_project_routes(app: FastAPI, projects_folder: ProjectsFolder, jobs: Jobs) -> None:
    @app.get("/api/projects")
    def projects() -> dict[str, object]:
        return {
            "folder": projects_folder.folder,
            "projects": list(map(_summary, projects_folder.projects())),
        }

    @app.get("/api/projects/{id}")
    def status(id: str) -> dict[str, object]:
        project = projects_folder.open(id)
        job = _job(jobs.latest(project))  # first, so that all that a finished job saved is seen
        rounds = list_rounds(project)
        model = current.model if (current := current_model(rounds)) else None
        facts = next((r.verdict for r in rounds if r.verdict and r.model == model), None)
        verdict = Verdict(**facts) if facts else None
        return {
            "sheets": project.sheets(),
            "rounds": _rounds(rounds),
            "model": model and project.folder / model,
            "verdict": verdict and {"sentences": verdict.sentences, "good": verdict.is_good},
            "job": job,
        }

    @app.delete("/api/projects/{id}", status_code=204)
    def delete(id: str) -> None:
        jobs.cancel(projects_folder.open(id))
        projects_folder.delete(id)

    @app.post("/api/projects/{id}/job", status_code=204)
    def start(id: str, task: Task) -> None:
        project = projects_folder.open(id)
        project.sheet(task.sheet)  # which must exist
        jobs.start(project, task)

    @app.delete("/api/projects/{id}/job", status_code=204)
    def cancel(id: str) -> None:
        jobs.cancel(projects_folder.open(id))

    @app.post("/api/projects/{id}/sheets/{sheet}/lesson")
    def lesson(id: str, sheet: int, wanted: LessonRequest) -> JSONResponse:
        """Say what a teacher would be sent, and send nothing."""
        from zhaiyao.workflows.workbench.teacher import plan_lesson  # slow, as it imports torch

        rows, examples, sending = plan_lesson(
            projects_folder.open(id), sheet, wanted.teacher, wanted.count
        )
        about = sending and {
            "text": str(sending),
            "host": sending.host,
            "is_local": sending.is_local,
        }
        return JSONResponse({"rows": rows, "examples": examples, "sending": about})

    @app.get("/api/projects/{id}/sheets/{sheet}/file")
    def file(id: str, sheet: int) -> dict[str, object]:
        name, data, findings = download(projects_folder.open(id), sheet)
        warnings = list(map(str, findings))
        return {"name": name, "file": base64.b64encode(data).decode(), "warnings": warnings}


def _summary(project: Project) -> dict[str, object]:
    """Describe a project for the list. One that cannot be opened is listed with the reason."""
    about = {"id": project.folder.name, "changed": changed_at(project)}
    try:
        return about | {"sheets": project.sheets()}
    except InputError as error:
        return about | {"sheets": [], "problem": str(error)}


def _job(job: Job | None) -> dict[str, object] | None:
    if not job:
        return None
    state = {"running": job.is_running, "cancelled": job.cancelled, "error": job.error}
    return state | asdict(job.progress)


def _rounds(rounds: Sequence[Round]) -> list[dict[str, object]]:
    """Give each round its share accepted, and the change from the last earlier one with a share."""
    described, earlier = list[dict[str, object]](), None
    for round in rounds:
        share = Estimate.of_share(round.accepted, round.reviewed) if round.reviewed else None
        change = share.minus(earlier) if share and earlier else None
        described.append(asdict(round) | {"verdict": None, "share": share, "change": change})
        earlier = share or earlier
    return described
