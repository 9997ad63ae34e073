"""From a grid of cells to a `Table`, for formats such as CSV that do not mark their header."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _, advice, join_sentences
from zhaiyao.io.streams import stream_or_list
from zhaiyao.limits import check_shape
from zhaiyao.progress import track
from zhaiyao.results import Finding
from zhaiyao.tables.cells import Cell, Uncomputed, cell_text, nonblank_texts, plain_text
from zhaiyao.tables.headers import find_header, top_rows
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table


def grid_table(grid: Collection[list[Cell]], path: Path, options: ReadOptions) -> Table:
    """Split the header and any title from the data, pad the rows, and drop trailing blank rows."""
    top = top_rows(grid, options)
    header = find_header(top, options)
    if header and not any(map(nonblank_texts, top[header.row : header.row + 1])):
        raise InputError(
            _(
                "Row {number} of {path} is empty, so it cannot be the header.",
                number=header.row + 1,
                path=path,
            )
        )
    start = end = header.row + 1 if header else 0
    header_rows = (
        top[header.row if header.upper is None else header.upper : start] if header else []
    )
    width = max(map(len, header_rows)) if header else len(next(filter(nonblank_texts, top), []))
    for number, row in enumerate(islice(track(grid, N_("Scanning")), start, None), start + 1):
        if len(row) > width and nonblank_texts(row[width:]):
            cause = _(
                "{path}, row {number}: {fields} fields, where the table has {width}.",
                path=path,
                number=number,
                fields=len(row),
                width=width,
            )
            remedy = advice(
                _(
                    "Put quotes around text that contains the separator, or name it with "
                    "--separator."
                ),
                on_page=_("Put quotes around text that contains the separator."),
            )
            raise InputError(join_sentences(cause, remedy))
        starts_with_text = row and isinstance(row[0], str) and row[0].strip()  # the fast path
        if starts_with_text or any(map(plain_text, row)) or Uncomputed in map(type, row):
            end = number
    check_shape(path, end - start, width)

    rows = stream_or_list(
        grid,
        lambda: (
            row if len(row) == width else (row + [""] * width)[:width]
            for row in islice(grid, start, end)
        ),
        size=end - start,
    )
    names = [list(map(cell_text, (row + [""] * width)[:width])) for row in header_rows]
    guessed = Finding(
        "guessed header",
        _(
            "The first full row of {path} is taken as its header, because its cells are short.",
            path=path,
        ),
        advice(
            _("If it is data, add --no-header."),
            on_page=_("If it is data, add a row of column names above it."),
        ),
        [start],
    )
    return Table(
        name=str(path),
        header=names[-1] if header else None,
        rows=rows,
        first_row=start + 1,
        above=top[: header.row] if header else [],
        upper=names[0] if len(names) > 1 else (),
        findings=[guessed] if header and header.guessed else [],
    )
