"""`demo`: train on a synthetic sample."""

from pathlib import Path

from zhaiyao.errors import log
from zhaiyao.i18n import _
from zhaiyao.inference.neural import Model
from zhaiyao.results import OnProgress, ignore_progress
from zhaiyao.tables.sample import HEADER, sample_table
from zhaiyao.tables.writing import write_table
from zhaiyao.workflows.train import train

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
    model = train(
        rows,
        out,
        source="正文",
        target="摘要",
        time=time,
        resume=resume,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    if out is not None and not (Path(out) / SAMPLE).exists():
        write_table(table, Path(out) / SAMPLE)
    return model
