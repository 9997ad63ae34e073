"""The routes of the review: finding rows, showing one, and saving a person's summary."""

from dataclasses import asdict
from typing import Annotated

from fastapi import FastAPI, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.alignment import align
from zhaiyao.inference.extractive import Lead
from zhaiyao.results import Part, describe_reason
from zhaiyao.store.projects.folder import ProjectsFolder
from zhaiyao.store.projects.project import View
from zhaiyao.store.projects.records import Edit, Row
from zhaiyao.tables.cells import plain_text

_MAX_SUMMARY = 16_000  # characters, so that it fits in a workbook's cell
_MAX_LISTED = 100  # rows
_MAX_SEARCH = 200  # characters
_LISTED_CHARACTERS = 80


def _as_cell(text: str) -> str:
    if len(text) > _MAX_SUMMARY:
        raise InputError(_("A summary may have {most:,} characters at most.", most=_MAX_SUMMARY))
    return plain_text(text)


class Saving(BaseModel):
    """See `Edit`."""

    summary: str | None
    version: int
    suggestion: str
    round: int | None


class Typed(BaseModel):
    text: str = Field(max_length=_MAX_SUMMARY)


def add_row_routes(app: FastAPI, projects_folder: ProjectsFolder) -> None:
    @app.get("/api/projects/{id}/sheets/{sheet}/ids")
    def find(id: str, sheet: int, view: View = "all", search: str = "") -> JSONResponse:
        """Return the ids of all of a view's rows, so that the page's list holds still."""
        return JSONResponse(projects_folder.open(id).find(sheet, view, search[:_MAX_SEARCH]))

    @app.get("/api/projects/{id}/rows")
    def listed(
        id: str, ids: Annotated[list[int], Query(max_length=_MAX_LISTED)]
    ) -> list[dict[str, object]]:
        return list(map(_brief, projects_folder.open(id).rows(ids)))

    @app.get("/api/projects/{id}/rows/{row}")
    def show(id: str, row: int) -> dict[str, object]:
        return _whole(*projects_folder.open(id).rows([row]))

    @app.put("/api/projects/{id}/rows/{row}")
    def save(id: str, row: int, saving: Saving) -> dict[str, object]:
        summary = saving.summary
        if summary is not None and summary != saving.suggestion:
            summary = _as_cell(summary)
        edit = Edit(summary, saving.version, saving.suggestion, saving.round)
        return _whole(projects_folder.open(id).save(row, edit))

    @app.post("/api/projects/{id}/rows/{row}/parts")
    def parts(id: str, row: int, typed: Typed) -> list[Part]:
        """Mark what a text that is being typed has copied from the row's source."""
        return align(Lead(), projects_folder.open(id).rows([row])[0].source, typed.text)


def _brief(row: Row) -> dict[str, object]:
    return {
        "id": row.id,
        "number": row.number,
        "state": row.state,
        "origin": row.origin,
        "flagged": row.state == "open" and bool(row.reasons),
        "text": row.text[:_LISTED_CHARACTERS],
        "start": row.source[:_LISTED_CHARACTERS],
    }


def _whole(row: Row) -> dict[str, object]:
    """The marks are by string matching, which needs no model and suits a person's text too."""
    return (
        _brief(row)
        | asdict(row)
        | {
            "text": row.text,
            "reasons": list(map(describe_reason, row.reasons)),
            "parts": align(Lead(), row.source, row.text),
        }
    )
