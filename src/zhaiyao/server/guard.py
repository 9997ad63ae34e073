"""What every request must pass before it is read: its host, its origin, its key, size and pace."""

import asyncio
import ipaddress
import secrets
import socket
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zhaiyao.server.batching import busy
from zhaiyao.server.schemas import MAX_ARRIVING, MAX_BODY, MAX_UPLOAD, READ_TIMEOUT, SLOWEST

_POLICY = b"default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'"
_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
_CLOSE = {"Connection": "close"}
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass
class Guard:
    """ASGI middleware. `hosts` are names that the server goes by, besides the usual ones."""

    app: ASGIApp
    key: str | None
    hosts: Collection[str]
    open_paths: Collection[str]  # need no key

    def __post_init__(self) -> None:
        own = [socket.gethostname()] if self.key else []
        self._names = {name.lower() for name in ("localhost", *own, *self.hosts)}
        self._held = 0  # bytes of bodies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit, size = MAX_UPLOAD if scope["path"].startswith("/v1/tables") else MAX_BODY, 0
        clock = asyncio.get_running_loop().time
        began, arriving = clock(), True

        async def counted() -> Message:
            nonlocal size, arriving
            if not arriving:  # what comes now is the news that the client has gone
                return await receive()
            try:
                async with asyncio.timeout_at(min(clock(), began + size / SLOWEST) + READ_TIMEOUT):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The body came too slowly.", _CLOSE) from None
            more, arriving = len(message.get("body", b"")), message.get("more_body", False)
            size, self._held = size + more, self._held + more
            _check_size(size, limit)
            if self._held > MAX_ARRIVING and size > MAX_BODY:
                raise busy("Many large uploads are arriving already.")
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        headers, app = Headers(scope=scope), self.app
        try:
            self._check_caller(headers, scope["path"])
            _check_size(int(headers.get("content-length", 0)), limit)
        except HTTPException as error:
            app = refusal(error.status_code, error.detail, error.headers)
        try:
            return await app(scope, counted, with_headers)
        finally:
            self._held -= size

    def _check_caller(self, headers: Headers, path: str) -> None:
        """A page elsewhere can point a name of its own at this computer, but not an address."""
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if not (_is_address(name := _name_in(f"//{host}")) or name in self._names):
            raise HTTPException(400, "This server does not go by that name. See --allow-host.")
        named = _name_in(origin) in map(str.lower, self.hosts)  # as it is behind a proxy
        if origin and origin.partition("://")[2] != host and not named:
            raise HTTPException(403, "Pages of other sites may not call this server.")
        scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
        if self.key and path not in self.open_paths and not (
            scheme.lower() == b"bearer" and secrets.compare_digest(given, self.key.encode())
        ):  # fmt: skip
            message = "Send the API key as Authorization: Bearer KEY."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def refusal(
    status: int, message: str, headers: Mapping[str, str] | None = None, param: str | None = None
) -> JSONResponse:
    """Return an error in the form that OpenAI's clients read too."""
    kind = "invalid_request_error" if status < 500 else "server_error"
    text = message.encode(errors="replace").decode()
    error = {"message": text, "type": kind, "param": param, "code": _CODES.get(status)}
    return JSONResponse({"error": error}, status, headers)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"The body may hold {limit >> 20} MB at most. Send it in parts.")


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False
