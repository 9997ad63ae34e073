"""From a model to a running server."""

import ipaddress
import logging
import socket
from collections.abc import Sequence

from zhaiyao.errors import InputError, import_extra, log
from zhaiyao.i18n import _
from zhaiyao.inference.loading import ModelLike
from zhaiyao.interrupts import raising_on_termination

_MIN_KEY_LENGTH = 12
_SHUTDOWN_SECONDS = 120  # for the requests in flight to finish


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
    uvicorn, *_others = (
        import_extra(name, "serve") for name in ("uvicorn", "fastapi", "prometheus_client")
    )
    from zhaiyao.server.app import create_app

    if api_key is not None and not (len(api_key) >= _MIN_KEY_LENGTH and api_key.isascii()):
        raise InputError(
            _("An API key needs {least} or more ASCII characters.", least=_MIN_KEY_LENGTH)
        )
    hosts = [allow_host] if isinstance(allow_host, str) else allow_host
    with _listen(host, port, bool(api_key)) as listener:
        app = create_app(model, api_key, hosts, device)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        address, port = listener.getsockname()[:2]
        url_host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
        url = f"http://[{url_host}]:{port}" if ":" in url_host else f"http://{url_host}:{port}"
        log.info(_("Serving at {url}. Ctrl-C stops it.", url=url))
        # The library's log messages name files, sheets and columns, which are the users' text too.
        library_log = logging.getLogger("zhaiyao")
        level = library_log.level
        library_log.setLevel(logging.ERROR)
        try:
            with raising_on_termination():
                uvicorn.Server(config).run([listener])
        finally:
            library_log.setLevel(level)


def _listen(host: str, port: int, has_key: bool) -> socket.socket:
    """Return a listening socket. Any address but loopback needs an API key."""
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
    except (OSError, OverflowError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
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
