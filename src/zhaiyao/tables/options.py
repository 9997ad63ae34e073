"""The options for reading a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

from zhaiyao.config.tasks import Task
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice
from zhaiyao.io.files import InputFile

ColumnNames: TypeAlias = str | int | Sequence[str | int] | None
"""One column or several, each a header name or a number from 1."""


@dataclass(frozen=True)
class Columns:
    """The names of the source columns and of the target columns."""

    source: tuple[str, ...] = ()
    target: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: ColumnNames = None, target: ColumnNames = None) -> Self:
        """Accept columns in any form that a caller may give them."""
        return cls(_names(source), _names(target))


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is left unset is detected."""

    explicit: Columns = field(default_factory=Columns)  # from --source and --target
    remembered: Columns = field(default_factory=Columns)  # those that the model was trained on
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_row: int | None = None  # from 1
    separator: str | None = None
    target_file: str | Path | InputFile | None = None
    translation: bool = False  # if so, columns are not chosen by length or overlap

    def __post_init__(self) -> None:
        if self.header_row is not None and (self.header_row < 1 or self.header is False):
            raise InputError(
                advice(
                    _("--header-row counts from 1, and cannot be used with --no-header."),
                    on_page=_("The header row counts from 1."),
                )
            )

    @property
    def implies_grid(self) -> bool:
        """Whether an option is set that applies only to a grid, and so rules out JSON and tags."""
        return bool(self.separator or self.header_row)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick these options, and `source` and `target`, out of a workflow's arguments."""
        named = {key.name: arguments[key.name] for key in fields(cls) if key.name in arguments}
        return cls(Columns.of(arguments.get("source"), arguments.get("target")), **named)

    def for_model(self, task: Task, remembered: Columns) -> Self:
        """Return a copy for a model's task and the columns that it was trained on."""
        return replace(self, remembered=remembered, translation=task.is_cross_lingual)


def _names(columns: ColumnNames) -> tuple[str, ...]:
    if columns is None:
        return ()
    listed = [columns] if isinstance(columns, str | int) else columns
    return tuple(name if isinstance(name, str) else f"#{name}" for name in listed)
