"""The child process of `jobs.py`."""

import json
import logging
import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from pydantic import TypeAdapter

from zhaiyao.errors import InputError, log
from zhaiyao.i18n import using_language
from zhaiyao.store.projects.project import Project
from zhaiyao.workflows.workbench.jobs import Task


def main() -> None:
    requests, replies = _take_over(sys.stdin, "r"), _take_over(sys.stdout, "w")
    request = json.loads(requests.readline())
    threading.Thread(target=_exit_at_end_of, args=[requests], daemon=True).start()
    log.setLevel(logging.ERROR)  # the warnings number rows as in no file of the user's

    def reply(message: object) -> None:
        replies.write(f"{json.dumps(message)}\n")
        replies.flush()

    from zhaiyao.workflows.workbench.rounds import run_task  # slow, as it imports torch

    try:
        with using_language(None, on_page=True):
            project = Project(Path(request["folder"]))
            task = TypeAdapter(Task).validate_python(request["task"])
            run_task(project, task, lambda progress: reply(asdict(progress)))
    except (InputError, OSError) as error:
        reply({"error": str(error)})
    os._exit(0)  # everything is committed, and unloading torch would take a second


def _take_over(stream: TextIO, mode: str) -> TextIO:
    """Return a private copy of a standard stream, so that no library reads or writes the pipe."""
    copy: TextIO = os.fdopen(os.dup(stream.fileno()), mode)  # type: ignore[assignment]
    os.dup2(os.open(os.devnull, os.O_RDWR), stream.fileno())
    return copy


def _exit_at_end_of(requests: TextIO) -> None:
    requests.read()
    os._exit(1)


if __name__ == "__main__":
    main()
