"""A table, whatever it was read from."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, chain, compress, islice, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple, Self

from zhaiyao.errors import InputError
from zhaiyao.io.streams import PART_BYTES, PART_ROWS, Stream, like
from zhaiyao.limits import check_lengths
from zhaiyao.progress import track
from zhaiyao.results import Finding
from zhaiyao.tables.cells import Cell, Grid, Uncomputed, cell_text, joined_text, stripped
from zhaiyao.tables.options import Columns

_HEAD = 10_000  # rows


@dataclass
class Sheet:
    """A sheet's cells. A merged range has its two corners from 0, and rows are numbered from 1."""

    name: str
    grid: Grid
    merged: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    visible: bool = True


@dataclass(frozen=True)
class Worksheet:
    """The sheet that a table lies in, so that its workbook can be written with columns added.

    `sheets` reads those of the workbook's sheets whose names pass a test.
    """

    name: str
    visible: list[str]  # the names of the workbook's visible sheets
    sheets: Callable[[Callable[[str], bool]], Iterator[Sheet]]
    xlsx: bytes | None = field(repr=False)


class Field(NamedTuple):
    """A column that lies inside the cells of its `parent`, such as translation.en."""

    name: str
    parent: int
    take: Callable[[Cell], Cell]


@dataclass(frozen=True)
class Table:
    """Rows of equal width. Blank rows are kept, so row `i` is the user's row `first_row + i`.

    The rows of a large text file are a `Stream`, and are worked on in `parts`.
    The attributes from `above` to `schema` say how it was stored, so it can be written back alike.

    Attributes:
        upper: the upper row of a header of two.
        fields: further columns, which are read after the row's own and are never written.
        suggested: the source and target of a known layout of data set.
        findings: what reading it has brought to light.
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

    @cached_property
    def names(self) -> list[str]:
        """The name of each column and field. One that two columns share comes after its group's."""
        own, upper = self.header or [""] * self.width, self.upper
        groups: Iterator[str] = accumulate(upper, lambda left, name: name or left)
        names = [
            f"{group}.{name}" if group and name and own.count(name) > 1 else name or above
            for name, above, group in zip_longest(own, upper, groups, fillvalue="")
        ]
        return names + [each.name for each in self.fields]

    @property
    def width(self) -> int:
        return len(self.header or next(iter(self.rows)))

    @property
    def numbers(self) -> range:
        return range(self.first_row, self.first_row + len(self.rows))

    @property
    def grid(self) -> Collection[list[Cell]]:
        """The rows, under the header and the title if there are any."""
        top: Grid = [*self.above, [*self.header]] if self.header else []
        return Stream(lambda: chain(top, self.rows), len(top) + len(self.rows))

    @property
    def head(self) -> Collection[list[Cell]]:
        """The rows that it is judged by: all of them, or a stream's first."""
        return list(islice(self.rows, _HEAD)) if isinstance(self.rows, Stream) else self.rows

    @property
    def keys(self) -> list[str]:
        """A distinct name for each column. One with no name of its own goes by its number."""
        keys: dict[str, None] = {}
        for number, name in enumerate(map(str.strip, self.names[: self.width]), 1):
            keys[name if name and name not in keys else f"{name}_{number}".lstrip("_")] = None
        return list(keys)

    def is_header(self, row: list[Cell]) -> bool:
        """Say whether a row repeats the header, as it does where files or pages were joined."""
        header = self.header
        if not header or row[-1] != header[-1]:
            return False
        if len(header) == 1 and not (self.separator or self.worksheet):  # a list of texts
            return False
        return row[1:] == header[1:] and cell_text(row[0]).strip('\ufeff"') == header[0]

    def cell(self, row: list[Cell], column: int) -> Cell:
        if column < len(row):
            return row[column]
        _, parent, take = self.fields[column - len(row)]
        return take(row[parent])

    def cells(self, column: int) -> list[Cell]:
        """Return a column whose values are needed, and so must be known."""
        take = itemgetter(column) if column < self.width else partial(self.cell, column=column)
        cells = list(map(take, self.rows))
        if Uncomputed in map(type, cells):
            place = next(cell.place for cell in cells if isinstance(cell, Uncomputed))
            raise InputError(
                f"{self.name}, cell {place}: the result of this formula is not stored. "
                "Open the workbook in Excel or WPS, and save it."
            )
        return cells

    def texts(self, columns: Sequence[int]) -> list[str]:
        """Return the text of each row in the given columns. A repeated header has none."""
        parts = [stripped(c) or list(map(joined_text, c)) for c in map(self.cells, columns)]
        joined = (" ".join(filter(None, row)) for row in zip(*parts, strict=True))
        texts = parts[0] if len(parts) == 1 else list(joined)
        check_lengths(self.name, texts, self.numbers)
        rows = zip(self.rows, texts, strict=True)
        return ["" if self.is_header(row) else text for row, text in rows] if self.header else texts

    def parts(self, most: int = PART_ROWS) -> Iterator[Self]:
        """Yield runs of rows, each as a table in memory."""
        rows, size, first = list[list[Cell]](), 0, self.first_row
        for row in track(self.rows, "Reading"):
            rows.append(row)
            size += sum([cell.__sizeof__() for cell in row])
            if len(rows) == most or size > PART_BYTES:
                yield replace(self, rows=rows, first_row=first)
                rows, size, first = [], 0, first + len(rows)
        if rows:
            yield replace(self, rows=rows, first_row=first)

    def in_memory(self) -> Self:
        return replace(self, rows=list(self.rows))

    def select(self, flags: Sequence[bool]) -> Self:
        """Return a table of the rows that are flagged."""
        rows = like(self.rows, lambda: compress(self.rows, flags), sum(flags))
        return replace(self, rows=rows, above=self.above[-1:] if self.upper else [], worksheet=None)
