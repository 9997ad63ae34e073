"""The routes that OpenAI's clients call. The last user message is the text."""

import json
import time
import uuid
from itertools import cycle, islice
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from zhaiyao.errors import InputError
from zhaiyao.inference.extractive import first_units
from zhaiyao.inference.jobs import DecodeResult, Job
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Prediction
from zhaiyao.server.batching import Batcher
from zhaiyao.server.schemas import MAX_CHARACTERS, MAX_WIDTH, RowWarning
from zhaiyao.tables.cells import source_text
from zhaiyao.text.units import choose_unit, count_units

ROUTES = "/v1/chat/", "/v1/models"  # whose mistakes are 400, as OpenAI's are

Length = Annotated[int | None, Field(ge=1, description="Only lowers the model's own limit.")]


class Content(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Content] | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class ChatRequest(BaseModel):
    """Other fields are ignored, as are the sampling settings unless this is a language model."""

    messages: list[Message] = Field(min_length=1)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    stop: str | Annotated[list[str], Field(max_length=4)] | None = None
    n: int | None = Field(1, ge=1, le=MAX_WIDTH)
    max_tokens: Length = None
    max_completion_tokens: Length = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None

    @property
    def text(self) -> str:
        said = [message.content or "" for message in self.messages if message.role == "user"]
        if not said:
            raise InputError("There is no message with the role user.")
        parts = [Content(type="text", text=said[-1])] if isinstance(said[-1], str) else said[-1]
        if any(part.type != "text" for part in parts):
            raise InputError("This model reads only text.")
        if len(text := "\n".join(part.text for part in parts)) > MAX_CHARACTERS:
            raise InputError(f"A text may have {MAX_CHARACTERS:,} characters at most.")
        return text


def chat_routes(model: Predictor, name: str, batcher: Batcher) -> APIRouter:
    router = APIRouter()
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "zhaiyao"}

    @router.get("/v1/models")
    async def models() -> dict[str, Any]:
        """List the one model. A chat may call it by any name."""
        return {"object": "list", "data": [card]}

    @router.get("/v1/models/{wanted:path}")
    async def one_model(wanted: str) -> dict[str, Any]:
        """Give the model's card."""
        if wanted != name:
            raise HTTPException(404, f"There is no such model. This server has {name}.")
        return card

    @router.post("/v1/chat/completions", response_model=None)
    async def complete(request: ChatRequest, http: Request) -> dict[str, Any] | Response:
        """Summarize, translate or continue the last user message."""
        job, n = Job(1, source_text(request.text, model.task)), request.n or 1
        # Chat tools send a temperature unasked, and a sampled summary is a worse one.
        sampling = {"temperature", "top_p", "seed"} if not model.task.is_seq2seq else set()
        options = request.model_dump(include=sampling)
        most, own = request.max_completion_tokens or request.max_tokens, model.decoding.max_length
        if most and own and most < own:
            options["max_length"] = most
        settings = model.settings_for(n, options)

        def respond(rows: list[DecodeResult]) -> dict[str, Any]:
            (row_warnings := model.row_warnings(settings)).add([job], rows)
            # There are always n choices, so some are alike if the model has fewer.
            outputs = islice(cycle(list(filter(None, rows[0].outputs)) or [Prediction()]), n)
            answers = [
                _ended(model.own_part(job.text, output), output.truncated, most, request.stop)
                for output in outputs
            ]
            warnings = [RowWarning.of(each).model_dump() for each in row_warnings.findings()]
            return _completion(name, job.text, answers) | (
                {"warnings": warnings} if warnings else {}
            )

        completion = await batcher.decode(http, [job], n, settings, respond)
        if not request.stream:
            return completion
        with_usage = bool(request.stream_options and request.stream_options.include_usage)
        events = [*map(json.dumps, _chunks(completion, with_usage)), "[DONE]"]
        return Response("".join(f"data: {e}\n\n" for e in events), media_type="text/event-stream")

    return router


def _ended(
    text: str, truncated: bool, most: int | None, stop: str | list[str] | None
) -> tuple[str, str]:
    """Return an answer up to its limit or its first stop sequence, and its `finish_reason`."""
    if most and count_units(text, unit := choose_unit([text])) > most:
        text, truncated = first_units(text, most, unit), True
    stops = [
        text.index(each)
        for each in ([stop] if isinstance(stop, str) else stop or ())
        if each and each in text
    ]
    return (text[: min(stops)], "stop") if stops else (text, "length" if truncated else "stop")


def _completion(name: str, prompt: str, answers: list[tuple[str, str]]) -> dict[str, Any]:
    read, *written = (count_units(t, choose_unit([t])) for t in (prompt, *(a for a, _ in answers)))
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": name,
        "choices": [
            {
                "index": index,
                "message": {"role": "assistant", "content": text, "refusal": None},
                "logprobs": None,
                "finish_reason": reason,
            }
            for index, (text, reason) in enumerate(answers)
        ],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": sum(written),
            "total_tokens": read + sum(written),
        },
    }


def _chunks(completion: dict[str, Any], with_usage: bool) -> list[dict[str, Any]]:
    """Return a chunk for each choice, and if asked a last one that has only the usage."""
    common = {key: value for key, value in completion.items() if key not in ("choices", "usage")}
    common |= {"object": "chat.completion.chunk"} | ({"usage": None} if with_usage else {})
    deltas = (
        {"delta" if key == "message" else key: value for key, value in choice.items()}
        for choice in completion["choices"]
    )
    chunks = [common | {"choices": [delta]} for delta in deltas]
    return chunks + [common | {"choices": [], "usage": completion["usage"]}] * with_usage
