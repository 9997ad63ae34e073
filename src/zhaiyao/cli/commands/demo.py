"""`zhaiyao demo`."""

import zhaiyao
from zhaiyao.cli.options import Overwrite
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_training


def demo(
    *, out: str | None = None, time: str = "30s", resume: bool = False, overwrite: Overwrite = False
) -> None:
    """Run `zhaiyao demo`, whose description is in `cli/main.py`.

    Args:
        out: A folder to keep the model in, with the sample as sample.xlsx.
        time: The time budget.
        resume: Resume an interrupted run in that folder.
    """
    with progress_shown() as on_progress:
        model = zhaiyao.demo(
            out, time=time, resume=resume, overwrite=overwrite, on_progress=on_progress
        )
    show_training(model.training, out)
