"""What every request must pass before it is read: its host, its origin, its key and its size."""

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

from zhaiyao.server.schemas import MAX_BODY, MAX_UPLOAD

_POLICY = b"default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'"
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

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit, size = MAX_UPLOAD if scope["path"].startswith("/v1/tables") else MAX_BODY, 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            _check_size(size := size + len(message.get("body", b"")), limit)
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
        return await app(scope, counted, with_headers)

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


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """Return an error in the form that OpenAI's clients read too."""
    kind = "invalid_request_error" if status < 500 else "server_error"
    text = message.encode(errors="replace").decode()
    return JSONResponse({"error": {"message": text, "type": kind}}, status, headers)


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
