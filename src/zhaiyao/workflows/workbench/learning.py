"""Training a project's next model on its checked rows, and on any that a teacher wrote."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from zhaiyao.config.resolving import UserSettings
from zhaiyao.progress import reporting
from zhaiyao.results import Event, Training, TrainingProgress
from zhaiyao.store.files import CHECKPOINT
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Round, Row
from zhaiyao.store.projects.rounds import NewRound, current_model
from zhaiyao.tables.cells import Grid
from zhaiyao.tables.table import Table
from zhaiyao.workflows.distillation.student import can_train_on, train_student
from zhaiyao.workflows.distillation.teaching import passes_checks
from zhaiyao.workflows.fill import fill
from zhaiyao.workflows.train import train
from zhaiyao.workflows.workbench.jobs import Progress
from zhaiyao.workflows.workbench.suggesting import OnProgress
from zhaiyao.workflows.workbench.teacher import as_pairs

MODEL_FOLDERS = "round-"  # the start of their names

_ADAPTATION_ROWS = 256  # unchecked rows whose wording the first model learns. It takes seconds
_FIRST_TIME = "4m"
_RETRAINING: dict[str, Any] = {"time": "12s", "epochs": 3, "settings": {"learning_rate": 0.001}}
# A model of fewer rows is soon trained afresh, and gains nothing from being trained further.
_MIN_LEARNED = 400
_MAX_NEW_SHARE = 0.25  # of the rows that it has learned, which a short retraining can add


def learn(
    project: Project,
    sheet: int,
    unchecked: Sequence[int],
    rounds: Sequence[Round],
    on_progress: OnProgress,
) -> NewRound:
    """Train in a new folder. With too few rows to learn from, the round is the starter's."""
    checked = sum(sum(s.counts.values()) - s.counts["open"] for s in project.sheets())
    rows = project.examples()
    examples = [row for row in rows if row.state != "open"]
    taught = [row for row in rows if row.state == "open" and passes_checks(row.reasons)]
    has_examples, has_taught = (
        can_train_on([r.source for r in some]) for some in (examples, taught)
    )
    if not (has_examples or has_taught):
        return NewRound(sheet, checked)

    def show(event: Event) -> None:
        if isinstance(event, TrainingProgress) and event.done == 1:
            on_progress(Progress("scoring"))
        elif isinstance(event, TrainingProgress):
            on_progress(Progress("training", event.done, event.seconds_left))

    folder = project.folder / f"{MODEL_FOLDERS}{uuid.uuid4().hex[:8]}" / "model"
    options: dict[str, Any] = {"source": "source", "target": "target", "on_progress": show}
    is_first = not any(round.model for round in rounds)
    if has_examples and (earlier := _model_to_continue(rounds, len(examples), len(taught))):
        options |= {"start_from": project.folder / earlier, **_RETRAINING}
        training = train(_table(examples), folder, **options).training
    elif has_taught:
        with reporting(show):
            user = UserSettings(overrides={"time": _FIRST_TIME})
            training = train_student(as_pairs(examples), as_pairs(taught), folder, user).training
    elif is_first and (others := project.rows(unchecked[:_ADAPTATION_ROWS])):
        table, scratch = _table(examples, others), folder.with_name("rows.jsonl")
        training = fill(table, scratch, model=folder, time=_FIRST_TIME, **options).training
    else:
        training = train(_table(examples), folder, time=_FIRST_TIME, **options).training
    assert training
    _keep_only_model(folder)
    # With no rows of a person's, the scores measure only agreement with the teacher.
    verdict = _verdict(training, examples) if has_examples else None
    return NewRound(sheet, checked, folder.relative_to(project.folder).as_posix(), verdict=verdict)


def _model_to_continue(rounds: Sequence[Round], examples: int, taught: int) -> str | None:
    """Return the current model, if a short retraining can teach it the new rows."""
    current = current_model(rounds)
    if not (current and current.model):
        return None
    trained = next(round for round in rounds if round.model == current.model)
    if taught and any(round.teacher for round in rounds if round.id > trained.id):
        return None
    learned, new = trained.examples + taught, examples - trained.examples
    is_enough = learned >= _MIN_LEARNED and new <= _MAX_NEW_SHARE * learned
    return current.model if is_enough else None


def _table(examples: Sequence[Row], unlabelled: Sequence[Row] = ()) -> Table:
    rows: Grid = [[row.source, row.text] for row in examples]
    rows += [[row.source, ""] for row in unlabelled]
    return Table("the project", ["source", "target"], rows)


def _verdict(training: Training, examples: Sequence[Row]) -> dict[str, Any]:
    """Return the verdict's facts, with the rows numbered as in the user's file."""
    numbers = [examples[place - 1].number for place in training.verdict.rows_to_fix]
    return asdict(replace(training.verdict, rows_to_fix=numbers))


def _keep_only_model(folder: Path) -> None:
    """Delete the checkpoint, which is large and never resumed, and the files beside the model."""
    for path in folder / CHECKPOINT, *folder.parent.iterdir():
        if path.is_file():
            path.unlink()
