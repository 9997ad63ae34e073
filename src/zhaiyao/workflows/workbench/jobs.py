"""Running a round in a child process, so that the server stays responsive and can end it at once.

The child reads its `Task` as a line of JSON on stdin, and writes a line on stdout for each
`Progress`, or for an error. It exits when its stdin closes, as it does if the server is killed.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Literal

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, language
from zhaiyao.store.projects.project import Project

# -P keeps the working folder off the module path.
_COMMAND = sys.executable, "-P", "-m", "zhaiyao.workflows.workbench.worker"


@dataclass(frozen=True)
class TeacherChoice:
    """A MODEL name and, for `llm:NAME`, its options. Only the name is ever stored."""

    model: str
    url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    instruction: str = ""


@dataclass(frozen=True)
class Lesson:
    """The ids of the rows that a teacher is to write, and of those that it gets as examples."""

    teacher: TeacherChoice
    rows: list[int]
    examples: list[int]


@dataclass(frozen=True)
class Task:
    """What to do for a sheet: "train" and then fill it, or "fill" it with the project's model.

    With a `lesson`, a teacher writes some of its rows instead.
    """

    sheet: int
    action: Literal["train", "fill"] = "train"
    lesson: Lesson | None = None


@dataclass(frozen=True)
class Progress:
    """How far a round is.

    Attributes:
        stage: the round is saved when "writing" ends, and "filling" does the remaining rows.
        done: the fraction of the stage, if it is known.
        seconds_left: of the stage, if it is known.
        failed: the number of rows for which a teacher gave nothing.
    """

    stage: Literal["preparing", "training", "scoring", "writing", "filling", "teaching"]
    done: float | None = None
    seconds_left: float | None = None
    failed: int = 0


class Job:
    """A child process that does a task, with its latest `progress` and any `error`."""

    def __init__(self, project: Project, task: Task) -> None:
        self.progress = Progress("preparing")
        self.error: str | None = None
        self.cancelled = False
        self._crashed = _(
            "The work stopped unexpectedly, perhaps for lack of memory. Your summaries are saved. "
            "Close other programs, and try again."
        )
        self._process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"ZHAIYAO_LANG": language()},
            start_new_session=True,  # Ctrl-C is for the server, which then ends the child
        )
        request = json.dumps({"folder": str(project.folder.absolute()), "task": asdict(task)})
        self._reader = threading.Thread(target=self._converse, args=[request], daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    def cancel(self) -> None:
        """Kill the child. What it had not committed to the project is as if never done."""
        self.cancelled = self.cancelled or self.is_running
        self._process.kill()
        self._reader.join()

    def _converse(self, request: str) -> None:
        process = self._process
        assert process.stdin
        assert process.stdout
        with suppress(OSError), process:  # a dead child's pipe is broken
            process.stdin.write(f"{request}\n".encode())
            process.stdin.flush()
            for line in process.stdout:
                if not line.endswith(b"\n"):  # it was killed in mid-line
                    break
                if "error" in (message := json.loads(line)):
                    self.error = message["error"]
                else:
                    self.progress = Progress(**message)
        if process.wait() and not (self.cancelled or self.error):
            self.error = self._crashed


class Jobs:
    """The latest job of each project. A project runs one at a time."""

    def __init__(self) -> None:
        self._jobs: dict[Project, Job] = {}
        self._lock = threading.Lock()

    def latest(self, project: Project) -> Job | None:
        return self._jobs.get(project)

    def start(self, project: Project, task: Task) -> None:
        """Start a job. It takes over from one that is only filling in the remaining rows."""
        with self._lock:
            if (job := self._jobs.get(project)) and job.is_running:
                if job.progress.stage != "filling":
                    raise InputError(_("This project is still busy. Wait for it, or cancel."))
                job.cancel()
            self._jobs[project] = Job(project, task)

    def cancel(self, project: Project) -> None:
        with self._lock:
            if job := self._jobs.get(project):
                job.cancel()

    def cancel_all(self) -> None:
        for project in list(self._jobs):
            self.cancel(project)
