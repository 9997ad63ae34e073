"""`fill`: train on the rows that have a target, and predict for the others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from zhaiyao.config.continuing import suits_starter
from zhaiyao.config.resolving import UserSettings, resolve
from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.data.rows import targets_of
from zhaiyao.distributed.launch import get_process_group
from zhaiyao.errors import InputError, count_of, log
from zhaiyao.inference.jobs import DecodeJob, Outputs
from zhaiyao.inference.loading import ModelLike
from zhaiyao.inference.neural import Model
from zhaiyao.inference.sharding import run_decode_worker
from zhaiyao.inference.starter import STARTER, Starter
from zhaiyao.interrupts import note_saved, saved_note
from zhaiyao.io.permissions import as_private_as
from zhaiyao.progress import reporting
from zhaiyao.report.command import format_command
from zhaiyao.results import Filled, OnProgress, Prediction, ignore_progress
from zhaiyao.tables.columns import NoTargets, choose_columns, column_labels, find_column
from zhaiyao.tables.options import ColumnNames, ReadOptions
from zhaiyao.tables.reading import Data, read_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import DETAILS, check_output
from zhaiyao.workflows.table_prediction import TablePrediction, jobs_of
from zhaiyao.workflows.training_job import RunOptions, training_job

_DEFAULT_TIME = "4m"  # so that the whole command takes about five
_MIN_LABELLED = 2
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
    it trains for four minutes at most. With no targets to learn from, the starter predicts, and no
    model is saved. The other arguments are as for `train`.
    """
    arguments = dict(locals())
    out, folder = Path(out), Path(model or Path(out).with_suffix(".model"))
    user, inputs = UserSettings.from_arguments(arguments), DataOptions.from_arguments(arguments)
    # A text file has no columns, so it gets the predictions alone unless more is asked for.
    details = DETAILS if confidence else () if out.suffix.lower() == ".txt" else ("review",)
    with reporting(on_progress), as_private_as(inputs.files):
        rows = None
        if start_from in (None, STARTER) and not resume and suits_starter(user):
            rows = _split(inputs, Task.SUMMARIZE, keep_column, needs_targets=False)
            if rows.num_labelled < _MIN_LABELLED:
                check_output(rows.table, out, overwrite, inputs.files)
                log.info("There are no summaries to learn from, so the starter model writes them.")
                starter = Starter.load(device)
                decoding = resolve(user, starter.settings).decoding
                return Filled(out, None, _predict(starter, decoding, rows, out, details), None)

        if _BUDGET.isdisjoint(user.values) and not resume:
            user = replace(user, overrides={**user.overrides, "time": _DEFAULT_TIME})
        with training_job(user, RunOptions(folder, start_from, resume, overwrite, device)) as job:
            task = job.settings.task
            rows = rows or _split(inputs.for_model(task, job.columns), task, keep_column)
            check_output(rows.table, out, overwrite, inputs.files)
            texts = [row.text for row in rows.jobs if row.text]
            log.info("%s to fill in.", count_of(len(texts), "row"))
            trained = job.run(rows.labelled, format_command("fill", arguments, "data"), texts)
        try:
            predictions = _predict(trained, trained.decoding, rows, out, details)
        except BaseException as error:
            if get_process_group().is_main and not saved_note(error):
                note_saved(error, folder)
            raise
    return Filled(out, folder, predictions, trained.training)


class _Rows(NamedTuple):
    """A table, split into what is to be learned from and what is to be filled in.

    Attributes:
        jobs: one for each row. A labelled row's is blank.
        labelled: the training data. Unlabelled rows are blank in it, so that warnings give the
            user's own row numbers.
        num_labelled: the number of distinct sources that have a target.
    """

    table: Table
    jobs: list[DecodeJob]
    labelled: DataOptions
    num_labelled: int


def _split(
    inputs: DataOptions, task: Task, keep_column: str | int | None, needs_targets: bool = True
) -> _Rows:
    if not task.is_seq2seq:
        raise InputError("A language model has no targets to fill in. Use train and predict.")
    table = read_table(inputs.data, inputs.read_options).in_memory()
    try:
        source, target = choose_columns(table, inputs.read_options)
    except NoTargets:
        if needs_targets:
            raise
        source, target = choose_columns(table, inputs.read_options, with_target=False)
    pairs = list(zip(table.texts(source), targets_of(table, target), strict=True))
    texts = ["" if targets else text for text, targets in pairs]
    if not any(texts):
        raise InputError(f"Every text in {table.name} has a target, so there is none to fill in.")
    terms_column = None if keep_column is None else find_column(table, keep_column)
    blank: list[object] = [""] * table.width
    rows = [blank if text else row for text, row in zip(texts, table.rows, strict=True)]
    read_options = ReadOptions(column_labels(table, source, target))
    return _Rows(
        table,
        jobs_of(table, texts, task, terms_column),
        labelled=replace(inputs, data=replace(table, rows=rows), read_options=read_options),
        num_labelled=len({text for text, targets in pairs if text and targets}),
    )


def _predict(
    model: Model, decoding: DecodingSettings, rows: _Rows, out: Path, details: Sequence[str]
) -> dict[int, Prediction]:
    """Write the table, and return the predictions by row number. Only rank 0 returns any."""
    if not (process_group := get_process_group()).is_main:
        run_decode_worker(process_group, model)
        return {}
    outputs: Outputs = []
    prediction = TablePrediction(rows.table, lambda: [rows.jobs], 1, decoding)
    prediction.run(model, process_group, out, details, outputs.extend)
    return {job.number: best for job, (best,) in zip(rows.jobs, outputs, strict=True) if job.text}
