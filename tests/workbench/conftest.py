import socket
import sqlite3
import threading

import httpx
import pytest
import uvicorn

from tests.server.conftest import browser, firefox, new_page  # noqa: F401
from tests.workbench.projects import KEY, new_project, write_notes
from zhaiyao.server.workbench.app import create_workbench
from zhaiyao.store.projects.folder import ProjectsFolder


@pytest.fixture
def projects_folder(tmp_path):
    return ProjectsFolder(tmp_path / "projects")


@pytest.fixture
def project(projects_folder):
    """Twelve rows, of which the first two have a summary."""
    return new_project(projects_folder, write_notes("notes.csv"))


@pytest.fixture
def site(projects_folder):
    """The address of a workbench that runs in a thread."""
    server = uvicorn.Server(uvicorn.Config(create_workbench(projects_folder, KEY), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(site):
    headers = {"Authorization": f"Bearer {KEY}"}
    with httpx.Client(base_url=f"{site}/api", headers=headers, timeout=120) as client:
        yield client


@pytest.fixture
def fill_disk(monkeypatch):
    """Return a switch: while it is on, no database can grow, as on a full disk."""
    connect = sqlite3.connect

    def limited(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # which means its present size
        return connection

    return lambda is_full: monkeypatch.setattr(sqlite3, "connect", limited if is_full else connect)
