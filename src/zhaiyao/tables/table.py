"""`Table`: the rows and header of an input, whatever its format."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, chain, compress, islice, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple, Self

from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _
from zhaiyao.io.streams import CHUNK_BYTES, CHUNK_ROWS, Stream, stream_or_list
from zhaiyao.limits import check_lengths
from zhaiyao.progress import track
from zhaiyao.results import Finding
from zhaiyao.tables.cells import Cell, Grid, Uncomputed, cell_text, joined_text, strip_column
from zhaiyao.tables.options import Columns

_HEAD_ROWS = 10_000  # rows


@dataclass
class Sheet:
    """The cells of one sheet of a workbook.

    `merged` has the (row, column) of the top left and bottom right cell of each merged range,
    counted from 0. `hidden_rows` counts from 1.
    """

    name: str
    grid: Grid
    merged: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    visible: bool = True


@dataclass(frozen=True)
class Worksheet:
    """The sheet that a table came from, so that its workbook can be written with columns added.

    `read_sheets(predicate)` yields those of the workbook's sheets whose names satisfy `predicate`.
    """

    name: str
    visible: list[str]  # the names of the workbook's visible sheets
    read_sheets: Callable[[Callable[[str], bool]], Iterator[Sheet]]
    xlsx: bytes | None = field(repr=False)  # the whole file, if it is xlsx


class Field(NamedTuple):
    """A virtual column, such as translation.en, extracted from the cells of column `parent`."""

    name: str
    parent: int
    extract: Callable[[Cell], Cell]


@dataclass(frozen=True)
class Table:
    """Rows of equal width. Blank rows are kept, so row `i` is the user's row `first_row + i`.

    The rows of a large text file are a `Stream`, and are processed in `chunks`. The attributes from
    `above` to `schema` say how the table was stored, so that it can be written back the same way.

    Attributes:
        upper: the upper row of a two-row header.
        fields: virtual columns, which are indexed after the real ones and are never written.
        suggested: the source and target columns, if the data set's schema is a known one.
        findings: the warnings from reading it.
        added_columns: how many of the last columns are new, and not in the file that was read.
        changed: the row number and column index of each other cell that differs from that file's.
    """

    name: str
    header: list[str] | None
    rows: Collection[list[Cell]]
    first_row: int = 1
    above: Grid = field(default_factory=list)  # a title and blank rows
    separator: str | None = None
    worksheet: Worksheet | None = None
    schema: Any = None  # of a Parquet file
    upper: Sequence[str] = ()
    fields: Sequence[Field] = ()
    suggested: Columns = field(default_factory=Columns)
    findings: Sequence[Finding] = ()
    added_columns: int = 0
    changed: Sequence[tuple[int, int]] = ()

    @cached_property
    def names(self) -> list[str]:
        """The name of each column and field. A repeated name is qualified, as in group.name."""
        header = self.header or [""] * self.width
        groups: Iterator[str] = accumulate(self.upper, lambda left, name: name or left)
        return [
            f"{group}.{name}" if group and name and header.count(name) > 1 else name or above
            for name, above, group in zip_longest(header, self.upper, groups, fillvalue="")
        ] + [nested.name for nested in self.fields]

    @property
    def width(self) -> int:
        return len(self.header or next(iter(self.rows)))

    @property
    def numbers(self) -> range:
        """The row numbers as the user sees them in the file, from 1."""
        return range(self.first_row, self.first_row + len(self.rows))

    @property
    def grid(self) -> Collection[list[Cell]]:
        """All rows as they are written: any title and header, and then the data."""
        top: Grid = [*self.above, [*self.header]] if self.header else []
        return Stream(lambda: chain(top, self.rows), len(top) + len(self.rows))

    @property
    def head(self) -> Collection[list[Cell]]:
        """The rows to detect columns from: all of them, or the first of a stream."""
        return list(islice(self.rows, _HEAD_ROWS)) if isinstance(self.rows, Stream) else self.rows

    @property
    def keys(self) -> list[str]:
        """A unique name for each real column. A blank or repeated name gets the column's number."""
        keys: dict[str, None] = {}
        for number, name in enumerate(map(str.strip, self.names[: self.width]), 1):
            keys[name if name and name not in keys else f"{name}_{number}".lstrip("_")] = None
        return list(keys)

    def is_header(self, row: list[Cell]) -> bool:
        """Return whether a row repeats the header, as where files or pages were concatenated."""
        header = self.header
        if not header or row[-1] != header[-1]:
            return False
        if len(header) == 1 and not (self.separator or self.worksheet):  # a list of texts
            return False
        return row[1:] == header[1:] and cell_text(row[0]).strip('\ufeff"') == header[0]

    def cell(self, row: list[Cell], column: int) -> Cell:
        """Return a row's cell in a real column or in a nested field."""
        if column < len(row):
            return row[column]
        nested = self.fields[column - len(row)]
        return nested.extract(row[nested.parent])

    def cells(self, column: int) -> list[Cell]:
        """Return a column's cells. Raise InputError for a formula with no stored result."""
        getter = itemgetter(column) if column < self.width else partial(self.cell, column=column)
        cells = list(map(getter, self.rows))
        if Uncomputed in map(type, cells):
            reference = next(cell.reference for cell in cells if isinstance(cell, Uncomputed))
            raise InputError(
                _(
                    "{table}, cell {cell}: the result of this formula is not stored. "
                    "Open the workbook in Excel or WPS, and save it.",
                    table=self.name,
                    cell=reference,
                )
            )
        return cells

    def texts(self, columns: Sequence[int]) -> list[str]:
        """Return each row's text in these columns, joined by spaces. A repeated header gives ""."""
        by_column = [
            strip_column(cells) or list(map(joined_text, cells))
            for cells in map(self.cells, columns)
        ]
        joined = (" ".join(filter(None, row)) for row in zip(*by_column, strict=True))
        texts = by_column[0] if len(by_column) == 1 else list(joined)
        check_lengths(self.name, texts, self.numbers)
        rows = zip(self.rows, texts, strict=True)
        return ["" if self.is_header(row) else text for row, text in rows] if self.header else texts

    def chunks(self, max_rows: int = CHUNK_ROWS) -> Iterator[Self]:
        """Yield consecutive chunks of rows, each as a table in memory, and report progress."""
        rows, size, first = list[list[Cell]](), 0, self.first_row
        for row in track(self.rows, N_("Reading")):
            rows.append(row)
            size += sum([cell.__sizeof__() for cell in row])
            if len(rows) == max_rows or size > CHUNK_BYTES:
                yield replace(self, rows=rows, first_row=first)
                rows, size, first = [], 0, first + len(rows)
        if rows:
            yield replace(self, rows=rows, first_row=first)

    def in_memory(self) -> Self:
        return replace(self, rows=list(self.rows))

    def select(self, mask: Sequence[bool]) -> Self:
        """Return a table of the rows where `mask` is true, without any title or workbook."""
        rows = stream_or_list(self.rows, lambda: compress(self.rows, mask), sum(mask))
        return replace(self, rows=rows, above=self.above[-1:] if self.upper else [], worksheet=None)
