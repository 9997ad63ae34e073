"""`zhaiyao demo`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import Overwrite
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_training
from zhaiyao.i18n import N_


def demo(
    *,
    out: Annotated[
        str | None,
        Parameter(help=N_("A folder to keep the model in, with the sample as sample.xlsx.")),
    ] = None,
    time: Annotated[str, Parameter(help=N_("The time budget."))] = "30s",
    resume: Annotated[
        bool, Parameter(help=N_("Resume an interrupted run in that folder."))
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Run `zhaiyao demo`, whose description is in `cli/main.py`."""
    with progress_shown() as on_progress:
        model = zhaiyao.demo(
            out, time=time, resume=resume, overwrite=overwrite, on_progress=on_progress
        )
    show_training(model.training, out)
