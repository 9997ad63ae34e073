"""`zhaiyao split`."""

import zhaiyao
from zhaiyao.cli.options import DataFile, GroupColumn, Overwrite, PairOptions
from zhaiyao.cli.progress import progress_shown
from zhaiyao.errors import count_of


def split(
    data: DataFile,
    /,
    *,
    out: str,
    ratio: float = 0.8,
    seed: int = 42,
    format: str | None = None,
    overwrite: Overwrite = False,
    table: PairOptions = PairOptions(),
    group: GroupColumn = None,
) -> None:
    """Run `zhaiyao split`, whose description is in `cli/main.py`.

    Args:
        out: The folder for the two files.
        ratio: The fraction of the rows to train on.
        seed: Another seed gives another split.
        format: The files' extension, such as xlsx, csv or jsonl. By default, that of DATA.
    """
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
    print(f"{parts.train}: {count_of(parts.train_rows, 'row')}")
    print(f"{parts.test}: {count_of(parts.test_rows, 'row')}")
