"""The application: its routes, its web page and its error handling."""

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
from zhaiyao.server.chat import OPENAI_PATHS, add_chat_routes
from zhaiyao.server.guard import Guard, error_response
from zhaiyao.server.monitoring import Metrics, Monitor
from zhaiyao.server.tables import add_table_routes
from zhaiyao.server.texts import add_text_routes

# For `sys.setswitchinterval`: after each torch operation, a small request's thread waits this many
# seconds to get the GIL back from a large one's.
_SWITCH_INTERVAL = 0.0002

_PAGE_FILES = {
    "/": ("server/page/index.html", "text/html"),
    "/page.css": ("server/page/page.css", "text/css"),
    "/page.js": ("server/page/page.js", "text/javascript"),
    "/words.js": ("server/page/words.js", "text/javascript"),
    "/theme.css": ("results/templates/theme.css", "text/css"),
}


def create_app(
    model_like: ModelLike, key: str | None = None, hosts: Collection[str] = (), device: str = "cpu"
) -> FastAPI:
    """Return the ASGI application for a model. See `Guard` for the key and the hosts."""
    # The thread that loads the model also decodes: torch is slower once a second one has used it.
    thread = ThreadPoolExecutor(1, "model")
    model = thread.submit(load, model_like, device).result()
    name = PureWindowsPath(model.name).name or "model"  # never reveal the whole path
    metrics = Metrics()
    batcher = Batcher(model, thread, metrics.batches.observe)
    metrics.queued.set_function(lambda: batcher.queued)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(batcher.run())
        previous_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        yield
        sys.setswitchinterval(previous_interval)
        task.cancel()

    # FastAPI's documentation pages are turned off because they load from a CDN.
    app = FastAPI(
        title="zhaiyao",
        version=zhaiyao.__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(
            (InputError, RequestValidationError, HTTPException), _handle_error
        ),
    )
    add_text_routes(app, model, batcher)
    add_chat_routes(app, model, name, batcher)
    add_table_routes(app, model, batcher)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Report that the server is up."""
        return {"status": "ok"}

    @app.get("/v1/model")
    async def about() -> dict[str, object]:
        """Describe the model, and its default decoding settings."""
        return {"name": name, "task": model.task, "decoding": model.decoding}

    @app.get("/metrics", response_class=Response)
    async def counts() -> Response:
        """Return the metrics in Prometheus's text format."""
        return Response(
            prometheus.generate_latest(metrics.registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )

    for path in _PAGE_FILES:
        app.add_api_route(path, _page_file, include_in_schema=False)
    app.add_middleware(Guard, key=key, hosts=hosts, open_paths=[*_PAGE_FILES, "/health"])
    app.add_middleware(Monitor, metrics=metrics)
    return app


async def _page_file(request: Request) -> Response:
    file, media_type = _PAGE_FILES[request.scope["route"].path]
    return Response(resources.files("zhaiyao").joinpath(file).read_bytes(), media_type=media_type)


async def _handle_error(request: Request, error: Exception) -> Response:
    """Answer a bad request with its reason, or with the first field that failed validation."""
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    status = 400 if request.url.path.startswith(OPENAI_PATHS) else 422
    if not isinstance(error, RequestValidationError):
        return error_response(status, str(error))
    problem = error.errors()[0]
    if len(problem["loc"]) == 1 or problem["type"] == "json_invalid":
        return error_response(status, "Send a JSON object, with Content-Type: application/json.")
    field = ".".join(map(str, problem["loc"][1:]))
    return error_response(status, f"{field}: {problem['msg']}.", param=field)
