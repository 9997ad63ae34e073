"""`/v1/predict`."""

from fastapi import APIRouter

from zhaiyao.errors import InputError
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.jobs import Found, Job
from zhaiyao.predictors.tracing import trace
from zhaiyao.results import Prediction
from zhaiyao.server.batching import Batcher
from zhaiyao.server.schemas import MAX_TRACED, Details, Output, PredictRequest, PredictResponse
from zhaiyao.text.demands import Demands


def text_routes(model: Predictor, batcher: Batcher) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/predict", response_model_exclude_none=True)
    async def predict(request: PredictRequest) -> PredictResponse:
        """Give an output for each text, in order, and a blank one for a blank text."""
        if request.trace and len(request.texts) > MAX_TRACED:
            raise InputError(f"At most {MAX_TRACED} texts can be traced at once.")
        settings = model.settings_for(request.n_best, request.decoding)
        jobs = [Job(number, text) for number, text in enumerate(request.texts, 1)]
        demands = Demands(settings.keep, settings.ban)

        def output(source: str, found: Prediction) -> Output:
            parts = trace(model, source, found) if request.trace else None
            return Output(text=found, parts=parts, **vars(found))

        def details(job: Job, found: list[Prediction]) -> Details:
            outputs = [output(job.text, each) for each in found if each]
            return Details(outputs=outputs, source=job.text if request.trace else None)

        def respond(found: Found) -> PredictResponse:
            best = [row[0] for row in found]
            own = map(model.own_part, (job.text for job in jobs), best)
            unmet = [i for i, text in enumerate(own) if jobs[i].text and not demands.met_by(text)]
            wanted = request.details or request.trace or request.n_best > 1
            more = list(map(details, jobs, found)) if wanted else None
            return PredictResponse(predictions=list(best), unmet=unmet or None, details=more)

        response: PredictResponse = await batcher.ranked(jobs, request.n_best, settings, respond)
        return response

    return router
