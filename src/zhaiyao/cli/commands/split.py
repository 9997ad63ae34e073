"""`zhaiyao split`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import DataFile, GroupColumn, Overwrite, PairOptions
from zhaiyao.cli.progress import progress_shown
from zhaiyao.errors import count_of
from zhaiyao.i18n import N_, _
from zhaiyao.text.lines import as_line


def split(
    data: DataFile,
    /,
    *,
    out: Annotated[str, Parameter(help=N_("The folder for the two files."))],
    ratio: Annotated[float, Parameter(help=N_("The fraction of the rows to train on."))] = 0.8,
    seed: Annotated[int, Parameter(help=N_("Another seed gives another split."))] = 42,
    format: Annotated[
        str | None,
        Parameter(
            help=N_("The files' extension, such as xlsx, csv or jsonl. By default, that of DATA.")
        ),
    ] = None,
    overwrite: Overwrite = False,
    table: PairOptions = PairOptions(),
    group: GroupColumn = None,
) -> None:
    """Run `zhaiyao split`, whose description is in `cli/main.py`."""
    with progress_shown() as on_progress:
        parts = zhaiyao.split(
            data,
            out,
            ratio=ratio,
            seed=seed,
            format=format,
            group=group,
            overwrite=overwrite,
            on_progress=on_progress,
            **vars(table),
        )
    for path, rows in (parts.train, parts.train_rows), (parts.test, parts.test_rows):
        print(as_line([_("{path}: {rows}", path=path, rows=count_of(rows, "row"))]))
