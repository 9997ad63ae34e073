"""The route for a list of texts: `/v1/predict`."""

from fastapi import FastAPI, Request

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.alignment import align
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Prediction
from zhaiyao.server.batching import Batcher
from zhaiyao.server.explanations import output_notes, row_findings
from zhaiyao.server.lengths import LengthLimits
from zhaiyao.server.schemas import (
    MAX_TRACED,
    Details,
    Output,
    PredictRequest,
    PredictResponse,
    warnings_field,
)
from zhaiyao.tables.cells import source_text


def add_text_routes(app: FastAPI, model: Predictor, batcher: Batcher) -> None:
    @app.post("/v1/predict", response_model_exclude_none=True)
    async def predict(request: PredictRequest, http: Request) -> PredictResponse:
        """Return an output for each text, in order. A blank text gets a blank output."""
        if request.trace and len(request.texts) > MAX_TRACED:
            raise InputError(_("At most {most} texts can be traced at once.", most=MAX_TRACED))
        limits = LengthLimits(model, request.n_best, request)
        jobs = [
            DecodeJob(i, source_text(text, model.task)) for i, text in enumerate(request.texts, 1)
        ]

        def describe(job: DecodeJob, output: Prediction) -> Output:
            described = Output(
                text=output,
                confidence=output.confidence,
                not_in_source=output.not_in_source,
                review=output.review,
            )
            if request.trace:
                described.parts = align(model, job.text, output)
                described.length, described.unit = limits.measure(job, output)
                described.notes = list(output_notes(model, job, output, limits))
            return described

        def details(job: DecodeJob, result: DecodeResult) -> Details:
            outputs = [describe(job, output) for output in result.outputs if output]
            return Details(outputs=outputs, source=job.text if request.trace else None)

        def respond(results: list[DecodeResult]) -> PredictResponse:
            results = limits.fit(jobs, results)
            findings = row_findings(model, jobs, results, limits)
            unmet = [
                row - 1 for finding in findings if finding.kind == "unmet" for row in finding.rows
            ]
            with_details = request.details or request.trace or request.n_best > 1
            return PredictResponse(
                predictions=[result.outputs[0] for result in results],
                unmet=unmet or None,
                details=list(map(details, jobs, results)) if with_details else None,
                **warnings_field(findings),
            )

        return await batcher.decode(http, jobs, request.n_best, limits.settings, respond)
