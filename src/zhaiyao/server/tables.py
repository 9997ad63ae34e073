"""The routes for a spreadsheet. It comes as a request's body, and nothing of it is kept."""

import asyncio
import base64
import json
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.errors import InputError
from zhaiyao.inference.jobs import DecodeResult, Job
from zhaiyao.inference.predictor import Predictor
from zhaiyao.io.files import Content
from zhaiyao.limits import at_most
from zhaiyao.server.batching import Batcher, busy
from zhaiyao.server.monitoring import FAILED, log_failure
from zhaiyao.server.schemas import (
    MAX_BODY,
    MAX_SMALL_TABLES,
    MAX_TABLE_CELLS,
    MAX_TABLE_ROWS,
    MAX_TABLES,
    MAX_UNPACKED,
    SMALL_TABLE,
    RowWarning,
    TablePreview,
    TableQuery,
)
from zhaiyao.tables.cells import joined_text
from zhaiyao.tables.columns import check_has_text, choose_columns
from zhaiyao.tables.formats.workbooks.reading import SeveralSheets
from zhaiyao.tables.formats.workbooks.writing import check_fits
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import TABLE_SUFFIXES, write_predictions
from zhaiyao.workflows.table_prediction import jobs_of

_ROWS_AT_ONCE = 128  # other requests take their turn in between
_SHOWN_ROWS, _SHOWN_CHARACTERS = 4, 80
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}

Result = TypeVar("Result")
Asked = Annotated[TableQuery, Query()]


def table_routes(model: Predictor, batcher: Batcher) -> APIRouter:
    router = APIRouter()
    # Small tables and large ones have their own places, by whether they are large.
    reading = {False: asyncio.Semaphore(2), True: asyncio.Semaphore(1)}
    working = {False: asyncio.Semaphore(MAX_SMALL_TABLES), True: asyncio.Semaphore(MAX_TABLES)}

    async def read(
        work: Callable[[Predictor, bytes, TableQuery], Result], request: Request, asked: TableQuery
    ) -> Result:
        data = await request.body()  # first, so that a slow client holds no place
        async with reading[len(data) > MAX_BODY]:
            return await asyncio.to_thread(work, model, data, asked)

    @router.post("/v1/tables/preview", openapi_extra=_BODY)
    async def preview(request: Request, asked: Asked) -> TablePreview:
        """List a table's sheets, columns and first rows."""
        return await read(_preview, request, asked)

    @router.post("/v1/tables/predict", openapi_extra=_BODY)
    async def predict(request: Request, asked: Asked) -> StreamingResponse:
        """Stream JSON lines: `done` and `total` rows, and last a `name` and a `file` in base64."""
        settings = model.settings_for(1, asked.decoding)
        table, jobs = await read(_work, request, asked)
        large = len(jobs) > SMALL_TABLE or sum(len(job.text) for job in jobs) > MAX_BODY
        if (places := working[large]).locked():
            raise busy("Too many tables are being worked on already.")
        made = events(places, table, jobs, settings, asked)
        lines = (f"{json.dumps(event)}\n" async for event in made)
        return StreamingResponse(lines, media_type="application/x-ndjson")

    async def events(
        places: asyncio.Semaphore,
        table: Table,
        jobs: list[Job],
        settings: DecodingSettings,
        asked: TableQuery,
    ) -> AsyncIterator[dict[str, object]]:
        rows: list[DecodeResult] = []
        try:
            async with places:  # given up before the file is sent, which may be read slowly
                while len(rows) < len(jobs):
                    yield {"done": len(rows), "total": len(jobs)}
                    some = jobs[len(rows) : len(rows) + _ROWS_AT_ONCE]
                    rows += await batcher.decode(None, some, 1, settings, list)
                last = await asyncio.to_thread(_result, model, table, jobs, rows, settings, asked)
            yield {"done": len(rows), "total": len(jobs), **last}
        except InputError as error:
            yield {"error": {"message": str(error)}}
        except Exception as error:
            log_failure(error)
            yield {"error": {"message": FAILED}}

    return router


def _read(model: Predictor, data: bytes, asked: TableQuery) -> tuple[Table, ReadOptions]:
    source = [int(name) if re.fullmatch(r"[1-9]\d{0,3}", name) else name for name in asked.source]
    layout = ReadOptions.from_arguments(dict(asked) | {"source": source})
    layout = layout.for_model(model.task, model.columns)
    with at_most(MAX_UNPACKED, MAX_TABLE_CELLS):
        table = read_table(Content(Path(PureWindowsPath(asked.name).name), data), layout)
    if len(table.rows) > MAX_TABLE_ROWS:
        raise InputError(f"A table may have {MAX_TABLE_ROWS:,} rows here. Use zhaiyao predict.")
    return table.in_memory(), layout


def _preview(model: Predictor, data: bytes, asked: TableQuery) -> TablePreview:
    try:
        table, layout = _read(model, data, asked)
    except SeveralSheets as several:
        return TablePreview(sheets=several.names)
    source: list[int] = []
    with suppress(InputError):
        source = choose_columns(table, layout, with_target=False)[0]
    return TablePreview(
        sheets=table.worksheet.visible if table.worksheet else [],
        sheet=table.worksheet.name if table.worksheet else asked.sheet,
        columns=table.keys + table.names[table.width :],
        source=[column + 1 for column in source],
        rows=len(table.rows),
        first_rows=[
            [
                joined_text(cell)[:_SHOWN_CHARACTERS]
                for cell in (table.cell(row, i) for i in range(len(table.names)))
            ]
            for row in islice(table.rows, _SHOWN_ROWS)
        ],
    )


def _work(model: Predictor, data: bytes, asked: TableQuery) -> tuple[Table, list[Job]]:
    table, layout = _read(model, data, asked)
    check_has_text(table, columns := choose_columns(table, layout, with_target=False)[0])
    if _new_name(asked).endswith((".xlsx", ".xlsm")):
        check_fits(table)
    return table, jobs_of(table, table.texts(columns), model.task)


def _new_name(asked: TableQuery) -> str:
    """A format that cannot be written, or that would hold no sources, comes back as xlsx."""
    name = PureWindowsPath(asked.name)
    suffix = name.suffix.lower() if name.suffix.lower() in (*TABLE_SUFFIXES, ".xlsm") else ".xlsx"
    return f"{name.stem}-done{suffix}"


def _result(
    model: Predictor,
    table: Table,
    jobs: list[Job],
    rows: list[DecodeResult],
    settings: DecodingSettings,
    asked: TableQuery,
) -> dict[str, object]:
    """Return the new file's name, the file in base64, and any warnings."""
    with tempfile.TemporaryDirectory() as folder, at_most(MAX_UNPACKED, MAX_TABLE_CELLS):
        path = Path(folder, f"table.{_new_name(asked).rpartition('.')[2]}")
        lost = write_predictions(table, [row.outputs for row in rows], path, asked.confidence)
        file = base64.b64encode(path.read_bytes()).decode()
    (row_warnings := model.row_warnings(settings)).add(jobs, rows)
    findings = *table.findings, *row_warnings.findings(), *lost
    warnings = [RowWarning.of(finding).model_dump() for finding in findings]
    return {"name": _new_name(asked), "file": file} | ({"warnings": warnings} if warnings else {})
