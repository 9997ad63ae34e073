"""Reading an uploaded table, and the preview that `static/table-picker.js` shows of it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from zhaiyao.data.labels import read_layout
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.io.files import InputFile
from zhaiyao.limits import lowered_limits
from zhaiyao.server.schemas import MAX_CELLS, MAX_TABLE_ROWS, MAX_UNPACKED, TablePreview
from zhaiyao.tables.cells import joined_text
from zhaiyao.tables.columns import choose_columns
from zhaiyao.tables.formats.workbooks.reading import SeveralSheets
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.tables.table import Table

_PREVIEW_ROWS = 4
_PREVIEW_CHARACTERS = 80  # of a cell


def column_names(given: Sequence[str]) -> list[str | int]:
    """Return the columns of a query as `ReadOptions` takes them: digits are a column's number."""
    return [int(name) if re.fullmatch(r"[1-9]\d{0,3}", name) else name for name in given]


def read_upload(file: InputFile, options: ReadOptions) -> Table:
    """Parse a table within the server's limits."""
    with lowered_limits(MAX_UNPACKED, MAX_CELLS):
        table = read_table(file, options)
    if len(table.rows) > MAX_TABLE_ROWS:
        raise InputError(
            join_sentences(
                _("A table may have {most:,} rows here.", most=MAX_TABLE_ROWS),
                advice(_("Use zhaiyao predict."), on_page=_("Split it into smaller files.")),
            )
        )
    return table.in_memory()


def preview_upload(
    file: InputFile, options: ReadOptions, with_target: bool = False
) -> TablePreview:
    """Return a table's first rows, and the sheet, header row and columns that would be chosen."""
    try:
        table = read_upload(file, options)
    except SeveralSheets as error:
        return TablePreview(sheets=error.names)
    source, target = _recognized_columns(table, options, with_target)
    return TablePreview(
        sheets=table.worksheet.visible if table.worksheet else [],
        sheet=table.worksheet.name if table.worksheet else options.sheet,
        is_grid=not table.header or table.first_row > 1,  # a record's keys are in no row
        header_row=table.first_row - 1 if table.header and table.first_row > 1 else None,
        columns=table.keys + table.names[table.width :],
        source=[column + 1 for column in source],
        target=[column + 1 for column in target],
        rows=len(table.rows),
        first_rows=[
            [joined_text(table.cell(row, i))[:_PREVIEW_CHARACTERS] for i in range(len(table.names))]
            for row in islice(table.rows, _PREVIEW_ROWS)
        ],
    )


def _recognized_columns(
    table: Table, options: ReadOptions, with_target: bool
) -> tuple[list[int], list[int]]:
    """Return the source and target columns, or the source's alone, or neither if it is unclear."""
    with suppress(InputError):
        if with_target:  # the predictions of an earlier `fill` are no targets
            return read_layout(table, options, needs_targets=False)[:2]
    with suppress(InputError):
        return choose_columns(table, options, with_target=False)
    return [], []
