"""`zhaiyao fill`."""

import zhaiyao
from zhaiyao.cli.options import (
    DataFile,
    GroupColumn,
    RowOptions,
    SettingsOptions,
    TableOptions,
    TrainingOptions,
)
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_training
from zhaiyao.cli.terminal import say
from zhaiyao.errors import count_of


def fill(
    data: DataFile,
    /,
    *,
    out: str,
    model: str | None = None,
    rows: RowOptions = RowOptions(),
    run: TrainingOptions = TrainingOptions(),
    settings: SettingsOptions = SettingsOptions(),
    table: TableOptions = TableOptions(),
    group: GroupColumn = None,
) -> None:
    """Run `zhaiyao fill`, whose description is in `cli/main.py`.

    Args:
        out: Write the table here, with the new summaries in a `prediction` column, and the
            reasons to check any of them in `review`.
        model: The folder to save the model in. For done.xlsx it is done.model.
    """
    options = vars(rows) | vars(run) | settings.keywords | vars(table)
    with progress_shown() as on_progress:
        done = zhaiyao.fill(data, out, model=model, group=group, on_progress=on_progress, **options)
    if done.training:
        show_training(done.training, str(done.model))
    say(f"Wrote {out}, with a prediction for {count_of(len(done.predictions), 'row')}.")
    if flagged := sum(bool(output.review) for output in done.predictions.values()):
        say(f"Read {flagged:,} of them first: the review column says which, and why.")
