"""A table in memory, whatever it was read from, and how the user says to read it."""

import datetime
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeAlias

# Half of a surrogate pair, which no file, terminal or tokenizer can take.
_HALF_PAIR = re.compile("[\ud800-\udfff]")

Cell: TypeAlias = object
"""A value as it was read: numbers and dates keep their type, to be written back as such."""

Grid: TypeAlias = list[list[Cell]]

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
    target_file: str | Path | None = None
    translation: bool = False  # so a target may well be longer than its source


@dataclass(frozen=True)
class Worksheet:
    """Where in an xlsx workbook a table lies, so that columns can be added in place."""

    workbook: bytes = field(repr=False)
    name: str


@dataclass(frozen=True)
class Table:
    """Rows of equal width. Blank rows are kept, so row `i` is the user's row `first_row + i`."""

    name: str
    header: list[str] | None
    rows: Grid
    first_row: int = 1
    worksheet: Worksheet | None = None

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    @property
    def numbers(self) -> range:
        return range(self.first_row, self.first_row + len(self.rows))

    @property
    def grid(self) -> Grid:
        """The rows, under the header if there is one."""
        return [[*self.header], *self.rows] if self.header else self.rows

    def texts(self, columns: Sequence[int]) -> list[str]:
        """Return the text of each row in the given columns."""
        return [joined_text([row[i] for i in columns]) for row in self.rows]

    def select(self, indices: Sequence[int]) -> Self:
        """Return a table of some of the rows."""
        return replace(self, rows=[self.rows[i] for i in indices], worksheet=None)


def cell_text(cell: Cell) -> str:
    """Return a cell as a spreadsheet shows it: 13800138000, not 13800138000.0."""
    match cell:
        case str():
            return _HALF_PAIR.sub("\ufffd", cell)
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float():
            return "" if cell != cell else f"{cell:.15g}"
        case datetime.datetime():
            return str(cell).removesuffix(" 00:00:00")
        case list() | dict():
            return cell_text(json.dumps(cell, ensure_ascii=False, default=str))
    return str(cell)


def joined_text(cell: Cell) -> str:
    """Return a cell's text, stripped. The parts of a list are joined by spaces."""
    if isinstance(cell, list | tuple):
        return " ".join(filter(None, map(joined_text, cell)))
    return cell_text(cell).replace("\r\n", "\n").replace("\r", "\n").strip()


def filled(row: Sequence[Cell]) -> list[str]:
    """Return the texts of a row's cells that are not blank."""
    return [text for cell in row if (text := joined_text(cell))]


def _names(columns: ColumnNames) -> tuple[str, ...]:
    if columns is None:
        return ()
    return tuple(map(str, [columns] if isinstance(columns, str | int) else columns))
