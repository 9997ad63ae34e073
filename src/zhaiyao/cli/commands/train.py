"""`zhaiyao train`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import (
    Config,
    DataFiles,
    GroupColumn,
    PairOptions,
    SettingsOptions,
    TrainingOptions,
    ValidOptions,
    as_data,
)
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_training
from zhaiyao.i18n import N_


def train(
    data: DataFiles,
    /,
    *,
    out: Annotated[str, Parameter(help=N_("The folder to save the model in."))],
    config: Config = None,
    run: TrainingOptions = TrainingOptions(),
    settings: SettingsOptions = SettingsOptions(),
    table: PairOptions = PairOptions(),
    valid: ValidOptions = ValidOptions(),
    group: GroupColumn = None,
) -> None:
    """Run `zhaiyao train`, whose description is in `cli/main.py`."""
    options = vars(run) | settings.keywords | vars(table) | vars(valid)
    with progress_shown() as on_progress:
        model = zhaiyao.train(
            as_data(data), out, config=config, group=group, on_progress=on_progress, **options
        )
    show_training(model.training, out)
