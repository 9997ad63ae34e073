"""A table in memory, whatever it was read from, and how the user says to read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

from zhaiyao.data.cells import Cell, Grid, Uncomputed, joined_text
from zhaiyao.errors import InputError
from zhaiyao.limits import check_lengths

ColumnNames: TypeAlias = str | int | Sequence[str | int] | None
"""One column or several, each a header name or a number from 1."""


@dataclass(frozen=True)
class Columns:
    """The columns that hold the sources and the targets."""

    source: tuple[str, ...] = ()
    target: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: ColumnNames = None, target: ColumnNames = None) -> Self:
        """Accept columns in any form that a caller may give them."""
        return cls(_names(source), _names(target))


@dataclass(frozen=True)
class Layout:
    """What is known about a table before it is read. What is left unset is found out."""

    given: Columns = field(default_factory=Columns)
    remembered: Columns = field(default_factory=Columns)
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    separator: str | None = None
    target_file: str | Path | None = None
    translation: bool = False  # so a target may well be longer than its source


@dataclass(frozen=True)
class Worksheet:
    """Where in an xlsx workbook a table lies, so that columns can be added in place."""

    workbook: bytes = field(repr=False)
    name: str


@dataclass(frozen=True)
class Table:
    """Rows of equal width. Blank rows are kept, so row `i` is the user's row `first_row + i`.

    The fields after `first_row` say how it was stored, so that it can be written back alike.
    """

    name: str
    header: list[str] | None
    rows: Grid
    first_row: int = 1
    above: Grid = field(default_factory=list)  # a title and blank rows
    separator: str | None = None
    worksheet: Worksheet | None = None
    schema: Any = None  # of a Parquet file

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    @property
    def numbers(self) -> range:
        return range(self.first_row, self.first_row + len(self.rows))

    @property
    def grid(self) -> Grid:
        """The rows, under the header and the title if there are any."""
        return [*self.above, [*self.header], *self.rows] if self.header else self.rows

    @property
    def keys(self) -> list[str]:
        """A distinct name for each column. One with no name of its own goes by its number."""
        keys: dict[str, None] = {}
        for number, name in enumerate(self.header or [""] * self.width, 1):
            keys[name if name and name not in keys else f"{name}_{number}".lstrip("_")] = None
        return list(keys)

    def cells(self, column: int) -> list[Cell]:
        """Return a column whose values are needed, and so must be known."""
        cells = [row[column] for row in self.rows]
        if unknown := [cell.place for cell in cells if isinstance(cell, Uncomputed)]:
            raise InputError(
                f"{self.name}, cell {unknown[0]}: the result of this formula is not stored. "
                "Open the workbook in Excel or WPS, and save it."
            )
        return cells

    def texts(self, columns: Sequence[int]) -> list[str]:
        """Return the text of each row in the given columns."""
        parts = [map(joined_text, self.cells(column)) for column in columns]
        texts = [" ".join(filter(None, row)) for _, *row in zip(self.rows, *parts, strict=True)]
        check_lengths(self.name, texts, self.numbers)
        return texts

    def select(self, indices: Sequence[int]) -> Self:
        """Return a table of some of the rows."""
        return replace(self, rows=[self.rows[i] for i in indices], above=[], worksheet=None)


def _names(columns: ColumnNames) -> tuple[str, ...]:
    if columns is None:
        return ()
    return tuple(map(str, [columns] if isinstance(columns, str | int) else columns))
