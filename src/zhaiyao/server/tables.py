"""The routes for a table. The file is the request's body, and nothing of it is stored."""

import asyncio
import base64
import json
import tempfile
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import FastAPI, Query, Request
from fastapi.responses import StreamingResponse

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor
from zhaiyao.io.files import InputFile
from zhaiyao.limits import lowered_limits
from zhaiyao.server.batching import Batcher, too_many_requests
from zhaiyao.server.explanations import row_findings
from zhaiyao.server.lengths import LengthLimits
from zhaiyao.server.monitoring import INTERNAL_ERROR, log_failure
from zhaiyao.server.previews import column_names, preview_upload, read_upload
from zhaiyao.server.schemas import (
    MAX_BODY,
    MAX_CELLS,
    MAX_UNPACKED,
    TablePreview,
    TableQuery,
    warnings_field,
)
from zhaiyao.tables.columns import check_has_text, choose_columns
from zhaiyao.tables.formats.workbooks.writing import check_fits
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import DETAILS, TABLE_SUFFIXES, write_predictions
from zhaiyao.workflows.table_prediction import jobs_of

_MAX_SMALL_ROWS = 2000  # a table with more rows, or over MAX_BODY characters, is large
_CHUNK_ROWS = 128  # other requests take their turn between chunks
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


def add_table_routes(app: FastAPI, model: Predictor, batcher: Batcher) -> None:
    # How many tables may be parsed, and decoded, at once. Large ones never block small ones.
    parsing = {"small": asyncio.Semaphore(2), "large": asyncio.Semaphore(1)}
    decoding = {"small": asyncio.Semaphore(16), "large": asyncio.Semaphore(2)}

    @app.post("/v1/tables/preview", openapi_extra=_FILE_BODY)
    async def preview(request: Request, query: Annotated[TableQuery, Query()]) -> TablePreview:
        """List a table's sheets, columns and first rows."""
        data = await request.body()  # before the semaphore, so that a slow client blocks nobody
        async with parsing["large" if len(data) > MAX_BODY else "small"]:
            return await asyncio.to_thread(preview_upload, *_upload(model, data, query))

    @app.post("/v1/tables/predict", openapi_extra=_FILE_BODY)
    async def predict(request: Request, query: Annotated[TableQuery, Query()]) -> StreamingResponse:
        """Stream JSON lines: `done` and `total` rows, and last a `name` and a `file` in base64."""
        limits = LengthLimits(model, 1, query)
        data = await request.body()
        async with parsing["large" if len(data) > MAX_BODY else "small"]:
            table, jobs = await asyncio.to_thread(_read_jobs, model, data, query)
        is_large = len(jobs) > _MAX_SMALL_ROWS or sum(len(job.text) for job in jobs) > MAX_BODY
        semaphore = decoding["large" if is_large else "small"]
        if semaphore.locked():
            raise too_many_requests(_("Too many tables are being processed already."))

        async def events() -> AsyncIterator[dict[str, object]]:
            results: list[DecodeResult] = []
            try:
                async with semaphore:  # released before the file is sent, which may be slow
                    for start in range(0, len(jobs), _CHUNK_ROWS):
                        yield {"done": start, "total": len(jobs)}
                        chunk = jobs[start : start + _CHUNK_ROWS]
                        results += await batcher.decode(
                            None, chunk, 1, limits.settings, partial(limits.fit, chunk)
                        )
                    output = await asyncio.to_thread(
                        _write_output, model, table, jobs, results, limits, query
                    )
                yield {"done": len(jobs), "total": len(jobs), **output}
            except InputError as error:
                yield {"error": {"message": str(error)}}
            except Exception as error:
                log_failure(error)
                yield {"error": {"message": _(INTERNAL_ERROR)}}

        return StreamingResponse(
            (f"{json.dumps(event)}\n" async for event in events()),
            media_type="application/x-ndjson",
        )


def _upload(model: Predictor, data: bytes, query: TableQuery) -> tuple[InputFile, ReadOptions]:
    options = ReadOptions.from_arguments(dict(query) | {"source": column_names(query.source)})
    file = InputFile(Path(PureWindowsPath(query.name).name), data)
    return file, options.for_model(model.task, model.columns)


def _read_jobs(model: Predictor, data: bytes, query: TableQuery) -> tuple[Table, list[DecodeJob]]:
    file, read_options = _upload(model, data, query)
    table = read_upload(file, read_options)
    columns = choose_columns(table, read_options, with_target=False)[0]
    check_has_text(table, columns)
    if _output_name(query).endswith((".xlsx", ".xlsm")):
        check_fits(table)
    return table, jobs_of(table, table.texts(columns), model.task)


def _output_name(query: TableQuery) -> str:
    """Name the output file. It is xlsx if the upload's format cannot be written with sources."""
    name = PureWindowsPath(query.name)
    suffix = name.suffix.lower() if name.suffix.lower() in (*TABLE_SUFFIXES, ".xlsm") else ".xlsx"
    return f"{name.stem}-done{suffix}"


def _write_output(
    model: Predictor,
    table: Table,
    jobs: list[DecodeJob],
    results: list[DecodeResult],
    limits: LengthLimits,
    query: TableQuery,
) -> dict[str, object]:
    """Return the new file's name, the file in base64, and any warnings."""
    with tempfile.TemporaryDirectory() as folder, lowered_limits(MAX_UNPACKED, MAX_CELLS):
        path = Path(folder, f"table.{_output_name(query).rpartition('.')[2]}")
        write_warnings = write_predictions(
            table, [result.outputs for result in results], path, DETAILS if query.confidence else ()
        )
        file = base64.b64encode(path.read_bytes()).decode()
    row_warnings = row_findings(model, jobs, results, limits)
    return {
        "name": _output_name(query),
        "file": file,
        **warnings_field([*table.findings, *row_warnings, *write_warnings]),
    }
