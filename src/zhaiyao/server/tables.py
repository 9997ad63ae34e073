"""The routes for a spreadsheet. It comes as a request's body, and nothing of it is kept."""

import asyncio
import base64
import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import StreamingResponse

from zhaiyao.config import DecodingSettings
from zhaiyao.data.cells import joined_text
from zhaiyao.data.columns import choose_columns
from zhaiyao.data.files import Content
from zhaiyao.data.reading import read_table
from zhaiyao.data.table import Columns, Layout, Table
from zhaiyao.data.workbooks import SeveralSheets, sheet_names
from zhaiyao.data.writing import TABLE_SUFFIXES, write_predictions
from zhaiyao.data.xlsx.writing import check_fits
from zhaiyao.errors import InputError
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.jobs import Found, Job
from zhaiyao.server.batching import Batcher, busy
from zhaiyao.server.monitoring import FAILED, log_failure
from zhaiyao.server.schemas import MAX_TABLE_ROWS, MAX_TABLES, TablePreview, TableQuery

_ROWS_AT_ONCE = 128  # other requests take their turn in between
_SHOWN_ROWS, _SHOWN_CHARACTERS = 4, 80
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}

Asked = Annotated[TableQuery, Query()]


def table_routes(model: Predictor, batcher: Batcher) -> APIRouter:
    places = asyncio.Semaphore(MAX_TABLES)

    async def place() -> AsyncIterator[None]:
        if places.locked():
            raise busy(f"{MAX_TABLES} tables are being worked on already.")
        async with places:
            yield

    router = APIRouter(dependencies=[Depends(place)])

    @router.post("/v1/tables/preview", openapi_extra=_BODY)
    async def preview(request: Request, asked: Asked) -> TablePreview:
        """List a table's sheets, columns and first rows."""
        return await asyncio.to_thread(_preview, model, await request.body(), asked)

    @router.post("/v1/tables/predict", openapi_extra=_BODY)
    async def predict(request: Request, asked: Asked) -> StreamingResponse:
        """Stream JSON lines: `done` and `total` rows, and last a `name` and a `file` in base64."""
        settings = model.settings_for(1, asked.decoding)
        table, jobs = await asyncio.to_thread(_work, model, await request.body(), asked)
        lines = (f"{json.dumps(event)}\n" async for event in events(table, jobs, settings, asked))
        return StreamingResponse(lines, media_type="application/x-ndjson")

    async def events(
        table: Table, jobs: list[Job], settings: DecodingSettings, asked: TableQuery
    ) -> AsyncIterator[dict[str, object]]:
        found: Found = []
        try:
            while len(found) < len(jobs):
                yield {"done": len(found), "total": len(jobs)}
                some = jobs[len(found) : len(found) + _ROWS_AT_ONCE]
                found += await batcher.ranked(some, 1, settings, patient=True)
            file = await asyncio.to_thread(_written, table, found, asked)
            yield {"done": len(found), "total": len(jobs), "name": _new_name(asked), "file": file}
        except InputError as error:
            yield {"error": {"message": str(error)}}
        except Exception as error:
            log_failure(error)
            yield {"error": {"message": FAILED}}

    return router


def _read(model: Predictor, data: bytes, asked: TableQuery) -> tuple[Table, Layout]:
    given = Columns.of(asked.source), model.columns, asked.sheet, asked.encoding, asked.header
    layout = Layout(*given, translation=model.task == "translate")
    table = read_table(Content(Path(PureWindowsPath(asked.name).name), data), layout)
    if len(table.rows) > MAX_TABLE_ROWS:
        raise InputError(f"A table may have {MAX_TABLE_ROWS:,} rows here. Use zhaiyao predict.")
    return table.in_memory(), layout


def _preview(model: Predictor, data: bytes, asked: TableQuery) -> TablePreview:
    try:
        table, layout = _read(model, data, asked)
    except SeveralSheets:
        return TablePreview(sheets=sheet_names(data))
    source: list[int] = []
    with suppress(InputError):
        source = choose_columns(table, layout, with_target=False)[0]
    return TablePreview(
        sheets=sheet_names(data),
        sheet=table.worksheet.name if table.worksheet else asked.sheet,
        columns=table.keys,
        source=[column + 1 for column in source],
        rows=len(table.rows),
        first_rows=[
            [joined_text(cell)[:_SHOWN_CHARACTERS] for cell in row]
            for row in islice(table.rows, _SHOWN_ROWS)
        ],
    )


def _work(model: Predictor, data: bytes, asked: TableQuery) -> tuple[Table, list[Job]]:
    table, layout = _read(model, data, asked)
    texts = table.texts(choose_columns(table, layout, with_target=False)[0])
    if _new_name(asked).endswith((".xlsx", ".xlsm")):
        check_fits(table)
    return table, list(map(Job, table.numbers, texts))


def _new_name(asked: TableQuery) -> str:
    """A format that cannot be written, or that would hold no sources, comes back as xlsx."""
    name = PureWindowsPath(asked.name)
    suffix = name.suffix.lower() if name.suffix.lower() in (*TABLE_SUFFIXES, ".xlsm") else ".xlsx"
    return f"{name.stem}-done{suffix}"


def _written(table: Table, found: Found, asked: TableQuery) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{_new_name(asked).rpartition('.')[2]}")
        write_predictions(table, found, path, asked.confidence)
        return base64.b64encode(path.read_bytes()).decode()
