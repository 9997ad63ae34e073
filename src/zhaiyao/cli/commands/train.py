"""`zhaiyao train`."""

import zhaiyao
from zhaiyao.cli.options import (
    Config,
    DataFile,
    GroupColumn,
    PairOptions,
    RecipeOptions,
    RunOptions,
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
    run: RunOptions = RunOptions(),
    recipe: RecipeOptions = RecipeOptions(),
    table: PairOptions = PairOptions(),
    valid: ValidOptions = ValidOptions(),
    group: GroupColumn = None,
) -> None:
    """Run `zhaiyao train`, whose description is in `cli/main.py`.

    Args:
        out: The folder to save the model in.
    """
    options = vars(run) | recipe.keywords | vars(table) | vars(valid)
    with progress_shown() as on_progress:
        model = zhaiyao.train(
            data, out, config=config, group=group, on_progress=on_progress, **options
        )
    show_training(model.training, out)
