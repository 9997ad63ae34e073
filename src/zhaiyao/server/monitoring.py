"""Counts for Prometheus, and a log of failures that holds none of the user's text."""

import logging
import time
import traceback
from dataclasses import dataclass

import prometheus_client as prometheus
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zhaiyao.server.guard import refusal

log = logging.getLogger(__name__)

FAILED = "The server failed at this request."
_GONE = 499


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
        self.queued = prometheus.Gauge("zhaiyao_queued_rows", "Rows that wait.", registry=registry)


@dataclass
class Monitor:
    """ASGI middleware that counts each request, and answers for one that fails."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), _GONE

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noted)
        except ClientDisconnect:
            pass
        except Exception as error:
            log_failure(error)
            if status == _GONE:
                await refusal(500, FAILED)(scope, receive, noted)
        route = getattr(scope.get("route"), "path", "other")
        self.metrics.requests.labels(route, status).inc()
        return self.metrics.seconds.labels(route).observe(time.perf_counter() - began)


def log_failure(error: Exception) -> None:
    """Say where it failed. The error's own message might quote a text."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)
    log.error("A request failed with %s at %s.", type(error).__name__, places)
