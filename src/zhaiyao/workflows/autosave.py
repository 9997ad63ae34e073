"""When a training run saves its checkpoint, its model and its report."""

from dataclasses import replace
from functools import partial

from zhaiyao.config.settings import Settings
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.neural import Model
from zhaiyao.interrupts import note_saved, uninterrupted
from zhaiyao.io.atomic import explain_write_errors, write_atomically
from zhaiyao.models.building import all_finite
from zhaiyao.report.command import resumed_command
from zhaiyao.report.pages import GENERATOR, REPORT, report_html
from zhaiyao.report.tensorboard import remove_other_logs, tensorboard_log
from zhaiyao.results.charts import loss_chart
from zhaiyao.store.checkpoint import describe_run
from zhaiyao.store.run_folder import RunFolder, warning_on_write_error
from zhaiyao.training.run import Run

CHART = "loss.svg"
EXAMPLES = ".examples.html"  # after the folder's name


def train_and_save(
    run: Run, folder: RunFolder, initial_settings: Settings, rows: TrainingRows, command: str
) -> None:
    """Train, and save periodically, on an interrupt, and at the end.

    Each checkpoint comes with the best model so far, except that an earlier run's model stays
    until this run has ended.
    """
    if folder.checkpoint:
        command = resumed_command(folder.checkpoint.values.get("command"), command)
    description = describe_run(run.model.record, initial_settings, rows, run.truncations)
    trainer, description["command"] = run.trainer, command

    def save_model() -> None:
        summary = run.summary()
        run.model.identity = folder.save_model(run.model.record, trainer.weights, summary)
        folder.write(CHART, loss_chart(summary).encode())

    def save_checkpoint() -> None:
        with uninterrupted(), warning_on_write_error():
            if all_finite(trainer.weights.values()):
                folder.save_checkpoint(description | {"state": run.state_dict()})
                if not (run.model.training or folder.has_other_model):
                    save_model()

    try:
        with tensorboard_log(
            folder.path, folder.run_id, trainer.schedule.step, lambda: folder.resumable
        ):
            try:
                run.train(save_checkpoint)
            except KeyboardInterrupt:
                if trainer.schedule.step:
                    save_checkpoint()
                raise
            with uninterrupted():
                save_model()  # first, as the disk may not have space for both
                save_checkpoint()
                remove_other_logs(folder.path, folder.run_id)
                _write_reports(run.model, folder, rows, command)
    except BaseException as error:
        if folder.resumable:
            note_saved(error, folder.path)
        raise


def _write_reports(model: Model, folder: RunFolder, rows: TrainingRows, command: str) -> None:
    """The folder may be shared, so the report that shows rows goes beside it and not into it."""
    training = model.training
    assert training
    path = folder.path if folder.path.name.strip(".") else folder.path.resolve()
    examples = path.parent / f"{path.name}{EXAMPLES}"
    page = partial(
        report_html, model, training.validation, command, training, rows.findings, training
    )
    folder.write(REPORT, page(examples.name).encode(errors="replace"))
    if not training.validation.samples:
        return
    with warning_on_write_error():
        with explain_write_errors(examples):
            if examples.exists() and GENERATOR.encode() not in examples.read_bytes():
                raise InputError(
                    _("{path} exists and is not a report, so none is written.", path=examples)
                )
        write_atomically(examples, page().encode(errors="replace"))
        model.training = replace(training, examples=examples)
