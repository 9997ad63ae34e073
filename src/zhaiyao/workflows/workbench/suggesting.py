"""Saving a round's suggestions chunk by chunk, so that a person can begin to review at once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Round, Suggestion
from zhaiyao.store.projects.rounds import add_suggestions
from zhaiyao.workflows.workbench.jobs import Progress

OnProgress: TypeAlias = Callable[[Progress], None]
Suggest: TypeAlias = Callable[[Sequence[int]], list[Suggestion]]
"""Returns suggestions for the rows with some ids. A row for which it has none has failed."""


def suggest_in_chunks(
    project: Project,
    round: Round,
    ids: Sequence[int],
    suggest: Suggest,
    chunk_rows: int,
    progress: Progress,
    on_progress: OnProgress,
) -> None:
    """Write the rows in order, and report how `progress` goes on."""
    started = time.monotonic()
    on_progress(replace(progress, done=0))
    for start in range(0, len(ids), chunk_rows):
        chunk = ids[start : start + chunk_rows]
        add_suggestions(project, round, suggestions := suggest(chunk))
        done = (start + len(chunk)) / len(ids)
        left = (time.monotonic() - started) * (1 - done) / done
        failed = progress.failed + len(chunk) - len(suggestions)
        on_progress(progress := Progress(progress.stage, done, left, failed))
