"""`fill`: train on the rows that have a target, and predict for the others."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from zhaiyao.config.continuing import suits_starter
from zhaiyao.config.resolving import UserSettings, resolve
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.distributed.launch import get_process_group
from zhaiyao.errors import InputError, count_of, log
from zhaiyao.i18n import _
from zhaiyao.inference.llm.options import LLMOptions
from zhaiyao.inference.loading import ModelLike, load_all, load_trained
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.inference.starter import NO_MODEL, STARTER, Starter
from zhaiyao.interrupts import note_saved, saved_note
from zhaiyao.io.permissions import as_private_as
from zhaiyao.progress import reporting
from zhaiyao.report.command import format_command
from zhaiyao.results import Filled, OnProgress, ignore_progress
from zhaiyao.tables.options import ColumnNames
from zhaiyao.tables.reading import Data
from zhaiyao.workflows.distillation.filling import Lesson
from zhaiyao.workflows.distillation.student import MIN_ROWS
from zhaiyao.workflows.distillation.teaching import TEACHER_ROWS
from zhaiyao.workflows.fill_tables import FillTables
from zhaiyao.workflows.training_job import RunOptions, training_job

_DEFAULT_TIME = "4m"  # so that the whole command takes about five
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
    teacher: ModelLike | None = None,
    teacher_rows: int | None = None,
    llm_url: str | None = None,
    instruction: str | None = None,
    examples: Data | None = None,
    concurrency: int | None = None,
    llm_timeout: float | None = None,
    resume: bool = False,
    device: str = "cpu",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Filled:
    """Write the table to `out`, with a prediction for each row that has a source and no label.

    A label is a target, or a prediction of an earlier `fill` that a person edited or marked as
    checked. If `data` is a list of files, all are learned from, and the last is filled in.

    The model is saved in the folder `model`: for done.xlsx, by default done.model. With no budget
    it trains for four minutes at most. With no labels, the starter or `start_from` predicts, and no
    model is saved.

    A `teacher` is any model. It labels `teacher_rows` rows, by default 500, which are trained on
    before the person's. The other arguments are as for `train`, and for `predict` with `llm:NAME`.
    """
    arguments = dict(locals())
    out, folder = Path(out), Path(model or Path(out).with_suffix(".model"))
    user, inputs = UserSettings.from_arguments(arguments), DataOptions.from_arguments(arguments)
    llm = LLMOptions.from_arguments(arguments)
    tutor = _load_teacher(teacher, teacher_rows, device, llm)
    with reporting(on_progress), as_private_as(inputs.files):
        tables, earlier = None, None if resume else _earlier_model(start_from, user)
        if earlier:
            task = earlier.task
            tables = FillTables(inputs.for_model(task, earlier.columns), task, keep_column)
            if tables.num_labelled < MIN_ROWS and not tutor:
                tables.check_output(out, overwrite)
                _warn_of_lost_labels(tables)
                log.info(
                    _("There are no summaries to learn from, so the starter model writes them.")
                    if isinstance(earlier, Starter)
                    else _(
                        "There is nothing to learn from, so {model} is used as it is.",
                        model=earlier.name,
                    )
                )
                ready = load_trained(start_from or STARTER, device)
                decoding = resolve(user, ready.settings).decoding
                predictions = tables.predict(ready, decoding, out, confidence)
                return Filled(out, None, predictions, None, tables.counts)
            start_from = start_from and earlier  # so that it is not loaded again

        if _BUDGET.isdisjoint(user.values) and not resume:
            user = replace(user, overrides={**user.overrides, "time": _DEFAULT_TIME})
        if tutor and resume:  # only a student's first stage takes the preset
            user = replace(user, preset=None)
        with training_job(user, RunOptions(folder, start_from, resume, overwrite, device)) as job:
            task = job.settings.task
            tables = tables or FillTables(inputs.for_model(task, job.columns), task, keep_column)
            tables.check_output(out, overwrite)
            texts = [row.text for row in tables.unlabelled]
            log.info(_("{rows} to fill in.", rows=count_of(len(texts), "row")))
            command = format_command("fill", arguments | llm.shown, "data")
            count = TEACHER_ROWS if teacher_rows is None else teacher_rows
            if lesson := tutor and Lesson(tutor, count, job, tables):
                trained, given = lesson.train(command), lesson.marked_labels()
            else:
                _warn_of_lost_labels(tables)
                trained, given = job.run(tables.training_data(), command, texts), {}
        try:
            predictions = tables.predict(trained, trained.decoding, out, confidence, given)
        except BaseException as error:
            if get_process_group().is_main and not saved_note(error):
                note_saved(error, folder)
            raise
        teaching = lesson.result(trained) if lesson else None
    return Filled(out, folder, predictions, trained.training, tables.counts, teaching)


def _load_teacher(
    teacher: ModelLike | None, rows: int | None, device: str, llm: LLMOptions
) -> Predictor | None:
    if teacher is None and rows is not None:
        raise InputError(_("--teacher-rows needs --teacher."))
    if teacher is not None and get_process_group().world_size > 1:
        raise InputError(_("--teacher runs in one process. Leave out torchrun."))
    return next(iter(load_all([] if teacher is None else [teacher], device, llm)), None)


def _warn_of_lost_labels(tables: FillTables) -> None:
    if taught := tables.taught_before:
        log.warning(
            _(
                "A teacher's labels in {rows} will be replaced. To keep them and learn from them, "
                "name it again with --teacher.",
                rows=count_of(len(taught), "row"),
            )
        )


def _earlier_model(start_from: ModelLike | None, user: UserSettings) -> Model | None:
    """Return the model to start from, if there is one. It predicts if there are no labels."""
    if start_from is None or start_from == STARTER:
        return Starter.load() if suits_starter(user) else None
    return None if start_from == NO_MODEL else load_trained(start_from)
