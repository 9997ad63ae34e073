"""The OpenAI-compatible routes. The last user message is the source text."""

import json
import time
import uuid
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, Field

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.extractive import first_units
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Prediction
from zhaiyao.server.batching import Batcher
from zhaiyao.server.schemas import MAX_CHARACTERS, MAX_HYPOTHESES, warnings_field
from zhaiyao.tables.cells import source_text
from zhaiyao.text.units import choose_unit, count_units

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
    n: int | None = Field(1, ge=1, le=MAX_HYPOTHESES)
    max_tokens: Length = None
    max_completion_tokens: Length = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None

    @property
    def text(self) -> str:
        """The text of the last user message."""
        contents = [message.content or "" for message in self.messages if message.role == "user"]
        if not contents:
            raise InputError(_("There is no message with the role user."))
        content = contents[-1]
        if isinstance(content, list) and any(part.type != "text" for part in content):
            raise InputError(_("This model reads only text."))
        text = content if isinstance(content, str) else "\n".join(part.text for part in content)
        if len(text) > MAX_CHARACTERS:
            raise InputError(_("A text may have {most:,} characters at most.", most=MAX_CHARACTERS))
        return text


def add_chat_routes(app: FastAPI, model: Predictor, name: str, batcher: Batcher) -> None:
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "zhaiyao"}

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        """List the one model. A chat request may call it by any name."""
        return {"object": "list", "data": [card]}

    @app.get("/v1/models/{wanted:path}")
    async def one_model(wanted: str) -> dict[str, Any]:
        """Describe the model."""
        if wanted != name:
            raise HTTPException(
                404, _("There is no such model. This server has {name}.", name=name)
            )
        return card

    @app.post("/v1/chat/completions", response_model=None)
    async def complete(request: ChatRequest, http: Request) -> dict[str, Any] | Response:
        """Summarize, translate or continue the last user message."""
        job, n = DecodeJob(1, source_text(request.text, model.task)), request.n or 1
        # Chat tools send a temperature by default, and sampling makes a summary worse.
        overrides = (
            {}
            if model.task.is_seq2seq
            else request.model_dump(include={"temperature", "top_p", "seed"})
        )
        max_tokens = request.max_completion_tokens or request.max_tokens
        if max_tokens and max_tokens < (model.decoding.max_length or 0):
            overrides["max_length"] = max_tokens
        settings = model.resolve_decoding(n, overrides)

        def respond(results: list[DecodeResult]) -> dict[str, Any]:
            findings = model.row_warnings(settings).add([job], results).findings()
            # There are always n choices, so they repeat if the model has fewer outputs.
            outputs = islice(cycle(list(filter(None, results[0].outputs)) or [Prediction()]), n)
            choices = [
                _choice(
                    i,
                    model.strip_prompt(job.text, output),
                    output.truncated,
                    max_tokens,
                    request.stop,
                )
                for i, output in enumerate(outputs)
            ]
            return _completion(name, job.text, choices) | warnings_field(findings)

        completion = await batcher.decode(http, [job], n, settings, respond)
        if not request.stream:
            return completion
        with_usage = bool(request.stream_options and request.stream_options.include_usage)
        events = [*map(json.dumps, _chunks(completion, with_usage)), "[DONE]"]
        return Response("".join(f"data: {e}\n\n" for e in events), media_type="text/event-stream")


def _choice(
    index: int, text: str, truncated: bool, max_tokens: int | None, stop: str | list[str] | None
) -> dict[str, Any]:
    """Return one of a completion's `choices`, cut at `max_tokens` or the first stop sequence."""
    if max_tokens and _count_tokens(text) > max_tokens:
        text, truncated = first_units(text, max_tokens, choose_unit([text])), True
    stop_sequences = [stop] if isinstance(stop, str) else stop or []
    end = min((text.index(s) for s in stop_sequences if s and s in text), default=None)
    return {
        "index": index,
        "message": {"role": "assistant", "content": text[:end], "refusal": None},
        "logprobs": None,
        "finish_reason": "length" if truncated and end is None else "stop",
    }


def _completion(name: str, prompt: str, choices: list[dict[str, Any]]) -> dict[str, Any]:
    prompt_tokens = _count_tokens(prompt)
    completion_tokens = sum(_count_tokens(choice["message"]["content"]) for choice in choices)
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": name,
        "choices": choices,
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        },
    }


def _count_tokens(text: str) -> int:
    """Count characters of Chinese, or words."""
    return count_units(text, choose_unit([text]))


def _chunks(completion: dict[str, Any], with_usage: bool) -> Iterator[dict[str, Any]]:
    """Yield a completion as a stream: a chunk per choice and, if asked, one with the usage."""
    common = {key: value for key, value in completion.items() if key not in ("choices", "usage")}
    common |= {"object": "chat.completion.chunk"} | ({"usage": None} if with_usage else {})
    for choice in completion["choices"]:
        yield common | {
            "choices": [
                {"delta" if key == "message" else key: value for key, value in choice.items()}
            ]
        }
    if with_usage:
        yield common | {"choices": [], "usage": completion["usage"]}
