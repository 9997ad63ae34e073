"""Starting the workbench, and opening it in a browser."""

import html
import secrets
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zhaiyao.errors import log
from zhaiyao.i18n import _
from zhaiyao.io.atomic import explain_write_errors
from zhaiyao.io.files import InputFile
from zhaiyao.server.running import listen, require_serve_extra, run_app, url_of
from zhaiyao.store.projects.folder import ProjectsFolder

# Not a hidden folder: its owner must be able to find it, and a sandboxed browser to read in it.
DEFAULT_PROJECTS = "~/zhaiyao-projects"


def app(
    table: str | Path | None = None,
    *,
    port: int = 0,
    projects: str | Path | None = None,
    browser: bool = True,
) -> None:
    """Run the workbench on this computer alone, until Ctrl-C or SIGTERM.

    Args:
        table: a file to begin with, as if it had been dropped on the page.
        port: 0 takes any that is free.
        projects: the folder that holds the projects. By default it is ~/zhaiyao-projects.
        browser: whether to open the page.
    """
    require_serve_extra()
    from zhaiyao.server.workbench.app import create_workbench
    from zhaiyao.server.workbench.uploads import Uploads

    projects_folder, uploads = (
        ProjectsFolder(Path(projects or DEFAULT_PROJECTS).expanduser().absolute()),
        Uploads(),
    )
    key = secrets.token_urlsafe(32)
    fragment = f"key={key}"  # which a browser sends to no server
    if table is not None:
        fragment += f"&upload={uploads.add(Path(table).name, InputFile(Path(table)).read_all())}"
    projects_folder.make()
    with listen("127.0.0.1", port, has_key=True) as listener:
        url = f"{url_of(listener)}/#{fragment}"
        log.info(_("The workbench is at {url}", url=url))
        log.info(
            _(
                "Projects are saved in {folder}. Keep this window open: Ctrl-C stops the "
                "workbench.",
                folder=projects_folder.folder,
            )
        )
        with _opened_in_browser(url, projects_folder.folder, browser):
            run_app(create_workbench(projects_folder, key, uploads), listener)


@contextmanager
def _opened_in_browser(url: str, folder: Path, wanted: bool) -> Iterator[None]:
    """Open a private file that redirects to `url`, since other users can see a command line."""
    if not wanted:
        yield
        return
    with explain_write_errors(folder):
        private = tempfile.TemporaryDirectory(prefix="open-", dir=folder)
    with private:
        page = Path(private.name, "workbench.html")
        with explain_write_errors(page):
            page.write_text(redirect_page(url), encoding="utf-8")
        # Some browsers' commands return only when the browser closes.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield


def redirect_page(url: str) -> str:
    link, words = html.escape(url), _("Open the workbench")
    return (
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0;url={link}">'
        f'<a href="{link}">{words}</a>'
    )
