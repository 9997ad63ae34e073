"""From a model to a running server."""

import ipaddress
import logging
import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING

from zhaiyao.errors import InputError, import_extra, log
from zhaiyao.i18n import _
from zhaiyao.inference.loading import ModelLike
from zhaiyao.interrupts import raising_on_termination
from zhaiyao.io.os_errors import os_reason

if TYPE_CHECKING:
    from fastapi import FastAPI

_MIN_KEY_LENGTH = 12
_SHUTDOWN_SECONDS = 120  # for the requests in flight to finish

_MAX_PORT = 65535


def serve(
    model: ModelLike,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    api_key: str | None = None,
    allow_host: Sequence[str] = (),
    device: str = "cpu",
) -> None:
    """Serve a model until Ctrl-C or SIGTERM. The arguments are the flags of `zhaiyao serve`."""
    require_serve_extra()
    from zhaiyao.server.app import create_app

    if api_key is not None and not (len(api_key) >= _MIN_KEY_LENGTH and api_key.isascii()):
        raise InputError(
            _("An API key needs {least} or more ASCII characters.", least=_MIN_KEY_LENGTH)
        )
    hosts = [allow_host] if isinstance(allow_host, str) else allow_host
    with listen(host, port, bool(api_key)) as listener:
        app = create_app(model, api_key, hosts, device)
        log.info(_("Serving at {url}. Ctrl-C stops it.", url=url_of(listener)))
        run_app(app, listener)


def require_serve_extra() -> None:
    """Say how to install the server's libraries, if one is missing."""
    for name in "uvicorn", "fastapi", "prometheus_client":
        import_extra(name, "serve")


def run_app(app: "FastAPI", listener: socket.socket) -> None:
    """Serve an application until Ctrl-C or SIGTERM, and log none of its users' text."""
    uvicorn = import_extra("uvicorn", "serve")
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    # The library's log messages name files, sheets and columns, which are the users' text too.
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with raising_on_termination():
            uvicorn.Server(config).run([listener])
    finally:
        log.setLevel(level)


def url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def listen(host: str, port: int, has_key: bool) -> socket.socket:
    """Return a listening socket. Any address but loopback needs an API key."""
    if not 0 <= port <= _MAX_PORT:
        raise InputError(_("--port must be from 0 to {most}.", most=_MAX_PORT))
    try:
        candidates = socket.getaddrinfo(host or "0.0.0.0", None, type=socket.SOCK_STREAM)
        family, *_details, address = candidates[0]
        if not (has_key or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(
                _(
                    "Other computers can reach {host}, so it needs a key. Set ZHAIYAO_API_KEY, or "
                    "give --api-key.",
                    host=host,
                )
            )
        listener = socket.create_server((address[0], port), family=family)
    except (OSError, UnicodeError) as error:
        reason = os_reason(error) if isinstance(error, OSError) else error
        raise InputError(
            _(
                "Cannot listen on {host}, port {port}: {reason}.",
                host=host,
                port=port,
                reason=reason,
            )
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    return listener
