"""The whole job at once: learn from the rows that have a target, and predict for the others."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from zhaiyao.config import Task
from zhaiyao.data.columns import choose_columns, find_column, remember
from zhaiyao.data.privacy import as_private_as
from zhaiyao.data.reading import Data, files_of, read_table
from zhaiyao.data.rows import targets_of
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.data.writing import check_output
from zhaiyao.errors import InputError, count_of
from zhaiyao.interrupts import note_saved, saved_note
from zhaiyao.parallel.launch import join
from zhaiyao.predictors.folder import config_in
from zhaiyao.predictors.jobs import Found
from zhaiyao.predictors.loading import ModelLike, load_trained
from zhaiyao.predictors.sharing import help_with
from zhaiyao.presets.resolving import given_settings, with_flags
from zhaiyao.results import Filled, OnProgress, ignore_progress
from zhaiyao.workflows.table_work import Work, jobs_of
from zhaiyao.workflows.train import fresh_settings, train

log = logging.getLogger(__name__)

_DEFAULT_TIME = "5m"
_BUDGET = {"training.time", "training.epochs", "training.steps"}


def fill(
    data: Data,
    out: str | Path,
    *,
    model: str | Path | None = None,
    confidence: bool = False,
    keep_column: str | int | None = None,
    source: ColumnNames = None,
    target: ColumnNames = None,
    group: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    time: str | float | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    task: Task | None = None,
    preset: str | None = None,
    settings: Mapping[str, object] | None = None,
    pretrained: str | Path | None = None,
    start_from: ModelLike | None = None,
    resume: bool = False,
    device: str = "cpu",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Filled:
    """Write the table to `out`, with a prediction for each row that has a source and no target.

    The model is saved in the folder `model`: for done.xlsx, by default done.model. With no budget
    it trains for five minutes at most. The other arguments are as for `train`.
    """
    out, folder = Path(out), Path(model or Path(out).with_suffix(".model"))
    flags = {"time": time, "epochs": epochs, "steps": steps, "pretrained": pretrained}
    given = with_flags(settings, task=task, **flags)
    planned, known = _task_and_columns(folder if resume else None, start_from, preset, given)
    if planned == "lm":
        raise InputError("A language model has no targets to fill in. Use train and predict.")
    layout = Layout(
        Columns.of(source, target), known, sheet, encoding, header, header_row, separator
    )
    layout = replace(layout, translation=planned == "translate")
    table = read_table(data, layout).in_memory()
    sides = choose_columns(table, layout)
    rows = zip(table.texts(sides[0]), targets_of(table, sides[1]), strict=True)
    texts = ["" if targets else text for text, targets in rows]
    if not (count := sum(map(bool, texts))):
        raise InputError(f"Every text in {table.name} has a target, so there is none to fill in.")
    kept = None if keep_column is None else find_column(table, keep_column)
    jobs = jobs_of(table, texts, planned, kept)
    check_output(table, out, overwrite, inputs := files_of(data, layout))
    log.info("%s to fill in.", count_of(count, "row"))

    blank: list[object] = [""] * table.width
    others = [blank if text else row for text, row in zip(texts, table.rows, strict=True)]
    columns, unbounded = remember(table, *sides), _BUDGET.isdisjoint(given_settings(None, given))
    with as_private_as(inputs):
        trained = train(
            replace(table, rows=others),
            folder,
            source=columns.source,
            target=columns.target,
            group=group,
            time=_DEFAULT_TIME if unbounded and not resume else time,
            epochs=epochs,
            steps=steps,
            seed=seed,
            task=task,
            preset=preset,
            settings=settings,
            pretrained=pretrained,
            start_from=start_from,
            resume=resume,
            device=device,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    assert trained.training
    if not (team := join()).leads:
        help_with(team, trained)
        return Filled(out, folder, {}, trained.training)
    found: Found = []
    try:
        work = Work(table, lambda: [jobs], 1, trained.decoding)
        with as_private_as(inputs):
            work.do(trained, team, out, confidence, on_progress, found.extend)
    except BaseException as error:
        if not saved_note(error):
            note_saved(error, folder)
        raise
    numbered = zip(table.numbers, texts, found, strict=True)
    return Filled(
        out, folder, {row: best for row, text, (best,) in numbered if text}, trained.training
    )


def _task_and_columns(
    resumed: Path | None, start_from: ModelLike | None, preset: str | None, given: dict[str, object]
) -> tuple[Task, Columns]:
    """Return what `train` is going to learn, and any columns that its model remembers."""
    if resumed and (config := config_in(resumed)):
        return config["settings"].get("task", "summarize"), Columns.of(**config["columns"])
    if start_from is not None:
        earlier = load_trained(start_from)
        return earlier.task, earlier.columns
    return fresh_settings(preset, None, given).task, Columns()
