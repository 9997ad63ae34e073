"""Prometheus metrics, and a log of failures that contains none of the user's text."""

import time
import traceback
from contextvars import Context
from dataclasses import dataclass

import prometheus_client as prometheus
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zhaiyao.errors import log
from zhaiyao.i18n import N_, _
from zhaiyao.server.error_handlers import error_response

INTERNAL_ERROR = N_("The server failed to process this request.")
_NO_RESPONSE = 499  # the status that nginx logs when the client disconnects first


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.requests = prometheus.Counter(
            "zhaiyao_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = prometheus.Histogram(
            "zhaiyao_request_seconds", "Time to answer.", ["route"], registry=registry
        )
        self.batches = prometheus.Histogram(
            "zhaiyao_batch_rows",
            "Rows decoded together.",
            buckets=[1, 4, 16, 64, 256],
            registry=registry,
        )
        self.queued = prometheus.Gauge("zhaiyao_queued_rows", "Rows waiting.", registry=registry)


@dataclass
class Monitor:
    """ASGI middleware that counts and times each request, and answers 500 if one raises."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), _NO_RESPONSE

        async def send_and_record(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_and_record)
        except ClientDisconnect:
            pass
        except Exception as error:
            log_failure(error)
            if status == _NO_RESPONSE:
                await error_response(500, _(INTERNAL_ERROR))(scope, receive, send_and_record)
        route = getattr(scope.get("route"), "path", "other")
        self.metrics.requests.labels(route, status).inc()
        return self.metrics.seconds.labels(route).observe(time.perf_counter() - started)


def log_failure(error: Exception) -> None:
    """Log an error's type and location, but not its message, which might quote a user's text."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    locations = ", ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)
    message = N_("A request failed with {kind} at {locations}.")
    # In an empty context, the language is the server's and not the request's.
    log.error(Context().run(_, message, kind=type(error).__name__, locations=locations))
