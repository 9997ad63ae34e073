"""The workbench's application: its routes, its page, and the checks on each request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response

from zhaiyao.server.error_handlers import add_error_handlers, error_response
from zhaiyao.server.guard import Guard
from zhaiyao.server.language import Localizer
from zhaiyao.server.monitoring import Metrics, Monitor
from zhaiyao.server.pages import add_page
from zhaiyao.server.workbench.projects import add_project_routes
from zhaiyao.server.workbench.rows import add_row_routes
from zhaiyao.server.workbench.uploads import MAX_FILE, UPLOAD_PATH, Uploads, add_upload_routes
from zhaiyao.store.projects.database import NotFound, StorageError
from zhaiyao.store.projects.folder import ProjectsFolder
from zhaiyao.store.projects.project import Conflict
from zhaiyao.workflows.workbench.jobs import Jobs

_STATUSES: dict[type[Exception], int] = {NotFound: 404, Conflict: 409, StorageError: 507}


def create_workbench(
    projects_folder: ProjectsFolder, key: str, uploads: Uploads | None = None
) -> FastAPI:
    """Return the ASGI application. Every route but the page's own files needs the `key`."""
    jobs = Jobs()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        jobs.cancel_all()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    add_error_handlers(app)
    for kind in _STATUSES:
        app.add_exception_handler(kind, _handle_store_error)
    add_upload_routes(app, projects_folder, uploads or Uploads())
    add_project_routes(app, projects_folder, jobs)
    add_row_routes(app, projects_folder)
    page_paths = add_page(app, Path(__file__).with_name("page"))
    app.add_middleware(
        Guard,
        key=key,
        hosts=(),
        open_paths=page_paths,
        upload_paths=(UPLOAD_PATH,),
        max_upload=MAX_FILE,
    )
    app.add_middleware(Monitor, metrics=Metrics())
    app.add_middleware(Localizer)
    return app


async def _handle_store_error(request: Request, error: Exception) -> Response:
    return error_response(_STATUSES[type(error)], str(error))
