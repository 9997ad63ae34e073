"""Serving a web page: its HTML, its own scripts and styles, and those that all pages share."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import jinja2
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse

from zhaiyao.i18n import Language, _, language, ngettext, pgettext, translations

_SERVER = Path(__file__).parent
_THEME = _SERVER.parent / "results/templates/theme.css"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}  # Windows' registry may be wrong
_MESSAGES_PATH = "/static/messages.js"


def add_page(app: FastAPI, folder: Path) -> list[str]:
    """Serve a folder's template `index.html` at /, and return the paths of all that is served.

    The folder's scripts and styles are under /page, and the shared ones under /static. None of it
    has any of the user's data, so it needs no key.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _SERVER / "static"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.globals.update(_=_, ngettext=ngettext, pgettext=pgettext, language=language)
    files = {
        "/static/theme.css": _THEME,
        **dict(_static_files(_SERVER / "static", "/static")),
        **dict(_static_files(folder, "/page")),
    }

    async def index() -> Response:
        return HTMLResponse(templates.get_template("index.html").render())

    async def messages() -> Response:
        return Response(_catalogue_module(language()), media_type=_MEDIA_TYPES[".js"])

    async def static_file(request: Request) -> Response:
        file = files[request.scope["route"].path]
        return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix])

    app.add_api_route("/", index, include_in_schema=False)
    app.add_api_route(_MESSAGES_PATH, messages, include_in_schema=False)
    for path in files:
        app.add_api_route(path, static_file, include_in_schema=False)
    return ["/", _MESSAGES_PATH, *files]


def _static_files(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for file in folder.rglob("*"):
        if file.suffix in _MEDIA_TYPES:
            yield f"{prefix}/{file.relative_to(folder).as_posix()}", file


@cache
def _catalogue_module(name: Language) -> str:
    """Return a language's gettext catalogue as a JavaScript module, for `i18n.js`."""
    # gettext has no public way to list a catalogue. A plural's key is (singular, form), and
    # Chinese has a single form.
    catalogue = getattr(translations(name), "_catalog", {})
    pairs = [[key if isinstance(key, str) else key[0], text] for key, text in catalogue.items()]
    return f"export default new Map({json.dumps([p for p in pairs if p[0]], ensure_ascii=False)});"
