"""The checks on every request: its Host, Origin and API key, and its body's size and speed."""

import asyncio
import ipaddress
import secrets
import socket
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.server.batching import too_many_requests
from zhaiyao.server.error_handlers import error_response
from zhaiyao.server.schemas import MAX_BODY, MAX_UPLOAD

READ_TIMEOUT = 10  # seconds of silence within a body
_MIN_BYTES_PER_SECOND = 16_000  # of a body, after the first READ_TIMEOUT seconds
_MAX_BUFFERED_BYTES = 16 * MAX_UPLOAD  # in the bodies of all open requests

_SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass
class Guard:
    """ASGI middleware that rejects a request that fails a check, and adds security headers.

    Attributes:
        key: the API key that callers must send, if any.
        hosts: the server's host names, besides localhost and, with a key, the computer's own.
        open_paths: the paths that need no key.
        upload_paths: the starts of the paths whose body is a file, and so may be larger.
        max_upload: the most bytes of such a body.
    """

    app: ASGIApp
    key: str | None
    hosts: Collection[str]
    open_paths: Collection[str]
    upload_paths: tuple[str, ...] = ("/v1/tables",)
    max_upload: int = MAX_UPLOAD

    def __post_init__(self) -> None:
        hostname = [socket.gethostname()] if self.key else []
        self._allowed_hosts = {name.lower() for name in ("localhost", *hostname, *self.hosts)}
        self._buffered_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit = self.max_upload if scope["path"].startswith(self.upload_paths) else MAX_BODY
        clock = asyncio.get_running_loop().time
        started = clock()
        size, more_body = 0, True

        async def receive_within_limits() -> Message:
            nonlocal size, more_body
            if not more_body:  # only a disconnect can follow, and it has no deadline
                return await receive()
            try:
                async with asyncio.timeout_at(
                    min(clock(), started + size / _MIN_BYTES_PER_SECOND) + READ_TIMEOUT
                ):
                    message = await receive()
            except TimeoutError:
                reason = advice(
                    _("The body arrived too slowly."),
                    on_page=_("The upload was too slow. Check the connection, and try again."),
                )
                raise HTTPException(408, reason, {"Connection": "close"}) from None
            more_body = message.get("more_body", False)
            size += len(message.get("body", b""))
            self._buffered_bytes += len(message.get("body", b""))
            _check_size(size, limit)
            if self._buffered_bytes > _MAX_BUFFERED_BYTES and size > MAX_BODY:
                raise too_many_requests(_("Many large uploads are arriving already."))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        headers, app = Headers(scope=scope), self.app
        try:
            self._check_caller(headers, scope["path"])
            _check_size(int(headers.get("content-length", 0)), limit)
        except HTTPException as error:
            app = error_response(error.status_code, error.detail, error.headers)
        try:
            return await app(scope, receive_within_limits, send_with_headers)
        finally:
            self._buffered_bytes -= size

    def _check_caller(self, headers: Headers, path: str) -> None:
        """Check Host against DNS rebinding, Origin against cross-site requests, and the key.

        Any IP address is a valid Host: another site can point only a name at this computer.
        """
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        name = _hostname(f"//{host}")
        if not (_is_ip_address(name) or name in self._allowed_hosts):
            remedy = advice(_("See --allow-host."), on_page=_("Open the page by its IP address."))
            raise HTTPException(400, join_sentences(_("That host name is not allowed."), remedy))
        is_listed = _hostname(origin) in map(str.lower, self.hosts)  # as it is behind a proxy
        if origin and origin.partition("://")[2] != host and not is_listed:
            raise HTTPException(403, _("Pages of other sites may not call this server."))
        scheme, _space, token = headers.get("authorization", "").encode("latin-1").partition(b" ")
        if self.key and path not in self.open_paths and not (
            scheme.lower() == b"bearer" and secrets.compare_digest(token, self.key.encode())
        ):  # fmt: skip
            raise HTTPException(
                401,
                advice(
                    _("Send the API key as Authorization: Bearer KEY."),
                    on_page=_("This server needs its API key."),
                ),
                {"WWW-Authenticate": "Bearer"},
            )


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        most = limit // 2**20
        reason = _("The body is over {most} MB. Split it into smaller requests.", most=most)
        on_page = _("That is over the limit of {most} MB. Split it into smaller parts.", most=most)
        raise HTTPException(413, advice(reason, on_page))


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_ip_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False
