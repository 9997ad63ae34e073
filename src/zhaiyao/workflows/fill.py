"""`fill`: train on the rows that have a target, and predict for the others."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from zhaiyao.config.resolving import UserSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.data.rows import targets_of
from zhaiyao.distributed.launch import get_process_group
from zhaiyao.errors import InputError, count_of, log
from zhaiyao.inference.jobs import DecodeJob, Outputs
from zhaiyao.inference.loading import ModelLike
from zhaiyao.inference.sharding import run_decode_worker
from zhaiyao.interrupts import note_saved, saved_note
from zhaiyao.io.permissions import as_private_as
from zhaiyao.progress import reporting
from zhaiyao.report.command import format_command
from zhaiyao.results import Filled, OnProgress, ignore_progress
from zhaiyao.tables.columns import choose_columns, column_labels, find_column
from zhaiyao.tables.options import ColumnNames, ReadOptions
from zhaiyao.tables.reading import Data, read_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import check_output
from zhaiyao.workflows.table_prediction import TablePrediction, jobs_of
from zhaiyao.workflows.training_job import RunOptions, training_job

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
    arguments = dict(locals())
    out, folder = Path(out), Path(model or Path(out).with_suffix(".model"))
    user, inputs = UserSettings.from_arguments(arguments), DataOptions.from_arguments(arguments)
    if _BUDGET.isdisjoint(user.values) and not resume:
        user = replace(user, overrides={**user.overrides, "time": _DEFAULT_TIME})
    options = RunOptions(folder, start_from, resume, overwrite, device)
    with reporting(on_progress), as_private_as(inputs.files):
        with training_job(user, options) as job:
            task = job.settings.task
            table, jobs, labelled = _split(inputs.for_model(task, job.columns), task, keep_column)
            check_output(table, out, overwrite, inputs.files)
            log.info("%s to fill in.", count_of(sum(bool(row.text) for row in jobs), "row"))
            trained = job.run(labelled, format_command("fill", arguments, "data"))
        assert trained.training
        if not (process_group := get_process_group()).is_main:
            run_decode_worker(process_group, trained)
            return Filled(out, folder, {}, trained.training)
        outputs: Outputs = []
        try:
            prediction = TablePrediction(table, lambda: [jobs], 1, trained.decoding)
            prediction.run(trained, process_group, out, confidence, outputs.extend)
        except BaseException as error:
            if not saved_note(error):
                note_saved(error, folder)
            raise
    filled = {row.number: best for row, (best,) in zip(jobs, outputs, strict=True) if row.text}
    return Filled(out, folder, filled, trained.training)


def _split(
    inputs: DataOptions, task: Task, keep_column: str | int | None
) -> tuple[Table, list[DecodeJob], DataOptions]:
    """Return the table, a job for each row, and the labelled rows as training data.

    A labelled row's job is blank. Unlabelled rows are blank in the training data, so that warnings
    give the user's own row numbers.
    """
    if not task.is_seq2seq:
        raise InputError("A language model has no targets to fill in. Use train and predict.")
    table = read_table(inputs.data, inputs.read_options).in_memory()
    source, target = choose_columns(table, inputs.read_options)
    pairs = zip(table.texts(source), targets_of(table, target), strict=True)
    texts = ["" if targets else text for text, targets in pairs]
    if not any(texts):
        raise InputError(f"Every text in {table.name} has a target, so there is none to fill in.")
    terms_column = None if keep_column is None else find_column(table, keep_column)
    blank: list[object] = [""] * table.width
    rows = [blank if text else row for text, row in zip(texts, table.rows, strict=True)]
    read_options = ReadOptions(column_labels(table, source, target))
    labelled = replace(inputs, data=replace(table, rows=rows), read_options=read_options)
    return table, jobs_of(table, texts, task, terms_column), labelled
