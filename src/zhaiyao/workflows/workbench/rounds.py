"""One round: train on the checked rows, and write a suggestion for each of the others.

The new model, the order of review and the first suggestions are committed together, so a round
that ends before that changes nothing. The other rows follow in the order of review.
"""

import shutil
from collections.abc import Sequence

from zhaiyao.inference.loading import load
from zhaiyao.inference.starter import STARTER
from zhaiyao.io.atomic import locked_folder
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Round, Suggestion
from zhaiyao.store.projects.rounds import (
    NewRound,
    add_round,
    current_model,
    list_rounds,
    pending_rows,
    shuffled_rows,
)
from zhaiyao.tables.table import Table
from zhaiyao.workflows.predict import predict
from zhaiyao.workflows.workbench.jobs import Progress, Task
from zhaiyao.workflows.workbench.learning import MODEL_FOLDERS, learn
from zhaiyao.workflows.workbench.suggesting import OnProgress, Suggest, suggest_in_chunks
from zhaiyao.workflows.workbench.teacher import teach

_SAMPLE_ROWS = 100  # that a round writes before it is saved. They are its random sample
_CHUNK_ROWS = 256
_N_BEST = 3


def run_task(project: Project, task: Task, on_progress: OnProgress) -> None:
    """Do a task in this process. The project is locked against any other meanwhile."""
    with locked_folder(project.folder):
        rounds = list_rounds(project)
        _remove_other_models(project, current_model(rounds))
        if task.lesson:
            teach(project, task.sheet, task.lesson, on_progress)
            return
        round, suggest = _begin(project, task, rounds, on_progress)
        _remove_other_models(project, round)
        ids, progress = pending_rows(project, round), Progress("filling")
        suggest_in_chunks(project, round, ids, suggest, _CHUNK_ROWS, progress, on_progress)


def _begin(
    project: Project, task: Task, rounds: Sequence[Round], on_progress: OnProgress
) -> tuple[Round, Suggest]:
    """Save a new round with its first rows, or return the sheet's own if that is to go on."""
    reused = current_model(rounds) if task.action == "fill" else None
    latest = current_model([round for round in rounds if round.sheet == task.sheet])
    if reused and latest and latest.model == reused.model:
        return latest, _suggester(project, latest.model)
    order = shuffled_rows(project, task.sheet)
    if reused:
        new = NewRound(task.sheet, reused.examples, reused.model)
    else:
        new = learn(project, task.sheet, order, rounds, on_progress)
    on_progress(Progress("writing"))
    suggest = _suggester(project, new.model)
    return add_round(project, new, order, suggest(order[:_SAMPLE_ROWS]) if order else []), suggest


def _suggester(project: Project, folder: str | None) -> Suggest:
    model = load(project.folder / folder if folder else STARTER)

    def suggest(ids: Sequence[int]) -> list[Suggestion]:
        table = Table("the project", ["source"], [[row.source] for row in project.rows(ids)])
        outputs = predict(model, table, source="source", n_best=_N_BEST)
        return [
            Suggestion(id, best, best.confidence, best.reasons, list(filter(None, others)))
            for id, (best, *others) in zip(ids, outputs, strict=True)
        ]

    return suggest


def _remove_other_models(project: Project, current: Round | None) -> None:
    """Delete the models of earlier rounds, and whatever a cancelled round left."""
    kept = (project.folder / current.model).parent if current and current.model else None
    for folder in project.folder.glob(f"{MODEL_FOLDERS}*"):
        if folder != kept:
            shutil.rmtree(folder, ignore_errors=True)
