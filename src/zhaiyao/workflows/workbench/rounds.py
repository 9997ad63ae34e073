"""One round: train on the checked rows, and write a suggestion for each of the others.

The new model, the order of review and the first suggestions are committed together, so a round
that ends before that changes nothing. The other rows follow in the order of review.
"""

import shutil
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

from zhaiyao.inference.loading import load
from zhaiyao.inference.predictor import Predictor
from zhaiyao.inference.starter import STARTER
from zhaiyao.io.atomic import locked_folder
from zhaiyao.results import Event, Training, TrainingProgress
from zhaiyao.store.files import CHECKPOINT
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Round, Row, Suggestion
from zhaiyao.store.projects.rounds import (
    NewRound,
    add_round,
    add_suggestions,
    current_model,
    list_rounds,
    pending_rows,
    shuffled_rows,
)
from zhaiyao.tables.table import Table
from zhaiyao.workflows.fill import fill
from zhaiyao.workflows.predict import predict
from zhaiyao.workflows.train import train
from zhaiyao.workflows.workbench.jobs import Progress, Task

OnProgress: TypeAlias = Callable[[Progress], None]

SAMPLE_ROWS = 100  # that a round writes before it is saved. They are its random sample

_CHUNK_ROWS = 256
_N_BEST = 3
_ADAPTATION_ROWS = 256  # unchecked rows whose wording the starter learns
_MIN_EXAMPLES = 2
_MAX_RESTARTED = 100  # examples. So few are learned in seconds, and scored by cross-validation
_FIRST_TIME = "4m"
_RETRAINING: dict[str, Any] = {"time": "12s", "epochs": 3}
_FOLDERS = "round-"


def run_task(project: Project, task: Task, on_progress: OnProgress) -> None:
    with locked_folder(project.folder):
        rounds = list_rounds(project)
        current = current_model(rounds)
        _remove_other_models(project, current)
        latest = current_model([round for round in rounds if round.sheet == task.sheet])
        if task.action == "fill" and current and latest and latest.model == current.model:
            _fill_rest(project, latest, _load(project, latest.model), on_progress)
            return

        order = shuffled_rows(project, task.sheet)
        if task.action == "fill" and current:
            new = NewRound(task.sheet, current.examples, current.model)
        else:
            new = _train(project, task.sheet, order, current, on_progress)
        on_progress(Progress("writing"))
        model = _load(project, new.model)
        round = add_round(project, new, order, _suggest(project, model, order[:SAMPLE_ROWS]))
        _remove_other_models(project, round)
        _fill_rest(project, round, model, on_progress)


def _train(
    project: Project,
    sheet: int,
    unchecked: Sequence[int],
    current: Round | None,
    on_progress: OnProgress,
) -> NewRound:
    """Train in a new folder. With too few examples, the round is the starter's."""
    examples = project.examples()
    if len({row.source for row in examples}) < _MIN_EXAMPLES:
        return NewRound(sheet, len(examples))

    def show(event: Event) -> None:
        if isinstance(event, TrainingProgress):
            is_done = event.done == 1
            on_progress(
                Progress("scoring")
                if is_done
                else Progress("training", event.done, event.seconds_left)
            )

    folder = project.folder / f"{_FOLDERS}{uuid.uuid4().hex[:8]}" / "model"
    options: dict[str, Any] = {"source": "source", "target": "target", "on_progress": show}
    if current and current.model and _continues(current, len(examples)):
        earlier = project.folder / current.model
        training = train(
            _table(examples), folder, start_from=earlier, **_RETRAINING, **options
        ).training
    elif others := project.rows(unchecked[:_ADAPTATION_ROWS]):
        scratch = folder.with_name("rows.jsonl")
        table = _table(examples, others)
        training = fill(table, scratch, model=folder, time=_FIRST_TIME, **options).training
    else:
        training = train(_table(examples), folder, time=_FIRST_TIME, **options).training
    assert training
    _keep_only_model(folder)
    name = folder.relative_to(project.folder).as_posix()
    return NewRound(sheet, len(examples), name, verdict=_verdict(training, examples))


def _continues(current: Round, examples: int) -> bool:
    """Return whether to train the current model further, which is quick, or to start again."""
    wants_more = current.verdict is not None and current.verdict["next_step"] == "train longer"
    return (examples > _MAX_RESTARTED or wants_more) and examples <= 2 * current.examples


def _table(examples: Sequence[Row], unlabelled: Sequence[Row] = ()) -> Table:
    rows: list[list[Any]] = [[row.source, row.text] for row in examples]
    rows += [[row.source, ""] for row in unlabelled]
    return Table("the project", ["source", "target"], rows)


def _verdict(training: Training, examples: Sequence[Row]) -> dict[str, Any]:
    """Return the verdict's facts, with the rows numbered as in the user's file."""
    verdict = training.verdict
    numbers = [examples[place - 1].number for place in verdict.rows_to_fix]
    return asdict(replace(verdict, rows_to_fix=numbers))


def _load(project: Project, model: str | None) -> Predictor:
    return load(project.folder / model if model else STARTER)


def _suggest(project: Project, model: Predictor, ids: Sequence[int]) -> list[Suggestion]:
    if not ids:
        return []
    table = Table("the project", ["source"], [[row.source] for row in project.rows(ids)])
    outputs = predict(model, table, source="source", n_best=_N_BEST)
    return [
        Suggestion(id, best, best.confidence, best.reasons, list(filter(None, others)))
        for id, (best, *others) in zip(ids, outputs, strict=True)
    ]


def _fill_rest(project: Project, round: Round, model: Predictor, on_progress: OnProgress) -> None:
    ids, started = pending_rows(project, round), time.monotonic()
    for done in range(0, len(ids), _CHUNK_ROWS):
        left = (time.monotonic() - started) * (len(ids) - done) / done if done else None
        on_progress(Progress("filling", done / len(ids), left))
        add_suggestions(project, round, _suggest(project, model, ids[done : done + _CHUNK_ROWS]))


def _keep_only_model(folder: Path) -> None:
    """Delete the checkpoint, which is large and never resumed, and the files beside the model."""
    for path in folder / CHECKPOINT, *folder.parent.iterdir():
        if path.is_file():
            path.unlink()


def _remove_other_models(project: Project, current: Round | None) -> None:
    """Delete the models of earlier rounds, and whatever a cancelled round left."""
    kept = project.folder / current.model if current and current.model else None
    for folder in project.folder.glob(f"{_FOLDERS}*"):
        if not (kept and kept.parent == folder):
            shutil.rmtree(folder, ignore_errors=True)
