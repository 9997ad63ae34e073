"""The folder that holds the projects."""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from zhaiyao.i18n import _
from zhaiyao.io.atomic import explain_write_errors, locked_folder
from zhaiyao.store.projects.database import DATABASE, NotFound, create_database
from zhaiyao.store.projects.project import Project

_PRIVATE = 0o700
_NAME = re.compile(r"\w[\w -]*")  # of a project's folder, which is the project's id


@dataclass(frozen=True)
class ProjectsFolder:
    """A folder of projects. Only their owner can open a project's folder."""

    folder: Path

    def make(self) -> None:
        """Create the folder, for its owner alone. One that exists keeps its permissions."""
        with explain_write_errors(self.folder):
            self.folder.mkdir(_PRIVATE, parents=True, exist_ok=True)

    def projects(self) -> list[Project]:
        """Return the projects, the one that changed last first."""
        folders = [path.parent for path in self.folder.glob(f"*/{DATABASE}")]
        projects = [Project(folder) for folder in folders if _NAME.fullmatch(folder.name)]
        return sorted(projects, key=changed_at, reverse=True)

    def open(self, id: str) -> Project:
        if not (_NAME.fullmatch(id) and (self.folder / id / DATABASE).is_file()):
            raise NotFound(_("This project does not exist. It may have been deleted."))
        return Project(self.folder / id)

    @contextmanager
    def new_project(self) -> Iterator[Project]:
        """Yield an empty project, and remove it again if the block fails."""
        self.make()
        folder = self.folder / f"{time.strftime('%Y-%m-%d')}-{secrets.token_hex(3)}"
        with explain_write_errors(folder):
            folder.mkdir(_PRIVATE)
        try:
            with explain_write_errors(folder):
                create_database(folder)
            yield Project(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def delete(self, id: str) -> None:
        """Delete a project and all its files, unless a round is running in it."""
        folder = self.open(id).folder
        with locked_folder(folder):
            pass
        with explain_write_errors(folder):
            shutil.rmtree(folder)


def changed_at(project: Project) -> float:
    return (project.folder / DATABASE).stat().st_mtime
