"""The language of each request's messages, and whether they are worded for a web page."""

import os
from contextlib import suppress
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from zhaiyao.i18n import LANGUAGES, Language, language, using_language

PAGE_HEADER = "Zhaiyao-Page"  # marks a page's request, and names the language that it is shown in
COOKIE = "zhaiyao_language"  # set by a page's language switch


@dataclass
class Localizer:
    """ASGI middleware that handles each request within `using_language`. Add it last.

    In order of precedence, the language is the page's, the one that the server was started with by
    `--lang` or `ZHAIYAO_LANG`, the best one in Accept-Language, and that of the server's locale.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        chosen = (
            _known(request.headers.get(PAGE_HEADER, ""))
            or _known(request.cookies.get(COOKIE, ""))
            or (language() if os.environ.get("ZHAIYAO_LANG") else None)
            or _accepted(request.headers.get("accept-language", ""))
        )
        with using_language(chosen, on_page=PAGE_HEADER in request.headers):
            return await self.app(scope, receive, send)


def _known(tag: str) -> Language | None:
    """Return the language of a tag such as zh-Hans-CN, if there are messages in it."""
    primary = tag.strip().lower().partition("-")[0]
    return next((name for name in LANGUAGES if name == primary), None)


def _accepted(header: str) -> Language | None:
    """Return the known language with the highest weight in an Accept-Language header."""
    best, best_weight = None, 0.0
    for entry in header.replace(" ", "").lower().split(","):
        tag, _separator, weight = entry.partition(";q=")
        with suppress(ValueError):
            if _known(tag) and float(weight or 1) > best_weight:
                best, best_weight = _known(tag), float(weight or 1)
    return best
