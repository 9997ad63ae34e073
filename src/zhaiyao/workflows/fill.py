"""The whole job at once: learn from the rows that have a target, and predict for the others."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from zhaiyao.config import Task
from zhaiyao.data.columns import choose_columns, remember
from zhaiyao.data.reading import Data, files_of, read_table
from zhaiyao.data.rows import targets_of
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.data.writing import check_output
from zhaiyao.errors import InputError, count_of
from zhaiyao.interrupts import note_saved, saved_note
from zhaiyao.parallel.launch import join
from zhaiyao.predictors.jobs import Found
from zhaiyao.predictors.loading import ModelLike
from zhaiyao.predictors.sharing import help_with
from zhaiyao.results import Filled, OnProgress, ignore_progress
from zhaiyao.workflows.table_work import Work, jobs_of
from zhaiyao.workflows.train import train

log = logging.getLogger(__name__)

_DEFAULT_TIME = "5m"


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
    if task == "lm":
        raise InputError("A language model has no targets to fill in. Use train and predict.")
    out, folder = Path(out), Path(model or Path(out).with_suffix(".model"))
    layout = Layout(Columns.of(source, target), Columns(), sheet, encoding, header, separator)
    layout = replace(layout, translation=task == "translate")
    table = read_table(data, layout).in_memory()
    sides = choose_columns(table, layout)
    rows = zip(table.texts(sides[0]), targets_of(table, sides[1]), strict=True)
    texts = ["" if targets else text for text, targets in rows]
    if not (count := sum(map(bool, texts))):
        raise InputError(f"Every text in {table.name} has a target, so there is none to fill in.")
    jobs = jobs_of(table, texts, keep_column)
    check_output(table, out, overwrite, files_of(data, layout))
    log.info("%s to fill in.", count_of(count, "row"))

    blank: list[object] = [""] * table.width
    others = [blank if text else row for text, row in zip(texts, table.rows, strict=True)]
    columns, unbounded = remember(table, *sides), {time, epochs, steps} == {None}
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
        work.do(trained, team, out, confidence, on_progress, found.extend)
    except BaseException as error:
        if not saved_note(error):
            note_saved(error, folder)
        raise
    numbered = zip(table.numbers, texts, found, strict=True)
    return Filled(
        out, folder, {row: best for row, text, (best,) in numbered if text}, trained.training
    )
