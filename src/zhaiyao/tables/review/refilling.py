"""Writing `fill`'s table: predictions in the earlier round's columns, or else in new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from zhaiyao.results import Finding, Prediction
from zhaiyao.tables.cells import Cell, cell_text, nonblank_texts
from zhaiyao.tables.names import (
    CHECKED,
    CHECKSUM_ENDING,
    DETAILS,
    PREDICTION,
    is_checked_name,
)
from zhaiyao.tables.review.columns import ReviewColumns
from zhaiyao.tables.review.marks import Checksum
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import output_cells, output_header, unused_names, write_table

_CHECKSUM = "checksum"


def write_filled(
    table: Table,
    columns: ReviewColumns,
    outputs: Mapping[int, tuple[Prediction, str] | None],
    details: Sequence[str],
    path: Path,
    decisions: Mapping[int, str | None] | None = None,
) -> list[Finding]:
    """Write a table with the columns for reviewing predictions, and return any warnings.

    Args:
        columns: those that it has already. The others are added.
        outputs: by row number, a prediction and its source, or None to clear an earlier one. No
            cell of any other row changes.
        details: those of `DETAILS` to add. Any that the table has are refreshed too.
        decisions: for rows in `outputs`, a person's text, which takes the prediction's place and is
            marked as checked, or None to clear the mark.
    """
    present = {PREDICTION: columns.prediction, _CHECKSUM: columns.checksum, **columns.details}
    present[CHECKED] = next(iter(columns.checked), None)
    if table.header is None and columns.checksum is not None:  # only their order identifies them
        details = ()
    details = [name for name in DETAILS if name in details or name in columns.details]
    added = [key for key in (PREDICTION, *details, CHECKED, _CHECKSUM) if present.get(key) is None]
    index = {key: i for key, i in present.items() if i is not None}
    index |= {key: i for i, key in enumerate(added, table.width)}

    rows, changed = [], []
    for number, original in zip(table.numbers, table.rows, strict=True):
        rows.append(row := original + [""] * len(added))
        if number not in outputs:
            continue
        cells = {index[key]: cell for key, cell in _cells(outputs[number], details).items()}
        if decisions and number in decisions:
            cells |= dict.fromkeys([*columns.checked, index[CHECKED]], "")
            if (text := decisions[number]) is not None:
                cells |= {index[PREDICTION]: text, index[CHECKED]: 1.0}
        for i, cell in cells.items():
            if i < table.width and cell_text(cell) != cell_text(row[i]):
                changed.append((number, i))
            row[i] = cell
    if header := output_header(table, path):
        header = header + _names(table, header, added, columns)
        for row, original in zip(rows, table.rows, strict=True):
            if table.is_header(original):  # so that it is still known for one in the next round
                row[table.width :] = header[table.width :]
    filled = replace(table, header=header, rows=rows, added_columns=len(added), changed=changed)
    return write_table(filled, path)


def _cells(output: tuple[Prediction, str] | None, details: Sequence[str]) -> dict[str, Cell]:
    prediction, source = output or (Prediction(), "")
    cells = dict(zip([PREDICTION, *details], output_cells([prediction], details), strict=True))
    return cells | {_CHECKSUM: str(Checksum.of(prediction, source)) if output else ""}


def _names(
    table: Table, header: list[str], added: Sequence[str], columns: ReviewColumns
) -> list[str]:
    """Name the added columns. That of the checksums has the name of their predictions in it."""
    taken = nonblank_texts([*header, *table.upper])
    if any(map(is_checked_name, taken)):  # 已核对 is in use for something else
        taken.append(CHECKED)
    names = dict(zip(added, unused_names(taken, added), strict=True))
    if _CHECKSUM in names:
        prediction = names[PREDICTION] if columns.prediction is None else header[columns.prediction]
        names[_CHECKSUM] = prediction.strip() + CHECKSUM_ENDING
    return list(names.values())
