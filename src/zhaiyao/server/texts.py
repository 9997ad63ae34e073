"""`/v1/predict`."""

from fastapi import APIRouter, Request

from zhaiyao.errors import InputError
from zhaiyao.inference.alignment import trace
from zhaiyao.inference.jobs import DecodeResult, Job
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Prediction
from zhaiyao.server.batching import Batcher
from zhaiyao.server.schemas import (
    MAX_TRACED,
    Details,
    Output,
    PredictRequest,
    PredictResponse,
    RowWarning,
)
from zhaiyao.tables.cells import source_text


def text_routes(model: Predictor, batcher: Batcher) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/predict", response_model_exclude_none=True)
    async def predict(request: PredictRequest, http: Request) -> PredictResponse:
        """Give an output for each text, in order, and a blank one for a blank text."""
        if request.trace and len(request.texts) > MAX_TRACED:
            raise InputError(f"At most {MAX_TRACED} texts can be traced at once.")
        settings = model.settings_for(request.n_best, request.decoding)
        jobs = [Job(i, source_text(text, model.task)) for i, text in enumerate(request.texts, 1)]

        def output(source: str, found: Prediction) -> Output:
            parts = trace(model, source, found) if request.trace else None
            return Output(text=found, parts=parts, **vars(found))

        def details(job: Job, found: list[Prediction]) -> Details:
            outputs = [output(job.text, each) for each in found if each]
            return Details(outputs=outputs, source=job.text if request.trace else None)

        def respond(rows: list[DecodeResult]) -> PredictResponse:
            (row_warnings := model.row_warnings(settings)).add(jobs, rows)
            findings, found = row_warnings.findings(), [row.outputs for row in rows]
            unmet = [row - 1 for each in findings if each.kind == "unmet" for row in each.rows]
            wanted = request.details or request.trace or request.n_best > 1
            return PredictResponse(
                predictions=[best for best, *_ in found],
                unmet=unmet or None,
                warnings=list(map(RowWarning.of, findings)) or None,
                details=list(map(details, jobs, found)) if wanted else None,
            )

        return await batcher.decode(http, jobs, request.n_best, settings, respond)

    return router
