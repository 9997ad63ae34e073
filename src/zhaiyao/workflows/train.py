"""`train`: train a model on a table."""

from collections.abc import Mapping
from pathlib import Path

from zhaiyao.config.resolving import UserSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.inference.loading import ModelLike
from zhaiyao.inference.neural import Model
from zhaiyao.progress import reporting
from zhaiyao.report.command import format_command
from zhaiyao.results import OnProgress, ignore_progress
from zhaiyao.tables.options import ColumnNames
from zhaiyao.tables.reading import Data
from zhaiyao.workflows.training_job import RunOptions, training_job


def train(
    data: Data,
    out: str | Path | None = None,
    *,
    valid: Data | None = None,
    source: ColumnNames = None,
    target: ColumnNames = None,
    group: str | int | None = None,
    sheet: str | None = None,
    valid_sheet: str | None = None,
    target_file: str | Path | None = None,
    valid_target_file: str | Path | None = None,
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
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    pretrained: str | Path | None = None,
    start_from: ModelLike | None = None,
    resume: bool = False,
    device: str = "cpu",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Model:
    """Train a model, save it in the folder `out` if one is given, and return it.

    `data` and `valid` are files, data frames or lists of (source, target) pairs, or for a language
    model of texts. `data` may also be a list of files. `settings` holds what `--set` takes, as in
    `{"model.dropout": 0.2}`. The other arguments are the flags of `zhaiyao train`. The model's
    `training` says how the run went.
    """
    arguments = dict(locals())
    user, inputs = UserSettings.from_arguments(arguments), DataOptions.from_arguments(arguments)
    options = RunOptions(out, start_from, resume, overwrite, device)
    with reporting(on_progress), training_job(user, options) as job:
        return job.run(inputs, format_command("train", arguments, "data"))
