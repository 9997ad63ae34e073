"""The application: its routes, its web page and its middleware."""

import asyncio
import hashlib
import sys
from collections.abc import AsyncIterator, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path, PureWindowsPath

import prometheus_client as prometheus
from fastapi import FastAPI, Response

import zhaiyao
from zhaiyao.inference.loading import ModelLike, load
from zhaiyao.server.batching import Batcher
from zhaiyao.server.chat import add_chat_routes
from zhaiyao.server.error_handlers import add_error_handlers
from zhaiyao.server.guard import Guard
from zhaiyao.server.language import Localizer
from zhaiyao.server.monitoring import Metrics, Monitor
from zhaiyao.server.pages import add_page
from zhaiyao.server.tables import add_table_routes
from zhaiyao.server.texts import add_text_routes

# For `sys.setswitchinterval`: after each torch operation, a small request's thread waits this many
# seconds to get the GIL back from a large one's.
_SWITCH_INTERVAL = 0.0002


def create_app(
    model_like: ModelLike, key: str | None = None, hosts: Collection[str] = (), device: str = "cpu"
) -> FastAPI:
    """Return the ASGI application for a model. See `Guard` for the key and the hosts."""
    # The thread that loads the model also decodes: torch is slower once a second one has used it.
    thread = ThreadPoolExecutor(1, "model")
    model = thread.submit(load, model_like, device).result()
    name = PureWindowsPath(model.name).name or "model"  # never reveal the whole path
    model_id = hashlib.sha256(f"{name} {model.identity}".encode()).hexdigest()[:16]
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
    )
    add_error_handlers(app)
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
        return {"id": model_id, "name": name, "task": model.task, "decoding": model.decoding}

    @app.get("/metrics", response_class=Response)
    async def counts() -> Response:
        """Return the metrics in Prometheus's text format."""
        return Response(
            prometheus.generate_latest(metrics.registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )

    page_paths = add_page(app, Path(__file__).with_name("page"))
    app.add_middleware(Guard, key=key, hosts=hosts, open_paths=[*page_paths, "/health"])
    app.add_middleware(Monitor, metrics=metrics)
    app.add_middleware(Localizer)
    return app
