"""`demo`: train on a synthetic sample."""

from pathlib import Path

from zhaiyao.config.resolving import UserSettings
from zhaiyao.data.options import DataOptions
from zhaiyao.errors import log
from zhaiyao.i18n import _
from zhaiyao.inference.neural import Model
from zhaiyao.progress import reporting
from zhaiyao.report.command import format_command
from zhaiyao.results import OnProgress, ignore_progress
from zhaiyao.tables.sample import HEADER, sample_table
from zhaiyao.tables.writing import write_table
from zhaiyao.workflows.training_job import RunOptions, training_job

SAMPLE = "sample.xlsx"


def demo(
    out: str | Path | None = None,
    *,
    time: str | float = "30s",
    resume: bool = False,
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Model:
    """Train on the synthetic sample. A folder `out` gets the model, and the sample as xlsx."""
    log.info(_("The sample is synthetic and easy: its score says nothing about real data."))
    table = sample_table()
    rows = [dict(zip(HEADER, row, strict=True)) for row in table.rows]
    inputs = DataOptions.from_arguments({"data": rows, "source": "正文", "target": "摘要"})
    user, options = (
        UserSettings(overrides={"time": time}),
        RunOptions(out, None, resume, overwrite, "cpu"),
    )
    with reporting(on_progress), training_job(user, options) as job:
        model = job.run(inputs, format_command("demo", {"out": out, "time": time}))
    if out is not None and not (Path(out) / SAMPLE).exists():
        write_table(table, Path(out) / SAMPLE)
    return model
