"""`split`: split a table into a training file and a test file."""

from pathlib import Path

import numpy as np

from zhaiyao.data.rows import read_rows
from zhaiyao.data.splitting import hold_out
from zhaiyao.errors import InputError, warn_of
from zhaiyao.i18n import _, join_list
from zhaiyao.io.files import suffix_of
from zhaiyao.io.permissions import as_private_as
from zhaiyao.progress import reporting
from zhaiyao.results import OnProgress, Split, ignore_progress
from zhaiyao.tables.options import ColumnNames, ReadOptions
from zhaiyao.tables.reading import Data, input_files, read_table
from zhaiyao.tables.writing import (
    TABLE_SUFFIXES,
    check_output,
    nearest_writable_suffix,
    sheets_left_out,
    write_table,
)


def split(
    data: Data,
    out: str | Path,
    *,
    ratio: float = 0.8,
    seed: int = 42,
    group: str | int | None = None,
    format: str | None = None,
    source: ColumnNames = None,
    target: ColumnNames = None,
    sheet: str | None = None,
    target_file: str | Path | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> Split:
    """Write `train` and `test` files, with all the columns, into the folder `out`.

    Rows with equal sources, or of one group, go to the same file. A row that lacks a source or
    a target goes to `train`, so that none is lost. The arguments are the flags of `zhaiyao split`.
    """
    read_options = ReadOptions.from_arguments(locals())
    if not 0 < ratio < 1:
        raise InputError(
            _(
                "The ratio cannot be {ratio}: it is the fraction to train on, such as 0.8.",
                ratio=ratio,
            )
        )
    with reporting(on_progress):
        table, inputs = read_table(data, read_options), input_files(data, read_options)
        rows = read_rows(table, read_options, group=group)
        rows.warn()
    held = hold_out(rows.pairs, round((1 - ratio) * len(rows.pairs)), seed)
    in_test = np.zeros(len(table.rows), bool)
    in_test[rows.pairs.numbers[held] - table.first_row] = True

    suffix = _suffix(format, inputs)
    train, test = Path(out) / f"train{suffix}", Path(out) / f"test{suffix}"
    parts = {train: table.select((~in_test).tolist()), test: table.select(in_test.tolist())}
    for path in parts:
        check_output(table, path, overwrite, inputs)
    warn_of(sheets_left_out(table))
    with as_private_as(inputs):
        for path, part in parts.items():
            write_table(part, path)
    return Split(train, len(table.rows) - len(held), test, len(held))


def _suffix(format: str | None, inputs: list[Path]) -> str:
    """Return the suffix of the requested format, or else of the input's or the nearest one."""
    if format is None:
        return nearest_writable_suffix(suffix_of(inputs[0]) if inputs else "")
    suffix = f".{format.lower().lstrip('.')}"
    if suffix not in TABLE_SUFFIXES:
        raise InputError(
            _(
                "The format cannot be {format}. Choose from: {names}.",
                format=format,
                names=join_list(TABLE_SUFFIXES),
            )
        )
    return suffix
