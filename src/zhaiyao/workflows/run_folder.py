"""The folder that a run writes: who may write there, and what is saved when."""

import logging
import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from zhaiyao.config import Settings
from zhaiyao.data.drafts import holds_more_than, new_file, own_folder, writing
from zhaiyao.data.training_rows import ROWS_VERSION, TrainingRows
from zhaiyao.errors import InputError
from zhaiyao.interrupts import note_saved, uninterrupted
from zhaiyao.models.weights import all_finite
from zhaiyao.parallel.launch import launch_name
from zhaiyao.predictors.folder import (
    HISTORY,
    config_in,
    refusing_damage,
    save_model,
)
from zhaiyao.predictors.neural import Model
from zhaiyao.predictors.parts import to_json
from zhaiyao.predictors.weights import weights_part
from zhaiyao.report.chart import loss_chart
from zhaiyao.report.pages import GENERATOR, REPORT, report_html
from zhaiyao.report.tensorboard import LOGS, live_log, remove_other_logs
from zhaiyao.results import OnProgress
from zhaiyao.training.checkpoint import CHECKPOINT, read_checkpoint, write_checkpoint
from zhaiyao.training.run import Run
from zhaiyao.training.saved import Saved, describe_run

log = logging.getLogger(__name__)

CHART = "loss.svg"
EXAMPLES = ".examples.html"  # after the folder's name


class RunFolder:
    """A folder that this run alone writes. With `resume`, `saved` is the run that it goes on with.

    Each checkpoint comes with the best model so far, except that an older run's model stays until
    this run has ended.
    """

    def __init__(self, path: Path, overwrite: bool, resume: bool) -> None:
        self.path, self._config = path, config_in(path)
        self.saved: Saved | None = None
        if (path / CHECKPOINT).exists() and resume:
            self.saved = self._read_saved()
        else:
            self._check_free(overwrite, resume)
        self._run = self.saved.values["run"] if self.saved else uuid.uuid4().hex[:12]
        self._resumable = bool(self.saved)

    @classmethod
    @contextmanager
    def opened(
        cls, path: Path, overwrite: bool, resume: bool, restarted: bool
    ) -> Iterator["RunFolder"]:
        """If torchrun has `restarted` the run, it goes on from any checkpoint of its own."""
        if path.is_file():
            raise _no_model(path)
        if resume and not path.exists():
            raise InputError(f"There is no folder {path}, and so no run to resume.")
        with own_folder(path):
            yield cls(path, overwrite, resume or (restarted and _of_this_launch(path)))

    def train(
        self, run: Run, asked: Settings, rows: TrainingRows, command: str, on_progress: OnProgress
    ) -> None:
        """Train, and save by the clock, on an interrupt, and at the end, with a report."""
        asked = self.saved.asked if self.saved else asked
        version = self.saved.rows_version if self.saved else ROWS_VERSION
        about = describe_run(run.model, asked, rows, run.cuts, version)
        about |= {"run": self._run, "replaces": self._config.get("sha256"), "launch": launch_name()}

        def checkpoint() -> None:
            with uninterrupted(), _only_warning():
                if all_finite(run.trainer.weights.values()):
                    write_checkpoint(self.path, about | {"state": run.state()})
                    self._resumable = True
                    if not (run.model.training or self._holds_other_model):
                        self._save_model(run)

        step = run.trainer.schedule.step
        try:
            with live_log(self.path, self._run, step, on_progress, lambda: self._resumable) as log:
                try:
                    run.train(log, checkpoint)
                except KeyboardInterrupt:
                    if run.trainer.schedule.step:
                        checkpoint()
                    raise
                with uninterrupted():
                    self._save_model(run)  # first, as there may be no room for both
                    checkpoint()
                    remove_other_logs(self.path, self._run)
                    self._report(run.model, rows, command)
        except BaseException as error:
            if self._resumable:
                note_saved(error, self.path)
            raise

    @property
    def _holds_other_model(self) -> bool:
        return bool(self._config) and self._config.get("run") != self._run

    def _save_model(self, run: Run) -> None:
        trainer = run.trainer
        about = {"run": self._run}
        run.model.identity = save_model(self.path, run.model, weights_part(trainer.weights), about)
        self._config = about
        lines = (to_json(_without_nan(asdict(check))) + b"\n" for check in trainer.history)
        chart = loss_chart(trainer.losses, trainer.history)
        self._write(HISTORY, b"".join(lines))
        self._write(CHART, chart.encode())

    def _report(self, model: Model, rows: TrainingRows, command: str) -> None:
        """The folder may be handed on, so the report that shows rows lies beside it."""
        training, folder = (
            model.training,
            self.path if self.path.name.strip(".") else self.path.resolve(),
        )
        assert training
        given = training.validation, command, training.history, rows.findings, training
        examples = folder.parent / f"{folder.name}{EXAMPLES}"
        self._write(REPORT, report_html(model, *given, examples.name).encode(errors="replace"))
        if not training.validation.samples:
            return
        with _only_warning():
            with writing(examples):
                if examples.exists() and GENERATOR.encode() not in examples.read_bytes():
                    raise InputError(f"{examples} exists and is no report, so none is written.")
            with new_file(examples) as draft:
                draft.write_text(report_html(model, *given), "utf-8", "replace")
            model.training = replace(training, examples=examples)

    def _write(self, name: str, data: bytes) -> None:
        with _only_warning(), new_file(self.path / name) as draft:
            draft.write_bytes(data)

    def _check_free(self, overwrite: bool, resume: bool) -> None:
        path, has_checkpoint = self.path, (self.path / CHECKPOINT).exists()
        if self._config or has_checkpoint:
            if resume:
                raise InputError(
                    f"{path} has no {CHECKPOINT}, so its run cannot go on. To train its model "
                    "further, name it with --start-from."
                )
            if not overwrite:
                raise InputError(
                    f"{path} holds a model. Choose another name, or add --overwrite to replace it"
                    f"{', or --resume to go on with its run' * has_checkpoint}."
                )
        elif holds_more_than(path, LOGS):
            raise _no_model(path)
        elif resume:
            log.info("The run in %s saved nothing, so it starts again.", path)

    def _read_saved(self) -> Saved:
        remedy = "Train anew with --overwrite, or go on from its model with --start-from."
        with refusing_damage(f"the run in {self.path}", remedy):
            saved, config = read_checkpoint(self.path), self._config
            own = not config or config.get("run") == saved["run"]
            if not (own or config.get("sha256") == saved["replaces"]):
                raise ValueError(f"{CHECKPOINT} belongs to another model")
            if not saved["run"].isalnum():  # it goes into a file's name
                raise ValueError(f"{CHECKPOINT} is damaged")
            return Saved(saved)


def _of_this_launch(path: Path) -> bool:
    with suppress(ValueError):
        return (name := launch_name()) is not None and read_checkpoint(path).get("launch") == name
    return False


def _no_model(path: Path) -> InputError:
    return InputError(f"{path} exists and holds no model. Name a new folder.")


def _without_nan(values: dict[str, Any]) -> dict[str, Any]:
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in values.items()}


@contextmanager
def _only_warning() -> Iterator[None]:
    """A full disk should not end a run: there may be room again by the time it is needed."""
    try:
        yield
    except InputError as error:
        log.warning("%s What was saved before is unharmed.", error)
