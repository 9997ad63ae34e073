"""From one table to a training file and a test file."""

from pathlib import Path

from zhaiyao.data.files import format_of
from zhaiyao.data.pairs import read_pairs
from zhaiyao.data.reading import Data, files_of, read_table
from zhaiyao.data.splitting import hold_out
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.data.writing import TABLE_SUFFIXES, check_output, write_table
from zhaiyao.errors import InputError
from zhaiyao.results import Split

_NEAREST_FORMAT = {".xls": ".xlsx", ".xlsm": ".xlsx", ".ods": ".xlsx", ".json": ".jsonl"}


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
    separator: str | None = None,
    overwrite: bool = False,
) -> Split:
    """Write `train` and `test` files, with all the columns, into the folder `out`.

    Rows with equal sources, or of one group, land in the same file. A row that lacks a source or
    a target goes to `train`, so that none is lost. The arguments are the flags of `zhaiyao split`.
    """
    if not 0 < ratio < 1:
        raise InputError(f"The ratio cannot be {ratio}: it is the share to train on, such as 0.8.")
    layout = Layout(
        Columns.of(source, target), Columns(), sheet, encoding, header, separator, target_file
    )
    table, inputs = read_table(data, layout), files_of(data, layout)
    pairs = read_pairs(table, layout, group=group)
    held = hold_out(pairs, round((1 - ratio) * len(pairs)), seed)[1]
    test_rows = [pair.number - table.first_row for pair in held]
    train_rows = sorted(set(range(len(table.rows))) - set(test_rows))

    suffix = _suffix(format, inputs)
    train, test = Path(out) / f"train{suffix}", Path(out) / f"test{suffix}"
    parts = {train: table.select(train_rows), test: table.select(test_rows)}
    for path in parts:
        check_output(table, path, overwrite, inputs)
    for path, part in parts.items():
        write_table(part, path)
    return Split(train, len(train_rows), test, len(test_rows))


def _suffix(format: str | None, inputs: list[Path]) -> str:
    """Return the format that was asked for, else the input's or the nearest that is written."""
    if format is None:
        own = format_of(inputs[0]) if inputs else ""
        return _NEAREST_FORMAT.get(own, own if own in TABLE_SUFFIXES else ".tsv")
    suffix = f".{format.lower().lstrip('.')}"
    if suffix not in TABLE_SUFFIXES:
        raise InputError(
            f"The format cannot be {format}. Choose from: {', '.join(TABLE_SUFFIXES)}."
        )
    return suffix
