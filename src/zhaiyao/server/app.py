"""The application: its routes, its page, and what becomes of errors."""

import asyncio
import sys
from collections.abc import AsyncIterator, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib import resources
from pathlib import PureWindowsPath

import prometheus_client as prometheus
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

import zhaiyao
from zhaiyao.errors import InputError
from zhaiyao.inference.loading import ModelLike, load
from zhaiyao.server.batching import Batcher
from zhaiyao.server.chat import ROUTES, chat_routes
from zhaiyao.server.guard import Guard, refusal
from zhaiyao.server.monitoring import Metrics, Monitor
from zhaiyao.server.tables import table_routes
from zhaiyao.server.texts import text_routes

# Seconds. After each of its operations, a small request waits so long for a large one's thread.
_SWITCH_INTERVAL = 0.0002

_PAGE = {
    "/": ("server/page/index.html", "text/html"),
    "/page.css": ("server/page/page.css", "text/css"),
    "/page.js": ("server/page/page.js", "text/javascript"),
    "/words.js": ("server/page/words.js", "text/javascript"),
    "/theme.css": ("results/templates/theme.css", "text/css"),
}


def create_app(
    named: ModelLike, key: str | None = None, hosts: Collection[str] = (), device: str = "cpu"
) -> FastAPI:
    """Return the ASGI application for a model. See `Guard` for the key and the hosts."""
    # The thread that loads the model also decodes: torch is slower once a second one has used it.
    thread = ThreadPoolExecutor(1, "model")
    model = thread.submit(load, named, device).result()
    metrics, name = Metrics(), PureWindowsPath(model.name).name or "model"  # never a whole path
    batcher = Batcher(model, thread, metrics.batches.observe)
    metrics.queued.set_function(lambda: batcher.queued)

    @asynccontextmanager
    async def working(app: FastAPI) -> AsyncIterator[None]:
        task, usual = asyncio.create_task(batcher.run()), sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        yield
        sys.setswitchinterval(usual)
        task.cancel()

    # The stock documentation pages load from a CDN.
    app = FastAPI(
        title="zhaiyao",
        version=zhaiyao.__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=working,
    )
    app.include_router(text_routes(model, batcher))
    app.include_router(chat_routes(model, name, batcher))
    app.include_router(table_routes(model, batcher))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Say that the server is up."""
        return {"status": "ok"}

    @app.get("/v1/model")
    async def about() -> dict[str, object]:
        """Describe the model, and its own decoding settings."""
        return {"name": name, "task": model.task, "decoding": model.decoding}

    @app.get("/metrics", response_class=Response)
    async def counts() -> Response:
        """Give the counts that Prometheus reads."""
        text = prometheus.generate_latest(metrics.registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)

    for path in _PAGE:
        app.add_api_route(path, _page_file, include_in_schema=False)
    for kind in InputError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, key=key, hosts=hosts, open_paths=[*_PAGE, "/health"])
    app.add_middleware(Monitor, metrics=metrics)
    return app


async def _page_file(request: Request) -> Response:
    file, kind = _PAGE[request.scope["route"].path]
    return Response(resources.files("zhaiyao").joinpath(file).read_bytes(), media_type=kind)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    status = 400 if request.url.path.startswith(ROUTES) else 422
    if not isinstance(error, RequestValidationError):
        return refusal(status, str(error))
    problem = error.errors()[0]
    if len(problem["loc"]) == 1 or problem["type"] == "json_invalid":
        return refusal(status, "Send a JSON object, with Content-Type: application/json.")
    field = ".".join(map(str, problem["loc"][1:]))
    return refusal(status, f"{field}: {problem['msg']}.", param=field)
