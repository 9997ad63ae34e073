"""`zhaiyao train`."""

import zhaiyao
from zhaiyao.cli.options import (
    Config,
    DataFile,
    GroupColumn,
    PairOptions,
    SettingsOptions,
    TrainingOptions,
    ValidOptions,
)
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_training


def train(
    data: DataFile,
    /,
    *,
    out: str,
    config: Config = None,
    run: TrainingOptions = TrainingOptions(),
    settings: SettingsOptions = SettingsOptions(),
    table: PairOptions = PairOptions(),
    valid: ValidOptions = ValidOptions(),
    group: GroupColumn = None,
) -> None:
    """Run `zhaiyao train`, whose description is in `cli/main.py`.

    Args:
        out: The folder to save the model in.
    """
    options = vars(run) | settings.keywords | vars(table) | vars(valid)
    with progress_shown() as on_progress:
        model = zhaiyao.train(
            data, out, config=config, group=group, on_progress=on_progress, **options
        )
    show_training(model.training, out)
