"""The routes that OpenAI's clients call. The last user message is the text."""

import json
import time
import uuid
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from zhaiyao.data.cells import joined_text
from zhaiyao.errors import InputError
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.jobs import Job
from zhaiyao.server.batching import Batcher
from zhaiyao.server.schemas import MAX_CHARACTERS, MAX_WIDTH
from zhaiyao.text.units import choose_unit, count_units

Length = Annotated[int | None, Field(ge=1, description="Only lowers the model's own limit.")]


class Content(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Content] | None = None


class ChatRequest(BaseModel):
    """Other fields are ignored, as are the sampling settings unless this is a language model."""

    messages: list[Message]
    stream: bool | None = False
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
        return joined_text(text)


def chat_routes(model: Predictor, name: str, batcher: Batcher) -> APIRouter:
    router, started = APIRouter(), int(time.time())

    @router.get("/v1/models")
    async def models() -> dict[str, Any]:
        """List the one model. A request may call it by any name."""
        card = {"id": name, "object": "model", "created": started, "owned_by": "zhaiyao"}
        return {"object": "list", "data": [card]}

    @router.post("/v1/chat/completions", response_model=None)
    async def complete(request: ChatRequest) -> dict[str, Any] | Response:
        """Summarize, translate or continue the last user message."""
        text, n, lm = request.text, request.n or 1, model.task == "lm"
        # Chat tools send a temperature unasked, and a sampled summary is a worse one.
        options = request.model_dump(include={"temperature", "top_p", "seed"}) if lm else {}
        most, own = request.max_completion_tokens or request.max_tokens, model.decoding.max_length
        if most and own and most < own:
            options["max_length"] = most
        (found,) = await batcher.ranked([Job(1, text)], n, model.settings_for(n, options))
        answers = [model.own_part(text, each) for each in found]

        messages = [{"role": "assistant", "content": answer} for answer in answers]
        key, kind = ("delta", ".chunk") if request.stream else ("message", "")
        unit = choose_unit([text])
        read, written = count_units(text, unit), count_units(" ".join(answers), unit)
        response = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": f"chat.completion{kind}",
            "created": int(time.time()),
            "model": name,
            "choices": [
                {"index": i, key: message, "finish_reason": "stop"}
                for i, message in enumerate(messages)
            ],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
        if not request.stream:
            return response
        events = f"data: {json.dumps(response)}\n\ndata: [DONE]\n\n"
        return Response(events, media_type="text/event-stream")

    return router
