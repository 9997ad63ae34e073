"""Flags that several commands share. A group's fields are keywords of the workflows."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from cyclopts import Group, Parameter

from zhaiyao.config.tasks import Task
from zhaiyao.errors import InputError

_TRAINING, _TABLE = Group("Training", sort_key=0), Group("Table", sort_key=1)

Overwrite: TypeAlias = Annotated[bool, Parameter(help="Replace what is there already.")]
Json: TypeAlias = Annotated[bool, Parameter(help="Print one JSON object.")]
Device: TypeAlias = Annotated[
    str, Parameter(help="cpu, cuda, cuda:N, mps, or auto for a GPU if any.")
]
Config: TypeAlias = Annotated[
    str | None, Parameter(help="A TOML file of settings.", group=_TRAINING)
]
DataFile: TypeAlias = Annotated[
    str,
    Parameter(help="A workbook, csv, tsv, JSON, Parquet or text.", allow_leading_hyphen=True),
]
GroupColumn: TypeAlias = Annotated[
    str | None,
    Parameter(help="A column, such as a patient's id, whose rows stay on one side.", group=_TABLE),
]


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    source: list[str] | None = None
    """The column of texts: its name, or its number from 1. Repeat it to join several."""
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The encoding of a text file, such as gbk, if it is not found by itself."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the first row names the columns, if that is not found by itself."""
    header_row: int | None = None
    """The row that names the columns, from 1, if it is not found by itself."""
    separator: str | None = None
    """What parts the fields of a text file, if it is not found by itself: a character, or tab."""


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class TableOptions(SourceOptions):
    target: list[str] | None = None
    """The column of summaries or translations. In `evaluate`, repeat it for several references."""


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class PairOptions(TableOptions):
    target_file: str | None = None
    """Targets, one a line, when DATA holds the texts one a line."""


@Parameter(name="*", group=_TABLE)
@dataclass(frozen=True, kw_only=True)
class ValidOptions:
    valid: str | None = None
    """A table to validate on. By default some rows of DATA are held out."""
    valid_sheet: str | None = None
    """The sheet of the validation workbook."""
    valid_target_file: str | None = None
    """Targets, one a line, for a line-aligned validation file."""


@Parameter(name="*", group=_TRAINING)
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    time: str | None = None
    """The longest to train, validation included, such as 90s or 5m."""
    epochs: int | None = None
    """The most passes over the data."""
    steps: int | None = None
    """The most updates."""
    seed: int | None = None
    """Seeds the split, the weights and the order of the batches."""
    resume: bool = False
    """Go on with the run in the model's folder, on the same data."""
    pretrained: str | None = None
    """A Hugging Face model's name or folder, to fine-tune or to put under the copying decoder."""
    start_from: str | None = None
    """A model folder whose weights to start from, on new data."""
    device: Device = "cpu"
    overwrite: Overwrite = False


@Parameter(name="*", group=_TRAINING)
@dataclass(frozen=True, kw_only=True)
class RecipeOptions:
    task: Task | None = None
    """What to learn. By default, what the preset is for, or else to summarize."""
    preset: str | None = None
    """The settings to start from, in place of the task's own: plain-lstm, context-gru,
    additive-gru, dot-bilstm, lstm-lm or transformer."""
    set: list[str] | None = None
    """One setting as KEY=VALUE, such as model.dropout=0.2. Repeat it for more."""

    @property
    def keywords(self) -> dict[str, Any]:
        settings = {}
        for given in self.set or []:
            key, equals, value = given.partition("=")
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, such as model.dropout=0.2, not {given}.")
            settings[key] = value.strip()
        return {"task": self.task, "preset": self.preset, "settings": settings}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RowOptions:
    confidence: bool = False
    """Add each row's confidence, and its quantities and codes that the source lacks."""
    keep_column: str | None = None
    """A column of terms that each row's output must hold, parted by commas or semicolons."""
