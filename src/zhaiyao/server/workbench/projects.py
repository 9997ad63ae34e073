"""The routes that list, describe, train, download and delete projects."""

import base64
from collections.abc import Sequence
from dataclasses import asdict

from fastapi import FastAPI

from zhaiyao.errors import InputError
from zhaiyao.results import Verdict
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Round
from zhaiyao.store.projects.rounds import current_model, list_rounds
from zhaiyao.store.projects.shelf import Shelf, changed_at
from zhaiyao.workflows.workbench.acceptance import Estimate
from zhaiyao.workflows.workbench.jobs import Job, Jobs, Task
from zhaiyao.workflows.workbench.sheets import download


def add_project_routes(app: FastAPI, shelf: Shelf, jobs: Jobs) -> None:
    @app.get("/api/projects")
    def projects() -> dict[str, object]:
        return {"folder": shelf.folder, "projects": list(map(_summary, shelf.projects()))}

    @app.get("/api/projects/{id}")
    def status(id: str) -> dict[str, object]:
        project = shelf.open(id)
        job = _job(jobs.latest(project))  # first, so that all that a finished job saved is seen
        rounds = list_rounds(project)
        current = current_model(rounds)
        trained = next((round.verdict for round in reversed(rounds) if round.verdict), None)
        has_model = current and current.model
        verdict = Verdict(**trained) if trained and has_model else None
        return {
            "sheets": project.sheets(),
            "rounds": _rounds(rounds),
            "model": project.folder / current.model if current and current.model else None,
            "verdict": verdict and {"sentences": verdict.sentences, "good": verdict.is_good},
            "job": job,
        }

    @app.delete("/api/projects/{id}", status_code=204)
    def delete(id: str) -> None:
        jobs.cancel(shelf.open(id))
        shelf.delete(id)

    @app.post("/api/projects/{id}/job", status_code=204)
    def start(id: str, task: Task) -> None:
        project = shelf.open(id)
        project.sheet(task.sheet)  # which must exist
        jobs.start(project, task)

    @app.delete("/api/projects/{id}/job", status_code=204)
    def cancel(id: str) -> None:
        jobs.cancel(shelf.open(id))

    @app.get("/api/projects/{id}/sheets/{sheet}/file")
    def file(id: str, sheet: int) -> dict[str, object]:
        name, data, findings = download(shelf.open(id), sheet)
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
    return state | asdict(job.progress) | {"sheet": job.task.sheet, "action": job.task.action}


def _rounds(rounds: Sequence[Round]) -> list[dict[str, object]]:
    """Give each round its share accepted, and the change from the last earlier one with a share."""
    described, earlier = list[dict[str, object]](), None
    for round in rounds:
        share = Estimate.of_share(round.accepted, round.reviewed) if round.reviewed else None
        change = share.minus(earlier) if share and earlier else None
        described.append(asdict(round) | {"verdict": None, "share": share, "change": change})
        earlier = share or earlier
    return described
