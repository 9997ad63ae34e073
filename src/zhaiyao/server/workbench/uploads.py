"""The routes from a dropped file to a project. Until then, the file is only in memory."""

import secrets
from collections import Counter, OrderedDict
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import FastAPI, Query, Request
from pydantic import BaseModel, Field

from zhaiyao.i18n import _
from zhaiyao.io.files import InputFile
from zhaiyao.server.previews import preview_upload, read_upload
from zhaiyao.server.schemas import MAX_FILE_NAME, MAX_SOURCE_COLUMNS, MAX_TABLE_ROWS, TablePreview
from zhaiyao.store.projects.database import NotFound
from zhaiyao.store.projects.folder import ProjectsFolder
from zhaiyao.store.projects.records import state_of
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.sample import HEADER, sample_table
from zhaiyao.workflows.workbench.sheets import NewSheet

UPLOAD_PATH = "/api/files"
MAX_FILE = 100 * 2**20  # bytes

_MAX_UPLOADS = 4
_SAMPLE_ROWS, _SAMPLE_LABELS = 300, 20


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes

    @property
    def file(self) -> InputFile:
        return InputFile(Path(self.name), self.data)


class Uploads:
    """The last few files that were dropped on the page, by id."""

    def __init__(self) -> None:
        self._uploads = OrderedDict[str, Upload]()

    def add(self, name: str, data: bytes) -> str:
        self._uploads[id := secrets.token_hex(8)] = Upload(PureWindowsPath(name).name, data)
        if len(self._uploads) > _MAX_UPLOADS:
            self._uploads.popitem(last=False)
        return id

    def get(self, id: str) -> Upload:
        if upload := self._uploads.get(id):
            return upload
        raise NotFound(_("The file is no longer loaded. Choose it again."))


class Reading(BaseModel):
    """How to read an upload, and the project that it is for, unless that is a new one."""

    project: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_row: int | None = Field(None, ge=1, le=MAX_TABLE_ROWS)

    @property
    def options(self) -> ReadOptions:
        return ReadOptions.from_arguments(dict(self))


class Choice(Reading):
    """The same, with the columns by their numbers from 1."""

    source: list[int] = Field(min_length=1, max_length=MAX_SOURCE_COLUMNS)
    target: int | None = None


def add_upload_routes(app: FastAPI, projects_folder: ProjectsFolder, uploads: Uploads) -> None:
    def read(id: str, choice: Choice) -> NewSheet:
        return NewSheet.of(read_upload(uploads.get(id).file, choice.options), choice.options)

    @app.post(UPLOAD_PATH)
    async def upload(
        request: Request, name: Annotated[str, Query(min_length=1, max_length=MAX_FILE_NAME)]
    ) -> dict[str, str]:
        return {"upload": uploads.add(name, await request.body())}

    @app.post("/api/sample")
    def sample() -> dict[str, str]:
        """Load synthetic notes, of which the first few have a summary."""
        rows = [list(map(str, row)) for row in sample_table(_SAMPLE_ROWS).rows]
        for row in rows[_SAMPLE_LABELS:]:
            row[-1] = ""
        text = "".join(f"{','.join(row)}\r\n" for row in [HEADER, *rows])  # they have no commas
        return {"upload": uploads.add(_("sample.csv"), text.encode("utf-8-sig"))}

    @app.get("/api/uploads/{id}")
    def describe(id: str) -> dict[str, str]:
        return {"name": uploads.get(id).name}

    @app.post("/api/uploads/{id}/preview")
    def preview(id: str, reading: Reading) -> TablePreview:
        """A further sheet of a project is looked through for the last one's columns."""
        options = reading.options
        for last in projects_folder.open(reading.project).sheets()[-1:] if reading.project else ():
            columns = Columns.of(last.options["source"], last.options["target"])
            options = replace(options, remembered=columns)
        return preview_upload(uploads.get(id).file, options, with_target=True)

    @app.post("/api/uploads/{id}/check")
    def check(id: str, choice: Choice) -> dict[str, object]:
        sheet = read(id, choice)
        return {
            "counts": Counter(state_of(r.label, r.summary, r.suggestion) for r in sheet.rows),
            "findings": [{"text": str(f), "serious": f.serious} for f in sheet.findings()],
        }

    @app.post("/api/uploads/{id}/sheet")
    def add(id: str, choice: Choice) -> dict[str, object]:
        upload, sheet = uploads.get(id), read(id, choice)
        if choice.project:
            added = sheet.add_to(projects_folder.open(choice.project), upload.name, upload.data)
            return {"project": choice.project, "sheet": added}
        with projects_folder.new_project() as project:
            added = sheet.add_to(project, upload.name, upload.data)
        return {"project": project.folder.name, "sheet": added}
